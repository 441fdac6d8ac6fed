package bind

import (
	"math"
	"slices"
	"strconv"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// arrayOf binds ARRAY[...], which in PostgreSQL's dialect gives arrays another dimension.
func (s *site) arrayOf(e *ast.ArrayOf) (plan.Expr, error) {
	array, err := s.apply("array", e.Elems...)
	if err != nil {
		return nil, err
	}
	return s.stacked(array), nil
}

func (s *site) stacked(array plan.Expr) plan.Expr {
	if s.env.Dialect != ast.Postgres {
		return array
	}
	return plan.As(array, types.Stacked(*array.Type().Elem))
}

// castArray binds ARRAY[...]::t[], whose elements are cast one by one and so need no common type.
func (s *site) castArray(array *ast.ArrayOf, e *ast.Cast) (_ plan.Expr, err error) {
	elems := make([]plan.Expr, len(array.Elems))
	for i, elem := range array.Elems {
		each := &ast.Cast{Pos: e.Pos, Operand: elem, Type: *e.Type.Elem, Try: e.Try, SecondDigits: e.SecondDigits}
		if _, isArray := elem.(*ast.ArrayOf); isArray {
			each.Type = e.Type
		} else if _, isLiteral := elem.(*ast.Literal); !isLiteral {
			if elems[i], err = s.expr(elem); err != nil {
				return nil, err
			}
			if elems[i].Type().Kind == types.Array {
				each.Type = e.Type
			}
			if elems[i], err = s.converted(elems[i], each); err != nil {
				return nil, locate(err, elem)
			}
			continue
		}
		if elems[i], err = s.expr(each); err != nil {
			return nil, err
		}
	}
	bound, err := s.Call("array", elems...)
	if err != nil {
		return nil, err
	}
	return s.converted(s.stacked(bound), &ast.Cast{Type: e.Type, Try: e.Try})
}

// castDimensions returns the type for a cast of e. To PostgreSQL int[] and int[][] are one type, and a value keeps its dimensions.
func (s *site) castDimensions(e plan.Expr, to types.Type) types.Type {
	wanted, elem := to.Dimensions()
	if wanted == 0 || elem.IsNested() || to.IsVector() || s.env.Dialect != ast.Postgres {
		return to
	}
	n, from := e.Type().Dimensions()
	if c, ok := e.(*plan.Const); ok && (from.Kind == types.Unknown || from.IsString()) && n == 0 {
		n = types.WrittenDimensions(c.Value.Text)
	}
	if n == 0 || from.Kind == types.Array || from.Kind == types.Void && n == 1 {
		return to
	}
	return to.WithDimensions(n)
}

// subscript binds a run of subscripts and slices.
func (s *site) subscript(e *ast.Subscript) (plan.Expr, error) {
	run := []*ast.Subscript{e}
	for inner, ok := e.Operand.(*ast.Subscript); ok; inner, ok = inner.Operand.(*ast.Subscript) {
		run = append(run, inner)
	}
	slices.Reverse(run)
	value, err := s.expr(run[0].Operand)
	if err != nil {
		return nil, err
	}
	if n, elem := value.Type().Dimensions(); n > 1 && s.env.Dialect == ast.Postgres {
		if slices.ContainsFunc(run, func(e *ast.Subscript) bool { return e.Slice }) {
			return s.slicedMatrix(value, run)
		}
		if len(run) < n {
			return &plan.Const{Value: types.NullOf(elem)}, nil
		}
	}
	for i := 0; i < len(run) && err == nil; i++ {
		if run[i].Slice {
			value, err = s.sliced(value, run[i:i+1])
		} else {
			value, err = s.element(value, run[i].Index)
		}
	}
	return value, err
}

func (s *site) element(value plan.Expr, index ast.Expr) (plan.Expr, error) {
	if name, ok := index.(*ast.Literal); ok && name.Kind == ast.StringLiteral && value.Type().Kind == types.Struct {
		value, _, err := s.field(value, ast.Ident{Pos: name.Pos, Name: name.Text})
		return value, err
	}
	bound, err := s.expr(index)
	if err != nil {
		return nil, err
	}
	if value.Type().Alias == types.Name && bound.Type().IsInteger() { // to PostgreSQL an array of "char" that counts from 0
		return &plan.Call{
			Name: "[]", Args: []plan.Expr{value, bound}, Result: types.QuotedChar.Type(),
			DuckDB: "CASE WHEN $2 BETWEEN 0 AND " + strconv.Itoa(types.NameLength) + " THEN substr($1, CAST($2 AS BIGINT) + 1, 1) END",
		}, nil
	}
	return s.Call("[]", value, bound)
}

// slicedMatrix is NULL if a bound of any dimension is.
func (s *site) slicedMatrix(array plan.Expr, run []*ast.Subscript) (plan.Expr, error) {
	cut, err := s.sliced(array, run)
	if err != nil {
		return nil, err
	}
	unknown := &plan.Or{}
	for _, e := range run[1:] {
		bounds, err := s.exprs(slices.DeleteFunc([]ast.Expr{e.Index, e.High}, func(e ast.Expr) bool { return e == nil }))
		if err != nil {
			return nil, err
		}
		for _, bound := range bounds {
			if bound, err = s.rules.Implicit(bound, types.Of(types.Int)); err != nil {
				return nil, err
			}
			unknown.Terms = append(unknown.Terms, &plan.IsNull{Operand: bound})
		}
	}
	if unknown.Terms == nil {
		return cut, nil
	}
	return &plan.Case{Whens: []plan.When{{Condition: unknown, Result: &plan.Const{Value: types.NullOf(cut.Type())}}}, Else: cut}, nil
}

// sliced cuts each dimension in turn. Among slices a plain subscript is the slice up to it.
func (s *site) sliced(array plan.Expr, run []*ast.Subscript) (_ plan.Expr, err error) {
	given := [...]ast.Expr{run[0].Index, run[0].High}
	if !run[0].Slice {
		given = [...]ast.Expr{nil, run[0].Index}
	}
	args := []plan.Expr{array, &plan.Const{Value: types.IntValue(1)}, &plan.Const{Value: types.IntValue(math.MaxInt32)}}
	for i, e := range given {
		if e != nil {
			if args[i+1], err = s.expr(e); err != nil {
				return nil, err
			}
		}
	}
	if array, err = s.Call("[:]", args...); err != nil || len(run) == 1 {
		return array, err
	}
	row := &plan.Column{Name: "x", Type: *array.Type().Elem}
	within := *s
	within.locals = append(slices.Clone(s.locals), row)
	cut, err := within.sliced(&plan.Ref{Column: row}, run[1:])
	if err == nil {
		array, err = s.Call("transform", array, &plan.Lambda{Params: []*plan.Column{row}, Body: cut})
	}
	if err != nil {
		return nil, err
	}
	return s.stacked(array), nil
}
