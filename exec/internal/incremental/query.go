// Package incremental works out how the rows of a query change from how those of its inputs do. It makes plans, and runs none.
//
// A change is two plans, of the rows that come and of those that go. Filters and projections pass both on, a join meets
// each side's change with the other side's rows, and a Grouping merges its change into partial aggregates that are kept.
package incremental

import (
	"maps"
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// Input gives the rows of a node whose change is known from outside. Each call returns a plan with columns of its own.
type Input struct {
	// Now and Before are not needed of a stream, nor Before of what has not changed.
	Now, Before func() plan.Node
	// Added and Removed are nil if there are no such rows.
	Added, Removed func() plan.Node
	// Fixed tells that its changes are never followed.
	Fixed bool
}

// Query is a plan whose changes can be followed.
type Query struct {
	// Groupings each come after those that they read. The caller sets the Input of each in turn.
	Groupings []*Grouping
	// Sorted tells that the plan orders its rows.
	Sorted bool
	// Grouped tells that all which it follows passes through a Grouping.
	Grouped bool

	root    plan.Node
	streams bool
	inputs  map[plan.Node]*Input
	follows map[plan.Node]bool
	visits  int
}

// Obstacle is what a plan has that cannot be followed, such as "a window function".
type Obstacle string

// Volatile is the obstacle of a plan whose rows may change although its inputs do not.
const Volatile Obstacle = "a function whose value changes from call to call"

// mostNodes bounds a plan whose CTEs are written out.
const mostNodes = 2000

// Analyze returns the query for a plan over some inputs, among which must be all its scans of tables. With streams, those
// that are not Fixed only grow, and their earlier rows cannot be read again.
func Analyze(root plan.Node, inputs map[plan.Node]*Input, streams bool) (*Query, Obstacle) {
	q := &Query{root: root, streams: streams, inputs: maps.Clone(inputs), follows: map[plan.Node]bool{}, Grouped: true}
	if !streams && q.any(root, isVolatile) {
		return nil, Volatile
	}
	if obstacle := q.check(root, false); obstacle != "" {
		return nil, obstacle
	}
	if q.Sorted = q.Sorted && !streams; q.Sorted && !q.Grouped {
		return nil, "ORDER BY"
	}
	return q, ""
}

func isVolatile(n plan.Node) bool { return slices.ContainsFunc(plan.Exprs(n), plan.Volatile) }

// any reports whether a node passes a test, or one that it reads in any way.
func (q *Query) any(root plan.Node, test func(plan.Node) bool) (found bool) {
	seen := map[*plan.CTE]bool{}
	var visit func(plan.Node)
	visit = func(n plan.Node) {
		found = found || test(n)
		if ref, ok := n.(*plan.CTERef); ok && !seen[ref.CTE] {
			seen[ref.CTE] = true
			plan.Walk(ref.CTE.Query, visit)
		}
	}
	plan.Walk(root, visit)
	return found
}

// moves reports whether the rows of a node rest on an input that is followed.
func (q *Query) moves(n plan.Node) bool {
	if _, known := q.follows[n]; !known {
		q.follows[n] = q.any(n, func(n plan.Node) bool { return q.inputs[n] != nil && !q.inputs[n].Fixed })
	}
	return q.follows[n]
}

func (q *Query) check(n plan.Node, inGrouping bool) Obstacle {
	switch q.visits++; {
	case q.visits > mostNodes:
		return "too many parts"
	case !q.moves(n):
		return ""
	case q.inputs[n] != nil:
		q.Grouped = q.Grouped && (inGrouping || q.isGrouping(n))
		return ""
	case q.movingSubquery(n):
		return "a subquery in an expression"
	}
	inputs, obstacle := q.operands(n)
	var grouping *Grouping
	if obstacle == "" {
		grouping, obstacle = groupingOf(n)
	}
	for i := 0; obstacle == "" && i < len(inputs); i++ {
		obstacle = q.check(inputs[i], inGrouping || grouping != nil)
	}
	if obstacle != "" {
		return obstacle
	}
	// A stream's groups are replaced as they grow, so what was made of them must come out the same again.
	if _, joins := n.(*plan.Join); q.streams && (grouping != nil || joins || isVolatile(n)) && q.any(n, q.isGrouping) {
		return "a join, a grouping or a volatile function over its groups"
	}
	if grouping != nil {
		grouping.q, q.inputs[n], q.Groupings = q, &grouping.input, append(q.Groupings, grouping)
	}
	return ""
}

func (q *Query) isGrouping(n plan.Node) bool {
	return slices.ContainsFunc(q.Groupings, func(g *Grouping) bool { return q.inputs[n] == &g.input })
}

func (q *Query) movingSubquery(n plan.Node) bool {
	return slices.ContainsFunc(plan.Exprs(n), func(e plan.Expr) bool {
		return plan.Holds(e, func(e plan.Expr) bool {
			sub, ok := e.(*plan.Subquery)
			return ok && q.moves(sub.Query)
		})
	})
}

// operands returns the nodes that the change of one is made from.
func (q *Query) operands(n plan.Node) ([]plan.Node, Obstacle) {
	switch n := n.(type) {
	case *plan.With:
		return []plan.Node{n.Input}, ""
	case *plan.CTERef:
		if n.CTE.Recursive {
			return nil, "a recursive query"
		}
		return []plan.Node{n.CTE.Query}, ""
	case *plan.Window:
		return nil, "a window function or DISTINCT ON"
	case *plan.Limit:
		return nil, "LIMIT or OFFSET"
	case *plan.Sort:
		q.Sorted = true
	case *plan.SetOp:
		if n.Kind != ast.Union {
			return nil, "INTERSECT or EXCEPT"
		} else if q.streams && q.moves(n.Left) != q.moves(n.Right) {
			return nil, "a UNION of a stream and rows that are none"
		}
	case *plan.Join:
		return plan.Inputs(n), q.checkJoin(n)
	}
	return plan.Inputs(n), ""
}

func (q *Query) checkJoin(n *plan.Join) Obstacle {
	left, right := q.moves(n.Left), q.moves(n.Right)
	lateral := false
	plan.WalkNodeExprs(n.Right, func(e plan.Expr) {
		ref, ok := e.(*plan.Ref)
		lateral = lateral || ok && slices.Contains(n.Left.Columns(), ref.Column)
	})
	switch inner := n.Kind == ast.InnerJoin || n.Kind == ast.CrossJoin; {
	case lateral && right:
		return "a LATERAL join to a table"
	case !q.streams:
	case left && right:
		return "a join of two streams"
	case !inner && (n.Kind == ast.FullJoin || right != (n.Kind == ast.RightJoin)):
		return "an outer join in which a row may wait for a match from the stream"
	}
	return ""
}
