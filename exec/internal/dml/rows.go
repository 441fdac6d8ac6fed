package dml

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// bulkFunc is a runFunc that is told which cluster, if any, finds the rows.
type bulkFunc func(context.Context, *run.Execution, *write.Target, run.Cluster) (int64, plan.Node, error)

// byRows returns the way to run a statement that first tries to lock and change single rows. If those are many, or cannot
// be found in memory, or are for a cluster to find, it takes the table and changes its files.
func byRows(s *search, few runFunc, bulk bulkFunc) runFunc {
	return func(ctx context.Context, ex *run.Execution, t *write.Target) (int64, plan.Node, error) {
		for undo := attempt(ex, t); t.MayEdit() && (!ex.WantsSpark(s.query) || t.Table.Dirty() || t.Table.IsTemporary()); {
			end := ex.Remember()
			count, returned, err := few(ctx, ex, t)
			end(err != nil && (t.Triggers == nil || !errors.Is(err, index.ErrDeclined))) // what undo takes back must run again
			if errors.Is(err, index.ErrDeclined) {
				if err := undo(); err != nil {
					return 0, nil, err
				}
				break
			} else if !errors.Is(err, txn.ErrMoved) {
				return count, returned, err
			}
			if err := ex.LookAgain(ctx); err != nil {
				return 0, nil, err
			}
		}
		if err := t.Hold(ctx); err != nil {
			return 0, nil, err
		}
		return bulk(ctx, ex, t, ex.ClusterFor(ctx, s.query))
	}
}

// lockMatches locks the rows of the target that a match picks, and returns them with the rows of the match, whose column
// of places tells which each is. A row that has changed since the statement began is tested again as it is now.
func (e *edit) lockMatches(ctx context.Context, ex *run.Execution, t *write.Target, old *plan.Scan, m match, mode lock.Mode) (locked []*txn.Row, rows [][]types.Value, _ error) {
	source := ex.Scans.Of(old)
	source.Guards = false // the locks do that
	// An earlier part may have turned the edits in the view into files, where they would pass for the changes of others.
	if source.View == nil || t.Earlier.Filed() && source.View.HasEdits() {
		return nil, nil, index.ErrDeclined
	}
	// The target's columns come first in a match, and then the file and the place.
	place, key := len(old.Fields)+1, t.RowKey()
	found, err := ex.Few(ctx, e.with(m.rows), t.MostEdits())
	if err != nil {
		return nil, nil, err
	}
	ex.Rest()
	values, order := make([]index.Value, len(found)), make([]int, len(found))
	for i, row := range found {
		values[i], order[i] = key.With(func(j int) index.Cell { return index.CellOf(&row[key.Columns[j]]) }), i
	}
	// In one order, so that two statements are never in a deadlock by these alone.
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	locked = make([]*txn.Row, len(found))
	var changed []*txn.Row
	var changedAt []int
	for _, i := range order {
		if t.Earlier.MayHaveChanged(values[i]) {
			return nil, nil, t.Overlap()
		}
		row, differs, err := t.Table.LockRow(ctx, *source.View, values[i], mode, ast.Block)
		if ex.Scans.NoteFailure(t.Table.Ref, err); err != nil {
			return nil, nil, err
		}
		if locked[i] = row; differs {
			found[i] = nil
		}
		if differs && row != nil {
			if t.Earlier.MayHaveChanged(key.Of(row.Cells)) { // another transaction has given it that key
				return nil, nil, t.Overlap()
			}
			changed, changedAt = append(changed, row), append(changedAt, i)
		}
	}
	if changed != nil {
		if hasTwice(locked, key) { // one has taken the key of another, which has gone unnoticed
			return nil, nil, txn.ErrMoved
		}
		again, err := ex.All(ctx, e.with(plan.Substitute(m.rows, old, source.Yield(changed, t.Table.Indexes().All))))
		if err != nil {
			return nil, nil, err
		}
		for _, row := range again {
			found[changedAt[row[place].Int]] = row
		}
	}
	for i, row := range found {
		if row != nil {
			row[place].Int, rows = int64(i), append(rows, row)
		}
	}
	return locked, rows, nil
}

func hasTwice(rows []*txn.Row, key index.Key) bool {
	seen := make(map[index.Value]bool, len(rows))
	for _, row := range rows {
		if row == nil {
			continue
		}
		value := key.Of(row.Cells)
		if seen[value] {
			return true
		}
		seen[value] = true
	}
	return false
}

// checkedEdits runs a pipeline whose input is in memory. It returns the checked rows, and their columns.
func (e *edit) checkedEdits(ctx context.Context, ex *run.Execution, t *write.Target, pipeline *write.Pipeline) ([][]types.Value, []*plan.Column, error) {
	checked, err := pipeline.Run(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	rows, err := ex.AllChecked(ctx, e.with(checked))
	return rows, checked.Columns(), err
}
