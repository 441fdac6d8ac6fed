package dml

import (
	"context"
	"slices"
	"strings"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// conflictTarget is what stands between ON CONFLICT and DO, over the proposed row.
type conflictTarget struct {
	parts []plan.Expr
	where plan.Expr
}

func (u *upsert) bindTarget(ctx context.Context, clause *ast.OnConflict) (t conflictTarget, err error) {
	relation, err := u.seen(ctx, &plan.Values{Cols: u.pipeline.Columns}, u.pipeline.Columns)
	if err != nil {
		return t, err
	}
	scope, origins := bind.NewScope(relation, u.name.Alias), write.OriginsOf(relation.Node)
	for _, column := range clause.Columns {
		i, err := u.column(column, 0)
		if err != nil {
			return t, err
		}
		t.parts = append(t.parts, plan.RefTo(u.pipeline.Columns[i]))
	}
	for _, e := range clause.Exprs {
		part, err := u.b.Expr(ctx, scope, e, "index expression")
		if err != nil {
			return t, err
		}
		t.parts = append(t.parts, spelledOut(part, origins))
	}
	if clause.Predicate != nil {
		t.where, err = u.b.Condition(ctx, scope, clause.Predicate, "index predicate")
	}
	if t.where != nil && err == nil {
		t.where = spelledOut(t.where, origins)
	}
	return t, err
}

// spelledOut returns an expression over the columns of views as one over those of their table.
func spelledOut(e plan.Expr, origins write.Origins) plan.Expr {
	return plan.Rewrite(e, func(e plan.Expr) plan.Expr {
		if ref, ok := e.(*plan.Ref); ok && origins[ref.Column] != nil {
			return spelledOut(origins[ref.Column], origins)
		}
		return nil
	})
}

// isOpen reports whether the target has parameters without values, so that it cannot be told yet which keys it means.
func (t conflictTarget) isOpen() bool {
	return slices.ContainsFunc(append(slices.Clip(t.parts), t.where), func(e plan.Expr) bool { return e != nil && plan.Holds(e, plan.IsParam) })
}

// infers reports whether a key has just the target's parts, in any order, and covers all rows that its WHERE picks.
func (t conflictTarget) infers(key *write.BoundKey) bool {
	return within(t.parts, key.Parts) && within(key.Parts, t.parts) && covers(key.Where, t.where)
}

func within(some, all []plan.Expr) bool {
	return !slices.ContainsFunc(some, func(e plan.Expr) bool {
		return !slices.ContainsFunc(all, func(other plan.Expr) bool { return plan.Same(resolve.Zoneless(e), resolve.Zoneless(other)) })
	})
}

// covers reports whether a predicate picks all the rows that another does. Nil picks all.
func covers(wide, narrow plan.Expr) bool {
	return wide == nil || narrow != nil && plan.Implies(resolve.Zoneless(narrow), resolve.Zoneless(wide))
}

// subsumes reports whether rows that conflict on other do so on key too.
func subsumes(key, other *write.BoundKey) bool {
	return conflictTarget{other.Parts, other.Where}.infers(key) && (key.NullsNotDistinct || !other.NullsNotDistinct)
}

// findKeys picks the keys whose conflicts the clause is about.
func (u *upsert) findKeys(ctx context.Context, clause *ast.OnConflict) error {
	target, err := u.bindTarget(ctx, clause)
	if err != nil {
		return err
	}
	open := target.isOpen()
	if open {
		u.r.NeedCustomPlan() // this plan then serves only to describe the statement
	}
	for _, key := range u.target.Keys {
		if !key.Enforced || key.Refers() || clause.Constraint != nil && !strings.EqualFold(key.Name, clause.Constraint.Name) {
			continue
		}
		bound, err := u.target.BindKey(ctx, key, u.pipeline.Columns)
		if err != nil {
			return err
		}
		if (target.parts == nil || open || target.infers(bound)) &&
			!slices.ContainsFunc(u.arbiters, func(other *write.BoundKey) bool { return subsumes(other, bound) }) {
			u.arbiters = append(slices.DeleteFunc(u.arbiters, func(other *write.BoundKey) bool { return subsumes(bound, other) }), bound)
		}
	}
	for _, key := range u.arbiters {
		u.keys = append(u.keys, key.Key)
	}
	switch {
	case clause.Constraint != nil && (u.keys == nil || !u.keys[0].IsPlain()):
		return sqlerr.New(sqlerr.UndefinedObject, "constraint %q for table %q does not exist", clause.Constraint.Name, u.target.ShortName())
	case u.keys == nil && target.parts != nil:
		return sqlerr.New(sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	case len(u.keys) > 1 && clause.Set != nil && !open:
		return sqlerr.Unsupported("ON CONFLICT DO UPDATE with a target that means both %s and %s", u.keys[0].Name, u.keys[1].Name).
			WithHint("Give a WHERE that fits only one of them.")
	}
	return nil
}
