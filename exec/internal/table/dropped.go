package table

import (
	"slices"

	"deltad/deltalog"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// MayLackFields reports whether a file could hold a struct of which all fields have been dropped since.
func MayLackFields(s *deltalog.Snapshot) bool {
	var hasStruct func(deltalog.Type) bool
	hasStruct = func(t deltalog.Type) bool {
		return t.Kind == deltalog.Struct || t.Key != nil && hasStruct(*t.Key) || t.Element != nil && hasStruct(*t.Element)
	}
	return slices.ContainsFunc(s.Schema().Fields, func(f deltalog.Field) bool { return hasStruct(f.Type) }) && s.HasDroppedColumns()
}

// AskForDropped makes a scan also read one dropped field of each such struct of a file, since the engine refuses a
// struct that has none of the fields it is asked for. The scan's columns do not show it.
func AskForDropped(scan *plan.Scan, file deltalog.Schema) {
	for i := range scan.Fields {
		if f := file.Find(scan.Fields[i].Name); f != nil {
			shareField(&scan.Fields[i].Stored, f.Type)
		}
	}
}

func shareField(stored *types.Type, file deltalog.Type) {
	if stored.Key != nil && file.Key != nil {
		shareField(stored.Key, *file.Key)
	}
	if stored.Elem != nil && file.Element != nil {
		shareField(stored.Elem, *file.Element)
	}
	shared := false
	for _, f := range file.Fields {
		if i := plan.FieldIndex(*stored, f.Name); i >= 0 {
			shareField(&stored.Fields[i].Type, f.Type)
			shared = true
		}
	}
	if !shared && stored.Kind == types.Struct && len(file.Fields) > 0 {
		stored.Fields = append(stored.Fields, types.Field{Name: file.Fields[0].Name, Type: types.Of(types.Text)}) // any type can be cast to it
	}
}
