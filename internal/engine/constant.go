package engine

import (
	"slices"
	"unsafe"

	"deltad/internal/sql/types"
)

// ConstantBatch returns at least one row of values as a batch in Go's memory, or nil if they have a type that only the
// engine lays out.
func ConstantBatch(rows [][]types.Value, columns []types.Type) *Batch {
	textSize := 0
	for i, t := range columns {
		if t.IsNested() || physical[t.Kind].id == 0 {
			return nil
		}
		for _, row := range rows {
			if !row[i].Null && row[i].Type.Kind != t.Kind {
				return nil
			}
			textSize += len(row[i].Text)
		}
	}
	// All the texts fit, so the chunk pins nothing, and the batch keeps their one block alive.
	const widest = 16
	c := Chunk{columns: make([]Vector, len(columns)), texts: make([]byte, 0, textSize)}
	for i, t := range columns {
		data, validity := make([][widest / 8]uint64, len(rows)), slices.Repeat([]uint64{^uint64(0)}, (len(rows)+63)/64)
		v := &c.columns[i]
		*v = Vector{typ: t, width: physical[t.Kind].width, rows: len(rows), data: unsafe.Pointer(&data[0]), validity: unsafe.Pointer(&validity[0])}
		if t.Kind == types.Decimal {
			v.width = widest
		}
		for row := range rows {
			c.set(v, row, &rows[row][i])
		}
	}
	return &Batch{rows: len(rows), columns: c.columns, texts: c.texts}
}
