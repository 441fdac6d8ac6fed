package plan

import (
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Expr is a typed expression. The engine's result has exactly its type.
type Expr interface {
	Type() types.Type
}

// Const is a constant.
type Const struct {
	Value types.Value
	// Adapted marks a number that took its type from its context, so that SQL text need not spell the type out.
	Adapted bool
	// Position is where an untyped literal was written, for the error when its context cannot read it.
	Position int
}

// Ref reads a column.
type Ref struct{ Column *Column }

// CompareOp is a comparison.
type CompareOp string

// The comparisons.
const (
	Equal          CompareOp = "="
	NotEqual       CompareOp = "<>"
	Less           CompareOp = "<"
	LessOrEqual    CompareOp = "<="
	Greater        CompareOp = ">"
	GreaterOrEqual CompareOp = ">="
	NotDistinct    CompareOp = "IS NOT DISTINCT FROM"
	Distinct       CompareOp = "IS DISTINCT FROM"
)

// IsEquality reports whether the comparison asks only if its operands are the same, and not for their order.
func (op CompareOp) IsEquality() bool {
	return op == Equal || op == NotEqual || op == Distinct || op == NotDistinct
}

// Compare compares two operands of one type.
type Compare struct {
	Op          CompareOp
	Left, Right Expr
}

// And is true when all its terms are.
type And struct{ Terms []Expr }

// Or is true when any of its terms is.
type Or struct{ Terms []Expr }

// Not negates.
type Not struct{ Operand Expr }

// IsNull is IS [NOT] NULL.
type IsNull struct {
	Operand Expr
	Not     bool
}

// InList is [NOT] IN over a list.
type InList struct {
	Operand Expr
	List    []Expr
	Not     bool
}

// When is a branch of Case.
type When struct{ Condition, Result Expr }

// Case is a searched CASE. Its results have one type, and only the chosen one is evaluated. Else is never nil.
type Case struct {
	Whens []When
	Else  Expr
}

// Field reads a field of a struct.
type Field struct {
	Operand Expr
	Index   int
}

// MakeStruct builds a struct.
type MakeStruct struct {
	Struct types.Type
	Fields []Expr
}

// Raise fails the statement with Error, whose message is followed by the text of Values, NULL as "null".
// It has the type As so that it can stand in a Case.
type Raise struct {
	Error  *sqlerr.Error
	Values []Expr
	As     types.Type
}

var boolean = types.Of(types.Bool)

// Type implements Expr.
func (e *Const) Type() types.Type { return e.Value.Type }

// Type implements Expr.
func (e *Ref) Type() types.Type { return e.Column.Type }

// Type implements Expr.
func (*Compare) Type() types.Type { return boolean }

// Type implements Expr.
func (*And) Type() types.Type { return boolean }

// Type implements Expr.
func (*Or) Type() types.Type { return boolean }

// Type implements Expr.
func (*Not) Type() types.Type { return boolean }

// Type implements Expr.
func (*IsNull) Type() types.Type { return boolean }

// Type implements Expr.
func (*InList) Type() types.Type { return boolean }

// Type implements Expr.
func (e *Case) Type() types.Type { return e.Else.Type() }

// Type implements Expr.
func (e *Field) Type() types.Type { return e.Operand.Type().Fields[e.Index].Type }

// Type implements Expr.
func (e *MakeStruct) Type() types.Type { return e.Struct }

// Type implements Expr.
func (e *Raise) Type() types.Type { return e.As }
