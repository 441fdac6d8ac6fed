package deltalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// longestWalk is the most commits that Since reads, to tell those that changed rows from those that moved them.
const longestWalk = 1000

// Difference is the rows that have come and gone between two versions: those that the vectors of its files leave.
// A row may be on both sides.
type Difference struct{ Added, Removed []*Add }

// Size is the bytes of its files.
func (d Difference) Size() (size int64) {
	for _, add := range slices.Concat(d.Added, d.Removed) {
		size += add.Size
	}
	return size
}

// Digest is the same for two snapshots only if they have the same files, with the same vectors.
func (s *Snapshot) Digest() string {
	hash := sha256.New()
	s.files.Scan(func(key string, _ *Add) bool {
		hash.Write([]byte(key + "\n"))
		return true
	})
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Since returns what has changed since an older version. It needs no change data feed.
func (s *Snapshot) Since(ctx context.Context, old *Snapshot) (Difference, error) {
	direct, err := s.paired(ctx, Difference{Added: s.filesBeyond(old), Removed: old.filesBeyond(s)})
	if err != nil || len(direct.Removed) == 0 || s.version-old.version > longestWalk {
		return direct, err
	}
	var walked Difference
	err = s.walk(ctx, old, func(_ int64, files Difference, _ *Metadata) error {
		files, err := s.paired(ctx, files)
		walked.Added, walked.Removed = append(walked.Added, files.Added...), append(walked.Removed, files.Removed...)
		return err
	})
	if err != nil || walked.Size() >= direct.Size() { // the two versions are enough for an answer
		return direct, ctx.Err()
	}
	return walked, nil
}

// Appended returns the files of the rows that commits have added since an older version. One that changes or removes rows
// is an error, or with skipChanges is passed over whole.
func (s *Snapshot) Appended(ctx context.Context, old *Snapshot, skipChanges bool) (added []*Add, _ error) {
	err := s.walk(ctx, old, func(version int64, files Difference, m *Metadata) error {
		switch {
		case len(files.Removed) > 0 && skipChanges:
			return nil
		case len(files.Removed) > 0:
			return newError(ErrUnsupported, "DELTA_SOURCE_TABLE_IGNORE_CHANGES", "version %d changed or removed rows, and a stream takes only new ones", version)
		case !s.canRead(m):
			return newError(ErrUnsupported, "DELTA_STREAMING_INCOMPATIBLE_SCHEMA_CHANGE", "the rows of version %d cannot be read under the columns of version %d", version, s.version)
		}
		added = append(added, files.Added...)
		return nil
	})
	return added, err
}

func (s *Snapshot) filesBeyond(other *Snapshot) (files []*Add) {
	s.files.Scan(func(key string, add *Add) bool {
		if _, shared := other.files.Get(key); !shared {
			files = append(files, add)
		}
		return true
	})
	return files
}

// paired keeps, of a file that has only got another vector, the rows in which the vectors differ.
func (s *Snapshot) paired(ctx context.Context, files Difference) (d Difference, _ error) {
	added := map[string]*Add{}
	for _, add := range files.Added {
		added[s.Locate(add.Path)] = add
	}
	for _, old := range files.Removed {
		again := added[s.Locate(old.Path)]
		if again == nil {
			d.Removed = append(d.Removed, old)
			continue
		}
		delete(added, s.Locate(old.Path))
		changes, err := s.vectorChanges(ctx, old, again)
		if err != nil {
			return d, err
		}
		for _, change := range changes {
			if change.Type == ChangeInsert {
				d.Added = append(d.Added, change.File)
			} else {
				d.Removed = append(d.Removed, change.File)
			}
		}
	}
	for _, add := range files.Added {
		if added[s.Locate(add.Path)] == add {
			d.Added = append(d.Added, add)
		}
	}
	return d, nil
}

// walk visits the commits after old that change rows, with their files and the definition that each leaves.
func (s *Snapshot) walk(ctx context.Context, old *Snapshot, visit func(version int64, files Difference, m *Metadata) error) error {
	m, came := old.metadata, map[string]*Add{}
	for commit, err := range s.table.readCommits(ctx, old.version+1, s.version, 1) {
		if err != nil {
			return err
		}
		var files Difference
		changes := false
		for _, r := range commit.removes {
			key := s.fileKey(r.Path, r.DeletionVector)
			add, known := came[key]
			if !known {
				add, _ = old.files.Get(key)
			}
			if came[key] = nil; add != nil {
				files.Removed, changes = append(files.Removed, add), changes || r.DataChange
			}
		}
		for _, action := range commit.others {
			switch a := action.(type) {
			case *Metadata:
				m = a
			case *Add:
				key := s.fileKey(a.Path, a.DeletionVector)
				live, known := came[key]
				if !known {
					live, _ = old.files.Get(key)
				}
				if came[key] = a; live == nil { // a file is added again for new statistics
					files.Added, changes = append(files.Added, a), changes || a.DataChange
				}
			}
		}
		if changes || !files.balances() {
			if err := visit(commit.version, files, m); err != nil {
				return err
			}
		}
	}
	return nil
}

// balances is false where the statistics contradict a commit that claims only to move rows.
func (d Difference) balances() bool {
	var rows int64
	for sign, files := range map[int64][]*Add{1: d.Added, -1: d.Removed} {
		for _, add := range files {
			n, known := add.LiveRecords()
			if !known {
				return len(d.Added) > 0 && len(d.Removed) > 0
			}
			rows += sign * n
		}
	}
	return rows == 0
}
