package upkeep

import (
	"context"
	"fmt"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// RepairColumns returns the columns of Repair.
func RepairColumns() []*plan.Column {
	return []*plan.Column{
		run.Col("dataFilePath", types.Text), run.Col("dataFileMissing", types.Bool),
		run.Col("deletionVectorPath", types.Text), run.Col("deletionVectorFileMissing", types.Bool),
	}
}

// Repair runs FSCK REPAIR TABLE. A file whose deletion vector is lost or damaged goes too, since keeping it would bring
// deleted rows back.
func Repair(ctx context.Context, ex *run.Execution, stmt *ast.Repair) (*run.Result, error) {
	target, err := write.Open(ctx, ex, stmt.Table, catalog.Owns)
	if err != nil {
		return nil, err
	}
	result := run.NewResult(RepairColumns()...)
	files := slices.DeleteFunc(target.AllFiles(), func(add *deltalog.Add) bool { return target.Table.LocalPath(add) != "" })
	health, err := examine(ctx, ex, target, files)
	if err != nil {
		return nil, err
	}
	var edit table.Edit
	for i, add := range files {
		h := health[i]
		if h.Oddity != nil {
			ex.Warn("%v, but it can be read and stays in the table", h.Oddity)
		}
		if h.IsSound() {
			continue
		}
		if h.Damage != nil {
			warnOfDamage(ex, stmt, target, add, h.Damage)
		}
		locations, vector := target.Snapshot.Locations(add), types.NullOf(types.Of(types.Text))
		if len(locations) > 1 {
			vector = types.TextValue(locations[1])
		}
		result.Add(types.TextValue(locations[0]), types.BoolValue(h.DataLost), vector, types.BoolValue(h.VectorLost))
		edit.Removed = append(edit.Removed, add)
	}
	if stmt.DryRun || len(edit.Removed) == 0 {
		return result, nil
	}
	if err := target.Snapshot.CheckRemovable(); err != nil {
		return result, err
	}
	return result, target.Stage(txn.Change{
		Operation: "FSCK", Parameters: deltalog.TextMap{}, Actions: edit.Actions(true),
		Metrics: txn.Metrics{"numRemovedFiles": int64(len(edit.Removed))},
	})
}

// warnOfDamage says what is given up with a file that, unlike a lost one, may still hold good rows.
func warnOfDamage(ex *run.Execution, stmt *ast.Repair, target *write.Target, add *deltalog.Add, damage error) {
	rows := "its rows"
	if n, known := add.LiveRecords(); known {
		rows = fmt.Sprintf("its %d rows", n)
	}
	if stmt.DryRun {
		ex.Warn("%v. FSCK would take %s out of the table", damage, rows)
		return
	}
	ex.Warn("%v. FSCK takes %s out of the table. The file stays until VACUUM, and version %d has it", damage, rows, target.Snapshot.Version())
}

func examine(ctx context.Context, ex *run.Execution, target *write.Target, files []*deltalog.Add) ([]deltalog.Health, error) {
	health := make([]deltalog.Health, len(files))
	return health, ex.Progress.During("checking files", func() error {
		return txn.Each(ctx, len(files), func(ctx context.Context, i int) (err error) {
			if err = ex.Scans.CheckFiles(target.Table, target.Snapshot, files[i]); err == nil {
				health[i], err = target.Snapshot.Examine(ctx, files[i])
			}
			return err
		})
	})
}
