package parser

import (
	"fmt"
	"sync"

	tidbparser "github.com/pingcap/tidb/pkg/parser"
	tidb "github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the value types without which TiDB's parser does not start

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

var tidbParsers = sync.Pool{New: func() any { return tidbparser.New() }}

// throughTiDB runs lower and parses the text that it wrote.
func (p *parser) throughTiDB(lower func(*lowerer)) (*raiser, tidb.StmtNode) {
	if p.outermost == nil {
		p.outermost = p.tokens[p.at:]
		defer func() { p.outermost = nil }()
	}
	l := &lowerer{parser: p, out: make([]byte, 0, 256)}
	first := p.peek()
	lower(l)
	engine := as[*tidbparser.Parser](tidbParsers.Get())
	defer tidbParsers.Put(engine)
	statements, _, err := engine.ParseSQL(string(l.out))
	if err != nil {
		p.failAt(l.blame(err, first))
	}
	return &raiser{parser: p, markers: l.markers}, statements[0]
}

// blame finds the user's token at which TiDB gave up. Its error gives only the column at which that token ends.
func (l *lowerer) blame(err error, otherwise *token) *token {
	var line, column int
	if _, err := fmt.Sscanf(err.Error(), "line %d column %d", &line, &column); err != nil {
		return otherwise
	}
	for _, keyword := range l.passed {
		if keyword.offset < column {
			otherwise = keyword.token
		}
	}
	return otherwise
}

// as asserts what lowering guarantees about the shape of a tree.
func as[T any](node any) T {
	value, ok := node.(T)
	if !ok {
		fail(0, sqlerr.New(sqlerr.InternalError, "parser found %T in place of %T", node, value))
	}
	return value
}

func (p *parser) parseQuery() *ast.Query {
	r, tree := p.throughTiDB((*lowerer).query)
	return r.query(tree)
}

// parseWith parses WITH and the query that follows it. Before a writing statement it stops, and the query has no body.
func (p *parser) parseWith() *ast.Query {
	r, tree := p.throughTiDB(func(l *lowerer) {
		q := &ast.Query{Pos: l.pos()}
		l.chain(func() int {
			if l.with(); !writingStatements.has(l.peek().key) {
				return l.queryBody(q)
			}
			l.emit(" select ")
			l.mark(&marker{})
			l.emit(" order by ")
			l.mark(&marker{body: q})
			return 0
		})
	})
	return r.query(tree)
}

// parsePart parses a part of a statement as a SELECT: lower writes the arguments of its marker, and then its clauses.
func (p *parser) parsePart(args func(*lowerer, *marker), clauses func(*lowerer)) *ast.Select {
	m := &marker{body: &ast.Select{}}
	r, tree := p.throughTiDB(func(l *lowerer) {
		l.emit("select ")
		l.call(m, func() {
			if args != nil {
				args(l, m)
			}
		})
		if clauses != nil {
			clauses(l)
		}
	})
	return as[*ast.Select](r.term(as[*tidb.SelectStmt](tree)).body)
}

func (p *parser) parseExpr() (e ast.Expr) {
	p.parsePart(func(l *lowerer, m *marker) { l.exprTo(m, &e) }, nil)
	return e
}

func (p *parser) parseExprs() (list []ast.Expr) {
	p.parsePart(func(l *lowerer, m *marker) { list = l.exprList(m) }, nil)
	return list
}

func (p *parser) parseAsOf() (at *ast.AsOf) {
	p.parsePart(func(l *lowerer, m *marker) { at = l.asOf(m) }, nil)
	return at
}

func (p *parser) parseItems() []ast.SelectItem {
	return p.parsePart(nil, (*lowerer).selectItems).Items
}

func (p *parser) parseFrom() ast.TableExpr {
	return p.parsePart(nil, func(l *lowerer) {
		l.emit(" from ")
		l.from()
	}).From
}
