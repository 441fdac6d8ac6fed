package txn

import (
	"context"
	"slices"

	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/table"
)

// maxEdited is how many bytes of rows a transaction keeps in memory for one table.
const maxEdited = 4 << 20

// Row is a row as a transaction sees it.
type Row struct {
	Cells index.Row
	place index.Place
	// madeBy counts, from 1, the transaction's own edit that made it. It is zero for a row in a file.
	madeBy int
}

// RowEdit replaces one row by another. An insert has no old row, and a delete no new one.
type RowEdit struct {
	// Old must be locked, and have all its cells. OldStored is needed only for the change data feed.
	Old       *Row
	OldStored table.StoredRow
	New       index.Row
	NewStored table.StoredRow
}

// Describe gives a statement's entry in a table's history, once its files are known.
type Describe func(table.Edit) Change

// rowBatch is what some statements did to single rows of a table. Its lists only grow, so a copy is a savepoint.
type rowBatch struct {
	edits []RowEdit
	// locked are rows that must not change before the edits are committed.
	locked     []*Row
	statements []Describe
	size       int
}

// rowLog is a transaction's batch for a table, with the means to find rows in it.
type rowLog struct {
	rowBatch
	// replacedBy tells by which edit the row of an edit has gone again, and removedBy the same of the rows in files, by their key.
	replacedBy map[int]int
	removedBy  map[index.Value]int
	indexed    int
	made       []*madeIndex
}

// madeIndex finds the edits whose new rows have a value.
type madeIndex struct {
	key     index.Key
	edits   map[index.Value][]int
	indexed int
}

// Edit stages what a statement does to a few rows, without writing them yet. The caller has checked the table's rules, and
// has locked the old rows and the values that unique keys gain or lose. The edits become files with the commit, or when
// a statement that holds the whole table needs it. So they always come after its other changes.
func (tb *Table) Edit(ctx context.Context, edits []RowEdit, describe Describe) error {
	if len(edits) == 0 {
		return nil
	}
	if err := tb.checkAtomicity(); err != nil {
		return err
	}
	log := tb.openRows()
	log.edits, log.statements = append(log.edits, edits...), append(log.statements, describe)
	for _, e := range edits {
		if log.size += e.New.Size(); e.Old != nil {
			log.size += e.Old.Cells.Size()
		}
	}
	return tb.flushBeyond(ctx, maxEdited)
}

func (tb *Table) openRows() *rowLog {
	if tb.rows == nil {
		tb.rows = &rowLog{}
	}
	return tb.rows
}

func (tb *Table) hasEdits() bool { return tb.rows != nil && len(tb.rows.edits) > 0 }

// HasRoom reports whether more rows may be edited without holding the whole table.
func (tb *Table) HasRoom() bool { return tb.rows == nil || tb.rows.size <= maxEdited }

// mayFlush is false while edits rest on rows that other transactions may move to other files.
func (tb *Table) mayFlush() bool {
	if tb.IsHeld() {
		return true
	}
	keys := tb.Indexes().Keys
	return !tb.locked.Covers(lock.Intent) && !slices.ContainsFunc(keys.Unique, func(u index.Unique) bool { return !u.Generated })
}

func (tb *Table) flushBeyond(ctx context.Context, size int) error {
	if tb.rows == nil || tb.rows.size <= size || !tb.mayFlush() {
		return nil
	}
	return tb.flush(ctx)
}

// Flush turns the edits of single rows into staged files, if that is possible before the commit.
func (tb *Table) Flush(ctx context.Context) error { return tb.flushBeyond(ctx, -1) }

// Settle is Flush that takes the whole table if it must.
func (tb *Table) Settle(ctx context.Context) error {
	if tb.hasEdits() && !tb.mayFlush() {
		if err := tb.LockToWrite(ctx); err != nil {
			return err
		}
		return tb.Load(ctx)
	}
	return tb.Flush(ctx)
}

func (tb *Table) flush(ctx context.Context) error {
	if tb.rows == nil {
		return nil
	}
	batch := tb.rows.net()
	places, err := tb.validate(ctx, tb.view, &batch)
	if err != nil {
		return err
	}
	files, err := tb.encode(ctx, tb.view, &batch, places)
	if err != nil {
		return err
	}
	if files.vectors != nil {
		if err := tb.PlaceVectors(ctx, files.vectors); err != nil {
			return err
		}
	}
	for _, c := range files.changes {
		if err := tb.stage(c); err != nil {
			return err
		}
	}
	tb.rows = nil
	if files.read != nil {
		tb.NoteRead(files.read)
	}
	return nil
}

// net returns the batch with one edit for each row, from what a file has to what is left of it.
func (b *rowBatch) net() rowBatch {
	net := *b
	if !slices.ContainsFunc(b.edits, func(e RowEdit) bool { return e.Old != nil && e.Old.madeBy > 0 }) {
		return net
	}
	net.edits = nil
	at := make([]int, len(b.edits))
	for i, e := range b.edits {
		if e.Old == nil || e.Old.madeBy == 0 {
			at[i], net.edits = len(net.edits), append(net.edits, e)
			continue
		}
		at[i] = at[e.Old.madeBy-1]
		net.edits[at[i]].New, net.edits[at[i]].NewStored = e.New, e.NewStored
	}
	net.edits = slices.DeleteFunc(net.edits, func(e RowEdit) bool { return e.Old == nil && e.New == nil })
	return net
}

// saved returns the batch as it is now, or nil.
func (l *rowLog) saved() *rowBatch {
	if l == nil {
		return nil
	}
	return &rowBatch{slices.Clip(l.edits), slices.Clip(l.locked), slices.Clip(l.statements), l.size}
}

// noteGone brings replacedBy and removedBy up to date.
func (l *rowLog) noteGone(rowKey *index.Key) {
	for ; l.indexed < len(l.edits); l.indexed++ {
		old := l.edits[l.indexed].Old
		if old != nil && l.replacedBy == nil {
			l.replacedBy, l.removedBy = map[int]int{}, map[index.Value]int{}
		}
		if old != nil && old.madeBy > 0 {
			l.replacedBy[old.madeBy-1] = l.indexed
		} else if old != nil {
			l.removedBy[rowKey.Of(old.Cells)] = l.indexed
		}
	}
}

// making returns the edits whose new rows have a value, gone again or not.
func (l *rowLog) making(key index.Key, value index.Value) []int {
	i := slices.IndexFunc(l.made, func(x *madeIndex) bool { return x.key.Is(key) })
	if i < 0 {
		i, l.made = len(l.made), append(l.made, &madeIndex{key: key, edits: map[index.Value][]int{}})
	}
	x := l.made[i]
	for ; x.indexed < len(l.edits); x.indexed++ {
		if made := key.Of(l.edits[x.indexed].New); made != "" {
			x.edits[made] = append(x.edits[made], x.indexed)
		}
	}
	return x.edits[value]
}
