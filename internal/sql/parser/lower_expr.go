package parser

import (
	"strings"

	"deltad/internal/sql/ast"
)

// step is what the lowering of an expression found after an operand.
type step uint8

const (
	stepEnd     step = iota // nothing that continues the expression
	stepInfix               // an operator that needs another operand
	stepPostfix             // an operator that is complete
)

// expr lowers an expression as a flat chain, and stops at the first token that cannot continue it. MySQL's own
// operators pass through; the others become markers: a | `#op` | b, `#not` | a and a ^ `#cast`.
func (l *lowerer) expr() {
	l.chain(func() (links int) {
		for needOperand := true; links <= maxHeight; links++ {
			if needOperand {
				if l.prefix() {
					continue
				}
				l.operand()
			}
			found := l.afterOperand()
			if found == stepEnd {
				break
			}
			needOperand = found == stepInfix
		}
		return links
	})
}

func (l *lowerer) prefix() bool {
	t := l.peek()
	symbol, prec := t.key, precOther
	switch {
	case l.atSignedTypedNumber():
		return false
	case l.acceptAny("not", "!"):
		symbol, prec = "not", precNot
	case l.acceptAny("+", "-"), l.dialect == ast.Spark && l.accept("~"):
		prec = precSign
	case l.acceptAny("~", "@", "|/", "||/", "!!"):
	case l.is("operator", "("):
		symbol = l.qualifiedOperator()
	default:
		return false
	}
	l.mark(&marker{op: prefixOperator(t.pos(), symbol, prec)})
	l.emit("|")
	return true
}

// qualifiedOperator reads OPERATOR(schema.op). The operators of an extension may be in any schema.
func (l *lowerer) qualifiedOperator() string {
	l.expect("operator")
	return bracketed(l.parser, func() string {
		if l.peek().isName() {
			l.next()
			l.expect(".")
		}
		if l.peek().kind != operatorToken {
			l.unexpected()
		}
		symbol, _ := infixSymbol(l.next().key, ast.Postgres)
		return symbol
	})
}

func (l *lowerer) infix(op *operator) step {
	l.emit("|")
	l.mark(&marker{op: op})
	l.emit("|")
	return stepInfix
}

// postfix writes an operator that follows its operand. args, unless nil, lowers the expressions inside it.
func (l *lowerer) postfix(prec precedence, node ast.Expr, operand *ast.Expr, args func(*marker)) step {
	m := &marker{op: &operator{prec: prec, node: node, left: operand}}
	l.emit("^")
	l.call(m, func() {
		if args != nil {
			args(m)
		}
	})
	return stepPostfix
}

func (l *lowerer) afterOperand() step {
	switch t := l.peek(); {
	case t.key == l.stopAt:
		return stepEnd
	case t.kind == operatorToken && t.key != "=>" && !l.is("?", "::"):
		return l.symbolOperator()
	case t.kind == wordToken:
		return l.wordOperator()
	}
	return l.accessor()
}

func (l *lowerer) atQuantifier(n int) bool {
	key := l.ahead(n).key
	return (key == "any" || key == "some" || key == "all") && l.ahead(n+1).key == "("
}

func (l *lowerer) symbolOperator() step {
	symbol, prec := infixSymbol(l.peek().key, l.dialect)
	if _, native := nativeOperators[symbol]; native && !l.atQuantifier(1) {
		l.pass(symbol)
		return stepInfix
	}
	return l.binary(l.next().pos(), symbol, prec)
}

func (l *lowerer) binary(pos ast.Pos, symbol string, prec precedence) step {
	if l.atQuantifier(0) {
		return l.quantified(pos, symbol, prec)
	}
	return l.infix(binaryOperator(pos, symbol, prec))
}

func (l *lowerer) quantified(pos ast.Pos, symbol string, prec precedence) step {
	node := &ast.Quantified{Pos: pos, Op: symbol, All: l.next().key == "all"}
	return l.postfix(prec, node, &node.Operand, func(m *marker) {
		switch group := l.peek(); {
		case group.isQuery:
			l.queryTo(m, &node.Query)
		case strings.Contains(symbol, "~~") && listsPatterns(group):
			node.Array = &ast.ArrayOf{Pos: group.pos(), Elems: l.bracketedExprs(m)}
		default:
			l.inside("(", func() { l.exprTo(m, &node.Array) })
		}
	})
}

// listsPatterns tells Spark's LIKE ANY ('a%', 'b%') from PostgreSQL's LIKE ANY (array).
func listsPatterns(group *token) bool {
	only := group.inner
	return hasComma(group) || len(only) == 1 && only[0].kind == stringToken && !strings.HasPrefix(only[0].text, "{")
}

func hasComma(group *token) bool {
	for i := range group.inner {
		if group.inner[i].key == "," {
			return true
		}
	}
	return false
}

func (l *lowerer) wordOperator() step {
	pos := l.pos()
	switch {
	case l.isAny("and", "or"), l.is("div") && startsOperand(l.ahead(1)):
		l.pass(l.peek().key)
		return stepInfix
	case l.accept("is"):
		return l.isTest(pos)
	case l.isAny("isnull", "notnull"):
		node := &ast.Is{Pos: pos, Not: l.next().key == "notnull", Test: ast.IsNull}
		return l.postfix(precIs, node, &node.Operand, nil)
	case l.accept("at", "time", "zone"):
		node := &ast.Call{Pos: pos, Name: functionName(pos, "timezone"), Args: make([]ast.Arg, 2)}
		return l.infix(&operator{prec: precTimeZone, node: node, left: &node.Args[1].Value, right: &node.Args[0].Value})
	case l.accept("collate"):
		node := &ast.Collate{Pos: pos, Collation: l.name()}
		return l.postfix(precCollate, node, &node.Operand, nil)
	case l.is("operator", "("):
		return l.binary(pos, l.qualifiedOperator(), precOther)
	case l.is("escape") && startsOperand(l.ahead(1)):
		return l.infix(binaryOperator(l.next().pos(), "escape", precEscape))
	case l.accept("overlaps"):
		return l.binary(pos, "overlaps", precOther)
	}
	l.refuse("", "at local")
	return l.predicate(pos)
}

var truths = map[string]ast.Truth{"null": ast.IsNull, "true": ast.IsTrue, "false": ast.IsFalse, "unknown": ast.IsUnknown}

func (l *lowerer) isTest(pos ast.Pos) step {
	not := l.accept("not")
	if l.accept("distinct") {
		l.expect("from")
		if not {
			return l.infix(binaryOperator(pos, "is not distinct from", precIs))
		}
		return l.infix(binaryOperator(pos, "is distinct from", precIs))
	}
	l.refuse("IS ", "json", "document", "normalized", "nfc", "nfd", "nfkc", "nfkd")
	node := &ast.Is{Pos: pos, Not: not, Test: truths[l.expectAny("null", "true", "false", "unknown")]}
	return l.postfix(precIs, node, &node.Operand, nil)
}

// predicate lowers the operators that NOT may precede.
func (l *lowerer) predicate(pos ast.Pos) step {
	start, prec := l.at, predicatePrecedence(l.dialect)
	not := l.accept("not")
	switch {
	case l.accept("in"):
		node := &ast.In{Pos: pos, Not: not}
		return l.postfix(prec, node, &node.Operand, func(m *marker) {
			if l.peek().isQuery {
				l.queryTo(m, &node.Query)
			} else {
				node.List = l.bracketedExprs(m)
			}
		})
	case l.accept("between"):
		node := &ast.Between{Pos: pos, Not: not}
		node.Symmetric = !l.accept("asymmetric") && l.accept("symmetric")
		return l.infix(&operator{prec: prec, node: node, left: &node.Operand, right: &node.Low, third: &node.High})
	case l.accept("like"):
		return l.like(&ast.Like{Pos: pos, Kind: ast.LikeCase, Not: not}, "~~")
	case l.accept("ilike"):
		return l.like(&ast.Like{Pos: pos, Kind: ast.LikeNoCase, Not: not}, "~~*")
	case l.accept("similar", "to"):
		return l.like(&ast.Like{Pos: pos, Kind: ast.SimilarTo, Not: not}, "")
	case startsOperand(l.ahead(1)) && l.acceptAny("rlike", "regexp"):
		op := binaryOperator(pos, "rlike", prec)
		if not {
			op.node = &ast.Unary{Pos: pos, Op: "not", Operand: op.node}
		}
		return l.infix(op)
	}
	l.at = start
	return stepEnd
}

func (l *lowerer) like(node *ast.Like, symbol string) step {
	prec := predicatePrecedence(l.dialect)
	if symbol == "" || !l.atQuantifier(0) {
		return l.infix(&operator{prec: prec, node: node, left: &node.Operand, right: &node.Pattern, third: &node.Escape})
	}
	if node.Not {
		symbol = "!" + symbol
	}
	return l.quantified(node.Pos, symbol, prec)
}

// accessor lowers the forms that bind tightest: casts, subscripts, fields and JSON paths.
func (l *lowerer) accessor() step {
	pos := l.pos()
	switch {
	case l.isAny("::", "?"):
		node := &ast.Cast{Pos: pos, Try: l.accept("?")}
		l.expect("::")
		l.castType(node)
		return l.postfix(precPostfix, node, &node.Operand, nil)
	case l.is("["):
		node := &ast.Subscript{Pos: pos}
		return l.postfix(precPostfix, node, &node.Operand, func(m *marker) { l.subscript(m, node) })
	case l.accept(".", "*"):
		node := &ast.Star{Pos: pos, Except: l.starExcept()}
		return l.postfix(precPostfix, node, &node.Of, nil)
	case l.accept("."):
		node := &ast.FieldOf{Pos: pos, Field: l.label()}
		return l.postfix(precPostfix, node, &node.Operand, nil)
	case l.accept(":"):
		node := &ast.JSONPath{Pos: pos}
		node.Steps, node.Exact = l.jsonPath()
		return l.postfix(precPostfix, node, &node.Operand, nil)
	}
	return stepEnd
}

func (l *lowerer) subscript(m *marker, node *ast.Subscript) {
	l.inside("[", func() {
		l.stopAt = ":"
		if !l.is(":") {
			l.exprTo(m, &node.Index)
		}
		if node.Slice = l.accept(":"); node.Slice && !l.done() {
			l.exprTo(m, &node.High)
		}
	})
}

// jsonPath reads a.b[0]['c']. Keys keep their case, since they name data.
func (p *parser) jsonPath() (steps []*ast.Literal, exact []bool) {
	for {
		bracketed := p.is("[")
		switch {
		case p.is("["):
			p.inside("[", func() {
				pos := p.pos()
				switch {
				case p.accept("*"):
					steps = append(steps, &ast.Literal{Pos: pos, Kind: ast.NullLiteral})
				case p.atString():
					steps = append(steps, stringLiteral(pos, p.str()))
				default:
					steps = append(steps, &ast.Literal{Pos: pos, Kind: ast.NumberLiteral, Text: p.signedNumber()})
				}
			})
		case len(steps) == 0 || p.accept("."):
			key := p.label()
			steps = append(steps, stringLiteral(key.Pos, key.Raw))
		default:
			return steps, exact
		}
		exact = append(exact, bracketed)
	}
}
