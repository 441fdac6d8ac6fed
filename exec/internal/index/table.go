package index

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
)

const (
	// keptDefinitions allows for transactions that still see, or already see, another definition of a table.
	keptDefinitions = 3
	// maxListed is the most files that a lookup goes through one by one. Of more, statistics choose.
	maxListed = 1024
	// sweepEvery is how many new files come between two sweeps for those that have gone.
	sweepEvery = 128
)

// Tables holds what is known of the table at one location. Its zero value is ready for use.
type Tables struct {
	mu           sync.Mutex
	byDefinition []*Table
}

// Of returns the table under the definition of a snapshot.
func (ts *Tables) Of(c *Cache, s *deltalog.Snapshot) *Table {
	fingerprint := s.Fingerprint()
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for i, t := range ts.byDefinition {
		if t.fingerprint == fingerprint {
			copy(ts.byDefinition[1:], ts.byDefinition[:i])
			ts.byDefinition[0] = t
			return t
		}
	}
	if last := len(ts.byDefinition) - 1; last+1 == keptDefinitions {
		ts.byDefinition[last].forget()
		ts.byDefinition = ts.byDefinition[:last]
	}
	t := &Table{
		Keys: KeysOf(s.Metadata()), Fields: table.NewScan(s).Fields,
		cache: c, fingerprint: fingerprint, files: map[string]*file{}, loading: make(chan struct{}, 1),
	}
	for i := range t.Fields {
		t.All = append(t.All, i)
	}
	ts.byDefinition = slices.Insert(ts.byDefinition, 0, t)
	return t
}

// Forget frees the memory of a table that has gone.
func (ts *Tables) Forget() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.byDefinition {
		t.forget()
	}
	ts.byDefinition = nil
}

// Table is the indexes and chunks of a table's files under one definition. It is safe for concurrent use.
type Table struct {
	Keys   Keys
	Fields []plan.ScanField
	// All has the place of each field.
	All []int

	cache       *Cache
	fingerprint deltalog.Fingerprint
	// loading is held during a load, so that those who need the same wait for it instead of repeating it.
	loading chan struct{}
	listed  atomic.Pointer[listing]
	counted atomic.Pointer[count]
	// wanted is set once rows have been looked up, and tooWide once a segment has not fitted.
	wanted, tooWide atomic.Bool

	mu    sync.Mutex
	files map[string]*file
	// fresh counts the files that have come since the latest sweep.
	fresh, sweeps int
}

// listing is the files of a snapshot.
type listing struct {
	snapshot *deltalog.Snapshot
	files    []dataFile
	sweeps   int
}

type dataFile struct {
	*file
	add    *deltalog.Add
	filter filter
}

// count is the number of rows in the files of a snapshot of some size.
type count struct{ bytes, rows int64 }

// Fits reports whether so many indexes of the whole table leave room for its chunks. If not, lookups would load the same
// over and over, and the engine is quicker.
func (t *Table) Fits(s *deltalog.Snapshot, indexes int) bool {
	const slack = 1 << 20
	c, size := t.counted.Load(), s.SizeInBytes()
	if c == nil || max(size-c.bytes, c.bytes-size) > c.bytes/8+slack {
		c = &count{bytes: size}
		for add := range s.Files() {
			rows, _ := add.NumRecords()
			c.rows += rows
		}
		t.counted.Store(c)
	}
	return !t.tooWide.Load() && c.rows <= t.cache.limit/2/bytesPerRow/int64(max(indexes, 1))
}

func (t *Table) fileOf(add *deltalog.Add) dataFile {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.enter(add)
}

func (t *Table) enter(add *deltalog.Add) dataFile {
	f := t.files[add.Path]
	if f == nil {
		f = newFile(add)
		t.files[add.Path] = f
		t.fresh++
	}
	f.listedIn = t.sweeps
	return dataFile{f, add, f.filter}
}

// list returns the files of a snapshot that may have rows for which a predicate holds.
func (t *Table) list(s *deltalog.Snapshot, predicate func() deltalog.Predicate) []dataFile {
	if last := t.listed.Load(); last != nil && last.snapshot == s {
		return last.files
	}
	var matching []*deltalog.Add
	if s.NumFiles() > maxListed {
		matching = s.Matching(predicate())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fresh >= max(sweepEvery, s.NumFiles()/8) {
		t.sweep(s)
	}
	var files []dataFile
	if s.NumFiles() <= maxListed {
		files = t.relist(s)
		t.listed.Store(&listing{s, files, t.sweeps})
	}
	for _, add := range matching {
		files = append(files, t.enter(add))
	}
	return files
}

// relist takes what it can from the previous listing, which differs in a few files and has the others in the same order.
func (t *Table) relist(s *deltalog.Snapshot) []dataFile {
	var previous []dataFile
	if last := t.listed.Load(); last != nil && last.sweeps == t.sweeps {
		previous = last.files
	}
	files := make([]dataFile, 0, s.NumFiles())
	for add := range s.Files() {
		for len(previous) > 0 && previous[0].add != add && previous[0].add.Path <= add.Path {
			previous = previous[1:]
		}
		if len(previous) > 0 && previous[0].add == add {
			files, previous = append(files, previous[0]), previous[1:]
		} else {
			files = append(files, t.enter(add))
		}
	}
	return files
}

// sweep forgets the files that are neither in a snapshot nor have been asked for since the previous sweep.
func (t *Table) sweep(s *deltalog.Snapshot) {
	for add := range s.Files() {
		if f := t.files[add.Path]; f != nil {
			f.listedIn = t.sweeps
		}
	}
	for path, f := range t.files {
		if f.listedIn < t.sweeps {
			f.forget(t.cache)
			delete(t.files, path)
		}
	}
	t.fresh, t.sweeps = 0, t.sweeps+1
}

func (t *Table) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.files {
		f.forget(t.cache)
	}
	clear(t.files)
	t.fresh = 0
	t.listed.Store(nil)
}

// IsWanted reports whether rows have been looked up in the table.
func (t *Table) IsWanted() bool { return t.wanted.Load() }

// Remember takes the rows of a file that was just written, so that nobody has to load them.
func (t *Table) Remember(add *deltalog.Add, rows []Row) {
	if !t.IsWanted() {
		return
	}
	filter := filterOf(t.Keys.Unique, rows)
	t.mu.Lock()
	f, crowded := t.enter(add).file, t.fresh > 4*maxListed && t.fresh > len(t.files)/2
	f.filter = filter
	t.mu.Unlock()
	if crowded { // nobody has looked for long, so nothing sweeps
		t.wanted.Store(false)
		t.forget()
		return
	}
	var builder chunkBuilder
	for i := range f.segments {
		s := make(segment, len(t.Fields))
		for column := range s {
			for _, row := range rows[i*segmentRows : min(len(rows), (i+1)*segmentRows)] {
				builder.add([]byte(row[column]))
			}
			s[column] = builder.finish()
		}
		f.keepSegment(t.cache, i, s)
	}
}

// RememberDeleted takes the rows that a file's new deletion vector has. Nobody may change them any more.
func (t *Table) RememberDeleted(add *deltalog.Add, deleted *roaring64.Bitmap) {
	t.fileOf(add).keepVector(t.cache, add.DeletionVector, deleted)
}
