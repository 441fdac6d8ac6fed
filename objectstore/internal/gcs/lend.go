package gcs

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"cloud.google.com/go/auth/credentials/downscope"

	"deltad/objectstore/internal/remote"
)

// Lend exchanges the server's token for one with an access boundary. That lasts as long as the server's, an hour at most.
func (b *bucket) Lend(ctx context.Context, prefix string) (remote.Loan, error) {
	if b.credentials == nil {
		return remote.Loan{}, remote.ErrNothingToLend
	}
	name := b.handle.BucketName()
	within := fmt.Sprintf(`resource.name.startsWith(%s) || api.getAttribute("storage.googleapis.com/objectListPrefix", "").startsWith(%s)`,
		strconv.Quote("projects/_/buckets/"+name+"/objects/"+prefix), strconv.Quote(prefix))
	bounded, err := downscope.NewCredentials(&downscope.Options{
		Credentials: b.credentials, Client: &http.Client{Transport: tokenService(b.stsEndpoint)},
		Rules: []downscope.AccessBoundaryRule{{
			AvailableResource: "//storage.googleapis.com/projects/_/buckets/" + name, AvailablePermissions: []string{"inRole:roles/storage.objectViewer"},
			Condition: &downscope.AvailabilityCondition{Expression: within},
		}},
	})
	if err != nil {
		return remote.Loan{}, err
	}
	token, err := bounded.Token(ctx)
	if err != nil {
		return remote.Loan{}, remote.Unanswered(err)
	}
	return remote.Loan{Expires: token.Expiry, AccessToken: token.Value}, nil
}

// tokenService sends requests to its own host in the place of Google's, unless it is empty.
type tokenService string

func (s tokenService) RoundTrip(request *http.Request) (*http.Response, error) {
	if endpoint, err := url.Parse(string(s)); err == nil && s != "" {
		request = request.Clone(request.Context())
		request.URL.Scheme, request.URL.Host, request.Host = endpoint.Scheme, endpoint.Host, ""
	}
	return remote.Client.Transport.RoundTrip(request)
}
