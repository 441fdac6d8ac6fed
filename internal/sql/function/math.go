package function

import (
	"cmp"
	"slices"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// failure prints an error for one of the engines.
type failure func(code sqlerr.Code, message string) string

func failInDuckDB(code sqlerr.Code, message string) string { return duckdb.Fail(code, message) }

var power, powerOnSpark = checkedPower(failInDuckDB, "floor"), checkedPower(spark.Fail, "rint")

func checkedPower(fail failure, whole string) string {
	return guard("$1 = 0 AND $2 < 0", fail(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined"),
		guard("$1 < 0 AND $2 <> "+whole+"($2)",
			fail(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result"), "pow($1, $2)"))
}

func checkedRoot(fail failure) string {
	return guard("$1 < 0", fail(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number"), "sqrt($1)")
}

// failsIf makes a call an error under a condition, which both engines must be able to read. A stored expression has
// Spark's meaning there.
func (c *call) failsIf(condition string, code sqlerr.Code, message string) {
	c.DuckDB = guard(condition, duckdb.Fail(code, message), c.DuckDB)
	c.SparkQuery = guard(condition, spark.Fail(code, message), cmp.Or(c.SparkQuery, c.Spark))
}

var exactPower = growing(powerInGo, "$1", "$2")

// logarithm is the rule for an argument that is not positive: an error in PostgreSQL, NULL in Spark.
func logarithm(c *call) error {
	if c.spark() {
		c.DuckDB = guard("least($*) <= 0", "NULL", c.DuckDB)
	} else {
		c.failsIf("least($*, 1) <= 0", sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero or a negative number")
	}
	return nil
}

func mathematics() []*entry {
	const halfToEven = "CASE WHEN abs($1 - trunc($1)) = 0.5 THEN round($1 / 2) * 2 ELSE round($1) END"
	// Spark rounds a double by its decimal digits, so that 1.005 goes up.
	const roundDigits = "CASE WHEN abs($1) < 1e15 AND $2 < 20 THEN CAST(round(CAST(CAST($1 AS VARCHAR) AS DECIMAL(38,22)), $2) AS DOUBLE) ELSE round($1, $2) END"
	list := []*entry{
		fn("abs @", "N -> N", same, same, "Absolute value.").computedBy(eval.Abs),
		fn("sign", "numeric -> numeric", same, "CAST(sign($1) AS DECIMAL(1,0))", "").postgres().with(signType),
		fn("sign signum", "double -> double", same, same, "-1, 0 or 1."),
		fn("round floor ceil ceiling trunc", "I -> double", "$1", "CAST($1 AS DOUBLE)", "An integer, as a double.").postgres(),
		fn("round", "I -> I", "$1", same, "").sparkOnly(),
		fn("round", "I, int -> I", same, same, "").sparkOnly(),
		fn("round", "numeric, int=0 -> numeric", same, same, "Rounds half away from zero, to so many digits.").with(anyDigits(roundDecimal)).computedBy(eval.Round),
		fn("round", "double -> double", halfToEven, "rint($1)", "Rounds half to even.").postgres(),
		fn("round", "double, int=0 -> double", roundDigits, same, "").with(anyDigits(constants(1))),
		fn("bround", "N, int=0 -> N", "", same, "Rounds half to even, to so many digits.").with(anyDigits(nil)),
		fn("rint", "double -> double", halfToEven, same, "Rounds half to even."),
		fn("trunc", "numeric, int=0 -> numeric", same, "", "Cuts towards zero.").with(anyDigits(roundDecimal)),
		fn("trunc", "double -> double", same, "", ""),
	}
	for _, f := range []struct{ names, spark, doc string }{{"floor", "floor", "Rounds down."}, {"ceil ceiling", "ceil", "Rounds up."}} {
		list = append(list,
			fn(f.names, "numeric -> numeric", f.spark+"($1)", same, f.doc).with(roundDecimal),
			fn(f.names, "double -> double", same, "CAST("+f.spark+"($1) AS DOUBLE)", "").postgres().
				inQuery("if(abs($1) < 1e18, "+f.spark+"($1), $1)"), // Spark's gives a bigint
			fn(f.names, "I -> bigint", "$1", same, "").sparkOnly())
	}
	list = append(list,
		fn("pmod", "I, I -> I", "CASE WHEN $1 % $2 < 0 THEN ($1 % $2 + $2) % $2 ELSE $1 % $2 END", same, "Remainder that is not negative."),
		fn("power pow", "double, double -> double", power, same, "Power.").postgres().inQuery(powerOnSpark).with(exactPower),
		fn("sqrt |/", "double -> double", checkedRoot(failInDuckDB), same, "Square root.").postgres().inQuery(checkedRoot(spark.Fail)).with(exactly(inGo(routine.Sqrt)("$1"), 15)),
		fn("sqrt", "double -> double", guard("$1 < 0", "CAST('nan' AS DOUBLE)", "sqrt($1)"), same, "").sparkOnly(),
		fn("cbrt ||/", "double -> double", same, same, "Cube root."),
		fn("exp", "double -> double", same, same, "e to a power.").with(growing(expInGo, "$1")),
		fn("ln", "double -> double", same, same, "Natural logarithm.").with(exactly(logInGo("$1"), 16, logarithm)),
		fn("log", "double -> double", "log10($1)", "log10($1)", "Logarithm to base 10.").postgres().with(exactly(logInGo("10", "$1"), 16, logarithm)),
		fn("log", "double -> double", "ln($1)", same, "Natural logarithm.").sparkOnly().with(logarithm),
		fn("log", "double, double -> double", same, same, "Logarithm of the second argument to the base of the first.").with(exactly(logInGo("$1", "$2"), 16, logarithm)),
		fn("log10", "double -> double", same, same, "Logarithm to base 10.").with(exactly(logInGo("10", "$1"), 16, logarithm)),
		fn("log2", "double -> double", same, same, "Logarithm to base 2.").with(logarithm),
		fn("pi", "-> double", same, same, "π."),
		fn("e", "-> double", "exp(1)", same, "Euler's number."),
		fn("atan2", "double, double -> double", same, same, "Angle of the point (y, x)."),
		fn("degrees", "double -> double", same, same, "Radians to degrees.").with(finite),
		fn("radians", "double -> double", same, same, "Degrees to radians.").with(finite),
		fn("isnan", "double -> bool", "coalesce(isnan($1), false)", same, "Whether a number is NaN."),
		fn("nanvl", "double, double -> double", guard("isnan($1)", "$2", "$1"), same, "The first argument, or the second if that is NaN."),
		fn("hypot", "double, double -> double", guard("greatest(abs($1), abs($2)) > 1e150", "sqrt(pow($1 / 1e160, 2) + pow($2 / 1e160, 2)) * 1e160", "sqrt($1 * $1 + $2 * $2)"), same, "The length of the hypotenuse."),
		fn("log1p", "double -> double", guard("$1 <= -1", "NULL", guard("1 + $1 = 1", "$1", "ln(1 + $1) * $1 / (1 + $1 - 1)")), same, "Natural logarithm of one more."),
		fn("expm1", "double -> double", guard("abs($1) < 1e-5", "$1 + $1 * $1 / 2 + $1 * $1 * $1 / 6", "exp($1) - 1"), same, "One less than e to a power."),
		fn("factorial", "int -> numeric", guard("$1 < 0", duckdb.Fail(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined"), "factorial($1)"), "", "Factorial.").postgres().with(wholeNumeric),
		fn("factorial", "int -> bigint", "CASE WHEN $1 BETWEEN 0 AND 20 THEN factorial($1) END", same, "").sparkOnly(),
		fn("bit_count", "bigint -> int", same, same, "Number of bits that are set."),
		fn("width_bucket", "numeric, numeric, numeric, int -> int", "", same, "The number of a value's bucket, of so many equal ones between two bounds.").with(decimalBucket),
		fn("width_bucket", "double, double, double, int -> int", bucketOf("floor($4 * ($1 - $2) / ($3 - $2))"), same, "").inQuery(bucketOnSpark).with(finiteBounds),
		fn("width_bucket", "T, T[] -> int", "CASE WHEN $1 IS NOT NULL THEN len(list_filter($2, lambda x: x <= $1)) END", "", "The same, by a sorted array of lower bounds."),
		fn("scale", "numeric -> int", "length(split_part(CAST($1 AS VARCHAR), '.', 2)) + 0 * sign($1)", "", "Number of decimals.").with(shownScale),
		fn("min_scale", "numeric -> int", "length(rtrim(split_part(CAST($1 AS VARCHAR), '.', 2), '0')) + 0 * sign($1)", "", "Number of decimals, without zeros at the end."),
		fn("trim_scale", "numeric -> numeric", "$1", "", "A number without the zeros at its end.").inQuery("$1").with(trimScale),
		fn("rand random", "bigint -> double", "", same, "The numbers that a constant seed gives in Spark's first partition, in the order of evaluation.").volatile().with(seeded),
		fn("gcd", "I, I -> I", same, "", "Greatest common divisor."),
		fn("lcm", "I, I -> I", same, "", "Least common multiple."),
		fn("rand random", "-> double", "random()", same, "A random number from 0 up to 1.").volatile(),
		fn("randn", "-> double", "sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())", same, "A standard normal random number.").volatile(),
	)
	for _, name := range []string{"sin", "cos", "tan", "cot", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"} {
		list = append(list, fn(name, "double -> double", same, same, "Trigonometry, in radians.").with(inDomain))
	}
	for _, name := range []string{"sind", "cosd", "tand", "cotd", "asind", "acosd", "atand"} {
		list = append(list, fn(name, "double -> double", degreesInGo("'"+name+"'", "$1"), "", "Trigonometry, in degrees."))
	}
	return append(list, fn("atan2d", "double, double -> double", "degrees(atan2($1, $2))", "", "The angle of atan2, in degrees."))
}

var degreesInGo = inGo(routine.InDegrees)

// outsideDomain tells for which arguments a function has no value.
var outsideDomain = map[string]string{
	"asin": "abs($1) > 1 AND NOT isnan($1)", "acos": "abs($1) > 1 AND NOT isnan($1)", "atanh": "abs($1) > 1 AND NOT isnan($1)", "acosh": "$1 < 1",
	"sin": "abs($1) = " + infinity, "cos": "abs($1) = " + infinity, "tan": "abs($1) = " + infinity, "cot": "abs($1) = " + infinity,
}

// inDomain is the rule for such an argument: an error in PostgreSQL, NaN in Spark.
func inDomain(c *call) error {
	outside := outsideDomain[c.Name]
	if c.Name == "cot" && !c.spark() {
		c.DuckDB = guard("$1 = 0", guard("signbit($1)", "-"+infinity, infinity), c.DuckDB)
	}
	switch {
	case outside == "":
	case c.spark():
		c.DuckDB = guard(outside, notANumber, c.DuckDB)
	default:
		c.failsIf(outside, sqlerr.NumericValueOutOfRange, "input is out of range")
	}
	return nil
}

func finiteBounds(c *call) error {
	if !c.spark() {
		c.failsIf("$1 = "+notANumber+" OR greatest(abs($2), abs($3)) >= "+infinity, sqlerr.InvalidArgumentForWidthBucket, "the operand cannot be NaN, and the bounds must be finite")
	}
	return nil
}

func wholeNumeric(c *call) error {
	c.Result = types.DecimalOf(maxDigits, 0)
	return nil
}

func signType(c *call) error {
	if c.Result = types.DecimalOf(1, 0); c.given[0].Type().Kind != types.Decimal {
		c.Result, c.Spark = types.Of(types.Double), "sign($1)"
	}
	return nil
}

func conditionals() []*entry {
	return []*entry{
		fn("coalesce nvl ifnull", "T... -> T", same, same, "The first argument that is not NULL.").with(lazily).computedBy(eval.Coalesce),
		fn("nullif", "T, T -> T", "CASE WHEN $1 = $2 THEN NULL ELSE $1 END", same, "NULL if the arguments are equal, else the first.").computedBy(eval.NullIf),
		fn("if iff", "bool, T, T -> T", "", same, "The second argument if the first is true, else the third.").with(choose),
		fn("nvl2", "any, T, T -> T", "", same, "The second argument if the first is not NULL, else the third.").with(choose),
		fn("greatest", "T... -> T", same, same, "The largest argument that is not NULL.").computedBy(eval.Greatest),
		fn("least", "T... -> T", same, same, "The smallest argument that is not NULL.").computedBy(eval.Least),
		fn("decode", "any, any, any... -> any", "", same, "The result after the first search value that equals the first argument, or a last default.").with(decodeCases),
		fn("elt", "int, str... -> text", guard("$1 < 1 OR $1 > len([$+])", duckdb.Fail(sqlerr.ArraySubscriptError, "elt has no such argument"), "list_extract([$+], $1)"), same, "The nth of the other arguments."),
		fn("equal_null", "T, T -> bool", "$1 IS NOT DISTINCT FROM $2", same, "Whether two values are equal or both NULL."),
		fn("nullifzero", "N -> N", "CASE WHEN $1 <> 0 THEN $1 END", "nullif($1, 0)", "NULL for zero."),
		fn("zeroifnull", "N -> N", "coalesce($1, 0)", "coalesce($1, 0)", "Zero for NULL."),
		fn("num_nulls", "any... -> int", "", "", "Number of NULL arguments.").with(countArguments),
		fn("num_nonnulls", "any... -> int", "", "", "Number of the others.").with(countArguments),
		fn("assert_true", "bool, text=the assertion failed -> text", guard("$1", "NULL", duckdb.Fail(sqlerr.DataException, "", "coalesce($2, 'null')")), same, "Fails unless a condition is true."),
		fn("isnull", "any -> bool", "$1 IS NULL", "$1 IS NULL", "Whether a value is NULL."),
		fn("isnotnull", "any -> bool", "$1 IS NOT NULL", "$1 IS NOT NULL", "Whether a value is not NULL."),
		fn("boolean bool", "any -> bool", "", same, "A cast.").with(castTo),
		fn("smallint int2", "any -> smallint", "", same, "A cast.").with(castTo),
		fn("int int4", "any -> int", "", same, "A cast.").with(castTo),
		fn("bigint int8", "any -> bigint", "", same, "A cast.").with(castTo),
		fn("double float8", "any -> double", "", same, "A cast.").with(castTo),
		fn("float float4", "any -> real", "", same, "A cast.").with(castTo),
		fn("binary", "any -> binary", "", same, "A cast.").with(castTo),
		fn("string text", "any -> text", "", same, "A cast.").with(castTo),
		fn("date", "any -> date", "", same, "A cast.").with(castTo),
		fn("timestamp timestamptz", "any -> timestamptz", "", same, "A cast.").with(castTo),
	}
}

// lazily hides the later arguments in a CASE. Else the engine computes beforehand, for every row, any part of them that
// the statement repeats, and fails on rows that did not need it.
func lazily(c *call) error {
	if n := len(c.Args); n > 1 && plan.Repeatable(c.Args[0]) && slices.ContainsFunc(c.Args[1:], plan.MayFail) {
		c.respell("CASE WHEN $1 IS NULL THEN coalesce($+) ELSE $1 END")
		if n == 2 { // the engine limits nesting
			c.respell("CASE WHEN $1 IS NULL THEN $2 ELSE $1 END")
		}
	}
	return nil
}

// choose makes a CASE, so that only the chosen argument is evaluated.
func choose(c *call) error {
	condition := c.Args[0]
	if c.Name == "nvl2" {
		condition = &plan.IsNull{Operand: condition, Not: true}
	}
	c.Expr = &plan.Case{Whens: []plan.When{{Condition: condition, Result: c.Args[1]}}, Else: c.Args[2]}
	return nil
}

func countArguments(c *call) error {
	tests := make([]plan.Expr, len(c.Args))
	for i, arg := range c.Args {
		tests[i] = &plan.IsNull{Operand: arg, Not: c.Name == "num_nonnulls"}
	}
	c.Expr = step("len(list_filter([$*], lambda x: x))", c.Result, tests...)
	return nil
}

func decodeCases(c *call) (err error) {
	rest := c.given[1:]
	c.Expr = constOf(types.NullOf(types.Of(types.Unknown)))
	if len(rest)%2 == 1 {
		c.Expr, rest = rest[len(rest)-1], rest[:len(rest)-1]
	}
	for i := len(rest) - 2; i >= 0 && err == nil; i -= 2 {
		var equal plan.Expr
		if equal, err = c.env.Call("equal_null", c.given[0], rest[i]); err == nil {
			err = c.becomes("if", equal, rest[i+1], c.Expr)
		}
	}
	return err
}
