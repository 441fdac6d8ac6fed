package upkeep

import (
	"context"
	"errors"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/objectstore"
)

// Repair prepares FSCK REPAIR TABLE. A file whose deletion vector is lost goes too, since keeping it would bring deleted rows back.
func Repair(ctx context.Context, st *run.Statement, stmt *ast.Repair) (*run.Prepared, error) {
	target, err := write.Open(ctx, st, stmt.Table)
	if err != nil {
		return nil, err
	}
	result := run.NewResult(run.Col("dataFilePath", types.Text), run.Col("dataFileMissing", types.Bool),
		run.Col("deletionVectorPath", types.Text), run.Col("deletionVectorFileMissing", types.Bool))
	return &run.Prepared{Columns: result.Cols, Run: func(ctx context.Context) (run.Outcome, error) {
		files := slices.DeleteFunc(target.AllFiles(), func(add *deltalog.Add) bool { return target.Table.LocalPath(add) != "" })
		missing, err := findMissing(ctx, st, target, files)
		if err != nil {
			return run.Outcome{}, err
		}
		var edit write.Edit
		for i, add := range files {
			if missing[i] == [2]bool{} {
				continue
			}
			locations, vector := target.Snapshot.Locations(add), types.NullOf(types.Of(types.Text))
			if len(locations) > 1 {
				vector = types.TextValue(locations[1])
			}
			result.Add(types.TextValue(locations[0]), types.BoolValue(missing[i][0]), vector, types.BoolValue(missing[i][1]))
			edit.Removed = append(edit.Removed, add)
		}
		outcome := run.Outcome{Tag: "FSCK", Rows: result.Node()}
		if stmt.DryRun || len(edit.Removed) == 0 {
			return outcome, nil
		}
		if err := target.Snapshot.CheckRemovable(); err != nil {
			return outcome, err
		}
		return outcome, target.Stage(txn.Change{
			Operation: "FSCK", Parameters: deltalog.TextMap{}, Actions: edit.Actions(true),
			Metrics: txn.Metrics{"numRemovedFiles": int64(len(edit.Removed))},
		})
	}}, nil
}

// findMissing tells for each file whether its data, and whether its deletion vector, is gone.
func findMissing(ctx context.Context, st *run.Statement, target *write.Target, files []*deltalog.Add) ([][2]bool, error) {
	missing := make([][2]bool, len(files))
	return missing, txn.Each(ctx, len(files), func(ctx context.Context, i int) error {
		if err := st.CheckFiles(target.Table, target.Snapshot, files[i]); err != nil {
			return err
		}
		for j, location := range target.Snapshot.Locations(files[i]) {
			_, err := st.Txn.Manager().Store.Stat(ctx, location)
			if missing[i][j] = errors.Is(err, objectstore.ErrNotExist); err != nil && !missing[i][j] {
				return err
			}
		}
		return nil
	})
}
