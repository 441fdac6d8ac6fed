package run

import (
	"context"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
)

// Later adds a step that runs once the statement has made its own changes, and all earlier steps have run.
func (ex *Execution) Later(step func(context.Context, *Execution) error) {
	ex.later = append(ex.later, step)
}

// Last is Later for a step that must also see what all those of Later do.
func (ex *Execution) Last(step func(context.Context, *Execution) error) {
	ex.last = append(ex.last, step)
}

// Run runs a plan that the execution has prepared, and then the steps that it has left for later.
func (ex *Execution) Run(ctx context.Context, p *Plan) (Outcome, error) {
	outcome, err := p.Run(ctx, ex)
	for err == nil && len(ex.later)+len(ex.last) > 0 {
		steps := &ex.later
		if len(ex.later) == 0 {
			steps = &ex.last
		}
		step := (*steps)[0]
		*steps = (*steps)[1:]
		err = step(ctx, ex)
	}
	return outcome, err
}

// Follow runs a write that the statement causes, with every right and on all that is committed by now. It reads some
// rows of this execution as its table that is ast.TableName.Loading, and leaves its later steps to this one.
func (ex *Execution) Follow(ctx context.Context, write ast.Statement, rows bind.Relation) error {
	if err := ex.Txn.CatchUp(ctx); err != nil {
		return err
	}
	values := ex.Settings.With(settings.TxnAppID, "", true).With(settings.TxnVersion, "", true).With(settings.AutoMerge, "false", true).
		With(settings.Engine, settings.OwnEngine, true)
	child := ex.ChildWith(ctx, bind.Params{}, values)
	child.engine, child.Names.Trusted, child.Names.Unrestricted = ex.engine, true, true
	child.events = ex.allWritten()
	child.borrows = true
	defer child.Close(ctx)
	var p *Plan
	err := child.Bind(ctx, ToRun, func(r *resolve.Resolver) (err error) {
		p, err = ex.session.Binder(write)(ctx, r.Loading(rows))
		return err
	})
	if err == nil {
		_, err = p.Run(ctx, child)
	}
	ex.later, ex.last = append(ex.later, child.later...), append(ex.last, child.last...)
	return err
}
