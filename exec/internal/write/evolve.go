package write

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Evolve adds the columns, and the fields of structs, that the table lacks, and widens types where the table allows it.
// The table must be locked, and the user its owner if it changes.
func (t *Target) Evolve(ctx context.Context, incoming []*plan.Column) error {
	m, err := t.evolved(ctx, incoming)
	if m == nil {
		return err
	}
	if o := t.ex.Txn.Catalog().Get(t.Table.ID); o != nil {
		if err := t.ex.Names.Authorize(o, catalog.Owns); err != nil {
			return err
		}
	}
	return t.Define(ctx, m)
}

// BindEvolution is Target.Evolve for a plan, which then stages the new definition.
func (d *Definition) BindEvolution(ctx context.Context, r *resolve.Resolver, incoming []*plan.Column) error {
	m, err := d.evolved(ctx, incoming)
	if m == nil {
		return err
	}
	r.Need(d.used, catalog.Owns)
	r.NeedCustomPlan() // it can run only once
	d.used.Exact = true
	return d.Define(ctx, m)
}

// evolved returns the definition that takes some columns in, or nil if the present one does.
func (d *Definition) evolved(ctx context.Context, incoming []*plan.Column) (*deltalog.Metadata, error) {
	e := &evolution{Definition: d, m: d.Snapshot.Metadata().Clone()}
	var fields []types.Field
	for _, c := range incoming {
		fields = append(fields, types.Field{Name: c.Name, Type: c.Type})
	}
	if err := e.growFields(ctx, &e.m.Schema.Fields, nil, fields); err != nil || !e.grew {
		return nil, err
	}
	return e.m, nil
}

type evolution struct {
	*Definition
	m    *deltalog.Metadata
	grew bool
}

// growFields evolves the columns, or the fields of the struct at a path.
func (e *evolution) growFields(ctx context.Context, have *[]deltalog.Field, path []string, incoming []types.Field) error {
	for _, f := range incoming {
		if i := (deltalog.Schema{Fields: *have}).Index(f.Name); i >= 0 {
			field := &(*have)[i]
			if err := e.grow(ctx, place{field, append(slices.Clip(path), f.Name), nil, &field.Type}, f.Type); err != nil {
				return err
			}
			continue
		}
		field, err := table.NewField(f.Name, e.Rules.FromQuery(Unconstrained(f.Type), true))
		if err != nil {
			return err
		}
		*have, e.grew = append(*have, field), true
	}
	return nil
}

// place is a type in the schema: that of the field at path, or the part of it that lies inside arrays and maps.
type place struct {
	field      *deltalog.Field
	path, part []string
	have       *deltalog.Type
}

func (e *evolution) grow(ctx context.Context, at place, incoming types.Type) error {
	if at.have.Kind == deltalog.Struct {
		return e.growFields(ctx, &at.have.Fields, slices.Concat(at.path, at.part), incoming.Fields)
	} else if at.have.Element == nil {
		return e.widen(ctx, at, incoming)
	}
	for name, t := range map[string]*types.Type{"element": incoming.Elem, "value": incoming.Elem, "key": incoming.Key} {
		if have := at.have.Part(name); have != nil && t != nil && (name != "key" || have.Kind != deltalog.Struct) {
			if err := e.grow(ctx, place{at.field, at.path, append(slices.Clip(at.part), name), have}, *t); err != nil {
				return err
			}
		}
	}
	return nil
}

// widen leaves alone what a stored expression reads or computes, since the expression's meaning would change.
func (e *evolution) widen(ctx context.Context, at place, incoming types.Type) error {
	if f, err := table.NewField(at.field.Name, incoming); err == nil && e.m.WidensOnWrite(*at.have, f.Type) && at.field.Generation() == "" {
		if readers, err := e.ReadersOf(ctx, at.path); err != nil || readers.First() != "" || len(e.KeysComputedFrom(ctx, at.path)) > 0 {
			return err
		}
		e.grew = true
		return table.Widen(e.m, at.field, at.part, incoming)
	}
	return nil
}

// Unconstrained returns the type that a column gets from a query: NOT NULL on struct fields does not carry over.
func Unconstrained(t types.Type) types.Type {
	if t.Elem != nil {
		t.Elem = new(Unconstrained(*t.Elem))
	}
	fields := t.Fields
	t.Fields = nil
	for _, f := range fields {
		t.Fields = append(t.Fields, types.Field{Name: f.Name, Type: Unconstrained(f.Type), Comment: f.Comment})
	}
	return t
}
