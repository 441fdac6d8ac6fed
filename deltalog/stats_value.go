package deltalog

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/shopspring/decimal"
)

const (
	secondsPerDay = 86400
	// The years 1 to 9999, outside which engines disagree on how to write a date.
	firstDay, lastDay = -719162, 2932896
	julianDayOfEpoch  = 2440588
	// maxExponent keeps a hostile number in the log from costing much to compare.
	maxExponent = 100
)

// valueKind returns the kind of Value that a column's values have.
func (k Kind) valueKind() Kind {
	switch k {
	case Byte, Short, Integer:
		return Long
	case Float:
		return Double
	case TimestampNTZ:
		return Timestamp
	default:
		return k
	}
}

// parquetValue returns an unknown Value for a type that statistics do not cover.
func parquetValue(t parquet.Type, v parquet.Value) Value {
	integer := valueNumber(v)
	switch l := logicalType(t).(type) {
	case *format.StringType:
		return StringValue(string(v.ByteArray()))
	case *format.DateType:
		return DateValue(integer)
	case *format.DecimalType:
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			return DecimalValue(decimal.New(integer, -l.Scale))
		}
		return DecimalValue(decimal.NewFromBigInt(twosComplement(v.ByteArray()), -l.Scale))
	case *format.TimestampType:
		return timestampInUnit(integer, l.Unit.Value.Duration())
	case *format.IntType:
		if l.IsSigned {
			return IntValue(integer)
		}
	case nil:
		return physicalValue(v, integer)
	}
	return Value{}
}

func physicalValue(v parquet.Value, integer int64) Value {
	switch v.Kind() {
	case parquet.Boolean:
		return BoolValue(v.Boolean())
	case parquet.Int32, parquet.Int64:
		return IntValue(integer)
	case parquet.Float:
		return FloatValue(float64(v.Float()))
	case parquet.Double:
		return FloatValue(v.Double())
	case parquet.Int96:
		words := v.Int96()
		if days := int64(words[2]) - julianDayOfEpoch; days >= firstDay && days <= lastDay {
			return TimestampValue(days*secondsPerDay*1e6 + (int64(words[1])<<32|int64(words[0]))/1e3)
		}
	default:
	}
	return Value{}
}

func timestampInUnit(count int64, unit time.Duration) Value {
	switch {
	case unit == time.Microsecond:
		return TimestampValue(count)
	case unit == time.Nanosecond:
		return TimestampValue(time.Unix(0, count).UnixMicro())
	case count > math.MinInt64/1000 && count < math.MaxInt64/1000:
		return TimestampValue(count * 1000)
	default:
		return Value{}
	}
}

func isLocalTime(t parquet.Type) bool {
	timestamp, ok := logicalType(t).(*format.TimestampType)
	return ok && !timestamp.IsAdjustedToUTC
}

func twosComplement(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// statsJSON writes a bound as statistics hold it. Timestamps keep milliseconds only, so they are rounded outwards.
func (v Value) statsJSON(upper, localTime bool) (string, bool) {
	switch v.kind {
	case Long:
		return strconv.FormatInt(v.i, 10), true
	case Boolean:
		return strconv.FormatBool(v.i != 0), true
	case Double:
		return strconv.FormatFloat(v.f, 'g', -1, 64), !math.IsNaN(v.f) && !math.IsInf(v.f, 0)
	case Decimal:
		return v.d.StringFixed(max(0, -v.d.Exponent())), true
	case String:
		text, err := marshal(v.s)
		return string(text), err == nil && utf8.ValidString(v.s)
	case Date:
		return time.Unix(v.i*secondsPerDay, 0).UTC().Format(`"2006-01-02"`), v.i >= firstDay && v.i <= lastDay
	case Timestamp:
		t, layout := time.UnixMicro(v.i).UTC(), `"2006-01-02T15:04:05.000Z"`
		if upper {
			t = t.Add(time.Millisecond - time.Microsecond)
		}
		if localTime {
			layout = `"2006-01-02T15:04:05.000"`
		}
		return t.Format(layout), t.Year() >= 1 && t.Year() <= 9999
	default:
		return "", false
	}
}

// parseValue reads a partition value or a bound as a value of a column. It returns an unknown Value if it cannot.
func parseValue(kind Kind, text string) Value {
	switch kind.valueKind() {
	case String:
		return StringValue(text)
	case Long:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return IntValue(n)
		}
	case Double:
		if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return FloatValue(f)
		}
	case Decimal:
		if d, err := decimal.NewFromString(text); err == nil && d.Exponent() > -maxExponent && d.Exponent() < maxExponent {
			return DecimalValue(d)
		}
	case Boolean:
		if text == "true" || text == "false" {
			return BoolValue(text == "true")
		}
	case Date:
		if t, err := time.Parse(time.DateOnly, text); err == nil {
			return DateValue(t.Unix() / secondsPerDay)
		}
	case Timestamp:
		// Text without a zone is taken as UTC. A bare date comes from a column that was widened.
		text = strings.Replace(text, " ", "T", 1)
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
			if t, err := time.Parse(layout, text); err == nil {
				return TimestampValue(t.UnixMicro())
			}
		}
	default:
	}
	return Value{}
}
