package codec

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"deltad/internal/sql/types"
)

// appendFloat writes the shortest text that reads back as f, with an exponent where PostgreSQL uses one.
func appendFloat(out []byte, f float64, size int) []byte {
	fixedBelow, smallest, exactBelow := 1e15, 1e-4, float64(1<<53)
	if size == 32 {
		fixedBelow, smallest, exactBelow = 1e6, float64(float32(1e-4)), 1<<24
	}
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return append(out, "NaN"...)
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	case abs == 0 || abs >= smallest && abs < fixedBelow:
		return strconv.AppendFloat(out, f, 'f', -1, size)
	case abs >= exactBelow:
		return append(out, largeFloat(f, size)...)
	}
	return strconv.AppendFloat(out, f, 'e', -1, size)
}

// largeFloat avoids a text that lies exactly between two floats, as PostgreSQL does: 1e23 is 9.999999999999999e+22.
// Only among large numbers can the shortest text be such a one.
func largeFloat(f float64, size int) string {
	text := strconv.FormatFloat(f, 'e', -1, size)
	mantissaBits := uint(53)
	if size == 32 {
		mantissaBits = 24
	}
	for precision := 1; ; precision++ {
		exact, _, _ := big.ParseFloat(text, 10, 1100, big.ToNearestEven)
		if back, _ := strconv.ParseFloat(text, size); back == f && exact.MinPrec() != mantissaBits+1 {
			return text
		}
		text = strconv.FormatFloat(f, 'e', precision, size)
	}
}

// appendDigits writes the magnitude of a 128-bit integer, padded with zeros to a width.
func appendDigits(out []byte, high int64, low uint64, width int) []byte {
	top := uint64(high)
	if high < 0 {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		top = -top - borrow
	}
	if top == 0 {
		return appendPadded(out, low, width)
	}
	upper, lower := bits.Div64(top, low, 1e19)
	return appendPadded(appendPadded(out, upper, width-19), lower, 19)
}

func appendPadded(out []byte, n uint64, width int) []byte {
	var buffer [20]byte
	digits := strconv.AppendUint(buffer[:0], n, 10)
	for range width - len(digits) {
		out = append(out, '0')
	}
	return append(out, digits...)
}

func appendDecimal(out []byte, high int64, low uint64, scale int) []byte {
	if high < 0 {
		out = append(out, '-')
	}
	out = appendDigits(out, high, low, scale+1)
	if scale > 0 {
		point := len(out) - scale
		out = append(out, 0)
		copy(out[point+1:], out[point:])
		out[point] = '.'
	}
	return out
}

// The sign field of a binary numeric.
const (
	numericPositive         = 0
	numericNegative         = 0x4000
	numericNaN              = 0xC000
	numericInfinity         = 0xD000
	numericNegativeInfinity = 0xF000
)

// appendNumeric writes the binary format: digits in base 10000, aligned at the point, with no zeros at either end.
func appendNumeric(out []byte, high int64, low uint64, scale int) []byte {
	const wholeGroups = (types.MaxPrecision + 3) / 4
	var buffer [2 * 4 * wholeGroups]byte
	digits := append(appendDigits(buffer[:0], high, low, 4*wholeGroups+scale), "000"[:-scale&3]...)
	weight := wholeGroups - 1
	for len(digits) > 0 && string(digits[len(digits)-4:]) == "0000" {
		digits = digits[:len(digits)-4]
	}
	if len(digits) == 0 {
		weight = 0
	}
	for len(digits) > 0 && string(digits[:4]) == "0000" {
		digits, weight = digits[4:], weight-1
	}
	sign := numericPositive
	if high < 0 {
		sign = numericNegative
	}
	for _, field := range [...]int{len(digits) / 4, weight, sign, scale} {
		out = binary.BigEndian.AppendUint16(out, uint16(field))
	}
	for ; len(digits) > 0; digits = digits[4:] {
		var group uint16
		for _, digit := range digits[:4] {
			group = group*10 + uint16(digit-'0')
		}
		out = binary.BigEndian.AppendUint16(out, group)
	}
	return out
}
