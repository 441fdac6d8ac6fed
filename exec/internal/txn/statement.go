package txn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/sql/ast"
	"deltad/objectstore"
)

// HasRead reports whether a statement has looked at the catalog or a table.
func (t *Txn) HasRead() bool { return t.asOf != nil }

// ForgetReads lets the next statement take the snapshot of a transaction that has only taken locks so far.
func (t *Txn) ForgetReads() { t.asOf = nil }

// KeepsSnapshots reports whether all statements of the transaction see the same.
func (t *Txn) KeepsSnapshots() bool { return t.options.Isolation >= ast.RepeatableRead }

// Recall lets a statement be bound before StartStatement: it brings Catalog up to what this server knows already.
func (t *Txn) Recall() error { return t.applyCatalog(t.m.Catalog.Known()) }

// StartStatement brings what the transaction sees up to date, as far as its isolation level allows. It is told of the
// tables that the statement is expected to load, and reads those in a bucket at the same time as the catalog.
// They may have been dropped since, or be forbidden to the user, so their errors are left for Load.
func (t *Txn) StartStatement(ctx context.Context, options Options, expected ...Ref) error {
	t.options, t.expected = options, expected
	return t.catchUp(ctx)
}

// CatchUp starts the view of the current statement anew, after it has waited for a lock.
func (t *Txn) CatchUp(ctx context.Context) error { return t.catchUp(ctx) }

func (t *Txn) catchUp(ctx context.Context, alsoExpected ...Ref) error {
	// A view takes the catalog first, so that no table is taken from before a commit that the catalog has decided.
	// The cached catalog can go first without a request, and then stands if the store has no later one.
	known, renews := t.m.Catalog.Known(), t.asOf == nil || !t.KeepsSnapshots()
	if renews && t.KeepsSnapshots() {
		return t.takeMoment(ctx, slices.Concat(t.expected, alsoExpected))
	}
	if renews {
		t.m.readers.add(t)
	}
	latest, err := t.prefetch(ctx, slices.Concat(t.expected, alsoExpected), renews)
	if err != nil {
		return err
	}
	if renews && latest != known {
		t.prefetched = nil
		t.m.readers.add(t)
	}
	if renews {
		t.renewView(latest)
	}
	return t.applyCatalog(latest)
}

func (t *Txn) renewView(state *catalog.State) {
	for _, tb := range t.fresh {
		tb.freshness = stale
	}
	t.asOf, t.fresh = state, nil
}

// prefetch returns the latest catalog, and meanwhile refreshes those of some tables that Load would wait for a bucket for.
func (t *Txn) prefetch(ctx context.Context, refs []Ref, renews bool) (latest *catalog.State, _ error) {
	var logs []*deltalog.Table
	for _, ref := range refs {
		if tb := t.byLocation[ref.Location]; objectstore.IsLocal(ref.Location) || !renews && tb != nil && tb.freshness == loaded {
			continue
		}
		if s := t.m.tables.cached(ref.Location); s != nil && !slices.Contains(logs, s.Table()) {
			logs = append(logs, s.Table())
		}
	}
	t.prefetched = nil
	snapshots := make([]*deltalog.Snapshot, len(logs))
	err := Each(ctx, 1+len(logs), func(ctx context.Context, i int) (err error) {
		if i == 0 {
			latest, err = t.m.Catalog.Latest(ctx)
		} else {
			snapshots[i-1], _ = logs[i-1].Latest(ctx)
		}
		return err
	})
	if err == nil && len(logs) > 0 {
		t.prefetched = make(map[string]*deltalog.Snapshot, len(logs))
		for i, log := range logs {
			t.prefetched[log.Location()] = snapshots[i]
		}
	}
	return latest, err
}

// ErrStale means that the catalog or a table had changed before an optimistic statement began. Nothing is committed.
var ErrStale = errors.New("the statement ran on an outdated catalog or table")

// StartOptimistic is StartStatement without a request, for a statement that reads no table, only adds rows to one, and is
// the whole transaction. It runs on what the server has cached, which Commit confirms with the requests that it makes
// anyway. Until then nothing of it may reach the client; if it fails, call Confirm. After ErrStale from either, run it
// again in a new transaction with StartStatement.
//
// It reports false, and does nothing, unless the caches are likely to be current: this server holds the table's lease.
func (t *Txn) StartOptimistic(options Options, target Ref) (bool, error) {
	if options.Isolation >= ast.RepeatableRead || len(t.Written()) > 0 || len(t.changes) > 0 || t.HoldsLocks() || !t.m.leases.Holds(target.Location) {
		return false, nil
	}
	known, s := t.m.Catalog.Known(), t.m.tables.cached(target.Location)
	if s == nil || preparedFor(s) != 0 {
		return false, nil
	}
	if applied, _ := s.AppVersion(decidedApp); applied > known.Version() {
		return false, nil
	}
	t.options, t.expected, t.assumed = options, []Ref{target}, &tableState{known, s}
	t.prefetched = map[string]*deltalog.Snapshot{target.Location: s}
	t.renewView(known)
	t.m.readers.add(t)
	return true, t.applyCatalog(known)
}

// Confirm returns ErrStale if the transaction is optimistic, unless the store shows that its view is still current.
func (t *Txn) Confirm(ctx context.Context) error {
	assumed := t.assumed
	if assumed == nil {
		return nil
	}
	t.assumed = nil
	if state, err := t.m.latest(ctx, assumed.table.Table()); err == nil && state.table == assumed.table && state.catalog.SameObjects(assumed.catalog) {
		return nil
	}
	for _, tb := range t.tables { // so that the second run leaves no gap
		reserved, _ := tb.reservations()
		tb.shared.counters.giveBack(reserved)
	}
	return ErrStale
}

// latest reads the catalog and a table, side by side if that is in a bucket. The catalog may be set despite an error.
func (m *Manager) latest(ctx context.Context, log *deltalog.Table) (state tableState, err error) {
	readTable := func() (err error) {
		state.table, err = log.Latest(ctx)
		return err
	}
	if !objectstore.IsLocal(log.Location()) {
		readTable = start(readTable)
	}
	state.catalog, err = m.Catalog.Latest(ctx)
	err = cmp.Or(err, readTable())
	return state, err
}
