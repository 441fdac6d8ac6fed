// Package run executes plans. An Execution gets a statement its plan, from the cache or from a binder, checks what that
// rests on, and runs its queries on an engine.
package run

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"deltad/catalog"
	"deltad/exec/internal/confine"
	"deltad/exec/internal/progress"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/engine"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Server is what all executions share.
type Server struct {
	DuckDB *engine.Engine
	// Spark returns the cluster as the engine of an execution. It is nil if the server has none.
	Spark     func(*Execution) Cluster
	Locations confine.Locations
	// MaxSpoolSize bounds the bytes of a result or of input that one statement stores.
	MaxSpoolSize int64
	// Files reads the CSV, JSON or Parquet files at a location, or without withRows only finds their columns.
	Files func(ctx context.Context, ex *Execution, location string, options []ast.Option, withRows bool) (resolve.Files, error)
	Plans *PlanCache

	// inEngine counts the routines that the engine waits for.
	inEngine atomic.Int64
}

// Session is what executions need of the session that they run in.
type Session interface {
	Login() resolve.Login
	// Variables returns what looks up the session's variables, or nil if it has none.
	Variables() func(name string) (types.Value, bool)
	System(context.Context, *Execution) System
	// Report computes the rows of a SHOW or DESCRIBE statement. Without withRows it may leave them out.
	Report(ctx context.Context, ex *Execution, report ast.Report, withRows bool) (*Result, error)
	// Call runs a function that acts on the session.
	Call(ctx context.Context, ex *Execution, function string, args []types.Value) (types.Value, error)
	// Invoke does the work of Execution.Invoke.
	Invoke(ctx context.Context, ex *Execution, call Invocation) (types.Value, error)
	// Binder returns that of a statement which has a plan.
	Binder(ast.Statement) Binder
	// NewProgress returns the reporter for a statement that writes, or nil.
	NewProgress() *progress.Reporter
}

// System is pg_catalog and information_schema, as one execution sees them.
type System interface {
	resolve.System
	// Has reports whether a name means a table or view of theirs under a search path.
	Has(name ast.Name, path []string) bool
	// Prepare finds the rows of those that a plan reads.
	Prepare(ctx context.Context, root plan.Node) error
	// CallsBack reports whether the engine will ask for values. The transaction must then rest until it has them all.
	CallsBack() bool
}

// Execution is one run of one statement. Close frees what it holds.
type Execution struct {
	// MostRead, unless zero, is how many of a query's rows will be read. Its routines are called for no others.
	MostRead int64
	Server   *Server
	Txn      *txn.Txn
	Settings settings.Values
	Names    resolve.Names
	Scans    scan.Set
	System   System
	Notify   func(sqlerr.Notice)
	// Progress is nil unless the statement writes for a client.
	Progress *progress.Reporter
	// NewFiles is Server.Files for STREAM read_files. It is set while the query of a flow is bound.
	NewFiles func(ctx context.Context, location string, options []ast.Option, withRows bool) (resolve.Files, error)
	*family

	session Session
	params  bind.Params
	engine  *connection
	// borrows is set if that is another execution's.
	borrows bool
	// calls is nil until a plan calls a routine, and attempts counts the open ones of Remember.
	calls    *calls
	attempts int
	lists    map[*plan.Values]*plan.Values // see plan.Copier
	// deps are those of the plan that runs, and locked has the rows of its queries with locking clauses, and of its parts.
	deps   *resolve.Dependencies
	locked map[plan.Node]plan.Node
	// written is nil unless the parts of a statement are running. It has what they did to tables, by location.
	written     map[string]*Footprint
	later, last []func(context.Context, *Execution) error
	events      map[writtenKey]*Written
	rescans     int
	spooled     atomic.Int64
	releases    []func(context.Context)
}

// family is what a client's statement shares with those that run within it.
type family struct {
	Secrecy resolve.Secrecy
	// TriggerDepth counts the triggers that are running.
	TriggerDepth int
	Nesting      Nesting
	// outer is that of the statement which has called the routine that this one is in, or nil.
	outer *family
	// renews is set while the view may still be brought up to date, and engineDepth counts the queries that wait for this one.
	renews      bool
	engineDepth int
	// profile is nil except under EXPLAIN ANALYZE.
	profile *profile
	// Optimistic marks the first attempt of a statement that is a transaction of its own, and can run again. It lets a blind
	// append start from the caches, and the caller must then do as Txn.StartOptimistic says.
	Optimistic bool
	// started is set once the transaction's view has been brought up to date, and writes once BeginWrite has passed.
	started, writes bool
}

// NewExecution starts the run of a statement that has some parameters.
func (s *Server) NewExecution(ctx context.Context, session Session, t *txn.Txn, values settings.Values, params bind.Params) *Execution {
	return s.newExecution(ctx, session, t, values, params, &family{})
}

func (s *Server) newExecution(ctx context.Context, session Session, t *txn.Txn, values settings.Values, params bind.Params, f *family) *Execution {
	ex := &Execution{Server: s, Txn: t, Settings: values, Notify: func(sqlerr.Notice) {}, family: f, session: session, params: params, engine: &connection{}}
	ex.System = session.System(ctx, ex)
	ex.Names = resolve.Names{Txn: t, Settings: values.Binding(), Locations: &s.Locations, Login: session.Login(), IsSystem: ex.System.Has}
	ex.Scans = scan.NewSet(ex, t, &ex.Names, &f.Secrecy)
	return ex
}

// Child starts a statement within this one, with parameters, scans and an engine connection of its own. It sees the
// tables as this one does. The caller closes it.
func (ex *Execution) Child(ctx context.Context, params bind.Params) *Execution {
	return ex.ChildWith(ctx, params, ex.Settings)
}

// ChildWith is Child under other settings.
func (ex *Execution) ChildWith(ctx context.Context, params bind.Params, values settings.Values) *Execution {
	child := ex.Server.newExecution(ctx, ex.session, ex.Txn, values, params, ex.family)
	if child.Notify, child.Progress = ex.Notify, ex.Progress; ex.borrows {
		child.engine, child.borrows = ex.engine, true
	}
	return child
}

// ChildAs is ChildWith under the rights of a role, whoever has logged in. The caller must have checked that this is allowed.
func (ex *Execution) ChildAs(ctx context.Context, role *catalog.Role, values settings.Values) *Execution {
	values = values.With(settings.Role, role.Name, true).With(settings.IsAdmin, settings.OnOff(role.Admin), true)
	child := ex.Server.newExecution(ctx, actingSession{ex.session, role.ID}, ex.Txn, values, bind.Params{}, ex.family)
	child.Notify, child.Progress = ex.Notify, ex.Progress
	return child
}

type actingSession struct {
	Session
	roleID string
}

func (s actingSession) Login() resolve.Login { return resolve.Login{RoleID: s.roleID} }

// Session returns the one that the statement runs in.
func (ex *Execution) Session() Session { return ex.session }

// Params returns the statement's parameters. Of one that is described, it has the types that binding has found.
func (ex *Execution) Params() bind.Params { return ex.params }

// AdoptParams takes the types that a child, which was given this statement's parameters, has found for them.
func (ex *Execution) AdoptParams(child *Execution) { ex.params.Types = child.params.Types }

// Env returns what expressions that name no table are bound in.
func (ex *Execution) Env() resolve.Env { return ex.Names.Env(&ex.params, ex.custom()) }

func (ex *Execution) custom() *resolve.Custom {
	return &resolve.Custom{
		Now: ex.Txn.Started, Variable: ex.session.Variables(), System: ex.System, Tables: ex.Nesting.Tables,
		Setting: func(name string) (string, bool) {
			setting, err := ex.Settings.Find(name)
			if err != nil {
				return "", false
			}
			return ex.Settings.Get(setting), true
		},
	}
}

// Close frees the execution's engine connection and files.
func (ex *Execution) Close(ctx context.Context) {
	if ex.calls.close(); !ex.borrows {
		ex.engine.release()
	}
	ex.ReleaseFiles(ctx)
}

// ReleaseFiles lets go of what the execution has read, and keeps what it has stored.
func (ex *Execution) ReleaseFiles(ctx context.Context) {
	for _, release := range slices.Backward(ex.releases) {
		release(ctx)
	}
	ex.releases = nil
}

// Defer runs release when the execution is closed.
func (ex *Execution) Defer(release func(context.Context)) { ex.releases = append(ex.releases, release) }

// ScratchPath returns an unused local path, which is deleted when the execution is closed.
func (ex *Execution) ScratchPath() (string, error) {
	path, err := ex.Txn.ScratchPath()
	if err == nil {
		ex.Defer(func(context.Context) { _ = os.RemoveAll(path) }) // the transaction's end tries again
	}
	return path, err
}

// Notice sends the client a NOTICE.
func (ex *Execution) Notice(format string, args ...any) {
	ex.Notify(sqlerr.Notice{Severity: sqlerr.SeverityNotice, Code: sqlerr.Success, Message: fmt.Sprintf(format, args...)})
}

// Warn sends the client a WARNING.
func (ex *Execution) Warn(format string, args ...any) {
	ex.Notify(sqlerr.Notice{Severity: sqlerr.SeverityWarning, Code: sqlerr.Warning, Message: fmt.Sprintf(format, args...)})
}
