package parser

import "deltad/internal/sql/ast"

// createIndex reads what follows CREATE. Only a unique index has an effect, so only there do the details matter.
func (p *parser) createIndex() *ast.CreateIndex {
	s := &ast.CreateIndex{Unique: p.accept("unique")}
	p.expect("index")
	p.accept("concurrently")
	if s.IfNotExists = p.ifNotExists(); !p.is("on") {
		s.Name = new(p.ident())
	}
	p.expect("on")
	p.accept("only")
	s.Table = p.objectName()
	if p.accept("using") {
		p.ident()
	}
	p.inside("(", func() {
		p.commas(func() {
			if p.is("(") || p.ahead(1).key == "(" || p.ahead(1).key == "." {
				if s.Unique {
					p.unsupported("a unique index on an expression")
				}
			} else {
				s.Columns = append(s.Columns, p.ident())
			}
			for !p.done() && !p.is(",") { // the order, collation and operator class
				p.next()
			}
		})
	})
	if p.accept("include") {
		p.identList()
	}
	if s.Unique {
		p.refuse("a unique index with ", "nulls not distinct", "where")
	}
	p.accept("nulls", "distinct")
	if p.accept("with") {
		p.utilityOptions(func(*token, string) {})
	}
	p.where()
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
		s.ReadOnly = p.is("access", "share")
		for p.acceptAny("access", "row", "share", "update", "exclusive") {
			continue
		}
		p.expect("mode")
	}
	p.refuse("LOCK with ", "nowait")
	return s
}
