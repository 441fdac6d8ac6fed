package deltalog

import (
	"cmp"
	"math"
	"strings"

	"github.com/shopspring/decimal"
)

// Predicate is a condition on rows, for skipping files: And, Or, Compare, In, IsNull or IsNotNull.
// A nil Predicate stands for a condition that any row may satisfy.
// Columns are paths of logical names through structs, matched ignoring case.
type Predicate interface {
	compile(s *Snapshot) fileFilter
}

type (
	// And holds if all its parts do.
	And []Predicate
	// Or holds if one of its parts does.
	Or []Predicate
	// Compare holds if "Column Op Value" is true. Strings compare by their bytes, and NaN is above every number.
	Compare struct {
		Column []string
		Op     Op
		Value  Value
	}
	// In holds if the column equals one of the values.
	In struct {
		Column []string
		Values []Value
	}
	// IsNull holds if the column is NULL.
	IsNull struct{ Column []string }
	// IsNotNull holds if the column is not NULL.
	IsNotNull struct{ Column []string }
)

// Op is a comparison.
type Op uint8

// The comparisons.
const (
	Equal Op = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

// Value is a constant that is not NULL. One that cannot be compared exactly with its column skips no file that has values.
type Value struct {
	kind Kind // Long, Double, Decimal, String, Boolean, Date or Timestamp; empty if unknown
	i    int64
	f    float64
	d    decimal.Decimal
	s    string
}

// IntValue returns an integer constant.
func IntValue(v int64) Value { return Value{kind: Long, i: v} }

// FloatValue returns a floating-point constant.
func FloatValue(v float64) Value { return Value{kind: Double, f: v} }

// DecimalValue returns an exact constant.
func DecimalValue(v decimal.Decimal) Value { return Value{kind: Decimal, d: v} }

// StringValue returns a string constant.
func StringValue(v string) Value { return Value{kind: String, s: v} }

// BoolValue returns a boolean constant.
func BoolValue(v bool) Value {
	if v {
		return Value{kind: Boolean, i: 1}
	}
	return Value{kind: Boolean}
}

// DateValue returns the date that many days after 1970-01-01.
func DateValue(days int64) Value { return Value{kind: Date, i: days} }

// TimestampValue returns a constant of the column's own kind of timestamp, in microseconds since 1970.
func TimestampValue(micros int64) Value { return Value{kind: Timestamp, i: micros} }

// compare orders two values, if they can be ordered.
func (v *Value) compare(w *Value) (order int, ok bool) {
	switch {
	case v.kind == Long && w.kind == Decimal:
		return decimal.NewFromInt(v.i).Cmp(w.d), true
	case v.kind == Decimal && w.kind == Long:
		return v.d.Cmp(decimal.NewFromInt(w.i)), true
	case v.kind != w.kind || v.kind == "":
		return 0, false
	case v.kind == Decimal:
		return v.d.Cmp(w.d), true
	case v.kind == Double:
		return cmp.Compare(v.f, w.f), !math.IsNaN(v.f) && !math.IsNaN(w.f)
	case v.kind == String:
		return strings.Compare(v.s, w.s), true
	default:
		return cmp.Compare(v.i, w.i), true
	}
}
