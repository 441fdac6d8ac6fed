package eval

import (
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Kernels of the functions that choose among their arguments.
var (
	Coalesce = choosing(false, func(_, _ *types.Value) bool { return false })
	Greatest = choosing(true, func(v, best *types.Value) bool { return compare(v, best) > 0 })
	Least    = choosing(true, func(v, best *types.Value) bool { return compare(v, best) < 0 })
	// NullIf may have a third argument, which is the first before its conversion.
	NullIf = &plan.Kernel{TakesNulls: true, Compares: true, Compute: func(out *types.Value, args []*types.Value) bool {
		if x, y := args[0], args[1]; x.Null || y.Null || compare(x, y) != 0 {
			return yield(out, args[2*(len(args)-2)])
		}
		return yield(out, null)
	}}
)

// choosing takes the first argument that is not NULL, and then each that is better.
func choosing(compares bool, better func(v, best *types.Value) bool) *plan.Kernel {
	return &plan.Kernel{TakesNulls: true, Compares: compares, Compute: func(out *types.Value, args []*types.Value) bool {
		best := null
		for _, v := range args {
			if best.Null || !v.Null && better(v, best) {
				best = v
			}
		}
		return yield(out, best)
	}}
}

// yield makes an argument the result.
func yield(out, v *types.Value) bool {
	t := out.Type
	*out = *v
	out.Type = t
	return v.Null || sameStorage(&v.Type, &t)
}
