package index

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

const (
	// segmentRows is how many rows of a file are loaded, and forgotten, together: a quarter of the engine's row group.
	segmentRows = 30720
	// pageRows is how many cells a lookup may have to decompress and pass over.
	pageRows = 64
	// A smaller page would gain little by compression, and a larger one take long to decompress.
	leastCompressed, mostCompressed = 768, 64 << 10
)

// segment has a chunk for each column of some rows, or nil where that is not loaded. It never changes.
type segment []*chunk

func (s segment) size() (size int) {
	for _, c := range s {
		if c != nil {
			size += 64 + cap(c.pages) + 8*cap(c.ends)
		}
	}
	return size
}

// chunk is the cells of one column, in pages. A page is a byte that says whether it is compressed, and a list of cells.
type chunk struct {
	pages []byte
	ends  []int
}

// page returns the list of cells in a page. It may use a buffer.
func (c *chunk) page(i int, buffer *[]byte) []byte {
	start := 0
	if i > 0 {
		start = c.ends[i-1]
	}
	page := c.pages[start+1 : c.ends[i]]
	if c.pages[start] == 0 {
		return page
	}
	*buffer, _ = s2.Decode((*buffer)[:cap(*buffer)], page) // chunkBuilder wrote it
	return *buffer
}

var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *chunk) cell(row int) Cell {
	buffer, _ := pageBuffers.Get().(*[]byte)
	defer pageBuffers.Put(buffer)
	cell, rest := cutCell(c.page(row/pageRows, buffer))
	for range row % pageRows {
		cell, rest = cutCell(rest)
	}
	return Cell(cell)
}

// chunkBuilder makes one chunk after another.
type chunkBuilder struct {
	chunk
	open, compressed []byte
	rows             int
}

func (b *chunkBuilder) add(cell []byte) {
	b.open = appendCell(b.open, cell)
	if b.rows++; b.rows%pageRows == 0 {
		b.closePage()
	}
}

func (b *chunkBuilder) closePage() {
	if b.compressed = b.compressed[:0]; len(b.open) >= leastCompressed && len(b.open) <= mostCompressed {
		b.compressed = s2.Encode(b.compressed[:cap(b.compressed)], b.open)
	}
	if len(b.compressed) > 0 && len(b.compressed) < len(b.open)*4/5 {
		b.pages = append(append(b.pages, 1), b.compressed...)
	} else {
		b.pages = append(append(b.pages, 0), b.open...)
	}
	b.open, b.ends = b.open[:0], append(b.ends, len(b.pages))
}

func (b *chunkBuilder) finish() *chunk {
	if len(b.open) > 0 {
		b.closePage()
	}
	c := &chunk{slices.Clone(b.pages), slices.Clone(b.ends)}
	b.pages, b.ends, b.rows = b.pages[:0], b.ends[:0], 0
	return c
}
