package dml

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// views is those that a statement writes through, from the outermost. There may be none.
type views []*resolve.Layer

// base returns the name under the views of a column that a statement names, and sets if it needs a privilege.
func (v views) base(name ast.Ident, need catalog.Privileges) (ast.Ident, error) {
	for _, l := range v {
		i := slices.IndexFunc(l.View.View.Columns, func(c catalog.ViewColumn) bool { return strings.EqualFold(c.Name, name.Name) })
		if i < 0 {
			return name, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, l.View.Name).At(name.Position())
		} else if l.Sources[i] == "" {
			return name, sqlerr.New(sqlerr.FeatureNotSupported, "cannot write column %q of view %q", name.Name, l.View.Name).
				WithDetail("View columns that are not columns of their base relation are not updatable.")
		}
		l.Use(name.Name, need)
		name.Name = l.Sources[i]
	}
	return name, nil
}

// defaultOf returns the default that the outermost view with one gives a column of the relation under them, or nil.
func (v views) defaultOf(ctx context.Context, r *resolve.Resolver, column string, as types.Type) (plan.Expr, error) {
	for n, l := range v {
		for i, c := range l.View.View.Columns {
			if !c.HasDefault() {
				continue
			}
			if base, err := v[n:].base(ast.Ident{Name: c.Name}, 0); err != nil {
				return nil, err
			} else if strings.EqualFold(base.Name, column) {
				return r.ViewDefault(ctx, l.View, i, as)
			}
		}
	}
	return nil, nil
}

// names returns the first columns of the outermost view.
func (v views) names(n int) (names []ast.Ident) {
	for _, c := range v[0].View.View.Columns[:min(n, len(v[0].View.View.Columns))] {
		names = append(names, ast.Ident{Name: c.Name})
	}
	return names
}

// over extends some rows by the columns of each view, from the innermost, and returns those of the outermost. cols are
// those of the relation under the views. restrict, if set, is given each view's condition before that.
func (v views) over(ctx context.Context, rows plan.Node, cols []*plan.Column, restrict func(int, plan.Node, plan.Expr) plan.Node) (plan.Node, []*plan.Column, error) {
	for i, l := range slices.Backward(v) {
		outputs, condition, err := l.Over(ctx, rows, cols)
		if err != nil {
			return nil, nil, err
		}
		if condition != nil && restrict != nil {
			rows = restrict(i, rows, condition)
		}
		rows = plan.Extend(rows, outputs...)
		cols = rows.Columns()[len(rows.Columns())-len(outputs):]
	}
	return rows, cols, nil
}

// visible is over that keeps only the rows which the views have.
func (v views) visible(ctx context.Context, rows plan.Node, cols []*plan.Column) (plan.Node, []*plan.Column, error) {
	return v.over(ctx, rows, cols, func(i int, rows plan.Node, condition plan.Expr) plan.Node {
		rows = &plan.Filter{Input: rows, Condition: condition}
		if v[i].Hides() {
			return &plan.Barrier{Input: rows, MayFail: plan.NodeMayFail(rows)}
		}
		return rows
	})
}

// unhidden is over that fails on a row which the user must not see.
func (v views) unhidden(ctx context.Context, rows plan.Node, cols []*plan.Column) (plan.Node, []*plan.Column, error) {
	return v.over(ctx, rows, cols, func(i int, rows plan.Node, condition plan.Expr) plan.Node {
		if !v[i].Hides() {
			return rows
		}
		hidden := sqlerr.New(sqlerr.InsufficientPrivilege, "ON CONFLICT cannot update a row that view %q hides", v[i].View.Name)
		hidden.Table = v[i].View.Name
		// The inner barrier keeps the test from the rows that conflict with none.
		return &plan.Barrier{Input: mustHold(&plan.Barrier{Input: rows, Settled: true}, condition, hidden), MayFail: plan.NodeMayFail(&plan.Filter{Input: rows, Condition: condition}), Settled: true}
	})
}

// mustHold returns rows that fail unless each meets a condition.
func mustHold(rows plan.Node, condition plan.Expr, err *sqlerr.Error) plan.Node {
	yes := plan.Constant(types.BoolValue(true))
	return &plan.Filter{Input: rows, Condition: &plan.Case{Whens: []plan.When{{Condition: condition, Result: yes}}, Else: &plan.Raise{Error: err, As: yes.Type()}}}
}

// checks reports whether new rows must meet the condition of a view.
func (v views) checks(i int) bool {
	return v[i].View.View.Check != "" ||
		slices.ContainsFunc(v[:i], func(l *resolve.Layer) bool { return l.View.View.Check == resolve.CascadedCheck })
}

func (v views) hasCheck() bool {
	return slices.ContainsFunc(v, func(l *resolve.Layer) bool { return l.View.View.Check != "" })
}

// checkOptions is a write.Rows.Check. The views' conditions meet the new rows as they would read them: masked.
func (e *edit) checkOptions(ctx context.Context, rows plan.Node, cols []*plan.Column) (plan.Node, []bind.DomainViolation, error) {
	if !e.views.hasCheck() {
		return rows, nil, nil
	}
	rows, cols, err := e.target.Guard().MaskedApart(ctx, rows, cols)
	if err != nil {
		return nil, nil, err
	}
	return e.views.checkOptions(ctx, rows, cols)
}

// checkOptions returns what the views refuse of some new rows.
func (v views) checkOptions(ctx context.Context, rows plan.Node, cols []*plan.Column) (_ plan.Node, violations []bind.DomainViolation, _ error) {
	if !v.hasCheck() {
		return rows, nil, nil
	}
	rows, _, err := v.over(ctx, rows, cols, func(i int, rows plan.Node, condition plan.Expr) plan.Node {
		if v.checks(i) {
			violations = append(violations, bind.DomainViolation{
				When: write.Violates(condition), Error: sqlerr.New(sqlerr.WithCheckOptionViolation, "new row violates check option for view %q", v[i].View.Name),
			})
		}
		return rows
	})
	return rows, violations, err
}

// column returns the position in the target of a column that the statement names.
func (e *edit) column(name ast.Ident, need catalog.Privileges) (int, error) {
	name, err := e.views.base(name, need)
	if err != nil {
		return 0, err
	}
	return e.target.Column(name)
}

// seen returns the target as the statement's text sees it, over rows that have the table's columns.
func (e *edit) seen(ctx context.Context, rows plan.Node, cols []*plan.Column) (bind.Relation, error) {
	e.target.Guard().Shown(cols)
	rows, err := e.target.Guard().Masked(ctx, rows)
	if err != nil {
		return bind.Relation{}, err
	}
	return e.seenBy(ctx, rows, cols, func(ctx context.Context, rows plan.Node, cols []*plan.Column) (plan.Node, []*plan.Column, error) {
		return e.views.over(ctx, rows, cols, nil)
	})
}

// seenBy is seen for rows that have their masks, with a choice of the way through the views.
func (e *edit) seenBy(
	ctx context.Context, rows plan.Node, cols []*plan.Column, over func(context.Context, plan.Node, []*plan.Column) (plan.Node, []*plan.Column, error),
) (relation bind.Relation, err error) {
	relation = e.relation(cols)
	relation.Node, relation.Columns, err = over(ctx, rows, relation.Columns)
	return relation, err
}

// bindPipeline is write.Definition.Bind for the rows of some events. old is the scan of those that the table has already.
func (e *edit) bindPipeline(ctx context.Context, rows write.Rows, events ast.Events, old *plan.Scan) (_ *write.Pipeline, err error) {
	if rows.Events, rows.With = events, e.with; old != nil {
		rows.Old = old.FieldColumns()
	}
	if e.views == nil {
		return e.target.Bind(ctx, rows)
	}
	rows.Check = e.checkOptions
	for _, variant := range rows.Variants {
		for i, c := range e.target.Columns {
			if _, always := c.IsIdentity(); variant.Values[i] == nil && !always && err == nil {
				variant.Values[i], err = e.views.defaultOf(ctx, e.r, c.Name, c.SQL)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return e.target.Bind(ctx, rows)
}
