// Package trigger fires the triggers of a relation for the rows that a statement changes.
//
// Those that come before a row sit between a statement's rows and the table's rules. Those that come after are steps
// that the execution runs at its end, behind the actions and checks of foreign keys.
package trigger

import (
	"context"
	"math"
	"slices"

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

// Set is the triggers that one statement may fire on a relation. A plan keeps it, and nothing changes it. Nil has none.
type Set struct {
	on     *catalog.Object
	row    types.Type
	events ast.Events
	all    []*bound
}

type bound struct {
	*catalog.Trigger
	// events are those of the statement that fire it.
	events ast.Events
	when   *resolve.When
}

// Bind returns the triggers of a relation, which may be nil, for some events. assigned names the columns that an UPDATE sets.
func Bind(ctx context.Context, r *resolve.Resolver, on *catalog.Object, columns []*plan.Column, events ast.Events, assigned []string) (*Set, error) {
	if on == nil {
		return nil, nil
	}
	s := &Set{on: on, events: events, row: types.Type{Kind: types.Struct, Record: true}}
	for i := range on.Triggers {
		t := &bound{Trigger: &on.Triggers[i], events: on.Triggers[i].Events & events}
		if t.Columns != nil && !slices.ContainsFunc(t.Columns, func(name string) bool { return table.Lists(assigned, name) }) {
			t.events &^= ast.OnUpdate
		}
		if t.events == 0 || t.Enabled == ast.Disabled {
			continue
		}
		if s.all = append(s.all, t); t.When != nil {
			when, err := r.When(ctx, on, t.When, columns)
			if t.when = &when; err != nil {
				return nil, err
			}
		}
	}
	if s.all == nil {
		return nil, nil
	}
	for _, c := range columns {
		s.row.Fields = append(s.row.Fields, types.Field{Name: c.Name, Type: c.Type})
	}
	return s, nil
}

func (s *Set) has(match func(*bound) bool) bool { return s != nil && slices.ContainsFunc(s.all, match) }

// HasBefore reports whether a trigger comes before, or instead of, each row of some events.
func (s *Set) HasBefore(events ast.Events) bool {
	return s.has(func(t *bound) bool { return t.EachRow && t.Time != ast.After && t.events&events != 0 })
}

// HasAfter reports whether one must be given those rows once they are written.
func (s *Set) HasAfter(events ast.Events) bool {
	return s.has(func(t *bound) bool {
		return (t.EachRow || t.hasTables()) && t.Time == ast.After && t.events&events != 0
	})
}

// SeesRows is HasBefore or HasAfter.
func (s *Set) SeesRows(events ast.Events) bool { return s.HasBefore(events) || s.HasAfter(events) }

// HasBeforeStatement reports whether one comes before the statement.
func (s *Set) HasBeforeStatement() bool {
	return s.has(func(t *bound) bool { return !t.EachRow && t.Time == ast.Before })
}

func (t *bound) hasTables() bool { return t.OldTable != "" || t.NewTable != "" }

// statementOrder is that in which triggers come before a statement with several events. After it, it is the reverse.
var statementOrder = []ast.Events{ast.OnInsert, ast.OnUpdate, ast.OnDelete, ast.OnTruncate}

// Begin fires the triggers that come before the statement.
func (s *Set) Begin(ctx context.Context, ex *run.Execution) error {
	for i := 0; s.HasBeforeStatement() && i < len(statementOrder); i++ {
		event := statementOrder[i]
		if written := ex.Written(s.on.ID, event); s.events&event != 0 && !written.Begun {
			written.Begun = true
			if err := s.fireStatement(ctx, ex, ast.Before, event); err != nil {
				return err
			}
		}
	}
	return nil
}

// End leaves those that come after the statement to the execution.
func (s *Set) End(ex *run.Execution) {
	for _, event := range slices.Backward(statementOrder) {
		if !s.has(func(t *bound) bool { return !t.EachRow && t.Time == ast.After && t.events&event != 0 }) {
			continue
		}
		written := ex.Written(s.on.ID, event)
		written.Open++
		ex.Last(func(ctx context.Context, ex *run.Execution) error {
			if written.Open--; written.Open > 0 {
				return nil
			}
			return s.fireStatement(ctx, ex, ast.After, event)
		})
	}
}

func (s *Set) fireStatement(ctx context.Context, ex *run.Execution, time ast.TriggerTime, event ast.Events) error {
	c := change{event, types.NullOf(s.row), types.NullOf(s.row)}
	for _, t := range s.all {
		if t.EachRow || t.Time != time {
			continue
		}
		fires, err := s.fires(ctx, ex, t, c)
		if fires {
			_, err = s.fire(ctx, ex, t, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// change is what happens to one row. Both values are structs, or NULL.
type change struct {
	event    ast.Events
	old, new types.Value
}

// fires reports whether a trigger is for a change, in this session.
func (s *Set) fires(ctx context.Context, ex *run.Execution, t *bound, c change) (bool, error) {
	if t.events&c.event == 0 || !t.Fires(ex.Settings.IsReplica() && ex.Names.Actor().Admin) {
		return false, nil
	} else if t.when == nil {
		return true, nil
	}
	if !plan.HasSubquery(t.when.Holds) {
		return s.holds(ctx, ex, t.when, c)
	} else if _, err := ex.Fill(t.when.Holds); err == nil {
		return s.holds(ctx, ex, t.when, c)
	}
	// A function in it reads tables, and their scans have ended with the action of a foreign key.
	child := ex.Child(ctx, bind.Params{})
	defer child.Close(ctx)
	var when resolve.When
	if err := child.Bind(ctx, run.ToRun, func(r *resolve.Resolver) (err error) {
		when, err = r.When(ctx, s.on, t.When, s.newColumns())
		return err
	}); err != nil {
		return false, err
	}
	return s.holds(ctx, child, &when, c)
}

func (s *Set) holds(ctx context.Context, ex *run.Execution, when *resolve.When, c change) (bool, error) {
	values := make([]types.Value, 2*len(s.row.Fields))
	copy(values, c.old.Elems)
	copy(values[len(s.row.Fields):], c.new.Elems)
	row := run.RowsOf(slices.Concat(when.Old, when.New), [][]types.Value{values})
	holds, err := ex.AllChecked(ctx, &plan.Project{Input: row, Outputs: []plan.Output{plan.Computed("holds", when.Holds)}})
	return err == nil && !holds[0][0].Null && holds[0][0].Int != 0, err
}

func (s *Set) fire(ctx context.Context, ex *run.Execution, t *bound, c change) (_ types.Value, err error) {
	var tables map[string]func() bind.Relation
	if t.hasTables() {
		written := ex.Written(s.on.ID, c.event)
		tables = map[string]func() bind.Relation{}
		for name, rows := range map[string]*run.Buffer{t.OldTable: &written.Old, t.NewTable: &written.New} {
			if name != "" && err == nil {
				tables[name], err = s.transition(ctx, ex, name, rows)
			}
		}
	}
	if err != nil {
		return types.Value{}, err
	}
	return invoke(ctx, ex, s.on, t.Trigger, c, tables)
}

func (s *Set) transition(ctx context.Context, ex *run.Execution, name string, buffer *run.Buffer) (func() bind.Relation, error) {
	rows, err := buffer.Node(ctx, ex)
	if rows == nil {
		rows = &plan.Values{Cols: s.newColumns()}
	}
	return func() bind.Relation {
		named := &plan.Project{Input: rows}
		for i, c := range s.newColumns() {
			named.Outputs = append(named.Outputs, plan.Output{Column: c, Expr: plan.RefTo(rows.Columns()[i])})
		}
		return bind.Relation{Node: named, Name: []string{name}, Columns: named.Columns()}
	}, err
}

func (s *Set) newColumns() []*plan.Column {
	cols := make([]*plan.Column, len(s.row.Fields))
	for i, f := range s.row.Fields {
		cols[i] = &plan.Column{Name: f.Name, Type: f.Type}
	}
	return cols
}

func invoke(ctx context.Context, ex *run.Execution, on *catalog.Object, t *catalog.Trigger, c change, tables map[string]func() bind.Relation) (types.Value, error) {
	if t.Function == catalog.SuppressRedundantUpdates {
		return unlessRedundant(t, c)
	}
	function := ex.Txn.Catalog().Get(t.Function)
	if function == nil {
		return types.Value{}, sqlerr.New(sqlerr.UndefinedFunction, "the function of trigger %q on %s has been dropped", t.Name, on.Name)
	}
	ex.TriggerDepth++
	defer func() { ex.TriggerDepth-- }()
	return ex.Invoke(ctx, run.Invocation{Routine: function, Result: c.new.Type, Trigger: &run.Firing{
		Name: t.Name, When: string(t.Time), Level: t.Level(), Operation: c.event.String(), Table: on, Args: t.Args, Old: c.old, New: c.new, Transitions: tables,
	}})
}

// unlessRedundant skips an update that would store just what the row has.
func unlessRedundant(t *catalog.Trigger, c change) (types.Value, error) {
	if t.Time != ast.Before || !t.EachRow || c.event != ast.OnUpdate {
		return types.Value{}, sqlerr.New(sqlerr.TriggerProtocolViolated, "%s: must be called before each row of an update", catalog.SuppressorName)
	} else if isSame(c.old, c.new) {
		return types.NullOf(c.new.Type), nil
	}
	return c.new, nil
}

func isSame(a, b types.Value) bool {
	if a.Null || b.Null {
		return a.Null == b.Null
	}
	return a.Int == b.Int && a.Months == b.Months && a.Days == b.Days && math.Float64bits(a.Float) == math.Float64bits(b.Float) && a.Text == b.Text &&
		a.Decimal.Equal(b.Decimal) && slices.EqualFunc(a.Elems, b.Elems, isSame)
}
