// Package objectstore gives the few storage operations that Delta tables need, and the lease that orders their writers.
//
// A location is plain text, never URL-escaped: a clean absolute path, or scheme://bucket/key.
// Everything here is safe for concurrent use.
package objectstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"time"
)

// Errors to test with errors.Is. The errors that wrap them name the location.
var (
	ErrNotExist = fs.ErrNotExist
	ErrExists   = errors.New("object already exists")
	// ErrChanged means that a compare-and-swap lost.
	ErrChanged = errors.New("object has changed")
	// ErrNotWritten marks a failed write that certainly had no effect, and never will have.
	ErrNotWritten = errors.New("nothing was written")
	// ErrOutcomeUnknown marks a write that may or may not have lasted.
	ErrOutcomeUnknown = errors.New("outcome of the write is unknown")
	// ErrUnsupported marks a location of a kind that no store serves.
	ErrUnsupported     = errors.New("unsupported location")
	ErrInvalidLocation = errors.New("invalid location")
)

// Object describes a stored object.
type Object struct {
	Location string
	Size     int64
	ModTime  time.Time
	// Version is opaque, and changes whenever the object is written.
	Version string
	// Checksum is set only by callers, who may know it from the object's writer. See the function of that name.
	Checksum string
}

// Reader reads ranges of one object.
type Reader interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// ListOptions narrows or widens a listing.
type ListOptions struct {
	// After leaves out objects whose name, relative to the folder, sorts at or before it.
	After     string
	Recursive bool
}

// Store holds objects. Every write is atomic, and durable when it returns.
type Store interface {
	// Get reads a whole object.
	Get(ctx context.Context, location string) ([]byte, Object, error)
	// Open gives ranged reads of an object.
	Open(ctx context.Context, location string) (Reader, error)
	Stat(ctx context.Context, location string) (Object, error)
	// List yields the objects in a folder in the order of their names; stores differ in where a slash sorts. A missing folder is empty.
	List(ctx context.Context, folder string, opts ListOptions) iter.Seq2[Object, error]
	// Fetch returns a local file with the object's content, which stays until release is called.
	// A copy that was made for the same Version, or without one for the same Size and ModTime, is used again.
	// A new copy that does not have the object's Checksum is ErrDamaged, and so is a small local file.
	Fetch(ctx context.Context, object Object) (localPath string, release func(), err error)

	// Put creates or replaces an object.
	Put(ctx context.Context, location string, body io.Reader) error
	// PutIfAbsent creates an object, or fails with ErrExists. See Create for settling its other failures.
	PutIfAbsent(ctx context.Context, location string, data []byte) (Object, error)
	// CompareAndSwap replaces an object that still has the given version, or fails with ErrChanged or ErrNotExist.
	CompareAndSwap(ctx context.Context, location, version string, data []byte) (Object, error)
	// PutFile publishes a finished local file under a new name. The caller may then remove the file, but not change it.
	// If power fails before it returns, the name may be left with a part of the content.
	PutFile(ctx context.Context, location, localPath string) error

	// Delete removes objects that lie under root, and the folders below root that this leaves empty.
	// A missing object counts as deleted.
	Delete(ctx context.Context, root string, locations ...string) error
	// DeleteAll removes a folder with everything in it, unfinished uploads too.
	DeleteAll(ctx context.Context, folder string) error
}
