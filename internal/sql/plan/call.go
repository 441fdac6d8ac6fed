package plan

import (
	"time"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// Call applies a function or operator of the function table, which supplies its translations.
type Call struct {
	Name     string
	Args     []Expr
	Result   types.Type
	Volatile bool
	// DuckDB and Spark are templates, see Expand. Spark is empty when Spark cannot say the same.
	DuckDB, Spark string
	// Lenient, if set, is DuckDB without the error for a result that is too small for its scale.
	Lenient string
	// SparkQuery, if set, replaces Spark within a query. It need not do for a stored expression, so it may spell out
	// what is true only of this session.
	SparkQuery string
	// NotOnSpark, if set, says under which circumstance the call is made that Spark has no equal for.
	NotOnSpark string
	// Streams tells that the DuckDB text of this array is also a table function that yields its elements.
	Streams bool
	// Grows tells that the result may be larger than any argument, so that its size must be checked.
	Grows bool
	// Server marks a call that acts on the session. The server runs it, and no printer takes it.
	Server bool
	// Routine is the ID of a user's function that is not inlined, and that the server runs. Args has a value for each of
	// its inputs. One that returns a set gives an array, and several outputs are a struct.
	Routine uint32
	// inGo is set by Implement.
	inGo implementation
}

// IsRoutine reports whether e is a call of a user's function that the server runs.
func IsRoutine(e Expr) bool {
	call, ok := e.(*Call)
	return ok && call.Routine != 0
}

// Cast converts a value. One that cannot be converted fails the statement or, with Try, becomes NULL.
type Cast struct {
	Operand Expr
	To      types.Type
	// Implicit marks a cast that the user did not write.
	Implicit bool
	Try      bool
	// Assign marks a cast into Column: text that is too long fails instead of being cut, and structs match by name.
	Assign bool
	Column string
	// Dialect decides rounding and text forms, and Zone relates instants to dates and times.
	Dialect ast.Dialect
	Zone    *time.Location
}

// Lambda is an argument of a higher-order function. Its body holds no subquery.
type Lambda struct {
	Params []*Column
	Body   Expr
}

// Let evaluates Value once, for Body to read as Column.
type Let struct {
	Column      *Column
	Value, Body Expr
}

// SubqueryKind tells what a Subquery yields.
type SubqueryKind uint8

// The kinds of subquery.
const (
	ScalarSubquery SubqueryKind = iota
	ExistsSubquery
	ArraySubquery
	AnySubquery // Operands Op ANY (Query); several operands only with Equal
)

// Subquery is a query in an expression.
type Subquery struct {
	Kind     SubqueryKind
	Query    Node
	Op       CompareOp
	Operands []Expr
}

// As returns e with a type that is Equal to its own, but may be written in another form.
func As(e Expr, t types.Type) Expr {
	switch e := e.(type) {
	case *Const:
		c := *e
		c.Value.Type = t
		return &c
	case *Call:
		c := *e
		c.Result = t
		return &c
	case *MakeStruct:
		return &MakeStruct{Struct: t, Fields: e.Fields}
	}
	return &Call{Args: []Expr{e}, Result: t, DuckDB: "$1", Spark: "$1"}
}

// Type implements Expr.
func (e *Call) Type() types.Type { return e.Result }

// Type implements Expr.
func (e *Cast) Type() types.Type { return e.To }

// Type implements Expr.
func (e *Lambda) Type() types.Type { return e.Body.Type() }

// Type implements Expr.
func (e *Let) Type() types.Type { return e.Body.Type() }

// Type implements Expr.
func (e *Subquery) Type() types.Type {
	switch e.Kind {
	case ScalarSubquery:
		return e.Query.Columns()[0].Type
	case ArraySubquery:
		return types.ArrayOf(e.Query.Columns()[0].Type)
	default:
		return boolean
	}
}
