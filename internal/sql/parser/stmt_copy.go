package parser

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (p *parser) copyStatement() ast.Statement {
	if p.expect("copy"); p.accept("into") {
		return p.copyInto()
	}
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
	switch {
	case p.is("program"), from && p.atString():
		fail(p.pos(), sqlerr.Unsupported("COPY from a file on the server, or with a program,").
			WithHint(`Use psql's \copy, or STDIN and STDOUT. COPY INTO loads files from an allowed location.`))
	case p.atString():
		s.Location = new(p.str())
	default:
		p.expectAny("stdin", "stdout")
	}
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

// atDirectory tells INSERT OVERWRITE DIRECTORY from overwriting a table that is called so.
func (p *parser) atDirectory() bool {
	return p.is("overwrite", "local", "directory") || p.is("overwrite", "directory", "using") ||
		p.is("overwrite", "directory") && (p.ahead(2).kind == stringToken || p.ahead(2).kind == quotedToken)
}

func (p *parser) overwriteDirectory(with *ast.With) *ast.CopyTo {
	pos := p.pos()
	p.expect("overwrite")
	d := &ast.Directory{Local: p.accept("local")}
	s := &ast.CopyTo{Directory: d}
	if p.expect("directory"); p.atString() {
		s.Location = new(p.str())
	}
	if !p.accept("using") && !p.accept("stored", "as") {
		fail(p.pos(), sqlerr.Unsupported("INSERT OVERWRITE DIRECTORY in Hive's text format").WithHint("Write USING PARQUET, USING CSV or USING JSON."))
	}
	if d.Format = strings.ToLower(p.label().Name); p.accept("options") {
		d.Options = p.options()
	}
	i := slices.IndexFunc(d.Options, func(o ast.Option) bool { return strings.EqualFold(o.Key, "path") })
	if (i >= 0) == (s.Location != nil) {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "the directory must be given once: after DIRECTORY, or as the option path"))
	} else if i >= 0 {
		s.Location = new(d.Options[i].Value)
		d.Options = slices.Delete(d.Options, i, i+1)
	}
	if s.Query = p.parseQuery(); with != nil {
		s.Query = &ast.Query{With: with, Body: s.Query}
	}
	return s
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

func (p *parser) copyInto() *ast.CopyInto {
	s := &ast.CopyInto{Table: p.objectName()}
	if p.is("(") {
		s.Columns = p.identList()
	}
	p.refuse("COPY INTO with ", "by position")
	if p.expect("from"); p.is("(") {
		pos := p.pos()
		p.loadedLocation = &s.Location
		if s.Query = bracketed(p, p.parseQuery); p.loadedLocation != nil {
			fail(pos, sqlerr.New(sqlerr.SyntaxError, "the query of COPY INTO must select FROM 'location'"))
		}
	} else {
		s.Location = p.str()
	}
	p.refuse("COPY INTO ", "with")
	p.expect("fileformat")
	if p.accept("="); p.atString() {
		s.Format = p.str()
	} else {
		s.Format = p.label().Name
	}
	for !p.done() {
		p.refuse("COPY INTO with ", "validate")
		switch chosen := s.Files != nil || s.Pattern != nil; {
		case !chosen && p.accept("files", "="):
			s.Files = bracketedList(p, p.str)
		case !chosen && p.accept("pattern", "="):
			s.Pattern = new(p.str())
		case s.FormatOptions == nil && p.accept("format_options"):
			s.FormatOptions = p.options()
		case s.CopyOptions == nil && p.accept("copy_options"):
			s.CopyOptions = p.options()
		default:
			p.unexpected()
		}
	}
	return s
}

// loadedFiles lowers the 'location' in the query of COPY INTO.
func (l *lowerer) loadedFiles() ast.TableExpr {
	table := &ast.TableName{Name: ast.Name{{Pos: l.pos()}}, Loading: true}
	*l.loadedLocation, l.loadedLocation = l.str(), nil
	l.mark(&marker{table: table})
	table.Alias = l.tableAlias()
	return table
}
