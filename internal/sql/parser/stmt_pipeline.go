package parser

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/internal/timetable"
)

// derivedKind reads MATERIALIZED VIEW or STREAMING TABLE, or their older names.
func (p *parser) derivedKind() (ast.ObjectKind, bool) {
	switch {
	case p.accept("materialized", "view"), p.accept("live", "table"):
		return ast.MaterializedViewObject, true
	case p.accept("streaming", "table"), p.accept("streaming", "live", "table"):
		return ast.StreamingTableObject, true
	}
	return 0, false
}

func (p *parser) createDerived(s *ast.CreateDerived, first int) *ast.CreateDerived {
	t := &s.Table
	p.checkReplace(t.OrReplace || s.OrRefresh)
	t.IfNotExists, t.Name = p.ifNotExists(), p.objectName()
	if p.is("(") {
		p.inside("(", func() { p.commas(func() { p.derivedElement(s) }) })
	}
	if s.Columns != nil && t.Columns != nil {
		fail(s.Columns[0].Name.Pos, sqlerr.New(sqlerr.SyntaxError, "either all columns have a type, or none"))
	}
	seen := wordSet{}
	for clause := p.peek(); ; clause = p.peek() {
		if p.isAny("schedule", "trigger") && s.Schedule == nil {
			s.Schedule = p.schedule()
		} else if p.refuse("a "+s.Kind.String()+" with ", "location", "on commit", "refresh policy"); !p.tableClause(t) {
			break
		}
		if !seen.add(clause.key) {
			fail(clause.pos(), sqlerr.New(sqlerr.SyntaxError, "the %s clause is given twice", strings.ToUpper(clause.key)))
		}
	}
	if s.Kind == ast.MaterializedViewObject || p.is("as") {
		view := p.viewQuery(&ast.CreateView{})
		s.Flow = &ast.Flow{Query: view.Query, Text: view.Text, Spark: view.Spark}
		t.NoData = !p.accept("with", "data") && p.accept("with", "no", "data")
	} else if p.accept("flow") {
		if !p.acceptAutoCDC() {
			p.refuse("CREATE STREAMING TABLE with FLOW ", "insert", "replace")
			p.expect("auto", "cdc")
		}
		if s.Flow = (&ast.Flow{}); s.Columns != nil {
			p.unsupported("AUTO CDC into columns without types")
		}
		p.changes(s.Flow)
	}
	t.Postgres = s.Kind == ast.MaterializedViewObject && !s.OrRefresh && !s.Flow.Spark && t.Columns == nil && p.forPostgres(t, first)
	return s
}

func (p *parser) derivedElement(s *ast.CreateDerived) {
	switch {
	case p.is("constraint") && p.ahead(2).key == "expect":
		s.Expectations = append(s.Expectations, p.expectation(s.Expectations))
		return
	case p.atConstraint():
		s.Table.Constraints = append(s.Table.Constraints, p.tableConstraint())
		return
	}
	name := p.columnName()
	if !p.done() && !p.isAny(",", "comment") {
		s.Table.Columns = append(s.Table.Columns, p.columnDef(name, &s.Table.Constraints))
		return
	}
	column := ast.ViewColumn{Name: name}
	if p.accept("comment") {
		column.Comment = p.str()
	}
	s.Columns = append(s.Columns, column)
}

func (p *parser) expectation(others []ast.Expectation) (e ast.Expectation) {
	p.expect("constraint")
	e.Name = p.ident()
	if slices.ContainsFunc(others, func(other ast.Expectation) bool { return strings.EqualFold(other.Name.Name, e.Name.Name) }) {
		fail(e.Name.Pos, sqlerr.New(sqlerr.DuplicateObject, `expectation "%s" is given twice`, e.Name.Name))
	}
	p.expect("expect")
	e.Condition, e.Text = p.written(p.bracketedExpr)
	if p.accept("on", "violation") {
		if e.OnViolation = ast.DropRow; !p.accept("drop", "row") {
			p.expect("fail", "update")
			e.OnViolation = ast.FailUpdate
		}
	}
	return e
}

// schedule reads SCHEDULE ... or TRIGGER ON UPDATE ....
func (p *parser) schedule() *ast.Schedule {
	s := &ast.Schedule{Pos: p.pos()}
	if s.OnUpdate = p.accept("trigger", "on", "update"); s.OnUpdate {
		if p.accept("at", "most", "every") {
			s.Every = p.period()
		}
		return s
	}
	p.expect("schedule")
	if p.accept("refresh"); p.accept("every") {
		s.Every = p.period()
		return s
	}
	p.expect("cron")
	if s.Cron = p.str(); p.accept("at", "time", "zone") {
		s.Zone = p.str()
		if _, err := types.LoadSparkZone(s.Zone); err != nil {
			fail(s.Pos, sqlerr.New(sqlerr.InvalidParameterValue, "time zone %q not recognized", s.Zone))
		}
	}
	if _, err := timetable.Quartz(s.Cron, time.UTC); err != nil {
		fail(s.Pos, sqlerr.New(sqlerr.InvalidParameterValue, "invalid schedule %q: %v", s.Cron, err).WithHint("'0 30 2 * * ?' is every day at 02:30."))
	}
	return s
}

var periodUnits = map[string]time.Duration{
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

// period reads [INTERVAL] n unit, in which the number or both may be in quotes.
func (p *parser) period() time.Duration {
	const longest = 366 * 24 * time.Hour
	pos := p.pos()
	p.accept("interval")
	parts := strings.Fields(p.next().text)
	if len(parts) == 1 {
		parts = append(parts, p.label().Name)
	}
	if len(parts) == 2 {
		unit := periodUnits[strings.TrimSuffix(fold(parts[1]), "s")]
		if n, err := strconv.ParseInt(parts[0], 10, 32); err == nil && unit > 0 && n > 0 && n <= int64(longest/unit) {
			return time.Duration(n) * unit
		}
	}
	fail(pos, sqlerr.New(sqlerr.InvalidParameterValue, "a period is a whole number of seconds, minutes, hours, days or weeks, from a second to a year"))
	return 0
}

// setSchedule reads a change of a schedule, or returns nil.
func (p *parser) setSchedule(s ast.SetSchedule) *ast.SetSchedule {
	switch next := p.ahead(1).key; {
	case next != "schedule" && next != "trigger":
		return nil
	case p.is("drop") && p.at+2 == len(p.tokens):
		p.at += 2
	case p.isAny("add", "alter") && slices.Contains([]string{"refresh", "every", "cron", "on"}, p.ahead(2).key):
		s.Add = p.next().key == "add"
		s.Schedule = p.schedule()
	default:
		return nil
	}
	return &s
}

// createFlow reads what follows CREATE FLOW.
func (p *parser) createFlow() *ast.CreateFlow {
	s := &ast.CreateFlow{}
	s.Name = p.ident()
	if p.expect("as"); p.acceptAutoCDC() {
		return p.changesInto(s)
	}
	p.expect("insert")
	s.Once = p.accept("once")
	p.expect("into")
	if p.is("once") && p.ahead(1).key != "by" {
		s.Once = p.accept("once")
	}
	s.Table = p.objectName()
	p.expect("by", "name")
	first := p.peek()
	s.Query = p.parseQuery()
	s.Text = p.textFrom(first)
	return s
}

func (p *parser) dropFlow() *ast.DropFlow {
	s := &ast.DropFlow{IfExists: p.ifExists(), Name: p.ident()}
	p.expect("on")
	s.Table = p.objectName()
	return s
}

func (p *parser) refresh() *ast.Refresh {
	p.expect("refresh")
	p.refuse("REFRESH ", "foreign", "function")
	s := &ast.Refresh{}
	var derived bool
	if s.Kind, derived = p.derivedKind(); !derived {
		p.accept("table")
	} else if p.ahead(1).isName() && p.ahead(1).key != "with" {
		s.Concurrently, s.Full = p.accept("concurrently"), p.accept("full")
	}
	pos := p.pos()
	s.Name = p.objectName()
	s.Full = p.accept("full") || s.Full
	s.Async = !p.accept("sync") && p.accept("async")
	if s.NoData = !p.accept("with", "data") && p.accept("with", "no", "data"); s.NoData && s.Concurrently {
		fail(pos, sqlerr.New(sqlerr.SyntaxError, "CONCURRENTLY and WITH NO DATA options cannot be used together"))
	}
	if !derived && !s.Full && !s.NoData {
		s.Otherwise = &ast.Cache{Tag: "REFRESH TABLE", Of: &ast.Query{Pos: pos, Body: selectAll(pos, &ast.TableName{Name: s.Name})}}
	}
	return s
}

// atStream tells STREAM from a table that has this name, and may have an alias.
func (p *parser) atStream() bool {
	next := p.ahead(1)
	return p.is("stream", "(") || p.is("stream") && next.isName() && !reserved.has(next.key) && (p.streams || p.ahead(2).key == "(" && next.key == "read_files")
}

// stream lowers STREAM source or STREAM(source).
func (l *lowerer) stream() (table ast.TableExpr) {
	l.expect("stream")
	source := func() ast.TableExpr {
		name := l.objectName()
		if l.is("(") {
			f := l.tableFunction(name)
			l.refuse("a stream with ", "watermark")
			f.Stream, f.Alias = true, l.tableAlias()
			return f
		}
		l.refuse("a stream with ", "watermark")
		t := &ast.TableName{Name: name, Stream: &ast.Stream{}, Alias: l.tableAlias()}
		l.mark(&marker{table: t})
		return t
	}
	if l.is("(") {
		table = bracketed(l.parser, source)
	} else {
		table = source()
	}
	if t, ok := table.(*ast.TableName); ok && l.is("with", "(") {
		l.next()
		l.inside("(", func() { l.commas(func() { l.streamOption(t.Stream) }) })
		if t.Stream.Feed && t.Stream.SkipChanges || !t.Stream.Feed && t.Stream.Start != nil {
			l.unsupported("a stream with both readChangeFeed and skipChangeCommits, or with startingVersion alone,")
		}
	}
	l.refuse("a stream with ", "watermark")
	if alias := aliasOf(table); *alias == nil {
		*alias = l.tableAlias()
	}
	return table
}

func (p *parser) streamOption(s *ast.Stream) {
	pos, key := p.pos(), p.optionKey()
	p.accept("=")
	value := "true"
	if !p.done() && !p.is(",") {
		value = fold(p.next().text)
	}
	version, err := strconv.ParseInt(value, 10, 64)
	valid := value == "true" || value == "false"
	switch fold(key) {
	case "skipchangecommits":
		s.SkipChanges = value == "true"
	case "readchangefeed":
		s.Feed = value == "true"
	case "startingversion":
		s.Start, valid = &version, err == nil && version >= 0
	default:
		fail(pos, sqlerr.Unsupported("the option %s of a stream", key))
	}
	if !valid {
		fail(pos, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value %q for the option %s", value, key))
	}
}
