package exec

import (
	"context"
	"slices"

	"deltad/exec/internal/ddl"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// preparedStatement is what PREPARE keeps. Like those of the protocol, it outlives transactions.
type preparedStatement struct {
	stmt   ast.Statement
	params []types.Type
}

func noPrepared(name ast.Ident) error {
	return sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name.Name)
}

func (c *conn) preparePrepare(stmt *ast.Prepare) *run.Prepared {
	return run.Command("PREPARE", func(ctx context.Context) error {
		if _, exists := c.prepared[stmt.Name.Name]; exists {
			return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", stmt.Name.Name)
		}
		params, _, err := c.describe(ctx, stmt.Statement, stmt.Params, stmt.Types)
		if err == nil {
			c.prepared[stmt.Name.Name] = preparedStatement{stmt.Statement, params}
		}
		return err
	})
}

// unwrap returns the statement that an EXECUTE stands for, or else the statement itself.
func (c *conn) unwrap(stmt ast.Statement) ast.Statement {
	if execute, ok := stmt.(*ast.Execute); ok && c.prepared[execute.Name.Name].stmt != nil {
		return c.prepared[execute.Name.Name].stmt
	}
	return stmt
}

func (c *conn) prepareExecute(ctx context.Context, st *run.Statement, stmt *ast.Execute) (*run.Prepared, error) {
	p, ok := c.prepared[stmt.Name.Name]
	if !ok {
		return nil, noPrepared(stmt.Name)
	}
	if len(stmt.Args) != len(p.params) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", stmt.Name.Name).
			WithDetail("Expected %d parameters but got %d.", len(p.params), len(stmt.Args))
	}
	b, params := st.Binder(), &bind.Params{Types: slices.Clone(p.params)}
	for i, arg := range stmt.Args {
		e, err := b.Expr(ctx, nil, arg, "EXECUTE parameters")
		if err == nil && plan.HasSubquery(e) {
			err = sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in EXECUTE parameter").At(arg.Position())
		}
		if err == nil {
			e, err = b.Assign(e, p.params[i], "parameter")
		}
		if err != nil {
			return nil, err
		}
		if !st.Describing {
			v, err := st.Evaluate(ctx, e)
			if err != nil {
				return nil, err
			}
			params.Values = append(params.Values, v)
		}
	}
	outer := st.Params
	defer func() { st.Params = outer }()
	st.Params = params
	prepared, err := c.prepare(ctx, st, p.stmt)
	return prepared, withoutPosition(err)
}

func (c *conn) deallocate(stmt *ast.Deallocate) *run.Prepared {
	if stmt.Name == nil {
		return run.Command("DEALLOCATE ALL", func(context.Context) error {
			clear(c.prepared)
			c.client.Deallocate("")
			return nil
		})
	}
	return run.Command("DEALLOCATE", func(context.Context) error {
		if _, ok := c.prepared[stmt.Name.Name]; !ok && !c.client.Deallocate(stmt.Name.Name) {
			return noPrepared(*stmt.Name)
		}
		delete(c.prepared, stmt.Name.Name)
		return nil
	})
}

// discard has nothing to do for plans and sequences, since the session keeps none.
func (c *conn) discard(st *run.Statement, stmt *ast.Discard) *run.Prepared {
	return run.Command("DISCARD "+stmt.What, func(context.Context) error {
		if stmt.What == "ALL" {
			if c.tx.explicit {
				return sqlerr.New(sqlerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
			}
			c.closeCursors(func(*cursor) bool { return true })
			clear(c.prepared)
			c.client.Deallocate("")
			c.unlockAll()
			c.settings = c.settings.ResetAll()
		}
		if stmt.What == "ALL" || stmt.What == "TEMP" {
			return ddl.DropTemporary(st)
		}
		return nil
	})
}
