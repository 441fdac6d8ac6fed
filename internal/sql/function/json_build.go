package function

import (
	"strings"

	"deltad/internal/sql/document"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func jsonBuilders() []*entry {
	const object, array = "'{' || concat_ws(', ', $*) || '}'", "'[' || concat_ws(', ', $*) || ']'"
	lines := printer(func(d document.Doc) (string, error) { return string(d.Lines()), nil })
	return []*entry{
		fn("to_json row_to_json array_to_json", "any -> json", asList("$1"), "", "A value as JSON.").postgres().with(toJSON),
		fn("row_to_json array_to_json", "any, bool -> json", "CASE WHEN $2 THEN "+lines+" WHEN NOT $2 THEN $1 END", "", "With true, a line for each member.").postgres().
			with(func(c *call) (err error) { c.Args[0], err = c.env.Call("to_json", c.Args[0]); return err }),
		fn("to_jsonb", "any -> jsonb", asList("$1"), "", "").with(toJSON),
		fn("to_json", "any -> text", asList("$1"), "", "").sparkOnly().with(writeJSON),
		fn("json_build_object", "-> json", "'{}'", "", "An object of keys and values in turn."),
		fn("json_build_object", "any... -> json", object, "", "").with(jsonMembers),
		fn("jsonb_build_object", "-> jsonb", "'{}'", "", ""),
		fn("jsonb_build_object", "any... -> jsonb", object, "", "").with(inTurn(jsonMembers, normalised)),
		fn("json_build_array", "-> json", "'[]'", "", "An array of the arguments."),
		fn("json_build_array", "any... -> json", array, "", "").with(jsonElements),
		fn("jsonb_build_array", "-> jsonb", "'[]'", "", ""),
		fn("jsonb_build_array", "any... -> jsonb", array, "", "").with(inTurn(jsonElements, normalised)),
		fn("json_populate_record", "any, json -> row", "", "", "A row, with the members of an object for the fields of their names.").with(populateOne),
		fn("jsonb_populate_record", "any, jsonb -> row", "", "", "").with(populateOne),
		fn("json_object", "text[] -> json", pairedObject, "", "An object of strings, from keys and values in turn or in two arrays."),
		fn("json_object", "text[], text[] -> json", zippedObject, "", ""),
		fn("jsonb_object", "text[] -> jsonb", pairedObject, "", "").with(normalised),
		fn("jsonb_object", "text[], text[] -> jsonb", zippedObject, "", "").with(normalised),
	}
}

var (
	nullKey      = duckdb.Fail(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
	pairedObject = stringObject("len($1) % 2 <> 0", "range(1, len($1), 2)", "$1[i + 1]")
	zippedObject = "CASE WHEN $2 IS NOT NULL THEN " + stringObject("len($1) <> len($2)", "range(1, len($1) + 1)", "$2[i]") + " END"
)

// stringObject is an object with the key $1[i] and a value for each of the positions i.
func stringObject(uneven, positions, value string) string {
	member := "coalesce(" + asList("$1[i]") + ", " + nullKey + ") || ' : ' || coalesce(" + asList(value) + ", 'null')"
	return guard(uneven, duckdb.Fail(sqlerr.ArraySubscriptError, "there must be as many values as keys"),
		"'{' || array_to_string(list_transform("+positions+", lambda i: "+member+"), ', ') || '}'")
}

func jsonAggregates() []*entry {
	const object = "chr(123) || ' ' || list_aggr(list{$1}, 'string_agg', ', ') || ' ' || chr(125)"
	return []*entry{
		fn("json_agg", "any -> json", "list{$1}", "", "The values as a JSON array.").with(jsonArray),
		fn("jsonb_agg", "any -> jsonb", "list{$1}", "", "").with(jsonArray),
		fn("json_object_agg", "any, any -> json", object, "", "Keys and values as a JSON object.").with(jsonMembers),
		fn("jsonb_object_agg", "any, any -> jsonb", object, "", "").with(inTurn(jsonMembers, func(c *call) error {
			c.Result = types.Of(types.JSON)
			c.Finish = func(e plan.Expr) (plan.Expr, error) { return c.env.Implicit(e, types.Of(types.JSONB)) }
			return nil
		})),
	}
}

// inTurn is the rule that applies two.
func inTurn(first, second rule) rule {
	return func(c *call) error {
		if err := first(c); err != nil {
			return err
		}
		return second(c)
	}
}

// jsonArray collects the values themselves, for DISTINCT and ORDER BY to work on, and writes them afterwards.
func jsonArray(c *call) error {
	result, element := c.Result, "x"
	if c.Result = types.ArrayOf(c.arg(0)); c.arg(0).IsNested() {
		element = "CASE WHEN i > 1 THEN chr(10) || ' ' ELSE '' END || x" // as PostgreSQL breaks lines
	}
	c.Finish = func(values plan.Expr) (plan.Expr, error) {
		texts, err := c.env.each(values, func(x plan.Expr) (plan.Expr, error) { return c.env.Call("to_json", x) })
		if err != nil {
			return nil, err
		}
		return c.env.Implicit(step(
			"'[' || array_to_string(list_transform($1, lambda x, i: coalesce("+element+", 'null')), ', ') || ']'", types.Of(types.JSON),
			texts),
			result)
	}
	return nil
}

// toJSON casts all but a string, which a cast would parse.
func toJSON(c *call) (err error) {
	if c.arg(0).IsString() {
		return nil
	}
	if c.Expr, err = c.env.Implicit(c.Args[0], types.Of(types.JSON)); err == nil {
		c.Expr, err = c.env.Implicit(c.Expr, c.Result)
	}
	return err
}

// jsonElements turns each argument into its JSON text.
func jsonElements(c *call) error {
	for i, arg := range c.Args {
		document, err := c.env.Call("to_json", arg)
		if err != nil {
			return err
		}
		c.Args[i] = textCall("coalesce($1, 'null')", document)
	}
	return nil
}

// jsonMembers turns each pair of arguments into the text of one member.
func jsonMembers(c *call) error {
	if len(c.Args)%2 != 0 {
		return invalid("argument list must have even number of elements")
	}
	null := nullKey
	if strings.HasPrefix(c.Name, "jsonb") {
		null = duckdb.Fail(sqlerr.InvalidParameterValue, "key must not be null")
	}
	member := guard("$1 IS NULL", null, "CAST(to_json($1) AS VARCHAR)") + " || ' : ' || coalesce($2, 'null')"
	c.NoDistinct = true
	var members []plan.Expr
	for i := 0; i < len(c.Args); i += 2 {
		if c.arg(i).IsNested() || strings.HasPrefix(c.arg(i).Name(), "json") {
			return invalid("key value must be scalar, not array, composite, or json")
		}
		key, err := c.env.Explicit(c.Args[i], types.Of(types.Text), false)
		if err != nil {
			return err
		}
		value, err := c.env.Call("to_json", c.Args[i+1])
		if err != nil {
			return err
		}
		members = append(members, textCall(member, key, value))
	}
	c.Args = members
	return nil
}
