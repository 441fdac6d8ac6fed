package bind

import (
	"context"
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/function"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// WithElement returns an array or a document with a value at some subscripts. Without any it returns the value.
func (b *Binder) WithElement(ctx context.Context, scope *Scope, whole plan.Expr, subscripts []*ast.Subscript, value plan.Expr) (_ plan.Expr, err error) {
	if subscripts == nil {
		return value, nil
	}
	s, sliced := b.root(ctx, scope, "UPDATE"), slices.ContainsFunc(subscripts, func(e *ast.Subscript) bool { return e.Slice })
	switch dimensions, _ := whole.Type().Dimensions(); {
	case whole.Type().Kind == types.JSONB && sliced:
		err = sqlerr.New(sqlerr.DatatypeMismatch, "jsonb subscript does not support slices")
	case whole.Type().Kind == types.JSONB:
		value, err = s.withMember(whole, subscripts, value)
	case dimensions == 0:
		err = sqlerr.New(sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", whole.Type().Name())
	case b.env.Dialect != ast.Postgres:
		err = sqlerr.Unsupported("assignment to an element of an array in Spark's dialect")
	case sliced && dimensions > 1:
		err = sqlerr.Unsupported("assignment to a slice of an array of several dimensions")
	case len(subscripts) != dimensions:
		err = sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	default:
		value, err = s.withElements(whole, subscripts, value)
	}
	return value, locate(err, subscripts[0])
}

func (s *site) withMember(document plan.Expr, subscripts []*ast.Subscript, value plan.Expr) (_ plan.Expr, err error) {
	steps := make([]plan.Expr, len(subscripts))
	for i, e := range subscripts {
		if steps[i], err = s.typed(e.Index); err != nil {
			return nil, err
		} else if t := steps[i].Type(); !t.IsString() && !t.IsInteger() {
			return nil, errorAt(e.Index, sqlerr.DatatypeMismatch, "subscript type %s is not supported", t.Name())
		}
	}
	if value, err = s.Assign(value, document.Type(), "element"); err != nil {
		return nil, err
	}
	return function.WithMember(document, steps, value), nil
}

func (s *site) withElements(array plan.Expr, subscripts []*ast.Subscript, value plan.Expr) (_ plan.Expr, err error) {
	_, part := array.Type().Dimensions()
	if _, given := value.Type().Dimensions(); part.Exact && given.IsNumeric() { // the column refuses a value that it would round
		part, _ = s.rules.Common(part, given)
		if array, err = s.rules.Implicit(array, types.ArrayOf(part).WithDimensions(len(subscripts))); err != nil {
			return nil, err
		}
	}
	var written []ast.Expr
	for _, e := range subscripts {
		if written = append(written, e.Index); e.Slice {
			written, part = append(written, e.High), array.Type()
		}
	}
	places := make([]plan.Expr, len(written))
	for i, e := range written {
		if places[i], err = s.place(e); err != nil {
			return nil, err
		}
	}
	if value, err = s.Assign(value, part, "element"); err != nil {
		return nil, err
	} else if subscripts[0].Slice {
		return function.WithSlice(array, places[0], places[1], value), nil
	}
	return function.WithElement(array, places, value), nil
}

// place binds a subscript of an array. It is nil for a bound that is left out.
func (s *site) place(e ast.Expr) (plan.Expr, error) {
	if e == nil {
		return nil, nil
	}
	bound, err := s.expr(e)
	if err != nil {
		return nil, err
	} else if t := bound.Type(); !t.IsNumeric() && t.Kind != types.Unknown {
		return nil, errorAt(e, sqlerr.DatatypeMismatch, "array subscript must have type integer")
	}
	return s.Cast(bound, types.Of(types.Int))
}
