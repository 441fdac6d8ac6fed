package write

import (
	"context"
	"slices"

	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Run hands out identity values and returns the plan of the checked rows. Its columns are Columns, then Carry, ID and Written.
func (p *Pipeline) Run(ctx context.Context, t *Target) (plan.Node, error) {
	var input plan.Node = p.filled
	var all run.Numbered
	for i, c := range p.cells {
		if c.identity == nil {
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
		first, err := t.Table.ReserveIdentity(ctx, t.Columns[i].Name, count)
		if err != nil {
			return nil, err
		}
		if err := checkRange(t.Columns[i], first+(count-1)*c.identity.Step); err != nil {
			return nil, err
		}
		if input, err = p.number(t, input, c, position, first); err != nil {
			return nil, err
		}
	}
	return plan.Substitute(p.checked, p.filled, input), nil
}

// checkRange fails if the last of an identity's new values is beyond the column's type.
func checkRange(c table.Column, last int64) error {
	if least, most := table.IntegerRange(c.SQL); last < least || last > most {
		return sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "identity column %s has run out of values of type %s", c.Name, c.SQL.Name()).
			WithHint("ALTER COLUMN ... TYPE bigint gives it more.")
	}
	return nil
}

// number gives the rows that omit an identity column the values first, first+step and so on, in their order.
// position counts those rows from 1, or is nil if input has no such column yet.
func (p *Pipeline) number(t *Target, input plan.Node, c cell, position *plan.Column, first int64) (plan.Node, error) {
	others := slices.DeleteFunc(slices.Clone(input.Columns()), func(col *plan.Column) bool { return col == c.value })
	if c.always && p.rowCount == 1 {
		value := plan.Output{Column: c.value, Expr: plan.Constant(types.Value{Type: c.value.Type, Int: first})}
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
	}{{"-", plan.Constant(types.BigIntValue(1))}, {"*", plan.Constant(types.BigIntValue(c.identity.Step))}, {"+", plan.Constant(types.BigIntValue(first))}} {
		var err error
		if value, err = b.Call(op.name, value, op.operand); err != nil {
			return nil, err
		}
	}
	value, err := b.Cast(value, c.value.Type)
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
