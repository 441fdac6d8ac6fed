package deltalog

import (
	"cmp"
	"context"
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
	// Keep lists snapshots whose files stay too, such as those of running queries and shallow clones.
	Keep []*Snapshot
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
	if err := cmp.Or(latest.checkUpkeep(), latest.CheckSettled()); err != nil {
		return plan, err
	}
	var slack time.Duration
	if latest.sparesTombstones() {
		slack = shortLife
	}
	cutoff, orphanCutoff := cutoffMillis(opts.Retention), cutoffMillis(max(opts.Retention+slack, minOrphanAge))
	uses := usesOf(latest, opts.Keep)
	unused, err := latest.unusedFiles(ctx, uses)
	if err != nil {
		return plan, err
	}
	// Even a file with a tombstone may have been removed again since, without one. One that was written well within the
	// retention stays in any case, which saves reading the long log of a busy table.
	inDoubt := func(o objectstore.Object) bool {
		until := uses[foldLocation(o.Location)].until
		young := slack > 0 && until == 0 && o.ModTime.UnixMilli() > cutoff+slack.Milliseconds()
		return until <= max(cutoff, 0) && !young
	}
	if slices.ContainsFunc(unused, inDoubt) {
		if err := uses.readLog(ctx, latest); err != nil {
			return plan, err
		}
	}
	for i, use := range uses.match(unused) {
		switch object := unused[i]; {
		case use.until == stillLive:
		case use.until > cutoff, use.orphan && object.ModTime.UnixMilli() > orphanCutoff:
			if !use.kept {
				plan.Later = append(plan.Later, object)
			}
		case use.kept:
			plan.Kept++
		default:
			plan.Delete = append(plan.Delete, object)
		}
	}
	return plan, nil
}

// unusedFiles lists the files in the table's folder that are neither live, nor hidden, nor part of another table.
// It marks the uses whose files it finds.
func (s *Snapshot) unusedFiles(ctx context.Context, uses fileUses) ([]objectstore.Object, error) {
	var (
		unused []objectstore.Object
		nested []string
	)
	for object, err := range s.table.store.List(ctx, s.table.location, objectstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		use := uses.markListed(object.Location)
		name, _ := objectstore.Relative(s.table.location, object.Location)
		if folder, _, ok := strings.Cut(name, "/_delta_log/"); ok {
			nested = slices.Compact(append(nested, objectstore.Join(s.table.location, folder)))
		} else if use.until != stillLive && !s.isHidden(name) {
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
