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
		c.Type, c.NotNull, c.Identity = types.Of(kind), true, &ast.Identity{Serial: true, Step: 1}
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
		if name := p.name().Last(); !bytewiseCollations.has(fold(name.Name)) {
			fail(name.Pos, sqlerr.Unsupported(`the collation "%s"`, name.Name))
		}
	default:
		p.refuse("the column option ", "mask", "compression", "storage")
		return false
	}
	return true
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
	always := !p.accept("by", "default")
	if always {
		p.expect("always")
	}
	if p.expect("as"); always && p.is("(") {
		c.Generated, c.Text = p.written(p.bracketedExpr)
		p.refuse("a generated column that is ", "virtual")
		p.beyondPostgres = !p.accept("stored") || p.beyondPostgres
		return
	}
	p.expect("identity")
	c.Identity = &ast.Identity{Always: always, Step: 1}
	if p.is("(") {
		p.inside("(", func() {
			for !p.done() {
				p.identityOption(c.Identity)
				p.accept(",")
			}
		})
	}
}

func (p *parser) identityOption(identity *ast.Identity) {
	switch pos := p.pos(); {
	case p.accept("start"):
		p.accept("with")
		identity.Start = new(p.integer())
	case p.accept("increment"):
		p.accept("by")
		if identity.Step = p.integer(); identity.Step == 0 {
			fail(pos, sqlerr.New(sqlerr.InvalidParameterValue, "INCREMENT must not be zero"))
		}
	case p.accept("cache"): // it allows gaps, which are allowed anyway
		p.integer()
	default:
		p.refuse("the identity option ", "minvalue", "maxvalue", "cycle", "sequence name")
		p.expect("no")
		p.expectAny("minvalue", "maxvalue", "cycle")
	}
}

func (p *parser) atConstraint() bool {
	return p.is("constraint") || p.is("check", "(") || p.is("primary", "key") || p.is("foreign", "key") ||
		p.is("unique", "(") || p.is("unique", "nulls") || p.is("exclude", "using") || p.is("exclude", "(")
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
		if c.Columns == nil {
			p.refuse("a key with ", "using index")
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
	var deferred ast.Pos
	for {
		switch pos := p.pos(); {
		case p.accept("not", "enforced"):
			c.NotEnforced = true
		case p.accept("not", "valid"), p.accept("enable", "novalidate"):
			c.NotValid = true
		case p.accept("initially", "deferred"):
			deferred = pos
		case p.acceptAny("rely", "norely"):
			p.beyondPostgres = true
		case p.acceptAny("enforced", "deferrable"), p.accept("not", "deferrable"),
			p.accept("initially", "immediate"), p.accept("no", "inherit"):
		case c.Kind == ast.ForeignKey && p.foreignKeyOption(c):
		case deferred != 0 && c.Kind != ast.ForeignKey && !c.NotEnforced:
			fail(deferred, sqlerr.Unsupported("a deferred constraint"))
		default:
			p.refuse("a key with ", "include", "using index")
			return
		}
	}
}

// foreignKeyOption reads a rule for enforcing a foreign key; the statement warns that none is enforced.
func (p *parser) foreignKeyOption(c *ast.Constraint) bool {
	switch {
	case p.accept("match"):
		p.expectAny("full", "simple")
	case p.accept("on", "delete"):
		c.OnDelete = p.keyAction()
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
