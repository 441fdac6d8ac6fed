package write

import (
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Evolve adds the columns, and the fields of structs, that the table lacks. The table must be locked.
func (t *Target) Evolve(incoming []*plan.Column) error {
	m := t.Snapshot.Metadata().Clone()
	row := types.StructOf()
	for _, c := range incoming {
		row.Fields = append(row.Fields, types.Field{Name: c.Name, Type: c.Type})
	}
	root := deltalog.Type{Kind: deltalog.Struct, Fields: m.Schema.Fields}
	grew, err := grow(&root, row)
	if err != nil || !grew {
		return err
	}
	m.Schema.Fields = root.Fields
	return t.Define(m)
}

func grow(have *deltalog.Type, incoming types.Type) (grew bool, err error) {
	if have.Element != nil && incoming.Elem != nil {
		return grow(have.Element, *incoming.Elem)
	}
	if have.Kind != deltalog.Struct {
		return false, nil
	}
	for _, f := range incoming.Fields {
		if i := (deltalog.Schema{Fields: have.Fields}).Index(f.Name); i >= 0 {
			nested, err := grow(&have.Fields[i].Type, f.Type)
			if err != nil {
				return false, err
			}
			grew = grew || nested
			continue
		}
		field, err := table.NewField(f.Name, Unconstrained(f.Type))
		if err != nil {
			return false, err
		}
		have.Fields, grew = append(have.Fields, field), true
	}
	return grew, nil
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
