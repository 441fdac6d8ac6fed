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

// magnitude returns the halves of a 128-bit integer without its sign.
func magnitude(high int64, low uint64) (top, bottom uint64) {
	if high >= 0 {
		return uint64(high), low
	}
	bottom, borrow := bits.Sub64(0, low, 0)
	return -uint64(high) - borrow, bottom
}

// appendDigits writes the magnitude of a 128-bit integer, padded with zeros to a width.
func appendDigits(out []byte, high int64, low uint64, width int) []byte {
	top, low := magnitude(high, low)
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
	sign := uint16(numericPositive)
	if high < 0 {
		sign = numericNegative
	}
	// The groups are found from the lowest up. That one takes the digits of the fraction that fill no whole group.
	const base = 10000
	var groups [types.MaxPrecision/4 + 2]uint16
	top, low := magnitude(high, low)
	n, size := 0, [...]uint64{base, 10, 100, 1000}[scale%4]
	for ; top != 0; n, size = n+1, base {
		var rest uint64
		low, rest = bits.Div64(top%size, low, size)
		top, groups[n] = top/size, uint16(rest*(base/size))
	}
	if size != base {
		low, groups[0], n = low/size, uint16(uint32(low%size)*(base/uint32(size))), 1
	}
	for ; low != 0; n++ {
		low, groups[n] = low/base, uint16(low%base)
	}
	weight, first := n-1-(scale+3)/4, 0
	for first < n && groups[first] == 0 {
		first++
	}
	if first == n {
		weight = 0
	}
	out = binary.BigEndian.AppendUint64(out, uint64(n-first)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(scale))
	for ; n > first; n-- {
		out = binary.BigEndian.AppendUint16(out, groups[n-1])
	}
	return out
}
