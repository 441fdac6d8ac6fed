package function

import (
	"fmt"
	"strings"

	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

func arithmetic() []*entry {
	var list []*entry
	for _, op := range []struct {
		symbol, doc string
		decimal     rule
	}{{"+", "Sum.", decimalSum}, {"-", "Difference.", decimalSum}, {"*", "Product.", decimalProduct}} {
		infix, kernel := "$1 "+op.symbol+" $2", eval.Arithmetic(op.symbol)
		list = append(list,
			fn(op.symbol, "I, I -> I", infix, infix, op.doc+" Overflow is an error.").computedBy(kernel),
			fn(op.symbol, "numeric, numeric -> numeric", infix, infix, "").with(op.decimal).computedBy(kernel),
			fn(op.symbol, "real, real -> real", infix, infix, "").with(checkedFloat).computedBy(kernel),
			fn(op.symbol, "double, double -> double", infix, infix, "").with(checkedFloat).computedBy(kernel))
	}
	return append(list,
		fn("/", "I, I -> I", "$1 // $2", "$1 div $2", "Quotient, cut towards zero.").postgres().with(integerQuotient).computedBy(eval.Arithmetic("/")),
		fn("/", "I, I -> double", "CAST($1 AS DOUBLE) / CAST($2 AS DOUBLE)", "$1 / $2", "Quotient.").sparkOnly().computedBy(eval.Arithmetic("/")),
		fn("/", "numeric, numeric -> numeric", "", "$1 / $2", "").with(decimalQuotient).computedBy(eval.Arithmetic("/")),
		fn("/", "real, real -> real", "$1 / $2", "CAST($1 / $2 AS FLOAT)", "").postgres().with(checkedFloat).computedBy(eval.Arithmetic("/")),
		fn("/", "double, double -> double", "$1 / $2", "$1 / $2", "").with(checkedFloat).computedBy(eval.Arithmetic("/")),
		fn("div", "bigint, bigint -> bigint", "$1 // $2", "$1 div $2", "Quotient, cut towards zero; also infix.").sparkOnly().computedBy(eval.Arithmetic("/")),
		fn("div", "numeric, numeric -> bigint", "", "$1 div $2", "").sparkOnly().with(decimalDiv),
		fn("div", "numeric, numeric -> numeric", "", same, "Quotient, cut towards zero. Infix it is Spark's, and a bigint.").postgres().with(decimalDiv),
		fn("% mod", "I, I -> I", "$1 % $2", "$1 % $2", "Remainder, with the sign of the dividend.").computedBy(eval.Arithmetic("%")),
		fn("% mod", "numeric, numeric -> numeric", "", "$1 % $2", "").with(decimalRemainder),
		fn("% mod", "double, double -> double", "$1 % $2", "$1 % $2", ""),
		fn("- negative", "N -> N", "-$1", "-$1", "Negation.").computedBy(eval.Negate),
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

// guard is result, unless condition holds.
func guard(condition, failure, result string) string {
	return "CASE WHEN " + condition + " THEN " + failure + " ELSE " + result + " END"
}

func constOf(v types.Value) plan.Expr { return &plan.Const{Value: v} }
