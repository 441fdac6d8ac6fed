// Package procedure runs the routines that are not inlined: those in PL/pgSQL, Databricks' scripts, and functions of several
// statements. It keeps the variables and follows the control flow. Every statement and expression goes to the session.
package procedure

import (
	"context"
	"slices"
	"strconv"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/memo"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	// MaxDepth is how many routines may be running within each other.
	MaxDepth = 1000
	// cacheSize bounds the estimated bytes of the bodies that are kept parsed.
	cacheSize = 16 << 20
)

// Session is what routines need of the session that they run in.
type Session interface {
	// Within starts an execution in the transaction and under the settings that the session has now.
	Within(ctx context.Context, caller *run.Execution, params bind.Params, nesting run.Nesting) *run.Execution
	// Settings returns those.
	Settings() settings.Values
	// Dispatch runs a statement. The execution that it returns has the rows, and ends with ex.
	Dispatch(ctx context.Context, ex *run.Execution, stmt ast.Statement, source run.Source) (*run.Execution, []session.Column, run.Outcome, error)
	// Shown returns an error of an execution as its user may see it.
	Shown(ctx context.Context, ex *run.Execution, err error) *sqlerr.Error
	// Enter takes on the rights and the settings of a routine, until leave is called.
	Enter(ctx context.Context, caller *run.Execution, routine *catalog.Object) (leave func(), _ error)
	// Mark sets a savepoint.
	Mark() (rollBack func() error)
	// Finish ends the transaction and starts the next.
	Finish(ctx context.Context, how ast.Finish) error
	// SendNotices sends those that wait for the end of the client's statement.
	SendNotices()
	// SetVariable changes one of the session's own.
	SetVariable(ctx context.Context, ex *run.Execution, name ast.Ident, v types.Value) error
	// CursorName returns one that is not in use.
	CursorName() string
}

// Interpreter runs the routines of all sessions.
type Interpreter struct {
	bodies *memo.Cache[bodyKey, *body]
}

type bodyKey struct {
	routine *catalog.Routine
	name    string
}

// body is a routine that has been read.
type body struct {
	program *ast.Program
	// typed is nil if the types depend on other objects.
	typed *bind.Routine
	// title names it in the context of an error.
	title string
}

// New returns an interpreter.
func New() *Interpreter { return &Interpreter{memo.NewCache[bodyKey, *body](cacheSize)} }

func (in *Interpreter) read(ctx context.Context, ex *run.Execution, o *catalog.Object) (b *body, typed *bind.Routine, err error) {
	key, r := bodyKey{o.Routine, o.Name}, o.Routine
	if b, _ = in.bodies.Get(key); b != nil && b.typed != nil {
		return b, b.typed, nil
	}
	if typed, err = ex.Names.Typed(ctx, o); err != nil || b != nil {
		return b, typed, err
	}
	b = &body{title: "PL/pgSQL function " + ex.Names.Signature(o.Name, r)}
	if r.IsSQL() {
		b.title = "SQL function " + strconv.Quote(o.Name)
	} else if r.Language == catalog.Script {
		b.title = "procedure " + o.Name
	}
	if b.program, err = resolve.ProgramOf(o); err != nil {
		return nil, nil, within(err, "compilation of "+b.title)
	}
	if r.ReturnsOf == catalog.Root && !slices.ContainsFunc(r.Params, func(p catalog.Param) bool { return p.Of != catalog.Root }) {
		b.typed = typed
	}
	in.bodies.Put(key, b, (len(r.Body)+1)*resolve.BytesPerCharacter)
	return b, typed, nil
}

// Invoke does the work of run.Execution.Invoke.
func (in *Interpreter) Invoke(ctx context.Context, s Session, ex *run.Execution, call run.Invocation) (types.Value, error) {
	f, err := in.invoke(ctx, s, ex, call, run.Nesting{})
	if err != nil {
		return types.Value{}, err
	}
	return f.result, nil
}

func (in *Interpreter) invoke(ctx context.Context, s Session, ex *run.Execution, call run.Invocation, nesting run.Nesting) (*frame, error) {
	r := call.Routine.Routine
	if r.Strict && slices.ContainsFunc(call.Args, func(v types.Value) bool { return v.Null }) {
		return &frame{result: types.Value{Type: call.Result, Null: !r.Set}}, nil
	} else if r.Returns == "trigger" && call.Trigger == nil {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "trigger functions can only be called as triggers")
	}
	b, typed, err := in.read(ctx, ex, call.Routine)
	if err != nil {
		return nil, err
	}
	nesting.Steady = r.Volatility != "v" && !r.Procedure
	nesting.MayCommit = nesting.MayCommit && !r.Definer && len(r.Settings) == 0 && !r.IsSQL()
	if call.Trigger != nil {
		nesting.Tables = call.Trigger.Transitions
	}
	f, err := newFrame(s, ex, b, nesting)
	if err != nil {
		return nil, err
	}
	leave, err := s.Enter(ctx, ex, call.Routine)
	if err != nil {
		return nil, err
	}
	defer leave()
	f.routine, f.returns, f.result = typed, call.Result, types.Value{Type: call.Result, Null: !r.Set}
	if r.Set {
		f.returns = *call.Result.Elem
	}
	if err := f.takeArguments(ctx, call.Args, r.IsSQL()); err != nil {
		return nil, within(err, b.title+" while storing call arguments into local variables")
	}
	if r.IsSQL() {
		return f, f.runStatements(ctx)
	} else if call.Trigger != nil {
		f.takeFiring(call.Trigger)
	}
	return f, f.runBody(ctx)
}

// Do runs DO or a script. MayCommit tells that the statement is a transaction of its own.
func Do(ctx context.Context, s Session, ex *run.Execution, stmt *ast.Do, mayCommit bool) (run.Outcome, error) {
	b := &body{program: stmt.Program, title: "PL/pgSQL function inline_code_block"}
	if stmt.Program.Script {
		b.title = "script"
	}
	f, err := newFrame(s, ex, b, nestingOf(ex, mayCommit))
	if err != nil {
		return run.Outcome{}, err
	}
	f.routine, f.variables[0] = &bind.Routine{Procedure: true}, flag()
	if err := f.runBody(ctx); err != nil {
		return run.Outcome{}, err
	}
	return f.shownOr(run.Outcome{Tag: "DO"}), nil
}

// nestingOf returns that of the statements in a procedure or DO.
func nestingOf(ex *run.Execution, mayCommit bool) run.Nesting {
	if outer := ex.Nesting; outer.Depth > 0 {
		return run.Nesting{MayCommit: outer.MayCommit, Direct: outer.Direct}
	}
	return run.Nesting{MayCommit: mayCommit, Direct: true}
}
