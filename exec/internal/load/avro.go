package load

import (
	"context"

	"deltad/internal/datafile"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// avroColumns merges the schemas of the files, as those of Parquet files are merged.
func (s *source) avroColumns(ctx context.Context) (fields []types.Field, _ error) {
	for _, f := range s.files {
		t, err := s.open(ctx, f)
		if err != nil {
			return nil, err
		}
		declared := t.Reader.(datafile.Typed).Fields()
		if err := t.Close(); err != nil {
			return nil, err
		}
		for _, known := range [][]types.Field{s.known, fields} {
			if name := bytesAsText(declared, known); name != "" {
				return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q of file %s cannot be read: bytes and text are not converted into each other", name, f.location)
			}
		}
		fields = mergeFields(fields, declared, commonType)
	}
	return withoutVoid(fields), nil
}

// bytesAsText names a field that is binary on one side and text on the other. Its values, which pass through JSON, would change.
func bytesAsText(some, others []types.Field) string {
	for _, f := range some {
		i := indexOf(others, f.Name)
		if i < 0 {
			continue
		}
		a, b := f.Type, others[i].Type
		for a.Elem != nil && b.Elem != nil {
			a, b = *a.Elem, *b.Elem
		}
		if a.Kind == types.Binary && b.IsString() || a.IsString() && b.Kind == types.Binary || bytesAsText(a.Fields, b.Fields) != "" {
			return f.Name
		}
	}
	return ""
}
