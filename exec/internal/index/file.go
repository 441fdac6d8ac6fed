package index

import (
	"cmp"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"deltad/deltalog"
)

// keptVectors is how many deletion vectors of a file are remembered, for readers who are a few commits behind.
const keptVectors = 3

// file is what is known of one data file.
type file struct {
	// rows is negative if the log does not tell.
	rows     int
	segments []slot[segment]
	indexes  slot[[]*hashIndex]
	vectors  slot[[]vector]
	// forgotten is set, under Cache.mu, once the table no longer lists the file. Its slots then stay empty.
	forgotten bool
	// listedIn is the latest sweep that has found the file in use. Table.mu guards it, and filter.
	listedIn int
	filter   filter
}

type vector struct {
	place   deltalog.DeletionVector
	deleted *roaring64.Bitmap
}

func newFile(add *deltalog.Add) *file {
	rows, known := add.NumRecords()
	if !known || rows > math.MaxInt32 {
		return &file{rows: -1}
	}
	return &file{rows: int(rows), segments: make([]slot[segment], (rows+segmentRows-1)/segmentRows)}
}

func (f *file) isSmall() bool { return len(f.segments) == 1 }

func (f *file) index(key Key) *hashIndex {
	for _, x := range f.indexes.get() {
		if x.key == key.id {
			return x
		}
	}
	return nil
}

// lacks returns those of some columns that a segment does not have.
func (s segment) lacks(columns []int) (missing []int) {
	for _, column := range columns {
		if s == nil || s[column] == nil {
			missing = append(missing, column)
		}
	}
	return missing
}

// with returns a segment with the chunks of another one too.
func (s segment) with(other segment) segment {
	merged := slices.Clone(s)
	for i, c := range other {
		merged[i] = cmp.Or(merged[i], c)
	}
	return merged
}

func (f *file) keepSegment(c *Cache, i int, s segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !f.forgotten {
		s = s.with(f.segments[i].get())
		f.segments[i].fill(c, s, s.size())
	}
}

func (f *file) keepIndex(c *Cache, x *hashIndex) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, size := []*hashIndex{x}, x.size()
	for _, other := range f.indexes.get() {
		if other.key != x.key {
			all, size = append(all, other), size+other.size()
		}
	}
	if !f.forgotten {
		f.indexes.fill(c, all, size)
	}
}

func (f *file) keepVector(c *Cache, place *deltalog.DeletionVector, deleted *roaring64.Bitmap) {
	c.mu.Lock()
	defer c.mu.Unlock()
	older := f.vectors.get()
	all := append([]vector{{*place, deleted}}, older[:min(len(older), keptVectors-1)]...)
	if !f.forgotten {
		f.vectors.fill(c, all, len(all)*(128+int(place.SizeInBytes)))
	}
}

func (f *file) vector(place *deltalog.DeletionVector) *roaring64.Bitmap {
	for _, v := range f.vectors.get() {
		if v.place.Is(place) {
			return v.deleted
		}
	}
	return nil
}

func (f *file) forget(c *Cache) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.forgotten = true
	f.indexes.clear(c)
	f.vectors.clear(c)
	for i := range f.segments {
		f.segments[i].clear(c)
	}
}
