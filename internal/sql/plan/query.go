package plan

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// SortKey is a key of an ordering. In a Sort its Expr is a Ref.
type SortKey struct {
	Expr             Expr
	Desc, NullsFirst bool
}

// Sort orders its input.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// Measure is a call of an aggregate or window function, and the column that holds its result.
type Measure struct {
	Column      *Column
	Call        *Call
	Distinct    bool
	IgnoreNulls bool
	OrderBy     []SortKey
	Filter      Expr
	Over        *Over // set in a Window only
}

// Over is the window of a Measure.
type Over struct {
	PartitionBy []Expr
	OrderBy     []SortKey
	Frame       *Frame
}

// Frame is a window's frame.
type Frame struct {
	Unit       ast.FrameUnit
	Start, End Bound
	Exclude    ast.FrameExclusion
}

// Bound is one end of a frame.
type Bound struct {
	Kind   ast.BoundKind
	Offset Expr
}

// Aggregate groups its input by Keys, which are columns of the input and pass on under the same identity.
// With Sets it groups by each of them in turn, and the keys outside a set are NULL. DISTINCT has no Measures.
type Aggregate struct {
	Input    Node
	Keys     []*Column
	Sets     [][]*Column
	Measures []*Measure
}

// Window adds the results of window functions to its input.
type Window struct {
	Input    Node
	Measures []*Measure
}

// Unnest repeats each row of its input for the elements of the arrays in Lists, which advance together; the shorter
// ones are filled with NULL. Ordinal, when set, counts the elements from 1.
type Unnest struct {
	Input   Node
	Lists   []Output
	Ordinal *Column
}

// CTE is a named query. A recursive one is a SetOp whose right side refers to it.
type CTE struct {
	Query     Node
	Recursive bool
}

// With defines CTEs for its input; each may refer to those before it.
type With struct {
	Tables []*CTE
	Input  Node
}

// CTERef reads a CTE.
type CTERef struct {
	CTE  *CTE
	Cols []*Column
}

// Columns implements Node.
func (n *Sort) Columns() []*Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Aggregate) Columns() []*Column { return withMeasures(n.Keys, n.Measures) }

// Columns implements Node.
func (n *Window) Columns() []*Column { return withMeasures(n.Input.Columns(), n.Measures) }

// Columns implements Node.
func (n *Unnest) Columns() []*Column {
	cols := slices.Clone(n.Input.Columns())
	for _, list := range n.Lists {
		cols = append(cols, list.Column)
	}
	if n.Ordinal != nil {
		cols = append(cols, n.Ordinal)
	}
	return cols
}

// Columns implements Node.
func (n *With) Columns() []*Column { return n.Input.Columns() }

// Columns implements Node.
func (n *CTERef) Columns() []*Column { return n.Cols }

func withMeasures(cols []*Column, measures []*Measure) []*Column {
	cols = slices.Clone(cols)
	for _, m := range measures {
		cols = append(cols, m.Column)
	}
	return cols
}

// OneRow returns one row of no columns.
func OneRow() *Values { return &Values{Rows: [][]Expr{nil}} }

// IsOneRow reports whether n is one row of no columns.
func IsOneRow(n Node) bool {
	v, ok := n.(*Values)
	return ok && len(v.Cols) == 0 && len(v.Rows) == 1
}

// Keep returns the outputs that pass columns on.
func Keep(cols []*Column) []Output {
	outputs := make([]Output, len(cols))
	for i, c := range cols {
		outputs[i].Column = c
	}
	return outputs
}

// Extend adds computed columns to those of input.
func Extend(input Node, outputs ...Output) Node {
	if len(outputs) == 0 {
		return input
	}
	return &Project{Input: input, Outputs: append(Keep(input.Columns()), outputs...)}
}

// Refs returns a Ref for each column.
func Refs(cols []*Column) []Expr {
	refs := make([]Expr, len(cols))
	for i, c := range cols {
		refs[i] = &Ref{Column: c}
	}
	return refs
}

// CountRows groups input by some of its columns. It yields those, then the returned count.
func CountRows(input Node, by ...*Column) (Node, *Column) {
	m := Counter("count", nil)
	return &Aggregate{Input: input, Keys: by, Measures: []*Measure{m}}, m.Column
}

// NumberRows adds a column that counts the rows of each partition from 1. With no partition the order of input stays.
func NumberRows(input Node, partitionBy ...*Column) (Node, *Column) {
	m := Counter("row_number", &Over{PartitionBy: Refs(partitionBy)})
	return &Window{Input: input, Measures: []*Measure{m}}, m.Column
}

// Counter returns a call of count, row_number or rank.
func Counter(name string, over *Over) *Measure {
	t := types.Of(types.BigInt)
	call := &Call{Name: name, Result: t, DuckDB: name + "{}", Spark: name + "{}"}
	if name == "count" {
		call.Spark = "count{1}"
	}
	return &Measure{Column: &Column{Name: name, Type: t}, Call: call, Over: over}
}

// LimitOf returns the Limit that is the last step of a plan but for projections, or nil.
func LimitOf(n Node) *Limit {
	if project, ok := n.(*Project); ok {
		return LimitOf(project.Input)
	}
	limit, _ := n.(*Limit)
	return limit
}
