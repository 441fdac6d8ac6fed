package incremental

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Net returns the rows of a change without those that both come and go. A last column is true for those that come.
func Net(c Change) plan.Node {
	all := signed(c)
	cols, comes := all.Columns(), last(all)
	rows, keys := identified(all, cols[:len(cols)-1])
	opposed := func(filter plan.Expr) *plan.Measure {
		m := plan.Counter("count", &plan.Over{PartitionBy: plan.Refs(keys)})
		m.Filter = filter
		return m
	}
	coming, going := opposed(plan.RefTo(comes)), opposed(&plan.Not{Operand: plan.RefTo(comes)})
	turn := plan.Counter("row_number", &plan.Over{PartitionBy: plan.Refs(append(keys, comes))})
	unmatched := &plan.Compare{Op: plan.Greater, Left: plan.RefTo(turn.Column), Right: when(plan.RefTo(comes), plan.RefTo(going.Column), plan.RefTo(coming.Column))}
	return plan.Pick(&plan.Filter{Input: &plan.Window{Input: rows, Measures: []*plan.Measure{coming, going, turn}}, Condition: unmatched}, cols...)
}

// Side returns the rows of Net that come, or those that go.
func Side(net plan.Node, comes bool) plan.Node {
	cols := net.Columns()
	condition := &plan.Compare{Op: plan.Equal, Left: plan.RefTo(last(net)), Right: plan.Constant(types.BoolValue(comes))}
	return plan.Under(&plan.Filter{Input: net, Condition: condition}, plan.Like(cols[:len(cols)-1]))
}

// Matching returns for each wanted row one of rows, if there is one left, that has just its values in some columns.
func Matching(rows plan.Node, cols []*plan.Column, wanted plan.Node) plan.Node {
	rows, keys := identified(rows, cols)
	wanted, wantedKeys := identified(wanted, wanted.Columns())
	counted, count := plan.CountRows(wanted, wantedKeys...)
	numbered, turn := plan.NumberRows(&plan.Join{Kind: ast.InnerJoin, Left: rows, Right: counted, On: alike(keys, wantedKeys)}, keys...)
	return &plan.Filter{Input: numbered, Condition: &plan.Compare{Op: plan.LessOrEqual, Left: plan.RefTo(turn), Right: plan.RefTo(count)}}
}

// identified adds columns that are equal only where some others are the very same, as 0 and -0, or a day and 24 hours, are not.
func identified(rows plan.Node, cols []*plan.Column) (_ plan.Node, keys []*plan.Column) {
	var texts []plan.Output
	for _, c := range cols {
		if t := c.Type; !isPlain(t) || t.IsNested() || t.Kind == types.Real || t.Kind == types.Double || isText(t) || slices.Contains(keys, c) {
			texts = append(texts, plan.Computed(c.Name, &plan.Call{Args: []plan.Expr{plan.RefTo(c)}, Result: types.Of(types.Text), DuckDB: "CAST($1 AS VARCHAR)"}))
			c = texts[len(texts)-1].Column
		}
		keys = append(keys, c)
	}
	return plan.Extend(rows, texts...), keys
}
