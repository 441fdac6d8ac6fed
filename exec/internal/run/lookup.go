package run

import (
	"context"

	"deltad/exec/internal/index"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// maxFewBytes bounds the texts in the rows of Few.
const maxFewBytes = 16 << 20

// lookUp is Instantiate that also finds rows by their keys.
func (ex *Execution) lookUp(ctx context.Context, n plan.Node) (plan.Node, error) {
	n, found, err := ex.lookUpScans(ctx, n)
	if p := ex.profile; p != nil && found != nil {
		p.collect()
		p.found = append(p.found, found...)
	}
	return n, err
}

func (ex *Execution) lookUpScans(ctx context.Context, n plan.Node) (plan.Node, []scan.Found, error) {
	n, err := ex.Instantiate(n)
	if err != nil {
		return nil, nil, err
	}
	if c := ex.calls; c != nil {
		if c.ctx = ctx; c.failure != nil {
			return nil, nil, c.failure
		}
	}
	return ex.Scans.LookUp(ctx, n)
}

// Few is All for a plan that may have many rows. It fails with index.ErrDeclined if it has more than most, or very wide ones.
func (ex *Execution) Few(ctx context.Context, n plan.Node, most int) ([][]types.Value, error) {
	n, err := ex.lookUp(ctx, &plan.Limit{Input: n, Count: plan.Constant(types.BigIntValue(int64(most) + 1))})
	if err != nil {
		return nil, err
	}
	rows, ok := ex.evalRows(n, nil)
	if !ok {
		rows, err = ex.fewFromEngine(ctx, n)
	}
	if len(rows) > most {
		return nil, index.ErrDeclined
	}
	return rows, err
}

func (ex *Execution) fewFromEngine(ctx context.Context, n plan.Node) (rows [][]types.Value, _ error) {
	result, err := ex.Query(ctx, n)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for width, size := len(n.Columns()), 0; ; {
		batch, err := result.Next(ctx)
		if batch == nil {
			return rows, err
		}
		for i := range batch.Len() {
			row := make([]types.Value, width)
			for j := range row {
				row[j] = batch.Column(j).Value(i)
				size += SizeOf(&row[j])
			}
			if rows = append(rows, row); size > maxFewBytes {
				return nil, index.ErrDeclined
			}
		}
	}
}

// SizeOf estimates the bytes of a value's texts and parts.
func SizeOf(v *types.Value) int {
	const perPart = 200
	size := len(v.Text) + perPart*len(v.Elems)
	for i := range v.Elems {
		size += SizeOf(&v.Elems[i])
	}
	return size
}

// LoadIndex does the work of a txn.Loader.
func (ex *Execution) LoadIndex(ctx context.Context, tb *txn.Table, load index.Load, each func(*engine.Batch) error) error {
	scan := ex.Scans.ReadColumns(tb, load.Snapshot, load.Files).Scan
	table.WithPlaces(scan)
	cols := []*plan.Column{scan.File, scan.Row}
	for _, column := range load.Columns {
		cols = append(cols, scan.Fields[column].Column)
	}
	within := &plan.And{Terms: []plan.Expr{plan.Above(scan.Row, load.From-1), &plan.Compare{
		Op: plan.Less, Left: plan.RefTo(scan.Row), Right: plan.Constant(types.BigIntValue(int64(load.To))),
	}}}
	rows, err := ex.Query(ctx, plan.Pick(&plan.Filter{Input: scan, Condition: within}, cols...))
	if err != nil {
		return err
	}
	defer rows.Close()
	for {
		batch, err := rows.Next(ctx)
		if batch == nil {
			return err
		}
		if err := each(batch); err != nil {
			return err
		}
	}
}

// RowsOf returns some values as a plan with some columns.
func RowsOf(cols []*plan.Column, rows [][]types.Value) *plan.Values {
	result := NewResult(cols...)
	for _, row := range rows {
		result.Add(row...)
	}
	return &result.Values
}
