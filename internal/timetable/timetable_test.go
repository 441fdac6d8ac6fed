package timetable

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func series(t *testing.T, table Timetable, from string) string {
	const layout = "2006-01-02 15:04:05"
	at, err := time.Parse(layout, from)
	require.NoError(t, err)
	var due []string
	for at = table.Next(at); !at.IsZero() && len(due) < 2; at = table.Next(at) {
		due = append(due, at.UTC().Format(layout))
	}
	return strings.Join(due, ", ")
}

// May 1st, 2026 is a Friday.
func TestCron(t *testing.T) {
	for text, want := range map[string]string{
		"*/20 * * * *":  "2026-05-01 00:20:00, 2026-05-01 00:40:00",
		"30 3 * * 6":    "2026-05-02 03:30:00, 2026-05-09 03:30:00",
		"0 0 * * 7":     "2026-05-03 00:00:00, 2026-05-10 00:00:00",
		"0 0 5 * mon":   "2026-05-04 00:00:00, 2026-05-05 00:00:00",
		"0 12 $ * *":    "2026-05-31 12:00:00, 2026-06-30 12:00:00",
		"0 0 29 2 *":    "2028-02-29 00:00:00, 2032-02-29 00:00:00",
		"0 0 30 2 *":    "",
		"@monthly":      "2026-06-01 00:00:00, 2026-07-01 00:00:00",
		"7 seconds":     "2026-05-01 00:00:03, 2026-05-01 00:00:10",
		"1,5-6 0 * * *": "2026-05-01 00:01:00, 2026-05-01 00:05:00",
	} {
		table, err := Cron(text, time.Date(2026, 4, 30, 23, 59, 56, 0, time.UTC))
		require.NoError(t, err, text)
		assert.Equal(t, want, series(t, table, "2026-05-01 00:00:00"), text)
	}
	for _, text := range []string{"", "0 seconds", "60 seconds", "* * * *", "* 24 * * *", "*/0 * * * *", "1, * * * *", "* * ? * *", "* * * * 8"} {
		_, err := Cron(text, time.Time{})
		assert.Error(t, err, text)
	}
}

func TestQuartz(t *testing.T) {
	for text, want := range map[string]string{
		"5/20 * * * * ?":     "2026-05-01 00:00:05, 2026-05-01 00:00:25",
		"0 0 9 ? * 1":        "2026-05-03 09:00:00, 2026-05-10 09:00:00",
		"0 0 9 ? * SAT-SUN":  "2026-05-02 09:00:00, 2026-05-03 09:00:00",
		"0 0 9 ? * 6#3":      "2026-05-15 09:00:00, 2026-06-19 09:00:00",
		"0 0 9 ? * 6L":       "2026-05-29 09:00:00, 2026-06-26 09:00:00",
		"0 0 9 L-2 * ?":      "2026-05-29 09:00:00, 2026-06-28 09:00:00",
		"0 0 9 LW * ?":       "2026-05-29 09:00:00, 2026-06-30 09:00:00",
		"0 0 9 1W AUG,NOV ?": "2026-08-03 09:00:00, 2026-11-02 09:00:00",
		"0 0 9 1 1 ? 2030":   "2030-01-01 09:00:00",
	} {
		table, err := Quartz(text, time.UTC)
		require.NoError(t, err, text)
		assert.Equal(t, want, series(t, table, "2026-05-01 00:00:00"), text)
	}
	for _, text := range []string{"0 0 * * *", "0 0 0 * * *", "0 0 0 ? * ?", "0 0 0 ? * 0", "0 0 0 ? * 2#6", "0 0 0 1,2W * ?", "0 0 0 ? * 1-2L"} {
		_, err := Quartz(text, time.UTC)
		assert.Error(t, err, text)
	}
}

// Berlin's clocks skip from 2:00 to 3:00 on March 29th, 2026, and go back from 3:00 to 2:00 on October 25th.
func TestClockChanges(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for _, c := range [][3]string{
		{"0 30 2 * * ?", "2026-03-28 00:00:00", "2026-03-28 01:30:00, 2026-03-30 00:30:00"},
		{"0 30 2 * * ?", "2026-10-25 00:00:00", "2026-10-25 00:30:00, 2026-10-26 01:30:00"},
		{"0 30 * * * ?", "2026-10-25 00:00:00", "2026-10-25 00:30:00, 2026-10-25 01:30:00"},
	} {
		table, err := Quartz(c[0], berlin)
		require.NoError(t, err)
		assert.Equal(t, c[2], series(t, table, c[1]), c[0])
	}
}
