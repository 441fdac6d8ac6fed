package dml

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// proposal is a row of a small upsert.
type proposal struct {
	values []types.Value
	cells  index.Row
	// conflict is the row that has its key, if any. For DO UPDATE it is locked.
	conflict *txn.Row
	// repeats is set if an earlier one is inserted with its key.
	repeats bool
	// written is the row that it inserts or makes of the other.
	written []types.Value
}

// edit runs an upsert of a few checked rows.
func (u *upsert) edit(ctx context.Context, ex *run.Execution, t *write.Target, rows [][]types.Value) (int64, plan.Node, error) {
	ex.Rest()
	t.Table.NoteRead(nil)
	proposals := make([]*proposal, len(rows))
	for i, row := range rows {
		proposals[i] = &proposal{values: row, cells: index.RowOf(row)}
	}
	err := u.findConflicts(ctx, ex, t, proposals)
	if ex.Scans.NoteFailure(t.Table.Ref, err); err == nil && u.updates != nil {
		err = u.updateConflicts(ctx, ex, t, proposals)
	}
	if err != nil {
		return 0, nil, err
	}
	var changes []write.RowChange
	var returned [][]types.Value
	var updated int64
	for _, p := range proposals {
		if p.written == nil {
			continue
		}
		var xmax int64
		if p.conflict != nil {
			xmax, updated = 1, updated+1
		}
		changes = append(changes, write.RowChange{Old: p.conflict, New: p.written})
		returned = append(returned, append(slices.Clip(p.written), types.BigIntValue(xmax)))
	}
	count := int64(len(changes))
	result, err := t.Edit(ctx, changes, u.returningOf(u.withXmax(u.pipeline.Columns), returned), upserted(count-updated, updated))
	return count, result, err
}

// findConflicts gives each proposal the row in its way, or else the locks on its keys.
func (u *upsert) findConflicts(ctx context.Context, ex *run.Execution, t *write.Target, proposals []*proposal) error {
	keys := make([]index.Key, len(u.keys))
	for i, key := range u.keys {
		keys[i] = t.Indexed(key)
	}
	if len(keys) == 1 && len(proposals) > 1 { // in one order, so that two statements are never in a deadlock by these alone
		proposals = slices.SortedStableFunc(slices.Values(proposals), func(a, b *proposal) int { return cmp.Compare(keys[0].Of(a.cells), keys[0].Of(b.cells)) })
	}
	inserted := map[index.Value]bool{}
	for _, p := range proposals {
		mark := ex.Txn.RowLocks()
		for i := 0; i < len(keys) && p.conflict == nil && !p.repeats; i++ {
			value := keys[i].Of(p.cells)
			if p.repeats = inserted[value]; p.repeats || value == "" {
				continue
			}
			var err error
			if p.conflict, err = u.findConflict(ctx, ex, t, keys[i], value); err != nil {
				return err
			}
		}
		switch {
		case p.conflict == nil && !p.repeats:
			p.written = p.values
			for _, key := range keys {
				inserted[key.Of(p.cells)] = key.Of(p.cells) != ""
			}
		case u.updates == nil:
			ex.Txn.ReleaseRowLocks(mark)
		case p.repeats:
			return errRepeated()
		}
	}
	return nil
}

// findConflict returns the row that has a value, or nil once the value is locked.
func (u *upsert) findConflict(ctx context.Context, ex *run.Execution, t *write.Target, key index.Key, value index.Value) (*txn.Row, error) {
	for mark := ex.Txn.RowLocks(); ; ex.Txn.ReleaseRowLocks(mark) {
		if err := t.Table.LockKey(ctx, value); err != nil {
			return nil, err
		}
		current, err := t.Table.Current(ctx)
		if err != nil {
			return nil, err
		}
		var columns []int
		if u.updates != nil {
			columns = t.RowKey().Columns
		}
		row, err := current.Only(ctx, key, value, columns)
		if row == nil {
			return nil, err
		}
		if u.updates != nil && t.Earlier.MayHaveWritten(t.RowKey().Of(row.Cells)) {
			return nil, t.Overlap()
		}
		ex.Txn.ReleaseRowLocks(mark) // whoever has the row may need it
		if err := t.Table.CheckSeen(ctx, current, row, key, value); err != nil || u.updates == nil {
			return row, err
		}
		row, _, err = t.Table.LockRow(ctx, current, t.RowKey().Of(row.Cells), lock.NoKeyUpdate, ast.Block)
		if err != nil && !errors.Is(err, txn.ErrMoved) || row != nil && key.Of(row.Cells) == value {
			return row, err
		}
	}
}

// updateConflicts runs DO UPDATE.
func (u *upsert) updateConflicts(ctx context.Context, ex *run.Execution, t *write.Target, proposals []*proposal) error {
	var pairs [][]types.Value
	for i, p := range proposals {
		if p.conflict != nil {
			number := types.BigIntValue(int64(i))
			pairs = append(pairs, slices.Concat(p.values, []types.Value{number}, p.conflict.Cells.Values(u.old.Fields), []types.Value{number, number}))
		}
	}
	if pairs == nil {
		return nil
	}
	rows, cols, err := u.checkedEdits(ctx, ex, t, u.updates.Over(u.pairs, run.RowsOf(u.pairs.Columns(), pairs)))
	if err != nil {
		return err
	}
	for _, row := range rows {
		proposals[row[slices.Index(cols, u.order)].Int].written = row[:len(t.Columns)]
	}
	// One that WHERE skipped does not count.
	key, written := t.Indexed(u.keys[0]), map[index.Value]bool{}
	for _, p := range proposals {
		value := key.Of(p.cells)
		if value != "" && written[value] && u.moves {
			return index.ErrDeclined // the other way tells the cases apart
		} else if value != "" && written[value] {
			return errRepeated()
		}
		if p.written != nil {
			written[value], written[key.Of(index.RowOf(p.written))] = true, true
		}
	}
	return nil
}
