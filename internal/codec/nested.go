package codec

import (
	"bytes"
	"slices"

	"deltad/internal/engine"
	"deltad/internal/sqlerr"
)

func (e *Encoder) appendRecord(out []byte, v *engine.Vector, row int) []byte {
	out = append(out, '(')
	for i := range v.Type().Fields {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Child(i).IsNull(row) {
			continue
		}
		start := len(out)
		out = e.AppendText(out, v.Child(i), row)
		if text := out[start:]; len(text) == 0 || bytes.ContainsAny(text, "(),\"\\ \t\n\r\v\f") {
			out = appendQuotedField(e.takeBack(out, start))
		}
	}
	return append(out, ')')
}

func appendQuotedField(out, text []byte) []byte {
	out = append(out, '"')
	for _, c := range text {
		if out = append(out, c); c == '"' || c == '\\' {
			out = append(out, c)
		}
	}
	return append(out, '"')
}

func (e *Encoder) appendBinaryRecord(out []byte, v *engine.Vector, row int) []byte {
	out = network.AppendUint32(out, uint32(len(v.Type().Fields)))
	for i, f := range v.Type().Fields {
		out = e.appendCell(network.AppendUint32(out, f.Type.OID()), v.Child(i), row, true)
	}
	return out
}

// lengths returns the length of each dimension of an array, or nil if it has no elements.
func (e *Encoder) lengths(v *engine.Vector, row int) []int {
	if v.IsNull(row) {
		return nil
	}
	first, end := v.Range(row)
	if first == end {
		return nil
	}
	var inner []int
	for i := first; i < end && v.Type().IsMatrix(); i++ {
		if next := e.lengths(v.Child(0), i); i == first {
			inner = next
		} else if !slices.Equal(inner, next) {
			e.Err = sqlerr.New(sqlerr.ArraySubscriptError, "multidimensional arrays must have sub-arrays with matching dimensions")
		}
	}
	if inner == nil && v.Type().IsMatrix() {
		return nil
	}
	return append([]int{end - first}, inner...)
}

func (e *Encoder) appendBinaryArray(out []byte, v *engine.Vector, row int) []byte {
	_, elem := v.Type().Dimensions()
	lowerBound := uint32(1)
	if v.Type().IsVector() {
		lowerBound = 0
	}
	lengths := e.lengths(v, row)
	out = network.AppendUint32(out, uint32(len(lengths)))
	nullFlagAt := len(out)
	out = network.AppendUint32(network.AppendUint32(out, 0), elem.OID())
	for _, n := range lengths {
		out = network.AppendUint32(network.AppendUint32(out, uint32(n)), lowerBound)
	}
	if lengths == nil {
		return out
	}
	return e.appendElements(out, v, row, nullFlagAt)
}

func (e *Encoder) appendElements(out []byte, v *engine.Vector, row, nullFlagAt int) []byte {
	first, end := v.Range(row)
	for i, elems := first, v.Child(0); i < end; i++ {
		if elems.IsNull(i) {
			network.PutUint32(out[nullFlagAt:], 1)
		} else if elems.Type().Dimension {
			out = e.appendElements(out, elems, i, nullFlagAt)
			continue
		}
		out = e.appendCell(out, elems, i, true)
	}
	return out
}
