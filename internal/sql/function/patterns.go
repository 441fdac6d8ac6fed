package function

import (
	"strings"
	"unicode/utf8"

	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func patterns() []*entry {
	return []*entry{
		fn("~~ like", `text, text, text=\ -> bool`, "$1 LIKE $2", "$1 LIKE $2", "LIKE, with its escape character.").with(like).computedBy(eval.Like),
		fn("~~* ilike", `text, text, text=\ -> bool`, "$1 ILIKE $2", "$1 ILIKE $2", "ILIKE.").with(like),
		fn("!~~", "text, text -> bool", "", same, "NOT LIKE.").with(negation),
		fn("!~~*", "text, text -> bool", "", same, "NOT ILIKE.").with(negation),
		fn("similar", `text, text, text=\ -> bool`, "", same, "SIMILAR TO.").with(similar),
		fn("similar_to_escape", `text, text=\ -> text`, similarInGo("$1", "$2"), "", "The regular expression for a pattern of SIMILAR TO, as dumps write it."),
		fn("~", "text, text -> bool", "regexp_matches($1, $2, 's')", "$1 RLIKE $2", "Whether a regular expression matches anywhere.").with(sparkPattern("s")),
		fn("~*", "text, text -> bool", "regexp_matches($1, $2, 'is')", "$1 RLIKE $2", "The same, ignoring case.").with(sparkPattern("is")),
		fn("!~", "text, text -> bool", "", same, "Whether it matches nowhere.").with(negation),
		fn("!~*", "text, text -> bool", "", same, "The same, ignoring case.").with(negation),
	}
}

// like names the escape character only where the pattern may use it; without one the engine matches faster.
func like(c *call) error {
	c.padded(0)
	escape, err := c.text(2, `\`)
	if err != nil {
		return err
	}
	if len(escape) > 1 && utf8.RuneCountInString(escape) == 1 {
		return sqlerr.Unsupported("an escape character beyond ASCII")
	} else if len(escape) > 1 {
		return sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
	}
	pattern, known := c.known(1)
	if escape != "" && (!known || strings.Contains(pattern.Text, escape)) {
		c.respell(c.DuckDB + " ESCAPE $3")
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
		if !c.spark() {
			c.padded(0)
		}
		if !routine.PlainInPostgres(pattern.Text) {
			c.DuckDB, c.Spark = matchesAnywhere("'"+flags+"'"), ""
			return nil
		}
		if c.widen(flags); c.computed(1) && !c.spark() {
			c.DuckDB = matchesAnywhere("'" + flags + "'")
		}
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

var similarInGo = inGo(routine.Similar)

func similar(c *call) error {
	pattern, known := c.known(1)
	escape, given := c.known(2)
	subject := c.Args[0]
	if c.given[0].Type().Kind == types.Citext {
		subject = c.given[0]
	}
	if !known || !given {
		return c.becomes("~", subject, textCall(similarInGo("$1", "$2"), c.Args[1:]...))
	}
	text, _, err := routine.Similar([]string{pattern.Text, escape.Text})
	if err != nil {
		return err
	}
	return c.becomes("~", subject, textConst(text))
}
