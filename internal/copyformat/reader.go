package copyformat

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"deltad/internal/sqlerr"
)

const (
	// MaxRecordSize bounds the memory that one row takes, or a quote that is never closed.
	MaxRecordSize = 128 << 20

	bufferSize    = 64 << 10
	endMarker     = `\.`
	byteOrderMark = "\xef\xbb\xbf"
)

// Reader cuts a stream into records. It only finds their ends, so that several goroutines can share the work of Split.
type Reader struct {
	*Format
	// Line is the line on which the last record began. In the binary format it counts rows.
	Line int64

	in      *bufio.Reader
	started bool
	// lines counts the lines read, and newline is how the first one ended: all must end alike.
	lines   int64
	newline string
	special [256]bool
}

// NewReader returns a reader of a stream.
func NewReader(f *Format, stream io.Reader) *Reader {
	r := &Reader{Format: f, in: bufio.NewReaderSize(stream, bufferSize)}
	r.special['\n'], r.special['\r'] = true, true
	if f.Kind == CSV {
		r.special[f.quote], r.special[f.escape] = true, true
	} else {
		r.special['\\'] = true
	}
	return r
}

func malformed(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}

func tooLong() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of COPY data is longer than %d MiB", MaxRecordSize>>20).
		WithHint("Look for a quote that is not closed.")
}

// Append appends the next record to out. It returns io.EOF once the whole stream is read.
func (r *Reader) Append(out []byte) ([]byte, error) {
	if !r.started {
		r.started = true
		if err := r.readHeader(); err != nil {
			return out, err
		}
	}
	r.lines++
	r.Line = r.lines
	if r.Kind == Binary {
		return r.appendTuple(out)
	}
	longer, err := r.appendLine(out)
	if err != nil || string(longer[len(out):]) != endMarker {
		return longer, err
	}
	if r.Kind == Text {
		return out, r.skipToEnd()
	} else if _, err := r.in.Peek(1); err != nil {
		return out, err
	}
	return longer, nil
}

// skipToEnd passes over the empty lines that pg_restore sends after the marker, and returns io.EOF.
func (r *Reader) skipToEnd() error {
	for {
		if c, err := r.in.ReadByte(); err != nil {
			return err
		} else if c != '\n' && c != '\r' {
			return malformed("data follows the end-of-copy marker")
		}
	}
}

func (r *Reader) readHeader() error {
	if r.Kind == Binary {
		return r.readSignature()
	}
	start, err := r.in.Peek(len(byteOrderMark))
	if string(start) == byteOrderMark {
		_, err = r.in.Discard(len(start))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !r.header {
		return nil
	}
	r.lines, r.Line = 1, 1
	line, err := r.appendLine(nil)
	if !r.matchHeader || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return r.checkHeader(string(line))
}

func (r *Reader) checkHeader(line string) error {
	fields, err := r.split(line, nil)
	if err != nil {
		return err
	}
	if len(fields) != len(r.Columns) {
		return malformed("wrong number of fields in header line: got %d, expected %d", len(fields), len(r.Columns))
	}
	for i, field := range fields {
		if field.Null || field.Text != r.Columns[i] {
			return malformed(`column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, field.Text, r.Columns[i])
		}
	}
	return nil
}

func (r *Reader) appendLine(out []byte) ([]byte, error) {
	start, quoted, escaped := len(out), false, false
	for {
		if _, err := r.in.Peek(1); errors.Is(err, io.EOF) && len(out) > start {
			return out, nil
		} else if err != nil {
			return out, err
		}
		data, _ := r.in.Peek(r.in.Buffered())
		if len(out) == start {
			if end := r.plainLine(data); end >= 0 {
				out = append(out, data[:end]...)
				_, _ = r.in.Discard(end + 1) // they are buffered
				return out, r.endLine(data[end])
			}
		}
		for i, c := range data {
			switch {
			case !r.special[c]:
				escaped = false
			case r.Kind == Text && (escaped || c == '\\'):
				escaped = !escaped
			case c == '\n' || c == '\r':
				if escaped = false; !quoted {
					out = append(out, data[:i]...)
					_, _ = r.in.Discard(i + 1) // they are buffered
					return out, r.endLine(c)
				}
				if (c == '\r') == (r.newline == "\r") {
					r.lines++
				}
			case escaped:
				escaped = false
			case c == r.quote:
				quoted = !quoted
			default:
				escaped = quoted
			}
		}
		if out = append(out, data...); len(out)-start > MaxRecordSize {
			return out, tooLong()
		}
		_, _ = r.in.Discard(len(data))
	}
}

// plainLine returns where the first line of data ends, or -1 if that takes following its quotes or escapes byte by byte.
func (r *Reader) plainLine(data []byte) int {
	if r.newline == "\r" { // each search would run to the end of the buffer
		return -1
	}
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		return -1
	}
	if first := bytes.IndexByte(data[:end], '\r'); first >= 0 {
		end = first
	}
	if line := data[:end]; r.Kind == Text && bytes.IndexByte(line, '\\') >= 0 ||
		r.Kind == CSV && (r.escape != r.quote || bytes.Count(line, []byte{r.quote})%2 != 0) {
		return -1
	}
	return end
}

func (r *Reader) endLine(c byte) error {
	newline := "\n"
	if c == '\r' {
		newline = "\r"
		if next, err := r.in.Peek(1); err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if r.newline != "\r" && bytes.Equal(next, []byte("\n")) {
			newline = "\r\n"
			_, _ = r.in.Discard(1)
		}
	}
	if r.newline == "" || r.newline == newline {
		r.newline = newline
		return nil
	}
	name, spelling := "newline", `\n`
	if c == '\r' {
		name, spelling = "carriage return", `\r`
	}
	if r.Kind == CSV {
		return malformed("unquoted %s found in data", name).WithHint("Use quoted CSV field to represent %s.", name)
	}
	return malformed("literal %s found in data", name).WithHint(`Use "%s" to represent %s.`, spelling, name)
}

func (r *Reader) readSignature() error {
	header, err := r.appendBytes(nil, len(binarySignature)+8)
	if err != nil && !sqlerr.Is(err, sqlerr.BadCopyFileFormat) {
		return err
	}
	if err != nil || !bytes.HasPrefix(header, []byte(binarySignature)) {
		return malformed("COPY file signature not recognized")
	}
	flags, extension := binary.BigEndian.Uint32(header[len(binarySignature):]), binary.BigEndian.Uint32(header[len(binarySignature)+4:])
	if flags>>16 != 0 {
		return malformed("unrecognized critical flags in COPY file header")
	}
	if _, err = r.in.Discard(int(extension)); errors.Is(err, io.EOF) {
		return malformed("invalid COPY file header (wrong length)")
	}
	return err
}

// appendTuple appends the fields of a binary row, each after its length.
func (r *Reader) appendTuple(out []byte) ([]byte, error) {
	start := len(out)
	if _, err := r.in.Peek(1); err != nil { // some drivers send no trailer
		return out, err
	}
	out, err := r.appendBytes(out, 2)
	if err != nil {
		return out, err
	}
	count := int(int16(binary.BigEndian.Uint16(out[start:]))) //nolint:gosec // it is signed
	if out = out[:start]; count == -1 {
		if _, err := r.in.Peek(1); err != nil {
			return out, err
		}
		return out, malformed("received copy data after EOF marker")
	} else if count != len(r.Columns) {
		return out, malformed("row field count is %d, expected %d", count, len(r.Columns))
	}
	for range count {
		if out, err = r.appendBytes(out, 4); err != nil {
			return out, err
		}
		size := int(int32(binary.BigEndian.Uint32(out[len(out)-4:]))) //nolint:gosec // it is signed
		if size < -1 {
			return out, malformed("invalid field size")
		} else if len(out)-start+size > MaxRecordSize {
			return out, tooLong()
		}
		if out, err = r.appendBytes(out, size); err != nil {
			return out, err
		}
	}
	return out, nil
}

// appendBytes grows out only as the bytes arrive, whatever length the stream claims.
func (r *Reader) appendBytes(out []byte, n int) ([]byte, error) {
	for n > 0 {
		data, err := r.in.Peek(min(n, bufferSize))
		if errors.Is(err, io.EOF) {
			return out, malformed("unexpected EOF in COPY data")
		} else if err != nil {
			return out, err
		}
		out, n = append(out, data...), n-len(data)
		_, _ = r.in.Discard(len(data))
	}
	return out, nil
}
