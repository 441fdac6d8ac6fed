package codec

import (
	"strconv"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

const oidSize = 4

func (e *Encoder) appendVector(out []byte, v *engine.Vector, row int) []byte {
	first, end := v.Range(row)
	for i := first; i < end; i++ {
		if i > first {
			out = append(out, ' ')
		}
		out = e.AppendText(out, v.Child(0), i)
	}
	return out
}

func appendCatalogBinary(out []byte, v *engine.Vector, row int) []byte {
	switch t := v.Type(); {
	case t.Kind == types.Reg:
		oid, _ := types.SplitReg(string(v.Bytes(row)))
		return network.AppendUint32(out, oid)
	case t.Kind == types.BigInt:
		return network.AppendUint32(out, uint32(v.Int(row)))
	case t.Alias != types.QuotedChar:
		return append(out, v.Bytes(row)...)
	case len(v.Bytes(row)) == 0:
		return append(out, 0)
	}
	return append(out, v.Bytes(row)[0])
}

// regAsText leaves the name or number in a parameter of a reg type for the binder to look up.
func regAsText(t types.Type) types.Type {
	switch {
	case t.Kind == types.Reg:
		return types.Of(types.Text)
	case t.Kind == types.Array && t.Elem.Kind == types.Reg:
		return types.ArrayOf(types.Of(types.Text))
	}
	return t
}

func (p Param) decodeCatalogBinary(data []byte, declared types.Type) (types.Value, error) {
	switch size := int(declared.Size()); {
	case size > 0 && size <= oidSize && len(data) != size:
		return types.Value{}, p.malformed()
	case size == oidSize:
		data = strconv.AppendUint(nil, uint64(network.Uint32(data)), 10)
	case size == 1 && data[0] == 0:
		data = data[:0]
	}
	return p.Decode(data, false, nil)
}
