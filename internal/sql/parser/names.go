package parser

import "deltad/internal/sql/ast"

// SplitName returns the parts of a dotted name, in which even a reserved word needs no quotes.
func SplitName(text string) (parts []string, ok bool) {
	parts, err := run(text, ast.Postgres, MaxNesting, func(p *parser) (parts []string) {
		for more := true; more; more = p.accept(".") {
			t := p.next()
			if !t.isName() {
				failNear(t.pos(), t.text)
			}
			if t.kind == wordToken {
				parts = append(parts, t.key)
			} else {
				parts = append(parts, t.text)
			}
		}
		return parts
	})
	return parts, err == nil
}

// Names returns the words in a stored expression that can name a column: those that start no call and no literal.
func Names(text string) []string {
	var names []string
	var collect func([]token)
	collect = func(tokens []token) {
		for i, t := range tokens {
			starts := i+1 < len(tokens) && (tokens[i+1].key == "(" || tokens[i+1].kind == stringToken)
			if t.isName() && !starts && (i == 0 || tokens[i-1].key != "." && tokens[i-1].key != "as") {
				names = append(names, t.text)
			}
			collect(t.inner)
		}
	}
	_, _ = run(text, ast.Spark, MaxNesting, func(*parser) bool { collect(lex(text, ast.Spark, MaxNesting)); return true }) // what cannot be read names nothing
	return names
}
