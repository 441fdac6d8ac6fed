package cache

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"deltad/objectstore/internal/sparse"
)

// A sparse copy is a folder whose name is never used twice. It has a file with holes, and a record of the ranges that
// are filled, which is written only once they are synced.
//
// The file gains a name each time that it gains ranges. A reader may remember what it saw under a name, holes included,
// but whoever needs the new ranges is given the new name.
const (
	sparseSuffix = ".sparse"
	recordName   = "ranges"
	// bridgedGap is the most bytes that are fetched unasked to save a request.
	bridgedGap = 16 << 10
)

// Origin is a remote Parquet file.
type Origin struct {
	Location, Version string
	Size              int64
	// Read writes ranges at their own offsets, and returns the file's ETag. It fails with sparse.ErrUnfit if the file
	// has another size, or not the ETag that it is given.
	Read func(ctx context.Context, ranges sparse.Set, etag string, to io.WriterAt) (string, error)
	// Check, if set, is given the copy once it has no hole left.
	Check func(ctx context.Context, path string) error
}

type record struct {
	Size int64
	ETag string
	Held sparse.Set
}

// holes is what a sparse copy has beyond a whole one. The cache's mutex guards record and layout.
type holes struct {
	folder  string
	filling chan struct{} // held by the one caller that adds ranges
	record  record
	layout  *sparse.Layout
}

func newHoles(folder string, r record) *holes {
	return &holes{folder: folder, filling: make(chan struct{}, 1), record: r}
}

func (h *holes) path(r record) string {
	return filepath.Join(h.folder, strconv.FormatInt(r.Held.Bytes(), 10))
}

// reopen returns the sparse copy that an earlier run left in a folder, and the room that it takes.
func reopen(folder string) (*holes, int64, error) {
	h := newHoles(folder, record{})
	data, err := os.ReadFile(filepath.Join(folder, recordName))
	if err = errors.Join(err, json.Unmarshal(data, &h.record)); err != nil {
		return nil, 0, err
	}
	info, err := os.Stat(h.path(h.record))
	if err != nil {
		return nil, 0, err
	} else if info.Size() != h.record.Size {
		return nil, 0, io.ErrUnexpectedEOF
	}
	return h, allocated(info), nil
}

// allocated is the room that a file takes, with what a fetch that failed has written.
func allocated(info fs.FileInfo) int64 {
	const blockSize = 512
	return min(info.Sys().(*syscall.Stat_t).Blocks*blockSize, info.Size())
}

// GetColumns is Get for a reader of some top-level columns. The other columns may be holes. It fails with
// sparse.ErrUnfit if only a whole copy will do.
func (c *Cache) GetColumns(ctx context.Context, o Origin, wants func(name string, id int64) bool) (path string, release func(), err error) {
	e, err := c.useSparse(ctx, o)
	if err != nil {
		return "", nil, err
	}
	release = sync.OnceFunc(func() { c.release(e) })
	if path, err = c.fillColumns(ctx, e, o, wants); err == nil {
		return path, release, nil
	}
	c.mu.Lock()
	// Its other users keep what they have, and the next one starts afresh.
	if _, lost := errors.AsType[*fs.PathError](err); lost || errors.Is(err, sparse.ErrUnfit) {
		c.forget(e)
		err = errors.Join(sparse.ErrUnfit, err)
	}
	e.evicted = e.evicted || e.holes.record.Held == nil && e.users == 1
	c.mu.Unlock()
	release()
	return "", nil, err
}

func (c *Cache) useSparse(ctx context.Context, o Origin) (*entry, error) {
	location, version := hash(o.Location), hash(o.Version)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[location][version] != nil {
		return nil, sparse.ErrUnfit // there is a whole copy
	}
	e := c.entries[location][version+sparseSuffix]
	isNew := e == nil
	if isNew {
		e = c.add(location, version+sparseSuffix, 0)
		e.holes = newHoles(c.path(e)+"-"+rand.Text(), record{Size: o.Size})
	}
	c.pin(ctx, e, isNew)
	return e, nil
}

func (c *Cache) state(h *holes) (record, *sparse.Layout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return h.record, h.layout
}

func (c *Cache) fillColumns(ctx context.Context, e *entry, o Origin, wants func(string, int64) bool) (path string, err error) {
	h := e.holes
	r, layout := c.state(h)
	if layout == nil {
		if layout, err = sparse.ReadLayout(o.Size, func(part sparse.Range) ([]byte, error) { return c.readRange(ctx, e, o, part) }); err != nil {
			return "", err
		}
		c.mu.Lock()
		r, h.layout = h.record, layout
		c.mu.Unlock()
	}
	if needed := layout.Needed(wants); needed.Without(r.Held) != nil {
		if r, err = c.extend(ctx, e, o, needed); err != nil {
			return "", err
		}
	}
	_, err = os.Stat(h.path(r)) // someone may have deleted it to free the disk
	return h.path(r), err
}

func (c *Cache) readRange(ctx context.Context, e *entry, o Origin, part sparse.Range) ([]byte, error) {
	r, err := c.extend(ctx, e, o, sparse.Of(part))
	if err != nil {
		return nil, err
	}
	file, err := os.Open(e.holes.path(r))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, part.End-part.Start)
	_, err = file.ReadAt(data, part.Start)
	return data, err
}

// extend fetches those of the needed bytes that a copy lacks.
func (c *Cache) extend(ctx context.Context, e *entry, o Origin, needed sparse.Set) (record, error) {
	h := e.holes
	select {
	case h.filling <- struct{}{}:
		defer func() { <-h.filling }()
	case <-ctx.Done():
		return record{}, ctx.Err()
	}
	old, _ := c.state(h)
	missing := needed.Without(old.Held).Bridged(bridgedGap).Without(old.Held)
	if missing == nil {
		return old, nil
	}
	if err := c.grow(ctx, e, min(missing.Bytes(), o.Size-e.size)); err != nil {
		return old, err
	}
	r, err := h.fetch(ctx, o, old, missing)
	var size int64
	if info, err := os.Stat(h.path(old)); err == nil {
		size = allocated(info)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		h.record, size = r, max(size, r.Held.Bytes())
	}
	c.size, e.size = c.size+size-e.size, size
	c.makeRoom(0)
	return r, err
}

func (c *Cache) grow(ctx context.Context, e *entry, size int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.admit(ctx, size); err != nil {
		return err
	}
	c.size, e.size = c.size+size, e.size+size
	return nil
}

func (h *holes) fetch(ctx context.Context, o Origin, old record, missing sparse.Set) (r record, err error) {
	flags := os.O_WRONLY
	if old.Held == nil { // never later: a new file would have holes where the record has ranges
		if err := os.MkdirAll(h.folder, 0o700); err != nil {
			return r, err
		}
		flags |= os.O_CREATE
	}
	file, err := os.OpenFile(h.path(old), flags, 0o600)
	if err != nil {
		return r, err
	}
	defer file.Close()
	if old.Held == nil {
		if err := file.Truncate(o.Size); err != nil {
			return r, err
		}
	}
	r = record{Size: o.Size, Held: old.Held.With(missing)}
	if r.ETag, err = o.Read(ctx, missing, old.ETag, file); err != nil {
		return r, err
	}
	if o.Check != nil && r.Held.Bytes() == o.Size {
		if err := o.Check(ctx, h.path(old)); err != nil {
			return r, errors.Join(sparse.ErrUnfit, err) // a whole copy will tell whether the origin is at fault
		}
	}
	if err := file.Sync(); err != nil {
		return r, err
	}
	// A crash may have left the name already, for this same file.
	if err := os.Link(h.path(old), h.path(r)); err != nil && !errors.Is(err, fs.ErrExist) {
		return r, errors.Join(sparse.ErrUnfit, err)
	}
	data, err := json.Marshal(r)
	if err != nil {
		return r, err
	}
	// It needs no sync: an older record is still true, and a torn one is no JSON.
	name := filepath.Join(h.folder, recordName)
	if err := os.WriteFile(name+partial, data, 0o600); err != nil {
		return r, err
	}
	return r, os.Rename(name+partial, name)
}
