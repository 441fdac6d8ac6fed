// Package dml binds and runs the statements that change rows: INSERT, UPDATE, DELETE, TRUNCATE and MERGE.
// Each describes its rows to package write, which applies the table's rules.
package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// edit is what the statements of this package have in common.
type edit struct {
	st     *run.Statement
	b      *bind.Binder
	target *write.Target
	name   ast.TableName
	// batch is set for a write that must happen only once.
	batch *deltalog.Txn
	// with defines the statement's CTEs around a plan.
	with func(plan.Node) plan.Node

	// returning computes RETURNING from returned, whose input is set once the rows are stored.
	returning plan.Node
	returned  *plan.Project
}

type openFunc func(context.Context, *run.Statement, ast.Name) (*write.Target, error)

func start(ctx context.Context, st *run.Statement, name ast.TableName, with *ast.With, open openFunc) (*edit, error) {
	if name.AsOf != nil {
		return nil, sqlerr.Unsupported("writing to an older version of a table").At(name.Name[0].Position())
	}
	batch, err := batchOf(st)
	if err != nil {
		return nil, err
	} else if batch != nil {
		open = lockFirst(open)
	}
	target, err := open(ctx, st, name.Name)
	if err != nil {
		return nil, err
	}
	e := &edit{st: st, b: st.Binder(), target: target, name: name, batch: batch}
	e.with, err = e.b.With(ctx, with)
	return e, err
}

func evolves(st *run.Statement, asked bool) bool {
	return asked || st.Settings.Bool(settings.AutoMerge)
}

// scope returns the target's name with the given columns.
func (e *edit) scope(cols []*plan.Column) *bind.Scope {
	return bind.NewScope(bind.Relation{Name: e.st.TablePath(e.target.Table, e.name.Name), Columns: cols}, e.name.Alias)
}

// unqualified drops the target's name or alias from the front of a column's name.
func (e *edit) unqualified(name ast.Name) ast.Name {
	qualifier := e.name.Name.Parts()
	if e.name.Alias != nil {
		qualifier = []string{e.name.Alias.Name.Name}
	}
	for ; len(qualifier) > 0; qualifier = qualifier[1:] {
		if len(name) > len(qualifier) && slices.EqualFunc(name.Parts()[:len(qualifier)], qualifier, strings.EqualFold) {
			rest := name[len(qualifier):]
			if schema := e.target.Snapshot.Schema(); schema.Find(name.Parts()...) == nil || schema.Find(rest.Parts()...) != nil {
				return rest
			}
		}
	}
	return name
}

// bindReturning binds RETURNING over stored rows that will have the given columns.
func (e *edit) bindReturning(ctx context.Context, items []ast.SelectItem, scope *bind.Scope, cols []*plan.Column) (err error) {
	if len(items) > 0 {
		e.returned = &plan.Project{Input: &plan.Values{Cols: cols}, Outputs: plan.Keep(cols)}
		e.returning, err = e.b.Select(ctx, e.returned, scope, items)
	}
	return err
}

// returnedColumns lists the columns that RETURNING reads.
func (e *edit) returnedColumns() []*plan.Column {
	if e.returning == nil {
		return nil
	}
	read := slices.Clone(e.returning.Columns())
	plan.WalkNodeExprs(e.returning, func(e plan.Expr) {
		if ref, ok := e.(*plan.Ref); ok {
			read = append(read, ref.Column)
		}
	})
	return read
}

// storeReturning computes RETURNING before the change is staged: it may fail, and its subqueries see the old rows.
func (e *edit) storeReturning(ctx context.Context, rows plan.Node) (plan.Node, error) {
	if e.returning == nil {
		return nil, nil
	}
	e.returned.Input = rows
	stored, _, err := e.st.StoreResult(ctx, e.with(e.returning))
	return stored, err
}

// prepared finishes a statement whose run reports the number of rows and the stored RETURNING.
func (e *edit) prepared(tag string, input plan.Node, do func(context.Context) (int64, plan.Node, error)) *run.Prepared {
	p := &run.Prepared{Plan: input, Local: true, Run: func(ctx context.Context) (run.Outcome, error) {
		n, rows, err := e.unlessDone(ctx, tag, do)
		return run.Outcome{Tag: fmt.Sprintf("%s %d", tag, n), Rows: rows}, err
	}}
	if e.returning != nil {
		p.Columns = e.returning.Columns()
	}
	return p
}

// matching binds the rows of the target that a WHERE picks, beside those of an optional FROM or USING. It returns the
// scopes of both; each row of the target comes once.
func (e *edit) matching(ctx context.Context, source *run.Source, from ast.TableExpr, where ast.Expr) (m match, err error) {
	m.rows, m.scope = source.Scan, e.scope(source.Columns())
	if from != nil {
		if m.from, m.other, err = e.b.From(ctx, from); err != nil {
			return m, err
		}
		m.rows, m.scope = &plan.Join{Left: m.rows, Right: m.from}, m.scope.Join(m.other)
		m.otherColumns = m.from.Columns()
	}
	if where != nil {
		if m.condition, err = e.b.Condition(ctx, m.scope, where, "WHERE"); err != nil {
			return m, err
		}
		m.rows = &plan.Filter{Input: m.rows, Condition: m.condition}
	}
	if from != nil {
		m.rows = once(m.rows, source.Scan)
	}
	return m, nil
}

type match struct {
	rows, from   plan.Node
	condition    plan.Expr
	scope, other *bind.Scope
	otherColumns []*plan.Column
}

// once keeps one row for each row of a scan.
func once(rows plan.Node, scan *plan.Scan) plan.Node {
	numbered, n := plan.NumberRows(rows, scan.File, scan.Row)
	return &plan.Filter{Input: numbered, Condition: run.Is(n, 1)}
}
