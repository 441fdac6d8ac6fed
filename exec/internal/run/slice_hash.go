package run

import (
	"context"
	"slices"
	"strconv"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// buckets is how many classes keys are hashed into. A slice is a range of them.
const buckets = 1 << 12

// sliceJoin partitions both inputs by the hash of the keys, so that rows which match are in the same slice. It returns nil
// for a join without keys.
func (ex *Execution) sliceJoin(ctx context.Context, t top, join *plan.Join) (parts []plan.Node, _ error) {
	keys := equalKeys(join, join.On)
	if len(t.steps) > 0 && (join.Kind == ast.InnerJoin || join.Kind == ast.CrossJoin) {
		if where, ok := t.steps[len(t.steps)-1].(*plan.Filter); ok {
			keys = append(keys, equalKeys(join, where.Condition)...)
		}
	}
	lateral := false
	plan.WalkNodeExprs(join.Right, func(e plan.Expr) { lateral = lateral || refersTo(e, join.Left.Columns()) })
	if keys == nil || lateral || t.limit != nil || !sharesNoCTE(join) {
		return nil, nil
	}
	partitions, err := ex.partitionByHash(ctx, t, []plan.Node{join.Left, join.Right}, keys)
	for _, sides := range partitions {
		parts = append(parts, t.over(&plan.Join{Kind: join.Kind, Left: sides[0], Right: sides[1], On: join.On}))
	}
	return parts, err
}

// sliceWindow keeps each partition in one slice. It returns nil if the measures have no key in common.
func (ex *Execution) sliceWindow(ctx context.Context, t top, window *plan.Window) (parts []plan.Node, _ error) {
	var keys [][]plan.Expr
	for _, key := range window.Measures[0].Over.PartitionBy {
		lacks := func(m *plan.Measure) bool {
			return !slices.ContainsFunc(m.Over.PartitionBy, func(e plan.Expr) bool { return plan.Same(e, key) })
		}
		if hashAlike(key.Type(), key.Type()) && dependsOnlyOn(key, window.Input) && !slices.ContainsFunc(window.Measures, lacks) {
			keys = append(keys, []plan.Expr{key})
		}
	}
	if keys == nil || t.limit != nil {
		return nil, nil
	}
	partitions, err := ex.partitionByHash(ctx, t, []plan.Node{window.Input}, keys)
	for _, rows := range partitions {
		parts = append(parts, t.over(&plan.Window{Input: rows[0], Measures: window.Measures}))
	}
	return parts, err
}

// partitionByHash stores some inputs, and returns for each slice its rows of each. A key has an expression for each input.
func (ex *Execution) partitionByHash(ctx context.Context, t top, inputs []plan.Node, keys [][]plan.Expr) (partitions [][]plan.Node, _ error) {
	var sides []*plan.Stored
	var bytes int64
	for i, input := range inputs {
		hash := &plan.Call{Name: "bucket", Result: types.Of(types.BigInt), DuckDB: "CAST(hash($*) % " + strconv.Itoa(buckets) + " AS BIGINT)"}
		for _, key := range keys {
			hash.Args = append(hash.Args, key[i])
		}
		size := plan.Computed("size", duckdb.RowSize(input.Columns()))
		side, _, err := ex.Store(ctx, t.with(plan.Extend(input, size, plan.Computed("bucket", hash))))
		if err != nil {
			return nil, err
		}
		sum := plan.Counter("sum", nil)
		sum.Call.Args, sum.Call.DuckDB = []plan.Expr{plan.RefTo(size.Column)}, "CAST(coalesce(sum{$1}, 0) AS BIGINT)"
		total, err := ex.All(ctx, &plan.Aggregate{Input: side, Measures: []*plan.Measure{sum}})
		if err != nil {
			return nil, err
		}
		sides, bytes = append(sides, side), max(bytes, total[0][0].Int)
	}
	width := int(max(buckets/(bytes/ex.sliceBytes()+1), 1))
	for first := 0; first < buckets; first += width {
		var slice []plan.Node
		for i, side := range sides {
			bucket := side.Cols[len(side.Cols)-1]
			within := &plan.And{Terms: []plan.Expr{plan.Above(bucket, first-1), &plan.Not{Operand: plan.Above(bucket, first+width-1)}}}
			slice = append(slice, plan.Pick(&plan.Filter{Input: side, Condition: within}, inputs[i].Columns()...))
		}
		partitions = append(partitions, slice)
	}
	return partitions, nil
}

// equalKeys returns the values of a join's left and right rows that a condition requires to be equal.
func equalKeys(join *plan.Join, condition plan.Expr) (keys [][]plan.Expr) {
	switch c := condition.(type) {
	case *plan.And:
		for _, term := range c.Terms {
			keys = append(keys, equalKeys(join, term)...)
		}
	case *plan.Compare:
		if c.Op != plan.Equal && c.Op != plan.NotDistinct || !hashAlike(c.Left.Type(), c.Right.Type()) {
			return nil
		}
		for _, key := range [][]plan.Expr{{c.Left, c.Right}, {c.Right, c.Left}} {
			if dependsOnlyOn(key[0], join.Left) && dependsOnlyOn(key[1], join.Right) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// hashAlike reports whether equal values of two types are sure to have the same bytes.
func hashAlike(a, b types.Type) bool {
	plain := []types.Kind{types.Decimal, types.Text, types.Varchar, types.Binary, types.UUID, types.Date, types.Timestamp, types.TimestampTZ}
	return duckdb.TypeName(a) == duckdb.TypeName(b) &&
		(a.IsInteger() || slices.Contains(plain, a.Kind) && slices.Contains(plain, b.Kind))
}

func dependsOnlyOn(e plan.Expr, rows plan.Node) bool {
	cols := rows.Columns()
	return !plan.Closed(e) && !plan.Volatile(e) && !plan.Holds(e, func(e plan.Expr) bool {
		_, isRef := e.(*plan.Ref)
		return isRef && !refersTo(e, cols)
	})
}

func refersTo(e plan.Expr, cols []*plan.Column) bool {
	ref, ok := e.(*plan.Ref)
	return ok && slices.Contains(cols, ref.Column)
}

// sharesNoCTE reports whether at most one input of a join reads CTEs, which each would compute anew.
func sharesNoCTE(join *plan.Join) bool {
	reads := func(input plan.Node) (found bool) {
		plan.Walk(input, func(n plan.Node) {
			_, ok := n.(*plan.CTERef)
			found = found || ok
		})
		return found
	}
	return !reads(join.Left) || !reads(join.Right)
}
