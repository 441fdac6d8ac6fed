package dml

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// overwrite is the part of an INSERT that removes rows: all of them, those that meet a condition, or in dynamic mode
// those of the partitions that it writes.
type overwrite struct {
	*insert
	old       *plan.Scan
	condition plan.Expr
	dynamic   bool
}

func (ins *insert) bindOverwrite(ctx context.Context) (*overwrite, error) {
	if err := ins.target.Snapshot.CheckRemovable(); err != nil {
		return nil, err
	}
	o := &overwrite{insert: ins, old: ins.target.BindRead(ins.r).Scan}
	var err error
	switch partitions := len(ins.target.Snapshot.Metadata().PartitionColumns); {
	case ins.stmt.ReplaceWhere != nil:
		o.condition, err = ins.b.Condition(ctx, ins.scope(o.old.FieldColumns()), ins.stmt.ReplaceWhere, "REPLACE WHERE")
	case ins.r.Settings().DynamicOverwrite && len(ins.static) < partitions:
		o.dynamic = true
	case len(ins.static) > 0:
		and := &plan.And{}
		for i, c := range o.old.FieldColumns() {
			if value := ins.static[i]; value != nil {
				and.Terms = append(and.Terms, &plan.Compare{Op: plan.NotDistinct, Left: plan.RefTo(c), Right: write.AsPartitionValue(value)})
			}
		}
		o.condition = and
	}
	switch triggers := ins.target.Triggers; {
	case triggers.HasBefore(ast.OnDelete), triggers.HasAfter(ast.OnDelete) && o.dynamic:
		return nil, sqlerr.Unsupported("this overwrite of table %s, whose triggers must see each deleted row,", ins.target.ShortName()).
			WithHint("Use DELETE and INSERT in one transaction.")
	case triggers.HasAfter(ast.OnDelete) && o.condition == nil && err == nil:
		o.condition = plan.Constant(types.BoolValue(true))
	}
	return o, err
}

// remove adds what is overwritten to the change set of the new rows.
func (o *overwrite) remove(ctx context.Context, ex *run.Execution, t *write.Target, set *write.ChangeSet, parameters deltalog.TextMap) error {
	switch parameters["mode"] = "Overwrite"; {
	case o.condition != nil:
		parameters["predicate"] = ex.PredicateText(o.condition)
		return o.removeWhere(ctx, ex, set)
	case o.dynamic:
		set.Overwritten = func(added []*deltalog.Add) ([]*deltalog.Add, error) { return inPartitionsOf(t, added) }
	default:
		set.Overwritten = t.Everything
	}
	return nil
}

// inPartitionsOf returns the table's files that share a partition with a new one.
func inPartitionsOf(t *write.Target, added []*deltalog.Add) (old []*deltalog.Add, _ error) {
	// The new files come first, so a partition that has one starts with it.
	partitions, err := table.Partitions(t.Snapshot, slices.Values(slices.Concat(added, t.AllFiles())))
	isNew := map[*deltalog.Add]bool{}
	for _, add := range added {
		isNew[add] = true
	}
	for _, p := range partitions {
		if isNew[p.Files[0]] {
			old = append(old, slices.DeleteFunc(p.Files, func(add *deltalog.Add) bool { return isNew[add] })...)
		}
	}
	return old, err
}

func (o *overwrite) removeWhere(ctx context.Context, ex *run.Execution, set *write.ChangeSet) error {
	// The new rows, under the columns that the condition was bound to.
	renamed := &plan.Project{Input: set.New, Outputs: plan.Keep(o.old.FieldColumns())}
	for i, c := range set.New.Columns() {
		renamed.Outputs[i].Expr = plan.RefTo(c)
	}
	outside, err := ex.Count(ctx, o.with(&plan.Filter{Input: renamed, Condition: write.Violates(o.condition)}))
	if err != nil {
		return err
	}
	if outside > 0 && o.stmt.ReplaceWhere != nil {
		return sqlerr.New(sqlerr.CheckViolation, "[DELTA_REPLACE_WHERE_MISMATCH] %d of the new rows do not meet the condition of REPLACE WHERE", outside)
	}
	kept := []*plan.Column{o.old.File, o.old.Row}
	if o.target.Triggers.HasAfter(ast.OnDelete) {
		kept = append(kept, o.old.FieldColumns()...)
	}
	places, _, err := ex.Store(ctx, plan.Pick(o.with(&plan.Filter{Input: o.old, Condition: o.condition}), kept...))
	set.Fired = []trigger.Rows{deleted(places, o.old)}
	set.Source, set.Old, set.Deleted, set.Inserts, set.Overwrites = ex.Scans.Of(o.old), places, places, set.New, true
	return err
}
