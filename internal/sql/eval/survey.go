package eval

import (
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// survey decides, before any work, whether a plan is small and all its parts are known. That includes the branches
// that no row takes, since the printer or the engine may refuse what is in them.
type survey struct {
	rows, steps int
	// handovers is how many more calls may go to the engine.
	handovers int
}

func (s *survey) step() bool {
	s.steps += max(s.rows, 1)
	return s.steps <= maxSteps
}

func (s *survey) node(n plan.Node, depth int) bool {
	if depth++; depth > maxDepth {
		return false
	}
	switch n := n.(type) {
	case *plan.Values:
		ok := len(n.Rows)*max(len(n.Cols), 1) <= maxCells
		s.rows = 0
		for _, row := range n.Rows {
			ok = ok && s.all(0, row...)
		}
		s.rows = len(n.Rows)
		return ok
	case *plan.Project:
		ok := s.node(n.Input, depth)
		for _, o := range n.Outputs {
			ok = ok && s.expr(o.Expr, 0)
		}
		return ok
	case *plan.Filter:
		return s.node(n.Input, depth) && s.expr(n.Condition, 0)
	case *plan.Barrier:
		return s.node(n.Input, depth)
	case *plan.Limit:
		return s.node(n.Input, depth) && s.all(0, n.Count, n.Offset)
	case *plan.Sort:
		ok := s.node(n.Input, depth)
		for _, k := range n.Keys {
			ok = ok && ordered(k.Expr.Type()) && s.expr(k.Expr, 0)
		}
		return ok
	case *plan.Window:
		return s.node(n.Input, depth) && s.measures(n.Measures)
	case *plan.Aggregate:
		return len(n.Keys) == 0 && n.Sets == nil && s.node(n.Input, depth) && s.measures(n.Measures)
	}
	return false
}

func (s *survey) measures(list []*plan.Measure) bool {
	for _, m := range list {
		if foldOf(m) == unknownFold || !s.all(0, m.Call.Args...) || !s.expr(m.Filter, 0) {
			return false
		}
	}
	return true
}

func (s *survey) all(depth int, list ...plan.Expr) bool {
	for _, e := range list {
		if !s.expr(e, depth) {
			return false
		}
	}
	return true
}

func (s *survey) expr(e plan.Expr, depth int) bool {
	if depth++; depth > maxDepth || !s.step() {
		return false
	}
	switch e := e.(type) {
	case nil, *plan.Const, *plan.Ref:
		return true
	case *plan.Compare:
		return (alike(e.Left, e.Right) || e.Op.IsEquality() && e.Left.Type().EqualsAsText()) && s.all(depth, e.Left, e.Right)
	case *plan.And:
		return s.all(depth, e.Terms...)
	case *plan.Or:
		return s.all(depth, e.Terms...)
	case *plan.Not:
		return s.expr(e.Operand, depth)
	case *plan.IsNull:
		return s.expr(e.Operand, depth)
	case *plan.InList:
		return (alike(e.Operand, e.List...) || e.Operand.Type().EqualsAsText()) && s.expr(e.Operand, depth) && s.all(depth, e.List...)
	case *plan.Case:
		for _, w := range e.Whens {
			if !s.all(depth, w.Condition, w.Result) {
				return false
			}
		}
		return s.expr(e.Else, depth)
	case *plan.Raise:
		return s.all(depth, e.Values...)
	case *plan.Let:
		return s.all(depth, e.Value, e.Body)
	case *plan.Cast:
		return s.expr(e.Operand, depth)
	case *plan.Call:
		if k := e.InGo(); k == nil && yielded(e) < 0 && !s.handOver() || k != nil && k.Compares && !alike(e.Args[0], e.Args[1:]...) {
			return false
		}
		return !e.Server && s.all(depth, e.Args...)
	}
	return false
}

// handOver reports whether the engine may compute a call for each row.
func (s *survey) handOver() bool {
	s.handovers -= max(s.rows, 1)
	return s.handovers >= 0
}

// alike reports whether compare orders the values of some expressions as the engine does.
func alike(first plan.Expr, others ...plan.Expr) bool {
	a := first.Type()
	for _, e := range others {
		b := e.Type()
		if !ordered(b) || !sameStorage(&a, &b) || a.Precision != b.Precision {
			return false
		}
	}
	return ordered(a)
}

// ordered leaves out the types that compare by a key, or by their parts.
func ordered(t types.Type) bool {
	return t.Kind <= types.UUID && t.Kind != types.Interval && (t.Kind != types.Char || t.Length > 0)
}

// sameStorage reports whether a value of one flat type needs no conversion to be of another, but for a decimal's precision.
func sameStorage(a, b *types.Type) bool {
	text := func(t *types.Type) bool { return t.Kind == types.Unknown || t.Kind == types.Reg || t.IsString() }
	return a.Kind == b.Kind && a.Scale == b.Scale && !a.IsNested() || text(a) && text(b)
}

// yielded returns the index of the argument that a call does nothing but yield, or -1.
func yielded(e *plan.Call) int {
	t := e.DuckDB
	if len(t) != 2 || t[0] != '$' || t[1] < '1' || t[1] > '9' || int(t[1]-'0') > len(e.Args) {
		return -1
	}
	i := int(t[1] - '1')
	if from := e.Args[i].Type(); e.Grows || !sameStorage(&from, &e.Result) || from.Precision > e.Result.Precision {
		return -1
	}
	return i
}
