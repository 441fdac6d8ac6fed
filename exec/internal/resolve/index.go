package resolve

import (
	"context"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// IndexExpr binds a stored expression of an index over a table's columns.
func (env Env) IndexExpr(ctx context.Context, e *catalog.IndexExpr, cols []*plan.Column, predicate bool) (plan.Expr, error) {
	parsed, err := table.ParseIndexExpr(e)
	zone := time.UTC
	if err == nil && e.Zone != "" {
		zone, err = types.LoadZone(e.Zone)
	}
	if err != nil {
		return nil, err
	}
	return env.CallingOnly(e.Routines, nil).bindForIndex(ctx, parsed, table.DialectOf(e), zone, bind.NewScope(bind.Relation{Columns: cols}, nil), predicate)
}

func (env Env) bindForIndex(ctx context.Context, e ast.Expr, dialect ast.Dialect, zone *time.Location, scope *bind.Scope, predicate bool) (plan.Expr, error) {
	env.Now, env.Setting = time.Time{}, nil
	b, what := bind.New(env.forRule(dialect, zone)), indexClause(predicate)
	read := b.Expr
	if predicate {
		read = b.Condition
	}
	bound, err := read(ctx, scope, e, what)
	switch {
	case err != nil:
		return nil, err
	case plan.HasSubquery(bound):
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in %s", what).At(e.Position())
	case plan.Holds(bound, plan.IsParam):
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "cannot use a parameter in %s", what).At(e.Position())
	case plan.Volatile(bound), plan.Holds(bound, func(e plan.Expr) bool { _, isNow := e.(*plan.Now); return isNow }):
		return nil, notImmutable(e, predicate)
	case bound.Type().Kind == types.Unknown:
		return b.Cast(bound, types.Of(types.Text))
	}
	return bound, nil
}

func indexClause(predicate bool) string {
	if predicate {
		return "index predicate"
	}
	return "index expression"
}

func notImmutable(e ast.Expr, predicate bool) error {
	return sqlerr.New(sqlerr.InvalidObjectDefinition, "functions in %s must be marked IMMUTABLE", indexClause(predicate)).At(e.Position())
}

// NewIndexExpr binds what the session gives an index, and refuses it unless it means the same to everyone. zone is
// that of its constant instants, if they need one.
func (env Env) NewIndexExpr(ctx context.Context, e ast.Expr, scope *bind.Scope, predicate bool) (_ plan.Expr, zone string, _ error) {
	here, err := env.bindForIndex(ctx, e, env.Dialect, env.Zone, scope, predicate)
	if err != nil {
		return nil, "", err
	}
	stranger := env
	stranger.User, stranger.Database, stranger.Schema = "?"+env.User, "?"+env.Database, "?"+env.Schema
	stranger.SessionUser = stranger.User
	const oddOffset = 97 * 60
	there, err := stranger.bindForIndex(ctx, e, env.Dialect, time.FixedZone("+01:37", oddOffset), scope, predicate)
	if err != nil || !plan.Same(withoutInstants(Zoneless(here)), withoutInstants(Zoneless(there))) {
		return nil, "", notImmutable(e, predicate)
	}
	for _, name := range []string{"UTC", env.Zone.String()} {
		in, err := types.LoadZone(name)
		if err != nil {
			continue
		}
		if again, err := env.bindForIndex(ctx, e, env.Dialect, in, scope, predicate); err == nil && plan.Same(Zoneless(here), Zoneless(again)) {
			return here, zone, nil
		}
		zone = env.Zone.String()
	}
	return nil, "", sqlerr.Unsupported("a time without an offset in an %s, in this time zone", indexClause(predicate)).At(e.Position())
}

// Zoneless takes the zone from the casts that have no use for it, so that expressions of different sessions compare.
func Zoneless(e plan.Expr) plan.Expr {
	return plan.Rewrite(e, func(e plan.Expr) plan.Expr {
		cast, ok := e.(*plan.Cast)
		if !ok || isInstant(cast.To) != isInstant(cast.Operand.Type()) {
			return nil
		}
		plain := *cast
		plain.Operand, plain.Zone = Zoneless(cast.Operand), time.UTC
		return &plain
	})
}

func isInstant(t types.Type) bool { return table.Innermost(t).Kind == types.TimestampTZ }

func withoutInstants(e plan.Expr) plan.Expr {
	return plan.Rewrite(e, func(e plan.Expr) plan.Expr {
		if _, ok := e.(*plan.Const); ok && isInstant(e.Type()) {
			return plan.Constant(types.NullOf(e.Type()))
		}
		return nil
	})
}

// Holders returns the schemas in which the name of an index is looked for, in order.
func (n *Names) Holders(name ast.Name) ([]*catalog.Object, error) {
	if len(name) == 1 {
		return n.searched(n.path(), true), nil
	}
	schema, err := n.FindHolder(name[:len(name)-1])
	return []*catalog.Object{schema}, err
}
