package dml

import (
	"context"
	"slices"

	"deltad/exec/internal/run"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// bindReturning binds the RETURNING of an INSERT. It has the hidden column xmax, by which PostgreSQL's users tell the rows
// that an upsert inserted, where it is 0, from those that it updated.
func (ins *insert) bindReturning(ctx context.Context) (err error) {
	if len(ins.stmt.Returning) == 0 {
		return nil
	}
	cols := ins.pipeline.Columns
	returned := &plan.Values{Cols: cols}
	rows := &plan.Project{Input: returned, Outputs: plan.Keep(cols)}
	var xmax *plan.Column
	use := func() *plan.Column {
		if xmax != nil {
			return xmax
		}
		xmax = run.Col("xmax", types.BigInt)
		output := xmaxOutput(xmax, false)
		if clause := ins.stmt.OnConflict; clause != nil && clause.Set != nil {
			ins.xmax, output.Expr = xmax, plan.RefTo(xmax)
			returned.Cols = ins.withXmax(cols)
		}
		rows.Outputs = append(rows.Outputs, output)
		return xmax
	}
	relation, err := ins.seen(ctx, rows, cols)
	if err != nil {
		return err
	} else if relation.Node == plan.Node(rows) { // what views and masks add would not pass it on
		relation.Hidden = bind.OneHidden("xmax", use)
	}
	ins.returned = returned
	ins.returning, err = ins.b.Select(ctx, relation.Node, bind.NewScope(relation, ins.name.Alias), ins.stmt.Returning)
	return err
}

func xmaxOutput(xmax *plan.Column, updated bool) plan.Output {
	var value int64
	if updated {
		value = 1
	}
	return plan.Output{Column: xmax, Expr: plan.Constant(types.BigIntValue(value))}
}

// withXmax returns cols, and then xmax if the rows must bring it.
func (ins *insert) withXmax(cols []*plan.Column) []*plan.Column {
	if ins.xmax == nil {
		return cols
	}
	return append(slices.Clip(cols), ins.xmax)
}

// marked gives xmax, if they must bring it, to rows that were all inserted or all updated.
func (ins *insert) marked(rows plan.Node, updated bool) plan.Node {
	if ins.xmax == nil {
		return rows
	}
	return plan.Extend(rows, xmaxOutput(ins.xmax, updated))
}
