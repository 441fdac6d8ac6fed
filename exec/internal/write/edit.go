package write

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// maxEditedCells is the size of the largest write whose rows stay in memory instead of going to a file.
const maxEditedCells = 20_000

// Few returns the number of the pipeline's rows if it is known, and they can wait in memory. Otherwise it returns zero.
func (p *Pipeline) Few() int64 {
	if d := p.d; p.rowCount > int64(d.MostEdits()) || len(d.actions) > 0 || !table.Bufferable(d.fields) {
		return 0
	}
	return max(p.rowCount, 0)
}

// MostEdits is the most rows that a statement gives to Edit.
func (d *Definition) MostEdits() int { return maxEditedCells / len(d.Columns) }

// MayEdit reports whether the statement may use Edit, if it has few rows.
func (t *Target) MayEdit() bool {
	if len(t.actions) > 0 || !table.Bufferable(t.fields) || !t.Table.HasRoom() || t.Engine != t.ex.Local() {
		return false
	}
	return t.used.Lock == resolve.Unlocked || t.used.Lock == resolve.Rows && t.Table.Indexes().Fits(t.Snapshot, len(t.indexed.Unique))
}

// RowKey returns the key by which the table's rows are locked.
func (d *Definition) RowKey() index.Key { return *d.indexed.Row }

// Indexed returns an enforced key of a table that MayEdit.
func (d *Definition) Indexed(key table.Key) index.Key {
	return d.indexed.Unique[slices.IndexFunc(d.indexed.Unique, func(u index.Unique) bool { return u.Constraint.Name == key.Name })].Key
}

// RowChange is one row of a change set that is in memory.
type RowChange struct {
	// Old is a row that is locked, or nil. New has checked values for the table's columns and may go on, or is nil.
	Old *txn.Row
	New []types.Value
}

// Edit is Apply for a few rows, which wait in memory and share a commit with those of others. It returns the rows of
// returning, which may be nil. After index.ErrDeclined nothing is staged.
func (t *Target) Edit(ctx context.Context, changes []RowChange, returning plan.Node, describe txn.Describe) (returned plan.Node, err error) {
	if t.wasUsed() {
		if err := t.findAgain(ctx, changes); err != nil {
			return nil, err
		}
	}
	edits := make([]txn.RowEdit, len(changes))
	var rows [][]types.Value
	var forms []*table.StoredRow
	feed := t.Snapshot.Metadata().RecordsChanges()
	for i, c := range changes {
		if edits[i].Old = c.Old; c.New != nil {
			edits[i].New = index.RowOf(c.New[:len(t.fields)])
			rows, forms = append(rows, c.New), append(forms, &edits[i].NewStored)
		}
		if c.Old != nil && feed {
			rows, forms = append(rows, c.Old.Cells.Values(t.fields)), append(forms, &edits[i].OldStored)
		}
	}
	if err := t.store(ctx, rows, forms); err != nil {
		return nil, err
	}
	if err := t.claimKeys(ctx, edits); err != nil {
		return nil, err
	}
	if returning != nil {
		if returned, err = t.ex.Constants(ctx, returning); err != nil {
			return nil, err
		}
	}
	if err := t.referEdits(ctx, edits); err != nil {
		return nil, err
	}
	t.fireAfterEdits(changes)
	t.Earlier.NoteEdits(t.indexed.Row, edits)
	return returned, t.Table.Edit(ctx, edits, describe)
}

// store sets the forms that rows have in the table's files.
func (t *Target) store(ctx context.Context, rows [][]types.Value, forms []*table.StoredRow) (err error) {
	converted := rows
	if len(t.conversion.from) > 0 && len(rows) > 0 {
		list := run.NewResult(t.conversion.from...)
		for _, row := range rows {
			values := make([]types.Value, len(t.conversion.places))
			for i, place := range t.conversion.places {
				values[i] = row[place]
			}
			list.Add(values...)
		}
		if converted, err = t.ex.AllChecked(ctx, &plan.Project{Input: list.Node(), Outputs: t.conversion.to}); err != nil {
			return err
		}
	}
	values := make([]types.Value, 0, len(t.fields))
	for n, row := range rows {
		values = values[:0]
		partition := deltalog.PartitionValues{}
		for i, f := range t.fields {
			v := &row[i]
			if j := slices.Index(t.conversion.places, i); j >= 0 {
				v = &converted[n][j]
			}
			if !f.Partition {
				values = append(values, *v)
			} else if partition[f.Name], err = table.WrittenPartition(f, *v); err != nil {
				return err
			}
		}
		*forms[n] = table.NewStoredRow(partition, values)
	}
	return nil
}

// conversion computes the stored forms of those columns of a flat table that have one of their own.
type conversion struct {
	places []int
	from   []*plan.Column
	to     []plan.Output
}

func conversionOf(fields []plan.ScanField) (c conversion) {
	if !table.Bufferable(fields) {
		return c
	}
	for i, f := range fields {
		if stored := duckdb.Stored(f, plan.RefTo(f.Column)); stored != nil {
			c.places, c.from, c.to = append(c.places, i), append(c.from, f.Column), append(c.to, plan.Computed(f.Logical, stored))
		}
	}
	return c
}
