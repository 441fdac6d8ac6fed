package function

import (
	"fmt"
	"strconv"

	"deltad/internal/sql/document"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const assignment = "assignment to an element"

var (
	nullSubscript = duckdb.Fail(sqlerr.NullValueNotAllowed, "subscript in assignment must not be null")
	outsideArray  = duckdb.Fail(sqlerr.ArraySubscriptError, "array subscript out of range")
	otherBound    = duckdb.Fail(sqlerr.FeatureNotSupported, "an array whose lower bound is not 1 is not supported")
	assignMember  = changer(func(d document.Doc, args []string) (document.Doc, error) {
		return d.Assign(pathOf(args[0]), document.Of(args[1]))
	})
)

// spliced is the template of the array $1 with other elements from one place to another. NULLs fill a gap before them.
func spliced(low, high, elements string) string {
	const most = types.MaxValueSize / types.ElementSize
	return fmt.Sprintf("CASE WHEN %s IS NULL OR %s IS NULL THEN %s WHEN %[1]s < 1 OR %[1]s > 1 AND coalesce(len($1), 0) = 0 THEN %[4]s WHEN %[2]s > %[5]d THEN %[6]s "+
		"ELSE list_concat(list_resize(coalesce($1, []), least(greatest(%[1]s, 1), %[5]d) - 1), %[7]s, list_slice($1, %[2]s + 1, len($1))) END",
		low, high, nullSubscript, otherBound, most, duckdb.Fail(sqlerr.ProgramLimitExceeded, types.ErrTooLarge().Message), elements)
}

// WithElement returns an array with a value at a place, which has a number for each dimension. Only an array of one
// dimension grows.
func WithElement(array plan.Expr, places []plan.Expr, value plan.Expr) plan.Expr {
	template := spliced("$3", "$3", "[$2]")
	if len(places) > 1 {
		var replace func(list string, i int) string
		replace = func(list string, i int) string {
			if i == len(places) {
				return "$2"
			}
			at := place(2 + i)
			return fmt.Sprintf("CASE WHEN %s IS NULL THEN %s WHEN %[1]s BETWEEN 1 AND len(%[3]s) THEN "+
				"list_concat(list_slice(%[3]s, 1, %[1]s - 1), [%[4]s], list_slice(%[3]s, %[1]s + 1, len(%[3]s))) ELSE %[5]s END",
				at, nullSubscript, list, replace("list_extract("+list+", "+at+")", i+1), outsideArray)
		}
		template = replace("$1", 0)
	}
	return &plan.Call{Name: assignment, Args: append([]plan.Expr{array, value}, places...), Result: array.Type(), DuckDB: template}
}

// WithSlice returns an array with the first elements of another from low to high. A bound that is nil is the array's own.
func WithSlice(array, low, high, values plan.Expr) plan.Expr {
	c := &plan.Call{Name: assignment, Args: []plan.Expr{array, values}, Result: array.Type()}
	bound := func(e plan.Expr, otherwise string) string {
		if e == nil {
			return guard("coalesce(len($1), 0) = 0", duckdb.Fail(sqlerr.ArraySubscriptError, "array slice subscript must provide both boundaries"), otherwise)
		}
		c.Args = append(c.Args, e)
		return "$" + strconv.Itoa(len(c.Args))
	}
	from, to := bound(low, "1"), bound(high, "len($1)")
	count := "CAST(" + to + " AS BIGINT) - " + from + " + 1"
	c.DuckDB = "CASE WHEN $2 IS NULL THEN $1 WHEN " + count + " < 1 THEN " + duckdb.Fail(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound") +
		" WHEN " + count + " > len($2) THEN " + duckdb.Fail(sqlerr.ArraySubscriptError, "source array too small") +
		" ELSE " + spliced(from, to, "list_slice($2, 1, "+count+")") + " END"
	return c
}

// WithMember returns jsonb with a value at the end of some keys and positions. NULL is taken for an empty document.
func WithMember(doc plan.Expr, steps []plan.Expr, value plan.Expr) plan.Expr {
	empty, texts := "'{}'", make([]plan.Expr, len(steps))
	if steps[0].Type().IsInteger() {
		empty = "'[]'"
	}
	for i, e := range steps {
		texts[i] = &plan.Call{Name: assignment, Args: []plan.Expr{e}, Result: types.Of(types.Text), DuckDB: "$1"}
	}
	path := &plan.Call{Name: assignment, Args: texts, Result: types.ArrayOf(types.Of(types.Text)), DuckDB: "[$*]"}
	return &plan.Call{
		Name: assignment, Args: []plan.Expr{doc, path, value}, Result: doc.Type(),
		DuckDB: assignMember("coalesce($1, "+empty+")", asList("$2"), "coalesce($3, 'null')"),
	}
}
