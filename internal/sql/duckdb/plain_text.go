package duckdb

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// The kernels of Stored: the engine's own casts to text, and of an integer to a larger one.
var (
	asText = &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) (ok bool) {
		out.Text, ok = PlainText(args[0])
		return ok
	}}
	widened = &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		out.Int = args[0].Int
		return true
	}}
)

// PlainText returns what the engine's own cast to text gives for a value that is not NULL, or false if only it can tell.
func PlainText(v *types.Value) (string, bool) {
	moment := func(t time.Time, layout string) (string, bool) {
		return t.UTC().Format(layout), t.UTC().Year() >= 1 && t.UTC().Year() <= 9999
	}
	switch t := v.Type; t.Kind {
	case types.Text, types.Varchar, types.Char, types.UUID, types.JSON, types.JSONB, types.Enumerated, types.Citext:
		return v.Text, true
	case types.Bool:
		return strconv.FormatBool(v.Int != 0), true
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt:
		return strconv.FormatInt(v.Int, 10), true
	case types.Decimal:
		return v.Decimal.StringFixed(int32(t.Scale)), t.Precision > t.Scale
	case types.Date:
		return moment(time.Unix(v.Int*types.SecondsPerDay, 0), time.DateOnly)
	case types.Timestamp:
		return moment(time.UnixMicro(v.Int), "2006-01-02 15:04:05.999999")
	case types.TimestampTZ:
		return moment(time.UnixMicro(v.Int), "2006-01-02 15:04:05.999999-07")
	case types.Time:
		return clockText(v.Int), true
	case types.Interval:
		return intervalText(v), v.Int > -types.InfiniteTimestamp
	default:
		return "", false
	}
}

func clockText(micros int64) string {
	sign := ""
	if micros < 0 {
		sign, micros = "-", -micros
	}
	text := fmt.Sprintf("%s%02d:%02d:%02d.%06d", sign, micros/3600e6, micros/60e6%60, micros/1e6%60, micros%1e6)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func intervalText(v *types.Value) string {
	var parts []string
	for i, n := range []int32{v.Months / 12, v.Months % 12, v.Days} {
		part := strconv.Itoa(int(n)) + [...]string{" year", " month", " day"}[i]
		if n == 1 || n == -1 {
			parts = append(parts, part)
		} else if n != 0 {
			parts = append(parts, part+"s")
		}
	}
	if v.Int != 0 || parts == nil {
		parts = append(parts, clockText(v.Int))
	}
	return strings.Join(parts, " ")
}
