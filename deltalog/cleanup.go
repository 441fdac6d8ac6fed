package deltalog

import (
	"context"
	"path"
	"strings"
	"time"
)

// CleanLog deletes the log files that are older than the log retention of s and come before a checkpoint that is too.
func (t *Table) CleanLog(ctx context.Context, s *Snapshot) error {
	if err := s.checkUpkeep(); err != nil {
		return err
	}
	cutoff := cutoffMillis(s.metadata.LogRetention())
	if strings.EqualFold(s.metadata.text(propLogCleanup), "false") || cutoff < t.oldestCommit.Load() {
		return nil
	}
	log, err := t.list(ctx, 0)
	if err != nil || len(log.commits) == 0 {
		return err
	}
	if ok, err := s.anchored(ctx); !ok {
		return err
	}
	expired := int64(-1)
	for _, commit := range log.commits {
		if commit.version > s.version || commit.ModTime.UnixMilli() > cutoff {
			break
		}
		expired = commit.version
	}
	oldest := log.commits[0]
	if keep, ok := log.checkpointFor(expired); ok && log.entries[0].version < keep.version {
		if err := t.deleteBefore(ctx, log, keep); err != nil {
			return err
		}
		oldest, _ = log.commit(keep.version)
	}
	for _, object := range log.others {
		name := path.Base(object.Location)
		if strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".tmp") && time.Since(object.ModTime) > day {
			if err := t.store.Delete(ctx, t.log, object.Location); err != nil {
				return err
			}
		}
	}
	t.oldestCommit.Store(oldest.ModTime.UnixMilli())
	return nil
}

func (t *Table) deleteBefore(ctx context.Context, log *listing, keep checkpointFiles) error {
	// The checkpoint is about to be the only copy of what came before it.
	if err := t.Empty().loadCheckpoint(ctx, keep); err != nil {
		return err
	}
	// One at a time and oldest first: a commit that outlived its successor would look like the latest to a cached snapshot.
	for _, entry := range log.entries {
		if entry.version >= keep.version {
			break
		}
		if err := t.store.Delete(ctx, t.log, entry.Location); err != nil {
			return err
		}
	}
	return nil
}
