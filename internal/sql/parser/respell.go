package parser

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
)

// Respell returns an expression with other names for its columns. For each reference, column tells how many of its
// leading parts give way to which name.
func Respell(text string, dialect ast.Dialect, column func(ast.Name) (parts int, name string)) (string, error) {
	return run(text, dialect, MaxNesting, func(p *parser) string {
		ends := map[ast.Pos]int{}
		noteEnds(p.tokens, ends)
		p.references = map[ast.Pos]ast.Name{}
		p.parseExpr()
		var out []byte
		done := 0
		for _, pos := range slices.Sorted(maps.Keys(p.references)) {
			if parts, name := column(p.references[pos]); parts > 0 {
				out = append(append(out, text[done:pos-1]...), Quote(name, quoteMark(dialect))...)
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

// RenameSequences returns an expression in PostgreSQL's dialect with other names for the sequences that its calls name by
// a constant. Each is spelled as PostgreSQL does.
func RenameSequences(text string, rename func(string) string) (string, error) {
	return run(text, ast.Postgres, MaxNesting, func(p *parser) string {
		var out []byte
		done := 0
		var walk func([]token)
		walk = func(tokens []token) {
			for i, t := range tokens {
				name, constant := soleString(t.inner)
				if i == 0 || !constant || tokens[i-1].key != "nextval" && tokens[i-1].key != "currval" {
					walk(t.inner)
					continue
				}
				out = fmt.Appendf(out, "%s('%s'::regclass)", text[done:t.start], strings.ReplaceAll(rename(name), "'", "''"))
				done = t.end
			}
		}
		walk(p.tokens)
		p.at = len(p.tokens)
		return string(out) + text[done:]
	})
}

// QualifyNames returns a text in PostgreSQL's dialect in which the types of casts, and the functions, have the schema that
// a function gives for their name as it was written. Without one they stay as they are.
func QualifyNames(text string, schemaOf func(name []string, isType bool) string) (string, error) {
	return run(text, ast.Postgres, MaxNesting, func(p *parser) string {
		var out []byte
		done := 0
		var walk func(tokens []token, inCast bool)
		walk = func(tokens []token, inCast bool) {
			for i := 0; i < len(tokens); i++ {
				first, before := tokens[i], ""
				if i > 0 {
					before = tokens[i-1].key
				}
				if walk(first.inner, before == "cast"); !first.isName() {
					continue
				}
				name := []string{cmp.Or(first.key, first.text)}
				for ; i+2 < len(tokens) && tokens[i+1].key == "." && tokens[i+2].isName(); i += 2 {
					name = append(name, cmp.Or(tokens[i+2].key, tokens[i+2].text))
				}
				isType := before == "::" || inCast && before == "as"
				if !isType && (i+1 == len(tokens) || tokens[i+1].key != "(") {
					continue
				}
				if schema := schemaOf(name, isType); schema != "" {
					out, done = append(out, text[done:first.start]+Quote(schema, `"`)+"."...), tokens[i].start
				}
			}
		}
		walk(p.tokens, false)
		p.at = len(p.tokens)
		return string(out) + text[done:]
	})
}

// soleString returns the string that some tokens are, but for brackets and casts.
func soleString(tokens []token) (string, bool) {
	for len(tokens) > 2 && tokens[len(tokens)-2].key == "::" {
		tokens = tokens[:len(tokens)-2]
	}
	if len(tokens) != 1 {
		return "", false
	} else if tokens[0].key == "(" {
		return soleString(tokens[0].inner)
	}
	return tokens[0].text, tokens[0].kind == stringToken
}

// TableEdit says what takes the place of a table in a FROM.
type TableEdit struct {
	Table *ast.TableName
	// Name replaces its name unless it is empty. The old one then stays as an alias, if the last parts differ.
	Name []string
	// Columns, unless nil, replaces the names that its alias gives its first columns.
	Columns []string
}

// RespellTables returns the text of a query with other names for some of its tables.
func RespellTables(text string, dialect ast.Dialect, edits []TableEdit) (string, error) {
	quoted := func(separator string, names ...string) string {
		texts := make([]string, len(names))
		for i, name := range names {
			texts[i] = Quote(name, quoteMark(dialect))
		}
		return strings.Join(texts, separator)
	}
	return run(text, dialect, MaxNesting, func(p *parser) string {
		ends := map[ast.Pos]int{}
		noteEnds(p.tokens, ends)
		p.at = len(p.tokens)
		edits = slices.SortedFunc(slices.Values(edits), func(a, b TableEdit) int { return cmp.Compare(b.Table.Name[0].Pos, a.Table.Name[0].Pos) })
		for _, e := range slices.CompactFunc(edits, func(a, b TableEdit) bool { return a.Table.Name[0].Pos == b.Table.Name[0].Pos }) {
			name, alias, columns := e.Table.Name, e.Table.Alias, ""
			if len(e.Columns) > 0 {
				columns = " (" + quoted(", ", e.Columns...) + ")"
			}
			start, end := int(name[0].Pos)-1, ends[name.Last().Pos]
			switch {
			case alias != nil && e.Columns != nil:
				from := ends[alias.Name.Pos]
				to := from
				if alias.Columns != nil {
					to = ends[ast.Pos(from+strings.IndexByte(text[from:], '(')+1)]
				}
				text = text[:from] + columns + text[to:]
			case alias == nil && (columns != "" || e.Name != nil && !strings.EqualFold(e.Name[len(e.Name)-1], name.Last().Name)):
				text = text[:end] + " " + quoted("", name.Last().Name) + columns + text[end:]
			}
			if e.Name != nil {
				text = text[:start] + quoted(".", e.Name...) + text[end:]
			}
		}
		return text
	})
}

func quoteMark(dialect ast.Dialect) string {
	if dialect == ast.Spark {
		return "`"
	}
	return `"`
}
