package dml

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// upserting is one execution of an upsert.
type upserting struct {
	*upsert
	ex *run.Execution
	t  *write.Target
	// rows is what proposed stands for.
	rows plan.Node
}

func (u *upsert) run(ctx context.Context, ex *run.Execution, t *write.Target) (count int64, returned plan.Node, _ error) {
	checked, err := u.pipeline.Run(ctx, t)
	if err != nil {
		return 0, nil, err
	}
	checked, err = u.check(ctx, ex, t, checked, u.few > 0, true, func(rows [][]types.Value) (err error) {
		count, returned, err = u.edit(ctx, ex, t, rows)
		return err
	})
	if checked == nil {
		return count, returned, err
	} else if u.updates != nil && t.Earlier.Wrote() {
		return 0, nil, t.Overlap()
	}
	numbered, n := plan.NumberRows(checked)
	numbered = &plan.Project{Input: numbered, Outputs: append(plan.Keep(u.pipeline.Columns), plan.Output{Column: u.order, Expr: plan.RefTo(n)})}
	rows, _, err := ex.Store(ctx, numbered)
	if stored, ok := checked.(*plan.Stored); ok {
		ex.Unstore(ctx, stored)
	}
	if err == nil {
		err = t.Reread(ctx)
	}
	if err != nil {
		return 0, nil, err
	}
	return (&upserting{u, ex, t, rows}).write(ctx)
}

func upserted(inserted, updated int64) txn.Describe {
	return func(edit table.Edit) txn.Change {
		return txn.Change{Operation: "MERGE", Parameters: deltalog.TextMap{}, Metrics: mergeMetrics(edit, inserted, updated, 0)}
	}
}

const repeatHint = "Ensure that no rows proposed for insertion within the same command have duplicate constrained values."

func errRepeated() error {
	return sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").WithHint(repeatHint)
}

func (u *upserting) write(ctx context.Context) (int64, plan.Node, error) {
	fresh, err := u.fresh(ctx)
	if err != nil {
		return 0, nil, err
	}
	inserts, inserted, err := u.ex.Store(ctx, fresh)
	if err != nil {
		return 0, nil, err
	}
	written, updates := inserts, &plan.Stored{}
	if u.updates != nil {
		if updates, written, err = u.update(ctx, inserts); err != nil {
			return 0, nil, err
		}
		if err := u.checkOnce(ctx, written); err != nil {
			return 0, nil, err
		}
	}
	sorted := &plan.Sort{Input: written, Keys: []plan.SortKey{{Expr: plan.RefTo(u.order)}}}
	set, count := u.changes(plan.Pick(sorted, u.withXmax(u.pipeline.Columns)...)), inserted+updates.Rows
	if count > 0 {
		set.New = plan.Pick(sorted, slices.Concat(u.pipeline.Columns, u.ids)...)
	}
	if count > 0 && u.updates != nil {
		set.Source, set.Old, set.Updated = u.ex.Scans.Of(u.old), updates, updates
		set.Inserts, set.Updates = plan.Pick(inserts, u.pipeline.Columns...), u.updates.Live(updates)
	}
	if u.t.Triggers.HasAfter(ast.OnInsert | ast.OnUpdate) {
		set.Fired = []trigger.Rows{u.fired(inserts, updates)}
	}
	returned, err := u.t.Apply(ctx, set, upserted(inserted, updates.Rows))
	return count, returned, err
}

// fired returns the inserted and the updated rows in the order in which they were proposed.
func (u *upserting) fired(inserts, updates *plan.Stored) trigger.Rows {
	if updates.Rows == 0 || !u.t.Triggers.HasAfter(ast.OnUpdate) {
		return u.pipeline.Changes(&plan.Sort{Input: inserts, Keys: []plan.SortKey{{Expr: plan.RefTo(u.order)}}})
	}
	side := func(rows plan.Node, event ast.Events, old, cols []*plan.Column) plan.Node {
		marked := &plan.Project{Input: rows, Outputs: []plan.Output{plan.Computed("event", plan.Constant(types.IntValue(int32(event))))}}
		for _, c := range slices.Concat([]*plan.Column{u.order}, old, cols) {
			marked.Outputs = append(marked.Outputs, plan.Computed(c.Name, plan.RefTo(c)))
		}
		return marked
	}
	both := plan.UnionAll(side(inserts, ast.OnInsert, u.pipeline.Columns, u.pipeline.Columns), side(updates, ast.OnUpdate, u.old.FieldColumns(), u.updates.Columns))
	cols, width := both.Columns(), len(u.pipeline.Columns)
	return trigger.Rows{Node: &plan.Sort{Input: both, Keys: []plan.SortKey{{Expr: plan.RefTo(cols[1])}}}, EventOf: cols[0], Old: cols[2 : 2+width], New: cols[2+width:]}
}

// near returns the rows of a scan of the target whose key is in the range of the proposed ones.
func (u *upserting) near(ctx context.Context, key *write.BoundKey, old *plan.Scan) (plan.Node, error) {
	condition, err := u.t.Near(ctx, key, u.rows, u.pipeline.Columns, old.FieldColumns())
	return &plan.Filter{Input: old, Condition: condition}, err
}

// fresh returns the proposed rows that are inserted.
func (u *upserting) fresh(ctx context.Context) (rows plan.Node, err error) {
	rows = u.rows
	for _, key := range u.arbiters {
		source := u.t.Read()
		source.Exclusive = true
		near, err := u.near(ctx, key, source.Scan)
		if err != nil {
			return nil, err
		}
		rows = &plan.Join{Kind: ast.AntiJoin, Left: rows, Right: near, On: u.sameKey(key, source.Columns())}
	}
	if u.updates != nil {
		return rows, nil
	}
	// A row gives way to an earlier one with the same key, but not to one that gave way itself. So each round accepts
	// the rows that follow no other, and drops those that follow them. With one key, one round settles all.
	for {
		candidates, _, err := u.ex.Store(ctx, rows)
		if err != nil {
			return nil, err
		}
		firsts := u.notAfter(candidates, candidates)
		if len(u.keys) <= 1 {
			return firsts, nil
		}
		accepted, _, err := u.ex.Store(ctx, firsts)
		if err != nil {
			return nil, err
		}
		rows = u.notAfter(candidates, accepted)
		if open, err := u.ex.Count(ctx, &plan.SetOp{
			Kind: ast.Except, Left: plan.Pick(rows, u.order), Right: plan.Pick(accepted, u.order), Cols: []*plan.Column{new(*u.order)},
		}); err != nil || open == 0 {
			return accepted, err
		}
	}
}

// checkOnce fails if a proposed row has the key that an earlier one wrote. One that WHERE skipped does not count.
func (u *upserting) checkOnce(ctx context.Context, written plan.Node) error {
	repeats, err := u.ex.Count(ctx, u.after(u.arbiters[0], ast.SemiJoin, u.rows, written))
	if repeats > 0 {
		return errRepeated()
	} else if err != nil || !u.moves {
		return err
	}
	// PostgreSQL, which goes row by row, would find such a key free again.
	places := &plan.Project{Input: written, Outputs: []plan.Output{plan.Computed("place", plan.RefTo(u.order))}}
	taken := &plan.Join{Kind: ast.SemiJoin, Left: u.rows, Right: places, On: plan.AllEqual([]*plan.Column{u.order}, places.Columns())}
	if repeats, err = u.ex.Count(ctx, u.after(u.arbiters[0], ast.SemiJoin, u.rows, taken)); repeats > 0 {
		return sqlerr.Unsupported("proposing a key again after ON CONFLICT DO UPDATE has moved its row to another").WithHint(repeatHint)
	}
	return err
}

// notAfter keeps the rows that share no key with an earlier one of others.
func (u *upserting) notAfter(rows, others plan.Node) plan.Node {
	for _, key := range u.arbiters {
		rows = u.after(key, ast.AntiJoin, rows, others)
	}
	return rows
}

// after joins rows to the first of others that has their key, if it comes before them.
func (u *upserting) after(key *write.BoundKey, kind ast.JoinKind, rows, others plan.Node) plan.Node {
	keyed := key.Project(others, u.pipeline.Columns)
	keys, first := keyed.Columns(), write.Extreme("min", u.order)
	keyed = &plan.Project{Input: others, Outputs: append(keyed.Outputs, plan.Keep([]*plan.Column{u.order})...)}
	firsts := &plan.Project{Input: &plan.Aggregate{Input: keyed, Keys: keys, Measures: []*plan.Measure{first}}}
	for _, c := range append(slices.Clone(keys), first.Column) {
		firsts.Outputs = append(firsts.Outputs, plan.Computed(c.Name, plan.RefTo(c)))
	}
	cols := firsts.Columns()
	earlier := &plan.Compare{Op: plan.Less, Left: plan.RefTo(cols[len(keys)]), Right: plan.RefTo(u.order)}
	return &plan.Join{Kind: kind, Left: rows, Right: firsts, On: &plan.And{Terms: []plan.Expr{key.Same(key.Values(u.pipeline.Columns), plan.Refs(cols)), earlier}}}
}

// update runs DO UPDATE. It returns the updated rows, and those together with the inserted ones.
func (u *upserting) update(ctx context.Context, inserted *plan.Stored) (updates, both *plan.Stored, _ error) {
	near, err := u.near(ctx, u.arbiters[0], u.old)
	if err != nil {
		return nil, nil, err
	}
	checked, err := u.updates.Over(u.proposed, u.rows).Over(u.old, near).Run(ctx, u.t)
	if err != nil {
		return nil, nil, err
	}
	if updates, _, err = u.ex.Store(ctx, u.with(checked)); err != nil {
		return nil, nil, err
	}
	var fresh plan.Node = inserted
	for _, id := range u.ids {
		fresh = plan.Extend(fresh, plan.Output{Column: id, Expr: plan.Constant(types.NullOf(id.Type))})
	}
	fresh = u.marked(fresh, false)
	changed := u.marked(plan.Pick(updates, slices.Concat(u.updates.Columns, []*plan.Column{u.order}, u.ids)...), true)
	both, _, err = u.ex.Store(ctx, plan.UnionAll(fresh, changed))
	if err != nil {
		return nil, nil, err
	}
	both.Cols = fresh.Columns()
	return updates, both, nil
}
