package objectstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/google/uuid"

	"deltad/objectstore/internal/remote"
)

// prove makes sure, before the first write, that the bucket honours conditions. Some compatible stores ignore them,
// and there one commit could silently replace another. The probe lies beside the object, where we may write.
func (c *cloud) prove(ctx context.Context, near string) error {
	if c.proven.Load() {
		return nil
	}
	select {
	case c.probing <- struct{}{}:
		defer func() { <-c.probing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.proven.Load() {
		return nil
	}
	key := path.Join(path.Dir(near), ".deltad-probe-"+uuid.NewString())
	if _, err := c.bucket.Put(ctx, key, []byte("first"), remote.Condition{}); err != nil {
		return err
	}
	defer c.bucket.Delete(context.WithoutCancel(ctx), []string{key}) //nolint:errcheck // Delta readers ignore a hidden file
	for header, condition := range map[string]remote.Condition{"If-None-Match": {Absent: true}, "If-Match": {ETag: "0x8D000000000000"}} {
		_, err := c.bucket.Put(ctx, key, []byte(header), condition)
		if refusal, ok := errors.AsType[*remote.Error](err); err == nil || ok && refusal.Code == "NotImplemented" {
			return fmt.Errorf("%w: the store does not honour conditional writes (%s), without which commits could be lost", ErrUnsupported, header)
		} else if !errors.Is(err, remote.ErrCondition) {
			return err
		}
	}
	c.proven.Store(true)
	return nil
}

// write runs a write after the probe. Unmet is the error for a condition that fails.
func (c *cloud) write(ctx context.Context, location string, unmet error, act func(ctx context.Context, key string) error) error {
	key := c.address(location).key
	err := c.prove(ctx, key)
	if err == nil {
		ctx = remote.WatchWrite(ctx)
		err = act(ctx, key)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, remote.ErrCondition):
		return failure("write", location, unmet)
	case remote.MayHaveActed(ctx):
		return failure("write", location, err)
	}
	return fmt.Errorf("%w (%w)", failure("write", location, err), ErrNotWritten)
}

func (c *cloud) put(ctx context.Context, location string, data []byte, condition remote.Condition, unmet error) (object Object, err error) {
	err = c.write(ctx, location, unmet, func(ctx context.Context, key string) error {
		info, err := c.bucket.Put(ctx, key, data, condition)
		object = objectOf(location, info)
		return err
	})
	return object, err
}

// Put spools the body to a file, which the SDKs can send in parts and again.
func (c *cloud) Put(ctx context.Context, location string, body io.Reader) error {
	file, err := os.CreateTemp(c.spool, "")
	if err == nil {
		defer func() { _ = file.Close() }()
		if err = os.Remove(file.Name()); err == nil {
			_, err = io.Copy(file, body)
		}
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w (%w)", location, err, ErrNotWritten)
	}
	return c.write(ctx, location, ErrChanged, func(ctx context.Context, key string) error {
		return c.bucket.Upload(ctx, key, file, remote.Condition{})
	})
}

func (c *cloud) PutIfAbsent(ctx context.Context, location string, data []byte) (Object, error) {
	return c.put(ctx, location, data, remote.Condition{Absent: true}, ErrExists)
}

func (c *cloud) CompareAndSwap(ctx context.Context, location, version string, data []byte) (Object, error) {
	if version == "" {
		return Object{}, failure("write", location, ErrChanged)
	}
	return c.put(ctx, location, data, remote.Condition{ETag: version}, ErrChanged)
}

func (c *cloud) PutFile(ctx context.Context, location, localPath string) error {
	file, err := os.Open(localPath)
	if err != nil {
		return fmt.Errorf("%w (%w)", err, ErrNotWritten)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return fmt.Errorf("%w (%w)", err, ErrNotWritten)
	}
	if err := c.write(ctx, location, ErrExists, func(ctx context.Context, key string) error {
		err := c.bucket.Upload(ctx, key, file, remote.Condition{Absent: true})
		if errors.Is(err, remote.ErrCondition) && remote.MayHaveActed(ctx) {
			// The name is new, so an object of the right size is from an attempt whose reply was lost.
			if found, headErr := c.bucket.Head(ctx, key); headErr == nil && found.Size == info.Size() {
				return nil
			}
		}
		return err
	}); err != nil {
		return err
	}
	if c.cache != nil {
		// The next statement is likely to read it. If the cache cannot take it now, that one fetches it.
		version := cacheVersion(Object{Size: info.Size(), ModTime: info.ModTime()})
		link := func(path string) error { return os.Link(localPath, path) }
		if _, release, err := c.cache.Get(ctx, c.address(location).String(), version, info.Size(), link); err == nil {
			release()
		}
	}
	return nil
}

func (c *cloud) Delete(ctx context.Context, root string, locations ...string) error {
	var failures []error
	var addresses []address
	for _, location := range locations {
		if _, below := Relative(root, Join(location)); below {
			addresses = append(addresses, c.address(location))
		} else {
			failures = append(failures, fmt.Errorf("%w: %s is not under %s", ErrInvalidLocation, location, root))
		}
	}
	for batch := range slices.Chunk(addresses, remote.BatchSize) {
		keys := make([]string, len(batch))
		for i, a := range batch {
			if keys[i] = a.key; c.cache != nil {
				c.cache.Evict(a.String())
			}
		}
		refused, err := c.bucket.Delete(ctx, keys)
		if err != nil {
			return failure("delete from", root, err)
		}
		for _, a := range batch {
			if err := refused[a.key]; err != nil {
				failures = append(failures, failure("delete", a.String(), err))
			}
		}
	}
	const shown = 10
	if len(failures) > shown {
		failures = append(failures[:shown], fmt.Errorf("and %d more", len(failures)-shown))
	}
	return errors.Join(failures...)
}

func (c *cloud) DeleteAll(ctx context.Context, folder string) error {
	if c.address(folder).key == "" {
		return fmt.Errorf("%w: a whole bucket cannot be deleted", ErrInvalidLocation)
	}
	var batch []string
	for object, err := range c.List(ctx, folder, ListOptions{Recursive: true}) {
		if err != nil {
			return err
		}
		if batch = append(batch, object.Location); len(batch) == remote.BatchSize {
			if err := c.Delete(ctx, folder, batch...); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return c.Delete(ctx, folder, batch...)
}
