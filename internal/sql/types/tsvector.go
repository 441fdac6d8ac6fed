package types

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sqlerr"
)

// Lexeme is a word of a tsvector.
type Lexeme struct {
	Word string
	// Places are as on the wire: a position, under two bits of weight of which 3 is A and 0 is D.
	Places []uint16
}

// PostgreSQL's limits.
const (
	placeBits     = 14
	lastPlace     = 1<<placeBits - 1
	mostPlaces    = 256
	longestLexeme = 2046
)

const weights = "DCBA"

// Lexemes reads the text of a tsvector.
func Lexemes(text string) (all []Lexeme, _ error) {
	for rest := strings.TrimLeft(text, blanks); rest != ""; rest = strings.TrimLeft(rest, blanks) {
		var l Lexeme
		var ok bool
		if l.Word, rest, ok = cutLexeme(rest); ok && strings.HasPrefix(rest, ":") {
			end := strings.IndexAny(rest+" ", blanks)
			l.Places, ok = readPlaces(rest[1:end])
			rest = rest[end:]
		}
		if !ok {
			return nil, sqlerr.New(sqlerr.SyntaxError, `syntax error in tsvector: "%s"`, text)
		} else if len(l.Word) > longestLexeme {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "word is too long (%d bytes, max %d bytes)", len(l.Word), longestLexeme)
		}
		all = append(all, l)
	}
	return all, nil
}

func cutLexeme(text string) (word, rest string, ok bool) {
	var out []byte
	text, quoted := strings.CutPrefix(text, "'")
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\', quoted && strings.HasPrefix(text[i:], "''"):
			if i++; i == len(text) {
				return "", "", false
			}
		case quoted && c == '\'':
			return string(out), text[i+1:], out != nil
		case !quoted && (c == ':' && i > 0 || strings.IndexByte(blanks, c) >= 0):
			return string(out), text[i:], true
		}
		out = append(out, text[i])
	}
	return string(out), "", !quoted
}

func readPlaces(list string) (places []uint16, ok bool) {
	for item := range strings.SplitSeq(strings.ToUpper(strings.ReplaceAll(list, "*", "A")), ",") {
		digits := strings.TrimRight(item, weights)
		n, err := strconv.ParseUint(digits, 10, 32)
		if err != nil || n == 0 || len(item) > len(digits)+1 {
			return nil, false
		}
		places = append(places, uint16(min(n, lastPlace))|uint16(strings.Index(weights, item[len(digits):]))<<placeBits) //nolint:gosec // 0 to 3
	}
	return places, true
}

// TSVectorText writes some lexemes as PostgreSQL does: in order, and each word and each of its positions once.
func TSVectorText(all []Lexeme) string {
	all = slices.SortedFunc(slices.Values(all), func(a, b Lexeme) int { return strings.Compare(a.Word, b.Word) })
	var items []string
	for len(all) > 0 {
		word := all[0].Word
		var places []uint16
		for ; len(all) > 0 && all[0].Word == word; all = all[1:] {
			places = append(places, all[0].Places...)
		}
		slices.SortFunc(places, func(a, b uint16) int { return cmp.Or(cmp.Compare(a&lastPlace, b&lastPlace), cmp.Compare(b, a)) })
		places = slices.CompactFunc(places, func(a, b uint16) bool { return a&lastPlace == b&lastPlace })
		item := []byte("'" + strings.NewReplacer("'", "''", `\`, `\\`).Replace(word) + "'")
		for i, place := range places[:min(len(places), mostPlaces)] {
			if item = strconv.AppendInt(append(item, ":,"[min(i, 1)]), int64(place&lastPlace), 10); place > lastPlace {
				item = append(item, weights[place>>placeBits])
			}
		}
		items = append(items, string(item))
	}
	return strings.Join(items, " ")
}

// TSVectorKey returns bytes that sort as PostgreSQL sorts a tsvector: first by the room that it takes there.
func TSVectorKey(all []Lexeme) []byte {
	var key []byte
	size := 0
	for _, l := range all {
		key = append(append(append(key, 1-byte(min(len(l.Places), 1))), l.Word...), 0)
		if size += len(l.Word); l.Places != nil {
			size += size%2 + 2 + 2*len(l.Places)
			key = binary.BigEndian.AppendUint16(key, ^uint16(len(l.Places))) //nolint:gosec // at most mostPlaces
		}
		for _, place := range l.Places {
			key = binary.BigEndian.AppendUint16(key, ^bits.RotateLeft16(place, 16-placeBits))
		}
	}
	return append(fmt.Appendf(nil, "%010d%010d", size+4*len(all), len(all)), key...)
}
