// Package remote is what the cloud stores have in common: the requests that each vendor's package makes, and the HTTP
// client that makes them.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Info describes an object.
type Info struct {
	Key     string
	Size    int64
	ModTime time.Time
	ETag    string // without quotes
	// Folder marks a folder of a hierarchical namespace, which only List yields.
	Folder bool
}

// Range is a part of an object. Its zero value is the whole.
type Range struct{ Offset, Length int64 }

// Condition is what a write demands. Its zero value is nothing.
type Condition struct {
	Absent bool
	ETag   string
}

// Bucket is a bucket of S3 or Google's, or an Azure container. Its errors are of type *Error, or come from the network.
type Bucket interface {
	// Get reads a range. The Info has the size of the whole object.
	Get(ctx context.Context, key string, r Range) (io.ReadCloser, Info, error)
	Head(ctx context.Context, key string) (Info, error)
	// List yields the objects under a prefix in order. It may start before after.
	List(ctx context.Context, prefix, after string, recursive bool) iter.Seq2[Info, error]
	// Put writes an object in one request.
	Put(ctx context.Context, key string, data []byte, c Condition) (Info, error)
	// Upload writes an object of any size, in parts if it is large.
	Upload(ctx context.Context, key string, file *os.File, c Condition) error
	// Delete takes up to BatchSize keys, and returns the failures by key. A missing object is none.
	Delete(ctx context.Context, keys []string) (map[string]error, error)
	// Prune removes those of some folders that are empty, where the store has folders. None may hold another.
	Prune(ctx context.Context, folders []string) error
	// AbortUploads removes the parts of the unfinished uploads under a prefix that began before a time.
	AbortUploads(ctx context.Context, prefix string, before time.Time) error
	// Lend returns credentials that can only read and list under a prefix, which ends in a slash.
	Lend(ctx context.Context, prefix string) (Loan, error)
}

// BatchSize is the most keys that every vendor deletes in one request.
const BatchSize = 256

var (
	// ErrCondition is a write's Condition not being met.
	ErrCondition = errors.New("the condition of the write is not met")
	// ErrBusy is a refusal that will pass.
	ErrBusy = errors.New("the store is busy")
	// ErrNoAnswer is a failure of the network.
	ErrNoAnswer = errors.New("cannot reach the store")
)

// lastingConflicts are the codes of status 409 that no waiting ends.
var lastingConflicts = []string{
	"BlobAlreadyExists", "PathAlreadyExists", "PathConflict", "ResourceTypeMismatch", "DirectoryIsNotEmpty", "DirectoryNotEmpty",
	"BlobArchived", "BlobImmutableDueToPolicy", "BlobImmutableDueToLegalHold", "SnapshotsPresent", "InvalidBlobType",
	"ContainerBeingDeleted", "ContainerDisabled", "PublicAccessNotPermitted", "EndpointUnsupportedAccountFeatures",
	"FeatureNotYetSupportedForHierarchicalNamespaceAccounts", "FeatureVersionMismatch", "InvalidBucketState",
}

// Error is a store's refusal. It leaves out an SDK's own text, which can hold the address of the request, and so a token.
type Error struct {
	Status       int
	Code, Reason string
	RetryAfter   time.Duration
	// Region is where S3 says that the bucket is.
	Region string
}

// Refusal returns the Error for a reply. The reason is in the store's words, which may quote the request's credentials.
func Refusal(response *http.Response, code, reason string) *Error {
	const longest = 1000
	reason, _, _ = strings.Cut(reason, "\n") // Azure goes on with the request's id and time
	if request := response.Request; request != nil {
		secrets := strings.FieldsFunc(request.Header.Get("Authorization"), func(c rune) bool { return strings.ContainsRune(" ,:", c) })
		for _, field := range secrets {
			if credential, ok := strings.CutPrefix(field, "Credential="); ok {
				secrets = append(secrets, strings.Split(credential, "/")[0])
			}
		}
		signature := request.URL.Query().Get("sig")
		for _, secret := range append(secrets, request.Header.Get("X-Amz-Security-Token"), signature, url.QueryEscape(signature)) {
			if len(secret) >= shortestSecret {
				reason = strings.ReplaceAll(reason, secret, "***")
			}
		}
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return &Error{
		Status: response.StatusCode, Code: code, Reason: strings.ToValidUTF8(reason[:min(len(reason), longest)], ""),
		RetryAfter: time.Duration(seconds) * time.Second,
	}
}

// shortestSecret keeps ordinary words of a reason from being hidden.
const shortestSecret = 10

func (e *Error) Error() string {
	text := fmt.Sprintf("the store answered %d %s", e.Status, http.StatusText(e.Status))
	if e.Status == http.StatusOK {
		text = "the store reported a failure"
	}
	if e.Code != "" {
		text += " (" + e.Code + ")"
	}
	if e.Reason != "" {
		text += ": " + e.Reason
	}
	if e.Region != "" && e.Status <= http.StatusBadRequest {
		text += " (the bucket is in region " + e.Region + ")"
	}
	return text
}

// Is tells a missing object from a missing bucket, which must not pass for an empty one.
func (e *Error) Is(target error) bool {
	switch target {
	case fs.ErrNotExist:
		return e.Status == http.StatusNotFound && e.Code != "NoSuchBucket" && e.Code != "NoSuchUpload" && e.Code != "ContainerNotFound"
	case fs.ErrPermission:
		return e.Status == http.StatusForbidden || e.Status == http.StatusUnauthorized
	case ErrCondition:
		return e.Status == http.StatusPreconditionFailed || e.Code == "BlobAlreadyExists"
	case ErrBusy:
		switch e.Status {
		case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
			http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return true
		case http.StatusConflict:
			return !slices.Contains(lastingConflicts, e.Code)
		}
		// S3 can put these in a reply of status 200 or 400.
		return e.Code == "SlowDown" || e.Code == "InternalError" || e.Code == "ServiceUnavailable" || e.Code == "RequestTimeout"
	}
	return false
}

// Unanswered returns the cause of a network error, without the request's address. It leaves other errors as they are.
func Unanswered(err error) error {
	if errors.Is(err, ErrNoAnswer) {
		return err
	} else if e, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%w: %w", ErrNoAnswer, e.Err)
	} else if _, ok := errors.AsType[*net.OpError](err); ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	return err
}
