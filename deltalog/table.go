package deltalog

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"deltad/objectstore"
)

// shortLog is the version up to which any store lists a log quickly.
const shortLog = 1000

// Table is a Delta table at a location. It remembers the latest snapshot, so share one Table per location.
type Table struct {
	// Warn, if it is set before the first use, is told of the damage that the table has gone round or mended.
	Warn func(error)

	store    objectstore.Store
	location string
	log      string
	follow   func(table, file string) string // see Following

	latest atomic.Pointer[Snapshot]
	past   atomic.Pointer[Snapshot] // the last result of At, which tends to be asked for again
	// turn is held during a full load, so that concurrent callers share it, and by what the guard must not overlap with.
	turn  chan struct{}
	guard guard
	// checkpointed is the newest checkpoint that is known to be whole.
	checkpointed atomic.Pointer[logEntry]
	// oldestCommit is the time of the oldest commit that CleanLog last left, and cleaned when it did, in milliseconds.
	oldestCommit, cleaned atomic.Int64
	// thinned is how far CleanLog has come through the checkpoints of a long log.
	thinned atomic.Pointer[thinning]
	// spanLength is longLog, except in tests.
	spanLength int64
	// listingTook and probingTook are how long each way to find that nothing is new last took, in nanoseconds.
	listingTook, probingTook atomic.Int64
}

// NewTable returns the table at a clean location. It reads nothing, and the table need not exist yet.
func NewTable(store objectstore.Store, location string) *Table {
	return &Table{store: store, location: location, log: objectstore.Join(location, "_delta_log"), turn: make(chan struct{}, 1), spanLength: longLog}
}

// Location returns the table's folder.
func (t *Table) Location() string { return t.location }

// Latest returns a snapshot with all that any writer committed before the call. It reads only the commits that are new.
// Like At and AtTime, it fails if the snapshot does not pass CheckRead.
func (t *Table) Latest(ctx context.Context) (*Snapshot, error) {
	return readable(t.refresh(ctx))
}

// Known returns the latest readable snapshot that has been read or committed, or nil. It asks the store nothing.
func (t *Table) Known() *Snapshot {
	if s := t.latest.Load(); s != nil && s.unreadable == nil {
		return s
	}
	return nil
}

// At returns the table as of a version.
func (t *Table) At(ctx context.Context, version int64) (*Snapshot, error) {
	for _, s := range []*Snapshot{t.latest.Load(), t.past.Load()} {
		if s != nil && s.version == version {
			if ok, err := s.anchored(ctx); err != nil || ok {
				return readable(s, err)
			}
		}
	}
	log, err := t.listFor(ctx, version)
	if err != nil {
		return nil, err
	}
	if log.newest() < 0 {
		return nil, t.notATable()
	}
	if version < log.earliest() || version > log.newest() {
		return nil, newError(ErrVersionNotFound, "DELTA_VERSION_NOT_FOUND",
			"cannot time travel to version %d of the table at %s: available versions are [%d, %d]", version, t.location, log.earliest(), log.newest())
	}
	s, err := t.load(ctx, log, version, checked)
	if err == nil {
		t.past.Store(s)
	}
	return readable(s, err)
}

func readable(s *Snapshot, err error) (*Snapshot, error) {
	if err == nil {
		err = s.unreadable
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (t *Table) refresh(ctx context.Context) (*Snapshot, error) {
	for {
		cached := t.latest.Load()
		if cached != nil {
			if last, err := t.listedAsLast(ctx, cached); err != nil {
				return nil, err
			} else if last {
				return cached, nil
			}
			began := time.Now()
			s, current, err := t.catchUp(ctx, cached)
			if err != nil {
				return nil, err
			}
			if s == cached {
				t.probingTook.Store(int64(time.Since(began)))
			}
			if current {
				t.latest.CompareAndSwap(cached, s)
				return s, nil
			}
		}
		if s, loaded, err := t.reload(ctx, cached); loaded {
			return s, err
		}
	}
}

// listedAsLast is a quick way to find that s is the latest version, where the store has one. False proves nothing.
func (t *Table) listedAsLast(ctx context.Context, s *Snapshot) (bool, error) {
	if !objectstore.ListsFromName(t.log) {
		return false, nil
	}
	// Some stores that speak S3 read a whole folder for any listing, so in a long log the quicker way is taken.
	if took := t.listingTook.Load(); s.version > shortLog && took > t.probingTook.Load() {
		t.listingTook.Store(took - took/16) // so that one slow answer does not decide for ever
		return false, nil
	}
	began := time.Now()
	last, err := objectstore.IsLast(ctx, t.store, s.anchor)
	t.listingTook.Store(int64(time.Since(began)))
	return last, err
}

// catchUp applies the commits after s. It reports false if that does not lead to the present table.
func (t *Table) catchUp(ctx context.Context, s *Snapshot) (next *Snapshot, current bool, err error) {
	for next = s; ; {
		file, object, err := t.readCommit(ctx, next.version+1)
		if errors.Is(err, objectstore.ErrNotExist) {
			break
		}
		if errors.Is(err, ErrCorrupt) {
			return nil, false, nil // a later checkpoint may make up for it; if not, the full load reports it
		} else if err != nil {
			return nil, false, err
		}
		if len(file.info.Replaced) > 0 {
			return nil, false, nil // s may rest on what was overwritten
		}
		if next == s {
			next = s.fork()
		}
		t.guard.noteRead(next, file, object)
		next.applyFile(file)
		next.advance(object, file.info)
		if err := next.checkSum(ctx, file); errors.Is(err, ErrCorrupt) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
	}
	// A commit beyond the missing one means a gap, or a writer that is ahead of us. The full load tells which.
	if _, err := t.store.Stat(ctx, t.commitLocation(next.version+2)); !errors.Is(err, objectstore.ErrNotExist) {
		if err != nil {
			return nil, false, err
		}
		if _, err := t.store.Stat(ctx, t.commitLocation(next.version+1)); err != nil {
			return nil, false, nil //nolint:nilerr // the full load reports it
		}
	}
	// Cleanup deletes in order, so checking the anchor last proves that no commit was missing because of it.
	if ok, err := s.anchored(ctx); err != nil || !ok {
		return nil, false, err
	}
	if next == s {
		return s, true, nil
	}
	return next, true, next.finish(s)
}

func (s *Snapshot) anchored(ctx context.Context) (bool, error) {
	object, err := s.table.store.Stat(ctx, s.anchor.Location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return false, nil
	}
	return object.Version == s.anchor.Version, err
}

// reload reads the table afresh, unless someone else has replaced the stale snapshot meanwhile.
func (t *Table) reload(ctx context.Context, stale *Snapshot) (s *Snapshot, loaded bool, err error) {
	if err := t.takeTurn(ctx); err != nil {
		return nil, true, err
	}
	defer t.endTurn()
	if t.latest.Load() != stale {
		return nil, false, nil
	}
	if err := t.mend(ctx); err != nil {
		return nil, true, err
	}
	t.checkpointed.Store(nil)
	// A cleanup can delete files between the listing and the reading, so damage is believed only if it stays put.
	for previous := ""; ; previous = err.Error() {
		if s, err = t.loadLatest(ctx, watched); !errors.Is(err, ErrCorrupt) || err.Error() == previous {
			break
		}
	}
	if err == nil || errors.Is(err, ErrNotATable) {
		t.latest.Store(s)
	}
	return s, true, err
}

func (t *Table) takeTurn(ctx context.Context) error {
	select {
	case t.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *Table) endTurn() { <-t.turn }

func (t *Table) warn(err error) {
	if t.Warn != nil {
		t.Warn(err)
	}
}

func (t *Table) commitLocation(version int64) string {
	return fmt.Sprintf("%s/%020d.json", t.log, version)
}

func (t *Table) notATable() error {
	return newError(ErrNotATable, "DELTA_MISSING_DELTA_TABLE", "%s is not a Delta table: there is no commit in %s", t.location, t.log)
}
