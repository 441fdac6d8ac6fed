package upkeep

import (
	"context"
	"strconv"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// Restore prepares RESTORE.
func Restore(ctx context.Context, st *run.Statement, stmt *ast.Restore) (*run.Prepared, error) {
	target, err := write.Open(ctx, st, stmt.Table)
	if err != nil {
		return nil, err
	}
	old, err := st.Version(ctx, target.Table, &stmt.AsOf)
	if err != nil {
		return nil, err
	}
	figures := []struct{ column, metric string }{
		{"table_size_after_restore", "tableSizeAfterRestore"}, {"num_of_files_after_restore", "numOfFilesAfterRestore"},
		{"num_removed_files", "numRemovedFiles"}, {"num_restored_files", "numRestoredFiles"},
		{"removed_files_size", "removedFilesSize"}, {"restored_files_size", "restoredFilesSize"},
	}
	result := run.NewResult()
	for _, f := range figures {
		result.Cols = append(result.Cols, run.Col(f.column, types.BigInt))
	}
	return &run.Prepared{Columns: result.Cols, Run: func(ctx context.Context) (run.Outcome, error) {
		target.AllFiles()
		for add := range old.Files() {
			if err := st.CheckFiles(target.Table, old, add); err != nil {
				return run.Outcome{}, err
			}
		}
		p, err := deltalog.PlanRestore(ctx, target.Snapshot, old)
		if err == nil && p.Removed.Files > 0 {
			err = target.Snapshot.CheckRemovable()
		}
		if err != nil {
			return run.Outcome{}, err
		}
		change := txn.Change{
			Operation: "RESTORE", Actions: p.Actions, Metrics: txn.Metrics{},
			Parameters: deltalog.TextMap{"version": strconv.FormatInt(old.Version(), 10)},
		}
		var row []types.Value
		for i, n := range []int64{p.Total.Bytes, p.Total.Files, p.Removed.Files, p.Added.Files, p.Removed.Bytes, p.Added.Bytes} {
			change.Metrics[figures[i].metric], row = n, append(row, types.BigIntValue(n))
		}
		return run.Outcome{Tag: "RESTORE", Rows: result.Add(row...).Node()}, target.Stage(change)
	}}, nil
}
