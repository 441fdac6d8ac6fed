package exec

import (
	"context"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// descriptor is all that the session knows of a statement. It has one of bind, standsFor, report and run.
type descriptor struct {
	// kind is its label in the metrics.
	kind   string
	class  class
	traits traits
	// tag is that of a report. Other statements give theirs as they run.
	tag string

	// bind makes the plan of a statement that is bound once and run many times.
	bind run.Binder
	// standsFor returns the statement that runs in the place of this one, and a new execution for it.
	standsFor func(context.Context, *run.Execution, run.Purpose) (*statement, *run.Execution, error)
	// report computes the rows of a statement that may also stand in FROM.
	report func(context.Context, *run.Execution) (*run.Result, error)
	// run does all the work of a utility statement.
	run func(context.Context, *run.Execution) (run.Outcome, error)

	// columns are those of a utility statement that returns rows, or of a report that is too dear to compute for them.
	columns []*plan.Column
	// inner is the statement within a utility statement, which gives its parameters their types.
	inner ast.Statement
	// target is the table that a utility statement fills with the rows of inner.
	target *run.Target
}

// class is what a statement may do to tables and the catalog.
type class uint8

const (
	// writes comes first, so that a statement whose class is forgotten fails in a read-only transaction.
	writes class = iota
	reads
	// byPlan leaves that to what binding finds.
	byPlan
	// control takes no snapshot, so SET TRANSACTION may still follow.
	control
)

// traits are the exceptions that the session makes for some statements.
type traits uint8

const (
	// unrecorded changes rows without recording an application's version, so a retry would change them again.
	unrecorded traits = 1 << iota
	// readsClient takes data that cannot be read a second time.
	readsClient
	// leavesFailure may run in a transaction that has failed.
	leavesFailure
	// outermost cannot be the text of EXECUTE IMMEDIATE.
	outermost
	// ofClient cannot stand in a routine, and neither can one that readsClient.
	ofClient
)

func when(condition bool, t traits) traits {
	if condition {
		return t
	}
	return 0
}

func (d descriptor) with(t traits) descriptor {
	d.traits |= t
	return d
}

func (d descriptor) has(t traits) bool { return d.traits&t != 0 }

func (d descriptor) returning(columns []*plan.Column) descriptor {
	d.columns = columns
	return d
}

// around gives a utility statement its query, which may be nil.
func (d descriptor) around(query *ast.Query) descriptor {
	if query != nil {
		d.inner = query
	}
	return d
}

// into names the table that takes the rows of a utility statement's query, if it has one.
func (d descriptor) into(table ast.Name) descriptor {
	if d.inner != nil {
		d.target = &run.Target{Operation: "Insert", Name: table.Last().Name}
	}
	return d
}

func planned[S ast.Statement](kind string, bind func(context.Context, *resolve.Resolver, S) (*run.Plan, error), stmt S) descriptor {
	return descriptor{kind: kind, class: byPlan, bind: func(ctx context.Context, r *resolve.Resolver) (*run.Plan, error) { return bind(ctx, r, stmt) }}
}

// withParts lets a statement with a plan have writes in its WITH.
func (c *conn) withParts(d descriptor, with *ast.With) descriptor {
	if main := d.bind; with.Modifies() {
		d.bind = func(ctx context.Context, r *resolve.Resolver) (*run.Plan, error) {
			return run.WithParts(ctx, r, with, main, c.Binder)
		}
	}
	return d
}

// Binder implements run.Session.
func (c *conn) Binder(stmt ast.Statement) run.Binder { return c.descriptorOf(stmt).bind }

func indirect[S ast.Statement](find func(context.Context, *run.Execution, run.Purpose, S) (*statement, *run.Execution, error), stmt S) descriptor {
	return descriptor{kind: kindOther, class: control, standsFor: func(ctx context.Context, ex *run.Execution, purpose run.Purpose) (*statement, *run.Execution, error) {
		return find(ctx, ex, purpose, stmt)
	}}
}

func reporting[S ast.Report](compute func(context.Context, *run.Execution, S) (*run.Result, error), stmt S) descriptor {
	return descriptor{kind: kindQuery, class: reads, tag: "SELECT", report: func(ctx context.Context, ex *run.Execution) (*run.Result, error) {
		return compute(ctx, ex, stmt)
	}}
}

func utility[S any](kind string, class class, do func(context.Context, *run.Execution, S) (run.Outcome, error), stmt S) descriptor {
	return descriptor{kind: kind, class: class, run: func(ctx context.Context, ex *run.Execution) (run.Outcome, error) { return do(ctx, ex, stmt) }}
}

// command is a utility statement that has a fixed tag and returns no rows.
func command[S ast.Statement](kind string, class class, tag string, do func(context.Context, *run.Execution, S) error, stmt S) descriptor {
	return descriptor{kind: kind, class: class, run: func(ctx context.Context, ex *run.Execution) (run.Outcome, error) {
		return run.Outcome{Tag: tag}, do(ctx, ex, stmt)
	}}
}

// listing is a utility statement that has a fixed tag, and returns rows if its result has columns.
func listing[S ast.Statement](kind string, class class, tag string, do func(context.Context, *run.Execution, S) (*run.Result, error), stmt S) descriptor {
	return descriptor{kind: kind, class: class, run: func(ctx context.Context, ex *run.Execution) (run.Outcome, error) {
		result, err := do(ctx, ex, stmt)
		if err != nil || result.Cols == nil {
			return run.Outcome{Tag: tag}, err
		}
		return run.Outcome{Tag: tag, Rows: result.Node()}, nil
	}}
}

func definition[S ast.Statement](tag string, do func(context.Context, *run.Execution, S) error, stmt S) descriptor {
	return command(kindDefinition, writes, tag, do, stmt)
}
