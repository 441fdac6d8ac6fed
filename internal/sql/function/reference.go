package function

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"deltad/internal/sql/ast"
)

const introduction = `# Functions and operators

<!-- Generated from internal/sql/function: run "go test ./internal/sql/function -update". -->

A function that is not listed here fails with 42883, or with 0A000 if it is a known one of Databricks.
Both dialects have every function, except where the Dialect column
names one; such a signature replaces the same one of both. Stored tells whether it may appear in a CHECK, a default or a generated column, which are kept as Spark SQL.
Spark tells whether it runs on a [cluster](scaling.md); some arguments, or a time zone other than UTC, may still be refused.

In a signature ` + "`T`" + ` and ` + "`K`" + ` are any type, the same throughout the call; ` + "`I`" + ` is an integer type and ` + "`N`" + ` a
numeric one; ` + "`any`" + ` is any type; ` + "`str`" + ` is anything, converted to text; ` + "`=x`" + ` gives a default; ` + "`...`" + ` repeats a
parameter. [Expressions](expressions.md) has the rules for types and casts, and the limits of regular expressions.
`

// Reference returns the manual's page on functions.
func Reference() string {
	var page strings.Builder
	page.WriteString(introduction)
	code := func(s string) string { return "`" + strings.ReplaceAll(s, "|", `\|`) + "`" }
	for _, s := range sections() {
		fmt.Fprintf(&page, "\n## %s\n\n| Name | Signature | Dialect | Stored | Spark | Description |\n|---|---|---|---|---|---|\n", s.title)
		for _, e := range s.entries {
			names := make([]string, len(e.names))
			for i, name := range e.names {
				names[i] = code(name)
			}
			dialect, word := "", map[bool]string{false: "no", true: "yes"}
			if e.dialects != nil {
				dialect = e.dialects[0].String()
			}
			stored, onSpark := word[e.spark != "" && s.kind == Scalar], word[e.spark != "" || e.sparkQuery != ""]
			fmt.Fprintf(&page, "| %s | %s | %s | %s | %s | %s |\n", strings.Join(names, ", "), code(e.signature), dialect, stored, onSpark,
				strings.ReplaceAll(e.doc, "|", `\|`))
		}
	}
	return page.String()
}

// Names returns those of a dialect's functions, in order.
func Names(dialect ast.Dialect) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table[dialect])), func(name string) bool { return !unicode.IsLetter(rune(name[0])) })
}

// Usage returns a line for each signature of a function.
func Usage(dialect ast.Dialect, name string) (lines []string) {
	for _, e := range table[dialect][name] {
		params, result, _ := strings.Cut(e.signature, "-> ")
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s(%s) -> %s - %s", name, strings.TrimSpace(params), result, e.doc), " - "))
	}
	return lines
}
