package parser

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Some of Spark's statements are made from values. Their text is completed just before they run, and parsed only then,
// so that what a view or a constraint stores does not depend on the session.

// edited is a text in which tokens are being replaced, from left to right.
type edited struct {
	strings.Builder
	text string
	at   int
}

func (e *edited) replace(start, end int, with string) {
	e.WriteString(e.text[e.at:start] + with)
	e.at = end
}

func (e *edited) result() string { return e.String() + e.text[e.at:] }

// walk visits the tokens at every depth, in the order of the text.
func walk(tokens []token, visit func(siblings []token, i int)) {
	for i := range tokens {
		visit(tokens, i)
		walk(tokens[i].inner, visit)
	}
}

// isComputedName reports whether token i is the brackets of an IDENTIFIER that hold more than a string.
func isComputedName(siblings []token, i int) bool {
	inner := siblings[i].inner
	return i > 0 && siblings[i-1].key == "identifier" && siblings[i].key == "(" && (len(inner) != 1 || inner[0].kind != stringToken)
}

// unresolved skips the rest of the statement if a name in it is computed.
func (p *parser) unresolved() (s *ast.Unresolved) {
	found, params := false, 0
	walk(p.tokens[p.at:], func(siblings []token, i int) {
		if found = found || isComputedName(siblings, i); siblings[i].kind == paramToken {
			n, _ := strconv.Atoi(siblings[i].text)
			params = max(params, min(n, maxParams))
		}
	})
	if !found {
		return nil
	}
	first := p.peek()
	p.at, p.params = len(p.tokens), params
	if setsPassword.MatchString(p.textFrom(first)) {
		p.unsupported("IDENTIFIER in a statement with a password")
	}
	return &ast.Unresolved{Text: p.textFrom(first)}
}

// Resolve parses a statement once evaluate has given the text of the argument of each IDENTIFIER.
func Resolve(s *ast.Unresolved, dialect ast.Dialect, evaluate func(ast.Expr) (string, error)) (ast.Statement, error) {
	var failed error
	text, err := run(s.Text, dialect, MaxNesting, func(p *parser) string {
		out := &edited{text: s.Text}
		walk(p.tokens, func(siblings []token, i int) {
			if group := siblings[i]; isComputedName(siblings, i) && failed == nil && group.start >= out.at {
				var name string
				p.frame = frame{tokens: siblings[i : i+1], closer: p.closer}
				name, failed = evaluate(bracketed(p, p.parseExpr))
				out.replace(group.start, group.end, nameArgument(name))
			}
		})
		p.at = len(p.tokens)
		return out.result()
	})
	if err = cmp.Or(err, failed); err != nil {
		return nil, err
	}
	return parseOne(text, dialect)
}

func nameArgument(name string) string {
	return "(E'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(name) + "')"
}

// incomplete returns a statement of a program that has computed names, or nil if it has none.
func (r *programReader) incomplete(tokens []token, read func(*programReader, []token) *ast.Embedded) *ast.Embedded {
	var groups []token
	e := &ast.Embedded{}
	walk(tokens, func(siblings []token, i int) {
		if isComputedName(siblings, i) && (groups == nil || siblings[i].start >= groups[len(groups)-1].end) {
			groups, e.Names = append(groups, siblings[i]), append(e.Names, r.expression(siblings[i].inner))
		}
	})
	if groups == nil {
		return nil
	}
	here, dialect, start := *r, r.dialect, tokens[0].start
	e.Text = r.text[start:tokens[len(tokens)-1].end]
	e.Complete = func(names []string) (*ast.Embedded, error) {
		out := &edited{text: e.Text}
		for i, group := range groups {
			out.replace(group.start-start, group.end-start, nameArgument(names[i]))
		}
		return run(out.result(), dialect, MaxNesting, func(p *parser) *ast.Embedded {
			reader := here
			reader.parser, reader.result = p, new(*here.result)
			return read(&reader, reader.until())
		})
	}
	return e
}

func parseOne(text string, dialect ast.Dialect) (ast.Statement, error) {
	parsed, err := Parse(text, dialect)
	if err != nil {
		return nil, err
	}
	if len(parsed) != 1 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "EXECUTE IMMEDIATE takes exactly one statement")
	}
	return parsed[0].Statement, nil
}

// ParseImmediate parses the text of EXECUTE IMMEDIATE. Each ? becomes the next parameter, and each :name the one of
// that position among names.
func ParseImmediate(text string, dialect ast.Dialect, names []string) (ast.Statement, error) {
	text, err := run(text, dialect, MaxNesting, func(p *parser) string {
		out, marks, named := &edited{text: text}, 0, false
		walk(p.tokens, func(siblings []token, i int) {
			switch t := siblings[i]; {
			case t.kind == operatorToken && strings.HasSuffix(t.key, "?") && (t.key != "?" || wantsOperand(siblings, i)):
				marks++
				out.replace(t.end-1, t.end, " $"+strconv.Itoa(marks)+" ")
			case t.key == ":" && i+1 < len(siblings) && siblings[i+1].kind == wordToken && wantsOperand(siblings, i):
				n := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, siblings[i+1].text) })
				if named = true; n < 0 {
					fail(0, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter :%s", siblings[i+1].text))
				}
				out.replace(t.start, siblings[i+1].end, " $"+strconv.Itoa(n+1)+" ")
			}
		})
		if named && (marks > 0 || slices.Contains(names, "")) {
			fail(0, sqlerr.New(sqlerr.SyntaxError, "either all parameters have names or none"))
		}
		p.at = len(p.tokens)
		return out.result()
	})
	if err != nil {
		return nil, err
	}
	return parseOne(text, dialect)
}

var beforeOperand = words(`between by div escape of rlike regexp set values`)

// wantsOperand tells the marker of a parameter from the operator ? and the colon of a JSON path.
func wantsOperand(siblings []token, i int) bool {
	if i == 0 {
		return true
	}
	before := siblings[i-1]
	return before.kind == operatorToken || before.key == "," || reserved.has(before.key) || beforeOperand.has(before.key)
}
