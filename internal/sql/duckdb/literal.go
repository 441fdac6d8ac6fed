package duckdb

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"deltad/internal/sql/types"
)

var typeNames = map[types.Kind]string{
	types.Bool: "BOOLEAN", types.TinyInt: "TINYINT", types.SmallInt: "SMALLINT", types.Int: "INTEGER",
	types.BigInt: "BIGINT", types.Real: "FLOAT", types.Double: "DOUBLE", types.Binary: "BLOB", types.Date: "DATE",
	types.Time: "TIME", types.Timestamp: "TIMESTAMP", types.TimestampTZ: "TIMESTAMPTZ", types.Interval: "INTERVAL",
	types.UUID: "UUID", types.Void: "INTEGER",
	types.Enumerated: "VARCHAR", types.Inet: "VARCHAR", types.Cidr: "VARCHAR", types.Citext: "VARCHAR", types.JSONPath: "VARCHAR",
	types.TSVector: "VARCHAR",
}

// TypeName returns the engine's type for values of t. JSON and variants are JSON text.
func TypeName(t types.Type) string {
	switch t.Kind {
	case types.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case types.Array:
		return TypeName(*t.Elem) + "[]"
	case types.Map:
		return "MAP(" + TypeName(*t.Key) + ", " + TypeName(*t.Elem) + ")"
	case types.Struct:
		return "STRUCT(" + join(t.Fields, ", ", func(f types.Field) string { return fieldName(f) + " " + TypeName(f.Type) }) + ")"
	case types.Unknown, types.Text, types.Varchar, types.Char, types.JSON, types.JSONB, types.Variant, types.Reg:
		return "VARCHAR"
	default:
		return typeNames[t.Kind]
	}
}

func fieldName(f types.Field) string { return `"` + strings.ReplaceAll(f.Name, `"`, `""`) + `"` }

func cast(sql string, t types.Type) string { return "CAST(" + sql + " AS " + TypeName(t) + ")" }

func quote(s string) string {
	if strings.IndexByte(s, 0) >= 0 || !utf8.ValidString(s) {
		return "decode(" + blob(s) + ")"
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

func blob(s string) string { return "unhex('" + hex.EncodeToString([]byte(s)) + "')" }

func pack(t types.Type, values []string) string {
	fields := make([]string, len(values))
	for i, v := range values {
		fields[i] = fieldName(t.Fields[i]) + " := " + v
	}
	return "struct_pack(" + strings.Join(fields, ", ") + ")"
}

// Literal returns SQL for v, of exactly its type.
func Literal(v types.Value) string {
	if v.Null {
		return cast("NULL", v.Type)
	}
	switch v.Type.Kind {
	case types.Bool:
		return strconv.FormatBool(v.Int != 0)
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt:
		digits := strconv.FormatInt(v.Int, 10)
		if v.Type.Kind == types.Int && v.Int >= 0 {
			return digits
		}
		return cast(digits, v.Type)
	case types.Real, types.Double:
		return cast("'"+strconv.FormatFloat(v.Float, 'g', -1, int(v.Type.Size())*8)+"'", v.Type)
	case types.Decimal:
		return cast("'"+v.Decimal.String()+"'", v.Type)
	case types.Binary:
		return blob(v.Text)
	case types.Date, types.Time, types.Timestamp, types.TimestampTZ:
		return momentLiteral(v)
	case types.Interval:
		return fmt.Sprintf("(to_months(%d) + to_days(%d) + to_microseconds(%d))", v.Months, v.Days, v.Int)
	case types.UUID:
		return cast(quote(v.Text), v.Type)
	case types.Array, types.Struct, types.Map:
		return nestedLiteral(v)
	default:
		return quote(v.Text)
	}
}

func momentLiteral(v types.Value) string {
	infinite := int64(types.InfiniteTimestamp)
	if v.Type.Kind == types.Date {
		infinite = types.InfiniteDate
	}
	switch {
	case v.Int == infinite:
		return cast("'infinity'", v.Type)
	case v.Int == -infinite || v.Int == math.MinInt64:
		return cast("'-infinity'", v.Type)
	case v.Type.Kind == types.Time:
		const second = 1_000_000
		s := v.Int / second
		return fmt.Sprintf("TIME '%02d:%02d:%02d.%06d'", s/3600, s/60%60, s%60, v.Int%second)
	case v.Type.Kind == types.Timestamp:
		return fmt.Sprintf("make_timestamp(%d)", v.Int)
	case v.Type.Kind == types.TimestampTZ:
		return fmt.Sprintf("make_timestamptz(%d)", v.Int)
	}
	if day := time.Unix(v.Int*86400, 0).UTC(); day.Year() > 0 {
		return "DATE '" + day.Format(time.DateOnly) + "'"
	}
	return fmt.Sprintf("(DATE '1970-01-01' + %d)", v.Int)
}

func nestedLiteral(v types.Value) string {
	elems := make([]string, len(v.Elems))
	for i, e := range v.Elems {
		elems[i] = Literal(e)
	}
	switch v.Type.Kind {
	case types.Struct:
		return cast(pack(v.Type, elems), v.Type)
	case types.Map:
		var halves [2][]string
		for i, e := range elems {
			halves[i%2] = append(halves[i%2], e)
		}
		return cast("map(["+strings.Join(halves[0], ", ")+"], ["+strings.Join(halves[1], ", ")+"])", v.Type)
	default:
		return cast("["+strings.Join(elems, ", ")+"]", v.Type)
	}
}
