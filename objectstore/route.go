package objectstore

import (
	"context"
	"io"
	"iter"
)

// Get implements Store.
func (s *Stores) Get(ctx context.Context, location string) ([]byte, Object, error) {
	store, err := s.of(ctx, location)
	if err != nil {
		return nil, Object{}, err
	}
	return store.Get(ctx, location)
}

// Open implements Store.
func (s *Stores) Open(ctx context.Context, location string) (Reader, error) {
	store, err := s.of(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, location)
}

// Stat implements Store.
func (s *Stores) Stat(ctx context.Context, location string) (Object, error) {
	store, err := s.of(ctx, location)
	if err != nil {
		return Object{}, err
	}
	return store.Stat(ctx, location)
}

// Fetch implements Store.
func (s *Stores) Fetch(ctx context.Context, object Object) (string, func(), error) {
	store, err := s.of(ctx, object.Location)
	if err != nil {
		return "", nil, err
	}
	return store.Fetch(ctx, object)
}

// Put implements Store.
func (s *Stores) Put(ctx context.Context, location string, body io.Reader) error {
	store, err := s.toWrite(ctx, location)
	if err != nil {
		return err
	}
	return store.Put(ctx, location, body)
}

// PutIfAbsent implements Store.
func (s *Stores) PutIfAbsent(ctx context.Context, location string, data []byte) (Object, error) {
	store, err := s.toWrite(ctx, location)
	if err != nil {
		return Object{}, err
	}
	return store.PutIfAbsent(ctx, location, data)
}

// CompareAndSwap implements Store.
func (s *Stores) CompareAndSwap(ctx context.Context, location, version string, data []byte) (Object, error) {
	store, err := s.toWrite(ctx, location)
	if err != nil {
		return Object{}, err
	}
	return store.CompareAndSwap(ctx, location, version, data)
}

// PutFile implements Store.
func (s *Stores) PutFile(ctx context.Context, location, localPath string) error {
	store, err := s.toWrite(ctx, location)
	if err != nil {
		return err
	}
	return store.PutFile(ctx, location, localPath)
}

// Delete implements Store.
func (s *Stores) Delete(ctx context.Context, location string, locations ...string) error {
	store, err := s.of(ctx, location)
	if err != nil {
		return err
	}
	return store.Delete(ctx, location, locations...)
}

// DeleteAll implements Store.
func (s *Stores) DeleteAll(ctx context.Context, location string) error {
	store, err := s.of(ctx, location)
	if err != nil {
		return err
	}
	return store.DeleteAll(ctx, location)
}

// List implements Store.
func (s *Stores) List(ctx context.Context, folder string, opts ListOptions) iter.Seq2[Object, error] {
	store, err := s.of(ctx, folder)
	if err != nil {
		return func(yield func(Object, error) bool) { yield(Object{}, err) }
	}
	return store.List(ctx, folder, opts)
}
