package ast

import "deltad/internal/sqlerr"

// Program is the body of a routine in any language. Its variables are numbered slots: the parameters, then FOUND, then
// those of TriggerVariables if it is a trigger's, and then the declared ones.
type Program struct {
	Body  *Compound
	Slots int
	// Script is set for Databricks' BEGIN ... END, and Atomic if that is to be one transaction.
	Script, Atomic bool
	// Commits tells that it may end the transaction, and Scrolls that it may move a cursor backward.
	Commits, Scrolls bool
}

// TriggerVariables are those that the function of a trigger has.
var TriggerVariables = []string{
	"new", "old", "tg_name", "tg_when", "tg_level", "tg_op", "tg_relid", "tg_relname", "tg_table_name", "tg_table_schema", "tg_nargs", "tg_argv",
}

// Do is DO, or a script that stands as a statement.
type Do struct{ Program *Program }

// CallProcedure is CALL.
type CallProcedure struct{ Call *Call }

// Embedded is a statement in a program. An expression is a query of one value.
type Embedded struct {
	Statement Statement
	Text      string
	// Uses has what each parameter stands for.
	Uses []Mention
	// Lone is set if it is an expression that only names a variable, its last use.
	Lone bool
	// Refusal stands in for a statement that is not supported, which may never be reached.
	Refusal *sqlerr.Error
	// Names are the arguments of IDENTIFIER, if it has computed ones. Complete then reads it, given their values.
	Names    []*Embedded
	Complete func(names []string) (*Embedded, error)
}

// Mention is a place where a statement may mean a variable or, with Field, a field of one.
type Mention struct {
	Target
	// Rows are the variables of a script's FOR loops, from the innermost, whose fields need no qualifier. Slot is negative
	// if the name can mean nothing else.
	Rows []int
}

// Target is a variable, or a field of one at any depth.
type Target struct {
	Pos
	Slot   int
	Name   string
	Fields []string
}

// Variable marks a name that may mean a variable of a program, whose value is a parameter.
type Variable struct {
	// Param counts from 1, and stands for so many Parts of the name.
	Param, Parts int
	Conflict     Conflict
	// FromZero is set for TG_ARGV, whose first element has that number.
	FromZero bool
}

// Conflict says what a name means that is both a variable's and a column's.
type Conflict uint8

// The choices of #variable_conflict.
const (
	ConflictFails Conflict = iota
	VariableWins
	ColumnWins
)

// WithElement is an array or a document in which one part is replaced.
type WithElement struct {
	Pos
	Whole, Value Expr
	Subscripts   []*Subscript
}

// Step is a statement of a program. What names it in the context of an error.
type Step struct {
	Line   int
	What   string
	Action Action
}

// Action is what a Step does.
type Action interface{ action() }

// Label tells the blocks and loops of a program apart. It is never zero.
type Label int

// Compound is BEGIN ... END. Its declarations come before its handlers apply.
type Compound struct {
	Label        Label
	Declarations []Step
	Steps        []Step
	Handlers     []Handler
	// State is the slot of SQLSTATE, and the next that of SQLERRM.
	State int
}

// Handler is a WHEN of EXCEPTION, or a script's HANDLER.
type Handler struct {
	Conditions []Condition
	Steps      []Step
	// Continues is set if the script goes on after the statement that has failed.
	Continues bool
}

// Condition picks errors by a SQLSTATE or a class, or by Spark's Name for them. Without either it picks all.
type Condition struct {
	Code sqlerr.Code
	Name string
}

// Declaration gives a variable its type and first value. Without Type, Like and Record it has the type of Default.
type Declaration struct {
	Target
	Type *Cast
	// Like is the column of %TYPE, or with Row the table of %ROWTYPE. LikeVariable is the variable of %TYPE.
	Like         Name
	LikeVariable *Target
	Row, Record  bool
	NotNull      bool
	Default      *Embedded
}

// Rows is a statement as it is written or, if Dynamic, the expression that gives its text.
type Rows struct {
	*Embedded
	Dynamic bool
	Using   []*Embedded
}

// Assign is := and SET. Several targets take the columns of one row.
type Assign struct {
	Targets []Target
	Value   *Embedded
}

// Run is a statement of SQL, PERFORM or EXECUTE.
type Run struct {
	Rows
	Into             []Target
	Strict, Discards bool
}

// If is IF and CASE. Subject, if set, declares what the conditions of a CASE compare with.
type If struct {
	Subject  *Declaration
	Branches []Branch
	// MustMatch makes it an error if no branch is taken.
	MustMatch bool
}

// Branch has no condition if it is the ELSE.
type Branch struct {
	Condition *Embedded
	Steps     []Step
}

// Loop is any loop. At most one of While, Until, Range, Rows, Cursor and Array is set.
type Loop struct {
	Label        Label
	Steps        []Step
	While, Until *Embedded
	Targets      []Target
	Range        *Range
	Rows         *Rows
	Cursor       *Open
	Array        *Embedded
	Slice        int
	// Declares is set if the one target is a record of the loop's own.
	Declares bool
}

// Range is the bounds of a FOR over integers. By may be nil.
type Range struct {
	From, To, By *Embedded
	Reverse      bool
}

// Exit is EXIT and LEAVE or, with Continues, CONTINUE and ITERATE. When may be nil.
type Exit struct {
	Label     Label
	Continues bool
	When      *Embedded
}

// Return is RETURN or, with Next, RETURN NEXT and RETURN QUERY.
type Return struct {
	Next  bool
	Value *Embedded
	Query *Rows
}

// Raise is RAISE, SIGNAL and ASSERT. With Again it repeats the error that is being handled.
type Raise struct {
	Again bool
	// Severity is empty for an error.
	Severity sqlerr.Severity
	Condition
	// Format is the text around the values of Args, or nil.
	Format  []string
	Args    []*Embedded
	Options []RaiseOption
	// Unless is the condition of ASSERT.
	Unless *Embedded
}

// RaiseOption is an entry of USING, under its name in lower case.
type RaiseOption struct {
	Name  string
	Value *Embedded
}

// Diagnose is GET DIAGNOSTICS. Each target gets an item, which is named in lower case.
type Diagnose struct {
	Stacked bool
	Targets []Target
	Items   []string
}

// Open is OPEN. Args declare the parameters of a bound cursor.
type Open struct {
	Cursor Target
	Args   []*Declaration
	Rows   Rows
	// Without Scroll and NoScroll it scrolls if the program may need that.
	Scroll, NoScroll bool
	// Constant is set if the variable cannot be given a name.
	Constant bool
}

// FetchInto is FETCH, MOVE or, without Fetch, CLOSE. Count, if set, is a factor for that of Fetch.
type FetchInto struct {
	Cursor Target
	Fetch  *Fetch
	Count  *Embedded
	Into   []Target
}

// Finish is COMMIT or ROLLBACK.
type Finish struct{ Commit, Chain bool }

func (*Do) statement()            {}
func (*CallProcedure) statement() {}
func (*WithElement) expr()        {}
func (*Compound) action()         {}
func (*Declaration) action()      {}
func (*Assign) action()           {}
func (*Run) action()              {}
func (*If) action()               {}
func (*Loop) action()             {}
func (*Exit) action()             {}
func (*Return) action()           {}
func (*Raise) action()            {}
func (*Diagnose) action()         {}
func (*Open) action()             {}
func (*FetchInto) action()        {}
func (*Finish) action()           {}
