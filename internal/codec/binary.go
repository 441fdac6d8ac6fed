package codec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

const jsonbVersion = 1

var network = binary.BigEndian

func (e *Encoder) appendBinary(out []byte, v *engine.Vector, row int) []byte {
	if v.Type().Alias != types.NoAlias && v.Type().Size() <= oidSize && !v.Type().IsVector() {
		return appendCatalogBinary(out, v, row)
	}
	switch t := v.Type(); t.Kind {
	case types.Bool:
		return append(out, byte(v.Int(row)))
	case types.TinyInt, types.SmallInt:
		return network.AppendUint16(out, uint16(v.Int(row)))
	case types.Int:
		return network.AppendUint32(out, uint32(v.Int(row)))
	case types.Inet, types.Cidr:
		return e.appendBinaryNetwork(out, string(v.Bytes(row)), t.Kind)
	case types.BigInt, types.Time:
		if t.Alias == types.Tid {
			return appendBinaryTid(out, v.Int(row))
		}
		return network.AppendUint64(out, uint64(v.Int(row)))
	case types.Real:
		return network.AppendUint32(out, math.Float32bits(float32(v.Float(row))))
	case types.Double:
		return network.AppendUint64(out, math.Float64bits(v.Float(row)))
	case types.Decimal:
		high, low := v.Decimal(row)
		if t.Unsized {
			return appendShortNumeric(out, high, low, t.Scale)
		}
		return appendNumeric(out, high, low, t.Scale)
	case types.Binary:
		return append(out, v.Bytes(row)...)
	case types.Date:
		return network.AppendUint32(out, uint32(toWireEpoch(v.Int(row), epochDays, types.InfiniteDate)))
	case types.Timestamp, types.TimestampTZ:
		return network.AppendUint64(out, uint64(toWireEpoch(v.Int(row), epochMicros, types.InfiniteTimestamp)))
	case types.Interval:
		months, days, micros := v.Interval(row)
		return network.AppendUint32(network.AppendUint32(network.AppendUint64(out, uint64(micros)), uint32(days)), uint32(months))
	case types.UUID:
		id := v.UUID(row)
		return append(out, id[:]...)
	case types.TSVector:
		return appendBinaryTSVector(out, v.Bytes(row))
	case types.JSONB, types.JSONPath:
		return append(append(out, jsonbVersion), v.Bytes(row)...)
	case types.Array:
		if isPostgresArray(t) {
			return e.appendBinaryArray(out, v, row)
		}
	case types.Struct:
		if t.Record {
			return e.appendBinaryRecord(out, v, row)
		}
	}
	return e.AppendText(out, v, row)
}

// toWireEpoch also serves the infinities, which are the ends of the integer's range on the wire.
func toWireEpoch(n, epoch, infinite int64) int64 {
	switch {
	case n >= infinite:
		return infinite
	case n <= -infinite+epoch:
		return -infinite - 1
	}
	return n - epoch
}

// appendShortNumeric is appendNumeric with the least scale that holds the value.
func appendShortNumeric(out []byte, high int64, low uint64, scale int) []byte {
	top, bottom := magnitude(high, low)
	shown := scale
	for ; shown > 0; shown-- {
		var digit uint64
		if bottom, digit = bits.Div64(top%10, bottom, 10); digit != 0 {
			break
		}
		top /= 10
	}
	const scaleAt = 6
	start := len(out)
	out = appendNumeric(out, high, low, scale)
	network.PutUint16(out[start+scaleAt:], uint16(shown))
	return out
}
