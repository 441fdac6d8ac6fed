package txn

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/internal/sqlerr"
)

// IsHeld reports whether LockToWrite has nothing to do.
func (tb *Table) IsHeld() bool {
	return tb.IsTemporary() || tb.holds.has(holdsBoth) || tb.holds.has(holdsLock) && tb.isNew()
}

// LockToWrite holds the table against all other writers through deltad until the transaction ends.
// The catalog and the tables may have changed during the wait, so the caller looks the name up again and then loads.
func (tb *Table) LockToWrite(ctx context.Context) error {
	if tb.IsHeld() {
		return nil
	}
	// A lease would make a folder where there is no table.
	if err := tb.Load(ctx); err != nil {
		return err
	}
	if err := tb.acquire(ctx); err != nil {
		return err
	}
	if err := tb.txn.catchUp(ctx, tb.Ref); err != nil {
		return err
	}
	return tb.checkInPlaceIn(tb.txn.latest)
}

// hold takes the lock and the lease, and fails if the table has gone during the wait.
func (tb *Table) hold(ctx context.Context) error {
	if tb.IsTemporary() {
		return nil
	}
	if err := tb.acquire(ctx); err != nil {
		return err
	}
	return tb.checkInPlace(ctx)
}

// acquire is hold for a caller who reads the catalog next anyway.
func (tb *Table) acquire(ctx context.Context) error {
	if err := tb.lock(ctx); err != nil {
		return err
	}
	if !tb.txn.m.leases.Holds(tb.Location) { // taking it would bring a deleted folder back
		if err := tb.checkInPlace(ctx); err != nil {
			return err
		}
	}
	return tb.takeLease(ctx)
}

func (tb *Table) checkInPlace(ctx context.Context) error {
	if tb.ID == 0 || tb.isNew() {
		return nil
	}
	state, err := tb.txn.m.Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	return tb.checkInPlaceIn(state)
}

func (tb *Table) checkInPlaceIn(state *catalog.State) error {
	relocates := func(c catalogChange) bool {
		r, ok := c.Change.(catalog.Relocate)
		return ok && r.ID == tb.ID
	}
	if tb.isNew() || slices.ContainsFunc(tb.txn.changes, relocates) && state.Get(tb.ID) != nil {
		return nil
	}
	return tb.checkListed(state)
}

// checkListed fails if the catalog no longer has the table at this location.
func (r Ref) checkListed(state *catalog.State) error {
	switch o := state.Get(r.ID); {
	case o == nil && r.Managed:
		return conflict("table %s was dropped", r.Name)
	case o != nil && o.Table.Location != r.Location:
		return conflict("table %s was given another location", r.Name)
	}
	return nil
}

// watchForDeadlock ends a wait that has been long, while the transaction holds a lease and this server still waits for
// that of the table. No server sees another's queues, so time is all that can tell. It varies, so that one side survives.
func (tb *Table) watchForDeadlock(ctx context.Context) (context.Context, func()) {
	if held := tb.txn.leases; held == 0 || held == 1 && tb.holds.has(holdsLease) {
		return ctx, func() {}
	}
	m, name := tb.txn.m, tb.Name
	limit := m.deadlockAfter + rand.N(m.deadlockAfter/2) //nolint:gosec // jitter
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(limit):
				if tb.shared.awaitingLease.Load() > 0 {
					cancel(sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").
						WithDetail("Another server has held table %s for %s, while this transaction holds another table.", name, limit.Round(time.Second)))
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (tb *Table) lock(ctx context.Context) error {
	if tb.holds.has(holdsLock) {
		return nil
	}
	ctx, done := tb.watchForDeadlock(ctx)
	defer done()
	if err := tb.txn.Lock(ctx, tb.Location); err != nil {
		return err
	}
	tb.holds |= holdsLock
	delete(tb.txn.prefetched, tb.Location) // which is from before the wait
	return nil
}

func (tb *Table) takeLease(ctx context.Context) error {
	if tb.holds.has(holdsLease) || tb.isNew() || tb.IsTemporary() {
		return nil
	}
	ctx, cancel := tb.txn.waiting(ctx)
	defer cancel()
	ctx, done := tb.watchForDeadlock(ctx)
	defer done()
	acquire := tb.txn.m.leases.Acquire
	if tb.holds.has(holdsLock) {
		acquire = tb.txn.m.leases.Join // the present users may be waiting for the lock
	}
	tb.shared.awaitingLease.Add(1)
	tb.txn.session.awaitsLease.Store(true)
	lease, err := acquire(ctx, tb.Location)
	tb.txn.session.awaitsLease.Store(false)
	tb.shared.awaitingLease.Add(-1)
	if err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	tb.holds, tb.generation = tb.holds|holdsLease, lease.Generation()
	delete(tb.txn.prefetched, tb.Location)
	tb.txn.leases++
	tb.txn.releases = append(tb.txn.releases, func(context.Context) { lease.Release() })
	return nil
}

// CheckCurrent fails if the transaction keeps a snapshot of a held table that is no longer the latest.
func (tb *Table) CheckCurrent(ctx context.Context) error {
	if !tb.txn.keepsSnapshots() || tb.isNew() {
		return nil
	}
	latest, err := tb.Log().Latest(ctx)
	if err == nil && latest.Version() != tb.base.Version() {
		return conflict("table %s changed after this transaction read it", tb.Name)
	}
	return tb.explainMissing(ctx, err)
}

// Protect keeps the table from being changed, vacuumed or dropped until the transaction ends, without reading it.
// Of an external table, whose folder may be read-only or gone, that binds only the sessions of this server.
func (tb *Table) Protect(ctx context.Context) error {
	if !tb.Managed {
		return tb.lock(ctx)
	}
	return tb.hold(ctx)
}
