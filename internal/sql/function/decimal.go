package function

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"deltad/internal/engine"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	maxDigits = types.MaxPrecision

	// sparkScale is the scale down to which Spark lets the fraction give way when a result needs more than 38 digits.
	sparkScale = 6
	// In PostgreSQL's dialect it gives way down to longScale, or in a product of shorter operands to productScale.
	// The digits before the point then have less room than their type could need, and a value without room is an error.
	longScale, productScale = 20, 18
	// A quotient aims at significantDigits. It has no more than longestScale decimals, so that it leaves room for the
	// numbers that it is compared with.
	significantDigits, longestScale = 16, 24
)

func whole(t types.Type) int { return t.Precision - t.Scale }

// adjusted is the type of a result. If that has more than 38 digits the fraction gives way, down to least.
func adjusted(whole, scale, least int) types.Type {
	if whole+scale <= maxDigits {
		return types.DecimalOf(max(whole+scale, 1), scale)
	}
	return types.DecimalOf(maxDigits, max(maxDigits-whole, min(scale, least)))
}

// digits casts x to a decimal of that scale with as many of the whole digits as fit. Both engines read it.
func digits(x string, whole, scale int) string {
	return "CAST(" + x + " AS " + duckdb.TypeName(types.DecimalOf(max(min(whole+scale, maxDigits), 1), scale)) + ")"
}

func decimalSum(c *call) error {
	a, b := c.arg(0), c.arg(1)
	w, s := max(whole(a), whole(b))+1, max(a.Scale, b.Scale)
	c.Result = adjusted(w, s, sparkScale)
	if !c.spark() && c.Result.Scale < s {
		s = adjusted(w-1, s, longScale).Scale
		c.Result = types.DecimalOf(maxDigits, s)
		c.Spark = digits("$1", maxDigits-1-s, s) + " " + c.Name + " " + digits("$2", maxDigits-1-s, s)
	}
	c.Args[0], c.Args[1] = coerce.Beside(c.Args[0], c.Args[1]), coerce.Beside(c.Args[1], c.Args[0])
	if c.respell(digits("$1", w, s) + " " + c.Name + " " + digits("$2", w, s)); c.Result.Scale < s {
		c.Implement(nil) // the operands have less room than the result
	}
	return nil
}

func decimalProduct(c *call) error {
	a, b := c.arg(0), c.arg(1)
	w, scale := whole(a)+whole(b)+1, a.Scale+b.Scale
	c.Result = adjusted(w, scale, sparkScale)
	if finer := adjusted(w, scale, min(max(a.Scale, b.Scale, productScale), longScale)); !c.spark() && finer.Scale > c.Result.Scale {
		if c.Result, c.Spark = finer, longOnSpark("*", "$1", "$2", finer.Scale); a.Scale > finer.Scale {
			c.Spark = longOnSpark("*", "$2", "$1", finer.Scale)
		}
	}
	switch {
	case a.Precision+b.Precision <= duckdb.NarrowDigits:
	case scale == c.Result.Scale:
		c.respell(digits("$1", max(whole(a), duckdb.NarrowDigits+1-a.Scale), a.Scale) + " * $2")
	default:
		c.longOperation("*")
	}
	return nil
}

// longOperation multiplies or divides the arguments. PostgreSQL would find more decimals for a tiny result, so in its
// dialect one is an error.
func (c *call) longOperation(operator string) {
	sx, sy := c.arg(0).Scale, c.arg(1).Scale
	if c.respell(long(operator, "$1", "$2", sx, sy, c.Result.Scale)); !c.spark() {
		c.Lenient = c.DuckDB
		c.respell(long(operator+engine.Strict, "$1", "$2", sx, sy, c.Result.Scale))
	}
}

// long is the product or quotient of x and y, which have the scales sx and sy, rounded to a scale.
func long(operator, x, y string, sx, sy, scale int) string {
	sql := engine.LongDecimal(operator, digits(x, maxDigits, sx), digits(y, maxDigits, sy), scale)
	if scale == 0 {
		return sql
	}
	return sql + " * " + digits("'0."+strings.Repeat("0", scale-1)+"1'", 0, scale)
}

// longOnSpark is long for Spark, which promises just 6 decimals. So the point is moved to the right beforehand, and
// back by way of text, where nothing is rounded.
func longOnSpark(operator, x, y string, scale int) string {
	shift := scale - sparkScale
	moved := digits(x+" * 1"+strings.Repeat("0", shift)+"BD", maxDigits, sparkScale)
	return digits(fmt.Sprintf("concat(CAST(%s %s %s AS STRING), 'E-%d')", moved, operator, y, shift), maxDigits, scale)
}

func decimalQuotient(c *call) error {
	a, b := c.arg(0), c.arg(1)
	if c.spark() {
		c.Result = adjusted(whole(a)+b.Scale, max(sparkScale, a.Scale+b.Precision+1), sparkScale)
	} else {
		c.Result = types.DecimalOf(maxDigits, c.quotientScale())
		c.Spark = quotientOnSpark("$1", "$2", a, b.Scale, c.Result.Scale)
	}
	c.longOperation("/")
	return nil
}

// quotientScale gives the smallest quotient that the types allow its significant digits, as far as the largest leaves room.
func (c *call) quotientScale() int {
	a, b := c.arg(0), c.arg(1)
	w, divisor := whole(a)+b.Scale, whole(b)
	if y, known := c.known(1); known && !y.Decimal.IsZero() {
		divisor = magnitude(y.Decimal) + 1
		w = whole(a) - magnitude(y.Decimal)
		if x, known := c.known(0); known {
			room := maxDigits - max(magnitude(x.Decimal)-magnitude(y.Decimal)+1, 0)
			return max(min(max(scaleOfConstants(x.Decimal, y.Decimal), a.Scale, b.Scale), room), sparkScale)
		}
	}
	wanted := min(max(a.Scale+divisor+significantDigits-1, significantDigits), max(longestScale, a.Scale))
	return min(wanted, max(maxDigits-w, leastScale(a)))
}

// leastScale is the scale that a quotient keeps however large its dividend could be. Whole numbers are often large.
func leastScale(dividend types.Type) int {
	const bigint, sumOfBigints = 19, 30
	switch {
	case dividend.Scale > 0 || dividend.Precision < bigint:
		return longScale
	case dividend.Precision <= sumOfBigints:
		return maxDigits - bigint
	}
	return significantDigits
}

// magnitude is the power of ten of a number's first digit.
func magnitude(d decimal.Decimal) int {
	if d.IsZero() {
		return 0
	}
	return len(new(big.Int).Abs(d.Coefficient()).String()) + int(d.Exponent()) - 1
}

// scaleOfConstants is PostgreSQL's, which estimates a quotient from its operands' first groups of four digits.
func scaleOfConstants(x, y decimal.Decimal) int {
	first := func(d decimal.Decimal) (place int, group int64) {
		place = magnitude(d) &^ 3
		return place, d.Abs().Shift(int32(-place)).IntPart()
	}
	placeOfX, groupOfX := first(x)
	placeOfY, groupOfY := first(y)
	if groupOfX <= groupOfY {
		placeOfX -= 4
	}
	return significantDigits - placeOfX + placeOfY
}

// quotientOnSpark lets the type of the dividend bring about the scale, where that leaves it room enough.
func quotientOnSpark(x, y string, dividend types.Type, sy, scale int) string {
	const enough = 16
	if sx := scale + sy; sx >= dividend.Scale && maxDigits-sx >= min(whole(dividend), enough) {
		return digits(x, maxDigits, sx) + " / " + y
	}
	return longOnSpark("/", x, y, scale)
}

func integerMean(c *call) error {
	c.Result = types.DecimalOf(min(coerce.AsDecimal(c.arg(0)).Precision, 19)+significantDigits, significantDigits)
	c.DuckDB = long("/", "sum{$1}", "count{$1}", 0, 0, significantDigits)
	return nil
}

func decimalMean(c *call) error {
	t := c.arg(0)
	if c.spark() || c.Name == "try_avg" {
		c.Result = types.DecimalOf(min(t.Precision+4, maxDigits), min(t.Scale+4, maxDigits))
		// Spark takes the mean of fewer digits through a double.
		c.Spark = fmt.Sprintf("%s{CAST($1 AS DECIMAL(%d,%d))}", c.Name, max(t.Precision, 12), t.Scale)
	} else {
		wanted := max(min(t.Scale+significantDigits, longestScale), longScale, t.Scale)
		c.Result = types.DecimalOf(maxDigits, min(wanted, max(maxDigits-whole(t), leastScale(t))))
		c.Spark = quotientOnSpark("sum{$1}", "count{$1}", adjusted(whole(t)+10, t.Scale, t.Scale), 0, c.Result.Scale)
	}
	c.DuckDB = long("/", "sum{$1}", "count{$1}", t.Scale, 0, c.Result.Scale)
	return nil
}

// remainder has both operands in one type, or the engine would turn to floats.
func remainder(c *call) (sql string, w, s int) {
	a, b := c.arg(0), c.arg(1)
	w, s = max(whole(a), whole(b)), max(a.Scale, b.Scale)
	return digits("$1", w, s) + " % " + digits("$2", w, s), w, s
}

func decimalRemainder(c *call) error {
	sql, _, s := remainder(c)
	c.DuckDB, c.Result = sql, adjusted(min(whole(c.arg(0)), whole(c.arg(1))), s, sparkScale)
	return nil
}

func decimalDiv(c *call) error {
	sql, w, s := remainder(c)
	c.DuckDB = long("/", digits("$1", w, s)+" - "+sql, "$2", s, c.arg(1).Scale, 0)
	if !c.spark() {
		c.Result = types.DecimalOf(maxDigits, 0)
		c.Spark = digits("("+digits("$1", w, s)+" - $1 % $2) / $2", maxDigits, 0)
		return nil
	}
	c.SparkQuery = guard("$2 <> 0 AND abs(double($1) / double($2)) >= pow(2, 63)", // Spark's would wrap around
		spark.Fail(sqlerr.NumericValueOutOfRange, "bigint out of range"), c.Spark)
	return nil
}

// roundDecimal is the rule of round, trunc, floor and ceil. PostgreSQL's result has just the digits asked for;
// Spark's has no more than it had.
func roundDecimal(c *call) error {
	t, places := c.arg(0), 0
	if len(c.Args) > 1 {
		v, err := c.constant(1, types.IntValue(0))
		if err != nil {
			return err
		}
		places = int(min(max(v.Int, -maxDigits), maxDigits))
	}
	scale := max(places, 0)
	if len(c.Args) > 1 && scale < t.Scale {
		c.Args[0] = coerce.Rounded(c.Args[0])
	}
	if c.spark() {
		scale = min(scale, t.Scale)
	}
	c.Result = types.DecimalOf(min(whole(t)+1+scale, maxDigits), scale)
	c.respell(strings.ReplaceAll(c.DuckDB, "$1", digits("$1", whole(t)+1, t.Scale)))
	if scale > t.Scale && c.Spark != "" {
		c.Spark = "CAST($1 AS " + strings.ToUpper(c.Result.Spark()) + ")"
	}
	return nil
}

// trimScale changes only how a number is shown.
func trimScale(c *call) error {
	c.Result = c.arg(0)
	c.Result.Bare, c.Result.Exact, c.Result.Unsized = false, false, true
	return nil
}

// shownScale does not count the zeros that an Unsized decimal is shown without.
func shownScale(c *call) error {
	if c.given[0].Type().Unsized {
		return c.becomes("min_scale", c.Args[0])
	}
	return nil
}

// passUnsized leaves the zeros off a decimal that is computed from an Unsized one, unless the call sets its digits.
func (c *call) passUnsized() {
	if c.Result.Kind == types.Decimal && c.Expr == plan.Expr(c.Call) && c.Name != "round" && c.Name != "trunc" &&
		slices.ContainsFunc(c.given, func(e plan.Expr) bool { return e.Type().Unsized }) {
		c.Result.Unsized = true
	}
}
