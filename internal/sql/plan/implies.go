package plan

import (
	"cmp"
	"slices"

	"deltad/internal/sql/types"
)

// Implies reports whether wanted is true wherever given is. Like PostgreSQL it proves only simple cases.
func Implies(given, wanted Expr) bool {
	given, wanted = canonical(given), canonical(wanted)
	if and, ok := wanted.(*And); ok {
		return !slices.ContainsFunc(and.Terms, func(term Expr) bool { return !Implies(given, term) })
	}
	if or, ok := given.(*Or); ok {
		return !slices.ContainsFunc(or.Terms, func(term Expr) bool { return !Implies(term, wanted) })
	}
	if or, ok := wanted.(*Or); ok && slices.ContainsFunc(or.Terms, func(term Expr) bool { return Implies(given, term) }) {
		return true
	}
	if and, ok := given.(*And); ok {
		return slices.ContainsFunc(and.Terms, func(term Expr) bool { return Implies(term, wanted) })
	}
	switch wanted := wanted.(type) {
	case *IsNull:
		if wanted.Not && rejectsNull(given, wanted.Operand) {
			return true
		}
	case *Compare:
		if given, ok := given.(*Compare); ok && narrows(given, wanted) {
			return true
		}
	}
	return Same(given, wanted)
}

// outcomes says whether a comparison holds if its left side is less, equal and greater.
var outcomes = map[CompareOp][3]bool{
	Less: {true, false, false}, LessOrEqual: {true, true, false}, Equal: {false, true, false},
	NotEqual: {true, false, true}, GreaterOrEqual: {false, true, true}, Greater: {false, false, true},
}

func opWith(less, equal, greater bool) (found CompareOp) {
	for op, holds := range outcomes {
		if holds == [3]bool{less, equal, greater} {
			found = op
		}
	}
	return found
}

// canonical gives one spelling to the top of conditions that mean the same.
func canonical(e Expr) Expr {
	switch e := e.(type) {
	case *InList:
		or := &Or{}
		for _, item := range e.List {
			or.Terms = append(or.Terms, &Compare{Op: Equal, Left: e.Operand, Right: item})
		}
		if e.Not {
			return negated(or)
		}
		return or
	case *Not:
		return negated(canonical(e.Operand))
	case *Compare:
		holds, ordinary := outcomes[e.Op]
		_, leftConst := e.Left.(*Const)
		right, rightConst := e.Right.(*Const)
		switch {
		case !ordinary:
		case leftConst && !rightConst:
			return canonical(&Compare{Op: opWith(holds[2], holds[1], holds[0]), Left: e.Right, Right: e.Left})
		case !rightConst || right.Value.Null || right.Type().Kind != types.Bool || holds[0] != holds[2]:
		case (right.Value.Int != 0) == (e.Op == Equal):
			return canonical(e.Left)
		default:
			return negated(canonical(e.Left))
		}
	}
	return e
}

func negated(e Expr) Expr {
	each := func(terms []Expr) (out []Expr) {
		for _, term := range terms {
			out = append(out, &Not{Operand: term})
		}
		return out
	}
	switch e := e.(type) {
	case *Not:
		return e.Operand
	case *And:
		return &Or{Terms: each(e.Terms)}
	case *Or:
		return &And{Terms: each(e.Terms)}
	case *IsNull:
		return &IsNull{Operand: e.Operand, Not: !e.Not}
	case *Compare:
		if holds, ok := outcomes[e.Op]; ok {
			return &Compare{Op: opWith(!holds[0], !holds[1], !holds[2]), Left: e.Left, Right: e.Right}
		}
	}
	return &Not{Operand: e}
}

func rejectsNull(condition, value Expr) bool {
	switch c := condition.(type) {
	case *Not:
		return Same(c.Operand, value)
	case *Compare:
		_, ordinary := outcomes[c.Op]
		return ordinary && (Same(c.Left, value) || Same(c.Right, value))
	}
	return Same(condition, value)
}

// narrows is Implies for two comparisons of one value with constants.
func narrows(given, wanted *Compare) bool {
	a, aConst := given.Right.(*Const)
	b, bConst := wanted.Right.(*Const)
	has, ordinary := outcomes[given.Op]
	if !aConst || !bConst || !ordinary || a.Value.Null || b.Value.Null || !Same(given.Left, wanted.Left) {
		return false
	}
	var order int
	switch t := a.Type(); {
	case Same(a, b):
	case t.Kind == b.Type().Kind && (t.IsInteger() || t.IsMoment()):
		order = cmp.Compare(b.Value.Int, a.Value.Int)
	default:
		return false
	}
	// With a at 0 and b at -2, 0 or 2, these points stand for all values.
	for point := -3; point <= 3; point++ {
		if has[1+cmp.Compare(point, 0)] && !outcomes[wanted.Op][1+cmp.Compare(point, 2*order)] {
			return false
		}
	}
	return true
}
