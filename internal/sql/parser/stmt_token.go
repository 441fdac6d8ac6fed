package parser

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

const tokenSyntax = "Write CREATE TOKEN name [FOR user] [VALID FOR '30 days' | VALID UNTIL 'time'], DROP TOKEN [IF EXISTS] name [FOR user], or SHOW TOKENS [FOR user]."

// needInToken never quotes the statement, in which someone may have put the secret for the name.
func (p *parser) needInToken(holds bool) {
	if !holds {
		fail(p.pos(), sqlerr.New(sqlerr.SyntaxError, "syntax error in a statement about a token").WithHint(tokenSyntax))
	}
}

func (p *parser) tokenName() (name, role ast.Ident) {
	p.needInToken(p.peek().isName() && !p.is("for") && !p.is("valid", "for") && !p.is("valid", "until"))
	if name = p.role(); p.accept("for") {
		role = p.tokenRole()
	}
	return name, role
}

func (p *parser) tokenRole() ast.Ident {
	if p.ahead(1).isName() && p.ahead(1).key != "valid" {
		p.acceptAny("user", "role")
	}
	return p.role()
}

func (p *parser) createToken() *ast.CreateToken {
	s := &ast.CreateToken{}
	s.Name, s.Role = p.tokenName()
	if p.accept("valid", "for") {
		p.accept("interval")
		p.needInToken(p.atString())
		s.ValidFor = new(p.str())
	} else if p.accept("valid", "until") {
		p.needInToken(p.atString())
		s.ValidUntil = new(p.str())
	}
	p.needInToken(p.done())
	return s
}

func (p *parser) dropToken() *ast.DropToken {
	s := &ast.DropToken{IfExists: p.ifExists()}
	s.Name, s.Role = p.tokenName()
	p.needInToken(p.done())
	return s
}

func (p *parser) showTokens() *ast.ShowTokens {
	s := &ast.ShowTokens{}
	if p.accept("for") {
		s.Role = new(p.tokenRole())
	}
	p.needInToken(p.done())
	return s
}
