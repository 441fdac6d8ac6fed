package types

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"deltad/internal/sqlerr"
)

var testTypes = map[string]Type{
	"boolean": Of(Bool), "smallint": Of(SmallInt), "integer": Of(Int), "bigint": Of(BigInt), "real": Of(Real),
	"double precision": Of(Double), "numeric(5,2)": DecimalOf(5, 2), "bytea": Of(Binary), "date": Of(Date),
	"time": Of(Time), "timestamp": Of(Timestamp), "timestamptz": Of(TimestampTZ), "interval": Of(Interval),
	"uuid": Of(UUID), "json": Of(JSON), "jsonb": Of(JSONB), "integer[]": ArrayOf(Of(Int)), "text[]": ArrayOf(Of(Text)),
}

// fields prints the fields that hold a value.
func fields(v Value) string {
	switch kind := v.Type.Kind; {
	case v.Null:
		return "<null>"
	case v.Type.IsNested():
		elems := make([]string, len(v.Elems))
		for i, elem := range v.Elems {
			elems[i] = fields(elem)
		}
		return "[" + strings.Join(elems, "|") + "]"
	case v.Type.IsFloat():
		return strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity").Replace(fmt.Sprint(v.Float))
	case kind == Decimal:
		return v.Decimal.StringFixed(int32(v.Type.Scale))
	case kind == Binary:
		return hex.EncodeToString([]byte(v.Text))
	case kind == Interval:
		return fmt.Sprint(v.Months, v.Days, v.Int)
	case kind == Date && v.Int == InfiniteDate:
		return "infinity"
	case kind == Date && v.Int == -InfiniteDate:
		return "-infinity"
	case v.Type.IsString() || kind >= UUID:
		return v.Text
	}
	return strconv.FormatInt(v.Int, 10)
}

func outcome(text string, t Type, zone *time.Location) string {
	v, err := Parse(text, t, zone)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		return string(e.Code) + " " + e.Message
	}
	return fields(v)
}

// The file holds a type, a text, and the value or the error that PostgreSQL 15 gives for them.
func TestParseAgreesWithPostgres(t *testing.T) {
	data, err := os.ReadFile("testdata/postgres-input.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		c := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if got := outcome(c[1], testTypes[c[0]], nil); got != c[2] {
			t.Errorf("%s %q\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestParseBeyondPostgres(t *testing.T) {
	record := StructOf(Field{Name: "a", Type: Of(Int)}, Field{Name: "b", Type: ArrayOf(Of(Date))}, Field{Name: "c", Type: Of(Binary)})
	for _, c := range []struct {
		t          Type
		text, want string
	}{
		{Of(TinyInt), "128", `22003 value "128" is out of range for type tinyint`},
		{BareDecimal(), "-0.0120", "-0.0120"},
		{BareDecimal(), "1e38", "22003 numeric field overflow"},
		{BareDecimal(), "1e999999999999", "22003 numeric field overflow"},
		{BareDecimal(), "NaN", "0A000 the numeric value NaN is not supported"},
		{ArrayOf(BareDecimal()), "{10,0.25,NULL}", "[10.00|0.25|<null>]"},
		{ArrayOf(ArrayOf(Of(Int))), "{{1},{2,3}}", "[[1]|[2|3]]"},
		{ArrayOf(ArrayOf(Of(Int))), "[[1],null]", "[[1]|<null>]"},
		{record, `{"B": ["1970-01-02"], "c": "YWI="}`, "[<null>|[1]|6162]"},
		{record, `{"d": 1}`, `22P02 type struct<a:int,b:array<date>,c:binary> has no field "d"`},
		{record, `{"a": []}`, "22P02 cannot read a JSON array as type integer"},
		{MapOf(Of(Int), Of(Text)), `{"2": "x", "1": null}`, "[2|x|1|<null>]"},
		{MapOf(Of(Int), Of(Text)), `{"2": "x", "2": "y"}`, `22P02 duplicate map key "2"`},
	} {
		if got := outcome(c.text, c.t, nil); got != c.want {
			t.Errorf("%s %q\n got %s\nwant %s", c.t, c.text, got, c.want)
		}
	}
	if v, _ := Parse("012.50", BareDecimal(), nil); !v.Type.Equal(DecimalOf(4, 2)) {
		t.Errorf("012.50 has type %s", v.Type)
	}
	if got := outcome("1970-01-01 01:00", Of(TimestampTZ), time.FixedZone("", 3600)); got != "0" {
		t.Errorf("the session's zone gave %s", got)
	}
}

func TestLoadZone(t *testing.T) {
	for name, want := range map[string]string{
		"z": "UTC", "gmt": "GMT", "asia/KOLKATA": "Asia/Kolkata", "us/eastern": "US/Eastern", "etc/gmt+5": "Etc/GMT+5",
		"america/port-au-prince": "America/Port-au-Prince", "est5edt": "EST5EDT",
		"-8": "<-08>+08", "5.5": "<+05:30>-05:30", "GMT-05:30": "<+05:30>-05:30", "+05:30": "<-05:30>+05:30",
	} {
		if zone, err := LoadZone(name); err != nil || zone.String() != want {
			t.Errorf("%s: got %v, %v; want %s", name, zone, err, want)
		}
	}
	if zone, err := LoadSparkZone("+05:30"); err != nil || zone.String() != "<+05:30>-05:30" {
		t.Errorf("Spark's +05:30: got %v, %v", zone, err)
	}
	for _, name := range []string{"", "Local", "Mars/Base", "America", "99"} {
		if _, err := LoadZone(name); !sqlerr.Is(err, sqlerr.InvalidParameterValue) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"Jan 5 2024 10:11:12.5 pm +05:30 BC", "1-2 3 4:05 ago", "P1YT2H", `{a,"b"}`, `{"a":[1e2]}`, `\x61`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, to := range testTypes {
			if _, err := Parse(text, to, nil); err != nil {
				if _, ok := errors.AsType[*sqlerr.Error](err); !ok {
					t.Errorf("%s %q: %v has no SQLSTATE", to, text, err)
				}
			}
		}
	})
}
