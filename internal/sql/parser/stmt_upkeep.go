package parser

import (
	"strconv"

	"deltad/internal/sql/ast"
)

// tableOrPath reads a table's name, or a quoted path as delta.`path`.
func (p *parser) tableOrPath() ast.Name {
	if p.peek().kind != stringToken {
		return p.objectName()
	}
	pos, path := p.pos(), p.str()
	return ast.Name{{Pos: pos, Name: "delta", Raw: "delta"}, {Pos: pos, Name: path, Raw: path, Quoted: true}}
}

func (p *parser) optimize() *ast.Optimize {
	p.expect("optimize")
	s := &ast.Optimize{Table: p.tableOrPath(), Full: p.accept("full")}
	if s.Where = p.where(); !p.accept("zorder") {
		return s
	}
	if p.expect("by"); p.is("(") {
		s.ZOrder = bracketedList(p, p.name)
	} else {
		s.ZOrder = listOf(p, p.name)
	}
	return s
}

func (p *parser) reorg() *ast.Optimize {
	p.expect("reorg")
	p.accept("table")
	s := &ast.Optimize{Table: p.tableOrPath(), Where: p.where(), Purge: true}
	p.expect("apply")
	p.inside("(", func() {
		p.refuse("REORG with ", "upgrade", "checkpoint")
		p.expect("purge")
	})
	return s
}

func (p *parser) vacuum() *ast.Vacuum {
	p.expect("vacuum")
	// PostgreSQL's options tune work that Delta tables do not need.
	if p.is("(") {
		p.utilityOptions(func(*token, string) {})
	}
	for _, option := range []string{"full", "freeze", "verbose", "analyze", "analyse"} {
		if p.ahead(1).key != "." {
			p.accept(option)
		}
	}
	s := &ast.Vacuum{}
	if p.done() {
		return s
	}
	s.Table = p.tableOrPath()
	for {
		switch {
		case s.RetainHours == nil && p.accept("retain"):
			number := p.peek()
			hours, err := strconv.ParseFloat(p.signedNumber(), 64)
			if err != nil {
				p.failAt(number)
			}
			s.RetainHours = &hours
			p.expectAny("hours", "hour")
		case p.accept("dry", "run"):
			s.DryRun = true
		case p.accept("full"):
		case p.isAny(",", "("):
			p.unsupported("VACUUM with a list of tables or columns")
		default:
			p.refuse("VACUUM ", "lite", "using inventory")
			return s
		}
	}
}

// utilityOptions reads PostgreSQL's (name [value], ...).
func (p *parser) utilityOptions(each func(name *token, value string)) {
	p.inside("(", func() {
		p.commas(func() {
			name, value := p.peek(), ""
			if p.label(); !p.done() && !p.is(",") {
				value = fold(p.next().text)
			}
			each(name, value)
		})
	})
}

func (p *parser) restore() *ast.Restore {
	p.expect("restore")
	p.accept("table")
	s := &ast.Restore{Table: p.tableOrPath()}
	p.accept("to")
	s.AsOf = *p.parseAsOf()
	return s
}

func (p *parser) repair() *ast.Repair {
	p.expect("fsck", "repair", "table")
	s := &ast.Repair{Table: p.tableOrPath()}
	p.refuse("FSCK with ", "metadata only", "verify all files")
	s.DryRun = p.accept("dry", "run")
	return s
}

func (p *parser) convert() *ast.Convert {
	p.expect("convert", "to", "delta")
	s := &ast.Convert{Table: p.objectName(), NoStatistics: p.accept("no", "statistics")}
	if p.accept("partitioned", "by") {
		s.PartitionBy = bracketedList(p, func() ast.ColumnDef { return ast.ColumnDef{Name: p.columnName(), Type: p.dataType(inColumn)} })
	}
	return s
}

// cache reads the statements that manage Spark's caches.
func (p *parser) cache() *ast.Cache {
	s, optional := &ast.Cache{}, false
	switch p.next().key {
	case "clear":
		p.expect("cache")
		return &ast.Cache{Tag: "CLEAR CACHE"}
	case "uncache":
		p.expect("table")
		s.Tag, optional = "UNCACHE TABLE", p.accept("if", "exists")
	default:
		if p.is("select") {
			return &ast.Cache{Tag: "CACHE", Of: p.parseQuery()}
		}
		p.accept("lazy")
		p.expect("table")
		s.Tag = "CACHE TABLE"
	}
	if pos, name := p.pos(), p.objectName(); !optional {
		s.Of = &ast.Query{Pos: pos, Body: selectAll(pos, &ast.TableName{Name: name})}
	}
	p.refuse(s.Tag+" with ", "options", "as", "select")
	return s
}

// clusterColumns reads what follows CLUSTER BY.
func (p *parser) clusterColumns() []ast.Name {
	if p.refuse("CLUSTER BY ", "auto"); p.accept("none") {
		return nil
	}
	return bracketedList(p, p.name)
}
