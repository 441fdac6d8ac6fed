package bind

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/function"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func (s *site) expr(e ast.Expr) (plan.Expr, error) {
	if s.ctx.Err() != nil {
		return nil, sqlerr.Canceled(s.ctx)
	}
	bound, err := s.dispatch(e)
	if err != nil {
		return nil, locate(err, e)
	}
	return bound, nil
}

func (s *site) dispatch(e ast.Expr) (plan.Expr, error) {
	switch e := e.(type) {
	case *ast.Literal:
		return s.literal(e)
	case *ast.Param:
		return s.param(e)
	case *ast.ColumnRef:
		bound, _, err := s.column(e)
		return bound, err
	case *ast.Unary:
		return s.unary(e)
	case *ast.Binary:
		return s.binary(e)
	case *ast.Like:
		return s.like(e)
	case *ast.Is:
		return s.is(e)
	case *ast.Between:
		return s.between(e)
	case *ast.In:
		return s.inList(e)
	case *ast.Quantified:
		return s.quantified(e)
	case *ast.Subquery:
		return s.subquery(e)
	case *ast.Case:
		return s.caseExpr(e)
	case *ast.Cast:
		return s.cast(e)
	case *ast.Call:
		return s.call(e)
	case *ast.ArrayOf:
		return s.arrayOf(e)
	case *ast.Row:
		args := make([]ast.Arg, len(e.Fields))
		for i, f := range e.Fields {
			args[i].Value = f
		}
		return s.structOf(args, rowPrefix)
	case *ast.Subscript:
		return s.subscript(fromOne(e))
	case *ast.WithElement:
		return s.withElement(e)
	case *ast.FieldOf:
		operand, err := s.expr(e.Operand)
		if err == nil {
			operand, _, err = s.field(operand, e.Field)
		}
		return operand, err
	case *ast.JSONPath:
		return s.jsonPath(e)
	case *ast.Collate:
		if !slices.Contains([]string{"default", "c", "posix", "ucs_basic", "utf8_binary"}, strings.ToLower(e.Collation.Last().Name)) {
			return nil, sqlerr.Unsupported(`collation "%s"`, e.Collation).WithHint("Text is ordered by code point.")
		}
		return s.expr(e.Operand)
	case *ast.Star:
		fields, err := s.star(e)
		if err != nil {
			return nil, err
		}
		return s.record(fields)
	case *ast.Default:
		return nil, sqlerr.New(sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	case *ast.Lambda:
		return nil, sqlerr.New(sqlerr.SyntaxError, "a lambda is not allowed in this context")
	}
	return nil, fmt.Errorf("cannot bind a %T", e)
}

func (s *site) exprs(list []ast.Expr) ([]plan.Expr, error) {
	bound := make([]plan.Expr, len(list))
	for i, e := range list {
		var err error
		if bound[i], err = s.expr(e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

// typed binds an expression whose context gives it no type.
func (s *site) typed(e ast.Expr) (plan.Expr, error) {
	bound, err := s.expr(e)
	if err != nil {
		return nil, err
	}
	return s.rules.Settle(bound)
}

// apply binds a scalar function or operator over operands.
func (s *site) apply(name string, operands ...ast.Expr) (plan.Expr, error) {
	args, err := s.exprs(operands)
	if err != nil {
		return nil, err
	}
	return s.Call(name, args...)
}

// condition binds a boolean, which is an argument of what.
func (s *site) condition(e ast.Expr, what string) (plan.Expr, error) {
	bound, err := s.expr(e)
	if err != nil {
		return nil, err
	}
	if t := bound.Type(); t.Kind != types.Bool && !coerce.Untyped(t) {
		return nil, errorAt(e, sqlerr.DatatypeMismatch, "argument of %s must be type boolean, not type %s", what, t.Name())
	}
	return s.rules.Implicit(bound, types.Of(types.Bool))
}

// share gives body an expression for the value of e that it may use several times.
func share(e plan.Expr, body func(plan.Expr) (plan.Expr, error)) (plan.Expr, error) {
	if plan.Repeatable(e) {
		return body(e)
	}
	c := &plan.Column{Type: e.Type()}
	result, err := body(&plan.Ref{Column: c})
	return &plan.Let{Column: c, Value: e, Body: result}, err
}

func (s *site) literal(e *ast.Literal) (plan.Expr, error) {
	c := &plan.Const{Position: e.Position()}
	var err error
	switch e.Kind {
	case ast.NullLiteral:
		c.Value.Null = true
	case ast.BoolLiteral:
		c.Value = types.BoolValue(e.Text == "true")
	case ast.StringLiteral:
		c.Value.Text = e.Text
	case ast.BinaryLiteral:
		c.Value = types.Value{Type: types.Of(types.Binary), Text: e.Text}
	case ast.NumberLiteral:
		c.Value, err = s.number(e.Text)
	}
	return c, err
}

// number gives a literal the smallest type that holds it. With an exponent it is a double in Spark's dialect, and
// wherever a decimal has too few digits for it.
func (s *site) number(text string) (types.Value, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if n >= math.MinInt32 && n <= math.MaxInt32 {
			return types.IntValue(int32(n)), nil
		}
		return types.BigIntValue(n), nil
	}
	v, err := types.Parse(text, types.BareDecimal(), nil)
	if strings.ContainsAny(text, "eE") && (s.env.Dialect == ast.Spark || err != nil || v.Type.Precision == types.MaxPrecision) {
		return types.Parse(text, types.Of(types.Double), nil)
	}
	return v, err
}

func (s *site) param(e *ast.Param) (plan.Expr, error) {
	if s.invoked != nil && e.Index >= 1 && e.Index <= len(s.invoked.Args) {
		return s.invoked.Args[e.Index-1], nil
	}
	p := s.env.Params
	if p == nil || e.Index < 1 || e.Index > math.MaxUint16 || p.Values != nil && e.Index > len(p.Values) {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", e.Index)
	}
	if p.Values == nil {
		p.Types = append(p.Types, make([]types.Type, max(e.Index-len(p.Types), 0))...)
		t := p.Types[e.Index-1]
		if t.IsNested() || t.Kind == types.Reg {
			s.rules.NeedCustomPlan()
		}
		return &plan.Param{Index: e.Index, As: t}, nil
	}
	return &plan.Const{Value: p.Values[e.Index-1], Position: e.Position()}, nil
}

func (s *site) unary(e *ast.Unary) (plan.Expr, error) {
	if e.Op != "not" {
		return s.apply(e.Op, e.Operand)
	}
	operand, err := s.condition(e.Operand, "NOT")
	return &plan.Not{Operand: operand}, err
}

func (s *site) binary(e *ast.Binary) (plan.Expr, error) {
	if op, ok := comparisons[e.Op]; ok {
		return s.compare(op, e.Left, e.Right)
	}
	if e.Op == "overlaps" {
		left, isRow := e.Left.(*ast.Row)
		right, ok := e.Right.(*ast.Row)
		if !isRow || !ok || len(left.Fields) != 2 || len(right.Fields) != 2 {
			return nil, sqlerr.New(sqlerr.SyntaxError, "OVERLAPS takes two values on each side")
		}
		return s.apply(e.Op, slices.Concat(left.Fields, right.Fields)...)
	}
	if e.Op != "and" && e.Op != "or" {
		return s.apply(e.Op, e.Left, e.Right)
	}
	terms, err := s.terms(nil, e, e.Op)
	if e.Op == "and" {
		return &plan.And{Terms: terms}, err
	}
	return &plan.Or{Terms: terms}, err
}

// terms appends the operands of a chain of one connective.
func (s *site) terms(terms []plan.Expr, e ast.Expr, op string) ([]plan.Expr, error) {
	if b, ok := e.(*ast.Binary); ok && b.Op == op {
		terms, err := s.terms(terms, b.Left, op)
		if err != nil {
			return nil, err
		}
		return s.terms(terms, b.Right, op)
	}
	term, err := s.condition(e, strings.ToUpper(op))
	return append(terms, term), err
}

func (s *site) caseExpr(e *ast.Case) (plan.Expr, error) {
	if s.allowed&sets != 0 { // they would yield rows whichever branch is taken
		s = s.in(s.clause, s.allowed&^sets)
	}
	if e.Operand == nil {
		return s.branches(e, func(when ast.Expr) (plan.Expr, error) { return s.condition(when, "CASE/WHEN") })
	}
	operand, err := s.typed(e.Operand)
	if err != nil {
		return nil, err
	}
	return share(operand, func(operand plan.Expr) (plan.Expr, error) {
		return s.branches(e, func(when ast.Expr) (plan.Expr, error) { return s.compareWith(plan.Equal, operand, when) })
	})
}

func (s *site) branches(e *ast.Case, test func(ast.Expr) (plan.Expr, error)) (plan.Expr, error) {
	whens := make([]plan.When, len(e.Whens))
	results := make([]plan.Expr, len(e.Whens)+1)
	var err error
	for i, w := range e.Whens {
		if whens[i].Condition, err = test(w.Condition); err != nil {
			return nil, err
		}
		if results[i+1], err = s.expr(w.Result); err != nil {
			return nil, err
		}
	}
	results[0] = &plan.Const{Value: types.Value{Null: true}}
	if e.Else != nil {
		if results[0], err = s.expr(e.Else); err != nil {
			return nil, err
		}
	}
	if results, err = s.rules.Unify("CASE", results); err != nil {
		return nil, err
	}
	for i := range whens {
		whens[i].Result = results[i+1]
	}
	return &plan.Case{Whens: whens, Else: results[0]}, nil
}

func (s *site) cast(e *ast.Cast) (plan.Expr, error) {
	if e.Type.Holds(types.Type.IsUnresolved) {
		return s.definedCast(e)
	}
	operand := e.Operand
	switch o := operand.(type) {
	case *ast.Cast:
		// By way of text, 'now' is read each time. Tools write defaults so.
		if word, ok := o.Operand.(*ast.Literal); ok && o.Type.IsString() && e.Type.IsMoment() && strings.EqualFold(word.Text, "now") {
			operand = &ast.Call{Pos: o.Pos, Name: ast.Name{{Pos: o.Pos, Name: "now"}}}
		}
	case *ast.Literal:
		if o.Kind == ast.NumberLiteral && e.Type.IsFloat() { // it may have more digits than a decimal
			operand = &ast.Literal{Pos: o.Pos, Kind: ast.StringLiteral, Text: o.Text}
		}
	case *ast.ArrayOf:
		if e.Type.Kind == types.Array && !e.Type.Elem.IsNested() {
			return s.castArray(o, e)
		}
	}
	bound, err := s.expr(operand)
	if err != nil {
		return nil, err
	}
	return s.converted(bound, e)
}

// converted applies a cast to its operand, which is bound.
func (s *site) converted(bound plan.Expr, e *ast.Cast) (_ plan.Expr, err error) {
	if bound.Type().Unsized && !e.Type.Bare && bound.Type().Equal(e.Type) { // only how it is shown changes
		return &plan.Cast{Operand: bound, To: e.Type, Dialect: s.env.Dialect}, nil
	}
	if bound, err = s.rules.Explicit(bound, s.castDimensions(bound, e.Type), e.Try); err != nil || e.SecondDigits == nil {
		return bound, err
	}
	return s.rules.Call("timestamp", bound, &plan.Const{Value: types.IntValue(int32(*e.SecondDigits))})
}

// jsonPath gives a document from a document, and text from text.
func (s *site) jsonPath(e *ast.JSONPath) (plan.Expr, error) {
	value, err := s.typed(e.Operand)
	if err != nil {
		return nil, err
	}
	if !value.Type().IsString() {
		return s.follow(value, e.Steps)
	}
	return function.Extract(value, e), nil
}

// follow takes the steps of a path. After [*], which is a NULL step, the rest apply to each element.
func (s *site) follow(value plan.Expr, steps []*ast.Literal) (plan.Expr, error) {
	for i, step := range steps {
		if step.Kind == ast.NullLiteral {
			return s.rules.EachElement(value, func(element plan.Expr) (plan.Expr, error) { return s.follow(element, steps[i+1:]) })
		}
		key, err := s.typed(step)
		if err == nil {
			value, err = s.Call("->", value, key)
		}
		if err != nil {
			return nil, err
		}
	}
	return value, nil
}
