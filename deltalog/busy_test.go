package deltalog

import (
	"fmt"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

func keyed() *Metadata {
	return definition(properties{featurePrefix + WriteThroughDeltad: "supported", propDeletionVectors: "true"})
}

// revised returns a file with a vector in the given file of vectors.
func revised(a *Add, vectors uuid.UUID) *Add {
	next := *a
	next.DeletionVector = &DeletionVector{StorageType: vectorRelative, PathOrInlineDV: encodeZ85(vectors[:]), Offset: new(int32(1)), Cardinality: 1}
	return &next
}

func written(name string, at time.Time) *Add {
	a := file(name)
	a.ModificationTime = at.UnixMilli()
	return a
}

// after returns the snapshot that a commit at a time leads to, without a store.
func after(s *Snapshot, at time.Time, operation string, actions ...Action) *Snapshot {
	s = s.fork()
	for _, action := range actions {
		s.apply(ownCopy(action))
	}
	s.advance(objectstore.Object{ModTime: at}, CommitInfo{Operation: operation})
	return s
}

func tombstonePaths(s *Snapshot) (all []string) {
	for r := range s.removes() {
		all = append(all, r.Path)
	}
	return all
}

func TestABusyKeyedTableStaysLevel(t *testing.T) {
	const oldFiles, commits = 5, 6000
	s, now := create(t, keyed()), time.Now()
	for i := range oldFiles {
		s = after(s, now, "WRITE", written(fmt.Sprint("old", i), now.Add(-day)))
	}
	checkpoints := 0
	for i := range commits {
		now = now.Add(2 * time.Second)
		vectors, actions := uuid.UUID{byte(i), byte(i >> 8)}, []Action{written(fmt.Sprint("small", i), now)}
		for f := range s.Files() {
			if actions = append(actions, f.Remove(true)); i%10 > 0 || f.Path < "small" {
				actions = append(actions, revised(f, vectors))
			}
		}
		if s = after(s, now, "UPDATE", actions...); s.CheckpointDue() {
			checkpoints++
			s.table.noteCheckpoint(logEntry{objectstore.Object{ModTime: time.Now()}, s.version})
		}
		require.Zero(t, s.tombstones.Len())
	}
	require.Less(t, checkpoints, 15)
}

func TestWhatIsOldKeepsItsTombstone(t *testing.T) {
	now := time.Now()
	soon, late := now.Add(time.Minute), now.Add(2*shortLife)
	young, old, foreign := written("young", now), written("old", now.Add(-day)), written("/source/young", now)
	marked := revised(old, uuid.UUID{1})
	again := revised(old, uuid.UUID{2})
	s := after(create(t, keyed()), now, "WRITE", young, marked, foreign)

	require.Empty(t, tombstonePaths(after(s, soon, "", young.Remove(true), again, marked.Remove(true))))
	require.Equal(t, []string{"old"}, tombstonePaths(after(s, soon, "", marked.Remove(true))), "an old file with a young vector")
	require.Equal(t, []string{foreign.Path}, tombstonePaths(after(s, soon, "", foreign.Remove(true))), "a file of a clone's source")
	require.Equal(t, []string{"old", "young"}, tombstonePaths(after(s, late, "", young.Remove(true), marked.Remove(true), again)))
	restored := after(s, soon, "RESTORE", marked.Remove(true), again)
	require.Equal(t, []string{"old"}, tombstonePaths(after(restored, soon, "", again.Remove(true), marked)), "a restored vector may be old")

	opened := after(s, soon, "DROP FEATURE", s.protocol.Without(s.metadata, WriteThroughDeltad))
	for _, shared := range []*Snapshot{opened, after(create(t, definition(nil)), now, "WRITE", young)} {
		require.Equal(t, []string{"young"}, tombstonePaths(after(shared, soon, "", young.Remove(true))), "other engines may vacuum it")
	}
}

func toDelete(t *testing.T, s *Snapshot, opts VacuumOptions) (names []string) {
	t.Helper()
	plan, err := PlanVacuum(t.Context(), s, opts)
	require.NoError(t, err)
	for _, object := range plan.Delete {
		names = append(names, path.Base(object.Location))
	}
	return names
}

func TestVacuumNeedsNoTombstones(t *testing.T) {
	s := create(t, keyed())
	// The files' own times would protect neither of these.
	stored(t, s, "a", 100*day)
	stored(t, s, "b", 100*day)
	a, b := written("a", time.Now()), written("b", time.Now())
	before := commit(t, s, a, b)
	s = commit(t, before, a.Remove(true), b.Remove(true))
	stored(t, s, "just expired", 7*day+shortLife/2)
	stored(t, s, "long expired", 7*day+2*shortLife)
	require.NoError(t, s.table.Checkpoint(t.Context(), s))
	s = latest(t, another(s))
	require.Zero(t, s.tombstones.Len())

	require.Equal(t, []string{"long expired"}, toDelete(t, s, VacuumOptions{Retention: 7 * day}))
	require.Equal(t, []string{"just expired", "long expired"}, toDelete(t, s, VacuumOptions{Keep: []*Snapshot{before}}))
	stored(t, s, "a", 0)
	require.Equal(t, []string{"a", "b", "just expired", "long expired"}, toDelete(t, s, VacuumOptions{}), "erasure")
	needed, err := s.WithRemoved(t.Context(), day)
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b"}, paths(needed))
	s = commit(t, s, s.protocol.Without(s.metadata, WriteThroughDeltad))
	require.NotContains(t, toDelete(t, s, VacuumOptions{Retention: 7 * day}), "b")
}

func TestAnEarlierTombstoneDoesNotDateAFile(t *testing.T) {
	s := create(t, keyed())
	stored(t, s, "a", 100*day)
	a := written("a", time.Now())
	marked, first := revised(a, uuid.UUID{1}), a.Remove(true)
	first.DeletionTimestamp = time.Now().Add(-2 * time.Minute).UnixMilli()
	overwrite(t, s.table, 1, false, first, marked)
	s = commit(t, latest(t, s.table), marked.Remove(true))
	require.Equal(t, []string{"a"}, tombstonePaths(s))
	require.Empty(t, toDelete(t, s, VacuumOptions{Retention: time.Minute}))
}

func TestManyTombstonesSpaceCheckpointsAndExpire(t *testing.T) {
	const many = 2 * widestSpacing * tombstonesPerSpacing
	s := create(t, definition(nil)).fork()
	for i := range many {
		s.apply(&Remove{Path: fmt.Sprint(many + i), DeletionTimestamp: time.Now().Add(-time.Duration(i%2) * 9 * day).UnixMilli(), ExtendedFileMetadata: true})
	}
	s.table.noteCheckpoint(logEntry{objectstore.Object{ModTime: time.Now()}, 0})
	s.version = widestSpacing
	require.False(t, s.CheckpointDue())
	s.version = 2 * widestSpacing
	require.True(t, s.CheckpointDue())
	s.sweepTombstones()
	require.Equal(t, many/2, s.tombstones.Len())
}

func TestCleaningDoesNotGrowWithTheLog(t *testing.T) {
	const span, commits, recent, retained = 20, 400, 10, 250
	store := storetest.NewFaulty(objectstore.NewLocal())
	s := createIn(t, NewTable(store, t.TempDir()), definition(nil))
	table := s.table
	table.spanLength = span
	for version := int64(1); version <= commits; version++ {
		s = commit(t, s, file(fmt.Sprint(version)))
		if version > recent {
			setAge(t, table.commitLocation(version-recent), 2*checkpointGrace)
		}
		if version >= retained {
			setAge(t, table.commitLocation(version-retained), 31*day)
		}
		if version%5 > 0 {
			continue
		}
		require.NoError(t, table.Checkpoint(t.Context(), s))
		if version > recent {
			setAge(t, table.checkpointLocation(version-recent), 2*checkpointGrace)
		}
		requests := 0
		store.Inject(func(op, location string) storetest.Fault {
			require.False(t, version >= span && op == "List" && location == table.log)
			requests++
			return storetest.None
		})
		table.cleaned.Store(0)
		table.oldestCommit.Store(0)
		require.NoError(t, table.CleanLog(t.Context(), s))
		store.Inject(nil)
		require.Less(t, requests, retained, "at version %d", version)
	}
	log, err := table.list(t.Context(), 0)
	require.NoError(t, err)
	first := log.commits[0].version
	require.InDelta(t, commits-retained-span, first, span)
	require.Equal(t, first, log.earliest())
	require.Less(t, len(log.checkpoints), retained/10)
	for version := first; version <= commits; version += 7 {
		old, err := table.At(t.Context(), version)
		require.NoError(t, err)
		require.EqualValues(t, version, old.NumFiles())
	}

	s = alter(t, s, propLogRetention, "0 hours")
	require.NoError(t, table.Checkpoint(t.Context(), s))
	require.NoError(t, table.CleanLog(t.Context(), s))
	log, err = table.list(t.Context(), 0)
	require.NoError(t, err)
	require.False(t, slices.ContainsFunc(log.entries, func(e logEntry) bool { return e.version < s.version }), "erasure")
}
