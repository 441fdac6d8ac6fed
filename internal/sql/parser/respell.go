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
	return respellReferences(text, dialect, func(reference ast.Name) (ast.Name, string) {
		parts, name := column(reference)
		return reference[:max(parts, 0)], name
	})
}

// RespellFields is Respell for an expression whose columns all have a qualifier, which stays.
func RespellFields(text string, dialect ast.Dialect, rename func(column string) string) (string, error) {
	return respellReferences(text, dialect, func(reference ast.Name) (ast.Name, string) {
		if len(reference) < 2 {
			return nil, ""
		}
		return reference[1:2], rename(reference[1].Name)
	})
}

// respellReferences puts a name in the place of those parts of each reference that respell returns.
func respellReferences(text string, dialect ast.Dialect, respell func(ast.Name) (ast.Name, string)) (string, error) {
	return run(text, dialect, MaxNesting, func(p *parser) string {
		ends := map[ast.Pos]int{}
		noteEnds(p.tokens, ends)
		p.references = map[ast.Pos]ast.Name{}
		p.parseExpr()
		var edits []textEdit
		for _, pos := range slices.Sorted(maps.Keys(p.references)) {
			if parts, name := respell(p.references[pos]); len(parts) > 0 {
				edits = append(edits, textEdit{int(parts[0].Pos) - 1, ends[parts.Last().Pos], Quote(name, quoteMark(dialect))})
			}
		}
		return withEdits(text, edits)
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
	return respellNames(text, ast.Postgres, func(name []string, isType bool) (string, bool) {
		if schema := schemaOf(name, isType); schema != "" {
			return Quote(schema, `"`) + ".", false
		}
		return "", false
	})
}

// RenameTypes returns a text in PostgreSQL's dialect with other names for the types of its casts. Nil leaves one as it is.
func RenameTypes(text string, rename func(name []string) []string) (string, error) {
	return respellNames(text, ast.Postgres, func(name []string, isType bool) (string, bool) {
		if !isType {
			return "", false
		}
		return quoteAll(ast.Postgres, ".", rename(name)...), true
	})
}

// RenameCalls is RenameTypes for functions, in either dialect.
func RenameCalls(text string, dialect ast.Dialect, rename func(name []string) []string) (string, error) {
	return respellNames(text, dialect, func(name []string, isType bool) (string, bool) {
		if isType {
			return "", false
		}
		return quoteAll(dialect, ".", rename(name)...), true
	})
}

// ReplaceStrings returns a text in PostgreSQL's dialect with other values for some of the literals that replace changes. Each
// is picked by its number among those. It also returns how many there are.
func ReplaceStrings(text string, replace func(string) string, picks func(int) bool) (_ string, n int, _ error) {
	text, err := run(text, ast.Postgres, MaxNesting, func(p *parser) string {
		var edits []textEdit
		eachToken(p.tokens, func(tokens []token, i int) {
			if t := tokens[i]; t.kind == stringToken && replace(t.text) != t.text {
				if n++; picks(n - 1) {
					edits = append(edits, textEdit{t.start, t.end, "'" + strings.ReplaceAll(replace(t.text), "'", "''") + "'"})
				}
			}
		})
		p.at = len(p.tokens)
		return withEdits(text, edits)
	})
	return text, n, err
}

func eachToken(tokens []token, visit func(tokens []token, i int)) {
	for i, t := range tokens {
		visit(tokens, i)
		eachToken(t.inner, visit)
	}
}

type textEdit struct {
	start, end int
	text       string
}

// withEdits makes some edits that do not overlap. Those at one place keep their order.
func withEdits(text string, edits []textEdit) string {
	slices.SortStableFunc(edits, func(a, b textEdit) int { return cmp.Compare(a.start, b.start) })
	for _, e := range slices.Backward(edits) {
		text = text[:e.start] + e.text + text[e.end:]
	}
	return text
}

// respellNames puts what respell returns, unless that is empty, in the place of a name's qualifier or of the whole name.
func respellNames(text string, dialect ast.Dialect, respell func(name []string, isType bool) (_ string, whole bool)) (string, error) {
	return run(text, dialect, MaxNesting, func(p *parser) string {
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
				isAlias := before == "as" || before == "with" || before == "into" || before == "(" && (i < 2 || tokens[i-2].key != "on")
				name := []string{cmp.Or(first.key, first.text)}
				for ; i+2 < len(tokens) && tokens[i+1].key == "." && tokens[i+2].isName(); i += 2 {
					name = append(name, cmp.Or(tokens[i+2].key, tokens[i+2].text))
				}
				isType := before == "::" || inCast && before == "as"
				if !isType && (isAlias || i+1 == len(tokens) || tokens[i+1].key != "(") {
					continue
				}
				if spelled, whole := respell(name, isType); spelled != "" {
					if out, done = append(out, text[done:first.start]+spelled...), tokens[i].start; whole {
						done = tokens[i].end
					}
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
	// Only, unless nil, lists the table's columns that a subquery in its place is to have.
	Only []string
}

// RespellTables returns the text of a query with other names for some of its tables.
func RespellTables(text string, dialect ast.Dialect, tables []TableEdit) (string, error) {
	return run(text, dialect, MaxNesting, func(p *parser) string {
		ends := map[ast.Pos]int{}
		noteEnds(p.tokens, ends)
		p.at = len(p.tokens)
		tables = slices.SortedFunc(slices.Values(tables), func(a, b TableEdit) int { return cmp.Compare(a.Table.Name[0].Pos, b.Table.Name[0].Pos) })
		var edits []textEdit
		unqualified := map[string]bool{}
		for _, e := range slices.CompactFunc(tables, func(a, b TableEdit) bool { return a.Table.Name[0].Pos == b.Table.Name[0].Pos }) {
			name, alias, columns := e.Table.Name, e.Table.Alias, ""
			if len(e.Columns) > 0 {
				columns = " (" + quoteAll(dialect, ", ", e.Columns...) + ")"
			}
			start, end := int(name[0].Pos)-1, ends[name.Last().Pos]
			getsAlias := alias == nil && (columns != "" || e.Only != nil || e.Name != nil && !strings.EqualFold(e.Name[len(e.Name)-1], name.Last().Name))
			if getsAlias {
				edits = append(edits, openTableQuery(p.tokens, start)...)
			}
			if alias == nil && (getsAlias || e.Name != nil) {
				unqualified[fold(name.Last().Name)] = true
			}
			spelled := cmp.Or(quoteAll(dialect, ".", e.Name...), text[start:end])
			if e.Only != nil {
				spelled = "(SELECT " + quoteAll(dialect, ", ", e.Only...) + " FROM " + spelled + ")"
			}
			if getsAlias {
				spelled += " " + quoteAll(dialect, "", name.Last().Name) + columns
			}
			if edits = append(edits, textEdit{start, end, spelled}); alias != nil && e.Columns != nil {
				from := ends[alias.Name.Pos]
				to := from
				if alias.Columns != nil {
					to = ends[ast.Pos(from+strings.IndexByte(text[from:], '(')+1)]
				}
				edits = append(edits, textEdit{from, to, columns})
			}
		}
		return withEdits(text, append(edits, dropSchemas(p.tokens, unqualified, edits)...))
	})
}

// ExpandStars returns the text of a query with the names of columns in the place of some of its stars.
func ExpandStars(text string, dialect ast.Dialect, stars map[*ast.Star][]string) (string, error) {
	return run(text, dialect, MaxNesting, func(p *parser) string {
		var edits []textEdit
		for star, names := range stars {
			eachToken(p.tokens, func(tokens []token, i int) {
				last := i + 2*len(star.Qualifier)
				if tokens[i].pos() != star.Pos || last >= len(tokens) || tokens[last].key != "*" || names == nil {
					return
				}
				qualifier := text[tokens[i].start:tokens[last].start]
				edits = append(edits, textEdit{tokens[i].start, tokens[last].end, qualifier + quoteAll(dialect, ", "+qualifier, names...)})
				if i > 0 && tokens[i-1].end == tokens[i].start || last+1 < len(tokens) && tokens[last+1].start == tokens[last].end && tokens[last+1].isName() {
					edits[len(edits)-1].text = " " + edits[len(edits)-1].text + " "
				}
			})
		}
		p.at = len(p.tokens)
		return withEdits(text, edits)
	})
}

// openTableQuery spells out a TABLE query whose name starts at some place, since that form takes no alias.
func openTableQuery(all []token, start int) (edits []textEdit) {
	eachToken(all, func(tokens []token, i int) {
		if i > 0 && tokens[i].start == start && tokens[i-1].key == "table" {
			edits = append(edits, textEdit{tokens[i-1].start, tokens[i-1].end, "SELECT * FROM"})
		}
	})
	return edits
}

// dropSchemas takes the schema out of each schema.table.column of some tables, but for the places that are edited already.
func dropSchemas(all []token, tables map[string]bool, others []textEdit) (edits []textEdit) {
	eachToken(all, func(tokens []token, i int) {
		if i < 2 || i+1 == len(tokens) || tokens[i-1].key != "." || tokens[i+1].key != "." || !tokens[i].isName() || !tables[fold(tokens[i].text)] {
			return
		}
		first := i
		for first >= 2 && tokens[first-1].key == "." {
			first -= 2
		}
		if start := tokens[first].start; !slices.ContainsFunc(slices.Concat(others, edits), func(e textEdit) bool { return e.start <= start && start < e.end }) {
			edits = append(edits, textEdit{start, tokens[i].start, ""})
		}
	})
	return edits
}

func quoteAll(dialect ast.Dialect, separator string, names ...string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = Quote(name, quoteMark(dialect))
	}
	return strings.Join(texts, separator)
}

func quoteMark(dialect ast.Dialect) string {
	if dialect == ast.Spark {
		return "`"
	}
	return `"`
}
