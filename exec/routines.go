package exec

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/procedure"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// routineHost is a session as a procedure.Session.
type routineHost struct{ *conn }

// Invoke implements run.Session.
func (c *conn) Invoke(ctx context.Context, ex *run.Execution, call run.Invocation) (types.Value, error) {
	return c.db.interpreter.Invoke(ctx, routineHost{c}, ex, call)
}

// ownsTransaction reports whether the running statement is a transaction of its own, which a procedure may then end.
func (c *conn) ownsTransaction() bool { return c.tx.alone && !c.tx.explicit }

// inBlock reports whether a statement is a part of a larger transaction for certain.
func (c *conn) inBlock(ex *run.Execution) bool {
	return c.tx.explicit || ex.Nesting.Depth > 0 && !ex.Nesting.MayCommit
}

func (c *conn) do(ctx context.Context, ex *run.Execution, stmt *ast.Do) (run.Outcome, error) {
	if !stmt.Program.Script && c.settings.SQLDialect() != ast.Postgres {
		before := c.settings
		c.settings = before.With(settings.Dialect, ast.Postgres.String(), true)
		defer func() { c.settings = c.settings.WithLocalOf(settings.Dialect, before) }()
	}
	return procedure.Do(ctx, routineHost{c}, ex, stmt, c.ownsTransaction())
}

// hostOf is a procedure.Host. A plan may not keep the session that has bound it.
func hostOf(ex *run.Execution) (*procedure.Interpreter, procedure.Session, bool) {
	c, _ := ex.Session().(*conn)
	return c.db.interpreter, routineHost{c}, c.ownsTransaction()
}

func (h routineHost) Within(ctx context.Context, caller *run.Execution, params bind.Params, nesting run.Nesting) *run.Execution {
	values := h.settings
	if !nesting.Direct && values.Get(settings.TxnAppID) != "" {
		values = values.With(settings.TxnAppID, "", true).With(settings.TxnVersion, "", true) // those stand for the client's whole statement
	}
	return caller.Nested(ctx, h.conn, h.tx.Txn, values, params, nesting)
}

func (h routineHost) Settings() settings.Values { return h.settings }

func (h routineHost) Dispatch(ctx context.Context, ex *run.Execution, tree ast.Statement, source run.Source) (*run.Execution, []session.Column, run.Outcome, error) {
	h.tx.alone = false
	p, err := h.prepare(ctx, ex, &statement{Parsed: parser.Parsed{Statement: tree}, source: source}, run.ToRun)
	if err != nil {
		return ex, nil, run.Outcome{}, err
	}
	outcome, err := p.ex.Run(ctx, p.Plan)
	return p.ex, p.Columns, outcome, err
}

func (h routineHost) Shown(ctx context.Context, ex *run.Execution, err error) *sqlerr.Error {
	shown, _ := errors.AsType[*sqlerr.Error](h.conceal(ctx, ex, err))
	if errors.Is(err, txn.ErrStale) {
		shown.Cause = err
	}
	return shown
}

// Enter changes only the settings that last until the end of the transaction, so that a plain SET in the routine outlasts it.
func (h routineHost) Enter(_ context.Context, caller *run.Execution, o *catalog.Object) (leave func(), err error) {
	c, r := h.conn, o.Routine
	before, definer, next := c.settings, c.definer, c.settings
	defer func() {
		if err != nil {
			c.definer = definer
		}
	}()
	var changed []*settings.Setting
	set := func(s *settings.Setting, value string) {
		if next.Get(s) != value {
			next, changed = next.With(s, value, true), append(changed, s)
		}
	}
	if user := caller.Names.User(); user != next.CurrentUser() { // as in a refresh, which is its owner's
		c.definer = new(caller.Names.Login)
		set(settings.Role, user)
		set(settings.IsAdmin, settings.OnOff(caller.Names.Actor().Admin))
	}
	set(settings.Dialect, resolve.RoutineDialect(r).String())
	paths := c.boundPaths
	if r.IsBound() || r.Databricks {
		paths++
		path := make([]string, len(r.SearchPath))
		for i, schema := range r.SearchPath {
			path[i] = parser.Quote(schema, `"`)
		}
		set(settings.Catalog, r.Catalog)
		set(settings.SearchPath, strings.Join(path, ", "))
	}
	for _, clause := range r.Settings {
		var s *settings.Setting
		if next, s, err = next.SetNamed(clause.Name, clause.Values, true); err != nil {
			return nil, err
		} else if s == settings.Role || s == settings.User || s == settings.ReplicationRole || s == settings.Isolation || s == settings.ReadOnly {
			return nil, sqlerr.Unsupported("a routine that sets %s", s.Name)
		}
		changed = append(changed, s)
	}
	if r.Definer && r.Databricks && !r.Procedure && !caller.Txn.IsTemporary(o) && o.Owner != caller.Names.User() {
		return nil, sqlerr.Unsupported("calling function %s of another user where it cannot be inlined", o.Name) // current_user would be the owner
	} else if r.Definer && !caller.Txn.IsTemporary(o) {
		// An owner that is no role made the routine while every login was an admin.
		role := caller.Txn.Catalog().Role(o.Owner)
		if c.definer = (&resolve.Login{Trusted: role == nil}); role != nil {
			c.definer.RoleID = role.ID
		}
		set(settings.Role, cmp.Or(o.Owner, settings.NoRole))
		set(settings.IsAdmin, settings.OnOff(role == nil || role.Admin))
	}
	outerPaths := c.boundPaths
	c.settings, c.boundPaths = next, paths
	return func() {
		c.definer, c.boundPaths = definer, outerPaths
		for _, s := range changed {
			c.settings = c.settings.WithLocalOf(s, before)
		}
	}, nil
}

func (h routineHost) Mark() (rollBack func() error) {
	c, tx := h.conn, h.tx
	tx.savepointsMade++
	p := savepoint{number: tx.savepointsMade, staged: tx.Savepoint(), settings: c.settings}
	return func() error {
		if c.tx != tx { // all that is left is the work of the statement that has failed
			return h.Finish(context.Background(), ast.Finish{})
		}
		c.settings = p.settings
		c.closeCursors(func(cur *cursor) bool { return cur.tx == tx && cur.savepoints >= p.number && !cur.declare.Hold })
		return tx.RollbackTo(p.staged)
	}
}

func (h routineHost) Finish(ctx context.Context, how ast.Finish) (err error) {
	c, before := h.conn, h.settings
	h.SendNotices()
	if how.Commit {
		err = c.commit(ctx)
	} else {
		for _, cur := range c.cursors { // those of the loops that go on
			if cur.declare.Hold {
				cur.tx = nil
			}
		}
		c.rollback(ctx)
	}
	c.begin()
	c.tx.ran = true
	kept := []*settings.Setting{settings.Dialect, settings.Catalog}
	if h.boundPaths > 0 {
		kept = append(kept, settings.SearchPath)
	}
	if how.Chain {
		kept = append(kept, settings.Isolation, settings.ReadOnly)
	}
	for _, s := range kept {
		c.settings = c.settings.WithLocalOf(s, before)
	}
	return err
}

func (h routineHost) SendNotices() {
	if call := h.running; call != nil {
		call.final = true
		h.sendNotices(call)
	}
}

func (h routineHost) SetVariable(ctx context.Context, ex *run.Execution, name ast.Ident, v types.Value) error {
	targets, err := h.variables.find(name)
	if err != nil {
		return err
	}
	return assign(ctx, ex, targets, run.RowsOf([]*plan.Column{{Name: name.Name, Type: v.Type}}, [][]types.Value{{v}}))
}

func (h routineHost) CursorName() string {
	for {
		h.unnamedCursors++
		if name := "<unnamed portal " + strconv.Itoa(h.unnamedCursors) + ">"; h.cursors[name] == nil {
			return name
		}
	}
}
