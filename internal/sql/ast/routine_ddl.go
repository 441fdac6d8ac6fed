package ast

import "deltad/internal/sql/types"

// RoutineType is the type of a parameter or a result.
type RoutineType struct {
	Pos
	// Pseudo is the name of one that no column can have, such as record or anyelement.
	Pseudo string
	// Column is the table and column of %TYPE.
	Column Name
	// Type is any other, and Text how it was written.
	Type types.Type
	Text string
}

// RoutineParam is a parameter, or a column of RETURNS TABLE.
type RoutineParam struct {
	// Mode is pg_proc's letter.
	Name, Mode string
	Type       RoutineType
	// Default is as written.
	Default, Comment string
}

// RoutineName names a function or a procedure. Unless Listed, it must be the only one of its name.
type RoutineName struct {
	Kind   ObjectKind
	Name   Name
	Params []RoutineParam
	Listed bool
}

// RoutineOptions are the attributes that CREATE and ALTER can give a routine. What is left out is nil.
type RoutineOptions struct {
	// Volatility and Parallel are pg_proc's letters.
	Volatility, Parallel       *string
	Strict, Definer, Leakproof *bool
	Cost, Rows                 *float64
	Settings                   []RoutineSet
}

// RoutineSet is a SET or RESET clause.
type RoutineSet struct {
	Set
	FromCurrent bool
}

// BodyForm is how the body of a routine was written.
type BodyForm uint8

// The forms.
const (
	StringBody BodyForm = iota + 1
	ReturnBody
	AtomicBody
	ScriptBody
)

// CreateRoutine is CREATE FUNCTION or CREATE PROCEDURE.
type CreateRoutine struct {
	RoutineName
	RoutineOptions
	OrReplace, IfNotExists, Temporary bool
	// Returns is nil without RETURNS, and for RETURNS TABLE, whose columns are among Params.
	Returns  *RoutineType
	Set      bool
	Language *string
	Form     BodyForm
	Body     string
	Comment  *string
	// Databricks tells that it is in Spark's dialect, or has a clause or a type that PostgreSQL lacks.
	Databricks bool
}

// AlterRoutine is ALTER FUNCTION, PROCEDURE or ROUTINE. It has one of RenameTo, Schema and Owner, or else options.
type AlterRoutine struct {
	RoutineName
	RoutineOptions
	RenameTo, Owner *Ident
	Schema          Name
}

// DropRoutine is DROP FUNCTION, PROCEDURE or ROUTINE.
type DropRoutine struct {
	Routines                     []RoutineName
	IfExists, Cascade, Temporary bool
}

// CommentRoutine is COMMENT ON FUNCTION, PROCEDURE or ROUTINE.
type CommentRoutine struct {
	RoutineName
	Text string
}

// ShowRoutines is SHOW FUNCTIONS or SHOW PROCEDURES. User and System tell whose are shown.
type ShowRoutines struct {
	Procedures, User, System bool
	In                       Name
	Like                     *string
}

// DescribeRoutine is DESCRIBE FUNCTION or PROCEDURE.
type DescribeRoutine struct {
	Name     Name
	Extended bool
}

func (*CreateRoutine) statement()  {}
func (*AlterRoutine) statement()   {}
func (*DropRoutine) statement()    {}
func (*CommentRoutine) statement() {}

func (*ShowRoutines) statement()    {}
func (*DescribeRoutine) statement() {}

func (*ShowRoutines) report()    {}
func (*DescribeRoutine) report() {}
