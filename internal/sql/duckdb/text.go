package duckdb

import (
	"fmt"
	"strings"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

var textType = types.Of(types.Text)

// text writes a value as the dialect does.
func (c converter) text(x string, from, to types.Type) string {
	plain := "CAST(" + x + " AS VARCHAR)"
	if from.Alias == types.Tid {
		return tidText(x)
	}
	switch from.Kind {
	case types.Inet:
		if to.IsString() && (c.Assign || !c.Implicit) {
			return inetText(x)
		}
	case types.Char:
		if to.Kind == types.Char || c.spark() {
			return x
		}
		return "rtrim(" + x + ", ' ')"
	case types.Unknown, types.Text, types.Varchar, types.JSON, types.JSONB:
		return x
	case types.Decimal:
		if from.Precision == from.Scale { // the engine would leave out the zero before the point
			plain = "replace(" + plain + ", '.', '0.')"
		}
		if from.Unsized && from.Scale > 0 {
			return "rtrim(rtrim(" + plain + ", '0'), '.')"
		}
	case types.Real, types.Double:
		return c.floatText(x, from)
	case types.Binary:
		if c.spark() {
			return orElse("try(decode("+x+"))", x, c.reject(sqlerr.InvalidTextRepresentation, "cannot cast to text bytes that are not UTF-8"))
		}
		return `('\x' || lower(hex(` + x + ")))"
	case types.Date, types.Timestamp:
		return c.calendarText(x)
	case types.TimestampTZ:
		if c.spark() {
			return c.calendarText(WallClock(x, c.Zone))
		}
		return c.instantText(x, `(:00)+$`)
	case types.Interval:
		if c.spark() {
			return sparkIntervalText(x, from.Units)
		}
		signed := `regexp_replace(replace(` + plain + `, 'month', 'mon'), '(-\d+ [a-z]+ )(\d)', '\1+\2', 'g')`
		return `regexp_replace(` + signed + `, '(-1 (year|mon|day))\b', '\1s', 'g')`
	case types.Variant:
		return c.fromVariant(x, textType)
	case types.Reg:
		return fmt.Sprintf("substr(%s, %d)", x, types.RegDigits+1)
	case types.Array, types.Struct, types.Map:
		if from.IsVector() {
			return "array_to_string(" + x + ", ' ')"
		}
		return c.nestedText(x, from)
	default:
	}
	return plain
}

// calendarText writes a date or a wall clock. The dialects and the engine agree only on the years 1 to 9999.
func (c converter) calendarText(x string) string {
	const plain = "CAST($1 AS VARCHAR)"
	rare := eraLast(plain)
	if c.spark() {
		rare = `CASE WHEN year($1) = 0 THEN '0000' ELSE printf('%+05d', year($1)) END || regexp_replace(` + plain + `, '^\d+(\S*)( \(BC\))?', '\1')`
	}
	return with("(CASE WHEN isfinite($1) AND ($1 < DATE '0001-01-01' OR $1 >= DATE '10000-01-01') THEN "+rare+" ELSE "+plain+" END)", x)
}

// eraLast moves the engine's mark of a year before 1 to where PostgreSQL has it.
func eraLast(text string) string { return `regexp_replace(` + text + `, ' \(BC\)(.*)', '\1 BC')` }

// instantText writes the wall clock and its offset as +hh:mm:ss, less what the pattern trim matches.
func (c converter) instantText(x, trim string) string {
	wall := WallClock(x, c.Zone)
	offset := with(`CASE WHEN $1 < 0 THEN '-' ELSE '+' END || regexp_replace(CAST(to_microseconds(abs($1)) AS VARCHAR), '`+trim+`', '')`,
		"(epoch_us("+wall+") - epoch_us("+x+"))")
	return eraLast("CAST(" + wall + " AS VARCHAR) || coalesce(" + offset + ", '')")
}

// floatText rearranges the engine's shortest digits: the dialects differ on when and how to write an exponent.
func (c converter) floatText(x string, t types.Type) string {
	const (
		digits   = `trim(regexp_replace(CAST($1 AS VARCHAR), 'e.*|[-.]', '', 'g'), '0')`
		mantissa = `CASE WHEN $1 < 0 THEN '-' ELSE '' END || regexp_replace(` + digits + `, '^(.)(.)', '\1.\2')`
		exponent = `split_part(CASE WHEN contains(CAST($1 AS VARCHAR), 'e') THEN CAST($1 AS VARCHAR) ELSE printf('%.16e', $1) END, 'e', 2)`
	)
	low, high := "1e-4", "1e15"
	if t.Kind == types.Real {
		high = "1e6"
	}
	plain, scientific := `regexp_replace(CAST($1 AS VARCHAR), '\.0$', '')`, mantissa+` || 'e' || `+exponent
	if c.spark() {
		low, high = "1e-3", "1e7"
		plain = "CAST($1 AS VARCHAR)"
		scientific = `regexp_replace(` + mantissa + `, '^(-?.)$', '\1.0') || 'E' || CAST(` + exponent + ` AS INTEGER)`
	}
	return with(fmt.Sprintf(`(CASE WHEN isnan($1) THEN 'NaN' WHEN isinf($1) THEN CASE WHEN $1 < 0 THEN '-Infinity' ELSE 'Infinity' END `+
		`WHEN $1 = 0 OR abs($1) >= %s AND abs($1) < %s THEN %s ELSE %s END)`, cast(low, t), cast(high, t), plain, scientific), x)
}

// enclose joins the texts that body gives for the elements of list, which is NULL when x is.
func (c converter) enclose(x, list, brackets, separator string, body func(elem string) string) string {
	joined := "coalesce(list_aggr(" + c.each(list, body) + ", 'string_agg', '" + separator + "'), '')"
	return unlessNull(x, "'"+brackets[:1]+"' || "+joined+" || '"+brackets[1:]+"'")
}

// postgresText writes a row or an array as PostgreSQL does, and the nested types that it lacks as JSON.
func (c converter) postgresText(x string, t types.Type) string {
	part := func(x string, t types.Type, quoting string) string {
		if t.Kind == types.Bool {
			return "left(CAST(" + x + " AS VARCHAR), 1)"
		}
		text := c.p.fresh("e")
		return invoke([]string{text}, []string{c.text(x, t, t)}, with(quoting, text))
	}
	switch {
	case t.Record:
		fields := join(t.Fields, ", ',', ", func(f types.Field) string {
			return part(field(x, f), f.Type, `CASE WHEN regexp_matches($1, '^$|[\s\v,()"\\]') THEN '"' || regexp_replace($1, '(["\\])', '\1\1', 'g') || '"' ELSE $1 END`)
		})
		return unlessNull(x, "concat('(', "+fields+", ')')")
	case t.OID() == types.Of(types.JSON).OID():
		return c.json(x, t)
	case t.IsMatrix():
		rows := c.enclose(x, x, "{}", ",", func(e string) string { return c.postgresText(e, *t.Elem) })
		return "regexp_replace(" + rows + ", '^[{},]*$', '{}')"
	}
	return c.enclose(x, x, "{}", ",", func(e string) string {
		return "coalesce(" + part(e, *t.Elem, `CASE WHEN regexp_matches($1, '(?i)^(null)?$|[\s\v,{}"\\]') THEN '"' || regexp_replace($1, '(["\\])', '\\\1', 'g') || '"' ELSE $1 END`) + ", 'NULL')"
	})
}

func (c converter) nestedText(x string, t types.Type) string {
	if !c.spark() {
		return c.postgresText(x, t)
	}
	part := func(x string, t types.Type) string { return "coalesce(" + c.text(x, t, textType) + ", 'null')" }
	switch t.Kind {
	case types.Array:
		return c.enclose(x, x, "[]", ", ", func(e string) string { return part(e, *t.Elem) })
	case types.Map:
		return c.enclose(x, "map_entries("+x+")", "{}", ", ", func(e string) string {
			key, value := entry(e)
			return part(key, *t.Key) + " || ' -> ' || " + part(value, *t.Elem)
		})
	default:
		fields := join(t.Fields, ", ', ', ", func(f types.Field) string { return part(field(x, f), f.Type) })
		return unlessNull(x, "concat('{', "+fields+", '}')")
	}
}

func jsonString(text string) string { return "CAST(to_json(" + text + ") AS VARCHAR)" }

// json writes a value as to_json does.
func (c converter) json(x string, t types.Type) string {
	part := func(x string, t types.Type) string { return "coalesce(" + c.json(x, t) + ", 'null')" }
	if t.Alias == types.Tid {
		return jsonString(tidText(x))
	}
	switch t.Kind {
	case types.JSON, types.JSONB:
		return x
	case types.Variant:
		return c.variantJSON(x)
	case types.Bool, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Decimal:
		return c.text(x, t, t)
	case types.Real, types.Double:
		return `regexp_replace(` + c.text(x, t, t) + `, '^-?[IN].*', '"\0"')`
	case types.Timestamp:
		return jsonString("regexp_replace(" + c.text(x, t, t) + ", ' ', 'T')")
	case types.TimestampTZ:
		return jsonString("regexp_replace(" + c.instantText(x, `:00$`) + ", ' ', 'T')")
	case types.Array:
		return c.enclose(x, x, "[]", ",", func(e string) string { return part(e, *t.Elem) })
	case types.Map:
		return c.enclose(x, "map_entries("+x+")", "{}", ",", func(e string) string {
			key, value := entry(e)
			return jsonString(c.text(key, *t.Key, *t.Key)) + " || ':' || " + part(value, *t.Elem)
		})
	case types.Struct:
		members := []string{"','"}
		for _, f := range t.Fields {
			value := part
			if c.spark() { // Spark leaves out the fields that are NULL
				value = c.json
			}
			members = append(members, jsonString(quote(f.Name))+" || ':' || "+value(field(x, f), f.Type))
		}
		return unlessNull(x, "'{' || concat_ws("+strings.Join(members, ", ")+") || '}'")
	default:
		return jsonString(c.text(x, t, t))
	}
}
