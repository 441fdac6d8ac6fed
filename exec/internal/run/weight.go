package run

import (
	"slices"

	"deltad/internal/sql/plan"
)

// heavyValues is the number of values, rows times columns, from which a plan that reads them waits for a turn.
const heavyValues = 10_000_000

// isHeavy weighs a plan whose files are chosen.
func isHeavy(root plan.Node) bool {
	var values float64 // the counts come from the log, and a wild one must not overflow
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Stored:
			values += float64(n.Rows) * float64(len(n.Cols))
		case *plan.Scan:
			columns := 0
			for _, f := range n.Fields {
				if !f.Unread && !f.Partition {
					columns++
				}
			}
			for _, file := range n.Files {
				values += float64(file.Rows) * float64(max(columns, 1))
			}
		}
	})
	return values >= heavyValues
}

// onlyStreams reports whether a plan just passes rows on, as a lookup, a preview or an export does. However much it
// reads, it needs little memory and goes at its client's pace.
func onlyStreams(n plan.Node) bool {
	if slices.ContainsFunc(plan.Exprs(n), plan.HasSubquery) {
		return false
	}
	switch n.(type) {
	case *plan.Scan, *plan.Stored:
		return true
	case *plan.Project, *plan.Filter, *plan.Limit, *plan.Barrier:
		return onlyStreams(plan.Inputs(n)[0])
	}
	return false
}

// SkipQueue lets the plan that was just printed run at once, however heavy it is.
func (ex *Execution) SkipQueue() { ex.engine.SetHeavy(false) }
