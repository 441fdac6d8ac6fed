package write

import (
	"fmt"
	"slices"
	"strconv"

	"deltad/exec/internal/table"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Origins says of the columns in a plan what they are computed from. It lacks those that are read from tables.
type Origins map[*plan.Column]plan.Expr

// OriginsOf returns the origins of the columns in a plan. The first row stands for VALUES, and the left side for a set operation.
func OriginsOf(root plan.Node) Origins {
	origins := Origins{}
	origins.add(root, map[*plan.CTE]bool{})
	return origins
}

func (o Origins) add(root plan.Node, seen map[*plan.CTE]bool) {
	pass := func(cols, from []*plan.Column) {
		for i, c := range cols {
			o[c] = plan.RefTo(from[i])
		}
	}
	measure := func(measures []*plan.Measure) {
		for _, m := range measures {
			o[m.Column] = m.Call
		}
	}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Project:
			for _, out := range n.Outputs {
				if ref, ok := out.Expr.(*plan.Ref); !ok || ref.Column != out.Column {
					o[out.Column] = out.Expr
				}
			}
		case *plan.Values:
			for i := 0; len(n.Rows) > 0 && i < len(n.Cols); i++ {
				o[n.Cols[i]] = n.Rows[0][i]
			}
		case *plan.SetOp:
			pass(n.Cols, n.Left.Columns())
		case *plan.CTERef:
			pass(n.Cols, n.CTE.Query.Columns())
			if !seen[n.CTE] { // a statement's own WITH lies outside the plan of its rows
				seen[n.CTE] = true
				o.add(n.CTE.Query, seen)
			}
		case *plan.Aggregate:
			measure(n.Measures)
		case *plan.Window:
			measure(n.Measures)
		}
	})
}

// Sized reports whether a column's decimals have the digits that a table or a cast gave them.
func (o Origins) Sized(c *plan.Column) bool {
	for range len(o) { // a recursive query may lead in a circle
		switch e := o[c].(type) {
		case nil, *plan.Field:
			return true
		case *plan.Ref:
			c = e.Column
		case *plan.Cast:
			return !e.Implicit
		case *plan.Const:
			literal, err := types.Parse(e.Value.Decimal.StringFixed(int32(e.Type().Scale)), types.BareDecimal(), nil)
			return !e.Adapted && (err != nil || !literal.Type.Equal(e.Type()))
		default:
			return false
		}
	}
	return true
}

// computed reports whether a number is the result of arithmetic, whose last digits no client chose.
func (o Origins) computed(e plan.Expr, seen map[*plan.Column]bool) (found bool) {
	plan.WalkAll(e, func(e plan.Expr) {
		switch e := e.(type) {
		case *plan.Call:
			found = found || slices.Contains(arithmetic, e.Name) && e.Result.IsNumeric()
		case *plan.Ref:
			if origin := o[e.Column]; origin != nil && !seen[e.Column] {
				seen[e.Column] = true
				found = found || o.computed(origin, seen)
			}
		}
	})
	return found
}

// arithmetic names the functions that make more decimals than their arguments have.
var arithmetic = []string{
	"*", "/", "^", "avg", "mean", "power", "pow", "sqrt", "exp", "ln", "log", "log10", "try_divide", "try_multiply", "try_avg",
	"stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp",
}

// keepExact returns the variants of some rows, in which a cast that would round a given value for a column of an Exact
// type fails instead. It changes the casts in VALUES lists likewise.
func (d *Definition) keepExact(rows Rows) (_ []Variant, err error) {
	if !slices.ContainsFunc(d.Columns, func(c table.Column) bool { return c.SQL.Holds(isExact) }) {
		return rows.Variants, nil
	}
	origins := OriginsOf(rows.Input)
	guard := func(values []plan.Expr) {
		for i, e := range values {
			if c, ok := e.(*plan.Cast); ok && err == nil && c.Assign && c.To.Holds(isExact) && !origins.computed(c, map[*plan.Column]bool{}) {
				values[i], err = d.exactly(c)
			}
		}
	}
	plan.Walk(rows.Input, func(n plan.Node) {
		if values, ok := n.(*plan.Values); ok {
			for _, row := range values.Rows {
				guard(row)
			}
		}
	})
	variants := slices.Clone(rows.Variants)
	for i := range variants {
		variants[i].Values = slices.Clone(variants[i].Values)
		guard(variants[i].Values)
	}
	return variants, err
}

func isExact(t types.Type) bool { return t.Exact }

func (d *Definition) exactly(c *plan.Cast) (plan.Expr, error) {
	inexact := types.Inexact(table.Innermost(c.To))
	inexact.Table, inexact.Column = d.ShortName(), c.Column
	if given, ok := c.Operand.(*plan.Const); ok && given.Type().IsFloat() {
		const floatDigits = 15 // all that PostgreSQL takes from one
		_, err := types.Parse(strconv.FormatFloat(given.Value.Float, 'g', floatDigits, 64), c.To, nil)
		return c, err
	}
	value := &plan.Column{Type: c.Operand.Type()}
	rounds, err := Rounds(d.env().Binder(), plan.RefTo(value), c.To)
	if rounds == nil || err != nil {
		return c, err
	}
	cast := *c
	cast.Operand = plan.RefTo(value)
	return &plan.Let{Column: value, Value: c.Operand, Body: failIf(rounds, inexact, &cast)}, nil
}

// Rounds returns the condition that a value has more decimals than an Exact type keeps, or nil if it cannot have.
func Rounds(b *bind.Binder, value plan.Expr, to types.Type) (plan.Expr, error) {
	switch from := value.Type(); {
	case from.Kind == types.Array && to.Kind == types.Array:
		element := &plan.Column{Name: "element", Type: *from.Elem}
		rounds, err := Rounds(b, plan.RefTo(element), *to.Elem)
		if rounds == nil || err != nil {
			return nil, err
		}
		return b.Call("exists", value, &plan.Lambda{Params: []*plan.Column{element}, Body: rounds})
	case !to.Exact:
	case from.IsString():
		return b.Call("regexp_like", value, plan.Constant(types.TextValue(fmt.Sprintf(`[.][0-9]{%d,}[1-9]`, to.Scale))))
	case from.Kind == types.Decimal && from.Scale > to.Scale:
		kept, err := b.Cast(value, types.DecimalOf(to.Precision, to.Scale))
		if err == nil {
			kept, err = b.Cast(kept, from)
		}
		return &plan.Compare{Op: plan.NotEqual, Left: kept, Right: value}, err
	}
	return nil, nil
}
