package dml

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Delete binds DELETE.
func Delete(ctx context.Context, r *resolve.Resolver, stmt *ast.Delete) (*run.Plan, error) {
	need := catalog.MayDelete | when(stmt.Where != nil || stmt.Returning != nil, catalog.MaySelect)
	way, err := wayTo(ctx, r, stmt.Table, ast.OnDelete, need)
	if err != nil {
		return nil, err
	} else if way.Instead != nil {
		return deleteInstead(ctx, r, way, stmt)
	}
	e, err := startToRemove(ctx, r, way, stmt.Table, need, stmt.With)
	if err == nil {
		err = e.bindTriggers(ctx, ast.OnDelete, nil)
	}
	if err != nil {
		return nil, err
	}
	read := e.target.BindRead(r)
	old := read.Scan
	m, err := e.matching(ctx, read, catalog.ForDelete, stmt.Using, stmt.Where)
	if err == nil {
		err = e.target.Guard().Selects(ctx, stmt.Returning != nil)
	}
	if err != nil {
		return nil, err
	}
	kept := []*plan.Column{old.File, old.Row}
	if stmt.Returning != nil || e.target.Triggers.SeesRows(ast.OnDelete) {
		kept = slices.Concat(kept, old.FieldColumns(), m.otherColumns)
	}
	if err := e.bindReturning(ctx, stmt.Returning, old.FieldColumns(), m.other, kept); err != nil {
		return nil, err
	}
	describe := func(ex *run.Execution, count int64) txn.Describe {
		return rewrite("DELETE", ex.PredicateText(m.condition), "numDeletedRows", count)
	}
	few := func(ctx context.Context, ex *run.Execution, t *write.Target) (int64, plan.Node, error) {
		locked, rows, err := e.lockMatches(ctx, ex, t, old, m, lock.Exclusive)
		if err != nil {
			return 0, nil, err
		}
		cols := m.rows.Columns()
		remove := func(ctx context.Context, rows [][]types.Value) (int64, plan.Node, error) {
			changes, place, count := make([]write.RowChange, len(rows)), slices.Index(cols, old.Row), int64(len(rows))
			for i, row := range rows {
				changes[i].Old = locked[row[place].Int]
			}
			returned, err := t.Edit(ctx, changes, e.returningOf(cols, rows), describe(ex, count))
			return count, returned, err
		}
		if !t.Triggers.HasBefore(ast.OnDelete) {
			return remove(ctx, rows)
		}
		return eachDeleted(ctx, ex, t, deleted(run.RowsOf(cols, rows), old), func(ctx context.Context, passed plan.Node, _ int64) (int64, plan.Node, error) {
			rows, err := ex.All(ctx, passed)
			if err != nil {
				return 0, nil, err
			}
			return remove(ctx, rows)
		})
	}
	s := e.newSearch(old, m, kept)
	bulk := func(ctx context.Context, ex *run.Execution, t *write.Target, cluster run.Cluster) (int64, plan.Node, error) {
		if m.rows == plan.Node(old) && stmt.Returning == nil && !t.Earlier.Wrote() && !t.IsReferenced() && t.Triggers == nil {
			if count, known := table.RowCount(slices.Collect(t.Snapshot.Files())); known {
				_, err := t.Apply(ctx, write.ChangeSet{Overwritten: t.Everything}, describe(ex, count))
				return count, nil, err
			}
		}
		found, err := e.find(ctx, ex, s, cluster)
		if err != nil {
			return 0, nil, err
		}
		return eachDeleted(ctx, ex, t, deleted(e.with(plan.Pick(found, kept...)), old), func(ctx context.Context, passed plan.Node, _ int64) (int64, plan.Node, error) {
			stored, count, err := ex.Store(ctx, passed)
			if err != nil {
				return 0, nil, err
			}
			set := e.changes(stored)
			set.Source, set.Old, set.Deleted, set.Fired = ex.Scans.Of(old), stored, stored, []trigger.Rows{deleted(stored, old)}
			returned, err := t.Apply(ctx, set, describe(ex, count))
			return count, returned, err
		})
	}
	return e.searching("DELETE", s, byRows(s, few, bulk)), nil
}

func deleted(rows plan.Node, old *plan.Scan) trigger.Rows {
	return trigger.Rows{Node: rows, Old: old.FieldColumns(), Event: ast.OnDelete}
}

// eachDeleted is inBatches for the rows that the triggers let go.
func eachDeleted(ctx context.Context, ex *run.Execution, t *write.Target, rows trigger.Rows, do batchFunc) (int64, plan.Node, error) {
	if !t.Triggers.HasBefore(ast.OnDelete) {
		return do(ctx, rows.Node, -1)
	}
	return inBatches(ctx, ex, func(batch write.Batch) error {
		return t.Triggers.Before(ctx, ex, rows, trigger.Writer{Table: t.Table, Splits: true, Write: batch})
	}, do)
}
