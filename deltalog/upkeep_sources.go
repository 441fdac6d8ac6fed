package deltalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"deltad/objectstore"
)

// Following has the table read a file outside its folder, as a shallow clone's are, from where follow says that it is now.
// Call it before the table is used.
func (t *Table) Following(follow func(table, file string) string) *Table {
	t.follow = follow
	return t
}

// PlanRelink returns the actions after which the log itself names the live files where they are now. They change no row.
func (s *Snapshot) PlanRelink() (actions []Action) {
	respell := func(path string) string {
		if location := s.Locate(path); location != s.spelled(path) {
			return EncodePath(location)
		}
		return path
	}
	for file := range s.Files() {
		moved := *file
		moved.Path, moved.DataChange = respell(file.Path), false
		if dv := file.DeletionVector; dv != nil && dv.StorageType == vectorAbsolute && respell(dv.PathOrInlineDV) != dv.PathOrInlineDV {
			moved.DeletionVector = new(*dv)
			moved.DeletionVector.PathOrInlineDV = respell(dv.PathOrInlineDV)
		}
		if moved.Path != file.Path || moved.DeletionVector != file.DeletionVector {
			actions = append(actions, file.Remove(false), &moved)
		}
	}
	return actions
}

// SourceFolders returns the other folders that the live and the lately removed files lie in, without those of partitions.
func (s *Snapshot) SourceFolders() []string {
	folders := map[string]bool{}
	for action := range s.fileActions() {
		levels := len(s.metadata.PartitionColumns)
		for _, location := range s.filesOf(action) {
			if !objectstore.Within(s.table.location, location) {
				parts := strings.Split(location, "/")
				for parts = parts[:len(parts)-1]; levels > 0 && strings.Contains(parts[len(parts)-1], "="); levels-- {
					parts = parts[:len(parts)-1]
				}
				folders[strings.Join(parts, "/")] = true
			}
			levels = 0 // for the deletion vector
		}
	}
	delete(folders, "")
	return slices.Sorted(maps.Keys(folders))
}

// WithRemoved returns a view for VacuumOptions.Keep that also has the files which were removed less than a retention ago.
func (s *Snapshot) WithRemoved(ctx context.Context, retention time.Duration) (*Snapshot, error) {
	var again []Action
	cutoff := cutoffMillis(retention)
	note := func(r *Remove, written int64) {
		if cmp.Or(r.DeletionTimestamp, written) > cutoff {
			again = append(again, &Add{Path: r.Path, DeletionVector: r.DeletionVector})
		}
	}
	for remove := range s.removes() {
		note(remove, 0)
	}
	for commit, err := range s.pastCommits(ctx) { // a checkpoint may have left tombstones out
		if err != nil {
			return nil, err
		}
		if commit.ModTime.UnixMilli() <= cutoff {
			break
		}
		for _, remove := range commit.removes {
			note(remove, commit.ModTime.UnixMilli())
		}
	}
	return s.Apply(again)
}

// CopySources copies the live files that lie under one folder to the same names under another, unless they are there.
func (s *Snapshot) CopySources(ctx context.Context, from string, target objectstore.Store, to string) error {
	c := &copier{source: s, target: NewTable(target, to)}
	for file := range s.Files() {
		for _, object := range s.objects(file) {
			if name, ok := objectstore.Relative(from, object.Location); ok {
				if err := c.copyFile(ctx, object, objectstore.Join(to, name), true); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
