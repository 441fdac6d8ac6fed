package deltalog

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"deltad/objectstore"
)

// checkpointGrace is how long a checkpoint that has a successor stays for those who read from it, unless the table says.
const checkpointGrace = time.Hour

// CleanLog deletes the log files that are older than the log retention of s and come before a checkpoint that is too.
// Of the later checkpoints it deletes those that take more room than they are worth.
func (t *Table) CleanLog(ctx context.Context, s *Snapshot) error {
	if err := s.checkUpkeep(); err != nil {
		return err
	}
	cutoff, supersededBy := cutoffMillis(s.metadata.LogRetention()), cutoffMillis(s.metadata.retention(propCheckpointRetention, checkpointGrace))
	if strings.EqualFold(s.metadata.text(propLogCleanup), "false") || cutoff < t.oldestCommit.Load() && supersededBy < t.cleaned.Load() {
		return nil
	}
	// The checkpoints of these features have names that only a listing finds, or must be seen all at once.
	if s.version >= t.spanLength && !s.protocol.Has(featureV2Checkpoint) && !s.protocol.Has(CheckpointProtection) {
		if first, err := s.firstCommit(ctx); err != nil {
			return err
		} else if s.version-first >= t.spanLength {
			return s.cleanSpans(ctx, first, cutoff, supersededBy)
		}
	}
	log, err := t.list(ctx, 0)
	if err != nil || len(log.commits) == 0 {
		return err
	}
	if ok, err := s.anchored(ctx); !ok {
		return err
	}
	oldest, err := s.deleteExpired(ctx, log, cutoff)
	if err != nil {
		return err
	}
	if _, err := t.thinCheckpoints(ctx, log, thinning{kept: -1}, max(oldest.version, s.protectedBefore()), supersededBy); err != nil {
		return err
	}
	_, unsettled := s.ReplacedCommit()
	for _, object := range log.others {
		name := path.Base(object.Location)
		abandoned := strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".tmp") && time.Since(object.ModTime) > day
		settled := strings.HasPrefix(name, keptCommitPrefix) && !unsettled && object.ModTime.UnixMilli() < min(cutoff, s.timestamp)
		if abandoned || settled {
			if err := t.store.Delete(ctx, t.log, object.Location); err != nil {
				return err
			}
		}
	}
	t.thinned.Store(nil)
	t.oldestCommit.Store(oldest.ModTime.UnixMilli())
	t.cleaned.Store(time.Now().UnixMilli())
	return nil
}

// cleanSpans is CleanLog for a long log. It looks only at what has expired, and at one span of the checkpoints that it has
// not judged yet, so its time and memory do not grow with the log.
func (s *Snapshot) cleanSpans(ctx context.Context, first, cutoff, supersededBy int64) error {
	t, oldest := s.table, logEntry{version: first}
	for {
		from := oldest.version
		log, short, err := s.span(ctx, from, cutoff)
		if err != nil || len(log.commits) == 0 {
			return err
		}
		if ok, err := s.anchored(ctx); !ok {
			return err
		}
		if oldest, err = s.deleteExpired(ctx, log, cutoff); err != nil {
			return err
		}
		if !short || oldest.version <= from {
			break
		}
	}
	state := thinning{at: oldest.version, kept: -1}
	if last := t.thinned.Load(); last != nil && last.at > oldest.version && last.at <= s.version {
		state = *last
	}
	log, short, err := s.span(ctx, state.at, supersededBy)
	if err != nil {
		return err
	}
	if state, err = t.thinCheckpoints(ctx, log, state, oldest.version, supersededBy); err != nil {
		return err
	}
	t.thinned.Store(&state)
	t.oldestCommit.Store(oldest.ModTime.UnixMilli())
	if !short {
		t.cleaned.Store(time.Now().UnixMilli())
	}
	return nil
}

// deleteExpired deletes what comes before the last checkpoint that is no newer than a time, and returns the oldest commit left.
func (s *Snapshot) deleteExpired(ctx context.Context, log *listing, cutoff int64) (logEntry, error) {
	expired := int64(-1)
	for _, commit := range log.commits {
		if commit.version > s.version || commit.ModTime.UnixMilli() > cutoff {
			break
		}
		expired = commit.version
	}
	// The protected versions go all at once or not at all.
	keep, ok := log.checkpointFor(expired)
	if !ok || log.entries[0].version >= keep.version || keep.version < s.protectedBefore() {
		return log.commits[0], nil
	}
	oldest, _ := log.commit(keep.version)
	return logEntry{oldest.Object, keep.version}, s.table.deleteBefore(ctx, log, keep, s.protectedBefore())
}

// protectedBefore is the version before which the log hides features that were dropped behind its checkpoints, or 0.
func (s *Snapshot) protectedBefore() int64 {
	if !s.protocol.Has(CheckpointProtection) {
		return 0
	}
	return s.metadata.number(propProtectedBefore, 0, 0)
}

func (t *Table) deleteBefore(ctx context.Context, log *listing, keep checkpointFiles, protectedBefore int64) error {
	// The checkpoint is about to be the only copy of what came before it.
	if err := t.Empty().loadCheckpoint(ctx, keep); err != nil {
		return err
	}
	// One at a time and oldest first: a commit that outlived its successor would look like the latest to a cached snapshot.
	var locations, protected []string
	for _, entry := range log.entries {
		switch {
		case entry.version >= keep.version:
		case entry.version <= protectedBefore && protectedBefore > 0 && entry.Location != t.commitLocation(entry.version):
			protected = append(protected, entry.Location)
		default:
			locations = append(locations, entry.Location)
		}
	}
	for _, location := range slices.Concat(locations, protected) {
		if err := t.store.Delete(ctx, t.log, location); err != nil {
			return err
		}
	}
	return t.deleteSidecars(ctx, log, keep)
}

// deleteSidecars deletes those that no checkpoint from keep on names. A younger one than keep may be about to be named.
func (t *Table) deleteSidecars(ctx context.Context, log *listing, keep checkpointFiles) error {
	folder, unused := t.log+"/_sidecars", map[string]bool{}
	for object, err := range t.store.List(ctx, folder, objectstore.ListOptions{}) {
		if err != nil {
			return err
		}
		if !object.ModTime.After(keep.parts[0].ModTime) {
			unused[object.Location] = true
		}
	}
	for _, c := range log.checkpoints {
		if c.version < keep.version || len(c.parts) > 1 || len(unused) == 0 { // one in several parts has no sidecars
			continue
		}
		file, err := t.readCheckpointFile(ctx, c.parts[0].Location)
		if err != nil {
			return err
		}
		for _, sidecar := range file.sidecars {
			delete(unused, folder+"/"+path.Base(decodePath(sidecar)))
		}
	}
	if len(unused) == 0 {
		return nil
	}
	return t.store.Delete(ctx, t.log, slices.Collect(maps.Keys(unused))...)
}

// thinning is how far thinCheckpoints has come.
type thinning struct {
	// at is the checkpoint to judge next, and kept the last one that stays.
	at, kept int64
	// saved counts the bytes of the commits from kept up to next.
	next, saved int64
}

// thinCheckpoints deletes those after a version that were superseded by a time, and are larger than the commits that they
// save a reader of an old version. So the checkpoints that stay are together no larger than the commits.
func (t *Table) thinCheckpoints(ctx context.Context, log *listing, state thinning, after, supersededBy int64) (thinning, error) {
	var surplus []string
	for i, c := range log.checkpoints {
		for commit, ok := log.commit(state.next); ok && state.next <= c.version; commit, ok = log.commit(state.next) {
			state.saved, state.next = state.saved+commit.Size, state.next+1
		}
		state.at = c.version
		if superseded := i+1 < len(log.checkpoints) && log.checkpoints[i+1].parts[0].ModTime.UnixMilli() <= supersededBy; !superseded {
			break
		}
		file, rebuildable := c.parts[0], state.next > c.version && state.kept < c.version
		if c.version > after && rebuildable && file.Size > state.saved && file.Location == t.checkpointLocation(c.version) {
			surplus = append(surplus, file.Location)
		} else {
			state.kept, state.next, state.saved = c.version, c.version+1, 0
		}
	}
	if len(surplus) == 0 {
		return state, nil
	}
	return state, t.store.Delete(ctx, t.log, surplus...)
}
