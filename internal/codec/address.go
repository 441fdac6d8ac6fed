package codec

import (
	"net/netip"
	"strconv"

	"deltad/internal/sql/types"
)

// The families of addresses on the wire.
const familyIPv4, familyIPv6 = 2, 3

func (e *Encoder) appendBinaryNetwork(out []byte, text string, kind types.Kind) []byte {
	p, err := types.NetworkOf(text)
	if err != nil {
		e.Err = err
	}
	var family, isCidr byte = familyIPv6, 0
	if p.Addr().Is4() {
		family = familyIPv4
	}
	if kind == types.Cidr {
		isCidr = 1
	}
	address := p.Addr().AsSlice()
	return append(append(out, family, byte(p.Bits()), isCidr, byte(len(address))), address...)
}

func (p Param) decodeNetwork(data []byte) (types.Value, error) {
	const headerSize = 4
	if len(data) < headerSize || len(data) != headerSize+int(data[3]) {
		return types.Value{}, p.malformed()
	}
	address, _ := netip.AddrFromSlice(data[headerSize:])
	prefix := netip.PrefixFrom(address, int(data[1]))
	if !prefix.IsValid() || address.Is4() && data[0] != familyIPv4 || address.Is6() && data[0] != familyIPv6 {
		return types.Value{}, p.malformed()
	}
	return types.NetworkValue(prefix, p.Type)
}

func appendTid(out []byte, tid int64) []byte {
	out = append(strconv.AppendInt(append(out, '('), tid>>types.TidOffsetBits, 10), ',')
	return append(strconv.AppendInt(out, tid&(1<<types.TidOffsetBits-1), 10), ')')
}

func appendBinaryTid(out []byte, tid int64) []byte {
	return network.AppendUint16(network.AppendUint32(out, uint32(tid>>types.TidOffsetBits)), uint16(tid))
}

func (p Param) decodeTid(data []byte) (types.Value, error) {
	if len(data) != int(p.Type.Size()) {
		return types.Value{}, p.malformed()
	}
	return types.Value{Type: p.Type, Int: int64(network.Uint32(data))<<types.TidOffsetBits | int64(network.Uint16(data[4:]))}, nil
}
