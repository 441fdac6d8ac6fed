package parser

import (
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// from lowers the items of FROM.
func (l *lowerer) from() {
	l.chain(func() (links int) {
		for l.joined(); l.is(","); links++ {
			l.pass(",")
			l.joined()
		}
		return links
	})
}

// joined lowers a table and its joins, and returns the outermost node. Every join is written JOIN t ON `#join`(...):
// with exactly one ON each, MySQL's grammar nests them as PostgreSQL's does.
func (l *lowerer) joined() (top ast.TableExpr) {
	l.chain(func() (links int) {
		for top = l.tableFactor(); ; links++ {
			if links > MaxNesting {
				failTooComplex(l.pos(), MaxNesting)
			}
			l.refuse("", "tablesample")
			join := l.join()
			if join == nil {
				return links
			}
			top = join
		}
	})
	return top
}

func (l *lowerer) join() *ast.Join {
	j := &ast.Join{Pos: l.pos()}
	m := &marker{table: j}
	if l.accept("lateral", "view") {
		l.lateralView(m, j)
		return j
	}
	if l.pivot(m, j) {
		return j
	}
	if !l.joinKind(j) {
		return nil
	}
	qualified := j.Kind != ast.CrossJoin && !j.Natural
	l.emit(" join ")
	if qualified && l.joinsBeforeCondition() {
		l.joined()
	} else {
		l.tableFactor()
	}
	l.emit(" on ")
	l.call(m, func() {
		if !j.Natural {
			l.joinCondition(m, j)
		}
	})
	return j
}

func (p *parser) joinKind(j *ast.Join) bool {
	start := p.at
	j.Natural = p.accept("natural")
	switch {
	case p.accept("left", "semi"), p.accept("semi"):
		j.Kind = ast.SemiJoin
	case p.accept("left", "anti"), p.accept("anti"):
		j.Kind = ast.AntiJoin
	case p.accept("left"):
		j.Kind = ast.LeftJoin
	case p.accept("right"):
		j.Kind = ast.RightJoin
	case p.accept("full"):
		j.Kind = ast.FullJoin
	case !j.Natural && p.accept("cross"):
		j.Kind = ast.CrossJoin
	default:
		p.accept("inner")
		j.Kind = ast.InnerJoin
	}
	if j.Kind == ast.LeftJoin || j.Kind == ast.RightJoin || j.Kind == ast.FullJoin {
		p.accept("outer")
	}
	if p.at == start && !p.is("join") {
		return false
	}
	p.expect("join")
	return true
}

// joinsBeforeCondition tells a JOIN (b JOIN c ON x) ON y, written without brackets, from a join to a single table,
// which in Spark may have no condition at all.
func (p *parser) joinsBeforeCondition() bool {
	open, nested, bare := 1, false, false
	for i := p.at; i < len(p.tokens) && open > 0; i++ {
		switch key := p.tokens[i].key; {
		case p.tokens[i-1].key == "." || p.tokens[i-1].key == "as":
		case key == "cross" || key == "natural":
			bare = true
		case key == "join":
			if !bare {
				open++
			}
			nested, bare = true, false
		case key == "on" || key == "using":
			open--
		case key == "," || key == "where" || key == "select" || key == "by":
			return false
		}
	}
	return nested && open == 0
}

// joinCondition also takes Spark's CROSS JOIN with a condition, and its other joins without one.
func (l *lowerer) joinCondition(m *marker, j *ast.Join) {
	switch {
	case j.Kind == ast.CrossJoin && l.dialect == ast.Postgres:
		return
	case l.accept("on"):
		l.exprTo(m, &j.On)
	case l.accept("using"):
		j.Using = l.identList()
		if l.accept("as") {
			j.UsingAlias = new(l.ident())
		}
	case j.Kind == ast.InnerJoin || j.Kind == ast.CrossJoin:
		j.Kind = ast.CrossJoin
		return
	case l.dialect == ast.Spark:
		j.On = &ast.Literal{Pos: j.Pos, Kind: ast.BoolLiteral, Text: "true"}
	default:
		l.unexpected()
	}
	if j.Kind == ast.CrossJoin {
		j.Kind = ast.InnerJoin
	}
}

func (l *lowerer) lateralView(m *marker, j *ast.Join) {
	if l.accept("outer") {
		j.Kind, j.On = ast.LeftJoin, &ast.Literal{Pos: j.Pos, Kind: ast.BoolLiteral, Text: "true"}
	}
	l.emit(" join ")
	f := l.tableFunction(l.name())
	f.Alias = &ast.Alias{Name: f.Call.Name.Last()}
	if l.atTableAlias() {
		f.Alias.Name = l.ident()
	}
	if l.accept("as") || l.atTableAlias() {
		f.Alias.Columns = listOf(l.parser, l.ident)
	}
	l.emit(" on ")
	l.mark(m)
}

// markTable writes a table that has expressions inside, as (SELECT `#table`(...)).
func (l *lowerer) markTable(table ast.TableExpr, args func(*marker)) {
	m := &marker{table: table}
	l.emit("(select ")
	l.call(m, func() { args(m) })
	l.emit(")")
}

func (l *lowerer) tableFactor() ast.TableExpr {
	lateral := l.accept("lateral")
	switch t := l.peek(); {
	case t.isQuery:
		l.subquery()
		table := &ast.DerivedTable{Lateral: lateral, Alias: l.tableAlias()}
		l.emit(" as ")
		l.mark(&marker{table: table})
		return table
	case t.kind == stringToken && l.loadedLocation != nil:
		return l.loadedFiles()
	case t.key == "(":
		return l.bracketedTable()
	case t.key == "values" && (l.ahead(1).kind == operatorToken || startsQuery(l.tokens[l.at:])):
		table := &ast.DerivedTable{Query: &ast.Query{Pos: t.pos()}, Lateral: lateral}
		l.markTable(table, func(m *marker) { table.Query.Body = l.values(m) })
		table.Alias = l.inlineAlias(table.Query)
		return table
	case l.atStream():
		return l.stream()
	case l.atClause() && l.ahead(1).key == "by":
		l.unexpected()
	}
	l.refuse("", "rows from", "xmltable (", "json_table (")
	name := l.tableName()
	if l.is("(") {
		f := l.tableFunction(name)
		f.Ordinality = l.accept("with", "ordinality")
		l.functionAlias(f)
		return f
	}
	table := &ast.TableName{Name: name}
	if l.atAsOf() {
		l.markTable(table, func(m *marker) { table.AsOf = l.asOf(m) })
	} else {
		l.mark(&marker{table: table})
	}
	table.Alias = l.tableAlias()
	return table
}

// inlineAlias reads the alias of VALUES without brackets. Only Spark has that form, so its columns get Spark's names.
func (l *lowerer) inlineAlias(values *ast.Query) *ast.Alias {
	alias := l.tableAlias()
	if alias == nil {
		alias = &ast.Alias{}
	}
	for n := len(alias.Columns) + 1; n <= len(as[*ast.Values](values.Body).Rows[0]); n++ {
		name := "col" + strconv.Itoa(n)
		alias.Columns = append(alias.Columns, ast.Ident{Pos: values.Pos, Name: name, Raw: name})
	}
	return alias
}

// tableName reads a name with PostgreSQL's marks for inheritance, which mean nothing where no table inherits.
func (p *parser) tableName() ast.Name {
	if p.is("only", "(") {
		p.at++
		return bracketed(p, p.objectName)
	}
	if next := p.ahead(1); next.isName() && !reserved.has(next.key) || p.ahead(2).key == "." {
		p.accept("only")
	}
	name := p.objectName()
	p.accept("*")
	return name
}

func (l *lowerer) tableFunction(name ast.Name) *ast.TableFunction {
	f := &ast.TableFunction{Rescues: fold(name.Last().Name) == "read_files" && mentions(l.outermost, ast.RescuedColumn)}
	l.markTable(f, func(m *marker) { f.Call = l.plainCall(m, name) })
	return f
}

// mentions reports whether some tokens have a name, which is in lower case, before their statement ends.
func mentions(tokens []token, name string) bool {
	for _, t := range tokens {
		if t.key == ";" {
			break
		} else if t.isName() && fold(t.text) == name || mentions(t.inner, name) {
			return true
		}
	}
	return false
}

// bracketedTable lowers a report, a join or a lone table in brackets.
func (l *lowerer) bracketedTable() ast.TableExpr {
	if inner := l.peek().inner; len(inner) > 1 && inner[1].key != "." && reportStatements.has(inner[0].key) {
		l.descend()
		table := &ast.ReportTable{Report: bracketed(l.parser, l.report), Alias: l.tableAlias()}
		l.ascend()
		l.mark(&marker{table: table})
		return table
	}
	l.emit("(")
	table := bracketed(l.parser, l.joined)
	l.emit(")")
	if !l.is("as") && !l.atTableAlias() {
		return table
	}
	slot := aliasOf(table)
	if *slot != nil {
		l.unexpected()
	}
	*slot = l.tableAlias()
	return table
}

func aliasOf(table ast.TableExpr) **ast.Alias {
	switch t := table.(type) {
	case *ast.TableName:
		return &t.Alias
	case *ast.DerivedTable:
		return &t.Alias
	case *ast.TableFunction:
		return &t.Alias
	case *ast.ReportTable:
		return &t.Alias
	default:
		return &as[*ast.Join](table).Alias
	}
}

func (p *parser) atTableAlias() bool {
	next := p.ahead(1).key
	switch p.peek().key {
	case "semi", "anti":
		return next != "join"
	case "pivot", "unpivot":
		return next != "(" && next != "include" && next != "exclude"
	}
	return p.peek().isName() && !reserved.has(p.peek().key) && !p.atClause()
}

func (p *parser) tableAlias() *ast.Alias {
	if !p.accept("as") && !p.atTableAlias() {
		return nil
	}
	alias := &ast.Alias{Name: p.ident()}
	if p.is("(") {
		alias.Columns = p.identList()
	}
	return alias
}

// functionAlias reads an alias, in which the columns may have types.
func (p *parser) functionAlias(f *ast.TableFunction) {
	start := p.at
	if p.accept("as"); p.atTableAlias() {
		f.Alias = &ast.Alias{Name: p.ident()}
	}
	if inner := p.peek().inner; p.at == start || len(inner) < 2 || inner[1].key == "," {
		p.at = start
		f.Alias = p.tableAlias()
		return
	}
	seen := wordSet{}
	f.Defined = bracketedList(p, func() types.Field { return p.structField(inCast, seen) })
}

func (p *parser) atAsOf() bool {
	n := 0
	if p.is("for") {
		n++
	}
	switch p.ahead(n).key {
	case "version", "system_version", "timestamp", "system_time":
		return p.ahead(n+1).key == "as" && p.ahead(n+2).key == "of"
	}
	return p.is("@")
}

func (l *lowerer) asOf(m *marker) *ast.AsOf {
	if l.accept("@") {
		return l.asOfSuffix()
	}
	l.accept("for")
	at := &ast.AsOf{}
	slot := &at.Timestamp
	if strings.HasSuffix(l.expectAny("version", "system_version", "timestamp", "system_time"), "version") {
		slot = &at.Version
	}
	l.expect("as", "of")
	if l.peek().kind == quotedToken && l.atString() {
		*slot = stringLiteral(l.pos(), l.str())
	} else {
		l.exprTo(m, slot)
	}
	return at
}

// asOfSuffix reads what follows the @ of t@v3 or t@yyyyMMddHHmmssSSS.
func (p *parser) asOfSuffix() *ast.AsOf {
	t := p.next()
	if version, ok := strings.CutPrefix(t.key, "v"); ok && isInteger(version) {
		return &ast.AsOf{Version: &ast.Literal{Pos: t.pos(), Kind: ast.NumberLiteral, Text: version}}
	}
	s := t.text
	if t.kind != numberToken || len(s) != len("yyyyMMddHHmmssSSS") || !isInteger(s) {
		p.failAt(t)
	}
	text := s[:4] + "-" + s[4:6] + "-" + s[6:8] + " " + s[8:10] + ":" + s[10:12] + ":" + s[12:14] + "." + s[14:]
	return &ast.AsOf{Timestamp: stringLiteral(t.pos(), text)}
}
