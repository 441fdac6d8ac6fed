package ast

import "time"

// CreateDerived is CREATE MATERIALIZED VIEW or CREATE STREAMING TABLE.
type CreateDerived struct {
	Kind ObjectKind
	// Table has the name, the columns with types and the clauses. Its query is that of Flow.
	Table     CreateTable
	OrRefresh bool
	// Columns are those that are given without types.
	Columns      []ViewColumn
	Expectations []Expectation
	Schedule     *Schedule
	// Flow is nil for a streaming table that later flows fill.
	Flow *Flow
}

// Flow is a query whose rows go into a derived table.
type Flow struct {
	// Name is empty for the table's own.
	Name  Ident
	Query *Query
	// Text and Spark are those of CreateView.
	Text  string
	Spark bool
	// Once tells that it runs only in its first refresh, and in a full one.
	Once bool
	// Changes is set for AUTO CDC.
	Changes *Changes
}

// The query of a flow with Changes has, after the columns of its source, one for each of these clauses that was given.
const (
	SequenceColumn = "__sequence_by"
	DeleteColumn   = "__apply_as_delete"
	TruncateColumn = "__apply_as_truncate"
)

// Changes says how the rows of a flow, which are events, change its table.
type Changes struct {
	Keys []string
	// History is SCD TYPE 2.
	History          bool
	Columns, Tracked ColumnChoice
	IgnoreNulls      *ColumnChoice
}

// ColumnChoice is a list of columns, or * EXCEPT some. Its zero value is all.
type ColumnChoice struct{ Only, Except []string }

// CreateFlow is CREATE FLOW, AUTO CDC INTO or APPLY CHANGES INTO.
type CreateFlow struct {
	Table Name
	Flow
}

// DropFlow is DROP FLOW name ON table.
type DropFlow struct {
	Name     Ident
	Table    Name
	IfExists bool
}

// Violation is what becomes of a row that does not meet an expectation.
type Violation string

// The choices of ON VIOLATION.
const (
	KeepRow    Violation = ""
	DropRow    Violation = "DROP ROW"
	FailUpdate Violation = "FAIL UPDATE"
)

// Expectation is CONSTRAINT ... EXPECT.
type Expectation struct {
	Name        Ident
	Condition   Expr
	Text        string // Condition as written
	OnViolation Violation
}

// Schedule is SCHEDULE or TRIGGER ON UPDATE.
type Schedule struct {
	Pos
	// Every is the period, or with OnUpdate the least time between refreshes.
	Every    time.Duration
	OnUpdate bool
	// Cron is in Quartz's form, and Zone may be empty.
	Cron, Zone string
}

// SetSchedule is ADD, ALTER or DROP SCHEDULE. The last has no Schedule.
type SetSchedule struct {
	Kind          ObjectKind
	Name          Name
	IfExists, Add bool
	Schedule      *Schedule
}

// Refresh is REFRESH.
type Refresh struct {
	Kind                              ObjectKind
	Name                              Name
	Full, Concurrently, NoData, Async bool
	// Otherwise is what REFRESH TABLE means for a relation that is not derived.
	Otherwise *Cache
}

// Stream is STREAM before a table in FROM.
type Stream struct {
	// SkipChanges passes over the commits that change or remove rows.
	SkipChanges bool
	// Feed reads the table's change data feed: from version Start on, or without one after its present rows as inserts.
	Feed  bool
	Start *int64
}

func (*CreateDerived) statement() {}
func (*CreateFlow) statement()    {}
func (*DropFlow) statement()      {}
func (*SetSchedule) statement()   {}
func (*Refresh) statement()       {}
