package duckdb

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// A function of the engine has one result type, so a routine's result passes as text. In that, strings are hexadecimal, and
// each part of a nested value follows a separator that tells its depth.
const nullResult = "~"

func separator(depth int) string { return fmt.Sprintf("<%d>", depth) }

// RoutineCall returns the template of a call of a routine.
func RoutineCall(r *engine.Routine, args int, result types.Type) string {
	call := fmt.Sprintf("%s(CAST(%d AS BIGINT)", engine.RoutineName, r.Number)
	if args > 0 {
		call += ", $*"
	}
	return readResult(call+")", result, 0)
}

// readResult evaluates text once.
func readResult(text string, t types.Type, depth int) string {
	x := "r" + strconv.Itoa(depth)
	parts, each := fmt.Sprintf("string_split(%s, '%s')", x, separator(depth)), "e"+strconv.Itoa(depth)
	var value string
	switch t.Kind {
	case types.Array:
		value = fmt.Sprintf("list_transform(%s[2:], lambda %s: %s)", parts, each, readResult(each, *t.Elem, depth+1))
	case types.Map:
		entry := types.StructOf(types.Field{Name: "key", Type: *t.Key}, types.Field{Name: "value", Type: *t.Elem})
		value = fmt.Sprintf("map_from_entries(list_transform(%s[2:], lambda %s: %s))", parts, each, readResult(each, entry, depth+1))
	case types.Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = readResult(fmt.Sprintf("%s[%d]", parts, i+2), f.Type, depth+1)
		}
		value = pack(t, fields)
	case types.Date:
		value = fmt.Sprintf("CASE WHEN %[1]s LIKE '%%y' THEN CAST(%[1]s AS DATE) ELSE DATE '1970-01-01' + CAST(%[1]s AS INTEGER) END", x)
	case types.Timestamp, types.TimestampTZ:
		value = fmt.Sprintf("CASE WHEN %[1]s LIKE '%%y' THEN CAST(%[1]s AS TIMESTAMP) ELSE make_timestamp(CAST(%[1]s AS BIGINT)) END", x)
	case types.Binary:
		value = "unhex(" + x + ")"
	default:
		if value = x; TypeName(t) == "VARCHAR" {
			value = "decode(unhex(" + x + "))"
		}
	}
	return fmt.Sprintf("list_transform([%s], lambda %s: CASE WHEN %s <> '%s' THEN %s END)[1]", text, x, x, nullResult, cast(value, t))
}

// RoutineResult writes a value of a type as RoutineCall reads it.
func RoutineResult(v *types.Value, t *types.Type) string {
	var out strings.Builder
	writeResult(&out, v, t, 0)
	return out.String()
}

func writeResult(out *strings.Builder, v *types.Value, t *types.Type, depth int) {
	switch {
	case v.Null || t.Kind == types.Void:
		out.WriteString(nullResult)
	case t.IsNested():
		mark, inner := separator(depth), depth+1
		for i := range v.Elems {
			if t.Kind != types.Map || i%2 == 0 {
				out.WriteString(mark)
			}
			if t.Kind == types.Map {
				out.WriteString(separator(depth + 1))
				inner = depth + 2
			}
			writeResult(out, &v.Elems[i], t.PartAt(i), inner)
		}
	case types.IsInfinite(*v) && v.Int < 0:
		out.WriteString("-infinity")
	case types.IsInfinite(*v):
		out.WriteString("infinity")
	case t.Kind == types.Bool, t.IsInteger(), t.IsMoment():
		out.WriteString(strconv.FormatInt(v.Int, 10))
	case t.IsFloat():
		out.WriteString(strconv.FormatFloat(v.Float, 'g', -1, 64))
	case t.Kind == types.Decimal:
		out.WriteString(v.Decimal.String())
	case t.Kind == types.Time:
		const second = 1_000_000
		s := v.Int / second
		fmt.Fprintf(out, "%02d:%02d:%02d.%06d", s/3600, s/60%60, s%60, v.Int%second)
	case t.Kind == types.Interval:
		fmt.Fprintf(out, "%d months %d days %d microseconds", v.Months, v.Days, v.Int)
	case t.Kind == types.UUID:
		out.WriteString(v.Text)
	default:
		out.WriteString(hex.EncodeToString([]byte(v.Text)))
	}
}
