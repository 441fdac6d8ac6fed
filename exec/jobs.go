package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/ddl"
	"deltad/exec/internal/jobs"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/upkeep"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// schedulerPoll is how often servers look at the lease of the scheduler, which changes hands only when one stops.
const schedulerPoll = 500 * time.Millisecond

func (db *Database) newScheduler(store objectstore.Store) *jobs.Scheduler {
	return &jobs.Scheduler{
		Host: jobHost{db}, Manager: db.manager, Journals: jobs.NewJournals(store, db.server.Locations.Warehouse), Server: db.scratch.owner, Log: db.options.Logger,
		Leases: objectstore.NewLeases(store, db.scratch.owner, objectstore.LeaseOptions{Poll: schedulerPoll}),
	}
}

// jobHost is the jobs.Host of a database.
type jobHost struct{ db *Database }

func (h jobHost) NewPID() int32 { return h.db.NewWebPID() }

func (h jobHost) Count(kind jobs.Kind, err error) {
	h.db.metrics.jobRuns.WithLabelValues(string(kind), outcomeOf(err)).Inc()
}

func (h jobHost) Advise(ctx context.Context, table *catalog.Object, vacuumAsked time.Time) (jobs.Advice, error) {
	tx := h.db.manager.Begin(new(txn.Session))
	defer tx.Rollback(ctx)
	ex := h.db.server.NewExecution(ctx, background{}, tx, settings.New(), bind.Params{})
	defer ex.Close(ctx)
	if err := ex.Start(ctx); err != nil || tx.Catalog().Get(table.ID) == nil {
		return jobs.Advice{}, err
	}
	return upkeep.Advise(ctx, ex, table, vacuumAsked)
}

func (h jobHost) Run(ctx context.Context, as jobs.Login, pid int32, text string, quiet bool) (outcome jobs.Outcome) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	state := h.db.manager.Catalog.Known()
	database := state.Lookup(catalog.Root, as.Database)
	if database == nil {
		return jobs.Outcome{Err: sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", as.Database)}
	}
	c, err := h.db.newConn(state, session.Login{User: as.User, PID: pid, Settings: as.Settings, Client: jobClient{cancel: cancel}}, database)
	if err != nil {
		return jobs.Outcome{Err: err}
	}
	defer c.Close(context.WithoutCancel(ctx))
	// It is the role that owned the job, whatever has become of that name since.
	c.login, c.quiet = resolve.Login{Trusted: as.Trusted, RoleID: as.RoleID}, quiet
	outcome.Err = c.runScript(ctx, text, &outcome)
	outcome.Committed = outcome.Committed || sqlerr.Is(outcome.Err, sqlerr.TransactionResolutionUnknown)
	if sqlerr.Is(outcome.Err, sqlerr.QueryCanceled) && errors.Is(context.Cause(ctx), jobs.ErrSignaled) {
		outcome.Err = jobs.ErrSignaled
	}
	return outcome
}

// runScript runs statements as a simple query does, and drops their rows.
func (c *conn) runScript(ctx context.Context, text string, outcome *jobs.Outcome) (err error) {
	defer c.finish(ctx, &err)
	statements, err := c.Parse(ctx, text)
	if err != nil {
		return err
	}
	for i, stmt := range statements {
		result, err := c.Execute(ctx, stmt, nil, i == len(statements)-1, nil)
		if err != nil {
			return err
		}
		outcome.Committed = outcome.Committed || c.tx == nil && result.Tag != "ROLLBACK" || result.Tag == "COMMIT"
		if outcome.Message, err = summary(ctx, result); err != nil {
			return err
		}
	}
	if c.Status() != session.Idle {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "the command left a transaction open, which was rolled back")
	}
	return c.Sync(ctx)
}

// summary reads a result to its end, and sums it up as pg_cron does.
func summary(ctx context.Context, result *session.Result) (string, error) {
	if result.Rows == nil {
		return result.Tag, nil
	}
	defer result.Rows.Close()
	for n := 0; ; {
		switch batch, err := result.Rows.Next(ctx); {
		case batch != nil:
			n += batch.Len() - batch.Start()
		case !result.CountRows:
			return result.Tag, err
		case n == 1:
			return "1 row", err
		default:
			return fmt.Sprintf("%d rows", n), err
		}
	}
}

// jobClient is the client of a job's session.
type jobClient struct {
	silentClient
	cancel context.CancelCauseFunc
}

func (j jobClient) Signal(int32, bool) bool {
	j.cancel(jobs.ErrSignaled)
	return true
}

func (jobClient) Prepare(string, session.Statement, session.Description) error {
	return sqlerr.Unsupported("PREPARE in a job")
}

func (jobClient) Prepared(string) (session.Statement, session.Description, error) {
	return nil, session.Description{}, sqlerr.Unsupported("EXECUTE in a job")
}

func (jobClient) CopyIn(context.Context, bool, int) (io.Reader, error) {
	return nil, sqlerr.Unsupported("COPY FROM STDIN in a job")
}

func (jobClient) Deallocate(string) error      { return nil }
func (jobClient) Portal(string) session.Portal { return nil }
func (jobClient) ClosePortal(string)           {}
func (jobClient) ClosePortalsSince(int)        {}

// createExtension puts pg_cron in its own schema, on which USAGE lets a user have jobs.
func createExtension(ctx context.Context, ex *run.Execution, stmt *ast.CreateExtension) error {
	if _, err := ex.Names.FindExtension(ast.Name{stmt.Name}); err == nil || stmt.Name.Name != jobs.Extension {
		return ddl.CreateExtension(ctx, ex, stmt)
	}
	if err := ex.Names.NeedAdmin("create extension " + jobs.Extension); err != nil {
		return err
	}
	if named := strings.ToLower(stmt.Schema.String()); named != "" && named != jobs.Schema && named != "pg_catalog" {
		return sqlerr.Unsupported("%s in a schema other than %s", jobs.Extension, jobs.Schema)
	}
	placed := *stmt
	placed.Schema = resolve.NameFrom(jobs.Schema)
	if _, err := ex.Names.FindSchema(placed.Schema); err != nil {
		if err := ddl.CreateNamespace(ctx, ex, &ast.CreateNamespace{Kind: ast.SchemaObject, Name: placed.Schema}); err != nil {
			return err
		}
	}
	return ddl.CreateExtension(ctx, ex, &placed)
}

// dropWithJobs runs DROP. If pg_cron goes, so do the catalog's jobs, and its schema if that is left empty.
func dropWithJobs(ctx context.Context, ex *run.Execution, stmt *ast.Drop) error {
	before := ex.Txn.Catalog()
	if err := ddl.Drop(ctx, ex, stmt); err != nil || stmt.Kind != ast.ExtensionObject && stmt.Kind != ast.SchemaObject {
		return err
	}
	return dropOrphanedJobs(ex, before)
}

func dropOwnedWithJobs(ctx context.Context, ex *run.Execution, stmt *ast.DropOwned) error {
	before := ex.Txn.Catalog()
	if err := ddl.DropOwned(ctx, ex, stmt); err != nil {
		return err
	}
	return dropOrphanedJobs(ex, before)
}

// dropOrphanedJobs drops the jobs of the catalogs that have lost their extension since an earlier state.
func dropOrphanedJobs(ex *run.Execution, before *catalog.State) error {
	after := ex.Txn.Catalog()
	var err error
	for _, home := range after.Children(catalog.Root) {
		extension := before.Extension(home.ID, jobs.Extension)
		if extension == nil || after.Extension(home.ID, jobs.Extension) != nil {
			continue
		}
		for _, job := range home.Jobs {
			err = cmp.Or(err, ex.Txn.ChangeCatalog(catalog.SetJob{Catalog: home.ID, Old: &job}))
		}
		if len(after.Tree(extension.Parent)) == 1 {
			err = cmp.Or(err, ex.Txn.ChangeCatalog(catalog.Drop{ID: extension.Parent}))
		}
	}
	return err
}
