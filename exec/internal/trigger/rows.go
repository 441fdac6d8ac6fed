package trigger

import (
	"cmp"
	"context"
	"slices"

	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Rows is changes to rows of the relation.
type Rows struct {
	Node plan.Node
	// Old and New are the relation's columns among those of Node. Either is nil if no event has a use for it.
	Old, New []*plan.Column
	// Event is that of all rows, unless the column EventOf has each one's.
	Event   ast.Events
	EventOf *plan.Column
}

// layout is where a row of Rows has its parts.
type layout struct {
	Rows
	s        *Set
	old, new []int
	eventAt  int
}

func (s *Set) layoutOf(rows Rows) *layout {
	cols := rows.Node.Columns()
	l := &layout{Rows: rows, s: s, eventAt: slices.Index(cols, rows.EventOf)}
	for _, c := range rows.Old {
		l.old = append(l.old, slices.Index(cols, c))
	}
	for _, c := range rows.New {
		l.new = append(l.new, slices.Index(cols, c))
	}
	return l
}

func (l *layout) change(row []types.Value) change {
	c := change{l.Event, types.NullOf(l.s.row), types.NullOf(l.s.row)}
	if l.EventOf != nil {
		c.event = ast.Events(row[l.eventAt].Int) //nolint:gosec // it was one
	}
	pick := func(places []int) types.Value {
		v := types.Value{Type: l.s.row, Elems: make([]types.Value, len(places))}
		for i, place := range places {
			v.Elems[i] = row[place]
			v.Elems[i].Type = l.s.row.Fields[i].Type
		}
		return v
	}
	if c.event != ast.OnInsert {
		c.old = pick(l.old)
	}
	if c.event != ast.OnDelete {
		c.new = pick(l.new)
	}
	return c
}

// Writer takes the rows that the triggers let pass.
type Writer struct {
	// Table is nil for a view.
	Table *txn.Table
	// Accept, if set, is given a new row as it came and as the triggers have left it. It may change the latter.
	Accept func(came, left []types.Value) error
	// Write is called at least once, with rows under the columns that they came in. It is called several times only
	// with Splits: whenever a trigger is about to use the table, which must then have the earlier rows.
	Write  func(ctx context.Context, rows plan.Node, count int64) error
	Splits bool
}

// Before fires the triggers that come before, or instead of, each of some rows.
func (s *Set) Before(ctx context.Context, ex *run.Execution, rows Rows, w Writer) error {
	p := &pass{layout: s.layoutOf(rows), Writer: w, ex: ex, pending: run.Buffer{Cols: rows.Node.Columns()}}
	if err := ex.EachRow(ctx, rows.Node, func(row []types.Value) error { return p.take(ctx, row) }); err != nil {
		return err
	}
	return p.write(ctx)
}

// pass is one run of Before.
type pass struct {
	*layout
	Writer
	ex      *run.Execution
	pending run.Buffer
	// used is set once a trigger has used the table.
	used bool
	// failure is that of a write within a trigger, whose function could catch it. stands tests whether it has undone one.
	failure error
	stands  func() bool
}

func (p *pass) write(ctx context.Context) error {
	rows, err := p.pending.Node(ctx, p.ex)
	if err != nil {
		return err
	}
	count := p.pending.Len()
	p.pending = run.Buffer{Cols: p.pending.Cols}
	return p.Write(ctx, rows, count)
}

func (p *pass) take(ctx context.Context, row []types.Value) error {
	if p.used && p.Splits && p.pending.Len() > 0 { // here no handler of an exception can undo it
		if err := p.write(ctx); err != nil {
			return err
		}
	}
	came := p.change(row)
	left, passes, err := p.fireAll(ctx, came)
	if err = cmp.Or(p.failure, err); err == nil && p.stands != nil && !p.stands() {
		err = p.refusal("in a block that caught an error")
	}
	if err != nil || !passes {
		return err
	}
	if !left.new.Null && p.Accept != nil {
		if err := p.Accept(came.new.Elems, left.new.Elems); err != nil {
			return err
		}
	}
	for i, v := range left.new.Elems {
		row[p.new[i]] = v
	}
	return p.pending.Add(ctx, p.ex, row)
}

func (p *pass) fireAll(ctx context.Context, c change) (_ change, passes bool, _ error) {
	if p.Table != nil {
		defer p.Table.Watch(p.beforeUse)()
	}
	for _, t := range p.s.all {
		if !t.EachRow || t.Time == ast.After {
			continue
		}
		if fires, err := p.s.fires(ctx, p.ex, t, c); err != nil {
			return c, false, err
		} else if !fires {
			continue
		}
		given := c
		given.old.Elems, given.new.Elems = slices.Clone(c.old.Elems), slices.Clone(c.new.Elems)
		result, err := p.s.fire(ctx, p.ex, t, given)
		switch {
		case err != nil || result.Null:
			return c, false, err
		case len(result.Elems) != len(p.s.row.Fields):
			return c, false, sqlerr.New(sqlerr.DatatypeMismatch, "returned row structure does not match the structure of the triggering table")
		case c.event != ast.OnDelete:
			c.new.Elems = result.Elems
		}
	}
	return c, true, nil
}

// beforeUse lets a trigger see the rows that the statement has changed so far.
func (p *pass) beforeUse(ctx context.Context) error {
	if p.used = true; p.Old != nil {
		p.Table.KeepPlaces()
	}
	switch {
	case p.failure != nil || p.pending.Len() == 0:
	case !p.Splits:
		p.failure = p.refusal("while ON CONFLICT or an overwrite changes several rows")
	default:
		p.failure = p.write(ctx)
		p.stands = p.ex.Txn.Milestone()
	}
	return p.failure
}

func (p *pass) refusal(when string) error {
	return sqlerr.Unsupported("a BEFORE trigger that uses its own table %s %s", p.s.on.Name, when).
		WithHint("Use an AFTER trigger, or write one row in each statement.")
}

// After leaves the triggers that come after some rows to the execution. The rows must be stored or constant.
func (s *Set) After(ex *run.Execution, rows Rows) {
	for _, event := range (s.events & cmp.Or(rows.Event, s.events)).Each() {
		s.keep(ex, rows, event)
	}
	if !s.has(func(t *bound) bool { return t.EachRow && t.Time == ast.After }) {
		return
	}
	l := s.layoutOf(rows)
	ex.Last(func(ctx context.Context, ex *run.Execution) error {
		return ex.EachRow(ctx, rows.Node, func(row []types.Value) (err error) {
			for i := 0; i < len(s.all) && err == nil; i++ {
				if t := s.all[i]; t.EachRow && t.Time == ast.After {
					err = s.fireAfter(ctx, ex, t, l.change(row))
				}
			}
			return err
		})
	})
}

// keep adds the rows of an event to its transition tables, if a trigger has any.
func (s *Set) keep(ex *run.Execution, rows Rows, event ast.Events) {
	if !s.has(func(t *bound) bool { return t.hasTables() && t.events&event != 0 }) {
		return
	}
	if rows.EventOf != nil {
		rows.Node = &plan.Filter{Input: rows.Node, Condition: plan.Is(rows.EventOf, int(event))}
	}
	ex.Later(func(ctx context.Context, ex *run.Execution) (err error) {
		written := ex.Written(s.on.ID, event)
		if event != ast.OnInsert {
			err = written.Old.AddAll(ctx, ex, plan.Pick(rows.Node, rows.Old...))
		}
		if event != ast.OnDelete && err == nil {
			err = written.New.AddAll(ctx, ex, plan.Pick(rows.Node, rows.New...))
		}
		return err
	})
}

// maxDeferred is how many events a transaction keeps for its commit.
const maxDeferred = 20_000

func (s *Set) fireAfter(ctx context.Context, ex *run.Execution, t *bound, c change) error {
	fires, err := s.fires(ctx, ex, t, c)
	switch constraint := (txn.Constraint{Table: s.on.ID, Trigger: t.ID}); {
	case !fires:
	case !t.Deferrable || !ex.Txn.IsDeferred(constraint, t.Timing):
		_, err = s.fire(ctx, ex, t, c)
	case len(ex.Txn.Deferred()) >= maxDeferred:
		err = sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction can defer triggers for at most %d rows", maxDeferred).
			WithHint("SET CONSTRAINTS ALL IMMEDIATE fires those that wait.")
	default:
		ex.Txn.Defer(txn.Check{Constraint: constraint, Event: &txn.Event{Operation: c.event, Old: c.old, New: c.new}})
	}
	return err
}

// FireDeferred fires a constraint trigger for an event that has waited, unless the trigger has gone.
func FireDeferred(ctx context.Context, ex *run.Execution, check txn.Check) (err error) {
	on := ex.Txn.Catalog().Get(check.Table)
	for i := range on.Triggers {
		if t := &on.Triggers[i]; t.ID == check.Trigger {
			_, err = invoke(ctx, ex, on, t, change{check.Event.Operation, check.Event.Old, check.Event.New}, nil)
		}
	}
	return err
}
