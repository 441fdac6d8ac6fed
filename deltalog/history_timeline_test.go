package deltalog

import (
	"context"
	"iter"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"deltad/objectstore"
)

func requireVersionAt(t *testing.T, table *Table, at time.Time, want int64) {
	t.Helper()
	s, err := table.AtTime(t.Context(), at)
	require.NoError(t, err)
	require.Equal(t, want, s.Version(), at)
}

// coarseBucket shows a folder as a bucket that keeps times to the second.
type coarseBucket struct{ objectstore.Store }

const coarseURL = "s3://coarse"

func (coarseBucket) show(o objectstore.Object) objectstore.Object {
	o.Location, o.ModTime = coarseURL+o.Location, o.ModTime.Truncate(time.Second)
	return o
}

func (b coarseBucket) Get(ctx context.Context, location string) ([]byte, objectstore.Object, error) {
	data, o, err := b.Store.Get(ctx, strings.TrimPrefix(location, coarseURL))
	return data, b.show(o), err
}

func (b coarseBucket) Stat(ctx context.Context, location string) (objectstore.Object, error) {
	o, err := b.Store.Stat(ctx, strings.TrimPrefix(location, coarseURL))
	return b.show(o), err
}

func (b coarseBucket) List(ctx context.Context, folder string, opts objectstore.ListOptions) iter.Seq2[objectstore.Object, error] {
	return func(yield func(objectstore.Object, error) bool) {
		for o, err := range b.Store.List(ctx, strings.TrimPrefix(folder, coarseURL), opts) {
			if !yield(b.show(o), err) {
				return
			}
		}
	}
}

// mixedHistory commits a table by turns, ours at the odd versions, and returns a moment just before each version.
func mixedHistory(t *testing.T) (s *Snapshot, before []time.Time) {
	before = []time.Time{time.Now()}
	s = createForeign(t, newTable(t), definition(nil))
	for version := 1; version < 8; version++ {
		time.Sleep(3 * time.Millisecond)
		before = append(before, time.Now())
		time.Sleep(3 * time.Millisecond)
		if version%2 == 1 {
			s = commit(t, s, file("a"))
		} else {
			s = foreign(t, s, file("a"))
		}
	}
	return s, before
}

func TestOurCommitsHaveExactTimesInABucket(t *testing.T) {
	s, before := mixedHistory(t)
	table := NewTable(coarseBucket{objectstore.NewLocal()}, coarseURL+s.table.location)
	for version := int64(1); version <= s.version; version += 2 {
		requireVersionAt(t, table, before[version], version-1)
	}
	history, err := table.History(t.Context(), 0)
	require.NoError(t, err)
	require.Len(t, history, 8)
	for _, entry := range history {
		requireVersionAt(t, table, entry.Timestamp, entry.Version)
	}
}

func TestOurCommitsKeepTheirTimesInACopy(t *testing.T) {
	s, before := mixedHistory(t)
	for version := range s.version + 1 {
		setAge(t, s.table.commitLocation(version), -time.Hour)
	}
	for version := int64(1); version < s.version; version += 2 {
		requireVersionAt(t, another(s), before[version+1], version)
	}
}

func TestTimeTravelSearchesOnlyTheStampedVersions(t *testing.T) {
	s := createForeign(t, newTable(t), definition(nil))
	for range 6 {
		s = foreign(t, s, file("a"))
	}
	m := s.Metadata().Clone()
	m.SetProperty(propInCommitTimestamps, "true")
	m, p, err := PrepareMetadata(s, m)
	require.NoError(t, err)
	enabled := foreign(t, s, m, p)
	last := foreign(t, enabled, file("b"))
	for version := range last.version + 1 { // as after a copy
		require.NoError(t, os.Chtimes(s.table.commitLocation(version), time.Time{}, time.Now().Add(day)))
	}
	requireVersionAt(t, another(s), enabled.Timestamp(), enabled.version)
	requireVersionAt(t, another(s), last.Timestamp(), last.version)
}
