package parser

import (
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

func (p *parser) use() *ast.Use {
	p.expect("use")
	if p.ahead(1).isName() || p.ahead(1).kind == stringToken {
		if p.accept("catalog") {
			return &ast.Use{Kind: ast.CatalogObject, Name: p.nameOrString()}
		}
		p.acceptAny("schema", "database", "namespace")
	}
	return &ast.Use{Kind: ast.SchemaObject, Name: p.nameOrString()}
}

func (p *parser) nameOrString() ast.Name {
	if p.peek().kind != stringToken {
		return p.objectName()
	}
	pos, text := p.pos(), p.str()
	return ast.Name{{Pos: pos, Name: text, Raw: text, Quoted: true}}
}

// settingName reads the name of a setting. A dotted one keeps its case, since it may end in a table property.
func (p *parser) settingName() string {
	switch {
	case p.accept("time", "zone"):
		return "timezone"
	case p.accept("transaction", "isolation", "level"):
		return "transaction_isolation"
	case p.accept("session", "authorization"):
		return "session_authorization"
	}
	name := p.optionKey()
	if strings.Contains(name, ".") {
		return name
	}
	return fold(name)
}

func (p *parser) reset() ast.Statement {
	if p.expect("reset"); p.done() || p.accept("all") {
		return &ast.Set{Reset: true}
	}
	return &ast.Set{Name: p.settingName(), Reset: true}
}

func (p *parser) set() ast.Statement {
	p.expect("set")
	switch {
	case p.done() || p.accept("-", "v"):
		return &ast.ShowSetting{}
	case p.accept("session", "characteristics", "as", "transaction"):
		return &ast.SetTransaction{Modes: p.transactionModes(true), Session: true}
	case p.accept("transaction", "snapshot"):
		return &ast.SetSnapshot{ID: p.str()}
	case p.ahead(1).key != "to" && p.ahead(1).isName() && p.accept("constraints"):
		s := &ast.SetConstraints{}
		if !p.accept("all") {
			s.Names = listOf(p, p.name)
		}
		s.Deferred = p.expectAny("deferred", "immediate") == "deferred"
		return s
	}
	s := &ast.Set{}
	if p.ahead(1).isName() && p.ahead(1).key != "to" && !p.is("session", "authorization") {
		s.Local = !p.accept("session") && p.accept("local")
	}
	if next := p.ahead(1).key; next != "=" && next != "to" && next != "." {
		if statement := p.specialSet(s); statement != nil {
			return statement
		}
	}
	if s.Name = p.settingName(); p.done() {
		return &ast.ShowSetting{Name: s.Name}
	}
	p.refuse("SET ... ", "from current")
	if t := p.peek(); t.kind == operatorToken && len(t.key) > 1 && t.key[0] == '=' { // as in =/tmp
		t.key, t.start = t.key[1:], t.start+1
	} else {
		p.expectAny("=", "to")
	}
	s.Values = p.settingValues(s.Name)
	return s
}

// specialSet reads the forms of SET that have no = or TO, or returns nil.
func (p *parser) specialSet(s *ast.Set) ast.Statement {
	p.refuse("SET ", "xml option", "tag on")
	switch {
	case p.ahead(1).kind != endToken && p.acceptAny("var", "variable"):
		return p.setVariables()
	case p.accept("transaction"):
		return &ast.SetTransaction{Modes: p.transactionModes(true)}
	case p.accept("catalog"):
		return &ast.Use{Kind: ast.CatalogObject, Name: p.nameOrString()}
	case p.accept("time", "zone"):
		s.Name = "timezone"
		if p.accept("local") {
			return s
		}
	case p.accept("role"):
		s.Name = "role"
	case p.accept("session", "authorization"):
		s.Name = "session_authorization"
	case p.accept("names"):
		s.Name = "client_encoding"
	case p.accept("schema"):
		s.Name = "search_path"
	default:
		return nil
	}
	s.Values = p.settingValues(s.Name)
	return s
}

func (p *parser) settingValues(name string) []string {
	lone := p.ahead(1).kind == endToken
	quoted := p.peek().kind == stringToken || p.peek().kind == quotedToken
	switch {
	case lone && p.accept("default"):
		return nil
	case name == "timezone" && p.atInterval():
		return []string{p.zoneInterval()}
	case strings.Contains(name, ".") && !p.done() && (!lone || !quoted):
		// Spark takes the rest of the statement as it stands.
		first := p.peek()
		p.at = len(p.tokens)
		return []string{p.textFrom(first)}
	}
	return listOf(p, func() string {
		switch {
		case p.atNumber():
			return p.signedNumber()
		case p.atString():
			return p.str()
		}
		return p.label().Name
	})
}

// zoneInterval reads a time zone given as an interval, and returns its hours east of Greenwich.
func (p *parser) zoneInterval() string {
	const microsPerHour = 3600e6
	first := p.next()
	offset, err := types.Parse(p.intervalText(), types.Of(types.Interval), nil)
	if err != nil || offset.Months != 0 || offset.Days != 0 {
		return p.textFrom(first) // the setting refuses it by name
	}
	return strconv.FormatFloat(float64(offset.Int)/microsPerHour, 'f', -1, 64)
}

func (p *parser) transaction() ast.Statement {
	p.refuse("", "commit prepared", "rollback prepared", "begin atomic")
	verb := p.expectAny("begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release")
	switch verb {
	case "savepoint":
		return &ast.Savepoint{Name: p.ident()}
	case "release":
		return &ast.Release{Name: p.savepointName()}
	case "start":
		p.expect("transaction")
		return &ast.Begin{Modes: p.transactionModes(false), Start: true}
	}
	p.acceptAny("work", "transaction")
	switch {
	case verb == "begin":
		return &ast.Begin{Modes: p.transactionModes(false)}
	case verb == "rollback" && p.accept("to"):
		return &ast.RollbackTo{Name: p.savepointName()}
	}
	chain := !p.accept("and", "no", "chain") && p.accept("and", "chain")
	if verb == "commit" || verb == "end" {
		return &ast.Commit{Chain: chain}
	}
	return &ast.Rollback{Chain: chain}
}

func (p *parser) savepointName() ast.Ident {
	if p.ahead(1).isName() {
		p.accept("savepoint")
	}
	return p.ident()
}

func (p *parser) transactionModes(required bool) (modes ast.TransactionModes) {
	for ; required || !p.done(); required = p.accept(",") {
		switch {
		case p.accept("isolation"):
			p.expect("level")
			modes.Isolation = p.isolation()
		case p.accept("read"):
			modes.ReadOnly = new(p.expectAny("only", "write") == "only")
		default:
			p.accept("not")
			p.expect("deferrable")
		}
	}
	return modes
}

func (p *parser) isolation() ast.Isolation {
	switch {
	case p.accept("serializable"):
		return ast.Serializable
	case p.accept("repeatable", "read"):
		return ast.RepeatableRead
	case p.accept("read", "uncommitted"):
		return ast.ReadUncommitted
	}
	p.expect("read", "committed")
	return ast.ReadCommitted
}
