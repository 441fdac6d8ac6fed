package datafile

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"deltad/internal/copyformat"
	"deltad/internal/sqlerr"
)

const bufferSize = 256 << 10

// ErrBadRow is the cause of an error about one row, such as broken JSON or too few fields. Unless the mode is FailFast,
// reading can go on.
var ErrBadRow = errors.New("bad row")

func badRow(err *sqlerr.Error) error {
	err.Cause = ErrBadRow
	return err
}

// Cell is a value as a file has it.
type Cell struct {
	// Column is its position among the reader's names.
	Column int
	Text   string
	// IsJSON tells that Text is a JSON value, with the quotes of a string.
	IsJSON bool
}

// String returns the value as the file spells it.
func (c Cell) String() string {
	for _, n := range nonNumbers {
		if c.IsJSON {
			c.Text = strings.ReplaceAll(c.Text, n.quoted, n.bare)
		}
	}
	return c.Text
}

// Reader reads the rows of one file.
type Reader interface {
	// Append appends the cells of the next row that are not NULL, or returns io.EOF. After ErrBadRow it has appended
	// those that fit.
	Append(cells []Cell) ([]Cell, error)
	// Names returns the columns that are known so far: JSON brings more with each row.
	Names() []string
	// Line is where the last row began, or where reading failed.
	Line() int64
	// Text is the last row as the file has it.
	Text() string
	// Notation says how the file spells values.
	Notation() Notation
	// Remarks tells what was passed over.
	Remarks() []string
}

// Open starts reading a file, which may be compressed with gzip, zstd or bzip2. Expected lists the names that its columns are likely
// to have; they help to find a header, and a name that differs only in spelling is given as expected.
func Open(file io.Reader, o *Options, expected []string) (Reader, error) {
	size := int64(bufferSize)
	if sized, ok := file.(interface{ Size() int64 }); ok {
		size = sized.Size()
	}
	in := bufio.NewReader(file)
	file = in
	switch magic, _ := in.Peek(10); {
	case bzip2Magic.Match(magic):
		file = unpacking{bzip2.NewReader(in), "bzip2"}
	case strings.HasPrefix(string(magic), "\x1f\x8b"):
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return nil, malformed("the gzip data is damaged: %v", err)
		}
		file = unpacking{unpacked, "gzip"}
	case strings.HasPrefix(string(magic), "\x28\xb5\x2f\xfd"):
		// On one goroutine it holds nothing that must be closed.
		unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		file = unpacking{unpacked, "zstd"}
	case strings.HasPrefix(string(magic), "PK\x03\x04"):
		return nil, malformed("this is a workbook, or a zip archive").WithHint("Save it as plain text, or compress it with gzip or zstd.")
	}
	if o.Format == Avro {
		return newAvroReader(file, o, expected)
	}
	fallback := o.encoding
	if fallback == nil {
		fallback = encoding.Nop
	}
	text := transform.NewReader(file, textunicode.BOMOverride(fallback.NewDecoder()))
	switch o.Format {
	case JSON:
		return newJSONReader(text, o, expected), nil
	case Text:
		return newTextReader(text, o), nil
	}
	room := int64(bufferSize)
	if _, packed := file.(unpacking); !packed { // a folder may have very many small files
		room = min(room, size*utf8.UTFMax)
	}
	return &csvReader{in: bufio.NewReaderSize(text, int(room)), options: o, expected: expected}, nil
}

// bzip2Magic goes on to the first block, or the end of an empty stream, since a text may start with BZh.
var bzip2Magic = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)

// maxWindow is the most memory that zstd's own program grants a file unasked.
const maxWindow = 128 << 20

// unpacking keeps a file that was cut short from passing for one that has ended.
type unpacking struct {
	io.Reader
	codec string
}

func (g unpacking) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, malformed("the %s data is damaged: %v", g.codec, err)
	}
	return n, err
}

func malformed(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}

func tooLong() *sqlerr.Error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is longer than %d MiB", copyformat.MaxRecordSize>>20).
		WithHint("Look for a quote that is not closed.")
}

// maxColumns is PostgreSQL's limit for a result.
const maxColumns = 1664

func tooWide() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the file has more than %d columns", maxColumns)
}

// findName returns the position of the name that equals another but for case or, failing that, for word breaks.
func findName(names []string, name string) int {
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return i
	}
	squeeze := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == '_' || r == '-' || unicode.IsSpace(r) }), "")
	}
	name = squeeze(name)
	return slices.IndexFunc(names, func(n string) bool { return name != "" && strings.EqualFold(squeeze(n), name) })
}

func (o *Options) asExpected(expected []string, name string) string {
	if i := findName(expected, name); i >= 0 && (!o.ExactNames || strings.EqualFold(expected[i], name)) {
		return expected[i]
	}
	return name
}
