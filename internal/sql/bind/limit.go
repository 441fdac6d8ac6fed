package bind

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// limited sorts node, and applies the LIMIT and OFFSET of q.
func (s *site) limited(node plan.Node, q *ast.Query, keys []plan.SortKey) (plan.Node, error) {
	count, err := s.rowCount(q.Limit, "LIMIT", sqlerr.InvalidRowCountInLimit)
	if err != nil {
		return nil, err
	}
	offset, err := s.rowCount(q.Offset, "OFFSET", sqlerr.InvalidRowCountInOffset)
	if err != nil {
		return nil, err
	}
	if q.WithTies && keys == nil {
		return nil, errorAt(q, sqlerr.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause")
	}
	// In a subquery the engine takes only a constant.
	computed := s.inSubquery() && (!isConstant(count) || !isConstant(offset))
	switch {
	case computed && (plan.Volatile(count) || plan.Volatile(offset)):
		return nil, sqlerr.Unsupported("a volatile LIMIT or OFFSET in a subquery")
	case computed || q.WithTies && count != nil:
		if node, err = s.numbered(node, keys, count, offset, q.WithTies); err != nil {
			return nil, err
		}
		count, offset = nil, nil
	}
	if keys != nil {
		node = &plan.Sort{Input: node, Keys: keys}
	}
	if count == nil && offset == nil {
		return node, nil
	}
	return &plan.Limit{Input: node, Count: count, Offset: offset}, nil
}

// inSubquery reports whether the query may run once for each row of another.
func (s *site) inSubquery() bool {
	return s.outer != nil && (s.outer.scope != nil || s.outer.inSubquery())
}

func isConstant(e plan.Expr) bool {
	switch e.(type) {
	case nil, *plan.Const, *plan.Param:
		return true
	}
	return false
}

// numbered is LIMIT and OFFSET as a filter on the number of each row, or with ties on its rank.
func (s *site) numbered(node plan.Node, keys []plan.SortKey, count, offset plan.Expr, ties bool) (plan.Node, error) {
	number, zero := plan.Counter("row_number", &plan.Over{OrderBy: keys}), &plan.Const{Value: types.BigIntValue(0)}
	window, kept := &plan.Window{Input: node, Measures: []*plan.Measure{number}}, &plan.And{}
	var skipped plan.Expr = zero
	var err error
	if offset != nil {
		if skipped, err = s.Call("coalesce", offset, zero); err != nil {
			return nil, err
		}
		kept.Terms = append(kept.Terms, &plan.Compare{Op: plan.Greater, Left: &plan.Ref{Column: number.Column}, Right: skipped})
	}
	if count != nil {
		if ties {
			number = plan.Counter("rank", &plan.Over{OrderBy: keys})
			window.Measures = append(window.Measures, number)
		}
		place, err := s.Call("-", &plan.Ref{Column: number.Column}, skipped)
		if err != nil {
			return nil, err
		}
		within := &plan.And{Terms: []plan.Expr{&plan.Compare{Op: plan.Greater, Left: count, Right: zero}, &plan.Compare{Op: plan.LessOrEqual, Left: place, Right: count}}}
		kept.Terms = append(kept.Terms, &plan.Or{Terms: []plan.Expr{within, &plan.IsNull{Operand: count}}})
	}
	return &plan.Filter{Input: window, Condition: kept}, nil
}

// rowCount binds the argument of LIMIT or OFFSET; it is nil if there is none, or NULL.
func (s *site) rowCount(e ast.Expr, clause string, code sqlerr.Code) (plan.Expr, error) {
	if e == nil {
		return nil, nil
	}
	n, err := s.in(clause, 0).expr(e)
	if err == nil {
		n, err = s.count(n, clause)
	}
	if err != nil {
		return nil, locate(err, e)
	}
	negative := sqlerr.New(code, "%s must not be negative", clause)
	switch c, isConst := n.(*plan.Const); {
	case isConst && c.Value.Null:
		return nil, nil
	case isConst && c.Value.Int < 0:
		return nil, locate(negative, e)
	case isConstant(n) || !s.inSubquery():
		return n, nil
	}
	return share(n, func(n plan.Expr) (plan.Expr, error) {
		isNegative := &plan.Compare{Op: plan.Less, Left: n, Right: &plan.Const{Value: types.BigIntValue(0)}}
		return &plan.Case{Whens: []plan.When{{Condition: isNegative, Result: &plan.Raise{Error: negative, As: n.Type()}}}, Else: n}, nil
	})
}

func (s *site) count(n plan.Expr, clause string) (plan.Expr, error) {
	if t := n.Type(); !t.IsNumeric() && !coerce.Untyped(t) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type bigint, not type %s", clause, t.Name())
	}
	s.rules.NeedValues(n)
	return s.rules.Implicit(n, types.Of(types.BigInt))
}
