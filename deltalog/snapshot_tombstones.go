package deltalog

// A tombstone tells a VACUUM that reads only the snapshot when a file was last needed. Ours reads the commits too, so a
// table that no other engine may vacuum can do without them. It leaves out those of short-lived files, which a busy table
// makes by the million. Where the commits are lost, or another engine takes over, the time of such a file itself says
// nearly the same.

import (
	"iter"
	"strings"
	"time"

	"deltad/objectstore"
)

const (
	// shortLife is the longest that a file can have been needed and leave no tombstone.
	shortLife = time.Hour
	// Expired tombstones are swept from memory at every sweepInterval-th version, once the oldest is overdue by one part in
	// sweepsPerRetention of the retention. So each is looked at only a few times, however many there are.
	sweepInterval      = 1000
	sweepsPerRetention = 8
)

// tombstone is what a checkpoint needs of a Remove, under the file's key.
type tombstone struct {
	removed, size int64
	// whole is nil for most files, where those say all.
	whole *Remove
}

// turnover lists the files that a commit adds and removes, from when its actions are applied until it is complete.
type turnover struct{ added, removed []*Add }

func (s *Snapshot) sparesTombstones() bool { return s.protocol.Has(WriteThroughDeltad) }

func (s *Snapshot) bury(key string, r *Remove) {
	t := tombstone{removed: r.DeletionTimestamp, size: r.Size}
	if key != r.Path || !r.ExtendedFileMetadata || len(r.PartitionValues) > 0 || r.BaseRowID != nil || r.DefaultRowCommitVersion != nil {
		t.whole = new(*r)
		t.whole.Tags = nil
	}
	if s.tombstones.Len() == 0 || t.removed < s.oldestTombstone {
		s.oldestTombstone = t.removed
	}
	s.tombstones.Set(key, t)
}

// removes yields the tombstones.
func (s *Snapshot) removes() iter.Seq[*Remove] {
	return func(yield func(*Remove) bool) {
		s.tombstones.Scan(func(key string, t tombstone) bool {
			if t.whole != nil {
				return yield(t.whole)
			}
			return yield(&Remove{Path: key, DeletionTimestamp: t.removed, ExtendedFileMetadata: true, PartitionValues: PartitionValues{}, Size: t.size})
		})
	}
}

// pruneTombstones completes the commit that has just been applied.
func (s *Snapshot) pruneTombstones(info CommitInfo) {
	if info.Operation != "RESTORE" { // which brings old vectors back
		for _, a := range s.turnover.added {
			a.since = s.timestamp
		}
	}
	for _, a := range s.turnover.removed {
		if s.sparesTombstones() && s.wasShortLived(a) {
			s.tombstones.Delete(s.fileKey(a.Path, a.DeletionVector))
			s.spared++
		}
	}
	s.turnover = turnover{}
	if s.version%sweepInterval == 0 && s.metadata != nil {
		s.sweepTombstones()
	}
}

// wasShortLived reports whether all that only the tombstone of a removed file would protect is young, and the table's own.
func (s *Snapshot) wasShortLived(a *Add) bool {
	young := s.timestamp - shortLife.Milliseconds()
	if a.since <= young || a.DeletionVector != nil && a.DeletionVector.StorageType == vectorAbsolute {
		return false
	}
	return s.hasDataFile(a.Path) || a.ModificationTime > young && objectstore.Within(s.table.location, s.spelled(a.Path))
}

// hasDataFile reports whether a data file is live, with whatever deletion vector.
func (s *Snapshot) hasDataFile(path string) (live bool) {
	bare := s.fileKey(path, nil)
	s.files.Ascend(bare, func(key string, _ *Add) bool {
		name, _, _ := strings.Cut(key, "\x00")
		live = name == bare
		return false
	})
	return live
}

func (s *Snapshot) sweepTombstones() {
	retention := s.metadata.DeletedFileRetention()
	cutoff := cutoffMillis(retention)
	if s.oldestTombstone >= cutoff-retention.Milliseconds()/sweepsPerRetention {
		return
	}
	var expired []string
	s.tombstones.Scan(func(key string, t tombstone) bool {
		if t.removed < cutoff {
			expired = append(expired, key)
		}
		return true
	})
	for _, key := range expired {
		s.tombstones.Delete(key)
	}
	s.oldestTombstone = cutoff
}
