package dml

import (
	"context"
	"slices"
	"strings"

	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// evolve adds to the table the source's columns that a clause writes.
func (m *merge) evolve(ctx context.Context) error {
	var incoming []*plan.Column
	for _, clause := range m.stmt.Clauses {
		if clause.Star != nil {
			incoming = append(incoming, m.starColumns(clause.Star)...)
		}
		for _, a := range assignments(clause) {
			name := m.unqualified(a.Target)
			if isDefault(a.Value) {
				continue
			}
			if c := named(m.sourceScope.Columns(), name[0].Name); c != nil {
				incoming = append(incoming, &plan.Column{Name: c.Name, Type: along(c.Type, name[1:])})
			} else if len(name) == 1 && m.target.Snapshot.Schema().Index(name[0].Name) < 0 {
				value, err := m.b.Expr(ctx, m.sourceScope, a.Value, "a column's new value")
				if err != nil {
					return err
				}
				incoming = append(incoming, &plan.Column{Name: name[0].Name, Type: value.Type()})
			}
		}
	}
	return m.target.BindEvolution(ctx, m.r, incoming)
}

// along returns a type without the fields of structs that lie off a path.
func along(t types.Type, path ast.Name) types.Type {
	if len(path) == 0 {
		return t
	}
	i := plan.FieldIndex(t, path[0].Name)
	if i < 0 {
		return types.StructOf()
	}
	return types.StructOf(types.Field{Name: t.Fields[i].Name, Type: along(t.Fields[i].Type, path[1:])})
}

func assignments(clause ast.MergeClause) []ast.Assignment {
	set := slices.Clone(clause.Set)
	for i, name := range clause.Columns[:min(len(clause.Columns), len(clause.Values))] {
		set = append(set, ast.Assignment{Target: name, Value: clause.Values[i]})
	}
	return set
}

func named(cols []*plan.Column, name string) *plan.Column {
	if i := slices.IndexFunc(cols, func(c *plan.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return cols[i]
	}
	return nil
}

func excepts(star *ast.Star, column string) bool {
	return slices.ContainsFunc(star.Except, func(n ast.Name) bool { return strings.EqualFold(n.Last().Name, column) })
}

func (m *merge) starColumns(star *ast.Star) []*plan.Column {
	return slices.DeleteFunc(slices.Clone(m.sourceScope.Columns()), func(c *plan.Column) bool { return excepts(star, c.Name) })
}

// bindAction returns how an UPDATE or INSERT clause fills the columns.
func (m *merge) bindAction(ctx context.Context, clause ast.MergeClause, when plan.Expr) (write.Variant, error) {
	variant := m.target.NewVariant(when)
	if clause.Action == ast.MergeUpdate {
		variant = m.unchanged(when, m.old.FieldColumns())
	}
	switch {
	case clause.Star != nil:
		return variant, m.bindStar(ctx, variant, clause)
	case clause.Action == ast.MergeUpdate:
		return variant, m.bindSet(ctx, variant, clause.Set, m.scopeFor(clause.Match), m.old.FieldColumns())
	}
	return variant, m.bindInsert(ctx, variant, clause)
}

// bindStar takes each column from the source's column of that name.
func (m *merge) bindStar(ctx context.Context, variant write.Variant, clause ast.MergeClause) error {
	incoming := m.starColumns(clause.Star)
	for i, c := range m.target.Columns {
		if named(incoming, c.Name) == nil {
			if c.HasDefault() || excepts(clause.Star, c.Name) || m.evolves(m.stmt.SchemaEvolution) {
				continue
			}
			return sqlerr.New(sqlerr.UndefinedColumn, "[DELTA_MERGE_UNRESOLVED_EXPRESSION] the source of the MERGE has no column %q", c.Name).
				WithHint("Name the columns instead of *, or use MERGE WITH SCHEMA EVOLUTION.").At(clause.Star.Position())
		}
		// Through the binder, which refuses a name that the source has twice.
		name := &ast.ColumnRef{Pos: clause.Star.Pos, Name: ast.Name{{Pos: clause.Star.Pos, Name: c.Name, Raw: c.Name, Quoted: true}}}
		var err error
		variant.Values[i], err = m.value(ctx, m.sourceScope, name, func(e plan.Expr) (plan.Expr, error) {
			if clause.Action == ast.MergeInsert {
				return m.target.Supply(i, e)
			}
			if err := m.checkUpdatable(i, false); err != nil {
				return nil, err
			}
			if m.evolves(m.stmt.SchemaEvolution) {
				return m.overlay(plan.RefTo(m.old.FieldColumns()[i]), e, c.Name)
			}
			return m.target.Assign(e, c.SQL, c.Name)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// overlay returns value as the type of current. Fields of a struct that value lacks keep what current has.
func (m *merge) overlay(current, value plan.Expr, path string) (plan.Expr, error) {
	t := current.Type()
	if !lacksFields(value.Type(), t) {
		return m.target.Assign(value, t, path)
	}
	made := &plan.MakeStruct{Struct: t}
	for i, f := range t.Fields {
		var field plan.Expr = &plan.Field{Operand: current, Index: i}
		if j := plan.FieldIndex(value.Type(), f.Name); j >= 0 {
			var err error
			if field, err = m.overlay(field, &plan.Field{Operand: value, Index: j}, path+"."+f.Name); err != nil {
				return nil, err
			}
		}
		made.Fields = append(made.Fields, field)
	}
	neither := &plan.And{Terms: []plan.Expr{&plan.IsNull{Operand: current}, &plan.IsNull{Operand: value}}}
	return &plan.Case{Whens: []plan.When{{Condition: neither, Result: current}}, Else: made}, nil
}

func lacksFields(have, want types.Type) bool {
	return have.Kind == types.Struct && slices.ContainsFunc(want.Fields, func(f types.Field) bool {
		i := plan.FieldIndex(have, f.Name)
		return i < 0 || lacksFields(have.Fields[i].Type, f.Type)
	})
}

func (m *merge) bindInsert(ctx context.Context, variant write.Variant, clause ast.MergeClause) error {
	var positions []int
	for _, name := range clause.Columns {
		if name = m.unqualified(name); len(name) > 1 {
			return sqlerr.Unsupported("inserting into field %s of a struct", name).At(name[0].Position())
		}
		i, err := m.target.Column(name[0])
		if err != nil {
			return withEvolutionHint(err)
		}
		if slices.Contains(positions, i) {
			return duplicateColumn(name[0])
		}
		positions = append(positions, i)
	}
	for i := 0; clause.Columns == nil && i < len(m.target.Columns); i++ {
		positions = append(positions, i)
	}
	if err := m.checkWidth(len(clause.Values), len(positions), clause.Columns != nil, clause.Position()); err != nil {
		return err
	}
	m.target.Overrides = clause.OverridingSystem
	defer func() { m.target.Overrides = false }()
	for i, value := range clause.Values {
		var err error
		column := positions[i]
		if identity, _ := m.target.Columns[column].IsIdentity(); identity && clause.OverridingUser {
			continue
		}
		if variant.Values[column], err = m.value(ctx, m.sourceScope, value, func(e plan.Expr) (plan.Expr, error) { return m.target.Supply(column, e) }); err != nil {
			return err
		}
	}
	return nil
}
