package function

import (
	"regexp"
	"slices"
	"strconv"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// quotedKeywords are the words that PostgreSQL does not take as a name everywhere.
const quotedKeywords = "all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast char " +
	"character check coalesce collate collation column concurrently constraint create cross current_catalog current_date " +
	"current_role current_schema current_time current_timestamp current_user dec decimal default deferrable desc distinct do " +
	"else end except exists extract false fetch float for foreign freeze from full grant greatest group grouping having ilike " +
	"in initially inner inout int integer intersect interval into is isnull join lateral leading least left like limit " +
	"localtime localtimestamp national natural nchar none normalize not notnull null nullif numeric offset on only or order " +
	"out outer overlaps overlay placing position precision primary real references returning right row select session_user " +
	"setof similar smallint some substring symmetric table tablesample then time timestamp to trailing treat trim true union " +
	"unique user using values varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists " +
	"xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable"

func quoting() []*entry {
	const (
		literal = `CASE WHEN contains($1, '\') THEN 'E''' ELSE '''' END || replace(replace($1, '\', '\\'), '''', '''''') || ''''`
		part    = `(?:"(?:[^"]|"")+"|[\pL_][\pL\pN_$]*)`
		parts   = "list_transform(regexp_extract_all($1, '" + part + "'), lambda p: " +
			`CASE WHEN starts_with(p, '"') THEN replace(substr(p, 2, length(p) - 2), '""', '"') ELSE lower(p) END)`
	)
	name := `CASE WHEN regexp_full_match($1, '[a-z_][a-z0-9_]*') AND NOT contains(' ` + quotedKeywords + ` ', ' ' || $1 || ' ') ` +
		`THEN $1 ELSE '"' || replace($1, '"', '""') || '"' END`
	noName := duckdb.Fail(sqlerr.InvalidParameterValue, "string is not a valid identifier: ", "$1")
	return []*entry{
		fn("quote_ident", "text -> text", name, "", "A name, in double quotes if SQL needs them."),
		fn("quote_literal", "str -> text", literal, "", "A value as a string literal."),
		fn("quote_nullable", "str -> text", "coalesce("+literal+", 'NULL')", "", "The same, with the word NULL for NULL."),
		fn("parse_ident", "text -> text[]", guard(`NOT regexp_full_match($1, '\s*`+part+`(?:\s*\.\s*`+part+`)*\s*')`, noName, parts), "", "The parts of a qualified name."),
		fn("format", "str... -> text", "", "", "Fills %s, %I and %L in a constant pattern; they may have a position and a width.").with(formatText),
	}
}

var formatSpecifier = regexp.MustCompile(`(?s)%(?:([1-9]\d{0,3})\$)?(-?)(\d{0,6})(.?)`)

func formatText(c *call) error {
	pattern, err := c.text(0, "")
	if err != nil {
		return err
	}
	var pieces []plan.Expr
	end, position := 0, 0
	for _, at := range formatSpecifier.FindAllStringIndex(pattern, -1) {
		m := formatSpecifier.FindStringSubmatch(pattern[at[0]:at[1]])
		pieces, end = append(pieces, textConst(pattern[end:at[0]])), at[1]
		if m[0] == "%%" {
			pieces = append(pieces, textConst("%"))
			continue
		}
		if position++; m[1] != "" {
			position, _ = strconv.Atoi(m[1])
		}
		piece, err := c.formatted(position, m[4])
		if err != nil {
			return err
		}
		if m[3] != "" {
			blanks := "repeat(' ', " + m[3] + " - length($1))"
			if m[2] == "" {
				piece = textCall(blanks+" || $1", piece)
			} else {
				piece = textCall("$1 || "+blanks, piece)
			}
		}
		pieces = append(pieces, piece)
	}
	c.Expr = textCall("concat($*)", append(pieces, textConst(pattern[end:]))...)
	return nil
}

// formatted writes argument i as a specifier of format asks.
func (c *call) formatted(i int, letter string) (plan.Expr, error) {
	switch {
	case letter == "*":
		return nil, sqlerr.Unsupported("a width of * in format")
	case !slices.Contains([]string{"s", "I", "L"}, letter):
		return nil, invalid("unrecognized format() type specifier %q", letter)
	case i >= len(c.Args):
		return nil, invalid("too few arguments for format()")
	}
	text := c.Args[i]
	if c.given[i].Type().Kind == types.Bool {
		text = textCall("left($1, 1)", text)
	}
	switch letter {
	case "L":
		return c.env.Call("quote_nullable", text)
	case "I":
		null := duckdb.Fail(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
		return c.env.Call("quote_ident", textCall(guard("$1 IS NULL", null, "$1"), text))
	}
	return textCall("coalesce($1, '')", text), nil
}

// textCall is a step of a rule that yields text. The template also names it, so that different steps never match.
func textCall(template string, args ...plan.Expr) plan.Expr {
	return &plan.Call{Name: template, Args: args, Result: types.Of(types.Text), DuckDB: template}
}
