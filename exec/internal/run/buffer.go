package run

import (
	"context"
	"slices"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// pageCells and pageBytes bound the rows that EachRow and a Buffer have in memory.
const (
	pageCells = 20_000
	pageBytes = 4 << 20
)

// EachRow runs a plan once, and then visits its rows in order. No query is open meanwhile, so visit may run others.
func (ex *Execution) EachRow(ctx context.Context, n plan.Node, visit func(row []types.Value) error) error {
	if list, ok := n.(*plan.Values); ok && len(list.Rows)*len(list.Cols) <= 4*pageCells {
		return ex.visitAll(ctx, n, visit)
	}
	width := len(n.Columns())
	numbered, number := plan.NumberRows(n)
	stored, count, err := ex.Store(ctx, numbered)
	if err != nil {
		return err
	}
	defer ex.Unstore(ctx, stored)
	for done, size := 0, max(1, pageCells/width); int64(done) < count && err == nil; done += size {
		page := &plan.Filter{Input: stored, Condition: &plan.And{Terms: []plan.Expr{
			plan.Above(number, done), &plan.Compare{Op: plan.LessOrEqual, Left: plan.RefTo(number), Right: plan.Constant(types.BigIntValue(int64(done + size)))},
		}}}
		err = ex.visitAll(ctx, plan.Pick(&plan.Sort{Input: page, Keys: []plan.SortKey{{Expr: plan.RefTo(number)}}}, n.Columns()...), visit)
	}
	return err
}

func (ex *Execution) visitAll(ctx context.Context, n plan.Node, visit func(row []types.Value) error) error {
	rows, err := ex.All(ctx, n)
	for i := 0; err == nil && i < len(rows); i++ {
		if err = ctx.Err(); err == nil {
			err = visit(rows[i])
		}
	}
	return err
}

// Buffer collects rows: a few in memory, and more in a scratch table of the engine.
type Buffer struct {
	Cols []*plan.Column
	// whole is all the rows, for as long as one plan has given them.
	whole  plan.Node
	stored *plan.Stored
	rows   [][]types.Value
	size   int
}

// Len returns how many rows Add has been given.
func (b *Buffer) Len() int64 {
	if b.stored == nil {
		return int64(len(b.rows))
	}
	return b.stored.Rows + int64(len(b.rows))
}

// Add appends a row.
func (b *Buffer) Add(ctx context.Context, ex *Execution, row []types.Value) error {
	b.rows = append(b.rows, row)
	for i := range row {
		b.size += SizeOf(&row[i])
	}
	if len(b.rows)*len(b.Cols) <= 4*pageCells && b.size <= pageBytes {
		return nil
	}
	return b.spill(ctx, ex)
}

// AddAll appends rows that are stored or constant. The first to come give the buffer its columns.
func (b *Buffer) AddAll(ctx context.Context, ex *Execution, rows plan.Node) error {
	if b.Cols == nil {
		b.Cols, b.whole = rows.Columns(), rows
		return nil
	}
	add := func(row []types.Value) error { return b.Add(ctx, ex, row) }
	if first := b.whole; first != nil {
		b.whole = nil
		if err := ex.EachRow(ctx, first, add); err != nil {
			return err
		}
	}
	return ex.EachRow(ctx, rows, add)
}

func (b *Buffer) spill(ctx context.Context, ex *Execution) (err error) {
	if b.stored == nil {
		if b.stored, _, err = ex.Store(ctx, &plan.Values{Cols: b.Cols}); err != nil {
			return err
		}
	}
	list := RowsOf(b.Cols, b.rows)
	b.stored.Rows, b.rows, b.size = b.Len(), nil, 0
	if slices.ContainsFunc(list.Rows, func(row []plan.Expr) bool { return !isReady(row, list.Cols) }) {
		return ex.computeRows(ctx, b.stored.Name, list)
	}
	return ex.appendRows(ctx, b.stored.Name, list)
}

// Node returns the rows so far, or nil if the buffer has no columns.
func (b *Buffer) Node(ctx context.Context, ex *Execution) (plan.Node, error) {
	switch {
	case b.whole != nil || b.Cols == nil:
		return b.whole, nil
	case b.stored == nil:
		return RowsOf(b.Cols, b.rows), nil
	}
	return b.stored, b.spill(ctx, ex)
}
