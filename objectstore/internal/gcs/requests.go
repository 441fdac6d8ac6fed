package gcs

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"deltad/objectstore/internal/remote"
)

// refusals turns the store's refusals into errors before the client sees them, since that would report a missing bucket as
// a missing object.
type refusals struct{}

func (refusals) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := remote.Client.Transport.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer response.Body.Close()
	const longest = 64 << 10
	body, _ := io.ReadAll(io.LimitReader(response.Body, longest)) // the status tells enough
	var failure struct {
		Error struct {
			Message string
			Errors  []struct{ Reason string }
		}
	}
	if json.Unmarshal(body, &failure) != nil { // as for the content of an object
		failure.Error.Message = string(body)
	}
	code := ""
	if reasons := failure.Error.Errors; len(reasons) > 0 {
		code = reasons[0].Reason
	}
	namesObject := strings.Contains(request.URL.EscapedPath(), "/o/")
	if response.StatusCode == http.StatusNotFound && (!namesObject || strings.HasPrefix(failure.Error.Message, "The specified bucket does not exist")) {
		code = "NoSuchBucket"
	}
	return nil, remote.Refusal(response, code, failure.Error.Message)
}

// send makes a call of the client's, and repeats it as the other stores do.
func send(ctx context.Context, call func(context.Context) error) error {
	return remote.Retry(ctx, func(ctx context.Context) error {
		err := call(ctx)
		if refusal := refusalIn(err); refusal != nil {
			return refusal
		}
		return remote.Unanswered(err)
	})
}

// refusalIn returns the store's refusal without the client's words around it, or nil.
func refusalIn(err error) error {
	if refusal, ok := errors.AsType[*remote.Error](err); ok {
		return refusal
	}
	return nil
}
