package run

import (
	"context"
	"slices"

	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

func (ex *Execution) sliceBytes() int64 { return 2 * ex.Server.DuckDB.RowGroupBytes() }

// top is what a plan does with the rows of its last sort, join or window.
type top struct {
	ctes  []*plan.CTE
	limit *plan.Limit // or nil
	steps []plan.Node // projections and filters, from the root down
}

// takeApart returns the top of a plan, and the node beneath it.
func takeApart(n plan.Node) (t top, _ plan.Node) {
	for !slices.ContainsFunc(plan.Exprs(n), plan.HasSubquery) { // each slice would run a subquery anew
		switch node := n.(type) {
		case *plan.With:
			t.ctes, n = append(t.ctes, node.Tables...), node.Input
		case *plan.Project:
			t.steps, n = append(t.steps, n), node.Input
		case *plan.Filter:
			if t.limit != nil {
				return t, n
			}
			t.steps, n = append(t.steps, n), node.Input
		case *plan.Limit:
			if t.limit != nil {
				return t, n
			}
			t.limit, n = node, node.Input
		default:
			return t, n
		}
	}
	return t, nil
}

func (t top) with(n plan.Node) plan.Node {
	if t.ctes == nil {
		return n
	}
	return &plan.With{Tables: t.ctes, Input: n}
}

// over applies the steps to other rows.
func (t top) over(n plan.Node) plan.Node {
	for _, step := range slices.Backward(t.steps) {
		switch step := step.(type) {
		case *plan.Project:
			n = &plan.Project{Input: n, Outputs: step.Outputs}
		case *plan.Filter:
			n = &plan.Filter{Input: n, Condition: step.Condition}
		}
	}
	return n
}

// sliced returns plans whose rows, one plan after the other, are those of a plan that has failed. Where that is of no
// help, or the plan may have had effects, it returns the failure.
func (ex *Execution) sliced(ctx context.Context, n plan.Node, failure error) (parts []plan.Node, err error) {
	if !sqlerr.Is(failure, sqlerr.OutOfMemory) || ex.callsBack() {
		return nil, failure
	}
	t, last := takeApart(n)
	switch last := last.(type) {
	case *plan.Sort:
		parts, err = ex.sliceSort(ctx, t, last)
	case *plan.Join:
		parts, err = ex.sliceJoin(ctx, t, last)
	case *plan.Window:
		parts, err = ex.sliceWindow(ctx, t, last)
	}
	if parts == nil && err == nil {
		return nil, failure
	}
	return parts, err
}

// storeSlices is store for a plan that has failed.
func (ex *Execution) storeSlices(ctx context.Context, n plan.Node, failure error) (stored *plan.Stored, _ error) {
	parts, err := ex.sliced(ctx, n, failure)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		sql, err := ex.Print(ctx, part)
		if err != nil {
			return nil, err
		}
		var more int64
		if stored == nil {
			stored, _, err = ex.store(ctx, sql, n)
		} else {
			more, err = ex.engine.Exec(ctx, duckdb.Insert(stored.Name, sql))
		}
		if err != nil {
			return nil, err
		}
		stored.Rows += more
	}
	return stored, nil
}

// stream starts a plan, and turns to slices if it runs out of memory before the first row.
func (ex *Execution) stream(ctx context.Context, n plan.Node) (Stream, error) {
	var parts []plan.Node
	rows, err := ex.Query(ctx, n)
	retry := func(ctx context.Context, err error) error {
		if err != nil {
			rows = nil
			parts, err = ex.sliced(ctx, n, err)
		}
		return err
	}
	fresh := err == nil
	if err = retry(ctx, err); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (batch *engine.Batch, err error) {
		if rows != nil {
			if batch, err = rows.Next(ctx); fresh {
				fresh = false
				err = retry(ctx, err)
			}
		}
		for batch == nil && err == nil && len(parts) > 0 {
			if rows, err = ex.Query(ctx, parts[0]); err == nil {
				parts = parts[1:]
				batch, err = rows.Next(ctx)
			}
		}
		return batch, err
	}, nil
}
