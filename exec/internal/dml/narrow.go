package dml

import (
	"context"
	"slices"

	"deltad/exec/internal/run"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/write"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// maxListedKeys is how many keys are tested one by one against each file. Of more, only the range is.
const maxListedKeys = 1000

// joinKey says that a row of the target matches only if its column has one of the values that key takes over rows.
type joinKey struct {
	column, key plan.Expr
	rows        plan.Node
}

// narrow keeps the target's scan from the files that hold none of the keys that a condition joins it by. whole is the
// plan that is about to run, and other, which may be nil, is what the condition sees beside the target.
func (e *edit) narrow(ctx context.Context, ex *run.Execution, target *scan.Source, whole, other plan.Node, condition plan.Expr) {
	keys := joinKeys(target.Columns(), other, condition)
	if keys == nil || ex.HasLockedRows() { // a probe may look beneath those
		return
	}
	instance, err := ex.Instantiate(e.with(whole))
	if err != nil {
		return // the statement says so itself
	}
	// So that the files of the other tables are chosen for the statement, not for a probe.
	if _, err := ex.Scans.Choose(ctx, instance); err != nil {
		return
	}
	for _, k := range keys {
		if len(target.Files) < 2 {
			return
		}
		// A probe that fails settles nothing: the statement may never evaluate what failed, and otherwise says so itself.
		if within, err := e.probe(ctx, ex, k); err == nil {
			ex.Scans.Narrow(ctx, target, within)
		}
	}
}

// probe returns a condition on the target alone that every match satisfies.
func (e *edit) probe(ctx context.Context, ex *run.Execution, k joinKey) (plan.Expr, error) {
	key := plan.Computed("key", k.key)
	keys := &plan.Filter{
		Input:     &plan.Project{Input: k.rows, Outputs: []plan.Output{key}},
		Condition: &plan.IsNull{Operand: plan.RefTo(key.Column), Not: true},
	}
	summary := &plan.Aggregate{Input: keys, Measures: []*plan.Measure{
		plan.Counter("count", nil), write.Extreme("min", key.Column), write.Extreme("max", key.Column),
	}}
	rows, err := ex.All(ctx, e.with(summary))
	if err != nil {
		return nil, err
	}
	count, least, most := rows[0][0].Int, rows[0][1], rows[0][2]
	if count == 0 {
		return &plan.InList{Operand: k.column}, nil
	}
	within := &plan.And{Terms: []plan.Expr{
		&plan.Compare{Op: plan.GreaterOrEqual, Left: k.column, Right: plan.Constant(least)},
		&plan.Compare{Op: plan.LessOrEqual, Left: k.column, Right: plan.Constant(most)},
	}}
	if count == 1 || count > maxListedKeys {
		return within, nil
	}
	rows, err = ex.All(ctx, e.with(keys))
	listed := &plan.InList{Operand: k.column}
	for _, row := range rows {
		listed.List = append(listed.List, plan.Constant(row[0]))
	}
	within.Terms = append(within.Terms, listed)
	return within, err
}

// joinKeys finds the equalities in a condition between a column of the target and other rows, or those of IN or EXISTS.
func joinKeys(target []*plan.Column, other plan.Node, condition plan.Expr) (keys []joinKey) {
	add := func(column, key plan.Expr, rows plan.Node) {
		if rows == nil || !isKeyColumn(column, target) || column.Type().Kind != key.Type().Kind || !isOver(key, rows) ||
			len(write.Uses(&plan.Subquery{Query: rows}, target)) > 0 {
			return
		}
		if rows, key = steadyKeys(rows, key); rows != nil {
			keys = append(keys, joinKey{column, key, rows})
		}
	}
	switch c := condition.(type) {
	case *plan.And:
		for _, term := range c.Terms {
			keys = append(keys, joinKeys(target, other, term)...)
		}
	case *plan.Compare:
		if c.Op == plan.Equal {
			add(c.Left, c.Right, other)
			add(c.Right, c.Left, other)
		}
	case *plan.Subquery:
		if c.Kind == plan.AnySubquery && c.Op == plan.Equal {
			for i, operand := range c.Operands {
				add(operand, plan.RefTo(c.Query.Columns()[i]), c.Query)
			}
		} else if selected, ok := c.Query.(*plan.Project); ok && c.Kind == plan.ExistsSubquery {
			if where, ok := selected.Input.(*plan.Filter); ok {
				return joinKeys(target, where.Input, where.Condition)
			}
		}
	}
	return keys
}

// isKeyColumn is true for a column of the target, perhaps cast, whose values the engine and the log order alike.
func isKeyColumn(e plan.Expr, target []*plan.Column) bool {
	t := e.Type()
	ordered := []types.Kind{types.Decimal, types.Text, types.Varchar, types.UUID, types.Date, types.Timestamp, types.TimestampTZ}
	if cast, ok := e.(*plan.Cast); ok {
		e = cast.Operand
	}
	ref, ok := e.(*plan.Ref)
	return ok && slices.Contains(target, ref.Column) && (t.IsInteger() || slices.Contains(ordered, t.Kind))
}

// isOver reports whether an expression depends on a row of a plan, and on nothing else.
func isOver(e plan.Expr, rows plan.Node) bool {
	cols := rows.Columns()
	return len(write.Uses(e, cols)) > 0 && !plan.Volatile(e) && !plan.HasSubquery(e) && !plan.Holds(e, func(e plan.Expr) bool {
		ref, ok := e.(*plan.Ref)
		return ok && !slices.Contains(cols, ref.Column)
	})
}

// steadyKeys returns rows and a key that have every value which a key can take in any run of a plan, or nil. Which rows
// pass a LIMIT or a test of row_number can differ between the probe and the statement, so it looks beneath those.
func steadyKeys(rows plan.Node, key plan.Expr) (plan.Node, plan.Expr) {
	if isSteady(rows) {
		return rows, key
	}
	var input plan.Node
	var outputs []plan.Output
	switch n := rows.(type) {
	case *plan.With:
		if input, key = steadyKeys(n.Input, key); input == nil {
			return nil, nil
		}
		return &plan.With{Tables: n.Tables, Input: input}, key
	case *plan.Project:
		input, outputs = n.Input, n.Outputs
	case *plan.Filter, *plan.Sort, *plan.Limit, *plan.Window:
		input = plan.Inputs(n)[0]
	case *plan.Aggregate:
		if n.Sets == nil {
			input = n.Input
		}
	case *plan.CTERef:
		if !n.CTE.Recursive {
			input = n.CTE.Query
			for i, c := range n.Cols {
				outputs = append(outputs, plan.Output{Column: c, Expr: plan.RefTo(input.Columns()[i])})
			}
		}
	}
	key = plan.Rewrite(key, func(e plan.Expr) plan.Expr {
		for _, o := range outputs {
			if ref, ok := e.(*plan.Ref); ok && ref.Column == o.Column {
				return o.Expr
			}
		}
		return nil
	})
	if input == nil || !isOver(key, input) {
		return nil, nil
	}
	return steadyKeys(input, key)
}

// isSteady reports whether a plan is sure to yield the same rows each time.
func isSteady(rows plan.Node) bool {
	steady := true
	plan.Walk(rows, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan, *plan.Values, *plan.Stored, *plan.Project, *plan.Filter, *plan.Sort, *plan.Join, *plan.SetOp, *plan.Unnest, *plan.With, *plan.Barrier:
		case *plan.CTERef:
			steady = steady && !n.CTE.Recursive && isSteady(n.CTE.Query)
		default:
			steady = false
		}
	})
	plan.WalkNodeExprs(rows, func(e plan.Expr) {
		call, _ := e.(*plan.Call)
		sub, _ := e.(*plan.Subquery)
		steady = steady && (call == nil || !call.Volatile) && (sub == nil || sub.Kind != plan.ArraySubquery)
	})
	return steady
}
