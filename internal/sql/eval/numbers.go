package eval

import (
	"math"

	"github.com/shopspring/decimal"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Arithmetic returns the kernel of +, -, *, / or % on two numbers of one kind. A result beyond its type is declined afterwards.
func Arithmetic(operator string) *plan.Kernel {
	op := operator[0]
	return &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) (ok bool) {
		switch x, y := args[0], args[1]; {
		case out.Type.IsInteger():
			out.Int, ok = integers(op, x.Int, y.Int)
		case out.Type.Kind == types.Decimal:
			out.Decimal, ok = decimals(op, x.Decimal, y.Decimal, &out.Type)
		case x.Type.IsInteger():
			out.Float, ok = floats(op, float64(x.Int), float64(y.Int), out.Type.Kind)
		default:
			out.Float, ok = floats(op, x.Float, y.Float, out.Type.Kind)
		}
		return ok
	}}
}

func integers(op byte, x, y int64) (int64, bool) {
	switch {
	case op == '+':
		return x + y, x+y > x == (y > 0)
	case op == '-':
		return x - y, x-y < x == (y > 0)
	case op == '*':
		return x * y, x == 0 || x*y/x == y && (x != -1 || y != math.MinInt64)
	case y == 0 || y == -1: // by -1 even the remainder of the smallest number overflows
		return 0, false
	case op == '/':
		return x / y, true
	}
	return x % y, true
}

// floats declines a result that is not finite or has vanished, on which the dialects differ.
func floats(op byte, x, y float64, kind types.Kind) (z float64, ok bool) {
	switch op {
	case '+':
		z = x + y
	case '-':
		z = x - y
	case '*':
		z = x * y
	case '/':
		z = x / y
	default:
		return 0, false
	}
	if kind == types.Real {
		z = float64(float32(z))
	}
	return z, math.Abs(z) <= math.MaxFloat64 && (z != 0 || x == 0 || y == 0 || op == '+' || op == '-')
}

func decimals(op byte, x, y decimal.Decimal, t *types.Type) (z decimal.Decimal, ok bool) {
	scale := int32(t.Scale)
	var exact bool
	switch {
	case op == '+':
		return x.Add(y), fits(x, t) && fits(y, t)
	case op == '-':
		return x.Sub(y), fits(x, t) && fits(y, t)
	case op == '*':
		product := x.Mul(y)
		z = product.Round(scale)
		exact = z.Equal(product)
	case op == '/' && !y.IsZero():
		z = x.DivRound(y, scale)
		exact = z.Mul(y).Equal(x)
	default:
		return z, false
	}
	return z, exact || !fits(z, new(types.DecimalOf(types.FewestDigits, t.Scale))) // a tiny one may be an error
}

// Kernels of functions of one number.
var (
	Negate = &plan.Kernel{Compute: negate}
	Abs    = &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		if x := args[0]; x.Int < 0 || math.Signbit(x.Float) || x.Decimal.IsNegative() {
			return negate(out, args)
		}
		return yield(out, args[0])
	}}
	// Round rounds a decimal to the digits of its second argument.
	Round = &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		out.Decimal = args[0].Decimal.Round(int32(out.Type.Scale))
		return args[1].Int >= 0 && args[1].Int <= types.MaxPrecision
	}}
)

func negate(out *types.Value, args []*types.Value) bool {
	switch x := args[0]; {
	case out.Type.IsFloat():
		out.Float = -x.Float
	case out.Type.Kind == types.Decimal:
		out.Decimal = x.Decimal.Neg()
	default:
		out.Int = -x.Int
	}
	return args[0].Int != math.MinInt64
}
