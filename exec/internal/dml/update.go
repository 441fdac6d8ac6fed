package dml

import (
	"context"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// Update prepares UPDATE.
func Update(ctx context.Context, st *run.Statement, stmt *ast.Update) (*run.Prepared, error) {
	e, err := start(ctx, st, stmt.Table, stmt.With, openToRemove)
	if err != nil {
		return nil, err
	}
	source := e.target.Read()
	id := source.Track()
	m, err := e.matching(ctx, source, stmt.From, stmt.Where)
	if err != nil {
		return nil, err
	}
	variant := e.unchanged(nil, source.Columns())
	if err := e.bindSet(ctx, variant, stmt.Set, m.scope, source.Columns()); err != nil {
		return nil, err
	}
	rows := write.Rows{Input: m.rows, ID: id, Variants: []write.Variant{variant}, Carry: []*plan.Column{source.Scan.File, source.Scan.Row}}
	if stmt.Returning != nil {
		rows.Carry = append(rows.Carry, m.otherColumns...)
	}
	pipeline, err := e.target.Bind(ctx, rows)
	if err != nil {
		return nil, err
	}
	scope := e.scope(pipeline.Columns)
	if m.other != nil {
		scope = scope.Join(m.other)
	}
	if err := e.bindReturning(ctx, stmt.Returning, scope, append(rows.Carry, pipeline.Columns...)); err != nil {
		return nil, err
	}
	pipeline.PassVariants(e.returnedColumns())
	return e.prepared("UPDATE", e.with(m.rows), func(ctx context.Context) (int64, plan.Node, error) {
		e.narrow(ctx, source, m.rows, m.from, m.condition)
		checked, err := pipeline.Run(ctx)
		if err != nil {
			return 0, nil, err
		}
		stored, count, err := st.Store(ctx, e.with(checked))
		if err != nil {
			return 0, nil, err
		}
		returned, err := e.storeReturning(ctx, stored)
		if err != nil || count == 0 {
			return 0, returned, err
		}
		r, err := e.target.Replace(ctx, write.Gone{
			Source: source, Places: stored, Feed: write.Feed{Updated: stored, Updates: pipeline.Live(stored)},
		}, pipeline.Identified(stored))
		if err != nil {
			return 0, nil, err
		}
		err = e.target.Stage(rewrite("UPDATE", m.condition, r, "numUpdatedRows", count))
		if err == nil && e.changesKey(variant, source.Columns()) {
			err = e.target.CheckKeys(ctx, pipeline.Live(stored))
		}
		return count, returned, err
	}), nil
}

// openToRemove opens a table for a statement that an append-only table refuses even if no row matches.
func openToRemove(ctx context.Context, st *run.Statement, name ast.Name) (*write.Target, error) {
	target, err := write.Open(ctx, st, name)
	if err != nil {
		return nil, err
	}
	return target, target.Snapshot.CheckRemovable()
}

func rewrite(operation string, condition plan.Expr, r write.Replaced, counted string, count int64) txn.Change {
	return txn.Change{
		Operation: operation, Parameters: deltalog.TextMap{"predicate": run.PredicateText(condition)}, Actions: r.Actions(true),
		Metrics: txn.Metrics{
			counted: count, "numCopiedRows": r.Copied, "numDeletionVectorsAdded": int64(len(r.Marked)),
			"numAddedFiles": int64(len(r.Added)), "numAddedBytes": table.Bytes(r.Added),
			"numRemovedFiles": int64(len(r.Removed) - len(r.Marked)), "numRemovedBytes": table.Bytes(r.Removed) - table.Bytes(r.Marked),
		},
	}
}
