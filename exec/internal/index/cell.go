package index

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Cell is a value in few bytes, without its type. Two values of one type are the same just if their cells are. NULL is empty.
type Cell string

// Row has a cell for each column of a table, or of a key.
type Row []Cell

// present starts the cell of each value that is not NULL.
const present = 1

// RowOf encodes values.
func RowOf(values []types.Value) Row {
	row := make(Row, len(values))
	buffer := make([]byte, 0, 64)
	for i := range values {
		buffer = appendValue(buffer[:0], &values[i])
		row[i] = Cell(buffer)
	}
	return row
}

// CellOf encodes a value.
func CellOf(v *types.Value) Cell { return Cell(appendValue(make([]byte, 0, 32), v)) }

// Values decodes a row of a table.
func (r Row) Values(fields []plan.ScanField) []types.Value {
	values := make([]types.Value, len(r))
	for i, c := range r {
		values[i] = c.Value(&fields[i].Column.Type)
	}
	return values
}

// Size estimates the bytes that a row takes.
func (r Row) Size() (size int) {
	const header = 24
	for _, c := range r {
		size += header + len(c)
	}
	return size
}

func appendValue(b []byte, v *types.Value) []byte {
	if v.Null {
		return b
	}
	switch b = append(b, present); {
	case isCounted(v.Type.Kind):
		return binary.AppendVarint(b, v.Int)
	case v.Type.IsFloat() && math.IsNaN(v.Float): // of which there are many
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(math.NaN()))
	case v.Type.IsFloat():
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(v.Float))
	case v.Type.Kind == types.Decimal:
		n := v.Decimal.Round(int32(v.Type.Scale)).Coefficient()
		if n.IsInt64() {
			return binary.AppendVarint(b, n.Int64())
		}
		high := new(big.Int).Rsh(n, 64)
		return appendWide(b, high.Int64(), n.Sub(n, new(big.Int).Lsh(high, 64)).Uint64())
	case v.Type.Kind == types.Interval:
		return binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(b, v.Int), int64(v.Days)), int64(v.Months))
	case v.Type.Kind == types.UUID:
		id, _ := uuid.Parse(v.Text) // it is canonical
		return append(b, id[:]...)
	case v.Type.IsNested():
		for i := range v.Elems {
			b = appendCell(b, appendValue(nil, &v.Elems[i]))
		}
		return b
	}
	return append(b, v.Text...)
}

// appendFrom is appendValue for a row of a vector.
func appendFrom(b []byte, v *engine.Vector, row int) []byte {
	switch t := v.Type(); {
	case v.IsNull(row):
		return b
	case isCounted(t.Kind):
		return binary.AppendVarint(append(b, present), v.Int(row))
	case t.IsString():
		return append(append(b, present), v.Text(row)...)
	case t.Kind == types.UUID:
		id := v.UUID(row)
		return append(append(b, present), id[:]...)
	case t.Kind == types.Decimal:
		high, low := v.Decimal(row)
		if n := int64(low); n>>63 == high { //nolint:gosec // two's complement
			return binary.AppendVarint(append(b, present), n)
		}
		return appendWide(append(b, present), high, low)
	}
	value := v.Value(row)
	return appendValue(b, &value)
}

// appendWide writes a decimal beyond 64 bits, in more bytes than any other takes.
func appendWide(b []byte, high int64, low uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(high)), low) //nolint:gosec // two's complement
}

// isCounted reports whether values of a kind are held in Value.Int alone.
func isCounted(k types.Kind) bool {
	return k >= types.Bool && k <= types.BigInt || k >= types.Date && k <= types.TimestampTZ
}

// appendCell adds a cell to a list of them.
func appendCell[C Cell | []byte](list []byte, c C) []byte {
	return append(binary.AppendUvarint(list, uint64(len(c))), c...)
}

// cutCell takes the first cell off a list.
func cutCell(list []byte) (cell, rest []byte) {
	size, start := int(list[0]), 1
	if size >= 0x80 {
		long, n := binary.Uvarint(list)
		size, start = int(long), n //nolint:gosec // appendCell wrote it
	}
	return list[start : start+size], list[start+size:]
}

// Value decodes a cell of a type.
func (c Cell) Value(t *types.Type) types.Value {
	v := types.Value{Type: *t, Null: c == ""}
	if v.Null {
		return v
	}
	switch b := c[1:]; {
	case isCounted(t.Kind):
		v.Int, _ = binary.Varint([]byte(b))
	case t.IsFloat():
		v.Float = math.Float64frombits(binary.LittleEndian.Uint64([]byte(b)))
	case t.Kind == types.Decimal && len(b) <= binary.MaxVarintLen64:
		n, _ := binary.Varint([]byte(b))
		v.Decimal = decimal.New(n, -int32(t.Scale))
	case t.Kind == types.Decimal:
		n := big.NewInt(int64(binary.BigEndian.Uint64([]byte(b)))) //nolint:gosec // two's complement
		v.Decimal = decimal.NewFromBigInt(n.Lsh(n, 64).Add(n, new(big.Int).SetBytes([]byte(b[8:]))), -int32(t.Scale))
	case t.Kind == types.Interval:
		var parts [3]int64
		for i, rest := 0, []byte(b); len(rest) > 0; i++ {
			var n int
			parts[i], n = binary.Varint(rest)
			rest = rest[n:]
		}
		v.Int, v.Days, v.Months = parts[0], int32(parts[1]), int32(parts[2]) //nolint:gosec // they were 32 bits
	case t.Kind == types.UUID:
		v.Text = uuid.UUID([]byte(b)).String()
	case t.IsNested():
		for rest := []byte(b); len(rest) > 0; {
			var part []byte
			part, rest = cutCell(rest)
			v.Elems = append(v.Elems, Cell(part).Value(t.PartAt(len(v.Elems))))
		}
	default:
		v.Text = string(b)
	}
	return v
}
