package types

import (
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"deltad/internal/sql/jsonpath"
	"deltad/internal/sqlerr"
)

const blanks = " \t\n\r\v\f"

// Parse reads text as PostgreSQL's input function for the type does. A timestamp without an offset is taken to be in
// zone (UTC when nil). The length of a string is not checked, since casts and assignments treat it differently.
func Parse(text string, t Type, zone *time.Location) (Value, error) {
	if zone == nil {
		zone = time.UTC
	}
	switch {
	case t.IsVector():
		return parseVector(text, t)
	case t.Alias == Oid || t.Alias == Xid:
		return parseOid(text, t)
	case t.Record && !strings.HasPrefix(trim(text), "{"):
		return parseRecord(text, t, zone)
	case t.Alias == Tid:
		return parseTid(text, t)
	}
	switch t.Kind {
	case Unknown, Text, Varchar, Char, Citext:
		return Value{Type: t, Text: text}, nil
	case Enumerated:
		return parseLabel(text, t)
	case TSVector:
		lexemes, err := Lexemes(text)
		return Value{Type: t, Text: TSVectorText(lexemes)}, err
	case JSONPath:
		path, err := jsonpath.Parse(text)
		if err != nil {
			return Value{}, err
		}
		return Value{Type: t, Text: path.String()}, nil
	case Inet, Cidr:
		return parseNetwork(text, t)
	case Bool:
		return parseBool(text)
	case TinyInt, SmallInt, Int, BigInt:
		return parseInteger(text, t)
	case Real, Double:
		return parseFloat(text, t)
	case Decimal:
		return parseDecimal(text, t)
	case Binary:
		return parseBinary(text)
	case Date, Time, Timestamp, TimestampTZ:
		return parseDateTime(text, t, zone)
	case Interval:
		return parseInterval(text)
	case UUID:
		return parseUUID(text)
	case JSON, JSONB, Variant:
		return parseJSON(text, t)
	case Array:
		return parseArray(text, t, zone)
	case Struct, Map:
		return parseNested(text, t, zone)
	default:
		return Value{}, invalidText(text, t)
	}
}

func invalidText(text string, t Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, t.Name(), text)
}

func trim(text string) string { return strings.Trim(text, blanks) }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func isBlank(c byte) bool { return strings.IndexByte(blanks, c) >= 0 }

// span returns the length of the longest prefix of s whose bytes all pass the test.
func span(s string, test func(byte) bool) int {
	n := 0
	for n < len(s) && test(s[n]) {
		n++
	}
	return n
}

func allDigits(s string) bool { return s != "" && span(s, isDigit) == len(s) }

func parseBool(text string) (Value, error) {
	switch strings.ToLower(trim(text)) {
	case "t", "tr", "tru", "true", "y", "ye", "yes", "on", "1":
		return BoolValue(true), nil
	case "f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0":
		return BoolValue(false), nil
	}
	return Value{}, invalidText(text, Of(Bool))
}

func parseInteger(text string, t Type) (Value, error) {
	n, err := strconv.ParseInt(trim(text), 10, 8<<(t.Kind-TinyInt))
	if errors.Is(err, strconv.ErrRange) {
		return Value{}, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, t.Name())
	}
	if err != nil {
		return Value{}, invalidText(text, t)
	}
	return Value{Type: t, Int: n}, nil
}

// numeral is a number in decimal notation: digits × 10^exponent, the digits free of leading zeros.
type numeral struct {
	negative bool
	digits   string
	exponent int
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

func scanNumeral(s string) (n numeral, ok bool) {
	s, n.negative = cutSign(s)
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		// An exponent beyond the range comes back as the range's end, which overflows every type just as well.
		exponent, err := strconv.ParseInt(s[i+1:], 10, 30)
		if errors.Is(err, strconv.ErrSyntax) {
			return n, false
		}
		s, n.exponent = s[:i], int(exponent)
	}
	whole, fraction, _ := strings.Cut(s, ".")
	n.digits = strings.TrimLeft(whole+fraction, "0")
	n.exponent -= len(fraction)
	return n, allDigits(whole + fraction)
}

// wholeDigits counts the digits before the point.
func (n numeral) wholeDigits() int {
	if n.digits == "" {
		return 0
	}
	return max(len(n.digits)+n.exponent, 0)
}

// round returns the number at a scale, half away from zero. The caller has bounded wholeDigits.
func (n numeral) round(scale int) decimal.Decimal {
	digits, exponent := n.digits, n.exponent
	if extra := -exponent - scale - 1; extra > 0 {
		digits, exponent = digits[:max(len(digits)-extra, 0)], -scale-1
	}
	if digits == "" {
		return decimal.New(0, int32(-scale))
	}
	d := decimal.RequireFromString(digits).Shift(int32(exponent)).Round(int32(scale))
	if n.negative {
		return d.Neg()
	}
	return d
}

func specialFloat(s string) (float64, bool) {
	s, negative := cutSign(s)
	switch strings.ToLower(s) {
	case "nan":
		return math.NaN(), true
	case "inf", "infinity":
		if negative {
			return math.Inf(-1), true
		}
		return math.Inf(1), true
	}
	return 0, false
}

func parseFloat(text string, t Type) (Value, error) {
	s := trim(text)
	if f, ok := specialFloat(s); ok {
		return Value{Type: t, Float: f}, nil
	}
	n, ok := scanNumeral(s)
	if !ok {
		return Value{}, invalidText(text, t)
	}
	f, err := strconv.ParseFloat(s, int(t.Size())*8)
	if err != nil || f == 0 && n.digits != "" {
		return Value{}, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, text, t.Name())
	}
	return Value{Type: t, Float: f}, nil
}

func parseDecimal(text string, t Type) (Value, error) {
	s := trim(text)
	if _, ok := specialFloat(s); ok {
		return Value{}, sqlerr.Unsupported("the numeric value %s", s).WithHint("Use double precision.")
	}
	n, ok := scanNumeral(s)
	if !ok {
		return Value{}, invalidText(text, t)
	}
	whole := n.wholeDigits()
	if t.Bare {
		scale := max(min(-n.exponent, MaxPrecision-whole), 0)
		t = DecimalOf(min(max(whole+scale, 1), MaxPrecision), scale)
	}
	if t.Exact && strings.Trim(n.digits[min(max(len(n.digits)+n.exponent+t.Scale, 0), len(n.digits)):], "0") != "" {
		return Value{}, Inexact(t)
	}
	room := t.Precision - t.Scale
	if whole <= room {
		if d := n.round(t.Scale); d.Abs().LessThan(decimal.New(1, int32(room))) {
			return Value{Type: t, Decimal: d}, nil
		}
	}
	limit := "1"
	if room > 0 {
		limit = "10^" + strconv.Itoa(room)
	}
	return Value{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").WithDetail(
		"A field with precision %d, scale %d must round to an absolute value less than %s.", t.Precision, t.Scale, limit)
}

// Inexact is the error for a value that an Exact type would have to round.
func Inexact(t Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric value has more than the %d decimals that its column keeps", t.Scale).
		WithHint("Round the value, or give the column a precision and a scale.")
}

func parseBinary(text string) (Value, error) {
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		return parseHex(digits)
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] != '\\':
			out = append(out, text[i])
		case strings.HasPrefix(text[i:], `\\`):
			out = append(out, '\\')
			i++
		default:
			octal, err := strconv.ParseUint(text[i+1:min(i+4, len(text))], 8, 8)
			if err != nil || i+4 > len(text) {
				return Value{}, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
			}
			out = append(out, byte(octal))
			i += 3
		}
	}
	return Value{Type: Of(Binary), Text: string(out)}, nil
}

func parseHex(digits string) (Value, error) {
	var out []byte
	for run := range strings.FieldsSeq(digits) {
		var err error
		out, err = hex.AppendDecode(out, []byte(run))
		if bad, ok := errors.AsType[hex.InvalidByteError](err); ok {
			return Value{}, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, byte(bad))
		}
		if err != nil {
			return Value{}, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
		}
	}
	return Value{Type: Of(Binary), Text: string(out)}, nil
}

// parseUUID allows braces, and a hyphen after any group of four digits.
func parseUUID(text string) (Value, error) {
	s := text
	if strings.HasPrefix(s, "{") && strings.HasSuffix(s, "}") {
		s = s[1 : len(s)-1]
	}
	for group := range strings.SplitSeq(s, "-") {
		if group == "" || len(group)%4 != 0 {
			return Value{}, invalidText(text, Of(UUID))
		}
	}
	s = strings.ToLower(strings.ReplaceAll(s, "-", ""))
	if raw, err := hex.DecodeString(s); err != nil || len(raw) != 16 {
		return Value{}, invalidText(text, Of(UUID))
	}
	return Value{Type: Of(UUID), Text: s[:8] + "-" + s[8:12] + "-" + s[12:16] + "-" + s[16:20] + "-" + s[20:]}, nil
}
