package table

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// hazards finds where a view could fail on a row that it hides. A reader who could steer the engine to or past such a
// row would learn where it is.
type hazards struct {
	translator
	columns map[*plan.Column]hazard
}

// hazard is what it takes to get a value.
type hazard int

const (
	stored hazard = iota
	// computed takes a function that cannot fail, though an engine may not know that.
	computed
	// failing may fail. A reader's condition on such a column would compute it ahead of the view's own.
	failing
)

// exposes reports whether a plan could fail on a row that the view leaves out, and otherwise rates its columns.
// Filtered says that the view has a condition above it.
func (h hazards) exposes(n plan.Node, filtered bool) bool {
	for _, e := range plan.Exprs(n) {
		if plan.Holds(e, h.isFailingQuery) {
			return true
		}
	}
	switch n := n.(type) {
	case *plan.Filter:
		if h.exposes(n.Input, true) {
			return true
		}
		if h.rate(n.Condition) == stored { // only then is it sure to be tested before the columns below it are computed
			return false
		}
	case *plan.Project:
		exposed := h.exposes(n.Input, filtered)
		for _, o := range n.Outputs {
			if !exposed && o.Expr != nil {
				h.columns[o.Column] = h.rate(o.Expr)
			}
		}
		return exposed
	case *plan.Sort:
		return h.exposes(n.Input, filtered)
	case *plan.Aggregate, *plan.Window:
		if !filtered {
			return h.exposes(plan.Inputs(n)[0], false)
		}
	case *plan.Barrier:
		if !filtered {
			return false // it is settled in its turn
		}
	case *plan.With:
		return slices.ContainsFunc(n.Tables, func(t *plan.CTE) bool { return h.nodeFails(t.Query) }) || h.exposes(n.Input, filtered)
	case *plan.SetOp:
		if n.Kind == ast.Union && n.All {
			return h.exposesSide(n, n.Left, filtered) || h.exposesSide(n, n.Right, filtered)
		}
	}
	return h.nodeFails(n)
}

func (h hazards) exposesSide(union *plan.SetOp, side plan.Node, filtered bool) bool {
	exposed := h.exposes(side, filtered)
	for i, c := range side.Columns() {
		h.columns[union.Cols[i]] = max(h.columns[union.Cols[i]], h.columns[c])
	}
	return exposed
}

// rate returns the worst of an expression and the columns that it reads.
func (h hazards) rate(e plan.Expr) hazard {
	if plan.HasSubquery(e) || h.fails(e) {
		return failing
	}
	worst := stored
	plan.WalkExpr(e, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.Ref:
			worst = max(worst, h.columns[e.Column])
		case *plan.Call, *plan.Cast:
			if plan.Closed(e) {
				return false
			}
			worst = max(worst, computed)
		}
		return true
	})
	return worst
}

func (h hazards) isFailingQuery(e plan.Expr) bool {
	sub, ok := e.(*plan.Subquery)
	return ok && h.nodeFails(sub.Query)
}

func (h hazards) nodeFails(n plan.Node) (found bool) {
	plan.Walk(n, func(n plan.Node) { found = found || slices.ContainsFunc(plan.Exprs(n), h.fails) })
	return found
}

// fails is plan.MayFail without the commonest things that cannot, since each of those would cost the skipping of files.
func (h hazards) fails(e plan.Expr) (found bool) {
	plan.WalkExpr(e, func(e plan.Expr) bool {
		if found || isTotal(e) {
			return !found
		}
		_, isConstant := h.constant(e)
		found = !isConstant
		return false
	})
	return found
}

// MayQuote reports whether an expression could fail on the values of a row, and so quote them.
func MayQuote(e plan.Expr) bool {
	h := hazards{translator: translator{evaluate: func(plan.Expr) (types.Value, bool) { return types.Value{}, true }}}
	quotes := false
	plan.WalkAll(e, func(e plan.Expr) {
		if _, isQuery := e.(*plan.Subquery); !isQuery && !isTotal(e) { // the error about several rows shows none
			_, isConstant := h.constant(e)
			quotes = quotes || !isConstant
		}
	})
	return quotes
}

// totalFunctions have a result for all arguments, short of the limit on the size of a value.
var totalFunctions = []string{
	"||", "btrim", "coalesce", "concat", "count", "dense_rank", "length", "lower", "max", "md5", "min", "nullif", "rank",
	"reverse", "row_number", "starts_with", "upper",
}

// isTotal reports whether e has a value whenever its operands do.
func isTotal(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Raise:
		return false
	case *plan.Subquery: // it may have several rows
		return e.Kind != plan.ScalarSubquery
	case *plan.Cast:
		from := e.Operand.Type()
		return widens(from, e.To) || from.IsInteger() && (e.To.IsFloat() || e.To.Kind == types.Text) || from.Kind == types.Char && e.To.Kind == types.Text
	case *plan.Call:
		return slices.Contains(totalFunctions, e.Name) || (e.Name == "~~" || e.Name == "~~*") && isWholePattern(e.Args[1:])
	}
	return true
}

// isWholePattern reports whether the pattern of a LIKE is known not to end in its escape character.
func isWholePattern(args []plan.Expr) bool {
	var texts []string
	for _, e := range args {
		c, ok := e.(*plan.Const)
		if !ok {
			return false
		}
		texts = append(texts, c.Value.Text)
	}
	texts = append(texts, `\`)
	return !strings.HasSuffix(texts[0], texts[1])
}
