package txn

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// A transaction that holds locks may be in the way of a lease's present users. So it waits only this long for them to end,
// and NOWAIT this long for another server.
const (
	drainPatience = 200 * time.Millisecond
	leasePatience = 2 * time.Second
)

// Holds reports whether Lock has nothing to do.
func (tb *Table) Holds(mode lock.Mode) bool {
	return tb.temporary || tb.locked.Covers(mode) && (tb.leased || tb.isNew())
}

// IsHeld reports whether LockToWrite has nothing to do.
func (tb *Table) IsHeld() bool { return tb.Holds(lock.Exclusive) }

// LockToWrite holds the table against all other writers through deltad until the transaction ends.
func (tb *Table) LockToWrite(ctx context.Context) error {
	return tb.Lock(ctx, lock.Exclusive, ast.Block)
}

// Lock holds the table in a mode, and keeps other servers out, until the transaction ends.
// The catalog and the tables may have changed during the wait, so the caller looks the name up again and then loads.
func (tb *Table) Lock(ctx context.Context, mode lock.Mode, wait Wait) error {
	if tb.Holds(mode) {
		return nil
	}
	// A lease would make a folder where there is no table.
	if err := tb.LoadDefinition(ctx); err != nil {
		return err
	}
	waited, err := tb.acquire(ctx, mode, wait)
	if err != nil || mode == lock.Intent && !waited && tb.hasLatestDefinition() {
		return err
	}
	if err := tb.txn.catchUp(ctx, tb.Ref); err != nil {
		return err
	}
	if err := tb.checkInPlaceIn(tb.txn.latest); err != nil || mode == lock.Intent {
		return err
	}
	return tb.passMoves(ctx)
}

// hasLatestDefinition reports, without a request, whether neither the catalog nor the definition has changed since the load.
func (tb *Table) hasLatestDefinition() bool {
	known := tb.Log().Known()
	return tb.shared.readUnder.Load() == tb.generation && known != nil && known.Fingerprint() == tb.root.Fingerprint() &&
		tb.txn.m.Catalog.Known().SameObjects(tb.txn.latest)
}

// passMoves takes a snapshot that is kept to the latest version, if that has the same rows in other files.
func (tb *Table) passMoves(ctx context.Context) error {
	if !tb.txn.KeepsSnapshots() || tb.isNew() || tb.addressed || len(tb.actions()) > 0 {
		return nil
	}
	latest, err := tb.Log().Latest(ctx)
	if err != nil || latest.Version() == tb.base.Version() || tb.base != tb.root || preparedFor(latest) != 0 {
		return tb.explainMissing(ctx, err)
	}
	if same, err := tb.base.HasRowsOf(ctx, latest); !same {
		return err
	}
	tb.txn.releases = append(tb.txn.releases, tb.txn.m.Pin(latest))
	tb.base, tb.root = latest, latest
	return tb.rebuild()
}

// hold takes the lock and the lease, and fails if the table has gone during the wait.
func (tb *Table) hold(ctx context.Context, mode lock.Mode) error {
	if tb.temporary {
		return nil
	}
	if _, err := tb.acquire(ctx, mode, ast.Block); err != nil {
		return err
	}
	return tb.checkInPlace(ctx)
}

// acquire is hold for a caller who reads the catalog next anyway. It reports whether it had to wait for the lock.
func (tb *Table) acquire(ctx context.Context, mode lock.Mode, wait Wait) (waited bool, err error) {
	// Many share the Intent, so a lease that another server asks for would never be free if they all joined its users.
	// Whoever waits for that must not hold the lock, which those users may come to want.
	if mode != lock.Intent {
		if waited, err = tb.lock(ctx, mode, wait); err != nil {
			return false, err
		}
	}
	if !tb.leased && !tb.txn.m.leases.Holds(tb.Location) { // taking it would bring a deleted folder back
		if err := tb.checkInPlace(ctx); err != nil {
			return false, err
		}
	}
	if err := tb.takeLease(ctx, wait); err != nil || mode != lock.Intent {
		return waited, err
	}
	return tb.lock(ctx, mode, wait)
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
	undrops := func(c catalogChange) bool {
		u, ok := c.Change.(catalog.Undrop)
		return ok && u.ID == tb.ID
	}
	if tb.isNew() || slices.ContainsFunc(tb.txn.changes, relocates) && state.Get(tb.ID) != nil ||
		slices.ContainsFunc(tb.txn.changes, undrops) && state.Dropped(tb.ID) != nil {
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
				if tb.shared.awaitingLease.Load() > 0 {
					cancel(sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").
						WithDetail("Another server has held table %s for %s, while this transaction holds another table.", name, limit.Round(time.Second)))
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (tb *Table) lock(ctx context.Context, mode lock.Mode, wait Wait) (waited bool, _ error) {
	if tb.locked.Covers(mode) {
		return false, nil
	}
	t, name := tb.txn, lock.Name{Kind: lock.Relation, Object: tb.Location}
	if waited = !t.m.Locks.TryAcquire(&t.session.Owner, name, mode); waited && wait == ast.NoWait {
		return false, tb.notAvailable()
	} else if waited {
		ctx, done := tb.watchForDeadlock(ctx)
		defer done()
		if err := t.Wait(ctx, name, mode); err != nil {
			return false, err
		}
	}
	t.ReleaseAtEnd(name, mode)
	tb.locked = tb.locked.With(mode)
	delete(t.prefetched, tb.Location) // which is from before the wait
	return waited, nil
}

func (tb *Table) notAvailable() error {
	return sqlerr.New(sqlerr.LockNotAvailable, "could not obtain lock on relation %q", tb.shortName())
}

func (tb *Table) takeLease(ctx context.Context, wait Wait) error {
	if tb.leased || tb.isNew() || tb.temporary {
		return nil
	}
	lease := tb.txn.m.leases.TryAcquire(tb.Location)
	if lease == nil {
		var err error
		if lease, err = tb.awaitLease(ctx, wait); err != nil {
			return err
		}
	}
	tb.leased, tb.generation = true, lease.Generation()
	delete(tb.txn.prefetched, tb.Location)
	tb.txn.leases++
	tb.txn.releases = append(tb.txn.releases, func(context.Context) { lease.Release() })
	return nil
}

func (tb *Table) awaitLease(ctx context.Context, wait Wait) (lease *objectstore.Lease, err error) {
	t := tb.txn
	ctx, cancel := t.waiting(ctx)
	defer cancel()
	if wait == ast.NoWait {
		ctx, cancel = context.WithTimeoutCause(ctx, leasePatience, tb.notAvailable())
		defer cancel()
	}
	ctx, done := tb.watchForDeadlock(ctx)
	defer done()
	tb.shared.awaitingLease.Add(1)
	defer tb.shared.awaitingLease.Add(-1)
	t.session.awaitsLease.Store(true)
	defer t.session.awaitsLease.Store(false)

	switch {
	case tb.locked != 0: // the present users may be waiting for the lock
		lease, err = t.m.leases.Join(ctx, tb.Location)
	case t.HoldsLocks():
		patient, cancel := context.WithTimeout(ctx, drainPatience)
		defer cancel()
		if lease, err = t.m.leases.Acquire(patient, tb.Location); err != nil && patient.Err() != nil {
			lease, err = t.m.leases.Join(ctx, tb.Location)
		}
	default:
		lease, err = t.m.leases.Acquire(ctx, tb.Location)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return lease, err
}

// CheckCurrent fails if the transaction keeps a snapshot of a held table whose rows are no longer the latest.
func (tb *Table) CheckCurrent(ctx context.Context) error {
	if !tb.txn.KeepsSnapshots() || tb.isNew() {
		return nil
	}
	latest, err := tb.Log().Latest(ctx)
	if err != nil {
		return tb.explainMissing(ctx, err)
	}
	if latest.Version() == tb.base.Version() {
		return nil
	}
	if same, err := tb.base.HasRowsOf(ctx, latest); err != nil || same && preparedFor(latest) == 0 {
		return err
	}
	return conflict("table %s changed after this transaction read it", tb.Name)
}

// Protect keeps the table from being changed, vacuumed or dropped until the transaction ends, without reading it.
// Of an external table, whose folder may be read-only or gone, that binds only the sessions of this server.
func (tb *Table) Protect(ctx context.Context) error { return tb.protect(ctx, lock.Exclusive) }

func (tb *Table) protect(ctx context.Context, mode lock.Mode) error {
	if tb.Managed {
		return tb.hold(ctx, mode)
	}
	_, err := tb.lock(ctx, mode, ast.Block)
	return err
}
