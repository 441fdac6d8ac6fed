package engine

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"deltad/internal/sql/types"
	"deltad/internal/variant"
)

// Vector is one column of a Batch, or the elements, keys or fields inside one. Each accessor serves the kinds that it
// names and rows that are not NULL. None but Value allocates.
type Vector struct {
	typ      types.Type
	width    int
	allNull  bool
	children []Vector

	rows     int
	data     unsafe.Pointer
	validity unsafe.Pointer // a bit for each row, set if it has a value; nil if all have

	// In a Chunk: the vector that is written, and how many entries its lists have and have room for.
	target            duckdb.Vector
	entries, reserved int
}

// maxRows only sizes the arrays that memory is seen as, which checks bounds in fewer steps than unsafe.Slice.
const maxRows = 1 << 40

func at[T any](v *Vector, row int) *T { return &(*[maxRows]T)(v.data)[:v.rows:v.rows][row] }

// Type is the type of the values. It must not be changed.
func (v *Vector) Type() *types.Type { return &v.typ }

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool {
	return v.allNull || v.validity != nil && unsafe.Slice((*uint64)(v.validity), (v.rows+63)/64)[row/64]&(1<<(row%64)) == 0
}

// Int reads Bool, the integers, Date, Time and the timestamps, in the units of types.Value.
func (v *Vector) Int(row int) int64 {
	switch v.width {
	case 1:
		return int64(*at[int8](v, row))
	case 2:
		return int64(*at[int16](v, row))
	case 4:
		return int64(*at[int32](v, row))
	default:
		return *at[int64](v, row)
	}
}

// Int64 is a quicker Int for BigInt, Time and the timestamps.
func (v *Vector) Int64(row int) int64 { return *at[int64](v, row) }

// Int32 is a quicker Int for Int and Date.
func (v *Vector) Int32(row int) int32 { return *at[int32](v, row) }

// Float reads Real and Double.
func (v *Vector) Float(row int) float64 {
	if v.width == 4 {
		return float64(*at[float32](v, row))
	}
	return *at[float64](v, row)
}

type int128 struct {
	low  uint64
	high int64
}

// Decimal reads a Decimal without its scale, as the halves of a 128-bit integer in two's complement.
func (v *Vector) Decimal(row int) (high int64, low uint64) {
	if v.width == 16 {
		n := at[int128](v, row)
		return n.high, n.low
	}
	n := v.Int(row)
	return n >> 63, uint64(n)
}

// Bytes reads the strings, Binary, JSON and the JSON of a Variant. The bytes belong to the batch.
func (v *Vector) Bytes(row int) []byte {
	text := v.Text(row)
	if v.typ.Kind == types.Variant {
		text, _, _ = bytes.Cut(text, []byte{variant.Separator})
	}
	return text
}

// Text is Bytes for all but a Variant, of which it gives more than the JSON.
func (v *Vector) Text(row int) []byte {
	// DuckDB's string is a length followed by up to 12 bytes, or by a 4-byte prefix and a pointer.
	const maxInline = 12
	cell := unsafe.Pointer(at[[16]byte](v, row))
	length := *(*uint32)(cell)
	if length <= maxInline {
		return unsafe.Slice((*byte)(unsafe.Add(cell, 4)), length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Add(cell, 8)), length)
}

type interval struct {
	months, days int32
	micros       int64
}

// Interval reads an Interval.
func (v *Vector) Interval(row int) (months, days int32, micros int64) {
	cell := at[interval](v, row)
	return cell.months, cell.days, cell.micros
}

// UUID reads a UUID.
func (v *Vector) UUID(row int) (id [16]byte) {
	n := at[int128](v, row)
	binary.BigEndian.PutUint64(id[:8], uint64(n.high)^1<<63) // DuckDB flips the top bit to sort as a signed number
	binary.BigEndian.PutUint64(id[8:], n.low)
	return id
}

// Range reads an Array or a Map: its entries are the rows from start up to end of the children.
func (v *Vector) Range(row int) (start, end int) {
	entry := at[struct{ offset, length uint64 }](v, row)
	return int(entry.offset), int(entry.offset + entry.length)
}

// Child returns the elements of an Array (0), the keys (0) or values (1) of a Map, or a field of a Struct.
func (v *Vector) Child(i int) *Vector { return &v.children[i] }

// Value copies a row of any type out of the batch.
func (v *Vector) Value(row int) types.Value {
	value := types.Value{Type: v.typ, Null: v.IsNull(row)}
	if value.Null {
		return value
	}
	switch v.typ.Kind {
	case types.Bool, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Date, types.Time, types.Timestamp, types.TimestampTZ:
		value.Int = v.Int(row)
	case types.Real, types.Double:
		value.Float = v.Float(row)
	case types.Decimal:
		high, low := v.Decimal(row)
		n := big.NewInt(high)
		value.Decimal = decimal.NewFromBigInt(n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(low)), -int32(v.typ.Scale))
	case types.Interval:
		value.Months, value.Days, value.Int = v.Interval(row)
	case types.UUID:
		value.Text = uuid.UUID(v.UUID(row)).String()
	case types.Array, types.Map:
		for i, end := v.Range(row); i < end; i++ {
			value.Elems = v.appendChildren(value.Elems, i)
		}
	case types.Struct:
		value.Elems = v.appendChildren(nil, row)
	default:
		value.Text = string(v.Text(row))
	}
	return value
}

func (v *Vector) appendChildren(values []types.Value, row int) []types.Value {
	for i := range v.children {
		values = append(values, v.children[i].Value(row))
	}
	return values
}
