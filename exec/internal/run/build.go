package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Ref returns the expression that reads a column.
func Ref(c *plan.Column) plan.Expr { return &plan.Ref{Column: c} }

// Const returns the expression of a constant.
func Const(v types.Value) plan.Expr { return &plan.Const{Value: v} }

// Computed returns a new column with the values of e.
func Computed(name string, e plan.Expr) plan.Output {
	return plan.Output{Column: &plan.Column{Name: name, Type: e.Type()}, Expr: e}
}

// Pick returns some columns of a plan.
func Pick(n plan.Node, cols ...*plan.Column) plan.Node {
	return &plan.Project{Input: n, Outputs: plan.Keep(cols)}
}

// Is returns the condition that an integer column has a value.
func Is(c *plan.Column, n int) plan.Expr {
	return &plan.Compare{Op: plan.Equal, Left: Ref(c), Right: Const(types.Value{Type: c.Type, Int: int64(n)})}
}

// Above returns the condition that an integer column exceeds a value.
func Above(c *plan.Column, n int) plan.Expr {
	return &plan.Compare{Op: plan.Greater, Left: Ref(c), Right: Const(types.Value{Type: c.Type, Int: int64(n)})}
}

// AllEqual returns the condition that two lists of columns are equal, one by one.
func AllEqual(left, right []*plan.Column) plan.Expr {
	and := &plan.And{}
	for i := range left {
		and.Terms = append(and.Terms, &plan.Compare{Op: plan.Equal, Left: Ref(left[i]), Right: Ref(right[i])})
	}
	return and
}

// UnionAll returns the rows of two plans that have the same types. Either may be nil.
func UnionAll(left, right plan.Node) plan.Node {
	if left == nil || right == nil {
		return cmp.Or(left, right)
	}
	union := &plan.SetOp{All: true, Left: left, Right: right}
	for _, c := range left.Columns() {
		union.Cols = append(union.Cols, new(*c))
	}
	return union
}

// First returns at most one row of a plan.
func First(n plan.Node) plan.Node { return &plan.Limit{Input: n, Count: Const(types.BigIntValue(1))} }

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
		row[i] = Const(v)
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
