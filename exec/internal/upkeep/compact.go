package upkeep

import (
	"cmp"
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
)

// compactedSize is the size that compaction in the background aims for. A file is small up to half of it.
const compactedSize = 32 << 20

// Compact is a txn.Compactor that runs as a statement of its own transaction, and commits it. Writers wait only for the
// commit: if one changes what was rewritten meanwhile, it is the compaction that gives way.
func Compact(ctx context.Context, ex *run.Execution, ref txn.Ref, sooner map[string]int) (crowded []string, err error) {
	tb := ex.Txn.Table(ref)
	if err := tb.Load(ctx); err != nil {
		return nil, err
	}
	t, err := write.NewTarget(ex, tb)
	if err != nil {
		return nil, err
	}
	before, size := t.Snapshot, int64(compactedSize)
	if target, ok := before.Metadata().TargetFileSize(); ok {
		size = min(size, target)
	}
	crowded, bins, err := planCompaction(before, size, sooner)
	if err != nil || len(bins) == 0 || ex.Txn.Manager().KeepsSnapshots() {
		return crowded, err
	}
	var edit write.Edit
	for _, bin := range bins {
		added, err := t.FilesOfSize(ctx, t.Copies(bin).Scan, 2*size)
		if err != nil {
			return nil, err
		}
		edit.Added, edit.Removed = append(edit.Added, added...), append(edit.Removed, bin...)
	}
	ex.Rest()
	if err := tb.LockToWrite(ctx); err != nil {
		return nil, err
	}
	if err := tb.Load(ctx); err != nil {
		return nil, err
	}
	now := tb.Snapshot()
	if before.Fingerprint() != now.Fingerprint() ||
		slices.ContainsFunc(edit.Removed, func(add *deltalog.Add) bool { return !now.Holds(add.Remove(false)) }) {
		return crowded, nil
	}
	err = tb.Stage(txn.Change{
		Operation: "OPTIMIZE", Parameters: deltalog.TextMap{"predicate": "[]", "zOrderBy": "[]", "auto": "true"},
		Actions: edit.Actions(false), Metrics: rewriteMetrics(edit),
	})
	if err != nil {
		return nil, err
	}
	return crowded, ex.Txn.CommitCompaction(ctx)
}

func planCompaction(s *deltalog.Snapshot, size int64, sooner map[string]int) (crowded []string, bins [][]*deltalog.Add, err error) {
	var small []*deltalog.Add
	for add := range s.Files() {
		if add.Size < size/2 && !isOrdered(add) {
			small = append(small, add)
		}
	}
	if len(small) < txn.CrowdedAt && len(sooner) == 0 {
		return nil, nil, nil
	}
	partitions, err := table.Partitions(s, slices.Values(small))
	if err != nil {
		return nil, nil, err
	}
	chosen := map[*deltalog.Add]bool{}
	for _, p := range partitions {
		if len(p.Files) >= txn.CrowdedAt {
			crowded = append(crowded, p.Key)
		} else if least, ok := sooner[p.Key]; !ok || len(p.Files) < least {
			continue
		}
		for _, add := range withoutLargest(p.Files) {
			chosen[add] = true
		}
	}
	if len(chosen) == 0 {
		return nil, nil, nil
	}
	return crowded, deltalog.PlanCompaction(s, func(add *deltalog.Add) bool { return chosen[add] }, size), nil
}

// withoutLargest leaves out each file that is larger than all the smaller ones together. A row is then rewritten a
// logarithmic number of times, instead of at every pass.
func withoutLargest(files []*deltalog.Add) []*deltalog.Add {
	slices.SortFunc(files, func(a, b *deltalog.Add) int { return cmp.Compare(b.Size, a.Size) })
	for rest := table.Bytes(files); len(files) > 0; files = files[1:] {
		if rest -= files[0].Size; files[0].Size <= rest {
			break
		}
	}
	return files
}

// isOrdered reports whether ZORDER or clustering, here or in Spark, made a file. Merging such files would undo that.
func isOrdered(add *deltalog.Add) bool {
	return add.Tags[orderTag] != "" || add.Tags["ZCUBE_ID"] != "" || add.ClusteringProvider != ""
}
