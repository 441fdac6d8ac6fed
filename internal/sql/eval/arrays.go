package eval

import (
	"slices"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Kernels of the functions of arrays, which loops call for each element.
var (
	// Element counts from 1, and is NULL outside the array.
	Element = &plan.Kernel{Compute: func(out *types.Value, args []*types.Value) bool {
		if list, i := args[0].Elems, args[1].Int; i >= 1 && i <= int64(len(list)) {
			return yield(out, &list[i-1])
		}
		return yield(out, null)
	}}
	// Append takes a NULL array for an empty one.
	Append = &plan.Kernel{TakesNulls: true, Compute: func(out *types.Value, args []*types.Value) bool {
		last := types.Value{Type: *out.Type.Elem}
		ok := yield(&last, args[1]) && (args[0].Null || args[0].Type.Equal(out.Type))
		out.Elems = append(slices.Clip(args[0].Elems), last)
		return ok
	}}
)
