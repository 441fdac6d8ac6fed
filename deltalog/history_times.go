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

// Stamp says when a commit's file was written, and which application versions the commit records.
type Stamp struct {
	Version int64
	Written time.Time
	Apps    map[string]int64
}

// Stamps yields the commits after a version that exist when it begins.
func (t *Table) Stamps(ctx context.Context, after int64) iter.Seq2[Stamp, error] {
	return func(yield func(Stamp, error) bool) {
		log, err := t.list(ctx, after)
		if err != nil {
			yield(Stamp{}, err)
			return
		}
		for version := after + 1; version <= log.newest(); version++ {
			file, object, err := t.readCommit(ctx, version)
			if errors.Is(err, objectstore.ErrNotExist) {
				err = newError(ErrMissingFile, "", "file %s is missing", t.commitLocation(version))
			}
			if err != nil {
				yield(Stamp{}, err)
				return
			}
			stamp := Stamp{Version: version, Written: object.ModTime, Apps: map[string]int64{}}
			for _, action := range file.others {
				if txn, ok := action.(*Txn); ok {
					stamp.Apps[txn.AppID] = txn.Version
				}
			}
			if !yield(stamp, nil) {
				return
			}
		}
	}
}
