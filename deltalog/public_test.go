package deltalog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
	"deltad/objectstore"
)

type publicCase struct {
	Refuse     string
	Version    int64 `json:"latest_version"`
	Protocol   *Protocol
	Columns    [][]string
	Properties map[string]string
	Rows       int64           `json:"row_count"`
	OlderRows  map[int64]int64 `json:"older_version_row_counts"`
}

// liveRows counts by the files' footers and deletion vectors, and checks the log's statistics against them.
func liveRows(t *testing.T, s *Snapshot) (total int64) {
	t.Helper()
	for f := range s.Files() {
		r, err := s.table.store.Open(t.Context(), s.Locate(f.Path))
		require.NoError(t, err)
		stats, err := FileStats(r, r.Size(), s)
		require.NoError(t, err)
		require.NoError(t, r.Close())
		require.True(t, json.Valid([]byte(stats)), stats)
		rows, _ := (&Add{Stats: stats}).NumRecords()
		deleted, err := s.DeletedRows(t.Context(), f)
		require.NoError(t, err)
		rows -= int64(deleted.GetCardinality())
		if logged, ok := f.LiveRecords(); ok {
			require.Equal(t, rows, logged, f.Path)
		}
		total += rows
	}
	return total
}

func TestPublicTables(t *testing.T) {
	cases, err := filepath.Glob(testdata.DeltaTables(t) + "/*/case.json")
	require.NoError(t, err)
	require.Len(t, cases, 67)
	for _, path := range cases {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			var want publicCase
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(data, &want))
			table := NewTable(objectstore.NewLocal(), filepath.Dir(path)+"/delta")
			s, err := table.Latest(t.Context())
			if reason := testdata.Refusals[name]; reason != "" || want.Refuse != "" {
				require.ErrorContains(t, err, reason)
				return
			}
			require.NoError(t, err)
			require.Equal(t, want.Version, s.Version())
			require.True(t, want.Protocol.equal(s.Protocol()))
			require.Len(t, s.Schema().Fields, len(want.Columns))
			for key, value := range want.Properties {
				require.Equal(t, value, s.Properties()[key])
			}
			require.Equal(t, want.Rows, liveRows(t, s))
			for version, rows := range want.OlderRows {
				old, err := table.At(t.Context(), version)
				require.NoError(t, err)
				require.Equal(t, rows, liveRows(t, old), "version %d", version)
			}
			history, err := table.History(t.Context(), 1)
			require.NoError(t, err)
			require.Equal(t, want.Version, history[0].Version)
			if strings.Contains(name, "struct-stats") {
				checkStructStats(t, s)
			}
			if err := s.CheckWrite(); err != nil {
				require.ErrorIs(t, err, ErrUnsupported)
				return
			}
			checkCopies(t, s, want.Rows)
		})
	}
}

func checkStructStats(t *testing.T, s *Snapshot) {
	matches, found := s.Matcher(Compare{[]string{"id"}, Equal, IntValue(3)}), 0
	for f := range s.Files() {
		if matches(f) {
			found++
		}
	}
	require.Equal(t, 1, found)
}

// checkCopies passes the table through a checkpoint and both kinds of clone.
func checkCopies(t *testing.T, s *Snapshot, rows int64) {
	next := commit(t, s)
	require.NoError(t, s.table.Checkpoint(t.Context(), next))
	requireSameState(t, next, latest(t, another(s)))
	for _, deep := range []bool{false, true} {
		target := newTable(t).Empty()
		plan, err := PlanClone(t.Context(), s, target, CloneOptions{Deep: deep})
		require.NoError(t, err)
		clone := latest(t, another(commit(t, target, plan.Actions...)))
		require.Equal(t, rows, liveRows(t, clone))
		require.NotEqual(t, s.Metadata().ID, clone.Metadata().ID)
		for f := range clone.Files() {
			for _, location := range clone.Locations(f) {
				require.Equal(t, deep, objectstore.Within(clone.table.location, location))
			}
		}
	}
	plan, err := PlanVacuum(t.Context(), next, VacuumOptions{})
	require.NoError(t, err)
	for _, object := range plan.Delete {
		require.NoError(t, os.Remove(object.Location))
	}
	require.Equal(t, rows, liveRows(t, next))
}

func TestDamagedDeletionVector(t *testing.T) {
	s := latest(t, NewTable(objectstore.NewLocal(), testdata.DeltaTables(t)+"/with-short-dv/delta"))
	checked := 0
	for f := range s.Files() {
		if f.DeletionVector == nil {
			continue
		}
		location := s.Locations(f)[1]
		data, err := os.ReadFile(location)
		require.NoError(t, err)
		data[*f.DeletionVector.Offset+f.DeletionVector.SizeInBytes]++
		for content, reason := range map[string]string{string(data): "CHECKSUM", string(data[:10]): "ends before"} {
			require.NoError(t, os.WriteFile(location, []byte(content), 0o600))
			_, err = s.DeletedRows(t.Context(), f)
			requireError(t, err, ErrCorrupt, location)
			require.ErrorContains(t, err, reason)
		}
		require.NoError(t, os.Remove(location))
		_, err = s.DeletedRows(t.Context(), f)
		requireError(t, err, ErrMissingFile, location)
		checked++
	}
	require.NotZero(t, checked)
}
