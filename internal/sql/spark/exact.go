package spark

import (
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// as gives SQL exactly a type. Spark has no type for an interval without units, so that stays as it is.
func (p *printer) as(sql string, t types.Type) string {
	if t.Kind == types.Interval && !t.Units.Given() || t.Kind == types.Void {
		return sql
	}
	return "CAST(" + sql + " AS " + p.typeName(t) + ")"
}

// typed gives a value in a query its type, which a template need not mind. Spark drops a cast that changes nothing.
func (p *printer) typed(value text, t types.Type) text {
	if p.query == nil || t.Kind == types.Bool || t.IsString() || t.Kind == types.Interval || t.Kind == types.Void {
		return value
	}
	return text{p.as(value.sql, t), atom}
}

// checkResult refuses the types whose values would not pass between Spark and the server unchanged.
func (p *printer) checkResult(t types.Type) {
	if t.Holds(func(t types.Type) bool {
		return t.Kind == types.Interval || t.Kind == types.Time || t.Kind == types.Variant || t.Kind == types.Reg || t.IsTextual()
	}) {
		p.refuse("a column of type %s", t.Name())
	}
}

// exactCast is cast for a query, in which no conversion is left to Spark's own rules.
func (p *printer) exactCast(c *plan.Cast) text {
	value := p.expr(c.Operand)
	if call, ok := c.Operand.(*plan.Call); ok && call.Name == "uuid" && c.To.Kind == types.UUID { // as a column's default is stored
		return value
	}
	sql := p.convert(value.at(atom), c.Operand.Type(), c.To, c)
	if uses := strings.Count(sql, value.sql); uses > 1 && (plan.Volatile(c.Operand) || len(value.sql) > maxRepeated) {
		name := p.fresh("x") // so that it is evaluated once
		sql = "transform(array(" + value.sql + "), " + name + " -> " + p.convert(name, c.Operand.Type(), c.To, c) + ")[0]"
	}
	return text{sql, atom}
}

// convert takes SQL that it may repeat.
func (p *printer) convert(x string, from, to types.Type, c *plan.Cast) string {
	postgres := c.Dialect == ast.Postgres
	switch {
	case from.Equal(to):
		return x
	case from.Kind == types.Void:
		return p.as(x, to)
	case from.IsNested() && from.Kind == to.Kind:
		return p.convertParts(x, from, to, c)
	case to.IsString():
		return p.fit(p.toText(x, from, to, c), to, c)
	case from.Kind == types.TimestampTZ && to.IsMoment():
		return p.as(WallClock(x, c.Zone), to)
	case from.IsMoment() && to.Kind == types.TimestampTZ && !postgres:
		return FirstInstant(p.as(x, types.Of(types.Timestamp)), c.Zone)
	case from.IsMoment() && to.Kind == types.TimestampTZ:
		return Instant(p.as(x, types.Of(types.Timestamp)), c.Zone)
	case !postgres && from.IsFloat(), from.Units.Given() && (to.Kind == types.Interval || to.IsNumeric()), to.Units.Given() && from.Kind != types.Interval:
	case to.IsInteger() && from.IsFloat():
		x = "rint(" + x + ")"
	case to.IsInteger() && from.Kind == types.Decimal && postgres:
		x = "round(" + x + ")"
	case from.IsFloat() && to.Kind == types.Decimal:
		x = p.digitsOf(x, from, to, c)
	case from.IsFloat() && to.IsMoment():
		x = p.convert(x, from, types.DecimalOf(30, 6), c) // rounded to a microsecond, where Spark would cut
	case !castsAlike(from, to, c):
		return p.refuseCast(from, to, c)
	case from.IsString() && to.Kind == types.Bool && postgres:
		x = postgresBoolean(x)
	case from.IsString() && to.IsMoment() && postgres:
		other := p.raise(sqlerr.New(sqlerr.InvalidDatetimeFormat, "on Spark, text for type %s must be YYYY-MM-DD, perhaps with a time and an offset: ", to.Name()), "left("+x+", 100)")
		x = "if(NOT " + x + " RLIKE " + quote(isoMoment) + ", " + other + ", " + x + ")"
	}
	if c.Try {
		return "TRY_" + p.as(x, to)
	}
	return p.as(x, to)
}

// digitsOf readies a float for a cast to a decimal, which in Spark would make NULL of NaN and infinity.
func (p *printer) digitsOf(x string, from, to types.Type, c *plan.Cast) string {
	if !c.Try {
		failure := p.raise(sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow: %s cannot hold ", to.String()), "string("+x+")")
		x = "if(isnan(" + x + " - " + x + "), " + failure + ", " + x + ")"
	}
	if c.Dialect == ast.Postgres && !c.Assign {
		return "nullif(format_string('%." + strconv.Itoa(from.SureDigits()-1) + "e', double(" + x + ")), 'null')"
	}
	if from.Kind == types.Real {
		return p.as(x, types.Of(types.Text)) // its own shortest digits, not those of a double
	}
	return x
}

// isoMoment is the text of a date or time that Spark reads as PostgreSQL does. It would take a year alone for a date,
// pass over what follows a date, and give the names of zones other offsets.
const isoMoment = `^\s*\d{4}-\d\d?-\d\d?([ T]\d[\d:.]* ?(Z|UTC|[-+][\d:]+)?)?\s*$`

func (p *printer) refuseCast(from, to types.Type, c *plan.Cast) string {
	if (from.Kind == types.TimestampTZ || to.Kind == types.TimestampTZ) && !IsUTC(c.Zone) {
		return p.refuse("a cast from %s to %s in a time zone other than UTC", from.Name(), to.Name()).sql
	}
	return p.refuse("a cast from %s to %s", from.Name(), to.Name()).sql
}

// castsAlike reports whether Spark's cast between types that are not text gives what the server's does.
func castsAlike(from, to types.Type, c *plan.Cast) bool {
	plain := func(t types.Type) bool { return t.IsNumeric() || t.Kind == types.Bool || t.IsMoment() }
	switch {
	case !from.IsString():
		return plain(from) && plain(to)
	case to.IsMoment() && c.Try && c.Dialect == ast.Postgres: // it would give NULL for spellings that the server reads
		return false
	case to.Kind == types.TimestampTZ:
		return IsUTC(c.Zone)
	}
	return plain(to) || to.Kind == types.Binary && c.Dialect == ast.Spark
}

func (p *printer) toText(x string, from, to types.Type, c *plan.Cast) string {
	postgres := c.Dialect == ast.Postgres
	switch {
	case from.Kind == types.Char && to.Kind != types.Char && postgres:
		return "rtrim(" + x + ")"
	case from.IsString(), from.Kind == types.Unknown, storedAsText(from), from.IsTextual():
		return x
	case from.Kind == types.TimestampTZ && !postgres:
		return p.as(WallClock(x, c.Zone), to)
	case from.Kind == types.Decimal, from.IsInteger(), from.Kind == types.Bool, from.Kind == types.Date, from.Kind == types.Timestamp,
		!postgres && (from.IsFloat() || from.Units.Given()):
		return p.as(x, to)
	case !postgres && from.Kind == types.Binary && c.Try:
		return "try_validate_utf8(" + p.as(x, to) + ")"
	case !postgres && from.Kind == types.Binary: // Spark's strings take any bytes, which the server could not read from a file
		return "validate_utf8(" + p.as(x, to) + ")"
	}
	return p.refuseCast(from, to, c)
}

// fit cuts, checks or pads text for a type with a length. Blanks beyond the length are dropped without complaint.
func (p *printer) fit(x string, to types.Type, c *plan.Cast) string {
	if to.Length == 0 || c.Dialect == ast.Spark && !c.Assign {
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
	tooLong := sqlerr.New(sqlerr.StringDataRightTruncation, `value too long for type %s: "`, to.String())
	tooLong.Column = c.Column
	failure := p.raise(tooLong, "left("+x+", 100)", quote(`" (column "`+c.Column+`")`))
	return "if(length(rtrim(" + x + ")) > " + n + ", " + failure + ", " + fitted + ")"
}

func (p *printer) convertParts(x string, from, to types.Type, c *plan.Cast) string {
	return p.mapParts(x, from, to, c.Assign, func(part string, from, to types.Type) string { return p.convert(part, from, to, c) })
}

// mapParts applies a conversion to the elements, the keys and values, or the fields of a value.
func (p *printer) mapParts(x string, from, to types.Type, byName bool, convert func(x string, from, to types.Type) string) string {
	e := p.fresh("x")
	switch from.Kind {
	case types.Array:
		return "transform(" + x + ", " + e + " -> " + convert(e, *from.Elem, *to.Elem) + ")"
	case types.Map:
		entry := "struct(" + convert(e+".key", *from.Key, *to.Key) + ", " + convert(e+".value", *from.Elem, *to.Elem) + ")"
		return "map_from_entries(transform(map_entries(" + x + "), " + e + " -> " + entry + "))"
	default:
		sources, _ := plan.FieldSources(from, to, byName)
		fields := p.namedStruct(to, func(i int) text {
			if sources[i] < 0 {
				return p.literal(types.NullOf(to.Fields[i].Type), false)
			}
			source := from.Fields[sources[i]]
			return text{convert(x+"."+Name(source.Name), source.Type, to.Fields[i].Type), atom}
		})
		return "if(" + x + " IS NULL, NULL, " + fields.sql + ")"
	}
}
