package table

import (
	"slices"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// settle lets into a barrier the part of a condition that cannot fail, nor decide whether the view does. It is tested
// there on each row as well as on files, so which rows come out does not depend on the hidden ones that share their files.
func (p *pushdown) settle(b *plan.Barrier, condition plan.Expr) {
	view, t := b.Input, translator{evaluate: p.evaluate}
	harmless := admission{t, view.Columns()}.implied(condition, false)
	if harmless != nil && !b.OfTable {
		harmless = admission{t, safeColumns(t, view)}.implied(harmless, false)
	}
	b.Settled = true
	p.push(view, with(nil, harmless))
	if harmless != nil {
		b.Input = &plan.Filter{Input: view, Condition: harmless}
	}
}

// safeColumns returns the columns of a view on which a condition has no bearing on whether a hidden row makes it fail.
func safeColumns(t translator, view plan.Node) []*plan.Column {
	h := hazards{t, map[*plan.Column]hazard{}}
	if h.exposes(view, false) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(view.Columns()), func(c *plan.Column) bool { return h.columns[c] == failing })
}

// admission picks from a condition the comparisons of some columns with constants.
type admission struct {
	translator
	columns []*plan.Column
}

// implied returns a condition that cannot fail, and holds wherever e is true or, if negated, false. It may be nil.
func (a admission) implied(e plan.Expr, negated bool) plan.Expr {
	switch e := e.(type) {
	case *plan.Not:
		return a.implied(e.Operand, !negated)
	case *plan.And:
		return a.connect(e.Terms, negated, !negated)
	case *plan.Or:
		return a.connect(e.Terms, negated, negated)
	}
	test := a.test(e)
	if test != nil && negated {
		return &plan.Not{Operand: test}
	}
	return test
}

func (a admission) connect(terms []plan.Expr, negated, all bool) plan.Expr {
	var kept []plan.Expr
	for _, term := range terms {
		if e := a.implied(term, negated); e != nil {
			kept = append(kept, e)
		} else if !all {
			return nil
		}
	}
	switch {
	case len(kept) == 0:
		return nil
	case all:
		return &plan.And{Terms: kept}
	}
	return &plan.Or{Terms: kept}
}

// test returns e with its constants computed, since computing them may fail, or nil.
func (a admission) test(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.IsNull:
		if a.isColumn(e.Operand) {
			return e
		}
	case *plan.Compare:
		if left := a.against(e.Right, e.Left); left != nil {
			return &plan.Compare{Op: e.Op, Left: left[0], Right: e.Right}
		}
		if right := a.against(e.Left, e.Right); right != nil {
			return &plan.Compare{Op: e.Op, Left: e.Left, Right: right[0]}
		}
	case *plan.InList:
		if list := a.against(e.Operand, e.List...); list != nil {
			return &plan.InList{Operand: e.Operand, List: list, Not: e.Not}
		}
	default:
		if a.isColumn(e) {
			return e
		}
	}
	return nil
}

// against returns the values that a column is compared with, or nil unless they are all constants.
func (a admission) against(column plan.Expr, others ...plan.Expr) (constants []plan.Expr) {
	if t := column.Type(); t.IsNested() || t.IsDocument() || !a.isColumn(column) {
		return nil
	}
	for _, e := range others {
		v, ok := a.constant(e)
		if !ok {
			return nil
		}
		constants = append(constants, &plan.Const{Value: v})
	}
	return constants
}

func (a admission) isColumn(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Ref:
		return slices.Contains(a.columns, e.Column)
	case *plan.Field:
		return a.isColumn(e.Operand)
	case *plan.Cast:
		return widens(e.Operand.Type(), e.To) && a.isColumn(e.Operand)
	}
	return false
}

// widens reports whether a type holds every value of another.
func widens(from, to types.Type) bool {
	switch {
	case !keepsValue(from, to):
		return false
	case to.IsInteger():
		return to.Kind >= from.Kind
	}
	return to.Kind != types.Decimal || to.WholeDigits() >= from.WholeDigits()
}
