package exec

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

// prepared is a statement that is ready for its purpose, and has changed nothing yet.
type prepared struct {
	*run.Plan
	// of and ex are those of the statement itself or, if it stands for another, of that one.
	of descriptor
	ex *run.Execution
}

// prepare takes a statement up to the point where it would run. It returns the descriptor even if it fails.
func (c *conn) prepare(ctx context.Context, ex *run.Execution, stmt *statement, purpose run.Purpose) (p prepared, err error) {
	d := c.descriptorOf(stmt.Statement)
	p = prepared{of: d, ex: ex}
	if err := c.admit(ctx, ex, d, purpose); err != nil {
		return p, err
	}
	switch {
	case d.bind != nil:
		p.Plan, err = ex.Prepare(ctx, stmt.source, purpose, d.bind)
	case d.standsFor != nil:
		return c.prepareOther(ctx, ex, d, purpose)
	case d.report != nil:
		p.Plan, err = prepareReport(ctx, ex, d, purpose)
	default:
		if p.Plan = (&run.Plan{Columns: run.ColumnsOf(d.columns, nil), Run: d.run}); d.inner != nil && purpose == run.ToDescribe {
			_, err = c.prepare(ctx, ex, &statement{Parsed: parser.Parsed{Statement: d.inner}}, purpose)
		}
	}
	return p, err
}

// admit makes the checks that need only the descriptor. For a statement with a plan, run.Execution makes the rest.
func (c *conn) admit(ctx context.Context, ex *run.Execution, d descriptor, purpose run.Purpose) error {
	if c.tx.failed && !d.has(leavesFailure) {
		return sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	if ex.Nesting.Depth > 0 && d.has(ofClient|readsClient) {
		return sqlerr.Unsupported("this statement in a routine or DO block")
	} else if ex.Nesting.Depth > 0 && d.bind == nil {
		if err := ex.Txn.Confirm(ctx); err != nil { // an optimistic start is only good for one table
			return err
		}
	}
	if d.class == writes && purpose == run.ToRun {
		if err := ex.BeginWrite(); err != nil {
			return err
		}
	}
	if d.has(unrecorded) && ex.Settings.Get(settings.TxnAppID) != "" {
		return sqlerr.Unsupported("this statement while %s is set", settings.TxnAppID.Name)
	}
	if d.class == reads || d.class == writes {
		return ex.Start(ctx)
	}
	return nil
}

func (c *conn) prepareOther(ctx context.Context, ex *run.Execution, d descriptor, purpose run.Purpose) (prepared, error) {
	other, child, err := d.standsFor(ctx, ex, purpose)
	if err != nil {
		return prepared{of: d, ex: ex}, err
	}
	ex.Defer(child.Close)
	ex.Rest()
	p, err := c.prepare(ctx, child, other, purpose)
	if other.own {
		ex.AdoptParams(child)
	}
	if other.unseen && err == nil {
		inner := p.Plan
		p.Plan = new(*inner)
		p.Run = func(ctx context.Context, ex *run.Execution) (run.Outcome, error) {
			outcome, err := inner.Run(ctx, ex)
			return outcome, withoutPosition(err)
		}
	} else if other.unseen {
		err = withoutPosition(err)
	}
	return p, err
}

// prepareReport computes a report at once, since it changes nothing and its columns may depend on what it finds.
func prepareReport(ctx context.Context, ex *run.Execution, d descriptor, purpose run.Purpose) (*run.Plan, error) {
	result, err := d.compute(ctx, ex, purpose != run.ToDescribe)
	if err != nil {
		return nil, err
	}
	outcome := run.Outcome{Tag: d.tag, CountRows: d.tag == "SELECT", Rows: result.Node()}
	return &run.Plan{
		Columns: run.ColumnsOf(result.Cols, nil), Query: result.Node(),
		Run: func(context.Context, *run.Execution) (run.Outcome, error) { return outcome, nil },
	}, nil
}

// compute returns the result of a report. Without withRows it may be empty.
func (d descriptor) compute(ctx context.Context, ex *run.Execution, withRows bool) (*run.Result, error) {
	if !withRows && d.columns != nil {
		return run.NewResult(d.columns...), nil
	}
	return d.report(ctx, ex)
}

// Report implements run.Session.
func (c *conn) Report(ctx context.Context, ex *run.Execution, r ast.Report, withRows bool) (*run.Result, error) {
	return c.descriptorOf(r).compute(ctx, ex, withRows)
}

// inPostgresDialect reads a query that names pg_catalog as PostgreSQL would, since a driver has sent it.
func inPostgresDialect(ctx context.Context, ex *run.Execution, _ run.Purpose, stmt *ast.CatalogQuery) (*statement, *run.Execution, error) {
	child := ex.ChildWith(ctx, ex.Params(), ex.Settings.With(settings.Dialect, ast.Postgres.String(), true))
	return &statement{Parsed: parser.Parsed{Statement: stmt.Query}, own: true}, child, nil
}
