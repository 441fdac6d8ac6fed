package deltalog

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"deltad/objectstore"
)

// keptTimes are the times, in milliseconds, that the commits from version First on had before the table was copied.
// A bucket cannot be told the time of an object.
type keptTimes struct {
	First int64   `json:"first"`
	Times []int64 `json:"times"`
}

func (t *Table) keptTimesLocation() string { return t.log + "/_deltad_times" }

// fileTimes returns the time of each commit by its file, forced to rise by at least a millisecond, as Spark has it.
func (t *Table) fileTimes(ctx context.Context, log *listing) ([]int64, error) {
	var kept keptTimes
	if location := t.keptTimesLocation(); slices.ContainsFunc(log.others, func(o objectstore.Object) bool { return o.Location == location }) {
		data, _, err := t.store.Get(ctx, location)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(data, &kept); err != nil {
			return nil, corrupt(location, err)
		}
	}
	times := make([]int64, len(log.commits))
	for i, commit := range log.commits {
		times[i] = commit.ModTime.UnixMilli()
		if n := commit.version - kept.First; n >= 0 && n < int64(len(kept.Times)) {
			times[i] = kept.Times[n]
		}
		if i > 0 {
			times[i] = max(times[i], times[i-1]+1)
		}
	}
	return times, nil
}

// Written is the time, by the store's clock, of the file of the snapshot's last commit.
func (s *Snapshot) Written() time.Time { return s.anchor.ModTime }

// Made is the latest time that the snapshot's commits state, each by its writer's clock.
func (s *Snapshot) Made() time.Time { return time.UnixMicro(s.made) }

func (i *CommitInfo) made(file objectstore.Object) time.Time {
	switch {
	case i.Micros != 0:
		return time.UnixMicro(i.Micros)
	case i.Timestamp != 0:
		return time.UnixMilli(i.Timestamp)
	default:
		return file.ModTime
	}
}

// Stamp says when a commit was made, and which application versions it records.
type Stamp struct {
	Version int64
	// Written is by the store's clock, and Made by the writer's.
	Written, Made time.Time
	Apps          map[string]int64
	// ChangesRows tells that it adds or removes some, as opposed to moving them.
	ChangesRows bool
}

// Stamps yields the commits after a version that exist when it begins.
func (t *Table) Stamps(ctx context.Context, after int64) iter.Seq2[Stamp, error] {
	return func(yield func(Stamp, error) bool) {
		log, err := t.list(ctx, after)
		if err != nil {
			yield(Stamp{}, err)
			return
		}
		t.stamps(ctx, after+1, log.newest(), 1)(yield)
	}
}

// StampsAfter yields the commits that led from an earlier version to s.
func (s *Snapshot) StampsAfter(ctx context.Context, version int64) iter.Seq2[Stamp, error] {
	return s.table.stamps(ctx, version+1, s.version, 1)
}

// StampsBack yields the commits that led to s, newest first.
func (s *Snapshot) StampsBack(ctx context.Context) iter.Seq2[Stamp, error] {
	return s.table.stamps(ctx, s.version, 0, -1)
}

func (t *Table) stamps(ctx context.Context, from, to, step int64) iter.Seq2[Stamp, error] {
	return func(yield func(Stamp, error) bool) {
		for commit, err := range t.readCommits(ctx, from, to, step) {
			if errors.Is(err, objectstore.ErrNotExist) {
				err = newError(ErrMissingFile, "", "file %s is missing", t.commitLocation(commit.version))
			}
			if err != nil {
				yield(Stamp{}, err)
				return
			}
			stamp := Stamp{Version: commit.version, Written: commit.ModTime, Made: commit.info.made(commit.Object), Apps: map[string]int64{}}
			stamp.ChangesRows = slices.ContainsFunc(commit.removes, func(r *Remove) bool { return r.DataChange })
			for _, action := range commit.others {
				if txn, ok := action.(*Txn); ok {
					stamp.Apps[txn.AppID] = txn.Version
				} else if add, ok := action.(*Add); ok && add.DataChange {
					stamp.ChangesRows = true
				}
			}
			if !yield(stamp, nil) {
				return
			}
		}
	}
}
