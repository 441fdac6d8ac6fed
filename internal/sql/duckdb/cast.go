package duckdb

import (
	"fmt"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// converter writes one cast. The engine's own casts are too forgiving and its errors too coarse, so most are spelled
// out. Its methods take SQL that they may repeat.
type converter struct {
	*plan.Cast
	p *printer
}

func (p *printer) convert(e *plan.Cast) string {
	c, from, sql := converter{e, p}, e.Operand.Type(), p.expr(e.Operand)
	if !p.repeatable(e.Operand, sql) {
		name := p.fresh("a")
		if body := c.convert(name, from, e.To); strings.Count(body, name) > 1 {
			return invoke([]string{name}, []string{sql}, body)
		}
	}
	return c.convert(sql, from, e.To)
}

// with fills a template's $1 with x. The template holds nothing that a user wrote.
func with(template, x string) string { return strings.ReplaceAll(template, "$1", x) }

func (c converter) spark() bool { return c.Dialect == ast.Spark }

// reject is the result for a value that cannot be converted.
func (c converter) reject(code sqlerr.Code, message string, more ...string) string {
	if c.Try {
		return "NULL"
	}
	if c.Column != "" {
		more = append(more, quote(` (column "`+c.Column+`")`))
	}
	return raise(&sqlerr.Error{Code: code, Message: message, Column: c.Column}, more...)
}

// orElse is attempt, or failure where that is NULL although x is not.
func orElse(attempt, x, failure string) string {
	return unlessNull(x, "coalesce("+attempt+", "+failure+")")
}

func tryCast(x string, t types.Type) string { return "TRY_CAST(" + x + " AS " + TypeName(t) + ")" }

func (c converter) convert(x string, from, to types.Type) string {
	switch {
	case from.Equal(to), from.Kind == types.Void:
	case to.IsTextual(), to.Alias == types.Tid:
		return c.toTextual(x, from, to)
	case from.Kind == types.Citext && !to.IsDocument():
		from = textType
	}
	if sql, ok := c.sparkCast(x, from, to); ok {
		return sql
	}
	switch {
	case from.Equal(to), from.Kind == types.JSONB && to.Kind == types.JSON:
		return x
	case from.Kind == types.Void:
		return cast(x, to)
	case to.Kind == types.Variant:
		return c.toVariant(x, from)
	case from.Kind == types.Variant && !to.IsDocument() && !to.IsString():
		return c.fromVariant(x, to)
	case to.IsString():
		return c.fit(c.text(x, from, to), to)
	case from.IsString(), from.Kind == types.Unknown:
		return c.parse(x, to)
	case to.Kind == types.JSONB:
		return c.parse(c.json(x, from), to)
	case to.IsDocument():
		return c.json(x, from)
	case from.Kind == types.JSONB:
		return c.fromJSONB(x, to)
	case from.IsDocument():
		return c.parse("json_extract_string("+x+", '$')", to)
	case from.IsNested():
		return c.nested(x, from, to)
	case from.IsNumeric() && to.IsNumeric():
		return c.number(x, from, to)
	case to.Kind == types.Bool:
		return "(" + x + " <> 0)"
	case from.Kind == types.Bool:
		return c.number("CAST("+x+" AS TINYINT)", types.Of(types.TinyInt), to)
	}
	return c.moment(x, from, to)
}

func (c converter) number(x string, from, to types.Type) string {
	value := x
	switch {
	case to.Kind == types.Double, to.Kind == types.Real && from.Kind != types.Double,
		from.IsInteger() && to.IsInteger() && from.Kind <= to.Kind,
		to.Kind == types.Decimal && !from.IsFloat() && from.WholeDigits() <= to.WholeDigits() && from.Scale <= to.Scale:
		return cast(x, to)
	case to.IsInteger() && !from.IsInteger() && c.spark():
		value = "trunc(" + x + ")"
	case to.Kind == types.Decimal && from.IsFloat():
		return c.floatAsDecimal(x, from, to)
	case to.Kind == types.Real && !c.spark():
		value = unlessTiny(x, x+" <> 0", to)
	}
	return orElse(tryCast(value, to), x, c.outOfRange(x, to))
}

func (c converter) outOfRange(x string, to types.Type) string {
	message := to.Name() + " out of range: "
	if to.Kind == types.Decimal {
		message = fmt.Sprintf("numeric field overflow: numeric(%d,%d) cannot hold ", to.Precision, to.Scale)
	}
	return c.reject(sqlerr.NumericValueOutOfRange, message, "CAST("+x+" AS VARCHAR)")
}

// moment converts among dates, times and timestamps, and between those and seconds since 1970.
func (c converter) moment(x string, from, to types.Type) string {
	switch {
	case from.IsNumeric():
		return "make_timestamptz(CAST(" + cast(x, types.DecimalOf(30, 6)) + " * 1000000 AS BIGINT))"
	case to.IsNumeric():
		seconds := "(CAST(epoch_us(" + x + ") AS DECIMAL(19,0)) * 0.000001)"
		if to.IsInteger() {
			seconds = "floor(" + seconds + ")"
		}
		return c.number(seconds, types.DecimalOf(26, 6), to)
	case from.Kind == types.TimestampTZ:
		return cast(WallClock(x, c.Zone), to)
	case to.Kind == types.TimestampTZ:
		return Instant("CAST("+x+" AS TIMESTAMP)", c.Zone)
	case from.Kind == types.Time:
		return "to_microseconds(epoch_us(" + x + "))"
	case from.Kind == types.Interval:
		return "(TIME '00:00:00' + " + x + ")"
	}
	return cast(x, to)
}

// fit cuts, checks or pads text for a type with a length. Blanks beyond the length are dropped without complaint.
func (c converter) fit(x string, to types.Type) string {
	if to.Length == 0 || c.spark() && !c.Assign {
		return x
	}
	n := strconv.Itoa(to.Length)
	fitted := "left(" + x + ", " + n + ")"
	if to.Kind == types.Char {
		fitted = "rpad(" + x + ", " + n + ", ' ')"
	}
	if !c.Assign {
		return fitted
	}
	tooLong := c.reject(sqlerr.StringDataRightTruncation, "value too long for type "+to.String()+`: "`, "left("+x+", 100)", `'"'`)
	return "(CASE WHEN length(rtrim(" + x + ", ' ')) > " + n + " THEN " + tooLong + " ELSE " + fitted + " END)"
}

// each applies body to the elements of a list.
func (c converter) each(list string, body func(elem string) string) string {
	elem := c.p.fresh("e")
	return "list_transform(" + list + ", lambda " + elem + ": " + body(elem) + ")"
}

func (c converter) nested(x string, from, to types.Type) string {
	switch from.Kind {
	case types.Array:
		return c.each(x, func(e string) string { return c.convert(e, *from.Elem, *to.Elem) })
	case types.Map:
		return "map_from_entries(" + c.each("map_entries("+x+")", func(e string) string {
			key, value := entry(e)
			return "struct_pack(key := " + c.convert(key, *from.Key, *to.Key) + ", value := " + c.convert(value, *from.Elem, *to.Elem) + ")"
		}) + ")"
	default:
		sources, _ := plan.FieldSources(from, to, c.Assign)
		values := make([]string, len(sources))
		for i, source := range sources {
			values[i] = cast("NULL", to.Fields[i].Type)
			if source >= 0 {
				values[i] = c.convert(field(x, from.Fields[source]), from.Fields[source].Type, to.Fields[i].Type)
			}
		}
		return unlessNull(x, pack(to, values))
	}
}

func entry(x string) (key, value string) {
	return "struct_extract(" + x + ", 'key')", "struct_extract(" + x + ", 'value')"
}

func unlessNull(x, result string) string {
	return "(CASE WHEN " + x + " IS NOT NULL THEN " + result + " END)"
}
