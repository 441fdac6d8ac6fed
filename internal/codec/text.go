package codec

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// AppendText appends the text of a value that is not NULL.
func (e *Encoder) AppendText(out []byte, v *engine.Vector, row int) []byte {
	switch t := v.Type(); t.Kind {
	case types.Bool:
		if v.Int(row) != 0 {
			return append(out, 't')
		}
		return append(out, 'f')
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt:
		if t.Alias == types.Tid {
			return appendTid(out, v.Int(row))
		}
		return strconv.AppendInt(out, v.Int(row), 10)
	case types.Real:
		return appendFloat(out, v.Float(row), 32)
	case types.Double:
		return appendFloat(out, v.Float(row), 64)
	case types.Decimal:
		high, low := v.Decimal(row)
		if out = appendDecimal(out, high, low, t.Scale); t.Unsized && t.Scale > 0 {
			return bytes.TrimSuffix(bytes.TrimRight(out, "0"), []byte("."))
		}
		return out
	case types.Binary:
		return hex.AppendEncode(append(out, `\x`...), v.Bytes(row))
	case types.Date:
		return appendDate(out, v.Int(row))
	case types.Time:
		return appendClock(out, uint64(v.Int(row)))
	case types.Timestamp, types.TimestampTZ:
		return appendTimestamp(out, v.Int(row), e.zoneOf(t), false)
	case types.Interval:
		months, days, micros := v.Interval(row)
		return appendInterval(out, months, days, micros)
	case types.UUID:
		return appendUUID(out, v.UUID(row))
	case types.Reg:
		return append(out, v.Bytes(row)[types.RegDigits:]...)
	case types.Array, types.Struct, types.Map:
		if t.IsVector() {
			return e.appendVector(out, v, row)
		}
		if isPostgresArray(t) {
			return e.appendArray(out, v, row)
		}
		if t.Record {
			return e.appendRecord(out, v, row)
		}
		return e.appendJSON(out, v, row)
	default:
		return append(out, v.Bytes(row)...)
	}
}

// zoneOf is nil for a timestamp that has no zone.
func (e *Encoder) zoneOf(t *types.Type) *time.Location {
	if t.Kind == types.TimestampTZ {
		return e.Zone
	}
	return nil
}

func isPostgresArray(t *types.Type) bool { return t.Kind == types.Array && t.OID() != pgtype.JSONOID }

func appendUUID(out []byte, id [16]byte) []byte {
	for i := range id {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			out = append(out, '-')
		}
		out = hex.AppendEncode(out, id[i:i+1])
	}
	return out
}

func (e *Encoder) appendArray(out []byte, v *engine.Vector, row int) []byte {
	if v.Type().IsMatrix() && e.lengths(v, row) == nil {
		return append(out, "{}"...)
	}
	out = append(out, '{')
	first, end := v.Range(row)
	for i, elems := first, v.Child(0); i < end; i++ {
		if i > first {
			out = append(out, ',')
		}
		if elems.IsNull(i) {
			out = append(out, "NULL"...)
			continue
		}
		start := len(out)
		if out = e.AppendText(out, elems, i); elems.Type().Dimension {
			continue
		}
		if text := out[start:]; len(text) == 0 || bytes.ContainsAny(text, "{},\"\\ \t\n\r\v\f") || bytes.EqualFold(text, []byte("null")) {
			out = appendQuotedElement(e.takeBack(out, start))
		}
	}
	return append(out, '}')
}

func appendQuotedElement(out, text []byte) []byte {
	out = append(out, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return append(out, '"')
}
