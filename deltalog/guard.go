package deltalog

// Spark on disk and on S3 checks that a commit does not exist and then writes it without a condition, so it can overwrite
// one that was acknowledged in between. A guarded table remembers its recent commits, and verifies their files: for a
// minute, before a checkpoint, and whenever the cached snapshot is in doubt. What it finds overwritten, it mends.

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"deltad/objectstore"
)

const (
	// guardPeriod is far longer than a writer takes from its check to its write, unless it is paused.
	guardPeriod = time.Minute
	// lingeringBytes bounds the commits of our own that are remembered for longer.
	lingeringBytes = 64 << 10
)

type guard struct {
	on bool
	// epoch rises when a commit is found changed. The snapshots from before may rest on what is gone.
	epoch atomic.Int64

	mu sync.Mutex
	// commits is in the order of versions. Its entries do not change.
	commits []*guarded
	// verified is when the last verification that found nothing wrong began.
	verified time.Time
}

// guarded is a commit that the cached snapshot rests on.
type guarded struct {
	logEntry
	sum            uint64
	txnID, tableID string
	since          time.Time
	// own is nil for a commit that was only read.
	own *acknowledged
}

// acknowledged is what it takes to check a commit against another, and to make it again.
type acknowledged struct {
	data []byte
	read *ReadSet
	// base has only the definition, since a whole snapshot for each commit would take much memory.
	base *Snapshot
}

func (a *acknowledged) size() int {
	const pointerSize = 8
	if a.read == nil {
		return len(a.data)
	}
	return len(a.data) + pointerSize*len(a.read.Files)
}

// Guard makes the table protect its commits from writers that overwrite them. Call it before the first use, and then
// Verify every second or so while NeedsVerifying.
func (t *Table) Guard() {
	t.guard.on = objectstore.IsLocal(t.location) || objectstore.Scheme(t.location) == "s3"
}

func (g *guard) covers(previous *Snapshot) bool {
	return g.on && previous.metadata != nil && !previous.protocol.Has(WriteThroughDeltad)
}

func (g *guard) noteRead(previous *Snapshot, file *logFile, object objectstore.Object) {
	if g.covers(previous) && time.Since(object.ModTime) < 2*guardPeriod { // twice, since that is the store's clock
		g.put(&guarded{logEntry{object, previous.version + 1}, file.sum, file.info.TxnID, previous.metadata.ID, time.Now(), nil}, false)
	}
}

func (g *guard) noteWritten(previous *Snapshot, c Commit, data []byte, object objectstore.Object) {
	if g.covers(previous) {
		base := &Snapshot{table: previous.table, version: previous.version, protocol: previous.protocol, metadata: previous.metadata}
		g.put(&guarded{logEntry{object, previous.version + 1}, xxhash.Sum64(data), c.Info.TxnID, base.metadata.ID, time.Now(), &acknowledged{data, c.Read, base}}, true)
	}
}

func findGuarded(commits []*guarded, version int64) (int, bool) {
	return slices.BinarySearchFunc(commits, version, func(c *guarded, v int64) int { return cmp.Compare(c.version, v) })
}

func (g *guard) put(c *guarded, replace bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i, found := findGuarded(g.commits, c.version); !found {
		g.commits = slices.Insert(g.commits, i, c)
	} else if replace {
		g.commits[i] = c
	}
}

func (g *guard) all() []*guarded {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.commits)
}

func (g *guard) forget(commits []*guarded) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.commits = slices.DeleteFunc(g.commits, func(c *guarded) bool {
		i, found := findGuarded(commits, c.version)
		return found && commits[i] == c
	})
}

// passed records a verification that found nothing wrong, and lets go of the commits that were old when it began.
func (g *guard) passed(began time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.verified = began
	var kept []*guarded
	room := lingeringBytes
	for _, c := range slices.Backward(g.commits) {
		old := began.Sub(c.since) >= guardPeriod
		if old && c.own != nil {
			room -= c.own.size()
		}
		if !old || c.own != nil && room >= 0 {
			kept = append(kept, c)
		}
	}
	slices.Reverse(kept)
	g.commits = kept
}

// NeedsVerifying reports whether the table has commits that are still young enough to be overwritten. Those that it only
// read need just one verification, at the end of that time, since their writer sees to them.
func (t *Table) NeedsVerifying() bool {
	g := &t.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.commits, func(c *guarded) bool {
		return g.verified.Sub(c.since) < guardPeriod && (c.own != nil || time.Since(c.since) >= guardPeriod && time.Since(g.verified) >= guardPeriod/2)
	})
}

// Verify finds out whether another writer has overwritten a recent commit. If that was ours, it is committed again, or kept
// aside if it conflicts: see Snapshot.CheckSettled.
func (t *Table) Verify(ctx context.Context) error {
	began := time.Now()
	changed, err := t.changedCommits(ctx)
	if err == nil && len(changed) > 0 {
		if err := t.takeTurn(ctx); err != nil {
			return err
		}
		defer t.endTurn()
		err = t.mend(ctx)
	}
	if err == nil {
		t.guard.passed(began)
	}
	return err
}

// isTainted reports whether the snapshot may rest on a commit that has been overwritten since.
func (s *Snapshot) isTainted() bool { return s.epoch != s.table.guard.epoch.Load() }

// changedCommits returns the guarded commits whose files have been written again, or are gone.
func (t *Table) changedCommits(ctx context.Context) (changed []*guarded, err error) {
	commits := t.guard.all()
	if len(commits) == 0 {
		return nil, nil
	}
	// A bucket tells of a thousand in one request. Listing a folder reads the names of the whole log.
	current := func(c *guarded) (objectstore.Object, error) { return t.store.Stat(ctx, c.Location) }
	if !objectstore.IsLocal(t.log) {
		log, err := t.list(ctx, commits[0].version)
		if err != nil {
			return nil, err
		}
		current = func(c *guarded) (objectstore.Object, error) {
			listed, _ := log.commit(c.version)
			return listed.Object, nil
		}
	}
	for _, c := range commits {
		object, err := current(c)
		if err != nil && !errors.Is(err, objectstore.ErrNotExist) {
			return nil, err
		}
		if object.Version != c.Version {
			changed = append(changed, c)
		}
	}
	return changed, nil
}
