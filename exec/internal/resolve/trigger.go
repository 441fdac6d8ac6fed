package resolve

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// When is the condition of a trigger, over columns of its own.
type When struct {
	Holds    plan.Expr
	Old, New []*plan.Column
}

// When binds the condition of a trigger on a relation with some columns. Like the text of a view, it goes on meaning what
// it did to its author.
func (r *Resolver) When(ctx context.Context, on *catalog.Object, c *catalog.TriggerCondition, columns []*plan.Column) (When, error) {
	text := &catalog.Object{Parent: on.Parent, Kind: catalog.KindView, Name: on.Name, Needs: c.Needs, View: &catalog.View{
		Dialect: c.Dialect, Catalog: c.Catalog, SearchPath: c.SearchPath, Invoker: true,
	}}
	return bindWhen(ctx, (&Resolver{binding: r.binding, view: text, depth: r.depth + 2}).textEnv(), c, columns)
}

// NewWhen is When for its author. It gives the condition its Needs.
func (r *Resolver) NewWhen(ctx context.Context, c *catalog.TriggerCondition, columns []*plan.Column) (When, error) {
	env := r.textEnv()
	env.Params, env.Variable = nil, nil
	w, err := bindWhen(ctx, env, c, columns)
	c.Needs = r.NamedTypes()
	return w, err
}

func bindWhen(ctx context.Context, env bind.Env, c *catalog.TriggerCondition, columns []*plan.Column) (w When, _ error) {
	env.Catalog = noTables("trigger WHEN condition")
	parsed, err := parser.ParseExpr(c.SQL, env.Dialect)
	if err != nil {
		return w, err
	}
	for _, column := range columns {
		w.Old, w.New = append(w.Old, &plan.Column{Name: column.Name, Type: column.Type}), append(w.New, &plan.Column{Name: column.Name, Type: column.Type})
	}
	scope := bind.NewScope(bind.Relation{Name: []string{"old"}, Columns: w.Old}, nil).Join(bind.NewScope(bind.Relation{Name: []string{"new"}, Columns: w.New}, nil))
	if w.Holds, err = bind.New(env).Condition(ctx, scope, parsed, "trigger WHEN conditions"); err != nil {
		return w, withoutPosition(err)
	}
	return w, nil
}

// noTables is the catalog of an expression that may have no subquery. It says what that is.
type noTables string

func (what noTables) Relation(ctx context.Context, _ *ast.TableName) (bind.Relation, error) {
	_, err := what.Report(ctx, nil)
	return bind.Relation{}, err
}

func (what noTables) Report(context.Context, ast.Report) (plan.Node, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in %s", what)
}

// Triggered returns the entry in the catalog of a table that the statement writes, or nil. The plan then rests on its
// triggers, even if the table was named by its path.
func (r *Resolver) Triggered(t *Table) *catalog.Object {
	o := r.root.Txn.Catalog().Get(t.ID)
	if o != nil && !slices.ContainsFunc(r.result.lookups, func(l lookup) bool { return l.object == o }) {
		r.find(r.root.NameOf(o), 0)
	}
	return o
}
