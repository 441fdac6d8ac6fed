package bind

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/function"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func (s *site) windowCall(e *ast.Call, kind function.Kind) (plan.Expr, error) {
	switch {
	case s.clause == inAggregate:
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case s.allowed&windows == 0:
		return nil, sqlerr.New(sqlerr.WindowingError, "window functions are not allowed in %s", s.clause)
	case kind == function.OrderedSet && s.env.Dialect != ast.Spark:
		return nil, sqlerr.Unsupported("OVER for the ordered-set aggregate %s", functionName(e))
	}
	sel := s.selection
	within := s.in("a window function", s.allowed&(aggregates|aliases))
	m, err := within.measure(e, kind)
	if err != nil {
		return nil, err
	}
	w, err := expandWindow(*e.Over, sel.named)
	if err != nil {
		return nil, err
	}
	if kind == function.OrderedSet {
		if m.Call.Name != "mode" && (w.OrderBy != nil || w.Frame != nil) {
			return nil, sqlerr.New(sqlerr.WindowingError, "the window of %s can have neither ORDER BY nor a frame", m.Call.Name)
		}
		function.OverWindow(m.Measure)
	}
	if m.Over, err = within.over(w); err != nil {
		return nil, err
	}
	for _, operand := range m.Operands() {
		if sel.uses(*operand)&^aggregates != 0 {
			return nil, sqlerr.New(sqlerr.WindowingError, "window function calls cannot be nested")
		}
	}
	return m.value(sel.record(&sel.windows, m.Measure, windows))
}

// windowed computes the keys of windows before them, each once, so that windows with the same keys share one sort.
// The engine would refuse a key that may raise an error.
func windowed(input plan.Node, measures []*plan.Measure) plan.Node {
	var keys, operands []plan.Output
	compute := func(key *plan.Expr) {
		if _, isColumn := (*key).(*plan.Ref); isColumn {
			return
		}
		i := slices.IndexFunc(keys, func(o plan.Output) bool { return plan.Same(o.Expr, *key) })
		if i < 0 {
			i, keys = len(keys), append(keys, output("", *key))
		}
		*key = &plan.Ref{Column: keys[i].Column}
	}
	for _, m := range measures {
		for i := range m.Over.PartitionBy {
			compute(&m.Over.PartitionBy[i])
		}
		for i := range m.Over.OrderBy {
			compute(&m.Over.OrderBy[i].Expr)
		}
		operands = append(operands, simplify(m)...)
	}
	return &plan.Window{Input: plan.Extend(input, append(keys, operands...)...), Measures: measures}
}

// expandWindow merges into w the named window that it builds on.
func expandWindow(w ast.Window, named []ast.NamedWindow) (ast.Window, error) {
	if w.Base == nil {
		return w, nil
	}
	found := plan.Find(named, w.Base.Name, func(n ast.NamedWindow) string { return n.Name.Name })
	if found == nil {
		return w, errorAt(w.Base, sqlerr.UndefinedObject, `window "%s" does not exist`, w.Base.Name)
	}
	base, err := expandWindow(named[found[0]].Window, named[:found[0]])
	switch {
	case err != nil:
		return w, err
	case len(found) > 1:
		return w, errorAt(w.Base, sqlerr.WindowingError, `window "%s" is already defined`, w.Base.Name)
	case w.PartitionBy != nil:
		return w, errorAt(w, sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, w.Base.Name)
	case w.OrderBy != nil && base.OrderBy != nil:
		return w, errorAt(w, sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, w.Base.Name)
	case base.Frame != nil && (w.OrderBy != nil || w.Frame != nil):
		return w, errorAt(w, sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, w.Base.Name)
	}
	base.OrderBy = slices.Concat(base.OrderBy, w.OrderBy)
	if w.Frame != nil {
		base.Frame = w.Frame
	}
	return base, nil
}

func (s *site) over(w ast.Window) (*plan.Over, error) {
	over := &plan.Over{}
	for _, e := range w.PartitionBy {
		key, err := s.typed(e)
		if err != nil {
			return nil, err
		}
		over.PartitionBy = append(over.PartitionBy, key)
	}
	var err error
	if over.OrderBy, err = s.sortKeys(w.OrderBy); err != nil || w.Frame == nil {
		return over, err
	}
	f := w.Frame
	switch {
	case f.Start.Kind == ast.UnboundedFollowing, f.End.Kind == ast.UnboundedPreceding, f.Start.Kind > f.End.Kind:
		return nil, errorAt(w, sqlerr.WindowingError, "a frame cannot start after its end")
	case f.Unit == ast.FrameGroups && over.OrderBy == nil:
		return nil, errorAt(w, sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
	}
	over.Frame = &plan.Frame{Unit: f.Unit, Exclude: f.Exclude}
	if over.Frame.Start, err = s.frameBound(f.Start, f.Unit, over.OrderBy); err != nil {
		return nil, err
	}
	over.Frame.End, err = s.frameBound(f.End, f.Unit, over.OrderBy)
	return over, err
}

func (s *site) frameBound(b ast.Bound, unit ast.FrameUnit, order []plan.SortKey) (plan.Bound, error) {
	bound := plan.Bound{Kind: b.Kind}
	if b.Offset == nil {
		return bound, nil
	}
	offset, err := s.constantSite("a window frame").expr(b.Offset)
	if err != nil {
		return bound, err
	}
	s.rules.NeedValues(offset)
	switch {
	case unit != ast.FrameRange:
		bound.Offset, err = s.count(offset, "a frame's bound")
	case len(order) != 1:
		err = sqlerr.New(sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	default:
		bound.Offset, err = s.rangeOffset(offset, &order[0])
	}
	if c, ok := bound.Offset.(*plan.Const); ok && err == nil {
		if v := c.Value; v.Null {
			err = sqlerr.New(sqlerr.NullValueNotAllowed, "frame offset must not be null")
		} else if v.Int < 0 || v.Float < 0 || v.Decimal.IsNegative() || v.Days < 0 || v.Months < 0 {
			err = sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "frame offset must not be negative")
		}
	}
	return bound, locate(err, b.Offset)
}

// constantSite is for an expression that cannot read the columns of the query that it is in.
func (s *site) constantSite(clause string) *site {
	next := s.in(clause, 0)
	next.scope = nil
	return next
}

// rangeOffset types the distance from a sort key, and widens the key so that adding the two cannot overflow.
func (s *site) rangeOffset(offset plan.Expr, key *plan.SortKey) (plan.Expr, error) {
	k, t := key.Expr.Type(), offset.Type()
	isMoment := k.Kind >= types.Date && k.Kind <= types.Interval
	switch {
	case isMoment && (t.Kind == types.Interval || coerce.Untyped(t)):
		return s.rules.Implicit(offset, types.Of(types.Interval))
	case k.Kind == types.Date && t.IsInteger():
		return s.rules.Implicit(offset, types.Of(types.Int))
	case k.Kind == types.Real && s.env.Dialect == ast.Spark && (t.IsNumeric() || coerce.Untyped(t)): // Spark adds them as floats
		return s.Cast(offset, k)
	case k.IsNumeric() && (t.IsNumeric() || coerce.Untyped(t)):
		common, err := s.rules.CommonOf("RANGE", []plan.Expr{key.Expr, offset, &plan.Const{Value: types.BigIntValue(0)}})
		if err == nil {
			key.Expr, err = s.rules.Implicit(key.Expr, common)
		}
		if err != nil {
			return nil, err
		}
		return s.rules.Implicit(offset, common)
	}
	return nil, sqlerr.Unsupported("RANGE with offset PRECEDING/FOLLOWING for column type %s and offset type %s", k.Name(), t.Name())
}

func sameFrame(a, b *plan.Frame) bool {
	if a == nil || b == nil {
		return a == b
	}
	sameBound := func(x, y plan.Bound) bool { return x.Kind == y.Kind && plan.Same(x.Offset, y.Offset) }
	return a.Unit == b.Unit && a.Exclude == b.Exclude && sameBound(a.Start, b.Start) && sameBound(a.End, b.End)
}

func (s *site) sortKeys(items []ast.OrderItem) ([]plan.SortKey, error) {
	var keys []plan.SortKey
	for _, item := range items {
		e, err := s.typed(item.Expr)
		if err != nil {
			return nil, err
		}
		keys = append(keys, s.sortKey(e, item))
	}
	return keys, nil
}

// sortKey places NULLs: by default they are largest in PostgreSQL and smallest in Spark.
func (b *Binder) sortKey(e plan.Expr, item ast.OrderItem) plan.SortKey {
	first := item.Nulls == ast.NullsFirst
	if item.Nulls == ast.NullsDefault {
		first = item.Desc == (b.env.Dialect == ast.Postgres)
	}
	return plan.SortKey{Expr: e, Desc: item.Desc, NullsFirst: first}
}
