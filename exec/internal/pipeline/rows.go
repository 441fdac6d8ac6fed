package pipeline

import (
	"context"

	"deltad/exec/internal/incremental"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// put makes a change of the query's rows one of the table's. With whole, its rows are all that the table is to have.
func (f *flow) put(ctx context.Context, c incremental.Change, whole bool) (err error) {
	var read *scan.Source
	var old plan.Node
	if c.Removed != nil {
		net, rows, err := f.store(ctx, incremental.Net(c))
		if err != nil || rows == 0 {
			return err
		}
		c.Added = incremental.Side(net, true)
		if read, old, err = f.findOld(ctx, incremental.Side(net, false)); err != nil {
			return err
		}
	} else if c.Added == nil {
		return nil
	}
	rows, err := f.ex.Instantiate(c.Added)
	if err == nil {
		rows, err = f.expect(ctx, f.named(rows))
	}
	if err == nil {
		rows, err = f.checked(ctx, rows)
	}
	if err != nil {
		return err
	} else if whole {
		return f.replaceAll(ctx, f.target, rows)
	}
	return f.replace(ctx, f.target, read, old, rows)
}

// named gives the rows of a materialized view's query, which go by position, the names of its columns.
func (f *flow) named(rows plan.Node) plan.Node {
	cols := plan.Like(rows.Columns())
	for i, c := range cols {
		if c.Name = f.Query.Columns()[i].Name; f.object.IsMaterializedView() {
			c.Name = f.target.Columns[i].Name
		}
	}
	return plan.Under(rows, cols)
}

// supplied returns the values that rows give the table's columns by their names.
func (r *refresh) supplied(rows plan.Node) (write.Variant, error) {
	variant := r.target.NewVariant(nil)
	for _, c := range rows.Columns() {
		i, err := r.target.Column(ast.Ident{Name: c.Name})
		if err != nil {
			return variant, err
		} else if variant.Values[i], err = r.target.Supply(i, plan.RefTo(c)); err != nil {
			return variant, err
		}
	}
	return variant, nil
}

// checked takes rows through the table's rules, by the names of their columns.
func (r *refresh) checked(ctx context.Context, rows plan.Node) (plan.Node, error) {
	variant, err := r.supplied(rows)
	if err != nil {
		return nil, err
	}
	pipeline, err := r.target.Bind(ctx, write.Rows{Input: rows, Variants: []write.Variant{variant}})
	if err != nil {
		return nil, err
	}
	if rows, err = pipeline.Run(ctx, r.target); err == nil && (r.target.HasKeys() || r.target.Snapshot.Metadata().RecordsChanges()) {
		rows, _, err = r.ex.Store(ctx, rows)
	}
	if err != nil {
		return nil, err
	}
	return pipeline.Live(rows), nil
}

// findOld returns the places in the table of rows that the query no longer has, or nil if there are none.
func (f *flow) findOld(ctx context.Context, gone plan.Node) (*scan.Source, plan.Node, error) {
	gone, err := f.withoutDropped(ctx, f.named(gone))
	if err != nil {
		return nil, nil, err
	}
	count, err := f.ex.Count(ctx, gone)
	if err != nil || count == 0 {
		return nil, nil, err
	}
	variant, err := f.supplied(gone)
	if err != nil {
		return nil, nil, err
	}
	read, wanted := f.target.Read(), &plan.Project{Input: gone}
	var cols []*plan.Column
	for i, value := range variant.Values {
		if value == nil {
			continue
		} else if f.target.Columns[i].Partition {
			value = write.AsPartitionValue(value)
		}
		cols, wanted.Outputs = append(cols, read.Columns()[i]), append(wanted.Outputs, plan.Computed("value", value))
	}
	places, found, err := f.store(ctx, plan.Pick(incremental.Matching(read.Scan, cols, wanted), read.Scan.File, read.Scan.Row))
	if err == nil && found != count {
		err = errOutOfStep
	}
	return read, places, err
}

// replace takes out of the table, or a state table, some stored rows that have their places in a read, and adds others.
// Either may be nil.
func (r *refresh) replace(ctx context.Context, t *write.Target, read *scan.Source, old, rows plan.Node) error {
	if stored, ok := old.(*plan.Stored); ok && stored.Rows == 0 {
		old = nil
	} else if ok && t == r.target {
		r.metrics["numDeletedRows"] += stored.Rows
	}
	return r.apply(ctx, t, write.ChangeSet{Source: read, Old: old, Deleted: old, Rows: rows, New: rows, Inserts: rows})
}

// replaceAll is replace for all rows.
func (r *refresh) replaceAll(ctx context.Context, t *write.Target, rows plan.Node) error {
	if err := t.Snapshot.CheckRemovable(); err != nil && t.Snapshot.NumFiles() > 0 {
		return err
	}
	return r.apply(ctx, t, write.ChangeSet{Overwritten: t.Everything, Rows: rows, New: rows})
}

func (r *refresh) apply(ctx context.Context, t *write.Target, set write.ChangeSet) (err error) {
	if t != r.target && set.New != nil {
		if set.New, err = r.ex.Instantiate(set.New); err != nil {
			return err
		}
	}
	_, err = t.Apply(ctx, set, func(edit table.Edit) txn.Change {
		if t != r.target {
			return txn.Change{Operation: "REFRESH"}
		}
		written, _ := table.RowCount(edit.Added)
		r.metrics["numOutputRows"] += written - edit.Copied
		r.metrics["numFiles"] += int64(len(edit.Added))
		return txn.Change{}
	})
	return err
}
