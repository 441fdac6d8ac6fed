package run

import (
	"context"
	"path/filepath"
	"strconv"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// copyByPartition is copyRows for rows that are too wide for the engine to sort into partitions. It stores them, and
// writes one partition at a time, in a folder that exists.
func (l local) copyByPartition(ctx context.Context, rows plan.Node, out duckdb.Copy, layout Layout) (adds []*deltalog.Add, err error) {
	var fields []plan.ScanField
	var texts []plan.Output
	for i, f := range out.Fields {
		if f.Partition && f.Stored.Kind != types.Void {
			fields, texts = append(fields, f), append(texts, plan.Computed("partition", duckdb.Stored(f, plan.RefTo(rows.Columns()[i]))))
		}
	}
	stored, _, err := l.ex.Store(ctx, plan.Extend(rows, texts...))
	if err != nil {
		return nil, err
	}
	defer l.ex.Unstore(ctx, stored)
	keys := stored.Cols[len(out.Fields):]
	partitions, err := l.ex.All(ctx, &plan.Aggregate{Input: stored, Keys: keys})
	if err != nil {
		return nil, err
	}
	for n, partition := range partitions {
		one, within, values := out, &plan.And{}, deltalog.PartitionValues{}
		one.Dir, one.OnePartition = filepath.Join(out.Dir, strconv.Itoa(n)), true
		for i, f := range fields {
			within.Terms = append(within.Terms, &plan.Compare{Op: plan.NotDistinct, Left: plan.RefTo(keys[i]), Right: plan.Constant(partition[i])})
			if values[f.Name], err = table.WrittenPartition(f, partition[i]); err != nil {
				return nil, err
			}
		}
		files, err := l.copyRows(ctx, plan.Pick(&plan.Filter{Input: stored, Condition: within}, rows.Columns()...), one, layout, values)
		if err != nil {
			return nil, err
		}
		adds = append(adds, files...)
	}
	return adds, nil
}
