package parser

import (
	"cmp"

	"deltad/internal/sql/ast"
)

// createIndex reads what follows CREATE.
func (p *parser) createIndex() *ast.CreateIndex {
	s := &ast.CreateIndex{Unique: p.accept("unique")}
	p.expect("index")
	s.Concurrently = p.accept("concurrently")
	if s.IfNotExists = p.ifNotExists(); s.IfNotExists || !p.is("on") {
		s.Name = new(p.ident())
	}
	p.expect("on")
	p.accept("only")
	s.Table = p.objectName()
	if p.accept("using") {
		s.Method = p.folded()
	}
	s.Elements = bracketedList(p, p.indexElement)
	if p.accept("include") {
		s.Include = p.identList()
	}
	s.NullsNotDistinct = p.nullsNotDistinct()
	if p.accept("with") {
		s.Storage = bracketedList(p, func() ast.Option {
			option := ast.Option{Pos: p.pos(), Key: p.folded()}
			if p.accept("=") {
				option.Value = p.next().text
			}
			option.Value = cmp.Or(option.Value, "true")
			return option
		})
	}
	if !p.accept("tablespace", "pg_default") {
		p.refuse("an index with ", "tablespace")
	}
	if p.accept("where") {
		s.Where, s.WhereText = p.written(p.parseExpr)
	}
	return s
}

func (p *parser) nullsNotDistinct() bool {
	return !p.accept("nulls", "distinct") && p.accept("nulls", "not", "distinct")
}

func (p *parser) indexElement() (e ast.IndexElement) {
	e.Expr, e.Text = p.written(p.indexOperand)
	dotted := func() string {
		first := p.peek()
		p.name()
		return p.textFrom(first)
	}
	if p.accept("collate") {
		e.Collation = dotted()
	}
	if p.atIdent() && !p.isAny("asc", "desc", "nulls") {
		if e.Class = dotted(); p.is("(") {
			e.Class += " " + p.textFrom(p.next())
		}
	}
	e.Descending = !p.accept("asc") && p.accept("desc")
	if e.NullsFirst = e.Descending; p.accept("nulls") {
		e.NullsFirst = p.expectAny("first", "last") == "first"
	}
	return e
}

// indexOperand reads a column, a call or an expression in brackets.
func (p *parser) indexOperand() ast.Expr {
	n := 1
	for p.ahead(n).key == "." {
		n += 2
	}
	switch {
	case p.is("("):
		return p.bracketedExpr()
	case p.ahead(n).key != "(":
		return &ast.ColumnRef{Pos: p.pos(), Name: ast.Name{p.ident()}}
	}
	all := p.tokens
	p.tokens = all[:p.at+n+1] // a COLLATE that follows is not the call's
	call := p.parseExpr()
	p.tokens = all
	return call
}

// alterIndex reads what follows ALTER INDEX.
func (p *parser) alterIndex() ast.Statement {
	s := &ast.Rename{Kind: ast.IndexObject, IfExists: p.ifExists(), Name: p.objectName()}
	if tuning := p.tuning(); tuning != nil {
		return &ast.TuneIndex{Index: s.Name, IfExists: s.IfExists, Tuning: *tuning.(*ast.Tuning)}
	}
	p.refuse("ALTER INDEX ... ", "set", "reset", "alter", "attach", "depends", "no", "owner", "in")
	p.expect("rename", "to")
	s.To = ast.Name{p.ident()}
	return s
}

func (p *parser) analyze() *ast.Analyze {
	if p.expectAny("analyze", "analyse"); p.is("(") {
		p.utilityOptions(func(*token, string) {})
	}
	p.accept("verbose")
	spark := p.accept("table")
	s := &ast.Analyze{}
	if p.done() {
		return s
	}
	s.Tables = listOf(p, func() ast.Name {
		name := p.objectName()
		if p.is("(") {
			p.identList()
		}
		return name
	})
	if spark {
		p.expect("compute")
		p.accept("delta")
		if p.expect("statistics"); p.accept("for", "columns") {
			listOf(p, p.name)
		} else if !p.accept("noscan") {
			p.accept("for", "all", "columns")
		}
	}
	return s
}

func (p *parser) lockTables() *ast.Lock {
	p.expect("lock")
	p.accept("table")
	s := &ast.Lock{Tables: listOf(p, func() ast.Name {
		p.accept("only")
		return p.objectName()
	})}
	if p.accept("in") {
		switch {
		case p.accept("access", "share"):
			s.Mode = ast.LockAccessShare
		case p.accept("row", "share"), p.accept("row", "exclusive"), p.accept("share", "update", "exclusive"):
			s.Mode = ast.LockRows
		case p.accept("share", "row", "exclusive"), p.accept("access", "exclusive"):
		case p.accept("share"):
			s.Mode = ast.LockShare
		default:
			p.expect("exclusive")
		}
		p.expect("mode")
	}
	if p.accept("nowait") {
		s.Wait = ast.NoWait
	}
	return s
}
