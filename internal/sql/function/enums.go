package function

import (
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func enumFunctions() []*entry {
	const between = "list_slice($3, coalesce(list_position($3, $1), 1), coalesce(list_position($3, $2), len($3)))"
	return []*entry{
		fn("enum_first", "T -> T", "$2[1]", "", "The first value of the argument's enum, as in enum_first(NULL::mood).").with(withLabels),
		fn("enum_last", "T -> T", "$2[-1]", "", "The last value.").with(withLabels),
		fn("enum_range", "T -> T[]", "$2", "", "All the values, in order.").with(withLabels),
		fn("enum_range", "T, T -> T[]", between, "", "Those from one to another. NULL stands for either end.").with(withLabels),
	}
}

// withLabels adds the values of the first argument's enum as a last argument.
func withLabels(c *call) error {
	t := c.arg(0)
	if !t.IsEnum() {
		return undefined(c.Name, c.given, false)
	} else if len(t.Defined.Labels) == 0 && c.Result.IsEnum() {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "enum %s contains no values", t.Name())
	}
	all := types.Value{Type: types.ArrayOf(t)}
	for _, label := range t.Defined.Labels {
		all.Elems = append(all.Elems, types.Value{Type: t, Text: label})
	}
	if c.add(all); len(c.given) == 1 { // only its type counts, so it need not be grouped by
		c.Args[0] = constOf(types.NullOf(t))
	}
	return nil
}
