// Package spark prints bound trees as Spark SQL: expressions, the form in which Delta stores constraints, defaults and
// generated columns, and queries for a cluster. The text means in Spark what the tree means in the dialect that it was
// bound in.
package spark

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Expr prints e with no needless brackets, quotes or casts. What Spark cannot express is refused.
func Expr(e plan.Expr) (string, error) {
	p := &printer{bound: map[*plan.Column]text{}}
	// Names of columns that a lambda's parameter must not hide.
	plan.WalkExpr(e, func(e plan.Expr) bool {
		if ref, ok := e.(*plan.Ref); ok {
			p.taken = append(p.taken, ref.Column)
		}
		return true
	})
	return p.expr(e).sql, p.err
}

// precedence is how tightly the outermost operator of some text binds. Both dialects agree on this order.
type precedence uint8

const (
	orLevel precedence = iota
	andLevel
	notLevel
	predicateLevel
	otherLevel // operators on whose precedence the dialects differ
	sumLevel
	productLevel
	signLevel
	atom
)

var infixLevels = map[string]precedence{
	"+": sumLevel, "-": sumLevel, "*": productLevel, "/": productLevel, "%": productLevel, "div": productLevel,
	"||": otherLevel, "&": otherLevel, "|": otherLevel, "^": otherLevel,
	"LIKE": predicateLevel, "ILIKE": predicateLevel, "RLIKE": predicateLevel, "ESCAPE": predicateLevel, "IS": predicateLevel,
}

type text struct {
	sql   string
	level precedence
}

// at returns the text for a place that needs at least that level.
func (t text) at(level precedence) string {
	if t.level < level {
		return "(" + t.sql + ")"
	}
	return t.sql
}

type printer struct {
	bound map[*plan.Column]text // by a Let or Lambda; in a query, every column
	taken []*plan.Column
	query *query // nil for a stored expression
	err   error
}

func (p *printer) refuse(format string, args ...any) text {
	switch {
	case p.err != nil:
	case p.query != nil:
		p.err = Refusal(format, args...)
	default:
		err := sqlerr.Unsupported(format, args...)
		err.Message += " in a stored expression"
		p.err = err.WithHint("Constraints, defaults and generated columns are stored as Spark SQL, for other engines to enforce.")
	}
	return text{level: atom}
}

func (p *printer) list(exprs []plan.Expr, separator string, level precedence) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
		parts[i] = p.expr(e).at(level)
	}
	return strings.Join(parts, separator)
}

// operand prints a side of a predicate.
func (p *printer) operand(e plan.Expr) string { return p.expr(e).at(predicateLevel + 1) }

func not(negated bool) string {
	if negated {
		return " NOT"
	}
	return ""
}

func (p *printer) expr(e plan.Expr) text {
	switch e := e.(type) {
	case *plan.Const:
		return p.literal(e.Value, e.Adapted)
	case *plan.Ref:
		if t, ok := p.bound[e.Column]; ok {
			return t
		} else if p.query != nil {
			return text{p.name(e.Column), atom}
		}
		return text{Name(e.Column.Name), atom}
	case *plan.Field:
		return text{p.expr(e.Operand).at(atom) + "." + Name(e.Operand.Type().Fields[e.Index].Name), atom}
	case *plan.Compare:
		if p.checkEquated(e.Left.Type()); !e.Op.IsEquality() {
			p.checkOrdered(e.Left.Type())
		}
		return text{p.operand(e.Left) + " " + string(e.Op) + " " + p.operand(e.Right), predicateLevel}
	case *plan.And:
		if t, ok := p.between(e, false); ok {
			return t
		}
		return text{cmp.Or(p.list(e.Terms, " AND ", andLevel), "true"), andLevel}
	case *plan.Or:
		return text{cmp.Or(p.list(e.Terms, " OR ", orLevel), "false"), orLevel}
	case *plan.Not:
		return p.not(e.Operand)
	case *plan.IsNull:
		return text{p.operand(e.Operand) + " IS" + not(e.Not) + " NULL", predicateLevel}
	case *plan.InList:
		return p.inList(e)
	case *plan.Case:
		return p.caseExpr(e)
	case *plan.MakeStruct:
		return p.namedStruct(e.Struct, func(i int) text { return p.expr(e.Fields[i]) })
	case *plan.Cast:
		return p.cast(e)
	case *plan.Call:
		return p.typed(p.call(e), e.Result)
	case *plan.Raise:
		if p.query != nil {
			return text{p.as(p.raise(e.Error, mapped(e.Values, p.shown)...), e.As), atom}
		}
	case *plan.Lambda:
		return p.lambda(e)
	case *plan.Let:
		if p.bound[e.Column] = p.expr(e.Value); plan.Volatile(e.Value) || len(p.bound[e.Column].sql) > maxRepeated {
			return p.refuse("testing a volatile or very long expression several times")
		}
		return p.expr(e.Body)
	case *plan.Subquery:
		if p.query != nil {
			return p.subquery(e)
		}
		return p.refuse("a subquery")
	case *plan.Param:
		return p.refuse("a parameter")
	}
	return p.refuse("this expression")
}

// maxRepeated bounds text that is written more than once, so that nesting cannot make it grow exponentially.
const maxRepeated = 10_000

// between recognises the two comparisons that BETWEEN became by the operand that they share.
func (p *printer) between(e *plan.And, negated bool) (text, bool) {
	if len(e.Terms) != 2 || p.query != nil {
		return text{}, false
	}
	low, isLow := e.Terms[0].(*plan.Compare)
	high, isHigh := e.Terms[1].(*plan.Compare)
	if !isLow || !isHigh || low.Op != plan.GreaterOrEqual || high.Op != plan.LessOrEqual || unwrap(low.Left) != unwrap(high.Left) {
		return text{}, false
	}
	p.checkOrdered(low.Left.Type())
	return text{p.operand(low.Left) + not(negated) + " BETWEEN " + p.operand(low.Right) + " AND " + p.operand(high.Right), predicateLevel}, true
}

func (p *printer) inList(e *plan.InList) text {
	p.checkEquated(e.Operand.Type())
	list := e.List
	if p.query != nil { // no value in Spark is infinite
		list = slices.DeleteFunc(slices.Clone(list), isInfinite)
	}
	switch {
	case len(e.List) == 0:
		return text{strconv.FormatBool(e.Not), atom}
	case len(list) == 0:
		return text{"if(" + p.operand(e.Operand) + " IS NULL, NULL, " + strconv.FormatBool(e.Not) + ")", atom}
	}
	return text{p.operand(e.Operand) + not(e.Not) + " IN (" + p.list(list, ", ", orLevel) + ")", predicateLevel}
}

func isInfinite(e plan.Expr) bool {
	c, ok := e.(*plan.Const)
	return ok && types.IsInfinite(c.Value)
}

func (p *printer) not(operand plan.Expr) text {
	switch e := operand.(type) {
	case *plan.And:
		if t, ok := p.between(e, true); ok {
			return t
		}
	case *plan.Call:
		if words := strings.Fields(e.Spark); p.query == nil && len(words) > 2 && strings.HasSuffix(words[1], "LIKE") {
			negated := *e
			negated.Spark = strings.Replace(e.Spark, " ", " NOT ", 1)
			return p.call(&negated)
		}
	}
	return text{"NOT " + p.expr(operand).at(predicateLevel+1), notLevel}
}

func (p *printer) caseExpr(e *plan.Case) text {
	if len(e.Whens) == 0 {
		return p.expr(e.Else)
	}
	sql := "CASE"
	for _, w := range e.Whens {
		sql += " WHEN " + p.expr(w.Condition).sql + " THEN " + p.expr(w.Result).sql
	}
	if c, ok := e.Else.(*plan.Const); !ok || !c.Value.Null {
		sql += " ELSE " + p.expr(e.Else).sql
	}
	return text{sql + " END", atom}
}

func (p *printer) lambda(e *plan.Lambda) text {
	names := make([]string, len(e.Params))
	for i, param := range e.Params {
		name := param.Name
		if p.query != nil {
			name = p.fresh("x")
		}
		for n := 1; slices.ContainsFunc(p.taken, func(c *plan.Column) bool {
			return c != param && (strings.EqualFold(c.Name, name) || p.bound[c].sql == Name(name))
		}); n++ {
			name = param.Name + strconv.Itoa(n)
		}
		names[i] = Name(name)
		p.bound[param] = text{names[i], atom}
	}
	params := strings.Join(names, ", ")
	if len(names) > 1 {
		params = "(" + params + ")"
	}
	return text{params + " -> " + p.expr(e.Body).sql, orLevel}
}

// template returns the translation of a call, or refuses it.
func (p *printer) template(e *plan.Call) string {
	p.checkCompared(e)
	switch {
	case p.query != nil && e.SparkQuery != "":
		return e.SparkQuery
	case p.query != nil && e.NotOnSpark != "":
		p.refuse("%s %s", e.Name, e.NotOnSpark)
	case e.Spark == "":
		p.refuse("%s with these arguments", e.Name)
	}
	return e.Spark
}

// call fills in a template. What stands beside an argument there tells whether it needs brackets.
func (p *printer) call(e *plan.Call) text {
	if e.Routine != 0 {
		return p.refuse("function %s, which only the server can run,", e.Name)
	}
	template := p.template(e)
	if template == "" {
		return text{level: atom}
	}
	args := make([]*text, len(e.Args))
	pieces := plan.Expand(template, len(e.Args))
	var sql strings.Builder
	for i, piece := range pieces {
		if piece.Arg < 0 {
			sql.WriteString(piece.Text)
			continue
		}
		arg := args[piece.Arg]
		if arg == nil {
			arg = new(p.expr(e.Args[piece.Arg]))
			args[piece.Arg] = arg
		} else if plan.Volatile(e.Args[piece.Arg]) || len(arg.sql) > maxRepeated {
			return p.refuse("%s of a volatile or very long expression", e.Name)
		}
		if template == "$1" {
			return *arg
		}
		if _, isLambda := e.Args[piece.Arg].(*plan.Lambda); p.query != nil && !isLambda {
			sql.WriteString(arg.at(atom))
			continue
		}
		sql.WriteString(arg.at(needed(pieces[i-1].Text, pieces[i+1].Text, arg.level, e.Args[piece.Arg], e.Name)))
	}
	return text{sql.String(), levelOf(template)}
}

// needed returns the level that an argument of the function name must have between two texts of a template.
func needed(before, after string, has precedence, arg plan.Expr, name string) precedence {
	if before == "-" || before == "~" || strings.HasPrefix(after, "[") {
		return atom
	}
	level := orLevel
	if words := strings.Fields(before); len(words) > 0 {
		if l, ok := infixLevels[words[len(words)-1]]; ok {
			level = l + 1
			if l == otherLevel {
				level = signLevel
			}
		}
	}
	if words := strings.Fields(strings.TrimPrefix(after, " NOT")); len(words) > 0 {
		switch l, ok := infixLevels[words[0]]; {
		case words[0] == "<" || words[0] == "=" || l == predicateLevel:
			level = max(level, predicateLevel+1)
		case l == otherLevel:
			if inner, ok := unwrap(arg).(*plan.Call); !ok || inner.Name != name || has != otherLevel {
				level = signLevel
			}
		case ok:
			level = max(level, l)
		}
	}
	return level
}

var bracketed = regexp.MustCompile(`\([^()]*\)|\[[^\]]*\]`)

// levelOf finds the loosest operator outside the brackets of a template.
func levelOf(template string) precedence {
	for bracketed.MatchString(template) {
		template = bracketed.ReplaceAllString(template, "")
	}
	level := atom
	if template[0] == '-' || template[0] == '~' {
		level = signLevel
	}
	for word := range strings.FieldsSeq(template) {
		if l, ok := infixLevels[word]; ok {
			level = min(level, l)
		}
	}
	return level
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// reserved are the words that Spark reserves under ANSI rules, or reads as something other than a column.
var reserved = strings.Fields(`all and any array as authorization between both case cast check collate collation column constraint
	create cross current_date current_time current_timestamp current_user distinct div else end escape except execute exists false fetch
	filter for foreign from full grant group having ilike in inner intersect interval into is join lateral leading left like natural not
	null offset on only or order outer overlaps primary references regexp right rlike select session_user some sql table then time to trailing true
	union unique unknown user using when where with`)

// Name returns the name of a column or field, in backticks if it needs them.
func Name(name string) string {
	if lower := strings.ToLower(name); plainName.MatchString(name) && !slices.Contains(reserved, lower) && !parser.IsReserved(lower) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
