package codec

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// appendJSON writes a value as PostgreSQL's to_json does. Structs and maps are objects.
func (e *Encoder) appendJSON(out []byte, v *engine.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(out, "null"...)
	}
	switch t := v.Type(); t.Kind {
	case types.Bool:
		return strconv.AppendBool(out, v.Int(row) != 0)
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Decimal, types.JSON, types.JSONB, types.Variant:
		if t.Alias != types.Tid {
			return e.AppendText(out, v, row)
		}
	case types.Real, types.Double:
		if f := v.Float(row); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return e.AppendText(out, v, row)
		}
	case types.Timestamp, types.TimestampTZ:
		return append(appendTimestamp(append(out, '"'), v.Int(row), e.zoneOf(t), true), '"')
	case types.Array:
		return append(e.appendEntries(append(out, '['), v, row), ']')
	case types.Map:
		return append(e.appendEntries(append(out, '{'), v, row), '}')
	case types.Struct:
		out = append(out, '{')
		for i := range t.Fields {
			if i > 0 {
				out = append(out, ',')
			}
			out = e.appendJSON(append(appendJSONString(out, []byte(t.Fields[i].Name)), ':'), v.Child(i), row)
		}
		return append(out, '}')
	}
	return appendJSONString(e.takeBack(e.AppendText(out, v, row), len(out)))
}

func (e *Encoder) appendEntries(out []byte, v *engine.Vector, row int) []byte {
	first, end := v.Range(row)
	for i := first; i < end; i++ {
		if i > first {
			out = append(out, ',')
		}
		start := len(out)
		out = e.appendJSON(out, v.Child(0), i)
		if v.Type().Kind == types.Map {
			if !bytes.HasPrefix(out[start:], []byte(`"`)) { // a key must be a string
				out = appendJSONString(e.takeBack(out, start))
			}
			out = e.appendJSON(append(out, ':'), v.Child(1), i)
		}
	}
	return out
}

func appendJSONString(out, text []byte) []byte {
	out = append(out, '"')
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if short := strings.IndexByte("\"\\\b\f\n\r\t", c); short >= 0 {
			out = append(out, '\\', `"\bfnrt`[short])
		} else {
			out = hex.AppendEncode(append(out, `\u00`...), text[i:i+1])
		}
	}
	return append(out, '"')
}
