package duckdb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/internal/engine"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func (p *printer) each(list []plan.Expr) []string { return mapped(list, p.expr) }

// expr prints e so that it can be an operand of anything without more brackets.
func (p *printer) expr(e plan.Expr) string {
	if c, ok := e.(*plan.Const); ok {
		return Literal(c.Value)
	}
	if p.depth >= engine.MaxDepth { // the engine would be slow to notice
		return p.fail(sqlerr.New(sqlerr.StatementTooComplex, "the statement is nested too deeply"))
	}
	if p.stopped() {
		return "NULL"
	}
	if p.nested == 0 {
		e = lowered(e)
	}
	e = p.joined(e)
	defer func(outer place) { p.depth, p.nested, p.place = p.depth-1, p.nested-1, outer }(p.place)
	p.depth, p.nested, p.place = p.depth+1, p.nested+1, p.place.within(e)
	switch e := e.(type) {
	case *plan.Ref:
		if p.unread[e.Column] {
			return cast("NULL", e.Type())
		}
		return p.name(e.Column)
	case *plan.Param:
		return p.fail(sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", e.Index))
	case *plan.Compare:
		operand := p.comparing(e.Op)
		return "(" + operand(e.Left) + " " + string(e.Op) + " " + operand(e.Right) + ")"
	case *plan.And:
		return p.connective(e, e.Terms, false)
	case *plan.Or:
		return p.connective(e, e.Terms, true)
	case *plan.Not:
		return "(NOT " + p.expr(e.Operand) + ")"
	case *plan.IsNull:
		return "(" + p.expr(e.Operand) + " IS" + not(e.Not) + " NULL)"
	case *plan.InList:
		return p.inList(e)
	case *plan.Case:
		if len(e.Whens) == 0 {
			return p.expr(e.Else)
		}
		whens := join(e.Whens, "", func(w plan.When) string { return " WHEN " + p.condition(w.Condition) + " THEN " + p.expr(w.Result) })
		return "(CASE" + whens + " ELSE " + p.expr(e.Else) + " END)"
	case *plan.Field:
		return field(p.expr(e.Operand), e.Operand.Type().Fields[e.Index])
	case *plan.MakeStruct:
		return pack(e.Struct, p.each(e.Fields))
	case *plan.Raise:
		return p.raise(e)
	case *plan.Call:
		return p.call(p.comparingKeys(e))
	case *plan.Cast:
		return p.convert(e)
	case *plan.Lambda:
		return "lambda " + p.nameList(e.Params) + ": " + p.expr(e.Body)
	case *plan.Let:
		return p.let(e)
	case *plan.Subquery:
		return p.subquery(e)
	}
	return p.fail(fmt.Errorf("cannot print a %T", e))
}

func not(negated bool) string {
	if negated {
		return " NOT"
	}
	return ""
}

func (p *printer) inList(e *plan.InList) string {
	switch {
	case len(e.List) == 0:
		return strconv.FormatBool(e.Not)
	case plan.Volatile(e.Operand): // the engine would evaluate it for each entry
		c := &plan.Column{Type: e.Operand.Type()}
		return p.let(&plan.Let{Column: c, Value: e.Operand, Body: &plan.InList{Operand: &plan.Ref{Column: c}, List: e.List, Not: e.Not}})
	}
	return "(" + p.equated(e.Operand) + not(e.Not) + " IN (" + join(e.List, ", ", p.equated) + "))"
}

// filter prints the whole condition of a node.
func (p *printer) filter(e plan.Expr, where place) string {
	p.nested++
	defer func() { p.nested-- }()
	return p.at(where, func() string { return p.condition(lowered(unsized(e))) })
}

// condition prints e for a place that asks only whether it is true. There the engine stops at the term that decides.
func (p *printer) condition(e plan.Expr) (sql string) {
	wide := p.wide
	switch e := p.joined(e).(type) {
	case *plan.And:
		return p.conjunction(e.Terms)
	case *plan.Or:
		p.noteTerms(e.Terms)
		sql = p.at(p.place.within(e), func() string { return connect(mapped(e.Terms, p.condition), true) })
	default:
		sql = p.expr(e)
	}
	if p.wide > wide {
		p.wide = wide
		return opaque(sql)
	}
	return sql
}

func (p *printer) noteTerms(terms []plan.Expr) {
	if len(terms) > maxTerms {
		p.wide++
	}
}

// connect joins terms by OR, which true decides, or by AND.
func connect(terms []string, decider bool) string {
	switch {
	case len(terms) == 0:
		return strconv.FormatBool(!decider)
	case decider:
		return "(" + strings.Join(terms, " OR ") + ")"
	}
	return "(" + strings.Join(terms, " AND ") + ")"
}

// connective prints AND or OR as a value. For that the engine evaluates all terms, so where one could fail, as in
// "n = 0 OR 1 / n > 1", a CASE first takes the rows that some term decides.
func (p *printer) connective(e plan.Expr, terms []plan.Expr, decider bool) string {
	const maxRepeated = 8000
	p.noteTerms(terms)
	texts := p.each(terms)
	whole := connect(texts, decider)
	if len(terms) < 2 || len(whole) > maxRepeated || !slices.ContainsFunc(terms[1:], plan.MayFail) || p.hasSubquery(e) || plan.Volatile(e) {
		return whole
	}
	whens := join(texts[:len(texts)-1], "", func(term string) string {
		return " WHEN" + not(!decider) + " " + term + " THEN " + strconv.FormatBool(decider)
	})
	return "(CASE" + whens + " ELSE " + whole + " END)"
}

func field(sql string, f types.Field) string {
	return "struct_extract(" + sql + ", " + quote(f.Name) + ")"
}

func (p *printer) raise(e *plan.Raise) string {
	parts := []string{quote(e.Error.Tag())}
	for _, v := range e.Values {
		text := p.convert(&plan.Cast{Operand: v, To: types.Of(types.Text), Implicit: true, Zone: time.UTC})
		parts = append(parts, "coalesce("+text+", 'null')")
	}
	return cast("error(concat("+strings.Join(parts, ", ")+"))", e.As)
}

// Fail returns SQL that fails the statement. The SQL texts in more continue the message.
func Fail(code sqlerr.Code, message string, more ...string) string {
	return raise(&sqlerr.Error{Code: code, Message: message}, more...)
}

func raise(err *sqlerr.Error, more ...string) string {
	return "error(" + strings.Join(append([]string{quote(err.Tag())}, more...), " || ") + ")"
}

// repeatable reports whether e, printed as sql, may be written several times. The bound on its length keeps nested
// repetition from growing exponentially.
func (p *printer) repeatable(e plan.Expr, sql string) bool {
	if _, ok := e.(*plan.Const); ok {
		return true
	}
	return len(sql) <= 200 && !p.hasSubquery(e) && !plan.Volatile(e)
}

// invoke evaluates values once, for body to read by names. The engine allows no subquery in body.
func invoke(names, values []string, body string) string {
	return "invoke(lambda " + strings.Join(names, ", ") + ": " + body + ", " + strings.Join(values, ", ") + ")"
}

// let binds a run of independent values at once, so that none of them stands in the body of another.
func (p *printer) let(e *plan.Let) string {
	run := []*plan.Let{e}
	for {
		next, ok := run[len(run)-1].Body.(*plan.Let)
		if !ok || plan.Holds(next.Value, func(e plan.Expr) bool {
			ref, ok := e.(*plan.Ref)
			return ok && slices.ContainsFunc(run, func(l *plan.Let) bool { return l.Column == ref.Column })
		}) {
			break
		}
		run = append(run, next)
	}
	body := run[len(run)-1].Body
	inline := p.hasSubquery(body)
	var names, values []string
	for _, l := range run {
		value := p.expr(l.Value)
		switch {
		case !inline:
			names, values = append(names, p.name(l.Column)), append(values, value)
		case plan.Volatile(l.Value) || len(value) > 1<<16:
			return p.fail(sqlerr.Unsupported("comparing a volatile or very long expression with several values, one from a subquery,"))
		default:
			p.names[l.Column], p.subqueries[l.Column] = value, p.hasSubquery(l.Value)
		}
	}
	if inline {
		return p.expr(body)
	}
	return invoke(names, values, p.expr(body))
}

func (p *printer) hasSubquery(e plan.Expr) bool {
	return plan.Holds(e, func(e plan.Expr) bool {
		_, isSubquery := e.(*plan.Subquery)
		ref, isRef := e.(*plan.Ref)
		return isSubquery || isRef && p.subqueries[ref.Column]
	})
}

func fill(template string, args []string) string {
	return join(plan.Expand(template, len(args)), "", func(piece plan.Piece) string {
		if piece.Arg < 0 {
			return piece.Text
		}
		return args[piece.Arg]
	})
}

func (p *printer) call(e *plan.Call) string {
	if e.Server {
		return p.fail(sqlerr.Unsupported("calling %s anywhere but directly in the select list of a plain query", e.Name))
	}
	if e.Routine != 0 && e.DuckDB == "" {
		return p.fail(sqlerr.Unsupported("calling %s here", e.Name))
	}
	if p.narrows(e) {
		return cast(p.narrow(e), e.Result)
	}
	args := p.each(e.Args)
	uses := make([]int, len(args))
	for _, piece := range plan.Expand(e.DuckDB, len(args)) {
		if piece.Arg >= 0 {
			uses[piece.Arg]++
		}
	}
	// An argument that stands in a lambda of the template is evaluated once for each element.
	loops := strings.Contains(e.DuckDB, "lambda ")
	once := make([]bool, len(args))
	for i, arg := range e.Args {
		_, isLambda := arg.(*plan.Lambda)
		once[i] = !isLambda && (uses[i] > 1 || loops) && !p.repeatable(arg, args[i])
	}
	var names, values []string
	if slices.Contains(once, true) {
		for i, arg := range e.Args {
			if once[i] || p.hasSubquery(arg) {
				name := p.fresh("a")
				names, values = append(names, name), append(values, args[i])
				args[i] = name
			}
		}
	}
	sql := fill(e.DuckDB, args)
	if names != nil {
		sql = invoke(names, values, sql)
	}
	if keepsType(e) {
		return "(" + sql + ")"
	}
	return result(sql, e, e.Result)
}

// keepsType reports whether a call is plain arithmetic in one type. A cast would double the size of a long sum.
func keepsType(e *plan.Call) bool {
	return e.DuckDB == "$1 "+e.Name+" $2" && (e.Name == "+" || e.Name == "-" || e.Name == "*") && (e.Result.IsInteger() || e.Result.IsFloat()) &&
		e.Args[0].Type().Kind == e.Result.Kind && e.Args[1].Type().Kind == e.Result.Kind
}

// result finishes a call. The engine drops a cast that changes nothing, so templates need not mind their exact type.
func result(sql string, e *plan.Call, t types.Type) string {
	if e.Grows {
		return sized(cast(sql, t), t)
	}
	return cast(sql, t)
}

func (p *printer) subquery(e *plan.Subquery) string {
	if e.Kind == plan.ExistsSubquery {
		query := e.Query
		if all, ok := query.(*plan.Project); ok && !slices.ContainsFunc(plan.Exprs(all), isComputed) {
			query = &plan.Project{Input: all.Input} // SELECT * would name every column
		}
		return "(EXISTS (" + p.print(p.block(query), query.Columns()) + "))"
	}
	query := "(" + p.query(e.Query) + ")"
	switch e.Kind {
	case plan.ScalarSubquery:
		return query
	case plan.ArraySubquery:
		return "ARRAY" + query
	default:
		operand := p.comparing(e.Op)
		if slices.ContainsFunc(e.Operands, exprNeedsSortKey) {
			query = "(SELECT " + join(plan.Refs(e.Query.Columns()), ", ", operand) + " FROM " + query + ")"
		}
		return "((" + join(e.Operands, ", ", operand) + ") " + string(e.Op) + " ANY " + query + ")"
	}
}

func isComputed(e plan.Expr) bool {
	_, isRef := e.(*plan.Ref)
	return !isRef
}

func (p *printer) sortKeys(keys []plan.SortKey) string { return sortKeys(keys, p.ordered) }

func sortKeys(keys []plan.SortKey, printKey func(plan.Expr) string) string {
	return join(keys, ", ", func(k plan.SortKey) string {
		sql := printKey(k.Expr)
		if c, ok := k.Expr.(*plan.Const); ok {
			sql = cast(sql, c.Type()) // a bare number would be a position
		}
		if k.Desc {
			sql += " DESC"
		}
		if k.NullsFirst {
			return sql + " NULLS FIRST"
		}
		return sql + " NULLS LAST"
	})
}

func (p *printer) measures(measures []*plan.Measure) []item {
	list := make([]item, len(measures))
	for i, m := range measures {
		m := new(*m)
		m.Call = p.comparingKeys(m.Call)
		opening, closing := "(", ""
		if m.Distinct {
			opening += "DISTINCT "
		}
		if m.OrderBy != nil && m.Distinct { // the keys are the values
			closing += " ORDER BY " + sortKeys(m.OrderBy, p.expr)
		} else if m.OrderBy != nil {
			closing += " ORDER BY " + p.sortKeys(m.OrderBy)
		}
		if m.IgnoreNulls {
			closing += " IGNORE NULLS"
		}
		closing += ")"
		if m.Filter != nil {
			closing += " FILTER (WHERE " + p.expr(m.Filter) + ")"
		}
		if m.Over != nil {
			closing += " OVER (" + p.over(m.Over) + ")"
		}
		braces, args := strings.NewReplacer("{", opening, "}", closing), p.measured(m)
		sql := join(plan.Expand(m.Call.DuckDB, len(args)), "", func(piece plan.Piece) string {
			if piece.Arg < 0 {
				return braces.Replace(piece.Text)
			}
			return args[piece.Arg]
		})
		list[i] = item{result(sql, m.Call, m.Column.Type), p.name(m.Column)}
	}
	return list
}

// measured prints the arguments of a measure. A sum has one type for all decimals of a scale, so it takes a narrow one.
func (p *printer) measured(m *plan.Measure) []string {
	if args := m.Call.Args; m.Call.Name == "sum" && m.OrderBy == nil && len(args) == 1 && p.narrows(args[0]) {
		return []string{p.narrow(args[0])}
	}
	if m.Distinct && m.Call.Name == "count" {
		return mapped(m.Call.Args, p.equated)
	}
	return p.each(m.Call.Args)
}

func (p *printer) over(o *plan.Over) string {
	var parts []string
	if len(o.PartitionBy) > 0 {
		parts = append(parts, "PARTITION BY "+join(o.PartitionBy, ", ", p.equated))
	}
	if len(o.OrderBy) > 0 {
		parts = append(parts, "ORDER BY "+p.sortKeys(o.OrderBy))
	}
	if f := o.Frame; f != nil {
		unit := [...]string{ast.FrameRows: "ROWS", ast.FrameRange: "RANGE", ast.FrameGroups: "GROUPS"}[f.Unit]
		exclude := [...]string{
			ast.ExcludeCurrentRow: " EXCLUDE CURRENT ROW", ast.ExcludeGroup: " EXCLUDE GROUP", ast.ExcludeTies: " EXCLUDE TIES",
		}[f.Exclude]
		parts = append(parts, unit+" BETWEEN "+p.bound(f.Start)+" AND "+p.bound(f.End)+exclude)
	}
	return strings.Join(parts, " ")
}

func (p *printer) bound(b plan.Bound) string {
	words := [...]string{
		ast.UnboundedPreceding: "UNBOUNDED PRECEDING", ast.Preceding: " PRECEDING", ast.CurrentRow: "CURRENT ROW",
		ast.Following: " FOLLOWING", ast.UnboundedFollowing: "UNBOUNDED FOLLOWING",
	}[b.Kind]
	if b.Offset != nil {
		return p.expr(b.Offset) + words
	}
	return words
}
