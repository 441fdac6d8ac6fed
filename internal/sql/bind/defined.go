package bind

import (
	"cmp"
	"context"
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// ResolveType returns a type with a meaning for each name in it, and the domain that it is, if any.
func (b *Binder) ResolveType(t types.Type) (_ types.Type, domain *types.Domain, err error) {
	switch {
	case !t.Holds(types.Type.IsUnresolved):
		return t, nil, nil
	case t.IsUnresolved() && b.env.Type == nil:
		return t, nil, UndefinedType(t.Defined.Written)
	case t.IsUnresolved():
		return b.env.Type(t.Defined.Written)
	}
	part := func(t types.Type) types.Type {
		resolved, domain, failure := b.ResolveType(t)
		if domain != nil {
			failure = sqlerr.Unsupported("domain %s within another type", domain.Name)
		}
		err = cmp.Or(err, failure)
		return resolved
	}
	if t.Key != nil {
		t.Key = new(part(*t.Key))
	}
	if t.Elem != nil {
		t.Elem = new(part(*t.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = part(f.Type)
	}
	return t, nil, err
}

// UndefinedType is the error for a name that no type has.
func UndefinedType(name []string) error { return types.Undefined(name) }

// DomainViolation is one way in which a value can break a domain.
type DomainViolation struct {
	When  plan.Expr
	Error *sqlerr.Error
}

// DomainViolations binds the rules of a domain over a column that has the type under it.
func (b *Binder) DomainViolations(ctx context.Context, d *types.Domain, value *plan.Column) (all []DomainViolation, _ error) {
	if d.NotNull {
		all = append(all, DomainViolation{
			&plan.IsNull{Operand: plan.RefTo(value)}, sqlerr.New(sqlerr.NotNullViolation, "domain %s does not allow null values", d.Name),
		})
	}
	env := b.env
	env.Dialect, env.Params, env.Variable = ast.Postgres, &Params{}, nil
	named := &plan.Column{Name: "value", Type: value.Type}
	for _, check := range d.Checks {
		parsed, err := parser.ParseExpr(check.Condition, ast.Postgres)
		if err != nil {
			return nil, err
		}
		holds, err := New(env).Condition(ctx, NewScope(Relation{Columns: []*plan.Column{named}}, nil), parsed, "CHECK")
		if err != nil {
			return nil, err
		} else if plan.HasSubquery(holds) {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in check constraint")
		}
		holds = plan.Rewrite(holds, func(e plan.Expr) plan.Expr {
			if ref, ok := e.(*plan.Ref); ok && ref.Column == named {
				return plan.RefTo(value)
			}
			return nil
		})
		violation := sqlerr.New(sqlerr.CheckViolation, "value for domain %s violates check constraint %q", d.Name, check.Name)
		violation.Constraint = check.Name
		all = append(all, DomainViolation{&plan.Not{Operand: holds}, violation})
	}
	return all, nil
}

// definedCast binds a cast to a type that has a name of the user's in it.
func (s *site) definedCast(e *ast.Cast) (plan.Expr, error) {
	to, domain, err := s.ResolveType(e.Type)
	if n, elem := e.Type.Dimensions(); err != nil && elem.IsUnresolved() && s.env.Row != nil {
		if row, failure := s.env.Row(s.ctx, elem.Defined.Written); row != nil || failure != nil {
			if err = failure; err == nil && n == 0 {
				to = *row
			} else if err == nil {
				to = types.ArrayOf(*row).WithDimensions(n)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	resolved := *e
	if resolved.Type = to; domain == nil {
		return s.cast(&resolved)
	}
	resolved.SecondDigits = domain.SecondDigits
	converted, err := s.cast(&resolved)
	if err != nil {
		return nil, err
	}
	return s.inDomain(converted, domain, e.Try)
}

// inDomain checks a value of the type under a domain. With try one that breaks it becomes NULL.
func (s *site) inDomain(converted plan.Expr, domain *types.Domain, try bool) (plan.Expr, error) {
	value := &plan.Column{Type: converted.Type()}
	violations, err := s.DomainViolations(s.ctx, domain, value)
	if violations == nil {
		return converted, err
	}
	checked := &plan.Case{Else: plan.RefTo(value)}
	for _, v := range violations {
		var result plan.Expr = &plan.Raise{Error: v.Error, As: value.Type}
		if try {
			result = plan.Constant(types.NullOf(value.Type))
		}
		checked.Whens = append(checked.Whens, plan.When{Condition: v.When, Result: result})
	}
	return &plan.Let{Column: value, Value: converted, Body: checked}, nil
}
