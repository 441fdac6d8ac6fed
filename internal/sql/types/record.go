package types

import (
	"strings"
	"time"

	"deltad/internal/sqlerr"
)

// parseRecord reads PostgreSQL's (a,"b c",), in which nothing at all is NULL.
func parseRecord(text string, t Type, zone *time.Location) (Value, error) {
	malformed := func(detail string) (Value, error) {
		return Value{}, sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed record literal: "%s"`, text).WithDetail("%s", detail)
	}
	v, rest, opener := Value{Type: t}, trim(text), "("
	for _, f := range t.Fields {
		var ok bool
		if rest, ok = strings.CutPrefix(rest, opener); !ok {
			return malformed(`Expected "` + opener + `".`)
		}
		field, n := recordField(rest)
		if n == len(rest) {
			return malformed("Unexpected end of input.")
		}
		value := NullOf(f.Type)
		if n > 0 {
			var err error
			if value, err = Parse(field, f.Type, zone); err != nil {
				return Value{}, err
			}
		}
		v.Elems, rest, opener = append(v.Elems, value), rest[n:], ","
	}
	if rest != ")" {
		return malformed("Too many columns, or junk after the right parenthesis.")
	}
	return v, nil
}

// recordField returns the first field of a text without its quotes, and the length that it has there.
func recordField(text string) (field string, n int) {
	var out []byte
	for quoted := false; n < len(text) && (quoted || text[n] != ',' && text[n] != ')'); n++ {
		switch c := text[n]; {
		case n+1 < len(text) && (c == '\\' || c == '"' && quoted && text[n+1] == '"'):
			n++
			out = append(out, text[n])
		case c == '"':
			quoted = !quoted
		default:
			out = append(out, c)
		}
	}
	return string(out), n
}
