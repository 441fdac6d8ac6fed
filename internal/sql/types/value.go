package types

import (
	"math"

	"github.com/shopspring/decimal"
)

// Value is a constant: a literal, a parameter or a cell that the server made. Its type says which field holds it.
type Value struct {
	Type Type
	Null bool
	// Int holds integers, Bool (0 or 1), Date (days since 1970), Time, the timestamps (microseconds since 1970)
	// and the microseconds of an Interval.
	Int          int64
	Months, Days int32 // Interval
	Float        float64
	Decimal      decimal.Decimal
	// Text holds Unknown, strings, JSON, the bytes of Binary and the canonical text of a UUID.
	Text string
	// Elems holds the elements of an Array, the fields of a Struct, or a Map's keys and values in turn.
	Elems []Value
}

// The values of Int that stand for infinity; their negations stand for -infinity.
const (
	InfiniteDate      = math.MaxInt32
	InfiniteTimestamp = math.MaxInt64
)

// IsInfinite reports whether v is a date or timestamp at either end of time.
func IsInfinite(v Value) bool {
	n := max(v.Int, -v.Int)
	return v.Type.IsMoment() && (n == InfiniteTimestamp || n == InfiniteDate && v.Type.Kind == Date)
}

// NullOf returns the NULL of a type.
func NullOf(t Type) Value { return Value{Type: t, Null: true} }

// TextValue returns a TEXT constant.
func TextValue(s string) Value { return Value{Type: Of(Text), Text: s} }

// IntValue returns an INT constant.
func IntValue(n int32) Value { return Value{Type: Of(Int), Int: int64(n)} }

// BigIntValue returns a BIGINT constant.
func BigIntValue(n int64) Value { return Value{Type: Of(BigInt), Int: n} }

// BoolValue returns a BOOLEAN constant.
func BoolValue(b bool) Value {
	v := Value{Type: Of(Bool)}
	if b {
		v.Int = 1
	}
	return v
}

// PartAt returns the type of the ith of the Elems of a nested value.
func (t *Type) PartAt(i int) *Type {
	switch {
	case t.Kind == Struct:
		return &t.Fields[i].Type
	case t.Kind == Map && i%2 == 0:
		return t.Key
	}
	return t.Elem
}
