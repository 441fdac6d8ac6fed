package datafile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"deltad/internal/copyformat"
	"deltad/internal/sqlerr"
)

// records splits CSV text. Unlike encoding/csv it takes any quote, escape and separator, and leaves the line ends
// inside a value as they are.
type records struct {
	*Options
	separator string
	padded    bool
	lines     *bufio.Scanner
	// read counts the lines, and line is the first of the last record.
	read, line int64
	fields     []string
	// taken has the lines of the last record, and again those that a broken one has given back.
	taken, again []string
	// onFirstLine counts the fields that ended on the first line.
	onFirstLine int
}

func newRecords(in io.Reader, o *Options, separator string) *records {
	r := &records{Options: o, separator: separator, lines: bufio.NewScanner(in)}
	r.lines.Buffer(nil, copyformat.MaxRecordSize)
	r.lines.Split(splitLines)
	return r
}

// splitLines keeps the end of each line, which is LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n') + 1
	line := data[:end]
	if end == 0 {
		line = data
	}
	if cr := bytes.IndexByte(line, '\r'); cr >= 0 && cr+1 < len(line) && line[cr+1] != '\n' {
		end = cr + 1
	} else if end == 0 && atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

func (r *records) nextLine() (line string, err error) {
	if len(r.again) > 0 {
		line, r.again = r.again[0], r.again[1:]
	} else if line, err = scanLine(r.lines); err != nil {
		return "", err
	}
	r.read++
	r.taken = append(r.taken, line)
	return line, nil
}

func (r *records) text() string { return strings.TrimRight(strings.Join(r.taken, ""), "\r\n") }

// broken ends a record with its first line, since a quote that was left open has taken in the rows below it.
func (r *records) broken(err *sqlerr.Error) error {
	if len(r.taken) > 1 {
		r.again, r.taken, r.read = slices.Concat(r.taken[1:], r.again), r.taken[:1], r.line
		r.fields = r.fields[:r.onFirstLine]
	}
	return badRow(err)
}

// next returns the fields of a record, which are valid until it is called again. With ErrBadRow they are those before the fault.
func (r *records) next() ([]string, error) {
	rest, err := r.nextLine()
	for err == nil && (r.read <= int64(r.skipRows) || r.comment != "" && strings.HasPrefix(rest, r.comment)) {
		rest, err = r.nextLine()
	}
	if r.line = r.read; err != nil {
		return nil, err
	}
	r.fields, r.taken = r.fields[:0], append(r.taken[:0], rest)
	for more := true; more; {
		if len(r.taken) == 1 {
			r.onFirstLine = len(r.fields)
		}
		var field string
		if start := r.skipSpaces(rest); r.quote != 0 && start != "" && start[0] == r.quote {
			if field, rest, err = r.quoted(start[1:]); err != nil {
				return r.fields, err
			}
			if rest, more = strings.CutPrefix(r.skipSpaces(rest), r.separator); !more && strings.TrimRight(rest, "\r\n") != "" {
				err = r.broken(malformed("text follows the closing quote of field %d", len(r.fields)+1).
					WithHint(`Write a quote inside a value twice, or give the option escape, such as '\'. Check the option sep too.`))
				return r.fields, err
			}
		} else {
			if field, rest, more = strings.Cut(rest, r.separator); !more {
				field = strings.TrimRight(field, "\r\n")
			}
			if r.padded && len(r.fields) > 0 {
				field = strings.TrimPrefix(field, " ")
			}
			if r.trimLeft {
				field = strings.TrimLeft(field, " \t")
			}
			if r.trimRight {
				field = strings.TrimRight(field, " \t")
			}
		}
		if r.fields = append(r.fields, field); len(r.fields) > maxColumns {
			return nil, tooWide()
		}
	}
	return r.fields, nil
}

func (r *records) skipSpaces(s string) string {
	for s != "" && s[0] == ' ' && r.separator[0] != ' ' {
		s = s[1:]
	}
	return s
}

// quoted reads from after an opening quote to after the closing one, on whichever line that is.
func (r *records) quoted(s string) (field, rest string, err error) {
	var out []byte
	for {
		for i := 0; i < len(s); i++ {
			c := s[i]
			if c != r.quote && (c != r.escape || c == 0) {
				continue
			}
			if i+1 < len(s) && (s[i+1] == r.quote || s[i+1] == c) {
				out, s, i = append(out, s[:i]...), s[i+1:], 0
				continue
			}
			if c == r.quote && out == nil {
				return s[:i], s[i+1:], nil
			} else if c == r.quote {
				return string(append(out, s[:i]...)), s[i+1:], nil
			}
		}
		if out = append(out, s...); len(out) > copyformat.MaxRecordSize {
			return "", "", r.broken(tooLong())
		}
		if err = io.EOF; !r.singleLines || r.Mode == FailFast {
			s, err = r.nextLine()
		}
		if errors.Is(err, io.EOF) {
			return "", "", r.broken(malformed("the quote that opens field %d is never closed", len(r.fields)+1))
		} else if err != nil {
			return "", "", err
		}
	}
}

// endsInRow reports whether a line of the record, below its first, has the separators of a whole row.
func (r *records) endsInRow(width int) bool {
	return slices.ContainsFunc(r.taken[1:], func(line string) bool { return strings.Count(line, r.separator) >= width-1 })
}
