package exec

import (
	"context"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

func (c *conn) setTransaction(_ context.Context, _ *run.Execution, stmt *ast.SetTransaction) error {
	if stmt.Session {
		return c.setModes(stmt.Modes, settings.DefaultIsolation, settings.DefaultReadOnly)
	}
	if c.tx.alone && !c.tx.explicit {
		c.warn(sqlerr.NoActiveSQLTransaction, "SET TRANSACTION can only be used in transaction blocks")
	}
	return c.setModes(stmt.Modes, settings.Isolation, settings.ReadOnly)
}

func (c *conn) setSnapshot(ctx context.Context, ex *run.Execution, stmt *ast.SetSnapshot) error {
	if c.tx.HasRead() {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	} else if c.settings.IsolationLevel(settings.Isolation) < ast.RepeatableRead {
		return sqlerr.New(sqlerr.FeatureNotSupported, "a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ")
	}
	if err := ex.Start(ctx); err != nil {
		return err
	}
	return c.tx.ImportSnapshot(stmt.ID)
}

func (c *conn) set(ctx context.Context, ex *run.Execution, stmt *ast.Set) error {
	if stmt.Name == "" {
		c.resetAll()
		return nil
	}
	if name := strings.TrimPrefix(strings.ToLower(stmt.Name), "system."); strings.HasPrefix(name, "session.") && c.variables[name[len("session."):]] != nil {
		return sqlerr.New(sqlerr.SyntaxError, "%s is a variable, not a setting", stmt.Name).WithHint("Use SET VAR.")
	}
	if stmt.Local && c.tx.alone && !c.tx.explicit {
		c.warn(sqlerr.NoActiveSQLTransaction, "SET LOCAL can only be used in transaction blocks")
	}
	_, err := c.change(ctx, ex, stmt)
	return err
}

func (c *conn) change(ctx context.Context, ex *run.Execution, stmt *ast.Set) (*settings.Setting, error) {
	if setting, _ := c.settings.Find(stmt.Name); setting == settings.Role || setting == settings.User {
		return setting, c.assume(ctx, ex, setting, stmt)
	}
	next, setting, err := c.settings.SetNamed(stmt.Name, stmt.Values, stmt.Local)
	if err != nil {
		return nil, err
	}
	if setting == settings.ReplicationRole && next.IsReplica() && !next.Bool(settings.IsAdmin) {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set parameter %q", setting.Name)
	}
	if setting.Tuning && !stmt.Reset {
		ex.Notice("%s tunes another engine and has no effect here", setting.Name)
	}
	return setting, c.adopt(next)
}

func (c *conn) setModes(modes ast.TransactionModes, isolation, readOnly *settings.Setting) error {
	next := c.settings
	if modes.Isolation != 0 {
		next = next.With(isolation, settings.IsolationName(modes.Isolation), false)
	}
	if modes.ReadOnly != nil {
		next = next.With(readOnly, settings.OnOff(*modes.ReadOnly), false)
	}
	return c.adopt(next)
}

// adopt takes on new settings, unless they would change what the transaction has promised so far.
func (c *conn) adopt(next settings.Values) error {
	if err := c.db.checkEngine(next); err != nil {
		return err
	}
	switch {
	case !c.tx.HasRead():
	case next.Get(settings.Isolation) != c.settings.Get(settings.Isolation):
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	case c.settings.Bool(settings.ReadOnly) && !next.Bool(settings.ReadOnly):
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "transaction read-write mode must be set before any query")
	}
	c.settings = next
	return nil
}

func (c *conn) use(_ context.Context, ex *run.Execution, stmt *ast.Use) error {
	find := ex.Names.FindCatalog
	if stmt.Kind == ast.SchemaObject {
		find = ex.Names.FindHolder
	}
	o, err := find(stmt.Name)
	if err == nil {
		err = ex.Names.Authorize(o, catalog.MayUse)
	}
	if err != nil {
		return err
	}
	path := append(ex.Txn.Catalog().Path(o.ID), catalog.DefaultSchema)
	c.settings = c.settings.With(settings.Catalog, path[0], false).With(settings.SearchPath, parser.Quote(path[1], `"`), false)
	return nil
}
