package deltalog

import (
	"strings"

	"github.com/tidwall/gjson"
)

// maxStatsDepth is how deep statistics may nest before they are ignored.
const maxStatsDepth = 2000

// statsReader picks values out of JSON and checks it in the same pass. Opening a large table is mostly this, and a general
// parser takes several times as long.
type statsReader struct {
	text      string
	at, depth int
	// invalid is set at the first fault, from which on the text seems to have ended.
	invalid bool
}

func (r *statsReader) fail() { r.invalid, r.at = true, len(r.text) }

// peek returns the next byte after any white space, or 0 at the end.
func (r *statsReader) peek() byte {
	for ; r.at < len(r.text); r.at++ {
		if c := r.text[r.at]; c > ' ' || c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
	}
	return 0
}

func (r *statsReader) expect(c byte) {
	if r.peek() == c {
		r.at++
	} else {
		r.fail()
	}
}

// ended reports whether all the text was read, and was valid.
func (r *statsReader) ended() bool { return r.peek() == 0 && r.at == len(r.text) && !r.invalid }

// enter moves into an object or an array, and reports whether it has an entry.
func (r *statsReader) enter(opening, closing byte) bool {
	r.expect(opening)
	if r.depth++; r.depth > maxStatsDepth {
		r.fail()
	}
	return r.peek() != closing && !r.invalid || r.more(closing)
}

// more moves to the next entry of an object or an array, or else out of it.
func (r *statsReader) more(closing byte) bool {
	if r.peek() == ',' {
		r.at++
		return true
	}
	r.expect(closing)
	r.depth--
	return false
}

// name moves past the name of an object's member.
func (r *statsReader) name() string {
	r.expect('"')
	name, escaped := r.restOfString()
	if r.expect(':'); escaped {
		return unquote(name)
	}
	return name[1 : len(name)-1]
}

// restOfString moves past a string whose first quote was read. It returns it with both quotes.
func (r *statsReader) restOfString() (quoted string, escaped bool) {
	for text, i := r.text, r.at; i < len(text) && text[i] >= ' '; i++ {
		if text[i] == '\\' {
			i, escaped = i+1, true
		} else if text[i] == '"' {
			if quoted, r.at = text[r.at-1:i+1], i+1; !escaped || gjson.Valid(quoted) {
				return quoted, escaped
			}
			break
		}
	}
	r.fail()
	return `""`, false
}

// word moves past a number, true, false or null.
func (r *statsReader) word() {
	text, end, digits := r.text[r.at:], 0, true
	for ; end < len(text); end++ {
		if c := text[end]; c < '0' || c > '9' {
			if c != '-' && c != '+' && c != '.' && c != 'E' && (c < 'a' || c > 'z') {
				break
			}
			digits = false
		}
	}
	r.at += end
	if plain := digits && (end == 1 || end > 1 && text[0] != '0'); !plain && !gjson.Valid(text[:end]) {
		r.fail()
	}
}

// find moves past a value, and returns the JSON text at a path through its objects, or "".
func (r *statsReader) find(path []string) (found string) {
	first := r.peek()
	start := r.at
	switch first {
	case '{':
		for more := r.enter('{', '}'); more; more = r.more('}') {
			if name := r.name(); len(path) > 0 && found == "" && name == path[0] {
				found = r.find(path[1:])
			} else {
				r.find(nil)
			}
		}
	case '[':
		for more := r.enter('[', ']'); more; more = r.more(']') {
			r.find(nil)
		}
	case '"':
		r.at++
		r.restOfString()
	default:
		r.word()
	}
	if len(path) == 0 && !r.invalid {
		return r.text[start:r.at]
	}
	return found
}

func unquote(text string) string {
	if strings.IndexByte(text, '\\') >= 0 {
		return gjson.Parse(text).Str
	}
	return text[1 : len(text)-1]
}
