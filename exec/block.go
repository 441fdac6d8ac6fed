package exec

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// The statements that begin and end transaction blocks, and those that only work inside one.

func (c *conn) beginBlock(_ context.Context, _ *run.Execution, stmt *ast.Begin) (run.Outcome, error) {
	outcome := run.Outcome{Tag: "BEGIN"}
	if stmt.Start {
		outcome.Tag = "START TRANSACTION"
	}
	if c.tx.explicit {
		c.warn(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress")
	}
	c.tx.explicit = true
	return outcome, c.setModes(stmt.Modes, settings.Isolation, settings.ReadOnly)
}

// ending is a COMMIT or a ROLLBACK.
type ending struct{ commit, chain bool }

func (c *conn) endBlock(ctx context.Context, _ *run.Execution, end ending) (run.Outcome, error) {
	if end.chain {
		if err := c.needBlock("AND CHAIN"); err != nil {
			return run.Outcome{}, err
		}
	} else if !c.tx.explicit {
		c.warn(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress")
	}
	modes := ast.TransactionModes{Isolation: c.settings.IsolationLevel(settings.Isolation), ReadOnly: new(c.settings.Bool(settings.ReadOnly))}
	outcome := run.Outcome{Tag: "COMMIT"}
	if !end.commit || c.tx.failed {
		outcome.Tag = "ROLLBACK"
		c.rollback(ctx)
	} else if err := c.commit(ctx); err != nil {
		return outcome, err
	}
	if !end.chain {
		return outcome, nil
	}
	c.client.ClosePortal("") // the server sees no end of the block
	c.begin()
	c.tx.explicit = true
	return outcome, c.setModes(modes, settings.Isolation, settings.ReadOnly)
}

func (c *conn) savepoint(_ context.Context, _ *run.Execution, stmt *ast.Savepoint) error {
	c.tx.savepointsMade++
	c.tx.savepoints = append(c.tx.savepoints, savepoint{stmt.Name.Name, c.tx.savepointsMade, c.tx.Savepoint(), c.settings})
	return c.needBlock("SAVEPOINT")
}

func (c *conn) release(_ context.Context, _ *run.Execution, stmt *ast.Release) error {
	i, err := c.findSavepoint("RELEASE SAVEPOINT", stmt.Name)
	if err == nil { // READ ONLY ends with the savepoint in which it was set
		c.settings = c.settings.With(settings.ReadOnly, c.tx.savepoints[i].settings.Get(settings.ReadOnly), true)
		c.tx.savepoints = c.tx.savepoints[:i]
	}
	return err
}

func (c *conn) needBlock(what string) error {
	if !c.tx.explicit {
		return sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", what)
	}
	return nil
}

func (c *conn) findSavepoint(what string, name ast.Ident) (int, error) {
	if err := c.needBlock(what); err != nil {
		return 0, err
	}
	for i, p := range slices.Backward(c.tx.savepoints) {
		if p.name == name.Name {
			return i, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidSavepointSpecification, "savepoint %q does not exist", name.Name)
}

func (c *conn) rollbackTo(_ context.Context, _ *run.Execution, stmt *ast.RollbackTo) error {
	i, err := c.findSavepoint("ROLLBACK TO SAVEPOINT", stmt.Name)
	if err != nil {
		return err
	}
	p := c.tx.savepoints[i]
	c.tx.savepoints, c.tx.failed, c.settings = c.tx.savepoints[:i+1], false, p.settings
	c.closeCursors(func(cur *cursor) bool { return cur.tx == c.tx && cur.savepoints >= p.number })
	c.client.ClosePortalsSince(p.number)
	return c.tx.RollbackTo(p.staged)
}

func (c *conn) setConstraints(ctx context.Context, ex *run.Execution, stmt *ast.SetConstraints) error {
	if c.tx.alone && !c.tx.explicit {
		c.warn(sqlerr.NoActiveSQLTransaction, "SET CONSTRAINTS can only be used in transaction blocks")
	}
	return write.SetConstraints(ctx, ex, stmt)
}

func (c *conn) lockTables(ctx context.Context, ex *run.Execution, stmt *ast.Lock) error {
	if err := c.needBlock("LOCK TABLE"); err != nil && c.tx.alone {
		return err
	}
	if !c.tx.HasRead() {
		defer c.tx.ForgetReads() // as in PostgreSQL, the snapshot comes after the wait
	}
	if err := ex.Start(ctx); err != nil {
		return err
	}
	for _, name := range stmt.Tables {
		var err error
		if mode, locks := tableModes[stmt.Mode]; locks {
			_, err = ex.TableIn(ctx, name, catalog.MayUpdate, mode, stmt.Wait)
		} else {
			_, err = ex.Outline(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var tableModes = map[ast.TableLock]lock.Mode{ast.LockExclusive: lock.Exclusive, ast.LockShare: lock.Share, ast.LockRows: lock.Intent}
