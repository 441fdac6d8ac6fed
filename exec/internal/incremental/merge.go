package incremental

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Steps returns the partial aggregates of the rows that come and go, with a last column that is true for the former. It is
// nil if there are none. Loses tells that a group may lose what cannot be subtracted.
func (g *Grouping) Steps() (steps plan.Node, loses bool) {
	change := g.q.change(g.from).each(func(rows plan.Node) plan.Node { return g.q.finish(g.over(rows)) })
	loses = change.Removed != nil && slices.ContainsFunc(g.partials, func(p *plan.Measure) bool { return !subtracts(p) })
	return signed(change), loses
}

// NoSteps is Steps for no rows.
func (g *Grouping) NoSteps() plan.Node {
	return withFlag(g.q.finish(g.over(&plan.Values{Cols: g.from.Columns()})), true)
}

func signed(c Change) plan.Node {
	return plan.UnionAll(withFlag(c.Added, true), withFlag(c.Removed, false))
}

func withFlag(rows plan.Node, value bool) plan.Node {
	if rows == nil {
		return nil
	}
	return plan.Extend(rows, plan.Computed("comes", plan.Constant(types.BoolValue(value))))
}

func last(rows plan.Node) *plan.Column { return rows.Columns()[len(rows.Columns())-1] }

// subtracts is false for the least and the greatest, and for a sum of floats, which would keep the errors of rounding.
func subtracts(p *plan.Measure) bool {
	return p.Call.Name == "count" || p.Call.Name == "sum" && p.Column.Type.Kind == types.Decimal
}

// Touched returns the rows of the state whose groups are among some steps.
func (g *Grouping) Touched(state, steps plan.Node) plan.Node {
	return &plan.Join{Kind: ast.SemiJoin, Left: state, Right: steps, On: alike(state.Columns()[:len(g.keys)], steps.Columns())}
}

// alike is the condition that some columns equal the first of others, or are NULL as they are.
func alike(left, right []*plan.Column) plan.Expr {
	and := &plan.And{Terms: []plan.Expr{plan.Constant(types.BoolValue(true))}}
	for i, c := range left {
		and.Terms = append(and.Terms, &plan.Compare{Op: plan.NotDistinct, Left: plan.RefTo(c), Right: plan.RefTo(right[i])})
	}
	return and
}

// Merged returns the groups of some rows of the state and some steps. A last column is true for those that must be made anew.
func (g *Grouping) Merged(state, steps plan.Node) plan.Node {
	all := plan.UnionAll(withFlag(g.typed(state), true), steps)
	cols, comes := all.Columns(), plan.RefTo(last(all))
	merged := &plan.Aggregate{Input: all, Keys: cols[:len(g.keys)]}
	measure := func(name string, arg, filter plan.Expr) *plan.Column {
		m := &plan.Measure{
			Column: &plan.Column{Name: name, Type: arg.Type()}, Filter: filter,
			Call: &plan.Call{Name: name, Args: []plan.Expr{arg}, Result: arg.Type(), DuckDB: name + "{$1}"},
		}
		merged.Measures = append(merged.Measures, m)
		return m.Column
	}
	outputs, lost := plan.Keep(merged.Keys), &plan.Or{}
	for i, p := range g.partials {
		value := plan.RefTo(cols[len(g.keys)+i])
		var total plan.Expr
		if subtracts(p) {
			total = plan.RefTo(measure("sum", when(comes, value, &plan.Call{Args: []plan.Expr{value}, Result: value.Type(), DuckDB: "-($1)"}), nil))
		} else {
			total = plan.RefTo(measure(p.Call.Name, value, comes))
			gone := plan.RefTo(measure(p.Call.Name, value, &plan.Not{Operand: comes}))
			if op, ordered := map[string]plan.CompareOp{"min": plan.LessOrEqual, "max": plan.GreaterOrEqual}[p.Call.Name]; ordered {
				lost.Terms = append(lost.Terms, &plan.Compare{Op: op, Left: gone, Right: total})
			} else {
				lost.Terms = append(lost.Terms, &plan.IsNull{Operand: gone, Not: true})
			}
		}
		if p.Call.Name == "sum" {
			total = when(positive(outputs[len(outputs)-1].Expr), total, plan.Constant(types.NullOf(total.Type())))
		}
		outputs = append(outputs, plan.Computed(p.Call.Name, total))
	}
	no := plan.Constant(types.BoolValue(false))
	lost.Terms = append(lost.Terms, no)
	var rows plan.Node = &plan.Project{Input: merged, Outputs: append(outputs, plan.Computed("stale", when(lost, plan.Constant(types.BoolValue(true)), no)))}
	if len(g.keys) > 0 { // without keys the one group stays, even empty
		rows = &plan.Filter{Input: rows, Condition: plan.Above(outputs[len(g.keys)].Column, 0)}
	}
	return rows
}

func when(condition, then, otherwise plan.Expr) plan.Expr {
	return &plan.Case{Whens: []plan.When{{Condition: condition, Result: then}}, Else: otherwise}
}

func positive(count plan.Expr) plan.Expr {
	return &plan.Compare{Op: plan.Greater, Left: count, Right: plan.Constant(types.BigIntValue(0))}
}

// Stale returns the merged groups that must be made anew.
func Stale(merged plan.Node) plan.Node {
	return &plan.Filter{Input: merged, Condition: plan.RefTo(last(merged))}
}

// Settled returns merged groups as rows of the state. With someStale they must be stored, and those are made from their rows.
func (g *Grouping) Settled(merged plan.Node, someStale bool) plan.Node {
	if !someStale {
		return plan.Under(merged, g.Columns())
	}
	stale := Stale(merged)
	anew := g.q.finish(g.over(&plan.Join{Kind: ast.SemiJoin, Left: g.from, Right: stale, On: alike(g.keys, stale.Columns())}))
	sound := &plan.Filter{Input: merged, Condition: &plan.Not{Operand: plan.RefTo(last(merged))}}
	return plan.Under(plan.UnionAll(g.typed(sound), anew), g.Columns())
}
