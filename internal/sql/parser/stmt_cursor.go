package parser

import (
	"math"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

func (p *parser) prepare() *ast.Prepare {
	p.expect("prepare")
	if p.ahead(1).kind == stringToken {
		p.refuse("PREPARE ", "transaction")
	}
	s := &ast.Prepare{Name: p.ident(), Length: len(p.text)}
	if p.is("(") {
		s.Types = bracketedList(p, func() types.Type { return p.dataType(inCast) })
	}
	if p.expect("as"); !p.isAny("select", "values", "table", "with", "(") && !writingStatements.has(p.peek().key) {
		p.unexpected()
	}
	s.Statement = p.statement()
	s.Params, p.params = p.params, 0
	return s
}

func (p *parser) execute() ast.Statement {
	p.expect("execute")
	if !p.done() && p.ahead(1).kind != endToken && p.ahead(1).key != "(" && p.accept("immediate") {
		return p.executeImmediate()
	}
	s := &ast.Execute{Name: p.ident()}
	if p.is("(") {
		s.Args = bracketed(p, p.parseExprs)
	}
	return s
}

func (p *parser) nameOrAll() *ast.Ident {
	if p.accept("all") {
		return nil
	}
	return new(p.ident())
}

func (p *parser) deallocate() *ast.Deallocate {
	if p.expect("deallocate"); p.ahead(1).isName() {
		p.accept("prepare")
	}
	return &ast.Deallocate{Name: p.nameOrAll()}
}

func (p *parser) discard() *ast.Discard {
	p.expect("discard")
	what := p.expectAny("all", "plans", "sequences", "temp", "temporary")
	return &ast.Discard{What: strings.ToUpper(strings.TrimSuffix(what, "orary"))}
}

func (p *parser) declare() ast.Statement {
	if p.expect("declare"); !p.declaresCursor() {
		return p.declareVariable()
	}
	s := &ast.Declare{Name: p.ident()}
	for !p.accept("cursor") {
		switch {
		case p.accept("binary"):
			s.Binary = true
		case p.accept("scroll"):
			s.Scroll = true
		case p.accept("no", "scroll"), p.acceptAny("insensitive", "asensitive"):
		default:
			p.unexpected()
		}
	}
	s.Hold = !p.accept("without", "hold") && p.accept("with", "hold")
	p.expect("for")
	s.Query = p.parseQuery()
	return s
}

func (p *parser) fetch() *ast.Fetch {
	s := &ast.Fetch{Move: p.expectAny("fetch", "move") == "move", Count: 1}
	switch {
	case p.ahead(1).kind == endToken, p.accept("next"):
	case p.accept("prior"):
		s.Count = -1
	case p.accept("first"):
		s.Direction = ast.Absolute
	case p.accept("last"):
		s.Direction, s.Count = ast.Absolute, -1
	case p.accept("absolute"):
		s.Direction, s.Count = ast.Absolute, p.integer()
	case p.accept("relative"):
		s.Direction, s.Count = ast.Relative, p.integer()
	default:
		backward := !p.accept("forward") && p.accept("backward")
		if p.accept("all") {
			s.Count = math.MaxInt64
		} else if p.atNumber() {
			s.Count = p.integer()
		}
		if backward {
			s.Count = -s.Count
		}
	}
	s.Count = max(s.Count, -math.MaxInt64)
	p.acceptAny("from", "in")
	s.Cursor = p.ident()
	return s
}
