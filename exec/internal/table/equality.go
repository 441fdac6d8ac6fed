package table

import (
	"slices"

	"github.com/shopspring/decimal"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Equalities finds the values that a condition leaves for the columns of a scan.
type Equalities struct {
	Evaluate Evaluate
	// Among returns values among which are all that a column from elsewhere in the plan has, if it knows them.
	Among func(*plan.Column) ([]types.Value, bool)
}

// Of returns values of a column's type. Each row for which a condition holds has one of them there.
func (q Equalities) Of(c *plan.Column, condition plan.Expr) (values []types.Value, ok bool) {
	switch e := condition.(type) {
	case *plan.And:
		for _, term := range e.Terms {
			if some, found := q.Of(c, term); found && (!ok || len(some) < len(values)) {
				values, ok = some, true
			}
		}
	case *plan.Or:
		for _, term := range e.Terms {
			some, found := q.Of(c, term)
			if !found {
				return nil, false
			}
			values = append(values, some...)
		}
		return values, true
	case *plan.Compare:
		if e.Op == plan.Equal && ColumnOf(e.Left) == c {
			return q.valuesOf(c, e.Right)
		} else if e.Op == plan.Equal && ColumnOf(e.Right) == c {
			return q.valuesOf(c, e.Left)
		}
	case *plan.InList:
		if !e.Not && ColumnOf(e.Operand) == c {
			return q.valuesOf(c, e.List...)
		}
	case *plan.Subquery:
		i := slices.IndexFunc(e.Operands, func(operand plan.Expr) bool { return ColumnOf(operand) == c })
		if e.Kind == plan.AnySubquery && e.Op == plan.Equal && i >= 0 {
			return q.valuesOf(c, plan.RefTo(e.Query.Columns()[i]))
		}
	}
	return values, ok
}

// ColumnOf returns the column whose very values an expression has, or nil.
func ColumnOf(e plan.Expr) *plan.Column {
	switch e := e.(type) {
	case *plan.Ref:
		return e.Column
	case *plan.Subquery:
		if e.Kind == plan.ScalarSubquery {
			return e.Query.Columns()[0]
		}
	case *plan.Cast:
		if !e.Try && keepsValue(e.Operand.Type(), e.To) && e.To.Length == 0 {
			return ColumnOf(e.Operand)
		}
	}
	return nil
}

func (q Equalities) valuesOf(c *plan.Column, list ...plan.Expr) (values []types.Value, ok bool) {
	for _, e := range list {
		given := make([]types.Value, 1)
		if other := ColumnOf(e); other != nil {
			given, ok = q.Among(other)
		} else {
			given[0], ok = translator{evaluate: q.Evaluate}.constant(e)
		}
		for i := 0; ok && i < len(given); i++ {
			if v := given[i]; !v.Null {
				ok = asType(&v, c.Type)
				values = append(values, v)
			}
		}
		if !ok {
			return nil, false
		}
	}
	return values, true
}

// asType makes a value the one of a type that is equal to it. If there is none it may make it any, since a lookup only
// finds candidates.
func asType(v *types.Value, to types.Type) bool {
	from := v.Type
	switch v.Type = to; {
	case from.IsInteger() && to.Kind == types.Decimal:
		v.Decimal = decimal.NewFromInt(v.Int)
	case from.Kind == types.Decimal && to.IsInteger():
		v.Int = v.Decimal.IntPart()
	case to.Kind == types.Char:
		return from.Kind == types.Char && from.Length == to.Length
	default:
		return from.Kind == to.Kind || from.IsInteger() && to.IsInteger() || isUnpadded(from) && isUnpadded(to)
	}
	return true
}

func isUnpadded(t types.Type) bool { return t.Kind == types.Text || t.Kind == types.Varchar }
