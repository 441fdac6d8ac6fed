package dml

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// overwrite is the part of an INSERT that removes rows: all of them, those that meet a condition, or in dynamic mode
// those of the partitions that it writes.
type overwrite struct {
	*insert
	source    *run.Source
	condition plan.Expr
	dynamic   bool
}

func (ins *insert) bindOverwrite(ctx context.Context) (*overwrite, error) {
	if err := ins.target.Snapshot.CheckRemovable(); err != nil {
		return nil, err
	}
	o := &overwrite{insert: ins, source: ins.target.Read()}
	var err error
	switch partitions := len(ins.target.Snapshot.Metadata().PartitionColumns); {
	case ins.stmt.ReplaceWhere != nil:
		o.condition, err = ins.b.Condition(ctx, ins.scope(o.source.Columns()), ins.stmt.ReplaceWhere, "REPLACE WHERE")
	case ins.st.Settings.Get(settings.OverwriteMode) == "dynamic" && len(ins.static) < partitions:
		o.dynamic = true
	case len(ins.static) > 0:
		and := &plan.And{}
		for i, c := range o.source.Columns() {
			if value := ins.static[i]; value != nil {
				and.Terms = append(and.Terms, &plan.Compare{Op: plan.NotDistinct, Left: run.Ref(c), Right: write.AsPartitionValue(value)})
			}
		}
		o.condition = and
	}
	return o, err
}

func (o *overwrite) run(ctx context.Context, rows plan.Node, parameters deltalog.TextMap) (edit write.Edit, err error) {
	t := o.target
	parameters["mode"] = "Overwrite"
	if o.condition != nil {
		parameters["predicate"] = run.PredicateText(o.condition)
		return o.replaceWhere(ctx, rows)
	}
	if edit.Added, err = t.Files(ctx, rows); err != nil {
		return edit, err
	}
	if !o.dynamic {
		edit.Removed = t.AllFiles()
		return edit, nil
	}
	// The new files come first, so a partition that has one starts with it.
	partitions, err := table.Partitions(t.Snapshot, slices.Values(slices.Concat(edit.Added, t.AllFiles())))
	isNew := map[*deltalog.Add]bool{}
	for _, add := range edit.Added {
		isNew[add] = true
	}
	for _, p := range partitions {
		if isNew[p.Files[0]] {
			edit.Removed = append(edit.Removed, slices.DeleteFunc(p.Files, func(add *deltalog.Add) bool { return isNew[add] })...)
		}
	}
	return edit, err
}

func (o *overwrite) replaceWhere(ctx context.Context, rows plan.Node) (write.Edit, error) {
	// The new rows, under the columns that the condition was bound to.
	renamed := &plan.Project{Input: rows, Outputs: plan.Keep(o.source.Columns())}
	for i, c := range rows.Columns() {
		renamed.Outputs[i].Expr = run.Ref(c)
	}
	outside, err := o.st.Count(ctx, o.with(&plan.Filter{Input: renamed, Condition: write.Violates(o.condition)}))
	if err != nil {
		return write.Edit{}, err
	}
	if outside > 0 && o.stmt.ReplaceWhere != nil {
		return write.Edit{}, sqlerr.New(sqlerr.CheckViolation,
			"[DELTA_REPLACE_WHERE_MISMATCH] %d of the new rows do not meet the condition of REPLACE WHERE", outside)
	}
	gone, _, err := o.target.Find(ctx, o.source, o.with(&plan.Filter{Input: o.source.Scan, Condition: o.condition}))
	if err != nil {
		return write.Edit{}, err
	}
	gone.Inserts = rows
	replaced, err := o.target.Replace(ctx, gone, rows)
	return replaced.Edit, err
}
