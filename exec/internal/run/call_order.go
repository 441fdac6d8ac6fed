package run

import (
	"slices"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// The calls in a select list have effects, so it matters for which rows they are made. As in PostgreSQL that is after ORDER BY
// and LIMIT, and even if nothing reads the result.

func isVolatileRoutine(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && call.Routine != 0 && call.Volatile
}

func callsVolatile(o plan.Output) bool { return plan.Holds(o.Expr, isVolatileRoutine) }

func hasVolatileRoutine(n plan.Node) (found bool) {
	plan.WalkNodeExprs(n, func(e plan.Expr) { found = found || isVolatileRoutine(e) })
	return found
}

// orderCalls changes an execution's copy of a plan so that the engines do the same.
func orderCalls(root plan.Node) plan.Node {
	read := map[*plan.Column]bool{}
	for _, c := range root.Columns() {
		read[c] = true
	}
	return arrange(root, read)
}

// arrange takes the columns that the nodes above n read.
func arrange(n plan.Node, read map[*plan.Column]bool) plan.Node {
	note := func(e plan.Expr) {
		plan.WalkAll(e, func(e plan.Expr) {
			if ref, ok := e.(*plan.Ref); ok {
				read[ref.Column] = true
			}
		})
	}
	n = postponed(n)
	var unread []plan.Expr
	if project, ok := n.(*plan.Project); ok {
		for _, o := range project.Outputs {
			if callsVolatile(o) && !read[o.Column] {
				unread, read[o.Column] = append(unread, plan.RefTo(o.Column)), true
			}
			if read[o.Column] {
				note(o.Expr)
			}
		}
	} else {
		for _, e := range plan.Exprs(n) {
			note(e)
		}
	}
	switch node := n.(type) {
	case *plan.Join:
		node.Left, node.Right = arrange(node.Left, read), arrange(node.Right, read)
	case *plan.SetOp:
		node.Left, node.Right = arrange(node.Left, read), arrange(node.Right, read)
	case *plan.With:
		node.Input = arrange(node.Input, read)
		for _, table := range node.Tables {
			if !table.Recursive {
				table.Query = arrange(table.Query, read)
			}
		}
	default:
		if inputs := plan.Inputs(n); len(inputs) == 1 {
			n = plan.WithInput(n, arrange(inputs[0], read))
		}
	}
	if unread == nil {
		return n
	}
	always := &plan.Call{Name: "computed", Args: unread, Result: types.Of(types.Bool), Volatile: true, DuckDB: "CAST(hash($*) AS DOUBLE) + random() >= 0"}
	always.Implement(&plan.Kernel{TakesNulls: true, Compute: func(out *types.Value, _ []*types.Value) bool {
		out.Int = 1
		return true
	}})
	return &plan.Filter{Input: n, Condition: always}
}

// postponed returns n as a projection that makes the calls last, if n only sorts, limits or picks from one that makes them.
func postponed(n plan.Node) plan.Node {
	var keys []plan.SortKey
	switch node := n.(type) {
	case *plan.Sort:
		keys = node.Keys
	case *plan.Limit:
		if node.Offset != nil { // the rows that it skips get their calls
			return n
		}
	case *plan.Project:
		if slices.ContainsFunc(node.Outputs, func(o plan.Output) bool { return o.Expr != nil }) {
			return n
		}
	default:
		return n
	}
	below, ok := postponed(plan.Inputs(n)[0]).(*plan.Project)
	if !ok || !slices.ContainsFunc(below.Outputs, callsVolatile) {
		return n
	}
	late := &plan.Project{Outputs: plan.Keep(n.Columns())}
	var early []plan.Output
	for _, o := range below.Outputs {
		i := slices.Index(n.Columns(), o.Column)
		isKey := slices.ContainsFunc(keys, func(k plan.SortKey) bool { return refersTo(k.Expr, []*plan.Column{o.Column}) })
		if callsVolatile(o) && i >= 0 && !isKey {
			late.Outputs[i] = o
		} else if o.Expr != nil {
			early = append(early, o)
		}
	}
	if late.Input = plan.Extend(below.Input, early...); !isProject(n) {
		late.Input = plan.WithInput(n, late.Input)
	}
	if !slices.ContainsFunc(late.Outputs, callsVolatile) {
		return n
	}
	return late
}

func isProject(n plan.Node) bool {
	_, ok := n.(*plan.Project)
	return ok
}
