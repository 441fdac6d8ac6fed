// Package dml binds and runs the statements that change rows: INSERT, UPDATE, DELETE, TRUNCATE and MERGE.
// Each describes its rows to package write, which applies the table's rules.
package dml

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// edit is what the statements of this package have in common. Once it is bound, nothing changes it, and its resolver and
// binder are of no more use.
type edit struct {
	r      *resolve.Resolver
	b      *bind.Binder
	target *write.Definition
	name   ast.TableName
	views  views
	// with defines the statement's CTEs around a plan.
	with func(plan.Node) plan.Node
	// returning computes RETURNING from returned, which stands in for the rows that change.
	returning, returned plan.Node
}

// locking is what a statement must keep other writers from, beside the keys of its new rows.
type locking uint8

const (
	locksNothing locking = iota
	// locksKeys is for one that looks for rows only by their keys, and leaves them as they are.
	locksKeys
	locksRows
	locksTable
)

// wayTo follows the name that a statement writes through views.
func wayTo(ctx context.Context, r *resolve.Resolver, name ast.TableName, event ast.Events, need catalog.Privileges) (resolve.Way, error) {
	if name.AsOf != nil {
		return resolve.Way{}, sqlerr.Unsupported("writing to an older version of a table").At(name.Name[0].Position())
	}
	return r.WayTo(ctx, name.Name, event, need)
}

// start binds the target, on which the statement needs some privileges, and the statement's WITH.
func start(ctx context.Context, r *resolve.Resolver, way resolve.Way, name ast.TableName, need catalog.Privileges, with *ast.With, locks locking) (*edit, error) {
	target, err := write.ResolveByColumns(ctx, way.Resolver, way.Name, need)
	if err == nil {
		err = r.CheckChangeable(target.Used())
	}
	if err != nil {
		return nil, err
	}
	// Even an append that must happen only once waits for the table, so that of two repeats the second sees the first.
	if locks == locksTable || r.Settings().Idempotent {
		target.Lock()
	} else if locks != locksNothing || target.HasKeys() {
		target.LockRows(locks == locksRows)
	}
	target.Hidden = way.Hides(target.Used())
	e := &edit{r: way.Resolver, b: r.Binder(), target: target, name: name, views: way.Layers}
	e.with, err = e.b.With(ctx, with)
	return e, err
}

func when(condition bool, p catalog.Privileges) catalog.Privileges {
	if condition {
		return p
	}
	return 0
}

func (e *edit) evolves(asked bool) bool { return asked || e.r.Settings().AutoMerge }

// readTracked returns a scan of the target, and the column of its row ids, if it has them.
func (e *edit) readTracked() (_ *resolve.Read, id *plan.Column) {
	read := e.target.BindRead(e.r)
	if read.Scan.Tracking = table.NewTracking(e.target.Snapshot); read.Scan.Tracking != nil {
		id = read.Scan.Tracking.ID.Column
	}
	return read, id
}

// scope returns the target's name with the given columns.
func (e *edit) scope(cols []*plan.Column) *bind.Scope {
	return bind.NewScope(e.relation(cols), e.name.Alias)
}

func (e *edit) relation(cols []*plan.Column) bind.Relation {
	cols = e.target.Guard().Shown(cols)
	e.r.GuardColumns(e.target.Used(), cols)
	if e.views != nil {
		return bind.Relation{Name: e.views[0].Qualifiers(e.name.Name), Columns: cols}
	}
	return bind.Relation{Name: e.r.Qualifiers(e.target.Used(), e.name.Name), Columns: cols}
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

// bindReturning binds RETURNING over stored rows that will have the given columns, with the target's among them.
func (e *edit) bindReturning(ctx context.Context, items []ast.SelectItem, target []*plan.Column, other *bind.Scope, cols []*plan.Column) error {
	if len(items) == 0 {
		return nil
	}
	e.returned = &plan.Values{Cols: cols}
	relation, err := e.seen(ctx, plan.Pick(e.returned, cols...), target)
	if err == nil {
		e.returning, err = e.b.Select(ctx, relation.Node, bind.NewScope(relation, e.name.Alias).Join(other), items)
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

// changes returns a change set of some rows, with the statement's RETURNING.
func (e *edit) changes(rows plan.Node) write.ChangeSet {
	set := write.ChangeSet{Rows: rows}
	if e.returning != nil {
		set.Returning = e.returningOver
	}
	return set
}

func (e *edit) returningOver(rows plan.Node) plan.Node {
	return e.with(plan.Substitute(e.returning, e.returned, rows))
}

// returningOf returns the plan of RETURNING over rows in memory, or nil if the statement has none.
func (e *edit) returningOf(cols []*plan.Column, rows [][]types.Value) plan.Node {
	if e.returning == nil {
		return nil
	}
	return e.returningOver(run.RowsOf(cols, rows))
}

// runFunc runs a statement, and returns the number of its rows and those of RETURNING.
type runFunc func(context.Context, *run.Execution, *write.Target) (int64, plan.Node, error)

// plan finishes a statement.
func (e *edit) plan(tag string, input plan.Node, do runFunc) *run.Plan {
	if e.target.Triggers != nil {
		do = triggered(do)
	}
	p := &run.Plan{Query: input, Local: true, Run: func(ctx context.Context, ex *run.Execution) (run.Outcome, error) {
		n, rows, err := e.unlessDone(ctx, ex, tag, do)
		return run.Outcome{Tag: tag + " " + strconv.FormatInt(n, 10), Rows: rows}, err
	}}
	p.Target = &run.Target{Operation: operationOf(tag), Ref: new(e.target.Used().Ref)}
	if e.returning != nil {
		p.Returning = e.returning.Columns()
		p.Columns = run.ColumnsOf(p.Returning, input)
	}
	return p
}

func operationOf(tag string) string { return tag[:1] + strings.ToLower(strings.Fields(tag)[0][1:]) }

// matching binds the rows of the target that a WHERE picks, beside those of an optional FROM or USING. It returns the
// scopes of both; each row of the target comes once.
func (e *edit) matching(ctx context.Context, read *resolve.Read, command catalog.Command, from ast.TableExpr, where ast.Expr) (m match, err error) {
	source := read.Scan
	target := e.relation(source.FieldColumns())
	if target.Node = source; e.views == nil {
		target = e.r.WithSystemColumns(target, read)
	}
	target.Node, err = e.target.Guard().Rows(ctx, target.Node, source.FieldColumns(), command, read)
	if err == nil && e.views != nil {
		target, err = e.seenBy(ctx, target.Node, source.FieldColumns(), e.views.visible)
	}
	if err != nil {
		return m, err
	}
	m.rows, m.scope = target.Node, bind.NewScope(target, e.name.Alias)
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
		m.rows = once(m.rows, source)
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
	return &plan.Filter{Input: numbered, Condition: plan.Is(n, 1)}
}
