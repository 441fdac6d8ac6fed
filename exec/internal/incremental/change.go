package incremental

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Change is rows that come and rows that go. Either may be nil, and a row may be in both.
type Change struct{ Added, Removed plan.Node }

// IsEmpty reports whether it is sure to have no rows.
func (c Change) IsEmpty() bool { return c.Added == nil && c.Removed == nil }

func (c Change) each(f func(plan.Node) plan.Node) Change {
	for _, rows := range []*plan.Node{&c.Added, &c.Removed} {
		if *rows != nil {
			*rows = f(*rows)
		}
	}
	return c
}

// plus takes changes of any columns of the same types, and gives them some.
func (c Change) plus(other Change, cols []*plan.Column) Change {
	sum := Change{plan.UnionAll(c.Added, other.Added), plan.UnionAll(c.Removed, other.Removed)}
	return sum.each(func(rows plan.Node) plan.Node { return plan.Under(rows, cols) })
}

// Change returns that of the query's rows.
func (q *Query) Change() Change { return q.change(q.root).each(q.finish) }

// Rows returns all rows of the query, from its Groupings where it has them.
func (q *Query) Rows() plan.Node { return q.finish(q.root) }

// Until finish, the plans here share the nodes and the columns of the query, and these two stand for its inputs' other rows.
type (
	before struct{ plan.Node }
	given  struct {
		plan.Node
		rows func() plan.Node
	}
)

func (q *Query) finish(n plan.Node) plan.Node { return q.open(n, false) }

func (q *Query) open(n plan.Node, past bool) plan.Node {
	return plan.Fresh(n, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *before:
			return q.open(n.Node, true)
		case *given:
			return n.rows()
		}
		switch in := q.inputs[n]; {
		case in == nil:
			return nil
		case past && (in.Added != nil || in.Removed != nil):
			return in.Before()
		default:
			return in.Now()
		}
	})
}

func (q *Query) change(n plan.Node) (c Change) {
	if !q.moves(n) {
		return c
	} else if in := q.inputs[n]; in != nil {
		if in.Added != nil {
			c.Added = &given{n, in.Added}
		}
		if in.Removed != nil {
			c.Removed = &given{n, in.Removed}
		}
		return c
	}
	switch n := n.(type) {
	case *plan.With:
		return q.change(n.Input)
	case *plan.Sort:
		return q.change(n.Input)
	case *plan.CTERef:
		return q.change(n.CTE.Query).plus(c, n.Cols)
	case *plan.SetOp:
		return q.change(n.Left).plus(q.change(n.Right), n.Cols)
	case *plan.Join:
		return q.joined(n)
	}
	return q.change(plan.Inputs(n)[0]).each(func(rows plan.Node) plan.Node { return plan.WithInput(n, rows) })
}

// side is an input of a join, with its change.
type side struct {
	now plan.Node
	Change
}

func (s side) before() plan.Node {
	if s.IsEmpty() {
		return s.now
	}
	return &before{s.now}
}

func (q *Query) joined(n *plan.Join) Change {
	left, right := side{n.Left, q.change(n.Left)}, side{n.Right, q.change(n.Right)}
	inOrder := func(rows plan.Node) plan.Node {
		outputs := plan.Keep(n.Columns())
		for i, o := range outputs {
			if !slices.Contains(rows.Columns(), o.Column) {
				outputs[i].Expr = plan.Constant(types.NullOf(o.Column.Type))
			}
		}
		return &plan.Project{Input: rows, Outputs: outputs}
	}
	switch n.Kind {
	case ast.RightJoin:
		return joined(ast.LeftJoin, right, left, n.On).each(inOrder)
	case ast.FullJoin:
		return joined(ast.LeftJoin, left, right, n.On).plus(joined(ast.AntiJoin, right, left, n.On).each(inOrder), n.Columns())
	default:
		return joined(n.Kind, left, right, n.On)
	}
}

// joined changes the left side first, against the right as it was, and then the right.
func joined(kind ast.JoinKind, left, right side, on plan.Expr) Change {
	join := func(left, right plan.Node) plan.Node { return &plan.Join{Kind: kind, Left: left, Right: right, On: on} }
	first := left.each(func(rows plan.Node) plan.Node { return join(rows, right.before()) })
	var second Change
	if kind == ast.InnerJoin || kind == ast.CrossJoin {
		second = right.each(func(rows plan.Node) plan.Node { return join(left.now, rows) })
	} else if !right.IsEmpty() { // a row on the left may gain its first match, or lose its last
		changed := plan.Under(plan.UnionAll(right.Added, right.Removed), right.now.Columns())
		met := &plan.Join{Kind: ast.SemiJoin, Left: left.now, Right: changed, On: on}
		second = Change{Added: join(met, right.now), Removed: join(met, right.before())}
	}
	return first.plus(second, join(left.now, right.now).Columns())
}
