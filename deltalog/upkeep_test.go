package deltalog

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"deltad/objectstore"
)

func TestPlanVacuum(t *testing.T) {
	m := definition(properties{"delta.deletedFileRetentionDuration": "0 hours"}, column("n", Long), column("_p", String))
	m.PartitionColumns = []string{"_p"}
	s := create(t, m)
	const old = 100 * day
	aliased := stored(t, s, "aliased", old)
	aliased.Path = "/another/mount/aliased"
	recent, young := stored(t, s, "removed now", old), stored(t, s, "_p=1/young and removed", 0)
	s = commit(t, s, stored(t, s, "live 100%", old), aliased, recent, young, stored(t, s, "removed long ago", old))
	s = commit(t, s, recent.Remove(true), young.Remove(true))
	require.NoError(t, os.WriteFile(s.table.commitLocation(3),
		fmt.Appendf(nil, `{"remove":{"path":"removed%%20long%%20ago","deletionTimestamp":%d}}`, time.Now().Add(-8*day).UnixMilli()), 0o600))
	stored(t, s, "orphan of today", 23*time.Hour)
	stored(t, s, "orphan of this week", 2*day)
	for _, name := range []string{"_deltad/lease.json", ".hidden", "_other/x", "nested/_delta_log/0.json", "nested/A", "nested/data", "_change_data/old"} {
		stored(t, s, name, old)
	}
	s = latest(t, s.table)
	require.NoError(t, s.table.Checkpoint(t.Context(), s))
	fromCheckpoint := latest(t, another(s))
	require.Zero(t, fromCheckpoint.tombstones.Len())

	for _, s := range []*Snapshot{s, fromCheckpoint} {
		plan := func(opts VacuumOptions) (names []string, kept int) {
			plan, err := PlanVacuum(t.Context(), s, opts)
			require.NoError(t, err)
			for _, object := range plan.Delete {
				name, _ := objectstore.Relative(s.table.location, object.Location)
				names = append(names, name)
			}
			return names, plan.Kept
		}
		names, _ := plan(VacuumOptions{Retention: 7 * day})
		require.Equal(t, []string{"_change_data/old", "removed long ago"}, names)
		names, kept := plan(VacuumOptions{Keep: []*Snapshot{view(t, legacy, definition(nil), file(s.Locate("removed%20long%20ago")))}})
		require.Equal(t, []string{"_change_data/old", "_p=1/young and removed", "orphan of this week", "removed now"}, names)
		require.Equal(t, 1, kept)
	}
}

func TestPlanRestore(t *testing.T) {
	for _, step := range []int64{1, -1} {
		s := create(t, definition(nil, identityColumn(Identity{Step: step, Mark: 2 * step, HasMark: true})))
		a, b := stored(t, s, "a", 0), stored(t, s, "b", 0)
		target := commit(t, s, a, b)
		m := target.Metadata().Clone()
		m.Schema.Fields[0].SetIdentity(Identity{Step: step, Mark: 9 * step, HasMark: true})
		s = alter(t, commit(t, target, m, a.Remove(true), file("c"), file("d")), "delta.constraints.c", "id > 0")

		plan, err := PlanRestore(t.Context(), s, target)
		require.NoError(t, err)
		require.Equal(t, []FileCount{{2, 20}, {1, 10}, {2, 20}}, []FileCount{plan.Total, plan.Added, plan.Removed})
		restored := commit(t, s, plan.Actions...)
		require.Equal(t, []string{"a", "b"}, paths(restored))
		require.Empty(t, restored.Metadata().Constraints())
		require.Contains(t, restored.Features(), "checkConstraints")
		id, _ := restored.Schema().Fields[0].Identity()
		require.Equal(t, 9*step, id.Mark)

		_, err = PlanRestore(t.Context(), restored, s)
		requireError(t, err, ErrMissingFile, s.Locate("c"))
		_, err = PlanRestore(t.Context(), alter(t, restored, "delta.appendOnly", "true"), s)
		require.ErrorIs(t, err, ErrAppendOnly)
	}
}

func TestFailedDeepCloneLeavesNoFile(t *testing.T) {
	s := create(t, definition(nil))
	s = commit(t, s, stored(t, s, "a", 0), file("missing"))
	target := newTable(t)
	_, err := PlanClone(t.Context(), s, target.Empty(), CloneOptions{Deep: true})
	requireError(t, err, ErrMissingFile, s.Locate("missing"))
	entries, err := os.ReadDir(target.location)
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestPlanCompaction(t *testing.T) {
	m := definition(nil)
	m.PartitionColumns = []string{"p"}
	var actions []Action
	for name, size := range map[string]int64{"a1": 40, "a2": 10, "a3": 30, "a4": 45, "a5": 50, "a6": 100, "b1": 1, "c1": 1, "c2": 1, "d1": 500} {
		f := &Add{Path: name, Size: size, PartitionValues: PartitionValues{"p": name[:1]}, Stats: `{"numRecords":10}`}
		if name == "d1" {
			f.DeletionVector = &DeletionVector{Cardinality: 1}
		}
		actions = append(actions, f)
	}
	var bins [][]string
	for _, bin := range PlanCompaction(view(t, legacy, m, actions...), func(f *Add) bool { return f.Path[0] != 'c' }, 100) {
		bins = append(bins, pathsOf(bin))
	}
	require.Equal(t, [][]string{{"a1", "a2", "a3"}, {"a4", "a5"}, {"d1"}}, bins)
}
