// Package parquetfile tells from the footer of a Parquet file what the engine would refuse or misread in it, and makes
// copies that the engine reads as their writer meant them.
package parquetfile

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"deltad/internal/sqlerr"
)

// Magic starts and ends a file, and TrailerSize is what follows the footer: its length, and Magic.
const (
	Magic       = "PAR1"
	TrailerSize = 4 + len(Magic)
)

// ErrNotParquet is the error for a file that does not end as Parquet files do.
var ErrNotParquet = errors.New("it does not end in a Parquet footer")

// Info is what a footer says. It is shared, and must not be changed.
type Info struct {
	// Schema is mostly one pointer for files that are alike.
	Schema   *Node
	Calendar Calendar
	// split lists the leaves that have values of a fixed length in the encoding BYTE_STREAM_SPLIT.
	split []int
	// lzo lists the leaves that are compressed with LZO.
	lzo []int
}

// Describe reads the footer of a local file.
func Describe(path string) (*Info, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	footer, err := readFooter(f)
	if err != nil {
		return nil, err
	}
	info := &Info{}
	if info.Schema, err = schemaOf(footer.Schema); err != nil {
		return nil, err
	}
	leaves := info.Schema.Leaves()
	for _, group := range footer.RowGroups {
		if len(group.Columns) != len(leaves) {
			return nil, errors.New("a row group has other columns than the schema")
		}
		for i := range group.Columns {
			chunk := &group.Columns[i].MetaData
			if isSplit(chunk) && !slices.Contains(info.split, i) {
				info.split = append(info.split, i)
			}
			if chunk.Codec == format.LZO && !slices.Contains(info.lzo, i) {
				info.lzo = append(info.lzo, i)
			}
		}
	}
	info.Calendar = calendarOf(footer, leaves)
	return info, nil
}

// Obstacle returns what keeps the engine from reading a column of the file exactly, or "".
func (info *Info) Obstacle(column *Node) string {
	if !column.odd && info.lzo == nil {
		return ""
	}
	for _, leaf := range column.Leaves() {
		switch {
		case slices.Contains(info.lzo, leaf.leaf):
			return "compression with LZO"
		case leaf.isTooWide():
			return "a decimal of more than 38 digits"
		}
	}
	return ""
}

func readFooter(f *os.File) (*format.FileMetaData, error) {
	stat, err := f.Stat()
	if err != nil {
		return nil, err
	}
	var trailer [TrailerSize]byte
	end := stat.Size() - int64(TrailerSize)
	if end < int64(len(Magic)) {
		return nil, ErrNotParquet
	}
	if _, err := f.ReadAt(trailer[:], end); err != nil {
		return nil, err
	}
	const encrypted, longest = "PARE", 256 << 20
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	switch magic := string(trailer[4:]); {
	case magic == encrypted:
		return nil, sqlerr.Unsupported("an encrypted Parquet file")
	case magic != Magic:
		return nil, ErrNotParquet
	case length > min(end, longest):
		return nil, errors.New("the length of the footer is wrong")
	}
	encoded := make([]byte, length)
	if _, err := f.ReadAt(encoded, end-length); err != nil {
		return nil, err
	}
	footer := &format.FileMetaData{}
	return footer, thrift.Unmarshal(new(thrift.CompactProtocol), encoded, footer)
}

// ForgetNullCounts is for the footer of a scratch copy. The library writes a count that was absent as zero, which the
// engine would believe.
func ForgetNullCounts(footer *format.FileMetaData) {
	for _, group := range footer.RowGroups {
		for i := range group.Columns {
			group.Columns[i].MetaData.Statistics.NullCount = -1
		}
	}
}

// WriteFooter ends a file.
func WriteFooter(out io.Writer, footer *format.FileMetaData) error {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), footer)
	if err == nil {
		_, err = out.Write(append(binary.LittleEndian.AppendUint32(data, uint32(len(data))), Magic...))
	}
	return err
}

// property returns a value of the footer's own, and whether it has the key.
func property(footer *format.FileMetaData, key string) (string, bool) {
	for _, pair := range footer.KeyValueMetadata {
		if pair.Key == key {
			return strings.Clone(pair.Value), true
		}
	}
	return "", false
}
