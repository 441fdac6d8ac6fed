package deltalog

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"deltad/objectstore"
)

// longLog is the number of commits from which upkeep takes a log in spans of about that length, and never lists all of it.
const longLog = 10_000

// firstCommit returns the oldest version that the log still has of those up to s.
func (s *Snapshot) firstCommit(ctx context.Context) (int64, error) {
	low, high := int64(0), s.version
	for low < high {
		middle := (low + high) / 2
		switch _, err := s.table.store.Stat(ctx, s.table.commitLocation(middle)); {
		case err == nil:
			high = middle
		case errors.Is(err, objectstore.ErrNotExist):
			low = middle + 1
		default:
			return 0, err
		}
	}
	return low, nil
}

// span lists the log from a version on, until a commit is newer than a time or is that of s. It reports true if it has
// stopped short of that, which it does at the first checkpoint that lies a span's length on.
func (s *Snapshot) span(ctx context.Context, from, until int64) (log *listing, short bool, err error) {
	t := s.table
	log, err = collect(t.filesFrom(ctx, from, s.version), func(l *listing) bool {
		last := l.commits[len(l.commits)-1]
		if last.version >= s.version || last.ModTime.UnixMilli() > until {
			return true
		}
		n := len(l.checkpoints)
		short = n > 0 && l.checkpoints[n-1].version >= from+t.spanLength
		return short
	})
	return log, short, err
}

// listFor returns enough of the log to build a version. Of a long log that is mostly just the part before it.
func (t *Table) listFor(ctx context.Context, version int64) (*listing, error) {
	if version >= t.spanLength {
		// The next version tells whether a damaged commit is the last.
		log, err := collect(t.filesFrom(ctx, max(0, version-2*widestSpacing), version+1), func(l *listing) bool { return l.newest() > version })
		if err != nil {
			return nil, err
		}
		if _, ok := log.checkpointFor(version); ok && log.newest() >= version {
			return log, nil
		}
	}
	return t.list(ctx, 0)
}

// filesFrom yields the log's files from one version to at least another. On disk, where any listing reads all the names in
// the folder, it asks for the usual ones by name.
func (t *Table) filesFrom(ctx context.Context, from, to int64) iter.Seq2[objectstore.Object, error] {
	if !objectstore.IsLocal(t.log) {
		return t.store.List(ctx, t.log, listFrom(from))
	}
	return func(yield func(objectstore.Object, error) bool) {
		for version := from; version <= to; version++ {
			checksum := fmt.Sprintf("%s/%020d%s", t.log, version, checksumSuffix)
			for _, location := range []string{t.checkpointLocation(version), checksum, t.commitLocation(version)} {
				if object, err := t.store.Stat(ctx, location); !errors.Is(err, objectstore.ErrNotExist) && !yield(object, err) {
					return
				}
			}
		}
	}
}
