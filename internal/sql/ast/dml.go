package ast

// Statement is a whole statement.
type Statement interface{ statement() }

// Insert is INSERT INTO and INSERT OVERWRITE.
type Insert struct {
	With            *With
	Table           TableName
	Overwrite       bool
	SchemaEvolution bool
	Partition       []PartitionValue
	Columns         []Ident
	ByName          bool
	ReplaceWhere    Expr
	Source          *Query // nil for DEFAULT VALUES
	// OverridingSystem is OVERRIDING SYSTEM VALUE, and OverridingUser is OVERRIDING USER VALUE.
	OverridingSystem, OverridingUser bool
	OnConflict                       *OnConflict
	Returning                        []SelectItem
}

// PartitionValue is an entry of PARTITION (a = 1, b); Value is nil for b.
type PartitionValue struct {
	Column Ident
	Value  Expr
}

// OnConflict is ON CONFLICT; without Set it is DO NOTHING.
type OnConflict struct {
	// Columns and Exprs are the parts of a key, and Predicate the WHERE that follows them.
	Columns    []Ident
	Exprs      []Expr
	Predicate  Expr
	Constraint *Ident
	Set        []Assignment
	Where      Expr
}

// Assignment is target = value. The target may start with the table's alias and end in struct fields.
// SET (a, b) = (1, 2) is two assignments.
type Assignment struct {
	Target Name
	// Subscripts follow the target, and have no Operand.
	Subscripts []*Subscript
	Value      Expr
}

// Update is UPDATE.
type Update struct {
	With      *With
	Table     TableName
	Set       []Assignment
	From      TableExpr
	Where     Expr
	Returning []SelectItem
}

// Delete is DELETE.
type Delete struct {
	With      *With
	Table     TableName
	Using     TableExpr
	Where     Expr
	Returning []SelectItem
}

// Truncate is TRUNCATE.
type Truncate struct {
	Tables                   []Name
	RestartIdentity, Cascade bool
}

// Merge is MERGE.
type Merge struct {
	With            *With
	Table           TableName
	SchemaEvolution bool
	Source          TableExpr
	On              Expr
	Clauses         []MergeClause
}

// MergeMatch tells which rows a clause is for.
type MergeMatch uint8

// The kinds of MERGE clause.
const (
	Matched MergeMatch = iota
	NotMatched
	NotMatchedBySource
)

// MergeAction is what a clause does.
type MergeAction uint8

// The actions of a MERGE clause.
const (
	MergeNothing MergeAction = iota
	MergeUpdate
	MergeDelete
	MergeInsert
)

// MergeClause is one WHEN.
type MergeClause struct {
	Pos
	Match     MergeMatch
	Condition Expr
	Action    MergeAction
	Star      *Star // UPDATE SET * or INSERT *
	Set       []Assignment
	Columns   []Name // of INSERT; may start with the table's alias
	Values    []Expr // of INSERT; nil for DEFAULT VALUES
	// These are those of Insert.
	OverridingSystem, OverridingUser bool
}

// Explain is EXPLAIN.
type Explain struct {
	ExplainOptions
	Statement Statement
}

// ExplainOptions are those of EXPLAIN, with the defaults filled in.
type ExplainOptions struct{ Analyze, Verbose, Costs, Timing, Summary, Buffers, JSON bool }

// Optimize is OPTIMIZE or, with Purge, REORG TABLE ... APPLY (PURGE).
type Optimize struct {
	Table  Name
	Where  Expr
	ZOrder []Name
	Purge  bool
	Full   bool
}

// Vacuum is VACUUM. Table is nil for PostgreSQL's bare VACUUM.
type Vacuum struct {
	Table       Name
	RetainHours *float64
	DryRun      bool
}

// Repair is FSCK REPAIR TABLE.
type Repair struct {
	Table  Name
	DryRun bool
}

// Convert is CONVERT TO DELTA. The partition columns have only names and types.
type Convert struct {
	Table        Name
	NoStatistics bool
	PartitionBy  []ColumnDef
}

// Restore is RESTORE.
type Restore struct {
	Table Name
	AsOf  AsOf
}

func (*Query) statement()    {}
func (*Insert) statement()   {}
func (*Update) statement()   {}
func (*Delete) statement()   {}
func (*Truncate) statement() {}
func (*Merge) statement()    {}
func (*Explain) statement()  {}
func (*Optimize) statement() {}
func (*Vacuum) statement()   {}
func (*Restore) statement()  {}
func (*Repair) statement()   {}
func (*Convert) statement()  {}
