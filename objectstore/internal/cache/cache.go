// Package cache keeps local copies of remote files, in a folder of bounded size, for an engine that reads only local ones.
//
// A copy is filled under a temporary name, synced and renamed, so after a crash every copy that has a name is whole.
// A Parquet file may instead have a sparse copy, which gains columns as they are asked for.
// The least recently used copies go first, and never one that is in use.
package cache

import (
	"container/list"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// ErrFull means that the copies in use leave no room for another.
var ErrFull = errors.New("the file cache is full")

const partial = ".partial"

// Cache is safe for concurrent use. One process at a time may use its folder.
type Cache struct {
	dir   string
	limit int64

	mu   sync.Mutex
	size int64
	// entries holds the copies by the hash of their location, and then by that of their version.
	entries map[string]map[string]*entry
	idle    list.List // of *entry, the least recently used first
}

type entry struct {
	location, version string // hashes
	size              int64
	users             int
	idle              *list.Element
	// ready is closed when the filling has ended, and failed says how.
	ready           chan struct{}
	failed, evicted bool
	passing         bool   // only fetches under Passing have used it
	holes           *holes // of a sparse copy
}

type (
	passingKey     struct{}
	overdrawingKey struct{}
)

// Passing marks the calls for copies that should be the first to go.
func Passing(ctx context.Context) context.Context { return context.WithValue(ctx, passingKey{}, true) }

// Overdrawing marks the calls that exceed the limit rather than fail.
func Overdrawing(ctx context.Context) context.Context {
	return context.WithValue(ctx, overdrawingKey{}, true)
}

// Open returns the cache in a folder, with the copies that an earlier run left.
func Open(dir string, limit int64) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	names, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []fs.FileInfo
	for _, name := range names {
		if info, err := name.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	c := &Cache{dir: dir, limit: limit, entries: map[string]map[string]*entry{}}
	for _, file := range files {
		location, version, ok := strings.Cut(file.Name(), "-")
		path, size := filepath.Join(dir, file.Name()), file.Size()
		var h *holes
		if file.IsDir() {
			version, _, _ = strings.Cut(version, "-")
			h, size, err = reopen(path)
			ok = ok && err == nil && c.entries[location][version] == nil
		}
		if !ok || strings.HasSuffix(version, partial) {
			_ = os.RemoveAll(path) // if it stays, it only takes room
			continue
		}
		e := c.add(location, version, size)
		e.holes = h
		close(e.ready)
		e.idle = c.idle.PushBack(e)
	}
	c.makeRoom(0)
	return c, nil
}

// Size returns the bytes that the copies take.
func (c *Cache) Size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}

// Limit returns the bytes that they may take.
func (c *Cache) Limit() int64 { return c.limit }

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (c *Cache) path(e *entry) string { return filepath.Join(c.dir, e.location+"-"+e.version) }

func (c *Cache) add(location, version string, size int64) *entry {
	e := &entry{location: location, version: version, size: size, ready: make(chan struct{})}
	if c.entries[location] == nil {
		c.entries[location] = map[string]*entry{}
	}
	c.entries[location][version] = e
	c.size += size
	return e
}

// drop removes an entry that nobody uses.
func (c *Cache) drop(e *entry) {
	if e.idle != nil {
		c.idle.Remove(e.idle)
	}
	c.forget(e)
	if c.size -= e.size; e.holes != nil {
		_ = os.RemoveAll(e.holes.folder)
	} else {
		_ = os.Remove(c.path(e)) // one that failed has no file
	}
}

// forget keeps an entry from new users. It is dropped when its last one is done.
func (c *Cache) forget(e *entry) {
	if e.evicted = true; c.entries[e.location][e.version] != e {
		return
	}
	if delete(c.entries[e.location], e.version); len(c.entries[e.location]) == 0 {
		delete(c.entries, e.location)
	}
}

// admit makes room for more bytes, or fails with ErrFull.
func (c *Cache) admit(ctx context.Context, size int64) error {
	if size <= c.limit && c.makeRoom(size) || ctx.Value(overdrawingKey{}) != nil {
		return nil
	}
	return fmt.Errorf("%w: running statements need more than its %d bytes", ErrFull, c.limit)
}

func (c *Cache) makeRoom(size int64) bool {
	for c.size+size > c.limit && c.idle.Len() > 0 {
		c.drop(c.idle.Front().Value.(*entry))
	}
	return c.size+size <= c.limit
}

// Get returns the path of a copy, which stays until release is called. If there is none, fill must create the file at
// the path that it is given, of about the given size; callers that want the same copy meanwhile wait for that.
func (c *Cache) Get(ctx context.Context, location, version string, size int64, fill func(path string) error) (path string, release func(), err error) {
	for {
		e, isNew, err := c.use(ctx, hash(location), hash(version), size)
		if err != nil {
			return "", nil, err
		}
		release = sync.OnceFunc(func() { c.release(e) })
		if isNew {
			err = c.fill(ctx, e, fill)
		} else {
			err = c.await(ctx, e)
		}
		if err == nil && c.isThere(e) {
			return c.path(e), release, nil
		}
		if release(); err != nil {
			return "", nil, err
		}
		// Another caller's filling failed, perhaps only because that one was canceled.
	}
}

func (c *Cache) await(ctx context.Context, e *entry) error {
	select {
	case <-e.ready:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// isThere also notices a copy that someone deleted to free the disk.
func (c *Cache) isThere(e *entry) bool {
	_, err := os.Stat(c.path(e))
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.fail(e)
	}
	return !e.failed
}

// fail forgets an entry at once, so that the next caller fills a new one.
func (c *Cache) fail(e *entry) {
	if !e.failed {
		e.failed = true
		c.drop(e)
	}
}

func (c *Cache) use(ctx context.Context, location, version string, size int64) (e *entry, isNew bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e = c.entries[location][version]; e == nil {
		if err := c.admit(ctx, size); err != nil {
			return nil, false, err
		}
		e, isNew = c.add(location, version, size), true
	}
	c.pin(ctx, e, isNew)
	return e, isNew, nil
}

func (c *Cache) pin(ctx context.Context, e *entry, isNew bool) {
	e.passing = (isNew || e.passing) && ctx.Value(passingKey{}) != nil
	if e.users++; e.idle != nil {
		c.idle.Remove(e.idle)
		e.idle = nil
	}
}

func (c *Cache) fill(ctx context.Context, e *entry, fill func(path string) error) (err error) {
	temporary := c.path(e) + partial
	var size int64
	defer func() {
		_ = os.Remove(temporary) // gone, if all went well
		c.mu.Lock()
		defer c.mu.Unlock()
		if err == nil {
			grew := size > e.size
			if c.size, e.size = c.size+size-e.size, size; grew {
				err = c.admit(ctx, 0)
			}
		}
		if err != nil {
			c.fail(e)
		}
		close(e.ready)
	}()
	if err := fill(temporary); err != nil {
		return err
	}
	file, err := os.Open(temporary)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	size = info.Size()
	return os.Rename(temporary, c.path(e))
}

func (c *Cache) release(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e.users--; {
	case e.users > 0 || e.failed:
	case e.evicted:
		c.drop(e)
	case e.passing || e.size > c.limit:
		e.idle = c.idle.PushFront(e)
	default:
		e.idle = c.idle.PushBack(e)
	}
	c.makeRoom(0) // after an overdraft
}

// Evict removes the copies of a location, now or when their last user is done.
func (c *Cache) Evict(location string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries[hash(location)] {
		if e.evicted = true; e.users == 0 {
			c.drop(e)
		}
	}
}
