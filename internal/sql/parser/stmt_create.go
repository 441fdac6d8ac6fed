package parser

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// namespaceKind reads CATALOG, SCHEMA or DATABASE.
func (p *parser) namespaceKind() (ast.ObjectKind, bool) {
	switch {
	case p.accept("catalog"), p.dialect == ast.Postgres && p.accept("database"):
		return ast.CatalogObject, true
	case p.acceptAny("schema", "database", "namespace"):
		return ast.SchemaObject, true
	}
	return 0, false
}

func (p *parser) ifExists() bool { return p.accept("if", "exists") }

func (p *parser) ifNotExists() bool { return p.accept("if", "not", "exists") }

func (p *parser) create() ast.Statement {
	if p.accept("replace") {
		p.expect("table")
		return p.createTable(&ast.CreateTable{OrReplace: true, MustExist: true})
	}
	first := p.at
	p.expect("create")
	if p.is("index") || p.is("unique", "index") {
		return p.createIndex()
	}
	if p.accept("policy") {
		return p.createPolicy()
	}
	if p.accept("token") {
		return p.createToken()
	}
	if p.atRoleKind() {
		return p.createRole()
	}
	p.accept("unlogged") // it only gives up durability for speed
	p.refuse("CREATE ", "external location", "external volume")
	orReplace, orRefresh := p.accept("or", "replace"), p.accept("or", "refresh")
	if kind, ok := p.derivedKind(); ok {
		p.streams = true
		return p.createDerived(&ast.CreateDerived{Kind: kind, OrRefresh: orRefresh, Table: ast.CreateTable{OrReplace: orReplace, Derived: true}}, first)
	} else if p.accept("flow") {
		p.streams = true
		return p.createFlow()
	} else if orRefresh {
		p.refuse("CREATE OR REFRESH ", "private", "temporary", "live view", "streaming")
		p.unexpected()
	}
	if p.is("trigger") || p.is("constraint", "trigger") {
		return p.createTrigger(orReplace)
	}
	if p.isAny("global") && p.ahead(2).key == "view" {
		p.unsupported("a global temporary view")
	}
	scoped := p.acceptAny("global", "local")
	temporary := p.acceptAny("temporary", "temp")
	switch pos := p.pos(); {
	case scoped && !temporary:
		p.unexpected()
	case p.accept("table"):
		return p.createTable(&ast.CreateTable{OrReplace: orReplace, Temporary: temporary})
	case p.accept("external", "table"):
		s := p.createTable(&ast.CreateTable{OrReplace: orReplace, Temporary: temporary})
		if s.Location == nil {
			fail(pos, sqlerr.New(sqlerr.InvalidTableDefinition, "CREATE EXTERNAL TABLE needs a LOCATION"))
		}
		return s
	case p.isAny("function", "procedure"):
		return p.createRoutine(orReplace, temporary)
	case p.accept("recursive", "view"):
		return p.recursiveView(p.createView(&ast.CreateView{OrReplace: orReplace, Temporary: temporary}))
	case p.accept("view"):
		return p.createView(&ast.CreateView{OrReplace: orReplace, Temporary: temporary})
	case !orReplace && p.accept("sequence"):
		return p.createSequence(temporary)
	}
	switch p.refuse("CREATE ", lackingObjects...); {
	case orReplace || temporary:
		p.unexpected()
	case p.accept("type"):
		return p.createType()
	case p.accept("domain"):
		return p.createDomain()
	case p.accept("extension"):
		return p.createExtension()
	}
	return p.createNamespace()
}

func (p *parser) createNamespace() *ast.CreateNamespace {
	database := p.is("database")
	kind, ok := p.namespaceKind()
	if !ok {
		p.unexpected()
	}
	s := &ast.CreateNamespace{Kind: kind, Database: database && kind == ast.CatalogObject, IfNotExists: p.ifNotExists()}
	prefix := "CREATE " + strings.ToUpper(kind.String()) + " with "
	if kind == ast.SchemaObject && p.accept("authorization") {
		s.Owner = new(p.role())
		s.Name = ast.Name{*s.Owner}
		p.schemaContents(s)
		return s
	}
	for s.Name = p.objectName(); p.isAny("comment", "retain") || kind == ast.SchemaObject && s.Location == nil && p.is("location"); {
		switch p.next().key {
		case "comment":
			s.Comment = p.str()
		case "retain":
			p.expect("dropped", "for")
			s.RetainHours = p.retention()
		default:
			s.Location = new(p.str())
		}
	}
	if p.accept("with"); kind == ast.SchemaObject && p.accept("authorization") {
		s.Owner = new(p.role())
	}
	for {
		p.refuse(prefix, "location", "managed location", "dbproperties", "properties", "options", "using share", "default collation")
		if p.done() || kind == ast.SchemaObject {
			p.schemaContents(s)
			return s
		}
		p.databaseOption(s)
	}
}

// databaseOption reads an option of CREATE DATABASE. Of most it takes only the value that every catalog has.
func (p *parser) databaseOption(s *ast.CreateNamespace) {
	pos := p.pos()
	name := p.expectAny("owner", "template", "encoding", "locale", "lc_collate", "lc_ctype", "locale_provider", "icu_locale", "tablespace",
		"connection", "allow_connections", "is_template", "strategy")
	if name == "connection" {
		p.expect("limit")
	}
	p.accept("=")
	value := p.settingValues(name)
	if value == nil || strings.EqualFold(value[0], "default") {
		return
	}
	same := map[string]string{
		"encoding": "utf8 utf-8 unicode 6", "locale": "c posix c.utf-8 c.utf8", "lc_collate": "c posix c.utf-8 c.utf8", "locale_provider": "libc",
		"template": "template0 template1", "tablespace": "pg_default", "connection": "-1", "allow_connections": "true on", "is_template": "false off",
	}
	switch given := fold(value[0]); {
	case name == "owner":
		s.Owner = &ast.Ident{Pos: pos, Name: value[0]}
	case name == "strategy", name == "lc_ctype", slices.Contains(strings.Fields(same[name]), given):
	default:
		fail(pos, sqlerr.Unsupported("CREATE DATABASE with %s %s", strings.ToUpper(name), value[0]).
			WithHint("A new catalog is empty. Its text is UTF8, and is ordered by code point."))
	}
}

// checkReplace refuses OR REPLACE together with IF NOT EXISTS.
func (p *parser) checkReplace(orReplace bool) {
	if orReplace && p.is("if", "not", "exists") {
		fail(p.pos(), sqlerr.New(sqlerr.SyntaxError, "OR REPLACE cannot be used with IF NOT EXISTS"))
	}
}

func (p *parser) createTable(s *ast.CreateTable) *ast.CreateTable {
	p.checkReplace(s.OrReplace)
	s.IfNotExists = p.ifNotExists()
	s.Name = p.objectName()
	switch {
	case p.is("(") && !p.peek().isQuery:
		p.inside("(", func() { p.tableElements(s) })
	case p.accept("like"):
		s.Like = p.objectName()
	case p.is("clone"), p.is("shallow", "clone"), p.is("deep", "clone"):
		s.Clone = &ast.Clone{Shallow: !p.accept("deep") && p.accept("shallow")}
		p.expect("clone")
		if s.Clone.Source.Name = p.objectName(); p.atAsOf() {
			s.Clone.Source.AsOf = p.parseAsOf()
		}
	case p.done():
		p.beyondPostgres = true
	}
	var seen []string
	for clause := p.peek(); p.tableClause(s); clause = p.peek() {
		if slices.Contains(seen, clause.key) {
			fail(clause.pos(), sqlerr.New(sqlerr.SyntaxError, "the %s clause is given twice", strings.ToUpper(clause.key)))
		}
		seen = append(seen, clause.key)
	}
	if s.Like == nil && s.Clone == nil && (p.accept("as") || startsQuery(p.tokens[p.at:]) || s.ColumnNames != nil) {
		p.refuse("CREATE TABLE AS ", "execute")
		s.As = p.parseQuery()
		s.NoData = !p.accept("with", "data") && p.accept("with", "no", "data")
	}
	return s
}

func (p *parser) tableElements(s *ast.CreateTable) {
	switch {
	case p.done():
	case len(p.tokens) == 1 || p.ahead(1).key == ",":
		s.ColumnNames = listOf(p, p.ident)
	default:
		p.commas(func() {
			if p.atConstraint() {
				s.Constraints = append(s.Constraints, p.tableConstraint())
				return
			}
			if p.accept("like") {
				s.Columns = append(s.Columns, ast.ColumnDef{Like: p.likeTable()})
				return
			}
			s.Columns = append(s.Columns, p.columnDef(p.columnName(), &s.Constraints))
		})
	}
}

func (p *parser) likeTable() *ast.LikeTable {
	like := &ast.LikeTable{Source: p.objectName()}
	parts := map[string]*bool{
		"comments": &like.Comments, "constraints": &like.Constraints, "defaults": &like.Defaults,
		"generated": &like.Generated, "identity": &like.Identity, "indexes": &like.Indexes,
	}
	for p.isAny("including", "excluding") {
		including := p.next().key == "including"
		what := p.expectAny("all", "comments", "compression", "constraints", "defaults", "generated", "identity", "indexes", "statistics", "storage")
		for name, part := range parts {
			if what == name || what == "all" {
				*part = including
			}
		}
	}
	return like
}

func (p *parser) tableClause(s *ast.CreateTable) bool {
	switch {
	case p.accept("using"):
		s.Using = fold(p.name().String())
	case p.accept("comment"):
		s.Comment = new(p.str())
	case p.accept("location"):
		p.setLocation(s, p.pos(), p.str())
	case p.accept("partitioned", "by"):
		p.inside("(", func() { p.commas(func() { p.partitionColumn(s) }) })
	case p.accept("cluster", "by"):
		s.ClusterBy = p.clusterColumns()
	case p.accept("tblproperties"):
		s.Properties = append(s.Properties, p.options()...)
	case p.accept("options"):
		for _, option := range p.options() {
			if fold(option.Key) == "path" {
				p.setLocation(s, option.Pos, option.Value)
			} else {
				s.Properties = append(s.Properties, option)
			}
		}
	case p.ahead(1).key == "(" && p.accept("with"):
		s.Storage = p.options()
	case p.accept("with", "row", "filter"):
		s.Filter = p.rowFilter()
	case p.accept("without", "oids"):
	case p.accept("on", "commit"):
		s.OnCommit = p.onCommit()
	default:
		p.refuse("CREATE TABLE with ", "partition by", "partition of", "of", "inherits", "tablespace", "clustered by",
			"skewed by", "stored as", "stored by", "row format", "default collation")
		return false
	}
	return true
}

func (p *parser) setLocation(s *ast.CreateTable, pos ast.Pos, location string) {
	if s.Location != nil {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "the table's location is given twice"))
	}
	s.Location = &location
}

func (p *parser) onCommit() ast.OnCommit {
	switch {
	case p.accept("drop"):
		return ast.DropTable
	case p.accept("delete", "rows"):
		return ast.DeleteRows
	}
	p.expect("preserve", "rows")
	return ast.PreserveRows
}

func (p *parser) partitionColumn(s *ast.CreateTable) {
	name := p.columnName()
	if p.is("(") {
		fail(name.Pos, sqlerr.Unsupported("partitioning by an expression").WithHint("Partition by a generated column."))
	}
	s.PartitionBy = append(s.PartitionBy, name)
	if !p.done() && !p.is(",") {
		s.Columns = append(s.Columns, p.columnDef(name, &s.Constraints))
	}
}

// optionKey reads a key in quotes or as dotted words, whose case it keeps.
func (p *parser) optionKey() string {
	if p.peek().kind == stringToken {
		return p.str()
	}
	parts := []string{p.label().Raw}
	for p.is(".") || p.is("-") && p.ahead(1).isName() {
		parts = append(parts, p.next().key, p.label().Raw)
	}
	return strings.Join(parts, "")
}

// options reads (key [=] value, ...).
func (p *parser) options() []ast.Option {
	seen := wordSet{}
	return bracketedList(p, func() ast.Option {
		option := ast.Option{Pos: p.pos(), Key: p.optionKey()}
		if !seen.add(option.Key) {
			fail(option.Pos, sqlerr.New(sqlerr.SyntaxError, `the key "%s" is given twice`, option.Key))
		}
		switch p.accept("="); {
		case p.atNumber():
			option.Value = p.signedNumber()
		case p.isAny("true", "false"):
			option.Value = p.next().key
		case p.atString():
			option.Value = p.str()
		default:
			option.Value = p.label().Raw
		}
		return option
	})
}

func (p *parser) createView(s *ast.CreateView) *ast.CreateView {
	p.checkReplace(s.OrReplace)
	s.IfNotExists = p.ifNotExists()
	if s.Name = p.objectName(); p.is("(") {
		s.Columns = bracketedList(p, func() ast.ViewColumn {
			column := ast.ViewColumn{Name: p.ident()}
			if p.peek().isName() && !p.is("comment") {
				p.unsupported("a view with typed columns")
			}
			if p.accept("comment") {
				column.Comment = p.str()
			}
			return column
		})
	}
	for {
		switch {
		case p.accept("comment"):
			s.Comment = p.str()
		case p.accept("tblproperties"):
			s.Properties = append(s.Properties, p.options()...)
		case p.ahead(1).key == "(" && p.accept("with"):
			s.Options = p.viewOptions("true")
		default:
			p.refuse("CREATE VIEW ... ", "using", "with schema", "with metrics", "default collation")
			return p.viewQuery(s)
		}
	}
}

func (p *parser) viewQuery(s *ast.CreateView) *ast.CreateView {
	p.expect("as")
	first := p.peek()
	if s.Spark = p.accept("select", "*", "from", "spark_sql"); s.Spark {
		s.Text = bracketed(p, p.str)
		query, err := run(s.Text, ast.Spark, MaxNesting, (*parser).parseQuery)
		if s.Query = query; err != nil {
			fail(first.pos(), sqlerr.New(sqlerr.SyntaxError, "spark_sql takes one query: %v", err))
		}
		return s
	}
	all := p.tokens
	p.tokens = all[:len(all)-p.checkOption(s)]
	s.Query = p.parseQuery()
	s.Text = p.textFrom(first)
	if len(p.tokens) < len(all) {
		p.expectEnd()
		p.tokens, p.at = all, len(all)
	}
	return s
}

// recursiveView puts the query of a view into a WITH RECURSIVE of the view's name.
func (p *parser) recursiveView(s *ast.CreateView) *ast.CreateView {
	name := s.Name.Last()
	if s.Columns == nil {
		fail(name.Pos, sqlerr.New(sqlerr.SyntaxError, "a recursive view needs a list of columns"))
	}
	quoted := func(id ast.Ident) string { return QuoteIn(p.dialect, id.Name) }
	table := ast.CTE{Name: name, Query: s.Query}
	var columns []string
	for _, c := range s.Columns {
		table.Columns, columns = append(table.Columns, c.Name), append(columns, quoted(c.Name))
	}
	s.Query = &ast.Query{Pos: name.Pos, With: &ast.With{Recursive: true, Tables: []ast.CTE{table}}, Body: selectAll(name.Pos, &ast.TableName{Name: ast.Name{name}})}
	s.Text = "WITH RECURSIVE " + quoted(name) + "(" + strings.Join(columns, ", ") + ") AS (" + s.Text + ") SELECT * FROM " + quoted(name)
	return s
}
