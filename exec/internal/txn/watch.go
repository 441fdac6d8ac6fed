package txn

import "context"

// Statements that run within another, as those of a trigger do, may use the table which that one is writing.

// Uses counts how often a statement has started to use the table.
func (tb *Table) Uses() int { return tb.uses }

// Watch has a function called, until stop, before any statement uses the table. The function's own uses do not count.
func (tb *Table) Watch(before func(context.Context) error) (stop func()) {
	outer := tb.watcher
	tb.watcher = before
	return func() { tb.watcher = outer }
}

func (tb *Table) noteUse(ctx context.Context) error {
	tb.uses++
	before := tb.watcher
	if before == nil {
		return nil
	}
	defer tb.Watch(nil)()
	return before(ctx)
}

// KeepPlaces makes the rows that stay in a file keep their places there until the commit.
func (tb *Table) KeepPlaces() { tb.addressed = true }

// Milestone returns a test of whether all that is staged by now still is, and has not been rolled back to a savepoint.
func (t *Txn) Milestone() (stands func() bool) {
	n, own := len(t.milestones), new(byte)
	t.milestones = append(t.milestones, own)
	return func() bool { return n < len(t.milestones) && t.milestones[n] == own }
}
