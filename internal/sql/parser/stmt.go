package parser

import (
	"slices"

	"deltad/internal/sql/ast"
)

var (
	writingStatements = words(`insert update delete merge`)
	reportStatements  = words(`show describe desc`)
)

// lackingStatements exist in PostgreSQL or Databricks, but not here.
var lackingStatements = []string{
	"add jar", "add file", "checkpoint",
	"cluster", "deny",
	"generate", "import foreign schema", "list", "listen", "load",
	"msck repair", "notify", "reindex", "repair table",
	"security label", "sync",
}

// lackingObjects are the kinds of object that CREATE, ALTER, DROP and COMMENT ON know there, but not here.
var lackingObjects = []string{
	"access method", "aggregate", "bloomfilter index", "cast", "collation", "connection", "conversion",
	"credential", "default privileges", "event trigger", "external location", "foreign", "function",
	"group", "index", "language", "large object", "live", "location", "operator", "owned",
	"procedure", "provider", "publication", "recipient", "role", "routine", "rule", "server",
	"share", "statistics", "storage credential", "streaming", "subscription", "system", "tablespace", "text search",
	"transform", "unique index", "user mapping", "user", "variable", "volume", "widget",
}

// oneStatement reads the tokens up to the next semicolon as a statement.
func (p *parser) oneStatement() ast.Statement {
	whole := p.frame
	p.allTokens = p.tokens
	if n := slices.IndexFunc(p.tokens[p.at:], func(t token) bool { return t.key == ";" }); n >= 0 {
		semicolon := p.ahead(n)
		p.tokens, p.closer = p.tokens[:p.at+n], &token{start: semicolon.start, end: semicolon.end}
	}
	first := p.at
	p.beyondPostgres, p.streams = false, false
	var statement ast.Statement
	if unresolved := p.unresolved(); unresolved != nil {
		statement = unresolved
	} else {
		statement = p.statement()
	}
	p.expectEnd()
	if s, ok := statement.(*ast.CreateTable); ok {
		s.Postgres = p.forPostgres(s, first)
	}
	p.tokens, p.closer = whole.tokens, whole.closer
	return statement
}

// selectInto is the INTO of a statement, which only its outermost SELECT may take, and the table that follows it.
type selectInto struct {
	keyword *token
	table   *ast.CreateTable
}

// queryStatement reads a query, SELECT ... INTO, or a writing statement after WITH.
func (p *parser) queryStatement(parse func() *ast.Query) ast.Statement {
	p.into = selectInto{}
	if i := slices.IndexFunc(p.tokens[p.at:], func(t token) bool { return t.key == "into" }); i >= 0 {
		p.into.keyword = p.ahead(i)
	}
	switch q := parse(); {
	case q.Body == nil:
		return p.writing(q.With)
	case p.into.table != nil:
		p.into.table.As = q
		return p.into.table
	default:
		return q
	}
}

func (p *parser) intoTable() {
	if p.peek() == p.into.keyword {
		p.expect("into")
		p.into.table = &ast.CreateTable{Temporary: p.acceptAny("temporary", "temp")}
		p.accept("unlogged")
		p.accept("table")
		p.into.table.Name = p.objectName()
	}
}

func (p *parser) statement() ast.Statement {
	switch p.peek().key {
	case "select", "values", "table", "from", "(":
		return p.queryStatement(p.parseQuery)
	case "with":
		return p.queryStatement(p.parseWith)
	case "insert", "update", "delete", "merge":
		return p.writing(nil)
	case "do":
		return p.do()
	case "call":
		return p.callProcedure()
	case "copy":
		return p.copyStatement()
	case "truncate":
		return p.truncate()
	case "create", "replace":
		return p.create()
	case "alter":
		return p.alter()
	case "drop":
		return p.drop()
	case "reassign":
		p.expect("reassign", "owned", "by")
		roles := listOf(p, p.role)
		p.expect("to")
		return &ast.ReassignOwned{Roles: roles, To: p.role()}
	case "undrop":
		return p.undrop()
	case "comment":
		if _, ok := routineKinds[p.ahead(2).key]; ok && p.accept("comment", "on") {
			return p.commentRoutine()
		}
		if p.accept("comment", "on", "policy") {
			return p.commentOnPolicy()
		}
		if p.accept("comment", "on", "trigger") {
			return p.changeTrigger("COMMENT")
		}
		return p.comment()
	case "show", "describe", "desc":
		return p.report()
	case "grant", "revoke":
		return p.grant()
	case "explain":
		return p.explain()
	case "optimize":
		return p.optimize()
	case "reorg":
		return p.reorg()
	case "vacuum":
		return p.vacuum()
	case "restore":
		return p.restore()
	case "fsck":
		return p.repair()
	case "convert":
		return p.convert()
	case "use":
		return p.use()
	case "set":
		return p.set()
	case "reset":
		return p.reset()
	case "prepare":
		return p.prepare()
	case "execute":
		return p.execute()
	case "deallocate":
		return p.deallocate()
	case "discard":
		return p.discard()
	case "declare":
		return p.declare()
	case "fetch", "move":
		return p.fetch()
	case "close":
		p.next()
		return &ast.Close{Cursor: p.nameOrAll()}
	case "analyze", "analyse":
		return p.analyze()
	case "refresh":
		return p.refresh()
	case "cache", "uncache", "clear":
		return p.cache()
	case "lock":
		return p.lockTables()
	case "unlisten":
		if p.next(); !p.accept("*") {
			p.ident()
		}
		return &ast.Fulfilled{Tag: "UNLISTEN"}
	}
	if p.acceptAutoCDC() {
		return p.changesInto(&ast.CreateFlow{})
	}
	p.refuse("", lackingStatements...)
	return p.transaction()
}
