package parser

import (
	"maps"
	"slices"

	"deltad/internal/sql/ast"
)

// Respell returns an expression with other names for its columns. For each reference, column tells how many of its
// leading parts give way to which name.
func Respell(text string, dialect ast.Dialect, column func(ast.Name) (parts int, name string)) (string, error) {
	mark := `"`
	if dialect == ast.Spark {
		mark = "`"
	}
	return run(text, dialect, MaxNesting, func(p *parser) string {
		ends := map[ast.Pos]int{}
		noteEnds(p.tokens, ends)
		p.references = map[ast.Pos]ast.Name{}
		p.parseExpr()
		var out []byte
		done := 0
		for _, pos := range slices.Sorted(maps.Keys(p.references)) {
			if parts, name := column(p.references[pos]); parts > 0 {
				out = append(append(out, text[done:pos-1]...), Quote(name, mark)...)
				done = ends[p.references[pos][parts-1].Pos]
			}
		}
		return string(out) + text[done:]
	})
}

func noteEnds(tokens []token, ends map[ast.Pos]int) {
	for _, t := range tokens {
		ends[t.pos()] = t.end
		noteEnds(t.inner, ends)
	}
}
