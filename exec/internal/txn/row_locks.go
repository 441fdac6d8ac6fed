package txn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Wait is what a statement does about a lock that another transaction holds.
type Wait = ast.LockWait

var (
	// ErrSkipped is the outcome of ast.SkipLocked for a row that is locked.
	ErrSkipped = errors.New("the row is locked")
	// ErrMoved means that a row is gone, or else has another key. The statement must look for its rows again.
	ErrMoved = errors.New("the row has gone")
)

// rowLock is a lock that a rollback to a savepoint releases.
type rowLock struct {
	name lock.Name
	mode lock.Mode
}

// RowLocks returns a mark for ReleaseRowLocks.
func (t *Txn) RowLocks() int { return len(t.rowLocks) }

// ReleaseRowLocks gives back the locks on rows and keys that were taken since a mark.
func (t *Txn) ReleaseRowLocks(mark int) {
	for _, l := range t.rowLocks[min(mark, len(t.rowLocks)):] {
		t.m.Locks.Release(&t.session.Owner, l.name, l.mode)
	}
	t.rowLocks = t.rowLocks[:min(mark, len(t.rowLocks))]
}

func (tb *Table) lockValue(ctx context.Context, kind lock.Kind, value index.Value, mode lock.Mode, wait Wait) error {
	if value == "" || tb.temporary || tb.isNew() {
		return nil
	}
	t, name := tb.txn, lock.Name{Kind: kind, Object: tb.Location, Key: string(value)}
	switch {
	case t.m.Locks.TryAcquire(&t.session.Owner, name, mode):
	case wait == ast.SkipLocked:
		return ErrSkipped
	case wait == ast.NoWait:
		return sqlerr.New(sqlerr.LockNotAvailable, "could not obtain lock on row in relation %q", tb.shortName())
	default:
		if err := t.Wait(ctx, name, mode); err != nil {
			return err
		}
	}
	t.rowLocks = append(t.rowLocks, rowLock{name, mode})
	return nil
}

func (tb *Table) shortName() string {
	if o := tb.txn.state.Get(tb.ID); o != nil {
		return o.Name
	}
	return tb.Name
}

// LockKey keeps others from giving a value of a unique key to a row, and from taking it from one. It waits for those who
// have, or who have updated that row.
func (tb *Table) LockKey(ctx context.Context, value index.Value) error {
	return tb.lockValue(ctx, lock.Key, value, lock.Exclusive, ast.Block)
}

// LockReference locks a value of one of the table's foreign keys: shared to give it to a row, or exclusive to take it from
// the other table.
func (tb *Table) LockReference(ctx context.Context, value index.Value, mode lock.Mode) error {
	return tb.lockValue(ctx, lock.Key, value, mode, ast.Block)
}

// ShareKey waits for those of this server who have locked a row FOR UPDATE, and keeps others from it. It takes a value of Keys.Row.
func (tb *Table) ShareKey(ctx context.Context, value index.Value) error {
	return tb.lockValue(ctx, lock.Row, value, lock.KeyShare, ast.Block)
}

// LockRow locks the row that a view shows under a value of Keys.Row, and returns it as it then is, or nil if it has been
// deleted. It reports whether that may differ from what the view shows. Under REPEATABLE READ a change is an error instead.
func (tb *Table) LockRow(ctx context.Context, seenIn View, value index.Value, mode lock.Mode, wait Wait) (_ *Row, changed bool, _ error) {
	indexes := tb.Indexes()
	key := *indexes.Keys.Row
	for after := seenIn.version; ; changed = true {
		mark := tb.txn.RowLocks()
		if err := tb.lockValue(ctx, lock.Row, value, mode, wait); err != nil {
			return nil, false, err
		}
		gone, departed := tb.shared.departures.first(value, after, cmp.Or(tb.Log().Known(), tb.root).Version())
		if !departed || seenIn.hasMade(key, value) {
			break
		}
		tb.txn.ReleaseRowLocks(mark) // which would stand for the next row to get that key
		if tb.txn.KeepsSnapshots() {
			return nil, false, concurrent(gone.to == "")
		} else if gone.to == "" {
			return nil, true, nil
		}
		value, after = gone.to, gone.version
	}
	current, err := tb.Current(ctx)
	if err != nil {
		return nil, false, err
	}
	row, err := current.Only(ctx, key, value, indexes.All)
	switch keeps := tb.txn.KeepsSnapshots(); {
	case err != nil:
		return nil, false, err
	case row == nil && keeps:
		return nil, false, concurrent(true)
	case row == nil:
		return nil, false, ErrMoved
	case keeps && row.madeBy > 0:
		// The snapshot may also have an older row with the key, which another transaction has deleted.
		if _, err = seenIn.Only(ctx, key, value, nil); errors.Is(err, index.ErrDeclined) {
			err = concurrent(true)
		}
		return row, row.madeBy > seenIn.edits, err
	case changed || current == seenIn || keeps && mode == lock.KeyShare: // which an update of other columns does not disturb
		return row, changed, nil
	}
	same, err := tb.isSeen(ctx, seenIn, current, row, key, value)
	return row, !same, err
}

func concurrent(deleted bool) error {
	what := "update"
	if deleted {
		what = "delete"
	}
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent %s", what).WithHint("Run the transaction again.")
}

// hasMade reports whether one of the transaction's own edits has given a row a value.
func (v View) hasMade(key index.Key, value index.Value) bool {
	return v.log != nil && len(v.log.making(key, value)) > 0
}

// Strengthen makes the lock on a row exclusive.
func (tb *Table) Strengthen(ctx context.Context, row *Row) error {
	return tb.lockValue(ctx, lock.Row, tb.Indexes().Keys.Row.Of(row.Cells), lock.Exclusive, ast.Block)
}

// CheckSeen fails under REPEATABLE READ unless the transaction's snapshot has a current row, which has a value of a unique key.
func (tb *Table) CheckSeen(ctx context.Context, current View, row *Row, key index.Key, value index.Value) error {
	if !tb.txn.KeepsSnapshots() {
		return nil
	}
	_, err := tb.isSeen(ctx, tb.View(), current, row, key, value)
	return err
}

// KeepRow makes the commit fail if a locked row has changed after all, as when the lease was lost.
func (tb *Table) KeepRow(row *Row) {
	if row.madeBy == 0 {
		log := tb.openRows()
		log.locked, log.size = append(log.locked, row), log.size+row.Cells.Size()
	}
}

// checkKeptRows does for the tables that are not written what validate does for the others.
func (t *Txn) checkKeptRows(ctx context.Context) error {
	for _, tb := range t.tables {
		if tb.rows == nil || len(tb.rows.locked) == 0 || tb.Dirty() || tb.IsHeld() {
			continue
		}
		current, err := tb.Current(ctx)
		if err == nil {
			_, err = tb.validate(ctx, current.Snapshot, &tb.rows.rowBatch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Only returns the row that has a value of a unique key, or nil. It declines duplicates, which other engines may have written.
func (v View) Only(ctx context.Context, key index.Key, value index.Value, columns []int) (*Row, error) {
	rows, err := v.Find(ctx, key, value, columns, 1)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// isSeen reports whether a view has a current row in its present version.
func (tb *Table) isSeen(ctx context.Context, in, current View, row *Row, key index.Key, value index.Value) (bool, error) {
	if row.madeBy > 0 {
		return row.madeBy <= in.edits, nil
	}
	seen, err := in.Only(ctx, key, value, nil)
	same := seen != nil && row.place.Is(seen.place)
	if same || err != nil || !tb.txn.KeepsSnapshots() {
		return same, err
	}
	if seen != nil && seen.madeBy == 0 {
		if same, err = tb.wasMoved(ctx, in.Snapshot, current.Snapshot, seen.place, row.place, key, value); same || err != nil {
			return same, err
		}
	}
	return false, concurrent(false)
}

// wasMoved reports whether compactions alone have taken a row from one place to another. Equal values would not tell,
// since an update that changes nothing must conflict too.
func (tb *Table) wasMoved(ctx context.Context, from, to *deltalog.Snapshot, was, is index.Place, key index.Key, value index.Value) (bool, error) {
	reader := tb.reader(to)
	for move, err := range from.MovesUntil(ctx, to) {
		if err != nil {
			return false, err
		} else if move == nil {
			continue
		}
		i := slices.IndexFunc(move.Removed, func(r *deltalog.Remove) bool { return r.Path == was.File.Path })
		if i < 0 {
			continue
		}
		source := *was.File
		source.DeletionVector = move.Removed[i].DeletionVector
		if deleted, err := reader.Deleted(ctx, &source); err != nil || deleted.ContainsInt(was.Row) {
			return false, err
		}
		places, err := reader.FindIn(ctx, move.Added, key, value, 1)
		if len(places) == 0 {
			return false, err
		}
		was = places[0]
	}
	return was.Is(is), nil
}
