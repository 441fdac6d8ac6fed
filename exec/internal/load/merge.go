package load

import (
	"slices"

	"deltad/internal/sql/types"
)

// withNewFields returns a type whose structs also have the fields that only found has.
func withNewFields(t, found types.Type) types.Type {
	switch {
	case t.Kind == types.Struct && found.Kind == types.Struct:
		t.Fields = mergeFields(t.Fields, found.Fields, withNewFields)
	case t.Elem != nil && found.Kind == t.Kind:
		t.Elem = new(withNewFields(*t.Elem, *found.Elem))
	case t.Kind == types.Map: // JSON has it as an object
		for _, f := range found.Fields {
			t.Elem = new(withNewFields(*t.Elem, f.Type))
		}
	}
	return t
}

// mergeFields adds more fields after some, and merges the types of those that have one name.
func mergeFields(some, more []types.Field, merge func(a, b types.Type) types.Type) []types.Field {
	fields := slices.Clone(some)
	for _, f := range more {
		if i := indexOf(fields, f.Name); i >= 0 {
			fields[i].Type = merge(fields[i].Type, f.Type)
		} else {
			fields = append(fields, f)
		}
	}
	return fields
}

// commonType returns the type of a column that Parquet files have in two, where nobody has asked for one. It may not
// hold every value of both, and then reading such a value fails. Text is for types that have nothing in common.
func commonType(a, b types.Type) types.Type {
	switch {
	case b.Kind == types.Void, a.Equal(b):
		return a
	case a.Kind == types.Void:
		return b
	case a.IsInteger() && b.IsInteger(), a.IsMoment() && b.IsMoment():
		return types.Of(max(a.Kind, b.Kind))
	case a.IsNumeric() && b.IsNumeric() && (a.IsFloat() || b.IsFloat()):
		return types.Of(types.Double)
	case a.IsNumeric() && b.IsNumeric():
		scale := max(a.Scale, b.Scale)
		return types.DecimalOf(min(max(a.WholeDigits(), b.WholeDigits())+scale, types.MaxPrecision), scale)
	case a.Kind != b.Kind:
		return types.Of(types.Text)
	case a.Kind == types.Array:
		return types.ArrayOf(commonType(*a.Elem, *b.Elem))
	case a.Kind == types.Map:
		return types.MapOf(commonType(*a.Key, *b.Key), commonType(*a.Elem, *b.Elem))
	}
	return types.StructOf(mergeFields(a.Fields, b.Fields, commonType)...)
}

// mapLeaves returns a type with what change makes of its leaves, which it visits in order.
func mapLeaves(t types.Type, isLeaf func(types.Type) bool, change func(types.Type) types.Type) types.Type {
	if !t.IsNested() || isLeaf != nil && isLeaf(t) {
		return change(t)
	}
	if t.Key != nil {
		t.Key = new(mapLeaves(*t.Key, isLeaf, change))
	}
	if t.Elem != nil {
		t.Elem = new(mapLeaves(*t.Elem, isLeaf, change))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = mapLeaves(f.Type, isLeaf, change)
	}
	return t
}

// withoutVoid makes text of the columns and fields that files declare to hold only NULL.
func withoutVoid(fields []types.Field) []types.Field {
	return mapLeaves(types.StructOf(fields...), nil, func(t types.Type) types.Type {
		if t.Kind == types.Void {
			return types.Of(types.Text)
		}
		return t
	}).Fields
}
