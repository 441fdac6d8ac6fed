package parser

import (
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (p *parser) createTrigger(orReplace bool) *ast.CreateTrigger {
	s := &ast.CreateTrigger{OrReplace: orReplace}
	if s.Constraint = p.accept("constraint"); s.Constraint && orReplace {
		p.unsupported("CREATE OR REPLACE CONSTRAINT TRIGGER")
	}
	p.expect("trigger")
	switch s.Name = p.label(); {
	case !s.Constraint && p.accept("before"):
		s.Time = ast.Before
	case !s.Constraint && p.accept("instead", "of"):
		s.Time = ast.InsteadOf
	default:
		p.expect("after")
		s.Time = ast.After
	}
	for p.triggerEvent(s); p.accept("or"); {
		p.triggerEvent(s)
	}
	p.expect("on")
	if s.Table = p.objectName(); s.Constraint {
		p.refuse("a constraint trigger with ", "from")
		for more := true; more; {
			more = p.timing(&s.Timing)
		}
		p.expect("for", "each", "row")
		s.EachRow = true
	} else {
		p.transitionTables(s)
		if p.accept("for") {
			p.accept("each")
			s.EachRow = p.expectAny("row", "statement") == "row"
		}
	}
	if p.accept("when") {
		s.When, s.WhenText = p.written(p.bracketedExpr)
	}
	p.expect("execute")
	p.expectAny("function", "procedure")
	s.Function = p.name()
	p.inside("(", func() {
		if !p.done() {
			s.Args = listOf(p, p.triggerArgument)
		}
	})
	return s
}

func (p *parser) triggerEvent(s *ast.CreateTrigger) {
	pos := p.pos()
	event := map[string]ast.Events{
		"insert": ast.OnInsert, "delete": ast.OnDelete, "update": ast.OnUpdate, "truncate": ast.OnTruncate,
	}[p.expectAny("insert", "delete", "update", "truncate")]
	if s.Events&event != 0 {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "duplicate trigger events specified"))
	}
	if s.Events |= event; event == ast.OnUpdate && p.accept("of") {
		s.Columns = listOf(p, p.ident)
	}
}

func (p *parser) transitionTables(s *ast.CreateTrigger) {
	for more := p.accept("referencing"); more; more = p.isAny("old", "new") {
		pos, which, name := p.pos(), p.expectAny("old", "new"), &s.NewTable
		if which == "old" {
			name = &s.OldTable
		}
		if p.is("row") {
			p.unsupported("naming a row in REFERENCING")
		}
		if p.expect("table"); *name != "" {
			fail(pos, sqlerr.New(sqlerr.InvalidObjectDefinition, "%s TABLE cannot be specified multiple times", strings.ToUpper(which)))
		}
		p.accept("as")
		*name = p.ident().Name
	}
}

func (p *parser) triggerArgument() string {
	if kind := p.peek().kind; kind == stringToken || kind == numberToken {
		return p.next().text
	}
	return p.label().Name
}

// changeTrigger reads what follows DROP TRIGGER, ALTER TRIGGER or COMMENT ON TRIGGER.
func (p *parser) changeTrigger(tag string) *ast.ChangeTrigger {
	s := &ast.ChangeTrigger{Tag: tag, IfExists: tag == "DROP TRIGGER" && p.ifExists(), Name: p.label()}
	p.expect("on")
	switch s.Table = p.objectName(); tag {
	case "DROP TRIGGER":
		p.cascade()
	case "ALTER TRIGGER":
		p.refuse("ALTER TRIGGER ... ", "depends on", "no depends")
		p.expect("rename", "to")
		s.To = new(p.label())
	default:
		s.Comment = new("")
		if p.expect("is"); !p.accept("null") {
			*s.Comment = p.str()
		}
	}
	return s
}

// switchTriggers reads ENABLE or DISABLE TRIGGER, or returns nil.
func (p *parser) switchTriggers() ast.AlterAction {
	action := &ast.SwitchTriggers{}
	switch {
	case p.accept("disable", "trigger"):
		action.Enabled = ast.Disabled
	case p.accept("enable", "trigger"):
		action.Enabled = ast.EnabledOrigin
	case p.accept("enable", "replica", "trigger"):
		return &ast.SwitchTriggers{Enabled: ast.EnabledReplica, Name: new(p.ident())}
	case p.accept("enable", "always", "trigger"):
		return &ast.SwitchTriggers{Enabled: ast.EnabledAlways, Name: new(p.ident())}
	default:
		return nil
	}
	if action.All = p.accept("all"); !action.All && !p.accept("user") {
		action.Name = new(p.label())
	}
	return action
}

// checkOption takes WITH CHECK OPTION off the end of the statement, where the query would stumble over it.
func (p *parser) checkOption(s *ast.CreateView) (length int) {
	rest := p.frame
	defer func() { p.frame = rest }()
	for _, phrase := range [][]string{{"with", "check", "option"}, {"with", "cascaded", "check", "option"}, {"with", "local", "check", "option"}} {
		if p.at = max(rest.at, len(p.tokens)-len(phrase)); p.is(phrase...) {
			s.Options = append(s.Options, ast.Option{Pos: p.pos(), Key: "check_option", Value: strings.Replace(phrase[1], "check", "cascaded", 1)})
			return len(phrase)
		}
	}
	return 0
}
