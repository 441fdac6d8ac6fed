package upkeep

import (
	"context"
	"strconv"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/ddl"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

var restoreFigures = []struct{ column, metric string }{
	{"table_size_after_restore", "tableSizeAfterRestore"}, {"num_of_files_after_restore", "numOfFilesAfterRestore"},
	{"num_removed_files", "numRemovedFiles"}, {"num_restored_files", "numRestoredFiles"},
	{"removed_files_size", "removedFilesSize"}, {"restored_files_size", "restoredFilesSize"},
}

// Restore binds RESTORE.
func Restore(ctx context.Context, r *resolve.Resolver, stmt *ast.Restore) (*run.Plan, error) {
	d, err := write.Resolve(ctx, r, stmt.Table, catalog.Owns)
	if err != nil {
		return nil, err
	}
	if err := r.CheckNotDerived(d.Used()); err != nil {
		return nil, err
	}
	d.Lock()
	old, err := r.Version(ctx, d.Used().Ref, &stmt.AsOf)
	if err != nil {
		return nil, err
	}
	var columns []*plan.Column
	for _, f := range restoreFigures {
		columns = append(columns, run.Col(f.column, types.BigInt))
	}
	return &run.Plan{Columns: run.ColumnsOf(columns, nil), Run: func(ctx context.Context, ex *run.Execution) (run.Outcome, error) {
		target, err := d.Open(ex)
		if err != nil {
			return run.Outcome{}, err
		}
		var row []types.Value
		err = ddl.Replacing(ctx, ex, target.Table, func() (err error) {
			row, err = restore(ctx, ex, target, old)
			return err
		})
		return run.Outcome{Tag: "RESTORE", Rows: run.NewResult(columns...).Add(row...).Node()}, err
	}}, nil
}

// restore stages the return to an old version, and returns the figures.
func restore(ctx context.Context, ex *run.Execution, target *write.Target, old *deltalog.Snapshot) (row []types.Value, _ error) {
	target.AllFiles()
	for add := range old.Files() {
		if err := ex.Scans.CheckFiles(target.Table, old, add); err != nil {
			return nil, err
		}
	}
	p, err := deltalog.PlanRestore(ctx, target.Snapshot, old)
	if err == nil && p.Removed.Files > 0 {
		err = target.Snapshot.CheckRemovable()
	}
	if err != nil {
		return nil, err
	}
	change := txn.Change{
		Operation: "RESTORE", Actions: p.Actions, Metrics: txn.Metrics{},
		Parameters: deltalog.TextMap{"version": strconv.FormatInt(old.Version(), 10)},
	}
	for i, n := range []int64{p.Total.Bytes, p.Total.Files, p.Removed.Files, p.Added.Files, p.Removed.Bytes, p.Added.Bytes} {
		change.Metrics[restoreFigures[i].metric], row = n, append(row, types.BigIntValue(n))
	}
	if err := target.Stage(change); err != nil {
		return nil, err
	}
	return row, target.CheckReplaced(ctx)
}
