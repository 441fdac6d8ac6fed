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

// Small reports whether Buffer can take the pipeline's rows.
func (p *Pipeline) Small() bool {
	t := p.t
	return p.rowCount >= 0 && p.rowCount*int64(len(t.Columns)) <= maxBufferedCells && len(t.definition) == 0 && table.Bufferable(t.fields())
}

// Buffer runs the plan of a few checked rows, which has the table's columns. It returns the rows both for the table's
// files and as a plan of constants under the same columns.
func (t *Target) Buffer(ctx context.Context, checked plan.Node) (*table.Buffer, *plan.Values, error) {
	fields, cols := t.fields(), checked.Columns()
	// places says where in a row each field's stored form is, which for most is the column itself.
	places := make([]int, len(fields))
	var converted []plan.Output
	for i, f := range fields {
		places[i] = i
		if stored := duckdb.Stored(f, run.Ref(cols[i])); stored != nil {
			places[i], converted = len(cols)+len(converted), append(converted, run.Computed(f.Name, stored))
		}
	}
	rows, err := t.st.All(ctx, plan.Extend(checked, converted...))
	if err != nil {
		return nil, nil, err
	}
	buffer, result := &table.Buffer{}, run.NewResult(cols...)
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
		result.Add(row[:len(cols)]...)
	}
	return buffer, &result.Values, nil
}

func (t *Target) fields() []plan.ScanField {
	if t.scanFields == nil {
		t.scanFields = table.NewScan(t.Snapshot).Fields
	}
	return t.scanFields
}

// Append stages what Buffer returned.
func (t *Target) Append(rows *table.Buffer, parameters deltalog.TextMap) error {
	err := t.Table.Append(rows, parameters)
	if err == nil && t.HasKeys() { // CheckKeys reads the rows from the table
		err = t.Table.Flush()
	}
	t.Snapshot = t.Table.Snapshot()
	return err
}
