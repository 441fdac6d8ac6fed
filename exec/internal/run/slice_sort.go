package run

import (
	"context"
	"slices"
	"strconv"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
)

// sliceSort sorts only the keys, and cuts that order into slices that can be sorted whole.
func (ex *Execution) sliceSort(ctx context.Context, t top, sort *plan.Sort) (parts []plan.Node, _ error) {
	size := plan.Computed("size", duckdb.RowSize(sort.Columns()))
	numbered, number := plan.NumberRows(plan.Extend(sort.Input, size))
	rows, _, err := ex.Store(ctx, t.with(numbered))
	if err != nil {
		return nil, err
	}
	defer ex.Unstore(ctx, rows)

	// The number breaks ties, so that every sort of the rows agrees with this one.
	keys := append(slices.Clip(sort.Keys), plan.SortKey{Expr: plan.RefTo(number)})
	slice := plan.Counter("slice", &plan.Over{OrderBy: keys})
	slice.Call.Args = []plan.Expr{plan.RefTo(size.Column)}
	slice.Call.DuckDB = "CAST(sum{$1} // " + strconv.FormatInt(ex.sliceBytes(), 10) + " AS BIGINT)"
	var wanted plan.Node = rows
	if t.limit != nil {
		wanted = &plan.Limit{Input: &plan.Sort{Input: rows, Keys: keys}, Count: t.limit.Count, Offset: t.limit.Offset}
	}
	of := plan.Computed("of", plan.RefTo(number))
	places, _, err := ex.Store(ctx, &plan.Project{
		Input: &plan.Window{Input: wanted, Measures: []*plan.Measure{slice}}, Outputs: append(plan.Keep([]*plan.Column{slice.Column}), of),
	})
	if err != nil {
		return nil, err
	}
	defer ex.Unstore(ctx, places)
	used, err := ex.All(ctx, &plan.Sort{Input: &plan.Aggregate{Input: places, Keys: places.Cols[:1]}, Keys: []plan.SortKey{{Expr: plan.RefTo(slice.Column)}}})
	if err != nil {
		return nil, err
	}

	// Stored with its slice, a row's wide values are read only when that slice is.
	placed, _, err := ex.Store(ctx, &plan.Join{Kind: ast.InnerJoin, Left: rows, Right: places, On: plan.AllEqual([]*plan.Column{number}, places.Cols[1:])})
	if err != nil {
		return nil, err
	}
	for _, row := range used {
		within := &plan.Filter{Input: placed, Condition: plan.Is(slice.Column, int(row[0].Int))}
		parts = append(parts, t.over(plan.Pick(&plan.Sort{Input: within, Keys: keys}, sort.Columns()...)))
	}
	if parts == nil {
		parts = append(parts, t.over(plan.Pick(placed, sort.Columns()...)))
	}
	return parts, nil
}
