// Package timetable reads the schedules of pg_cron and of Quartz, and tells when they are due.
package timetable

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Timetable is a series of instants.
type Timetable interface {
	// Next returns the first after a time, or the zero time if there is none.
	Next(after time.Time) time.Time
}

// Every is due at Origin, and at each multiple of Period from it. With a zero Origin, periods start at midnight UTC on a Monday.
type Every struct {
	Period time.Duration
	Origin time.Time
}

// Next implements Timetable.
func (e Every) Next(after time.Time) time.Time {
	phase := e.Origin.Sub(e.Origin.Truncate(e.Period))
	return after.Add(-phase).Truncate(e.Period).Add(e.Period + phase)
}

var (
	inSeconds = regexp.MustCompile(`(?i)^\s*(\d+)\s*seconds?\s*$`)
	shorthand = map[string]string{
		"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
		"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
	}
)

// ErrUnsupported marks a schedule that is valid elsewhere.
var ErrUnsupported = errors.New("is not supported")

// Cron reads a schedule of pg_cron, whose clock is UTC. One in seconds counts from since.
func Cron(text string, since time.Time) (Timetable, error) {
	if m := inSeconds.FindStringSubmatch(text); m != nil {
		n, err := second.value(m[1])
		if err != nil || n == 0 {
			return nil, errors.New("an interval has 1 to 59 seconds")
		}
		return Every{time.Duration(n) * time.Second, since}, nil
	}
	fields := strings.Fields(strings.ToLower(text))
	if len(fields) == 1 && shorthand[fields[0]] != "" {
		fields = strings.Fields(shorthand[fields[0]])
	} else if len(fields) == 1 && (fields[0] == "@reboot" || fields[0] == "@restart") {
		return nil, fmt.Errorf("%s %w", fields[0], ErrUnsupported)
	}
	if len(fields) != 5 {
		return nil, errors.New("it takes five fields: minute, hour, day of month, month and day of week")
	}
	c := &calendar{zone: time.UTC, seconds: set{0: true}}
	var days, weekdays set
	var problems [5]error
	c.minutes, problems[0] = minute.read(fields[0])
	c.hours, problems[1] = hour.read(fields[1])
	if fields[2] != "$" {
		days, problems[2] = day.read(fields[2])
	}
	c.months, problems[3] = month.read(fields[3])
	weekdays, problems[4] = cronWeekday.read(fields[4])
	c.day = func(t time.Time) bool {
		inMonth := days[t.Day()] || fields[2] == "$" && t.Day() == lastDay(t)
		inWeek := weekdays[int(t.Weekday())] || t.Weekday() == time.Sunday && weekdays[7]
		if fields[2][0] == '*' || fields[4][0] == '*' {
			return inMonth && inWeek
		}
		return inMonth || inWeek
	}
	return c, firstOf(problems[:])
}

// Quartz reads a schedule of Databricks, for the clocks of a zone.
func Quartz(text string, zone *time.Location) (Timetable, error) {
	fields := strings.Fields(strings.ToLower(text))
	if len(fields) != 6 && len(fields) != 7 {
		return nil, errors.New("it takes six fields: second, minute, hour, day of month, month and day of week, and then a year if you wish")
	}
	c := &calendar{zone: zone}
	var problems [6]error
	c.seconds, problems[0] = second.read(fields[0])
	c.minutes, problems[1] = minute.read(fields[1])
	c.hours, problems[2] = hour.read(fields[2])
	c.months, problems[3] = month.read(fields[4])
	switch inMonth, inWeek := fields[3], fields[5]; {
	case (inMonth == "?") == (inWeek == "?"):
		problems[4] = errors.New("either the day of month or the day of week must be ?, and not both")
	case inWeek == "?":
		c.day, problems[4] = dayOfMonth(inMonth)
	default:
		c.day, problems[4] = dayOfWeek(inWeek)
	}
	if len(fields) == 7 {
		c.years, problems[5] = year.read(fields[6])
	}
	return c, firstOf(problems[:])
}

func firstOf(problems []error) error {
	if i := slices.IndexFunc(problems, func(err error) bool { return err != nil }); i >= 0 {
		return problems[i]
	}
	return nil
}

func lastDay(t time.Time) int { return time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day() }

// dayOfMonth also reads L, the last day, L-n, and W after a day, for the nearest of that month from Monday to Friday.
func dayOfMonth(text string) (func(time.Time) bool, error) {
	text, working := strings.CutSuffix(text, "w")
	if !working && !strings.HasPrefix(text, "l") {
		days, err := day.read(text)
		return func(t time.Time) bool { return days[t.Day()] }, err
	}
	var n int
	var err error
	if text != "l" {
		n, err = day.value(strings.TrimPrefix(text, "l-"))
	}
	return func(t time.Time) bool {
		wanted, last := n, lastDay(t)
		if strings.HasPrefix(text, "l") {
			wanted = last - n
		}
		if !working || wanted < 1 || wanted > last {
			return t.Day() == wanted
		}
		switch falls := time.Date(t.Year(), t.Month(), wanted, 0, 0, 0, 0, time.UTC).Weekday(); {
		case falls == time.Saturday && wanted == 1:
			wanted += 2
		case falls == time.Saturday:
			wanted--
		case falls == time.Sunday && wanted == last:
			wanted -= 2
		case falls == time.Sunday:
			wanted++
		}
		return t.Day() == wanted
	}, err
}

// dayOfWeek also reads 6L, the last Friday of a month, and 6#3, the third.
func dayOfWeek(text string) (func(time.Time) bool, error) {
	if text == "l" {
		text = "sat"
	}
	text, last := strings.CutSuffix(text, "l")
	text, week, counted := strings.Cut(text, "#")
	weekdays, err := quartzWeekday.read(text)
	n := 0
	if err == nil && (last || counted) && (len(weekdays) != 1 || last && counted) {
		err = errors.New("a day of week with L or # must stand alone")
	} else if err == nil && counted {
		n, err = field{name: "week", low: 1, high: 5}.value(week)
	}
	return func(t time.Time) bool {
		return weekdays[int(t.Weekday())+1] && (!last || t.Day()+7 > lastDay(t)) && (!counted || (t.Day()+6)/7 == n)
	}, err
}

type set map[int]bool

// field is a place in a schedule. Its names stand for the values from low on.
type field struct {
	name      string
	low, high int
	names     []string
}

var (
	weekdayNames  = strings.Fields("sun mon tue wed thu fri sat")
	second        = field{name: "second", high: 59}
	minute        = field{name: "minute", high: 59}
	hour          = field{name: "hour", high: 23}
	day           = field{name: "day of month", low: 1, high: 31}
	month         = field{"month", 1, 12, strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")}
	cronWeekday   = field{"day of week", 0, 7, weekdayNames}
	quartzWeekday = field{"day of week", 1, 7, weekdayNames}
	year          = field{name: "year", low: 1970, high: 2199}
)

func (f field) value(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.low + i, nil
	}
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || int(n) < f.low || int(n) > f.high {
		return 0, fmt.Errorf("the %s %q is not from %d to %d", f.name, text, f.low, f.high)
	}
	return int(n), nil
}

// read takes a list of values and ranges, each with an optional step. A range may wrap around, as in FRI-MON.
func (f field) read(text string) (set, error) {
	values, size := set{}, f.high-f.low+1
	for item := range strings.SplitSeq(text, ",") {
		span, stride, stepped := strings.Cut(item, "/")
		from, to, step := f.low, f.high, 1
		var problems [3]error
		if stepped {
			step, problems[0] = field{name: "step of the " + f.name, low: 1, high: size}.value(stride)
		}
		if first, last, ranged := strings.Cut(span, "-"); span != "*" && (span != "" || !stepped) {
			if from, problems[1] = f.value(first); ranged {
				to, problems[2] = f.value(last)
			} else if !stepped {
				to = from
			}
		}
		if err := firstOf(problems[:]); err != nil {
			return nil, err
		}
		for i := 0; i <= (to-from+size)%size; i += step {
			values[f.low+(from-f.low+i)%size] = true
		}
	}
	return values, nil
}

// calendar is due whenever the clocks of its zone match. Without years, any will do.
type calendar struct {
	zone                                   *time.Location
	seconds, minutes, hours, months, years set
	day                                    func(time.Time) bool
}

// Next implements Timetable. A time that the clocks skip is not due. One that they repeat is due once, unless every hour is.
func (c *calendar) Next(after time.Time) time.Time {
	const weekdaysRepeat = 40 // years, at most
	lastYear := after.Year() + weekdaysRepeat
	if c.years != nil {
		lastYear = year.high
	}
	for t := after.Truncate(time.Second).Add(time.Second).In(c.zone); t.Year() <= lastYear; {
		h, m, s := t.Clock()
		restOfHour := time.Hour - time.Duration(60*m+s)*time.Second
		switch {
		case c.years != nil && !c.years[t.Year()], !c.months[int(t.Month())], !c.day(t):
			t = t.Add(restOfHour + time.Duration(max(21-h, 0))*time.Hour) // short of midnight, since a day may be short
		case !c.hours[h]:
			t = t.Add(restOfHour)
		case !c.minutes[m]:
			t = t.Add(time.Duration(60-s) * time.Second)
		case !c.seconds[s], len(c.hours) <= hour.high && isRepeated(t):
			t = t.Add(time.Second)
		default:
			return t
		}
	}
	return time.Time{}
}

// isRepeated reports whether the clocks have shown a time before, and were then set back.
func isRepeated(t time.Time) bool {
	start, _ := t.ZoneBounds()
	_, now := t.Zone()
	_, before := start.Add(-time.Second).Zone()
	return !start.IsZero() && t.Sub(start) < time.Duration(before-now)*time.Second
}
