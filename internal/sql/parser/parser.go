// Package parser turns PostgreSQL and Databricks SQL into the syntax tree of package ast.
//
// TiDB's parser does the work, but its grammar is MySQL's, so a statement goes through four steps:
//
//  1. Lex (lex*.go) cuts the text into tokens by PostgreSQL's rules, nests brackets and splits statements.
//  2. Lower (lower*.go) rewrites each query and expression as text that TiDB accepts. Names, constants, types and
//     whatever MySQL lacks go into a side table of markers, and the text refers to them by index.
//  3. Parse (tidb.go) hands that text to TiDB.
//  4. Raise (raise*.go) joins TiDB's tree with the markers into our own, with PostgreSQL's precedence.
//
// Statements for which TiDB has no form (stmt*.go) are read by a keyword cursor over the same tokens, which sends
// every query and expression inside them through steps 2 to 4.
package parser

import (
	"cmp"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	// MaxNesting bounds brackets and everything else that the parser reads by recursion. A subquery takes up to three
	// levels.
	MaxNesting = 1000
	// maxHeight bounds the height of a tree, which chains of operators, joins and set operations add to, so that
	// those who walk it may recurse.
	maxHeight = 20000
	// maxTokens bounds the memory that parsing one text takes.
	maxTokens = 4_000_000
	// maxParams is the most that the wire protocol can bind.
	maxParams = 65535
)

// Parsed is one statement. Positions in it are offsets in the whole text, not in Text.
type Parsed struct {
	Statement ast.Statement
	// Text is for showing: passwords are hidden in it.
	Text   string
	Params int // the highest $n
}

// Parse parses the statements in text, of which there may be none. Errors are of type *sqlerr.Error.
func Parse(text string, dialect ast.Dialect) ([]Parsed, error) {
	return parseAll(text, dialect, MaxNesting)
}

// ParseWithin is Parse for what a client sends, with a lower limit on nesting, unless that is zero.
func ParseWithin(text string, dialect ast.Dialect, nesting int) ([]Parsed, error) {
	if dialect == ast.Spark {
		if query := parseCatalogQuery(text, nesting); query != nil {
			return query, nil
		}
	}
	return parseAll(text, dialect, nesting)
}

func parseAll(text string, dialect ast.Dialect, nesting int) ([]Parsed, error) {
	return run(text, dialect, min(cmp.Or(nesting, MaxNesting), MaxNesting), func(p *parser) (all []Parsed) {
		for !p.done() {
			if p.accept(";") {
				continue
			}
			first := p.peek()
			p.params = 0
			statement := p.scriptOrStatement()
			all = append(all, Parsed{Statement: statement, Text: p.withoutSecrets(first), Params: p.params})
		}
		return all
	})
}

// ParseExpr parses one expression, such as a stored CHECK.
func ParseExpr(text string, dialect ast.Dialect) (ast.Expr, error) {
	return run(text, dialect, MaxNesting, (*parser).parseExpr)
}

// ParseFlow parses the query of a flow.
func ParseFlow(text string, dialect ast.Dialect) (*ast.Query, error) {
	return run(text, dialect, MaxNesting, func(p *parser) *ast.Query {
		p.streams = true
		return p.parseQuery()
	})
}

// ParseType parses a type as a column definition gives it.
func ParseType(text string, dialect ast.Dialect) (types.Type, error) {
	return run(text, dialect, MaxNesting, func(p *parser) types.Type { return p.dataType(inColumn) })
}

// ParseColumnType parses a type as PostgreSQL's CREATE TABLE has it, with the precision of its times.
func ParseColumnType(text string) (t types.Type, secondDigits *int, err error) {
	t, err = run(text, ast.Postgres, MaxNesting, func(p *parser) (t types.Type) {
		t, secondDigits = p.columnType()
		return t
	})
	return t, secondDigits, err
}

// failure carries an error from the depths of the parser to run, as a panic that never leaves the package.
type failure struct{ err *sqlerr.Error }

func fail(pos ast.Pos, err *sqlerr.Error) { panic(failure{err.At(pos.Position())}) }

func failTooComplex(pos ast.Pos, maxNesting int) {
	fail(pos, sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").
		WithDetail("The limits are %d levels of nesting and %d operators in a chain.", maxNesting, maxHeight))
}

func run[T any](text string, dialect ast.Dialect, maxNesting int, read func(*parser) T) (result T, err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = explainPlaceholder(caught.err, text, dialect)
		default:
			panic(caught)
		}
	}()
	p := &parser{text: text, dialect: dialect, maxNesting: maxNesting}
	p.frame = frame{tokens: lex(text, dialect, maxNesting), closer: &token{start: len(text), end: len(text)}}
	value := read(p)
	p.expectEnd()
	return value, nil
}
