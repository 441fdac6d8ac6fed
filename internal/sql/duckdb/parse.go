package duckdb

import (
	"fmt"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	integerPattern = `'\s*[+-]?\d+\s*'`
	decimalPattern = `'\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*'`
	specialFloats  = `'(?i)\s*[+-]?(nan|inf|infinity)\s*'`
	// offsetPattern finds a zone after the clock of a timestamp.
	offsetPattern = `':\d\d(\.\d*)?\s*([+-]\d|[A-Za-z])'`
)

// parse reads text as a value of another type.
func (c converter) parse(x string, to types.Type) string {
	invalid := func(code sqlerr.Code) string {
		return c.reject(code, "invalid input syntax for type "+to.Name()+`: "`, x, `'"'`)
	}
	matches := func(pattern string) string { return "regexp_full_match(" + x + ", " + pattern + ")" }
	when := func(condition, result string) string { return "CASE WHEN " + condition + " THEN " + result + " END" }
	var attempt string
	switch to.Kind {
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt:
		attempt = when(matches(integerPattern), "coalesce("+tryCast(x, to)+", "+c.outOfRange(x, to)+")")
	case types.Decimal:
		attempt = when(matches(decimalPattern), "coalesce("+tryCast(x, to)+", "+c.outOfRange(x, to)+")")
	case types.Real, types.Double:
		attempt = "CASE WHEN " + matches(decimalPattern) + " THEN CASE WHEN isfinite(" + tryCast(x, to) + ") THEN " + cast(x, to) +
			" ELSE " + c.outOfRange(x, to) + " END WHEN " + matches(specialFloats) + " THEN " + tryCast("trim("+x+")", to) + " END"
	case types.Bool:
		attempt = "CASE WHEN " + matches(`'(?i)\s*(t|tr|tru|true|y|ye|yes|on|1)\s*'`) + " THEN true WHEN " +
			matches(`'(?i)\s*(f|fa|fal|fals|false|n|no|of|off|0)\s*'`) + " THEN false END"
	case types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval:
		return orElse(c.parseMoment(x, to), x, invalid(sqlerr.InvalidDatetimeFormat))
	case types.Binary:
		if c.spark() {
			return "encode(" + x + ")"
		}
		attempt = with(`CASE WHEN starts_with($1, '\x') THEN try(unhex(substr($1, 3))) ELSE encode(replace($1, '\\', '\')) END`, x)
	case types.JSON:
		attempt = ValidJSON(x)
	case types.JSONB:
		attempt = normalJSON(x)
	case types.Variant:
		return jsonString(x)
	case types.Array:
		attempt = when(matches(`'(?s)\s*\{.*\}\s*'`), c.parseArray(x, *to.Elem))
	default:
		attempt = tryCast(x, to)
	}
	return orElse(attempt, x, invalid(sqlerr.InvalidTextRepresentation))
}

// readInterval respells an interval, as the engine knows few of PostgreSQL's forms.
var readInterval = InGo(func(args []string) (string, bool, error) {
	v, err := types.Parse(args[0], types.Of(types.Interval), nil)
	return fmt.Sprintf("%d months %d days %d microseconds", v.Months, v.Days, v.Int), err == nil, nil
})

func (c converter) parseMoment(x string, to types.Type) string {
	if to.Kind == types.Interval {
		return tryCast(readInterval(x), to)
	}
	if to.Kind == types.Time {
		return tryCast(x, to)
	}
	formats := `['%Y%m%d', '%m/%d/%Y', '%m/%d/%Y %H:%M:%S', '%b %d %Y', '%b %d, %Y', '%B %d %Y', '%B %d, %Y', '%d %b %Y', '%d %B %Y']`
	if c.spark() {
		formats = `['%Y-%m', '%Y']`
	}
	// The engine would take 01/02/03 for a day of the year 1.
	yearFirst := with(`CASE WHEN NOT regexp_matches($1, '^\s*\d{1,2}[-/ ]') THEN $1 END`, x)
	other := "try_strptime(" + x + ", " + formats + ")"
	if to.Kind == types.Date {
		return "coalesce(" + tryCast(yearFirst, to) + ", " + cast(other, to) + ")"
	}
	wall := "coalesce(TRY_CAST(" + yearFirst + " AS TIMESTAMP), " + other + ")"
	if to.Kind == types.Timestamp {
		return wall
	}
	return "CASE WHEN regexp_matches(" + x + ", " + offsetPattern + ") THEN " + tryCast(yearFirst, to) + " ELSE " + Instant(wall, c.Zone) + " END"
}

// parseArray reads PostgreSQL's {a,"b c",NULL} of one dimension.
func (c converter) parseArray(x string, elem types.Type) string {
	items := "regexp_extract_all(" + x + `, '(?s)"(?:[^"\\]|\\.)*"|[^,{}"\s](?:[^,{}"]*[^,{}"\s])?')`
	texts := c.each(items, func(e string) string {
		return with(`CASE WHEN starts_with($1, '"') THEN regexp_replace(substr($1, 2, length($1) - 2), '(?s)\\(.)', '\1', 'g') `+
			`WHEN upper($1) <> 'NULL' THEN $1 END`, e)
	})
	return c.each(texts, func(e string) string { return c.convert(e, types.Of(types.Text), elem) })
}
