package routine

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"deltad/internal/sqlerr"
)

// timeReader reads a text by one of PostgreSQL's time patterns, as leniently as PostgreSQL does.
type timeReader struct {
	rest   string
	fields map[string]int // by the main key of each
}

// ReadTime is to_timestamp(text, pattern). It returns the wall clock, and after a blank the offset if there was one.
func ReadTime(args []string) (string, bool, error) {
	fields, _ := timeFields(args[1])
	r := timeReader{rest: args[0], fields: map[string]int{}}
	for i, f := range fields {
		if f.key == "" {
			r.skip(f.text)
			continue
		}
		if r.rest = strings.TrimLeft(r.rest, " \t"); r.rest == "" {
			break
		}
		if f.key == "TZH" && strings.HasSuffix(args[0], "-"+r.rest) && isDigit(r.rest[0]) { // the sign passed for a separator
			r.rest = "-" + r.rest
		}
		tight := i+1 < len(fields) && !f.unpadded && f.ordinal == "" && digitsOf[fields[i+1].key] > 0
		if err := r.read(f, tight); err != nil {
			return "", false, err
		}
		if f.ordinal != "" {
			r.rest = r.rest[min(2, len(r.rest)):]
		}
	}
	if hour, read := r.fields["HH24"]; read && r.fields["HH12"]+r.fields["PM"] != 0 && (hour < 1 || hour > 12) {
		return "", false, sqlerr.New(sqlerr.InvalidDatetimeFormat, `hour "%d" is invalid for the 12-hour clock`, hour)
	}
	t, ok := r.wallClock()
	if !ok {
		return "", false, sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, args[0])
	}
	text := itoa(t.UnixMicro())
	if sign, zoned := r.fields["sign"]; zoned {
		text += " " + itoa(int64(sign*(r.fields["TZH"]*60+r.fields["TZM"]))*60e6)
	}
	return text, true, nil
}

// skip passes over as much as the pattern's plain text. A separator in the pattern takes only a separator.
func (r *timeReader) skip(plain string) {
	for _, c := range plain {
		if r.rest == "" {
			return
		}
		separator := len(plain) == 1 && !isLetter(byte(c)) && !isDigit(byte(c))
		if separator && c != ' ' && len(r.rest) > 1 && r.rest[0] == ' ' {
			r.rest = " " + strings.TrimLeft(r.rest, " ")
			if strings.HasPrefix(r.rest[1:], plain) {
				r.rest = r.rest[1:]
			}
		}
		if !separator || !isLetter(r.rest[0]) && !isDigit(r.rest[0]) {
			_, n := utf8.DecodeRuneInString(r.rest)
			r.rest = r.rest[n:]
		}
	}
}

var digitsOf = map[string]int{
	"YYYY": 4, "YYY": 3, "YY": 2, "Y": 1, "IYYY": 4, "MM": 2, "DD": 2, "DDD": 3, "IDDD": 3, "D": 1, "ID": 1, "IW": 2, "WW": 2, "W": 1, "Q": 1, "J": 7,
	"HH24": 2, "HH12": 2, "HH": 2, "MI": 2, "SS": 2, "SSSS": 5, "SSSSS": 5, "MS": 3, "US": 6, "TZH": 2, "TZM": 2,
	"FF1": 1, "FF2": 2, "FF3": 3, "FF4": 4, "FF5": 5, "FF6": 6,
}

func (r *timeReader) bad(f timeField) error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid value "%s" for "%s"`, r.rest, f.text)
}

func (r *timeReader) set(key string, n int) error {
	if earlier := r.fields[key]; earlier != 0 && earlier != n {
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `conflicting values for "%s" field in formatting string`, key)
	}
	r.fields[key] = n
	return nil
}

// choose reads the longest of count words, and keeps its number, from 1, under key.
func (r *timeReader) choose(f timeField, key string, count int, word func(int) string) error {
	best, length := 0, 0
	for i := range count {
		if w := word(i); len(w) > length && len(r.rest) >= len(w) && strings.EqualFold(r.rest[:len(w)], w) {
			best, length = i+1, len(w)
		}
	}
	if best == 0 {
		return r.bad(f)
	}
	r.rest = r.rest[length:]
	return r.set(key, best)
}

// read reads one field. tight tells that a number follows at once, so that this one has its full width.
func (r *timeReader) read(f timeField, tight bool) error {
	short := func(s string) string {
		if f.key == "MON" || f.key == "DY" {
			return s[:3]
		}
		return s
	}
	switch f.key {
	case "MONTH", "MON":
		return r.choose(f, "MM", 12, func(i int) string { return short(time.Month(i + 1).String()) })
	case "RM":
		return r.choose(f, "MM", 12, func(i int) string { return romanMonths[i] })
	case "DAY", "DY":
		return r.choose(f, "D", 7, func(i int) string { return short(time.Weekday(i).String()) })
	case "AM", "PM", "A.M.", "P.M.":
		return r.choose(f, "PM", 2, func(i int) string { return either(i == 1, "AM", "PM", f.key) })
	case "AD", "BC", "A.D.", "B.C.":
		return r.choose(f, "BC", 2, func(i int) string { return either(i == 1, "AD", "BC", f.key) })
	case "TZH":
		if r.fields["sign"] = 1; r.rest[0] == '-' {
			r.fields["sign"] = -1
		}
		r.rest = strings.TrimLeft(r.rest, "+-")
	}
	width := digitsOf[f.key]
	if width == 0 {
		return sqlerr.Unsupported("reading the field %q of a time pattern", f.text)
	}
	digits := r.rest[:len(r.rest)-len(strings.TrimLeft(r.rest, "0123456789"))]
	if digits == "" || tight && len(digits) < width {
		return r.bad(f)
	}
	if tight {
		digits = digits[:width]
	}
	r.rest = r.rest[len(digits):]
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, f.text)
	}
	return r.keep(f.key, int(n), len(digits))
}

func (r *timeReader) keep(key string, n, digits int) error {
	switch key {
	case "YYY", "YY", "Y": // a short year is the one nearest to 2020
		switch key = "YYYY"; {
		case digits >= 4:
		case n < 70, n >= 100 && n < 520:
			n += 2000
		case n < 100:
			n += 1900
		default:
			n += 1000
		}
	case "HH", "HH12":
		key, r.fields["HH12"] = "HH24", 1
	case "SSSSS":
		key = "SSSS"
	case "MS":
		key, n = "US", n*1000*powersOfTen[max(3-digits, 0)]
	case "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		key, n = "US", n*powersOfTen[max(6-digits, 0)]
	}
	return r.set(key, n)
}

func (r *timeReader) wallClock() (time.Time, bool) {
	f := r.fields
	hour, year := f["HH24"], f["YYYY"]
	if f["HH12"] != 0 || f["PM"] != 0 {
		hour = hour%12 + 12*max(f["PM"]-1, 0)
	}
	if f["BC"] == 2 {
		year = 1 - year
	}
	day := func(y, m, d int) time.Time { return time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC) }
	date, ok := day(year, max(f["MM"], 1), max(f["DD"], 1)), true
	switch {
	case f["J"] != 0:
		date = day(1970, 1, 1+f["J"]-julianDayOf1970)
	case f["IYYY"] != 0:
		fourth := day(f["IYYY"], 1, 4)
		date = fourth.AddDate(0, 0, -(int(fourth.Weekday())+6)%7+max(f["IW"]-1, 0)*7+max(f["ID"]-1, f["IDDD"]-1, 0))
	case f["DDD"] != 0:
		date = day(year, 1, f["DDD"])
		ok = date.Year() == year
	case f["WW"] != 0:
		date = day(year, 1, f["WW"]*7-6)
	case f["W"] != 0:
		date = day(year, max(f["MM"], 1), f["W"]*7-6)
	default:
		ok = f["MM"] <= 12 && f["DD"] <= 31 && date.Day() == max(f["DD"], 1)
	}
	const lastYear = 290_000 // microseconds since 1970 end soon after
	ok = ok && date.Year() < lastYear && hour < 24 && f["MI"] < 60 && f["SS"] < 60 && f["SSSS"] < 86400 && f["US"] < 1e6
	return date.Add(time.Duration(hour*3600+f["MI"]*60+f["SS"]+f["SSSS"])*time.Second + time.Duration(f["US"])*time.Microsecond), ok
}
