package write

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// failure is a rule that a row can break.
type failure struct {
	when plan.Expr
	err  *sqlerr.Error
	// show lists the columns whose values follow the message.
	show []*plan.Column
}

// guard returns value, or raises the first failure that applies to a row that is written.
func (p *Pipeline) guard(value plan.Expr, failures []failure) plan.Expr {
	guarded := &plan.Case{Else: value}
	if p.Written != nil {
		guarded.Whens = []plan.When{{Condition: &plan.Not{Operand: plan.RefTo(p.Written)}, Result: value}}
	}
	for _, f := range failures {
		f.err.Table = p.d.ShortName()
		raise := &plan.Raise{Error: f.err, As: value.Type()}
		if p.d.hidesColumns() {
			f.show = nil
		}
		for _, c := range f.show {
			raise.Values = append(raise.Values, plan.Constant(types.TextValue("\n - "+c.Name+" : ")), plan.RefTo(c))
		}
		guarded.Whens = append(guarded.Whens, plan.When{Condition: f.when, Result: raise})
	}
	return guarded
}

func (p *Pipeline) failures(ctx context.Context, cols []*plan.Column, only []int) ([]failure, error) {
	c := checker{d: p.d, cols: cols}
	for i, column := range p.d.Columns {
		if only != nil && !slices.Contains(only, i) {
			continue
		}
		violations, err := p.d.DomainViolations(ctx, i, cols)
		if err != nil {
			return nil, err
		}
		for _, v := range violations {
			c.failures = append(c.failures, failure{when: v.When, err: v.Error})
		}
		if err := c.field(ctx, column.Field, column.Name, plan.RefTo(cols[i])); err != nil {
			return nil, err
		}
		if column.Generation() == "" || !p.cells[i].supplied {
			continue
		}
		e, err := p.d.Generated(ctx, i, cols)
		if err != nil {
			return nil, err
		}
		same := &plan.Compare{Op: plan.NotDistinct, Left: plan.RefTo(cols[i]), Right: e}
		c.check("Generated Column", table.QuoteName(column.Name)+" <=> "+column.Generation(), same).Column = column.Name
	}
	if only != nil {
		return c.failures, nil
	}
	for _, check := range table.Checks(p.d.Snapshot.Metadata()) {
		e, err := p.d.Constraint(ctx, check, cols)
		if err != nil {
			return nil, err
		}
		c.check(check.Name, check.Shown(), e).Hint = p.d.Rules.NullHint()
	}
	return c.failures, nil
}

// checker collects the failures of one row.
type checker struct {
	d        *Definition
	cols     []*plan.Column
	failures []failure
}

func (c *checker) add(when plan.Expr, column string, code sqlerr.Code, format string) {
	err := sqlerr.New(code, format, column)
	err.Column = column
	c.failures = append(c.failures, failure{when: when, err: err})
}

func (c *checker) check(name, text string, holds plan.Expr) *sqlerr.Error {
	err := sqlerr.New(sqlerr.CheckViolation,
		"[DELTA_VIOLATE_CONSTRAINT_WITH_VALUES] CHECK constraint %s (%s) violated by row with values:", name, text)
	err.Constraint = name
	c.failures = append(c.failures, failure{when: Violates(holds), err: err, show: Uses(holds, c.cols)})
	return err
}

const notNullMessage = "[DELTA_NOT_NULL_CONSTRAINT_VIOLATED] NOT NULL constraint violated for column %s"

// field checks a column or a field of a struct. As in Spark, a NULL struct breaks the NOT NULL of its fields.
func (c *checker) field(ctx context.Context, f deltalog.Field, path string, value plan.Expr) error {
	if !f.Nullable {
		c.add(&plan.IsNull{Operand: value}, path, sqlerr.NotNullViolation, notNullMessage)
	}
	invariant, err := f.Invariant()
	if err != nil {
		return err
	}
	if invariant != "" {
		e, err := c.d.rule(ctx, c.d.env().RuleBinder(ast.Spark), "the invariant of column "+path, invariant, c.cols, types.Of(types.Bool))
		if err != nil {
			return err
		}
		c.check("EXPRESSION", invariant, e).Column = path
	}
	for i, member := range f.Type.Fields {
		if err := c.field(ctx, member, path+"."+member.Name, &plan.Field{Operand: value, Index: i}); err != nil {
			return err
		}
	}
	if f.Type.Kind == deltalog.Struct {
		return nil
	}
	for _, rule := range []struct {
		breaks func(deltalog.Type, plan.Expr, bool) plan.Expr
		code   sqlerr.Code
		format string
	}{
		{isMissing, sqlerr.NotNullViolation, notNullMessage + ": it holds a NULL element"},
		{isInfinite, sqlerr.DatetimeFieldOverflow, "column %s cannot hold infinity: Delta has no such date or time"},
	} {
		when, err := c.anyPart(f.Type, value, true, rule.breaks)
		if err != nil {
			return err
		}
		if when != nil {
			c.add(when, path, rule.code, rule.format)
		}
	}
	return nil
}

func isMissing(_ deltalog.Type, value plan.Expr, nullable bool) plan.Expr {
	if nullable {
		return nil
	}
	return &plan.IsNull{Operand: value}
}

func isInfinite(t deltalog.Type, value plan.Expr, _ bool) plan.Expr {
	var infinity int64
	switch t.Kind {
	case deltalog.Date:
		infinity = types.InfiniteDate
	case deltalog.Timestamp, deltalog.TimestampNTZ:
		infinity = types.InfiniteTimestamp
	default:
		return nil
	}
	return &plan.InList{Operand: value, List: []plan.Expr{
		plan.Constant(types.Value{Type: value.Type(), Int: infinity}), plan.Constant(types.Value{Type: value.Type(), Int: -infinity}),
	}}
}

// anyPart returns the condition that a value, or anything inside it, breaks a rule; nil if nothing can.
func (c *checker) anyPart(t deltalog.Type, value plan.Expr, nullable bool, breaks func(deltalog.Type, plan.Expr, bool) plan.Expr) (plan.Expr, error) {
	terms := []plan.Expr{breaks(t, value, nullable)}
	for i, member := range t.Fields {
		term, err := c.anyPart(member.Type, &plan.Field{Operand: value, Index: i}, member.Nullable, breaks)
		if err != nil {
			return nil, err
		}
		if term != nil {
			terms = append(terms, &plan.And{Terms: []plan.Expr{&plan.IsNull{Operand: value, Not: true}, term}})
		}
	}
	if t.Element != nil {
		element := &plan.Column{Name: "element", Type: *value.Type().Elem}
		term, err := c.anyPart(*t.Element, plan.RefTo(element), t.ContainsNull, breaks)
		if term != nil && t.Kind == deltalog.Map {
			value, err = c.d.env().Binder().Call("map_values", value)
		}
		if term != nil && err == nil {
			term, err = c.d.env().Binder().Call("exists", value, &plan.Lambda{Params: []*plan.Column{element}, Body: term})
		}
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
	}
	if terms = slices.DeleteFunc(terms, func(e plan.Expr) bool { return e == nil }); len(terms) == 0 {
		return nil, nil
	}
	return &plan.Or{Terms: terms}, nil
}
