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

const (
	// compactedSize is the size that compaction in the background aims for. A file is small up to half of it.
	compactedSize = 32 << 20
	// editedRows bounds the rows of such a file where single rows are edited, since the size of its deletion vector is
	// what each edit writes.
	editedRows = 240 << 10
	// mostSpared is how many small files are left alone for the transactions that keep snapshots with them.
	mostSpared = 2 * txn.CrowdedAt
)

// compaction rewrites files in the background. It is a statement of its own transaction, and commits that.
type compaction struct {
	ex *run.Execution
	*write.Target
	size      int64
	editsRows bool
}

func startCompaction(ctx context.Context, ex *run.Execution, ref txn.Ref) (*compaction, error) {
	tb := ex.Txn.Table(ref)
	if err := tb.Load(ctx); err != nil {
		return nil, err
	}
	t, err := write.NewTarget(ex, tb)
	if err != nil {
		return nil, err
	}
	indexes := tb.Indexes()
	c := &compaction{ex: ex, Target: t, size: compactedSize, editsRows: indexes.Keys.EditsRows(t.Snapshot, indexes.Fields)}
	if target, ok := t.Snapshot.Metadata().TargetFileSize(); ok {
		c.size = min(c.size, target)
	}
	return c, nil
}

// rewrite makes new files of each bin, and reports whether they were committed. It calls written before the commit.
func (c *compaction) rewrite(ctx context.Context, written func(), bins ...[]*deltalog.Add) (bool, error) {
	// Nobody reads these files again, and their footers would fill the engine's memory in a few hours.
	conn, err := c.ex.Conn(ctx)
	if err == nil {
		err = conn.KeepNoFooters(ctx)
	}
	if err != nil {
		return false, err
	}
	var edit table.Edit
	for _, bin := range bins {
		size := 2 * c.size
		largest := slices.MaxFunc(bin, func(a, b *deltalog.Add) int { return cmp.Compare(a.Size, b.Size) })
		if rows, _ := largest.NumRecords(); c.editsRows && rows > 2*editedRows {
			size = min(size, largest.Size/(rows/editedRows))
		}
		added, err := c.FilesOfSize(ctx, c.Copies(bin).Scan, size)
		if err != nil {
			return false, err
		}
		edit.Added, edit.Removed = append(edit.Added, added...), append(edit.Removed, bin...)
	}
	c.ex.Rest()
	written()
	return c.Table.CommitMove(ctx, edit, func(edit table.Edit) txn.Change {
		return txn.Change{Operation: "OPTIMIZE", Parameters: deltalog.TextMap{"predicate": "[]", "zOrderBy": "[]", "auto": "true"}, Metrics: rewriteMetrics(edit)}
	})
}

// Purge does the work of txn.Compactor.Purge.
func Purge(ctx context.Context, ex *run.Execution, ref txn.Ref, written func()) (more bool, _ error) {
	c, err := startCompaction(ctx, ex, ref)
	if err != nil {
		return false, err
	}
	worn := slices.DeleteFunc(slices.Collect(c.Snapshot.Files()), func(add *deltalog.Add) bool { return !txn.IsWorn(add) })
	if len(worn) == 0 {
		return false, nil
	}
	most := slices.MaxFunc(worn, func(a, b *deltalog.Add) int {
		return cmp.Compare(a.DeletionVector.Cardinality, b.DeletionVector.Cardinality)
	})
	done, err := c.rewrite(ctx, written, []*deltalog.Add{most})
	return done && len(worn) > 1, err
}

// Merge does the work of txn.Compactor.Merge.
func Merge(ctx context.Context, ex *run.Execution, ref txn.Ref, sooner map[string]int, written func()) (crowded []string, _ error) {
	c, err := startCompaction(ctx, ex, ref)
	if err != nil {
		return nil, err
	}
	crowded, bins, err := c.planMerge(sooner)
	if err == nil && len(bins) > 0 {
		_, err = c.rewrite(ctx, written, bins...)
	}
	return crowded, err
}

func (c *compaction) smallFiles() (small []*deltalog.Add) {
	for add := range c.Snapshot.Files() {
		if add.Size >= c.size/2 || isOrdered(add) {
			continue
		}
		if rows, _ := add.NumRecords(); !c.editsRows || rows < editedRows/4 && !txn.IsWorn(add) {
			small = append(small, add)
		}
	}
	return small
}

// unspared leaves out the files that a transaction which keeps its snapshot could want to change. One finds a moved row
// again by its key, and without a key it would fail.
func (c *compaction) unspared(files []*deltalog.Add) []*deltalog.Add {
	const worthMerging = 32
	kept := c.Table.KeptElsewhere()
	if kept == nil || c.editsRows {
		return files
	}
	newer := slices.DeleteFunc(slices.Clone(files), func(add *deltalog.Add) bool { return kept.File(add.Path) != nil })
	if len(files)-len(newer) > mostSpared {
		return files
	} else if len(newer) < worthMerging {
		return nil
	}
	return newer
}

func (c *compaction) planMerge(sooner map[string]int) (crowded []string, bins [][]*deltalog.Add, err error) {
	s, small := c.Snapshot, c.smallFiles()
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
		for _, add := range withoutLargest(c.unspared(p.Files)) {
			chosen[add] = true
		}
	}
	if len(chosen) == 0 {
		return crowded, nil, nil
	}
	return crowded, deltalog.PlanCompaction(s, func(add *deltalog.Add) bool { return chosen[add] }, c.size), nil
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
