// Package spark prints a bound expression as Spark SQL, the form in which Delta stores constraints, defaults and
// generated columns. The text means in Spark what the expression means in the dialect that it was bound in.
package spark

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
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
	bound map[*plan.Column]text // by a Let or Lambda
	taken []*plan.Column
	err   error
}

func (p *printer) refuse(format string, args ...any) text {
	if p.err == nil {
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
		}
		return text{Name(e.Column.Name), atom}
	case *plan.Field:
		return text{p.expr(e.Operand).at(atom) + "." + Name(e.Operand.Type().Fields[e.Index].Name), atom}
	case *plan.Compare:
		return text{p.operand(e.Left) + " " + string(e.Op) + " " + p.operand(e.Right), predicateLevel}
	case *plan.And:
		if t, ok := p.between(e, false); ok {
			return t
		}
		return text{p.list(e.Terms, " AND ", andLevel), andLevel}
	case *plan.Or:
		return text{p.list(e.Terms, " OR ", orLevel), orLevel}
	case *plan.Not:
		return p.not(e.Operand)
	case *plan.IsNull:
		return text{p.operand(e.Operand) + " IS" + not(e.Not) + " NULL", predicateLevel}
	case *plan.InList:
		return text{p.operand(e.Operand) + not(e.Not) + " IN (" + p.list(e.List, ", ", orLevel) + ")", predicateLevel}
	case *plan.Case:
		return p.caseExpr(e)
	case *plan.MakeStruct:
		return p.namedStruct(e.Struct, func(i int) text { return p.expr(e.Fields[i]) })
	case *plan.Cast:
		return p.cast(e)
	case *plan.Call:
		return p.call(e)
	case *plan.Lambda:
		return p.lambda(e)
	case *plan.Let:
		if p.bound[e.Column] = p.expr(e.Value); plan.Volatile(e.Value) || len(p.bound[e.Column].sql) > maxRepeated {
			return p.refuse("testing a volatile or very long expression several times")
		}
		return p.expr(e.Body)
	case *plan.Subquery:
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
	if len(e.Terms) != 2 {
		return text{}, false
	}
	low, isLow := e.Terms[0].(*plan.Compare)
	high, isHigh := e.Terms[1].(*plan.Compare)
	if !isLow || !isHigh || low.Op != plan.GreaterOrEqual || high.Op != plan.LessOrEqual || unwrap(low.Left) != unwrap(high.Left) {
		return text{}, false
	}
	return text{p.operand(low.Left) + not(negated) + " BETWEEN " + p.operand(low.Right) + " AND " + p.operand(high.Right), predicateLevel}, true
}

func (p *printer) not(operand plan.Expr) text {
	switch e := operand.(type) {
	case *plan.And:
		if t, ok := p.between(e, true); ok {
			return t
		}
	case *plan.Call:
		if words := strings.Fields(e.Spark); len(words) > 2 && strings.HasSuffix(words[1], "LIKE") {
			negated := *e
			negated.Spark = strings.Replace(e.Spark, " ", " NOT ", 1)
			return p.call(&negated)
		}
	}
	return text{"NOT " + p.expr(operand).at(predicateLevel+1), notLevel}
}

func (p *printer) caseExpr(e *plan.Case) text {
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

// call fills in a template. What stands beside an argument there tells whether it needs brackets.
func (p *printer) call(e *plan.Call) text {
	if e.Spark == "" {
		return p.refuse("%s with these arguments", e.Name)
	}
	args := make([]*text, len(e.Args))
	pieces := plan.Expand(e.Spark, len(e.Args))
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
		if e.Spark == "$1" {
			return *arg
		}
		sql.WriteString(arg.at(needed(pieces[i-1].Text, pieces[i+1].Text, arg.level, e.Args[piece.Arg], e.Name)))
	}
	return text{sql.String(), levelOf(e.Spark)}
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
