package spelling

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
)

func isOneOf(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

func (s *speller) unary(e *ast.Unary) term {
	operand := s.expr(e.Operand)
	if e.Op == "not" {
		return s.operation("NOT "+s.operand(operand, quantified), negation, boolean)
	}
	return s.operation(e.Op+" "+s.operand(s.to(operand, operand.typ), product), test, s.TypeOf(e))
}

func (s *speller) binary(e *ast.Binary) term {
	switch e.Op {
	case "and", "or":
		terms := []term{s.expr(e.Right)}
		for left, ok := e.Left.(*ast.Binary); ok && left.Op == e.Op; left, ok = e.Left.(*ast.Binary) {
			e, terms = left, append(terms, s.expr(left.Right))
		}
		terms = append(terms, s.expr(e.Left))
		slices.Reverse(terms)
		return s.logical(e.Op == "and", terms...)
	case "is not distinct from":
		distinct := s.operator("IS DISTINCT FROM", s.expr(e.Left), s.expr(e.Right), boolean)
		return s.operation("NOT "+distinct.text, negation, boolean)
	case "div", "rlike":
		return s.decline()
	}
	return s.operator(strings.ToUpper(e.Op), s.expr(e.Left), s.expr(e.Right), s.TypeOf(e))
}

func (s *speller) logical(and bool, terms ...term) term {
	word, f := " OR ", disjunction
	if and {
		word, f = " AND ", conjunction
	}
	texts := make([]string, len(terms))
	for i, t := range terms {
		if texts[i] = s.to(t, boolean).text; s.Pretty && (t.form > f || t.form == quantified) {
			texts[i] = "(" + t.text + ")"
		}
	}
	return s.operation(strings.Join(texts, word), f, boolean)
}

func (s *speller) operator(op string, left, right term, result types.Type) term {
	leftType, rightType := operandTypes(op, left, right)
	if op == "/" && s.FloatDivision && left.typ.IsInteger() && right.typ.IsInteger() {
		leftType, rightType, result = types.Of(types.Double), types.Of(types.Double), types.Of(types.Double)
	}
	f, leftFrom, rightFrom := test, product, product
	if isOneOf(op, "* / %") {
		f, leftFrom = product, sum
	} else if isOneOf(op, "+ -") {
		f, leftFrom, rightFrom = sum, test, sum
	}
	return s.operation(s.operand(s.to(left, leftType), leftFrom)+" "+s.qualified(op, leftType, rightType)+" "+s.operand(s.to(right, rightType), rightFrom), f, result)
}

func (s *speller) qualified(op string, left, right types.Type) string {
	ignoresCase := left.Kind == types.Citext && (isOneOf(op, matches) || right.Kind == types.Citext && isOneOf(op, comparisons))
	if s.CitextSchema == "" || !ignoresCase {
		return op
	}
	return "OPERATOR(" + parser.Quote(s.CitextSchema, `"`) + "." + op + ")"
}

const (
	comparisons = "= <> < <= > >="
	matches     = "~ !~ ~* !~* ~~ !~~ ~~* !~~*"
)

// operandTypes returns those of the operator that PostgreSQL picks. One that is not known leaves its operand as it is.
func operandTypes(op string, left, right term) (_, _ types.Type) {
	l, r := left.typ, right.typ
	compares := isOneOf(op, comparisons) || op == "IS DISTINCT FROM"
	stringy := func(t term) bool { return t.untyped || t.typ.IsString() && t.typ.Alias == types.NoAlias }
	joins := func(t types.Type) bool {
		return t.Kind == types.Array || t.Kind == types.JSONB || t.Kind == types.Binary
	}
	switch {
	case l.Kind == types.Unknown && !left.untyped, r.Kind == types.Unknown && !right.untyped:
	case stringy(left) && stringy(right):
		padded := (l.Kind == types.Char || r.Kind == types.Char) && l.Kind != types.Text && r.Kind != types.Text
		if compares && padded {
			return types.Of(types.Char), types.Of(types.Char)
		} else if l.Kind == types.Char && isOneOf(op, matches) {
			return l, text
		}
		return text, text
	case l.Kind == types.Citext && right.untyped && isOneOf(op, matches):
		return l, l
	case l.IsDocument() && right.untyped && isOneOf(op, "-> ->> ? -"):
		return l, text
	case l.IsDocument() && right.untyped && isOneOf(op, "#> #>> ?| ?& #-"):
		return l, types.ArrayOf(text)
	case op == "||" && !joins(l) && !joins(r):
		if stringy(left) {
			return text, r
		} else if stringy(right) {
			return l, text
		}
	case l.IsMoment() && right.untyped && op == "+":
		return l, types.Of(types.Interval)
	case l.Kind == types.Interval && r.IsNumeric():
		return l, types.Of(types.Double)
	case l.IsNumeric() && r.Kind == types.Interval:
		return types.Of(types.Double), r
	case l.IsNumeric() && r.IsNumeric():
		return numericTypes(op, left, right)
	case !compares && !isOneOf(op, "@> <@ && ||") && !l.IsNumeric() && !r.IsNumeric(), l.Kind == types.Interval && !compares:
	case right.untyped:
		return l, l
	case left.untyped:
		return r, r
	}
	return l, r
}

func numericTypes(op string, left, right term) (_, _ types.Type) {
	l, r, wider := left.typ, right.typ, common([]term{left, right})
	switch {
	case op == "^" && wider.Kind != types.Decimal:
		return types.Of(types.Double), types.Of(types.Double)
	case wider.IsInteger() && !isOneOf(op, "% & | #"):
		return l, r
	case !wider.IsFloat():
		return wider, wider
	case !l.IsFloat():
		return types.Of(types.Double), r
	case !r.IsFloat():
		return l, types.Of(types.Double)
	}
	return l, r
}

func (s *speller) like(e *ast.Like) term {
	if e.Escape != nil || e.Kind == ast.SimilarTo {
		return s.decline()
	}
	op := "~~"
	if e.Kind == ast.LikeNoCase {
		op += "*"
	}
	if e.Not {
		op = "!" + op
	}
	return s.operator(op, s.expr(e.Operand), s.expr(e.Pattern), boolean)
}

func (s *speller) between(e *ast.Between) term {
	if e.Symmetric {
		return s.decline()
	}
	operand, above, below := s.expr(e.Operand), ">=", "<="
	if e.Not {
		above, below = "<", ">"
	}
	return s.logical(!e.Not, s.operator(above, operand, s.expr(e.Low), boolean), s.operator(below, operand, s.expr(e.High), boolean))
}

// in compares with an array if all the items are constants.
func (s *speller) in(e *ast.In) term {
	operand, items, op := s.expr(e.Operand), s.exprs(e.List), "="
	if e.Not {
		op = "<>"
	}
	varies := slices.ContainsFunc(e.List, func(item ast.Expr) bool {
		if cast, ok := item.(*ast.Cast); ok {
			item = cast.Operand
		}
		_, constant := item.(*ast.Literal)
		return !constant
	})
	of := common(append([]term{operand}, items...))
	switch {
	case len(items) == 1:
		return s.operator(op, operand, items[0], boolean)
	case e.Query != nil, varies, of.Kind == types.Unknown:
		return s.decline()
	}
	return s.quantified(op, e.Not, operand, s.array(items, of))
}

func (s *speller) quantified(op string, all bool, operand, array term) term {
	elem, word := term{untyped: true}, " ANY ("
	if all {
		word = " ALL ("
	}
	if array.typ.Kind == types.Array {
		elem = term{typ: *array.typ.Elem}
	} else if !array.untyped {
		return s.decline()
	}
	leftType, rightType := operandTypes(op, operand, elem)
	if rightType.Kind != types.Unknown {
		array = s.to(array, types.ArrayOf(rightType))
	}
	return s.operation(s.operand(s.to(operand, leftType), product)+" "+s.qualified(op, leftType, rightType)+word+array.text+")", quantified, boolean)
}
