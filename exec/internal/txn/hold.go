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
func (tb *Table) IsHeld() bool { return tb.temporary || tb.locked && (tb.leased || tb.isNew()) }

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
	if err := tb.hold(ctx); err != nil {
		return err
	}
	return tb.txn.CatchUp(ctx)
}

func (tb *Table) hold(ctx context.Context) error {
	if tb.temporary {
		return nil
	}
	if err := tb.lock(ctx); err != nil {
		return err
	}
	// Before, since taking a lease would bring a deleted folder back; after, since the table may go during the wait.
	if !tb.txn.m.leases.Holds(tb.Location) {
		if err := tb.checkInPlace(ctx); err != nil {
			return err
		}
	}
	if err := tb.lease(ctx); err != nil {
		return err
	}
	return tb.checkInPlace(ctx)
}

func (tb *Table) checkInPlace(ctx context.Context) error {
	if tb.ID == 0 || tb.isNew() {
		return nil
	}
	state, err := tb.txn.m.Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	relocates := func(c catalogChange) bool {
		r, ok := c.Change.(catalog.Relocate)
		return ok && r.ID == tb.ID
	}
	switch o := state.Get(tb.ID); {
	case o == nil && tb.Managed:
		return conflict("table %s was dropped", tb.Name)
	case o != nil && o.Table.Location != tb.Location && !slices.ContainsFunc(tb.txn.changes, relocates):
		return conflict("table %s was given another location", tb.Name)
	}
	return nil
}

// watchForDeadlock ends a wait that has been long, while the transaction holds a lease and this server still waits for
// that of the table. No server sees another's queues, so time is all that can tell. It varies, so that one side survives.
func (tb *Table) watchForDeadlock(ctx context.Context) (context.Context, func()) {
	if held := tb.txn.leases; held == 0 || held == 1 && tb.leased {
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
				if tb.handle.awaitingLease.Load() > 0 {
					cancel(sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").
						WithDetail("Another server has held table %s for %s, while this transaction holds another table.", name, limit.Round(time.Second)))
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (tb *Table) lock(ctx context.Context) error {
	if tb.locked {
		return nil
	}
	ctx, done := tb.watchForDeadlock(ctx)
	defer done()
	if err := tb.txn.Lock(ctx, tb.Location); err != nil {
		return err
	}
	tb.locked = true
	return nil
}

func (tb *Table) lease(ctx context.Context) error {
	if tb.leased || tb.isNew() || tb.temporary {
		return nil
	}
	ctx, cancel := tb.txn.waiting(ctx)
	defer cancel()
	ctx, done := tb.watchForDeadlock(ctx)
	defer done()
	acquire := tb.txn.m.leases.Acquire
	if tb.locked {
		acquire = tb.txn.m.leases.Join // the present users may be waiting for the lock
	}
	tb.handle.awaitingLease.Add(1)
	tb.txn.session.awaitsLease.Store(true)
	lease, err := acquire(ctx, tb.Location)
	tb.txn.session.awaitsLease.Store(false)
	tb.handle.awaitingLease.Add(-1)
	if err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	tb.leased, tb.generation = true, lease.Generation()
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
