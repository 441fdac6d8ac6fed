package function

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

var upperInGo, lowerInGo = caseInGo(cases.Upper), caseInGo(cases.Lower)

func caseInGo(caser func(language.Tag, ...cases.Option) cases.Caser) string {
	return duckdb.InGo(func(args []string) (string, bool, error) { return caser(language.Und).String(args[0]), true, nil })("$1")
}

var titleInGo = duckdb.InGo(func(args []string) (string, bool, error) {
	words := strings.Split(cases.Lower(language.Und).String(args[0]), " ")
	for i, word := range words {
		_, size := utf8.DecodeRuneInString(word)
		words[i] = cases.Title(language.Und).String(word[:size]) + word[size:]
	}
	return strings.Join(words, " "), true, nil
})("$1")

// fullCase gives Spark's dialect Unicode's full case mappings, such as SS for ß. The engine maps one letter to one.
func fullCase(inGo string) rule {
	return func(c *call) error {
		if c.spark() {
			c.respell("CASE WHEN strlen($1) = length($1) THEN " + c.DuckDB + " ELSE " + inGo + " END")
		} else if c.Name == "upper" { // the engine has a capital for ß
			c.respell(guard("contains($1, 'ß')", "array_to_string(list_transform(string_split($1, 'ß'), lambda s: upper(s)), 'ß')", c.DuckDB))
		}
		return nil
	}
}

// joinedParts is the rule of concat_ws. Spark joins the elements of any arrays among the arguments.
func joinedParts(c *call) (err error) {
	isArray := func(e plan.Expr) bool { return e.Type().Kind == types.Array }
	if !c.spark() || !slices.ContainsFunc(c.given[1:], isArray) {
		return shortBooleans(c)
	}
	lists := make([]string, len(c.given)-1)
	for i, arg := range c.given[1:] {
		if lists[i] = "$" + strconv.Itoa(i+2); !isArray(arg) {
			lists[i] = "[" + lists[i] + "]"
		} else if c.Args[i+1], err = c.env.Explicit(arg, types.ArrayOf(types.Of(types.Text)), false); err != nil {
			return err
		}
	}
	c.DuckDB = joinArray("flatten(["+strings.Join(lists, ", ")+"])", "$1")
	return nil
}

// sparkOverlay follows Spark for a position before the first, and takes a negative length for that of the new text.
func sparkOverlay(c *call) error {
	if !c.spark() {
		c.SparkQuery = guard("$3 < 1", spark.Fail(sqlerr.SubstringError, negativeLength), c.Spark)
		if len(c.Args) == 4 { // Spark takes a negative count for none
			c.SparkQuery = guard("$4 < 0", spark.Fail(sqlerr.FeatureNotSupported, "overlay with a negative count is not supported on Spark"), c.SparkQuery)
		}
		return nil
	}
	rest := "$3 + length($2)"
	if len(c.Args) == 4 {
		rest = "$3 + CASE WHEN $4 < 0 THEN length($2) ELSE $4 END"
	}
	c.DuckDB = "left($1, greatest($3 - 1, 0)) || $2 || substr($1, " + rest + ")"
	return nil
}
