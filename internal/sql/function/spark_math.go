package function

import (
	"fmt"
	"strings"

	"deltad/internal/sql/coerce"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// sparkBucket is NULL where there are no buckets.
const sparkBucket = "invoke(lambda x, a, b, n: CASE WHEN n > 0 AND n < 9223372036854775807 AND NOT isnan(x) AND isfinite(a) AND isfinite(b) AND a <> b THEN " +
	"CASE WHEN CASE WHEN a < b THEN x < a ELSE x > a END THEN 0 WHEN CASE WHEN a < b THEN x >= b ELSE x <= b END THEN n + 1 " +
	"ELSE CAST(trunc(n * abs(x - a) / abs(b - a)) AS BIGINT) + 1 END END, CAST($1 AS DOUBLE), CAST($2 AS DOUBLE), CAST($3 AS DOUBLE), CAST($4 AS BIGINT))"

// sparkMathematics has the functions of numbers that only Spark has, or that mean something else there.
func sparkMathematics() []*entry {
	reciprocal := func(x string) string {
		return guard(x+" = 0", guard("signbit("+x+")", "-"+infinity, infinity), "1 / "+x)
	}
	periodic := func(name string) string { return guard("isfinite($1) = false", notANumber, name+"($1)") }
	const positive = "CASE WHEN $1 % $2 < 0 THEN ($1 % $2 + $2) % $2 ELSE $1 % $2 END"
	list := []*entry{
		fn("sec", "double -> double", reciprocal(periodic("cos")), same, "Trigonometry, in radians."),
		fn("csc", "double -> double", reciprocal(periodic("sin")), same, "Trigonometry, in radians."),
		fn("cot", "double -> double", reciprocal(periodic("tan")), same, "Infinite for 0.").sparkOnly(),
		fn("log", "double, double -> double", guard("$1 = 1", "ln($2) * "+infinity, "ln($2) / ln($1)"), same, "Logarithm to the base of the first argument.").sparkOnly().with(logarithm),
		fn("% mod", "real, real -> real", "$1 % $2", "$1 % $2", "").sparkOnly(),
		fn("pmod", "numeric, numeric -> numeric", "", same, "Remainder that is not negative.").with(decimalPmod),
		fn("pmod", "real, real -> real", positive, same, ""),
		fn("pmod", "double, double -> double", positive, same, ""),
		fn("power pow", "double, double -> double", guard("$1 = 0 AND $2 < 0", guard("signbit($1) AND $2 % 2 = -1", "-"+infinity, infinity),
			guard("abs($1) = 1 AND NOT isfinite($2)", notANumber, "pow($1, $2)")), same, "Power.").sparkOnly(),
		fn("round", "real, int=0 -> real", "", same, "Rounds half away from zero.").sparkOnly().with(roundReal),
		fn("width_bucket", "numeric, numeric, numeric, int -> bigint", sparkBucket, same, "NULL for a count or bounds that give no buckets.").sparkOnly(),
		fn("width_bucket", "double, double, double, int -> bigint", sparkBucket, same, "").sparkOnly(),
		fn("width_bucket", "double, double, double, bigint -> bigint", sparkBucket, same, "").sparkOnly(),
		fn("nanvl", "real, real -> real", guard("isnan($1)", "$2", "$1"), same, ""),
		fn("nullif", "T, T -> T", "CASE WHEN $1 = $2 THEN NULL ELSE $1 END", same, "The result has the type of the first argument.").sparkOnly().with(keepFirstType).computedBy(eval.NullIf),
		fn("bit_count", "bool -> int", "$1", same, ""),
		fn("getbit bit_get", "I, int -> tinyint", "", same, "The bit at a position; the lowest is 0.").with(bitAt),
		fn("<< shiftleft", "I, int -> I", "", "shiftleft($1, $2)", "Shifts the bits of an int or a bigint.").sparkOnly().with(inTurn(atLeastInt, shiftLeft)),
		fn(">> shiftright", "I, int -> I", "", "shiftright($1, $2)", "").sparkOnly().with(inTurn(atLeastInt, shiftRight)),
		fn(">>> shiftrightunsigned", "I, int -> I", "", "shiftrightunsigned($1, $2)", "Shifts bits to the right, bringing in zeros.").with(inTurn(atLeastInt, shiftInZeros)),
		fn("tinyint", "any -> tinyint", "", same, "A cast.").with(castAs(types.Of(types.TinyInt))),
		fn("decimal", "any -> numeric", "", same, "A cast to decimal(10,0).").sparkOnly().with(castAs(types.DecimalOf(10, 0))),
	}
	for _, names := range []string{"floor", "ceil ceiling"} {
		name := strings.Fields(names)[0]
		held := guard("isnan($1)", "0", guard("$1 >= 9223372036854775807.0", "9223372036854775807", "CAST("+name+"(CASE WHEN $1 < -9223372036854775808.0 THEN -9223372036854775808.0 ELSE $1 END) AS BIGINT)"))
		list = append(list,
			fn(names, "double -> bigint", held, same, "What is past the range of a bigint gives its end.").sparkOnly(),
			fn(names, "N, int -> numeric", "", same, "Rounds that way to so many digits.").with(roundTowards))
	}
	return list
}

func keepFirstType(c *call) error {
	first, err := c.env.Part(c.given[0])
	if err == nil && !first.Type().Equal(c.Result) && first.Type().Kind != types.Void && (c.given[0] == first || c.env.IsSparkText(c.given[0])) {
		c.Args, c.Result = append(c.Args, first), first.Type()
		c.Spark = "nullif($3, $2)"
		c.respell("CASE WHEN $1 = $2 THEN NULL ELSE $3 END")
	}
	return err
}

func castAs(t types.Type) rule {
	return func(c *call) error { c.Result = t; return castTo(c) }
}

func decimalPmod(c *call) error {
	a, b := c.arg(0), c.arg(1)
	w, s := max(whole(a), whole(b))+1, max(a.Scale, b.Scale)
	x, y := digits("$1", w, s), digits("$2", w, s)
	c.Result = adjusted(min(whole(a), whole(b)), s, sparkScale)
	c.DuckDB = guard(x+" % "+y+" < 0", digits(x+" % "+y+" + "+y, w, s)+" % "+y, x+" % "+y)
	return nil
}

// roundReal rounds the digits of the number as a double, as Spark does.
func roundReal(c *call) error {
	c.DuckDB = roundInGo("'round'", "CAST($1 AS DOUBLE)", "$2")
	return nil
}

func roundTowards(c *call) error {
	v, err := c.constant(1, types.IntValue(0))
	if err == nil {
		c.Args[0], err = c.env.Implicit(c.Args[0], sparkDecimal(c.arg(0)))
	}
	if err != nil {
		return err
	}
	t, places := coerce.AsDecimal(c.arg(0)), int(min(max(v.Int, -maxDigits), maxDigits))
	scale := min(max(places, 0), t.Scale)
	c.Result = types.DecimalOf(min(max(whole(t), -places)+1+scale, maxDigits), scale)
	c.DuckDB = roundInGo("'"+c.Name+"'", "$1", "$2")
	return nil
}

func bitAt(c *call) error {
	bits := 8 << (c.arg(0).Kind - types.TinyInt)
	c.Result = types.Of(types.TinyInt)
	c.DuckDB = guard(fmt.Sprintf("$2 < 0 OR $2 >= %d", bits), duckdb.Fail(sqlerr.InvalidParameterValue, "the number has no bit at that position"), "(CAST($1 AS BIGINT) >> $2) & 1")
	return nil
}

func atLeastInt(c *call) (err error) {
	c.Result = types.Of(max(c.Result.Kind, types.Int))
	c.Args[0], err = c.env.Implicit(c.Args[0], c.Result)
	return err
}

func shiftInZeros(c *call) error {
	mask := shiftMask(c.Result)
	c.DuckDB = guard(fmt.Sprintf("$2 & %d = 0", mask), "$1", fmt.Sprintf("(CAST($1 AS HUGEINT) & ((1::HUGEINT << %d) - 1)) >> ($2 & %d)", mask+1, mask))
	return nil
}
