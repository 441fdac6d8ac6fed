package parser

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (p *parser) copyStatement() ast.Statement {
	p.refuse("", "copy into")
	p.expect("copy")
	s := &ast.CopyTo{}
	if p.is("binary") && p.ahead(1).isName() && p.ahead(1).key != "from" && p.ahead(1).key != "to" {
		s.Options = append(s.Options, ast.CopyOption{Pos: p.pos(), Name: "format", Value: new(p.next().key)})
	}
	if p.is("(") {
		p.inside("(", func() {
			p.refuse("COPY of the result of ", "insert", "update", "delete", "merge")
			s.Query = p.parseQuery()
		})
	} else if s.Table = p.objectName(); p.is("(") {
		s.Columns = p.identList()
	}
	from := s.Query == nil && p.accept("from")
	if !from {
		p.expect("to")
	}
	if p.is("program") || p.atString() {
		fail(p.pos(), sqlerr.Unsupported("COPY to or from a file or program on the server").
			WithHint(`Use psql's \copy, or STDIN and STDOUT. COPY INTO loads files from an allowed location.`))
	}
	p.expectAny("stdin", "stdout")
	if p.accept("using", "delimiters") || p.accept("delimiters") {
		s.Options = append(s.Options, ast.CopyOption{Pos: p.pos(), Name: "delimiter", Value: new(p.str())})
	}
	if p.accept("with"); p.is("(") {
		s.Options = append(s.Options, bracketedList(p, p.copyOption)...)
	} else {
		for !p.done() && !p.is("where") {
			s.Options = append(s.Options, p.oldCopyOption())
		}
	}
	if !from {
		return s
	}
	return &ast.CopyFrom{Table: s.Table, Columns: s.Columns, Options: s.Options, Where: p.where()}
}

func (p *parser) copyOption() ast.CopyOption {
	o := ast.CopyOption{Pos: p.pos(), Name: p.folded()}
	switch {
	case p.done() || p.is(","):
	case p.accept("*"):
		o.Star = true
	case p.is("("):
		o.Columns = bracketedList(p, func() ast.Ident {
			if p.peek().kind == stringToken {
				return ast.Ident{Pos: p.pos(), Name: p.str(), Quoted: true}
			}
			return p.label()
		})
	case p.atString():
		o.Value = new(p.str())
	case p.atNumber():
		o.Value = new(p.signedNumber())
	default:
		o.Value = new(p.folded())
	}
	return o
}

// folded reads a word in lower case, or a quoted name as it is.
func (p *parser) folded() string {
	if p.peek().kind == wordToken {
		return p.next().key
	}
	return p.label().Name
}

// oldCopyOption reads an option in the spelling without brackets.
func (p *parser) oldCopyOption() ast.CopyOption {
	o := ast.CopyOption{Pos: p.pos()}
	switch o.Name = p.expectAny("binary", "csv", "freeze", "header", "delimiter", "null", "quote", "escape", "encoding", "force"); o.Name {
	case "binary", "csv":
		o.Name, o.Value = "format", new(o.Name)
	case "freeze", "header":
	case "force":
		if o.Name = "force_not_null"; !p.accept("not", "null") {
			o.Name = "force_" + p.expectAny("quote", "null")
		}
		if o.Star = p.accept("*"); !o.Star {
			o.Columns = listOf(p, p.ident)
		}
	default:
		p.accept("as")
		o.Value = new(p.str())
	}
	return o
}
