package spark

import (
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// frameless are the window functions for which Spark refuses a frame, where PostgreSQL ignores it.
var frameless = strings.Fields("row_number rank dense_rank percent_rank cume_dist ntile lag lead")

// measure prints an aggregate or a window function as an item of a select list.
func (p *printer) measure(m *plan.Measure) string {
	if m.Call.Name == "grouping" { // Spark's takes one key
		bits := "0"
		for _, key := range m.Call.Args {
			bits = "(" + bits + ") * 2 + grouping(" + p.expr(key).sql + ")"
		}
		return bits + " AS " + p.name(m.Column)
	}
	template, opening, closing := p.template(m.Call), "(", ")"
	if m.Distinct {
		p.checkGrouped(m.Call.Args)
		opening += "DISTINCT "
	}
	switch {
	case m.OrderBy == nil:
	case strings.Contains(template, "WITHIN GROUP"):
		closing = "ORDER BY " + p.sortKeys(m.OrderBy) + ")"
	case strings.HasPrefix(template, "listagg{"):
		closing += " WITHIN GROUP (ORDER BY " + p.sortKeys(m.OrderBy) + ")"
	default:
		p.refuse("ORDER BY within %s", m.Call.Name)
	}
	if m.Filter != nil && m.Over != nil {
		p.refuse("FILTER in a window function")
	} else if m.Filter != nil {
		closing += " FILTER (WHERE " + p.expr(m.Filter).sql + ")"
	}
	if m.IgnoreNulls {
		closing += " IGNORE NULLS"
	}
	if m.Over != nil {
		closing += " OVER (" + p.over(m.Over, !slices.Contains(frameless, m.Call.Name)) + ")"
	}
	braces := strings.NewReplacer("{", opening, "}", closing)
	var sql strings.Builder
	for _, piece := range plan.Expand(template, len(m.Call.Args)) {
		if piece.Arg < 0 {
			sql.WriteString(braces.Replace(piece.Text))
		} else {
			sql.WriteString(p.expr(m.Call.Args[piece.Arg]).at(atom))
		}
	}
	return p.as(sql.String(), m.Column.Type) + " AS " + p.name(m.Column)
}

// total is measure over all rows, where no key is grouped by.
func (p *printer) total(m *plan.Measure) string {
	if m.Call.Name == "grouping" {
		return strconv.Itoa(1<<len(m.Call.Args)-1) + " AS " + p.name(m.Column)
	}
	return p.measure(m)
}

func (p *printer) over(o *plan.Over, framed bool) string {
	var sql string
	if len(o.PartitionBy) > 0 {
		p.checkGrouped(o.PartitionBy)
		sql = "PARTITION BY " + p.list(o.PartitionBy, ", ", orLevel) + " "
	}
	if len(o.OrderBy) == 0 {
		sql += "ORDER BY true" // Spark demands an order, and under this one all rows are peers
	} else {
		sql += "ORDER BY " + p.sortKeys(o.OrderBy)
	}
	switch f := o.Frame; {
	case f == nil || !framed:
		return sql
	case f.Unit == ast.FrameGroups || f.Exclude != 0:
		return p.refuse("a window frame with GROUPS or EXCLUDE").sql
	case f.Unit == ast.FrameRows:
		return sql + " ROWS BETWEEN " + p.frameEnd(f.Start, true) + " AND " + p.frameEnd(f.End, true)
	default:
		return sql + " RANGE BETWEEN " + p.frameEnd(f.Start, false) + " AND " + p.frameEnd(f.End, false)
	}
}

func (p *printer) frameEnd(b plan.Bound, inRows bool) string {
	words := [...]string{
		ast.UnboundedPreceding: "UNBOUNDED PRECEDING", ast.Preceding: " PRECEDING", ast.CurrentRow: "CURRENT ROW",
		ast.Following: " FOLLOWING", ast.UnboundedFollowing: "UNBOUNDED FOLLOWING",
	}[b.Kind]
	switch {
	case b.Offset == nil:
		return words
	case inRows:
		return p.as(p.expr(b.Offset).sql, types.Of(types.Int)) + words
	}
	return p.expr(b.Offset).at(atom) + words
}

func (p *printer) sortKeys(keys []plan.SortKey) string {
	return commas(keys, func(k plan.SortKey) string {
		p.checkOrdered(k.Expr.Type())
		sql := p.expr(k.Expr).sql
		if k.Desc {
			sql += " DESC"
		}
		if k.NullsFirst {
			return sql + " NULLS FIRST"
		}
		return sql + " NULLS LAST"
	})
}

// checkOrdered refuses the types that Spark sorts otherwise: it puts the NULLs within a value first, and jsonb is text to it.
func (p *printer) checkOrdered(t types.Type) {
	if t.Holds(types.Type.IsTextual) || p.query != nil && (t.IsNested() || t.Kind == types.JSONB || mixedChar(t)) {
		p.refuse("ordering values of type %s", t.Name())
	}
}

// mixedChar reports whether equal values of a type may differ in their padding.
func mixedChar(t types.Type) bool { return t.Kind == types.Char && t.Length == 0 }

func isCitext(t types.Type) bool { return t.Kind == types.Citext }

// checkEquated refuses jsonb, in which 1 equals 1.0, CHARs of mixed lengths and CITEXT.
func (p *printer) checkEquated(t types.Type) {
	if t.Holds(isCitext) || p.query != nil && t.Holds(func(t types.Type) bool { return t.Kind == types.JSONB || mixedChar(t) }) {
		p.refuse("comparing values of type %s", t.Name())
	}
}

func (p *printer) checkGrouped(keys []plan.Expr) {
	for _, key := range keys {
		p.checkEquated(key.Type())
	}
}

// checkCompared is checkOrdered for the functions that put their arguments in order.
func (p *printer) checkCompared(e *plan.Call) {
	for _, arg := range e.Args {
		if arg.Type().Holds(isCitext) && e.Name != "coalesce" {
			p.refuse("%s of type %s", e.Name, arg.Type().Name())
		}
	}
	switch e.Name {
	case "min", "max", "greatest", "least":
		p.checkOrdered(e.Args[0].Type())
	case "min_by", "max_by":
		p.checkOrdered(e.Args[1].Type())
	case "array_min", "array_max", "sort_array", "array_sort":
		if _, byLambda := e.Args[len(e.Args)-1].(*plan.Lambda); !byLambda && e.Args[0].Type().Elem != nil {
			p.checkOrdered(*e.Args[0].Type().Elem)
		}
	}
}
