package sparse

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// ErrUnfit means that a file cannot be read in parts.
var ErrUnfit = errors.New("the file cannot be read in parts")

const (
	magic       = "PAR1"
	trailerSize = 8 // the footer's length, and the magic
	// tailSize is enough for the footer of most files.
	tailSize      = 64 << 10
	maxFooterSize = 64 << 20
)

// Layout says where the top-level columns of a file are.
type Layout struct {
	size    int64
	columns []column
}

type column struct {
	name   string
	id     int64
	chunks []Range
}

// ReadLayout reads the footer of a file of some size.
func ReadLayout(size int64, read func(Range) ([]byte, error)) (*Layout, error) {
	if size < trailerSize {
		return nil, ErrUnfit
	}
	tail, err := read(Range{max(0, size-tailSize), size})
	if err != nil {
		return nil, err
	}
	trailer := tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	if string(trailer[4:]) != magic || length > min(size-trailerSize, maxFooterSize) {
		return nil, ErrUnfit
	}
	encoded, err := read(Range{size - trailerSize - length, size - trailerSize})
	if err != nil {
		return nil, err
	}
	var footer format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &footer); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	return layoutOf(&footer, size, size-trailerSize-length)
}

// layoutOf gives chunks to columns by their position, as readers do.
func layoutOf(footer *format.FileMetaData, size, dataEnd int64) (*Layout, error) {
	if len(footer.Schema) == 0 {
		return nil, ErrUnfit
	}
	l := &Layout{size: size}
	var owners []int // of each leaf
	pending := 0     // elements that the last column still has to come
	for _, element := range footer.Schema[1:] {
		if pending == 0 {
			l.columns, pending = append(l.columns, column{name: element.Name, id: int64(element.FieldID)}), 1
		}
		if pending += int(element.NumChildren.V) - 1; element.NumChildren.V <= 0 {
			owners = append(owners, len(l.columns)-1)
		}
	}
	for _, group := range footer.RowGroups {
		if len(group.Columns) != len(owners) {
			return nil, ErrUnfit
		}
		for i := range group.Columns {
			chunk, owner := &group.Columns[i].MetaData, &l.columns[owners[i]]
			start := chunk.DataPageOffset
			for _, offset := range []int64{chunk.DictionaryPageOffset, chunk.IndexPageOffset} {
				if offset > 0 {
					start = min(start, offset)
				}
			}
			if start < int64(len(magic)) || chunk.TotalCompressedSize < 0 || chunk.TotalCompressedSize > dataEnd-start {
				return nil, ErrUnfit
			}
			owner.chunks = append(owner.chunks, Range{start, start + chunk.TotalCompressedSize})
		}
	}
	return l, nil
}

// Needed returns the chunks of the wanted columns and every byte that is in no chunk: the footer, Bloom filters and indexes.
func (l *Layout) Needed(wants func(name string, id int64) bool) Set {
	var wanted, others []Range
	for _, c := range l.columns {
		if wants(c.name, c.id) {
			wanted = append(wanted, c.chunks...)
		} else {
			others = append(others, c.chunks...)
		}
	}
	return Set{{0, l.size}}.Without(Of(others...)).With(wanted)
}
