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
	"net/http"
	"net/url"
	"os"
	"time"
)

// Attempts is how often a request is sent before its failure is believed, and MaxDelay the longest pause in between.
const (
	Attempts = 3
	MaxDelay = 500 * time.Millisecond
)

// Info describes an object.
type Info struct {
	Key     string
	Size    int64
	ModTime time.Time
	ETag    string // without quotes
}

// Range is a part of an object. Its zero value is the whole.
type Range struct{ Offset, Length int64 }

// Condition is what a write demands. Its zero value is nothing.
type Condition struct {
	Absent bool
	ETag   string
}

// Bucket is an S3 bucket or an Azure container. Its errors are of type *Error, or come from the network.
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
}

// BatchSize is the most keys that every vendor deletes in one request.
const BatchSize = 256

// ErrCondition is a write's Condition not being met.
var ErrCondition = errors.New("the condition of the write is not met")

// Error is a store's refusal. It is made from the status and the code alone, since an SDK's own text can hold the
// address of the request, and so a token.
type Error struct {
	Status int
	Code   string
	Hint   string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("the store answered %d %s", e.Status, http.StatusText(e.Status))
	if e.Code != "" {
		text += " (" + e.Code + ")"
	}
	if e.Hint != "" {
		text += ": " + e.Hint
	}
	return text
}

// Is tells a missing object from a missing bucket, which must not pass for an empty one.
func (e *Error) Is(target error) bool {
	switch target {
	case fs.ErrNotExist:
		return e.Status == http.StatusNotFound && e.Code != "NoSuchBucket" && e.Code != "ContainerNotFound"
	case fs.ErrPermission:
		return e.Status == http.StatusForbidden || e.Status == http.StatusUnauthorized
	case ErrCondition:
		return e.Status == http.StatusPreconditionFailed || e.Code == "BlobAlreadyExists"
	}
	return false
}

// WithoutURL returns the cause of a network error, without the request's address.
func WithoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the store: %w", e.Err)
	}
	return err
}
