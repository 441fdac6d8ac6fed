package function

import (
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// calendarFunctions are the functions of times that take no unit.
func calendarFunctions() []*entry {
	const (
		weekday = "(list_position(['mo', 'tu', 'we', 'th', 'fr', 'sa', 'su'], lower(left($2, 2))))"
		seconds = "to_microseconds(CAST($4 * 1000000 AS BIGINT))"
	)
	const year2000 = "946684800000000" // from which PostgreSQL counts, and so rounds a half away
	rounded := roundMicros("epoch_us($1) - "+year2000) + " + " + year2000
	noDay := duckdb.Fail(sqlerr.InvalidParameterValue, "no such day of the week: ", "$2")
	list := []*entry{
		fn("age", "timestamp -> interval", "", "", "Time from then to the start of today.").with(ageToday),
		fn("isfinite", "interval -> bool", "CASE WHEN $1 IS NOT NULL THEN true END", "", ""),
		fn("date_bin", "interval, timestamptz, timestamptz -> timestamptz", binned("make_timestamptz"), "", "Cuts a time to a whole number of strides from an origin."),
		fn("date_bin", "interval, timestamp, timestamp -> timestamp", binned("make_timestamp"), "", ""),
		fn("make_timestamptz", "int, int, int, int, int, double -> timestamptz", "make_timestamp($*)", "", "An instant from its fields, and perhaps a zone.").with(inTurn(fromYear, inZone)),
		fn("make_timestamptz", "int, int, int, int, int, double, text -> timestamptz", "", "", "").with(makeInZone),
		fn("make_dt_interval", "int=0, int=0, int=0, double=0 -> interval", "to_days($1) + to_hours($2) + to_minutes($3) + "+seconds, same, "An interval of days, hours, minutes and seconds."),
		fn("make_ym_interval", "int=0, int=0 -> interval", "to_months($1 * 12 + $2)", same, "An interval of years and months."),
		fn("timezone", "interval, timestamptz -> timestamp", duckdb.WallClock("$2", nil)+" + $1", "", "").with(plainOffset),
		fn("timezone", "interval, timestamp -> timestamptz", duckdb.Instant("($2 - $1)", nil), "", "").with(plainOffset),
		fn("next_day", "date, text -> date", guard("$2 IS NOT NULL AND "+weekday+" IS NULL", noDay, "$1 + CAST(("+weekday+" - isodow($1) + 6) % 7 + 1 AS INTEGER)"), same, "The first later date that is that day of the week."),
		fn("dayname", "date -> text", "strftime($1, '%a')", same, "The day of the week, in three letters."),
		fn("monthname", "date -> text", "strftime($1, '%b')", same, "The month, in three letters."),
		fn("date_from_unix_date", "int -> date", "DATE '1970-01-01' + $1", same, "The date so many days after 1970."),
		fn("timestamp", "date, time -> timestamp", "$1 + $2", "", "A day at a time."),
		fn("timestamptz", "date, time -> timestamptz", "($1 + $2)", "", "").with(inZone),
		fn("overlaps", "T, any, T, any -> bool", "", "", "(start, end or length) OVERLAPS (start, end or length).").with(overlaps),
		fn("timestamp", "timestamp, int -> timestamp", "coalesce(make_timestamp("+rounded+"), $1)", "", "Rounds to so many digits of a second, as a cast to timestamp(p) does.").computedBy(eval.RoundTime),
		fn("timestamptz timestamp", "timestamptz, int -> timestamptz", "coalesce(make_timestamptz("+rounded+"), $1)", "", "").computedBy(eval.RoundTime),
		fn("time timestamp", "time, int -> time", guard(roundMicros("epoch_us($1)")+" = 86400000000", "TIME '24:00'", "TIME '00:00' + to_microseconds("+roundMicros("epoch_us($1)")+")"), "", "").computedBy(eval.RoundTime),
		fn("interval timestamp", "interval, int -> interval", "$1 + to_microseconds("+roundMicros(intervalMicros)+" - "+intervalMicros+")", "", "").computedBy(eval.RoundTime),
	}
	justify := inGo(routine.Justify)
	for _, f := range [][2]string{
		{"justify_days", "Turns each 30 days into a month."}, {"justify_hours", "Turns each 24 hours into a day."}, {"justify_interval", "Does both."},
	} {
		list = append(list, fn(f[0], "interval -> interval", justify(intervalMonths, intervalDays, intervalMicros, "'"+f[0]+"'"), "", f[1]))
	}
	return list
}

func plainOffset(c *call) error {
	c.DuckDB = guard(intervalMonths+" <> 0 OR "+intervalDays+" <> 0", duckdb.Fail(sqlerr.InvalidParameterValue, "an interval time zone must not include months or days"), c.DuckDB)
	return nil
}

func roundMicros(x string) string { return "round(" + x + ", least($2, 6) - 6)" }

func binned(from string) string {
	const stride, past = "(day($1) * 86400000000 + " + intervalMicros + ")", "(epoch_us($2) - epoch_us($3))"
	return guard(intervalMonths+" <> 0", duckdb.Fail(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years"),
		guard(stride+" <= 0", duckdb.Fail(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero"),
			guard("isinf($2)", "$2", from+"(epoch_us($2) - ("+past+" % "+stride+" + "+stride+") % "+stride+")")))
}

func ageToday(c *call) error {
	today, err := c.env.Call("current_date")
	if err != nil {
		return err
	}
	return c.becomes("age", today, c.Args[0])
}

// overlaps takes each period as half open, with its ends in either order. A missing end may lie anywhere after the other.
func overlaps(c *call) (err error) {
	ends := slices.Clone(c.given)
	for i := 1; i < 4 && err == nil; i += 2 {
		if ends[i].Type().Kind == types.Interval {
			ends[i], err = c.env.Call("+", c.Args[i-1], ends[i])
		}
	}
	if err != nil {
		return err
	}
	common, err := c.env.CommonOf("OVERLAPS", ends)
	if common.IsString() {
		common = types.Of(types.TimestampTZ)
	}
	for i := 0; i < 4 && err == nil; i++ {
		c.Args[i], err = c.env.Implicit(ends[i], common)
	}
	const a, b = "least($1, $2)", "least($3, $4)"
	const endOfA, endOfB = "CASE WHEN $1 < $2 THEN $2 WHEN $1 >= $2 THEN $1 END", "CASE WHEN $3 < $4 THEN $4 WHEN $3 >= $4 THEN $3 END"
	c.DuckDB = "CASE WHEN " + a + " > " + b + " THEN " + a + " < " + endOfB + " WHEN " + a + " < " + b + " THEN " + b + " < " + endOfA +
		" WHEN $1 = $1 AND $2 = $2 AND $3 = $3 AND $4 = $4 THEN true END"
	return err
}

// anyUnit lets the unit in argument i be computed, by trying the function with each unit in a CASE.
func anyUnit(i int, constant rule) rule {
	return func(c *call) error {
		if !c.computed(i) {
			return constant(c)
		}
		if c.Result.Kind == types.Decimal {
			c.Result = types.DecimalOf(19, 6)
		}
		choice := &plan.Case{Else: step("CASE WHEN $1 IS NOT NULL THEN "+duckdb.Fail(sqlerr.InvalidParameterValue, `unit "`, "$1", `'" not recognized'`)+" END", c.Result, c.Args[i])}
		for _, u := range units {
			args := slices.Clone(c.Args)
			args[i] = textConst(u.name())
			if result, err := c.env.Call(c.Name, args...); err == nil {
				named := step("lower($1) IN ('"+strings.ReplaceAll(u.names, " ", "', '")+"')", types.Of(types.Bool), c.Args[i])
				choice.Whens = append(choice.Whens, plan.When{Condition: named, Result: step("$1", c.Result, result)})
			}
		}
		c.Expr = choice
		return nil
	}
}

// truncateInterval drops the fields below a unit.
func truncateInterval(c *call) error {
	u, err := c.unit(0, func(u unit) bool { return u.hasLength() && u.name() != "week" })
	cut := func(x string, by int64) string { return x + " - " + x + " % " + strconv.FormatInt(by, 10) }
	switch {
	case u.length.Months != 0:
		c.DuckDB = "to_months(CAST(" + cut(intervalMonths, int64(u.length.Months)) + " AS INTEGER))"
	case u.length.Days != 0:
		c.DuckDB = "$1 - to_microseconds(" + intervalMicros + ")"
	default:
		c.DuckDB = "$1 - to_microseconds(" + intervalMicros + " % " + strconv.FormatInt(u.length.Int, 10) + ")"
	}
	c.DuckDB = of(c.DuckDB, "$2")
	return err
}

func truncateInZone(c *call) error {
	wall, err := c.env.Call("timezone", c.Args[2], c.Args[1])
	if err != nil {
		return err
	}
	env := *c.env
	env.Dialect = ast.Postgres
	if wall, err = env.Call("date_trunc", c.Args[0], wall); err != nil {
		return err
	}
	return c.becomes("timezone", c.Args[2], wall)
}
