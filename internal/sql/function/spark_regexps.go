package function

import (
	"regexp/syntax"
	"slices"
	"strings"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

var splitAsJavaInGo, extractAllInGo = inGo(routine.SplitAsJava), inGo(routine.ExtractAll)

// sparkRegexps has the functions that take Java's regular expressions.
func sparkRegexps() []*entry {
	// Spark writes a group in a replacement as $1 and the engine as \1.
	const replacement = `replace(regexp_replace(replace($3, '\$', chr(0)), '\$(\d)', '\\\1', 'g'), chr(0), '$')`
	split := func(most string) string {
		return "from_json(" + splitAsJavaInGo("$1", "$2", "'J'", most) + `, '["VARCHAR"]')`
	}
	found := func(group string) string { return findInGo("$1", "$2", "'J'", "1", "1", group, "'text'") }
	return []*entry{
		fn("rlike regexp regexp_like", "text, text -> bool", "regexp_matches($1, $2)", "$1 RLIKE $2", "Whether a regular expression matches anywhere.").sparkOnly().
			with(asInJava(matchesAnywhere("'J'"))),
		fn("regexp_extract", "text, text, int=1 -> text", same, same, "A group of the first match, or the empty string.").sparkOnly().
			with(asInJava("CASE WHEN $1 || $2 || $3 IS NOT NULL THEN coalesce("+found("$3")+", '') END", 2)),
		fn("split", "text, text -> text[]", "CASE WHEN $2 IS NOT NULL THEN regexp_split_to_array($1, $2) END", same, "Splits at a regular expression, perhaps into no more than so many parts.").
			with(asInJava(split("0"))),
		fn("split", "text, text, int -> text[]", split("$3"), same, ""),
		fn("regexp_replace", "text, text, text -> text", "regexp_replace($1, $2, "+replacement+", 'g')", same, "Replaces every match; $1 is a group.").sparkOnly().
			with(inTurn(func(c *call) error { c.replacing(replacement, true); return nil }, asInJava(replaceInGo("$1", "$2", "'J'", "$3", "1", "0")))),
		fn("regexp_extract_all", "text, text, int=1 -> text[]", "list_transform(regexp_extract_all($*), lambda g: coalesce(g, ''))", same, "A group of every match.").
			with(asInJava("from_json("+extractAllInGo("$1", "$2", "'J'", "$3")+`, '["VARCHAR"]')`, 2)),
		fn("regexp_substr", "text, text -> text", "nullif(regexp_extract($1, $2), '')", same, "The first match, or NULL if that is empty.").sparkOnly().with(asInJava("nullif(" + found("0") + ", '')")),
		fn("regexp_count", "text, text -> int", "len(regexp_extract_all($1, $2))", same, "Number of matches.").sparkOnly().with(asInJava(countInGo("$1", "$2", "'J'", "1", "0"))),
		fn("regexp_instr", "text, text, int=0 -> int", findInGo("$1", "$2", "'J'", "1", "1", "0 * $3", "0"), same, "The position of the first match, or 0.").sparkOnly(),
	}
}

// asInJava leaves a call to the engine only where that matches as Java does, and else turns to a routine. The engine
// also wants some arguments constant.
func asInJava(template string, constant ...int) rule {
	return func(c *call) error {
		if with, _ := c.known(min(2, len(c.Args)-1)); c.Name == "regexp_replace" && strings.Contains(with.Text, "${") {
			return sqlerr.Unsupported("a group's name in a replacement").WithHint("Use its number, as in $1.")
		}
		pattern, _ := c.known(1)
		parsed, err := syntax.Parse(pattern.Text, syntax.Perl)
		tests := c.Result.Kind == types.Bool
		repeats := !tests && c.Name != "regexp_extract" && c.Name != "regexp_substr"
		switch {
		case c.computed(1), err != nil, !routine.PlainJava(pattern.Text), slices.ContainsFunc(constant, c.computed),
			repeats && mayBeEmpty(parsed): // after an empty match the two go on differently
			c.DuckDB = template
			return nil
		case tests && c.env.Catalog == nil: // a table's rule, in which PostgreSQL's ~ is stored this way too
		case strings.ContainsAny(pattern.Text, ".$"):
			c.DuckDB = guard("ends_with($1, chr(10)) OR contains($1, chr(13))", "CAST("+template+" AS "+duckdb.TypeName(c.Result)+")", c.DuckDB)
		}
		if tests {
			c.Implement(eval.Matches(pattern.Text))
		}
		return nil
	}
}

func mayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, mayBeEmpty)
	case syntax.OpRepeat:
		return re.Min == 0 || mayBeEmpty(re.Sub[0])
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return !mayBeEmpty(part) })
	default:
		return true
	}
}
