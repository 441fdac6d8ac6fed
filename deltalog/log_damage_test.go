package deltalog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// cutLines leaves the first lines of a file.
func cutLines(t *testing.T, location string, lines int) {
	t.Helper()
	data, err := os.ReadFile(location)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(location, bytes.Join(bytes.SplitAfter(data, []byte("\n"))[:lines], nil), 0o600))
}

func TestACommitCutAtALineEndIsDamaged(t *testing.T) {
	for lines := 1; lines <= 3; lines++ {
		first := commit(t, create(t, definition(nil)), file("a"))
		s := commit(t, first, file("b"), file("c"), file("a").Remove(true))
		location := s.table.commitLocation(2)
		cutLines(t, location, lines)
		for _, table := range []*Table{s.table, another(s)} {
			_, err := table.Latest(t.Context())
			requireError(t, err, ErrCorrupt, fmt.Sprintf("%s is damaged: it has only %d of its 3 actions", location, lines-1))
			require.ErrorContains(t, err, "as of version 1")
			require.ErrorContains(t, err, "delete that file")

			earlier, err := table.At(t.Context(), 1)
			require.NoError(t, err)
			require.Equal(t, []string{"a"}, paths(earlier))
			earlier, err = table.AtTime(t.Context(), first.Timestamp())
			require.NoError(t, err)
			require.EqualValues(t, 1, earlier.Version())
			_, err = table.AtTime(t.Context(), first.Timestamp().Add(time.Hour))
			require.ErrorIs(t, err, ErrCorrupt)
		}
		require.NoError(t, os.Remove(location))
		require.Equal(t, []string{"a", "d"}, paths(commit(t, latest(t, s.table), file("d"))))
	}
}

func TestAnotherWritersCommitIsCheckedByItsChecksum(t *testing.T) {
	s := create(t, definition(nil))
	warm := another(s)
	latest(t, warm)
	overwrite(t, s.table, 1, true, file("a"), stored(t, s, "b", 0))
	checksum := s.table.log + "/00000000000000000001.crc"
	for _, content := range []string{"", "{}", `{"tableSizeBytes":20,"numFiles":2,"numMetadata":1,"numProtocol":1,"allFiles":[{"path":"a"},{"path":"b"}]}`} {
		require.NoError(t, os.WriteFile(checksum, []byte(content), 0o600))
		require.Equal(t, 2, latest(t, another(s)).NumFiles())
	}
	commit(t, latest(t, another(s)), file("c"))
	cutLines(t, s.table.commitLocation(1), 2)
	for _, table := range []*Table{warm, another(s)} {
		_, err := table.Latest(t.Context())
		requireError(t, err, ErrCorrupt, checksum)
		damage, _ := errors.AsType[*DamagedCommitError](err)
		require.EqualValues(t, 1, damage.Version)
	}
}

func TestDamagedCheckpointsAreGoneRound(t *testing.T) {
	s := create(t, definition(nil))
	var checkpoints []string
	for i := range 3 {
		s = commit(t, s, file(fmt.Sprint(i)))
		require.NoError(t, s.table.Checkpoint(t.Context(), s))
		checkpoints = append(checkpoints, checkpointLocation(s))
	}
	for i := 2; i >= 0; i-- {
		require.NoError(t, os.WriteFile(checkpoints[i], []byte("PAR1 garbage"), 0o600))
		var warnings []error
		table := another(s)
		table.Warn = func(err error) { warnings = append(warnings, err) }
		requireSameState(t, s, latest(t, table))
		require.Len(t, warnings, 1)
		require.ErrorContains(t, warnings[0], checkpoints[2])
	}
	require.NoError(t, os.Remove(s.table.commitLocation(0)))
	_, err := another(s).Latest(t.Context())
	requireError(t, err, ErrCorrupt, checkpoints[2])
}

func TestADamagedCommitBehindACheckpointStopsNothing(t *testing.T) {
	s := commit(t, commit(t, create(t, definition(nil)), file("a")), file("b"))
	require.NoError(t, s.table.Checkpoint(t.Context(), s))
	cutLines(t, s.table.commitLocation(1), 1)
	stored(t, s, "orphan", 9*day)
	plan, err := PlanVacuum(t.Context(), latest(t, another(s)), VacuumOptions{Retention: 7 * day})
	require.NoError(t, err)
	require.Len(t, plan.Delete, 1)
	history, err := another(s).History(t.Context(), 0)
	require.NoError(t, err)
	require.Len(t, history, 3)
	require.Equal(t, "DAMAGED", history[1].Info.Operation)
}

func TestAStaleChecksumOfTheHintIsDeleted(t *testing.T) {
	s := commit(t, create(t, definition(nil)), file("a"))
	stale := s.table.log + "/._last_checkpoint.crc"
	require.NoError(t, os.WriteFile(stale, []byte("crc"), 0o600))
	require.NoError(t, s.table.Checkpoint(t.Context(), s))
	require.NoFileExists(t, stale)
}
