package bind

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// variable returns the value of the session variable that a dotted name starts with, or nil, and the parts left over.
func (s *site) variable(name ast.Name) (_ plan.Expr, found string, fields ast.Name) {
	if s.env.Variable == nil {
		return nil, "", nil
	}
	for _, parts := range []ast.Name{ast.VariableName(name), name} {
		if v, ok := s.env.Variable(parts[0].Name); ok {
			return &plan.Const{Value: v}, parts[0].Name, parts[1:]
		}
	}
	return nil, "", nil
}

// NoVariable is the value of a parameter whose name turns out to mean no variable: the field of what has none such.
var NoVariable = types.NullOf(types.StructOf())

// programVariable is lookUp for a name that may mean a variable of a program.
func (s *site) programVariable(e *ast.ColumnRef) (found plan.Expr, name string, fields ast.Name, err error) {
	v, plain := e.Variable, &ast.ColumnRef{Pos: e.Pos, Name: e.Name}
	if p := s.env.Params; p == nil || v.Param > len(p.Types) || p.Types[v.Param-1].Equal(NoVariable.Type) {
		return s.lookUp(plain)
	}
	isColumn := slices.ContainsFunc(s.locals, func(local *plan.Column) bool { return strings.EqualFold(local.Name, e.Name[0].Name) })
	for level := s; level != nil && !isColumn && v.Conflict != ast.VariableWins; level = level.outer {
		c, rest, _, err := level.scope.resolve(e.Name)
		isColumn = err != nil || c != nil && (len(rest) == 0 || c.Type.IsNested())
	}
	switch {
	case isColumn && v.Conflict == ast.ConflictFails:
		return nil, "", nil, sqlerr.New(sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, e.Name).
			WithDetail("It could refer to either a PL/pgSQL variable or a table column.")
	case isColumn:
		return s.lookUp(plain)
	}
	found, err = s.param(&ast.Param{Pos: e.Pos, Index: v.Param})
	return found, e.Name[v.Parts-1].Name, e.Name[v.Parts:], err
}

// fromOne returns a subscript that counts from 1, if that of a variable counts from 0.
func fromOne(e *ast.Subscript) *ast.Subscript {
	if ref, ok := e.Operand.(*ast.ColumnRef); !ok || ref.Variable == nil || !ref.Variable.FromZero {
		return e
	}
	shifted := *e
	for _, bound := range []*ast.Expr{&shifted.Index, &shifted.High} {
		if *bound != nil {
			*bound = &ast.Binary{Pos: e.Pos, Op: "+", Left: *bound, Right: &ast.Literal{Kind: ast.NumberLiteral, Text: "1"}}
		}
	}
	return &shifted
}

func (s *site) withElement(e *ast.WithElement) (plan.Expr, error) {
	parts, err := s.exprs([]ast.Expr{e.Whole, e.Value})
	if err != nil {
		return nil, err
	}
	return s.WithElement(s.ctx, nil, parts[0], e.Subscripts, parts[1])
}
