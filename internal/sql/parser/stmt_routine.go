package parser

import (
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

var (
	routineKinds = map[string]ast.ObjectKind{"function": ast.FunctionObject, "procedure": ast.ProcedureObject, "routine": ast.RoutineObject}
	pseudoTypes  = words(`void record trigger refcursor anyelement anyarray anynonarray anyenum anycompatible anycompatiblearray anycompatiblenonarray`)
	// lackingPseudoTypes serve what is not here.
	lackingPseudoTypes = words(`event_trigger internal cstring any anyrange anymultirange anycompatiblerange anycompatiblemultirange
		fdw_handler language_handler index_am_handler table_am_handler tsm_handler`)
)

// ParseReturn parses what follows RETURN in the body of a function. An expression becomes the query that selects it.
func ParseReturn(text string, dialect ast.Dialect) (*ast.Query, error) {
	return run(text, dialect, MaxNesting, (*parser).returned)
}

// ParseRoutineName parses a name, with or without the types of its arguments.
func ParseRoutineName(text string) (ast.RoutineName, error) {
	return run(text, ast.Postgres, MaxNesting, func(p *parser) ast.RoutineName { return p.routineName(ast.RoutineObject) })
}

// YieldsRows reports whether a statement is a query, or a write with RETURNING.
func YieldsRows(s ast.Statement) bool {
	_, isQuery := s.(*ast.Query)
	insert, _ := s.(*ast.Insert)
	update, _ := s.(*ast.Update)
	deletion, _ := s.(*ast.Delete)
	return isQuery || insert != nil && insert.Returning != nil || update != nil && update.Returning != nil || deletion != nil && deletion.Returning != nil
}

func (p *parser) returned() *ast.Query {
	if !p.is("(") && startsQuery(p.tokens[p.at:]) {
		return p.parseQuery()
	}
	pos := p.pos()
	return &ast.Query{Pos: pos, Body: &ast.Select{Pos: pos, Items: []ast.SelectItem{{Expr: p.parseExpr()}}}}
}

func (p *parser) atRoutineKind() bool { return p.isAny("function", "procedure", "routine") }

func (p *parser) routineKind() ast.ObjectKind { return routineKinds[p.next().key] }

func (p *parser) routineName(kind ast.ObjectKind) ast.RoutineName {
	r := ast.RoutineName{Kind: kind, Name: p.objectName()}
	if r.Listed = p.is("("); r.Listed {
		p.inside("(", func() {
			if !p.done() {
				r.Params = listOf(p, p.routineParam)
			}
		})
	}
	return r
}

func (p *parser) routineNames(kind ast.ObjectKind) []ast.RoutineName {
	return listOf(p, func() ast.RoutineName { return p.routineName(kind) })
}

func (p *parser) paramMode() string {
	switch {
	case p.accept("in", "out"), p.accept("inout"):
		return "b"
	case p.isAny("in", "out", "variadic"):
		return p.next().key[:1]
	}
	return ""
}

// atParamName tells the name of a parameter from the first word of its type.
func (p *parser) atParamName() bool {
	next := p.ahead(1)
	switch {
	case !next.isName(), next.key == "default", next.key == "array" && p.ahead(2).kind != operatorToken, p.is("double", "precision"):
		return false
	case p.isAny("time", "timestamp"):
		return next.key != "with" && next.key != "without"
	case p.is("interval"):
		return startsType(next)
	}
	return next.key != "varying"
}

func (p *parser) routineParam() (param ast.RoutineParam) {
	if param.Mode = p.paramMode(); p.atParamName() {
		if param.Name = p.label().Name; param.Mode == "" {
			param.Mode = p.paramMode()
		}
	}
	if param.Type = p.routineType(); param.Mode == "" {
		param.Mode = "i"
	}
	if p.accept("default") || p.accept("=") {
		_, param.Default = p.written(p.parseExpr)
	}
	if p.accept("comment") {
		param.Comment, p.beyondPostgres = p.str(), true
	}
	return param
}

func (p *parser) routineType() ast.RoutineType {
	t, first, start := ast.RoutineType{Pos: p.pos()}, p.peek(), p.at
	name := p.name()
	word := fold(name.Last().Name)
	switch builtIn := len(name) == 1 || fold(name[0].Name) == "pg_catalog"; {
	case p.accept("%", "type"):
		t.Column = name
	case builtIn && pseudoTypes.has(word):
		t.Pseudo = word
	case builtIn && lackingPseudoTypes.has(word):
		fail(t.Pos, sqlerr.Unsupported("the type %s", word))
	default:
		p.at = start
		t.Type = p.dataType(inCast)
	}
	t.Text = p.textFrom(first)
	return t
}

func (p *parser) createRoutine(orReplace, temporary bool) *ast.CreateRoutine {
	kind := p.routineKind()
	p.checkReplace(orReplace)
	s := &ast.CreateRoutine{OrReplace: orReplace, Temporary: temporary, IfNotExists: p.ifNotExists()}
	if s.RoutineName = p.routineName(kind); !s.Listed && p.is("as") {
		p.unsupported("a function that is a class of Java")
	} else if !s.Listed {
		p.unexpected()
	}
	if kind == ast.FunctionObject && !p.is("returns", "null") && p.accept("returns") {
		p.routineResult(s)
	}
	for !p.done() {
		p.createRoutineClause(s)
	}
	s.Databricks = s.Databricks || p.beyondPostgres || p.dialect == ast.Spark && s.Form != ast.StringBody || temporary || s.IfNotExists
	return s
}

func (p *parser) routineResult(s *ast.CreateRoutine) {
	if !p.accept("table") {
		s.Set = p.accept("setof")
		s.Returns = new(p.routineType())
		return
	}
	if s.Set = true; !p.is("(") {
		s.Databricks = true
		return
	}
	s.Params = append(s.Params, bracketedList(p, func() ast.RoutineParam {
		column := ast.RoutineParam{Mode: "t", Name: p.label().Name, Type: p.routineType()}
		if p.accept("comment") {
			column.Comment, s.Databricks = p.str(), true
		}
		return column
	})...)
}

func (p *parser) createRoutineClause(s *ast.CreateRoutine) {
	pos := p.pos()
	p.refuse("a routine with ", "window", "transform", "support", "environment", "default collation")
	switch {
	case p.accept("language"):
		if p.peek().kind == stringToken {
			setOnce(pos, &s.Language, new(fold(p.str())))
		} else {
			setOnce(pos, &s.Language, new(fold(p.label().Name)))
		}
	case p.isAny("as", "return", "begin"):
		if s.Form != 0 {
			fail(pos, sqlerr.New(sqlerr.InvalidFunctionDefinition, "duplicate function body specified"))
		}
		p.routineBody(s)
	case p.routineOption(&s.RoutineOptions):
	default:
		s.Databricks = true
		p.databricksClause(s)
	}
}

func (p *parser) databricksClause(s *ast.CreateRoutine) {
	switch pos := p.pos(); {
	case p.accept("comment"):
		setOnce(pos, &s.Comment, new(p.str()))
	case p.accept("deterministic"):
		setOnce(pos, &s.Volatility, new("i"))
	case p.accept("not", "deterministic"):
		setOnce(pos, &s.Volatility, new("v"))
	case p.accept("sql", "security"):
		setOnce(pos, &s.Definer, new(p.expectAny("definer", "invoker") == "definer"))
	case p.accept("contains", "sql"), p.accept("reads", "sql", "data"), p.accept("modifies", "sql", "data"): // the body tells
	default:
		p.unexpected()
	}
}

func (p *parser) routineBody(s *ast.CreateRoutine) {
	switch {
	case p.accept("return"):
		first := p.peek()
		s.Databricks = s.Databricks || !p.is("(") && startsQuery(p.tokens[p.at:])
		beyond := p.beyondPostgres
		p.returned()
		s.Form, s.Body, p.params, p.beyondPostgres = ast.ReturnBody, p.textFrom(first), 0, beyond
	case p.is("begin", "atomic"):
		p.atomicBody(s)
	case p.accept("as") && p.atString():
		if s.Form, s.Body = ast.StringBody, p.str(); p.accept(",") { // the symbol in a library
			p.str()
		}
	default:
		first := p.peek()
		p.skipBlock()
		s.Form, s.Body, s.Databricks = ast.ScriptBody, p.textFrom(first), true
	}
}

func (p *parser) atomicBody(s *ast.CreateRoutine) {
	start := p.at + 2
	p.skipBlock()
	inner := p.tokens[start : p.at-1]
	for len(inner) > 0 && inner[0].key == ";" {
		inner = inner[1:]
	}
	if s.Form = ast.AtomicBody; len(inner) > 1 && inner[0].key == "return" {
		s.Form, inner = ast.ReturnBody, inner[1:]
	}
	for len(inner) > 0 && inner[len(inner)-1].key == ";" {
		inner = inner[:len(inner)-1]
	}
	if len(inner) > 0 {
		s.Body = p.text[inner[0].start:inner[len(inner)-1].end]
	}
}

// skipBlock moves past [label:] BEGIN ... END [label], and makes that the end of the statement, whatever semicolons it holds.
func (p *parser) skipBlock() {
	labeled := p.ahead(1).key == ":"
	if labeled {
		p.at += 2
	}
	p.tokens = p.allTokens
	p.expect("begin")
	for depth := 1; depth > 0; {
		before := p.tokens[p.at-1].key
		switch key := p.next().key; {
		case before == ".":
		case key == "begin", key == "case" && before != "end":
			depth++
		case key == "end" && !p.isAny("if", "loop", "while", "repeat", "for"):
			depth--
		}
	}
	if labeled && p.peek().isName() {
		p.at++
	}
	if !p.done() && !p.is(";") {
		p.unexpected()
	}
	p.tokens = p.tokens[:p.at]
}

// routineOption reads one of the attributes that ALTER can change too, if one is next.
func (p *parser) routineOption(o *ast.RoutineOptions) bool {
	switch pos, key := p.pos(), p.peek().key; {
	case p.acceptAny("immutable", "stable", "volatile"):
		setOnce(pos, &o.Volatility, new(key[:1]))
	case p.accept("strict"), p.accept("returns", "null", "on", "null", "input"), p.accept("called", "on", "null", "input"):
		setOnce(pos, &o.Strict, new(key != "called"))
	case p.accept("security"), p.accept("external", "security"):
		setOnce(pos, &o.Definer, new(p.expectAny("definer", "invoker") == "definer"))
	case p.accept("leakproof"), p.accept("not", "leakproof"):
		setOnce(pos, &o.Leakproof, new(key != "not"))
	case p.accept("parallel"):
		setOnce(pos, &o.Parallel, new(p.expectAny("safe", "restricted", "unsafe")[:1]))
	case p.acceptAny("cost", "rows"):
		n, err := strconv.ParseFloat(p.signedNumber(), 32)
		if err != nil || n <= 0 {
			fail(pos, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be positive", strings.ToUpper(key)))
		}
		setOnce(pos, map[string]**float64{"cost": &o.Cost, "rows": &o.Rows}[key], &n)
	case p.accept("reset", "all"):
		o.Settings = append(o.Settings, ast.RoutineSet{})
	case p.accept("reset"):
		o.Settings = append(o.Settings, ast.RoutineSet{Set: ast.Set{Name: p.settingName()}})
	case p.accept("set"):
		o.Settings = append(o.Settings, p.routineSet())
	default:
		return false
	}
	return true
}

func (p *parser) routineSet() (s ast.RoutineSet) {
	s.Name = p.settingName()
	if s.FromCurrent = p.accept("from", "current"); s.FromCurrent {
		return s
	}
	if !p.acceptAny("=", "to") && s.Name != "timezone" {
		p.unexpected()
	}
	if !p.accept("default") {
		s.Values = p.settingValues("") // more clauses may follow, so no value takes the rest of the statement
	}
	return s
}

func (p *parser) alterRoutine() *ast.AlterRoutine {
	s := &ast.AlterRoutine{RoutineName: p.routineName(p.routineKind())}
	switch {
	case p.accept("rename", "to"):
		s.RenameTo = new(p.ident())
	case p.accept("owner", "to"), p.accept("set", "owner", "to"):
		s.Owner = new(p.role())
	case p.accept("set", "schema"):
		s.Schema = p.objectName()
	default:
		p.refuse("ALTER FUNCTION ... ", "depends on", "no depends", "support")
		for more := true; more; more = !p.done() && !p.accept("restrict") {
			if !p.routineOption(&s.RoutineOptions) {
				p.unexpected()
			}
		}
	}
	return s
}

func (p *parser) dropRoutine() *ast.DropRoutine {
	temporary := p.tokens[p.at-1].key != "drop"
	kind := p.routineKind()
	return &ast.DropRoutine{Temporary: temporary, IfExists: p.ifExists(), Routines: p.routineNames(kind), Cascade: p.cascade()}
}

func (p *parser) commentRoutine() *ast.CommentRoutine {
	s := &ast.CommentRoutine{RoutineName: p.routineName(p.routineKind())}
	if p.expect("is"); !p.accept("null") {
		s.Text = p.str()
	}
	return s
}

func (p *parser) showRoutines() *ast.ShowRoutines {
	s := &ast.ShowRoutines{Procedures: p.is("procedures"), User: !p.is("system"), System: !p.isAny("user", "procedures")}
	p.acceptAny("all", "user", "system")
	if p.next(); p.acceptAny("from", "in") {
		s.In = p.objectName()
	}
	if p.accept("like"); p.atString() {
		s.Like = new(p.str())
	} else if !p.done() {
		s.Like = new(p.name().Last().Name)
	}
	return s
}
