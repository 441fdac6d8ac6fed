package index

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// hashIndex finds the rows of one file by the hash of a key's value. It never changes.
type hashIndex struct {
	key string
	// The high bits of a hash choose a bucket, which is the entries from starts[i] up to starts[i+1].
	shift   uint8
	starts  []uint32
	entries []entry
}

// entry has the low bits of a row's hash.
type entry struct{ check, row uint32 }

const (
	rowsPerBucket = 4
	// bytesPerRow is about what an index takes.
	bytesPerRow = 10
)

func hashOf(value Value) uint64 { return xxhash.Sum64String(string(value)) }

func (x *hashIndex) size() int { return 96 + 4*len(x.starts) + 8*len(x.entries) }

// candidates returns the entries among which are all that have a hash.
func (x *hashIndex) candidates(hash uint64) []entry {
	bucket := hash >> x.shift
	return x.entries[x.starts[bucket]:x.starts[bucket+1]]
}

// indexBuilder takes the segments of a file in their order.
type indexBuilder struct {
	key    Key
	hashes []uint64
	rows   []uint32
	next   uint32
}

func (b *indexBuilder) add(s segment) {
	pages, buffers := make([][]byte, len(b.key.Columns)), make([][]byte, len(b.key.Columns))
	value := []byte(b.key.id)
	for page := range s[b.key.Columns[0]].ends {
		for i, column := range b.key.Columns {
			pages[i] = s[column].page(page, &buffers[i])
		}
		for ; len(pages[0]) > 0; b.next++ {
			hasNull := false
			value = value[:len(b.key.id)]
			for i := range pages {
				var cell []byte
				cell, pages[i] = cutCell(pages[i])
				value, hasNull = appendCell(value, cell), hasNull || len(cell) == 0
			}
			if !hasNull || b.key.Nulls {
				b.hashes, b.rows = append(b.hashes, xxhash.Sum64(value)), append(b.rows, b.next)
			}
		}
	}
}

// finish sorts the rows into buckets by counting. In each they keep their order.
func (b *indexBuilder) finish() *hashIndex {
	width := bits.Len(uint(len(b.rows) / rowsPerBucket))
	x := &hashIndex{key: b.key.id, shift: uint8(64 - width), starts: make([]uint32, 1<<width+1), entries: make([]entry, len(b.rows))} //nolint:gosec // at most 64
	for _, hash := range b.hashes {
		x.starts[hash>>x.shift]++
	}
	for i := 1; i < len(x.starts); i++ {
		x.starts[i] += x.starts[i-1]
	}
	for i, hash := range slices.Backward(b.hashes) {
		end := &x.starts[hash>>x.shift]
		*end--
		x.entries[*end] = entry{uint32(hash), b.rows[i]} //nolint:gosec // the low bits
	}
	return x
}

// filter is a Bloom filter over the unique keys of a file with few rows. A busy table has hundreds of those, and a listing
// has their filters side by side, so a lookup passes them without touching any other memory. Its zero value passes all.
type filter struct{ absent [4]uint64 }

// maxFiltered is the most rows for which a filter is of use.
const maxFiltered = 128

func filterOf(keys []Unique, rows []Row) (f filter) {
	if len(rows) > maxFiltered {
		return f
	}
	for i := range f.absent {
		f.absent[i] = math.MaxUint64
	}
	for _, key := range keys {
		for _, row := range rows {
			word, bits := f.bitsOf(hashOf(key.Of(row)))
			f.absent[word] &^= bits
		}
	}
	return f
}

func (f *filter) bitsOf(hash uint64) (word, bits uint64) {
	return hash % uint64(len(f.absent)), 1<<(hash>>8%64) | 1<<(hash>>16%64) | 1<<(hash>>24%64)
}

func (f *filter) lacks(hash uint64) bool {
	word, bits := f.bitsOf(hash)
	return f.absent[word]&bits != 0
}
