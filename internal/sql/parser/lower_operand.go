package parser

import (
	"slices"

	"deltad/internal/sql/ast"
)

// bareFunctions are called without brackets.
var bareFunctions = words(`current_date current_time current_timestamp localtime localtimestamp current_user
	current_role current_catalog current_schema session_user user`)

// sparkBareFunctions are those of them that Spark has; there the others are names of columns.
var sparkBareFunctions = words(`current_date current_timestamp current_user`)

func functionName(pos ast.Pos, name string) ast.Name {
	return ast.Name{{Pos: pos, Name: name, Raw: name}}
}

func (l *lowerer) leaf(e ast.Expr) { l.mark(&marker{operand: e}) }

// compound writes an operand that has expressions inside, which lower writes as arguments.
func (l *lowerer) compound(lower func(*marker) ast.Expr) {
	m := &marker{}
	l.call(m, func() { m.operand = lower(m) })
}

func (l *lowerer) operand() {
	if constant := l.constant(); constant != nil {
		l.leaf(constant)
		return
	}
	t, next := l.peek(), l.ahead(1)
	switch {
	case t.isQuery:
		l.subqueryOperand(t.pos(), ast.ScalarSubquery)
	case t.key == "(":
		l.compound(l.brackets)
	case t.key == "case":
		l.compound(l.caseExpr)
	case next.isQuery && l.accept("exists"):
		l.subqueryOperand(t.pos(), ast.ExistsSubquery)
	case next.isQuery && !next.inner[0].isQuery && l.accept("array"):
		l.subqueryOperand(t.pos(), ast.ArraySubquery)
	case next.key == "[" && l.accept("array"):
		l.compound(func(m *marker) ast.Expr { return l.array(m, t.pos()) })
	case next.key != "." && l.accept("default"):
		l.leaf(&ast.Default{Pos: t.pos()})
	case l.atBareFunction():
		l.leaf(&ast.Call{Pos: t.pos(), Name: functionName(t.pos(), l.next().key)})
	case l.atClause() && (next.key == "by" || next.kind == numberToken): // an operand is missing before a clause
		l.unexpected()
	default:
		l.named()
	}
}

func (l *lowerer) atBareFunction() bool {
	set := bareFunctions
	if l.dialect == ast.Spark {
		set = sparkBareFunctions
	}
	return set.has(l.peek().key) && l.ahead(1).key != "(" && l.ahead(1).key != "."
}

// named lowers a column, a qualified star or a call.
func (l *lowerer) named() {
	pos := l.pos()
	name := l.objectName()
	switch {
	case l.accept(".", "*"):
		l.leaf(&ast.Star{Pos: pos, Qualifier: name, Except: l.starExcept(), Variable: l.program.use(name)})
	case l.is("("):
		l.compound(func(m *marker) ast.Expr { return l.function(m, name) })
	default:
		if l.references != nil {
			l.references[pos] = name
		}
		l.leaf(&ast.ColumnRef{Pos: pos, Name: name, Variable: l.program.use(name)})
	}
}

// exprOrStar lowers a select item or an argument.
func (l *lowerer) exprOrStar() {
	if pos := l.pos(); l.accept("*") {
		l.leaf(&ast.Star{Pos: pos, Except: l.starExcept()})
		return
	}
	l.expr()
}

func (p *parser) starExcept() []ast.Name {
	if !p.is("except", "(") || p.ahead(1).isQuery {
		return nil
	}
	p.at++
	return bracketedList(p, p.name)
}

func (l *lowerer) subqueryOperand(pos ast.Pos, kind ast.SubqueryKind) {
	node := &ast.Subquery{Pos: pos, Kind: kind, Text: l.text[l.peek().start:l.peek().end]}
	m := &marker{operand: node}
	l.call(m, func() { l.queryTo(m, &node.Query) })
}

// brackets lowers (x), whose operand is known only once x is raised, or the row (x, y).
func (l *lowerer) brackets(m *marker) ast.Expr {
	pos := l.pos()
	if l.dialect == ast.Spark && hasComma(l.peek()) && slices.ContainsFunc(l.peek().inner, func(t token) bool { return t.key == "as" }) {
		return l.plainCall(m, functionName(pos, "struct"))
	}
	fields := l.bracketedExprs(m)
	if len(fields) > 1 {
		return &ast.Row{Pos: pos, Fields: fields}
	}
	if fields[0] == nil {
		m.fills[0] = func(e ast.Expr) { m.operand = e }
	}
	return fields[0]
}

// caseExpr passes CASE on, and leaves the order of its keywords to TiDB.
func (l *lowerer) caseExpr(m *marker) ast.Expr {
	pos := l.pos()
	l.argument(m, func(e ast.Expr) {
		as[*ast.Case](e).Pos = pos
		m.operand = e
	})
	l.pass("case")
	if !l.is("when") {
		l.expr()
	}
	for l.isAny("when", "then", "else") {
		l.pass(l.peek().key)
		l.expr()
	}
	if !l.is("end") {
		l.unexpected()
	}
	l.pass("end")
	return nil
}

// array lowers the square brackets of ARRAY[...], in which inner arrays need no keyword.
func (l *lowerer) array(m *marker, pos ast.Pos) ast.Expr {
	node := &ast.ArrayOf{Pos: pos}
	l.inside("[", func() {
		switch {
		case l.is("["):
			node.Elems = listOf(l.parser, func() ast.Expr { return l.array(m, l.pos()) })
		case !l.done():
			node.Elems = l.exprList(m)
		}
	})
	return node
}
