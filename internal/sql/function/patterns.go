package function

import (
	"regexp"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func patterns() []*entry {
	// Spark writes a group in a replacement as $1 and the engine as \1.
	const sparkReplacement = `replace(regexp_replace(replace($3, '\$', chr(0)), '\$(\d)', '\\\1', 'g'), chr(0), '$')`
	return []*entry{
		fn("~~ like", `text, text, text=\ -> bool`, "$1 LIKE $2", "$1 LIKE $2", "LIKE, with its escape character.").with(like),
		fn("~~* ilike", `text, text, text=\ -> bool`, "$1 ILIKE $2", "$1 ILIKE $2", "ILIKE.").with(like),
		fn("!~~", "text, text -> bool", "", same, "NOT LIKE.").with(negation),
		fn("!~~*", "text, text -> bool", "", same, "NOT ILIKE.").with(negation),
		fn("similar", `text, text, text=\ -> bool`, "", same, "SIMILAR TO, with a constant pattern.").with(similar),
		fn("~", "text, text -> bool", "regexp_matches($1, $2, 's')", "$1 RLIKE $2", "Whether a regular expression matches anywhere.").with(sparkPattern("s")),
		fn("~*", "text, text -> bool", "regexp_matches($1, $2, 'is')", "$1 RLIKE $2", "The same, ignoring case.").with(sparkPattern("is")),
		fn("!~", "text, text -> bool", "", same, "Whether it matches nowhere.").with(negation),
		fn("!~*", "text, text -> bool", "", same, "The same, ignoring case.").with(negation),
		fn("rlike regexp regexp_like", "text, text -> bool", "regexp_matches($1, $2)", "$1 RLIKE $2", "Whether a regular expression matches anywhere; also infix."),
		fn("regexp_replace", "text, text, text, text='' -> text", "", "", `Replaces the first match; \1 is a group. Flags: g for all matches, i to ignore case.`).postgres().with(replaceMatches),
		fn("regexp_replace", "text, text, text -> text", "regexp_replace($1, $2, "+sparkReplacement+", 'g')", same, "Replaces every match; $1 is a group.").sparkOnly(),
		fn("regexp_extract", "text, text, int=1 -> text", same, same, "A group of the first match, or the empty string.").with(constants(2)),
		fn("regexp_extract_all", "text, text, int=1 -> text[]", same, same, "A group of every match."),
		fn("regexp_substr", "text, text -> text", "CASE WHEN regexp_matches($1, $2) THEN regexp_extract($1, $2) END", same, "The first match, or NULL."),
		fn("regexp_count", "text, text -> int", "len(regexp_extract_all($1, $2))", same, "Number of matches."),
		fn("substring", "text, text -> text", "", "", "The first group, or the whole, of the first match of a constant pattern.").postgres().with(firstMatch),
		fn("split regexp_split_to_array", "text, text -> text[]", "regexp_split_to_array($1, $2)", same, "Splits at a regular expression."),
	}
}

// like names the escape character only where the pattern may use it; without one the engine matches faster.
func like(c *call) error {
	c.padded(0)
	escape, err := c.text(2, `\`)
	if err != nil {
		return err
	}
	if len(escape) > 1 {
		return sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
	}
	pattern, known := c.known(1)
	if escape != "" && (!known || strings.Contains(pattern.Text, escape)) {
		c.DuckDB += " ESCAPE $3"
	}
	if escape == "" {
		c.Spark = ""
	} else if escape != `\` {
		c.Spark += " ESCAPE $3"
	}
	return nil
}

// negation is the rule of an operator that is another with "!" before it.
func negation(c *call) error {
	err := c.becomes(c.Name[1:], c.given...)
	c.Expr = &plan.Not{Operand: c.Expr}
	return err
}

// sparkPattern spells out PostgreSQL's flags. That a dot matches a newline matters only to a pattern with a dot.
func sparkPattern(flags string) rule {
	return func(c *call) error {
		pattern, known := c.known(1)
		needed := flags
		if known && !strings.Contains(strings.ReplaceAll(pattern.Text, `\.`, ""), ".") {
			needed = strings.TrimSuffix(flags, "s")
		}
		switch {
		case known && strings.Contains(pattern.Text, "[:"): // Java has no POSIX classes
			c.Spark = ""
		case known && needed != "":
			c.Spark = "$1 RLIKE " + c.add(types.TextValue("(?"+needed+")"+pattern.Text))
		case !known:
			c.Spark = "$1 RLIKE concat('(?" + needed + ")', $2)"
		}
		return nil
	}
}

func similar(c *call) error {
	pattern, err := c.text(1, "")
	if err != nil {
		return err
	}
	escape, err := c.text(2, `\`)
	if err != nil {
		return err
	}
	var out strings.Builder
	escaped, inClass := false, false
	for _, r := range pattern {
		char := string(r)
		switch {
		case escaped:
			escaped, char = false, `\`+char
		case char == escape:
			escaped, char = true, ""
		case inClass || r == '[':
			inClass = r != ']'
		case r == '%':
			char = ".*"
		case r == '_':
			char = "."
		case strings.ContainsRune(`.^$\`, r):
			char = `\` + char
		}
		out.WriteString(char)
	}
	return c.becomes("~", c.Args[0], textConst("^(?:"+out.String()+")$"))
}

func replaceMatches(c *call) error {
	flags, err := c.text(3, "")
	if err != nil {
		return err
	}
	if rest := strings.Trim(flags, "gic"); rest != "" {
		return sqlerr.Unsupported("the regular expression option %q", rest[:1])
	}
	c.DuckDB = `regexp_replace($1, $2, replace($3, '\&', '\0'), 's` + flags + `')`
	return nil
}

func firstMatch(c *call) error {
	pattern, err := c.text(1, "")
	if err != nil {
		return err
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %v", err)
	}
	group := c.add(types.IntValue(int32(min(compiled.NumSubexp(), 1))))
	c.DuckDB = "CASE WHEN regexp_matches($1, $2, 's') THEN regexp_extract($1, $2, " + group + ", 's') END"
	return nil
}
