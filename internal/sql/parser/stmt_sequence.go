package parser

import (
	"cmp"
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (p *parser) createSequence(temporary bool) *ast.CreateSequence {
	return &ast.CreateSequence{Temporary: temporary, IfNotExists: p.ifNotExists(), Sequence: p.objectName(), SequenceOptions: p.sequenceOptions()}
}

// sequenceOptions reads options up to the end.
func (p *parser) sequenceOptions() ast.SequenceOptions {
	o := ast.SequenceOptions{Pos: p.pos()}
	for !p.done() {
		p.sequenceOption(&o)
		p.accept(",")
	}
	return o
}

func (p *parser) sequenceOption(o *ast.SequenceOptions) {
	pos := p.pos()
	none := p.accept("no")
	if none && !p.isAny("minvalue", "maxvalue", "cycle") {
		p.unexpected()
	}
	bound := func(absent bool) *ast.Limit {
		if absent {
			return &ast.Limit{Default: true}
		}
		return &ast.Limit{Value: p.integer()}
	}
	switch {
	case p.accept("as"):
		setOnce(pos, &o.As, new(p.dataType(inColumn)))
	case p.accept("start"):
		p.accept("with")
		setOnce(pos, &o.Start, new(p.integer()))
	case p.accept("restart"):
		setOnce(pos, &o.Restart, bound(!p.accept("with") && !p.atNumber()))
	case p.accept("increment"):
		p.accept("by")
		if setOnce(pos, &o.Step, new(p.integer())); *o.Step == 0 {
			fail(pos, sqlerr.New(sqlerr.InvalidParameterValue, "INCREMENT must not be zero"))
		}
	case p.accept("cache"):
		setOnce(pos, &o.Cache, new(p.integer()))
	case p.accept("minvalue"):
		setOnce(pos, &o.Min, bound(none))
	case p.accept("maxvalue"):
		setOnce(pos, &o.Max, bound(none))
	case p.accept("cycle"):
		setOnce(pos, &o.Cycle, new(!none))
	case p.accept("owned", "by", "none"):
		setOnce(pos, &o.OwnedBy, &ast.Name{})
	case p.accept("owned", "by"):
		setOnce(pos, &o.OwnedBy, new(p.name()))
	case p.accept("sequence", "name"):
		o.Name = p.name()
	default:
		p.expectAny("logged", "unlogged") // which only gives up durability for speed
	}
}

func setOnce[T any](pos ast.Pos, option **T, value *T) {
	if *option != nil {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options"))
	}
	*option = value
}

// identity reads what follows AS in the definition of an identity column.
func (p *parser) identity(always bool) *ast.Identity {
	p.expect("identity")
	id := &ast.Identity{Always: always}
	if p.is("(") {
		id.SequenceOptions = bracketed(p, p.sequenceOptions)
	}
	return id
}

// always reads ALWAYS or BY DEFAULT.
func (p *parser) always() bool {
	if p.accept("by", "default") {
		return false
	}
	p.expect("always")
	return true
}

// identityChange reads one of the changes of ALTER COLUMN that concern an identity, if one is next.
func (p *parser) identityChange(c *ast.AlterColumn) bool {
	switch next := p.ahead(1).key; {
	case p.accept("add", "generated"):
		always := p.always()
		p.expect("as")
		c.AddIdentity = p.identity(always)
	case p.accept("drop", "identity"):
		c.DropIdentity, c.IfExists = true, p.ifExists()
	case p.accept("set", "generated"):
		c.Always = new(p.always())
	case p.is("restart"), slices.Contains([]string{"start", "increment", "cache", "minvalue", "maxvalue", "cycle", "no"}, next) && p.accept("set"):
		c.Sequence = cmp.Or(c.Sequence, &ast.SequenceOptions{Pos: p.pos()})
		p.sequenceOption(c.Sequence)
	case p.accept("sync", "identity"):
		c.SyncIdentity = true
	default:
		return false
	}
	return true
}
