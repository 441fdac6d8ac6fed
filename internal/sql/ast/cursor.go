package ast

import "deltad/internal/sql/types"

// Prepare is PREPARE. The parameters of Statement are its own, not those of the PREPARE.
type Prepare struct {
	Name      Ident
	Types     []types.Type
	Statement Statement
	Params    int
	// Length is that of the text.
	Length int
}

// Execute is EXECUTE.
type Execute struct {
	Name Ident
	Args []Expr
}

// Deallocate is DEALLOCATE; without Name it is DEALLOCATE ALL.
type Deallocate struct{ Name *Ident }

// Declare is DECLARE ... CURSOR.
type Declare struct {
	Name                 Ident
	Binary, Scroll, Hold bool
	Query                *Query
}

// Direction is how FETCH and MOVE count.
type Direction uint8

// The directions. Every other form is one of these: PRIOR is Forward -1, and LAST is Absolute -1.
const (
	Forward Direction = iota
	Absolute
	Relative
)

// Fetch is FETCH or, with Move, MOVE. ALL is a Count of plus or minus math.MaxInt64.
type Fetch struct {
	Cursor    Ident
	Direction Direction
	Count     int64
	Move      bool
}

// Close is CLOSE; without Cursor it is CLOSE ALL.
type Close struct{ Cursor *Ident }

// Discard is DISCARD; What is ALL, PLANS, SEQUENCES or TEMP.
type Discard struct{ What string }

func (*Prepare) statement()    {}
func (*Execute) statement()    {}
func (*Deallocate) statement() {}
func (*Declare) statement()    {}
func (*Fetch) statement()      {}
func (*Close) statement()      {}
func (*Discard) statement()    {}
