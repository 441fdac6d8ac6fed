package write

import (
	"context"
	"slices"

	"deltad/exec/internal/resolve"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Rows describes the rows that a statement writes.
type Rows struct {
	Input plan.Node
	// Variants say how to make a row of the table from a row of Input. A row to which none applies is not written,
	// and only keeps its Carry columns.
	Variants []Variant
	// Carry lists columns of Input that the statement still needs afterwards.
	Carry []*plan.Column
	// ID, if set, is the column of Input with the ids that rows keep under row tracking. It is NULL for new rows.
	ID *plan.Column
	// Only, if set, lists the columns that are new in rows that the table has already. The rest is not checked again.
	Only []int
	// Writes tells the table's policies which of them check the rows.
	Writes []resolve.Write
	// With, if set, defines the statement's CTEs around a plan. Rows that need identity values are stored through it.
	With func(plan.Node) plan.Node
	// Events are those of the rows, for triggers. If they are several, the column EventOf of Input has each row's.
	Events  ast.Events
	EventOf *plan.Column
	// Old is the table's columns in Input, for the rows that it has already.
	Old []*plan.Column
	// Check, if set, adds rules for the table's columns in some rows, which it may extend.
	Check func(ctx context.Context, rows plan.Node, cols []*plan.Column) (plan.Node, []bind.DomainViolation, error)
}

// Variant is one way to fill the columns, such as one clause of a MERGE.
type Variant struct {
	// When picks the rows, and must not be NULL; nil picks all. No two variants pick one row.
	When plan.Expr
	// Values has the type of each column, or nil where the table supplies the value.
	Values []plan.Expr
}

// NewVariant returns a variant that leaves every column to the table.
func (d *Definition) NewVariant(when plan.Expr) Variant {
	return Variant{When: when, Values: make([]plan.Expr, len(d.Columns))}
}

// Pipeline is the steps from a statement's rows to checked rows of the table. Running it does not change it.
type Pipeline struct {
	// Columns hold the checked rows, and Written is true for the rows to write, or nil if that is all of them.
	Columns []*plan.Column
	Written *plan.Column

	d    *Definition
	id   *plan.Column
	with func(plan.Node) plan.Node
	// filled has casts and defaults applied. Run puts identity values between it and the later stages.
	filled   *plan.Project
	cells    []cell
	rowCount int64 // or -1 if only running tells
	checked  plan.Node
	// rules are the generated values and the conditions of the failures.
	rules []plan.Expr

	events  ast.Events
	eventOf *plan.Column
	old     []*plan.Column
	// opaque is set if more than the rules may read the values, and inMemory if the input is there.
	opaque, inMemory bool
}

// cell is one column on its way through the pipeline.
type cell struct {
	value *plan.Column
	// omitted is true on the rows for which the table must make the value. It is nil if there are none.
	omitted  *plan.Column
	always   bool
	supplied bool
	// numbered is set if an identity or a sequence numbers the rows that omit the column.
	numbered bool
}

// Bind builds the pipeline for some rows.
func (d *Definition) Bind(ctx context.Context, rows Rows) (*Pipeline, error) {
	if len(d.Columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "table %s has no columns yet", d.name).
			WithHint("COPY INTO with mergeSchema, or ALTER TABLE, gives it some.")
	}
	carry := slices.Clone(rows.Carry)
	if rows.ID != nil {
		carry = append(carry, rows.ID)
	}
	p := &Pipeline{d: d, id: rows.ID, with: rows.With, filled: &plan.Project{Input: rows.Input, Outputs: plan.Keep(carry)}, rowCount: -1}
	p.events, p.opaque = rows.Events, rows.Check != nil || d.Triggers != nil
	if d.Triggers.SeesRows(rows.Events) {
		more := slices.Clone(rows.Old)
		if p.old, p.eventOf = rows.Old, rows.EventOf; p.eventOf != nil {
			more = append(more, p.eventOf)
		}
		carry, p.filled.Outputs = append(carry, more...), append(p.filled.Outputs, plan.Keep(more)...)
	}
	if values, ok := rows.Input.(*plan.Values); ok {
		p.rowCount = int64(len(values.Rows))
	}
	if len(rows.Variants) != 1 || rows.Variants[0].When != nil {
		p.Written = p.fill("written", anyOf(rows.Variants, func(Variant) bool { return true }))
		carry = append(carry, p.Written)
	}
	variants, err := d.keepExact(rows)
	if err != nil {
		return nil, err
	}
	for i := range d.Columns {
		if err := p.fillColumn(ctx, i, variants); err != nil {
			return nil, err
		}
	}
	generated, cols, err := p.generate(ctx)
	if err != nil {
		return nil, err
	}
	failures, err := p.failures(ctx, cols, rows.Only)
	if err != nil {
		return nil, err
	}
	refused, err := d.Guard().Written(ctx, cols, rows.Writes)
	if err != nil {
		return nil, err
	}
	for i, v := range refused {
		failures = slices.Insert(failures, i, failure{when: v.When, err: v.Error})
	}
	if rows.Check != nil {
		var violations []bind.DomainViolation
		if generated, violations, err = rows.Check(ctx, generated, cols); err != nil {
			return nil, err
		}
		for _, v := range violations {
			failures = append(failures, failure{when: v.When, err: v.Error})
		}
	}
	for _, f := range failures {
		p.rules = append(p.rules, f.when)
	}
	// The checks sit in a column, not in a filter, which the engine could run early on rows that are never written.
	final := &plan.Project{Input: generated, Outputs: plan.Keep(append(cols, carry...))}
	if len(failures) > 0 {
		i := max(0, slices.IndexFunc(cols, func(c *plan.Column) bool { return !c.Type.IsNested() && c.Type.Kind != types.Void }))
		final.Outputs[i] = plan.Computed(cols[i].Name, p.guard(plan.RefTo(cols[i]), failures))
	}
	p.checked, p.Columns = final, final.Columns()[:len(cols)]
	return p, nil
}

func (p *Pipeline) fill(name string, e plan.Expr) *plan.Column {
	output := plan.Computed(name, e)
	p.filled.Outputs = append(p.filled.Outputs, output)
	return output.Column
}

// anyOf returns the condition that one of the matching variants applies.
func anyOf(variants []Variant, match func(Variant) bool) plan.Expr {
	or := &plan.Or{}
	for _, v := range variants {
		if match(v) && v.When == nil {
			return plan.Constant(types.BoolValue(true))
		} else if match(v) {
			or.Terms = append(or.Terms, v.When)
		}
	}
	if len(or.Terms) == 0 {
		return plan.Constant(types.BoolValue(false))
	}
	return or
}

func (p *Pipeline) fillColumn(ctx context.Context, i int, variants []Variant) error {
	column := p.d.Columns[i]
	omits := func(v Variant) bool { return v.Values[i] == nil }
	var fallback plan.Expr
	c := cell{supplied: slices.ContainsFunc(variants, func(v Variant) bool { return !omits(v) })}
	if slices.ContainsFunc(variants, omits) {
		var err error
		if fallback, err = p.d.defaultOf(ctx, column); err != nil {
			return err
		}
		_, identity := column.Identity()
		_, sequence := column.Numbering()
		if c.numbered = identity || sequence; c.numbered || column.Generation() != "" {
			c.omitted, c.always = p.fill("omitted", anyOf(variants, omits)), p.Written == nil && !c.supplied
		}
	}
	choice := &plan.Case{Else: plan.Constant(types.NullOf(column.SQL))}
	for _, v := range variants {
		value := v.Values[i]
		if value == nil {
			value = fallback
		}
		if v.When == nil {
			choice.Else = value
		} else {
			choice.Whens = append(choice.Whens, plan.When{Condition: v.When, Result: value})
		}
	}
	var value plan.Expr = choice
	if len(choice.Whens) == 0 {
		value = choice.Else
	}
	value, err := p.d.roundTimes(value, column.SecondDigits())
	if err != nil {
		return err
	}
	c.value = p.fill(column.Name, value)
	c.value.Type = column.SQL
	p.cells = append(p.cells, c)
	return nil
}

// or returns the cell's value with made in the rows that omit it.
func (c cell) or(made plan.Expr) plan.Expr {
	if c.always {
		return made
	}
	return &plan.Case{Whens: []plan.When{{Condition: plan.RefTo(c.omitted), Result: made}}, Else: plan.RefTo(c.value)}
}

// AsStored is Supply, and gives the value as it will be read back from the column.
func (d *Definition) AsStored(column int, value plan.Expr) (plan.Expr, error) {
	value, err := d.Supply(column, value)
	if err == nil {
		value, err = d.roundTimes(value, d.Columns[column].SecondDigits())
	}
	if err == nil && d.Columns[column].Partition {
		value = AsPartitionValue(value)
	}
	return value, err
}

// AsPartitionValue returns a value as the log gives it back: it cannot tell an empty one from NULL.
func AsPartitionValue(e plan.Expr) plan.Expr {
	t := e.Type()
	if !t.IsString() && t.Kind != types.Binary {
		return e
	}
	empty := &plan.Compare{Op: plan.Equal, Left: e, Right: plan.Constant(types.Value{Type: t})}
	return &plan.Case{Whens: []plan.When{{Condition: empty, Result: plan.Constant(types.NullOf(t))}}, Else: e}
}

// generate computes the generated columns, and returns the table's columns as they then are.
func (p *Pipeline) generate(ctx context.Context) (plan.Node, []*plan.Column, error) {
	cols := make([]*plan.Column, len(p.cells))
	for i, c := range p.cells {
		cols[i] = c.value
	}
	var node plan.Node = p.filled
	replace := func(i int, e plan.Expr) {
		output := plan.Output{Column: new(*cols[i]), Expr: e}
		node, cols[i] = plan.Extend(node, output), output.Column
	}
	// The rules must see what will be read back.
	emptyToNull := func(i int) {
		if p.d.Columns[i].Partition {
			replace(i, AsPartitionValue(plan.RefTo(cols[i])))
		}
	}
	for i, c := range p.d.Columns {
		if c.SecondDigits() != nil && p.d.Triggers.HasBefore(p.events) { // a trigger may have set it
			rounded, err := p.d.roundTimes(plan.RefTo(cols[i]), c.SecondDigits())
			if err != nil {
				return nil, nil, err
			}
			replace(i, rounded)
		}
		if c.Generation() == "" {
			emptyToNull(i)
		}
	}
	for i, c := range p.cells {
		if p.d.Columns[i].Generation() == "" || c.omitted == nil {
			continue
		}
		e, err := p.d.Generated(ctx, i, cols)
		if err != nil {
			return nil, nil, err
		}
		p.rules = append(p.rules, e)
		replace(i, c.or(e))
		emptyToNull(i)
	}
	return node, cols, nil
}

// Live returns the table's columns of those checked rows that are to be written.
func (p *Pipeline) Live(checked plan.Node) plan.Node { return p.live(checked, p.Columns) }

// Identified is Live with the ids that the rows keep, as Files takes them.
func (p *Pipeline) Identified(checked plan.Node) plan.Node {
	if p.id == nil {
		return p.Live(checked)
	}
	return p.live(checked, append(slices.Clone(p.Columns), p.id))
}

func (p *Pipeline) live(checked plan.Node, cols []*plan.Column) plan.Node {
	if p.Written != nil {
		checked = &plan.Filter{Input: checked, Condition: plan.RefTo(p.Written)}
	}
	return plan.Pick(checked, cols...)
}

// Over returns the pipeline with other rows in the place of a node of its input.
func (p *Pipeline) Over(placeholder, rows plan.Node) *Pipeline {
	over := *p
	_, over.inMemory = rows.(*plan.Values)
	over.filled = &plan.Project{Input: plan.Substitute(p.filled.Input, placeholder, rows), Outputs: p.filled.Outputs}
	over.checked = plan.Substitute(p.checked, p.filled, over.filled)
	return &over
}
