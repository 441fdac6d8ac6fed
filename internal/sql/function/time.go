package function

import (
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func timeFunctions() []*entry {
	var list []*entry
	for _, f := range []struct{ names, duckdb, doc string }{
		{"year", same, "The year."}, {"quarter", same, "The quarter, from 1."}, {"month", same, "The month, from 1."},
		{"day dayofmonth", same, "The day of the month."}, {"dayofyear", same, "The day of the year."},
		{"dayofweek", "dayofweek($1) + 1", "1 for Sunday to 7."}, {"weekday", "isodow($1) - 1", "0 for Monday to 6."},
		{"weekofyear", same, "The ISO week."},
	} {
		list = append(list, fn(f.names, "date -> int", f.duckdb, same, f.doc).computedBy(eval.TimeField(strings.Fields(f.names)[0])))
	}
	for _, name := range []string{"hour", "minute", "second"} {
		list = append(list, fn(name, "timestamp -> int", same, same, "The "+name+".").computedBy(eval.TimeField(name)))
	}
	doc := "A field, such as year, dow or epoch; also EXTRACT(field FROM x). In Spark's dialect whole fields are int."
	for _, t := range []string{"timestamp", "timestamptz", "date", "time", "interval"} {
		list = append(list,
			fn("extract", "text, "+t+" -> numeric", "", same, doc).with(anyUnit(0, extract)),
			fn("date_part datepart", "text, "+t+" -> double", "", same, "").with(anyUnit(0, extract)))
		doc = ""
	}
	return append(list,
		fn("date_trunc", "text, timestamptz -> timestamptz", "", same, "Cuts to the start of a unit, such as month or hour.").with(anyUnit(0, truncate)),
		fn("date_trunc", "text, date -> timestamptz", "", same, "").with(anyUnit(0, truncateAsInstant)),
		fn("date_trunc", "text, timestamp -> timestamp", "", "CAST(date_trunc($1, $2) AS TIMESTAMP_NTZ)", "").postgres().with(anyUnit(0, truncate)),
		fn("date_trunc", "text, interval -> interval", "", "", "").with(anyUnit(0, truncateInterval)),
		fn("date_trunc", "text, timestamptz, text -> timestamptz", "", "", "The same by the calendar of a zone.").with(truncateInZone),
		fn("trunc", "date, text -> date", "", same, "Cuts a date to the start of its year, quarter, month or week.").with(anyUnit(1, truncateDate)),
		fn("date_add dateadd", "date, int -> date", "$1 + $2", same, "So many days later.").computedBy(eval.Shift("+", nil)),
		fn("date_sub", "date, int -> date", "$1 - $2", same, "So many days earlier.").computedBy(eval.Shift("-", nil)),
		fn("datediff date_diff", "date, date -> int", "$1 - $2", same, "Days from the second date to the first."),
		fn("timestampadd dateadd date_add", "text, bigint, timestamptz -> timestamptz", "", same, "So many of a unit later.").with(anyUnit(0, addUnits)),
		fn("timestampdiff datediff date_diff", "text, timestamp, timestamp -> bigint", "", same, "Whole units from the first time to the second.").with(anyUnit(0, countUnits)),
		fn("add_months", "date, int -> date", "$1 + to_months($2)", same, "So many months later."),
		fn("months_between", "timestamp, timestamp -> double", "round("+monthsBetween+", 8)", same, "Months from the second time to the first."),
		fn("last_day", "date -> date", same, same, "The last day of the month."),
		fn("age", "timestamp, timestamp -> interval", same, "", "Time between, in years, months and days.").with(finiteTimes),
		fn("isfinite", "timestamp -> bool", same, "", "Whether a time is not infinity.").inQuery("if($1 IS NULL, NULL, true)"),
		fn("make_date", "int, int, int -> date", same, same, "A date from year, month and day.").named("year month day").with(fromYear),
		fn("make_time", "int, int, double -> time", same, "", "A time from hour, minute and second."),
		fn("make_timestamp", "int, int, int, int, int, double -> timestamp", same, "", "A timestamp from its fields.").postgres().inQuery("make_timestamp_ntz($*)").with(fromYear),
		fn("make_interval", "int=0, int=0, int=0, int=0, int=0, int=0, double=0 -> interval",
			"to_months($1 * 12 + $2) + to_days($3 * 7 + $4) + to_hours($5) + to_minutes($6) + to_microseconds(CAST($7 * 1000000 AS BIGINT))", same,
			"An interval of years, months, weeks, days, hours, minutes and seconds.").named("years months weeks days hours mins secs"),
		fn("timezone", "text, timestamptz -> timestamp", "", "", "AT TIME ZONE: the wall clock of a zone at an instant.").with(atPostgresZone),
		fn("timezone", "text, date -> timestamp", "", "", "").with(atPostgresZone),
		fn("timezone", "text, timestamp -> timestamptz", "", "", "The instant of a wall clock in a zone.").with(atPostgresZone),
		fn("to_timestamp timestamp_seconds", "double -> timestamptz", fromSeconds, "timestamp_seconds($1)", "The instant so many seconds after 1970.").
			inQuery("timestamp_micros(CAST(rint($1 * 1000000) AS BIGINT))"),
		fn("timestamp_millis", "bigint -> timestamptz", "make_timestamptz($1 * 1000)", same, "The instant so many milliseconds after 1970."),
		fn("timestamp_micros", "bigint -> timestamptz", "make_timestamptz($1)", same, "The instant so many microseconds after 1970."),
		fn("unix_timestamp to_unix_timestamp", "timestamptz -> bigint", "epoch_us($1) // 1000000", same, "Seconds since 1970, rounded towards zero."),
		fn("unix_seconds", "timestamptz -> bigint", floorDivide("epoch_us($1)", "1000000"), same, "Seconds since 1970, rounded down."),
		fn("unix_millis", "timestamptz -> bigint", floorDivide("epoch_us($1)", "1000"), same, "Milliseconds since 1970."),
		fn("unix_micros", "timestamptz -> bigint", "epoch_us($1)", same, "Microseconds since 1970."),
		fn("unix_date", "date -> int", "$1 - DATE '1970-01-01'", same, "Days since 1970."),
	)
}

var fromSeconds = guard("isinf($1)", "CAST(CAST($1 AS VARCHAR) || 'inity' AS TIMESTAMPTZ)", "make_timestamptz(CAST($1 * 1000000 AS BIGINT))")

const monthsBetween = "(year($1) - year($2)) * 12 + month($1) - month($2) + CASE WHEN day($1) = day($2) OR " +
	"CAST($1 AS DATE) = last_day($1) AND CAST($2 AS DATE) = last_day($2) THEN 0 " +
	"ELSE ((day($1) - day($2)) * 86400 + floor(epoch(CAST($1 AS TIME))) - floor(epoch(CAST($2 AS TIME)))) / CAST(2678400 AS DOUBLE) END"

func floorDivide(x, y string) string {
	return x + " // " + y + " - CAST(" + x + " % " + y + " < 0 AS INTEGER)"
}

// inZone is the rule of a template that yields a wall clock where the result is an instant.
func inZone(c *call) error {
	c.DuckDB = duckdb.Instant(c.DuckDB, c.zone())
	return nil
}

// unit is a field of a time, or a unit to cut to or count in.
type unit struct {
	names string // the first is the engine's
	// field is a template for the field where the engine has no function of its name; spark is Spark's, if it has one.
	field, spark string
	scale        int
	clock        bool // a part of the time of day
	length       types.Value
}

const microsPerSecond = 1_000_000

var units = []unit{
	{names: "millennium millennia"},
	{names: "century centuries"},
	{names: "decade decades"},
	{names: "year years y yr yrs yyyy yy", spark: "year($2)", length: types.Value{Months: 12}},
	{names: "isoyear yearofweek", spark: "extract(YEAROFWEEK FROM $2)"},
	{names: "quarter qtr", spark: "quarter($2)", length: types.Value{Months: 3}},
	{names: "month months mon mons mm", spark: "month($2)", length: types.Value{Months: 1}},
	{names: "week weeks w", spark: "weekofyear($2)", length: types.Value{Days: 7}},
	{names: "day days d dd", spark: "day($2)", length: types.Value{Days: 1}},
	{names: "dayofweek dow", spark: "dayofweek($2) - 1"},
	{names: "isodow dow_iso dayofweek_iso", spark: "weekday($2) + 1"},
	{names: "dayofyear doy", spark: "dayofyear($2)"},
	{names: "hour hours h hr hrs", spark: "hour($2)", clock: true, length: types.Value{Int: 3600 * microsPerSecond}},
	{names: "minute minutes m min mins", spark: "minute($2)", clock: true, length: types.Value{Int: 60 * microsPerSecond}},
	{
		names: "second seconds s sec secs", field: "microsecond($2) * 0.000001", spark: "extract(SECOND FROM $2)", scale: 6, clock: true,
		length: types.Value{Int: microsPerSecond},
	},
	{names: "millisecond milliseconds ms msec", field: "microsecond($2) * 0.001", scale: 3, clock: true, length: types.Value{Int: 1000}},
	{names: "microsecond microseconds us usec", clock: true, length: types.Value{Int: 1}},
	{names: "epoch", field: "epoch_us($2) * 0.000001", spark: "unix_micros(CAST($2 AS TIMESTAMP)) * 0.000001", scale: 6},
	{names: "timezone"},
	{names: "timezone_hour"},
	{names: "timezone_minute"},
	{names: "julian", field: "CAST($2 AS DATE) - DATE '1970-01-01' + 2440588"},
}

func (u unit) name() string { return strings.Fields(u.names)[0] }

// IsUnit reports whether a word names a unit of time.
func IsUnit(word string) bool { _, ok := unitNamed(word); return ok }

func unitNamed(word string) (unit, bool) {
	i := slices.IndexFunc(units, func(u unit) bool { return slices.Contains(strings.Fields(u.names), strings.ToLower(word)) })
	return units[max(i, 0)], i >= 0
}

// unit reads argument i as a unit that passes the test.
func (c *call) unit(i int, usable func(unit) bool) (unit, error) {
	word, err := c.text(i, "day")
	if err != nil {
		return unit{}, err
	}
	u, ok := unitNamed(word)
	if !ok {
		return u, invalid(`unit "%s" not recognized`, word)
	}
	if _, given := c.known(i); given && !usable(u) {
		return u, sqlerr.New(sqlerr.FeatureNotSupported, `unit "%s" not supported for type %s`, word, c.arg(len(c.Args)-1).Name())
	}
	return u, nil
}

func (u unit) hasLength() bool {
	return u.length.Months != 0 || u.length.Days != 0 || u.length.Int != 0
}

func (u unit) ofZone() bool { return strings.HasPrefix(u.names, "timezone") }

func (u unit) ofYears() bool {
	return slices.Contains([]string{"millennium", "century", "decade"}, u.name())
}

func extract(c *call) error {
	kind := c.arg(1).Kind
	u, err := c.unit(0, func(u unit) bool {
		return u.name() == "epoch" || (kind != types.Time || u.clock) && (kind != types.Interval || u.hasLength() && u.name() != "week" || u.ofYears()) &&
			(!u.ofZone() || kind == types.TimestampTZ) &&
			(kind != types.Date || !u.clock || c.Name != "extract" || c.spark())
	})
	if err != nil {
		return err
	}
	c.DuckDB, c.Spark = u.field, u.spark
	if u.field == "" {
		c.DuckDB = u.name() + "($2)"
	}
	switch name := u.name(); {
	case u.ofZone():
		c.DuckDB = "(epoch_us(" + duckdb.WallClock("$2", c.zone()) + ") - epoch_us($2)) // " +
			map[string]string{"timezone": "1000000", "timezone_hour": "3600000000", "timezone_minute": "60000000 % 60"}[name]
	case name == "epoch" && kind == types.Interval:
		c.DuckDB = of("(year($1) * 31557600 + month($1) * 2592000 + day($1) * 86400) + "+intervalMicros+" * 0.000001", "$2")
	case name == "epoch" && kind == types.Date:
		u.scale = 0
	case name == "julian" && kind != types.Date:
		u.scale = longScale
		c.DuckDB = long("/", "CAST(epoch_us($2) AS HUGEINT) + 2440588 * 86400000000", "86400000000", 0, 0, u.scale)
	case name == "dayofweek" && c.spark():
		c.DuckDB, c.Spark = "dayofweek($2) + 1", "dayofweek($2)"
	}
	if kind == types.TimestampTZ && u.name() != "epoch" && !u.ofZone() {
		c.Args[1], err = c.env.Implicit(c.Args[1], types.Of(types.Timestamp))
	}
	switch {
	case kind == types.Interval || kind == types.Time:
		c.Spark = ""
	case c.spark() && u.name() != "epoch":
	case c.Spark != "" && c.Name == "extract":
		c.Spark = "CAST(" + c.Spark + " AS " + strings.ToUpper(types.DecimalOf(13+u.scale, u.scale).Spark()) + ")"
	case c.Spark != "":
		c.Spark = "CAST(" + c.Spark + " AS DOUBLE)"
	}
	switch {
	case c.spark() && u.scale == 0 && u.name() != "epoch":
		c.Result = types.Of(types.Int)
	case c.spark() && u.name() == "second":
		c.Result = types.DecimalOf(8, 6)
	case c.Name == "extract":
		c.Result = types.DecimalOf(13+u.scale, u.scale)
	}
	if kind == types.Interval && u.name() == "epoch" && c.Result.Kind == types.Decimal {
		c.Result = types.DecimalOf(24, 6)
	}
	c.acrossEras(u)
	c.Implement(eval.TimeField(u.name()))
	return err
}

// startOf cuts the wall clock x.
func startOf(u unit, x string) string {
	if u.ofYears() {
		return startOfYears(u, x)
	}
	return "CAST(date_trunc('" + u.name() + "', " + x + ") AS TIMESTAMP)"
}

func truncate(c *call) error {
	u, err := c.unit(0, func(u unit) bool {
		return u.hasLength() || u.ofYears()
	})
	if err != nil {
		return err
	}
	if c.spellForSpark(0, u); !u.hasLength() {
		c.Spark = ""
	}
	if c.arg(1).Kind == types.Timestamp {
		c.DuckDB = startOf(u, "$2")
		return nil
	}
	zone := c.zone()
	wall, sparkWall := duckdb.WallClock("$2", zone), "CAST("+spark.WallClock("$2", zone)+" AS TIMESTAMP)"
	onSpark := "date_trunc('" + u.name() + "', " + sparkWall + ")"
	if _, fixed := types.FixedOffset(zone); u.clock && !fixed { // keeps the offset, which tells the two passes of a repeated hour apart
		onSpark = "$2 - (" + sparkWall + " - " + onSpark + ")"
		c.DuckDB = guard("isinf($2)", "$2", "make_timestamptz(epoch_us($2) - epoch_us("+wall+") + epoch_us("+startOf(u, wall)+"))")
	} else {
		c.DuckDB, onSpark = duckdb.Instant(startOf(u, wall), zone), spark.Instant(onSpark, zone)
	}
	if u.hasLength() {
		c.sparkInZone(onSpark)
	}
	return nil
}

func truncateAsInstant(c *call) (err error) {
	if c.Args[1], err = c.env.Implicit(c.Args[1], types.Of(types.TimestampTZ)); err != nil {
		return err
	}
	return truncate(c)
}

func truncateDate(c *call) error {
	u, err := c.unit(1, func(u unit) bool { return u.hasLength() && !u.clock })
	if err != nil {
		return err
	}
	if c.spellForSpark(1, u); u.name() == "day" { // for which Spark's gives NULL
		c.Spark = "$1"
	}
	c.DuckDB = startOf(u, "$1")
	return nil
}

// spellForSpark replaces a spelling of the unit in argument i at which Spark would cut every time to NULL.
func (c *call) spellForSpark(i int, u unit) {
	if word, known := c.known(i); known && !slices.Contains([]string{u.name(), "yyyy", "yy", "mon", "mm", "dd"}, strings.ToLower(word.Text)) {
		c.Args[i] = textConst(u.name())
	}
}

func addUnits(c *call) error {
	if word, known := c.known(0); known && strings.EqualFold(word.Text, "dayofyear") {
		c.Args[0] = textConst("day")
	}
	u, err := c.unit(0, unit.hasLength)
	if err != nil {
		return err
	}
	u.length.Type = types.Of(types.Interval)
	step := &plan.Call{Name: "*", Args: []plan.Expr{constOf(u.length), c.Args[1]}, Result: u.length.Type, DuckDB: "$1 * $2", Spark: "$1 * $2"}
	if u.length.Int != 0 { // the engine multiplies an interval by no more than an int
		step.DuckDB = "to_microseconds(CAST($2 AS BIGINT) * " + strconv.FormatInt(u.length.Int, 10) + ")"
	}
	return c.becomes("+", c.Args[2], step)
}

func countUnits(c *call) error {
	u, err := c.unit(0, unit.hasLength)
	if err == nil {
		c.DuckDB, c.Spark = "date_sub('"+u.name()+"', $2, $3)", "timestampdiff("+strings.ToUpper(u.name())+", $2, $3)"
	}
	if u.length.Months != 0 { // a month is whole only on the same day of the next, even where that has no such day
		const clock = "CASE WHEN CAST($3 AS DATE) > $2 AND CAST($3 AS TIME) < CAST($2 AS TIME) THEN -1 " +
			"WHEN CAST($3 AS DATE) < CAST($2 AS DATE) AND CAST($3 AS TIME) > CAST($2 AS TIME) THEN 1 ELSE 0 END"
		const packed = "((year($1) * 12 + month($1)) * 32 + day($1))"
		c.DuckDB = "(" + of(packed, "(CAST($3 AS DATE) + "+clock+")") + " - " + of(packed, "$2") + ") // " + strconv.Itoa(32*int(u.length.Months))
	}
	return err
}
