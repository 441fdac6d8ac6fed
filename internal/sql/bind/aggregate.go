package bind

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/function"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// measure is a call of an aggregate or window function, and what makes its value from its result, if anything must.
type measure struct {
	*plan.Measure
	finish func(plan.Expr) (plan.Expr, error)
}

// measure binds a call of an aggregate or window function, all but its OVER.
func (s *site) measure(e *ast.Call, kind function.Kind) (*measure, error) {
	name := functionName(e)
	args, err := s.arguments(e)
	if err != nil {
		return nil, err
	}
	m := &plan.Measure{Distinct: e.Distinct}
	if m.OrderBy, err = s.sortKeys(e.OrderBy); err != nil {
		return nil, err
	}
	if e.Distinct && m.OrderBy == nil && strings.HasSuffix(name, "_agg") && e.Over == nil && len(args) > 0 && args[0].Type().Kind != types.Unknown && !plan.Volatile(args[0]) {
		m.OrderBy = []plan.SortKey{{Expr: args[0]}} // PostgreSQL sorts to find the distinct values, and users rely on it
	}
	if e.Filter != nil {
		if m.Filter, err = s.in("FILTER", s.allowed&(aliases|aggregates)).condition(e.Filter, "FILTER"); err != nil {
			return nil, err
		}
	}
	if kind == function.OrderedSet {
		if name == "mode" && !e.WithinGroup && (len(args) == 1 || len(args) == 2 && args[1].Type().Kind == types.Bool) {
			// Spark's spelling. Of equally frequent values it gives the smallest, as a second argument may ask.
			m.OrderBy, args = []plan.SortKey{{Expr: args[0]}}, nil
		} else if !e.WithinGroup || len(m.OrderBy) != 1 {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "WITHIN GROUP with one sort key is required for ordered-set aggregate %s", name)
		}
		args = append(args, m.OrderBy[0].Expr)
	}
	bound, err := s.rules.Resolve(name, args, e.Over != nil)
	if err != nil {
		return nil, err
	}
	m.Call, _ = bound.Expr.(*plan.Call)
	m.Column = &plan.Column{Name: name, Type: m.Call.Result}
	skipNulls := e.IgnoreNulls || bound.IgnoreNulls
	switch {
	case e.Distinct && (bound.NoDistinct || kind != function.Aggregate):
		return nil, sqlerr.Unsupported("DISTINCT in this call of %s", name)
	case bound.Unordered:
		m.OrderBy = nil
	case kind == function.OrderedSet:
		m.OrderBy[0].Expr = m.Call.Args[len(args)-1]
	case kind == function.Window && (m.Filter != nil || m.OrderBy != nil):
		return nil, sqlerr.Unsupported("FILTER or ORDER BY in a call of the window function %s", name)
	case kind == function.Window:
		m.IgnoreNulls = skipNulls
	case skipNulls && len(args) > 0:
		m.Filter = both(m.Filter, &plan.IsNull{Operand: m.Call.Args[0], Not: true})
	}
	return &measure{m, bound.Finish}, s.checkDistinctOrder(m, args)
}

// checkDistinctOrder also makes the sort keys of a DISTINCT call the converted arguments, as the engine wants them.
func (s *site) checkDistinctOrder(m *plan.Measure, given []plan.Expr) error {
	for i := 0; m.Distinct && i < len(m.OrderBy); i++ {
		arg := slices.IndexFunc(given, func(arg plan.Expr) bool { return plan.Same(arg, m.OrderBy[i].Expr) })
		if arg < 0 {
			return sqlerr.New(sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
		m.OrderBy[i].Expr = m.Call.Args[min(arg, len(m.Call.Args)-1)] // a rule may have made one of several
	}
	return nil
}

// both is the conjunction of two conditions, the first of which may be nil.
func both(a, b plan.Expr) plan.Expr {
	if a == nil {
		return b
	}
	return &plan.And{Terms: []plan.Expr{a, b}}
}

const inAggregate = "the argument of an aggregate"

func (s *site) aggregateCall(e *ast.Call, kind function.Kind) (plan.Expr, error) {
	if s.clause == inAggregate {
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot be nested")
	}
	m, err := s.in(inAggregate, s.allowed&aliases).measure(e, kind)
	if err != nil {
		return nil, err
	}
	if s.only != nil {
		m.Filter = both(m.Filter, s.only)
	}
	owner := s.owner(m.Measure)
	if owner.allowed&aggregates == 0 {
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in %s", owner.clause)
	}
	sel := owner.selection
	for _, operand := range m.Operands() {
		if sel.uses(*operand) != 0 {
			return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot be nested")
		}
	}
	return m.value(sel.record(&sel.measures, m.Measure, aggregates))
}

func (m *measure) value(result plan.Expr) (plan.Expr, error) {
	if m.finish == nil {
		return result, nil
	}
	return m.finish(result)
}

// owner finds the query that an aggregate belongs to: the innermost whose columns it reads, or else that of s.
func (s *site) owner(m *plan.Measure) *site {
	read := map[*Scope]bool{}
	for _, operand := range m.Operands() {
		plan.WalkAll(*operand, func(e plan.Expr) {
			if ref, ok := e.(*plan.Ref); ok && s.origins[ref].site != nil {
				read[s.origins[ref].site.scope] = true
			}
		})
	}
	for level := s; level != nil; level = level.outer {
		if read[level.scope] {
			return level
		}
	}
	return s
}

// record adds m to a list of the selection, unless the same call is there, and returns its result.
func (sel *selection) record(list *[]*plan.Measure, m *plan.Measure, from permission) plan.Expr {
	if i := slices.IndexFunc(*list, func(other *plan.Measure) bool { return sameMeasure(m, other) }); i >= 0 {
		return &plan.Ref{Column: (*list)[i].Column}
	}
	*list = append(*list, m)
	sel.results[m.Column] = result{from: from}
	return &plan.Ref{Column: m.Column}
}

func sameMeasure(a, b *plan.Measure) bool {
	sameKeys := func(x, y []plan.SortKey) bool {
		return slices.EqualFunc(x, y, func(x, y plan.SortKey) bool { return x.Desc == y.Desc && x.NullsFirst == y.NullsFirst })
	}
	if a.Over != nil && (len(a.Over.PartitionBy) != len(b.Over.PartitionBy) || !sameKeys(a.Over.OrderBy, b.Over.OrderBy) ||
		!sameFrame(a.Over.Frame, b.Over.Frame)) {
		return false
	}
	return a.Distinct == b.Distinct && a.IgnoreNulls == b.IgnoreNulls && plan.Same(a.Call, b.Call) && sameKeys(a.OrderBy, b.OrderBy) &&
		slices.EqualFunc(a.Operands(), b.Operands(), func(x, y *plan.Expr) bool { return plan.Same(*x, *y) && !plan.Volatile(*x) })
}

const groupingFunction = "grouping"

// groupingCall binds grouping(a, b). Its arguments are matched with the keys once those are known.
func (s *site) groupingCall(e *ast.Call) (plan.Expr, error) {
	args, err := s.in(inAggregate, s.allowed&aliases).arguments(e)
	if err != nil {
		return nil, err
	}
	owner := s.owner(&plan.Measure{Call: &plan.Call{Args: args}})
	if owner.allowed&aggregates == 0 {
		return nil, sqlerr.New(sqlerr.GroupingError, "grouping operations are not allowed in %s", owner.clause)
	}
	value := owner.selection.grouping(args)
	switch {
	case s.env.Dialect != ast.Spark:
		return value, nil
	case functionName(e) != groupingFunction:
		return s.Cast(value, types.Of(types.BigInt))
	case len(args) == 1:
		return s.Cast(value, types.Of(types.TinyInt))
	}
	return value, nil
}
