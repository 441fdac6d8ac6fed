package function

import (
	"encoding/json"

	"deltad/internal/sql/document"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// splitter makes the template of the members of the document $1, which must be of a kind, as structs of key and value.
func splitter(kind string, unquoted bool) string {
	type member struct {
		Key   string  `json:"key"`
		Value *string `json:"value"`
	}
	return "from_json(" + printer(func(d document.Doc) (string, error) {
		if err := d.Expect(kind); err != nil {
			return "", err
		}
		list := []member{}
		for m := range d.Members {
			text, ok := string(m.Value), true
			if unquoted {
				text, ok = m.Value.Text()
			}
			if list = append(list, member{Key: m.Key}); ok {
				list[len(list)-1].Value = &text
			}
		}
		out, err := json.Marshal(list)
		return string(out), err
	}) + `, '[{"key": "VARCHAR", "value": "VARCHAR"}]')`
}

func valuesOf(members string) string { return "list_transform(" + members + ", lambda m: m.value)" }

var (
	objectMembers = splitter(document.Object, false)
	objectKeys    = "list_transform(" + objectMembers + ", lambda m: m.key)"
	arrayElements = valuesOf(splitter(document.Array, false))
)

func jsonSets() []*entry {
	inValue := func(c *call) error { c.InFrom = "value"; return nil }
	pairs := func(value types.Kind) rule {
		return func(c *call) error {
			c.Result, c.Spread = c.rowsOf(entryOf(types.Of(types.Text), types.Of(value))), true
			return nil
		}
	}
	texts, textMembers := valuesOf(splitter(document.Array, true)), splitter(document.Object, true)
	return []*entry{
		fn("json_array_elements", "json -> json[]", arrayElements, "", "The elements of an array, in the column value.").with(inValue),
		fn("jsonb_array_elements", "jsonb -> jsonb[]", arrayElements, "", "").with(inValue),
		fn("json_array_elements_text", "json -> text[]", texts, "", "The same, as text.").with(inValue),
		fn("jsonb_array_elements_text", "jsonb -> text[]", texts, "", "").with(inValue),
		fn("json_each", "json -> rows", objectMembers, "", "The members of an object, as key and value.").with(pairs(types.JSON)),
		fn("jsonb_each", "jsonb -> rows", objectMembers, "", "").with(pairs(types.JSONB)),
		fn("json_each_text", "json -> rows", textMembers, "", "The same, as text.").with(pairs(types.Text)),
		fn("jsonb_each_text", "jsonb -> rows", textMembers, "", "").with(pairs(types.Text)),
		fn("json_object_keys", "json -> text[]", objectKeys, "", "The keys of an object.").postgres(),
		fn("jsonb_object_keys", "jsonb -> text[]", objectKeys, "", ""),
		fn("json_to_record", "json, any -> rows", "[$1]", "", "json_to_record(object) AS t(a int, b text): the members as columns.").with(records),
		fn("jsonb_to_record", "jsonb, any -> rows", "[$1]", "", "").with(records),
		fn("json_to_recordset", "json, any -> rows", arrayElements, "", "The same for each object of an array.").with(records),
		fn("jsonb_to_recordset", "jsonb, any -> rows", arrayElements, "", "").with(records),
		fn("json_populate_recordset", "any, json -> rows", "", "", "As json_populate_record, for each object of an array.").with(populateEach),
		fn("jsonb_populate_recordset", "any, jsonb -> rows", "", "", "").with(populateEach),
		fn("json_tuple", "text, text... -> rows", "", "", "One row with the members that have these keys, as text in c0, c1 and so on.").with(jsonTuple),
	}
}

// rowsOf is the result of one of PostgreSQL's functions with several columns. In a select list they stay one value.
func (c *call) rowsOf(row types.Type) types.Type {
	row.Record = !c.spark()
	return types.ArrayOf(row)
}

func entryOf(key, value types.Type) types.Type {
	return types.StructOf(types.Field{Name: "key", Type: key}, types.Field{Name: "value", Type: value})
}

// records takes the columns from the type of a last argument, which the binder makes of the column definitions.
func records(c *call) (err error) {
	row := c.arg(1)
	if row.Kind != types.Struct {
		return undefined(c.Name, c.given, false)
	}
	c.Result, c.Spread = types.ArrayOf(types.Of(types.JSON)), true
	c.Expr, err = c.env.each(c.Call, func(d plan.Expr) (plan.Expr, error) { return decoder{env: c.env}.read(d, row) })
	return err
}
