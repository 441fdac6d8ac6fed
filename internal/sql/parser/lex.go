package parser

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

type tokenKind uint8

const (
	endToken      tokenKind = iota // past the last token of a statement or of brackets
	wordToken                      // a keyword or an unquoted name
	quotedToken                    // "name" or `name`
	stringToken                    // text is free of quotes and escapes
	binaryToken                    // X'..'; text holds the bytes
	numberToken                    // text may end in one of Spark's suffixes
	paramToken                     // text holds the digits
	operatorToken                  // a run of operator characters
	groupToken                     // brackets with all that is in them
	otherToken                     // punctuation, and junk that only a raw SET value may hold
)

type token struct {
	kind       tokenKind
	isQuery    bool   // round brackets that hold a query
	start, end int    // byte offsets in the text
	key        string // what the cursor matches: a word in lower case, a symbol or an opening bracket
	text       string
	inner      []token
}

func (t *token) pos() ast.Pos { return ast.Pos(t.start + 1) }

func (t *token) isName() bool { return t.kind == wordToken || t.kind == quotedToken }

type lexer struct {
	text    string
	at      int
	dialect ast.Dialect
}

// lex returns the tokens of text, with each pair of brackets as one token.
func lex(text string, dialect ast.Dialect, maxNesting int) []token {
	l := lexer{text: text, dialect: dialect}
	checkEncoding(text, 0)
	tokens := make([]token, 0, min(len(text)/4+1, 256))
	var open []int
	count := 0
	for l.skipBlanks(); l.at < len(text); l.skipBlanks() {
		if count++; count > maxTokens {
			fail(0, sqlerr.New(sqlerr.ProgramLimitExceeded, "SQL text has more than %d tokens", maxTokens).
				WithHint("Send it as several smaller statements."))
		}
		start := l.at
		t := l.token()
		t.start, t.end = start, l.at
		switch last := len(open) - 1; {
		case t.kind == groupToken:
			if open = append(open, len(tokens)); len(open) > maxNesting {
				failTooComplex(t.pos(), maxNesting)
			}
		case last >= 0 && (t.key == ")" || t.key == "]" || t.key == ";"):
			group := &tokens[open[last]]
			if pair := group.key + t.key; pair != "()" && pair != "[]" {
				failNear(t.pos(), t.key)
			}
			group.inner, group.end = slices.Clone(tokens[open[last]+1:]), t.end
			group.isQuery = group.key == "(" && holdsQuery(group.inner)
			tokens, open = tokens[:open[last]+1], open[:last]
			continue
		}
		tokens = append(tokens, t)
	}
	if len(open) > 0 {
		failNear(ast.Pos(len(text)+1), "")
	}
	return tokens
}

// holdsQuery tells a query in brackets from an expression or a join, which may start with a subquery.
func holdsQuery(tokens []token) bool {
	if len(tokens) > 1 && tokens[0].isQuery {
		return continuesQuery.has(tokens[1].key)
	}
	return startsQuery(tokens)
}

func startsQuery(tokens []token) bool {
	if len(tokens) == 0 {
		return false
	}
	switch tokens[0].key {
	case "select", "with":
		return true
	case "table":
		return len(tokens) > 1 && tokens[1].isName() && !structural.has(tokens[1].key)
	case "values":
		return len(tokens) > 1 && tokens[1].kind != operatorToken && startsOperand(&tokens[1])
	}
	return tokens[0].isQuery
}

// maxQuoted is the most bytes of a token that an error repeats.
const maxQuoted = 200

func failNear(pos ast.Pos, near string) { fail(pos, errorNear(near)) }

func errorNear(near string) *sqlerr.Error {
	if near == "" {
		return sqlerr.New(sqlerr.SyntaxError, "syntax error at end of input")
	}
	return sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s"`, sqlerr.Shorten(near, maxQuoted))
}

func checkEncoding(text string, pos ast.Pos) {
	if !utf8.ValidString(text) {
		fail(pos, sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`))
	}
}

// setsPassword matches text that an error must not quote.
var setsPassword = regexp.MustCompile(`(?is)\b(create|alter)\s+(user|role|group)\b.*\bpassword\b`)

func (l *lexer) fail(start int, problem string) {
	err := sqlerr.New(sqlerr.SyntaxError, `%s at or near "%s"`, problem, sqlerr.Shorten(l.text[start:], maxQuoted))
	if setsPassword.MatchString(l.text) {
		err = sqlerr.New(sqlerr.SyntaxError, "%s", problem)
	}
	if l.dialect == ast.Postgres && strings.Contains(l.text, `\'`) {
		err.Hint = `Write a quote inside a string as '', or SET deltad.dialect = 'spark' to use \'.`
	}
	fail(ast.Pos(start+1), err)
}

func (l *lexer) rest() string { return l.text[l.at:] }

// byteAt returns the byte at a distance from the current one, or 0 past the end.
func (l *lexer) byteAt(distance int) byte {
	if l.at+distance < len(l.text) {
		return l.text[l.at+distance]
	}
	return 0
}

func (l *lexer) skip(test func(byte) bool) {
	for l.at < len(l.text) && test(l.text[l.at]) {
		l.at++
	}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isBlank(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func isWordStart(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= utf8.RuneSelf
}

func isWordPart(c byte) bool { return isWordStart(c) || isDigit(c) || c == '$' }

func isOperatorPart(c byte) bool { return strings.IndexByte("+-*/<>=~!@#%^&|?", c) >= 0 }

// noBreakSpace comes along when SQL is pasted from a web page; Spark reads it as a blank.
const noBreakSpace = "\u00a0"

func (l *lexer) skipBlanks() {
	for {
		l.skip(isBlank)
		switch rest := l.rest(); {
		case strings.HasPrefix(rest, "--"):
			l.skip(func(c byte) bool { return c != '\n' && c != '\r' })
		case strings.HasPrefix(rest, "/*"):
			l.skipComment()
		case strings.HasPrefix(rest, noBreakSpace):
			l.at += len(noBreakSpace)
		default:
			return
		}
	}
}

func (l *lexer) skipComment() {
	start := l.at
	l.at += 2
	for depth := 1; depth > 0; {
		switch rest := l.rest(); {
		case rest == "":
			l.fail(start, "unterminated /* comment")
		case strings.HasPrefix(rest, "/*"):
			depth, l.at = depth+1, l.at+2
		case strings.HasPrefix(rest, "*/"):
			depth, l.at = depth-1, l.at+2
		default:
			l.at++
		}
	}
}

func (l *lexer) token() token {
	if t, ok := l.quoted(); ok {
		return t
	}
	start, c := l.at, l.byteAt(0)
	switch {
	case isWordStart(c):
		return l.word(start)
	case isDigit(c) || c == '.' && isDigit(l.byteAt(1)):
		return l.number()
	case c == '$' && isDigit(l.byteAt(1)):
		l.at++
		l.skip(isDigit)
		return token{kind: paramToken, text: l.text[start+1 : l.at]}
	case isOperatorPart(c):
		return l.operator()
	case c == '(' || c == '[':
		l.at++
		return token{kind: groupToken, key: l.text[start:l.at]}
	case c == ':' && (l.byteAt(1) == ':' || l.byteAt(1) == '='), c == '.' && l.byteAt(1) == '.':
		l.at++
	}
	l.at++
	return token{kind: otherToken, key: l.text[start:l.at]}
}

func (l *lexer) word(start int) token {
	for isWordPart(l.byteAt(0)) && !strings.HasPrefix(l.rest(), noBreakSpace) {
		l.at++
	}
	text := l.text[start:l.at]
	return token{kind: wordToken, key: fold(text), text: text}
}

// fold lowers ASCII letters only, as PostgreSQL does.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, word)
}

func (l *lexer) number() token {
	start := l.at
	l.skip(isDigit)
	if l.byteAt(0) == '.' && l.byteAt(1) != '.' {
		l.at++
		l.skip(isDigit)
	}
	signed := l.byteAt(1) == '+' || l.byteAt(1) == '-'
	if l.byteAt(0)|0x20 == 'e' && (isDigit(l.byteAt(1)) || signed && isDigit(l.byteAt(2))) {
		l.at += 2
		l.skip(isDigit)
	}
	digits := l.text[start:l.at]
	suffix := l.word(l.at).key
	if kind, ok := numberSuffixes[suffix]; suffix == "" || ok && (kind.fractional || isInteger(digits)) {
		return token{kind: numberToken, text: digits + suffix}
	}
	if l.dialect == ast.Spark && isInteger(digits) {
		return l.word(start)
	}
	return token{kind: otherToken}
}

func isInteger(digits string) bool { return digits != "" && strings.Trim(digits, "0123456789") == "" }

// sparkOperators are Spark's operators of several characters, the longest first.
var sparkOperators = []string{"<=>", ">>>", "->>", "<<", ">>", "<=", ">=", "<>", "!=", "==", "||", "->", "=>"}

func (l *lexer) operator() token {
	const longest = 8
	rest, n := l.rest(), 1
	if l.dialect == ast.Spark {
		if i := slices.IndexFunc(sparkOperators, func(op string) bool { return strings.HasPrefix(rest, op) }); i >= 0 {
			n = len(sparkOperators[i])
		}
	} else {
		for n < longest && isOperatorPart(l.byteAt(n)) &&
			!strings.HasPrefix(rest[n:], "--") && !strings.HasPrefix(rest[n:], "/*") {
			n++
		}
		// A sign at the end belongs to the operand, as in a<-1.
		for n > 1 && (rest[n-1] == '+' || rest[n-1] == '-') && rest[:n] != "#-" {
			n--
		}
	}
	l.at += n
	return token{kind: operatorToken, key: rest[:n]}
}
