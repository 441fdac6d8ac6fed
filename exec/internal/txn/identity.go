package txn

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// ReserveIdentity returns the first of n values of an identity column that nobody else gets.
func (tb *Table) ReserveIdentity(ctx context.Context, column string, n int64) (int64, error) {
	id := tb.Identity(column)
	_, afresh := tb.reservations()
	var r *reservation
	if afresh {
		r = newReservation(column, id, n)
	} else {
		if err := tb.takeLease(ctx, ast.Block); err != nil {
			return 0, err
		}
		key, latest := keyOf(tb.view.Metadata(), column), tb.root
		// The statement's own view will do, unless it is old or another server has had the lease since the mark was read.
		if tb.txn.KeepsSnapshots() || !tb.shared.counters.isCurrent(key, tb.generation) {
			var err error
			if latest, err = tb.Log().Latest(ctx); err != nil {
				return 0, tb.explainMissing(ctx, err)
			}
		}
		r = tb.shared.counters.reserve(key, id, n, latest.Metadata(), tb.generation)
	}
	if r == nil {
		return 0, sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "identity column %s of table %s has run out of values", column, tb.Name)
	}
	// The last can stand for the one before: a rollback to a savepoint between them then only leaves a gap.
	if last := len(tb.changes) - 1; last >= 0 && r.extends(tb.changes[last].reserved) {
		tb.changes[last].reserved = r
	} else {
		tb.changes = append(tb.changes, Change{reserved: r})
	}
	return r.first(), nil
}

// Identity returns that of a column, with its mark past the values that the transaction has reserved.
func (tb *Table) Identity(column string) deltalog.Identity {
	id := identityOf(tb.view.Metadata(), column)
	reserved, _ := tb.reservations()
	for _, r := range reserved {
		if r.column == column {
			id = table.Further(id, r.last)
		}
	}
	return id
}

// RecordMarks gives a copy of the table's definition the marks of Identity.
func (tb *Table) RecordMarks(m *deltalog.Metadata) {
	for i, f := range m.Schema.Fields {
		if _, ok := f.Identity(); ok && tb.Identity(f.Name).Step != 0 {
			m.Schema.Fields[i].SetIdentity(tb.Identity(f.Name))
		}
	}
}

// reservations returns those made since the table last started afresh, newest first, and whether it did.
func (tb *Table) reservations() (reserved []*reservation, afresh bool) {
	for _, c := range slices.Backward(tb.changes) {
		if c.Afresh {
			return reserved, true
		}
		if c.reserved != nil {
			reserved = append(reserved, c.reserved)
		}
	}
	return reserved, false
}

func identityConflict(lost *reservation, tableName string) error {
	return conflict("[DELTA_METADATA_CHANGED] another writer moved identity column %s of table %s", lost.column, tableName)
}
