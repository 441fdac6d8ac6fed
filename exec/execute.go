package exec

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"go.uber.org/zap"

	"deltad/exec/internal/progress"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/session"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// maxAttempts bounds how often a statement that is a transaction of its own is run when it loses to other engines.
const maxAttempts = 50

func (c *conn) Describe(ctx context.Context, s session.Statement, declared []types.Type) (d session.Description, err error) {
	ctx, cancel := c.deadline().apply(ctx)
	defer cancel()
	stmt := s.(*statement)
	seen := c.observe(stmt)
	defer func() {
		if err != nil { // it will not be executed
			seen.end(err)
		}
	}()
	defer c.finish(ctx, &err)
	ex := c.newExecution(ctx, stmt.openParams(declared))
	defer ex.Close(ctx)
	p, err := c.prepare(ctx, ex, stmt, run.ToDescribe)
	if seen.kind = p.of.kind; err != nil {
		return d, c.conceal(ctx, ex, err)
	}
	return descriptionOf(ex, p), nil
}

func descriptionOf(ex *run.Execution, p prepared) session.Description {
	params := bind.Params{Types: slices.Clone(ex.Params().Types)}
	params.Resolve()
	return session.Description{Params: params.Types, Columns: p.Columns}
}

func (c *conn) Execute(ctx context.Context, s session.Statement, values []types.Value, last bool, accept func([]session.Column) error) (result *session.Result, err error) {
	deadline := c.deadline()
	ctx, cancel := deadline.apply(ctx)
	defer cancel()
	stmt := s.(*statement)
	seen := c.observe(stmt)
	defer func() { seen.executed(result, err) }()
	defer c.finish(ctx, &err)
	if stmt.Params > len(values) {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", stmt.Params)
	}
	call := clientCall{stmt: stmt, last: last, accept: accept, deadline: deadline}
	if call.params, err = bind.ParamsOf(values); err != nil {
		return nil, err
	}
	alone := last && (c.tx == nil || !c.tx.explicit && !c.tx.ran)
	call.optimistic = alone
	defer func(outer *clientCall) { c.running = outer }(c.running)
	c.running = &call
	for attempt := 1; ; attempt++ {
		call.notices = nil
		result, err = c.attempt(ctx, &call)
		if call.optimistic = false; errors.Is(err, txn.ErrStale) {
			c.rollback(ctx)
			continue
		}
		seen.kind = call.ran.kind
		if err = classify(ctx, err); !alone || call.final || call.ran.has(readsClient) || attempt == maxAttempts || !sqlerr.Is(err, sqlerr.SerializationFailure) {
			c.sendNotices(&call)
			return result, err
		}
		c.rollback(ctx)
		c.db.metrics.retries.Inc()
		select {
		case <-time.After(rand.N(time.Duration(attempt) * time.Millisecond)): //nolint:gosec // jitter
		case <-ctx.Done():
			return nil, sqlerr.Canceled(ctx)
		}
	}
}

// clientCall is a client's Execute.
type clientCall struct {
	stmt     *statement
	params   bind.Params
	last     bool
	accept   func([]session.Column) error
	deadline deadline
	// optimistic is set for the first attempt of a statement that is a transaction of its own.
	optimistic bool
	// final is set once a procedure has committed or told the client something, so that it cannot run again.
	final bool

	// These are of the latest attempt, which is the one that counts.
	ran     descriptor
	notices []sqlerr.Notice
}

// maxNotices is how many wait for the end of a statement.
const maxNotices = 100_000

func (call *clientCall) notify(n sqlerr.Notice) {
	if len(call.notices) == maxNotices {
		n = sqlerr.Notice{Severity: sqlerr.SeverityWarning, Message: "the statement's further notices are left out"}
	}
	if len(call.notices) <= maxNotices {
		call.notices = append(call.notices, n)
	}
}

func (c *conn) sendNotices(call *clientCall) {
	for _, n := range call.notices {
		c.notify(n)
	}
	call.notices = nil
}

func (c *conn) attempt(ctx context.Context, call *clientCall) (_ *session.Result, err error) {
	ex := c.newExecution(ctx, call.params)
	ex.Notify, c.tx.alone, c.tx.ran, c.tx.progress = call.notify, call.last && !c.tx.ran, true, nil
	ex.Optimistic = call.optimistic
	streaming := false
	defer func() {
		if err != nil && ctx.Err() == nil { // it may come of an outdated view
			err = cmp.Or(ex.Txn.Confirm(ctx), err)
		}
		if !errors.Is(err, txn.ErrStale) {
			err = c.conceal(ctx, ex, err)
		}
		if !streaming {
			ex.Close(ctx)
		}
	}()
	p, err := c.prepare(ctx, ex, call.stmt, run.ToRun)
	if call.ran = p.of; err == nil && call.accept != nil {
		err = call.accept(p.Columns)
	}
	if err != nil {
		return nil, err
	}
	if p.Local && p.Search == nil && p.ex.WantsSpark(p.Query) {
		ex.Notice(runsLocally)
	}
	outcome, err := p.ex.Run(ctx, p.Plan)
	if err != nil {
		return nil, err
	}
	columns := p.Columns
	if outcome.Columns != nil && call.accept != nil { // the client has been told that there are no rows
		ex.Notice("the rows of a script are sent only in the simple query protocol")
		outcome = run.Outcome{Tag: "DO"}
	} else if outcome.Columns != nil {
		columns = outcome.Columns
	}
	// A write is durable before any of its result leaves. A query may still fail as it streams, so it waits for Sync.
	if call.last && ex.Writes() && !c.tx.explicit {
		p.ex.Rest()
		if err := c.commit(ctx); err != nil {
			return nil, err
		}
	}
	result := &session.Result{Tag: outcome.Tag, CountRows: outcome.CountRows, Binary: outcome.Binary, Copy: outcome.Copy}
	if outcome.Rows == nil && outcome.Stream == nil {
		return result, nil
	}
	r := &rows{c: c, tx: c.tx, ex: ex, next: outcome.Stream, deadline: call.deadline}
	if r.tx == nil {
		ctx = context.WithoutCancel(ctx)
	}
	if r.next == nil {
		if r.next, err = p.ex.EngineFor(outcome.Rows).Stream(ctx, outcome.Rows); err != nil {
			return nil, err
		}
	}
	streaming = true
	result.Columns, result.Rows = columns, r
	return result, nil
}

const runsLocally = "this statement runs on this server: Spark has no part in one of its form"

func (c *conn) newExecution(ctx context.Context, params bind.Params) *run.Execution {
	if c.tx == nil {
		c.begin()
	}
	return c.db.server.NewExecution(ctx, c, c.tx.Txn, c.settings, params)
}

// finish ends a call from the wire. It turns a panic into an error of this statement, and gives an error its SQLSTATE.
func (c *conn) finish(ctx context.Context, err *error) {
	if p := recover(); p != nil {
		stack := debug.Stack()
		if step, ok := p.(progress.Panic); ok {
			p, stack = step.Value, step.Stack
		}
		c.db.options.Logger.Error("statement panicked", zap.Any("panic", p), zap.ByteString("stack", stack))
		*err = sqlerr.New(sqlerr.InternalError, "internal error: %v", p)
	}
	if *err = classify(ctx, *err); *err != nil {
		c.Fail(ctx)
	}
	if sqlerr.Is(*err, sqlerr.SerializationFailure) || sqlerr.Is(*err, sqlerr.DeadlockDetected) {
		c.db.metrics.conflicts.Inc()
	}
	c.reportSettings()
}
