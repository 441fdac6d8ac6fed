package function

import (
	"fmt"
	"strings"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func arithmetic() []*entry {
	var list []*entry
	for _, op := range []struct {
		symbol, doc string
		decimal     rule
	}{{"+", "Sum.", decimalSum}, {"-", "Difference.", decimalSum}, {"*", "Product.", decimalProduct}} {
		infix := "$1 " + op.symbol + " $2"
		list = append(list,
			fn(op.symbol, "I, I -> I", infix, infix, op.doc+" Overflow is an error."),
			fn(op.symbol, "numeric, numeric -> numeric", infix, infix, "").with(op.decimal),
			fn(op.symbol, "real, real -> real", infix, infix, ""),
			fn(op.symbol, "double, double -> double", infix, infix, ""))
	}
	return append(list,
		fn("/", "I, I -> I", "$1 // $2", "$1 div $2", "Quotient, cut towards zero.").postgres().with(integerQuotient),
		fn("/", "I, I -> double", "CAST($1 AS DOUBLE) / CAST($2 AS DOUBLE)", "$1 / $2", "Quotient.").sparkOnly(),
		fn("/", "numeric, numeric -> numeric", "", "$1 / $2", "").with(decimalQuotient),
		fn("/", "real, real -> real", "$1 / $2", "CAST($1 / $2 AS FLOAT)", "").postgres(),
		fn("/", "double, double -> double", "$1 / $2", "$1 / $2", ""),
		fn("div", "bigint, bigint -> bigint", "$1 // $2", "$1 div $2", "Quotient, cut towards zero; also infix."),
		fn("div", "numeric, numeric -> bigint", "", "$1 div $2", "").with(decimalDiv),
		fn("% mod", "I, I -> I", "$1 % $2", "$1 % $2", "Remainder, with the sign of the dividend."),
		fn("% mod", "numeric, numeric -> numeric", "", "$1 % $2", "").with(decimalRemainder),
		fn("% mod", "double, double -> double", "$1 % $2", "$1 % $2", ""),
		fn("- negative", "N -> N", "-$1", "-$1", "Negation."),
		fn("+ positive", "N -> N", "$1", "$1", "The number itself."),
		fn("^", "double, double -> double", power, "power($1, $2)", "Power. In Spark's dialect ^ is #.").inQuery(powerOnSpark).with(exactPower),
		fn("try_add", "any, any -> number", "", same, "Spark's +, with NULL for an overflow.").with(attempt("+")),
		fn("try_subtract", "any, any -> number", "", same, "The same for -.").with(attempt("-")),
		fn("try_multiply", "any, any -> number", "", same, "The same for *.").with(attempt("*")),
		fn("try_divide", "any, any -> number", "", same, "Spark's /, with NULL for a division by zero.").with(attempt("/")),
		fn("try_mod", "any, any -> number", "", same, "The same for %.").with(attempt("%")),
		fn("#", "I, I -> I", "xor($1, $2)", "$1 ^ $2", "Bitwise exclusive or."),
		fn("&", "I, I -> I", "$1 & $2", "$1 & $2", "Bitwise and."),
		fn("|", "I, I -> I", "$1 | $2", "$1 | $2", "Bitwise or."),
		fn("~", "I -> I", "~$1", "~$1", "Bitwise not."),
		fn("<< shiftleft", "I, int -> I", "", "shiftleft($1, $2)", "Shifts bits to the left.").with(shiftLeft),
		fn(">> shiftright", "I, int -> I", "", "shiftright($1, $2)", "Shifts bits to the right, keeping the sign.").with(shiftRight),
	)
}

// integerQuotient keeps the type: Spark's div always gives a bigint.
func integerQuotient(c *call) error {
	if c.Result.Kind != types.BigInt {
		c.Spark = "CAST($1 div $2 AS " + strings.ToUpper(c.Result.Spark()) + ")"
	}
	return nil
}

func shiftMask(t types.Type) int {
	if t.Kind == types.BigInt {
		return 63
	}
	return 31
}

// shiftLeft wraps around, which the engine's operator refuses to do.
func shiftLeft(c *call) error {
	bits := 8 << (c.Result.Kind - types.TinyInt)
	c.DuckDB = fmt.Sprintf("((CAST($1 AS HUGEINT) * (1::HUGEINT << ($2 & %d)) + (1::HUGEINT << %d)) & ((1::HUGEINT << %d) - 1)) - (1::HUGEINT << %[2]d)",
		shiftMask(c.Result), bits-1, bits)
	if bits < 32 { // Spark shifts an int
		c.SparkQuery = fmt.Sprintf("shiftright(shiftleft(%s, %d), %[2]d)", c.Spark, 32-bits)
	}
	return nil
}

func shiftRight(c *call) error {
	c.DuckDB = fmt.Sprintf("CAST($1 AS BIGINT) >> ($2 & %d)", shiftMask(c.Result))
	return nil
}

const maxDigits = types.MaxPrecision

func whole(t types.Type) int { return t.Precision - t.Scale }

// adjusted is Spark's rule for a result of more than 38 digits: the fraction gives way, down to 6 digits.
func adjusted(whole, scale int) types.Type {
	if whole+scale <= maxDigits {
		return types.DecimalOf(max(whole+scale, 1), scale)
	}
	return types.DecimalOf(maxDigits, max(maxDigits-whole, min(scale, 6)))
}

// digits casts x to a decimal of that scale with as many of the whole digits as fit.
func digits(x string, whole, scale int) string {
	return "CAST(" + x + " AS " + duckdb.TypeName(types.DecimalOf(max(min(whole+scale, maxDigits), 1), scale)) + ")"
}

func decimalSum(c *call) error {
	a, b := c.arg(0), c.arg(1)
	w, s := max(whole(a), whole(b))+1, max(a.Scale, b.Scale)
	c.Result = adjusted(w, s)
	c.DuckDB = digits("$1", w, s) + " " + c.Name + " " + digits("$2", w, s)
	return nil
}

func decimalProduct(c *call) error {
	a, b := c.arg(0), c.arg(1)
	scale := a.Scale + b.Scale
	c.Result = adjusted(whole(a)+whole(b)+1, scale)
	switch {
	case a.Precision+b.Precision <= duckdb.NarrowDigits:
	case scale <= max(c.Result.Scale, 12):
		c.DuckDB = digits("$1", max(whole(a), duckdb.NarrowDigits+1-a.Scale), a.Scale) + " * $2"
	default:
		c.DuckDB = longProduct(a, b, c.Result.Scale)
	}
	return nil
}

// longProduct multiplies by whole and fractional parts, since the full product, with the scales of both, would leave
// too few whole digits. All parts have one sign, so cutting the smallest does not change how the sum rounds.
func longProduct(a, b types.Type, scale int) string {
	sa, sb := a.Scale, b.Scale
	if sa+sb >= maxDigits {
		sa = min(sa, max(maxDigits/2, maxDigits-1-sb))
		sb = maxDigits - 1 - sa
	}
	sum := max(a.Scale, b.Scale, scale)
	fraction := func(x string, from, to int) string {
		return digits(fmt.Sprintf("%s - %s", digits(x, maxDigits, from), digits("trunc("+x+")", maxDigits, from)), maxDigits, to)
	}
	cut := "trunc"
	if sum == scale {
		cut = "round"
	}
	parts := []string{
		digits("trunc($1)", maxDigits, 0) + " * $2",
		fraction("$1", a.Scale, a.Scale) + " * " + digits("trunc($2)", maxDigits, 0),
		fmt.Sprintf("%s(%s * %s, %d)", cut, fraction("$1", a.Scale, sa), fraction("$2", b.Scale, sb), sum),
	}
	for i, part := range parts {
		parts[i] = digits(part, maxDigits, sum)
	}
	return strings.Join(parts, " + ")
}

func decimalQuotient(c *call) error {
	a, b := c.arg(0), c.arg(1)
	c.Result = adjusted(whole(a)+b.Scale, max(6, a.Scale+b.Precision+1))
	c.DuckDB = divide("$1", "$2", a, b, c.Result.Scale)
	return nil
}

// divide rounds half away from zero. The engine's exact division rounds half to even, so the dividend is first moved
// away from zero by less than could change any other result. That takes a digit, which the largest values cannot spare.
func divide(x, y string, a, b types.Type, scale int) string {
	if b.Scale+scale > maxDigits {
		b = types.DecimalOf(maxDigits, maxDigits-scale)
		y = digits(y, maxDigits, b.Scale)
	}
	exact := max(b.Scale+scale, a.Scale)
	room := maxDigits - exact
	quotient := func(dividend string) string { return fmt.Sprintf("decimal_division(%s, %s, %d)", dividend, y, scale) }
	plain := quotient(digits(x, min(whole(a), room), a.Scale))
	if room == 0 {
		return plain
	}
	w := min(whole(a), room-1)
	nudge := digits("'0."+strings.Repeat("0", exact)+"1'", w, exact+1)
	nudged := quotient(digits(digits(x, w, exact+1)+" + CASE WHEN "+x+" < 0 THEN -"+nudge+" ELSE "+nudge+" END", w, exact+1))
	if whole(a) < room {
		return nudged
	}
	limit := digits("'1"+strings.Repeat("0", w)+"'", w+1, a.Scale)
	return "CASE WHEN " + digits("abs("+x+")", maxDigits, a.Scale) + " < " + limit + " THEN " + nudged + " ELSE " + plain + " END"
}

// remainder has both operands in one type, or the engine would turn to floats.
func remainder(c *call) (sql string, w, s int) {
	a, b := c.arg(0), c.arg(1)
	w, s = max(whole(a), whole(b)), max(a.Scale, b.Scale)
	return digits("$1", w, s) + " % " + digits("$2", w, s), w, s
}

func decimalRemainder(c *call) error {
	sql, _, s := remainder(c)
	c.DuckDB, c.Result = sql, adjusted(min(whole(c.arg(0)), whole(c.arg(1))), s)
	return nil
}

func decimalDiv(c *call) error {
	sql, w, s := remainder(c)
	c.DuckDB = "decimal_division(" + digits(digits("$1", w, s)+" - "+sql, w, s) + ", $2, 0)"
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
	if c.spark() {
		scale = min(scale, t.Scale)
	}
	c.Result = types.DecimalOf(min(whole(t)+1+scale, maxDigits), scale)
	c.DuckDB = strings.ReplaceAll(c.DuckDB, "$1", digits("$1", whole(t)+1, t.Scale))
	if scale > t.Scale && c.Spark != "" {
		c.Spark = "CAST($1 AS " + strings.ToUpper(c.Result.Spark()) + ")"
	}
	return nil
}

// guard is result, unless condition holds.
func guard(condition, failure, result string) string {
	return "CASE WHEN " + condition + " THEN " + failure + " ELSE " + result + " END"
}

func constOf(v types.Value) plan.Expr { return &plan.Const{Value: v} }
