package load

import (
	"time"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// setPlain stores a value that is spelled in the commonest way, several times faster than types.Parse reads it.
// It reports false for anything else, valid or not.
func setPlain(chunk *engine.Chunk, column, row int, text string, t *types.Type) bool {
	if t.Kind == types.Text || t.Kind == types.Varchar && (t.Length == 0 || len(text) <= t.Length) {
		for i := range len(text) {
			if text[i] == 0 || text[i] > 127 {
				return false
			}
		}
		chunk.SetText(column, row, text)
		return true
	}
	n, ok := plainValue(text, t)
	if ok {
		chunk.SetInt(column, row, n)
	}
	return ok
}

// maxDigits is how many digits always fit in 64 bits.
const maxDigits = 18

// plainValue returns an integer, a decimal without its scale, or a date.
func plainValue(text string, t *types.Type) (int64, bool) {
	switch t.Kind {
	case types.SmallInt:
		return plainNumber(text, 4, 0)
	case types.Int:
		return plainNumber(text, 9, 0)
	case types.BigInt:
		return plainNumber(text, maxDigits, 0)
	case types.Decimal:
		return plainNumber(text, min(t.Precision, maxDigits)-t.Scale, t.Scale)
	case types.Date:
		const secondsPerDay = 86400
		day, err := time.Parse(time.DateOnly, text)
		return day.Unix() / secondsPerDay, err == nil && day.Year() > 0
	default:
		return 0, false
	}
}

// plainNumber reads at most so many digits before and after the point.
func plainNumber(text string, whole, scale int) (n int64, ok bool) {
	sign := int64(1)
	if text != "" && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	room, pointed := whole, false
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9' && room > 0:
			n, room = n*10+int64(c-'0'), room-1
		case c == '.' && !pointed && i > 0 && scale > 0:
			room, pointed = scale, true
		default:
			return 0, false
		}
	}
	if pointed {
		scale = room
	}
	for range scale {
		n *= 10
	}
	return sign * n, text != ""
}
