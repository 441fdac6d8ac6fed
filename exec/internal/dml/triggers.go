package dml

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// bindTriggers finds the target's triggers for some events. set has the statement's assignments.
func (e *edit) bindTriggers(ctx context.Context, events ast.Events, set []ast.Assignment) error {
	var assigned []string
	for _, a := range set {
		if i, err := e.column(e.unqualified(a.Target)[0], 0); err == nil { // binding it says what is wrong
			assigned = append(assigned, e.target.Columns[i].Name)
		}
	}
	return e.target.BindTriggers(ctx, e.r, events, assigned)
}

// triggered puts the triggers for each statement around one.
func triggered(do runFunc) runFunc {
	return func(ctx context.Context, ex *run.Execution, t *write.Target) (int64, plan.Node, error) {
		if err := t.Triggers.Begin(ctx, ex); err != nil {
			return 0, nil, err
		}
		defer t.Triggers.End(ex)
		return do(ctx, ex, t)
	}
}

// attempt returns what takes back a try at editing single rows that has declined: its locks, and what triggers have done.
func attempt(ex *run.Execution, t *write.Target) (undo func() error) {
	if t.Triggers != nil {
		return ex.Attempt()
	}
	mark := ex.Txn.RowLocks()
	return func() error {
		ex.Txn.ReleaseRowLocks(mark)
		return nil
	}
}

// batchFunc writes some of a statement's rows, as a write.Batch does, and answers as a runFunc.
type batchFunc func(ctx context.Context, rows plan.Node, count int64) (int64, plan.Node, error)

// inBatches adds up what a statement does with each batch that feed gives it.
func inBatches(ctx context.Context, ex *run.Execution, feed func(write.Batch) error, do batchFunc) (total int64, _ plan.Node, _ error) {
	var returned run.Buffer
	if err := feed(func(ctx context.Context, rows plan.Node, count int64) error {
		n, result, err := do(ctx, rows, count)
		if total += n; err != nil || result == nil {
			return err
		}
		return returned.AddAll(ctx, ex, result)
	}); err != nil {
		return 0, nil, err
	}
	result, err := returned.Node(ctx, ex)
	return total, result, err
}

// eachChecked is inBatches for the rows of a pipeline.
func eachChecked(ctx context.Context, ex *run.Execution, t *write.Target, p *write.Pipeline, do batchFunc) (int64, plan.Node, error) {
	return inBatches(ctx, ex, func(batch write.Batch) error { return p.Each(ctx, t, batch) }, do)
}
