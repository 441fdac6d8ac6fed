package run

import (
	"context"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/types"
)

// Invocation is a call of a routine that is not inlined. The right to make it has been checked.
type Invocation struct {
	Routine *catalog.Object
	// Args has a value for each input, and Result is the type of what it is to return.
	Args   []types.Value
	Result types.Type
	// Trigger is set if one has fired. The result is then a row of its table, or NULL.
	Trigger *Firing
}

// Firing is what a trigger's function is told.
type Firing struct {
	// When, Level and Operation are as TG_WHEN, TG_LEVEL and TG_OP.
	Name, When, Level, Operation string
	Table                        *catalog.Object
	Args                         []string
	// Old and New are structs of the table's columns, or NULL of that type.
	Old, New types.Value
	// Transitions has the transition tables by name. Each call gives new columns over rows that the execution keeps.
	Transitions map[string]func() bind.Relation
}

// Invoke runs a routine within the statement, and in its transaction.
func (ex *Execution) Invoke(ctx context.Context, call Invocation) (types.Value, error) {
	return ex.session.Invoke(ctx, ex, call)
}

// Nesting is where a statement stands among routines. Its zero value is that of a client's own.
type Nesting struct {
	// Depth counts the routines around it.
	Depth int
	// Steady is set in a function that is not volatile. It keeps its caller's view, and may not write.
	Steady bool
	// Direct is set if all those are procedures or DO, and MayCommit if they may end the transaction too.
	Direct, MayCommit bool
	// Tables is Firing.Transitions.
	Tables map[string]func() bind.Relation
}

// Nested starts a statement of a routine that this one has called. It has its own later steps, and the rights and secrets
// that its settings give it. The caller closes it.
func (ex *Execution) Nested(ctx context.Context, session Session, t *txn.Txn, values settings.Values, params bind.Params, nesting Nesting) *Execution {
	f := &family{Nesting: nesting, outer: ex.family, started: t.HasRead(), renews: !nesting.Steady, engineDepth: ex.engineDepth, TriggerDepth: ex.TriggerDepth}
	child := ex.Server.newExecution(ctx, session, t, values, params, f)
	if child.Notify, child.Progress = ex.Notify, ex.Progress; nesting.Tables != nil { // their rows are in that connection
		child.engine, child.borrows = ex.engine, true
	}
	return child
}

// renew lets a statement of a volatile routine that reads tables see what has been committed since its caller began.
func (ex *Execution) renew(ctx context.Context, deps *resolve.Dependencies) error {
	if ex.outer == nil || len(deps.Tables) == 0 {
		return nil
	} else if ex.renews && len(deps.Reads) > 0 {
		ex.renews, ex.started = false, false
	}
	return ex.Txn.Confirm(ctx)
}

// Output is what a procedure leaves in an output parameter, and what stood for that in CALL, if anything.
type Output struct {
	Name     string
	Argument ast.Expr
	Value    types.Value
}
