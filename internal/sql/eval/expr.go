package eval

import (
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// These are shared, and never changed. A NULL gets its type when it leaves.
var (
	yes, no = new(types.BoolValue(true)), new(types.BoolValue(false))
	null    = new(types.NullOf(types.Of(types.Void)))
)

func truth(b bool) *types.Value {
	if b {
		return yes
	}
	return no
}

func isTrue(v *types.Value) bool { return !v.Null && v.Int != 0 }

// binding is the value of a Let.
type binding struct {
	column *plan.Column
	value  *types.Value
}

func (ev *evaluator) keep(v types.Value) *types.Value {
	kept := &take(&ev.values, 1)[0]
	*kept = v
	return kept
}

// reads counts a value towards maxBytes.
func (ev *evaluator) reads(v *types.Value) bool {
	ev.bytes += len(v.Text)
	return ev.bytes <= maxBytes
}

func (ev *evaluator) column(c *plan.Column) *types.Value {
	for i := len(ev.lets) - 1; i >= 0; i-- {
		if ev.lets[i].column == c {
			return ev.lets[i].value
		}
	}
	for range ev.input { // columns are mostly read in their order
		if ev.found++; ev.found >= len(ev.input) {
			ev.found = 0
		}
		if ev.input[ev.found] == c {
			return ev.row[ev.found]
		}
	}
	return nil
}

func (ev *evaluator) each(into []*types.Value, list []plan.Expr) bool {
	for i, e := range list {
		if into[i] = ev.expr(e); into[i] == nil {
			return false
		}
	}
	return true
}

// expr returns the value of e for the current row, or nil to decline. Only a CASE skips an operand: elsewhere the
// engine chooses the order, and may fail on one that does not matter.
func (ev *evaluator) expr(e plan.Expr) *types.Value {
	switch e := e.(type) {
	case *plan.Const:
		if v := &e.Value; valid(v) {
			return v
		}
	case *plan.Ref:
		return ev.column(e.Column)
	case *plan.Compare:
		return ev.comparison(e.Op, ev.expr(e.Left), ev.expr(e.Right))
	case *plan.And:
		return connect(len(e.Terms), false, func(i int) *types.Value { return ev.expr(e.Terms[i]) })
	case *plan.Or:
		return connect(len(e.Terms), true, func(i int) *types.Value { return ev.expr(e.Terms[i]) })
	case *plan.Not:
		return negated(ev.expr(e.Operand), true)
	case *plan.IsNull:
		if v := ev.expr(e.Operand); v != nil {
			return truth(v.Null != e.Not)
		}
	case *plan.InList:
		v := ev.expr(e.Operand)
		return negated(connect(len(e.List), true, func(i int) *types.Value { return ev.comparison(plan.Equal, v, ev.expr(e.List[i])) }), e.Not)
	case *plan.Case:
		for _, w := range e.Whens {
			if holds := ev.expr(w.Condition); holds == nil {
				return nil
			} else if isTrue(holds) {
				return ev.expr(w.Result)
			}
		}
		return ev.expr(e.Else)
	case *plan.Let:
		if v := ev.expr(e.Value); v != nil {
			ev.lets = append(ev.lets, binding{e.Column, v})
			v = ev.expr(e.Body)
			last := len(ev.lets) - 1
			ev.lets[last], ev.lets = binding{}, ev.lets[:last]
			return v
		}
	case *plan.Cast:
		return ev.cast(e)
	case *plan.Call:
		return ev.call(e)
	}
	return nil
}

func negated(v *types.Value, not bool) *types.Value {
	if v == nil || v.Null || !not {
		return v
	}
	return truth(v.Int == 0)
}

// connect joins n terms by OR, which true decides, or by AND.
func connect(n int, decider bool, term func(int) *types.Value) *types.Value {
	result := truth(!decider)
	for i := range n {
		switch v := term(i); {
		case v == nil:
			return nil
		case v.Null && result != truth(decider):
			result = null
		case !v.Null && isTrue(v) == decider:
			result = truth(decider)
		}
	}
	return result
}

func (ev *evaluator) comparison(op plan.CompareOp, a, b *types.Value) *types.Value {
	switch {
	case a == nil || b == nil || !ev.reads(a):
		return nil
	case op == plan.Distinct || op == plan.NotDistinct:
		return truth((a.Null == b.Null && (a.Null || compare(a, b) == 0)) == (op == plan.NotDistinct))
	case a.Null || b.Null:
		return null
	}
	switch order := compare(a, b); {
	case order < 0:
		return truth(op == plan.Less || op == plan.LessOrEqual || op == plan.NotEqual)
	case order > 0:
		return truth(op == plan.Greater || op == plan.GreaterOrEqual || op == plan.NotEqual)
	}
	return truth(op == plan.Equal || op == plan.LessOrEqual || op == plan.GreaterOrEqual)
}

func (ev *evaluator) call(e *plan.Call) *types.Value {
	args := take(&ev.cells, len(e.Args))
	k, found := e.InGo(), false
	for i, arg := range e.Args {
		if found && plan.Holds(arg, plan.IsRoutine) {
			args[i] = null
		} else if args[i] = ev.expr(arg); args[i] == nil {
			return nil
		}
		found = found || k == Coalesce && !args[i].Null
	}
	if i := yielded(e); k == nil && i >= 0 {
		return args[i]
	} else if k == nil {
		return ev.handOver(e, args)
	}
	for _, v := range args {
		if !ev.reads(v) {
			return nil
		} else if v.Null && !k.TakesNulls {
			return null
		}
	}
	result := ev.keep(types.Value{Type: e.Result})
	if !k.Compute(result, args) || !valid(result) {
		return nil
	}
	return result
}

func (ev *evaluator) handOver(e *plan.Call, args []*types.Value) *types.Value {
	constants := make([]plan.Expr, len(args))
	for i, arg := range e.Args {
		c, t := &plan.Const{}, arg.Type()
		if constants[i] = c; !export(&c.Value, args[i], &t) {
			return nil
		}
	}
	call := *e
	call.Args = constants
	if v, ok := ev.engine(&call); ok && valid(&v) {
		return ev.keep(v)
	}
	return nil
}
