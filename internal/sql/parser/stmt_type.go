package parser

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func (p *parser) compositeField() ast.CompositeField {
	f := ast.CompositeField{Name: p.ident()}
	first := p.peek()
	t, digits := p.columnType()
	if digits != nil && *digits < types.SecondDigits {
		p.unsupported("a field that rounds its seconds")
	}
	if f.Type, f.Text = t, p.textFrom(first); p.accept("collate") {
		p.collation()
	}
	return f
}

func (p *parser) createType() ast.Statement {
	s := &ast.CreateEnum{Name: p.objectName()}
	if p.is("as", "(") && len(p.ahead(1).inner) > 0 {
		p.next()
		return &ast.CreateComposite{Name: s.Name, Fields: bracketedList(p, p.compositeField)}
	} else if !p.accept("as", "enum") {
		p.unsupported("CREATE TYPE of anything but an enum or a composite with fields")
	}
	p.inside("(", func() {
		if !p.done() {
			s.Labels = listOf(p, p.str)
		}
	})
	return s
}

func (p *parser) alterEnum(name ast.Name) *ast.AlterEnum {
	s := &ast.AlterEnum{Name: name}
	if p.accept("rename", "value") {
		s.Label = p.str()
		p.expect("to")
		s.To = new(p.str())
		return s
	}
	p.refuse("ALTER TYPE ... ", "add attribute", "drop attribute", "alter attribute", "rename attribute", "set")
	p.expect("add", "value")
	if s.IfNotExists, s.Label = p.ifNotExists(), p.str(); p.accept("before") {
		s.Before = new(p.str())
	} else if p.accept("after") {
		s.After = new(p.str())
	}
	return s
}

func (p *parser) createDomain() *ast.CreateDomain {
	s := &ast.CreateDomain{Name: p.objectName()}
	p.accept("as")
	pos, first, start := p.pos(), p.peek(), p.at
	p.columnType()
	s.Base, p.at = p.textFrom(first), start
	s.Value = p.columnDef(s.Name.Last(), &s.Checks)
	if v := s.Value; v.Identity != nil || v.Generated != nil || v.Comment != nil || v.Mask != nil {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "a domain can have only a type, a default and constraints"))
	}
	return s
}

func (p *parser) alterDomain(name ast.Name) *ast.AlterDomain {
	column := &ast.AlterColumn{}
	if (p.is("set") || p.is("drop")) && (p.ahead(1).key == "default" || p.ahead(1).key == "not") && p.columnChange(column) {
		return &ast.AlterDomain{Name: name, Action: column}
	}
	action := p.constraintAction()
	if action == nil {
		p.unexpected()
	}
	return &ast.AlterDomain{Name: name, Action: action}
}

func (p *parser) createExtension() *ast.CreateExtension {
	s := &ast.CreateExtension{IfNotExists: p.ifNotExists(), Name: p.ident()}
	for p.accept("with"); !p.done(); {
		if p.refuse("CREATE EXTENSION with ", "version"); !p.accept("cascade") { // none needs another
			p.expect("schema")
			s.Schema = p.name()
		}
	}
	return s
}
