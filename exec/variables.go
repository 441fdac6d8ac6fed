package exec

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// variable is one of Spark's session variables. As there, a rollback does not touch it.
type variable struct {
	value types.Value
	// fallback is its DEFAULT, or nil.
	fallback ast.Expr
}

// variables are kept by their names in lower case.
type variables map[string]*variable

// Variables implements run.Session.
func (c *conn) Variables() func(name string) (types.Value, bool) {
	if len(c.variables) == 0 {
		return nil
	}
	return c.variables.value
}

func (v variables) value(name string) (types.Value, bool) {
	if found := v[strings.ToLower(name)]; found != nil {
		return found.value, true
	}
	return types.Value{}, false
}

func (v variables) find(names ...ast.Ident) (found []*variable, _ error) {
	for _, name := range names {
		one := v[strings.ToLower(name.Name)]
		if one == nil {
			return nil, sqlerr.New(sqlerr.UndefinedObject, "variable %q does not exist", name.Name).At(name.Position())
		}
		if slices.Contains(found, one) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "multiple assignments to variable %q", name.Name).At(name.Position())
		}
		found = append(found, one)
	}
	return found, nil
}

func (v variables) declare(ctx context.Context, ex *run.Execution, stmt *ast.DeclareVariable) error {
	key := strings.ToLower(stmt.Name.Name)
	if v[key] != nil && !stmt.OrReplace {
		return sqlerr.New(sqlerr.DuplicateObject, "variable %q already exists", stmt.Name.Name).WithHint("DECLARE OR REPLACE replaces it.")
	}
	declared := &variable{fallback: stmt.Default}
	var want []types.Type
	if stmt.Type != nil {
		t, _, err := ex.Env().Binder().ResolveType(*stmt.Type)
		if err != nil {
			return err
		}
		want = []types.Type{t}
	}
	node, err := bindSource(ctx, ex, selectOf(declared.initial()), want)
	if err != nil {
		return err
	}
	subqueries := false
	plan.WalkNodeExprs(node, func(e plan.Expr) { subqueries = subqueries || plan.HasSubquery(e) })
	if subqueries {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in DEFAULT expression").WithHint("SET VAR takes one.")
	}
	declared.value.Type = append(want, node.Columns()[0].Type)[0]
	if err = assign(ctx, ex, []*variable{declared}, node); err == nil {
		v[key] = declared
	}
	return err
}

func (v *variable) initial() ast.Expr {
	if v.fallback == nil {
		return &ast.Literal{Kind: ast.NullLiteral}
	}
	return v.fallback
}

func selectOf(values ...ast.Expr) *ast.Query {
	body := &ast.Select{}
	for _, value := range values {
		body.Items = append(body.Items, ast.SelectItem{Expr: value})
	}
	return &ast.Query{Body: body}
}

func (v variables) set(ctx context.Context, ex *run.Execution, stmt *ast.SetVariables) error {
	targets, err := v.find(stmt.Names...)
	if err != nil {
		return err
	}
	query, want := cmp.Or(stmt.Query, selectOf(stmt.Values...)), make([]types.Type, len(targets))
	for i, target := range targets {
		want[i] = target.value.Type
	}
	column := &ast.ColumnRef{Name: ast.Name{{Name: "default"}}} // a column of that name wins
	node, err := bindSource(ctx, ex, withDefaults(query, targets, func(*variable) ast.Expr { return column }), want)
	if sqlerr.Is(err, sqlerr.UndefinedColumn) {
		node, err = bindSource(ctx, ex, withDefaults(query, targets, (*variable).initial), want)
	}
	if err != nil {
		return err
	}
	return assign(ctx, ex, targets, node)
}

func bindSource(ctx context.Context, ex *run.Execution, query *ast.Query, want []types.Type) (node plan.Node, _ error) {
	err := ex.Bind(ctx, run.ToRun, func(r *resolve.Resolver) (err error) {
		node, err = r.Binder().Source(ctx, query, want)
		return err
	})
	return node, err
}

// withDefaults returns a query in whose select list, or one row of VALUES, each DEFAULT is what meaning gives for its variable.
func withDefaults(q *ast.Query, targets []*variable, meaning func(*variable) ast.Expr) *ast.Query {
	body, ok := q.Body.(*ast.Select)
	if values, isValues := q.Body.(*ast.Values); isValues && len(values.Rows) == 1 && q.OrderBy == nil {
		body, ok = selectOf(values.Rows[0]...).Body.(*ast.Select)
	}
	if !ok {
		return q
	}
	query, changed := *q, *body
	query.Body, changed.Items = &changed, slices.Clone(body.Items)
	for i, item := range changed.Items {
		if _, isDefault := item.Expr.(*ast.Default); isDefault && i < len(targets) {
			changed.Items[i].Expr = meaning(targets[i])
		}
	}
	return &query
}

// assign gives variables the one row of a query, or NULL if it has none.
func assign(ctx context.Context, ex *run.Execution, targets []*variable, query plan.Node) error {
	columns, b := query.Columns(), ex.Env().Binder()
	if len(columns) != len(targets) {
		return sqlerr.New(sqlerr.SyntaxError, "%d values cannot be assigned to %d variables", len(columns), len(targets))
	}
	converted := &plan.Project{Input: &plan.Limit{Input: query, Count: plan.Constant(types.BigIntValue(2))}}
	for i, c := range columns {
		e, err := b.Assign(plan.RefTo(c), targets[i].value.Type, c.Name)
		if err != nil {
			return err
		}
		converted.Outputs = append(converted.Outputs, plan.Computed(c.Name, e))
	}
	rows, err := ex.All(ctx, converted)
	if err != nil {
		return err
	}
	if len(rows) > 1 {
		return sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a query that sets variables")
	}
	for i, target := range targets {
		t := converted.Outputs[i].Column.Type
		if target.value = types.NullOf(t); len(rows) == 1 && !rows[0][i].Null {
			target.value = rows[0][i]
		}
	}
	return nil
}

func (v variables) drop(_ context.Context, _ *run.Execution, stmt *ast.DropVariable) error {
	if _, err := v.find(stmt.Name); err != nil && !stmt.IfExists {
		return err
	}
	delete(v, strings.ToLower(stmt.Name.Name))
	return nil
}
