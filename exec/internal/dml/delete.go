package dml

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// Delete binds DELETE.
func Delete(ctx context.Context, r *resolve.Resolver, stmt *ast.Delete) (*run.Plan, error) {
	e, err := startToRemove(ctx, r, stmt.Table, catalog.MayDelete|when(stmt.Where != nil || stmt.Returning != nil, catalog.MaySelect), stmt.With)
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
	if stmt.Returning != nil {
		kept = slices.Concat(kept, old.FieldColumns(), m.otherColumns)
	}
	if err := e.bindReturning(ctx, stmt.Returning, e.scope(old.FieldColumns()).Join(m.other), kept); err != nil {
		return nil, err
	}
	few := func(ctx context.Context, ex *run.Execution, t *write.Target) (int64, plan.Node, error) {
		locked, rows, err := e.lockMatches(ctx, ex, t, old, m, lock.Exclusive)
		if err != nil {
			return 0, nil, err
		}
		cols := m.rows.Columns()
		changes, place, count := make([]write.RowChange, len(rows)), slices.Index(cols, old.Row), int64(len(rows))
		for i, row := range rows {
			changes[i].Old = locked[row[place].Int]
		}
		returned, err := t.Edit(ctx, changes, e.returningOf(cols, rows), rewrite("DELETE", ex.PredicateText(m.condition), "numDeletedRows", count))
		return count, returned, err
	}
	s := e.newSearch(old, m, kept)
	bulk := func(ctx context.Context, ex *run.Execution, t *write.Target, cluster run.Cluster) (count int64, _ plan.Node, err error) {
		set, whole := write.ChangeSet{Overwritten: t.Everything}, false
		if m.rows == plan.Node(old) && stmt.Returning == nil && !t.Earlier.Wrote() && !t.IsReferenced() {
			count, whole = table.RowCount(slices.Collect(t.Snapshot.Files()))
		}
		if !whole {
			found, err := e.find(ctx, ex, s, cluster)
			if err != nil {
				return 0, nil, err
			}
			var stored plan.Node
			if stored, count, err = ex.Store(ctx, e.with(plan.Pick(found, kept...))); err != nil {
				return 0, nil, err
			}
			set = e.changes(stored)
			set.Source, set.Old, set.Deleted = ex.Scans.Of(old), stored, stored
		}
		returned, err := t.Apply(ctx, set, rewrite("DELETE", ex.PredicateText(m.condition), "numDeletedRows", count))
		return count, returned, err
	}
	return e.searching("DELETE", s, byRows(s, few, bulk)), nil
}
