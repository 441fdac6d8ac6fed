package parser

import "deltad/internal/sql/ast"

// pivot lowers PIVOT or UNPIVOT as the right side of a join, if one comes next.
func (l *lowerer) pivot(m *marker, j *ast.Join) bool {
	if !l.isAny("pivot", "unpivot") || l.atTableAlias() {
		return false
	}
	l.emit(" join ")
	if l.accept("pivot") {
		p := &ast.Pivot{}
		l.markTable(p, func(m *marker) { l.inside("(", func() { l.pivotClause(m, p) }) })
	} else {
		l.mark(&marker{table: l.unpivot()})
	}
	j.Alias = l.tableAlias()
	l.emit(" on ")
	l.mark(m)
	return true
}

func (l *lowerer) pivotClause(m *marker, p *ast.Pivot) {
	item := func() *ast.SelectItem {
		item := &ast.SelectItem{}
		if l.exprTo(m, &item.Expr); l.accept("as") || l.atIdent() && !l.is("for") {
			item.Alias = new(l.label())
		}
		return item
	}
	p.Aggregates = listOf(l.parser, item)
	if l.expect("for"); l.is("(") {
		p.For = l.identList()
	} else {
		p.For = []ast.Ident{l.ident()}
	}
	l.expect("in")
	p.Values = bracketedList(l.parser, item)
}

func (p *parser) unpivot() *ast.Unpivot {
	p.expect("unpivot")
	u := &ast.Unpivot{IncludeNulls: !p.accept("exclude", "nulls") && p.accept("include", "nulls")}
	p.inside("(", func() {
		if p.is("(") {
			p.unsupported("UNPIVOT into several value columns")
		}
		u.Value = p.ident()
		p.expect("for")
		u.Name = p.ident()
		p.expect("in")
		u.Columns = bracketedList(p, func() ast.SelectItem {
			item := ast.SelectItem{Expr: &ast.ColumnRef{Pos: p.pos(), Name: p.name()}}
			if p.accept("as") || p.atIdent() {
				item.Alias = new(p.label())
			}
			return item
		})
	})
	return u
}
