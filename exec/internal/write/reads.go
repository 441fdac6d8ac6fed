package write

import (
	"slices"

	"deltad/internal/sql/plan"
)

// Reads returns the columns of the pipeline's input that it has a use for.
func (p *Pipeline) Reads() []*plan.Column {
	used := map[*plan.Column]bool{}
	for _, o := range p.filled.Outputs {
		used[o.Column] = true
		plan.WalkAll(o.Expr, func(e plan.Expr) {
			if ref, ok := e.(*plan.Ref); ok {
				used[ref.Column] = true
			}
		})
	}
	return slices.DeleteFunc(slices.Clone(p.filled.Input.Columns()), func(c *plan.Column) bool { return !used[c] })
}
