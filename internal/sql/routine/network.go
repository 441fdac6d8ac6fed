package routine

import (
	"math/big"
	"net/netip"
	"strconv"
	"strings"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func numberOf(p netip.Prefix) *big.Int { return new(big.Int).SetBytes(p.Addr().AsSlice()) }

// inetLike writes the address of a number, which must fit the family of p.
func inetLike(p netip.Prefix, n *big.Int, bits int) string {
	a, _ := netip.AddrFromSlice(n.FillBytes(p.Addr().AsSlice()))
	return types.NetworkText(netip.PrefixFrom(a, bits), types.Inet)
}

// lowBits returns the number with only its lowest bits set.
func lowBits(count int) *big.Int {
	n := new(big.Int).Lsh(big.NewInt(1), uint(count)) //nolint:gosec // a mask is no longer than its address
	return n.Sub(n, big.NewInt(1))
}

func hostBits(p netip.Prefix) *big.Int { return lowBits(p.Addr().BitLen() - p.Bits()) }

func checkFamily(a, b netip.Prefix, verb string) error {
	if a.Addr().Is4() != b.Addr().Is4() {
		return invalid("cannot %s inet values of different sizes", verb)
	}
	return nil
}

// HostMask is hostmask.
func HostMask(p netip.Prefix) string { return inetLike(p, hostBits(p), p.Addr().BitLen()) }

// NetMask is netmask.
func NetMask(p netip.Prefix) string {
	return inetLike(p, new(big.Int).Xor(hostBits(p), lowBits(p.Addr().BitLen())), p.Addr().BitLen())
}

// Broadcast is broadcast.
func Broadcast(p netip.Prefix) string {
	return inetLike(p, new(big.Int).Or(numberOf(p), hostBits(p)), p.Bits())
}

// InvertAddress is the operator ~.
func InvertAddress(p netip.Prefix) string {
	return inetLike(p, new(big.Int).Xor(numberOf(p), lowBits(p.Addr().BitLen())), p.Bits())
}

// AndAddresses is the operator &.
func AndAddresses(a, b netip.Prefix) (string, error) {
	if err := checkFamily(a, b, "AND"); err != nil {
		return "", err
	}
	return inetLike(a, new(big.Int).And(numberOf(a), numberOf(b)), max(a.Bits(), b.Bits())), nil
}

// OrAddresses is the operator |.
func OrAddresses(a, b netip.Prefix) (string, error) {
	if err := checkFamily(a, b, "OR"); err != nil {
		return "", err
	}
	return inetLike(a, new(big.Int).Or(numberOf(a), numberOf(b)), max(a.Bits(), b.Bits())), nil
}

func beyondAddresses() error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "result is out of range")
}

// MoveAddress adds a number to an address or, with a sign of -1, subtracts it.
func MoveAddress(p netip.Prefix, by, sign int64) (string, error) {
	n := new(big.Int).Mul(big.NewInt(by), big.NewInt(sign))
	if n.Add(n, numberOf(p)); n.Sign() < 0 || n.BitLen() > p.Addr().BitLen() {
		return "", beyondAddresses()
	}
	return inetLike(p, n, p.Bits()), nil
}

// AddressDistance subtracts one address from another.
func AddressDistance(a, b netip.Prefix) (string, error) {
	n := new(big.Int).Sub(numberOf(a), numberOf(b))
	if err := checkFamily(a, b, "subtract"); err != nil {
		return "", err
	} else if !n.IsInt64() {
		return "", beyondAddresses()
	}
	return n.String(), nil
}

// SetMaskLength is set_masklen, to which -1 is the whole address.
func SetMaskLength(p netip.Prefix, bits int, kind types.Kind) (string, error) {
	if bits == -1 {
		bits = p.Addr().BitLen()
	}
	if p = netip.PrefixFrom(p.Addr(), bits); !p.IsValid() {
		return "", invalid("invalid mask length: %d", bits)
	} else if kind == types.Cidr {
		p = p.Masked()
	}
	return types.NetworkText(p, kind), nil
}

// MergeNetworks is inet_merge.
func MergeNetworks(a, b netip.Prefix) (string, error) {
	if err := checkFamily(a, b, "merge"); err != nil {
		return "", err
	}
	shared := a.Addr().BitLen() - new(big.Int).Xor(numberOf(a), numberOf(b)).BitLen()
	return SetMaskLength(a, min(shared, a.Bits(), b.Bits()), types.Cidr)
}

// AbbreviateNetwork is abbrev of a CIDR, which leaves out the parts beyond the mask.
func AbbreviateNetwork(p netip.Prefix) string {
	mask, b := "/"+strconv.Itoa(p.Bits()), p.Addr().AsSlice()
	if p.Addr().Is4() {
		return strings.Join(strings.Split(p.Addr().String(), ".")[:max((p.Bits()+7)/8, 1)], ".") + mask
	} else if p.Bits() == 0 {
		return "::" + mask
	}
	words := make([]string, max((p.Bits()+15)/16, 2))
	var start, length, run int
	for i := range words {
		if words[i], run = strconv.FormatUint(uint64(b[2*i])<<8|uint64(b[2*i+1]), 16), run+1; words[i] != "0" {
			run = 0
		} else if run > length {
			start, length = i+1-run, run
		}
	}
	switch {
	case length == 0:
		return strings.Join(words, ":") + mask
	case len(words) == 8 && start == 0 && (length == 6 || length == 5 && words[5] == "ffff"):
		if host := types.HostText(p.Addr()); p.Bits() <= 120 {
			return strings.TrimSuffix(host, ".0") + mask
		}
		return types.NetworkText(p, types.Cidr)
	}
	return strings.Join(words[:start], ":") + "::" + strings.Join(words[start+length:], ":") + mask
}
