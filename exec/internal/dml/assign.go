package dml

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// value binds what a statement gives a column, and converts it. DEFAULT is nil.
func (e *edit) value(ctx context.Context, scope *bind.Scope, value ast.Expr, convert func(plan.Expr) (plan.Expr, error)) (plan.Expr, error) {
	if isDefault(value) {
		return nil, nil
	}
	bound, err := e.b.Expr(ctx, scope, value, "a column's new value")
	if err != nil {
		return nil, err
	}
	bound, err = convert(bound)
	return bound, sqlerr.Locate(err, value.Position())
}

// unchanged returns the variant of an update that sets nothing: only generated columns are computed again.
func (e *edit) unchanged(when plan.Expr, old []*plan.Column) write.Variant {
	variant := e.target.NewVariant(when)
	for i, c := range e.target.Columns {
		if c.Generation() == "" {
			variant.Values[i] = plan.RefTo(old[i])
		}
	}
	return variant
}

func (e *edit) checkUpdatable(column int, toDefault bool) error {
	c := e.target.Columns[column]
	e.r.UseColumn(e.target.Used(), c.Name, catalog.MayUpdate)
	_, ofDelta := c.Identity()
	if _, always := c.IsIdentity(); (!ofDelta || e.target.Rules.LetsOverride()) && (!always || toDefault) {
		return nil
	}
	err := sqlerr.New(sqlerr.GeneratedAlways, "[DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED] UPDATE on IDENTITY column %s is not supported", c.Name)
	err.Column = c.Name
	return err
}

// bindSet applies the assignments of SET to a variant.
func (e *edit) bindSet(ctx context.Context, variant write.Variant, set []ast.Assignment, scope *bind.Scope, old []*plan.Column) error {
	var assigned [][]string
	for _, a := range set {
		name := e.unqualified(a.Target)
		i, err := e.column(name[0], catalog.MayUpdate)
		if err != nil {
			return err
		}
		if err := e.checkUpdatable(i, isDefault(a.Value)); err != nil {
			return err
		}
		path := append([]string{e.target.Columns[i].Name}, name[1:].Parts()...)
		if a.Subscripts == nil && slices.ContainsFunc(assigned, func(other []string) bool {
			n := min(len(other), len(path))
			return slices.EqualFunc(other[:n], path[:n], strings.EqualFold)
		}) {
			return sqlerr.New(sqlerr.SyntaxError, "multiple assignments to same column %q", name.String()).At(name[0].Position())
		}
		assigned = append(assigned, path)
		if (len(name) > 1 || a.Subscripts != nil) && isDefault(a.Value) {
			return sqlerr.Unsupported("setting a part of a column to DEFAULT").At(a.Value.Position())
		}
		current := variant.Values[i]
		if current == nil {
			current = plan.RefTo(old[i])
		}
		variant.Values[i], err = e.value(ctx, scope, a.Value, func(value plan.Expr) (plan.Expr, error) {
			return e.setField(current, name, 1, func(part plan.Expr) (plan.Expr, error) {
				return e.b.WithElement(ctx, scope, part, a.Subscripts, value)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// setField returns current with the field at name[depth:] replaced by what change makes of it.
func (e *edit) setField(current plan.Expr, name ast.Name, depth int, change func(plan.Expr) (plan.Expr, error)) (plan.Expr, error) {
	t := current.Type()
	if depth == len(name) {
		value, err := change(current)
		if err != nil {
			return nil, err
		}
		return e.target.Assign(value, t, name.String())
	}
	i := plan.FieldIndex(t, name[depth].Name)
	if i < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "%q has no field %q", name[:depth].String(), name[depth].Name).At(name[depth].Position())
	}
	made := &plan.MakeStruct{Struct: t}
	if earlier, ok := current.(*plan.MakeStruct); ok {
		made.Fields = slices.Clone(earlier.Fields)
	}
	for j := len(made.Fields); j < len(t.Fields); j++ {
		made.Fields = append(made.Fields, &plan.Field{Operand: current, Index: j})
	}
	var err error
	made.Fields[i], err = e.setField(made.Fields[i], name, depth+1, change)
	return made, err
}

// changesKey reports whether a variant may give a row another key than it had.
func (e *edit) changesKey(variant write.Variant, old []*plan.Column) bool {
	if e.target.Triggers.HasBefore(ast.OnUpdate) {
		return true
	}
	for i, value := range variant.Values {
		if ref, ok := value.(*plan.Ref); e.target.InKey(i) && (!ok || ref.Column != old[i]) {
			return true
		}
	}
	return false
}
