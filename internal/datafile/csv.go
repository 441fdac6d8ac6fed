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
		start, err := r.in.Peek(bufferSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return cells, err
		}
		r.layout = findLayout(start, r.options, r.expected)
		r.records = newRecords(r.in, r.options, r.layout.separator)
	}
	for {
		fields, err := r.records.next()
		switch {
		case err != nil:
			return cells, err
		case !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" }):
			r.emptyRows += min(len(fields)-1, 1)
		case r.records.line < r.layout.line:
			r.titles++
		case r.names == nil && (r.layout.matches > 0 || r.options.Header != nil && *r.options.Header):
			if err := r.readHeader(fields); err != nil {
				return cells, err
			}
		default:
			return r.appendRow(cells, fields)
		}
	}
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
		name := asExpected(r.expected, strings.TrimSpace(field))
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
		for i := range fields {
			r.names = append(r.names, PositionalName(i))
		}
		r.width = len(fields)
	}
	for i, field := range fields[:min(len(fields), r.width)] {
		if field != "" && field != r.options.null {
			cells = append(cells, Cell{Column: i, Text: field})
		}
	}
	if len(fields) < r.width || filled(fields[r.width:]) > 0 {
		err := malformed("the row has %d fields, but line %d has %d", len(fields), r.layout.line, r.width).WithHint("%s %s", layoutHint, modeHint)
		err.Cause = ErrRagged
		return cells, err
	}
	return cells, nil
}
