package parser

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Heading is what the body of a routine is told of its definition.
type Heading struct {
	Name    string
	Dialect ast.Dialect
	// Params has a name, which may be empty, for each parameter that the body sees.
	Params  []string
	Trigger bool
	// Set tells that it returns a set, Outputs that it has output parameters, and Void that it returns nothing.
	Set, Outputs, Void, Procedure bool
}

// programReader reads the body of a routine. It gives each variable a slot, and each name the variable that it means.
type programReader struct {
	*parser
	heading  Heading
	result   *ast.Program
	scope    *programScope
	conflict ast.Conflict
	labels   ast.Label
	// uses are those of the statement that is being read.
	uses []ast.Mention
	// line is that of the byte at counted.
	line, counted int
}

// programScope is a block or a loop.
type programScope struct {
	outer      *programScope
	name       string
	label      ast.Label
	loop       bool
	variables  []*programVariable
	conditions map[string]ast.Condition
	// row is the variable of a script's FOR, or nil.
	row *programVariable
}

type programVariable struct {
	name     string
	slot     int
	constant bool
	// cursor is set for one that is bound to a query. Its Args have no values.
	cursor *ast.Open
}

func (p *parser) newProgram(h Heading) *programReader {
	r := &programReader{parser: p, heading: h, result: &ast.Program{}, line: 1}
	r.enter(h.Name, false)
	for _, name := range h.Params {
		r.variable(name)
	}
	r.variable("")
	return r
}

// ParseStatements reads the body of a function in SQL. With returns it is the expression or the query after RETURN.
func ParseStatements(text string, h Heading, returns bool) (*ast.Program, error) {
	return run(text, h.Dialect, MaxNesting, func(p *parser) *ast.Program {
		r, block := p.newProgram(h), &ast.Compound{}
		r.conflict, r.result.Body = ast.ColumnWins, block
		for !r.done() {
			if r.accept(";") {
				continue
			}
			read := r.sql
			if returns && !startsQuery(r.tokens) || returns && r.peek().isQuery && !holdsQuery(r.tokens) {
				read = r.expression
			}
			block.Steps = append(block.Steps, ast.Step{Line: len(block.Steps) + 1, Action: &ast.Run{Rows: ast.Rows{Embedded: read(r.until())}, Discards: true}})
		}
		return r.result
	})
}

func (p *parser) do() *ast.Do {
	p.expect("do")
	var body *token
	for language := ""; !p.done() || body == nil; {
		switch {
		case language == "" && p.accept("language"):
			if language = fold(p.nameOrString().String()); language != "plpgsql" {
				p.unsupported("DO in the language %s", language)
			}
		case body == nil && p.peek().kind == stringToken:
			body = p.next()
		default:
			p.unexpected()
		}
	}
	if setsPassword.MatchString(body.text) {
		p.secrets = append(p.secrets, body)
	}
	program, err := ParsePLpgSQL(body.text, Heading{Name: "inline_code_block", Void: true})
	if failed, ok := errors.AsType[*sqlerr.Error](err); ok {
		offset := strings.Index(p.text[body.start:body.end], body.text)
		if failed.Position += body.start + offset; offset < 0 {
			failed.Position = 0
		}
		fail(body.pos(), failed)
	}
	return &ast.Do{Program: program}
}

func (p *parser) callProcedure() *ast.CallProcedure {
	p.expect("call")
	first := p.peek()
	call, ok := p.parseExpr().(*ast.Call)
	if !ok {
		p.failAt(first)
	}
	return &ast.CallProcedure{Call: call}
}

func (r *programReader) enter(name string, loop bool) ast.Label {
	r.labels++
	r.scope = &programScope{outer: r.scope, name: name, label: r.labels, loop: loop}
	return r.labels
}

func (r *programReader) leave() { r.scope = r.scope.outer }

func (r *programReader) same(a, b string) bool {
	return a == b || (r.result.Script || r.dialect == ast.Spark) && strings.EqualFold(a, b)
}

func (r *programReader) variable(name string) *programVariable {
	v := &programVariable{name: name, slot: r.result.Slots}
	r.result.Slots++
	r.scope.variables = append(r.scope.variables, v)
	return v
}

// declared is variable for a name that the user has written.
func (r *programReader) declared(name ast.Ident) (*programVariable, ast.Target) {
	if r.in(r.scope, name.Name) != nil {
		fail(name.Pos, sqlerr.New(sqlerr.SyntaxError, `duplicate declaration at or near "%s"`, name.Raw))
	}
	v := r.variable(name.Name)
	return v, ast.Target{Pos: name.Pos, Slot: v.slot, Name: name.Name}
}

func (r *programReader) in(s *programScope, name string) *programVariable {
	for _, v := range slices.Backward(s.variables) {
		if r.same(v.name, name) {
			return v
		}
	}
	return nil
}

// find returns the variable that a name starts with, or nil, and how many parts name it.
func (r *programReader) find(name ast.Name) (*programVariable, int) {
	for s := r.scope; s != nil; s = s.outer {
		if len(name) > 1 && r.same(s.name, name[0].Name) {
			if v := r.in(s, name[1].Name); v != nil {
				return v, 2
			}
		}
		if v := r.in(s, name[0].Name); v != nil {
			return v, 1
		}
	}
	return nil, 0
}

// use notes a name in a statement. r may be nil.
func (r *programReader) use(name ast.Name) *ast.Variable {
	if r == nil {
		return nil
	}
	use := ast.Mention{Target: ast.Target{Pos: name[0].Pos, Slot: -1, Name: name[0].Name}}
	v, parts := r.find(name)
	for s := r.scope; s != nil && parts < 2 && r.in(s, use.Name) == nil; s = s.outer {
		if s.row != nil {
			use.Rows = append(use.Rows, s.row.slot)
		}
	}
	switch {
	case v == nil && use.Rows == nil:
		return nil
	case v == nil:
		parts = 1
	case len(name) > parts:
		use.Slot, use.Name, use.Fields, use.Rows = v.slot, v.name, []string{name[parts].Name}, nil
		parts++
	default:
		use.Slot = v.slot
	}
	// The same name is the same parameter, so that GROUP BY finds its expression again.
	i := slices.IndexFunc(r.uses, func(u ast.Mention) bool {
		return u.Slot == use.Slot && u.Name == use.Name && slices.Equal(u.Fields, use.Fields)
	})
	if i < 0 {
		i, r.uses = len(r.uses), append(r.uses, use)
	}
	return &ast.Variable{Param: i + 1, Parts: parts, Conflict: r.conflict, FromZero: r.heading.Trigger && use.Slot == len(r.heading.Params)+len(ast.TriggerVariables)}
}

// reference reads the name of a variable, or $n, and of fields in it.
func (r *programReader) reference() (*programVariable, ast.Target) {
	pos := r.pos()
	if t := r.peek(); t.kind == paramToken {
		n, _ := strconv.Atoi(r.next().text)
		if n < 1 || n > len(r.heading.Params) {
			fail(pos, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%s", t.text))
		}
		target := ast.Target{Pos: pos, Slot: n - 1, Name: "$" + t.text}
		for r.accept(".") {
			target.Fields = append(target.Fields, r.label().Name)
		}
		return &programVariable{slot: n - 1}, target
	}
	name := r.name()
	v, parts := r.find(name)
	if v == nil {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, `"%s" is not a known variable`, name))
	}
	return v, ast.Target{Pos: pos, Slot: v.slot, Name: v.name, Fields: name[parts:].Parts()}
}

func (r *programReader) target() ast.Target {
	v, target := r.reference()
	if v.constant {
		fail(target.Pos, sqlerr.New(sqlerr.ErrorInAssignment, `variable "%s" is declared CONSTANT`, v.name))
	}
	return target
}

func (r *programReader) targets() []ast.Target { return listOf(r.parser, r.target) }

// until takes the tokens before a semicolon or one of some words that is outside any CASE.
func (r *programReader) until(stops ...string) []token {
	start := r.at
	for cases := 0; !r.done() && !r.is(";"); r.at++ {
		switch {
		case r.at > start && slices.Contains([]string{".", "as"}, r.tokens[r.at-1].key) && r.peek().kind == wordToken:
		case cases == 0 && r.isAny(stops...):
			return r.tokens[start:r.at]
		case r.is("case"):
			cases++
		case r.is("end") && cases > 0:
			cases--
		}
	}
	return r.tokens[start:r.at]
}

// embedded has read make a statement of some tokens. With variables, their names become parameters.
func (r *programReader) embedded(tokens []token, variables bool, read func() ast.Statement) (e *ast.Embedded) {
	if len(tokens) == 0 {
		fail(r.pos(), sqlerr.New(sqlerr.SyntaxError, "missing expression%s", strings.TrimPrefix(r.errorAt(r.peek()).Message, "syntax error")))
	}
	e = &ast.Embedded{Text: r.text[tokens[0].start:tokens[len(tokens)-1].end]}
	outer := *r.parser
	defer func() {
		caught := recover()
		if f, ok := caught.(failure); ok && f.err.Code == sqlerr.FeatureNotSupported {
			e.Refusal = f.err
		} else if caught != nil {
			panic(caught)
		}
		outer.secrets = r.secrets
		*r.parser = outer
	}()
	r.frame, r.uses = frame{tokens: tokens, closer: &token{start: r.peek().start, end: r.peek().end}}, nil
	if variables {
		r.program = r
		walk(tokens, func(siblings []token, i int) {
			for n, _ := strconv.Atoi(siblings[i].text); siblings[i].kind == paramToken && len(r.uses) < min(n, len(r.heading.Params)); {
				r.uses = append(r.uses, ast.Mention{Target: ast.Target{Slot: len(r.uses)}})
			}
		})
	}
	numbered := len(r.uses)
	r.params = 0
	e.Statement = read()
	if r.expectEnd(); r.params > numbered {
		e.Refusal = sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", r.params)
	}
	e.Uses = r.uses
	return e
}

// takesVariables has the statements that do. Others store their text, or have no expressions.
var takesVariables = words(`select values table from with ( insert update delete merge call explain execute set`)

func (r *programReader) sql(tokens []token) *ast.Embedded {
	if e := r.incomplete(tokens, (*programReader).sql); e != nil {
		return e
	}
	has := func(key string) bool {
		return slices.ContainsFunc(tokens[:min(len(tokens), 5)], func(t token) bool { return t.key == key })
	}
	fills := has("create") && has("table") && slices.ContainsFunc(tokens, func(t token) bool { return t.key == "as" })
	return r.embedded(tokens, len(tokens) > 0 && (takesVariables.has(tokens[0].key) || fills), func() ast.Statement {
		r.result.Commits = r.result.Commits || r.isAny("call", "do")
		return r.oneStatement()
	})
}

// expression reads what may follow SELECT.
func (r *programReader) expression(tokens []token) *ast.Embedded {
	if e := r.incomplete(tokens, (*programReader).expression); e != nil {
		return e
	}
	e := r.embedded(tokens, true, func() ast.Statement { return r.selected() })
	if query, ok := e.Statement.(*ast.Query); ok && len(e.Uses) == 1 && len(tokens) <= 3 && tokens[0].isName() {
		if body, ok := query.Body.(*ast.Select); ok && len(body.Items) == 1 && body.From == nil && body.Where == nil && query.Limit == nil {
			ref, _ := body.Items[0].Expr.(*ast.ColumnRef)
			e.Lone = ref != nil && ref.Variable != nil && ref.Variable.Parts == len(ref.Name)
		}
	}
	return e
}

func (r *programReader) selected() *ast.Query {
	at := r.peek().start
	r.tokens, r.at = slices.Concat([]token{{kind: wordToken, key: "select", text: "select", start: at, end: at}}, r.tokens[r.at:]), 0
	return r.parseQuery()
}

func (r *programReader) value(stops ...string) *ast.Embedded { return r.expression(r.until(stops...)) }

func queryOf(e ast.Expr) *ast.Query {
	return &ast.Query{Body: &ast.Select{Items: []ast.SelectItem{{Expr: e}}}}
}

// step numbers a statement by the line that it starts on.
func (r *programReader) step(read func() (string, ast.Action)) ast.Step {
	r.descend()
	defer r.ascend()
	if start := r.peek().start; start > r.counted {
		r.line, r.counted = r.line+strings.Count(r.text[r.counted:start], "\n"), start
	}
	step := ast.Step{Line: r.line}
	step.What, step.Action = read()
	return step
}

// steps reads statements up to one of some words.
func (r *programReader) steps(stops ...string) (steps []ast.Step) {
	read := r.plStatement
	if r.result.Script {
		read = r.scriptStatement
	}
	for !r.isAny(stops...) || r.ahead(1).key == ":=" {
		if r.done() {
			r.unexpected()
		}
		if step := r.step(read); step.Action != nil {
			steps = append(steps, step)
		}
		r.expect(";")
	}
	return steps
}

// endLabel reads the label that may follow the END of the current scope, and leaves that.
func (r *programReader) endLabel() {
	if r.peek().isName() {
		switch name := r.label(); {
		case r.scope.name == "":
			fail(name.Pos, sqlerr.New(sqlerr.SyntaxError, `end label "%s" specified for unlabeled block`, name.Name))
		case !r.same(name.Name, r.scope.name):
			fail(name.Pos, sqlerr.New(sqlerr.SyntaxError, `end label "%s" differs from block's label "%s"`, name.Name, r.scope.name))
		}
	}
	r.leave()
}

func (r *programReader) ifStatement() *ast.If {
	s := &ast.If{}
	for r.acceptAny("if", "elsif", "elseif") {
		condition := r.value("then")
		r.expect("then")
		s.Branches = append(s.Branches, ast.Branch{Condition: condition, Steps: r.steps("elsif", "elseif", "else", "end")})
	}
	r.otherwise(s, "if")
	return s
}

func (r *programReader) otherwise(s *ast.If, closer string) {
	if r.accept("else") {
		s.Branches = append(s.Branches, ast.Branch{Steps: r.steps("end")})
	}
	r.expect("end", closer)
}

func (r *programReader) caseStatement() *ast.If {
	r.expect("case")
	s := &ast.If{MustMatch: !r.result.Script}
	if !r.is("when") {
		s.Subject = &ast.Declaration{Default: r.value("when")}
		s.Subject.Slot = r.variable("").slot
	}
	for r.accept("when") {
		var condition *ast.Embedded
		if tokens := r.until("then"); s.Subject == nil {
			condition = r.expression(tokens)
		} else {
			condition = r.embedded(tokens, true, func() ast.Statement {
				list := r.parseExprs()
				r.uses = append(r.uses, ast.Mention{Target: s.Subject.Target})
				return queryOf(&ast.In{Operand: &ast.Param{Index: len(r.uses)}, List: list})
			})
		}
		r.expect("then")
		s.Branches = append(s.Branches, ast.Branch{Condition: condition, Steps: r.steps("when", "else", "end")})
	}
	r.otherwise(s, "case")
	return s
}

// exit reads EXIT, CONTINUE, LEAVE or ITERATE.
func (r *programReader) exit() *ast.Exit {
	verb := r.next()
	s, name := &ast.Exit{Continues: verb.key == "continue" || verb.key == "iterate"}, ""
	if r.atIdent() || r.result.Script {
		name = r.ident().Name
	}
	scope := r.scope
	for scope != nil && (name == "" && !scope.loop || name != "" && !r.same(scope.name, name)) {
		scope = scope.outer
	}
	switch {
	case scope == nil && name == "":
		fail(verb.pos(), sqlerr.New(sqlerr.SyntaxError, "%s cannot be used outside a loop", strings.ToUpper(verb.key)))
	case scope == nil:
		fail(verb.pos(), sqlerr.New(sqlerr.SyntaxError, `there is no label "%s" attached to any block or loop enclosing this statement`, name))
	case s.Continues && !scope.loop:
		fail(verb.pos(), sqlerr.New(sqlerr.SyntaxError, `block label "%s" cannot be used in %s`, name, strings.ToUpper(verb.key)))
	default:
		s.Label = scope.label
	}
	if r.accept("when") {
		s.When = r.value()
	}
	return s
}

func (r *programReader) sqlState() sqlerr.Code {
	r.accept("value")
	pos, code := r.pos(), sqlerr.Code(r.str())
	if !code.IsValid() {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "invalid SQLSTATE code"))
	}
	return code
}

var (
	currentItems = words(`row_count pg_context`)
	stackedItems = words(`returned_sqlstate message_text pg_exception_detail pg_exception_hint pg_exception_context column_name constraint_name
		table_name schema_name pg_datatype_name condition_identifier line_number`)
)

func (r *programReader) diagnostics() *ast.Diagnose {
	r.expect("get")
	s := &ast.Diagnose{Stacked: !r.accept("current") && r.accept("stacked")}
	if r.expect("diagnostics"); r.result.Script && r.accept("condition") {
		s.Stacked = r.integer() > 0
	}
	r.commas(func() {
		s.Targets = append(s.Targets, r.target())
		r.expectAny("=", ":=")
		item := r.next()
		if s.Items = append(s.Items, item.key); !currentItems.has(item.key) && !stackedItems.has(item.key) {
			fail(item.pos(), sqlerr.New(sqlerr.SyntaxError, `unrecognized GET DIAGNOSTICS item at or near "%s"`, cmp.Or(item.text, item.key)))
		} else if s.Stacked != stackedItems.has(item.key) && item.key != "pg_context" {
			fail(item.pos(), sqlerr.New(sqlerr.SyntaxError, "diagnostics item %s is not allowed in this GET DIAGNOSTICS", strings.ToUpper(item.key)))
		}
	})
	return s
}

// finish reads COMMIT or ROLLBACK.
func (r *programReader) finish() *ast.Finish {
	r.result.Commits = true
	s := &ast.Finish{Commit: r.next().key == "commit"}
	s.Chain = !r.accept("and", "no", "chain") && r.accept("and", "chain")
	return s
}
