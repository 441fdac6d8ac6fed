// Package spelling writes an expression as PostgreSQL shows a stored one: with brackets around each operator, the type of
// each constant, and the casts that it adds. Tools compare these texts to find out whether a schema has changed.
//
// Each cast is one that the expression had implicitly, so the text means the same. What the package cannot write in
// that way it declines as a whole.
package spelling

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
)

// Env is what an expression is spelled in.
type Env struct {
	// Rows names the whole rows that the expression may read.
	Rows []string
	// TypeOf returns the type of a part of the expression, or one of the kind Unknown.
	TypeOf func(ast.Expr) types.Type
	// Column returns the name of the column that a reference means, and whether it has a domain.
	Column func(ast.Name) (name string, domain bool)
	// TypeName is format_type. It returns the empty string for a type that PostgreSQL lacks.
	TypeName func(t types.Type, secondDigits *int) string
	// CitextSchema is set if the operators of citext need their schema. Without it PostgreSQL would take those of text.
	CitextSchema string
	// Pretty leaves out the brackets that PostgreSQL does when asked to.
	Pretty bool
	// FloatDivision tells that / gives a fraction for integers too.
	FloatDivision bool
}

// Expr spells a text in PostgreSQL's dialect, or reports that it cannot. A constant that is the whole of it has the type as.
func (env Env) Expr(text string, as types.Type) (string, bool) {
	e, err := parser.ParseExpr(text, ast.Postgres)
	if err != nil {
		return "", false
	}
	s := &speller{Env: env, source: text}
	t := s.expr(e)
	if t.untyped {
		t = s.to(t, coerce.Loose(as))
	}
	return t.text, !s.declined
}

type speller struct {
	Env
	source   string
	declined bool
}

// form is what decides whether a term needs brackets in pretty text.
type form uint8

const (
	simple form = iota
	product
	sum
	// test is any other operator, and quantified one with ANY or ALL.
	test
	quantified
	negation
	conjunction
	disjunction
)

// term is a part of the expression, spelled.
type term struct {
	text string
	typ  types.Type
	form form
	// untyped marks a string, whose content is in value, or a NULL.
	untyped, null bool
	value         string
	domain        bool
}

func (s *speller) decline() term {
	s.declined = true
	return term{}
}

// operation finishes the term of an operator.
func (s *speller) operation(text string, f form, t types.Type) term {
	if !s.Pretty {
		text = "(" + text + ")"
	}
	return term{text: text, typ: t, form: f}
}

// operand returns the text of a term within an operator that needs brackets around the forms from some one on.
func (s *speller) operand(t term, from form) string {
	if s.Pretty && t.form >= from {
		return "(" + t.text + ")"
	}
	return t.text
}

var boolean, text = types.Of(types.Bool), types.Of(types.Text)

func (s *speller) expr(e ast.Expr) term {
	switch e := e.(type) {
	case *ast.Literal:
		return s.literal(e)
	case *ast.ColumnRef:
		name, domain := s.Column(e.Name)
		s.declined = s.declined || name == ""
		return term{text: name, typ: s.TypeOf(e), domain: domain}
	case *ast.Star:
		if slices.Contains(s.Rows, e.Qualifier.String()) {
			return term{text: e.Qualifier.String() + ".*", typ: s.TypeOf(e)}
		}
	case *ast.Cast:
		return s.cast(e)
	case *ast.Unary:
		return s.unary(e)
	case *ast.Binary:
		return s.binary(e)
	case *ast.Like:
		return s.like(e)
	case *ast.Is:
		word := [...]string{"NULL", "TRUE", "FALSE", "UNKNOWN"}[e.Test]
		if e.Not {
			word = "NOT " + word
		}
		return s.operation(s.operand(s.expr(e.Operand), product)+" IS "+word, test, boolean)
	case *ast.Between:
		return s.between(e)
	case *ast.In:
		return s.in(e)
	case *ast.Quantified:
		if e.Query == nil {
			return s.quantified(e.Op, e.All, s.expr(e.Operand), s.expr(e.Array))
		}
	case *ast.ArrayOf:
		elems := s.exprs(e.Elems)
		return s.array(elems, common(elems))
	case *ast.Subscript:
		if _, named := e.Operand.(*ast.ColumnRef); named && !e.Slice && s.TypeOf(e.Operand).Kind == types.Array {
			return term{text: s.expr(e.Operand).text + "[" + s.expr(e.Index).text + "]", typ: s.TypeOf(e)}
		}
	case *ast.Case:
		return s.cases(e)
	case *ast.Call:
		return s.call(e)
	}
	return s.decline()
}

func (s *speller) exprs(list []ast.Expr) []term {
	terms := make([]term, len(list))
	for i, e := range list {
		terms[i] = s.expr(e)
	}
	return terms
}

// list spells terms between commas, each as a type.
func (s *speller) list(terms []term, as types.Type) string {
	texts := make([]string, len(terms))
	for i, t := range terms {
		texts[i] = s.to(t, as).text
	}
	return strings.Join(texts, ", ")
}

func (s *speller) array(elems []term, of types.Type) term {
	if len(elems) == 0 || of.Kind == types.Array {
		return s.decline()
	}
	return term{text: "ARRAY[" + s.list(elems, of) + "]", typ: types.ArrayOf(of)}
}

func (s *speller) cases(e *ast.Case) term {
	const indent = "\n    "
	out, compared := "\nCASE", boolean
	if e.Operand != nil {
		operand := s.expr(e.Operand)
		if out, compared = out+" "+operand.text, operand.typ; compared.Kind == types.Varchar {
			compared = text
		}
	}
	var results []term
	for _, when := range e.Whens {
		results = append(results, s.expr(when.Result))
	}
	otherwise := term{text: "NULL", untyped: true, null: true}
	if e.Else != nil {
		otherwise = s.expr(e.Else)
	}
	t := common(append([]term{otherwise}, results...))
	nested := func(t term) string { return strings.ReplaceAll(t.text, "\n", indent) }
	for i, when := range e.Whens {
		condition := s.expr(when.Condition)
		if condition.untyped {
			condition = s.to(condition, compared)
		}
		out += indent + "WHEN " + nested(condition) + " THEN " + nested(s.to(results[i], t))
	}
	return term{text: out + indent + "ELSE " + nested(s.to(otherwise, t)) + "\nEND", typ: t}
}
