package write

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
)

// Readers is the stored expressions that read a column or a field.
type Readers struct {
	Checks []table.Check
	// Generated names the generated columns.
	Generated []string
}

// First names one of them for a message. It is empty if there is none.
func (r Readers) First() string {
	switch {
	case r.Checks != nil:
		return "[DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE] CHECK constraint " + r.Checks[0].Name
	case r.Generated != nil:
		return "[DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE] generated column " + r.Generated[0]
	}
	return ""
}

// ReadersOf returns those of a column or a field.
func (d *Definition) ReadersOf(ctx context.Context, path []string) (r Readers, _ error) {
	cols := d.NewColumns()
	for _, c := range table.Checks(d.Snapshot.Metadata()) {
		if e, err := d.Constraint(ctx, c, cols); err != nil {
			return r, err
		} else if reads(e, path) {
			r.Checks = append(r.Checks, c)
		}
	}
	for i, c := range d.Columns {
		if c.Generation() == "" {
			continue
		}
		if e, err := d.Generated(ctx, i, cols); err != nil {
			return r, err
		} else if reads(e, path) {
			r.Generated = append(r.Generated, c.Name)
		}
	}
	return r, nil
}

// IndexReads reports whether one of an index's expressions reads a column or a field, or may do so.
func (d *Definition) IndexReads(ctx context.Context, form catalog.IndexForm, path []string) bool {
	return slices.ContainsFunc(form.Exprs(), func(e *catalog.IndexExpr) bool {
		if !slices.ContainsFunc(e.Reads, func(column string) bool { return strings.EqualFold(column, path[0]) }) {
			return false
		}
		bound, err := d.env().IndexExpr(ctx, e, d.NewColumns(), e == form.Where)
		return err != nil || reads(bound, path)
	})
}

// KeysComputedFrom returns the keys whose expressions or predicates read a column or a field.
func (d *Definition) KeysComputedFrom(ctx context.Context, path []string) []table.Key {
	return slices.DeleteFunc(slices.Clone(d.Keys), func(key table.Key) bool { return !d.IndexReads(ctx, key.Shape(), path) })
}

// StartsWith reports whether a path names the column or field at prefix, or something in it.
func StartsWith(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.EqualFunc(path[:len(prefix)], prefix, strings.EqualFold)
}

// reads reports whether an expression reads a column, a part of it or the struct around it.
func reads(e plan.Expr, column []string) (found bool) {
	plan.WalkExpr(e, func(e plan.Expr) bool {
		var path []string
		for field, ok := e.(*plan.Field); ok; field, ok = e.(*plan.Field) {
			path, e = slices.Insert(path, 0, field.Operand.Type().Fields[field.Index].Name), field.Operand
		}
		ref, ok := e.(*plan.Ref)
		if ok {
			path = slices.Insert(path, 0, ref.Column.Name)
			found = found || StartsWith(path, column) || StartsWith(column, path)
		}
		return !ok
	})
	return found
}
