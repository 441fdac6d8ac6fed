package pipeline

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/incremental"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// A table of AUTO CDC is a function of all its events, whatever their order. Those that can still matter are in a state
// table which its flows share, and a refresh computes the rows of the keys that have new events from all of theirs.

// applyChanges takes the new rows of a flow's query, which are events, into the table.
func (f *flow) applyChanges(ctx context.Context, q *incremental.Query) error {
	if len(q.Groupings) > 0 {
		return sqlerr.Unsupported("AUTO CDC from a query that groups its stream").WithHint("Events that come twice need no DISTINCT.")
	}
	for _, c := range f.target.Columns {
		if identity, _ := c.IsIdentity(); identity || c.Serial() { // a row would get another number with each change
			return sqlerr.Unsupported("AUTO CDC into a table with the identity column %q", c.Name)
		}
	}
	rows := f.Query
	if len(f.Streams) > 0 {
		rows = q.Change().Added
	}
	if rows == nil {
		rows = &plan.Values{Cols: f.Query.Columns()}
	}
	incoming, err := f.eventsOf(ctx, f.named(rows))
	if err != nil {
		return err
	}
	log, err := f.openEvents(ctx, incoming)
	if err != nil {
		return err
	}
	if rows, err = converted(log.Target, incoming.Node, true); err != nil {
		return err
	}
	rows, count, err := f.store(ctx, rows)
	if err != nil || count == 0 {
		return err
	}
	return f.mergeEvents(ctx, log, log.events(rows))
}

// eventsOf returns the rows of the query that the expectations leave, with the columns and types that the table takes.
func (f *flow) eventsOf(ctx context.Context, rows plan.Node) (e events, err error) {
	c, source := f.view.View.Flow.Changes, rows.Columns()
	data, err := chosenColumns(c, source)
	if err != nil {
		return e, err
	}
	if preimage := isPreimage(source); preimage != nil && c.IgnoreNulls != nil { // as a delete it would make the row forget its values
		rows = &plan.Filter{Input: rows, Condition: &plan.Not{Operand: preimage}}
	}
	kind, err := kindOf(c, source)
	if err == nil {
		err = f.evolve(ctx, data)
	}
	if err == nil {
		rows, err = f.expectUpserts(ctx, plan.Extend(rows, kind), kind.Column)
	}
	if err != nil {
		return e, err
	}
	project, sequence := &plan.Project{Input: rows}, plan.RefTo(columnNamed(source, ast.SequenceColumn))
	for _, column := range data {
		carried := deleteEvent // the last kind of event that has no such value
		if isKey(c, column) {
			carried = truncateEvent
		}
		value, err := supply(f.target, column.Name, nullWhen(&plan.Not{Operand: plan.Above(kind.Column, carried)}, plan.RefTo(column)))
		if err != nil {
			return e, err
		}
		project.Outputs = append(project.Outputs, plan.Computed(column.Name, value))
	}
	unordered := &plan.Raise{As: sequence.Type(), Error: sqlerr.New(sqlerr.NullValueNotAllowed, "the SEQUENCE BY of an event for streaming table %s is NULL", f.object.Name).
		WithHint("Run AUTO CDC again with a WHERE that passes over such events, or with an expression that gives them a value.")}
	e.data = project.Columns()
	project.Outputs = append(project.Outputs, plan.Output{Column: kind.Column},
		plan.Computed(ast.SequenceColumn, &plan.Case{Whens: []plan.When{{Condition: &plan.IsNull{Operand: sequence}, Result: unordered}}, Else: sequence}))
	e.Node, e.kind, e.sequence = project, kind.Column, columnNamed(project.Columns(), ast.SequenceColumn)
	return e, nil
}

// chosenColumns returns those of a flow's query that go into the table, and checks all the names in its clauses.
func chosenColumns(c *catalog.Changes, source []*plan.Column) (data []*plan.Column, _ error) {
	names := slices.Concat(c.Keys, c.Columns.Only, c.Columns.Except, c.Tracked.Only, c.Tracked.Except)
	if c.IgnoreNulls != nil {
		names = slices.Concat(names, c.IgnoreNulls.Only, c.IgnoreNulls.Except)
	}
	for _, name := range names {
		if columnNamed(source, name) == nil {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the source of AUTO CDC has no column %q", name)
		}
	}
	for _, column := range source {
		own := slices.Contains([]string{ast.SequenceColumn, ast.DeleteColumn, ast.TruncateColumn}, column.Name)
		switch chosen := !own && c.Columns.Has(column.Name); {
		case columnNamed(source, column.Name) != column:
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "the source of AUTO CDC has column %q more than once", column.Name)
		case chosen && (strings.EqualFold(column.Name, kindColumn) || c.History && isPeriod(column.Name)):
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "AUTO CDC makes the column %q itself", column.Name).WithHint("Leave it out with COLUMNS * EXCEPT.")
		case chosen:
			data = append(data, column)
		case isKey(c, column):
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "the COLUMNS of AUTO CDC must include the key %q", column.Name)
		}
	}
	return data, nil
}

func isPeriod(name string) bool {
	return strings.EqualFold(name, startColumn) || strings.EqualFold(name, endColumn)
}

func isKey(c *catalog.Changes, column *plan.Column) bool {
	return catalog.ColumnChoice{Only: c.Keys}.Has(column.Name)
}

// columnNamed returns the first, or nil.
func columnNamed(cols []*plan.Column, name string) *plan.Column {
	if i := slices.IndexFunc(cols, func(c *plan.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return cols[i]
	}
	return nil
}

// kindOf returns the column that tells what each row of a flow's query does.
func kindOf(c *catalog.Changes, source []*plan.Column) (plan.Output, error) {
	constant := func(kind int32) plan.Expr { return plan.Constant(types.IntValue(kind)) }
	kind := &plan.Case{Else: constant(putEvent)}
	if c.IgnoreNulls != nil {
		kind.Else = constant(patchEvent)
	}
	for n, name := range []string{truncateEvent: ast.TruncateColumn, deleteEvent: ast.DeleteColumn} {
		if when := columnNamed(source, name); when != nil && when.Type.Kind != types.Bool {
			return plan.Output{}, sqlerr.New(sqlerr.DatatypeMismatch, "argument of APPLY AS ... WHEN must be type boolean, not type %s", when.Type.Name())
		} else if when != nil {
			kind.Whens = append(kind.Whens, plan.When{Condition: plan.RefTo(when), Result: constant(int32(n))})
		}
	}
	if preimage := isPreimage(source); preimage != nil { // the new row wins over it, unless that has another key
		kind.Whens = append(kind.Whens, plan.When{Condition: preimage, Result: constant(deleteEvent)})
	}
	return plan.Computed(kindColumn, kind), nil
}

// expectUpserts lets deletes and truncates pass, since they have no values to judge.
func (f *flow) expectUpserts(ctx context.Context, rows plan.Node, kind *plan.Column) (plan.Node, error) {
	if len(f.object.Derived.Expectations) == 0 {
		return rows, nil
	}
	rows, _, err := f.store(ctx, rows)
	if err != nil {
		return nil, err
	}
	upserts, err := f.expect(ctx, &plan.Filter{Input: rows, Condition: plan.Above(kind, deleteEvent)})
	if err != nil {
		return nil, err
	}
	others := &plan.Filter{Input: rows, Condition: &plan.Not{Operand: plan.Above(kind, deleteEvent)}}
	return plan.Under(plan.UnionAll(upserts, others), rows.Columns()), nil
}

// supply returns a value as a table's column will hold it.
func supply(t *write.Target, column string, value plan.Expr) (plan.Expr, error) {
	i, err := t.Column(ast.Ident{Name: column})
	if err != nil {
		return nil, err
	}
	return t.AsStored(i, value)
}

// converted returns the columns of some rows that a table has, in its order and types. With all, the others are NULL.
func converted(t *write.Target, rows plan.Node, all bool) (plan.Node, error) {
	project := &plan.Project{Input: rows}
	for _, c := range t.Columns {
		if have := columnNamed(rows.Columns(), c.Name); have != nil {
			value, err := supply(t, c.Name, plan.RefTo(have))
			if err != nil {
				return nil, err
			}
			project.Outputs = append(project.Outputs, plan.Computed(c.Name, value))
		} else if all {
			project.Outputs = append(project.Outputs, plan.Computed(c.Name, plan.Constant(types.NullOf(c.SQL))))
		}
	}
	return project, nil
}

// mergeEvents adds some stored events to those that are kept, and gives their keys the rows that then follow.
func (f *flow) mergeEvents(ctx context.Context, log *eventLog, fresh events) error {
	truncates, everything, err := f.truncates(ctx, log, fresh)
	if err != nil {
		return err
	}
	var touched, touchedRows plan.Node // nil stands for all keys
	read := log.Read()
	old := log.events(read.Scan)
	if !everything {
		touched, old = plan.Pick(fresh.Node, fresh.keys...), old.where(plan.Above(old.kind, truncateEvent))
		if touchedRows, err = converted(f.target, touched, false); err != nil {
			return err
		}
	}
	before, _, err := f.store(ctx, withKeysOf(old.Node, touched))
	if err != nil {
		return err
	}
	all := log.events(plan.UnionAll(plan.Pick(before, read.Columns()...), fresh.Node)).distinct()
	if !log.form.History {
		all = all.notBefore(truncates).effective()
	}
	kept, _, err := f.store(ctx, plan.Pick(all.Node, all.Columns()[:len(log.Columns)]...))
	if err != nil {
		return err
	}
	if changed, err := f.exchange(ctx, log.Target, read, before, kept); !changed {
		return err
	}
	all = log.events(kept)
	rows, err := converted(f.target, all.where(plan.Above(all.kind, truncateEvent)).rows(&log.form), false)
	if err != nil {
		return err
	}
	read = f.target.Read()
	if before, _, err = f.store(ctx, withKeysOf(read.Scan, touchedRows)); err == nil {
		_, err = f.exchange(ctx, f.target, read, before, rows)
	}
	return err
}

// truncates returns the sequence values of all such events, or nil if there are none, and whether any are fresh.
func (f *flow) truncates(ctx context.Context, log *eventLog, fresh events) (_ plan.Node, anyFresh bool, _ error) {
	if log.form.History {
		return nil, false, nil
	}
	of := func(e events) plan.Node { return plan.Pick(e.where(plan.Is(e.kind, truncateEvent)).Node, e.sequence) }
	all, count, err := f.store(ctx, plan.UnionAll(of(log.events(f.rowsOf(log.Target, log.Snapshot)())), of(fresh)))
	if err != nil || count == 0 {
		return nil, false, err
	}
	count, err = f.ex.Count(ctx, of(fresh))
	return all, count > 0, err
}

// withKeysOf returns the rows that agree with one of keys in the columns of the same names, or without keys all rows.
func withKeysOf(rows, keys plan.Node) plan.Node {
	if keys == nil {
		return rows
	}
	on := &plan.And{}
	for _, key := range keys.Columns() {
		on.Terms = append(on.Terms, &plan.Compare{Op: plan.NotDistinct, Left: plan.RefTo(columnNamed(rows.Columns(), key.Name)), Right: plan.RefTo(key)})
	}
	return &plan.Join{Kind: ast.SemiJoin, Left: rows, Right: keys, On: on}
}

// exchange puts rows in the place of some stored ones of a read, and leaves alone those that stay the same.
func (f *flow) exchange(ctx context.Context, t *write.Target, read *scan.Source, old, rows plan.Node) (changed bool, _ error) {
	var cols []*plan.Column
	for _, c := range rows.Columns() {
		cols = append(cols, columnNamed(read.Columns(), c.Name))
	}
	net, count, err := f.store(ctx, incremental.Net(incremental.Change{Added: rows, Removed: plan.Pick(old, cols...)}))
	if err != nil || count == 0 {
		return false, err
	}
	places, _, err := f.store(ctx, plan.Pick(incremental.Matching(old, cols, incremental.Side(net, false)), read.Scan.File, read.Scan.Row))
	if rows = incremental.Side(net, true); err == nil && t == f.target {
		rows, err = f.checked(ctx, rows)
	}
	if err == nil {
		err = f.replace(ctx, t, read, places, rows)
	}
	return err == nil, err
}
