package exec

import (
	"cmp"
	"context"
	"slices"

	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

// textOf evaluates the text of EXECUTE IMMEDIATE or IDENTIFIER. It runs no query, since what kind of statement they
// make must be known before a transaction starts.
func (c *conn) textOf(e ast.Expr, using []ast.SelectItem) (string, error) {
	switch e := e.(type) {
	case *ast.Literal:
		if e.Kind == ast.StringLiteral {
			return e.Text, nil
		}
	case *ast.Param:
		if e.Index <= len(using) {
			return c.textOf(using[e.Index-1].Expr, nil)
		}
	case *ast.ColumnRef:
		name := ast.VariableName(e.Name)
		v, ok := c.variables.value(name.String())
		if !ok {
			return "", sqlerr.New(sqlerr.UndefinedObject, "variable %q does not exist", name)
		}
		if v.Null || !v.Type.IsString() {
			return "", sqlerr.New(sqlerr.DatatypeMismatch, "variable %q must hold a string", name)
		}
		return v.Text, nil
	case *ast.Binary:
		if e.Op == "||" {
			left, err := c.textOf(e.Left, using)
			right, other := c.textOf(e.Right, using)
			return left + right, cmp.Or(err, other)
		}
	}
	return "", sqlerr.Unsupported("making a name or a statement of anything but strings, variables and ||").WithHint("Compute it with SET VAR.")
}

// resolveIdentifiers parses a statement that has a computed IDENTIFIER.
func (c *conn) resolveIdentifiers(ctx context.Context, ex *run.Execution, _ run.Purpose, stmt *ast.Unresolved) (*statement, *run.Execution, error) {
	resolved, err := c.resolve(stmt, nil)
	if err != nil {
		return nil, nil, err
	}
	return &statement{Parsed: parser.Parsed{Statement: resolved}, own: true, unseen: true}, ex.Child(ctx, ex.Params()), nil
}

func (c *conn) resolve(stmt *ast.Unresolved, using []ast.SelectItem) (ast.Statement, error) {
	resolved, err := parser.Resolve(stmt, c.settings.SQLDialect(), func(e ast.Expr) (string, error) { return c.textOf(e, using) })
	return resolved, withoutPosition(err)
}

// executeImmediate parses the statement of an EXECUTE IMMEDIATE.
func (c *conn) executeImmediate(ctx context.Context, ex *run.Execution, purpose run.Purpose, immediate *ast.ExecuteImmediate) (*statement, *run.Execution, error) {
	stmt, err := c.parseImmediate(immediate)
	if err != nil {
		return nil, nil, err
	}
	if c.descriptorOf(stmt).has(outermost) {
		return nil, nil, sqlerr.Unsupported("EXECUTE IMMEDIATE of EXECUTE, EXPLAIN, PREPARE or the control of transactions")
	}
	if immediate.Into != nil {
		query, ok := stmt.(*ast.Query)
		if !ok {
			return nil, nil, sqlerr.New(sqlerr.SyntaxError, "INTO takes a query")
		}
		stmt = &ast.SetVariables{Names: immediate.Into, Query: query}
	}
	args := make([]ast.Expr, len(immediate.Using))
	for i, arg := range immediate.Using {
		args[i] = arg.Expr
	}
	params, err := arguments(ctx, ex, purpose, args, nil, "USING")
	if err != nil {
		return nil, nil, err
	}
	return &statement{Parsed: parser.Parsed{Statement: stmt}, unseen: true}, ex.Child(ctx, params), nil
}

func (c *conn) parseImmediate(immediate *ast.ExecuteImmediate) (ast.Statement, error) {
	text, err := c.textOf(immediate.Text, nil)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(immediate.Using))
	for i, arg := range immediate.Using {
		if ref, ok := arg.Expr.(*ast.ColumnRef); arg.Alias != nil {
			names[i] = arg.Alias.Name
		} else if ok {
			names[i] = ref.Name.Last().Name
		}
		if arg.Alias != nil && slices.Contains(names[:i], names[i]) {
			return nil, sqlerr.New(sqlerr.DuplicateAlias, "parameter %q is given twice", names[i]).At(arg.Alias.Position())
		}
	}
	stmt, err := parser.ParseImmediate(text, c.settings.SQLDialect(), names)
	if unresolved, ok := stmt.(*ast.Unresolved); ok && err == nil {
		return c.resolve(unresolved, immediate.Using)
	}
	return stmt, withoutPosition(err)
}
