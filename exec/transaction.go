package exec

import (
	"context"
	"slices"

	"deltad/exec/internal/ddl"
	"deltad/exec/internal/progress"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/session"
	"deltad/internal/sql/bind"
)

// transaction is a session's transaction. Without BEGIN it is implicit, and lasts until the client's next Sync.
type transaction struct {
	*txn.Txn
	explicit, failed bool
	// ran is set once a statement has been executed, as opposed to described.
	ran bool
	// alone is set while the only statement of an implicit transaction runs.
	alone          bool
	before         settings.Values
	savepoints     []savepoint
	savepointsMade int
	// progress is that of the latest statement.
	progress *progress.Reporter
}

type savepoint struct {
	name     string
	number   int
	staged   txn.Savepoint
	settings settings.Values
}

func (c *conn) begin() {
	c.tx = &transaction{Txn: c.db.manager.Begin(&c.shared), before: c.settings}
	c.settings = c.settings.StartTransaction()
	c.activity.BeginTransaction(c.tx.Started)
}

// commit ends the transaction, whether or not it succeeds.
func (c *conn) commit(ctx context.Context) error {
	if c.tx == nil {
		return nil
	}
	c.closeCursors(func(cur *cursor) bool { return !cur.declare.Hold })
	err := c.checkDeferred(ctx)
	if err == nil {
		err = c.coalesce(ctx)
	}
	if err == nil && !c.login.Trusted {
		err = c.tx.DependOnRole(c.user, c.login.RoleID)
	}
	if err == nil && c.tx.progress.Used() { // moving its files into a bucket takes time too
		err = c.tx.progress.During("committing", func() error { return c.tx.Commit(ctx) })
	} else if err == nil {
		err = c.tx.Commit(ctx)
	}
	if err != nil {
		c.rollback(ctx)
		return err
	}
	c.tx, c.settings = nil, c.settings.EndTransaction()
	return nil
}

func (c *conn) checkDeferred(ctx context.Context) error {
	if len(c.tx.Deferred()) == 0 {
		return nil
	}
	ex := c.newExecution(ctx, bind.Params{})
	ex.Notify = c.notify
	defer ex.Close(ctx)
	return c.conceal(ctx, ex, write.CheckDeferred(ctx, ex, func(txn.Constraint) bool { return true }))
}

func needsCoalescing(tb *txn.Table) bool { return tb.Writes() > 1 || tb.IsAddressed() }

// coalesce makes one change of what several statements did to a table.
func (c *conn) coalesce(ctx context.Context) error {
	if c.tx.TempSchema() == nil && !slices.ContainsFunc(c.tx.Written(), needsCoalescing) {
		return nil
	}
	ex := c.newExecution(ctx, bind.Params{})
	ex.Notify = c.notify
	defer ex.Close(ctx)
	if err := ddl.BeforeCommit(ctx, ex); err != nil {
		return err
	}
	for _, tb := range c.tx.Written() {
		if !needsCoalescing(tb) {
			continue
		}
		if err := tb.Settle(ctx); err != nil {
			return err
		}
		target, err := write.NewTarget(ex, tb)
		if err == nil {
			err = target.CompleteFeed(ctx)
		}
		if err == nil {
			err = target.PurgeMarks(ctx)
		}
		if err == nil {
			err = target.Coalesce(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) rollback(ctx context.Context) {
	if c.tx != nil {
		c.closeCursors(func(cur *cursor) bool { return cur.tx == c.tx })
		c.tx.Rollback(ctx)
		c.tx, c.settings = nil, c.tx.before
	}
}

func (c *conn) Sync(ctx context.Context) (err error) {
	// As in PostgreSQL, a session is active until it tells its client that it is ready.
	defer func() { c.activity.Rest(c.Status(), c.settings) }()
	defer c.finish(ctx, &err)
	if c.tx != nil && !c.tx.explicit {
		return c.commit(ctx)
	}
	return nil
}

func (c *conn) Fail(ctx context.Context) {
	switch {
	case c.tx == nil:
	case !c.tx.explicit:
		c.rollback(ctx)
		c.reportSettings()
	case len(c.tx.savepoints) == 0:
		// Nothing can save the transaction, so other writers need not wait for the client to end it.
		c.tx.Rollback(ctx)
		c.tx.failed = true
	default:
		// As in PostgreSQL, others need not wait for what the client can only roll back. If this fails, so will that.
		_ = c.tx.RollbackTo(c.tx.savepoints[len(c.tx.savepoints)-1].staged)
		c.tx.failed = true
	}
}

func (c *conn) Status() session.Status {
	switch {
	case c.tx == nil || !c.tx.explicit:
		return session.Idle
	case c.tx.failed:
		return session.Failed
	}
	return session.InTransaction
}

func (c *conn) Savepoints() int {
	if c.tx == nil {
		return 0
	}
	return c.tx.savepointsMade
}
