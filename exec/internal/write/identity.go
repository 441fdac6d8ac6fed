package write

import (
	"cmp"
	"context"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// numbered hands out the values of identities and sequences, and returns the filled rows with those.
func (p *Pipeline) numbered(ctx context.Context, t *Target) (plan.Node, error) {
	var input plan.Node = p.filled
	var all run.Numbered
	for i, c := range p.cells {
		if !c.numbered {
			continue
		}
		var err error
		if all.Rows == nil && (p.rowCount < 0 || !c.always) {
			if p.with != nil {
				input = p.with(input)
			}
			if all, err = t.Engine.Number(ctx, input, t.Table); err != nil {
				return nil, err
			}
			input = all.Rows
		}
		count, position := max(p.rowCount, all.Count), all.Number
		if !c.always {
			if count, err = t.ex.Count(ctx, &plan.Filter{Input: input, Condition: plan.RefTo(c.omitted)}); err != nil {
				return nil, err
			}
			position = nil
		}
		if count == 0 {
			continue
		}
		drawn, err := t.draw(ctx, t.Columns[i], count)
		if err != nil {
			return nil, err
		}
		if input, err = p.number(t, input, c, position, drawn); err != nil {
			return nil, err
		}
	}
	return input, nil
}

// series is the values first, first+step and so on, or else those of a call for each row.
type series struct {
	first, step int64
	call        plan.Expr
}

// draw takes the next n values for a column.
func (t *Target) draw(ctx context.Context, c table.Column, n int64) (s series, err error) {
	numbering, bySequence := c.Numbering()
	if !bySequence {
		id, _ := c.Identity()
		if s.first, err = t.Table.ReserveIdentity(ctx, c.Name, n); err != nil {
			return s, err
		}
		s.step = id.Step
		t.ex.Txn.Drawn().Note(txn.Counter{ID: t.Table.ID, Column: c.Name}, s.first+(n-1)*s.step)
		return s, checkRange(c, s.first+(n-1)*s.step)
	}
	o := t.ex.Txn.Catalog().Get(numbering.Sequence)
	if o == nil || o.Sequence == nil {
		return s, sqlerr.New(sqlerr.UndefinedTable, "the sequence of column %s of table %s does not exist", c.Name, t.Table.Name).
			WithHint("Give the column another default or identity.")
	}
	if !o.Sequence.Identity {
		if err := t.ex.Names.AuthorizeAny(o, catalog.MayUse, catalog.MayUpdate); err != nil {
			return s, err
		}
	}
	if s.step = o.Sequence.Step; o.Sequence.Cycle && n > 1 {
		s.call, err = t.env().OwnBinder().Call("nextval", plan.Constant(types.Value{Type: types.Oid.Type(), Int: int64(o.ID)}))
		return s, err
	}
	if s.first, err = t.ex.Txn.NextValues(ctx, o, n); err != nil {
		return s, err
	}
	last := s.first + (n-1)*s.step
	t.ex.Txn.Drawn().Note(txn.Counter{ID: o.ID}, last)
	if least, most := table.IntegerRange(c.SQL); min(s.first, last) < least || max(s.first, last) > most {
		return s, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", c.SQL.Name())
	}
	return s, nil
}

// MoveIdentity makes one of Delta's identities go on from a position. The table must be held.
func (t *Target) MoveIdentity(column string, to catalog.Position) error {
	m := t.Snapshot.Metadata().Clone()
	t.Table.RecordMarks(m)
	old, _ := m.Schema.Find(column).Identity()
	next := to.Last
	if to.Called {
		next += old.Step
	}
	id := old
	id.Mark, id.HasMark = next-old.Step, next != old.Start
	if value, ok := table.ValueAfter(id, 1); value != next && (ok || !to.Called) { // no mark leads there
		id.Start, id.HasMark = next, false
	}
	if following, _ := table.ValueAfter(old, 1); following != next && following < next != (old.Step > 0) && t.Snapshot.NumFiles() > 0 &&
		!t.Rules.LetsOverride() && !old.AllowExplicit {
		return sqlerr.Unsupported("taking identity column %s back in a table with Delta's rules that has rows", column)
	}
	m.Schema.Find(column).SetIdentity(id)
	if err := t.Table.Stage(txn.Change{Operation: "CHANGE COLUMN", Parameters: deltalog.TextMap{"column": column}, Actions: []deltalog.Action{m}, Afresh: true}); err != nil {
		return err
	}
	t.Snapshot = t.Table.Snapshot()
	return t.load()
}

// RestartIdentities takes the table's identities, and the sequences that it owns, back to their start.
func (t *Target) RestartIdentities(ctx context.Context) error {
	for _, c := range t.Columns {
		if id, ok := c.Identity(); ok {
			if err := t.MoveIdentity(c.Name, catalog.Position{Last: id.Start}); err != nil {
				return err
			}
		}
	}
	for _, o := range t.ex.Txn.Catalog().Owned(t.Table.ID) {
		if err := t.ex.Txn.StagePosition(ctx, o, o.Sequence.Start, false); err != nil {
			return err
		}
	}
	return nil
}

// checkRange fails if the last of an identity's new values is beyond the column's type.
func checkRange(c table.Column, last int64) error {
	if least, most := table.IntegerRange(c.SQL); last < least || last > most {
		return sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "identity column %s has run out of values of type %s", c.Name, c.SQL.Name()).
			WithHint("ALTER COLUMN ... TYPE bigint gives it more.")
	}
	return nil
}

// number gives the rows that omit a column the values of a series, in their order.
// position counts those rows from 1, or is nil if input has no such column yet.
func (p *Pipeline) number(t *Target, input plan.Node, c cell, position *plan.Column, s series) (plan.Node, error) {
	others := slices.DeleteFunc(slices.Clone(input.Columns()), func(col *plan.Column) bool { return col == c.value })
	if c.always && p.rowCount == 1 {
		value := plan.Output{Column: c.value, Expr: plan.Constant(types.Value{Type: c.value.Type, Int: s.first})}
		return &plan.Project{Input: plan.Pick(input, others...), Outputs: append(plan.Keep(others), value)}, nil
	}
	if position == nil {
		counter := c.counter()
		input, position = &plan.Window{Input: input, Measures: []*plan.Measure{counter}}, counter.Column
	}
	b, value := t.env().Binder(), plan.RefTo(position)
	for _, op := range []struct {
		name    string
		operand plan.Expr
	}{{"-", plan.Constant(types.BigIntValue(1))}, {"*", plan.Constant(types.BigIntValue(s.step))}, {"+", plan.Constant(types.BigIntValue(s.first))}} {
		var err error
		if value, err = b.Call(op.name, value, op.operand); err != nil {
			return nil, err
		}
	}
	value, err := b.Cast(cmp.Or(s.call, value), c.value.Type)
	if err != nil {
		return nil, err
	}
	// Two projections, so that the new value can go on under the column that the later stages were bound to.
	numbered := plan.Computed(c.value.Name, c.or(value))
	return &plan.Project{
		Input:   &plan.Project{Input: input, Outputs: append(plan.Keep(others), numbered)},
		Outputs: append(plan.Keep(others), plan.Output{Column: c.value, Expr: plan.RefTo(numbered.Column)}),
	}, nil
}

// counter counts the rows so far that omit the cell.
func (c cell) counter() *plan.Measure {
	if c.always {
		return plan.Counter("row_number", &plan.Over{})
	}
	counter := plan.Counter("count", &plan.Over{Frame: &plan.Frame{
		Unit: ast.FrameRows, Start: plan.Bound{Kind: ast.UnboundedPreceding}, End: plan.Bound{Kind: ast.CurrentRow},
	}})
	counter.Filter = plan.RefTo(c.omitted)
	return counter
}
