package codec

import (
	"strconv"
	"time"

	"deltad/internal/sql/types"
)

const (
	microsPerSecond = 1_000_000
	// The binary formats count from 2000, and deltad from 1970.
	epochDays   = 10957
	epochMicros = epochDays * types.MicrosPerDay
)

func appendInfinity(out []byte, sign int64) []byte {
	if sign < 0 {
		out = append(out, '-')
	}
	return append(out, "infinity"...)
}

func appendTwoDigits(out []byte, separator byte, n int) []byte {
	return append(out, separator, byte('0'+n/10), byte('0'+n%10))
}

// appendDay also returns the era, which goes at the very end of a value.
func appendDay(out []byte, t time.Time) (_ []byte, era string) {
	year, month, day := t.Date()
	if year <= 0 {
		year, era = 1-year, " BC"
	}
	return appendTwoDigits(appendTwoDigits(appendPadded(out, uint64(year), 4), '-', int(month)), '-', day), era
}

func appendDate(out []byte, days int64) []byte {
	if days >= types.InfiniteDate || days <= -types.InfiniteDate {
		return appendInfinity(out, days)
	}
	out, era := appendDay(out, time.Unix(days*types.SecondsPerDay, 0).UTC())
	return append(out, era...)
}

func appendClock(out []byte, micros uint64) []byte {
	seconds, fraction := micros/microsPerSecond, micros%microsPerSecond
	out = appendTwoDigits(appendTwoDigits(appendPadded(out, seconds/3600, 2), ':', int(seconds/60%60)), ':', int(seconds%60))
	if fraction == 0 {
		return out
	}
	out = appendPadded(append(out, '.'), fraction, 6)
	for out[len(out)-1] == '0' {
		out = out[:len(out)-1]
	}
	return out
}

// appendTimestamp shows an offset unless zone is nil. JSON has a T before the time, and always the offset's minutes.
func appendTimestamp(out []byte, micros int64, zone *time.Location, forJSON bool) []byte {
	if micros >= types.InfiniteTimestamp || micros <= -types.InfiniteTimestamp {
		return appendInfinity(out, micros)
	}
	t, offset := time.UnixMicro(micros), 0
	if zone != nil {
		_, offset = t.In(zone).Zone()
	}
	t = t.Add(time.Duration(offset) * time.Second).UTC()
	out, era := appendDay(out, t)
	separator := byte(' ')
	if forJSON {
		separator = 'T'
	}
	second := (t.Unix()%types.SecondsPerDay + types.SecondsPerDay) % types.SecondsPerDay
	out = appendClock(append(out, separator), uint64(second*microsPerSecond)+uint64(t.Nanosecond()/1000))
	if zone != nil {
		out = appendOffset(out, offset, forJSON)
	}
	return append(out, era...)
}

func appendOffset(out []byte, seconds int, withMinutes bool) []byte {
	sign := byte('+')
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	out = appendTwoDigits(out, sign, seconds/3600)
	if withMinutes || seconds%3600 != 0 {
		out = appendTwoDigits(out, ':', seconds/60%60)
	}
	if seconds%60 != 0 {
		out = appendTwoDigits(out, ':', seconds%60)
	}
	return out
}

// appendInterval follows IntervalStyle "postgres", in which a positive part that follows a negative one has a plus.
func appendInterval(out []byte, months, days int32, micros int64) []byte {
	start, afterNegative := len(out), false
	begin := func(negative bool) {
		if len(out) > start {
			out = append(out, ' ')
		}
		if afterNegative && !negative {
			out = append(out, '+')
		}
		afterNegative = negative
	}
	units := [...]string{" year", " mon", " day"}
	for i, n := range [...]int32{months / 12, months % 12, days} {
		if n == 0 {
			continue
		}
		begin(n < 0)
		out = append(strconv.AppendInt(out, int64(n), 10), units[i]...)
		if n != 1 {
			out = append(out, 's')
		}
	}
	if micros == 0 && len(out) > start {
		return out
	}
	begin(micros < 0)
	if micros < 0 {
		return appendClock(append(out, '-'), -uint64(micros))
	}
	return appendClock(out, uint64(micros))
}
