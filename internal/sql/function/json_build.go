package function

import (
	"strings"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func jsonBuilders() []*entry {
	return []*entry{
		fn("json_build_object", "-> json", "'{}'", "", "An object of keys and values in turn."),
		fn("json_build_object", "any... -> json", "'{' || concat_ws(', ', $*) || '}'", "", "").with(jsonMembers),
		fn("json_build_array", "-> json", "'[]'", "", "An array of the arguments."),
		fn("json_build_array", "any... -> json", "'[' || concat_ws(', ', $*) || ']'", "", "").with(jsonElements),
	}
}

// jsonElements turns each argument into its JSON text.
func jsonElements(c *call) error {
	c.NoDistinct = true // it would compare and sort the texts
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
	null := duckdb.Fail(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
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
