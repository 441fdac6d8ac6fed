package parser

import (
	"math"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// ParsePLpgSQL reads a body in PL/pgSQL.
func ParsePLpgSQL(text string, h Heading) (*ast.Program, error) {
	return run(text, ast.Postgres, MaxNesting, func(p *parser) *ast.Program {
		r := p.newProgram(h)
		r.scope.variables[len(h.Params)].name = "found"
		for i := 0; h.Trigger && i < len(ast.TriggerVariables); i++ {
			r.variable(ast.TriggerVariables[i])
		}
		for r.accept("#") {
			if r.expectAny("variable_conflict", "print_strict_params", "option") != "variable_conflict" {
				r.next() // they only add to messages
				continue
			}
			r.conflict = map[string]ast.Conflict{"use_variable": ast.VariableWins, "use_column": ast.ColumnWins}[r.expectAny("error", "use_variable", "use_column")]
		}
		r.result.Body = r.block(r.startLabel())
		r.accept(";")
		return r.result
	})
}

func (r *programReader) startLabel() (name string) {
	if r.accept("<<") {
		name = r.label().Name
		r.expect(">>")
	}
	return name
}

func (r *programReader) block(name string) *ast.Compound {
	b := &ast.Compound{Label: r.enter(name, false)}
	for declares := r.is("declare"); declares && !r.is("begin"); {
		if r.accept("declare") {
			continue
		}
		if step := r.step(r.declaration); step.Action != nil {
			b.Declarations = append(b.Declarations, step)
		}
		r.expect(";")
	}
	r.expect("begin")
	if b.Steps = r.steps("exception", "end"); r.accept("exception") {
		state, message := r.variable("sqlstate"), r.variable("sqlerrm")
		b.State, state.constant, message.constant = state.slot, true, true
		for b.Handlers == nil || r.is("when") {
			r.expect("when")
			conditions := r.conditions()
			for r.accept("or") {
				conditions = append(conditions, r.conditions()...)
			}
			r.expect("then")
			b.Handlers = append(b.Handlers, ast.Handler{Conditions: conditions, Steps: r.steps("when", "end")})
		}
	}
	r.expect("end")
	r.endLabel()
	return b
}

func (r *programReader) conditions() (conditions []ast.Condition) {
	if r.accept("sqlstate") {
		return []ast.Condition{{Code: r.sqlState()}}
	} else if r.accept("others") {
		return []ast.Condition{{}}
	}
	name := r.label()
	for _, code := range sqlerr.Named(name.Name) {
		conditions = append(conditions, ast.Condition{Code: code})
	}
	if conditions == nil {
		fail(name.Pos, sqlerr.New(sqlerr.UndefinedObject, `unrecognized exception condition "%s"`, name.Name))
	}
	return conditions
}

func (r *programReader) declaration() (string, ast.Action) {
	const what = "during statement block local variable initialization"
	name, d := r.ident(), &ast.Declaration{}
	if r.accept("alias", "for") {
		other, _ := r.reference()
		alias, _ := r.declared(name)
		alias.slot, alias.constant, alias.cursor = other.slot, other.constant, other.cursor
		return "", nil
	}
	var cursor *ast.Open
	constant := r.accept("constant")
	if r.isAny("cursor", "scroll") || r.is("no", "scroll") {
		cursor, d.Type = r.boundCursor(), &ast.Cast{Type: types.Of(types.Text)}
		d.Default = &ast.Embedded{Statement: queryOf(&ast.Literal{Kind: ast.StringLiteral, Text: name.Name})}
	} else {
		r.variableType(d)
		r.refuse("a variable with ", "collate")
		if d.NotNull = r.accept("not", "null"); r.acceptAny("default", ":=", "=") {
			d.Default = r.value()
		} else if d.NotNull {
			fail(name.Pos, sqlerr.New(sqlerr.NullValueNotAllowed, `variable "%s" must have a default value, since it's declared NOT NULL`, name.Name))
		}
	}
	v, target := r.declared(name)
	v.constant, v.cursor, d.Target = constant, cursor, target
	return what, d
}

func (r *programReader) variableType(d *ast.Declaration) {
	n := 1
	for r.ahead(n).key == "." {
		n += 2
	}
	switch {
	case r.accept("record"):
		d.Record = true
	case r.ahead(n).key != "%":
		d.Type = &ast.Cast{}
		r.castType(d.Type)
	default:
		start := r.at
		known := r.peek().kind == paramToken
		if !known {
			d.Like = r.name()
			v, _ := r.find(d.Like)
			known = v != nil && r.is("%", "type")
		}
		if known {
			r.at = start
			_, target := r.reference()
			d.LikeVariable = &target
		}
		r.expect("%")
		d.Row = r.expectAny("type", "rowtype") == "rowtype"
	}
}

func (r *programReader) boundCursor() *ast.Open {
	cursor := &ast.Open{NoScroll: r.accept("no", "scroll"), Scroll: r.accept("scroll")}
	r.expect("cursor")
	r.enter("", false)
	defer r.leave()
	if r.is("(") {
		cursor.Args = bracketedList(r.parser, func() *ast.Declaration {
			name, d := r.ident(), &ast.Declaration{}
			r.variableType(d)
			_, d.Target = r.declared(name)
			return d
		})
	}
	r.expectAny("for", "is")
	cursor.Rows.Embedded = r.sql(r.until())
	return cursor
}

// atAssignment reports whether a target and then := are next.
func (r *programReader) atAssignment() bool {
	n := 1
	for r.ahead(n).key == "." || r.ahead(n).key == "[" {
		if n++; r.ahead(n-1).key == "." {
			n++
		}
	}
	return r.ahead(n).key == ":=" || r.ahead(n).key == "="
}

func (r *programReader) plStatement() (string, ast.Action) {
	if name := r.startLabel(); name != "" || !r.atAssignment() && r.isAny("declare", "begin", "loop", "while", "for", "foreach") {
		if r.isAny("declare", "begin") {
			return "statement block", r.block(name)
		}
		return r.loop(name)
	}
	word := strings.ToUpper(r.peek().key)
	switch {
	case r.atAssignment():
		return "assignment", r.assignment()
	case r.is("if"):
		return word, r.ifStatement()
	case r.is("case"):
		return word, r.caseStatement()
	case r.isAny("exit", "continue"):
		return word, r.exit()
	case r.accept("return"):
		return r.returnStatement()
	case r.accept("raise"):
		return word, r.raise()
	case r.accept("assert"):
		s := &ast.Raise{Unless: r.value(","), Condition: ast.Condition{Code: sqlerr.AssertFailure, Name: "assertion failed"}}
		if r.accept(",") {
			s.Options = []ast.RaiseOption{{Name: "message", Value: r.value()}}
		}
		return word, s
	case r.is("get"):
		return "GET DIAGNOSTICS", r.diagnostics()
	case r.accept("perform"):
		tokens := r.until()
		if len(tokens) > 0 && tokens[0].key == "from" { // a result must have a column
			tokens = slices.Concat([]token{{kind: numberToken, text: "1", start: tokens[0].start, end: tokens[0].start}}, tokens)
		}
		query := r.expression(tokens)
		query.Text, query.Lone = "SELECT "+query.Text, false
		return word, &ast.Run{Rows: ast.Rows{Embedded: query}, Discards: true}
	case r.accept("execute"):
		return word, r.dynamicStatement()
	case r.accept("open"):
		return word, r.open()
	case r.isAny("fetch", "move"):
		return word, r.fetchInto()
	case r.accept("close"):
		_, cursor := r.reference()
		return word, &ast.FetchInto{Cursor: cursor}
	case r.isAny("commit", "rollback") && r.ahead(1).key != "to":
		return word, r.finish()
	case r.accept("null"):
		return "", nil
	case word == "CALL" || word == "DO":
		return word, r.staticStatement()
	}
	return "SQL statement", r.staticStatement()
}

func (r *programReader) assignment() *ast.Assign {
	start := r.at
	s := &ast.Assign{Targets: []ast.Target{r.target()}}
	if r.acceptAny(":=", "=") {
		s.Value = r.value()
		return s
	}
	r.at = start
	s.Value = r.embedded(r.until(), true, func() ast.Statement {
		tokens, e := r.tokens, &ast.WithElement{Pos: r.pos()}
		r.tokens = r.until(":=", "=")
		r.at = 0
		for e.Whole = r.parseExpr(); ; {
			subscript, ok := e.Whole.(*ast.Subscript)
			if !ok {
				break
			}
			e.Whole, e.Subscripts = subscript.Operand, slices.Insert(e.Subscripts, 0, subscript)
		}
		if _, ok := e.Whole.(*ast.FieldOf); ok || e.Subscripts == nil {
			r.unsupported("assignment to a field of an array's element")
		}
		r.tokens = tokens
		r.next()
		e.Value = r.parseExpr()
		return queryOf(e)
	})
	return s
}

// staticStatement reads a statement of SQL, without the INTO that may stand anywhere in it.
func (r *programReader) staticStatement() *ast.Run {
	s, first := &ast.Run{}, r.peek().key
	var tokens []token
	for {
		if tokens = append(tokens, r.until("into")...); !r.is("into") {
			s.Embedded = r.sql(tokens)
			return s
		}
		if len(tokens) == 0 || writingStatements.has(tokens[len(tokens)-1].key) && tokens[len(tokens)-1].key != "update" || first == "copy" || first == "create" {
			tokens = append(tokens, *r.next())
		} else {
			r.intoTargets(s)
		}
	}
}

func (r *programReader) intoTargets(s *ast.Run) {
	if s.Into != nil {
		fail(r.pos(), sqlerr.New(sqlerr.SyntaxError, `INTO specified more than once at or near "%s"`, r.peek().text))
	}
	r.expect("into")
	s.Strict = r.accept("strict")
	s.Into = r.targets()
}

func (r *programReader) dynamicStatement() *ast.Run {
	s := &ast.Run{Rows: r.dynamic("into"), Discards: true}
	if r.is("into") {
		r.intoTargets(s)
	}
	if s.Using == nil {
		s.Using = r.using()
	}
	return s
}

// dynamic reads what follows EXECUTE.
func (r *programReader) dynamic(stops ...string) ast.Rows {
	text := r.value(append(stops, "using")...)
	return ast.Rows{Embedded: text, Dynamic: true, Using: r.using(stops...)}
}

func (r *programReader) using(stops ...string) []*ast.Embedded {
	if !r.accept("using") {
		return nil
	}
	return listOf(r.parser, func() *ast.Embedded { return r.value(append(stops, ",")...) })
}

func (r *programReader) rows(stops ...string) *ast.Rows {
	if r.accept("execute") {
		return new(r.dynamic(stops...))
	}
	return &ast.Rows{Embedded: r.sql(r.until(stops...))}
}

func (r *programReader) loop(name string) (what string, _ ast.Action) {
	s := &ast.Loop{}
	var own *ast.Ident
	switch what = "LOOP"; {
	case r.accept("while"):
		what, s.While = "WHILE", r.value("loop")
	case r.accept("foreach"):
		if what, s.Targets = "FOREACH over array", r.targets(); r.accept("slice") {
			s.Slice = int(r.integer())
		}
		r.expect("in", "array")
		s.Array = r.value("loop")
	case r.accept("for"):
		what, own = r.forHead(s)
	}
	if s.Label = r.enter(name, true); own != nil {
		_, target := r.declared(*own)
		s.Targets, s.Declares = []ast.Target{target}, true
	}
	r.expect("loop")
	s.Steps = r.steps("end")
	r.expect("end", "loop")
	r.endLabel()
	return what, s
}

// forHead returns the variable that the loop declares, if any.
func (r *programReader) forHead(s *ast.Loop) (what string, own *ast.Ident) {
	start := r.at
	r.until("in")
	r.expect("in")
	source := r.at
	r.until("..", "loop")
	counts, overCursor := r.is(".."), false
	if r.at = source; r.atIdent() && !counts {
		v, _ := r.find(r.name())
		overCursor = v != nil && v.cursor != nil
	}
	if r.at = start; counts || overCursor {
		own = new(r.ident())
	} else {
		s.Targets = r.targets()
	}
	switch r.expect("in"); {
	case overCursor:
		s.Cursor = r.open()
		return "FOR over cursor", own
	case !counts:
		if s.Rows = r.rows("loop"); s.Rows.Dynamic {
			return "FOR over EXECUTE statement", nil
		}
		return "FOR over SELECT rows", nil
	}
	s.Range = &ast.Range{Reverse: r.accept("reverse"), From: r.value("..")}
	r.expect("..")
	if s.Range.To = r.value("by", "loop"); r.accept("by") {
		s.Range.By = r.value("loop")
	}
	return "FOR with integer loop variable", own
}

func (r *programReader) returnStatement() (what string, _ ast.Action) {
	s, h, pos := &ast.Return{Next: r.isAny("next", "query")}, r.heading, r.pos()
	if what = "RETURN"; s.Next {
		if what += " " + strings.ToUpper(r.next().key); !h.Set {
			fail(pos, sqlerr.New(sqlerr.DatatypeMismatch, "cannot use %s in a non-SETOF function", what))
		}
	}
	var without string
	switch {
	case what == "RETURN QUERY":
		s.Query = r.rows()
		return what, s
	case h.Procedure:
		without = "a procedure"
	case h.Set && !s.Next:
		without = "function returning set"
	case h.Outputs:
		without = "function with OUT parameters"
	case h.Void:
		without = "function returning void"
	default:
		s.Value = r.value()
	}
	if code := sqlerr.DatatypeMismatch; without != "" && !r.is(";") {
		if h.Procedure {
			code = sqlerr.SyntaxError
		}
		fail(r.pos(), sqlerr.New(code, "%s cannot have a parameter in %s", what, without))
	}
	return what, s
}

func (r *programReader) raise() *ast.Raise {
	s := &ast.Raise{Again: r.is(";")}
	if !r.accept("exception") && r.isAny("debug", "log", "info", "notice", "warning") {
		s.Severity = sqlerr.Severity(strings.ToUpper(r.next().key))
	}
	switch pos := r.pos(); {
	case s.Again, r.is("using"):
	case r.peek().kind == stringToken:
		for s.Format = splitFormat(r.str()); r.accept(","); {
			s.Args = append(s.Args, r.value(",", "using"))
		}
		if len(s.Args) >= len(s.Format) {
			fail(pos, sqlerr.New(sqlerr.SyntaxError, "too many parameters specified for RAISE"))
		} else if len(s.Args) < len(s.Format)-1 {
			fail(pos, sqlerr.New(sqlerr.SyntaxError, "too few parameters specified for RAISE"))
		}
	default:
		s.Code = r.conditions()[0].Code
		s.Name = r.tokens[r.at-1].text
	}
	if r.accept("using") {
		s.Options = listOf(r.parser, func() ast.RaiseOption {
			name := r.expectAny("errcode", "message", "detail", "hint", "column", "constraint", "datatype", "table", "schema")
			r.expectAny("=", ":=")
			return ast.RaiseOption{Name: name, Value: r.value(",")}
		})
	}
	return s
}

// splitFormat returns the texts around each % that stands for a value.
func splitFormat(format string) []string {
	parts := strings.Split(strings.ReplaceAll(format, "%%", "\x00"), "%")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "\x00", "%")
	}
	return parts
}

func (r *programReader) open() *ast.Open {
	v, target := r.reference()
	if v.cursor == nil {
		s := &ast.Open{Cursor: target, Constant: v.constant, NoScroll: r.accept("no", "scroll"), Scroll: r.accept("scroll")}
		r.expect("for")
		s.Rows = *r.rows()
		return s
	}
	s := *v.cursor
	s.Cursor, s.Args = target, slices.Clone(s.Args)
	refuse := func(format string) { fail(r.pos(), sqlerr.New(sqlerr.SyntaxError, format, v.name)) }
	given := 0
	argument := func() {
		i := given
		if given++; r.ahead(1).key == ":=" || r.ahead(1).key == "=>" {
			name := r.ident().Name
			r.next()
			i = slices.IndexFunc(s.Args, func(d *ast.Declaration) bool { return d.Name == name })
		}
		if i < 0 || i >= len(s.Args) || s.Args[i].Default != nil {
			refuse(`the arguments do not fit cursor "%s"`)
		}
		s.Args[i] = new(*s.Args[i])
		s.Args[i].Default = r.value(",")
	}
	if r.is("(") {
		r.inside("(", func() { r.commas(argument) })
	}
	if given < len(s.Args) {
		refuse(`not enough arguments for cursor "%s"`)
	}
	return &s
}

func (r *programReader) fetchInto() *ast.FetchInto {
	f := &ast.Fetch{Move: r.next().key == "move", Count: 1}
	s, pos, many := &ast.FetchInto{Fetch: f}, r.pos(), false
	switch {
	case r.ahead(1).key == "into", r.ahead(1).key == ";", r.ahead(1).key == ".", r.accept("next"):
	case r.accept("prior"):
		f.Count = -1
	case r.accept("first"):
		f.Direction = ast.Absolute
	case r.accept("last"):
		f.Direction, f.Count = ast.Absolute, -1
	case r.accept("absolute"):
		f.Direction, s.Count = ast.Absolute, r.value("from", "in")
	case r.accept("relative"):
		f.Direction, s.Count = ast.Relative, r.value("from", "in")
	default:
		if !r.accept("forward") && r.accept("backward") {
			f.Count = -1
		}
		if many = !r.isAny("from", "in"); r.accept("all") {
			f.Count *= math.MaxInt64
		} else if many {
			s.Count = r.value("from", "in")
		}
	}
	r.result.Scrolls = r.result.Scrolls || f.Count < 0 || f.Direction != ast.Forward
	r.acceptAny("from", "in")
	if _, s.Cursor = r.reference(); f.Move {
		return s
	} else if many {
		fail(pos, sqlerr.New(sqlerr.FeatureNotSupported, "FETCH statement cannot return multiple rows"))
	}
	r.expect("into")
	s.Into = r.targets()
	return s
}
