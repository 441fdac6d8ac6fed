package write

import (
	"context"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// maxBufferedCells is the size of the largest VALUES list whose rows come back from the engine instead of going to a file.
const maxBufferedCells = 20_000

// Few returns the number of the pipeline's rows if they can wait in memory, and share a file with those of other
// statements. Otherwise it returns zero.
func (p *Pipeline) Few() int64 {
	if d := p.d; p.rowCount*int64(len(d.Columns)) > maxBufferedCells || len(d.actions) > 0 || !table.Bufferable(d.fields) {
		return 0
	}
	return max(p.rowCount, 0)
}

// buffer runs the plan of a few checked rows, which has the table's columns. It returns the rows both for the table's
// files and as they are.
func (t *Target) buffer(ctx context.Context, checked plan.Node) (*table.Buffer, [][]types.Value, error) {
	fields, cols := t.fields, checked.Columns()
	// places says where in a row each field's stored form is, which for most is the column itself.
	places := make([]int, len(fields))
	var converted []plan.Output
	for i, f := range fields {
		places[i] = i
		if stored := duckdb.Stored(f, plan.RefTo(cols[i])); stored != nil {
			places[i], converted = len(cols)+len(converted), append(converted, plan.Computed(f.Name, stored))
		}
	}
	rows, err := t.ex.AllChecked(ctx, plan.Extend(checked, converted...))
	if err != nil {
		return nil, nil, err
	}
	buffer := &table.Buffer{}
	values := make([]types.Value, 0, len(fields))
	for _, row := range rows {
		values = values[:0]
		partition := deltalog.PartitionValues{}
		for i, f := range fields {
			if !f.Partition {
				values = append(values, row[places[i]])
			} else if partition[f.Name], err = table.WrittenPartition(f, row[places[i]]); err != nil {
				return nil, nil, err
			}
		}
		buffer.Add(partition, values)
	}
	return buffer, rows, nil
}

// Append is Apply for new rows that are few: see Pipeline.Few.
func (t *Target) Append(ctx context.Context, set ChangeSet, parameters deltalog.TextMap) (returned plan.Node, _ error) {
	buffer, rows, err := t.buffer(ctx, set.New)
	if err != nil {
		return nil, err
	}
	if set.Returning != nil || t.HasKeys() {
		result := run.NewResult(set.New.Columns()...)
		for _, row := range rows {
			result.Add(row...)
		}
		set.Rows, set.New = result.Node(), result.Node()
	}
	if set.Returning != nil {
		if returned, err = t.ex.Constants(ctx, set.Returning(set.Rows)); err != nil {
			return nil, err
		}
	}
	if err := t.Table.Append(buffer, parameters); err != nil || !t.HasKeys() {
		return returned, err
	}
	if err := t.Table.Flush(); err != nil { // the check reads the rows from the table
		return nil, err
	}
	t.Snapshot = t.Table.Snapshot()
	return returned, t.checkKeys(ctx, &set)
}
