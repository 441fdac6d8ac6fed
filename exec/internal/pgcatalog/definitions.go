package pgcatalog

import (
	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
)

func (c *constraint) condition(pretty bool) string {
	text := c.of.spell(c.check)
	return either(pretty, text, "("+text+")").text
}

func (r *relation) spell(rule table.Written) string {
	text := r.s.ex.Env().SpellRule(r.s.ctx, rule, r.read().metadata)
	if rule.Sequences != nil {
		text = r.s.ex.Names.SpellSequences(text, func(o *catalog.Object) string { return r.s.className(oid(o.ID)) })
	}
	return text
}

func (c *column) expression() cell {
	switch {
	case !c.hasDefault():
		return null
	case c.sequence != nil:
		return text("nextval(" + resolve.QuoteText(c.sequence.qualified(), ast.Postgres) + "::regclass)")
	}
	return text(c.of.spell(c.rule))
}

func (t *pgType) domainDefault() cell { return optional(t.object.Type.Default) }

func (t *pgType) domainCondition(check catalog.DomainCheck, pretty bool) string {
	return either(pretty, check.Condition, "("+check.Condition+")").text
}

func (r *relation) viewDefinition() cell {
	if !r.isView() {
		return null
	}
	return text(" " + r.object.View.SQL + ";")
}
