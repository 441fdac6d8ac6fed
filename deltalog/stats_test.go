package deltalog

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
)

type statsInner struct {
	N *int64 `parquet:"n,optional"`
}

type statsRow struct {
	S    *statsInner `parquet:"s,optional"`
	Text *string     `parquet:"text,optional"`
	F    *float32    `parquet:"f,optional"`
	D    int64       `parquet:"d,decimal(2:18)"`
	Day  int32       `parquet:"day,date"`
	At   int64       `parquet:"at,timestamp(microsecond)"`
}

var legacy = &Protocol{MinReaderVersion: 1, MinWriterVersion: 2}

func statsTable(t *testing.T, p properties) *Snapshot {
	return view(t, legacy, definition(p, Field{Name: "s", Type: Type{Kind: Struct, Fields: []Field{column("n", Long)}}}, column("text", String),
		column("f", Float), Field{Name: "d", Type: Type{Kind: Decimal, Precision: 18, Scale: 2}}, column("day", Date), column("at", Timestamp), column("absent", Long)))
}

func statsOf(t *testing.T, s *Snapshot, rows []statsRow, groupSize int64) string {
	var out bytes.Buffer
	require.NoError(t, parquet.Write(&out, rows, parquet.MaxRowsPerRowGroup(groupSize)))
	stats, err := FileStats(bytes.NewReader(out.Bytes()), int64(out.Len()), s)
	require.NoError(t, err)
	return stats
}

func TestFileStats(t *testing.T) {
	long := strings.Repeat("é", 32)
	rows := []statsRow{
		{S: &statsInner{new(int64(math.MaxInt64))}, Text: new(long + "z"), F: new(float32(1.5)), D: -150, Day: -1, At: -1},
		{S: &statsInner{}, Text: new(long + "a"), D: 999999999999999999, Day: 31, At: 1001},
		{},
	}
	require.Equal(t, `{"numRecords":3,`+
		`"minValues":{"s":{"n":9223372036854775807},"text":"`+long+`","f":1.5,"d":-1.50,"day":"1969-12-31","at":"1969-12-31T23:59:59.999Z"},`+
		`"maxValues":{"s":{"n":9223372036854775807},"text":"`+long+"\U0010FFFF"+`","d":9999999999999999.99,"day":"1970-02-01","at":"1970-01-01T00:00:00.002Z"},`+
		`"nullCount":{"s":{"n":2},"text":1,"f":2,"d":0,"day":0,"at":0}}`, statsOf(t, statsTable(t, nil), rows, 1))
	for key, value := range (properties{"delta.dataSkippingNumIndexedCols": "1", "delta.dataSkippingStatsColumns": "`S`"}) {
		require.JSONEq(t, `{"numRecords":1,"minValues":{},"maxValues":{},"nullCount":{"s":{"n":1}}}`, statsOf(t, statsTable(t, properties{key: value}), rows[2:], 1))
	}
	_, err := FileStats(strings.NewReader("not Parquet"), 11, statsTable(t, nil))
	require.Error(t, err)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomStatsRow(random *rand.Rand) statsRow {
	integer := func() int64 { return pick[int64](random, 0, 0, 0, 1000, -1000, 1<<53, -1<<53) + random.Int64N(5) - 2 }
	row := statsRow{D: integer(), Day: int32(integer() % 1e6), At: integer()}
	row.S = pick(random, nil, &statsInner{}, &statsInner{new(integer())}, &statsInner{new(integer())})
	text := pick(random, "", strings.Repeat("a", 31), strings.Repeat("a", 300))
	for range random.IntN(4) {
		text += pick(random, "a", "b", "\x00", "\x7f", "\"", "é", "\uFFFD", "😀", "\U0010FFFF")
	}
	row.Text = pick(random, nil, &text, &text, &text)
	f := float32(pick(random, 0, 1.1, -1.1, 3, 1e-44, 1e30, math.NaN(), math.Inf(1), math.Inf(-1)))
	row.F = pick(random, nil, &f, &f, &f)
	return row
}

// randomPredicate returns a predicate, and its meaning written out independently.
func randomPredicate(random *rand.Rand, depth int, sample func() statsRow) (Predicate, func(statsRow) bool) {
	if depth > 0 && random.IntN(3) == 0 {
		p, holdsP := randomPredicate(random, depth-1, sample)
		q, holdsQ := randomPredicate(random, depth-1, sample)
		if random.IntN(2) == 0 {
			return And{p, q}, func(r statsRow) bool { return holdsP(r) && holdsQ(r) }
		}
		return Or{p, q}, func(r statsRow) bool { return holdsP(r) || holdsQ(r) }
	}
	name := pick(random, "s.n", "text", "f", "d", "day", "at")
	isNull := func(r statsRow) bool {
		return name == "s.n" && (r.S == nil || r.S.N == nil) || name == "text" && r.Text == nil || name == "f" && r.F == nil
	}
	c, path := sample(), strings.Split(name, ".")
	if isNull(c) && random.IntN(2) == 0 {
		return IsNull{path}, isNull
	} else if isNull(c) {
		return IsNotNull{path}, func(r statsRow) bool { return !isNull(r) }
	}
	var value Value
	var order func(r statsRow) int
	switch name {
	case "s.n":
		value, order = IntValue(*c.S.N), func(r statsRow) int { return cmp.Compare(*r.S.N, *c.S.N) }
	case "text":
		value, order = StringValue(*c.Text), func(r statsRow) int { return cmp.Compare(*r.Text, *c.Text) }
	case "f": // cmp puts NaN lowest, and SQL highest
		value, order = FloatValue(float64(*c.F)), func(r statsRow) int { return cmp.Compare(-*c.F, -*r.F) }
	case "d":
		value, order = DecimalValue(decimal.New(c.D, -2)), func(r statsRow) int { return cmp.Compare(r.D, c.D) }
	case "day":
		value, order = DateValue(int64(c.Day)), func(r statsRow) int { return cmp.Compare(r.Day, c.Day) }
	default:
		value, order = TimestampValue(c.At), func(r statsRow) int { return cmp.Compare(r.At, c.At) }
	}
	op := pick(random, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual)
	orders := map[Op][]int{Equal: {0}, NotEqual: {-1, 1}, Less: {-1}, LessOrEqual: {-1, 0}, Greater: {1}, GreaterOrEqual: {0, 1}}[op]
	return Compare{path, op, value}, func(r statsRow) bool { return !isNull(r) && slices.Contains(orders, order(r)) }
}

func TestSkippingKeepsEveryMatchingFile(t *testing.T) {
	s, skipped := statsTable(t, nil), 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := make([]statsRow, pick(random, 1, 1, 2, 3, 5, 70))
		for i := range rows {
			rows[i] = randomStatsRow(random)
		}
		f := &Add{Stats: statsOf(t, s, rows, pick[int64](random, 2, 100)), parsed: new(statsCache)}
		for range 100 {
			p, holds := randomPredicate(random, 2, func() statsRow { return pick(random, pick(random, rows...), randomStatsRow(random)) })
			if !s.Matcher(p)(f) {
				skipped++
				require.False(t, slices.ContainsFunc(rows, holds), "seed %d: %+v skipped %s", seed, p, f.Stats)
			}
		}
	}
	require.Greater(t, skipped, 3000)
}

func TestSkippingOnForeignFiles(t *testing.T) {
	c := []string{"C"}
	bounds := func(low, high string) *Add {
		return &Add{Stats: fmt.Sprintf(`{"numRecords":2,"minValues":{"col.1":%s},"maxValues":{"col.1":%s},"nullCount":{"col.1":0}}`, low, high)}
	}
	partition := func(value string) *Add { return &Add{PartitionValues: PartitionValues{"col.1": value}} }
	for i, test := range []struct {
		kind Kind
		file *Add
		p    Predicate
		want bool
	}{
		{Long, bounds("1", "5"), Compare{c, Greater, IntValue(5)}, false},
		{Long, bounds("1", "5"), Compare{c, Greater, DecimalValue(decimal.New(45, -1))}, true},
		{Long, bounds("1", "5"), In{c, []Value{IntValue(0), IntValue(6)}}, false},
		{Long, bounds("1", "5"), In{c, []Value{IntValue(0), IntValue(5)}}, true},
		{Long, bounds("1", "5"), Compare{c, Equal, StringValue("9")}, true},
		{Long, bounds("1", "5"), Or{IsNull{c}, nil}, true},
		{Long, bounds("1", "5"), And{IsNull{c}, nil}, false},
		{Long, bounds("1", "5"), IsNull{[]string{"unknown"}}, true},
		{Long, bounds("null", "null"), Compare{c, Equal, IntValue(9)}, true},
		{Long, &Add{Stats: `{"maxValues":{"col.1":1`}, Compare{c, Equal, IntValue(12)}, true},
		{String, bounds("null", "null"), Compare{c, Equal, StringValue("z")}, true},
		{String, bounds(`"a"`, `"ab"`), Compare{c, Equal, StringValue("abc")}, true},
		{String, bounds(`"a"`, `"ab\ufffd"`), Compare{c, Equal, StringValue("ab😀")}, true},
		{String, bounds(`"a"`, `"ab"`), Compare{c, GreaterOrEqual, StringValue("ac")}, false},
		{Double, bounds("1", "2"), Compare{c, Greater, FloatValue(9)}, true},
		{Double, bounds("1", "2"), Compare{c, Less, IntValue(0)}, false},
		{Double, bounds("1.3", "2"), Compare{c, Equal, FloatValue(float64(float32(1.3)))}, true},
		{Decimal, bounds("0", "1.2345678901234567e19"), Compare{c, Equal, DecimalValue(decimal.RequireFromString("12345678901234567890"))}, true},
		{Timestamp, bounds(`"1970-01-01T01:00:00.000+01:00"`, `"1970-01-01T00:00:00.001Z"`), Compare{c, Equal, TimestampValue(1999)}, true},
		{Timestamp, bounds(`"1970-01-01T01:00:00.000+01:00"`, `"1970-01-01T00:00:00.001Z"`), Compare{c, Greater, TimestampValue(2000)}, false},
		{TimestampNTZ, bounds(`"1970-01-02"`, `"1970-01-03"`), Compare{c, Less, TimestampValue(1)}, false},
		{Integer, partition("10"), Compare{c, Less, IntValue(9)}, false},
		{Integer, partition("10"), Compare{c, NotEqual, IntValue(10)}, false},
		{Integer, partition(""), Compare{c, NotEqual, IntValue(10)}, false},
		{String, partition(""), IsNull{c}, true},
		{String, partition("a"), Compare{c, Equal, StringValue("ab")}, false},
		{Boolean, partition("true"), Compare{c, Equal, BoolValue(false)}, false},
		{Double, partition("NaN"), Compare{c, Greater, FloatValue(1)}, true},
		{Date, partition("1969-12-31"), Compare{c, NotEqual, DateValue(-1)}, false},
		{Timestamp, partition("1970-01-01 00:00:01.000002"), Compare{c, NotEqual, TimestampValue(1000002)}, false},
	} {
		f := Field{Name: "c", Type: Type{Kind: test.kind, Precision: 38}}
		f.SetText(keyPhysicalName, "col.1")
		m := definition(properties{"delta.columnMapping.mode": "name"}, f)
		if test.file.PartitionValues != nil {
			m.PartitionColumns = []string{"c"}
		}
		require.Equal(t, test.want, view(t, &Protocol{MinReaderVersion: 2, MinWriterVersion: 5}, m).Matcher(test.p)(test.file), "case %d", i)
	}
}
