package run

import (
	"cmp"

	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Instantiate returns the execution's own copy of a plan. It has constants for the parameters and for the time of the
// transaction, and scans that can be given files.
func (ex *Execution) Instantiate(n plan.Node) (plan.Node, error) {
	i := ex.newInstance()
	n = i.Node(n)
	if ex.lists = i.Lists; i.calls {
		n = orderCalls(ex.binder().Node(n))
		ex.calls.unsteady = ex.calls.unsteady || i.unsteady
	}
	return n, i.err
}

// Fill is Instantiate for an expression, which may be nil.
func (ex *Execution) Fill(e plan.Expr) (plan.Expr, error) {
	i := ex.newInstance()
	e = i.Expr(e)
	return e, i.err
}

type instance struct {
	plan.Copier
	ex  *Execution
	err error
	// calls is set once it has met a call of a routine that belongs to no execution yet.
	calls bool
	// unsteady is set once it has met a volatile function that is built in.
	unsteady bool
}

func (ex *Execution) newInstance() *instance {
	i := &instance{ex: ex}
	i.Copier = plan.Copier{Replace: i.constant, Scan: i.scan, Nodes: ex.locked, Lists: ex.lists}
	return i
}

func (i *instance) constant(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.Param:
		if values := i.ex.params.Values; e.Index <= len(values) {
			return plan.Constant(values[e.Index-1])
		}
	case *plan.Call:
		i.calls, i.unsteady = i.calls || isUnbound(e), i.unsteady || e.Volatile && e.Routine == 0
	case *plan.Now:
		v, err := e.At(i.ex.Txn.Started)
		i.err = cmp.Or(i.err, err)
		return plan.Constant(v)
	case *plan.Cast:
		if plan.IsParam(e) && i.ex.params.Values != nil {
			folded, err := coerce.Recast(*e, i.constant(e.Operand))
			i.err = cmp.Or(i.err, err)
			return folded
		}
	}
	return nil
}

func (i *instance) scan(n *plan.Scan) *plan.Scan {
	if source := i.ex.Scans.Of(n); source != nil {
		return source.Scan
	}
	if n.Unopened { // it would pass for an empty table
		i.err = sqlerr.New(sqlerr.InternalError, "a plan that was only described cannot be run")
	}
	return n
}
