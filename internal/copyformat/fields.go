package copyformat

import (
	"encoding/binary"
	"strconv"
	"strings"

	"deltad/internal/sqlerr"
)

// Field is a field of a record, free of quotes and escapes.
type Field struct {
	Text string
	Null bool
}

// Split returns a field for each column from a record that a Reader gave. It reuses the memory of fields.
func (f *Format) Split(record string, fields []Field) ([]Field, error) {
	fields, err := f.split(record, fields[:0])
	switch {
	case err != nil:
		return nil, err
	case len(fields) > len(f.Columns):
		return nil, f.ragged(malformed("extra data after last expected column"))
	case len(fields) < len(f.Columns):
		return nil, f.ragged(malformed(`missing data for column "%s"`, f.Columns[len(fields)]))
	case f.Kind == CSV:
		for i := range fields {
			if field := &fields[i]; f.forceNotNull[i] && field.Null {
				field.Null = false
			} else if f.forceNull[i] && field.Text == f.null {
				field.Null = true
			}
		}
	}
	return fields, nil
}

func (f *Format) ragged(err *sqlerr.Error) error {
	if f.Kind == Binary {
		return err
	}
	return err.WithHint("Fields are read as separated by %q; FORMAT csv and DELIMITER change that. "+
		"COPY INTO finds the separator itself, and skips titles and empty rows.", f.delimiter)
}

func (f *Format) split(record string, fields []Field) ([]Field, error) {
	if f.Kind == Binary {
		return splitTuple(record, fields), nil
	}
	if f.charset != nil {
		var err error
		if record, err = f.toUTF8(record); err != nil {
			return nil, err
		}
	}
	special, decode := byte('\\'), f.unescape
	if f.Kind == CSV {
		special, decode = f.quote, f.unquote
	}
	for delimiter := f.delimiter; len(fields) <= len(f.Columns); {
		end := 0
		for end < len(record) && record[end] != delimiter && record[end] != special {
			end++
		}
		text := record[:end]
		if end < len(record) && record[end] == special {
			var err error
			if text, end, err = decode(record); err != nil {
				return nil, err
			}
		}
		if fields = append(fields, Field{Text: text, Null: record[:end] == f.null}); end == len(record) {
			break
		}
		record = record[end+1:]
	}
	return fields, nil
}

func splitTuple(record string, fields []Field) []Field {
	for record != "" {
		size := int(int32(binary.BigEndian.Uint32([]byte(record[:4])))) //nolint:gosec // it is signed
		end := 4 + max(size, 0)
		fields, record = append(fields, Field{Text: record[4:end], Null: size < 0}), record[end:]
	}
	return fields
}

// unquote reads the CSV field at the start of s. Quotes may open and close anywhere in it.
func (f *Format) unquote(s string) (text string, end int, err error) {
	if end = strings.IndexByte(s[1:], f.quote) + 2; s[0] == f.quote && end > 1 && (end == len(s) || s[end] == f.delimiter) {
		if text = s[1 : end-1]; strings.IndexByte(text, f.escape) < 0 {
			return text, end, nil
		}
	}
	var out []byte
	quoted := false
	for end = 0; end < len(s) && (quoted || s[end] != f.delimiter); end++ {
		switch c := s[end]; {
		case quoted && c == f.escape && end+1 < len(s) && (s[end+1] == f.escape || s[end+1] == f.quote):
			end++
			out = append(out, s[end])
		case c == f.quote:
			quoted = !quoted
		default:
			out = append(out, c)
		}
	}
	if quoted {
		return "", 0, malformed("unterminated CSV quoted field")
	}
	return string(out), end, nil
}

// unescape reads the text field at the start of s.
func (f *Format) unescape(s string) (text string, end int, err error) {
	var out []byte
	for end < len(s) && s[end] != f.delimiter {
		c := s[end]
		if end++; c != '\\' {
			out = append(out, c)
			continue
		}
		if end == len(s) {
			break
		}
		c, size := s[end], 1
		if i := strings.IndexByte(controlLetters, c); i >= 0 {
			c = controls[i]
		} else if code, digits := leadingNumber(s[end:], 8, 3); digits > 0 {
			c, size = code, digits
		} else if code, digits := leadingNumber(s[end+1:], 16, 2); c == 'x' && digits > 0 {
			c, size = code, 1+digits
		} else if c == '.' {
			return "", 0, malformed("end-of-copy marker is not alone on its line")
		}
		out, end = append(out, c), end+size
	}
	return string(out), end, nil
}

// leadingNumber returns the low byte of the number at the start of s, and how many digits it has.
func leadingNumber(s string, base, most int) (code byte, digits int) {
	for digits < min(most, len(s)) && strings.IndexByte("0123456789abcdef"[:base], s[digits]|0x20) >= 0 && s[digits] >= '0' {
		digits++
	}
	if digits == 0 {
		return 0, 0
	}
	n, _ := strconv.ParseUint(s[:digits], base, 16) // the digits are checked
	return byte(n & 0xff), digits
}
