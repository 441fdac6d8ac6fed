package deltalog

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// members yields the names and the JSON texts of the values of an object, which must be valid JSON. Any other JSON has
// none. Opening a large table is mostly this, and a general parser takes three times as long.
func members(object string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		rest := skipSpace(object)
		if rest == "" || rest[0] != '{' {
			return
		}
		for rest[0] != '}' {
			if rest = skipSpace(rest[1:]); rest[0] == '}' {
				return
			}
			end := valueEnd(rest)
			name := unquote(rest[:end])
			rest = skipSpace(skipSpace(rest[end:])[1:]) // past the colon
			end = valueEnd(rest)
			if !yield(name, rest[:end]) {
				return
			}
			rest = skipSpace(rest[end:])
		}
	}
}

// member returns the JSON text at a path through objects, or "".
func member(object string, path []string) string {
	for _, wanted := range path {
		found := ""
		for name, value := range members(object) {
			if name == wanted {
				found = value
				break
			}
		}
		object = found
	}
	return object
}

func skipSpace(text string) string {
	for text != "" && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// valueEnd returns the length of the value at the start of some valid JSON.
func valueEnd(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			if depth == 0 {
				return i + 1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 0 {
				return i + 1 + depth // a number or word ends before the bracket
			}
		case ',', ' ', '\t', '\n', '\r':
			if depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

func unquote(text string) string {
	if strings.IndexByte(text, '\\') >= 0 {
		return gjson.Parse(text).Str
	}
	return text[1 : len(text)-1]
}
