// Package codec converts between SQL values and PostgreSQL's text and binary formats. Rows are encoded straight from
// the engine's vectors, without allocating.
package codec

import (
	"encoding/binary"
	"math"
	"time"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// Encoder writes the rows of one result.
type Encoder struct {
	// Binary says for each column whether it goes out in the binary format.
	Binary []bool
	// Zone is the time zone in which instants are shown.
	Zone *time.Location
	// Err is set once a value had no form on the wire. What was appended for it must not be sent.
	Err error

	scratch []byte
}

// AppendRow appends a DataRow message.
func (e *Encoder) AppendRow(out []byte, batch *engine.Batch, row int) []byte {
	start := len(out) + 1
	out = e.AppendCells(append(out, 'D', 0, 0, 0, 0), batch, row)
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start))
	return out
}

// AppendCells appends the number of columns and a row's values, as both a DataRow and binary COPY have them.
func (e *Encoder) AppendCells(out []byte, batch *engine.Batch, row int) []byte {
	out = network.AppendUint16(out, uint16(len(e.Binary)))
	for i, isBinary := range e.Binary {
		// The commonest types know their length beforehand, and cost less than a call would.
		v := batch.Column(i)
		switch t := v.Type(); {
		case t.Alias != types.NoAlias || v.IsNull(row):
			out = e.appendCell(out, v, row, isBinary)
		case t.Kind == types.Text || t.Kind == types.Varchar:
			text := v.Text(row)
			out = append(network.AppendUint32(out, uint32(len(text))), text...)
		case isBinary && t.Kind == types.BigInt:
			out = network.AppendUint64(network.AppendUint32(out, 8), uint64(v.Int64(row)))
		case isBinary && t.Kind == types.Int:
			out = network.AppendUint64(out, 4<<32|uint64(uint32(v.Int32(row))))
		case isBinary && t.Kind == types.Date:
			out = network.AppendUint64(out, 4<<32|uint64(uint32(toWireEpoch(int64(v.Int32(row)), epochDays, types.InfiniteDate))))
		default:
			out = e.appendCell(out, v, row, isBinary)
		}
	}
	return out
}

// appendCell appends a value after its length, which is -1 for NULL.
func (e *Encoder) appendCell(out []byte, v *engine.Vector, row int, isBinary bool) []byte {
	if v.IsNull(row) {
		return network.AppendUint32(out, math.MaxUint32)
	}
	out = network.AppendUint32(out, 0)
	start := len(out)
	if isBinary {
		out = e.appendBinary(out, v, row)
	} else {
		out = e.AppendText(out, v, row)
	}
	binary.BigEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	return out
}

// takeBack removes what was appended to out since start, and returns it in a buffer that the next call reuses.
func (e *Encoder) takeBack(out []byte, start int) (rest, taken []byte) {
	e.scratch = append(e.scratch[:0], out[start:]...)
	return out[:start], e.scratch
}
