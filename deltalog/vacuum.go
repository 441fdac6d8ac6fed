package deltalog

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"deltad/objectstore"
)

// minOrphanAge is how long a file that the log never named is kept: another writer may be about to commit it.
const minOrphanAge = day

// VacuumOptions says what a VACUUM keeps.
type VacuumOptions struct {
	// Retention is taken as it is. Checking it against Metadata.DeletedFileRetention is the caller's choice.
	Retention time.Duration
	// Keep, if set, names more files to keep, such as those of running queries and shallow clones.
	Keep func(location string) bool
}

// VacuumPlan is what a VACUUM would do.
type VacuumPlan struct {
	// Delete lists the files to give to Store.Delete. All lie in the table's folder.
	Delete []objectstore.Object
	// Later lists the files that only the retention saves.
	Later []objectstore.Object
	// Kept counts the files that only VacuumOptions.Keep saved.
	Kept int
}

// PlanVacuum finds the files that no version within the retention needs. It deletes nothing.
func PlanVacuum(ctx context.Context, latest *Snapshot, opts VacuumOptions) (VacuumPlan, error) {
	var plan VacuumPlan
	if err := latest.checkUpkeep(); err != nil {
		return plan, err
	}
	cutoff, orphanCutoff := cutoffMillis(opts.Retention), cutoffMillis(max(opts.Retention, minOrphanAge))
	unused, err := latest.unusedFiles(ctx)
	if err != nil {
		return plan, err
	}
	retired := retirements{}
	for remove := range values(latest.tombstones) {
		retired.note(latest, remove.DeletionTimestamp, latest.locations(remove.Path, remove.DeletionVector)...)
	}
	if slices.ContainsFunc(unused, func(o objectstore.Object) bool { return retired[o.Location] == 0 }) {
		if err := retired.readLog(ctx, latest); err != nil {
			return plan, err
		}
	}
	for _, object := range unused {
		since := max(retired[object.Location], retired[path.Base(object.Location)])
		switch kept := opts.Keep != nil && opts.Keep(object.Location); {
		case since > cutoff, since == 0 && object.ModTime.UnixMilli() > orphanCutoff:
			if !kept {
				plan.Later = append(plan.Later, object)
			}
		case kept:
			plan.Kept++
		default:
			plan.Delete = append(plan.Delete, object)
		}
	}
	return plan, nil
}

// vacuumKey is how a file that the log names is recognised in the folder. A location outside the folder may be another
// spelling of one inside, through a link or a mount, so it goes by its last name alone.
func (s *Snapshot) vacuumKey(location string) string {
	if objectstore.Within(s.table.location, location) {
		return location
	}
	return path.Base(location)
}

// unusedFiles lists the files in the table's folder that are neither live, nor hidden, nor part of another table.
func (s *Snapshot) unusedFiles(ctx context.Context) ([]objectstore.Object, error) {
	live := make(map[string]bool, s.NumFiles())
	for file := range s.Files() {
		for _, location := range s.Locations(file) {
			live[s.vacuumKey(location)] = true
		}
	}
	var (
		unused []objectstore.Object
		nested []string
	)
	for object, err := range s.table.store.List(ctx, s.table.location, objectstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		name, _ := objectstore.Relative(s.table.location, object.Location)
		if folder, _, ok := strings.Cut(name, "/_delta_log/"); ok {
			nested = slices.Compact(append(nested, objectstore.Join(s.table.location, folder)))
		} else if !live[object.Location] && !live[path.Base(name)] && !s.isHidden(name) {
			unused = append(unused, object)
		}
	}
	return slices.DeleteFunc(unused, func(o objectstore.Object) bool {
		return slices.ContainsFunc(nested, func(table string) bool { return objectstore.Within(table, o.Location) })
	}), nil
}

func (s *Snapshot) isHidden(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part[0] != '_' && part[0] != '.' || part == "_change_data" || part == "_delta_index" {
			continue
		}
		if column, _, ok := strings.Cut(part, "="); !ok || !s.isPartitionColumn(column) {
			return true
		}
	}
	return false
}

// retirements maps a vacuumKey to the last time, in milliseconds, that the file was part of the table.
type retirements map[string]int64

func (r retirements) note(s *Snapshot, when int64, locations ...string) {
	for _, location := range locations {
		key := s.vacuumKey(location)
		r[key] = max(r[key], when)
	}
}

// readLog adds what only the commits know: change data files, and tombstones that a checkpoint has dropped.
func (r retirements) readLog(ctx context.Context, s *Snapshot) error {
	for version := s.version; version >= 0; version-- {
		file, object, err := s.table.readCommit(ctx, version)
		if errors.Is(err, objectstore.ErrNotExist) {
			break
		} else if err != nil {
			return err
		}
		for _, remove := range file.removes {
			when := remove.DeletionTimestamp
			if when == 0 {
				when = object.ModTime.UnixMilli()
			}
			r.note(s, when, s.locations(remove.Path, remove.DeletionVector)...)
		}
		for _, action := range file.others {
			if cdc, ok := action.(*CDC); ok {
				r.note(s, object.ModTime.UnixMilli(), s.Locate(cdc.Path))
			}
		}
	}
	return nil
}
