package routine

import (
	"fmt"
	"math"

	"deltad/internal/sqlerr"
)

const microsPerDay = 86400e6

// span is an interval. Routines take one as three arguments, and return text that the engine can cast.
type span struct{ months, days, micros int64 }

func spanOf(args []string) span { return span{whole(args[0]), whole(args[1]), whole(args[2])} }

func (s span) result() (string, bool, error) {
	return fmt.Sprintf("%d months %d days %d microseconds", s.months, s.days, s.micros), true, nil
}

// carry moves whole units from small to large, and leaves both with one sign.
func carry(large, small, unit int64) (int64, int64) {
	large, small = large+small/unit, small%unit
	switch {
	case large > 0 && small < 0:
		return large - 1, small + unit
	case large < 0 && small > 0:
		return large + 1, small - unit
	}
	return large, small
}

// Justify is (interval, function) for justify_days, justify_hours and justify_interval.
func Justify(args []string) (string, bool, error) {
	s := spanOf(args)
	switch args[3] {
	case "justify_days":
		s.months, s.days = carry(s.months, s.days, 30)
	case "justify_hours":
		s.days, s.micros = carry(s.days, s.micros, microsPerDay)
	default:
		s.days, s.micros = carry(s.months*30+s.days, s.micros, microsPerDay)
		s.months, s.days = s.days/30, s.days%30
	}
	return s.result()
}

// DivideInterval is (interval, divisor). The fractions of months spill into days, and those of days into the time.
func DivideInterval(args []string) (string, bool, error) {
	s, by := spanOf(args), float(args[3])
	if by == 0 {
		return "", false, sqlerr.New(sqlerr.DivisionByZero, "division by zero")
	}
	rounded := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, ofMonth := math.Modf(float64(s.months) / by)
	days, ofDay := math.Modf(float64(s.days) / by)
	moreDays, ofMore := math.Modf(rounded(ofMonth * 30))
	seconds := rounded((ofDay + ofMore) * 86400)
	spilled := math.Trunc(seconds / 86400)
	micros := math.RoundToEven(float64(s.micros)/by + (seconds-spilled*86400)*1e6)
	if fits := math.Abs(months) < math.MaxInt32 && math.Abs(days) < math.MaxInt32 && math.Abs(micros) < math.MaxInt64; !fits {
		return "", false, sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
	}
	return span{int64(months), int64(days + moreDays + spilled), int64(micros)}.result()
}
