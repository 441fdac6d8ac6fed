package txn

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/lock"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// Options are the session's settings that bear on a transaction. Each statement gives them anew.
type Options struct {
	Isolation          ast.Isolation
	LockTimeout        time.Duration
	User, UserMetadata string
	// ForceDecided, if set, picks the tables on which a decided commit is applied even if another engine has removed a
	// file that it removes.
	ForceDecided func(table catalog.ID) bool
}

// Txn is a transaction. It belongs to one session and is not safe for concurrent use.
type Txn struct {
	Started time.Time

	m       *Manager
	session *Session
	options Options

	// asOf is the catalog when reading began: its decisions say which commits over several tables are visible.
	asOf *catalog.State
	// moment is when that was, if the transaction keeps its snapshots.
	moment *moment
	// state is latest with the session's temporary objects and with changes.
	latest, state *catalog.State
	changes       []catalogChange
	// expected lists the tables that the running statement said it would load.
	expected []Ref
	// prefetched holds the latest snapshots of some of them, by location, from when its view began.
	prefetched map[string]*deltalog.Snapshot
	// assumed is set while the view comes from the server's caches, and the store has not confirmed it.
	assumed *tableState

	tables []*Table
	// byLocation indexes tables. Of those, external lists the ones that are not managed, and fresh the ones that are not stale.
	byLocation      map[string]*Table
	external, fresh []*Table
	paths           []string
	locks, leases   int
	rowLocks        []rowLock
	deferrals       deferrals
	milestones      []*byte
	// turns are the tables to which nobody else may commit just now.
	turns    []*sharedTable
	releases []func(context.Context)
}

// Begin starts a transaction.
func (m *Manager) Begin(session *Session) *Txn {
	return &Txn{Started: time.Now(), m: m, session: session, byLocation: map[string]*Table{}}
}

// Manager returns the manager that the transaction runs under.
func (t *Txn) Manager() *Manager { return t.m }

func (t *Txn) applyCatalog(latest *catalog.State) error {
	if latest == t.latest {
		return nil
	}
	return t.restage(latest)
}

// restage lays the session's temporary objects and the staged changes over a state.
func (t *Txn) restage(latest *catalog.State) error {
	changes := append(t.session.overlay(), t.staged(true)...)
	if len(changes) == 0 {
		t.latest, t.state = latest, latest
		return nil
	}
	state, err := latest.Apply(changes)
	if err != nil {
		return conflict("the catalog changed: %v", err)
	}
	t.latest, t.state = latest, state
	return nil
}

func conflict(format string, args ...any) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: %s", fmt.Sprintf(format, args...)).
		WithHint("Run the transaction again.")
}

// Catalog returns the catalog with the transaction's own changes.
func (t *Txn) Catalog() *catalog.State { return t.state }

// WasCommitted reports whether an object is, or was until it was dropped, in the catalog without the transaction's changes.
func (t *Txn) WasCommitted(id catalog.ID) bool {
	return t.latest.Get(id) != nil || t.latest.Dropped(id) != nil
}

// ChangeCatalog stages a change to the catalog.
func (t *Txn) ChangeCatalog(change catalog.Change) error {
	staged, err := t.classify(change)
	if err != nil {
		return err
	}
	state, err := t.state.Apply([]catalog.Change{change})
	if err != nil {
		return err
	}
	t.state, t.changes = state, append(t.changes, staged)
	return nil
}

// ScratchPath returns an unused local path, which is deleted when the transaction ends.
func (t *Txn) ScratchPath() (string, error) {
	path := filepath.Join(t.m.scratch, "txn"+strconv.FormatInt(t.m.paths.Add(1), 10))
	t.paths = append(t.paths, path)
	return path, nil
}

// Savepoint marks how much a transaction had staged. Its zero value is the start.
type Savepoint struct {
	catalog, rowLocks, milestones int
	tables                        []tableSavepoint
	deferrals                     deferrals
}

type tableSavepoint struct {
	changes int
	rows    *rowBatch
}

// Savepoint returns a mark for RollbackTo.
func (t *Txn) Savepoint() Savepoint {
	p := Savepoint{catalog: len(t.changes), rowLocks: t.RowLocks(), milestones: len(t.milestones), deferrals: t.deferrals.saved()}
	for _, tb := range t.tables {
		p.tables = append(p.tables, tableSavepoint{len(tb.changes), tb.rows.saved()})
	}
	return p
}

// RollbackTo drops what was staged after the mark. It releases the locks on rows, and keeps those on tables.
func (t *Txn) RollbackTo(p Savepoint) error {
	if p.catalog < len(t.changes) {
		t.changes = t.changes[:p.catalog]
		if err := t.restage(t.latest); err != nil {
			return err
		}
	}
	for i, tb := range t.tables {
		var kept tableSavepoint
		if i < len(p.tables) {
			kept = p.tables[i]
		}
		if tb.rows, tb.laidOver = nil, nil; kept.rows != nil {
			tb.rows = &rowLog{rowBatch: *kept.rows}
		}
		if kept.changes < len(tb.changes) {
			tb.changes = tb.changes[:kept.changes]
			if err := tb.rebuild(); err != nil {
				return err
			}
		}
	}
	t.deferrals, t.milestones = p.deferrals, t.milestones[:min(p.milestones, len(t.milestones))]
	t.ReleaseRowLocks(p.rowLocks)
	return nil
}

// Rollback ends the transaction and frees all that it holds. It does nothing after Commit.
func (t *Txn) Rollback(ctx context.Context) {
	ctx = objectstore.Briefly(ctx)
	t.m.readers.remove(t)
	t.endTurns()
	t.ReleaseRowLocks(0)
	for _, tb := range t.tables {
		tb.discard(ctx)
	}
	for _, release := range slices.Backward(t.releases) {
		release(ctx)
	}
	for _, path := range t.paths {
		if err := os.RemoveAll(path); err != nil {
			t.m.log.Warn("cannot delete scratch files", zap.Error(err))
		}
	}
	t.releases, t.paths, t.tables, t.changes = nil, nil, nil, nil
	t.external, t.fresh, t.leases = nil, nil, 0
	t.prefetched, t.assumed = nil, nil // after a commit, whatever its outcome, Confirm must not ask for another run
	clear(t.byLocation)
}

// HoldsLocks reports whether other writers may be waiting for the transaction.
func (t *Txn) HoldsLocks() bool { return t.locks > 0 || t.leases > 0 }

// waiting limits a wait for a lock or a lease to lock_timeout.
func (t *Txn) waiting(ctx context.Context) (context.Context, context.CancelFunc) {
	if t.options.LockTimeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, t.options.LockTimeout,
		sqlerr.New(sqlerr.LockNotAvailable, "canceling statement due to lock timeout"))
}

// Wait takes a lock for the session.
func (t *Txn) Wait(ctx context.Context, name lock.Name, mode lock.Mode) error {
	ctx, cancel := t.waiting(ctx)
	defer cancel()
	return t.m.Locks.Acquire(ctx, &t.session.Owner, name, mode)
}

// ReleaseAtEnd gives a lock of the session back when the transaction ends.
func (t *Txn) ReleaseAtEnd(name lock.Name, mode lock.Mode) {
	t.locks++
	t.releases = append(t.releases, func(context.Context) {
		t.m.Locks.Release(&t.session.Owner, name, mode)
		t.locks--
	})
}
