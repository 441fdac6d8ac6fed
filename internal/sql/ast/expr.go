package ast

import "deltad/internal/sql/types"

// Expr is an expression.
type Expr interface {
	Position() int
	expr()
}

// LiteralKind tells how a literal was written.
type LiteralKind uint8

// The kinds of literal. DATE '...', INTERVAL 1 DAY and Spark's 1L are a Cast of a string.
const (
	NullLiteral   LiteralKind = iota
	BoolLiteral               // Text is "true" or "false"
	NumberLiteral             // Text is as written, with a leading minus folded in
	StringLiteral             // Text is free of quotes and escapes
	BinaryLiteral             // X'..': Text holds the bytes
)

// Literal is a constant.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// Param is $n; Index starts at 1.
type Param struct {
	Pos
	Index int
}

// ColumnRef is a dotted name. The binder decides which parts are table, column and struct fields.
type ColumnRef struct {
	Pos
	Name Name
	// Variable is set in a program, if the name may mean one of its variables.
	Variable *Variable
}

// Star is *, t.* or (expr).*, in a select list or as an argument.
type Star struct {
	Pos
	Qualifier Name
	Of        Expr
	Except    []Name
	// Variable is that of a ColumnRef, for the qualifier.
	Variable *Variable
}

// Default is the DEFAULT keyword in VALUES or SET.
type Default struct{ Pos }

// Unary is a prefix operator: "not", "-", "+", "~", "@" and so on.
type Unary struct {
	Pos
	Op      string
	Operand Expr
}

// Binary is an infix operator. Op is its symbol (!= is "<>", == is "=") or one of the words "and", "or", "div",
// "rlike", "is distinct from" and "is not distinct from" (also written <=>).
type Binary struct {
	Pos
	Op          string
	Left, Right Expr
}

// LikeKind is a pattern language.
type LikeKind uint8

// The pattern languages.
const (
	LikeCase LikeKind = iota
	LikeNoCase
	SimilarTo
)

// Like is x [NOT] LIKE | ILIKE | SIMILAR TO pattern [ESCAPE e].
type Like struct {
	Pos
	Kind                     LikeKind
	Not                      bool
	Operand, Pattern, Escape Expr
}

// Truth is what IS tests for.
type Truth uint8

// The tests of IS.
const (
	IsNull Truth = iota
	IsTrue
	IsFalse
	IsUnknown
)

// Is is x IS [NOT] NULL | TRUE | FALSE | UNKNOWN.
type Is struct {
	Pos
	Operand Expr
	Not     bool
	Test    Truth
}

// Between is x [NOT] BETWEEN [SYMMETRIC] low AND high.
type Between struct {
	Pos
	Operand, Low, High Expr
	Not, Symmetric     bool
}

// In is x [NOT] IN (list) or (query).
type In struct {
	Pos
	Operand Expr
	Not     bool
	List    []Expr
	Query   *Query
}

// Quantified is x op ANY | ALL (array) or (query). LIKE and its kin are the operators ~~, ~~*, !~~ and !~~*.
type Quantified struct {
	Pos
	Op      string
	All     bool
	Operand Expr
	Array   Expr
	Query   *Query
}

// SubqueryKind tells what a subquery yields.
type SubqueryKind uint8

// The kinds of subquery.
const (
	ScalarSubquery SubqueryKind = iota
	ExistsSubquery
	ArraySubquery
)

// Subquery is (query), EXISTS (query) or ARRAY(query).
type Subquery struct {
	Pos
	Kind  SubqueryKind
	Query *Query
	Text  string // the query as it was written
	// In SET (a, b) = (query) each target has a Subquery for one Column of a query that must have Width columns.
	Column, Width int
}

// Case is both forms of CASE; Operand is nil in the searched form.
type Case struct {
	Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is a branch of Case.
type When struct{ Condition, Result Expr }

// Cast is CAST, TRY_CAST, :: or a typed literal.
type Cast struct {
	Pos
	Operand Expr
	Type    types.Type
	Try     bool
	// Literal tells that it was written as a constant, such as DATE '...' or 1L.
	Literal bool
	// SecondDigits is the p of timestamp(p) and its kin, if the cast rounds.
	SecondDigits *int
}

// Call is a function call. Forms with keywords become plain calls: EXTRACT(f FROM x) is extract('f', x),
// SUBSTRING(s FROM a FOR b) is substring(s, a, b), TRIM is btrim, ltrim or rtrim(s [, chars]), POSITION(a IN b) is
// position(a, b), OVERLAY is overlay(s, with, from [, for]), x AT TIME ZONE z is timezone(z, x), and CURRENT_DATE and
// its kin are calls without arguments.
type Call struct {
	Pos
	Name        Name
	Args        []Arg // count(*) has one Star
	Distinct    bool
	OrderBy     []OrderItem
	WithinGroup bool // OrderBy came from WITHIN GROUP
	IgnoreNulls bool
	Filter      Expr
	Over        *Window
}

// Arg is an argument, with its name from "name => x" or its alias from "x AS alias".
type Arg struct {
	Value       Expr
	Name, Alias *Ident
	// Variadic marks an array that stands for the last arguments.
	Variadic bool
}

// Lambda is "x -> body" or "(x, i) -> body" as an argument of a higher-order function.
type Lambda struct {
	Pos
	Params []Ident
	Body   Expr
}

// ArrayOf is ARRAY[...].
type ArrayOf struct {
	Pos
	Elems []Expr
}

// Row is (a, b) or ROW(a, b).
type Row struct {
	Pos
	Fields []Expr
}

// Subscript is x[i] or, with Slice, x[low:high], where either bound may be nil.
type Subscript struct {
	Pos
	Operand, Index, High Expr
	Slice                bool
}

// FieldOf is (x).field.
type FieldOf struct {
	Pos
	Operand Expr
	Field   Ident
}

// JSONPath is raw:a.b[0]. Each step is a string or number Literal, or a NULL one for [*].
type JSONPath struct {
	Pos
	Operand Expr
	Steps   []*Literal
	// Exact tells for each step whether it was in brackets, where a key matches only in its own case.
	Exact []bool
}

// Collate is x COLLATE name.
type Collate struct {
	Pos
	Operand   Expr
	Collation Name
}

func (*Literal) expr()    {}
func (*Param) expr()      {}
func (*ColumnRef) expr()  {}
func (*Star) expr()       {}
func (*Default) expr()    {}
func (*Unary) expr()      {}
func (*Binary) expr()     {}
func (*Like) expr()       {}
func (*Is) expr()         {}
func (*Between) expr()    {}
func (*In) expr()         {}
func (*Quantified) expr() {}
func (*Subquery) expr()   {}
func (*Case) expr()       {}
func (*Cast) expr()       {}
func (*Call) expr()       {}
func (*Lambda) expr()     {}
func (*ArrayOf) expr()    {}
func (*Row) expr()        {}
func (*Subscript) expr()  {}
func (*FieldOf) expr()    {}
func (*JSONPath) expr()   {}
func (*Collate) expr()    {}
