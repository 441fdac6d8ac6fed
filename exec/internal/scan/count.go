package scan

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/plan"
	"deltad/objectstore"
)

// countFromLog changes the aggregates that only count rows, by partition values at most, so that they read no file.
func (s *Set) countFromLog(ctx context.Context, root plan.Node) {
	plan.Walk(root, func(n plan.Node) {
		if aggregate, ok := n.(*plan.Aggregate); ok {
			table.CountFromLog(aggregate, func(scan *plan.Scan) ([]*deltalog.Add, bool) {
				source := s.sources[scan]
				if source == nil || slices.Contains(source.Files, nil) || !s.readable(ctx, source) {
					return nil, false
				}
				return source.Files, true
			})
		}
	})
}

// readable is false where a scan should report that files are out of bounds, or that an old version has been vacuumed.
func (s *Set) readable(ctx context.Context, source *Source) bool {
	tb, snapshot := source.Table, source.Snapshot
	var removed []*deltalog.Add
	for _, add := range source.Files {
		if tb.LocalPath(add) != "" {
			continue
		}
		outside := func(location string) bool { return !objectstore.Within(tb.Location, location) }
		if slices.ContainsFunc(snapshot.Locations(add), outside) && s.CheckFiles(tb, snapshot, add) != nil {
			return false
		}
		if source.Past && !tb.Snapshot().Holds(add.Remove(false)) {
			removed = append(removed, add)
		}
	}
	return txn.Each(ctx, len(removed), func(ctx context.Context, i int) error {
		for _, location := range snapshot.Locations(removed[i]) {
			if _, err := s.txn.Manager().Store.Stat(ctx, location); err != nil {
				return err
			}
		}
		return nil
	}) == nil
}
