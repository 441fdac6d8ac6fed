package function

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/coerce"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

var (
	logInGo, powerInGo    = inGo(routine.Log), inGo(routine.Power)
	expInGo               = inGo(routine.Exp)
	roundInGo, spreadInGo = inGo(routine.Round), inGo(routine.Spread)
	randomInGo            = inGo(routine.Random)
)

// ofExactNumbers is where Spark has only the digits of a double.
const ofExactNumbers = "of exact numbers, unless they are cast to double precision,"

// exactly is the rule of a function of doubles that PostgreSQL also has for decimals, where it is exact to a scale.
func exactly(template string, scale int, others ...rule) rule {
	return func(c *call) (err error) {
		has := func(test func(types.Type) bool) bool {
			return slices.ContainsFunc(c.given, func(e plan.Expr) bool { return test(e.Type()) })
		}
		isDecimal := has(func(t types.Type) bool { return t.Kind == types.Decimal }) || c.Name == "log" && len(c.Args) == 2
		if c.spark() || !isDecimal || has(func(t types.Type) bool { return t.IsFloat() || t.IsString() }) {
			for _, r := range others {
				err = r(c)
			}
			return err
		}
		for i := 0; i < len(c.Args) && err == nil; i++ {
			c.Args[i], err = c.env.Implicit(c.given[i], types.BareDecimal())
		}
		c.DuckDB, c.Result = template, types.DecimalOf(maxDigits, scale)
		c.SparkQuery, c.NotOnSpark = "", ofExactNumbers
		if c.Spark != "" {
			c.Spark = "CAST(" + c.Spark + " AS DECIMAL(38," + strconv.Itoa(scale) + "))"
		}
		return err
	}
}

// growing is exactly for exp and power, whose results span more digits than one scale has. Constants get the scale that
// they need, and any other result that is too small for the usual one is an error.
func growing(write func(args ...string) string, args ...string) rule {
	return func(c *call) error {
		scale := significantDigits
		if weight, anyScale, known := c.weightOfPower(); known && weight > 0 {
			scale = max(min(scale, maxDigits-2-int(weight)), 0)
		} else if known && anyScale {
			scale = min(scale-int(weight), maxDigits-1)
		}
		err := exactly(write(args...), scale, finite)(c)
		if c.Result.Kind == types.Decimal {
			c.DuckDB, c.Lenient = write(append(slices.Clone(args), strconv.Itoa(scale))...), c.DuckDB
		}
		return err
	}
}

// weightOfPower is the logarithm to base 10 of exp or power of constants. PostgreSQL lets it decide the scale unless
// the exponent of power is whole.
func (c *call) weightOfPower() (weight float64, anyScale, known bool) {
	operands := []float64{math.E}
	for _, e := range c.given {
		k, ok := e.(*plan.Const)
		if !ok || k.Value.Null {
			return 0, false, false
		}
		if operands = append(operands, float64(k.Value.Int)); k.Type().Kind == types.Decimal {
			operands[len(operands)-1] = k.Value.Decimal.InexactFloat64()
		}
	}
	x, y := operands[len(operands)-2], operands[len(operands)-1]
	weight = y * math.Log10(math.Abs(x))
	return weight, len(c.given) == 1 || y != math.Trunc(y), math.Abs(weight) < 2*maxDigits
}

// anyDigits lets the digits of round or trunc be computed. The result then keeps the scale of the number.
func anyDigits(constant rule) rule {
	return func(c *call) error {
		if !c.computed(1) && c.Name != "bround" {
			return constant(c)
		}
		if t := c.arg(0); t.Kind == types.Decimal {
			c.Result = types.DecimalOf(min(t.Precision+1, maxDigits), t.Scale)
			if digits, known := c.known(1); known {
				scale := min(t.Scale, int(max(digits.Int, 0)))
				c.Result = types.DecimalOf(min(whole(t)+1+scale, maxDigits), scale)
			}
		}
		c.DuckDB = roundInGo("'"+c.Name+"'", "$1", "$2")
		return nil
	}
}

// spread is the rule of variances and deviations, which PostgreSQL computes exactly for exact numbers. The squares
// are summed by whole and fractional parts, as 38 digits would not hold them.
func spread(c *call) error {
	t := c.given[0].Type()
	if c.spark() || !t.IsNumeric() || t.IsFloat() {
		return floatSpread(c)
	}
	const front, longest, usual = "CAST(trunc($1) AS HUGEINT)", 14, 16
	t, c.Args[0], c.NoDistinct, c.NotOnSpark = coerce.AsDecimal(t), c.given[0], true, ofExactNumbers
	parts := []string{"'" + c.Name + "'", "count{$1}", "sum{$1}", "sum{" + front + " * " + front + "}"}
	if t.Scale > 0 {
		back := digits("$1 - trunc($1)", maxDigits, min(t.Scale, longest))
		parts = append(parts, "sum{"+digits("trunc($1)", maxDigits, 0)+" * "+back+" * 2}", "sum{"+back+" * "+back+"}")
	}
	c.DuckDB, c.Result = spreadInGo(parts...), types.DecimalOf(maxDigits, usual)
	if c.Name[0] == 'v' && whole(t) > 10 {
		c.Result.Scale = 10
	}
	return nil
}

// seeded gives each call a sequence of its own. The engine's random() keeps it from being computed just once.
func seeded(c *call) error {
	c.env.NeedCustomPlan() // each execution starts the sequence anew
	c.DuckDB = randomInGo("coalesce($1, 0)", "'"+strconv.FormatUint(rand.Uint64(), 36)+"'", "random()")
	c.Spark = "rand($1)"
	_, err := c.constant(0, types.IntValue(0))
	c.null = false
	return err
}

// attempt is the rule of an operator, as Spark means it, that gives NULL where it would fail.
func attempt(operator string) rule {
	return func(c *call) error {
		err := c.asSpark(operator, c.given...)
		if inner, ok := c.Expr.(*plan.Call); ok && len(inner.Args) == 2 {
			// The operands stay outside, so that their own errors are not swallowed.
			body := strings.NewReplacer("$1", "x", "$2", "y").Replace(inner.DuckDB)
			inner.DuckDB = "invoke(lambda x, y: try(CAST(" + body + " AS " + duckdb.TypeName(inner.Result) + ")), $1, $2)"
			inner.Name, inner.Spark = c.Name, c.Name+"($1, $2)"
		}
		return err
	}
}

// bucketOnSpark fails where Spark's own function would give NULL.
var bucketOnSpark = guard("$4 <= 0 OR $2 = $3",
	spark.Fail(sqlerr.InvalidArgumentForWidthBucket, "count must be greater than zero, and the bounds must differ"), "width_bucket($*)")

func bucketOf(whole string) string {
	return guard("$4 <= 0", duckdb.Fail(sqlerr.InvalidArgumentForWidthBucket, "count must be greater than zero"), guard("$2 = $3", duckdb.Fail(sqlerr.InvalidArgumentForWidthBucket, "lower bound cannot equal upper bound"),
		"CASE WHEN $1 + $2 + $3 + $4 IS NULL THEN NULL WHEN CASE WHEN $2 < $3 THEN $1 < $2 ELSE $1 > $2 END THEN 0 "+
			"WHEN CASE WHEN $2 < $3 THEN $1 >= $3 ELSE $1 <= $3 END THEN $4 + 1 ELSE least("+whole+" + 1, $4) END"))
}

// decimalBucket divides exactly, so that a value on a boundary falls in the upper bucket.
func decimalBucket(c *call) error {
	scale := max(c.arg(0).Scale, c.arg(1).Scale, c.arg(2).Scale)
	units := func(x string) string {
		return "CAST(replace(CAST(" + digits(x, maxDigits, scale) + " AS VARCHAR), '.', '') AS HUGEINT)"
	}
	c.NotOnSpark = ofExactNumbers
	c.DuckDB = bucketOf("(" + units("$1") + " - " + units("$2") + ") * $4 // (" + units("$3") + " - " + units("$2") + ")")
	return nil
}
