package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/jobs"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/run"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/function"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Call implements run.Session.
func (c *conn) Call(ctx context.Context, ex *run.Execution, name string, args []types.Value) (types.Value, error) {
	nothing := types.TextValue("")
	if name == "set_config" && !args[0].Null {
		set := &ast.Set{Name: args[0].Text, Local: args[2].Int != 0}
		if !args[1].Null {
			set.Values = []string{args[1].Text}
		}
		setting, err := c.change(ctx, ex, set)
		if err != nil {
			return nothing, err
		}
		return types.TextValue(c.settings.Get(setting)), nil
	}
	if name == "pg_export_snapshot" {
		id, err := c.tx.ExportSnapshot()
		return types.TextValue(id), err
	}
	if strings.HasPrefix(name, jobs.Schema+".") {
		return jobs.Call(ex, name, args)
	}
	if slices.ContainsFunc(args, func(v types.Value) bool { return v.Null }) {
		return types.Value{}, nil
	}
	switch name {
	case "pg_cancel_backend", "pg_terminate_backend":
		return c.signal(ex, int32(args[0].Int), name == "pg_terminate_backend") //nolint:gosec // it is an INT
	case function.ResetStatements:
		return nothing, c.db.statements.Reset(ex, args[0].Int, args[1].Int, args[2].Int)
	case "pg_sleep":
		select {
		case <-time.After(time.Duration(min(args[0].Float, 1e9) * float64(time.Second))):
			return nothing, nil
		case <-ctx.Done():
			return nothing, sqlerr.Canceled(ctx)
		}
	case "pg_advisory_unlock_all":
		c.unlockAll()
		return nothing, nil
	}
	return c.advisory(ctx, name, args)
}

// signal cancels or ends a session. Users may do so to those of the roles that they belong to, except admins'.
func (c *conn) signal(ex *run.Execution, pid int32, terminate bool) (types.Value, error) {
	user, found := c.db.sessions.User(pid)
	if !found {
		return types.BoolValue(false), nil
	}
	if !ex.Names.Actor().StandsFor(user) {
		if err := ex.Names.NeedAdmin("signal another user's session"); err != nil {
			return types.Value{}, err
		}
	}
	client, found := c.db.clients.Load(pid) // its own, since the caller may be a job
	return types.BoolValue(found && client.(session.Client).Signal(pid, terminate)), nil
}

// vacate waits until no session is connected to a database that is to be dropped, and under FORCE ends those that are.
func (c *conn) vacate(ctx context.Context, ex *run.Execution, stmt *ast.Drop) error {
	const patience, pause = 5 * time.Second, 20 * time.Millisecond
	o, err := ex.Names.FindCatalog(stmt.Names[0])
	if err != nil || ex.Names.Authorize(o, catalog.Owns) != nil || o.Name == catalog.DefaultCatalog {
		return nil //nolint:nilerr // DROP says what is wrong
	} else if strings.EqualFold(o.Name, c.database) {
		return sqlerr.New(sqlerr.ObjectInUse, "cannot drop the currently open database")
	}
	for start := time.Now(); ; {
		pids := c.db.sessions.ConnectedTo(o.Name)
		if len(pids) == 0 {
			return nil
		} else if time.Since(start) > patience {
			return sqlerr.New(sqlerr.ObjectInUse, "database %q is being accessed by other users", o.Name).WithHint("DROP DATABASE ... WITH (FORCE) ends their sessions.")
		}
		for i := 0; stmt.Force && i < len(pids); i++ {
			if _, err := c.signal(ex, pids[i], true); err != nil {
				return err
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return sqlerr.Canceled(ctx)
		}
	}
}

// advisory takes or frees an advisory lock. They share the table of locks, so deadlocks with tables are seen too.
func (c *conn) advisory(ctx context.Context, function string, key []types.Value) (types.Value, error) {
	name := lock.Name{Kind: lock.Advisory, Object: "advisory lock"}
	for _, part := range key {
		name.Object += fmt.Sprintf(" %d", part.Int)
	}
	name.Object += " of " + c.database
	locks, owner := &c.db.manager.Locks, &c.shared.Owner
	if function == "pg_advisory_unlock" {
		i := slices.Index(c.advisories, name)
		if i < 0 {
			c.warn(sqlerr.Warning, "you don't own a lock of type ExclusiveLock")
			return types.BoolValue(false), nil
		}
		c.advisories = slices.Delete(c.advisories, i, i+1)
		return types.BoolValue(locks.Release(owner, name, lock.Exclusive)), nil
	}
	result := types.TextValue("")
	if strings.HasPrefix(function, "pg_try_") {
		if result = types.BoolValue(locks.TryAcquire(owner, name, lock.Exclusive)); result.Int == 0 {
			return result, nil
		}
	} else if err := c.tx.Wait(ctx, name, lock.Exclusive); err != nil {
		return result, err
	}
	if strings.HasSuffix(function, "_xact_lock") {
		c.tx.ReleaseAtEnd(name, lock.Exclusive)
	} else {
		c.advisories = append(c.advisories, name)
	}
	return result, nil
}

func (c *conn) unlockAll() {
	for _, name := range c.advisories {
		c.db.manager.Locks.Release(&c.shared.Owner, name, lock.Exclusive)
	}
	c.advisories = nil
}
