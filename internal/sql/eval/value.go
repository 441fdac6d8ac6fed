package eval

import (
	"cmp"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"deltad/internal/sql/types"
)

// valid reports whether a value is one of its type, which the engine then takes as it is.
func valid(v *types.Value) bool {
	if v.Null {
		return true
	}
	switch t := &v.Type; t.Kind {
	case types.TinyInt, types.SmallInt, types.Int:
		spare := 64 - 8<<(t.Kind-types.TinyInt)
		return v.Int<<spare>>spare == v.Int
	case types.Real:
		return float64(float32(v.Float)) == v.Float || math.IsNaN(v.Float)
	case types.Decimal:
		return fits(v.Decimal, t)
	case types.Date:
		return v.Int >= -types.InfiniteDate && v.Int <= types.InfiniteDate
	case types.Timestamp, types.TimestampTZ:
		return v.Int != math.MinInt64
	case types.Array, types.Struct:
		for i := range v.Elems {
			if !valid(&v.Elems[i]) {
				return false
			}
		}
		return true
	case types.Map, types.Void:
		return false
	default:
		return t.Kind == types.Binary || utf8.ValidString(v.Text)
	}
}

var powersOfTen = func() (powers [2*types.MaxPrecision + 1]*big.Int) {
	for i := range powers {
		powers[i] = decimal.New(1, int32(i)).BigInt()
	}
	return powers
}()

// fits reports whether a decimal type holds a number without rounding it.
func fits(d decimal.Decimal, t *types.Type) bool {
	if d.IsZero() {
		return true
	}
	exponent := int(d.Exponent())
	digits := t.Precision - t.Scale - exponent
	return digits >= 0 && digits < len(powersOfTen) && d.Coefficient().CmpAbs(powersOfTen[digits]) < 0 &&
		(-exponent <= t.Scale || d.Truncate(int32(t.Scale)).Equal(d))
}

// export writes a value as the engine's result has it in a column of type t.
func export(out, v *types.Value, t *types.Type) bool {
	if v.Null {
		out.Type, out.Null = *t, true
		return true
	}
	if t.IsNested() {
		out.Type = *t
		if len(v.Elems) > 0 {
			out.Elems = make([]types.Value, len(v.Elems))
		}
		ok := v.Type.Equal(*t)
		for i := 0; ok && i < len(v.Elems); i++ {
			part := t.Elem
			if part == nil {
				part = &t.Fields[i].Type
			}
			ok = export(&out.Elems[i], &v.Elems[i], part)
		}
		return ok
	}
	*out = *v
	if out.Type = *t; t.Kind == types.Decimal {
		out.Decimal = v.Decimal.Round(int32(t.Scale))
	}
	return sameStorage(&v.Type, t)
}

// compare orders two values that are alike and not NULL. NaN is the largest number.
func compare(a, b *types.Value) int {
	switch a.Type.Kind {
	case types.Real, types.Double:
		return cmp.Compare(-b.Float, -a.Float)
	case types.Decimal:
		return a.Decimal.Cmp(b.Decimal)
	default:
		return cmp.Or(cmp.Compare(a.Int, b.Int), strings.Compare(a.Text, b.Text))
	}
}
