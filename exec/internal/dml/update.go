package dml

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// Update binds UPDATE. It takes SELECT even without WHERE, since the error of a CHECK shows the row.
func Update(ctx context.Context, r *resolve.Resolver, stmt *ast.Update) (*run.Plan, error) {
	const need = catalog.MayUpdate | catalog.MaySelect
	way, err := wayTo(ctx, r, stmt.Table, ast.OnUpdate, need)
	if err != nil {
		return nil, err
	} else if way.Instead != nil {
		return updateInstead(ctx, r, way, stmt)
	}
	e, err := startToRemove(ctx, r, way, stmt.Table, need, stmt.With)
	if err == nil {
		err = e.bindTriggers(ctx, ast.OnUpdate, stmt.Set)
	}
	if err != nil {
		return nil, err
	}
	read, id := e.readTracked()
	old := read.Scan
	m, err := e.matching(ctx, read, catalog.ForUpdate, stmt.From, stmt.Where)
	if err != nil {
		return nil, err
	}
	variant := e.unchanged(nil, old.FieldColumns())
	if err := e.bindSet(ctx, variant, stmt.Set, m.scope, old.FieldColumns()); err != nil {
		return nil, err
	}
	rows := write.Rows{Input: m.rows, ID: id, Variants: []write.Variant{variant}, Carry: []*plan.Column{old.File, old.Row}}
	if rows.Writes, err = resolve.Updates, e.target.Guard().Selects(ctx, stmt.Returning != nil); err != nil {
		return nil, err
	}
	if stmt.Returning != nil {
		rows.Carry = append(rows.Carry, m.otherColumns...)
	}
	pipeline, err := e.bindPipeline(ctx, rows, ast.OnUpdate, old)
	if err != nil {
		return nil, err
	}
	if err := e.bindReturning(ctx, stmt.Returning, pipeline.Columns, m.other, append(rows.Carry, pipeline.Columns...)); err != nil {
		return nil, err
	}
	pipeline.PassVariants(e.returnedColumns())
	keepsKeys := !e.changesKey(variant, old.FieldColumns())
	few := func(ctx context.Context, ex *run.Execution, t *write.Target) (int64, plan.Node, error) {
		locked, matches, err := e.lockMatches(ctx, ex, t, old, m, lock.NoKeyUpdate)
		if err != nil {
			return 0, nil, err
		}
		found := pipeline.Over(m.rows, run.RowsOf(m.rows.Columns(), matches))
		return eachChecked(ctx, ex, t, found, func(ctx context.Context, checked plan.Node, _ int64) (int64, plan.Node, error) {
			rows, err := ex.AllChecked(ctx, e.with(checked))
			if err != nil {
				return 0, nil, err
			}
			cols := checked.Columns()
			changes, place, count := make([]write.RowChange, len(rows)), slices.Index(cols, old.Row), int64(len(rows))
			for i, row := range rows {
				changes[i] = write.RowChange{Old: locked[row[place].Int], New: row}
			}
			returned, err := t.Edit(ctx, changes, e.returningOf(cols, rows), rewrite("UPDATE", ex.PredicateText(m.condition), "numUpdatedRows", count))
			return count, returned, err
		})
	}
	s := e.newSearch(old, m, pipeline.Reads())
	bulk := func(ctx context.Context, ex *run.Execution, t *write.Target, cluster run.Cluster) (int64, plan.Node, error) {
		found, err := e.overFound(ctx, ex, s, cluster, pipeline)
		if err != nil {
			return 0, nil, err
		}
		return eachChecked(ctx, ex, t, found, func(ctx context.Context, checked plan.Node, _ int64) (int64, plan.Node, error) {
			stored, count, err := ex.Store(ctx, e.with(checked))
			if err != nil {
				return 0, nil, err
			}
			set := e.changes(stored)
			if count > 0 {
				set.Source, set.Old, set.Updated = ex.Scans.Of(old), stored, stored
				set.New, set.Updates, set.KeepsKeys = pipeline.Identified(stored), pipeline.Live(stored), keepsKeys
				set.Fired = []trigger.Rows{pipeline.Changes(stored)}
			}
			returned, err := t.Apply(ctx, set, rewrite("UPDATE", ex.PredicateText(m.condition), "numUpdatedRows", count))
			return count, returned, err
		})
	}
	return e.searching("UPDATE", s, byRows(s, few, bulk)), nil
}

// startToRemove is start for a statement that an append-only table refuses even if no row matches.
func startToRemove(ctx context.Context, r *resolve.Resolver, way resolve.Way, name ast.TableName, need catalog.Privileges, with *ast.With) (*edit, error) {
	e, err := start(ctx, r, way, name, need, with, locksRows)
	if err != nil {
		return nil, err
	}
	return e, e.target.Snapshot.CheckRemovable()
}

// rewrite describes an UPDATE or a DELETE for the table's history.
func rewrite(operation, predicate, counted string, count int64) txn.Describe {
	return func(r table.Edit) txn.Change {
		return txn.Change{Operation: operation, Parameters: deltalog.TextMap{"predicate": predicate}, Metrics: txn.Metrics{
			counted: count, "numCopiedRows": r.Copied, "numDeletionVectorsAdded": int64(len(r.Marked)),
			"numAddedFiles": int64(len(r.Added)), "numAddedBytes": table.Bytes(r.Added),
			"numRemovedFiles": int64(len(r.Removed) - len(r.Marked)), "numRemovedBytes": table.Bytes(r.Removed) - table.Bytes(r.Marked),
		}}
	}
}
