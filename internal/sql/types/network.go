package types

import (
	"net/netip"
	"strconv"
	"strings"

	"deltad/internal/sqlerr"
)

func parseNetwork(text string, t Type) (Value, error) {
	p, ok := readNetwork(text, t.Kind)
	if !ok {
		return Value{}, invalidText(text, t)
	}
	return NetworkValue(p, t)
}

// NetworkValue returns an address with its mask as an INET or a CIDR.
func NetworkValue(p netip.Prefix, t Type) (Value, error) {
	text := NetworkText(p, t.Kind)
	if t.Kind == Cidr && p != p.Masked() {
		return Value{}, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, text).WithDetail("Value has bits set to right of mask.")
	}
	return Value{Type: t, Text: text}, nil
}

// NetworkOf reads the text of an INET or a CIDR. It fails only on what another engine has stored.
func NetworkOf(text string) (netip.Prefix, error) {
	p, ok := readNetwork(text, Inet)
	if !ok {
		return p, invalidText(text, Of(Inet))
	}
	return p, nil
}

// NetworkText writes a value of a kind. An INET leaves out a mask that covers the whole address.
func NetworkText(p netip.Prefix, kind Kind) string {
	if kind == Inet && p.IsSingleIP() {
		return HostText(p.Addr())
	}
	return HostText(p.Addr()) + "/" + strconv.Itoa(p.Bits())
}

// HostText writes an address. PostgreSQL also ends with dotted numbers one whose first 96 bits are zero.
func HostText(a netip.Addr) string {
	if b := a.As16(); a.Is6() && [12]byte(b[:12]) == [12]byte{} && b[12]|b[13] != 0 {
		return "::" + netip.AddrFrom4([4]byte(b[12:])).String()
	}
	return a.String()
}

func readNetwork(text string, kind Kind) (netip.Prefix, bool) {
	host, mask, masked := strings.Cut(text, "/")
	bits, err := strconv.Atoi(mask)
	if masked && (err != nil || !allDigits(mask)) {
		return netip.Prefix{}, false
	}
	if strings.Contains(host, ":") {
		a, err := netip.ParseAddr(host)
		if !masked {
			bits = a.BitLen()
		}
		p := netip.PrefixFrom(a, bits)
		return p, err == nil && a.Zone() == "" && p.IsValid()
	}
	var octets [4]byte
	parts := strings.Split(host, ".")
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil || i >= len(octets) {
			return netip.Prefix{}, false
		}
		octets[i] = byte(n)
	}
	if !masked && kind == Cidr {
		bits = classBits(octets[0], len(parts))
	} else if !masked {
		bits = 32
	}
	p := netip.PrefixFrom(netip.AddrFrom4(octets), bits)
	return p, p.IsValid() && (kind == Cidr || bits/8 <= len(parts))
}

// classBits is the mask of a CIDR that is written without one: that of its old class, or enough for all its octets.
func classBits(first byte, octets int) int {
	bits := 8
	switch {
	case first >= 240:
		bits = 32
	case first == 224 && octets == 1:
		return 4
	case first >= 224:
	case first >= 192:
		bits = 24
	case first >= 128:
		bits = 16
	}
	return max(bits, 8*octets)
}
