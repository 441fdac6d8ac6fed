package ast

import (
	"slices"

	"deltad/internal/sql/types"
)

// Query is a query with the clauses that apply to the whole of it. It is also a statement.
type Query struct {
	Pos
	With          *With
	Body          QueryBody
	OrderBy       []OrderItem
	Limit, Offset Expr
	WithTies      bool
	Locking       []Locking
}

// Locking is a clause such as FOR UPDATE. Without Of it is for all the tables in FROM.
type Locking struct {
	Strength LockStrength
	Of       []Name
	Wait     LockWait
}

// LockStrength is how a Locking holds rows.
type LockStrength uint8

// The strengths, from the weakest.
const (
	ForKeyShare LockStrength = iota
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

// LockWait is what a statement does about a lock that another transaction holds.
type LockWait uint8

// The choices. Of several clauses, the one that comes last here counts.
const (
	Block LockWait = iota
	SkipLocked
	NoWait
)

// With is a WITH clause.
type With struct {
	Recursive bool
	Tables    []CTE
}

// Modifies reports whether a clause, which may be nil, has a statement that changes rows.
func (w *With) Modifies() bool {
	return w != nil && slices.ContainsFunc(w.Tables, func(t CTE) bool { return t.Write != nil })
}

// CTE is one named query of a WITH clause.
type CTE struct {
	Name    Ident
	Columns []Ident
	Query   *Query
	// Write is an INSERT, UPDATE or DELETE in the place of Query.
	Write Statement
	Walk
}

// Walk is the clauses that add columns to a recursive query.
type Walk struct {
	Search *Search
	Cycle  *Cycle
}

// Search is SEARCH { DEPTH | BREADTH } FIRST BY columns SET sequence.
type Search struct {
	Breadth  bool
	By       []Ident
	Sequence Ident
}

// Cycle is CYCLE columns SET mark TO found DEFAULT otherwise USING path.
type Cycle struct {
	By               []Ident
	Mark, Path       Ident
	Found, Otherwise Expr
}

// QueryBody is *Select, *SetOp, *Values or a *Query in brackets.
type QueryBody interface{ queryBody() }

// Select is one SELECT. TABLE t is SELECT * FROM t.
type Select struct {
	Pos
	Distinct   bool
	DistinctOn []Expr
	Items      []SelectItem
	From       TableExpr // nil without FROM; commas are cross joins
	Where      Expr
	GroupBy    []GroupItem
	GroupByAll bool
	// DistinctSets is GROUP BY DISTINCT.
	DistinctSets bool
	Having       Expr
	Windows      []NamedWindow
	Qualify      Expr
}

// SelectItem is an output expression or a Star.
type SelectItem struct {
	Expr    Expr
	Alias   *Ident
	Aliases []Ident // AS (a, b), for a function that yields several columns
}

// GroupKind tells the forms in GROUP BY apart.
type GroupKind uint8

// The forms in GROUP BY.
const (
	GroupExprs GroupKind = iota // x, (x, y) or (): Exprs
	Rollup                      // Items
	Cube
	GroupingSets
)

// GroupItem is an element of GROUP BY.
type GroupItem struct {
	Kind  GroupKind
	Exprs []Expr
	Items []GroupItem
	// Listed is the a, b of Spark's GROUP BY a, b GROUPING SETS (...).
	Listed []GroupItem
}

// SetOpKind is a set operation.
type SetOpKind uint8

// The set operations.
const (
	Union SetOpKind = iota
	Intersect
	Except
)

// SetOp combines two queries.
type SetOp struct {
	Pos
	Kind        SetOpKind
	All         bool
	Left, Right QueryBody
}

// Values is a VALUES list.
type Values struct {
	Pos
	Rows [][]Expr
}

// NullOrder places NULLs in an ordering.
type NullOrder uint8

// The places of NULLs.
const (
	NullsDefault NullOrder = iota
	NullsFirst
	NullsLast
)

// OrderItem is a sort key. ORDER BY ALL is one, whose Expr is a Star.
type OrderItem struct {
	Expr  Expr
	Desc  bool
	Nulls NullOrder
}

// NamedWindow is an entry of a WINDOW clause.
type NamedWindow struct {
	Name   Ident
	Window Window
}

// Window is what follows OVER. Base names a window that it refers to or extends.
type Window struct {
	Pos
	Base        *Ident
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame
}

// FrameUnit is what a frame counts.
type FrameUnit uint8

// The units of a frame.
const (
	FrameRows FrameUnit = iota
	FrameRange
	FrameGroups
)

// BoundKind is the kind of one end of a frame.
type BoundKind uint8

// The ends of a frame, in rising order.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameExclusion is a frame's EXCLUDE clause.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNothing FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame is a window's frame.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
	Exclude    FrameExclusion
}

// Bound is one end of a frame.
type Bound struct {
	Kind   BoundKind
	Offset Expr
}

// TableExpr is an item of FROM.
type TableExpr interface{ tableExpr() }

// Alias renames a table and its first columns.
type Alias struct {
	Name    Ident
	Columns []Ident
}

// AsOf picks an older version of a table; one of its fields is set.
type AsOf struct{ Version, Timestamp Expr }

// TableName is a table, view or CTE by name, or delta.`path`.
type TableName struct {
	Name  Name
	AsOf  *AsOf
	Alias *Alias
	// Stream is set for STREAM(name).
	Stream *Stream
	// Loading marks rows that have no name, such as the files in the query of COPY INTO.
	Loading bool
}

// DerivedTable is a query in FROM, VALUES with or without brackets included.
type DerivedTable struct {
	Query   *Query
	Lateral bool
	Alias   *Alias
}

// TableFunction is a call in FROM. LATERAL VIEW [OUTER] is a cross [left] join to one.
type TableFunction struct {
	Call       *Call
	Ordinality bool
	Stream     bool          // STREAM read_files(...)
	Rescues    bool          // read_files in a query that names RescuedColumn
	Defined    []types.Field // AS t(a int, b text)
	Alias      *Alias
}

// RescuedColumn is the usual name of the column for the values of files that fit no other.
const RescuedColumn = "_rescued_data"

// ReportTable is a SHOW or DESCRIBE statement in brackets.
type ReportTable struct {
	Report Report
	Alias  *Alias
}

// Pivot is PIVOT (aggregates FOR columns IN (values)). It is the right side of a Join, and reshapes the left.
type Pivot struct {
	Aggregates, Values []*SelectItem
	For                []Ident
}

// Unpivot is UNPIVOT (values FOR name IN (columns)), and stands where a Pivot does.
type Unpivot struct {
	IncludeNulls bool
	Values       []Ident
	Name         Ident
	Sets         []UnpivotSet
}

// UnpivotSet is the columns that make one row of an Unpivot.
type UnpivotSet struct {
	Columns []Name
	Alias   *Ident
}

// JoinKind is a kind of join.
type JoinKind uint8

// The kinds of join.
const (
	CrossJoin JoinKind = iota
	InnerJoin
	LeftJoin
	RightJoin
	FullJoin
	SemiJoin
	AntiJoin
)

// Join joins two items.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right TableExpr
	On          Expr
	Using       []Ident
	UsingAlias  *Ident
	Natural     bool
	Alias       *Alias
}

func (*Select) queryBody() {}
func (*SetOp) queryBody()  {}
func (*Values) queryBody() {}
func (*Query) queryBody()  {}

func (*TableName) tableExpr()     {}
func (*DerivedTable) tableExpr()  {}
func (*TableFunction) tableExpr() {}
func (*ReportTable) tableExpr()   {}
func (*Pivot) tableExpr()         {}
func (*Unpivot) tableExpr()       {}
func (*Join) tableExpr()          {}
