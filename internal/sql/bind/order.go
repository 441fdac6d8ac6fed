package bind

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// orderKey is an entry of ORDER BY and the index of the output that it sorts by.
type orderKey struct {
	ast.OrderItem
	output int
}

func (sel *selection) bindOrder(order []ast.OrderItem, distinctOn []ast.Expr) error {
	for _, entry := range sel.everyOutput(order) {
		i, err := sel.outputFor(entry.Expr, "ORDER BY")
		if err != nil {
			return err
		}
		if sel.distinct && i >= sel.visible {
			return errorAt(entry.Expr, sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
		sel.order = append(sel.order, orderKey{entry, i})
	}
	for _, e := range distinctOn {
		i, err := sel.outputFor(e, "DISTINCT ON")
		if err != nil {
			return err
		}
		if !slices.Contains(sel.distinctOn, i) {
			sel.distinctOn = append(sel.distinctOn, i)
		}
	}
	missing := slices.Clone(sel.distinctOn)
	for _, k := range sel.order {
		if len(missing) > 0 && !slices.Contains(sel.distinctOn, k.output) {
			return errorAt(distinctOn[0], sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
		missing = slices.DeleteFunc(missing, func(i int) bool { return i == k.output })
	}
	return nil
}

// outputFor returns the index of the output that e gives by position, name or expression, adding one if there is none.
func (sel *selection) outputFor(e ast.Expr, clause string) (int, error) {
	i, err := sel.position(e, clause)
	if ref, ok := e.(*ast.ColumnRef); ok && len(ref.Name) == 1 {
		i, err = sel.outputNamed(ref.Name[0], clause)
	}
	if i >= 0 || err != nil {
		return i, err
	}
	bound, err := sel.site.in(clause, everything).typed(e)
	if err != nil {
		return 0, err
	}
	if i := slices.IndexFunc(sel.items, func(i item) bool { return plan.Same(i.expr, bound) }); i >= 0 {
		return i, nil
	}
	sel.items = append(sel.items, item{expr: bound})
	return len(sel.items) - 1, nil
}

// arrange applies DISTINCT, ORDER BY and LIMIT to the outputs.
func (sel *selection) arrange(node plan.Node, q *ast.Query) (plan.Node, error) {
	columns := node.Columns()
	refs := plan.Refs(columns)
	var keys []plan.SortKey
	for _, k := range sel.order {
		keys = append(keys, sel.site.sortKey(refs[k.output], k.OrderItem))
	}
	if sel.distinct {
		node = &plan.Aggregate{Input: node, Keys: columns}
	}
	if sel.distinctOn != nil {
		over := &plan.Over{OrderBy: keys}
		for _, i := range sel.distinctOn {
			over.PartitionBy = append(over.PartitionBy, refs[i])
		}
		node = leading(node, plan.Counter("row_number", over), &plan.Const{Value: types.BigIntValue(1)})
	}
	limit := &plan.Limit{}
	if q != nil {
		var err error
		if node, err = sel.site.constantSite("LIMIT").bindLimit(limit, node, q, keys); err != nil {
			return nil, err
		}
	}
	if keys != nil {
		node = &plan.Sort{Input: node, Keys: keys}
	}
	if limit.Count == nil && limit.Offset == nil {
		return node, nil
	}
	limit.Input = node
	return limit, nil
}

// leading keeps the rows that a ranking function numbers up to last.
func leading(node plan.Node, rank *plan.Measure, last plan.Expr) plan.Node {
	return &plan.Filter{
		Input:     &plan.Window{Input: node, Measures: []*plan.Measure{rank}},
		Condition: &plan.Compare{Op: plan.LessOrEqual, Left: &plan.Ref{Column: rank.Column}, Right: last},
	}
}

// bindLimit fills in limit. WITH TIES becomes a filter of node instead of a count.
func (s *site) bindLimit(limit *plan.Limit, node plan.Node, q *ast.Query, keys []plan.SortKey) (_ plan.Node, err error) {
	if limit.Count, err = s.rowCount(q.Limit, "LIMIT", sqlerr.InvalidRowCountInLimit); err != nil {
		return nil, err
	}
	if limit.Offset, err = s.rowCount(q.Offset, "OFFSET", sqlerr.InvalidRowCountInOffset); err != nil {
		return nil, err
	}
	if !q.WithTies || limit.Count == nil {
		return node, nil
	}
	if keys == nil {
		return nil, errorAt(q.Limit, sqlerr.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause")
	}
	last := limit.Count
	if c, ok := last.(*plan.Const); ok && c.Value.Int == 0 {
		return node, nil
	}
	if limit.Count = nil; limit.Offset != nil {
		last, err = s.Call("+", last, limit.Offset)
	}
	return leading(node, plan.Counter("rank", &plan.Over{OrderBy: keys}), last), err
}

// rowCount binds the argument of LIMIT or OFFSET; it is nil if there is none, or NULL.
func (s *site) rowCount(e ast.Expr, clause string, negative sqlerr.Code) (plan.Expr, error) {
	if e == nil {
		return nil, nil
	}
	n, err := s.in(clause, 0).expr(e)
	if err == nil {
		n, err = s.count(n, clause)
	}
	if c, ok := n.(*plan.Const); ok && c.Value.Null {
		return nil, nil
	} else if ok && c.Value.Int < 0 {
		err = sqlerr.New(negative, "%s must not be negative", clause)
	}
	return n, locate(err, e)
}

func (s *site) count(n plan.Expr, clause string) (plan.Expr, error) {
	if t := n.Type(); !t.IsNumeric() && !coerce.Untyped(t) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type bigint, not type %s", clause, t.Name())
	}
	return s.rules.Implicit(n, types.Of(types.BigInt))
}
