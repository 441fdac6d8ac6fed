package spark

import (
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

func (p *printer) typeName(t types.Type) string {
	switch t.Kind {
	case types.Array:
		return "ARRAY<" + p.typeName(*t.Elem) + ">"
	case types.Map:
		return "MAP<" + p.typeName(*t.Key) + ", " + p.typeName(*t.Elem) + ">"
	case types.Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = Name(f.Name) + ": " + p.typeName(f.Type)
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	case types.Varchar, types.Char:
		return "STRING"
	case types.UUID, types.JSON, types.JSONB, types.Unknown, types.Enumerated, types.Inet, types.Cidr, types.Citext, types.JSONPath, types.TSVector:
		if p.query != nil {
			return "STRING"
		}
		return p.refuse("a cast to %s", t.Name()).sql
	case types.Time, types.Interval, types.Reg:
		if t.Units.Given() {
			return strings.ToUpper(t.Spark())
		}
		return p.refuse("a cast to %s", t.Name()).sql
	default:
		return strings.ToUpper(t.Spark())
	}
}

// unwrap strips the casts that Spark makes by itself, with the same meaning.
func unwrap(e plan.Expr) plan.Expr {
	for {
		c, ok := e.(*plan.Cast)
		if !ok || !c.Implicit || !automatic(c.Operand.Type(), c.To, c) {
			return e
		}
		e = c.Operand
	}
}

// storedAsText reports whether Delta has the type as a string.
func storedAsText(t types.Type) bool {
	return t.Kind == types.UUID || t.Kind == types.JSON || t.Kind == types.JSONB
}

// lacksCast reports whether the casts of a type do more than Spark's would with what the type is stored as.
func lacksCast(t types.Type) bool { return t.Kind == types.Inet || t.Alias == types.Tid }

func automatic(from, to types.Type, c *plan.Cast) bool {
	switch {
	case from.Kind == types.Void:
		return true
	case from.IsString() && to.IsString():
		return from.Kind != types.Char || c.Dialect == ast.Spark
	case from.IsNumeric() && to.IsNumeric():
		return to.Kind == types.Double || from.IsInteger() && from.Kind < to.Kind ||
			from.Kind == types.Decimal && to.Kind == types.Decimal && from.Scale <= to.Scale
	case from.Kind == types.Interval && to.Kind == types.Interval:
		return true
	case from.IsMoment() && to.IsMoment():
		return !c.Assign
	case from.Kind == types.Array && to.Kind == types.Array:
		return automatic(*from.Elem, *to.Elem, c)
	}
	return from.IsString() && c.Assign && storedAsText(to)
}

func (p *printer) cast(c *plan.Cast) text {
	if from := c.Operand.Type(); from.Holds(lacksCast) || c.To.Holds(lacksCast) {
		return p.refuse("a cast from %s to %s", from.Name(), c.To.Name())
	}
	if p.query != nil {
		return p.exactCast(c)
	}
	if inner := unwrap(c); inner != plan.Expr(c) {
		return p.expr(inner)
	}
	from, to, operand := c.Operand.Type(), c.To, p.expr(c.Operand)
	apply := func(name string, more ...string) {
		operand = text{name + "(" + strings.Join(append([]string{operand.sql}, more...), ", ") + ")", atom}
	}
	if from.Kind == types.Struct && c.Assign {
		sources, _ := plan.FieldSources(from, to, true)
		for i, source := range sources {
			if source != i {
				return p.refuse("a struct whose fields are not those of the column, in their order,")
			}
		}
	}
	if from.Kind == types.Interval && to.IsString() && (!from.Units.Given() || c.Dialect == ast.Postgres) {
		return p.refuse("an interval as text")
	}
	if c.Dialect == ast.Postgres {
		switch {
		case to.IsInteger() && from.IsFloat():
			apply("rint")
		case to.IsInteger() && from.Kind == types.Decimal && from.Scale > 0:
			apply("round")
		case from.IsString() && mixedChar(to):
			return operand
		case from.Kind == types.Char && to.IsString():
			if apply("rtrim"); to.Length == 0 {
				return operand
			}
		case from.IsString() && to.Kind == types.Bool:
			operand = text{postgresBoolean(operand.sql), atom}
		case !sameInSpark(from, to, c):
			return p.refuse("PostgreSQL's cast from %s to %s", from.Name(), to.Name())
		}
	}
	word := "CAST("
	if c.Try {
		word = "TRY_CAST("
	}
	operand = text{word + operand.sql + " AS " + p.typeName(to) + ")", atom}
	if to.Length > 0 && c.Dialect == ast.Postgres && !c.Assign {
		if to.Kind == types.Char {
			apply("rpad", strconv.Itoa(to.Length), "' '")
		} else {
			apply("left", strconv.Itoa(to.Length))
		}
	}
	return operand
}

// postgresBoolean respells the words for true and false that only PostgreSQL has.
func postgresBoolean(x string) string {
	return "regexp_replace(regexp_replace(" + x + ", '(?i)^ *(on|tru?|ye) *$', 'true'), '(?i)^ *(off?|fa|fals?) *$', 'false')"
}

// sameInSpark reports whether Spark's cast gives what PostgreSQL's does.
func sameInSpark(from, to types.Type, c *plan.Cast) bool {
	switch {
	case to.IsString() && c.Dialect == ast.Postgres:
		return !from.IsFloat() && !from.IsNested() && from.Kind != types.TimestampTZ && from.Kind != types.Binary
	case from.IsString():
		return !to.IsNested() && (to.Kind != types.Binary || c.Dialect == ast.Spark)
	case storedAsText(from), from.IsTextual():
		return to.IsString()
	case from.Kind == types.Struct && to.Kind == types.Struct:
		for i, f := range from.Fields {
			if !partSameInSpark(f.Type, to.Fields[i].Type, c) {
				return false
			}
		}
	case from.IsNested() && from.Kind == to.Kind:
		return partSameInSpark(*from.Elem, *to.Elem, c) && (from.Key == nil || partSameInSpark(*from.Key, *to.Key, c))
	}
	return true
}

// partSameInSpark also rules out what cast mends for a whole value but cannot within one.
func partSameInSpark(from, to types.Type, c *plan.Cast) bool {
	rounds := to.IsInteger() && (from.IsFloat() || from.Scale > 0)
	return !rounds && (to.Length == 0 || c.Assign) && sameInSpark(from, to, c)
}
