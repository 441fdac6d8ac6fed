package deltalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"sync"

	"deltad/objectstore"
)

// readAhead is how many commits are fetched from a bucket at once.
const readAhead = 16

// care is what a load does beside building the snapshot. Each level includes the one before.
type care int

const (
	unchecked care = iota
	// checked compares the commits with their version checksums.
	checked
	// watched tells the guard of them, since the result is to be the cached snapshot.
	watched
)

func (t *Table) loadLatest(ctx context.Context, care care) (*Snapshot, error) {
	hint := t.checkpointHint(ctx)
	log, err := t.list(ctx, hint)
	if err == nil && hint > 0 && len(log.checkpoints) == 0 {
		log, err = t.list(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	return t.loadNewest(ctx, log, care)
}

func (t *Table) loadNewest(ctx context.Context, log *listing, care care) (*Snapshot, error) {
	if log.newest() < 0 {
		return nil, t.notATable()
	}
	return t.load(ctx, log, log.newest(), care)
}

// load builds a version from the last whole checkpoint at or before it and the commits since.
func (t *Table) load(ctx context.Context, log *listing, version int64, care care) (*Snapshot, error) {
	s, log, err := t.start(ctx, log, version)
	if err != nil {
		return nil, err
	}
	if commit, ok := log.commit(s.version); ok {
		s.anchor = commit.Object
	}
	if s.version >= 0 {
		s.timestamp = s.anchor.ModTime.UnixMilli()
	}
	if s.version == version {
		s.made = s.anchor.ModTime.UnixMicro()
	}
	if s.version == version && s.anchor.Location == t.commitLocation(version) {
		info, err := t.readDating(ctx, logEntry{s.anchor, version})
		if err == nil {
			s.timestamp, s.made = info.time(s.timestamp, s.usesInCommitTimestamps()), info.made(s.anchor).UnixMicro()
		} else if !errors.Is(err, ErrCorrupt) && !errors.Is(err, objectstore.ErrNotExist) {
			return nil, err
		}
	}
	if err := s.replay(ctx, log, version, care); err != nil {
		return nil, err
	}
	if err := s.finish(t.Empty()); err != nil {
		return nil, err
	}
	return s, nil
}

// Forward is Table.At for a version from that of s on. It reads only the commits in between.
func (s *Snapshot) Forward(ctx context.Context, version int64) (*Snapshot, error) {
	if ok, err := s.anchored(ctx); err != nil {
		return nil, err
	} else if !ok || s.isTainted() {
		return s.table.At(ctx, version)
	}
	if version == s.version {
		return s, nil
	}
	next := s.fork()
	if err := next.replay(ctx, &listing{}, version, unchecked); err != nil {
		return nil, err
	}
	return readable(next, next.finish(s))
}

// start returns the checkpoint to build a version from, or Empty. It goes round those that are damaged as long as the log
// has the commits for that, and returns the longer listing that this took.
func (t *Table) start(ctx context.Context, log *listing, version int64) (*Snapshot, *listing, error) {
	var damage error
	damaged := map[string]bool{}
	for {
		s, c := t.Empty(), checkpointFiles{version: -1}
		for _, other := range log.checkpoints {
			if other.version <= version && !damaged[other.parts[0].Location] {
				c = other
			}
		}
		if _, follows := log.commit(c.version + 1); damage != nil && c.version < version && !follows {
			return nil, nil, damage
		}
		var err error
		if c.version >= 0 {
			err = s.loadCheckpoint(ctx, c)
		}
		switch {
		case err == nil:
			if damage != nil {
				t.warn(fmt.Errorf("went round a checkpoint: %w", damage))
			}
			if c.version >= 0 {
				t.noteCheckpoint(logEntry{c.parts[0], c.version})
			}
			return s, log, nil
		case !errors.Is(err, ErrCorrupt):
			return nil, nil, err
		}
		damaged[c.parts[0].Location], damage = true, cmp.Or(damage, err)
		if len(damaged) == 1 {
			if log, err = t.list(ctx, 0); err != nil {
				return nil, nil, err
			}
		}
	}
}

// replay applies the commits up to a version.
func (s *Snapshot) replay(ctx context.Context, log *listing, version int64, care care) error {
	t := s.table
	damaged := func(version int64, cause error) error {
		return &DamagedCommitError{Version: version, last: version == log.newest(), cause: cause}
	}
	var mismatch error
	for commit, err := range t.readCommits(ctx, s.version+1, version, 1) {
		if errors.Is(err, objectstore.ErrNotExist) {
			err = newError(ErrCorrupt, "DELTA_VERSIONS_NOT_CONTIGUOUS", "the log's versions are not contiguous: %s is missing", t.commitLocation(s.version+1))
		}
		if errors.Is(err, ErrCorrupt) {
			return cmp.Or(mismatch, damaged(s.version+1, err))
		} else if err != nil {
			return err
		}
		if care >= watched {
			t.guard.noteRead(s, commit.logFile, commit.Object)
		}
		s.applyFile(commit.logFile)
		s.advance(commit.Object, commit.info)
		if len(commit.info.Replaced) > 0 {
			mismatch = nil // the other writer may have counted what was overwritten
		}
		if care < checked || mismatch != nil || !log.summed[s.version] {
			continue
		}
		if err := s.checkSum(ctx, commit.logFile); errors.Is(err, ErrCorrupt) {
			mismatch = damaged(s.version, err)
		} else if err != nil {
			return err
		}
	}
	return mismatch
}

func (t *Table) readCommit(ctx context.Context, version int64) (*logFile, objectstore.Object, error) {
	data, object, err := t.store.Get(ctx, t.commitLocation(version))
	if err != nil {
		return nil, object, err
	}
	file, err := decodeLog(object.Location, data)
	return file, object, err
}

// readDating returns as much of a commit's description as dates it. Of a long commit it reads only the start: the protocol
// puts an in-commit timestamp in the first line, and our own commits state their time there.
func (t *Table) readDating(ctx context.Context, commit logEntry) (info CommitInfo, _ error) {
	const headSize = 64 << 10
	if commit.Size > headSize {
		r, err := t.store.Open(ctx, commit.Location)
		if err != nil {
			return info, err
		}
		defer func() { _ = r.Close() }()
		head := make([]byte, min(headSize, r.Size()))
		if n, err := r.ReadAt(head, 0); n < len(head) {
			return info, err
		}
		var first logLine
		if json.NewDecoder(bytes.NewReader(head)).Decode(&first) == nil { // else the line is longer, or damaged
			return first.info(), nil
		}
	}
	file, _, err := t.readCommit(ctx, commit.version)
	if err != nil {
		return info, err
	}
	return file.info, nil
}

// storedCommit is a commit with its file.
type storedCommit struct {
	logEntry
	*logFile
}

// readCommits yields the commits from one version to another, both included, going up or down by a step of 1 or -1.
func (t *Table) readCommits(ctx context.Context, from, to, step int64) iter.Seq2[storedCommit, error] {
	return func(yield func(storedCommit, error) bool) {
		size := readAhead
		if objectstore.IsLocal(t.location) {
			size = 1
		}
		for next := from; (to-next)*step >= 0; {
			var batch []int64
			for ; len(batch) < size && (to-next)*step >= 0; next += step {
				batch = append(batch, next)
			}
			commits, contents, failures := make([]storedCommit, len(batch)), make([][]byte, len(batch)), make([]error, len(batch))
			get := func(i int) {
				contents[i], commits[i].Object, failures[i] = t.store.Get(ctx, t.commitLocation(batch[i]))
			}
			var others sync.WaitGroup
			for i := 1; i < len(batch); i++ {
				others.Go(func() {
					defer recoverInto(&failures[i])
					get(i)
				})
			}
			get(0)
			others.Wait()
			for i, commit := range commits {
				if commit.version = batch[i]; failures[i] == nil {
					commit.logFile, failures[i] = decodeLog(commit.Location, contents[i])
				}
				if !yield(commit, failures[i]) {
					return
				}
			}
		}
	}
}

// pastCommits yields the commits that led to s, from the newest to the oldest that the log still has. It passes over those
// that are damaged: a checkpoint stands for them, with the tombstones that the table's retention needs.
func (s *Snapshot) pastCommits(ctx context.Context) iter.Seq2[storedCommit, error] {
	return func(yield func(storedCommit, error) bool) {
		for commit, err := range s.table.readCommits(ctx, s.version, 0, -1) {
			if errors.Is(err, objectstore.ErrNotExist) || !errors.Is(err, ErrCorrupt) && !yield(commit, err) {
				return
			}
		}
	}
}
