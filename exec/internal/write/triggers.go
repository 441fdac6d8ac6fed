package write

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// BindTriggers finds those that a statement fires, once the table has all its columns and before Bind. assigned names
// the columns that it updates.
func (d *Definition) BindTriggers(ctx context.Context, r *resolve.Resolver, events ast.Events, assigned []string) error {
	err := d.bindTriggers(ctx, r, r.Triggered(d.used), events, assigned)
	if d.Triggers.HasBeforeStatement() && d.used.Lock == resolve.Rows {
		d.Lock() // taking the table later would start the scans anew, and they must not see what the trigger writes
	}
	return err
}

// FindTriggers is BindTriggers for a utility statement.
func (t *Target) FindTriggers(ctx context.Context, events ast.Events) error {
	o := t.ex.Txn.Catalog().Get(t.Table.ID)
	if o == nil || len(o.Triggers) == 0 {
		return nil
	}
	return t.ex.Bind(ctx, run.ToRun, func(r *resolve.Resolver) error { return t.bindTriggers(ctx, r, o, events, nil) })
}

func (d *Definition) bindTriggers(ctx context.Context, r *resolve.Resolver, o *catalog.Object, events ast.Events, assigned []string) (err error) {
	if o == nil || len(o.Triggers) == 0 {
		return nil
	}
	if slices.ContainsFunc(o.Triggers, func(t catalog.Trigger) bool { return t.Columns != nil }) {
		for _, name := range slices.Clone(assigned) {
			readers, err := d.ReadersOf(ctx, []string{name})
			if assigned = append(assigned, readers.Generated...); err != nil {
				return err
			}
		}
	}
	for _, c := range d.Columns { // a trigger may change what they are computed from
		if c.Generation() != "" && comesBefore(o, ast.OnUpdate) {
			assigned = append(assigned, c.Name)
		}
	}
	d.Triggers, err = trigger.Bind(ctx, r, o, d.NewColumns(), events, assigned)
	return err
}

// MayFillNulls reports whether a trigger could replace a NULL in a new row of a table, which may be nil.
func MayFillNulls(o *catalog.Object) bool { return o != nil && comesBefore(o, ast.OnInsert) }

func comesBefore(o *catalog.Object, event ast.Events) bool {
	return slices.ContainsFunc(o.Triggers, func(t catalog.Trigger) bool { return t.Time == ast.Before && t.EachRow && t.Events&event != 0 })
}

// Batch takes checked rows, which are as Pipeline.Run returns them. count is their number, or -1 if only running tells.
type Batch func(ctx context.Context, checked plan.Node, count int64) error

// Each is Run for a statement that can write its rows in several batches. It needs more than one only for a trigger
// that uses the table.
func (p *Pipeline) Each(ctx context.Context, t *Target, write Batch) error {
	return p.each(ctx, t, true, write)
}

// Run returns the plan of the checked rows. Its columns are Columns, then Carry and what else the pipeline carries.
func (p *Pipeline) Run(ctx context.Context, t *Target) (checked plan.Node, _ error) {
	err := p.each(ctx, t, false, func(_ context.Context, rows plan.Node, _ int64) error {
		checked = rows
		return nil
	})
	return checked, err
}

func (p *Pipeline) each(ctx context.Context, t *Target, splits bool, write Batch) error {
	input, err := p.numbered(ctx, t)
	if err != nil {
		return err
	} else if !t.Triggers.HasBefore(p.events) {
		return write(ctx, plan.Substitute(p.checked, p.filled, input), -1)
	}
	if input = plan.Pick(input, p.filled.Columns()...); p.with != nil {
		input = p.with(input)
	}
	if p.inMemory || p.rowCount >= 0 && p.rowCount <= int64(t.MostEdits()) {
		rows, err := t.ex.AllChecked(ctx, input)
		if input = run.RowsOf(input.Columns(), rows); err != nil {
			return err
		}
	}
	rows := p.Changes(input)
	rows.New = make([]*plan.Column, len(p.cells))
	for i, c := range p.cells {
		rows.New[i] = c.value
	}
	return t.Triggers.Before(ctx, t.ex, rows, trigger.Writer{
		Table: t.Table, Accept: t.accept, Splits: splits,
		Write: func(ctx context.Context, rows plan.Node, count int64) error {
			return write(ctx, plan.Substitute(p.checked, p.filled, rows), count)
		},
	})
}

// Changes describes checked rows, which are stored, to the table's triggers.
func (p *Pipeline) Changes(checked plan.Node) trigger.Rows {
	rows := trigger.Rows{Node: checked, Old: p.old, New: p.Columns, EventOf: p.eventOf}
	if p.eventOf == nil {
		rows.Event = p.events
	}
	return rows
}

// accept keeps triggers off the columns that only the table fills.
func (t *Target) accept(came, left []types.Value) error {
	for i, c := range t.Columns {
		if c.Generation() != "" {
			left[i] = came[i]
		} else if id, ok := c.Identity(); ok && !id.AllowExplicit && !t.Rules.LetsOverride() && (left[i].Null || left[i].Int != came[i].Int) {
			return sqlerr.New(sqlerr.GeneratedAlways, "a trigger cannot change GENERATED ALWAYS AS IDENTITY column %s", c.Name)
		}
	}
	return nil
}

// fireAfterEdits is for the rows of an Edit.
func (t *Target) fireAfterEdits(changes []RowChange) {
	if !t.Triggers.HasAfter(ast.OnInsert | ast.OnUpdate | ast.OnDelete) {
		return
	}
	width := len(t.Columns)
	rows := trigger.Rows{Old: t.NewColumns(), New: t.NewColumns(), EventOf: run.Col("event", types.Int)}
	list := run.NewResult(slices.Concat(rows.Old, rows.New, []*plan.Column{rows.EventOf})...)
	for _, c := range changes {
		values, event := make([]types.Value, 2*width+1), ast.OnInsert
		if c.Old != nil {
			copy(values, c.Old.Cells.Values(t.fields))
			if event = ast.OnUpdate; c.New == nil {
				event = ast.OnDelete
			}
		}
		copy(values[width:], c.New)
		values[2*width] = types.IntValue(int32(event))
		list.Add(values...)
	}
	rows.Node = list.Node()
	t.Triggers.After(t.ex, rows)
}

// What follows is for a table that statements within this one may have changed since its rows were found.

func errChangedWithin() error {
	return sqlerr.New(sqlerr.TriggeredDataChangeViolation, "tuple to be updated or deleted was already modified by an operation triggered by the current command").
		WithHint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.")
}

func (t *Target) wasUsed() bool { return t.used != nil && t.Table.Uses() != t.uses }

// catchUp makes the target's snapshot the table as the transaction has it now.
func (t *Target) catchUp(ctx context.Context, load func(context.Context) error) error {
	err := load(ctx)
	s := t.Table.Snapshot()
	if err == nil && len(t.actions) > 0 {
		s, err = s.Apply(t.actions)
	}
	if err != nil {
		return err
	}
	o := t.ex.Txn.Catalog().Get(t.Table.ID)
	if s.Fingerprint() != t.Snapshot.Fingerprint() || t.Table.ID != catalog.Root && o == nil || t.entry != nil && len(o.Table.Indexes) != len(t.entry.Table.Indexes) {
		return sqlerr.New(sqlerr.ObjectInUse, "cannot alter or drop table %q because it is being used by active queries in this session", t.ShortName())
	}
	t.Snapshot = s
	return nil
}

// Reread starts the plan's scans of the table anew if a trigger has used it.
func (t *Target) Reread(ctx context.Context) error {
	if !t.wasUsed() {
		return nil
	}
	if err := t.catchUp(ctx, t.Table.Load); err != nil {
		return err
	}
	return t.ex.RescanFor(ctx, t.used)
}

// findAgain gives changes their old rows as the transaction knows them now.
func (t *Target) findAgain(ctx context.Context, changes []RowChange) error {
	if err := t.catchUp(ctx, t.Table.LoadDefinition); err != nil {
		return err
	}
	var current *txn.View
	for i, c := range changes {
		if c.Old == nil {
			continue
		} else if current == nil {
			view, err := t.Table.Current(ctx)
			if current = &view; err != nil {
				return err
			}
		}
		row, err := current.Only(ctx, t.RowKey(), t.RowKey().Of(c.Old.Cells), t.Table.Indexes().All)
		if err != nil {
			return err
		} else if row == nil || !slices.Equal[index.Row](row.Cells, c.Old.Cells) {
			return errChangedWithin()
		}
		changes[i].Old = row
	}
	return nil
}

// rebase gives a change set the present state of the files that it takes rows from, and returns the IDs of those that
// have lost others since. touched has the IDs first.
func (t *Target) rebase(set *ChangeSet, touched [][]types.Value) (moved map[int64]bool, _ error) {
	if t.used == nil || set.Source.Snapshot == t.Snapshot {
		return nil, nil
	}
	ids := make(map[string]int64, len(touched))
	for _, row := range touched {
		ids[set.Source.Files[row[0].Int].Path] = row[0].Int
	}
	moved, set.Source.Files = map[int64]bool{}, slices.Clone(set.Source.Files)
	for add := range t.Snapshot.Files() {
		id, ok := ids[add.Path]
		if !ok {
			continue
		}
		if delete(ids, add.Path); deletedIn(add) != deletedIn(set.Source.Files[id]) {
			moved[id], set.Source.Files[id] = true, add
		}
	}
	if len(ids) > 0 {
		return nil, errChangedWithin()
	}
	return moved, nil
}

func deletedIn(add *deltalog.Add) int64 {
	if add.DeletionVector == nil {
		return 0
	}
	return add.DeletionVector.Cardinality
}

// checkMarked fails unless each file has lost as many rows as the change set takes from it. Files that are left empty go.
func checkMarked(edit *table.Edit, set *ChangeSet, touched [][]types.Value) error {
	want := map[string]int64{}
	for _, row := range touched {
		add := set.Source.Files[row[0].Int]
		want[add.Path] = deletedIn(add) + row[1].Int
	}
	if slices.ContainsFunc(edit.Marked, func(add *deltalog.Add) bool { return deletedIn(add) != want[add.Path] }) {
		return errChangedWithin()
	}
	edit.Marked = slices.DeleteFunc(edit.Marked, func(add *deltalog.Add) bool {
		live, known := add.LiveRecords()
		return known && live == 0
	})
	return nil
}
