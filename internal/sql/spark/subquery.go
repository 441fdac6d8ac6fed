package spark

import (
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// filter prints the condition of a WHERE. Only as one of its terms does Spark's IN over a subquery treat NULL rightly.
func (p *printer) filter(condition plan.Expr) string {
	operand, negated := condition, false
	switch e := condition.(type) {
	case *plan.And:
		if len(e.Terms) > 0 {
			return strings.Join(mapped(e.Terms, p.filter), " AND ")
		}
	case *plan.Not:
		operand, negated = e.Operand, true
	}
	if s, ok := operand.(*plan.Subquery); ok && s.Kind == plan.AnySubquery && s.Op == plan.Equal {
		for _, operand := range s.Operands {
			p.checkEquated(operand.Type())
		}
		return "(" + p.list(s.Operands, ", ", orLevel) + ")" + not(negated) + " IN (" + p.selectOf(s.Query) + ")"
	}
	return p.expr(condition).at(andLevel)
}

func (p *printer) subquery(e *plan.Subquery) text {
	switch e.Kind {
	case plan.ScalarSubquery:
		return text{"(" + p.selectOf(e.Query) + ")", atom}
	case plan.ExistsSubquery:
		return text{"EXISTS (" + p.selectOf(e.Query) + ")", predicateLevel}
	case plan.ArraySubquery:
		return p.refuse("ARRAY of a subquery")
	default:
		if plan.Volatile(e) {
			return p.refuse("comparing with a volatile subquery outside WHERE")
		}
		return p.expr(throughExists(e))
	}
}

// throughExists rewrites ANY: it is true if some row compares true, and else NULL if some row compares NULL.
func throughExists(e *plan.Subquery) plan.Expr {
	matches := &plan.And{}
	for i, c := range e.Query.Columns() {
		matches.Terms = append(matches.Terms, &plan.Compare{Op: e.Op, Left: e.Operands[i], Right: &plan.Ref{Column: c}})
	}
	some := func(condition plan.Expr) plan.Expr {
		return &plan.Subquery{Kind: plan.ExistsSubquery, Query: &plan.Filter{Input: e.Query, Condition: condition}}
	}
	return &plan.Case{Else: &plan.Const{Value: types.BoolValue(false)}, Whens: []plan.When{
		{Condition: some(matches), Result: &plan.Const{Value: types.BoolValue(true)}},
		{Condition: some(&plan.IsNull{Operand: matches}), Result: &plan.Const{Value: types.NullOf(e.Type())}},
	}}
}
