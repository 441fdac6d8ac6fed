package function

import (
	"slices"
	"strings"

	"deltad/internal/sql/coerce"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func arrays() []*entry {
	outside := duckdb.Fail(sqlerr.ArraySubscriptError, "array index ", "$2", "' is out of bounds for '", "len($1)", "' elements'")
	const (
		holdsAllOnSpark = "if($1 IS NULL, NULL, forall($2, x -> array_contains($1, x) IS TRUE))"
		// Spark Connect never reports the error for a step that leads away from the end, and its client waits for ever.
		steppedOnSpark = "CASE WHEN $3 > 0 AND $1 <= $2 OR $3 < 0 AND $1 >= $2 THEN sequence($*) WHEN $1 & $2 & $3 IS NOT NULL THEN array() END"
		distinct       = "list_filter($1, lambda x, i: list_position($1, x) = i)"
		nullable       = "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN list_concat($1, $2) END"
		// some is whether any of a list of booleans is true, in three-valued logic.
		some = "CASE WHEN list_contains($1, true) THEN true WHEN list_count($1) = len($1) THEN false END"
	)
	return []*entry{
		fn("array", "-> T[]", "", same, "An array of the arguments; also ARRAY[...].").with(makeArray),
		fn("array", "T... -> T[]", "[$*]", same, "").with(makeArray),
		fn("[]", "T[], int -> T", "CASE WHEN $2 > 0 THEN list_extract($1, $2) END", "get($1, $2 - 1)", "a[i]: the first is 1; NULL outside.").postgres().computedBy(eval.Element),
		fn("[]", "T[], int -> T", guard("$2 < 0 OR $2 >= len($1)", outside, "list_extract($1, $2 + 1)"), "$1[$2]", "a[i]: the first is 0; an error outside.").sparkOnly(),
		fn("[:]", "T[], int, int -> T[]", "list_slice($1, CASE WHEN $2 < 1 THEN 1 ELSE $2 END, CASE WHEN $3 < 0 THEN 0 ELSE $3 END)", "", "a[from:to]."),
		fn("get", "T[], int -> T", "CASE WHEN $2 >= 0 THEN list_extract($1, $2 + 1) END", same, "An element: the first is 0; NULL outside."),
		fn("element_at", "T[], int -> T", guard("$2 = 0 OR abs($2) > len($1)", outside, "list_extract($1, $2)"), same, "An element: the first is 1 and the last -1; an error outside."),
		fn("try_element_at", "T[], int -> T", guard("$2 = 0", outside, "list_extract($1, $2)"), same, "The same, with NULL outside."),
		fn("size array_size", "T[] -> int", "len($1)", "cardinality($1)", "Number of elements."),
		fn("cardinality", "T[] -> int", "len($1)", same, "Number of elements, in all dimensions.").postgres().with(overLeaves),
		fn("cardinality", "T[] -> int", "len($1)", same, "As size.").sparkOnly(),
		fn("array_length array_upper", "T[], int -> int", "", "if($2 = 1, nullif(cardinality($1), 0), NULL)", "Length of a dimension; NULL if empty.").with(dimensions),
		fn("array_lower", "T[], int -> int", "", "", "1; NULL if empty.").with(dimensions),
		fn("array_contains", "T[], T -> bool", "CASE WHEN list_contains($1, $2) THEN true WHEN $2 IS NOT NULL AND list_count($1) = len($1) THEN false END", same, "Whether an array holds a value."),
		fn("array_position", "T[], T -> int", "list_position($1, $2)", "", "Position of a value, or NULL.").postgres().
			inQuery("nullif(array_position(transform($1, x -> x <=> $2), true), 0)"),
		fn("array_position", "T[], T -> bigint", "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce(list_position($1, $2), 0) END", same, "Position of a value, or 0.").sparkOnly(),
		fn("|| array_cat", "T[], T[] -> T[]", "CASE WHEN $1 IS NOT NULL OR $2 IS NOT NULL THEN list_concat($1, $2) END", "coalesce(concat($1, $2), $1, $2)", "Joins arrays.").postgres().grows(),
		fn("||", "T[], T[] -> T[]", nullable, "$1 || $2", "").sparkOnly().grows(),
		fn("concat", "T[], T[] -> T[]", nullable, same, "Joins arrays; NULL if either is.").grows(),
		fn("array_append ||", "T[], T -> T[]", "list_append($1, $2)", "", "Adds an element at the end.").postgres().inQuery("concat(coalesce($1, array()), array($2))").
			computedBy(eval.Append),
		fn("array_append", "T[], T -> T[]", "CASE WHEN $1 IS NOT NULL THEN list_append($1, $2) END", same, "").sparkOnly(),
		fn("array_prepend ||", "T, T[] -> T[]", "list_prepend($1, $2)", "", "Adds an element at the start.").postgres(),
		fn("array_remove", "T[], T -> T[]", "list_filter($1, lambda x: x IS DISTINCT FROM $2)", "", "Without the elements equal to a value.").postgres().with(removesValue),
		fn("array_remove", "T[], T -> T[]", "CASE WHEN $2 IS NOT NULL THEN list_filter($1, lambda x: x IS DISTINCT FROM $2) END", same, "NULL if the value is.").sparkOnly(),
		fn("array_replace", "T[], T, T -> T[]", "list_transform($1, lambda x: CASE WHEN x IS NOT DISTINCT FROM $2 THEN $3 ELSE x END)", "", "With one value in place of another."),
		fn("array_positions", "T[], T -> int[]", "list_filter(list_transform($1, lambda x, i: CASE WHEN x IS NOT DISTINCT FROM $2 THEN i END), lambda p: p IS NOT NULL)", "", "Every position of a value."),
		fn("array_to_string array_join", "T[], text, text -> text", joinArray("list_transform($1, lambda x: coalesce(x, $3))", "$2"), "array_join($*)", "Joins the elements, with a text for NULL.").
			inQuery("if($3 IS NULL, array_join($1, $2), array_join($*))").with(inTurn(overLeaves, elementsAsText)).grows(),
		fn("array_distinct", "T[] -> T[]", distinct, same, "Without repeated elements."),
		fn("sort_array", "T[], bool=true -> T[]", "CASE WHEN $2 THEN list_sort($1, 'ASC', 'NULLS FIRST') WHEN NOT $2 THEN list_sort($1, 'DESC', 'NULLS LAST') END", same, "Sorted, rising or falling; NULL is smallest."),
		fn("array_sort", "T[] -> T[]", "list_sort($1, 'ASC', 'NULLS LAST')", same, "Sorted, NULLs last."),
		fn("array_min", "T[] -> T", "list_min($1)", same, "The smallest element."),
		fn("array_max", "T[] -> T", "list_max($1)", same, "The largest element."),
		fn("reverse", "T[] -> T[]", "list_reverse($1)", same, "The elements backwards."),
		fn("array_join array_to_string", "T[], text -> text", joinArray("$1", "$2"), same, "Joins the elements that are not NULL with a separator.").with(inTurn(overLeaves, elementsAsText)).grows(),
		fn("@>", "T[], T[] -> bool", "list_has_all($1, $2) AND list_count($2) = len($2)", "", "Whether the first array holds all of the second.").
			inQuery(holdsAllOnSpark).with(overMatrices),
		fn("<@", "T[], T[] -> bool", "list_has_all($2, $1) AND list_count($1) = len($1)", "", "Whether the second array holds all of the first.").with(overMatrices),
		fn("&&", "T[], T[] -> bool", "list_has_any($1, $2)", "", "Whether arrays share an element.").with(overMatrices),
		fn("sequence", "I, I -> T[]", "", same, "The numbers from one to another.").with(sequence),
		fn("sequence", "I, I, I -> T[]", "", same, "").inQuery(steppedOnSpark).with(sequence),
		fn("transform", "T[], lambda -> array", "list_transform($1, $2)", same, "Applies x -> ... or (x, i) -> ... to each element.").with(overElements),
		fn("filter", "T[], lambda -> T[]", "list_filter($1, $2)", same, "The elements that pass a test.").with(overElements),
		fn("exists", "T[], lambda -> bool", "invoke(lambda l: "+of(some, "l")+", list_transform($1, $2))", same, "Whether any element passes a test.").with(overElements),
		fn("forall", "T[], lambda -> bool", "invoke(lambda l: NOT "+of(some, "l")+", list_transform(list_transform($1, $2), lambda b: NOT b))", same, "Whether every element passes a test.").with(overElements),
	}
}

func makeArray(c *call) error {
	if !slices.ContainsFunc(c.given, func(e plan.Expr) bool { return !coerce.IsUntypedNull(e) }) {
		c.Result = types.ArrayOf(types.Of(types.Void))
		for i := range c.Args {
			c.Args[i] = constOf(types.NullOf(*c.Result.Elem))
		}
	}
	v := types.Value{Type: c.Result, Elems: make([]types.Value, len(c.Args))}
	for i, arg := range c.Args {
		constant, ok := arg.(*plan.Const)
		if !ok {
			return nil
		}
		v.Elems[i] = constant.Value
	}
	c.Expr = constOf(v)
	return nil
}

// removesValue lets array_remove be stored where its value is known not to be NULL, on which the dialects differ.
func removesValue(c *call) error {
	if _, ok := c.known(1); ok {
		c.Spark = "array_remove($*)"
	}
	return nil
}

func elementsAsText(c *call) (err error) {
	if c.arg(0).Elem.Kind == types.Bool && !c.spark() { // t and f, as in the text of the array
		c.Args[0], err = c.env.each(c.Args[0], func(x plan.Expr) (plan.Expr, error) { return c.env.Call("left", x, constOf(types.IntValue(1))) })
		return err
	}
	c.Args[0], err = c.env.Implicit(c.Args[0], types.ArrayOf(types.Of(types.Text)))
	return err
}

func overElements(c *call) error {
	lambda, _ := c.Args[1].(*plan.Lambda)
	if c.Name == "transform" {
		c.Result = types.ArrayOf(lambda.Type())
	} else if lambda.Type().Kind != types.Bool {
		return sqlerr.New(sqlerr.DatatypeMismatch, "the lambda of %s must return type boolean, not type %s", c.Name, lambda.Type().Name())
	}
	if len(lambda.Params) == 2 && c.arg(0).Kind == types.Array { // the engine counts from 1
		c.DuckDB = strings.Replace(c.DuckDB, "$2", "lambda x, i: invoke($2, x, CAST(i - 1 AS INTEGER))", 1)
	}
	return nil
}

func mapsAndStructs() []*entry {
	return []*entry{
		fn("map", "-> map<K,T>", "map()", same, "A map of keys and values in turn."),
		fn("map", "any... -> map", "", same, "").with(makeMap),
		fn("map_from_arrays", "any, T[] -> map", "map($1, $2)", same, "A map of keys and their values.").with(zipMap),
		fn("element_at try_element_at [] ->", "map<K,T>, K -> T", "map_extract_value($1, $2)", "$1[$2]", "The value of a key, or NULL; also m[key]."),
		fn("->>", "map<K,T>, K -> text", "", same, "The value of a key, as text.").with(valueAsText),
		fn("map_contains_key ?", "map<K,T>, K -> bool", "map_contains($1, $2)", same, "Whether a map has a key."),
		fn("map_keys", "map<K,T> -> K[]", same, same, "The keys."),
		fn("map_values", "map<K,T> -> T[]", same, same, "The values."),
		fn("map_entries", "map<K,T> -> array", same, same, "The entries, as structs of key and value.").with(entriesType),
		fn("size cardinality", "map<K,T> -> int", "cardinality($1)", "cardinality($1)", "Number of entries."),
		fn("named_struct", "any... -> struct", "", same, "A struct of constant names and values in turn; also struct(value AS name, ...).").with(namedStruct),
	}
}

func makeMap(c *call) error {
	if len(c.given)%2 != 0 {
		return invalid("map takes an even number of arguments")
	}
	var halves [2][]plan.Expr
	for i, arg := range c.given {
		halves[i%2] = append(halves[i%2], arg)
	}
	keys, err := c.env.Call("array", halves[0]...)
	if err != nil {
		return err
	}
	values, err := c.env.Call("array", halves[1]...)
	if err != nil {
		return err
	}
	return c.becomes("map_from_arrays", keys, values)
}

func zipMap(c *call) error {
	if c.arg(0).Kind != types.Array {
		return undefined(c.Name, c.given, false)
	}
	c.Result = types.MapOf(*c.arg(0).Elem, *c.arg(1).Elem)
	return nil
}

func valueAsText(c *call) error {
	err := c.becomes("element_at", c.Args...)
	if err == nil {
		c.Expr, err = c.env.Explicit(c.Expr, types.Of(types.Text), false)
	}
	return err
}

func entriesType(c *call) error {
	t := c.arg(0)
	c.Result = types.ArrayOf(entryOf(*t.Key, *t.Elem))
	return nil
}

func namedStruct(c *call) error {
	if len(c.Args)%2 != 0 {
		return invalid("named_struct takes an even number of arguments")
	}
	s := &plan.MakeStruct{Struct: types.Of(types.Struct)}
	for i := 0; i < len(c.Args); i += 2 {
		name, ok := c.known(i)
		if !ok || !name.Type.IsString() || name.Text == "" || strings.Contains(name.Text, "\x00") {
			return sqlerr.New(sqlerr.DatatypeMismatch, "argument %d of named_struct must be a constant name", i+1)
		}
		if plan.FieldIndex(s.Struct, name.Text) >= 0 {
			return sqlerr.New(sqlerr.DuplicateColumn, `field "%s" specified more than once`, name.Text)
		}
		s.Struct.Fields = append(s.Struct.Fields, types.Field{Name: name.Text, Type: c.arg(i + 1)})
		s.Fields = append(s.Fields, c.Args[i+1])
	}
	c.Expr = s
	return nil
}
