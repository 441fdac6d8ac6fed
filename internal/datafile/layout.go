package datafile

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// sampleRows is how far into a file its separator and header are looked for.
const sampleRows = 30

// layout is how the start of a CSV file reads with one separator.
type layout struct {
	separator string
	// line is where the header or first row is, and width how many fields that has.
	line  int64
	width int
	// matches counts the expected names in that row. Regular tells that the rows below it are as wide.
	matches int
	regular bool
	// fits tells that some row is as wide as Options.Width.
	fits bool
}

type sampleRow struct {
	line            int64
	fields          []string
	filled, matches int
	afterGap        bool
}

func filled(fields []string) (n int) {
	for _, field := range fields {
		if strings.TrimSpace(field) != "" {
			n++
		}
	}
	return n
}

// findLayout takes the separator that shows the most expected names, or else the first that makes a regular table.
func findLayout(start []byte, o *Options, expected []string) layout {
	separators := []string{",", ";", "\t", "|"}
	if o.separator != "" {
		separators = []string{o.separator}
	}
	rank := func(l layout) []int {
		if l.width > 1 && l.regular {
			return []int{l.matches, maxColumns + 1}
		}
		return []int{l.matches, l.width}
	}
	var best layout
	for i, separator := range separators {
		if l := tryLayout(start, o, separator, expected); i == 0 || slices.Compare(rank(l), rank(best)) > 0 && (l.matches > 0 || len(expected) != 1) {
			best = l
		}
	}
	return best
}

func tryLayout(start []byte, o *Options, separator string, expected []string) layout {
	var rows []sampleRow
	for r, gap := newRecords(bytes.NewReader(start), o, separator), false; len(rows) < sampleRows; {
		fields, err := r.next()
		if errors.Is(err, ErrBadRow) && o.Mode != FailFast {
			continue
		} else if err != nil { // reading the file will tell
			break
		}
		row := sampleRow{line: r.line, fields: slices.Clone(fields), filled: filled(fields), afterGap: gap}
		if gap = row.filled == 0; gap || r.line == 1 && len(r.taken[0]) <= len("sep=;\r\n") && strings.HasPrefix(r.taken[0], "sep=") {
			continue // Excel's note on the separator is no row
		}
		for _, field := range fields {
			if findName(expected, strings.TrimSpace(field)) >= 0 {
				row.matches++
			}
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return layout{separator: separator}
	}
	if o.Header == nil || *o.Header {
		rows = rows[headerRow(rows, o.Header != nil):]
	}
	l := layout{separator: separator, line: rows[0].line, width: len(rows[0].fields), matches: rows[0].matches}
	if o.Header == nil && 2*l.matches <= rows[0].filled || o.Header != nil && !*o.Header {
		l.matches = 0
	}
	l.regular = !slices.ContainsFunc(rows, func(row sampleRow) bool { return len(row.fields) != l.width })
	l.fits = slices.ContainsFunc(rows, func(row sampleRow) bool { return len(row.fields) == o.Width })
	return l
}

// headerRow looks past a title: rows that are all narrower than a header which has the expected names or, if there is
// sure to be a header, which follows an empty row or stands over a column of numbers.
func headerRow(rows []sampleRow, sure bool) int {
	widest := 0
	for i, row := range rows {
		named := row.matches == row.filled || sure && 2*row.matches > row.filled
		if named && row.filled > widest {
			return i
		}
		if sure && row.afterGap && row.filled > widest && (2*widest <= row.filled || len(rows[0].fields) < len(row.fields)) {
			return i
		}
		if sure && widest == 1 && row.filled > 2 && headsNumbers(rows[i:]) {
			return i
		}
		widest = max(widest, row.filled)
	}
	return 0
}

// headsNumbers reports whether the first row is all words, and a column below it is all numbers or dates.
func headsNumbers(rows []sampleRow) bool {
	isNumber := func(field string) bool {
		field = strings.TrimLeft(field, " +-")
		return field != "" && field[0] >= '0' && field[0] <= '9'
	}
	header, below := rows[0], rows[1:]
	if len(below) == 0 || header.filled < len(header.fields) || slices.ContainsFunc(header.fields, isNumber) {
		return false
	}
	for i := range header.fields {
		if !slices.ContainsFunc(below, func(row sampleRow) bool { return i >= len(row.fields) || !isNumber(row.fields[i]) }) {
			return true
		}
	}
	return false
}
