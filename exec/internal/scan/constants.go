package scan

import (
	"cmp"

	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// constants follows the columns of a plan back to lists of constants.
type constants struct {
	root plan.Node
	// found has the rows of the scans that have been looked up.
	found   map[plan.Node]plan.Node
	origins map[*plan.Column]origin
	// behind has the innermost barrier of each node that is behind one.
	behind map[plan.Node]*plan.Barrier
}

// origin is where a column has its values from: another column, or one of a list. Its zero value is anywhere else.
type origin struct {
	column *plan.Column
	list   *plan.Values
	place  int
	behind *plan.Barrier
}

func (k *constants) trace() {
	k.origins, k.behind = map[*plan.Column]origin{}, map[plan.Node]*plan.Barrier{}
	note := func(c *plan.Column, from origin) {
		if other, twice := k.origins[c]; twice && other != from {
			from = origin{}
		}
		k.origins[c] = from
	}
	plan.Walk(k.root, func(node plan.Node) {
		switch n := cmp.Or(k.found[node], node).(type) {
		case *plan.Barrier:
			plan.Walk(n.Input, func(below plan.Node) { k.behind[below] = n })
		case *plan.Values:
			for i, c := range n.Cols {
				note(c, origin{list: n, place: i, behind: k.behind[node]})
			}
		case *plan.Project:
			for _, o := range n.Outputs {
				if from := table.ColumnOf(o.Expr); o.Expr != nil && from != o.Column {
					note(o.Column, origin{column: from})
				}
			}
		case *plan.CTERef:
			for i, c := range n.CTE.Query.Columns() {
				note(n.Cols[i], origin{column: c})
			}
		}
	})
}

// among is a table.Equalities.Among for a scan. A list behind a barrier has rows that the view hides, so it serves no
// scan outside: the reader's expressions would meet just the rows that match those, and tell of them by failing.
func (k *constants) among(scan *plan.Scan, c *plan.Column) (values []types.Value, _ bool) {
	if k.origins == nil {
		k.trace()
	}
	from := k.origins[c]
	for steps := 0; from.column != nil && steps < len(k.origins); steps++ {
		from = k.origins[from.column]
	}
	if from.list == nil || from.behind != k.behind[scan] || len(from.list.Rows) > maxLookups {
		return nil, false
	}
	for _, row := range from.list.Rows {
		constant, ok := row[from.place].(*plan.Const)
		if !ok {
			return nil, false
		}
		values = append(values, constant.Value)
	}
	return values, true
}
