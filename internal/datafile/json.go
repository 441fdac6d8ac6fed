package datafile

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/transform"
)

// jsonReader reads objects that follow one another, on lines of their own or not, or that stand in arrays.
type jsonReader struct {
	jsonFrames
	options  *Options
	expected []string

	names   []string
	columns map[string]int
	// lastRow holds, for each column, the last row that had it.
	lastRow []int64
	row     int64
}

func newJSONReader(in io.Reader, o *Options, expected []string) *jsonReader {
	return &jsonReader{jsonFrames: jsonFrames{in: in, recovers: o.Mode != FailFast}, options: o, expected: expected, columns: map[string]int{}}
}

func (r *jsonReader) Names() []string    { return r.names }
func (r *jsonReader) Line() int64        { return r.line }
func (r *jsonReader) Text() string       { return r.text }
func (r *jsonReader) Notation() Notation { return Notation{options: r.options} }
func (r *jsonReader) Remarks() []string  { return nil }

func (r *jsonReader) Append(cells []Cell) ([]Cell, error) {
	candidate, err := r.next()
	if err != nil {
		return cells, err
	}
	object := ""
	if !json.Valid(candidate) {
		object, _, _ = transform.String(&nonNumberQuoter{}, string(candidate))
		if err := json.Unmarshal([]byte(object), &struct{}{}); err != nil {
			return cells, r.reject(invalidJSON(err))
		}
	}
	if r.accept(len(candidate)); object == "" {
		object = r.text
	}
	if err := checkText(object); err != nil {
		return cells, r.options.badEncoding(err)
	}
	r.row++
	start := len(cells)
	for key, value := range gjson.Parse(object).ForEach {
		column, err := r.column(key.Str)
		if err != nil {
			return cells[:start], err
		}
		if value.Type != gjson.Null {
			cells = append(cells, Cell{Column: column, Text: value.Raw, IsJSON: true})
		}
	}
	return cells, nil
}

func (r *jsonReader) column(key string) (int, error) {
	i, seen := r.columns[key]
	if !seen {
		if err := checkText(key); err != nil {
			return 0, r.options.badEncoding(err)
		}
		key = strings.Clone(key) // or it would keep its row
		name := r.options.asExpected(r.expected, key)
		if i = slices.IndexFunc(r.names, func(other string) bool { return strings.EqualFold(other, name) }); i < 0 {
			i, r.names, r.lastRow = len(r.names), append(r.names, name), append(r.lastRow, 0)
		}
		if r.columns[key] = i; len(r.columns) > maxColumns {
			return 0, tooWide()
		}
	}
	if r.lastRow[i] == r.row {
		return 0, badRow(malformed("the object has the key %q twice", key))
	}
	r.lastRow[i] = r.row
	return i, nil
}
