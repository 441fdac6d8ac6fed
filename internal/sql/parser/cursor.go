package parser

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// frame is a place in the tokens of one statement or one pair of brackets.
type frame struct {
	tokens []token
	at     int
	closer *token // what stands after the last token
	// stopAt is an operator that ends an expression here: the colon of a slice, or the IN of POSITION.
	stopAt string
}

// parser is a keyword cursor over tokens. Its methods report errors by calling fail.
type parser struct {
	maxNesting int
	frame
	text    string
	dialect ast.Dialect
	nesting int
	height  int // of the tallest tree finished at the current level
	params  int
	// loadedLocation takes the one string that may stand for a table in the query of COPY INTO.
	loadedLocation *string
	// secondDigits is the precision of the time type last read, if it has one.
	secondDigits *int
	// beyondPostgres tells that the statement has a type, or a clause of CREATE TABLE, that PostgreSQL lacks.
	beyondPostgres bool
	// streams is set in the query of a flow, where STREAM is no name of a table.
	streams bool
	into    selectInto
	// outermost has the tokens from the start of the outermost query that is being read.
	outermost []token
	// references, if not nil, collects the references to columns.
	references map[ast.Pos]ast.Name
	// allTokens are those of the whole text, into which the body of a routine may reach beyond a semicolon.
	allTokens []token
	// secrets are the passwords in the statement that is being read.
	secrets []*token
	// program is set while a statement is read whose names may mean variables.
	program *programReader
}

func (p *parser) ahead(n int) *token {
	if p.at+n < len(p.tokens) {
		return &p.tokens[p.at+n]
	}
	return p.closer
}

func (p *parser) peek() *token { return p.ahead(0) }

func (p *parser) pos() ast.Pos { return p.peek().pos() }

func (p *parser) done() bool { return p.at >= len(p.tokens) }

func (p *parser) next() *token {
	if p.done() {
		p.unexpected()
	}
	p.at++
	return &p.tokens[p.at-1]
}

// is reports whether the next tokens are these keywords or symbols.
func (p *parser) is(keys ...string) bool {
	for i, key := range keys {
		if p.ahead(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) isAny(keys ...string) bool { return slices.Contains(keys, p.peek().key) }

// accept moves past a sequence of keywords or symbols, if all of it is there.
func (p *parser) accept(keys ...string) bool {
	if !p.is(keys...) {
		return false
	}
	p.at += len(keys)
	return true
}

func (p *parser) acceptAny(keys ...string) bool {
	if !p.isAny(keys...) {
		return false
	}
	p.at++
	return true
}

func (p *parser) expect(keys ...string) {
	for i, key := range keys {
		if !p.accept(key) {
			fail(p.pos(), p.errorAt(p.peek()).WithHint("Expected %s.", strings.ToUpper(strings.Join(keys[i:], " "))))
		}
	}
}

func (p *parser) expectAny(keys ...string) string {
	if !p.isAny(keys...) {
		p.unexpected()
	}
	return p.next().key
}

func (p *parser) expectEnd() {
	if !p.done() {
		p.unexpected()
	}
}

func (p *parser) unexpected() { p.failAt(p.peek()) }

func (p *parser) failAt(t *token) { fail(t.pos(), p.errorAt(t)) }

func (p *parser) errorAt(t *token) *sqlerr.Error {
	if t.kind == groupToken {
		return errorNear(t.key)
	}
	return errorNear(p.text[t.start:t.end])
}

func (p *parser) unsupported(format string, args ...any) {
	what := fmt.Sprintf(format, args...)
	fail(p.pos(), sqlerr.Unsupported("%s", what).WithHint("%s", alternatives[what]))
}

// refuse fails with 0A000 if the next tokens spell one of the phrases, which it names after a prefix.
func (p *parser) refuse(prefix string, phrases ...string) {
	if p.peek().kind != wordToken {
		return
	}
	for _, phrase := range phrases {
		if strings.HasPrefix(phrase, p.peek().key) && p.is(strings.Fields(phrase)...) {
			p.unsupported("%s%s", prefix, strings.ToUpper(strings.TrimSuffix(phrase, " (")))
		}
	}
}

// descend counts a level of recursion until ascend is called.
func (p *parser) descend() {
	if p.nesting++; p.nesting > p.maxNesting {
		failTooComplex(p.pos(), p.maxNesting)
	}
}

func (p *parser) ascend() { p.nesting-- }

// inside has read consume all that is in the brackets that come next.
func (p *parser) inside(bracket string, read func()) {
	if !p.is(bracket) {
		p.unexpected()
	}
	group := p.next()
	outer := p.frame
	p.frame = frame{tokens: group.inner, closer: &token{start: group.end - 1, end: group.end}}
	read()
	p.expectEnd()
	p.frame = outer
}

func (p *parser) commas(read func()) {
	for read(); p.accept(","); {
		read()
	}
}

func listOf[T any](p *parser, read func() T) (list []T) {
	p.commas(func() { list = append(list, read()) })
	return list
}

func bracketed[T any](p *parser, read func() T) (value T) {
	p.inside("(", func() { value = read() })
	return value
}

func bracketedList[T any](p *parser, read func() T) []T {
	return bracketed(p, func() []T { return listOf(p, read) })
}

// textFrom returns the user's text from a token of this frame to the last one read.
func (p *parser) textFrom(first *token) string { return p.text[first.start:p.tokens[p.at-1].end] }

// label reads a name where even a structural word can be nothing else, as after AS or a dot.
func (p *parser) label() ast.Ident {
	t := p.peek()
	switch {
	case !t.isName():
		p.unexpected()
	case t.text == "":
		fail(t.pos(), sqlerr.New(sqlerr.SyntaxError, `zero-length delimited identifier at or near "%s"`, p.text[t.start:t.end]))
	}
	p.at++
	id := ast.Ident{Pos: t.pos(), Name: t.text, Raw: t.text, Quoted: t.kind == quotedToken}
	if !id.Quoted && p.dialect == ast.Postgres {
		id.Name = t.key
	}
	return id
}

func (p *parser) atIdent() bool { return p.peek().isName() && !structural.has(p.peek().key) }

func (p *parser) ident() ast.Ident {
	if !p.atIdent() {
		p.unexpected()
	}
	return p.label()
}

func (p *parser) identList() []ast.Ident { return bracketedList(p, p.ident) }

func (p *parser) name() ast.Name {
	name := ast.Name{p.ident()}
	for p.is(".") && p.ahead(1).key != "*" {
		p.at++
		name = append(name, p.label())
	}
	return name
}

// objectName reads the name of a table or the like.
func (p *parser) objectName() ast.Name {
	if !p.is("identifier") || p.ahead(1).key != "(" {
		return p.name()
	}
	pos, argument := p.pos(), p.ahead(1).inner
	if len(argument) != 1 || argument[0].kind != stringToken {
		p.unsupported("IDENTIFIER of anything but a string")
	}
	text := argument[0].text
	name, err := run(text, p.dialect, MaxNesting, (*parser).name)
	if err != nil {
		fail(pos, sqlerr.New(sqlerr.InvalidName, "%q is not a name", text))
	}
	for i := range name {
		name[i].Pos = pos
	}
	p.at += 2
	return name
}

// atString reports whether a string is next, in a place where a name cannot stand and so "x" is one too.
func (p *parser) atString() bool {
	t := p.peek()
	return t.kind == stringToken || t.kind == quotedToken && p.text[t.start] == '"'
}

func (p *parser) str() string {
	if !p.atString() {
		p.unexpected()
	}
	return p.next().text
}

// signedNumber reads a number with its sign, as text.
func (p *parser) signedNumber() string {
	sign := ""
	if p.isAny("+", "-") && p.next().key == "-" {
		sign = "-"
	}
	if p.peek().kind != numberToken {
		p.unexpected()
	}
	return sign + p.next().text
}

func (p *parser) atNumber() bool {
	return p.peek().kind == numberToken || p.isAny("+", "-") && p.ahead(1).kind == numberToken
}

func (p *parser) integer() int64 {
	pos, text := p.pos(), strings.TrimSuffix(p.signedNumber(), "l")
	if !isInteger(strings.TrimPrefix(text, "-")) {
		p.failAt(&p.tokens[p.at-1])
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		fail(pos, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type bigint`, sqlerr.Shorten(text, maxQuoted)))
	}
	return n
}
