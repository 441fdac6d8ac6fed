package function

import (
	"net/netip"
	"slices"
	"strconv"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/types"
)

// ofAddress makes the template of a function of one address.
func ofAddress(f func(netip.Prefix) string) string {
	return duckdb.InGo(func(args []string) (string, bool, error) {
		p, err := types.NetworkOf(args[0])
		if err != nil {
			return "", false, err
		}
		return f(p), true, nil
	})("$1")
}

// withOperand makes the template of a function of an address and a second argument, which read understands.
func withOperand[T any](read func(string) (T, error), f func(netip.Prefix, T) (string, error)) string {
	return inGo(func(args []string) (string, bool, error) {
		p, err := types.NetworkOf(args[0])
		if err != nil {
			return "", false, err
		}
		other, err := read(args[1])
		if err != nil {
			return "", false, err
		}
		result, err := f(p, other)
		return result, true, err
	})("$1", "$2")
}

func networkFunctions() []*entry {
	ofTwo := func(f func(a, b netip.Prefix) (string, error)) string { return withOperand(types.NetworkOf, f) }
	test := func(holds func(a, b netip.Prefix) bool) string {
		return ofTwo(func(a, b netip.Prefix) (string, error) { return strconv.FormatBool(holds(a, b)), nil })
	}
	moved := func(sign int64) string {
		return withOperand(func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) },
			func(p netip.Prefix, n int64) (string, error) { return routine.MoveAddress(p, n, sign) })
	}
	remasked := func(kind types.Kind) string {
		return withOperand(strconv.Atoi, func(p netip.Prefix, bits int) (string, error) { return routine.SetMaskLength(p, bits, kind) })
	}
	return []*entry{
		fn("<<", "inet, inet -> bool", test(func(a, b netip.Prefix) bool { return a.Bits() > b.Bits() && a.Overlaps(b) }), "", "Whether the first lies strictly within the second."),
		fn("<<=", "inet, inet -> bool", test(func(a, b netip.Prefix) bool { return a.Bits() >= b.Bits() && a.Overlaps(b) }), "", "Whether it lies within it, or is the same network."),
		fn(">>", "inet, inet -> bool", test(func(a, b netip.Prefix) bool { return a.Bits() < b.Bits() && a.Overlaps(b) }), "", "Whether the first strictly contains the second."),
		fn(">>=", "inet, inet -> bool", test(func(a, b netip.Prefix) bool { return a.Bits() <= b.Bits() && a.Overlaps(b) }), "", "Whether it contains it, or is the same network."),
		fn("&&", "inet, inet -> bool", test(netip.Prefix.Overlaps), "", "Whether either contains the other."),
		fn("~", "inet -> inet", ofAddress(routine.InvertAddress), "", "Bitwise not."),
		fn("&", "inet, inet -> inet", ofTwo(routine.AndAddresses), "", "Bitwise and."),
		fn("|", "inet, inet -> inet", ofTwo(routine.OrAddresses), "", "Bitwise or."),
		fn("+", "inet, bigint -> inet", moved(1), "", "A later address."),
		fn("+", "bigint, inet -> inet", "", "", "").with(func(c *call) error { return c.becomes("+", c.Args[1], c.Args[0]) }),
		fn("-", "inet, bigint -> inet", moved(-1), "", "An earlier address."),
		fn("-", "inet, inet -> bigint", ofTwo(routine.AddressDistance), "", "The distance between addresses."),
		fn("host", "inet -> text", "split_part($1, '/', 1)", "", "The address without its mask."),
		fn("text", "inet -> text", "", "", "The address with its mask.").with(castTo),
		fn("abbrev", "inet -> text", "$1", "", "The shortest text."),
		fn("abbrev", "cidr -> text", ofAddress(routine.AbbreviateNetwork), "", ""),
		fn("family", "inet -> int", "CASE contains($1, ':') WHEN true THEN 6 WHEN false THEN 4 END", "", "4 or 6."),
		fn("masklen", "inet -> int", ofAddress(func(p netip.Prefix) string { return strconv.Itoa(p.Bits()) }), "", "The length of the mask."),
		fn("set_masklen", "inet, int -> inet", remasked(types.Inet), "", "With another length of the mask."),
		fn("set_masklen", "cidr, int -> cidr", remasked(types.Cidr), "", ""),
		fn("network", "inet -> cidr", "", "", "The network of an address.").with(castTo),
		fn("netmask", "inet -> inet", ofAddress(routine.NetMask), "", "The mask, as an address."),
		fn("hostmask", "inet -> inet", ofAddress(routine.HostMask), "", "The bits that the mask leaves."),
		fn("broadcast", "inet -> inet", ofAddress(routine.Broadcast), "", "The last address of the network."),
		fn("inet_same_family", "inet, inet -> bool", "contains($1, ':') = contains($2, ':')", "", "Whether both are of IPv4, or both of IPv6."),
		fn("inet_merge", "inet, inet -> cidr", ofTwo(routine.MergeNetworks), "", "The smallest network that holds both."),
	}
}

// withMasks casts the addresses that are joined to text, since a cast shows the mask where other functions do not.
func (env *Env) withMasks(name string, args []plan.Expr) []plan.Expr {
	i := slices.IndexFunc(args, func(e plan.Expr) bool { return e.Type().Kind == types.Inet })
	if i < 0 || name != "||" || slices.ContainsFunc(args, func(e plan.Expr) bool { return e.Type().IsNested() }) {
		return args
	}
	args = slices.Clone(args)
	args[i] = &plan.Cast{Operand: args[i], To: types.Of(types.Text), Dialect: env.Dialect, Zone: env.Zone}
	return args
}
