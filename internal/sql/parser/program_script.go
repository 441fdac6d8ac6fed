package parser

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// ParseScript reads a body that is one of Databricks' BEGIN ... END.
func ParseScript(text string, h Heading) (*ast.Program, error) {
	return run(text, h.Dialect, MaxNesting, func(p *parser) *ast.Program {
		program := p.script(h)
		p.accept(";")
		return program
	})
}

// atScript tells the BEGIN of a script from that of a transaction.
func (p *parser) atScript() bool {
	if p.peek().isName() && p.ahead(1).key == ":" {
		return p.ahead(2).key == "begin"
	}
	next := p.ahead(1)
	return p.is("begin") && (next.isName() && !transactionWords.has(next.key) || next.isQuery || p.is("begin", "not", "atomic"))
}

var transactionWords = words(`work transaction isolation read not deferrable`)

func (p *parser) scriptOrStatement() ast.Statement {
	if p.atScript() {
		return &ast.Do{Program: p.script(Heading{})}
	}
	return p.oneStatement()
}

func (p *parser) script(h Heading) *ast.Program {
	r := p.newProgram(h)
	r.result.Script, r.result.Commits, r.conflict, r.counted = true, true, ast.ColumnWins, p.peek().start
	name := r.scriptLabel()
	r.result.Atomic = r.is("begin", "atomic")
	r.result.Body = r.compound(name)
	return r.result
}

func (r *programReader) scriptLabel() (name string) {
	if r.peek().isName() && r.ahead(1).key == ":" {
		name = r.label().Name
		r.next()
	}
	return name
}

func (r *programReader) compound(name string) *ast.Compound {
	r.expect("begin")
	if !r.accept("not", "atomic") {
		r.accept("atomic")
	}
	b := &ast.Compound{Label: r.enter(name, false)}
	for r.scope.conditions = map[string]ast.Condition{}; r.accept("declare"); r.expect(";") {
		switch {
		case r.ahead(1).key == "handler":
			h := ast.Handler{Continues: r.expectAny("exit", "continue") == "continue"}
			r.expect("handler", "for")
			h.Conditions = listOf(r.parser, r.scriptCondition)
			h.Steps = []ast.Step{r.step(r.scriptStatement)}
			b.Handlers = append(b.Handlers, h)
		case r.ahead(1).key == "condition":
			condition := ast.Condition{Name: strings.ToUpper(r.ident().Name), Code: sqlerr.UnhandledUserException}
			if r.next(); r.accept("for", "sqlstate") {
				condition.Code = r.sqlState()
			}
			r.scope.conditions[condition.Name] = condition
		default:
			b.Declarations = append(b.Declarations, r.scriptVariables()...)
		}
	}
	b.Steps = r.steps("end")
	r.expect("end")
	r.endLabel()
	return b
}

func (r *programReader) scriptVariables() (steps []ast.Step) {
	if next := r.ahead(1); next.isName() && next.key != "default" && !startsType(next) {
		r.acceptAny("variable", "var")
	}
	var d ast.Declaration
	var names []ast.Ident
	step := r.step(func() (string, ast.Action) {
		names = listOf(r.parser, r.ident)
		if r.refuse("in a script, a ", "cursor"); !r.isAny("default", "=") {
			d.Type = &ast.Cast{}
			r.castType(d.Type)
		}
		if r.acceptAny("default", "=") {
			d.Default = r.value()
		}
		return "DECLARE", nil
	})
	for _, name := range names {
		_, d.Target = r.declared(name)
		step.Action = new(d)
		steps = append(steps, step)
	}
	return steps
}

func (r *programReader) scriptCondition() ast.Condition {
	switch {
	case r.accept("sqlstate"):
		return ast.Condition{Code: r.sqlState()}
	case r.accept("sqlexception"):
		return ast.Condition{}
	case r.accept("not", "found"):
		return ast.Condition{Code: sqlerr.NoData}
	}
	name := strings.ToUpper(r.name().String())
	for s := r.scope; s != nil; s = s.outer {
		if condition, ok := s.conditions[name]; ok {
			return condition
		}
	}
	return ast.Condition{Name: name}
}

func (r *programReader) scriptStatement() (string, ast.Action) {
	name := r.scriptLabel()
	word := strings.ToUpper(r.peek().key)
	switch {
	case r.is("begin"):
		return word, r.compound(name)
	case name != "", r.isAny("loop", "while", "repeat", "for"):
		return word, r.scriptLoop(name)
	case r.is("if"):
		return word, r.ifStatement()
	case r.is("case"):
		return word, r.caseStatement()
	case r.isAny("leave", "iterate"):
		return word, r.exit()
	case r.is("get"):
		return "GET DIAGNOSTICS", r.diagnostics()
	case r.accept("resignal"):
		return word, &ast.Raise{Again: true}
	case r.accept("signal"):
		return word, r.signal()
	case r.accept("execute", "immediate"):
		return "EXECUTE IMMEDIATE", r.immediate()
	case r.is("declare"):
		fail(r.pos(), sqlerr.New(sqlerr.SyntaxError, "DECLARE must come before the other statements of its BEGIN"))
	case r.is("set"):
		if s := r.scriptSet(); s != nil {
			return word, s
		}
	}
	return "SQL statement", &ast.Run{Rows: ast.Rows{Embedded: r.sql(r.until())}}
}

// scriptSet returns nil, and reads nothing, unless SET is of the script's own variables.
func (r *programReader) scriptSet() *ast.Assign {
	start := r.at
	if r.next(); r.ahead(1).key != "=" {
		r.acceptAny("var", "variable")
	}
	s, first, outer := &ast.Assign{}, r.at, r.frame
	if r.is("(") {
		r.frame = frame{tokens: r.peek().inner, closer: r.closer}
	}
	var v *programVariable
	if r.atIdent() {
		v, _ = r.find(r.name())
	}
	if r.frame, r.at = outer, first; v == nil {
		r.at = start
		return nil
	}
	if r.is("(") {
		s.Targets = bracketed(r.parser, r.targets)
		r.expect("=")
		r.inside("(", func() { s.Value = r.sql(r.until()) })
		return s
	}
	target := r.target()
	r.expect("=")
	if value := r.until(","); !r.is(",") {
		return &ast.Assign{Targets: []ast.Target{target}, Value: r.expression(value)}
	}
	r.at = first
	s.Value = r.embedded(r.until(), true, func() ast.Statement {
		values := &ast.Select{}
		r.commas(func() {
			s.Targets = append(s.Targets, r.target())
			r.expect("=")
			values.Items = append(values.Items, ast.SelectItem{Expr: r.parseExpr()})
		})
		return &ast.Query{Body: values}
	})
	return s
}

// immediate reads what follows EXECUTE IMMEDIATE. The name of each argument is that of its query's column.
func (r *programReader) immediate() *ast.Run {
	s := &ast.Run{Rows: ast.Rows{Embedded: r.value("into", "using"), Dynamic: true}}
	if r.is("into") {
		r.intoTargets(s)
	}
	if r.is("using", "(") && !r.ahead(1).isQuery && r.ahead(2).key == ";" {
		r.next()
		s.Using = bracketedList(r.parser, func() *ast.Embedded { return r.value(",") })
	} else {
		s.Using = r.using()
	}
	return s
}

func (r *programReader) signal() *ast.Raise {
	pos, s := r.pos(), &ast.Raise{Condition: r.scriptCondition()}
	if s.Code == "" {
		fail(pos, sqlerr.New(sqlerr.UndefinedObject, "condition %s is not declared", s.Name))
	}
	if r.accept("set") {
		r.refuse("SIGNAL with ", "message_arguments")
		r.expect("message_text", "=")
		s.Options = []ast.RaiseOption{{Name: "message", Value: r.value()}}
	}
	return s
}

func (r *programReader) scriptLoop(name string) *ast.Loop {
	s, kind, row := &ast.Loop{}, r.expectAny("loop", "while", "repeat", "for"), ""
	switch kind {
	case "while":
		s.While = r.value("do")
		r.expect("do")
	case "for":
		if r.ahead(1).key == "as" && !slices.Contains([]string{"select", "with"}, r.peek().key) {
			row = r.ident().Name
			r.next()
		}
		s.Rows = &ast.Rows{Embedded: r.sql(r.until("do"))}
		r.expect("do")
	}
	if s.Label = r.enter(name, true); s.Rows != nil {
		r.scope.row = r.variable(row)
		s.Targets, s.Declares = []ast.Target{{Slot: r.scope.row.slot, Name: row}}, true
	}
	if s.Steps = r.steps("until", "end"); kind == "repeat" {
		r.expect("until")
		s.Until = r.value("end")
	}
	r.expect("end", kind)
	r.endLabel()
	return s
}
