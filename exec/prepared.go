package exec

import (
	"context"
	"slices"

	"deltad/exec/internal/ddl"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// keepPrepared leaves the statement with the client's connection, beside those of the protocol.
func (c *conn) keepPrepared(ctx context.Context, ex *run.Execution, stmt *ast.Prepare) error {
	kept := &statement{
		Parsed: parser.Parsed{Statement: stmt.Statement, Params: stmt.Params, Text: "EXECUTE " + parser.Quote(stmt.Name.Name, `"`)},
		source: run.Source{Tree: stmt.Statement, Length: stmt.Length},
	}
	declared := slices.Clone(stmt.Types)
	for i := range declared {
		var err error
		if declared[i], _, err = ex.Env().Binder().ResolveType(declared[i]); err != nil {
			return err
		}
	}
	child := ex.Child(ctx, kept.openParams(declared))
	defer child.Close(ctx)
	child.Notify = func(sqlerr.Notice) {}
	p, err := c.prepare(ctx, child, kept, run.ToDescribe)
	if err != nil {
		return err
	}
	return c.client.Prepare(stmt.Name.Name, kept, descriptionOf(child, p))
}

// execute finds the statement of an EXECUTE.
func (c *conn) execute(ctx context.Context, ex *run.Execution, purpose run.Purpose, stmt *ast.Execute) (*statement, *run.Execution, error) {
	kept, p, err := c.client.Prepared(stmt.Name.Name)
	if err != nil {
		return nil, nil, err
	}
	if len(stmt.Args) != len(p.Params) {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", stmt.Name.Name).
			WithDetail("Expected %d parameters but got %d.", len(p.Params), len(stmt.Args))
	}
	params, err := arguments(ctx, ex, purpose, stmt.Args, p.Params, "EXECUTE parameters")
	if err != nil {
		return nil, nil, err
	}
	other := *kept.(*statement)
	other.unseen = true
	return &other, ex.Child(ctx, params), nil
}

// arguments evaluates those that one statement gives another. Unless as is nil, they are converted to its types.
func arguments(ctx context.Context, ex *run.Execution, purpose run.Purpose, args []ast.Expr, as []types.Type, clause string) (params bind.Params, _ error) {
	if len(args) == 0 {
		return bind.ParamsOf(nil)
	}
	bound := make([]plan.Expr, len(args))
	err := ex.Bind(ctx, run.ToDescribe, func(r *resolve.Resolver) (err error) {
		b := r.Binder()
		for i, arg := range args {
			if bound[i], err = b.Expr(ctx, nil, arg, clause); err == nil && plan.HasSubquery(bound[i]) {
				err = sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in EXECUTE parameter").At(arg.Position())
			}
			if err == nil && as != nil {
				bound[i], err = b.Assign(bound[i], as[i], "parameter")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return params, err
	}
	if purpose == run.ToDescribe {
		for _, e := range bound {
			params.Types = append(params.Types, e.Type())
		}
		copy(params.Types, as)
		return params, nil
	}
	values := make([]types.Value, len(args))
	for i, e := range bound {
		if values[i], err = ex.Evaluate(ctx, e); err != nil {
			return params, err
		}
	}
	return bind.ParamsOf(values)
}

func (c *conn) deallocate(_ context.Context, _ *run.Execution, stmt *ast.Deallocate) (run.Outcome, error) {
	if stmt.Name == nil {
		return run.Outcome{Tag: "DEALLOCATE ALL"}, c.client.Deallocate("")
	}
	return run.Outcome{Tag: "DEALLOCATE"}, c.client.Deallocate(stmt.Name.Name)
}

// discard has nothing to do for plans: the session keeps none of its own, and a plan is never used stale.
func (c *conn) discard(ctx context.Context, ex *run.Execution, stmt *ast.Discard) error {
	if stmt.What == "ALL" {
		if c.tx.explicit {
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
		}
		c.closeAll()
		if err := c.client.Deallocate(""); err != nil {
			return err
		}
		c.unlockAll()
		clear(c.variables)
		c.settings = c.settings.ResetAll()
	}
	if stmt.What == "ALL" || stmt.What == "SEQUENCES" {
		*ex.Txn.Drawn() = txn.Drawn{}
	}
	if stmt.What == "ALL" || stmt.What == "TEMP" {
		return ddl.DropTemporary(ctx, ex)
	}
	return nil
}
