package ddl

import (
	"context"
	"errors"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// CreateDomain runs CREATE DOMAIN.
func CreateDomain(ctx context.Context, ex *run.Execution, stmt *ast.CreateDomain) error {
	value := stmt.Value
	t := &catalog.Type{Base: stmt.Base, NotNull: value.NotNull}
	base, _, err := ex.Env().Binder().ResolveType(value.Type)
	if err != nil {
		return err
	} else if base.Holds(isRecord) {
		return sqlerr.Unsupported("a domain over a composite type")
	}
	if value.Type.IsUnresolved() {
		over, _ := ex.Names.FindType(resolve.NameFrom(value.Type.Defined.Written...)) // found above
		t.Over = over.ID
	} else if base.Holds(types.Type.IsEnum) {
		return sqlerr.Unsupported("a domain over an array of an enum")
	}
	d := domain{ex, stmt.Name.Last().Name, table.PostgresRules.Settle(base), t, new([]catalog.ID)}
	if value.Default != nil {
		if err := d.setDefault(ctx, value.Default, value.Text); err != nil {
			return err
		}
	}
	for _, c := range stmt.Checks {
		if _, err := d.addCheck(ctx, c); err != nil {
			return err
		}
	}
	return createType(ex, stmt.Name, t, *d.calls...)
}

// domain is one that is being defined.
type domain struct {
	ex   *run.Execution
	name string
	base types.Type
	*catalog.Type
	// calls collects the functions that its rules call.
	calls *[]catalog.ID
}

func (d domain) binder() *bind.Binder {
	return d.ex.Env().Calling(noteCalls(d.ex, d.calls, "")).RuleBinder(ast.Postgres)
}

func (d domain) setDefault(ctx context.Context, e ast.Expr, text string) error {
	b := d.binder()
	bound, err := b.Expr(ctx, nil, e, "DEFAULT expressions")
	if err == nil {
		bound, err = b.Assign(bound, d.base, d.name)
	}
	constant, _ := bound.(*plan.Const)
	d.Default = spellDefault(e, text, d.base, constant)
	return err
}

func (d domain) findCheck(name string) int {
	return slices.IndexFunc(d.Checks, func(c catalog.DomainCheck) bool { return strings.EqualFold(c.Name, name) })
}

func (d domain) addCheck(ctx context.Context, c ast.Constraint) (name string, err error) {
	if c.Kind != ast.Check {
		return "", sqlerr.New(sqlerr.SyntaxError, "keys are not possible for domains").At(c.Position())
	}
	name = madeName(table.PostgresRules, []string{d.name, "check"}, func(name string) bool { return d.findCheck(name) >= 0 })
	if c.Name != nil {
		if name = c.Name.Name; d.findCheck(name) >= 0 {
			return "", sqlerr.New(sqlerr.DuplicateObject, "constraint %q for domain %q already exists", name, d.name)
		}
	}
	d.Checks = append(d.Checks, catalog.DomainCheck{Name: name, Condition: c.Text, NotValid: c.NotValid})
	rule := &types.Domain{Checks: []types.DomainCheck{{Name: name, Condition: c.Text}}}
	_, err = d.binder().DomainViolations(ctx, rule, &plan.Column{Type: d.base})
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Position = c.Check.Position()
	}
	return name, err
}

// AlterDomain runs ALTER DOMAIN.
func AlterDomain(ctx context.Context, ex *run.Execution, stmt *ast.AlterDomain) error {
	o, err := findLocked(ctx, ex, ast.DomainObject, stmt.Name)
	if err == nil {
		err = checkKind(o, ast.DomainObject)
	}
	if err != nil {
		return err
	}
	d := domain{ex: ex, name: o.Name, Type: new(*o.Type), calls: new(slices.Clone(o.Needs))}
	d.Checks = slices.Clone(d.Checks)
	if d.base, _, err = resolve.TypeOf(ex.Txn.Catalog(), o); err != nil {
		return err
	}
	validate, err := d.do(ctx, stmt.Action)
	if err == nil && len(*d.calls) > len(o.Needs) {
		err = ex.Txn.ChangeCatalog(catalog.SetNeeds{ID: o.ID, Needs: *d.calls})
	}
	if err != nil {
		return err
	}
	return typeChange{of: o, change: catalog.Alter{ID: o.ID, Type: d.Type}, check: func(a *alteration, column int) error {
		if validate == nil {
			return nil
		}
		return a.validateDomain(ctx, column, *validate)
	}}.make(ctx, ex)
}

// do returns the name of the CHECK that the stored values must pass, which is empty for NOT NULL, or else nil.
func (d domain) do(ctx context.Context, action ast.AlterAction) (validate *string, _ error) {
	missing := func(name ast.Ident) error {
		return sqlerr.New(sqlerr.UndefinedObject, "constraint %q of domain %q does not exist", name.Name, d.name)
	}
	switch action := action.(type) {
	case *ast.AlterColumn:
		if action.NotNull != nil {
			d.NotNull = *action.NotNull
			return new(""), nil
		} else if d.Default = ""; action.SetDefault != nil {
			return nil, d.setDefault(ctx, action.SetDefault, action.DefaultText)
		}
	case *ast.AddConstraint:
		name, err := d.addCheck(ctx, action.Constraint)
		if action.Constraint.NotValid {
			return nil, err
		}
		return &name, err
	case *ast.DropConstraint:
		i := d.findCheck(action.Name.Name)
		if i < 0 {
			return nil, skipIf(d.ex, action.IfExists, missing(action.Name))
		}
		d.Checks = slices.Delete(d.Checks, i, i+1)
	case *ast.ValidateConstraint:
		i := d.findCheck(action.Name.Name)
		if i < 0 {
			return nil, missing(action.Name)
		}
		d.Checks[i].NotValid = false
		return &d.Checks[i].Name, nil
	case *ast.RenameConstraint:
		i := d.findCheck(action.Name.Name)
		if i < 0 {
			return nil, missing(action.Name)
		} else if d.findCheck(action.To.Name) >= 0 {
			return nil, sqlerr.New(sqlerr.DuplicateObject, "constraint %q for domain %s already exists", action.To.Name, d.name)
		}
		d.Checks[i].Name = action.To.Name
	default:
		return nil, sqlerr.Unsupported("this form of ALTER DOMAIN")
	}
	return nil, nil
}

// validateDomain looks for a value of a column that breaks one rule of its domain.
func (a *alteration) validateDomain(ctx context.Context, column int, rule string) error {
	source := a.target.Read()
	violations, err := a.target.DomainViolations(ctx, column, source.Columns())
	i := slices.IndexFunc(violations, func(v bind.DomainViolation) bool { return v.Error.Constraint == rule })
	if i < 0 {
		return err
	}
	if n, err := a.ex.Count(ctx, plan.First(&plan.Filter{Input: source.Scan, Condition: violations[i].When})); n == 0 {
		return err
	}
	what := "values that violate the new constraint"
	if rule == "" {
		what = "null values"
	}
	return sqlerr.New(violations[i].Error.Code, "column %q of table %q contains %s", a.target.Columns[column].Name, a.target.ShortName(), what)
}
