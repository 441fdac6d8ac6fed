package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const maxEffectRows = 1000

// applyEffects runs the calls in a query's select list that act on the session, once for each row, and returns the
// query with their results. The printer refuses such a call anywhere else.
func (c *conn) applyEffects(ctx context.Context, st *run.Statement, n plan.Node) (plan.Node, error) {
	project, ok := n.(*plan.Project)
	if !ok {
		return n, nil
	}
	input, err := c.applyEffects(ctx, st, project.Input)
	if err != nil {
		return nil, err
	}
	var calls []*plan.Call
	var arguments []plan.Output
	results := run.NewResult(slices.Clone(input.Columns())...)
	outputs := slices.Clone(project.Outputs)
	for i, o := range outputs {
		if o.Expr == nil {
			continue
		}
		outputs[i].Expr = plan.Rewrite(o.Expr, func(e plan.Expr) plan.Expr {
			if _, conditional := e.(*plan.Case); conditional {
				return e
			}
			call, ok := e.(*plan.Call)
			if !ok || !call.Server {
				return nil
			}
			for _, arg := range call.Args {
				arguments = append(arguments, run.Computed("argument", arg))
			}
			result := &plan.Column{Name: call.Name, Type: call.Result}
			calls, results.Cols = append(calls, call), append(results.Cols, result)
			return run.Ref(result)
		})
	}
	if calls == nil {
		return &plan.Project{Input: input, Outputs: outputs}, nil
	}
	arguments = append(arguments, run.Computed("present", run.Const(types.BoolValue(true))))
	rows, err := st.All(ctx, &plan.Limit{Input: plan.Extend(input, arguments...), Count: run.Const(types.BigIntValue(maxEffectRows + 1))})
	if err != nil {
		return nil, err
	}
	if len(rows) > maxEffectRows {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "%s can be called for at most %d rows", calls[0].Name, maxEffectRows)
	}
	for _, row := range rows {
		values, args := slices.Clone(row[:len(input.Columns())]), row[len(input.Columns()):]
		for _, call := range calls {
			v, err := c.effect(ctx, st, call.Name, args[:len(call.Args)])
			if err != nil {
				return nil, err
			}
			values, args = append(values, v), args[len(call.Args):]
		}
		results.Add(values...)
	}
	return &plan.Project{Input: results.Node(), Outputs: outputs}, nil
}

func (c *conn) effect(ctx context.Context, st *run.Statement, name string, args []types.Value) (types.Value, error) {
	nothing := types.TextValue("")
	if name == "set_config" && !args[0].Null {
		set := &ast.Set{Name: args[0].Text, Local: args[2].Int != 0}
		if !args[1].Null {
			set.Values = []string{args[1].Text}
		}
		setting, err := c.change(st, set)
		if err != nil {
			return nothing, err
		}
		return types.TextValue(c.settings.Get(setting)), nil
	}
	if slices.ContainsFunc(args, func(v types.Value) bool { return v.Null }) {
		return types.Value{}, nil
	}
	switch name {
	case "pg_cancel_backend", "pg_terminate_backend":
		return c.signal(st, int32(args[0].Int), name == "pg_terminate_backend") //nolint:gosec // it is an INT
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
func (c *conn) signal(st *run.Statement, pid int32, terminate bool) (types.Value, error) {
	user, found := c.db.sessions.User(pid)
	if !found {
		return types.BoolValue(false), nil
	}
	if !st.Actor().StandsFor(user) {
		if err := st.NeedAdmin("signal another user's session"); err != nil {
			return types.Value{}, err
		}
	}
	return types.BoolValue(c.client.Signal(pid, terminate)), nil
}

// advisory takes or frees an advisory lock. They share the table of locks, so deadlocks with tables are seen too.
func (c *conn) advisory(ctx context.Context, function string, key []types.Value) (types.Value, error) {
	name := "advisory lock"
	for _, part := range key {
		name += fmt.Sprintf(" %d", part.Int)
	}
	name += " of " + c.database
	locks, owner := &c.db.manager.Locks, &c.shared.Owner
	if function == "pg_advisory_unlock" {
		i := slices.Index(c.advisories, name)
		if i < 0 {
			c.warn(sqlerr.Warning, "you don't own a lock of type ExclusiveLock")
			return types.BoolValue(false), nil
		}
		c.advisories = slices.Delete(c.advisories, i, i+1)
		return types.BoolValue(locks.Release(owner, name)), nil
	}
	result := types.TextValue("")
	if strings.HasPrefix(function, "pg_try_") {
		if result = types.BoolValue(locks.TryAcquire(owner, name)); result.Int == 0 {
			return result, nil
		}
	} else if err := c.tx.Wait(ctx, name); err != nil {
		return result, err
	}
	if strings.HasSuffix(function, "_xact_lock") {
		c.tx.ReleaseAtEnd(name)
	} else {
		c.advisories = append(c.advisories, name)
	}
	return result, nil
}

func (c *conn) unlockAll() {
	for _, name := range c.advisories {
		c.db.manager.Locks.Release(&c.shared.Owner, name)
	}
	c.advisories = nil
}
