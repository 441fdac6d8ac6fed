package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	// maxLockedRows is the most rows that one query locks. For more it takes their tables.
	maxLockedRows = 10_000
	// spareRows is how many more than its LIMIT a query first looks at, since others may have those.
	spareRows = 64
)

var rowModes = [...]lock.Mode{
	ast.ForKeyShare: lock.KeyShare, ast.ForShare: lock.Share, ast.ForNoKeyUpdate: lock.NoKeyUpdate, ast.ForUpdate: lock.Exclusive,
}

// HasLockedRows reports whether rows stand for some queries in the statement's plan.
func (ex *Execution) HasLockedRows() bool { return len(ex.locked) > 0 }

// lockRows runs the queries that have locking clauses.
func (ex *Execution) lockRows(ctx context.Context, lockings []*resolve.Locking) error {
	ex.locked = nil
	for _, l := range lockings {
		rows, err := ex.lockQuery(ctx, l)
		switch {
		case errors.Is(err, txn.ErrMoved):
			return ex.LookAgain(ctx)
		case errors.Is(err, index.ErrDeclined):
			return ex.lockWhole(ctx, l)
		case err != nil:
			return err
		case rows != nil:
			ex.replace(l.Query, rows)
		}
	}
	return nil
}

// replace puts rows in the place of a node of the running plan.
func (ex *Execution) replace(n, rows plan.Node) {
	if ex.locked == nil {
		ex.locked = map[plan.Node]plan.Node{}
	}
	ex.locked[n] = rows
}

func (ex *Execution) lockWhole(ctx context.Context, l *resolve.Locking) error {
	for _, read := range l.Reads {
		tb := ex.Txn.Table(read.Table.Ref)
		if read.Wait == ast.SkipLocked && !tb.IsHeld() {
			return sqlerr.Unsupported("SKIP LOCKED on this many rows of table %s", ex.RelationName(tb.Ref)).
				WithHint("Give the query a LIMIT below %d. The table's keys must fit in memory.", maxLockedRows)
		}
		if err := tb.Lock(ctx, lock.Exclusive, read.Wait); err != nil {
			return err
		}
	}
	return ex.Rescan(ctx)
}

// rowLocker runs one query with locking clauses.
type rowLocker struct {
	ex *Execution
	// query is the execution's copy, without its LIMIT. After the columns of the result it has the key of each table's row.
	query  plan.Node
	tables []lockedTable
}

type lockedTable struct {
	*scan.Source
	mode lock.Mode
	wait txn.Wait
	key  index.Key
	// places are those of the key's columns in the query.
	places []int
}

// lockQuery returns the rows of a query, or nil if the transaction holds its tables whole.
func (ex *Execution) lockQuery(ctx context.Context, l *resolve.Locking) (plan.Node, error) {
	query, err := ex.Instantiate(l.Query)
	if err != nil {
		return nil, err
	}
	// Rows are looked at that will not be locked, and some twice, so routines with effects wait for the result.
	finish, columns := func(rows plan.Node) plan.Node { return rows }, l.Query.Columns()
	if last, ok := query.(*plan.Project); ok && slices.ContainsFunc(last.Outputs, callsVolatile) {
		finish, columns = func(rows plan.Node) plan.Node { return plan.WithInput(last, rows) }, last.Input.Columns()
		query = &plan.Project{Input: last.Input, Outputs: plan.Keep(columns)}
	}
	locker := &rowLocker{ex: ex, query: query}
	for _, read := range l.Reads {
		if err := locker.add(ctx, read); err != nil {
			return nil, err
		}
	}
	if locker.tables == nil {
		return nil, nil
	}
	if ex.calls != nil && hasVolatileRoutine(query) {
		return nil, index.ErrDeclined
	}
	offset, count, err := locker.takeLimit(ctx)
	if err != nil {
		return nil, err
	}
	for wanted, seen := offset+count, max(offset+count, min(offset+count+spareRows, maxLockedRows)); ; seen *= 4 {
		mark := ex.Txn.RowLocks()
		candidates := locker.query
		if seen <= maxLockedRows {
			candidates = &plan.Limit{Input: candidates, Count: plan.Constant(types.BigIntValue(int64(seen)))}
		}
		rows, err := ex.Few(ctx, candidates, maxLockedRows)
		if err != nil {
			return nil, err
		}
		ex.Rest()
		result, kept, err := locker.lock(ctx, rows, wanted)
		if err != nil {
			return nil, err
		}
		if len(result) >= wanted || len(rows) < seen {
			for _, k := range kept {
				k.table.KeepRow(k.row)
			}
			return finish(RowsOf(columns, result[min(offset, len(result)):min(wanted, len(result))])), nil
		}
		ex.Txn.ReleaseRowLocks(mark)
	}
}

func (l *rowLocker) add(ctx context.Context, read *resolve.LockedRead) error {
	source := l.ex.Scans.Of(read.Scan)
	if source.Table.IsHeld() {
		return source.Table.CheckCurrent(ctx)
	}
	indexes := source.Table.Indexes()
	if source.View == nil || !indexes.Fits(source.Snapshot, 1) || !source.Table.HasRoom() {
		return index.ErrDeclined
	}
	t := lockedTable{Source: source, mode: rowModes[read.Strength], wait: read.Wait, key: *indexes.Keys.Row}
	for _, column := range t.key.Columns {
		c := source.Scan.Fields[column].Column
		if !plan.Expose(l.query, source.Scan, c) {
			return index.ErrDeclined
		}
		t.places = append(t.places, slices.Index(l.query.Columns(), c))
	}
	l.tables = append(l.tables, t)
	return nil
}

// takeLimit takes the LIMIT out of the query, since it counts only the rows that can be locked.
func (l *rowLocker) takeLimit(ctx context.Context) (offset, count int, err error) {
	limit := plan.LimitOf(l.query)
	if limit == nil {
		return 0, maxLockedRows + 1, nil
	}
	amount := func(e plan.Expr, absent int) int {
		if e == nil || err != nil {
			return absent
		}
		var v types.Value
		if v, err = l.ex.Evaluate(ctx, e); err == nil && v.Int < 0 {
			err = index.ErrDeclined // the engine has the error for it
		}
		if err != nil || v.Null {
			return absent
		}
		return int(min(v.Int, maxLockedRows+1))
	}
	offset, count = amount(limit.Offset, 0), amount(limit.Count, maxLockedRows+1)
	l.query = plan.Substitute(l.query, limit, limit.Input)
	return offset, count, err
}

type keptRow struct {
	table *txn.Table
	row   *txn.Row
}

// lock locks what some rows of the query are made of, until it has as many as are wanted. Where that has changed
// meanwhile, it computes the row again.
func (l *rowLocker) lock(ctx context.Context, rows [][]types.Value, wanted int) (result [][]types.Value, kept []keptRow, _ error) {
	computed := map[string]bool{}
	for i := 0; i < len(rows) && len(result) < wanted; i++ {
		current, keys, changed, err := l.lockParts(ctx, rows[i])
		if errors.Is(err, txn.ErrSkipped) || computed[keys] {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		again := rows[i : i+1]
		if changed {
			if again, err = l.recompute(ctx, current); err != nil {
				return nil, nil, err
			}
			computed[keys] = true // with all its partners in a join
		}
		for j, row := range current {
			if row != nil && l.tables[j].mode != lock.KeyShare {
				kept = append(kept, keptRow{l.tables[j].Table, row})
			}
		}
		result = append(result, again...)
	}
	return result, kept, nil
}

// lockParts returns the current row of each table, which is nil where an outer join has none, and all their keys.
func (l *rowLocker) lockParts(ctx context.Context, row []types.Value) (current []*txn.Row, keys string, changed bool, _ error) {
	current = make([]*txn.Row, len(l.tables))
	for i, t := range l.tables {
		value := t.key.With(func(j int) index.Cell { return index.CellOf(&row[t.places[j]]) })
		if keys += string(value) + "\x00"; value == "" {
			continue
		}
		locked, differs, err := t.Table.LockRow(ctx, *t.View, value, t.mode, t.wait)
		if l.ex.Scans.NoteFailure(t.Table.Ref, err); err != nil || locked == nil {
			return nil, "", false, cmp.Or(err, txn.ErrSkipped)
		}
		current[i], changed = locked, changed || differs
	}
	return current, keys, changed, nil
}

func (l *rowLocker) recompute(ctx context.Context, current []*txn.Row) ([][]types.Value, error) {
	rows := map[plan.Node]plan.Node{}
	for i, t := range l.tables {
		if !t.CanYield() {
			return nil, txn.ErrMoved
		}
		rows[t.Scan] = t.Yield(slices.DeleteFunc(slices.Clone(current[i:i+1]), func(row *txn.Row) bool { return row == nil }), t.View.Indexes().All)
	}
	return l.ex.Few(ctx, plan.Replace(l.query, rows), maxLockedRows)
}
