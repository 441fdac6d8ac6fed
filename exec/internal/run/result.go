package run

import (
	"maps"
	"slices"
	"time"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Result is rows that the server makes itself.
type Result struct{ plan.Values }

// Col returns a column of a Result.
func Col(name string, kind types.Kind) *plan.Column {
	return &plan.Column{Name: name, Type: types.Of(kind)}
}

// NewResult returns a result with no rows yet.
func NewResult(cols ...*plan.Column) *Result { return &Result{plan.Values{Cols: cols}} }

// Add appends a row. A zero Value is NULL, and so are the columns after the last value.
func (r *Result) Add(values ...types.Value) *Result {
	row := make([]plan.Expr, len(r.Cols))
	for i, c := range r.Cols {
		v := types.NullOf(c.Type)
		if i < len(values) && values[i].Type.Kind != types.Unknown {
			v = values[i]
			v.Type = c.Type
		}
		row[i] = plan.Constant(v)
	}
	r.Rows = append(r.Rows, row)
	return r
}

// AddText appends a row of texts.
func (r *Result) AddText(texts ...string) *Result { return r.Add(TextArray(texts).Elems...) }

// Node returns the result as a plan.
func (r *Result) Node() plan.Node { return &r.Values }

// OptionalText returns a text, or NULL for an empty one.
func OptionalText(s string) types.Value {
	if s == "" {
		return types.NullOf(types.Of(types.Text))
	}
	return types.TextValue(s)
}

// Instant returns a TIMESTAMPTZ.
func Instant(t time.Time) types.Value {
	return types.Value{Type: types.Of(types.TimestampTZ), Int: t.UnixMicro()}
}

// The types of TextArray and TextMap.
var (
	TextArrayType = types.ArrayOf(types.Of(types.Text))
	TextMapType   = types.MapOf(types.Of(types.Text), types.Of(types.Text))
)

// TextArray returns an ARRAY<STRING>.
func TextArray(texts []string) types.Value {
	v := types.Value{Type: TextArrayType}
	for _, text := range texts {
		v.Elems = append(v.Elems, types.TextValue(text))
	}
	return v
}

// TextMap returns a MAP<STRING, STRING>, by key.
func TextMap(m map[string]string) types.Value {
	v := types.Value{Type: TextMapType}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		v.Elems = append(v.Elems, types.TextValue(key), types.TextValue(m[key]))
	}
	return v
}
