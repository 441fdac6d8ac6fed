package codec

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Param is how a parameter travels and what it becomes.
type Param struct {
	OID  uint32
	Type types.Type
}

// Declared returns the parameter that a client declares by OID. Its type is Unknown if the context is to decide.
func Declared(oid uint32) (Param, error) {
	t, ok := types.FromOID(oid)
	if !ok {
		return Param{}, sqlerr.Unsupported("a parameter of the type with OID %d", oid)
	}
	return Param{OID: oid, Type: regAsText(t)}, nil
}

// Inferred returns the parameter for a type that its context gave it. A numeric keeps the digits that the client
// sends: rounded to its context's scale, it could equal a value that it differs from.
func Inferred(t types.Type) Param {
	if t.Kind == types.Decimal {
		t = types.BareDecimal()
	} else if n, elem := t.Dimensions(); elem.Kind == types.Decimal {
		t = types.ArrayOf(types.BareDecimal()).WithDimensions(n)
	}
	return Param{OID: t.OID(), Type: t}
}

// Decode reads a parameter's value. Nil data is NULL.
func (p Param) Decode(data []byte, isBinary bool, zone *time.Location) (types.Value, error) {
	switch {
	case data == nil:
		return types.NullOf(p.Type), nil
	case isBinary:
		return p.decodeBinary(data, zone)
	}
	text := string(data)
	if err := CheckText(text); err != nil {
		return types.Value{}, err
	}
	return types.Parse(text, p.Type, zone)
}

// CheckText refuses what PostgreSQL's text cannot hold: a zero byte, or bytes that are not UTF-8.
func CheckText(text string) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}

func (p Param) malformed() error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", p.Type.Name())
}

func (p Param) decodeBinary(data []byte, zone *time.Location) (types.Value, error) {
	v := types.Value{Type: p.Type}
	switch {
	case p.Type.Alias == types.Tid:
		return p.decodeTid(data)
	case p.Type.IsNetwork():
		return p.decodeNetwork(data)
	case p.Type.IsEnum():
		return p.Decode(data, false, zone)
	}
	if declared, _ := types.FromOID(p.OID); declared.Alias != types.NoAlias && !declared.IsVector() {
		return p.decodeCatalogBinary(data, declared)
	}
	if size := int(p.Type.Size()); size > 0 {
		if len(data) != size {
			return v, p.malformed()
		}
		return decodeFixed(v, data)
	}
	switch {
	case p.Type.Kind == types.Binary:
		v.Text = string(data)
		return v, nil
	case p.Type.Kind == types.Decimal:
		text, ok := numericText(data)
		if !ok {
			return v, p.malformed()
		}
		return types.Parse(text, p.Type, zone)
	case p.Type.Kind == types.TSVector:
		text, ok := tsvectorText(data)
		if data = []byte(text); !ok {
			return v, p.malformed()
		}
	case p.Type.Kind == types.JSONB, p.Type.Kind == types.JSONPath:
		if len(data) == 0 || data[0] != jsonbVersion {
			return v, p.malformed()
		}
		data = data[1:]
	case isPostgresArray(&p.Type):
		return p.decodeArray(data, zone)
	}
	return p.Decode(data, false, zone)
}

func decodeFixed(v types.Value, data []byte) (_ types.Value, err error) {
	switch v.Type.Kind {
	case types.Bool:
		return types.BoolValue(data[0] != 0), nil
	case types.TinyInt:
		return types.Parse(strconv.Itoa(int(int16(network.Uint16(data)))), v.Type, nil)
	case types.SmallInt:
		v.Int = int64(int16(network.Uint16(data)))
	case types.Int:
		v.Int = int64(int32(network.Uint32(data)))
	case types.BigInt:
		v.Int = int64(network.Uint64(data))
	case types.Real:
		v.Float = float64(math.Float32frombits(network.Uint32(data)))
	case types.Double:
		v.Float = math.Float64frombits(network.Uint64(data))
	case types.Time:
		if v.Int = int64(network.Uint64(data)); v.Int < 0 || v.Int > types.MicrosPerDay {
			err = sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
		}
	case types.Date:
		v.Int, err = fromWireEpoch(int64(int32(network.Uint32(data))), epochDays, types.InfiniteDate, "date")
	case types.Timestamp, types.TimestampTZ:
		v.Int, err = fromWireEpoch(int64(network.Uint64(data)), epochMicros, types.InfiniteTimestamp, "timestamp")
	case types.Interval:
		v.Int, v.Days, v.Months = int64(network.Uint64(data)), int32(network.Uint32(data[8:])), int32(network.Uint32(data[12:]))
	case types.UUID:
		v.Text = string(appendUUID(nil, [16]byte(data)))
	}
	return v, err
}

func fromWireEpoch(n, epoch, infinite int64, name string) (int64, error) {
	switch {
	case n == infinite:
		return infinite, nil
	case n == -infinite-1:
		return -infinite, nil
	case n >= infinite-epoch:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s out of range", name)
	}
	return n + epoch, nil
}

// numericText turns a binary numeric into text with its display scale.
func numericText(data []byte) (string, bool) {
	const headerSize, maxScale = 8, 0x3FFF
	if len(data) < headerSize || len(data) != headerSize+2*int(network.Uint16(data)) {
		return "", false
	}
	weight, scale, groups := int(int16(network.Uint16(data[2:]))), int(network.Uint16(data[6:])), data[headerSize:]
	text := []byte("+0")
	switch network.Uint16(data[4:]) {
	case numericPositive:
	case numericNegative:
		text[0] = '-'
	case numericNaN:
		return "NaN", true
	case numericInfinity:
		return "Infinity", true
	case numericNegativeInfinity:
		return "-Infinity", true
	default:
		return "", false
	}
	point := 0
	for power := max(weight, 0); power >= -(scale+3)/4; power-- {
		var group uint16
		if i := 2 * (weight - power); i >= 0 && i < len(groups) {
			group = network.Uint16(groups[i:])
		}
		if group > 9999 {
			return "", false
		}
		if text = appendPadded(text, uint64(group), 4); power == 0 {
			text = append(text, '.')
			point = len(text)
		}
	}
	return string(text[:point+scale]), scale <= maxScale
}
