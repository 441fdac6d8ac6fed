package function

import (
	"cmp"
	"math"
	"strings"

	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// In PostgreSQL's dialect finite floats never give an infinite result, nor zero for one that is merely tiny.
const (
	overflow  = "value out of range: overflow"
	underflow = "value out of range: underflow"

	// Both engines read these, and take NaN to be larger than all else.
	infinity   = "CAST('inf' AS DOUBLE)"
	notANumber = "CAST('nan' AS DOUBLE)"
)

// modest reports whether a double is known to be far from both ends of its range.
func modest(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Const:
		size := math.Abs(e.Value.Float)
		return e.Type().Kind == types.Double && size < 1e100 && (size == 0 || size > 1e-100)
	case *plan.Cast:
		return e.To.Kind == types.Double && e.Operand.Type().IsNumeric()
	}
	return false
}

// checkedFloat is the rule of the four operators.
func checkedFloat(c *call) error {
	adds, a, b := c.Name == "+" || c.Name == "-", modest(c.Args[0]), modest(c.Args[1])
	if c.spark() || adds && (a || b) || c.Name == "*" && a && b {
		return nil
	}
	c.respell(engine.CheckedFloat(c.Name, "$1", "$2", c.Result))
	if !a || !b {
		c.SparkQuery = inRange(spark.Fail, c.Spark, "$1", "$2", !adds)
		c.onceOnSpark()
	}
	return nil
}

// inRange checks a result of x and y. With nonzero, only an operand that is zero may make it so.
func inRange(fail failure, result, x, y string, nonzero bool) string {
	finite := "greatest(abs(" + x + "), abs(" + y + ")) < " + infinity
	sql := "CASE WHEN abs(" + result + ") = " + infinity + " AND " + finite + " THEN " + fail(sqlerr.NumericValueOutOfRange, overflow)
	if nonzero {
		sql += " WHEN " + result + " = 0 AND " + x + " <> 0 AND " + y + " <> 0 AND " + finite + " THEN " + fail(sqlerr.NumericValueOutOfRange, underflow)
	}
	return sql + " ELSE " + result + " END"
}

// onceOnSpark keeps a query's template of two arguments from repeating them, which in a chain would grow exponentially.
func (c *call) onceOnSpark() {
	computed := func(e plan.Expr) bool {
		return plan.Holds(e, func(e plan.Expr) bool { _, isCall := e.(*plan.Call); return isCall }) || !plan.Repeatable(e)
	}
	if computed(c.Args[0]) || computed(c.Args[1]) {
		c.SparkQuery = "transform(array(named_struct('a', $1, 'b', $2)), o -> " + strings.NewReplacer("$1", "o.a", "$2", "o.b").Replace(c.SparkQuery) + ")[0]"
	}
}

// finite is the rule of a function that can leave the range, such as power.
func finite(c *call) error {
	if last := place(len(c.Args) - 1); !c.spark() {
		c.DuckDB = inRange(failInDuckDB, c.DuckDB, "$1", last, true)
		c.SparkQuery = inRange(spark.Fail, cmp.Or(c.SparkQuery, c.Spark), "$1", last, true)
	}
	return nil
}

// finiteTotal is the rule of sum and avg.
func finiteTotal(c *call) error {
	if c.spark() || modest(c.Args[0]) {
		return nil
	}
	total := "CAST(" + c.Spark + " AS " + strings.ToUpper(c.Result.Spark()) + ")"
	c.SparkQuery = guard("abs("+total+") >= "+infinity+" AND max{abs($1)} < "+infinity, spark.Fail(sqlerr.NumericValueOutOfRange, overflow), total)
	c.DuckDB = guard("NOT isfinite("+c.DuckDB+") AND isfinite(min{$1}) AND isfinite(max{$1})", duckdb.Fail(sqlerr.NumericValueOutOfRange, overflow), c.DuckDB)
	return nil
}

// floatSpread gives NaN for the variance of values that are not all finite, where the engine may give 0.
func floatSpread(c *call) error {
	least, result := "0", c.DuckDB
	c.Unordered = true
	if strings.HasSuffix(c.Name, "_samp") {
		least = "1"
	}
	if !c.spark() {
		result = guard("NOT isfinite("+result+")", duckdb.Fail(sqlerr.NumericValueOutOfRange, overflow), result)
		result = spreadOfWhole(c.Name, least, result)
	}
	c.DuckDB = "CASE WHEN bool_and{isfinite($1)} THEN " + result + " WHEN count{$1} > " + least + " THEN " + notANumber + " END"
	return nil
}

// spreadOfWhole is exact for floats that are whole numbers, as PostgreSQL's method is and the engine's running mean is
// not. The squares are summed by sign, so that DISTINCT keeps those of x and -x.
func spreadOfWhole(name, less, otherwise string) string {
	const n = "CASE WHEN abs($1) < 3e9 THEN CAST($1 AS BIGINT) END"
	squares := func(sign string) string {
		return "coalesce(sum{CASE WHEN $1 " + sign + " 0 THEN " + n + " * " + n + " END}, 0)"
	}
	exact := "CAST(count{$1} * (" + squares("<") + " + " + squares(">") + ") - sum{" + n + "} * sum{" + n + "} AS DOUBLE) / nullif(count{$1} * (count{$1} - " + less + "), 0)"
	if name[0] == 's' {
		exact = "sqrt(" + exact + ")"
	}
	return guard("count{$1} < 3e9 AND bool_and{abs($1) < 3e9 AND $1 = trunc($1)}", exact, otherwise)
}

// ofPairs gives NaN for a statistic of pairs that are not all finite, where the engine's NaN also stands for NULL.
func ofPairs(c *call) error {
	if c.Unordered = true; !c.spark() {
		c.DuckDB = guard("NOT bool_and{CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN isfinite($1) AND isfinite($2) END}", notANumber, c.DuckDB)
	}
	return nil
}
