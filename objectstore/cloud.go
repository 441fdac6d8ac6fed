package objectstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"deltad/objectstore/internal/cache"
	"deltad/objectstore/internal/remote"
)

// cloud is the Store of one bucket.
type cloud struct {
	bucket  remote.Bucket
	account string
	cache   *cache.Cache
	spool   string // a local folder, or "" for the system's

	probing chan struct{} // held during the probe
	proven  atomic.Bool
	// hasFolders is set once a listing has shown one.
	hasFolders atomic.Bool
}

// A fetch reads a large file in parts, several at once.
const (
	fetchPart    = 16 << 20
	fetchWorkers = 4
)

// address reads a location that Stores has routed here, and so has read before.
func (c *cloud) address(location string) address {
	a, _ := parseAddress(location, c.account)
	return a
}

func failure(verb, location string, err error) error {
	if errors.Is(err, ErrNotExist) {
		err = ErrNotExist
	}
	return fmt.Errorf("%s %s: %w", verb, location, err)
}

func objectOf(location string, info remote.Info) Object {
	return Object{Location: location, Size: info.Size, ModTime: info.ModTime, Version: info.ETag}
}

// read hands a range to consume. A transfer that breaks off is started again, which the SDKs leave to their callers.
func (c *cloud) read(ctx context.Context, location string, r remote.Range, consume func(io.Reader, remote.Info) error) (err error) {
	for range remote.Attempts {
		body, info, getErr := c.bucket.Get(ctx, c.address(location).key, r)
		if getErr != nil {
			return failure("read", location, getErr)
		}
		watched := &watchedReader{Reader: body}
		err = consume(watched, info)
		_ = body.Close()
		if !watched.broke || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", location, err)
	}
	return nil
}

type watchedReader struct {
	io.Reader
	broke bool
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.broke = r.broke || err != nil && !errors.Is(err, io.EOF)
	return n, err
}

func (c *cloud) Get(ctx context.Context, location string) (data []byte, object Object, err error) {
	err = c.read(ctx, location, remote.Range{}, func(body io.Reader, info remote.Info) (err error) {
		object = objectOf(location, info)
		data, err = io.ReadAll(body)
		return err
	})
	return data, object, err
}

func (c *cloud) Stat(ctx context.Context, location string) (Object, error) {
	info, err := c.bucket.Head(ctx, c.address(location).key)
	if err != nil {
		return Object{}, failure("read", location, err)
	}
	return objectOf(location, info), nil
}

// Open reads through the cache. What is opened is a checkpoint or a footer, which is read in many small pieces.
func (c *cloud) Open(ctx context.Context, location string) (Reader, error) {
	object, err := c.Stat(ctx, location)
	if err != nil {
		return nil, err
	}
	path, release, err := c.Fetch(Overdrawing(ctx), object)
	if err != nil {
		return nil, err
	}
	defer release() // an open file outlives its name
	r, err := openFile(ctx, nil, path)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (c *cloud) List(ctx context.Context, folder string, opts ListOptions) iter.Seq2[Object, error] {
	prefix, after := c.address(folder).prefix(), ""
	if opts.After != "" {
		after = prefix + opts.After
	}
	return func(yield func(Object, error) bool) {
		for info, err := range c.bucket.List(ctx, prefix, after, opts.Recursive) {
			if err != nil {
				yield(Object{}, fmt.Errorf("list %s: %w", folder, err))
				return
			}
			if info.Folder {
				c.hasFolders.Store(true)
				continue
			}
			// Some tools mark folders with empty objects, and a key that is no clean path has no location.
			name := strings.TrimPrefix(info.Key, prefix)
			if info.Key > after && name != "" && Join("/", name) == "/"+name && !yield(objectOf(Join(folder, name), info), nil) {
				return
			}
		}
	}
}

// cacheVersion tells apart the files that have had one location.
func cacheVersion(o Object) string {
	if o.Version != "" {
		return o.Version
	}
	return fmt.Sprint(o.Size, o.ModTime.UnixMilli())
}

func (c *cloud) Fetch(ctx context.Context, object Object) (string, func(), error) {
	if c.cache == nil {
		return "", nil, fmt.Errorf("%w: fetching %s needs a file cache", ErrUnsupported, object.Location)
	}
	return c.cache.Get(ctx, c.address(object.Location).String(), cacheVersion(object), object.Size, func(path string) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		if err := errors.Join(c.download(ctx, object, file), file.Close()); err != nil {
			return err
		}
		return object.checkCopy(ctx, path)
	})
}

// download trusts the object's size only for the first request, whose reply has the true one.
func (c *cloud) download(ctx context.Context, object Object, file *os.File) error {
	var first remote.Info
	part := func(ctx context.Context, r remote.Range) error {
		return c.read(ctx, object.Location, r, func(body io.Reader, info remote.Info) error {
			if r.Offset == 0 {
				first = info
			} else if info.ETag != first.ETag {
				return ErrChanged
			}
			n, err := io.Copy(io.NewOffsetWriter(file, r.Offset), body)
			if want := info.Size - r.Offset; err == nil && n != want && (r.Length == 0 || n != min(want, r.Length)) {
				return io.ErrUnexpectedEOF
			}
			return err
		})
	}
	if object.Size <= fetchPart {
		return part(ctx, remote.Range{})
	}
	if err := part(ctx, remote.Range{Length: fetchPart}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchWorkers)
	for offset := int64(fetchPart); offset < first.Size; offset += fetchPart {
		group.Go(func() error { return part(ctx, remote.Range{Offset: offset, Length: fetchPart}) })
	}
	return group.Wait()
}
