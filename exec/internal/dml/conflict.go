package dml

import (
	"context"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// upsert is ON CONFLICT: a MERGE on a key, whose source is the INSERT's rows after they have passed the pipeline.
type upsert struct {
	*insert
	keys []table.Key
	// proposed stands in for the stored rows of the INSERT, and order numbers them.
	proposed *plan.Project
	order    *plan.Column

	// The rest is for DO UPDATE. near is filled in when the range of the proposed keys is known.
	old     *run.Source
	near    *plan.Filter
	ids     []*plan.Column // the row ids of old, if it has them
	updates *write.Pipeline
}

func (ins *insert) bindConflict(ctx context.Context) (*upsert, error) {
	u, clause := &upsert{insert: ins, order: run.Col("order", types.BigInt)}, ins.stmt.OnConflict
	if ins.stmt.Overwrite || ins.stmt.ReplaceWhere != nil {
		return nil, sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT cannot be used with an INSERT that overwrites")
	}
	if err := u.findKeys(clause); err != nil {
		return nil, err
	}
	cols := append(slices.Clone(ins.pipeline.Columns), u.order)
	u.proposed = &plan.Project{Input: &plan.Values{Cols: cols}, Outputs: plan.Keep(cols)}
	if clause.Set == nil {
		return u, nil
	}
	if err := ins.target.Snapshot.CheckRemovable(); err != nil {
		return nil, err
	}
	u.old, u.near = u.read()
	id := u.old.Track()
	if id != nil {
		u.ids = []*plan.Column{id}
	}
	scope := ins.scope(u.old.Columns()).Join(bind.NewScope(bind.Relation{Name: []string{"excluded"}, Columns: ins.pipeline.Columns}, nil))
	var pairs plan.Node = &plan.Join{Kind: ast.InnerJoin, Left: u.proposed, Right: u.near, On: u.sameKey(u.keys[0], u.old.Columns())}
	if clause.Where != nil {
		condition, err := ins.b.Condition(ctx, scope, clause.Where, "WHERE")
		if err != nil {
			return nil, err
		}
		pairs = &plan.Filter{Input: pairs, Condition: condition}
	}
	variant := ins.unchanged(nil, u.old.Columns())
	if err := ins.bindSet(ctx, variant, u.withoutSameKey(clause.Set), scope, u.old.Columns()); err != nil {
		return nil, err
	}
	var err error
	u.updates, err = ins.target.Bind(ctx, write.Rows{
		Input: pairs, ID: id, Variants: []write.Variant{variant}, Carry: []*plan.Column{u.old.Scan.File, u.old.Scan.Row, u.order},
	})
	return u, err
}

// withoutSameKey drops "id = excluded.id" for a column of the key. It changes nothing, and ORMs write it even for an
// identity column, which cannot be updated.
func (u *upsert) withoutSameKey(set []ast.Assignment) []ast.Assignment {
	return slices.DeleteFunc(slices.Clone(set), func(a ast.Assignment) bool {
		ref, ok := a.Value.(*ast.ColumnRef)
		return ok && strings.EqualFold(ref.Name.String(), "excluded."+a.Target.String()) && hasName(u.keys[0].Columns, a.Target.String())
	})
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

func (u *upsert) findKeys(clause *ast.OnConflict) error {
	for _, column := range clause.Columns {
		if _, err := u.target.Column(column); err != nil {
			return err
		}
	}
	named := ast.Name(clause.Columns).Parts()
	for _, key := range u.target.Keys {
		switch {
		case !key.Enforced:
		case clause.Constraint != nil && !strings.EqualFold(key.Name, clause.Constraint.Name):
		case len(named) > 0 && (len(named) != len(key.Columns) || slices.ContainsFunc(key.Columns, func(c string) bool { return !hasName(named, c) })):
		default:
			u.keys = append(u.keys, key)
		}
	}
	switch {
	case u.keys == nil && clause.Constraint != nil:
		return sqlerr.New(sqlerr.UndefinedObject, "constraint %q for table %q does not exist", clause.Constraint.Name, u.target.ShortName())
	case u.keys == nil && len(named) > 0:
		return sqlerr.New(sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return nil
}

func (u *upsert) read() (*run.Source, *plan.Filter) {
	source := u.target.Read()
	source.Exclusive = true
	return source, &plan.Filter{Input: source.Scan, Condition: run.Const(types.BoolValue(true))}
}

func (u *upsert) sameKey(key table.Key, cols []*plan.Column) plan.Expr {
	return run.AllEqual(u.target.KeyColumns(key, u.pipeline.Columns), u.target.KeyColumns(key, cols))
}

func (u *upsert) narrow(ctx context.Context, key table.Key, source *run.Source, near *plan.Filter) (err error) {
	near.Condition, err = u.target.Near(ctx, u.proposed, u.target.KeyColumns(key, u.pipeline.Columns), u.target.KeyColumns(key, source.Columns()))
	return err
}

func (u *upsert) run(ctx context.Context) (int64, plan.Node, error) {
	checked, err := u.pipeline.Run(ctx)
	if err != nil {
		return 0, nil, err
	}
	numbered, n := plan.NumberRows(u.pipeline.Live(checked))
	numbered = &plan.Project{Input: numbered, Outputs: append(plan.Keep(u.pipeline.Columns), plan.Output{Column: u.order, Expr: run.Ref(n)})}
	if u.proposed.Input, _, err = u.st.Store(ctx, u.with(numbered)); err != nil {
		return 0, nil, err
	}
	fresh, err := u.fresh(ctx)
	if err != nil {
		return 0, nil, err
	}
	written, inserted, err := u.st.Store(ctx, fresh)
	if err != nil {
		return 0, nil, err
	}
	var gone *write.Gone
	var updated int64
	if u.updates != nil {
		if written, gone, updated, err = u.update(ctx, written); err != nil {
			return 0, nil, err
		}
		if err := u.checkOnce(ctx, written); err != nil {
			return 0, nil, err
		}
	}
	sorted := &plan.Sort{Input: written, Keys: []plan.SortKey{{Expr: run.Ref(u.order)}}}
	rows := run.Pick(sorted, u.pipeline.Columns...)
	returned, err := u.storeReturning(ctx, rows)
	if err != nil || inserted+updated == 0 {
		return 0, returned, err
	}
	var r write.Replaced
	if gone != nil {
		r, err = u.target.Replace(ctx, *gone, run.Pick(sorted, slices.Concat(u.pipeline.Columns, u.ids)...))
	} else {
		r.Added, err = u.target.Files(ctx, rows)
	}
	if err != nil {
		return 0, nil, err
	}
	change := txn.Change{Operation: "MERGE", Parameters: deltalog.TextMap{}, Actions: r.Actions(true), Metrics: mergeMetrics(r, inserted, updated, 0)}
	if err := u.target.Stage(change); err != nil {
		return 0, nil, err
	}
	return inserted + updated, returned, u.target.CheckKeys(ctx, rows)
}

// fresh returns the proposed rows that are inserted.
func (u *upsert) fresh(ctx context.Context) (rows plan.Node, err error) {
	rows = u.proposed
	for _, key := range u.keys {
		source, near := u.read()
		if err := u.narrow(ctx, key, source, near); err != nil {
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
		candidates, _, err := u.st.Store(ctx, rows)
		if err != nil {
			return nil, err
		}
		firsts := u.notAfter(candidates, candidates)
		if len(u.keys) <= 1 {
			return firsts, nil
		}
		accepted, _, err := u.st.Store(ctx, firsts)
		if err != nil {
			return nil, err
		}
		rows = u.notAfter(candidates, accepted)
		if open, err := u.st.Count(ctx, &plan.SetOp{
			Kind: ast.Except, Left: run.Pick(rows, u.order), Right: run.Pick(accepted, u.order), Cols: []*plan.Column{new(*u.order)},
		}); err != nil || open == 0 {
			return accepted, err
		}
	}
}

// checkOnce fails if a proposed row has the key of an earlier one that was written. One that WHERE skipped does not count.
func (u *upsert) checkOnce(ctx context.Context, written plan.Node) error {
	places := &plan.Project{Input: written, Outputs: []plan.Output{run.Computed("place", run.Ref(u.order))}}
	taken := &plan.Join{Kind: ast.SemiJoin, Left: u.proposed, Right: places, On: run.AllEqual([]*plan.Column{u.order}, places.Columns())}
	repeats, err := u.st.Count(ctx, u.after(u.keys[0], ast.SemiJoin, u.proposed, taken))
	if err != nil || repeats == 0 {
		return err
	}
	return sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
		WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
}

// notAfter keeps the rows that share no key with an earlier one of others.
func (u *upsert) notAfter(rows, others plan.Node) plan.Node {
	for _, key := range u.keys {
		rows = u.after(key, ast.AntiJoin, rows, others)
	}
	return rows
}

// after joins rows to the first of others that has their key, if it comes before them.
func (u *upsert) after(key table.Key, kind ast.JoinKind, rows, others plan.Node) plan.Node {
	keys, first := u.target.KeyColumns(key, u.pipeline.Columns), write.Extreme("min", u.order)
	firsts := &plan.Project{Input: &plan.Aggregate{Input: others, Keys: keys, Measures: []*plan.Measure{first}}}
	for _, c := range append(slices.Clone(keys), first.Column) {
		firsts.Outputs = append(firsts.Outputs, run.Computed(c.Name, run.Ref(c)))
	}
	cols := firsts.Columns()
	earlier := &plan.Compare{Op: plan.Less, Left: run.Ref(cols[len(keys)]), Right: run.Ref(u.order)}
	return &plan.Join{Kind: kind, Left: rows, Right: firsts, On: &plan.And{Terms: []plan.Expr{run.AllEqual(keys, cols), earlier}}}
}

// update runs DO UPDATE, and returns the inserted rows together with the updated ones.
func (u *upsert) update(ctx context.Context, inserted *plan.Stored) (*plan.Stored, *write.Gone, int64, error) {
	if err := u.narrow(ctx, u.keys[0], u.old, u.near); err != nil {
		return nil, nil, 0, err
	}
	checked, err := u.updates.Run(ctx)
	if err != nil {
		return nil, nil, 0, err
	}
	updates, count, err := u.st.Store(ctx, u.with(checked))
	if err != nil {
		return nil, nil, 0, err
	}
	var fresh plan.Node = inserted
	for _, id := range u.ids {
		fresh = plan.Extend(fresh, plan.Output{Column: id, Expr: run.Const(types.NullOf(id.Type))})
	}
	both, _, err := u.st.Store(ctx, run.UnionAll(fresh, run.Pick(updates, slices.Concat(u.updates.Columns, []*plan.Column{u.order}, u.ids)...)))
	if err != nil {
		return nil, nil, 0, err
	}
	both.Cols = fresh.Columns()
	return both, &write.Gone{Source: u.old, Places: updates, Feed: write.Feed{
		Updated: updates, Updates: u.updates.Live(updates), Inserts: run.Pick(inserted, u.pipeline.Columns...),
	}}, count, nil
}
