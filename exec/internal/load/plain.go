package load

import (
	"strings"
	"time"
	"unicode/utf8"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// setPlain stores a value that is spelled in the commonest way, several times faster than types.Parse reads it.
// It reports false for anything else, valid or not.
func setPlain(chunk *engine.Chunk, column, row int, text string, t *types.Type) bool {
	p, ok := readPlain(text, t)
	if ok {
		p.set(chunk, column, row)
	}
	return ok
}

// plain is a value that setPlain would store.
type plain struct {
	text   string
	n      int64
	isText bool
}

func readPlain(text string, t *types.Type) (plain, bool) {
	if t.Kind == types.Text || t.Kind == types.Varchar && (t.Length == 0 || len(text) <= t.Length) {
		return plain{text: text, isText: true}, utf8.ValidString(text) && strings.IndexByte(text, 0) < 0
	}
	n, ok := plainValue(text, t)
	return plain{n: n}, ok
}

func (p plain) set(chunk *engine.Chunk, column, row int) {
	if p.isText {
		chunk.SetText(column, row, p.text)
	} else {
		chunk.SetInt(column, row, p.n)
	}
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
		if t.Alias != types.NoAlias {
			return 0, false
		}
		return plainNumber(text, maxDigits, 0)
	case types.Decimal:
		return plainNumber(text, min(t.Precision, maxDigits)-t.Scale, t.Scale)
	case types.Date:
		return plainDate(text)
	default:
		return 0, false
	}
}

func plainDate(text string) (int64, bool) {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	var n int
	for _, i := range [...]int{0, 1, 2, 3, 5, 6, 8, 9} {
		if text[i]-'0' > 9 {
			return 0, false
		}
		n = n*10 + int(text[i]-'0')
	}
	const daysOfEveryMonth = 28
	year, month, day := n/10000, n/100%100, n%100
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() / types.SecondsPerDay, year > 0 && month >= 1 && month <= 12 && day >= 1 && (day <= daysOfEveryMonth || date.Day() == day)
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
