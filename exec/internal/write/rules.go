package write

import (
	"context"
	"errors"
	"slices"

	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// rule binds a stored expression over the given columns, which may be none, as a value of type t.
// It has Spark's meaning, since other engines evaluate it too.
func (d *Definition) rule(ctx context.Context, b *bind.Binder, what, text string, cols []*plan.Column, as types.Type) (plan.Expr, error) {
	e, err := d.bindRule(ctx, b, table.ParseRule, what, text, cols, as)
	return e, d.unevaluable(what, text, err)
}

func (d *Definition) unevaluable(what, text string, err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "cannot write to table %s: cannot evaluate %s (%s): %v", d.name, what, text, err)
}

func (d *Definition) bindRule(
	ctx context.Context, b *bind.Binder, parse func(string) (ast.Expr, error), what, text string, cols []*plan.Column, as types.Type,
) (plan.Expr, error) {
	parsed, err := parse(text)
	if err != nil {
		return nil, err
	}
	e, err := b.Expr(ctx, bind.NewScope(bind.Relation{Name: []string{d.ShortName()}, Columns: cols}, nil), parsed, what)
	switch {
	case err != nil:
		return nil, err
	case plan.HasSubquery(e):
		return nil, errors.New("it holds a subquery")
	case e.Type().IsString() && !as.IsString():
		return b.Cast(e, as) // Spark has a UUID or a JSON value as a string
	}
	return b.Assign(e, as, what)
}

// Constraint binds a CHECK constraint.
func (d *Definition) Constraint(ctx context.Context, c table.Check, cols []*plan.Column) (plan.Expr, error) {
	if c.IsOwn() {
		what := "CHECK constraint " + c.Name
		e, err := d.bindRule(ctx, d.env().OwnBinder(), table.ParseWritten, what, c.Postgres, cols, types.Of(types.Bool))
		if err != nil {
			return nil, d.unevaluable(what, c.Postgres, err)
		}
		return &plan.Compare{Op: plan.Distinct, Left: e, Right: plan.Constant(types.BoolValue(false))}, nil
	}
	b := d.env().RuleBinder(ast.Spark) // Spark takes wall clocks apart by way of instants, which is exact only in UTC
	if c.Zoned {
		b = d.env().DefaultBinder(ast.Spark, d.Rules)
	}
	return d.rule(ctx, b, "CHECK constraint "+c.Name, c.Stored, cols, types.Of(types.Bool))
}

// Generated binds the expression of a generated column.
func (d *Definition) Generated(ctx context.Context, column int, cols []*plan.Column) (plan.Expr, error) {
	c := d.Columns[column]
	e, err := d.rule(ctx, d.env().RuleBinder(ast.Spark), "generated column "+c.Name, c.Generation(), cols, c.SQL)
	if err != nil {
		return nil, err
	}
	return d.roundTimes(e, c.SecondDigits())
}

// defaultOf returns what a column holds when a row leaves it out and nothing is generated for it.
func (d *Definition) defaultOf(ctx context.Context, c table.Column) (plan.Expr, error) {
	if c.Default() == "" {
		return d.ownDefault(ctx, c)
	}
	what, text, dialect, parse := "the default of column "+c.Name, c.Default(), ast.Spark, table.ParseRule
	if written := c.Written(); written.Computed {
		text, dialect, parse = written.Postgres, ast.Postgres, table.ParseWritten
	}
	e, err := d.bindRule(ctx, d.env().DefaultBinder(dialect, d.Rules), parse, what, text, nil, c.SQL)
	return e, d.unevaluable(what, text, err)
}

// ownDefault is defaultOf for a column that has none for other engines.
func (d *Definition) ownDefault(ctx context.Context, c table.Column) (plan.Expr, error) {
	var text string
	if _, numbered := c.Numbering(); c.Written().IsOwn() {
		text = c.Written().Postgres
	} else if domain := c.Domain(); domain != nil && !numbered && c.Generation() == "" {
		text = domain.Default
	}
	if text == "" {
		return plan.Constant(types.NullOf(c.SQL)), nil
	}
	what := "the default of column " + c.Name
	e, err := d.bindRule(ctx, d.env().OwnBinder(), table.ParseWritten, what, text, nil, c.SQL)
	return e, d.unevaluable(what, text, err)
}

// DomainViolations binds the rules of a column's domain, if it has one.
func (d *Definition) DomainViolations(ctx context.Context, column int, cols []*plan.Column) ([]bind.DomainViolation, error) {
	if domain := d.Columns[column].Domain(); domain != nil {
		return d.env().OwnBinder().DomainViolations(ctx, domain, cols[column])
	}
	return nil, nil
}

// Violates returns the condition on which a stored CHECK fails, which it also does when it is NULL.
func Violates(check plan.Expr) plan.Expr {
	return &plan.Compare{Op: plan.Distinct, Left: check, Right: plan.Constant(types.BoolValue(true))}
}

// Uses returns those of cols that e reads.
func Uses(e plan.Expr, cols []*plan.Column) []*plan.Column {
	used := map[*plan.Column]bool{}
	plan.WalkAll(e, func(e plan.Expr) {
		if ref, ok := e.(*plan.Ref); ok {
			used[ref.Column] = true
		}
	})
	return slices.DeleteFunc(slices.Clone(cols), func(c *plan.Column) bool { return !used[c] })
}

// CheckRules fails if a write could not evaluate one of the table's stored expressions.
func (d *Definition) CheckRules(ctx context.Context) error {
	if len(d.Columns) == 0 {
		return nil
	}
	for _, key := range d.Keys {
		if _, err := d.BindKey(ctx, key, d.NewColumns()); err != nil {
			return err
		}
	}
	_, err := d.Bind(ctx, Rows{Input: plan.OneRow(), Variants: []Variant{d.NewVariant(nil)}})
	return err
}
