package write

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Place says where in its input each row of a load was.
type Place struct {
	// Position is a column whose order is that of the input.
	Position *plan.Column
	// Words is computed from it, and ends the message of an error about the row.
	Words plan.Expr
}

// Blame makes the errors of the table's rules name the place of their row. Position must be among the Carry columns.
func (p *Pipeline) Blame(place *Place) {
	for _, e := range plan.Exprs(p.checked) {
		if guarded, ok := e.(*plan.Case); ok {
			for _, when := range guarded.Whens {
				if raise, ok := when.Result.(*plan.Raise); ok {
					raise.Values = append(raise.Values, place.Words)
				}
			}
		}
	}
}

// ofDuplicate returns the words for a row that repeats a key: the second that has it, or else the only one.
func (place *Place) ofDuplicate(ctx context.Context, ex *run.Execution, written plan.Node, same plan.Expr) (string, error) {
	sorted := &plan.Sort{Input: &plan.Filter{Input: written, Condition: same}, Keys: []plan.SortKey{{Expr: plan.RefTo(place.Position)}}}
	two := &plan.Limit{Input: sorted, Count: plan.Constant(types.BigIntValue(2))}
	rows, err := ex.All(ctx, &plan.Project{Input: two, Outputs: []plan.Output{plan.Computed("place", place.Words)}})
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[len(rows)-1][0].Text, nil
}
