package table

import (
	"slices"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/variant"
)

var variantInFile = types.StructOf(
	types.Field{Name: variant.ValueField, Type: types.Of(types.Binary)}, types.Field{Name: variant.MetadataField, Type: types.Of(types.Binary)})

// spellVariants replaces each variant in a type, which it changes in place, by the struct that files hold.
func spellVariants(t *types.Type) {
	switch {
	case t.Kind == types.Variant:
		*t = variantInFile
	case t.Elem != nil:
		spellVariants(t.Elem)
	default:
		for i := range t.Fields {
			spellVariants(&t.Fields[i].Type)
		}
	}
}

// Variants returns the Parquet paths of the variants among some fields.
func Variants(fields []plan.ScanField) (paths [][]string) {
	var visit func(declared, stored types.Type, path []string, more ...string)
	visit = func(declared, stored types.Type, path []string, more ...string) {
		switch path = slices.Concat(path, more); declared.Kind {
		case types.Variant:
			paths = append(paths, path)
		case types.Array:
			visit(*declared.Elem, *stored.Elem, path, "list", "element")
		case types.Map:
			visit(*declared.Elem, *stored.Elem, path, "key_value", "value")
		default:
			for i, f := range declared.Fields {
				visit(f.Type, stored.Fields[i].Type, path, stored.Fields[i].Name)
			}
		}
	}
	for _, f := range fields {
		visit(f.Column.Type, f.Stored, nil, f.Name)
	}
	return paths
}
