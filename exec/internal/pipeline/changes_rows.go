package pipeline

import (
	"slices"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// The kinds of event, which are stored. Those of one key and sequence value apply in this order.
const (
	truncateEvent = iota
	deleteEvent
	// patchEvent is an insert or update in which NULL means no change.
	patchEvent
	putEvent
)

// The columns that SCD TYPE 2 adds.
const startColumn, endColumn = "__START_AT", "__END_AT"

// events is a plan of change events. Its steps keep the identity of these columns, and may add others.
type events struct {
	plan.Node
	// data has the columns that go into the table, among which are the keys.
	data, keys     []*plan.Column
	sequence, kind *plan.Column
}

func (e events) values() []*plan.Column {
	return slices.DeleteFunc(slices.Clone(e.data), func(c *plan.Column) bool { return slices.Contains(e.keys, c) })
}

func (e events) where(condition plan.Expr) events {
	e.Node = &plan.Filter{Input: e.Node, Condition: condition}
	return e
}

// order is total, so that the result does not depend on which of two events came first.
func (e events) order() (keys []plan.SortKey) {
	for _, c := range append([]*plan.Column{e.sequence, e.kind}, e.values()...) {
		keys = append(keys, plan.SortKey{Expr: plan.RefTo(c), NullsFirst: true})
	}
	return keys
}

// window collects calls of window functions over the same partitions, in the same order.
type window struct {
	by       []*plan.Column
	order    []plan.SortKey
	measures []*plan.Measure
}

func (w *window) add(name string, arg plan.Expr, result types.Type, frame *plan.Frame) *plan.Measure {
	m := &plan.Measure{
		Column: &plan.Column{Name: name, Type: result},
		Call:   &plan.Call{Name: name, Args: []plan.Expr{arg}, Result: result, DuckDB: name + "{$1}", Spark: name + "{$1}"},
		Over:   &plan.Over{PartitionBy: plan.Refs(w.by), OrderBy: w.order, Frame: frame},
	}
	w.measures = append(w.measures, m)
	return m
}

// of calls a function that picks a column's value from another row, such as lead.
func (w *window) of(name string, c *plan.Column) *plan.Column {
	return w.add(name, plan.RefTo(c), c.Type, nil).Column
}

// resets counts in a frame the events that make all earlier ones void.
func (w *window) resets(e events, frame *plan.Frame) *plan.Column {
	m := w.add("count", plan.RefTo(e.kind), types.Of(types.BigInt), frame)
	m.Filter = &plan.Not{Operand: plan.Is(e.kind, patchEvent)}
	return m.Column
}

// latest returns the last value so far that is not NULL. It takes each field of a struct by itself.
func (w *window) latest(value plan.Expr) plan.Expr {
	t := value.Type()
	m := w.add("last_value", value, t, rowsBetween(ast.UnboundedPreceding, ast.CurrentRow))
	if m.IgnoreNulls = true; t.Kind != types.Struct {
		return plan.RefTo(m.Column)
	}
	merged := &plan.MakeStruct{Struct: t}
	for i := range t.Fields {
		merged.Fields = append(merged.Fields, w.latest(&plan.Field{Operand: value, Index: i}))
	}
	return nullWhen(&plan.IsNull{Operand: plan.RefTo(m.Column)}, merged)
}

func (w *window) over(input plan.Node) plan.Node {
	if w.measures == nil {
		return input
	}
	return &plan.Window{Input: input, Measures: w.measures}
}

func rowsBetween(start, end ast.BoundKind) *plan.Frame {
	return &plan.Frame{Unit: ast.FrameRows, Start: plan.Bound{Kind: start}, End: plan.Bound{Kind: end}}
}

func nullWhen(condition, value plan.Expr) plan.Expr {
	return &plan.Case{Whens: []plan.When{{Condition: condition, Result: plan.Constant(types.NullOf(value.Type()))}}, Else: value}
}

func differ(a, b *plan.Column) plan.Expr {
	return &plan.Compare{Op: plan.Distinct, Left: plan.RefTo(a), Right: plan.RefTo(b)}
}

func (e events) distinct() events {
	numbered, turn := plan.NumberRows(e.Node, e.Columns()...)
	e.Node = numbered
	return e.where(plan.Is(turn, 1))
}

// notBefore leaves out the events that come before any of some sequence values, which may be nil.
func (e events) notBefore(values plan.Node) events {
	if values != nil {
		earlier := &plan.Compare{Op: plan.Less, Left: plan.RefTo(e.sequence), Right: plan.RefTo(values.Columns()[0])}
		e.Node = &plan.Join{Kind: ast.AntiJoin, Left: e.Node, Right: values, On: earlier}
	}
	return e
}

// effective keeps of each key the events that make up its present state: the last that is no patch, and those after it.
// Truncates count as a key of their own.
func (e events) effective() events {
	truncates := plan.Computed("truncates", plan.Is(e.kind, truncateEvent))
	w := &window{by: append(slices.Clip(e.keys), truncates.Column), order: e.order()}
	later := rowsBetween(ast.CurrentRow, ast.UnboundedFollowing)
	later.Start = plan.Bound{Kind: ast.Following, Offset: plan.Constant(types.BigIntValue(1))}
	resets := w.resets(e, later)
	e.Node = w.over(plan.Extend(e.Node, truncates))
	return e.where(plan.Is(resets, 0))
}

// states gives each event the values that its row has after it, and returns also a column of the next event's sequence.
// Of the events of one key and sequence value only the last is left.
func (e events) states(c *catalog.Changes) (events, *plan.Column) {
	all := &window{by: e.keys, order: e.order()}
	next := all.of("lead", e.sequence)
	if c.IgnoreNulls == nil {
		e.Node = all.over(e.Node)
		return e.where(differ(e.sequence, next)), next
	}
	patched := &window{by: append(slices.Clip(e.keys), all.resets(e, rowsBetween(ast.UnboundedPreceding, ast.CurrentRow))), order: e.order()}
	var filled []plan.Output
	e.data = slices.Clone(e.data)
	for i, column := range e.data {
		if !slices.Contains(e.keys, column) && c.IgnoreNulls.Has(column.Name) {
			output := plan.Computed(column.Name, patched.latest(plan.RefTo(column)))
			filled, e.data[i] = append(filled, output), output.Column
		}
	}
	e.Node = plan.Extend(patched.over(all.over(e.Node)), filled...)
	return e.where(differ(e.sequence, next)), next
}

// rows returns what the table holds for some keys, given all their events that still matter.
func (e events) rows(c *catalog.Changes) plan.Node {
	e, next := e.states(c)
	if !c.History {
		return plan.Pick(e.where(&plan.IsNull{Operand: plan.RefTo(next)}).where(plan.Above(e.kind, deleteEvent)).Node, e.data...)
	}
	// A version is a run of events that change no tracked column. Its last event has its values, and the next one ends it.
	// A run starts where the one before it ended, with deletes for runs too.
	order := []plan.SortKey{{Expr: plan.RefTo(e.sequence)}}
	ahead, behind := &window{by: e.keys, order: order}, &window{by: e.keys, order: order}
	first := ahead.of("first_value", e.sequence)
	ends := []plan.Expr{&plan.IsNull{Operand: plan.RefTo(next)}, plan.Is(e.kind, deleteEvent), plan.Is(ahead.of("lead", e.kind), deleteEvent)}
	for _, column := range e.values() {
		if c.Tracked.Has(column.Name) {
			ends = append(ends, differ(column, ahead.of("lead", column)))
		}
	}
	before := plan.RefTo(behind.of("lag", next))
	e.Node = behind.over(&plan.Filter{Input: ahead.over(e.Node), Condition: &plan.Or{Terms: ends}})
	start := &plan.Case{Whens: []plan.When{{Condition: &plan.IsNull{Operand: before}, Result: plan.RefTo(first)}}, Else: before}
	return &plan.Project{
		Input:   e.where(plan.Above(e.kind, deleteEvent)).Node,
		Outputs: append(plan.Keep(e.data), plan.Computed(startColumn, start), plan.Computed(endColumn, plan.RefTo(next))),
	}
}
