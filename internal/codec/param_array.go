package codec

import (
	"time"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// maxDimensions is PostgreSQL's limit.
const maxDimensions = 6

// Fit returns the parameter with as many dimensions as a value of it has, since an array's OID does not tell.
func (p Param) Fit(data []byte, isBinary bool) Param {
	declared, elem := p.Type.Dimensions()
	if declared == 0 || elem.IsNested() || p.Type.IsVector() {
		return p
	}
	var n int
	if !isBinary {
		n = types.WrittenDimensions(string(data))
	} else if len(data) >= 4 {
		n = int(network.Uint32(data))
	}
	if n > 0 && n <= maxDimensions {
		p.Type = p.Type.WithDimensions(n)
	}
	return p
}

// arrayReader reads the binary form of an array.
type arrayReader struct {
	data  []byte
	short bool
	elem  Param
	zone  *time.Location
}

func (r *arrayReader) next() int {
	if r.short = r.short || len(r.data) < 4; r.short {
		return 0
	}
	n := int32(network.Uint32(r.data))
	r.data = r.data[4:]
	return int(n)
}

func (p Param) decodeArray(data []byte, zone *time.Location) (types.Value, error) {
	v, r := types.Value{Type: p.Type}, &arrayReader{data: data, zone: zone}
	wanted, elem := p.Type.Dimensions()
	dimensions, _, elemOID := r.next(), r.next(), uint32(r.next())
	r.elem = Param{OID: elemOID, Type: elem}
	switch sent, err := Declared(elemOID); {
	case r.short || dimensions < 0 || dimensions > maxDimensions:
		return v, p.malformed()
	case dimensions > 0 && dimensions != wanted:
		return v, sqlerr.Unsupported("a value of %d dimensions for an array of %d", dimensions, wanted)
	case elemOID == elem.OID():
	case err != nil || sent.Type.OID() != elem.OID() && (!sent.Type.IsString() || !elem.IsString()):
		return v, sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d", elemOID, elem.OID())
	}
	lengths, empty := make([]int, dimensions), dimensions == 0
	for i := range lengths {
		var lowerBound int
		if lengths[i], lowerBound = r.next(), r.next(); r.short || lengths[i] < 0 {
			return v, p.malformed()
		}
		if lengths[i] > 0 && lowerBound != 1 && !p.Type.IsVector() {
			return v, sqlerr.Unsupported("an array whose lower bound is not 1")
		}
		empty = empty || lengths[i] == 0
	}
	var err error
	if !empty {
		v, err = r.array(p.Type, lengths)
	}
	switch {
	case err != nil:
		return v, err
	case r.short || len(r.data) > 0:
		return v, p.malformed()
	}
	return types.SettleDecimals(v)
}

func (r *arrayReader) array(t types.Type, lengths []int) (types.Value, error) {
	if len(lengths) == 0 {
		return r.element()
	}
	v := types.Value{Type: t}
	for i := 0; i < lengths[0] && !r.short; i++ {
		elem, err := r.array(*t.Elem, lengths[1:])
		if err != nil {
			return v, err
		}
		v.Elems = append(v.Elems, elem)
	}
	return v, nil
}

func (r *arrayReader) element() (types.Value, error) {
	var cell []byte
	size := r.next()
	if r.short = r.short || size < -1 || size > len(r.data); !r.short && size >= 0 {
		cell, r.data = r.data[:size], r.data[size:]
	}
	return r.elem.Decode(cell, true, r.zone)
}
