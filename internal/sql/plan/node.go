// Package plan is the bound tree: relational operators over typed expressions, with every name resolved and every
// cast explicit. The binder makes it, the write pipeline extends it, and the printers take nothing else.
// A bound plan may be shared by many executions, so each changes only a copy: see Copier.
package plan

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// Column is an output of a node. Its identity is its address; Name is only what a client would call it.
type Column struct {
	Name string
	Type types.Type
	// Relation and Number are set on the columns of a table or view of the catalog: its ID, and the place in it from 1.
	Relation uint32
	Number   int
}

// Node is a relational operator. Its expressions may refer to the columns of its inputs and, inside a subquery or on
// the right of a join, to those of the enclosing rows.
type Node interface {
	Columns() []*Column
}

// Values is a list of rows, possibly none. A SELECT without FROM reads one row of no columns.
type Values struct {
	Cols []*Column
	Rows [][]Expr
}

// Stored reads a scratch table of the engine, whose columns are Cols in order.
type Stored struct {
	Name string
	Cols []*Column
	// Rows is how many it had when it was made.
	Rows int64
}

// Staged reads the files that a cluster has written to Folder, whose columns are Cols in order. Number counts their
// rows from 1.
type Staged struct {
	Folder string
	Files  []StagedFile
	Cols   []*Column
	Number *Column
}

// StagedFile is a file of a Staged.
type StagedFile struct {
	Name string
	Rows int64
}

// Output is a column of a Project. Without Expr it passes on that column of the input.
type Output struct {
	Column *Column
	Expr   Expr
}

// Project computes columns, each once per row, and keeps the order of its input.
type Project struct {
	Input   Node
	Outputs []Output
	// FileName is set if Input is the rows of files outside any table, and would give each row's. It is not computed.
	FileName Expr
}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition Expr
}

// Join joins two inputs; On is nil for a cross join.
type Join struct {
	Kind        ast.JoinKind
	Left, Right Node
	On          Expr
}

// SetOp combines inputs whose column types are those of Cols.
type SetOp struct {
	Kind        ast.SetOpKind
	All         bool
	Left, Right Node
	Cols        []*Column
}

// Limit skips Offset rows and keeps Count; either may be nil.
type Limit struct {
	Input         Node
	Count, Offset Expr
}

// Columns implements Node.
func (n *Values) Columns() []*Column { return n.Cols }

// Columns implements Node.
func (n *Stored) Columns() []*Column { return n.Cols }

// Columns implements Node.
func (n *Staged) Columns() []*Column { return append(slices.Clip(n.Cols), n.Number) }

// Columns implements Node.
func (n *Project) Columns() []*Column {
	cols := make([]*Column, len(n.Outputs))
	for i, o := range n.Outputs {
		cols[i] = o.Column
	}
	return cols
}

// Columns implements Node.
func (n *Filter) Columns() []*Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Join) Columns() []*Column {
	if n.Kind == ast.SemiJoin || n.Kind == ast.AntiJoin {
		return n.Left.Columns()
	}
	return slices.Concat(n.Left.Columns(), n.Right.Columns())
}

// Columns implements Node.
func (n *SetOp) Columns() []*Column { return n.Cols }

// Columns implements Node.
func (n *Limit) Columns() []*Column { return n.Input.Columns() }
