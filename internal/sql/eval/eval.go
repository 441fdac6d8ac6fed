// Package eval computes small plans in Go, since the engine takes far longer to start a query than to run it on a few rows.
//
// It gives just what DuckDB gives for the printed plan, or declines: on all that it does not know, on all that would
// fail, and wherever the two might differ. So it has no errors of its own. A property test holds the two equal.
package eval

import (
	"slices"
	"sync"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Nothing interrupts an evaluation, so its work is bounded.
const (
	maxCells     = 20_000  // of a VALUES list
	maxSteps     = 400_000 // rows times the parts of their expressions
	maxBytes     = 4 << 20 // of the texts that calls, casts and comparisons read
	maxDocument  = 4096    // bytes of JSON to read, as its numbers may grow
	maxDepth     = 80      // of an expression, and of a plan
	maxHandovers = 3       // of calls to the engine
)

// Rows returns the rows of a plan, or false if DuckDB must compute them. It does not change the plan.
func Rows(n plan.Node) ([][]types.Value, bool) { return RowsWith(n, nil) }

// Engine computes a call whose arguments are constants, or reports false if that fails.
type Engine func(*plan.Call) (types.Value, bool)

// RowsWith is Rows for a plan that would take DuckDB several times as long as one call does. It hands engine a few calls
// that have no kernel.
func RowsWith(n plan.Node, engine Engine) ([][]types.Value, bool) {
	var s survey
	if engine != nil {
		s.handovers = maxHandovers
	}
	if !s.node(n, 0) {
		return nil, false
	}
	ev, _ := evaluators.Get().(*evaluator)
	ev.engine = engine
	var rows [][]types.Value
	r, ok := ev.node(n)
	if ok {
		rows, ok = r.export()
	}
	*ev = evaluator{cols: emptied(ev.cols), cells: emptied(ev.cells), values: emptied(ev.values), lets: emptied(ev.lets)}
	evaluators.Put(ev)
	return rows, ok
}

// evaluator holds values by their addresses, as they are large. Those of constants point into the plan.
type evaluator struct {
	// The relations, arguments and results are cut from these, which the next evaluation uses again.
	cols   []*plan.Column
	cells  []*types.Value
	values []types.Value

	// input names the cells of row, and found is the place of the one that was read last.
	input  []*plan.Column
	row    []*types.Value
	found  int
	lets   []binding
	bytes  int
	engine Engine
}

var evaluators = sync.Pool{New: func() any { return new(evaluator) }}

// take cuts n zero elements from an arena. Those cut before stay where they are.
func take[T any](arena *[]T, n int) []T {
	if cap(*arena)-len(*arena) < n {
		*arena = make([]T, 0, max(n, min(2*cap(*arena)+16, 1024)))
	}
	start := len(*arena)
	*arena = (*arena)[:start+n]
	return (*arena)[start : start+n : start+n]
}

func emptied[T any](arena []T) []T {
	clear(arena)
	return arena[:0]
}

// relation is the result of a node, row after row.
type relation struct {
	cols  []*plan.Column
	cells []*types.Value
	count int
	// filtered tells that a Filter has dropped rows.
	filtered bool
}

func (r *relation) row(i int) []*types.Value { return r.cells[i*len(r.cols) : (i+1)*len(r.cols)] }

func (r *relation) export() ([][]types.Value, bool) {
	if r.count == 0 {
		return nil, true
	}
	width := len(r.cols)
	rows, cells := make([][]types.Value, r.count), make([]types.Value, r.count*width)
	for i := range rows {
		rows[i] = cells[i*width : (i+1)*width : (i+1)*width]
		for j, v := range r.row(i) {
			if !export(&rows[i][j], v, &r.cols[j].Type) {
				return nil, false
			}
		}
	}
	return rows, true
}

func (ev *evaluator) enter(r *relation, row int) { ev.input, ev.row = r.cols, r.row(row) }

func (ev *evaluator) node(n plan.Node) (relation, bool) {
	switch n := n.(type) {
	case *plan.Values:
		r := relation{cols: n.Cols, cells: take(&ev.cells, len(n.Rows)*len(n.Cols)), count: len(n.Rows)}
		for i, row := range n.Rows {
			if !ev.each(r.row(i), row) {
				return r, false
			}
		}
		return r, true
	case *plan.Project:
		return ev.project(n)
	case *plan.Filter:
		return ev.filter(n)
	case *plan.Barrier: // each node is computed whole before the next
		return ev.node(n.Input)
	case *plan.Limit:
		return ev.limit(n)
	case *plan.Sort:
		return ev.sort(n)
	case *plan.Window:
		return ev.window(n)
	case *plan.Aggregate:
		return ev.aggregate(n)
	}
	return relation{}, false
}

func (ev *evaluator) project(n *plan.Project) (relation, bool) {
	in, ok := ev.node(n.Input)
	if !ok {
		return in, false
	}
	r := in
	r.cols, r.cells = take(&ev.cols, len(n.Outputs)), take(&ev.cells, in.count*len(n.Outputs))
	for j, o := range n.Outputs {
		r.cols[j] = o.Column
	}
	for i := range in.count {
		ev.enter(&in, i)
		row := r.row(i)
		for j, o := range n.Outputs {
			if o.Expr == nil {
				row[j] = ev.column(o.Column)
			} else {
				row[j] = ev.expr(o.Expr)
			}
			if row[j] == nil {
				return r, false
			}
		}
	}
	return r, true
}

func (ev *evaluator) filter(n *plan.Filter) (relation, bool) {
	r, ok := ev.node(n.Input)
	if !ok || r.filtered { // the engine may test this condition first, and fail on a row that is gone here
		return r, false
	}
	kept := 0
	for i := range r.count {
		ev.enter(&r, i)
		holds := ev.expr(n.Condition)
		if holds == nil {
			return r, false
		}
		if isTrue(holds) {
			copy(r.row(kept), ev.row)
			kept++
		}
	}
	r.count, r.filtered = kept, kept < r.count
	return r, true
}

func (ev *evaluator) limit(n *plan.Limit) (relation, bool) {
	r, ok := ev.node(n.Input)
	amount := func(e plan.Expr, absent int) int {
		if e == nil || !ok {
			return absent
		}
		ev.input, ev.row = nil, nil
		v := ev.expr(e)
		if ok = v != nil && !v.Null && v.Type.IsInteger() && v.Int >= 0 && v.Int < 1<<60; !ok {
			return absent
		}
		return int(min(v.Int, int64(r.count)))
	}
	skipped := amount(n.Offset, 0)
	r.cells, r.count = r.cells[skipped*len(r.cols):], r.count-skipped
	r.count = amount(n.Count, r.count)
	return r, ok
}

// sort declines rows that tie, whose order is the engine's to choose.
func (ev *evaluator) sort(n *plan.Sort) (relation, bool) {
	in, ok := ev.node(n.Input)
	if !ok {
		return in, false
	}
	width := len(n.Keys)
	keys, order := take(&ev.cells, in.count*width), make([]int, in.count)
	for i := range order {
		ev.enter(&in, i)
		for j, k := range n.Keys {
			if order[i], keys[i*width+j] = i, ev.expr(k.Expr); keys[i*width+j] == nil {
				return in, false
			}
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		for j, k := range n.Keys {
			if c := compareBy(k, keys[a*width+j], keys[b*width+j]); c != 0 {
				return c
			}
		}
		ok = false
		return 0
	})
	r := in
	r.cells = take(&ev.cells, len(in.cols)*in.count)
	for i, from := range order {
		copy(r.row(i), in.row(from))
	}
	return r, ok
}

func compareBy(k plan.SortKey, a, b *types.Value) int {
	switch {
	case a.Null && b.Null:
		return 0
	case a.Null == k.NullsFirst && a.Null != b.Null:
		return -1
	case a.Null != b.Null:
		return 1
	case k.Desc:
		return compare(b, a)
	}
	return compare(a, b)
}

// fold is what an aggregate does with each value.
type fold uint8

const (
	unknownFold fold = iota
	counting
	smallest
	largest
)

// foldOf goes by the template, since a rule may have given a name another meaning. A window must run from the first row
// to the current one.
func foldOf(m *plan.Measure) fold {
	template, over := m.Call.DuckDB, m.Over
	switch {
	case m.Distinct || m.IgnoreNulls || m.OrderBy != nil || len(m.Call.Args) > 1:
	case over != nil && (len(over.PartitionBy) > 0 || len(over.OrderBy) > 0):
	case template == "row_number{}" || template == "row_number{$*}":
		if m.Filter == nil && over != nil && over.Frame == nil {
			return counting
		}
	case over != nil && (over.Frame == nil || *over.Frame != soFar):
	case template == "count{}" || template == "count{$*}":
		return counting
	case len(m.Call.Args) == 0 || !ordered(m.Call.Args[0].Type()):
	case template == "min{$1}" || template == "min{$*}":
		return smallest
	case template == "max{$1}" || template == "max{$*}":
		return largest
	}
	return unknownFold
}

var soFar = plan.Frame{Unit: ast.FrameRows, Start: plan.Bound{Kind: ast.UnboundedPreceding}, End: plan.Bound{Kind: ast.CurrentRow}}

// measure returns the value of a measure over all rows, and tells step its value after each.
func (ev *evaluator) measure(m *plan.Measure, in *relation, step func(row int, total *types.Value)) *types.Value {
	how, total := foldOf(m), null
	if how == counting {
		total = ev.keep(types.BigIntValue(0))
	}
	for i := range in.count {
		ev.enter(in, i)
		v, wanted := yes, yes
		if len(m.Call.Args) > 0 {
			v = ev.expr(m.Call.Args[0])
		}
		if m.Filter != nil {
			wanted = ev.expr(m.Filter)
		}
		switch {
		case v == nil || wanted == nil:
			return nil
		case v.Null || !isTrue(wanted):
		case how == counting:
			total = ev.keep(types.BigIntValue(total.Int + 1))
		case total.Null, how == smallest && compare(v, total) < 0, how == largest && compare(v, total) > 0:
			total = v
		}
		step(i, total)
	}
	return total
}

func (ev *evaluator) window(n *plan.Window) (relation, bool) {
	in, ok := ev.node(n.Input)
	if !ok {
		return in, false
	}
	r := in
	r.cols = take(&ev.cols, len(in.cols)+len(n.Measures))
	copy(r.cols, in.cols)
	for j, m := range n.Measures {
		r.cols[len(in.cols)+j] = m.Column
	}
	r.cells = take(&ev.cells, in.count*len(r.cols))
	for i := range in.count {
		copy(r.row(i), in.row(i))
	}
	for j, m := range n.Measures {
		if ev.measure(m, &in, func(i int, total *types.Value) { r.row(i)[len(in.cols)+j] = total }) == nil {
			return r, false
		}
	}
	return r, true
}

func (ev *evaluator) aggregate(n *plan.Aggregate) (relation, bool) {
	in, ok := ev.node(n.Input)
	if !ok {
		return in, false
	}
	r := relation{cols: take(&ev.cols, len(n.Measures)), cells: take(&ev.cells, len(n.Measures)), count: 1}
	for j, m := range n.Measures {
		r.cols[j], r.cells[j] = m.Column, ev.measure(m, &in, func(int, *types.Value) {})
	}
	return r, !slices.Contains(r.cells, nil)
}
