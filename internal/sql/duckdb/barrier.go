package duckdb

import (
	"slices"
	"strconv"

	"deltad/internal/sql/plan"
)

// barrier prints a sample of all rows: the engine moves no condition through one and, unlike a LIMIT, runs it in
// parallel. The lambdas hide the columns' statistics, by which it would decide conditions from rows that are left out.
func (p *printer) barrier(n *plan.Barrier) block {
	b := p.source(n.Input)
	b.list = p.keep(n.Columns())
	for i, column := range b.list {
		same := p.fresh("a")
		b.list[i] = item{invoke([]string{same}, []string{column.sql}, same), column.sql}
	}
	fence := " USING SAMPLE 100 PERCENT (system))"
	// The engine refuses a sample within a correlated query if there is another in it, as which many expressions are printed.
	if p.depth > 0 || slices.ContainsFunc(p.rightSides, func(side plan.Node) bool { return !plan.StandsAlone(side) }) {
		fence = " LIMIT " + strconv.Itoa(maxLimit) + ")"
	}
	return block{from: "(" + p.print(b, n.Columns()) + fence}
}

// maxLimit is the largest LIMIT that the engine takes.
const maxLimit = 1<<62 - 1
