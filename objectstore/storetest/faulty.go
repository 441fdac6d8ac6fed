// Package storetest helps to test code that uses an objectstore.Store.
package storetest

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"testing"

	"deltad/objectstore"
)

// ErrInjected is the failure that Faulty reports.
var ErrInjected = errors.New("injected fault")

// Fault is what happens to one operation.
type Fault int

// The faults.
const (
	None Fault = iota
	// Before fails the operation before it acts.
	Before
	// LostReply lets the operation act, and then reports a failure.
	LostReply
)

// Faulty is a store whose operations fail on demand.
type Faulty struct {
	inner  objectstore.Store
	mu     sync.Mutex
	decide func(op, location string) Fault
}

var _ objectstore.Store = (*Faulty)(nil)

// NewFaulty wraps a store. Nothing fails until Inject is called.
func NewFaulty(inner objectstore.Store) *Faulty { return &Faulty{inner: inner} }

// Inject has decide called, one call at a time, with the method's name before every operation. Nil ends the faults.
func (f *Faulty) Inject(decide func(op, location string) Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.decide = decide
}

// Sweep runs a scenario once for every operation that it makes and every way of failing there: before or after acting,
// and once or from then on. The scenario sets itself up, calls arm, acts, calls store.Inject(nil) and checks what is left.
func Sweep(t *testing.T, scenario func(t *testing.T, store *Faulty, arm func())) {
	t.Helper()
	for _, fault := range []Fault{Before, LostReply} {
		for _, lasting := range []bool{false, true} {
			for target, reached := 0, true; reached; target++ {
				store, count := NewFaulty(objectstore.NewLocal()), 0
				scenario(t, store, func() {
					store.Inject(func(string, string) Fault {
						if count++; count == target+1 || lasting && count > target {
							return fault
						}
						return None
					})
				})
				store.Inject(nil)
				if t.Failed() {
					t.Fatalf("with fault %d at operation %d (lasting: %t)", fault, target, lasting)
				}
				reached = count > target
			}
		}
	}
}

func (f *Faulty) fault(op, location string) Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.decide == nil {
		return None
	}
	return f.decide(op, location)
}

func (f *Faulty) write(op, location string, act func() error) error {
	fault := f.fault(op, location)
	if fault == None {
		return act()
	}
	if fault == LostReply {
		_ = act()
	}
	return ErrInjected
}

// Get implements objectstore.Store.
func (f *Faulty) Get(ctx context.Context, location string) ([]byte, objectstore.Object, error) {
	if f.fault("Get", location) != None {
		return nil, objectstore.Object{}, ErrInjected
	}
	return f.inner.Get(ctx, location)
}

// Open implements objectstore.Store.
func (f *Faulty) Open(ctx context.Context, location string) (objectstore.Reader, error) {
	if f.fault("Open", location) != None {
		return nil, ErrInjected
	}
	return f.inner.Open(ctx, location)
}

// Stat implements objectstore.Store.
func (f *Faulty) Stat(ctx context.Context, location string) (objectstore.Object, error) {
	if f.fault("Stat", location) != None {
		return objectstore.Object{}, ErrInjected
	}
	return f.inner.Stat(ctx, location)
}

// List implements objectstore.Store.
func (f *Faulty) List(ctx context.Context, folder string, opts objectstore.ListOptions) iter.Seq2[objectstore.Object, error] {
	if f.fault("List", folder) != None {
		return func(yield func(objectstore.Object, error) bool) { yield(objectstore.Object{}, ErrInjected) }
	}
	return f.inner.List(ctx, folder, opts)
}

// Fetch implements objectstore.Store.
func (f *Faulty) Fetch(ctx context.Context, object objectstore.Object) (string, func(), error) {
	if f.fault("Fetch", object.Location) != None {
		return "", nil, ErrInjected
	}
	return f.inner.Fetch(ctx, object)
}

// Put implements objectstore.Store.
func (f *Faulty) Put(ctx context.Context, location string, body io.Reader) error {
	return f.write("Put", location, func() error { return f.inner.Put(ctx, location, body) })
}

// PutIfAbsent implements objectstore.Store.
func (f *Faulty) PutIfAbsent(ctx context.Context, location string, data []byte) (object objectstore.Object, err error) {
	err = f.write("PutIfAbsent", location, func() (err error) {
		object, err = f.inner.PutIfAbsent(ctx, location, data)
		return err
	})
	return object, err
}

// CompareAndSwap implements objectstore.Store.
func (f *Faulty) CompareAndSwap(ctx context.Context, location, version string, data []byte) (object objectstore.Object, err error) {
	err = f.write("CompareAndSwap", location, func() (err error) {
		object, err = f.inner.CompareAndSwap(ctx, location, version, data)
		return err
	})
	return object, err
}

// PutFile implements objectstore.Store.
func (f *Faulty) PutFile(ctx context.Context, location, localPath string) error {
	return f.write("PutFile", location, func() error { return f.inner.PutFile(ctx, location, localPath) })
}

// Delete implements objectstore.Store.
func (f *Faulty) Delete(ctx context.Context, root string, locations ...string) error {
	return f.write("Delete", root, func() error { return f.inner.Delete(ctx, root, locations...) })
}

// DeleteAll implements objectstore.Store.
func (f *Faulty) DeleteAll(ctx context.Context, folder string) error {
	return f.write("DeleteAll", folder, func() error { return f.inner.DeleteAll(ctx, folder) })
}
