package eval

import (
	"time"

	"github.com/shopspring/decimal"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

var timeFields = map[string]func(time.Time) int{
	"year": time.Time.Year, "month": func(t time.Time) int { return int(t.Month()) }, "day": time.Time.Day,
	"hour": time.Time.Hour, "minute": time.Time.Minute,
}

// TimeField returns the kernel for a field of the last argument, a date or wall clock, or nil if there is none.
func TimeField(name string) *plan.Kernel {
	field := timeFields[name]
	if field == nil {
		return nil
	}
	return &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		v := args[len(args)-1]
		at, ok := micros(v)
		switch n := int64(field(time.UnixMicro(at).UTC())); out.Type.Kind {
		case types.Decimal:
			out.Decimal = decimal.NewFromInt(n)
		case types.Double:
			out.Float = float64(n)
		default:
			out.Int = n
		}
		return ok && (v.Type.Kind == types.Date || v.Type.Kind == types.Timestamp)
	}}
}

// RoundTime rounds a time, timestamp or interval to so many digits of a second. Halves go away from zero, which for
// PostgreSQL's timestamps is the year 2000.
var RoundTime = &plan.Kernel{TakesNulls: true, Compute: func(out *types.Value, args []*types.Value) bool {
	v, digits := args[0], args[1].Int
	if v.Null {
		return yield(out, v)
	}
	if _, ok := micros(v); !ok || digits < 0 || args[1].Null {
		return false
	}
	var zero int64
	if v.Type.IsMoment() {
		zero = startOfYear(2000)
	}
	step := powersOfTen[types.SecondDigits-min(digits, types.SecondDigits)].Int64()
	half := step / 2
	if v.Int < zero {
		half = -half
	}
	out.Months, out.Days, out.Int = v.Months, v.Days, zero+(v.Int-zero+half)/step*step
	return true
}}

// AtZone returns the kernel that turns its second argument from an instant into a wall clock of zone, or back.
func AtZone(zone *time.Location) *plan.Kernel {
	return &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		to := out.Type.Kind
		*out = *args[1]
		return out.Type.Kind != to && inZone(out, to, zone)
	}}
}

// Shift returns the kernel that adds days to a date or an interval to a timestamp, or with "-" subtracts them.
// An instant follows the calendar of zone.
func Shift(operator string, zone *time.Location) *plan.Kernel {
	sign := 1
	if operator == "-" {
		sign = -1
	}
	return &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		const mostDays, mostMicros = 1 << 20, 1 << 56
		by, kind := args[1], out.Type.Kind
		months, days := sign*int(by.Months), sign*int(by.Days)
		if _, ok := micros(args[0]); !ok || !yield(out, args[0]) || max(months, -months, days, -days) > mostDays || by.Int > mostMicros || by.Int < -mostMicros {
			return false
		}
		if months != 0 || days != 0 {
			if kind == types.TimestampTZ && !inZone(out, types.Timestamp, zone) {
				return false
			}
			wall := time.UnixMicro(out.Int).UTC()
			moved := wall.AddDate(0, months, 0)
			if moved.Day() != wall.Day() { // the month is too short
				days -= moved.Day()
			}
			if out.Int = moved.AddDate(0, 0, days).UnixMicro(); kind == types.TimestampTZ && !inZone(out, kind, zone) {
				return false
			}
		}
		out.Int += int64(sign) * by.Int
		_, ok := micros(out)
		return ok
	}}
}
