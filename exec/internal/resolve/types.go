package resolve

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// FindType returns an enum or a domain.
func (n *Names) FindType(name ast.Name) (*catalog.Object, error) {
	schemas, err := n.Holders(name)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		if o := n.Txn.Catalog().Lookup(schema.ID, name.Last().Name); o != nil && o.Type != nil {
			return o, nil
		}
	}
	return nil, sqlerr.Locate(bind.UndefinedType(name.Parts()), name[0].Position())
}

// typeNamed is bind.Env.Type.
func (n *Names) typeNamed(parts []string) (types.Type, *types.Domain, error) {
	o, err := n.FindType(NameFrom(parts...))
	if err != nil {
		return types.Type{}, nil, err
	}
	return TypeOf(n.Txn.Catalog(), o)
}

// TypeIn returns the enum or domain that a name means in the text of a view, or nil.
func (n *Names) TypeIn(view *catalog.Object, name []string) *catalog.Object {
	o, _ := n.in(view).FindType(NameFrom(name...))
	return o
}

// Over returns env for the rules of a table. They know the types of its columns under any search path.
func (env Env) Over(m *deltalog.Metadata) Env {
	others := env.Type
	env.Type = func(name []string) (t types.Type, d *types.Domain, _ error) {
		last, found := name[len(name)-1], map[uint32]bool{}
		for _, c := range table.Columns(m) {
			if domain, inner := c.Domain(), table.Innermost(c.SQL); domain != nil && strings.EqualFold(domain.Name, last) {
				t, d, found[domain.ID] = c.SQL, domain, true
			} else if inner.IsEnum() && strings.EqualFold(inner.Defined.Name, last) {
				t, d, found[inner.Defined.ID] = inner, nil, true
			}
		}
		if len(found) != 1 {
			return others(name)
		}
		return t, d, nil
	}
	env.Routines = func(ctx context.Context, name ast.Name) ([]*bind.Callee, error) {
		return env.CallingOnly(table.Needs(m), nil).Routines(ctx, name)
	}
	return env
}

// NameFrom returns the name that has some parts.
func NameFrom(parts ...string) (name ast.Name) {
	for _, part := range parts {
		name = append(name, ast.Ident{Name: part})
	}
	return name
}

// TypeOf returns an enum of the catalog, or a domain and the type under it.
func TypeOf(state *catalog.State, o *catalog.Object) (t types.Type, d *types.Domain, err error) {
	if o.Type.Fields != nil {
		t, err = compositeOf(state, o.Type.Fields)
		return t, nil, err
	} else if !o.Type.IsDomain() {
		return types.Enum(&types.Defined{ID: uint32(o.ID), Name: o.Name, Labels: o.Type.Labels}), nil, nil
	}
	if over := state.Get(o.Type.Over); over != nil {
		t, d, err = TypeOf(state, over)
	} else {
		d = &types.Domain{}
		t, d.SecondDigits, err = parser.ParseColumnType(o.Type.Base)
		t = table.PostgresRules.Settle(t)
	}
	if d == nil {
		d = &types.Domain{}
	}
	d.ID, d.Name, d.NotNull, d.Default = uint32(o.ID), o.Name, d.NotNull || o.Type.NotNull, cmp.Or(o.Type.Default, d.Default)
	for _, check := range o.Type.Checks {
		d.Checks = append(d.Checks, types.DomainCheck{Name: check.Name, Condition: check.Condition})
	}
	return t, d, err
}

func compositeOf(state *catalog.State, fields []catalog.Param) (row types.Type, err error) {
	row = types.Type{Kind: types.Struct, Record: true, Fields: make([]types.Field, len(fields))}
	for i := 0; i < len(fields) && err == nil; i++ {
		var t types.Type
		if of := state.Get(fields[i].Of); of == nil {
			t, _, err = parser.ParseColumnType(fields[i].Type)
			t = table.PostgresRules.Settle(t)
		} else if t, _, err = TypeOf(state, of); fields[i].Type != "" {
			t = types.ArrayOf(t).WithDimensions(strings.Count(fields[i].Type, "[]"))
		}
		row.Fields[i] = types.Field{Name: fields[i].Name, Type: t}
	}
	return row, err
}

// rowNamed is bind.Env.Row.
func (r *Resolver) rowNamed(ctx context.Context, name []string) (*types.Type, error) {
	o, _ := r.names().TypeOrRelation(NameFrom(name...)) // the binder reports a name that means nothing
	if o == nil || o.Type != nil {
		return nil, nil
	} else if o.View != nil { // its text could come back to this cast
		return nil, sqlerr.Unsupported("a cast to the row of a view")
	}
	if r.NeedCustomPlan(); r.view == nil && !slices.Contains(r.types, o.ID) {
		r.types = append(r.types, o.ID)
	}
	row, err := r.names().RowType(ctx, o)
	return &row, err
}

// FindExtension returns an extension of the current catalog.
func (n *Names) FindExtension(name ast.Name) (*catalog.Object, error) {
	in, err := n.FindCatalog(nil)
	if err != nil {
		return nil, err
	}
	if o := n.Txn.Catalog().Extension(in.ID, name.String()); o != nil {
		return o, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "extension %q does not exist", name.String())
}
