package deltalog

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

// TestCheckpointsGrowAsTheCommitsDo counts the actions that the checkpoints of a table of one-row inserts would hold.
func TestCheckpointsGrowAsTheCommitsDo(t *testing.T) {
	s, actions := create(t, definition(nil)), 0
	const commits = 4000
	for i := range commits {
		s = s.fork()
		s.apply(file(fmt.Sprint(i)).Remove(false))
		s.advance(objectstore.Object{}, CommitInfo{})
		if s.CheckpointDue() {
			actions += s.tombstones.Len()
			s.table.noteCheckpoint(logEntry{objectstore.Object{ModTime: time.Now()}, s.version})
		}
	}
	require.Greater(t, actions, commits)
	require.Less(t, actions, 5*commits)

	s.version += 10
	require.False(t, s.CheckpointDue())
	s.table.checkpointed.Load().ModTime = time.Now().Add(-2 * longestCheckpointWait)
	require.True(t, s.CheckpointDue())
}

func checkpointVersions(t *testing.T, table *Table) (versions []int64) {
	log, err := table.list(t.Context(), 0)
	require.NoError(t, err)
	for _, c := range log.checkpoints {
		versions = append(versions, c.version)
	}
	return versions
}

func TestSupersededCheckpointsAreThinned(t *testing.T) {
	s := create(t, definition(nil))
	for i := range 12 {
		s = commit(t, s, file(fmt.Sprint(i)))
		require.NoError(t, s.table.Checkpoint(t.Context(), s))
	}
	require.NoError(t, s.table.CleanLog(t.Context(), s))
	require.Len(t, checkpointVersions(t, s.table), 12, "someone may be reading them")

	for version := range int64(10) {
		setAge(t, s.table.checkpointLocation(version+1), 2*checkpointGrace)
	}
	cold := latest(t, another(s))
	require.NoError(t, cold.table.CleanLog(t.Context(), cold))
	require.Equal(t, []int64{10, 11, 12}, checkpointVersions(t, s.table))
	for version := range s.version {
		old, err := cold.table.At(t.Context(), version)
		require.NoError(t, err)
		require.EqualValues(t, version, old.NumFiles())
	}
}

func TestProtectedVersionsAreCleanedAllAtOnce(t *testing.T) {
	store := storetest.NewFaulty(objectstore.NewLocal())
	s := createIn(t, NewTable(store, t.TempDir()), definition(map[string]string{featurePrefix + CheckpointProtection: "supported", propCheckpointRetention: "0 hours"}))
	m := s.Metadata().Clone()
	m.SetProperty(propProtectedBefore, "4")
	_, _, err := PrepareMetadata(s, m)
	require.ErrorIs(t, err, ErrInvalidProperty, "only the writer that drops a feature sets it")
	s = commit(t, s, m)
	for i := range 3 {
		s = commit(t, s, file(fmt.Sprint(i)))
		require.NoError(t, s.table.Checkpoint(t.Context(), s))
	}
	clean := func(expired int64) {
		for version := range expired + 1 {
			setAge(t, s.table.commitLocation(version), 31*day)
		}
		cold := latest(t, NewTable(store, s.table.location))
		require.NoError(t, cold.table.CleanLog(t.Context(), cold))
	}
	clean(3)
	require.FileExists(t, s.table.commitLocation(0))
	require.Equal(t, []int64{2, 3, 4}, checkpointVersions(t, s.table))

	store.Inject(func(op, _ string) storetest.Fault {
		if _, err := os.Stat(s.table.commitLocation(3)); op == "Delete" && err == nil {
			require.FileExists(t, s.table.checkpointLocation(2), "the commits go first")
		}
		return storetest.None
	})
	clean(4)
	require.NoFileExists(t, s.table.commitLocation(3))
	require.Equal(t, []int64{4}, checkpointVersions(t, s.table))

	first := view(t, &Protocol{MinReaderVersion: 1, MinWriterVersion: 2}, definition(nil))
	restore, err := PlanRestore(t.Context(), s, first)
	require.NoError(t, err)
	require.EqualValues(t, 4, commit(t, s, restore.Actions...).protectedBefore())
	target := newTable(t).Empty()
	clone, err := PlanClone(t.Context(), latest(t, s.table), target, CloneOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{"appendOnly", "invariants"}, commit(t, target, clone.Actions...).Features())
}
