package pipeline

import (
	"context"

	"deltad/exec/internal/incremental"
	"deltad/exec/internal/write"
	"deltad/internal/sql/plan"
)

// fewGroups is the most rows in the state tables of a view that is quicker written whole than row by row.
const fewGroups = 20000

// follow takes the changes of a query's inputs through its state tables into the table.
func (f *flow) follow(ctx context.Context, q *incremental.Query) (err error) {
	f.changed = true
	states, groups := make([]*write.Target, len(q.Groupings)), int64(0)
	for i, g := range q.Groupings {
		if states[i], err = f.state(ctx, i, g.Columns(), !f.hasRun); err != nil {
			return err
		}
		groups += rowsIn(states[i])
	}
	// Only a view that is one grouping and little else is sure to be no larger than its groups.
	whole := f.object.IsMaterializedView() && q.Grouped && len(q.Groupings) == 1 && groups <= fewGroups &&
		len(f.object.Derived.Expectations) == 0 && !f.target.Snapshot.Metadata().RecordsChanges()
	for i, g := range q.Groupings {
		if err := f.regroup(ctx, g, states[i], whole); err != nil {
			return err
		}
	}
	if whole || q.Sorted {
		return f.put(ctx, incremental.Change{Added: q.Rows()}, true)
	}
	return f.put(ctx, q.Change(), false)
}

// regroup merges the change of a grouping's rows into its state: into all of it, or into just the groups that it touches.
func (f *flow) regroup(ctx context.Context, g *incremental.Grouping, state *write.Target, whole bool) (err error) {
	in := incremental.Input{Before: f.rowsOf(state, state.Snapshot)}
	in.Now = in.Before
	defer func() { g.Set(in) }()
	steps, loses := g.Steps()
	if steps == nil && !f.hasRun { // the one group of a query without keys is there from the start
		steps = g.NoSteps()
	} else if steps == nil {
		return nil
	}
	read := state.Read()
	var old plan.Node = read.Scan
	if !whole {
		var touched int64
		if steps, _, err = f.store(ctx, steps); err != nil {
			return err
		} else if old, touched, err = f.store(ctx, g.Touched(old, steps)); err != nil {
			return err
		} else if touched > 0 {
			in.Removed = func() plan.Node { return old }
		}
	}
	merged, _, err := f.store(ctx, g.Merged(old, steps))
	var stale int64
	if err == nil && loses {
		stale, err = f.ex.Count(ctx, incremental.Stale(merged))
	}
	if err != nil {
		return err
	}
	settled := g.Settled(merged, stale > 0)
	if stale > 0 {
		if settled, _, err = f.store(ctx, settled); err != nil {
			return err
		}
	}
	if in.Added = func() plan.Node { return settled }; whole {
		in.Now = in.Added
		return f.replaceAll(ctx, state, settled)
	}
	err = f.replace(ctx, state, read, old, settled)
	in.Now = f.rowsOf(state, state.Snapshot)
	return err
}

// store runs a plan once.
func (r *refresh) store(ctx context.Context, n plan.Node) (plan.Node, int64, error) {
	n, err := r.ex.Instantiate(n)
	if err != nil {
		return nil, 0, err
	}
	return r.ex.Store(ctx, n)
}
