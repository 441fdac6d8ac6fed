package run

import (
	"context"

	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Reader returns the next row of a result, or nil at its end.
type Reader func(context.Context) ([]types.Value, error)

// Reading says how the rows of a statement will be read.
type Reading struct {
	// Most, unless zero, is how many are wanted.
	Most int64
	// Apart tells that other statements run between them, and Outlasts that the transaction may end there.
	Apart, Outlasts bool
	// Later tells that they are not read now.
	Later bool
}

func limited(n plan.Node, most int64) plan.Node {
	return &plan.Limit{Input: n, Count: plan.Constant(types.BigIntValue(most))}
}

// Read starts the rows of a statement, if it has any, for the server's own use. They are not all held in memory.
func (ex *Execution) Read(ctx context.Context, outcome Outcome, how Reading) (Reader, error) {
	n := outcome.Rows
	if n == nil || how.Later {
		return readerOf(outcome.Stream), nil
	} else if how.Most > 0 {
		n = limited(n, how.Most)
	}
	n, err := ex.lookUp(ctx, n)
	if err != nil {
		return nil, err
	}
	if rows, ok := ex.evalRows(n, nil); ok {
		return func(context.Context) (row []types.Value, _ error) {
			if len(rows) > 0 {
				row, rows = rows[0], rows[1:]
			}
			return row, nil
		}, nil
	}
	if how.Outlasts || how.Apart && ex.borrows {
		return ex.readInPages(ctx, n)
	}
	ex.Scans.ChooseForLimit(ctx, n)
	next, err := ex.stream(ctx, n)
	return readerOf(next), err
}

func readerOf(next Stream) Reader {
	var batch *engine.Batch
	at := 0
	return func(ctx context.Context) (_ []types.Value, err error) {
		if next == nil {
			return nil, nil
		}
		if batch == nil || at == batch.Len() {
			if batch, err = next(ctx); batch == nil {
				next = nil
				return nil, err
			}
			at = batch.Start()
		}
		at++
		return batch.Row(at - 1), nil
	}
}

// readInPages stores the rows, and leaves no query open between them.
func (ex *Execution) readInPages(ctx context.Context, n plan.Node) (Reader, error) {
	numbered, number := plan.NumberRows(n)
	stored, total, err := ex.StoreResult(ctx, numbered)
	var page [][]types.Value
	read := 0
	return func(ctx context.Context) (row []types.Value, err error) {
		if len(page) == 0 && int64(read) < total {
			within := &plan.And{Terms: []plan.Expr{plan.Above(number, read), &plan.Not{Operand: plan.Above(number, read+engine.ChunkRows)}}}
			sorted := &plan.Sort{Input: &plan.Filter{Input: stored, Condition: within}, Keys: []plan.SortKey{{Expr: plan.RefTo(number)}}}
			page, err = ex.All(ctx, plan.Pick(sorted, n.Columns()...))
			read += engine.ChunkRows
		}
		if len(page) > 0 {
			row, page = page[0], page[1:]
		}
		return row, err
	}, err
}
