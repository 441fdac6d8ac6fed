package upkeep

import (
	"context"
	"errors"
	"maps"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// smallestClass is the bound of the first class of sizes. Each further one is four times as large.
const smallestClass = 4 << 10

// FilesColumns returns the columns of DescribeFiles.
func FilesColumns() []*plan.Column {
	return []*plan.Column{run.Col("state", types.Text), run.Col("sizeBelow", types.BigInt), run.Col("numFiles", types.BigInt), run.Col("sizeInBytes", types.BigInt)}
}

// DescribeFiles counts a table's files by size, and by what OPTIMIZE and VACUUM would do with them.
func DescribeFiles(ctx context.Context, ex *run.Execution, stmt *ast.DescribeFiles) (*run.Result, error) {
	tb, err := ex.Table(ctx, stmt.Table, catalog.MaySelect)
	if err != nil {
		return nil, err
	}
	result := run.NewResult(FilesColumns()...)
	if tb.Snapshot().Version() < 0 {
		return result, nil
	}
	latest, err := tb.Log().Latest(ctx)
	if err != nil {
		return nil, err
	}
	settled, rewritten, projected, expired, retained := histogram{}, histogram{}, histogram{}, histogram{}, histogram{}
	chosen, err := foreseeOptimize(latest, targetSize(ex, latest), projected)
	if err != nil {
		return nil, err
	}
	for add := range latest.Files() {
		if chosen[add] {
			rewritten.add(add.Size)
		} else {
			settled.add(add.Size)
		}
	}
	if err := foreseeVacuum(ctx, ex, tb, latest, expired, retained); errors.Is(err, deltalog.ErrUnsupported) {
		ex.Warn("unused files are not counted: %v", err)
	} else if err != nil {
		return nil, err
	}
	settled.report(result, "settled")
	rewritten.report(result, "optimizable")
	projected.report(result, "projected")
	expired.report(result, "expired")
	retained.report(result, "retained")
	return result, nil
}

// foreseeOptimize returns the files that a plain OPTIMIZE would rewrite, and counts those that it would write.
func foreseeOptimize(s *deltalog.Snapshot, size int64, projected histogram) (map[*deltalog.Add]bool, error) {
	chosen := map[*deltalog.Add]bool{}
	rewrite := func(files []*deltalog.Add, into int64) {
		var bytes int64
		for _, add := range files {
			chosen[add] = true
			bytes += liveBytes(add)
		}
		for i := int64(0); i < into && bytes > 0; i++ {
			projected.add(bytes / into)
		}
	}
	o := optimization{order: s.ClusteringPaths()}
	if len(o.order) == 0 {
		for _, bin := range deltalog.PlanCompaction(s, nil, size) {
			rewrite(bin, 1)
		}
		return chosen, nil
	}
	partitions, err := table.Partitions(s, s.Files())
	for _, p := range partitions {
		if !o.isOrdered(p) {
			rewrite(p.Files, (table.Bytes(p.Files)+size-1)/size)
		}
	}
	return chosen, err
}

// liveBytes estimates the size of a file without its deleted rows.
func liveBytes(add *deltalog.Add) int64 {
	all, _ := add.NumRecords()
	if live, ok := add.LiveRecords(); ok && live < all {
		return int64(float64(add.Size) * float64(live) / float64(all))
	}
	return add.Size
}

func foreseeVacuum(ctx context.Context, ex *run.Execution, tb *txn.Table, latest *deltalog.Snapshot, expired, retained histogram) error {
	p, err := planVacuum(ctx, ex, tb, latest, latest.Metadata().DeletedFileRetention())
	for _, object := range p.Delete {
		expired.add(object.Size)
	}
	for _, object := range p.Later {
		retained.add(object.Size)
	}
	return err
}

// histogram holds files by the bound of their class.
type histogram map[int64]struct{ files, bytes int64 }

func (h histogram) add(size int64) {
	below := int64(smallestClass)
	for below <= size && below < 1<<62 {
		below *= 4
	}
	class := h[below]
	class.files, class.bytes = class.files+1, class.bytes+size
	h[below] = class
}

func (h histogram) report(result *run.Result, state string) {
	for _, below := range slices.Sorted(maps.Keys(h)) {
		result.Add(types.TextValue(state), types.BigIntValue(below), types.BigIntValue(h[below].files), types.BigIntValue(h[below].bytes))
	}
}
