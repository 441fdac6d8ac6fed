package parser

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (p *parser) explain() *ast.Explain {
	p.expect("explain")
	s := &ast.Explain{ExplainOptions: ast.ExplainOptions{Costs: true}}
	if p.is("(") && !p.peek().isQuery {
		p.explainOptions(&s.ExplainOptions)
	} else {
		s.Analyze = p.acceptAny("analyze", "analyse")
		p.refuse("EXPLAIN ", "codegen")
		s.Verbose = p.acceptAny("verbose", "extended", "formatted")
		p.accept("cost")
		s.Timing, s.Summary = s.Analyze, s.Analyze
	}
	if p.is("explain") {
		p.unexpected()
	}
	s.Statement = p.statement()
	return s
}

func (p *parser) explainOptions(o *ast.ExplainOptions) {
	var settings, wal bool // no setting steers the planner, and there is no write-ahead log
	flags := map[string]*bool{
		"analyze": &o.Analyze, "analyse": &o.Analyze, "verbose": &o.Verbose, "costs": &o.Costs, "timing": &o.Timing,
		"summary": &o.Summary, "buffers": &o.Buffers, "settings": &settings, "wal": &wal,
	}
	given := map[*bool]bool{}
	p.utilityOptions(func(name *token, value string) {
		switch flag := flags[name.key]; {
		case name.key == "format":
			o.JSON = p.explainsInJSON(name, value)
		case flag == nil:
			fail(name.pos(), sqlerr.New(sqlerr.SyntaxError, "unrecognized EXPLAIN option %q", name.key))
		case value == "" || value == "true" || value == "on" || value == "1":
			*flag, given[flag] = true, true
		case value == "false" || value == "off" || value == "0":
			*flag, given[flag] = false, true
		default:
			fail(name.pos(), sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value", name.key))
		}
	})
	if (o.Timing || wal) && !o.Analyze {
		fail(p.pos(), sqlerr.New(sqlerr.InvalidParameterValue, "the EXPLAIN options TIMING and WAL require ANALYZE"))
	}
	for _, flag := range []*bool{&o.Timing, &o.Summary} {
		if !given[flag] {
			*flag = o.Analyze
		}
	}
}

func (p *parser) explainsInJSON(option *token, format string) bool {
	switch format {
	case "text", "json":
	case "xml", "yaml":
		p.unsupported("the EXPLAIN format %s", format)
	case "":
		fail(option.pos(), sqlerr.New(sqlerr.SyntaxError, "format requires a parameter"))
	default:
		fail(option.pos(), sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized value for EXPLAIN option "format": %q`, format))
	}
	return format == "json"
}
