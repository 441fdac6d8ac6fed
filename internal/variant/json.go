// Package variant converts between Parquet's encoding of VARIANT and the JSON text that stands for it in queries, and
// adapts files between the layout that Delta asks for and the one that the engine handles.
package variant

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/variant"
	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"deltad/internal/sqlerr"
)

// The members of a variant in a file.
const (
	ValueField    = "value"
	MetadataField = "metadata"
)

const (
	maxDigits = 38
	maxSize   = 16 << 20
)

// decimalRange is the modulus of a 16-byte decimal's two's complement.
var decimalRange = new(big.Int).Lsh(big.NewInt(1), 128)

// FromJSON encodes JSON text. As in Spark, a number is exact unless it has an exponent or too many digits.
func FromJSON(text string) (metadata, value []byte, err error) {
	if !utf8.ValidString(text) || !json.Valid([]byte(text)) {
		return nil, nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "a variant is not valid JSON")
	}
	var b variant.Builder
	build(&b, gjson.Parse(text))
	if metadata, value, err = b.Finish(); err != nil {
		return nil, nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "cannot store a variant: %v", err)
	}
	return metadata, value, checkSize(value)
}

func checkSize(value []byte) error {
	if len(value) > maxSize {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a variant has %d bytes, and may have %d", len(value), maxSize)
	}
	return nil
}

func build(b *variant.Builder, v gjson.Result) {
	switch {
	case v.IsObject():
		b.BeginObject()
		for key, member := range v.ForEach {
			b.Field(key.Str)
			build(b, member)
		}
		b.EndObject()
	case v.IsArray():
		b.BeginArray()
		for _, element := range v.ForEach {
			build(b, element)
		}
		b.EndArray()
	case v.Type == gjson.Number:
		buildNumber(b, v)
	case v.Type == gjson.String:
		b.String(v.Str)
	case v.IsBool():
		b.Bool(v.Bool())
	default:
		b.Null()
	}
}

func buildNumber(b *variant.Builder, v gjson.Result) {
	whole, fraction, _ := strings.Cut(v.Raw, ".")
	digits := max(len(strings.TrimLeft(whole+fraction, "-0")), len(fraction))
	if digits > maxDigits || strings.ContainsAny(v.Raw, "eE") {
		b.Double(v.Num)
		return
	}
	unscaled, _ := new(big.Int).SetString(whole+fraction, 10)
	n, scale := unscaled.Int64(), byte(len(fraction))
	switch integer := scale == 0 && unscaled.IsInt64(); {
	case integer && n == int64(int8(n)):
		b.Int8(int8(n))
	case integer && n == int64(int16(n)):
		b.Int16(int16(n))
	case integer && n == int64(int32(n)):
		b.Int32(int32(n))
	case integer:
		b.Int64(n)
	case digits <= 9:
		b.Decimal4(int32(n), scale)
	case digits <= 18:
		b.Decimal8(n, scale)
	default:
		var wide [16]byte
		slices.Reverse(unscaled.Mod(unscaled, decimalRange).FillBytes(wide[:]))
		b.Decimal16(wide, scale)
	}
}

// ToJSON decodes a variant. If exact is set, it fails unless FromJSON would give the values their types back.
func ToJSON(metadata, value []byte, exact bool) (string, error) {
	if err := checkSize(value); err != nil {
		return "", err
	}
	var v variant.Value
	names, err := variant.DecodeMetadata(metadata)
	if err == nil {
		v, err = variant.Decode(names, value)
	}
	if err != nil {
		return "", sqlerr.New(sqlerr.DataCorrupted, "a data file holds a damaged variant: %v", err)
	}
	p := printer{exact: exact}
	if p.value(v); exact && p.lost != "" {
		return "", sqlerr.Unsupported("updating a row whose variant holds %s", p.lost).WithHint("It would pass through JSON, and lose that type.")
	}
	return p.String(), nil
}

type printer struct {
	bytes.Buffer
	exact bool
	// lost names a value that was printed as one of another type.
	lost string
}

func (p *printer) value(v variant.Value) {
	switch v.Basic() {
	case variant.BasicObject:
		p.WriteByte('{')
		for i, f := range v.ObjectValue().Fields {
			p.separate(i)
			p.quote(f.Name)
			p.WriteByte(':')
			p.value(f.Value)
		}
		p.WriteByte('}')
	case variant.BasicArray:
		p.WriteByte('[')
		for i, element := range v.ArrayValue().Elements {
			p.separate(i)
			p.value(element)
		}
		p.WriteByte(']')
	case variant.BasicShortString:
		p.quote(v.Str())
	case variant.BasicPrimitive:
		p.primitive(v)
	}
}

func (p *printer) separate(i int) {
	if i > 0 {
		p.WriteByte(',')
	}
}

func (p *printer) quote(s string) {
	encoder := json.NewEncoder(p)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s)   // a string always encodes
	p.Truncate(p.Len() - 1) // its newline
}

func (p *printer) primitive(v variant.Value) {
	const local, zoned = "2006-01-02 15:04:05.999999999", "2006-01-02 15:04:05.999999999-07:00"
	asString := func(what, text string) {
		p.lost = what
		p.quote(text)
	}
	switch v.Type() {
	case variant.PrimitiveNull:
		p.WriteString("null")
	case variant.PrimitiveTrue, variant.PrimitiveFalse:
		p.WriteString(strconv.FormatBool(v.BoolValue()))
	case variant.PrimitiveInt8, variant.PrimitiveInt16, variant.PrimitiveInt32, variant.PrimitiveInt64:
		p.WriteString(strconv.FormatInt(v.Int(), 10))
	case variant.PrimitiveDecimal4, variant.PrimitiveDecimal8:
		p.decimal(big.NewInt(v.Int()), v.Scale())
	case variant.PrimitiveDecimal16:
		wide := v.Decimal16Value()
		slices.Reverse(wide[:])
		unscaled := new(big.Int).SetBytes(wide[:])
		if wide[0] > math.MaxInt8 {
			unscaled.Sub(unscaled, decimalRange)
		}
		p.decimal(unscaled, v.Scale())
	case variant.PrimitiveDouble:
		p.float(v.FloatValue(), 64)
	case variant.PrimitiveFloat:
		p.lost = "a float"
		p.float(v.FloatValue(), 32)
	case variant.PrimitiveString:
		p.quote(v.Str())
	case variant.PrimitiveBinary:
		asString("a binary value", base64.StdEncoding.EncodeToString(v.Bytes()))
	case variant.PrimitiveUUID:
		asString("a UUID", v.UUIDValue().String())
	case variant.PrimitiveDate:
		asString("a date", time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int())).Format(time.DateOnly))
	case variant.PrimitiveTime:
		asString("a time", time.UnixMicro(v.Int()).UTC().Format("15:04:05.999999"))
	case variant.PrimitiveTimestamp:
		asString("a timestamp", time.UnixMicro(v.Int()).UTC().Format(zoned))
	case variant.PrimitiveTimestampNTZ:
		asString("a timestamp", time.UnixMicro(v.Int()).UTC().Format(local))
	case variant.PrimitiveTimestampNanos:
		asString("a timestamp", time.Unix(0, v.Int()).UTC().Format(zoned))
	case variant.PrimitiveTimestampNTZNanos:
		asString("a timestamp", time.Unix(0, v.Int()).UTC().Format(local))
	}
}

func (p *printer) decimal(unscaled *big.Int, scale byte) {
	if d := decimal.NewFromBigInt(unscaled, -int32(scale)); p.exact {
		p.WriteString(d.StringFixed(int32(scale)))
	} else {
		p.WriteString(d.String())
	}
}

func (p *printer) float(f float64, bits int) {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		p.lost = "a number that is not finite"
		p.quote(strings.NewReplacer("+", "", "Inf", "Infinity").Replace(strconv.FormatFloat(f, 'g', -1, bits)))
	case p.exact:
		p.WriteString(strconv.FormatFloat(f, 'e', -1, bits))
	default:
		text := strconv.FormatFloat(f, 'g', -1, bits)
		if p.WriteString(text); !strings.ContainsAny(text, ".e") {
			p.WriteString(".0")
		}
	}
}
