package function

import (
	"deltad/internal/sql/types"
)

func jsonFunctions() []*entry {
	// A JSON pointer can name any key, but would also take a number for an index.
	const (
		key   = `CASE WHEN json_type($1) = 'OBJECT' THEN '/' || replace(replace($2, '~', '~0'), '/', '~1') END`
		index = `'$[' || CASE WHEN $2 < 0 THEN '#' ELSE '' END || $2 || ']'`
		kind  = "CASE json_type($1) WHEN 'VARCHAR' THEN 'string' WHEN 'BIGINT' THEN 'number' WHEN 'UBIGINT' THEN 'number' " +
			"WHEN 'DOUBLE' THEN 'number' ELSE lower(json_type($1)) END"
	)
	return []*entry{
		fn("-> []", "json, text -> json", "json_extract($1, "+key+")", "", "A member of an object.").with(documentType),
		fn("-> []", "json, int -> json", "json_extract($1, "+index+")", "", "An element of an array: the first is 0 and the last -1.").with(documentType),
		fn("->>", "json, text -> text", "json_extract_string($1, "+key+")", "", "A member, as text."),
		fn("->>", "json, int -> text", "json_extract_string($1, "+index+")", "", "An element, as text."),
		fn("?", "json, text -> bool", "json_extract($1, "+key+") IS NOT NULL OR $1 || $2 IS NULL AND NULL", "", "Whether an object has a key."),
		fn("get_json_object", "text, text -> text", "CASE WHEN json_valid($1) THEN json_extract_string($1, $2) END", same, "The text at a path such as $.a[0]; also column:a[0]."),
		fn("json_typeof jsonb_typeof", "json -> text", kind, "", "The kind of a value."),
		fn("json_array_length jsonb_array_length", "json -> int", same, "", "Number of elements."),
		fn("to_json row_to_json array_to_json", "any -> json", "CAST(to_json($1) AS VARCHAR)", "", "A value as JSON.").postgres().with(toJSON),
		fn("to_jsonb", "any -> jsonb", "CAST(to_json($1) AS VARCHAR)", "", "").with(toJSON),
		fn("to_json", "any -> text", "CAST(to_json($1) AS VARCHAR)", "", "").sparkOnly().with(toJSON),
	}
}

// documentType keeps the kind of document that came in.
func documentType(c *call) error {
	if t := c.given[0].Type(); t.Kind == types.JSONB || t.Kind == types.Variant {
		c.Result = t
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
