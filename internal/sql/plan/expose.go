package plan

import "slices"

// Expose makes a plan also yield a column of a node in it, and reports whether it can: groups, set operations, WITH
// queries and the barriers of views do not let one through.
func Expose(n, source Node, c *Column) bool {
	if n == source {
		return true
	}
	switch n := n.(type) {
	case *Project:
		if !Expose(n.Input, source, c) {
			return false
		}
		if !slices.Contains(n.Columns(), c) {
			n.Outputs = append(slices.Clip(n.Outputs), Output{Column: c})
		}
		return true
	case *Barrier:
		return n.OfTable && Expose(n.Input, source, c)
	case *With:
		return Expose(n.Input, source, c)
	case *Filter, *Sort, *Limit, *Window, *Unnest, *Join:
		return slices.ContainsFunc(Inputs(n), func(input Node) bool { return Expose(input, source, c) }) && slices.Contains(n.Columns(), c)
	}
	return false
}
