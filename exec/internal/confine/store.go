package confine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"deltad/objectstore"
)

// Confine returns a store that reads, lists and writes only where tables may be. A table's folder is checked when it is
// named, but a link inside it, or a path in its log, can lead anywhere.
//
// Stat and Fetch are left to the caller, since they come with every statement and every data file: see scan.Set.CheckFiles.
//
// It also fences l.Stores, since other programs may write to the allowed folders between a check and the use.
func (l Locations) Confine(store objectstore.Store) objectstore.Store {
	l.Stores.UseFence(l.fence)
	return confined{store, l}
}

func (l Locations) fence(location string) (root, resolved string, err error) {
	if root := l.Root(location); root == "" || root == "/" || objectstore.Within(l.Warehouse, location) || l.IsPrivate(location) {
		return "", "", nil
	}
	if resolved, err = l.Resolve(location); objectstore.Within(l.Warehouse, resolved) {
		return l.Warehouse, resolved, nil
	}
	return l.Root(resolved), resolved, err
}

type confined struct {
	objectstore.Store
	locations Locations
}

// Unwrap is for objectstore.FetchColumns.
func (c confined) Unwrap() objectstore.Store { return c.Store }

func (c confined) check(location string) error {
	if c.locations.IsPrivate(location) {
		return nil // the server's own markers and temporary tables
	}
	_, err := c.locations.Resolve(location)
	return err
}

func (c confined) checkWrite(location string) error {
	if err := c.check(location); err != nil {
		return fmt.Errorf("%w (%w)", err, objectstore.ErrNotWritten)
	}
	return nil
}

func (c confined) Get(ctx context.Context, location string) ([]byte, objectstore.Object, error) {
	// Every statement asks for a commit that is not there yet, and following a path's links takes a call for each part.
	if !isAbsentLocally(location) {
		if err := c.check(location); err != nil {
			return nil, objectstore.Object{}, err
		}
	}
	return c.Store.Get(ctx, location)
}

func isAbsentLocally(location string) bool {
	if !objectstore.IsLocal(location) {
		return false
	}
	_, err := os.Lstat(location)
	return errors.Is(err, objectstore.ErrNotExist)
}

// Open is given paths from logs, and never one of the catalog's.
func (c confined) Open(ctx context.Context, location string) (objectstore.Reader, error) {
	if !objectstore.Within(c.locations.Scratch, location) {
		if _, err := c.locations.Resolve(location); err != nil {
			return nil, err
		}
	}
	return c.Store.Open(ctx, location)
}

func (c confined) List(ctx context.Context, folder string, opts objectstore.ListOptions) iter.Seq2[objectstore.Object, error] {
	if err := c.check(folder); err != nil {
		return func(yield func(objectstore.Object, error) bool) { yield(objectstore.Object{}, err) }
	}
	return c.Store.List(ctx, folder, opts)
}

func (c confined) Put(ctx context.Context, location string, body io.Reader) error {
	if err := c.checkWrite(location); err != nil {
		return err
	}
	return c.Store.Put(ctx, location, body)
}

func (c confined) PutIfAbsent(ctx context.Context, location string, data []byte) (objectstore.Object, error) {
	if err := c.checkWrite(location); err != nil {
		return objectstore.Object{}, err
	}
	return c.Store.PutIfAbsent(ctx, location, data)
}

func (c confined) CompareAndSwap(ctx context.Context, location, version string, data []byte) (objectstore.Object, error) {
	if err := c.checkWrite(location); err != nil {
		return objectstore.Object{}, err
	}
	return c.Store.CompareAndSwap(ctx, location, version, data)
}

func (c confined) PutFile(ctx context.Context, location, localPath string) error {
	if err := c.checkWrite(location); err != nil {
		return err
	}
	return c.Store.PutFile(ctx, location, localPath)
}
