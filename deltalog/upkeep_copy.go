package deltalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"deltad/objectstore"
)

const copyTransfers = 8

// CopyTo makes target the table as of s, with the history that the log still has, and then commits next to it, unless
// that is nil. Files outside the table's folder, such as those of a shallow clone, are copied into the target's, so that
// it needs nothing else and can be moved. Data files that an earlier call left there are not copied again.
// It counts the data files, deletion vectors and change files.
//
// It takes no lock. ErrMissingFile means that a file that it needs is gone, perhaps only since it began.
func (s *Snapshot) CopyTo(ctx context.Context, target *Table, next *Commit) (FileCount, error) {
	if err := target.store.DeleteAll(ctx, target.log); err != nil {
		return FileCount{}, err
	}
	c := &copier{source: s, target: target, seen: map[string]bool{}}
	inner, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.fail = cancel
	c.transfers.SetLimit(copyTransfers)
	if err := c.run(inner, next); err != nil {
		cancel(err)
	}
	_ = c.transfers.Wait() // failures are the context's cause
	err := context.Cause(inner)
	if err == nil {
		err = c.finish(ctx, next)
	}
	return FileCount{c.files.Load(), c.bytes.Load()}, err
}

type copier struct {
	source *Snapshot
	target *Table
	// seen holds the names, in the target, of the files that are dealt with.
	seen map[string]bool
	// renamed is set once the log has named a file that has another path in the target.
	renamed bool

	transfers    errgroup.Group
	fail         context.CancelCauseFunc
	files, bytes atomic.Int64
}

func (c *copier) start(ctx context.Context, transfer func() error) {
	if ctx.Err() != nil {
		return
	}
	c.transfers.Go(func() error {
		if err := transfer(); err != nil {
			c.fail(err)
		}
		return nil
	})
}

// run starts with the live files, since those are what a VACUUM must not take first.
func (c *copier) run(ctx context.Context, next *Commit) (err error) {
	last := c.source
	if next != nil {
		if last, err = last.Apply(next.Actions); err != nil {
			return err
		}
	}
	for add := range last.Files() {
		c.copyFilesOf(ctx, add, true)
	}
	if next != nil {
		for _, action := range next.Actions {
			c.copyFilesOf(ctx, action, false)
		}
	}
	c.renamed = false // the first checkpoints may be older than the first such file
	err = c.copyLog(ctx)
	if errors.Is(err, objectstore.ErrNotExist) {
		return newError(ErrMissingFile, "", "the log is being cleaned up or deleted: %w", err)
	}
	return err
}

func (c *copier) copyFilesOf(ctx context.Context, action Action, needed bool) {
	moved, changed := c.source.relocated(action)
	c.renamed = c.renamed || changed
	to := c.source.filesOf(moved)
	for i, from := range c.source.filesOf(action) {
		name, _ := objectstore.Relative(c.source.table.location, to[i])
		if !c.seen[name] {
			c.seen[name] = true
			file := objectstore.Object{Location: from}
			// Damage to a file of an earlier version must not stop the copy, whose log has the checksum too.
			if add, ok := action.(*Add); ok && i == 0 && needed {
				file = c.source.Object(add)
			}
			c.start(ctx, func() error { return c.copyFile(ctx, file, objectstore.Join(c.target.location, name), needed) })
		}
	}
}

func (c *copier) copyFile(ctx context.Context, from objectstore.Object, to string, needed bool) error {
	object, err := c.target.store.Stat(ctx, to)
	if errors.Is(err, objectstore.ErrNotExist) {
		object.Size, err = copyObject(ctx, c.source.table.store, from, c.target.store, to)
	}
	if err == nil {
		c.files.Add(1)
		c.bytes.Add(object.Size)
	} else if errors.Is(err, ErrMissingFile) && !needed {
		return nil // of an earlier version, and taken by VACUUM
	}
	return err
}

// copyObject fails with ErrMissingFile if, and only if, it is the source that does not exist.
func copyObject(ctx context.Context, source objectstore.Store, from objectstore.Object, target objectstore.Store, to string) (size int64, err error) {
	r, err := source.Open(ctx, from.Location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return 0, newError(ErrMissingFile, "", "file %s is missing", from.Location)
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = r.Close() }()
	if err = target.Put(ctx, to, from.Checked(io.NewSectionReader(r, 0, r.Size()))); errors.Is(err, objectstore.ErrDamaged) {
		err = newError(ErrCorrupt, "", "%w", err)
	}
	return r.Size(), err
}

// copyLog copies the versions from the earliest that can be built without a gap.
func (c *copier) copyLog(ctx context.Context) error {
	t, last := c.source.table, c.source.version
	log, err := t.list(ctx, 0)
	if err != nil {
		return err
	}
	times, err := t.fileTimes(ctx, log)
	if err != nil {
		return err
	}
	first := last + 1
	for _, ok := log.commit(first - 1); ok; _, ok = log.commit(first - 1) {
		first--
	}
	checkpoints := slices.DeleteFunc(log.checkpoints, func(f checkpointFiles) bool { return f.version < first-1 || f.version > last })
	checkpoints = slices.CompactFunc(checkpoints, func(a, b checkpointFiles) bool { return a.version == b.version })
	if first > 0 {
		if len(checkpoints) == 0 {
			return newError(ErrMissingFile, "", "file %s is missing", t.commitLocation(first-1))
		}
		first = max(first, checkpoints[0].version)
		start, err := c.loadCheckpoint(ctx, checkpoints[0])
		if err != nil {
			return err
		}
		for action := range start.fileActions() {
			c.copyFilesOf(ctx, action, false)
		}
	}
	kept := keptTimes{First: first}
	for i, commit := range log.commits {
		if commit.version >= first && commit.version <= last {
			kept.Times = append(kept.Times, times[i])
			if err := c.copyCommit(ctx, commit, times[i]); err != nil {
				return err
			}
		}
	}
	if err := c.copyCheckpoints(ctx, checkpoints); err != nil {
		return err
	}
	data, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return c.target.store.Put(ctx, c.target.keptTimesLocation(), bytes.NewReader(data))
}

func (c *copier) copyCommit(ctx context.Context, commit logEntry, millis int64) error {
	data, _, err := c.source.table.store.Get(ctx, commit.Location)
	if err != nil {
		return err
	}
	file, err := decodeLog(commit.Location, data)
	if err != nil {
		return err
	}
	for _, remove := range file.removes {
		c.copyFilesOf(ctx, remove, false)
	}
	for _, action := range file.others {
		c.copyFilesOf(ctx, action, false)
	}
	if c.renamed {
		if data, err = c.source.relocatedCommit(data); err != nil {
			return corrupt(commit.Location, err)
		}
	}
	c.start(ctx, func() error {
		to := c.target.commitLocation(commit.version)
		if _, err := c.target.store.PutIfAbsent(ctx, to, data); err != nil || !objectstore.IsLocal(to) {
			return err
		}
		_ = os.Chtimes(to, time.Time{}, time.UnixMilli(millis)) // for other engines, which know nothing of keptTimes
		return nil
	})
	return ctx.Err()
}

func (c *copier) loadCheckpoint(ctx context.Context, files checkpointFiles) (*Snapshot, error) {
	s := c.source.table.Empty()
	err := s.loadCheckpoint(ctx, files)
	if err != nil {
		if _, statErr := s.table.store.Stat(ctx, files.parts[0].Location); statErr != nil {
			return nil, statErr
		}
	}
	return s, err
}

// copyCheckpoints writes anew those that may name a renamed file or a sidecar.
func (c *copier) copyCheckpoints(ctx context.Context, all []checkpointFiles) error {
	t, rewrite := c.source.table, c.renamed
	for _, err := range t.store.List(ctx, t.log+"/_sidecars", objectstore.ListOptions{}) {
		if rewrite = true; err != nil {
			return err
		}
	}
	for _, files := range all {
		if !rewrite {
			for _, part := range files.parts {
				c.start(ctx, func() error {
					_, err := copyObject(ctx, t.store, part, c.target.store, c.target.log+"/"+path.Base(part.Location))
					return err
				})
			}
			continue
		}
		old, err := c.loadCheckpoint(ctx, files)
		if err == nil {
			err = old.CheckWrite()
		}
		if err != nil {
			return err
		}
		s := t.Empty()
		s.version, s.protocol, s.metadata, s.txns, s.domains = old.version, old.protocol, old.metadata, old.txns, old.domains
		for action := range old.fileActions() {
			moved, _ := old.relocated(action)
			s.apply(moved)
		}
		data, _, err := s.encodeCheckpoint(ctx)
		if err != nil {
			return err
		}
		if _, err := c.target.store.PutIfAbsent(ctx, c.target.checkpointLocation(s.version), data); err != nil {
			return err
		}
	}
	return nil
}

// finish reads the copy back, and makes the last commit.
func (c *copier) finish(ctx context.Context, next *Commit) error {
	copied, err := c.target.Latest(ctx)
	if err != nil {
		return err
	}
	if s := c.source; copied.version != s.version || copied.NumFiles() != s.NumFiles() || copied.size != s.size {
		return fmt.Errorf("the copy at %s differs from version %d of %s", c.target.location, s.version, s.table.location)
	}
	if next == nil {
		return nil
	}
	commit := Commit{Info: next.Info}
	for _, action := range next.Actions {
		moved, _ := c.source.relocated(action)
		commit.Actions = append(commit.Actions, moved)
	}
	_, err = c.target.Commit(ctx, copied, commit)
	return err
}
