package plan

import (
	"cmp"

	"deltad/internal/sql/types"
)

// RefTo returns the expression that reads a column.
func RefTo(c *Column) Expr { return &Ref{Column: c} }

// Constant returns the expression of a constant.
func Constant(v types.Value) Expr { return &Const{Value: v} }

// Computed returns a new column with the values of e.
func Computed(name string, e Expr) Output {
	return Output{Column: &Column{Name: name, Type: e.Type()}, Expr: e}
}

// Pick returns some columns of a plan.
func Pick(n Node, cols ...*Column) Node {
	return &Project{Input: n, Outputs: Keep(cols)}
}

// Is returns the condition that an integer column has a value.
func Is(c *Column, n int) Expr {
	return &Compare{Op: Equal, Left: RefTo(c), Right: Constant(types.Value{Type: c.Type, Int: int64(n)})}
}

// Above returns the condition that an integer column exceeds a value.
func Above(c *Column, n int) Expr {
	return &Compare{Op: Greater, Left: RefTo(c), Right: Constant(types.Value{Type: c.Type, Int: int64(n)})}
}

// AllEqual returns the condition that two lists of columns are equal, one by one.
func AllEqual(left, right []*Column) Expr {
	and := &And{}
	for i := range left {
		and.Terms = append(and.Terms, &Compare{Op: Equal, Left: RefTo(left[i]), Right: RefTo(right[i])})
	}
	return and
}

// UnionAll returns the rows of two plans that have the same types. Either may be nil.
func UnionAll(left, right Node) Node {
	if left == nil || right == nil {
		return cmp.Or(left, right)
	}
	union := &SetOp{All: true, Left: left, Right: right}
	for _, c := range left.Columns() {
		union.Cols = append(union.Cols, new(*c))
	}
	return union
}

// First returns at most one row of a plan.
func First(n Node) Node { return &Limit{Input: n, Count: Constant(types.BigIntValue(1))} }

// Names returns those of some columns, as they are now.
func Names(cols []*Column) []string {
	names := make([]string, len(cols))
	for i, c := range cols {
		names[i] = c.Name
	}
	return names
}
