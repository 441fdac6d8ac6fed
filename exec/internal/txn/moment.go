package txn

// A transaction that keeps its snapshots sees all managed tables as of one moment, though it reads each only when it needs it.
//
// The moment is a reading of this server's clock, taken while the catalog stands still and before any table is read. A commit
// states its time before it is visible, and after all that it rests on is. So those that state no later time include all
// that were acknowledged, and none is there without its causes. That needs the clocks of the writers to agree. That
// transactions are whole does not: the catalog's decisions settle it, as for a ConsistentSnapshot.

import (
	"context"
	"errors"
	"time"

	"deltad/deltalog"
)

// momentTries is how often a transaction looks for an instant between two changes of the catalog.
const momentTries = 100

type moment struct {
	at time.Time
	// known holds, by location, what the server had read of its tables before. That counts, whatever times it states.
	known map[string]*deltalog.Snapshot
}

// takeMoment begins the view of a transaction that keeps its snapshots.
func (t *Txn) takeMoment(ctx context.Context, expected []Ref) error {
	for range momentTries {
		before, known := t.m.Catalog.Known(), map[string]*deltalog.Snapshot{}
		for _, shared := range t.m.tables.all() {
			known[shared.log.Location()] = shared.log.Known()
		}
		t.m.readers.add(t)
		latest, err := t.prefetch(ctx, expected, true)
		if err != nil {
			return err
		}
		if latest == before {
			t.moment = &moment{t.m.readers.began(t), known}
			t.renewView(latest)
			return t.applyCatalog(latest)
		}
		expected = nil // the catalog alone is read sooner
	}
	return conflict("the catalog kept changing")
}

// atMoment returns a managed table as of the transaction's moment, if it has one. Latest was read after that.
func (tb *Table) atMoment(ctx context.Context, latest *deltalog.Snapshot) (*deltalog.Snapshot, error) {
	m := tb.txn.moment
	if m == nil || !tb.txn.KeepsSnapshots() || !latest.Made().After(m.at) {
		return latest, nil
	}
	s, err := tb.madeBy(ctx, m, latest)
	if err == nil {
		s, err = tb.throughDecided(ctx, s, latest)
	}
	if errors.Is(err, deltalog.ErrMissingFile) || errors.Is(err, deltalog.ErrVersionNotFound) {
		return nil, conflict("the log of table %s was cleaned up after this transaction began to read", tb.Name)
	}
	return s, err
}

// madeBy returns the last version that was made by a moment. It searches on from what was known then, or else back from latest.
func (tb *Table) madeBy(ctx context.Context, m *moment, latest *deltalog.Snapshot) (*deltalog.Snapshot, error) {
	known := m.known[tb.Location]
	if known == nil {
		version := latest.Version()
		for commit, err := range latest.StampsBack(ctx) {
			if err != nil {
				return nil, err
			}
			if version = commit.Version; !commit.Made.After(m.at) {
				break
			}
			if err := tb.checkClock(commit); err != nil {
				return nil, err
			}
		}
		return tb.Log().At(ctx, version)
	}
	if known.Version() >= latest.Version() {
		return latest, nil
	}
	version := known.Version()
	for commit, err := range latest.StampsAfter(ctx, version) {
		if err != nil {
			return nil, err
		}
		if err := tb.checkClock(commit); err != nil {
			return nil, err
		}
		if commit.Made.After(m.at) {
			break
		}
		version = commit.Version
	}
	return known.Forward(ctx, version)
}

// checkClock refuses a commit from the future, which may have been acknowledged before the moment. The next transaction
// knows it from the start.
func (tb *Table) checkClock(commit deltalog.Stamp) error {
	if commit.Made.After(time.Now()) {
		return conflict("version %d of table %s was written by a clock that is ahead of this server's", commit.Version, tb.Name)
	}
	return nil
}

// throughDecided moves s on to the last commit that belongs to a transaction which the catalog had decided at the moment.
func (tb *Table) throughDecided(ctx context.Context, s, latest *deltalog.Snapshot) (*deltalog.Snapshot, error) {
	had, _ := s.AppVersion(decidedApp)
	if has, _ := latest.AppVersion(decidedApp); has == had && preparedFor(latest) == preparedFor(s) {
		return s, nil
	}
	version := s.Version()
	for commit, err := range latest.StampsAfter(ctx, version) {
		if err != nil {
			return nil, err
		}
		decided, later := standing(tb.txn.asOf, commit)
		if later {
			break
		} else if decided {
			version = commit.Version
		}
	}
	return s.Forward(ctx, version)
}
