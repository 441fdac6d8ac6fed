package run

import (
	"context"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/txn"
	"deltad/internal/copyformat"
	"deltad/internal/engine"
	"deltad/internal/session"
	"deltad/internal/sql/plan"
)

// Plan is a bound statement. Nothing changes it, so any number of executions in any sessions may share it. What it
// refers to must belong to none of them.
type Plan struct {
	// Columns is nil if the statement returns no rows.
	Columns []session.Column
	// Returning is the same as columns of a plan, for a write.
	Returning []*plan.Column
	// Query is what EXPLAIN shows, if the statement has one.
	Query plan.Node
	// Target is the table that takes the rows of Query, or nil.
	Target *Target
	// Local is set if Query runs on the server's own engine, whichever the session has chosen.
	Local bool
	// Search is set for UPDATE, DELETE and MERGE. It is the part of Query that a cluster can run all the same.
	Search plan.Node
	// Buffers is set if all that Run changes is to add a few rows, in memory, to the first of the plan's tables.
	Buffers bool
	// HasParts is set if the statement's WITH changes rows. Query is then only that of the main statement.
	HasParts bool
	Run      func(context.Context, *Execution) (Outcome, error)
}

// Target is what EXPLAIN tells of the table that a statement writes.
type Target struct {
	// Operation is Insert, Update, Delete or Merge.
	Operation string
	// Ref is nil for a table that the statement makes, which has only a Name.
	Ref  *txn.Ref
	Name string
}

// Binder makes the plan of a statement. It has no effects, and may be called any number of times.
type Binder func(context.Context, *resolve.Resolver) (*Plan, error)

// Outcome is what a statement that ran has to say.
type Outcome struct {
	Tag string
	// CountRows asks for the number of Rows after the tag.
	CountRows bool
	// Rows is the result, unless a cursor has it already as a Stream.
	Rows   plan.Node
	Stream Stream
	Binary bool
	// Columns is set if they were not known before it ran, as those of a script.
	Columns []session.Column
	// Outputs are those of a procedure.
	Outputs []Output
	// Copy is the format of the rows of COPY TO.
	Copy *copyformat.Format
}

// Stream returns the next batch of a result, or nil at its end.
type Stream func(context.Context) (*engine.Batch, error)

// Purpose is how far a statement is taken.
type Purpose uint8

const (
	// ToRun takes it all the way.
	ToRun Purpose = iota
	// ToExplain gives its scans their snapshots, and takes no lock.
	ToExplain
	// ToDescribe finds only the types of its parameters and results.
	ToDescribe
)
