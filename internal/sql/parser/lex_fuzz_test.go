package parser

import (
	"errors"
	"testing"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func tokensOf(text string, dialect ast.Dialect) ([]token, error) {
	return run(text, dialect, MaxNesting, func(p *parser) []token {
		p.at = len(p.tokens)
		return p.tokens
	})
}

// checkTokens demands that the tokens lie in order between two offsets, with nothing but blanks and comments between them.
func checkTokens(t *testing.T, text string, dialect ast.Dialect, tokens []token, from, to int) {
	t.Helper()
	blank := func(end int) {
		if skipped, err := tokensOf(text[from:end], dialect); len(skipped) > 0 || err != nil {
			t.Fatalf("%q: %q was skipped", text, text[from:end])
		}
	}
	for _, one := range tokens {
		if one.start < from || one.end <= one.start || one.end > to {
			t.Fatalf("%q: a token at %d..%d lies outside %d..%d", text, one.start, one.end, from, to)
		}
		blank(one.start)
		if from = one.end; one.kind == groupToken {
			checkTokens(t, text, dialect, one.inner, one.start+1, one.end-1)
		}
	}
	blank(to)
}

func FuzzLex(f *testing.F) {
	for _, seed := range seedStatements {
		f.Add(seed)
	}
	f.Add("U&'\\0061' uescape '\\' U&\"d\\+000061\" x'1f' b'01' E'\\u00e9\\x41\\101' r'\\' 'a'\n'b' `a``b` $t$ $$ $t$ $1 1.e3 .5bd <=>-- c\n/* /* */ */\u00a0")
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range []ast.Dialect{ast.Postgres, ast.Spark} {
			tokens, err := tokensOf(text, dialect)
			if err == nil {
				checkTokens(t, text, dialect, tokens, 0, len(text))
			} else if e, ok := errors.AsType[*sqlerr.Error](err); !ok || e.Code == sqlerr.InternalError || e.Position > len(text)+1 {
				t.Fatalf("%q: %#v", text, err)
			}
		}
	})
}
