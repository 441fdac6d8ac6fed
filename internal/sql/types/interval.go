package types

import (
	"math"
	"strings"

	"github.com/shopspring/decimal"

	"deltad/internal/sqlerr"
)

// intervalUnit is the size of a unit, in exactly one of an interval's three fields.
type intervalUnit struct{ months, days, micros int64 }

var (
	unitYear   = intervalUnit{months: 12}
	unitMonth  = intervalUnit{months: 1}
	unitWeek   = intervalUnit{days: 7}
	unitDay    = intervalUnit{days: 1}
	unitHour   = intervalUnit{micros: 3600 * microsPerSecond}
	unitMinute = intervalUnit{micros: 60 * microsPerSecond}
	unitSecond = intervalUnit{micros: microsPerSecond}
)

func unitNamed(word string) (intervalUnit, bool) {
	switch word {
	case "mil", "mils", "millennium", "millennia", "millenniums":
		return intervalUnit{months: 12000}, true
	case "c", "cent", "century", "centuries":
		return intervalUnit{months: 1200}, true
	case "dec", "decs", "decade", "decades":
		return intervalUnit{months: 120}, true
	case "y", "yr", "yrs", "year", "years":
		return unitYear, true
	case "mon", "mons", "month", "months":
		return unitMonth, true
	case "w", "week", "weeks":
		return unitWeek, true
	case "d", "day", "days":
		return unitDay, true
	case "h", "hr", "hrs", "hour", "hours":
		return unitHour, true
	case "m", "min", "mins", "minute", "minutes":
		return unitMinute, true
	case "s", "sec", "secs", "second", "seconds":
		return unitSecond, true
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return intervalUnit{micros: 1000}, true
	case "us", "usec", "usecs", "microsecond", "microseconds":
		return intervalUnit{micros: 1}, true
	}
	return intervalUnit{}, false
}

// intervalSum adds up the parts of an interval exactly, so that overflow is checked once.
type intervalSum struct {
	months, days, micros decimal.Decimal
	seen                 map[intervalUnit]bool
}

func parseInterval(text string) (Value, error) {
	sum := intervalSum{seen: map[intervalUnit]bool{}}
	s := strings.ToLower(trim(text))
	var f fault
	if iso, ok := strings.CutPrefix(s, "p"); ok {
		f = sum.readISO(iso)
	} else {
		f = sum.readVerbose(strings.TrimPrefix(strings.TrimPrefix(s, "@"), "interval "))
	}
	fits := func(d decimal.Decimal, limit int64) bool {
		return d.LessThanOrEqual(decimal.NewFromInt(limit)) && d.GreaterThanOrEqual(decimal.NewFromInt(-limit-1))
	}
	if f == badSyntax || f == noFault && len(sum.seen) == 0 {
		return Value{}, sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type interval: "%s"`, text)
	}
	if f != noFault || !fits(sum.months, math.MaxInt32) || !fits(sum.days, math.MaxInt32) || !fits(sum.micros, math.MaxInt64) {
		return Value{}, sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	}
	return Value{
		Type: Of(Interval), Months: int32(sum.months.IntPart()), Days: int32(sum.days.IntPart()), Int: sum.micros.IntPart(),
	}, nil
}

// add adds an amount of a unit. A fraction spills into smaller fields, except that years round to whole months.
func (s *intervalSum) add(amount string, unit intervalUnit) fault {
	const digits = 20
	n, ok := scanNumeral(amount)
	if !ok || s.seen[unit] {
		return badSyntax
	}
	if n.wholeDigits() > digits {
		return badField
	}
	s.seen[unit] = true
	times := func(d decimal.Decimal, n int64) decimal.Decimal { return d.Mul(decimal.NewFromInt(n)) }
	d := n.round(digits)
	months := times(d, unit.months)
	if unit.months > 1 {
		months = months.RoundBank(0)
	}
	days := times(d, unit.days).Add(times(months.Sub(months.Truncate(0)), 30))
	micros := times(d, unit.micros).Add(times(days.Sub(days.Truncate(0)), MicrosPerDay))
	s.months = s.months.Add(months.Truncate(0))
	s.days = s.days.Add(days.Truncate(0))
	s.micros = s.micros.Add(micros.RoundBank(0))
	return noFault
}

func (s *intervalSum) addClock(text string) fault {
	digits, negative := cutSign(text)
	hours, rest, f := readClock(strings.Split(digits, ":"))
	if f != noFault {
		return f
	}
	if s.seen[unitHour] || s.seen[unitMinute] || s.seen[unitSecond] {
		return badSyntax
	}
	s.seen[unitHour], s.seen[unitMinute], s.seen[unitSecond] = true, true, true
	micros := decimal.NewFromInt(hours).Mul(decimal.NewFromInt(unitHour.micros)).Add(decimal.NewFromInt(rest))
	if negative {
		micros = micros.Neg()
	}
	s.micros = s.micros.Add(micros)
	return noFault
}

func (s *intervalSum) addYearsAndMonths(text string) fault {
	digits, negative := cutSign(text)
	years, months, _ := strings.Cut(digits, "-")
	if !allDigits(years) || !allDigits(months) {
		return badSyntax
	}
	if atoi(months) > 11 {
		return badField
	}
	if negative {
		years, months = "-"+years, "-"+months
	}
	return max(s.add(years, unitYear), s.add(months, unitMonth))
}

// intervalFields splits text into words and signed numbers, which need no blank between them.
func intervalFields(s string) (fields []string) {
	for {
		if s = strings.TrimLeft(s, blanks+","); s == "" {
			return fields
		}
		sign, n := "", span(s, isLetter)
		if s[0] == '-' || s[0] == '+' {
			sign, s = s[:1], strings.TrimLeft(s[1:], blanks)
		}
		if n == 0 {
			n = span(s, func(c byte) bool { return !isLetter(c) && !isBlank(c) && c != ',' })
		}
		fields, s = append(fields, sign+s[:n]), s[n:]
	}
}

func (s *intervalSum) readVerbose(text string) fault {
	fields := intervalFields(text)
	for i := 0; i < len(fields); i++ {
		field, next, f := fields[i], "", noFault
		if i+1 < len(fields) {
			next = fields[i+1]
		}
		unit, hasUnit := unitNamed(next)
		switch {
		case field == "ago" && next == "":
			s.months, s.days, s.micros = s.months.Neg(), s.days.Neg(), s.micros.Neg()
		case strings.Contains(field, ":"):
			f = s.addClock(field)
		case strings.Contains(field[1:], "-"):
			f = s.addYearsAndMonths(field)
		case hasUnit:
			f = s.add(field, unit)
			i++
		case strings.Contains(next, ":"):
			f = s.add(field, unitDay)
		case next == "" || next == "ago":
			f = s.add(field, unitSecond)
		default:
			f = badSyntax
		}
		if f != noFault {
			return f
		}
	}
	return noFault
}

// readISO reads what follows the P of an ISO 8601 duration.
func (s *intervalSum) readISO(text string) fault {
	date, clock, _ := strings.Cut(text, "t")
	return max(
		s.readISOPart(date, "-", "ymdw", []intervalUnit{unitYear, unitMonth, unitDay, unitWeek}),
		s.readISOPart(clock, ":", "hms", []intervalUnit{unitHour, unitMinute, unitSecond}))
}

func (s *intervalSum) readISOPart(text, separator, letters string, units []intervalUnit) (f fault) {
	if parts := strings.Split(text, separator); len(parts) == 3 && !strings.ContainsAny(text, letters) {
		return max(s.add(parts[0], units[0]), s.add(parts[1], units[1]), s.add(parts[2], units[2]))
	}
	for text != "" && f == noFault {
		end := strings.IndexAny(text, letters)
		if end < 0 {
			return badSyntax
		}
		f = s.add(text[:end], units[strings.IndexByte(letters, text[end])])
		text = text[end+1:]
	}
	return f
}
