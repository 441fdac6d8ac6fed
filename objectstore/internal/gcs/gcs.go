// Package gcs reaches a bucket of Google Cloud Storage. An object's generation serves as its ETag.
package gcs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/httptransport"
	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"deltad/objectstore/internal/remote"
)

// Options override what Google's libraries find by themselves.
type Options struct {
	Endpoint, STSEndpoint string
	// CredentialsFile holds the key of a service account.
	CredentialsFile string
	Anonymous       bool
}

const (
	// chunkSize is the most that an upload sends in one request.
	chunkSize = 16 << 20
	pageSize  = 1000
)

type bucket struct {
	handle *storage.BucketHandle
	// credentials is nil for an anonymous client.
	credentials *auth.Credentials
	stsEndpoint string
}

// Open returns a bucket.
func Open(ctx context.Context, name string, o Options) (_ remote.Bucket, err error) {
	b := &bucket{stsEndpoint: o.STSEndpoint}
	client := &http.Client{Transport: refusals{}, CheckRedirect: remote.Client.CheckRedirect}
	if b.credentials, err = o.find(); err == nil && b.credentials != nil {
		err = httptransport.AddAuthorizationMiddleware(client, b.credentials)
	}
	if err != nil {
		return nil, err
	}
	// The client that it is given logs in. It must not look for other credentials.
	options := []option.ClientOption{option.WithHTTPClient(client), option.WithoutAuthentication(), storage.WithJSONReads()}
	if o.Endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(o.Endpoint, "/")+"/storage/v1/"))
	}
	google, err := storage.NewClient(context.WithoutCancel(ctx), options...)
	if err != nil {
		return nil, err
	}
	b.handle = google.Bucket(name).Retryer(storage.WithPolicy(storage.RetryNever))
	return b, nil
}

func (o Options) find() (*auth.Credentials, error) {
	wanted := &credentials.DetectOptions{Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"}}
	switch {
	case o.Anonymous, o.CredentialsFile == "" && os.Getenv("STORAGE_EMULATOR_HOST") != "":
		return nil, nil
	case o.CredentialsFile != "":
		return credentials.NewCredentialsFromFile(credentials.ServiceAccount, o.CredentialsFile, wanted)
	}
	return credentials.DetectDefault(wanted)
}

// info cuts the time to the second, as it comes with an object's content.
func info(attrs *storage.ObjectAttrs) remote.Info {
	return remote.Info{Key: attrs.Name, Size: attrs.Size, ModTime: attrs.Created.Truncate(time.Second), ETag: strconv.FormatInt(attrs.Generation, 10)}
}

func (b *bucket) Get(ctx context.Context, key string, r remote.Range) (io.ReadCloser, remote.Info, error) {
	var body *storage.Reader
	if err := send(ctx, func(ctx context.Context) (err error) {
		body, err = b.handle.Object(key).NewRangeReader(ctx, r.Offset, cmp.Or(r.Length, -1))
		return err
	}); err != nil {
		return nil, remote.Info{}, err
	}
	found := info(&storage.ObjectAttrs{Name: key, Size: body.Attrs.Size, Created: body.Attrs.LastModified, Generation: body.Attrs.Generation})
	var err error
	if body.Attrs.Decompressed {
		err = errors.New("it is stored with Content-Encoding: gzip, so neither its size nor its ranges can be had")
	} else if found.ModTime.IsZero() { // Google's JSON API sends none with the content
		var latest remote.Info
		latest, err = b.Head(ctx, key)
		found.ModTime = latest.ModTime
	}
	if err != nil {
		_ = body.Close()
		return nil, remote.Info{}, err
	}
	return body, found, nil
}

func (b *bucket) Head(ctx context.Context, key string) (found remote.Info, err error) {
	err = send(ctx, func(ctx context.Context) error {
		attrs, err := b.handle.Object(key).Attrs(ctx)
		if err == nil {
			found = info(attrs)
		}
		return err
	})
	return found, err
}

func (b *bucket) List(ctx context.Context, prefix, after string, recursive bool) iter.Seq2[remote.Info, error] {
	query := &storage.Query{Prefix: prefix, StartOffset: after, Projection: storage.ProjectionNoACL}
	if !recursive {
		query.Delimiter = "/"
	}
	return func(yield func(remote.Info, error) bool) {
		for token, more := "", true; more; more = token != "" {
			var page []*storage.ObjectAttrs
			if err := send(remote.Slow(ctx), func(ctx context.Context) error {
				page = nil
				next, err := iterator.NewPager(b.handle.Objects(ctx, query), pageSize, token).NextPage(&page)
				if err == nil {
					token = next
				}
				return err
			}); err != nil {
				yield(remote.Info{}, err)
				return
			}
			for _, attrs := range page {
				if attrs.Prefix == "" && !yield(info(attrs), nil) {
					return
				}
			}
		}
	}
}

func (b *bucket) Put(ctx context.Context, key string, data []byte, c remote.Condition) (remote.Info, error) {
	return b.write(ctx, key, bytes.NewReader(data), int64(len(data)), c)
}

func (b *bucket) Upload(ctx context.Context, key string, file *os.File, c remote.Condition) error {
	stat, err := file.Stat()
	if err == nil {
		_, err = b.write(ctx, key, file, stat.Size(), c)
	}
	return err
}

func (b *bucket) write(ctx context.Context, key string, content io.ReaderAt, size int64, c remote.Condition) (written remote.Info, err error) {
	object := b.handle.Object(key)
	if c.Absent {
		object = object.If(storage.Conditions{DoesNotExist: true})
	} else if c.ETag != "" {
		generation, err := strconv.ParseInt(c.ETag, 0, 64)
		if err != nil || generation <= 0 {
			return written, remote.ErrCondition
		}
		object = object.If(storage.Conditions{GenerationMatch: generation})
	}
	err = send(ctx, func(ctx context.Context) error {
		ctx, abandon := context.WithCancel(ctx)
		defer abandon()
		w := object.NewWriter(ctx)
		if w.ContentType, w.ChunkSize = "application/octet-stream", chunkSize; size <= chunkSize {
			w.ChunkSize = 0 // one request, and no buffer
		}
		if _, err := io.Copy(w, io.NewSectionReader(content, 0, size)); err != nil {
			abandon() // so that closing does not publish a part
			return cmp.Or(refusalIn(w.Close()), err)
		} else if err := w.Close(); err != nil {
			return err
		}
		written = info(w.Attrs())
		return nil
	})
	return written, err
}

// Delete goes one by one, since the client has no batches.
func (b *bucket) Delete(ctx context.Context, keys []string) (map[string]error, error) {
	return remote.DeleteEach(ctx, keys, func(ctx context.Context, key string) error {
		return send(ctx, b.handle.Object(key).Delete)
	})
}

// Prune leaves the empty folders of a hierarchical bucket, which only another API can delete.
func (b *bucket) Prune(context.Context, []string) error { return nil }

// AbortUploads has nothing to do: an unfinished upload takes no room, and expires after a week.
func (b *bucket) AbortUploads(context.Context, string, time.Time) error { return nil }
