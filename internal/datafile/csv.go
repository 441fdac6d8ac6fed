package datafile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	layoutHint = "Check the quotes in that line. The options sep, skipRows and comment say how the file is laid out."
	modeHint   = "To skip such rows, give the option mode as 'DROPMALFORMED'."
)

type csvReader struct {
	in       *bufio.Reader
	options  *Options
	expected []string

	records *records
	layout  layout
	names   []string
	// width is the least number of fields in a row.
	width             int
	titles, emptyRows int
}

// PositionalName is the name of a column that no header names.
func PositionalName(position int) string { return "_c" + strconv.Itoa(position) }

func (r *csvReader) Names() []string { return r.names }

func (r *csvReader) Line() int64 {
	if r.records == nil {
		return 0
	}
	return r.records.line
}

func (r *csvReader) Text() string { return r.records.text() }

func (r *csvReader) Notation() Notation {
	return Notation{options: r.options, semicolons: r.layout.separator == ";"}
}

func (r *csvReader) Remarks() (remarks []string) {
	if r.titles > 0 {
		remarks = append(remarks, fmt.Sprintf("the table starts on line %d, and the text above it was skipped", r.layout.line))
	}
	if r.emptyRows > 0 {
		remarks = append(remarks, fmt.Sprintf("rows with only separators were skipped: %d", r.emptyRows))
	}
	return remarks
}

func (r *csvReader) Append(cells []Cell) ([]Cell, error) {
	if r.records == nil {
		start, err := r.in.Peek(r.in.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return cells, err
		}
		r.layout = findLayout(start, r.options, r.expected)
		r.records = newRecords(r.in, r.options, r.layout.separator)
	}
	for {
		fields, err := r.records.next()
		switch {
		case errors.Is(err, ErrBadRow) && r.names == nil && r.hasHeader() && r.layout.matches == 0 && r.layout.width > 0:
			return cells, malformed("the header cannot be read: %v", err).WithHint(layoutHint) // or a row would pass for it
		case errors.Is(err, ErrBadRow):
			return r.appendFields(cells, fields), err
		case err != nil:
			return cells, err
		case !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" }):
			r.emptyRows += min(len(fields)-1, 1)
		case r.records.line < r.layout.line:
			r.titles++
		case r.names == nil && r.hasHeader():
			if err := r.readHeader(fields); err != nil {
				return cells, err
			}
		default:
			return r.appendRow(cells, fields)
		}
	}
}

func (r *csvReader) hasHeader() bool {
	return r.layout.matches > 0 || r.options.Header != nil && *r.options.Header
}

func (r *csvReader) readHeader(fields []string) error {
	for strings.TrimSpace(fields[len(fields)-1]) == "" {
		fields = fields[:len(fields)-1]
	}
	// A space after each separator of the header belongs to the separator.
	if len(fields) > 1 && !slices.ContainsFunc(fields[1:], func(field string) bool { return !strings.HasPrefix(field, " ") }) {
		r.records.padded = true
	}
	for i, field := range fields {
		if err := checkText(field); err != nil {
			return err
		}
		name := r.options.asExpected(r.expected, strings.TrimSpace(field))
		if name == "" {
			name = PositionalName(i)
		}
		if slices.ContainsFunc(r.names, func(other string) bool { return strings.EqualFold(other, name) }) {
			return malformed("the header names column %q twice", name).WithHint(layoutHint)
		}
		r.names = append(r.names, name)
	}
	r.width = len(r.names)
	return nil
}

func (r *csvReader) appendRow(cells []Cell, fields []string) ([]Cell, error) {
	if r.names == nil {
		if r.width = len(fields); r.options.Width > 0 && r.options.Mode != FailFast && (r.layout.fits || r.options.KeepsBadData) {
			r.width = r.options.Width
		}
		for i := range r.width {
			r.names = append(r.names, PositionalName(i))
		}
	}
	if len(fields) >= r.width && filled(fields[r.width:]) == 0 {
		return r.appendFields(cells, fields), nil
	}
	err := malformed("the row has %d fields, but line %d has %d", len(fields), r.layout.line, r.width)
	if r.layout.width < r.width || r.records.line == r.layout.line {
		err = malformed("the row has %d fields for %d columns", len(fields), r.width)
	}
	if err = err.WithHint("%s %s", layoutHint, modeHint); len(r.records.taken) > 1 && r.records.endsInRow(r.width) {
		broken := r.records.broken(err)
		return r.appendFields(cells, r.records.fields), broken
	}
	return r.appendFields(cells, fields), badRow(err)
}

func (r *csvReader) appendFields(cells []Cell, fields []string) []Cell {
	for i, field := range fields[:min(len(fields), r.width)] {
		if field != "" && field != r.options.null {
			cells = append(cells, Cell{Column: i, Text: field})
		}
	}
	return cells
}
