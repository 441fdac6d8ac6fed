package parser

import (
	"errors"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (p *parser) acceptAutoCDC() bool { return p.accept("auto", "cdc") || p.accept("apply", "changes") }

// changesInto reads what follows AUTO CDC in a statement that names its table.
func (p *parser) changesInto(s *ast.CreateFlow) *ast.CreateFlow {
	s.Once = p.accept("once")
	p.expect("into")
	s.Table = p.objectName()
	p.changes(&s.Flow)
	return s
}

// ChangeClauses is the text of the clauses of AUTO CDC that make up the query of its flow. Some may be empty.
type ChangeClauses struct{ Source, Where, Delete, Truncate, Sequence string }

func (c ChangeClauses) query() string {
	text := "SELECT *"
	for _, item := range [][2]string{{c.Sequence, ast.SequenceColumn}, {c.Delete, ast.DeleteColumn}, {c.Truncate, ast.TruncateColumn}} {
		if item[0] != "" {
			text += ", (" + item[0] + ") AS " + item[1]
		}
	}
	if text += " FROM " + c.Source; c.Where != "" {
		text += " WHERE " + c.Where
	}
	return text
}

// ChangeClausesOf takes apart the query of such a flow, which follows renames as that of a view does.
func ChangeClausesOf(query string, dialect ast.Dialect) (ChangeClauses, error) {
	return run(query, dialect, MaxNesting, func(p *parser) (c ChangeClauses) {
		items := map[string]*string{ast.SequenceColumn: &c.Sequence, ast.DeleteColumn: &c.Delete, ast.TruncateColumn: &c.Truncate}
		for !p.accept("from") {
			if item := items[p.ahead(2).key]; item != nil && p.is("(", "as") {
				_, *item = p.written(p.bracketedExpr)
			} else {
				p.next()
			}
		}
		if c.Source = p.textUntil("where"); p.accept("where") {
			_, c.Where = p.written(p.parseExpr)
		}
		return c
	})
}

// textUntil passes over at least one token, up to some keywords or the end.
func (p *parser) textUntil(keys ...string) string {
	first := p.next()
	for !p.done() && (!p.is(keys...) || p.tokens[p.at-1].key == ".") {
		p.next()
	}
	return p.textFrom(first)
}

// changes reads the clauses of AUTO CDC from FROM on.
func (p *parser) changes(f *ast.Flow) {
	p.streams = true
	p.expect("from")
	p.refuse("AUTO CDC FROM ", "snapshot (")
	pos := p.pos()
	clauses := ChangeClauses{Source: p.changeSource()}
	p.expect("keys")
	f.Changes = &ast.Changes{Keys: bracketed(p, p.distinctColumns)}
	for seen := (wordSet{}); !p.done(); {
		at := p.pos()
		if name := p.changeClause(f.Changes, &clauses); !seen.add(name) {
			fail(at, sqlerr.New(sqlerr.SyntaxError, "the %s clause is given twice", name))
		} else if name == trackHistory && !f.Changes.History {
			fail(at, sqlerr.New(sqlerr.SyntaxError, "TRACK HISTORY must follow STORED AS SCD TYPE 2"))
		}
	}
	if clauses.Sequence == "" {
		p.expect("sequence", "by")
	}
	if clauses.Truncate != "" && f.Changes.History {
		fail(pos, sqlerr.Unsupported("APPLY AS TRUNCATE with SCD TYPE 2"))
	}
	f.Text = clauses.query()
	var err error
	if f.Query, err = ParseFlow(f.Text, p.dialect); err != nil {
		failure, _ := errors.AsType[*sqlerr.Error](err)
		fail(pos, sqlerr.New(failure.Code, "in the source of AUTO CDC: %s", failure.Message))
	}
}

// changeSource returns the text of the source, which is a stream even if it is only the name of a table.
func (p *parser) changeSource() string {
	if p.is("(") || p.is("stream") && !p.is("stream", "keys", "(") {
		return p.textUntil("keys", "(")
	}
	return "STREAM " + p.textUntil("keys", "(")
}

// eventTest returns the text of the condition of APPLY AS. In op = "DELETE", as Databricks writes it, the quotes hold a string.
func (p *parser) eventTest() string {
	first := p.at
	_, text := p.written(p.parseExpr)
	if t := p.tokens[first:p.at]; len(t) == 3 && t[0].kind == wordToken && t[1].key == "=" && t[2].kind == quotedToken && p.text[t[2].start] == '"' {
		return p.text[t[0].start:t[1].end] + " '" + strings.ReplaceAll(t[2].text, "'", "''") + "'"
	}
	return text
}

const trackHistory = "TRACK HISTORY"

// changeClause reads one of the clauses after KEYS, and returns its name.
func (p *parser) changeClause(c *ast.Changes, clauses *ChangeClauses) string {
	p.refuse("AUTO CDC with ", "system sequence by", "stored as bitemporal", "columns to update")
	switch {
	case p.accept("where"):
		_, clauses.Where = p.written(p.parseExpr)
		return "WHERE"
	case p.accept("apply", "as", "delete", "when"):
		clauses.Delete = p.eventTest()
		return "APPLY AS DELETE"
	case p.accept("apply", "as", "truncate", "when"):
		clauses.Truncate = p.eventTest()
		return "APPLY AS TRUNCATE"
	case p.accept("sequence", "by"):
		start := p.peek()
		if items := listOf(p, p.parseExpr); len(items) > 1 {
			clauses.Sequence = "struct(" + p.textFrom(start) + ")"
		} else if _, isRow := items[0].(*ast.Row); isRow && start.key == "(" {
			clauses.Sequence = "struct" + p.textFrom(start)
		} else {
			clauses.Sequence = p.textFrom(start)
		}
		return "SEQUENCE BY"
	case p.accept("ignore", "null", "updates"):
		if c.IgnoreNulls = (&ast.ColumnChoice{}); p.accept("on") {
			*c.IgnoreNulls = p.columnChoice()
		}
		return "IGNORE NULL UPDATES"
	case p.accept("columns"):
		c.Columns = p.columnChoice()
		return "COLUMNS"
	case p.accept("track", "history", "on"):
		c.Tracked = p.columnChoice()
		return trackHistory
	case p.accept("stored", "as"):
		p.expect("scd", "type")
		kind := p.next()
		if c.History = kind.text == "2"; !c.History && kind.text != "1" {
			fail(kind.pos(), sqlerr.New(sqlerr.SyntaxError, "the SCD TYPE is 1 or 2"))
		}
		return "STORED AS"
	}
	p.unexpected()
	return ""
}

func (p *parser) columnChoice() (c ast.ColumnChoice) {
	switch {
	case p.accept("*", "except"):
		c.Except = bracketed(p, p.distinctColumns)
	case p.accept("*"):
	case p.is("("):
		c.Only = bracketed(p, p.distinctColumns)
	default:
		c.Only = p.distinctColumns()
	}
	return c
}

func (p *parser) distinctColumns() (names []string) {
	p.commas(func() {
		id := p.ident()
		if p.is(".") {
			p.unsupported("a qualified name or a field in a list of AUTO CDC's columns")
		}
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, id.Name) }) {
			fail(id.Pos, sqlerr.New(sqlerr.DuplicateColumn, `column "%s" specified more than once`, id.Name))
		}
		names = append(names, id.Name)
	})
	return names
}
