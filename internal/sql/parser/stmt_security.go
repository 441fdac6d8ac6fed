package parser

import (
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// policyOn reads the name of a policy and its table.
func (p *parser) policyOn() *ast.Policy {
	s := &ast.Policy{Name: p.ident()}
	p.expect("on")
	s.Table = p.objectName()
	return s
}

func (p *parser) createPolicy() *ast.Policy {
	s := p.policyOn()
	p.refuse("CREATE POLICY with ", "row filter", "column mask", "comment")
	if p.accept("as") {
		s.Restrictive = p.expectAny("permissive", "restrictive") == "restrictive"
	}
	if s.Command = "ALL"; p.accept("for") {
		s.Command = strings.ToUpper(p.expectAny("all", "select", "insert", "update", "delete"))
	}
	return p.policyClauses(s)
}

func (p *parser) alterPolicy() *ast.Policy {
	s := p.policyOn()
	if s.Alter = true; p.accept("rename", "to") {
		s.RenameTo = new(p.ident())
		return s
	}
	return p.policyClauses(s)
}

func (p *parser) policyClauses(s *ast.Policy) *ast.Policy {
	if p.accept("to") {
		s.Roles = listOf(p, p.role)
	}
	condition := func() string {
		return bracketed(p, func() string {
			first := p.peek()
			p.parseExpr()
			return p.textFrom(first)
		})
	}
	if p.accept("using") {
		s.Using = condition()
	}
	if p.accept("with", "check") {
		s.Check = condition()
	}
	return s
}

func (p *parser) dropPolicy() *ast.DropPolicy {
	ifExists, on := p.ifExists(), p.policyOn()
	p.cascade() // nothing depends on a policy
	return &ast.DropPolicy{Name: on.Name, Table: on.Table, IfExists: ifExists}
}

func (p *parser) commentOnPolicy() *ast.Policy {
	s := p.policyOn()
	s.Alter, s.Comment = true, new("")
	if p.expect("is"); !p.accept("null") {
		s.Comment = new(p.str())
	}
	return s
}

// securityAction reads an action of ALTER TABLE on its row security, or returns nil.
func (p *parser) securityAction() ast.AlterAction {
	switch {
	case p.accept("enable", "row", "level", "security"):
		return &ast.SwitchRowSecurity{On: true}
	case p.accept("disable", "row", "level", "security"):
		return &ast.SwitchRowSecurity{}
	case p.accept("force", "row", "level", "security"):
		return &ast.SwitchRowSecurity{Force: true, On: true}
	case p.accept("no", "force", "row", "level", "security"):
		return &ast.SwitchRowSecurity{Force: true}
	case p.accept("set", "row", "filter"):
		return p.rowFilter()
	case p.accept("drop", "row", "filter"):
		return &ast.SetFilter{}
	}
	return nil
}

// rowFilter reads what follows ROW FILTER.
func (p *parser) rowFilter() *ast.SetFilter {
	function := p.functionText()
	p.expect("on")
	return &ast.SetFilter{Call: function + "(" + strings.Join(p.argumentTexts(), ", ") + ")"}
}

// mask reads what follows MASK.
func (p *parser) mask(column ast.Name) *ast.SetFilter {
	function, args := p.functionText(), []string{quoteAll(p.dialect, ".", column.Parts()...)}
	if p.accept("using", "columns") {
		args = append(args, p.argumentTexts()...)
	}
	return &ast.SetFilter{Column: column, Call: function + "(" + strings.Join(args, ", ") + ")"}
}

func (p *parser) functionText() string {
	first := p.peek()
	p.name()
	return p.textFrom(first)
}

func (p *parser) argumentTexts() (texts []string) {
	p.inside("(", func() {
		if !p.done() {
			texts = listOf(p, func() string {
				_, text := p.written(p.parseExpr)
				return text
			})
		}
	})
	return texts
}

// viewOptions reads (name [= value], ...). A name alone has the given value.
func (p *parser) viewOptions(bare string) []ast.Option {
	return bracketedList(p, func() ast.Option {
		option := ast.Option{Pos: p.pos(), Key: fold(p.optionKey()), Value: bare}
		if pos := p.pos(); p.accept("=") {
			if option.Value = fold(p.next().text); bare == "" || option.Value == "" {
				fail(pos, sqlerr.New(sqlerr.SyntaxError, "SET takes a value for option %s, and RESET none", option.Key))
			}
		}
		return option
	})
}

// Layout is where the names in an expression are.
type Layout struct {
	// Ends has the offset after each token, by its position.
	Ends map[ast.Pos]int
	// Functions has the names before brackets, and Types those in casts.
	Functions, Types []ast.Name
}

// LayOut returns the layout of an expression.
func LayOut(text string, dialect ast.Dialect) (Layout, error) {
	return run(text, dialect, MaxNesting, func(p *parser) Layout {
		layout := Layout{Ends: map[ast.Pos]int{}}
		noteEnds(p.tokens, layout.Ends)
		eachToken(p.tokens, func(tokens []token, i int) {
			before := ""
			if i > 0 {
				before = tokens[i-1].key
			}
			if !tokens[i].isName() || before == "." {
				return
			}
			name := ast.Name{{Pos: tokens[i].pos(), Name: tokens[i].text}}
			for ; i+2 < len(tokens) && tokens[i+1].key == "." && tokens[i+2].isName(); i += 2 {
				name = append(name, ast.Ident{Pos: tokens[i+2].pos(), Name: tokens[i+2].text})
			}
			if before == "::" {
				layout.Types = append(layout.Types, name)
			} else if i+1 < len(tokens) && tokens[i+1].key == "(" {
				layout.Functions = append(layout.Functions, name)
			}
		})
		p.at = len(p.tokens)
		return layout
	})
}

// QuoteIn spells a dotted name in a dialect.
func QuoteIn(dialect ast.Dialect, parts ...string) string { return quoteAll(dialect, ".", parts...) }

// SplitCall returns the texts of a call's function and arguments.
func SplitCall(text string, dialect ast.Dialect) (function string, args []string, err error) {
	args, err = run(text, dialect, MaxNesting, func(p *parser) []string {
		function = p.functionText()
		return p.argumentTexts()
	})
	return function, args, err
}
