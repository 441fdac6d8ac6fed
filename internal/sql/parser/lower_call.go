package parser

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// higherOrder are the functions in whose later arguments x -> y is a lambda, not the JSON operator.
var higherOrder = words(`aggregate array_sort exists filter forall map_filter map_zip_with reduce transform
	transform_keys transform_values zip_with`)

// function lowers what follows the name of a function. Every expression in it becomes an argument of m.
func (l *lowerer) function(m *marker, name ast.Name) ast.Expr {
	pos := name[0].Pos
	switch keywordOf(name) {
	case "cast", "try_cast":
		node := &ast.Cast{Pos: pos, Try: keywordOf(name) == "try_cast"}
		l.inside("(", func() {
			l.exprTo(m, &node.Operand)
			l.expect("as")
			l.castType(node)
		})
		return node
	case "row":
		node := &ast.Row{Pos: pos}
		l.inside("(", func() {
			if !l.done() {
				node.Fields = l.exprList(m)
			}
		})
		return node
	}
	call := l.plainCall(m, name)
	l.callClauses(m, call)
	return call
}

// keywordOf returns a name as a keyword, or nothing if it is quoted or qualified.
func keywordOf(name ast.Name) string {
	if len(name) > 1 || name[0].Quoted {
		return ""
	}
	return fold(name[0].Name)
}

func (l *lowerer) plainCall(m *marker, name ast.Name) *ast.Call {
	call := &ast.Call{Pos: name[0].Pos, Name: name}
	l.inside("(", func() {
		if l.done() || l.keywordArguments(m, call) {
			return
		}
		call.Distinct = !l.accept("all") && l.accept("distinct")
		l.commas(func() { l.callArgument(m, call) })
		l.nullTreatment(call)
		if l.accept("order", "by") {
			call.OrderBy = l.orderItems(m)
		}
	})
	return call
}

// nextArg adds an argument to a call, whose expression is to be lowered next.
func (l *lowerer) nextArg(m *marker, call *ast.Call) int {
	i := len(call.Args)
	call.Args = append(call.Args, ast.Arg{})
	l.argument(m, func(e ast.Expr) { call.Args[i].Value = e })
	return i
}

func (l *lowerer) callArgument(m *marker, call *ast.Call) {
	i := l.nextArg(m, call)
	call.Args[i].Variadic = l.accept("variadic")
	if key := l.ahead(1).key; key == "=>" || key == ":=" {
		call.Args[i].Name = new(l.label())
		l.at++
	}
	if l.atLambda(i > 0 && higherOrder.has(fold(call.Name.Last().Name))) {
		l.compound(l.lambda)
		return
	}
	l.exprOrStar()
	if l.accept("as") || keywordOf(call.Name) == "struct" && l.atIdent() {
		call.Args[i].Alias = new(l.label())
	}
}

func (l *lowerer) atLambda(expected bool) bool {
	t := l.peek()
	if l.ahead(1).key != "->" {
		return false
	}
	if t.key != "(" {
		return expected && t.isName()
	}
	onlyNames := !slices.ContainsFunc(t.inner, func(t token) bool { return !t.isName() && t.key != "," })
	return onlyNames && !t.isQuery && (expected || hasComma(t))
}

func (l *lowerer) lambda(m *marker) ast.Expr {
	node := &ast.Lambda{Pos: l.pos()}
	if l.is("(") {
		node.Params = l.identList()
	} else {
		node.Params = []ast.Ident{l.ident()}
	}
	l.expect("->")
	l.exprTo(m, &node.Body)
	return node
}

func (l *lowerer) nullTreatment(call *ast.Call) {
	if !l.accept("respect", "nulls") && l.accept("ignore", "nulls") {
		call.IgnoreNulls = true
	}
}

// callClauses lowers what may follow the arguments of an aggregate or a window function.
func (l *lowerer) callClauses(m *marker, call *ast.Call) {
	if pos := l.pos(); l.accept("within", "group") {
		if call.OrderBy != nil {
			fail(pos, sqlerr.New(sqlerr.SyntaxError, "cannot use multiple ORDER BY clauses with WITHIN GROUP"))
		}
		call.WithinGroup = true
		l.inside("(", func() {
			l.expect("order", "by")
			call.OrderBy = l.orderItems(m)
		})
	}
	if l.ahead(1).key == "(" && l.accept("filter") {
		l.inside("(", func() {
			l.expect("where")
			l.exprTo(m, &call.Filter)
		})
	}
	l.nullTreatment(call)
	if l.accept("over") {
		call.Over = l.window(m)
	}
}

// holdsKeyword reports whether one of the keywords is among the arguments, other than in IS DISTINCT FROM.
func (l *lowerer) holdsKeyword(keys ...string) bool {
	for i := range l.tokens {
		if slices.Contains(keys, l.tokens[i].key) && (i == 0 || l.tokens[i-1].key != "distinct") {
			return true
		}
	}
	return false
}

// keywordArguments lowers the standard's functions that have keywords in place of commas, if this is one.
func (l *lowerer) keywordArguments(m *marker, call *ast.Call) bool {
	arg := func() {
		l.nextArg(m, call)
		l.expr()
	}
	switch word := keywordOf(call.Name); {
	case word == "extract" && l.ahead(1).key == "from":
		if !l.peek().isName() && !l.atString() {
			l.unexpected()
		}
		call.Args = []ast.Arg{{Value: stringLiteral(l.pos(), fold(l.next().text))}}
		l.expect("from")
		arg()
	case word == "normalize" && l.holdsKeyword(","):
		arg()
		l.expect(",")
		call.Args = append(call.Args, ast.Arg{Value: stringLiteral(l.pos(), l.expectAny("nfc", "nfd", "nfkc", "nfkd"))})
	case word == "position" && l.holdsKeyword("in"):
		l.stopAt = "in"
		arg()
		l.expect("in")
		arg()
	case word == "overlay" && l.holdsKeyword("placing"):
		arg()
		l.expect("placing")
		arg()
		l.expect("from")
		if arg(); l.accept("for") {
			arg()
		}
	case (word == "substring" || word == "substr") && l.holdsKeyword("from", "for", "similar"):
		arg()
		l.substring(m, call)
	case word == "trim":
		l.trim(m, call)
	case (word == "ltrim" || word == "rtrim") && l.dialect == ast.Spark && l.holdsKeyword(","):
		l.charsThenString(m, call, ",")
	default:
		return false
	}
	return true
}

func (l *lowerer) substring(m *marker, call *ast.Call) {
	if l.accept("similar") {
		l.stopAt = "escape"
		l.nextArg(m, call)
		l.expr()
		l.expect("escape")
		l.nextArg(m, call)
		l.expr()
		return
	}
	call.Args = append(call.Args, ast.Arg{Value: &ast.Literal{Pos: l.pos(), Kind: ast.NumberLiteral, Text: "1"}})
	var from, length bool
	for !l.done() {
		switch {
		case !from && l.accept("from"):
			from = true
			l.argument(m, func(e ast.Expr) { call.Args[1].Value = e })
		case !length && l.accept("for"):
			length = true
			l.nextArg(m, call)
		default:
			l.unexpected()
		}
		l.expr()
	}
}

func (l *lowerer) trim(m *marker, call *ast.Call) {
	name := "btrim"
	switch {
	case l.accept("leading"):
		name = "ltrim"
	case l.accept("trailing"):
		name = "rtrim"
	default:
		l.accept("both")
	}
	call.Name = functionName(call.Pos, name)
	charsFirst := l.holdsKeyword("from") && !l.accept("from")
	if charsFirst {
		l.charsThenString(m, call, "from")
		return
	}
	if l.dialect == ast.Spark && l.holdsKeyword(",") {
		l.charsThenString(m, call, ",")
		return
	}
	l.commas(func() {
		l.nextArg(m, call)
		l.expr()
	})
}

// charsThenString lowers the arguments of a trim that names the characters first, as Spark's functions do.
func (l *lowerer) charsThenString(m *marker, call *ast.Call, separator string) {
	call.Args = make([]ast.Arg, 2)
	l.exprTo(m, &call.Args[1].Value)
	l.expect(separator)
	l.exprTo(m, &call.Args[0].Value)
}
