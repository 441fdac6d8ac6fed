package engine

import (
	"slices"
	"unsafe"

	"deltad/internal/sql/types"
)

// ConstantBatch returns at least one row of values as a batch in Go's memory, or nil if one is not of its column's kind.
func ConstantBatch(rows [][]types.Value, columns []types.Type) *Batch {
	textSize := 0
	for _, row := range rows {
		for i := range columns {
			if !measure(&row[i], &columns[i], &textSize) {
				return nil
			}
		}
	}
	// All the texts fit, so the chunk pins nothing, and the batch keeps their one block alive.
	c := Chunk{columns: make([]Vector, len(columns)), texts: make([]byte, 0, textSize)}
	values := make([]*types.Value, len(rows))
	for i, t := range columns {
		for row := range rows {
			values[row] = &rows[row][i]
		}
		c.layOut(&c.columns[i], t, values)
	}
	return &Batch{rows: len(rows), columns: c.columns, texts: c.texts}
}

// HasKinds reports whether a value and its parts are of the kinds of a type, so that a Chunk takes it.
func HasKinds(v *types.Value, t *types.Type) bool { return measure(v, t, new(int)) }

// measure adds up the texts in a value, and reports whether it has the kinds of a type.
func measure(v *types.Value, t *types.Type, textSize *int) bool {
	if v.Null {
		return true
	}
	*textSize += len(v.Text)
	fits := v.Type.Kind == t.Kind
	for i := 0; fits && i < len(v.Elems); i++ {
		fits = measure(&v.Elems[i], t.PartAt(i), textSize)
	}
	return fits
}

func (c *Chunk) layOut(v *Vector, t types.Type, values []*types.Value) {
	const widest = 16
	data, validity := make([][widest / 8]uint64, len(values)), slices.Repeat([]uint64{^uint64(0)}, (len(values)+63)/64)
	*v = Vector{
		typ: t, width: physical[t.Kind].width, rows: len(values),
		data: unsafe.Pointer(unsafe.SliceData(data)), validity: unsafe.Pointer(unsafe.SliceData(validity)),
	}
	if t.Kind == types.Decimal {
		v.width = widest
	}
	if !t.IsNested() {
		for row, value := range values {
			c.set(v, row, value)
		}
		return
	}
	parts := make([][]*types.Value, map[types.Kind]int{types.Array: 1, types.Map: 2, types.Struct: len(t.Fields)}[t.Kind])
	for row, value := range values {
		elems := value.Elems
		if value.Null {
			v.setNull(row)
			elems = nil
		}
		if t.Kind != types.Struct {
			data[row] = [2]uint64{uint64(len(parts[0])), uint64(len(elems) / len(parts))}
		} else if value.Null {
			elems = slices.Repeat([]types.Value{{Null: true}}, len(parts))
		}
		for i := range elems {
			parts[i%len(parts)] = append(parts[i%len(parts)], &elems[i])
		}
	}
	v.children = make([]Vector, len(parts))
	for i := range parts {
		c.layOut(&v.children[i], *t.PartAt(i), parts[i])
	}
}
