package parser

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// query lowers a query as [WITH ...] term [UNION term ...] ORDER BY `#query`(...). Each term is a SELECT whose first
// item is a marker; that is all there is to VALUES and to a query in brackets, whose clauses TiDB would mix with those
// of the query around it.
func (l *lowerer) query() {
	l.chain(func() int {
		q := &ast.Query{Pos: l.pos()}
		l.with()
		return l.queryBody(q)
	})
}

func (l *lowerer) queryBody(q *ast.Query) (links int) {
	for l.term(); l.setOperator(); links++ {
		l.term()
	}
	m := &marker{body: q}
	l.emit(" order by ")
	l.call(m, func() { l.queryClauses(m, q) })
	return links
}

func (l *lowerer) with() {
	if !l.accept("with") {
		return
	}
	l.emit("with ")
	if l.ahead(1).isName() && l.ahead(1).key != "as" && l.accept("recursive") {
		l.emit("recursive ")
	}
	for {
		alias := &ast.Alias{Name: l.ident()}
		if l.is("(") && !l.peek().isQuery {
			alias.Columns = l.identList()
		}
		if l.accept("as") && !l.accept("materialized") {
			l.accept("not", "materialized")
		}
		m := &marker{alias: alias}
		l.mark(m)
		if l.emit(" as "); startsWrite(l.peek().inner) {
			l.inside("(", func() { m.write = l.writeInWith() })
			l.emit("(select 1)")
		} else {
			l.subquery()
		}
		m.walk = l.walk()
		if !l.is(",") {
			return
		}
		l.pass(",")
	}
}

// walk reads the SEARCH and CYCLE clauses of a CTE.
func (p *parser) walk() (w ast.Walk) {
	if p.accept("search") {
		w.Search = &ast.Search{Breadth: p.expectAny("depth", "breadth") == "breadth"}
		p.expect("first", "by")
		w.Search.By = listOf(p, p.ident)
		p.expect("set")
		w.Search.Sequence = p.ident()
	}
	if pos := p.pos(); p.accept("cycle") {
		w.Cycle = &ast.Cycle{
			By:    listOf(p, p.ident),
			Found: &ast.Literal{Pos: pos, Kind: ast.BoolLiteral, Text: "true"}, Otherwise: &ast.Literal{Pos: pos, Kind: ast.BoolLiteral, Text: "false"},
		}
		p.expect("set")
		if w.Cycle.Mark = p.ident(); p.accept("to") {
			w.Cycle.Found = p.parseExpr()
			p.expect("default")
			w.Cycle.Otherwise = p.parseExpr()
		}
		p.expect("using")
		w.Cycle.Path = p.ident()
	}
	return w
}

func (l *lowerer) setOperator() bool {
	switch {
	case l.isAny("union", "intersect", "except"):
		l.pass(l.peek().key)
	case l.is("minus"):
		l.pass("except")
	default:
		return false
	}
	if !l.accept("distinct") && l.accept("all") {
		l.emit("all")
	}
	return true
}

func selectAll(pos ast.Pos, from ast.TableExpr) *ast.Select {
	return &ast.Select{Pos: pos, Items: []ast.SelectItem{{Expr: &ast.Star{Pos: pos}}}, From: from}
}

func (l *lowerer) term() {
	pos, m := l.pos(), &marker{}
	l.emit(" select ")
	switch {
	case l.is("("):
		l.call(m, func() { l.queryArgument(m, func(q *ast.Query) { m.body = withoutBrackets(q) }) })
	case l.is("values"):
		l.call(m, func() { m.body = l.values(m) })
		if alias := l.tableAlias(); alias != nil {
			m.body = selectAll(pos, &ast.DerivedTable{Query: &ast.Query{Pos: pos, Body: m.body}, Alias: alias})
		}
	case l.accept("table"):
		l.accept("only")
		m.body = selectAll(pos, &ast.TableName{Name: l.objectName()})
		l.mark(m)
	case l.is("from"):
		l.selectAfterFrom(m, pos)
	default:
		l.expect("select")
		l.selectTerm(m, &ast.Select{Pos: pos}, func() bool {
			found := l.accept("from")
			if found {
				l.from()
			}
			return found
		})
	}
}

// selectAfterFrom lowers Spark's FROM t SELECT ..., going back for the tables when their turn comes.
func (l *lowerer) selectAfterFrom(m *marker, pos ast.Pos) {
	n := slices.IndexFunc(l.tokens[l.at:], func(t token) bool { return t.key == "select" || t.key == "insert" })
	if n < 0 || l.ahead(n).key != "select" {
		l.unsupported("a statement that starts with FROM and has no SELECT of its own")
	}
	tables := frame{tokens: l.tokens[:l.at+n], at: l.at + 1, closer: l.ahead(n)}
	l.at += n + 1
	l.selectTerm(m, &ast.Select{Pos: pos}, func() bool {
		rest := l.frame
		l.frame = tables
		l.from()
		l.expectEnd()
		l.frame = rest
		return true
	})
}

// values lowers VALUES. In Spark a row of one column needs no brackets.
func (l *lowerer) values(m *marker) *ast.Values {
	v := &ast.Values{Pos: l.next().pos()}
	l.commas(func() {
		if l.is("(") && !l.peek().isQuery {
			v.Rows = append(v.Rows, l.bracketedExprs(m))
			return
		}
		row := make([]ast.Expr, 1)
		l.exprTo(m, &row[0])
		v.Rows = append(v.Rows, row)
	})
	return v
}

// selectTerm lowers what follows SELECT. from lowers the tables, and reports whether there are any.
func (l *lowerer) selectTerm(m *marker, s *ast.Select, from func() bool) {
	m.body = s
	l.call(m, func() {
		if s.Distinct = !l.accept("all") && l.accept("distinct"); s.Distinct && l.accept("on") {
			s.DistinctOn = l.bracketedExprs(m)
		}
	})
	empty := l.done() || l.is("group", "by") || l.is("order", "by") ||
		l.isAny("from", "where", "having", "union", "intersect", "except", "for")
	if s.Distinct || !empty {
		l.selectItems()
	}
	l.intoTable()
	l.emit(" from ")
	if !from() {
		l.mark(&marker{}) // MySQL allows the clauses below only after a table
	}
	if l.is("where") {
		l.pass("where")
		l.expr()
	}
	if l.accept("group", "by") {
		group := &marker{}
		l.emit(" group by ")
		l.call(group, func() { l.groupBy(group, s) })
	}
	if l.isAny("having", "window", "qualify") {
		rest := &marker{}
		l.emit(" having ")
		l.call(rest, func() { l.afterGrouping(rest, s) })
	}
}

// selectItems lowers the items that follow the marker of a term.
func (l *lowerer) selectItems() {
	l.commas(func() {
		l.emit(",")
		star := l.is("*")
		if l.exprOrStar(); star {
			return
		}
		explicit := l.accept("as")
		if explicit && l.is("(") {
			l.emit(" as ")
			l.mark(&marker{alias: &ast.Alias{Columns: l.identList()}})
			return
		}
		if explicit || l.atIdent() && !l.atClause() && !l.isAny("order", "group", "limit", "offset", "fetch", "window") {
			l.emit(" as ")
			l.mark(&marker{alias: &ast.Alias{Name: l.label()}})
		}
	})
}

func (l *lowerer) groupBy(m *marker, s *ast.Select) {
	if s.DistinctSets = l.accept("distinct"); !s.DistinctSets && l.accept("all") && (!startsOperand(l.peek()) || l.atClause()) {
		s.GroupByAll = true
		return
	}
	item := func() ast.GroupItem { return l.groupItem(m) }
	s.GroupBy = listOf(l.parser, item)
	switch {
	case l.accept("with", "rollup"):
		s.GroupBy = []ast.GroupItem{{Kind: ast.Rollup, Items: s.GroupBy}}
	case l.accept("with", "cube"):
		s.GroupBy = []ast.GroupItem{{Kind: ast.Cube, Items: s.GroupBy}}
	case l.is("grouping", "sets"): // Spark's older form lists the columns of the sets first
		sets := item()
		sets.Listed, s.GroupBy = s.GroupBy, nil
		s.GroupBy = append(s.GroupBy, sets)
	}
}

func (l *lowerer) groupItem(m *marker) ast.GroupItem {
	var item ast.GroupItem
	switch t := l.peek(); {
	case l.ahead(1).key == "(" && l.accept("rollup"):
		item.Kind = ast.Rollup
	case l.ahead(1).key == "(" && l.accept("cube"):
		item.Kind = ast.Cube
	case l.accept("grouping", "sets"):
		item.Kind = ast.GroupingSets
	case t.key == "(" && len(t.inner) == 0:
		l.at++
		return item
	case t.key == "(" && !t.isQuery && hasComma(t) && (l.ahead(1).key == "," || !l.continuesRow()):
		return ast.GroupItem{Exprs: l.bracketedExprs(m)}
	default:
		item.Exprs = make([]ast.Expr, 1)
		l.exprTo(m, &item.Exprs[0])
		return item
	}
	item.Items = bracketedList(l.parser, func() ast.GroupItem { return l.groupItem(m) })
	return item
}

// continuesRow reports whether an operator follows the brackets that come next.
func (l *lowerer) continuesRow() bool {
	next := l.ahead(1)
	return next.kind == operatorToken || next.kind == otherToken || next.key == "in" || next.key == "not" || next.key == "is"
}

// afterGrouping lowers HAVING, WINDOW and QUALIFY.
func (l *lowerer) afterGrouping(m *marker, s *ast.Select) {
	if l.accept("having") {
		l.exprTo(m, &s.Having)
	}
	windows := func() {
		if s.Windows == nil && l.accept("window") {
			s.Windows = listOf(l.parser, func() ast.NamedWindow {
				name := l.ident()
				l.expect("as")
				return ast.NamedWindow{Name: name, Window: *l.window(m)}
			})
		}
	}
	if windows(); l.accept("qualify") {
		l.exprTo(m, &s.Qualify)
		windows()
	}
}

// queryClauses lowers ORDER BY and, in any order, the limit, the offset and the locking clauses.
func (l *lowerer) queryClauses(m *marker, q *ast.Query) {
	if pos := l.pos(); l.accept("order", "by", "all") {
		q.OrderBy = []ast.OrderItem{l.direction(&ast.Star{Pos: pos})}
	} else if l.accept("order", "by") || l.accept("cluster", "by") {
		q.OrderBy = l.orderItems(m)
	} else {
		// A result is one of Spark's partitions, so sorting that sorts it all.
		for _, clause := range []string{"distribute", "sort"} {
			if l.accept(clause, "by") {
				q.OrderBy = l.orderItems(m)
			}
		}
	}
	var limited, offset bool
	for {
		switch {
		case !limited && l.accept("limit"):
			if limited = true; !l.accept("all") {
				l.exprTo(m, &q.Limit)
			}
		case !limited && l.accept("fetch"):
			limited = true
			l.fetch(m, q)
		case !offset && l.accept("offset"):
			offset = true
			l.exprTo(m, &q.Offset)
			l.acceptAny("row", "rows")
		case l.accept("for", "read", "only"):
		case l.accept("for"):
			q.Locking = append(q.Locking, l.locking())
		default:
			return
		}
	}
}

func (l *lowerer) fetch(m *marker, q *ast.Query) {
	l.expectAny("first", "next")
	if l.isAny("row", "rows") {
		q.Limit = &ast.Literal{Pos: l.pos(), Kind: ast.NumberLiteral, Text: "1"}
	} else {
		l.exprTo(m, &q.Limit)
	}
	l.expectAny("row", "rows")
	pos := l.pos()
	if q.WithTies = l.accept("with", "ties"); !q.WithTies {
		l.expect("only")
	} else if q.OrderBy == nil {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause"))
	}
}

func (p *parser) locking() (clause ast.Locking) {
	switch {
	case p.accept("no", "key", "update"):
		clause.Strength = ast.ForNoKeyUpdate
	case p.accept("key", "share"):
		clause.Strength = ast.ForKeyShare
	case p.accept("share"):
		clause.Strength = ast.ForShare
	default:
		p.expect("update")
		clause.Strength = ast.ForUpdate
	}
	if p.accept("of") {
		clause.Of = listOf(p, p.name)
	}
	if p.accept("nowait") {
		clause.Wait = ast.NoWait
	} else if p.accept("skip", "locked") {
		clause.Wait = ast.SkipLocked
	}
	return clause
}
