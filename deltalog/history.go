package deltalog

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"deltad/objectstore"
)

// HistoryEntry describes one commit.
type HistoryEntry struct {
	Version   int64
	Timestamp time.Time
	Info      CommitInfo
}

// timeline gives the time of each commit that the log still has.
type timeline struct {
	*listing
	times []int64
	// stampedFrom is the first version whose time is in its commit and not that of its file.
	stampedFrom int64
}

func (t *Table) timeline(ctx context.Context) (*timeline, error) {
	s, err := t.Latest(ctx)
	if err != nil {
		return nil, err
	}
	log, err := t.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	line := &timeline{listing: log, stampedFrom: math.MaxInt64}
	if line.times, err = t.fileTimes(ctx, log); err != nil {
		return nil, err
	}
	if s.usesInCommitTimestamps() {
		from, _ := s.metadata.Property(propTimestampsFromVersion)
		line.stampedFrom, _ = strconv.ParseInt(from, 10, 64) // absent if they were on from the start
	}
	return line, nil
}

func (l *timeline) time(i int, info CommitInfo) time.Time {
	if l.commits[i].version >= l.stampedFrom && info.InCommitTimestamp != 0 {
		return time.UnixMilli(info.InCommitTimestamp).UTC()
	}
	return time.UnixMilli(l.times[i]).UTC()
}

// History returns up to limit commits, newest first. A limit of 0 or less means all that the log still has.
func (t *Table) History(ctx context.Context, limit int) ([]HistoryEntry, error) {
	line, err := t.timeline(ctx)
	if err != nil {
		return nil, err
	}
	var entries []HistoryEntry
	for i, commit := range slices.Backward(line.commits) {
		file, _, err := t.readCommit(ctx, commit.version)
		if errors.Is(err, objectstore.ErrNotExist) {
			break // cleaned up since the listing
		} else if err != nil {
			return nil, err
		}
		if entries = append(entries, HistoryEntry{commit.version, line.time(i, file.info), file.info}); len(entries) == limit {
			break
		}
	}
	return entries, nil
}

// AtTime returns the table as of the last commit at or before a time. As in Spark, a time after the latest commit is refused.
func (t *Table) AtTime(ctx context.Context, at time.Time) (*Snapshot, error) {
	line, err := t.timeline(ctx)
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(line.commits, func(e logEntry) bool { return e.version >= line.earliest() })
	if first < 0 {
		return nil, newError(ErrVersionNotFound, "DELTA_NO_COMMITS_FOUND", "the log %s has no commit to tell a time from", t.log)
	}
	// Find the first commit after the time. The last one probed on either side is its neighbour there.
	at = at.Truncate(time.Millisecond)
	var before, after time.Time
	low, high := first, len(line.commits)
	for low < high {
		middle := (low + high) / 2
		file := &logFile{}
		if version := line.commits[middle].version; version >= line.stampedFrom {
			if file, _, err = t.readCommit(ctx, version); err != nil {
				return nil, err
			}
		}
		if when := line.time(middle, file.info); when.After(at) {
			high, after = middle, when
		} else {
			low, before = middle+1, when
		}
	}
	const layout = "2006-01-02 15:04:05.000Z07"
	switch {
	case low == first:
		return nil, newError(ErrVersionNotFound, "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
			"the provided timestamp (%s) is before the earliest version available to this table (%s)", at.UTC().Format(layout), after.Format(layout))
	case low == len(line.commits) && at.After(before):
		return nil, newError(ErrVersionNotFound, "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
			"the provided timestamp (%s) is after the latest version available to this table (%s)", at.UTC().Format(layout), before.Format(layout))
	default:
		return t.At(ctx, line.commits[low-1].version)
	}
}
