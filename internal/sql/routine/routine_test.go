package routine

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
)

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	again := func(write, read func([]string) (string, bool, error), pattern string, value ...string) {
		text, _, err := write(append(value, pattern))
		require.NoError(t, err)
		back, _, err := read([]string{text, pattern})
		require.NoError(t, err)
		require.Equal(t, value[0], back, "%q by %q", text, pattern)
	}
	for range 500 {
		micros := itoa(time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() + r.Int64N(2000*365*microsPerDay))
		for _, pattern := range []string{"YYYYMMDDHH24MISSUS", "FMDay, FMDDth FMMonth YYYY HH12:MI:SS.US am", "IYYY-IW-ID SSSS.US", "J SSSS.FF6"} {
			again(WriteTime, ReadTime, pattern, micros, micros, "")
		}
		for _, pattern := range []string{"FM999,990.00", "S000000D99", "FM999999.00MI"} {
			again(WriteNumber, ReadNumber, pattern, decimal.New(r.Int64N(2e7)-1e7, -2).String())
		}
	}
}

func TestOddPatternsDoNotPanic(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pieces := append(append(strings.Fields(`" \ é % $ * ' - 1 12 [ ( s`), timeKeys...), numberKeys...)
	text := func() (s string) {
		for range r.IntN(6) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	for range 20_000 {
		pattern, value := text(), text()
		require.NotPanics(t, func() {
			_, _, _ = WriteTime([]string{"0", "0", "", pattern})
			_, _, _ = WriteSparkTime([]string{"0", "0", "", pattern})
			_, _, _ = WriteInterval([]string{"-14", "3", "-5", pattern})
			_, _, _ = ReadTime([]string{value, pattern})
			_, _, _ = WriteNumber([]string{"-12.5", pattern})
			_, _, _ = ReadNumber([]string{value, pattern})
			_, _, _ = Format([]string{pattern, "1", "a", "'a'"})
			_, _, _ = Printf([]string{pattern, "n1"})
			_, _, _ = Decode([]string{value, "escape"})
			_, _, _ = ReplaceMatches([]string{value, "1?", "g", pattern, "1", ""})
		}, "%q, %q", pattern, value)
	}
}
