// Package document reads and changes JSON with PostgreSQL's meaning. It works on the text, one level at a time, so
// that a part keeps its blanks and its digits; the engine's own functions would pass numbers through a double.
package document

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Doc is the text of a valid JSON value, without blanks around it.
type Doc string

// The kinds of value, as json_typeof names them.
const (
	Object  = "object"
	Array   = "array"
	String  = "string"
	Number  = "number"
	Boolean = "boolean"
	Null    = "null"
)

const blanks = " \t\r\n"

// Of takes text that is known to be JSON.
func Of(text string) Doc { return Doc(strings.Trim(text, blanks)) }

// Normal returns JSON text as jsonb holds it.
func Normal(text string) (Doc, error) {
	v, err := types.Parse(text, types.Of(types.JSONB), nil)
	return Doc(v.Text), err
}

// Kind returns the kind of the value.
func (d Doc) Kind() string {
	if d == "" {
		return Null
	}
	switch d[0] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case 'n':
		return Null
	}
	return Number
}

func (d Doc) isScalar() bool { return d.Kind() != Object && d.Kind() != Array }

// Text returns a string without its quotes and any other value as it is written. Null has no text.
func (d Doc) Text() (string, bool) {
	if d.Kind() != String {
		return string(d), d.Kind() != Null
	}
	if !strings.Contains(string(d), `\`) {
		return strings.TrimSuffix(string(d[1:]), `"`), true
	}
	var text string
	err := json.Unmarshal([]byte(d), &text)
	return text, err == nil
}

// Member is a member of an object, or an element of an array.
type Member struct {
	Key   string
	Value Doc
	// written is the key with its quotes.
	written Doc
}

// Members yields the members or elements in order. A scalar has none.
func (d Doc) Members(yield func(Member) bool) {
	if d.isScalar() {
		return
	}
	for rest := string(d[1:]); ; {
		var m Member
		if d.Kind() == Object {
			m.written, rest = cut(rest)
			m.Key, _ = m.written.Text()
		}
		if m.Value, rest = cut(rest); m.Value == "" || !yield(m) {
			return
		}
	}
}

func (d Doc) members() []Member { return slices.Collect(d.Members) }

// cut returns the text up to the next comma, colon or closing bracket of this level, and what follows that.
func cut(text string) (Doc, string) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{', c == '[':
			depth++
		case c == '}', c == ']', depth == 0 && (c == ',' || c == ':'):
			if depth--; depth < 0 {
				return Of(text[:i]), text[i+1:]
			}
		}
	}
	return "", ""
}

// Field returns the last member of an object that has a key.
func (d Doc) Field(key string) (value Doc, ok bool) {
	if d.Kind() != Object {
		return "", false
	}
	for m := range d.Members {
		if m.Key == key {
			value, ok = m.Value, true
		}
	}
	return value, ok
}

// Element returns an element of an array: the first is 0 and the last -1.
func (d Doc) Element(i int) (Doc, bool) {
	if d.Kind() != Array {
		return "", false
	}
	all := d.members()
	if i < 0 {
		i += len(all)
	}
	if i < 0 || i >= len(all) {
		return "", false
	}
	return all[i].Value, true
}

// Path is keys, or positions where they meet an array. A nil step is NULL.
type Path []*string

// At returns the value at the end of a path.
func (d Doc) At(path Path) (Doc, bool) {
	ok := true
	for _, step := range path {
		if step == nil {
			return "", false
		}
		if i, err := strconv.Atoi(*step); err == nil && d.Kind() == Array {
			d, ok = d.Element(i)
		} else {
			d, ok = d.Field(*step)
		}
		if !ok {
			break
		}
	}
	return d, ok
}

// Expect fails unless the value is of a kind.
func (d Doc) Expect(kind string) error {
	if d.Kind() != kind {
		return invalid("expected a JSON %s, but found a JSON %s", kind, d.Kind())
	}
	return nil
}

func invalid(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func member(key string, value Doc) Member {
	written, _ := json.Marshal(key) //nolint:errchkjson // a string always can be
	return Member{key, value, Doc(written)}
}

// build writes an object or array without blanks.
func build(kind string, members []Member) Doc { return join(kind, members, ",") }

func join(kind string, members []Member, separator string) Doc {
	parts := make([]string, len(members))
	for i, m := range members {
		if parts[i] = string(m.Value); kind == Object {
			parts[i] = string(m.written + ":" + m.Value)
		}
	}
	if kind == Object {
		return Doc("{" + strings.Join(parts, separator) + "}")
	}
	return Doc("[" + strings.Join(parts, separator) + "]")
}

// Compact drops the blanks and, with stripNulls, the members of objects that are null.
func (d Doc) Compact(stripNulls bool) Doc {
	if d.isScalar() {
		return d
	}
	var kept []Member
	for m := range d.Members {
		if m.Value = m.Value.Compact(stripNulls); !stripNulls || d.Kind() == Array || m.Value.Kind() != Null {
			kept = append(kept, m)
		}
	}
	return build(d.Kind(), kept)
}

// Lines breaks the line between the members of the outermost level.
func (d Doc) Lines() Doc {
	if d.isScalar() {
		return d
	}
	return join(d.Kind(), d.members(), ",\n ")
}

// Pretty writes each member on a line of its own. margin starts a line of this level.
func (d Doc) Pretty(margin string) string {
	if d.isScalar() {
		return string(d)
	}
	var lines []string
	inner := margin + "    "
	for m := range d.Members {
		if m.written != "" {
			m.written += ": "
		}
		lines = append(lines, inner+string(m.written)+m.Value.Pretty(inner))
	}
	return string(d[:1]) + strings.Join(lines, ",") + margin + string(d[len(d)-1:])
}
