package datafile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"deltad/internal/copyformat"
)

// TextColumn is the one column of the format text.
const TextColumn = "value"

// textReader gives a row for each line, or one for the file.
type textReader struct {
	options *Options
	lines   *bufio.Scanner
	line    int64
	text    string
	mended  int
}

func newTextReader(in io.Reader, o *Options) *textReader {
	r := &textReader{options: o, lines: bufio.NewScanner(in)}
	r.lines.Buffer(nil, copyformat.MaxRecordSize)
	r.lines.Split(splitLines)
	if o.wholeText || o.lineSeparator != "" {
		r.lines.Split(r.split)
	}
	return r
}

func (r *textReader) split(data []byte, atEOF bool) (int, []byte, error) {
	if !r.options.wholeText {
		if i := bytes.Index(data, []byte(r.options.lineSeparator)); i >= 0 {
			return i + len(r.options.lineSeparator), data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (r *textReader) Names() []string    { return []string{TextColumn} }
func (r *textReader) Line() int64        { return r.line }
func (r *textReader) Text() string       { return r.text }
func (r *textReader) Notation() Notation { return Notation{options: r.options} }

func (r *textReader) Remarks() []string {
	if r.mended == 0 {
		return nil
	}
	return []string{fmt.Sprintf("lines had bytes that are no text, which were replaced: %d", r.mended)}
}

func (r *textReader) Append(cells []Cell) (_ []Cell, err error) {
	if r.text, err = scanLine(r.lines); err != nil {
		return cells, err
	}
	if r.line++; !r.options.wholeText && r.options.lineSeparator == "" {
		r.text = strings.TrimRight(r.text, "\r\n")
	}
	if r.options.ReplacesBadBytes && checkText(r.text) != nil {
		r.text = Storable(r.text)
		r.mended++
	}
	return append(cells, Cell{Text: r.text}), nil
}

func scanLine(lines *bufio.Scanner) (string, error) {
	scanned := lines.Scan()
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", tooLong()
	case err != nil:
		return "", err
	case !scanned:
		return "", io.EOF
	}
	return lines.Text(), nil
}
