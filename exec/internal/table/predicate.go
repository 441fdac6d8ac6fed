package table

import (
	"deltad/deltalog"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Evaluate computes an expression that reads no column. It reports false if it cannot.
type Evaluate func(plan.Expr) (types.Value, bool)

// Predicate returns what statistics and partition values can test of a condition, or nil.
func Predicate(scan *plan.Scan, condition plan.Expr, evaluate Evaluate, rising []*Rising) deltalog.Predicate {
	return translator{scan, evaluate, rising}.predicate(condition, false)
}

type translator struct {
	scan     *plan.Scan
	evaluate Evaluate
	rising   []*Rising
}

var comparisons = map[plan.CompareOp]struct{ plain, mirrored, negated deltalog.Op }{
	plan.Equal:          {deltalog.Equal, deltalog.Equal, deltalog.NotEqual},
	plan.NotEqual:       {deltalog.NotEqual, deltalog.NotEqual, deltalog.Equal},
	plan.Less:           {deltalog.Less, deltalog.Greater, deltalog.GreaterOrEqual},
	plan.LessOrEqual:    {deltalog.LessOrEqual, deltalog.GreaterOrEqual, deltalog.Greater},
	plan.Greater:        {deltalog.Greater, deltalog.Less, deltalog.LessOrEqual},
	plan.GreaterOrEqual: {deltalog.GreaterOrEqual, deltalog.LessOrEqual, deltalog.Less},
}

// predicate holds for every row on which e is true or, if negated, false.
func (t translator) predicate(e plan.Expr, negated bool) deltalog.Predicate {
	switch e := e.(type) {
	case *plan.Not:
		return t.predicate(e.Operand, !negated)
	case *plan.And:
		return t.combine(e.Terms, negated, !negated)
	case *plan.Or:
		return t.combine(e.Terms, negated, negated)
	case *plan.IsNull:
		switch path := t.column(e.Operand); {
		case path == nil:
		case e.Not == negated:
			return deltalog.IsNull{Column: path}
		default:
			return deltalog.IsNotNull{Column: path}
		}
	case *plan.Compare:
		return t.compare(e, negated)
	case *plan.InList:
		if e.Not == negated {
			return t.in(e)
		}
	case *plan.Ref, *plan.Field:
		if path := t.column(e); path != nil {
			return deltalog.Compare{Column: path, Op: deltalog.Equal, Value: deltalog.BoolValue(!negated)}
		}
	}
	return nil
}

func (t translator) combine(terms []plan.Expr, negated, all bool) deltalog.Predicate {
	var parts []deltalog.Predicate
	for _, term := range terms {
		if p := t.predicate(term, negated); p != nil {
			parts = append(parts, p)
		} else if !all {
			return nil
		}
	}
	switch {
	case len(parts) == 0:
		return nil
	case all:
		return deltalog.And(parts)
	}
	return deltalog.Or(parts)
}

func (t translator) compare(e *plan.Compare, negated bool) deltalog.Predicate {
	op := e.Op
	if op == plan.NotDistinct && !negated {
		op = plan.Equal // the same, for a constant that is not NULL
	}
	ops, ok := comparisons[op]
	if !ok || !op.IsEquality() && e.Left.Type().IsTextual() { // the log orders these as text
		return nil
	}
	if negated {
		for _, o := range comparisons {
			if o.plain == comparisons[op].negated {
				ops = o
			}
		}
	}
	c, other := deltalog.Compare{Column: t.column(e.Left), Op: ops.plain}, e.Right
	if c.Column == nil {
		c, other = deltalog.Compare{Column: t.column(e.Right), Op: ops.mirrored}, e.Left
	}
	if c.Column == nil {
		return nil
	}
	v, ok := t.constant(other)
	if ok {
		c.Value, ok = t.value(&plan.Const{Value: v})
	}
	if !ok {
		return nil
	}
	if more := t.throughPartitions(c.Column, c.Op, v); more != nil {
		return append(more, c)
	}
	return c
}

func (t translator) in(e *plan.InList) deltalog.Predicate {
	in := deltalog.In{Column: t.column(e.Operand)}
	if in.Column == nil {
		return nil
	}
	for _, item := range e.List {
		v, ok := t.value(item)
		if !ok {
			return nil
		}
		in.Values = append(in.Values, v)
	}
	return in
}

// column returns the path of the column or struct field whose values e has, or nil.
func (t translator) column(e plan.Expr) []string {
	if e.Type().Kind == types.Char {
		return nil // the log may have it with or without its padding
	}
	switch e := e.(type) {
	case *plan.Ref:
		for _, f := range t.scan.Fields {
			if f.Column == e.Column {
				return []string{f.Logical}
			}
		}
	case *plan.Field:
		if path := t.column(e.Operand); path != nil {
			return append(path, e.Operand.Type().Fields[e.Index].Name)
		}
	case *plan.Cast:
		if !e.Try && keepsValue(e.Operand.Type(), e.To) {
			return t.column(e.Operand)
		}
	}
	return nil
}

func keepsValue(from, to types.Type) bool {
	switch {
	case from.IsInteger():
		return to.IsInteger() || to.Kind == types.Decimal
	case from.Kind == types.Decimal:
		return to.Kind == types.Decimal && to.Scale >= from.Scale
	}
	return from.Kind == types.Varchar && to.Kind == types.Text || from.Kind == types.Real && to.Kind == types.Double
}

func (t translator) value(e plan.Expr) (deltalog.Value, bool) {
	v, ok := t.constant(e)
	switch {
	case !ok || v.Null:
	case v.Type.IsInteger():
		return deltalog.IntValue(v.Int), true
	case v.Type.IsFloat():
		return deltalog.FloatValue(v.Float), true
	case v.Type.Kind == types.Decimal:
		return deltalog.DecimalValue(v.Decimal), true
	case v.Type.Kind == types.Text || v.Type.Kind == types.Varchar || v.Type.Kind == types.UUID || v.Type.EqualsAsText():
		return deltalog.StringValue(v.Text), true
	case v.Type.Kind == types.Bool:
		return deltalog.BoolValue(v.Int != 0), true
	case v.Type.Kind == types.Date:
		return deltalog.DateValue(v.Int), true
	case v.Type.Kind == types.Timestamp || v.Type.Kind == types.TimestampTZ:
		return deltalog.TimestampValue(v.Int), true
	}
	return deltalog.Value{}, false
}

func (t translator) constant(e plan.Expr) (types.Value, bool) {
	if c, ok := e.(*plan.Const); ok {
		return c.Value, true
	}
	steady := !plan.Volatile(e) && !plan.HasSubquery(e)
	plan.WalkExpr(e, func(e plan.Expr) bool {
		_, isRef := e.(*plan.Ref)
		steady = steady && !isRef
		return steady
	})
	if !steady {
		return types.Value{}, false
	}
	return t.evaluate(e)
}
