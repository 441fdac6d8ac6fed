package deltalog

import (
	"context"
	"errors"
	"math"
	"time"

	"deltad/objectstore"
)

// stampingDelay is how many milliseconds may pass from the time that our commit states to that of its file.
const stampingDelay = 10

// time returns when a commit was made, given the time of its file. Ours say so themselves, since a bucket keeps only
// seconds and a copy keeps nothing. Where the file's time is as good it counts, because other engines go by that.
func (i *CommitInfo) time(file int64, stamped bool) int64 {
	switch {
	case stamped && i.InCommitTimestamp != 0:
		return i.InCommitTimestamp
	case i.isOurs() && i.Timestamp != 0 && (file < i.Timestamp || file > i.Timestamp+stampingDelay):
		return i.Timestamp
	default:
		return file
	}
}

// timeline gives the time of each commit that the log still has, by its position in the listing. It reads those that it needs.
type timeline struct {
	*listing
	table *Table
	// files holds the times of the commits' files. The other two are filled on demand.
	files, times []int64
	infos        []*CommitInfo
	// stampedFrom is the first version that has an in-commit timestamp, and stampedSince that timestamp if it is known.
	stampedFrom, stampedSince int64
}

// timeline returns the commits up to that of s.
func (s *Snapshot) timeline(ctx context.Context) (*timeline, error) {
	log, err := s.table.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	n, _ := log.commitIndex(s.version + 1)
	log.commits = log.commits[:n]
	line := &timeline{listing: log, table: s.table, times: make([]int64, n), infos: make([]*CommitInfo, n), stampedFrom: math.MaxInt64}
	if s.usesInCommitTimestamps() { // both are absent if they were on from the start
		line.stampedFrom, line.stampedSince = s.metadata.number(propTimestampsFromVersion, 0, 0), s.metadata.number(propTimestampsFromTime, 0, 0)
	}
	line.files, err = s.table.fileTimes(ctx, log)
	return line, err
}

func (l *timeline) info(ctx context.Context, i int) (*CommitInfo, error) {
	if l.infos[i] != nil {
		return l.infos[i], nil
	}
	file, _, err := l.table.readCommit(ctx, l.commits[i].version)
	if errors.Is(err, objectstore.ErrNotExist) || errors.Is(err, ErrCorrupt) && l.commits[i].version < l.stampedFrom {
		file, err = &logFile{}, nil // it still has the time of its file
	}
	if err == nil {
		l.infos[i] = &file.info
	}
	return l.infos[i], err
}

func (l *timeline) time(ctx context.Context, i int) (int64, error) {
	if l.times[i] != 0 {
		return l.times[i], nil
	}
	info, err := l.info(ctx, i)
	if err != nil {
		return 0, err
	}
	file := l.files[i]
	// Within one second of a bucket's clock, another's commit must not get ahead of one of ours.
	if i > 0 && !info.isOurs() && !objectstore.IsLocal(l.table.log) && l.commits[i].ModTime.Equal(l.commits[i-1].ModTime) {
		previous, err := l.time(ctx, i-1)
		if err != nil {
			return 0, err
		}
		file = max(file, previous+1)
	}
	l.times[i] = info.time(file, l.commits[i].version >= l.stampedFrom)
	return l.times[i], nil
}

func (l *timeline) entry(ctx context.Context, i int) (*HistoryEntry, error) {
	millis, err := l.time(ctx, i)
	if err != nil {
		return nil, err
	}
	return &HistoryEntry{l.commits[i].version, time.UnixMilli(millis).UTC(), *l.infos[i]}, nil
}

// firstAfter returns the position of the first commit, from low on, that is later than a time.
func (l *timeline) firstAfter(ctx context.Context, low int, at int64) (int, error) {
	high := len(l.commits)
	// The times of files say nothing of the stamped versions, nor the reverse: only one of the two runs is searched.
	if stamped, _ := l.commitIndex(l.stampedFrom); l.stampedSince > 0 && at >= l.stampedSince {
		low = max(low, stamped)
	} else if l.stampedSince > 0 {
		high = max(low, stamped)
	}
	end := high
	for low < high {
		middle := (low + high) / 2
		when, err := l.time(ctx, middle)
		if err != nil {
			return 0, err
		}
		if when > at {
			high = middle
		} else {
			low = middle + 1
		}
	}
	// In a copy, the files of other writers are too new, and may have kept the search from our later commits.
	for i := low; i < end; i++ {
		info, err := l.info(ctx, i)
		if err != nil {
			return 0, err
		}
		when := info.time(l.files[i], l.commits[i].version >= l.stampedFrom)
		if info.isOurs() && when <= at {
			low = i + 1
		} else if info.isOurs() || info.Timestamp > at {
			break
		}
	}
	return low, nil
}
