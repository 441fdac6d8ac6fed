package parser

import "deltad/internal/sql/ast"

func (p *parser) report() ast.Report {
	if p.next().key == "show" {
		return p.show()
	}
	return p.describe()
}

var shownKinds = map[string]ast.ObjectKind{
	"catalogs": ast.CatalogObject, "schemas": ast.SchemaObject, "databases": ast.SchemaObject,
	"namespaces": ast.SchemaObject, "tables": ast.TableObject, "views": ast.ViewObject,
}

func (p *parser) show() ast.Report {
	p.refuse("SHOW ", "connections", "credentials", "current", "external locations", "providers", "recipients", "shares", "storage credentials",
		"table extended", "volumes")
	if p.isAny("functions", "procedures") || p.isAny("all", "user", "system") && p.ahead(1).key == "functions" {
		return p.showRoutines()
	}
	if p.accept("tables", "dropped") {
		return p.showDropped()
	}
	if kind, ok := shownKinds[p.peek().key]; ok {
		p.at++
		return p.showObjects(kind)
	}
	switch {
	case p.acceptAny("grants", "grant"):
		return p.showGrants()
	case p.accept("tokens"):
		return p.showTokens()
	case p.accept("users"):
		return &ast.ShowRoles{UsersOnly: true}
	case p.acceptAny("roles", "groups"):
		return &ast.ShowRoles{}
	case p.accept("columns"):
		p.expectAny("from", "in")
		table := p.objectName()
		if p.acceptAny("from", "in") {
			table = append(p.objectName(), table.Last())
		}
		return &ast.ShowColumns{Table: table}
	case p.accept("partitions"):
		s := &ast.ShowPartitions{Table: p.objectName()}
		p.refuse("SHOW PARTITIONS with ", "partition")
		return s
	case p.accept("tblproperties"):
		s := &ast.ShowProperties{Table: p.objectName()}
		if p.is("(") {
			s.Key = new(bracketed(p, p.optionKey))
		} else if !p.done() {
			s.Key = new(p.optionKey())
		}
		return s
	case p.accept("create"):
		if _, derived := p.derivedKind(); !derived {
			p.expectAny("table", "view")
		}
		return &ast.ShowCreate{Table: p.objectName()}
	case p.accept("all"):
		return &ast.ShowSetting{}
	}
	return &ast.ShowSetting{Name: p.settingName()}
}

func (p *parser) showObjects(kind ast.ObjectKind) *ast.ShowObjects {
	s := &ast.ShowObjects{Kind: kind}
	if kind != ast.CatalogObject && p.acceptAny("from", "in") {
		s.In = p.objectName()
	}
	if p.accept("like") || p.atString() {
		s.Like = new(p.str())
	}
	return s
}

func (p *parser) describe() ast.Report {
	// A table may be named like a keyword, so a word counts as one only if a name follows.
	keyword := func(keys ...string) bool {
		next := p.ahead(1)
		return (next.isName() || next.kind == stringToken) && p.acceptAny(keys...)
	}
	switch {
	case keyword("function", "procedure"):
		extended := keyword("extended")
		return &ast.DescribeRoutine{Extended: extended, Name: p.nameOrString()}
	case keyword("detail"):
		return &ast.DescribeDetail{Table: p.tableOrPath()}
	case p.is("file") && p.ahead(1).key == "sizes" && (p.ahead(2).isName() || p.ahead(2).kind == stringToken):
		p.at += 2
		return &ast.DescribeFiles{Table: p.tableOrPath()}
	case keyword("history"):
		s := &ast.DescribeHistory{Table: p.tableOrPath()}
		if p.accept("limit") {
			if !isInteger(p.peek().text) {
				p.unexpected()
			}
			s.Limit = new(p.integer())
		}
		return s
	case p.is("query") && startsQuery(p.tokens[p.at+1:]):
		p.at++
		return &ast.DescribeQuery{Query: p.parseQuery()}
	case !p.is("table") && startsQuery(p.tokens[p.at:]):
		return &ast.DescribeQuery{Query: p.parseQuery()}
	}
	s := &ast.Describe{Kind: ast.TableObject}
	switch {
	case keyword("catalog"):
		s.Kind = ast.CatalogObject
	case keyword("schema", "database", "namespace"):
		s.Kind = ast.SchemaObject
		if p.tokens[p.at-1].key == "database" && p.dialect == ast.Postgres {
			s.Kind = ast.CatalogObject
		}
	case keyword("table", "view"):
	case p.ahead(1).isName():
		p.refuse("DESCRIBE ", "connection", "external location", "share", "storage credential", "volume")
	}
	s.Extended = keyword("extended", "formatted")
	s.Name = p.tableOrPath()
	p.refuse("DESCRIBE with ", "partition (", "as json")
	if s.Kind == ast.TableObject && !p.done() {
		s.Column = p.name()
	}
	return s
}
