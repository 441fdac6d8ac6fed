package coerce

import (
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Fold applies a cast to a value as it would to a constant, or returns false if it fails or is left to the engine.
func Fold(v types.Value, c *plan.Cast) (types.Value, bool) {
	to := c.To
	to.Exact = false // the write pipeline guards that, and the cast itself rounds
	result, folded, _ := fold(v, to, c)
	return result, folded
}
