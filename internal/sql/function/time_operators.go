package function

import (
	"slices"
	"strings"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
)

// The parts of an interval, as templates over $1.
const (
	intervalMonths = "(year($1) * 12 + month($1))"
	intervalDays   = "day($1)"
	intervalMicros = "((hour($1) * 60 + minute($1)) * 60000000 + microsecond($1))"
)

// of moves a template from the argument $1 to x.
func of(template, x string) string { return strings.ReplaceAll(template, "$1", x) }

func timeOperators() []*entry {
	return []*entry{
		fn("+", "date, int -> date", "$1 + $2", "date_add($1, $2)", "So many days later.").computedBy(eval.Shift("+", nil)),
		fn("+", "int, date -> date", "$1 + $2", "date_add($2, $1)", ""),
		fn("-", "date, int -> date", "$1 - $2", "date_sub($1, $2)", "So many days earlier.").computedBy(eval.Shift("-", nil)),
		fn("-", "date, date -> int", "$1 - $2", "datediff($1, $2)", "Days between.").postgres().with(finiteTimes),
		fn("+", "date, interval -> timestamp", "$1 + $2", "CAST($1 AS TIMESTAMP_NTZ) + $2", "A later time."),
		fn("-", "date, interval -> timestamp", "$1 - $2", "CAST($1 AS TIMESTAMP_NTZ) - $2", "An earlier time."),
		fn("+", "timestamp, interval -> timestamp", "$1 + $2", "$1 + $2", "").computedBy(eval.Shift("+", nil)),
		fn("-", "timestamp, interval -> timestamp", "$1 - $2", "$1 - $2", "").computedBy(eval.Shift("-", nil)),
		fn("+", "timestamptz, interval -> timestamptz", "", "$1 + $2", "Months and days follow the session's calendar.").with(shiftInstant),
		fn("-", "timestamptz, interval -> timestamptz", "", "$1 - $2", "").with(shiftInstant),
		fn("+", "time, interval -> time", "$1 + $2", "", ""),
		fn("-", "time, interval -> time", "$1 - $2", "", ""),
		fn("+", "date, time -> timestamp", "$1 + $2", "", "A day at a time."),
		fn("+", "time, date -> timestamp", "$2 + $1", "", ""),
		fn("-", "date, time -> timestamp", "$1 - to_microseconds(epoch_us($2))", "", ""),
		fn("+", "interval, date -> timestamp", "", same, "").with(swapped),
		fn("+", "interval, timestamp -> timestamp", "", same, "").with(swapped),
		fn("+", "interval, timestamptz -> timestamptz", "", same, "").with(swapped),
		fn("+", "interval, time -> time", "", "", "").with(swapped),
		fn("-", "timestamp, timestamp -> interval", "$1 - $2", "$1 - $2", "Time between, in days and hours."),
		fn("-", "timestamptz, timestamptz -> interval", "make_timestamp(epoch_us($1)) - make_timestamp(epoch_us($2))", "$1 - $2", "").with(finiteTimes),
		fn("-", "time, time -> interval", "to_microseconds(epoch_us($1) - epoch_us($2))", "", ""),
		fn("+", "interval, interval -> interval", "$1 + $2", "$1 + $2", "Sum."),
		fn("-", "interval, interval -> interval", "$1 - $2", "$1 - $2", "Difference."),
		fn("-", "interval -> interval", "-$1", "-$1", "Negation."),
		fn("*", "interval, double -> interval", "$1 * $2", "$1 * $2", "Product.").with(splitsMonths),
		fn("*", "double, interval -> interval", "$2 * $1", "$1 * $2", "").with(splitsMonths),
		fn("/", "interval, double -> interval", inGo(routine.DivideInterval)(intervalMonths, intervalDays, intervalMicros, "$2"), "$1 / $2", "Quotient.").with(splitsMonths),
	}
}

func swapped(c *call) error { return c.becomes(c.Name, c.Args[1], c.Args[0]) }

// splitsMonths keeps from Spark a part of a month, which it would round to a whole one.
func splitsMonths(c *call) error {
	i := slices.IndexFunc(c.Args, func(e plan.Expr) bool { return e.Type().Kind == types.Interval })
	if span, _ := c.known(i); span.Months != 0 && (c.Name == "/" || !c.given[1-i].Type().IsInteger()) {
		c.Spark = ""
	}
	return nil
}

// shiftInstant moves the wall clock by the months and days, and then the instant by the rest.
func shiftInstant(c *call) error {
	op, zone := " "+c.Name+" ", c.zone()
	if by, known := c.known(1); known && by.Months == 0 && by.Days == 0 {
		c.sparkInZone(c.Spark)
	} else if known && by.Int == 0 {
		c.sparkInZone(spark.Instant(spark.WallClock("$1", zone)+op+"$2", zone))
	}
	defer c.Implement(eval.Shift(c.Name, zone))
	if _, fixed := types.FixedOffset(zone); fixed {
		c.DuckDB = duckdb.Instant("("+duckdb.WallClock("$1", zone)+op+"$2)", zone)
		return nil
	}
	micros := "to_microseconds(" + of(intervalMicros, "$2") + ")"
	calendar := duckdb.Instant("("+duckdb.WallClock("$1", zone)+op+"($2 - "+micros+"))", zone)
	moved := guard(of(intervalMonths+" = 0 AND "+intervalDays+" = 0", "$2"), "$1", calendar)
	c.DuckDB = guard("isinf($1) AND $2 IS NOT NULL", "$1", "make_timestamptz(epoch_us("+moved+")"+op+of(intervalMicros, "$2")+")")
	return nil
}
