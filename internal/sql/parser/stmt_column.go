package parser

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

var serialTypes = map[string]types.Kind{
	"smallserial": types.SmallInt, "serial2": types.SmallInt, "serial": types.Int, "serial4": types.Int,
	"bigserial": types.BigInt, "serial8": types.BigInt,
}

// bytewiseCollations are the names for the one order that strings have here.
var bytewiseCollations = words(`default c posix ucs_basic utf8_binary`)

// columnName reads the name that a column is given. Spark reserves no word there.
func (p *parser) columnName() ast.Ident {
	if p.dialect == ast.Spark {
		return p.label()
	}
	return p.ident()
}

// columnDef reads what follows a column's name, and adds the constraints written on it to a list.
func (p *parser) columnDef(name ast.Ident, constraints *[]ast.Constraint) ast.ColumnDef {
	c := ast.ColumnDef{Name: name}
	if kind, ok := serialTypes[p.peek().key]; ok {
		p.at++
		c.Type, c.NotNull, c.Identity = types.Of(kind), true, &ast.Identity{Serial: true}
	} else if p.is("generated", "always") {
		p.unsupported("a generated column without a type")
	} else {
		c.Type, c.SecondDigits = p.columnType()
	}
	var nullable bool
	for {
		constraint := ast.Constraint{Pos: p.pos()}
		if p.accept("constraint") {
			constraint.Name = new(p.ident())
		}
		switch {
		case p.accept("null"):
			nullable = true
		case p.isAny("check", "primary", "unique", "references", "foreign"):
			constraint.Columns = []ast.Ident{name}
			p.constraint(&constraint)
			*constraints = append(*constraints, constraint)
		case p.columnOption(&c):
		case constraint.Name != nil:
			p.unexpected()
		default:
			return c
		}
		if nullable && (c.NotNull || c.Identity != nil) {
			fail(constraint.Pos, sqlerr.New(sqlerr.SyntaxError, `conflicting NULL/NOT NULL declarations for column "%s"`, name.Name))
		}
	}
}

func (p *parser) columnOption(c *ast.ColumnDef) bool {
	if p.isAny("default", "generated") && (c.Default != nil || c.Generated != nil || c.Identity != nil) {
		fail(p.pos(), sqlerr.New(sqlerr.SyntaxError,
			`column "%s" can have only one of a default, a generation expression and an identity`, c.Name.Name))
	}
	switch {
	case p.accept("not", "null"):
		c.NotNull = true
	case c.Comment == nil && p.accept("comment"):
		c.Comment = new(p.str())
	case p.accept("default"):
		c.Default, c.Text = p.written(p.constantExpr)
	case p.accept("generated"):
		p.generated(c)
	case p.accept("collate"):
		c.Collation = p.collation()
	case c.Mask == nil && p.accept("mask"):
		c.Mask = p.mask(ast.Name{c.Name})
	default:
		p.refuse("the column option ", "compression", "storage")
		return false
	}
	return true
}

// collation returns PostgreSQL's name for one, or nothing for the default.
func (p *parser) collation() string {
	name := p.name().Last()
	if !bytewiseCollations.has(fold(name.Name)) {
		fail(name.Pos, sqlerr.Unsupported(`the collation "%s"`, name.Name))
	}
	return map[string]string{"c": "C", "posix": "POSIX", "ucs_basic": "ucs_basic"}[fold(name.Name)]
}

func (p *parser) bracketedExpr() ast.Expr { return bracketed(p, p.parseExpr) }

// written reads an expression, and returns its text too, without any brackets around the whole.
func (p *parser) written(read func() ast.Expr) (ast.Expr, string) {
	first := p.at
	e := read()
	tokens := p.tokens[first:p.at]
	for len(tokens) == 1 && tokens[0].key == "(" && len(tokens[0].inner) > 0 {
		tokens = tokens[0].inner
	}
	return e, p.text[tokens[0].start:tokens[len(tokens)-1].end]
}

func (p *parser) generated(c *ast.ColumnDef) {
	always := p.always()
	if p.expect("as"); always && p.is("(") {
		c.Generated, c.Text = p.written(p.bracketedExpr)
		p.refuse("a generated column that is ", "virtual")
		p.beyondPostgres = !p.accept("stored") || p.beyondPostgres
		return
	}
	c.Identity = p.identity(always)
}

func (p *parser) atConstraint() bool {
	return p.is("constraint") || p.is("check", "(") || p.is("primary", "key") || p.is("foreign", "key") ||
		p.is("unique", "(") || p.is("unique", "nulls") || p.is("unique", "using", "index") || p.is("exclude", "using") || p.is("exclude", "(")
}

func (p *parser) tableConstraint() ast.Constraint {
	c := ast.Constraint{Pos: p.pos()}
	if p.accept("constraint") {
		c.Name = new(p.ident())
	}
	p.refuse("the constraint ", "exclude")
	p.constraint(&c)
	return c
}

// constraint reads a constraint after its name. One that is written on a column comes with Columns set.
func (p *parser) constraint(c *ast.Constraint) {
	columns := func() {
		if c.Columns == nil && c.Kind != ast.Check && p.accept("using", "index") {
			c.Index = new(p.ident())
		} else if c.Columns == nil {
			c.Columns = p.identList()
		}
	}
	switch {
	case p.accept("check"):
		c.Kind = ast.Check
		c.Check, c.Text = p.written(p.bracketedExpr)
	case p.accept("primary"):
		p.expect("key")
		c.Kind = ast.PrimaryKey
		columns()
	case p.accept("unique"):
		c.Kind, c.NullsNotDistinct = ast.Unique, p.nullsNotDistinct()
		columns()
	default:
		if c.Columns == nil || p.is("foreign") {
			p.expect("foreign", "key")
		}
		columns()
		p.expect("references")
		c.Kind, c.References = ast.ForeignKey, p.objectName()
		if p.is("(") {
			c.RefColumns = p.identList()
		}
	}
	p.constraintOptions(c)
}

func (p *parser) constraintOptions(c *ast.Constraint) {
	for isKey := c.Kind == ast.PrimaryKey || c.Kind == ast.Unique; ; {
		switch pos := p.pos(); {
		case p.accept("not", "enforced"):
			c.NotEnforced = true
		case p.accept("enforced"):
			c.Enforced = true
		case p.accept("not", "valid"), p.accept("enable", "novalidate"):
			c.NotValid = true
		case p.acceptAny("rely", "norely"):
			p.beyondPostgres = true
		case p.timing(&c.Timing):
			if c.Kind == ast.Check && c.Deferrable {
				fail(pos, sqlerr.New(sqlerr.FeatureNotSupported, "CHECK constraints cannot be marked DEFERRABLE"))
			}
		case isKey && p.accept("include"):
			c.Include = p.identList()
		case isKey && p.ahead(1).key == "(" && p.accept("with"): // how full the pages of its index are
			p.options()
		case p.accept("no", "inherit"), isKey && p.accept("using", "index", "tablespace", "pg_default"):
		case c.Kind == ast.ForeignKey && p.foreignKeyOption(c):
		default:
			p.refuse("a key with ", "using index")
			return
		}
	}
}

// timing reads one of the clauses that say when a constraint is checked, if one is next.
func (p *parser) timing(t *ast.Timing) bool {
	switch pos := p.pos(); {
	case p.accept("deferrable"):
		t.Deferrable = true
	case p.accept("initially", "deferred"):
		t.Deferrable, t.Deferred = true, true
	case p.accept("not", "deferrable"):
		if t.Deferred || p.is("initially", "deferred") {
			fail(pos, sqlerr.New(sqlerr.SyntaxError, "constraint declared INITIALLY DEFERRED must be DEFERRABLE"))
		}
	default:
		return p.accept("initially", "immediate")
	}
	return true
}

func (p *parser) foreignKeyOption(c *ast.Constraint) bool {
	switch p.refuse("", "match partial"); {
	case p.accept("match"):
		c.MatchFull = p.expectAny("full", "simple") == "full"
	case p.accept("on", "delete"):
		if c.OnDelete = p.keyAction(); p.is("(") && (c.OnDelete == ast.KeySetNull || c.OnDelete == ast.KeySetDefault) {
			c.SetColumns = p.identList()
		}
	case p.accept("on", "update"):
		c.OnUpdate = p.keyAction()
	default:
		return false
	}
	return true
}

func (p *parser) keyAction() ast.KeyAction {
	switch {
	case p.accept("no", "action"):
		return ""
	case p.accept("set", "null"):
		return ast.KeySetNull
	case p.accept("set", "default"):
		return ast.KeySetDefault
	case p.accept("restrict"):
		return ast.KeyRestrict
	}
	p.expect("cascade")
	return ast.KeyCascade
}
