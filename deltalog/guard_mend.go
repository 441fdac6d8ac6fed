package deltalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"deltad/objectstore"
)

// mend deals with the guarded commits whose files have changed. The caller has the table's turn.
func (t *Table) mend(ctx context.Context) error {
	changed, err := t.changedCommits(ctx)
	if err != nil {
		return err
	}
	var replaced, gone []*guarded
	for _, c := range changed {
		switch file, object, err := t.readCommit(ctx, c.version); {
		case errors.Is(err, objectstore.ErrNotExist):
			gone = append(gone, c) // cleaned up, or given up by hand
		case errors.Is(err, ErrCorrupt):
			if err := t.putBack(ctx, c, err); err != nil {
				return err
			}
		case err != nil:
			return err
		case file.sum == c.sum:
			touched := *c
			touched.Object = object
			t.guard.put(&touched, true)
		case c.txnID != "" && file.info.TxnID == c.txnID: // the same commit, cut or edited: a full load tells which
			gone = append(gone, c)
			t.dropSnapshots()
		default:
			replaced = append(replaced, c)
		}
	}
	if t.guard.forget(gone); len(replaced) == 0 {
		return nil
	}
	t.dropSnapshots()
	log, err := t.list(ctx, 0)
	if err != nil {
		return err
	}
	from := replaced[0].version
	summaries := log.dropSummaries(from)
	latest, err := t.loadNewest(ctx, log, unchecked)
	if errors.Is(err, ErrNotATable) || err == nil && latest.metadata.ID != replaced[0].tableID {
		t.guard.forget(t.guard.all())
		return nil
	}
	if err == nil {
		err = t.deleteSummaries(ctx, summaries, from)
	}
	if err == nil && slices.ContainsFunc(replaced, func(c *guarded) bool { return c.own != nil }) {
		err = t.recommit(ctx, log, latest, from)
	}
	if err == nil {
		t.guard.forget(replaced)
	}
	return err
}

func (t *Table) dropSnapshots() {
	t.guard.epoch.Add(1)
	t.latest.Store(nil)
	t.past.Store(nil)
}

// putBack restores a damaged commit of ours, which would put the later ones out of reach. Any other damage is left for
// the next load to report, so that nothing more is built on it.
func (t *Table) putBack(ctx context.Context, c *guarded, damage error) error {
	_, err := t.store.Stat(ctx, t.commitLocation(c.version+1))
	switch {
	case c.own == nil || errors.Is(err, objectstore.ErrNotExist):
		t.warn(damage)
		t.guard.forget([]*guarded{c})
		t.dropSnapshots()
		return nil
	case err != nil:
		return err
	}
	t.warn(fmt.Errorf("writing a commit again: %w", damage))
	return t.store.Put(ctx, c.Location, bytes.NewReader(c.own.data))
}

// withdrawSummaries deletes what dropSummaries names.
func (t *Table) withdrawSummaries(ctx context.Context, from int64) error {
	log, err := t.list(ctx, 0)
	if err != nil {
		return err
	}
	return t.deleteSummaries(ctx, log.dropSummaries(from), from)
}

// dropSummaries keeps loads from using the checkpoints and checksums from a version on, since they may have been made from
// its earlier commit, and returns their locations. It leaves them if the log could not be read without.
func (l *listing) dropSummaries(from int64) (summaries []string) {
	if l.earliest() >= from {
		return nil
	}
	for _, entry := range l.entries {
		if commit, _ := l.commit(entry.version); entry.version >= from && entry.Location != commit.Location {
			summaries = append(summaries, entry.Location)
			delete(l.summed, entry.version)
		}
	}
	l.checkpoints = slices.DeleteFunc(l.checkpoints, func(c checkpointFiles) bool { return c.version >= from })
	return summaries
}

func (t *Table) deleteSummaries(ctx context.Context, summaries []string, from int64) error {
	if len(summaries) == 0 {
		return nil
	}
	// Some readers fail on a hint that leads nowhere, so it goes first.
	if t.checkpointHint(ctx) >= from {
		if err := errors.Join(t.store.Delete(ctx, t.log, t.hintLocation()), t.dropHintChecksum(ctx)); err != nil {
			return err
		}
	}
	t.checkpointed.Store(nil)
	return t.store.Delete(ctx, t.log, summaries...)
}

// recommit makes up, in one new commit, for all of ours that were overwritten from a version on. Like another engine it
// takes no lock, so that no reader waits for a transaction to end.
func (t *Table) recommit(ctx context.Context, log *listing, latest *Snapshot, from int64) error {
	if log.earliest() >= from {
		t.warn(fmt.Errorf("another writer overwrote version %d, which only a checkpoint now stands for", from))
		return nil
	}
	start, err := t.load(ctx, log, from-1, unchecked)
	if err != nil {
		return err
	}
	r := &recovery{guarded: t.guard.all(), start: start, read: start.version}
	for {
		if err := r.readUpTo(ctx, latest); err != nil || len(r.lost) == 0 {
			return err
		}
		c, conflict, err := r.commit(ctx, latest)
		if err != nil {
			return err
		}
		_, err = t.tryCommit(ctx, latest, latest, c)
		switch {
		case errors.Is(err, objectstore.ErrExists):
			var current bool
			if latest, current, err = t.catchUp(ctx, latest); err == nil && !current {
				latest, err = t.loadLatest(ctx, unchecked)
			}
			if err != nil {
				return err
			}
			continue
		case errors.Is(err, ErrUnsupported):
			t.warn(fmt.Errorf("another writer overwrote version %d, which is kept in %s but cannot be committed again: %w", from, t.keptCommitLocation(from), err))
		case err != nil:
			return err
		case conflict != "":
			t.warn(fmt.Errorf("another writer overwrote versions %v, and the table now refuses writes: %s", c.Info.Replaced, conflict))
		default:
			t.warn(fmt.Errorf("another writer overwrote versions %v, which are committed again as version %d", c.Info.Replaced, latest.version+1))
		}
		var mended []*guarded
		for _, lost := range r.lost {
			mended = append(mended, lost.guard)
		}
		t.guard.forget(mended)
		return nil
	}
}
