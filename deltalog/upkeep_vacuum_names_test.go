package deltalog

import (
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
)

func vacuumed(t *testing.T, s *Snapshot, opts VacuumOptions) (names []string) {
	t.Helper()
	plan, err := PlanVacuum(t.Context(), s, opts)
	require.NoError(t, err)
	for _, object := range plan.Delete {
		name, _ := objectstore.Relative(s.table.location, object.Location)
		names = append(names, name)
	}
	return names
}

func TestVacuumKnowsFilesThatAreListedUnderOtherNames(t *testing.T) {
	for logged, listed := range map[string]string{
		"p=Acme Inc./#":   "p=Acme Inc/#",
		"p=etc.../#.":     "p=etc/#",
		"p=ACME/#X":       "p=Acme/#x",
		"p=caf\u00e9/É#":  "p=cafe\u0301/e\u0301#",
		"p=unforeseen /#": "p=unforeseen/#",
	} {
		t.Run(listed, func(t *testing.T) {
			s := create(t, definition(properties{"delta.enableDeletionVectors": "true", "delta.enableChangeDataFeed": "true"}))
			onDisk := func(name string) string { return strings.Replace(listed, "#", name, 1) }
			named := func(folder, name string) *Add {
				stored(t, s, folder+onDisk(name), 100*day)
				return file(folder + strings.Replace(logged, "#", name, 1))
			}
			live, removed, cloned, id := named("", "live"), named("", "removed"), named("", "cloned"), uuid.New()
			live.Stats = `{"numRecords":2}`
			live.DeletionVector = &DeletionVector{StorageType: vectorRelative, PathOrInlineDV: path.Dir(logged) + encodeZ85(id[:]), Cardinality: 1}
			stored(t, s, path.Dir(listed)+"/"+vectorFileName(id), 100*day)
			named("", "orphan")
			s = commit(t, s, live, removed)
			s = commit(t, s, removed.Remove(true), &CDC{Path: named("_change_data/", "changes").Path, Size: 10})
			keep := []*Snapshot{view(t, legacy, definition(nil), file(s.Locate(cloned.Path)))}

			require.Equal(t, []string{onDisk("orphan")}, vacuumed(t, s, VacuumOptions{Retention: time.Hour, Keep: keep}))
			require.ElementsMatch(t, []string{onDisk("orphan"), onDisk("cloned"), onDisk("removed"), "_change_data/" + onDisk("changes")},
				vacuumed(t, s, VacuumOptions{}))
		})
	}
}

func TestVacuumOfPartitionsWhoseFilesHaveOneName(t *testing.T) {
	s := create(t, definition(nil))
	gone := stored(t, s, "p=2/data_0", 100*day)
	s = commit(t, commit(t, s, stored(t, s, "p=1/data_0", 100*day), gone), gone.Remove(true))
	stored(t, s, "p=3/data_0", 100*day)
	require.Equal(t, []string{"p=2/data_0"}, vacuumed(t, s, VacuumOptions{}))
	require.Empty(t, vacuumed(t, commit(t, s, file("p=2 /data_0")), VacuumOptions{}), "it may be the live file that was not found")
}

func TestNoFolderEndsInADot(t *testing.T) {
	folder := func(value string) string {
		return path.Dir(dataFileName([]string{"p"}, PartitionValues{"p": value}, false))
	}
	require.Equal(t, "p=Acme Inc%2E", folder("Acme Inc."))
	require.Equal(t, "p=1.5", folder("1.5"))
	require.True(t, strings.HasSuffix(folder(strings.Repeat(".", 300)+"x"), ".%2E"))
}
