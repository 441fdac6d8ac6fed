package run

import (
	"context"
	"errors"
	"slices"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// A statement whose WITH changes rows runs as parts, one after the other in one execution. All its scans get their views
// before the first part, and so show no part's changes. If one must have later views, all that the parts have staged is
// taken back and they start over: otherwise a part could delete a row that an earlier one has not seen.

// part is a step of such a statement. Its result takes the place of rows, unless that is nil.
type part struct {
	*Plan
	rows plan.Node
}

// WithParts binds a statement whose WITH changes rows. binderOf returns the binder of a write in it.
func WithParts(ctx context.Context, r *resolve.Resolver, with *ast.With, main Binder, binderOf func(ast.Statement) Binder) (*Plan, error) {
	if r.Settings().Idempotent {
		return nil, sqlerr.Unsupported("a data-modifying statement in WITH while %s is set", settings.TxnAppID.Name)
	}
	writes := make([]*Plan, len(with.Tables))
	tables, shared, err := r.Binder().Parts(ctx, with, func(i int, sees bind.Shared) (columns []*plan.Column, err error) {
		if writes[i], err = binderOf(with.Tables[i].Write)(ctx, r.Within(sees)); err != nil {
			return nil, err
		}
		return writes[i].Returning, nil
	})
	if err != nil {
		return nil, err
	}
	last, err := main(ctx, r.Within(shared))
	if err != nil {
		return nil, err
	}
	// As in PostgreSQL, the writes that nothing reads follow the main statement, from the last to the first.
	var parts, unread []part
	for i, t := range tables {
		switch {
		case writes[i] != nil && t.Readers() == 0:
			unread = slices.Insert(unread, 0, part{Plan: writes[i]})
		case writes[i] != nil:
			parts = append(parts, part{writes[i], t.Rows})
		case t.Readers() > 1: // all must get the same rows
			parts = append(parts, part{Selection(t.Query), t.Rows})
		}
	}
	parts = slices.Concat(parts, []part{{Plan: last}}, unread)
	whole := *last
	whole.HasParts, whole.Local, whole.Buffers, whole.Search = true, true, false, nil
	whole.Run = func(ctx context.Context, ex *Execution) (Outcome, error) {
		for {
			mark := ex.Txn.Savepoint()
			outcome, err := ex.runParts(ctx, parts, last)
			if !errors.Is(err, errStartOver) {
				return outcome, err
			}
			if err := ex.Txn.RollbackTo(mark); err != nil {
				return Outcome{}, err
			}
			if err := ex.startOver(ctx); err != nil {
				return Outcome{}, err
			}
		}
	}
	return &whole, nil
}

var errStartOver = errors.New("the parts of the statement must start over")

// runParts returns the outcome of the main one.
func (ex *Execution) runParts(ctx context.Context, parts []part, main *Plan) (result Outcome, _ error) {
	ex.written = map[string]*Footprint{}
	defer func() { ex.written = nil }()
	for _, p := range parts {
		outcome, err := ex.runPart(ctx, p.Plan)
		if err != nil {
			return Outcome{}, err
		}
		if p.Plan == main {
			result = outcome
		} else if p.rows != nil {
			ex.replace(p.rows, outcome.Rows)
		}
	}
	return result, nil
}

func (ex *Execution) runPart(ctx context.Context, p *Plan) (Outcome, error) {
	if p.Target == nil {
		outcome, err := p.Run(ctx, ex)
		if err == nil { // at once, since it may fail, and the commit comes before the client gets any row
			outcome.Rows, err = ex.Keep(ctx, outcome.Rows)
		}
		return outcome, err
	}
	ref := *p.Target.Ref
	ex.Secrecy.Hidden = ex.Secrecy.Hidden || ex.IsProfiled() && !ex.Names.MayRead(ref)
	if ex.deps.WantsWhole(ref.Location) { // as admit has done for the first
		if err := ex.Txn.Table(ref).Flush(ctx); err != nil {
			return Outcome{}, err
		}
	}
	return p.Run(ctx, ex)
}

// Keep runs a query, and returns its rows as a plan.
func (ex *Execution) Keep(ctx context.Context, n plan.Node) (plan.Node, error) {
	n, err := ex.lookUp(ctx, n)
	if err != nil {
		return nil, err
	}
	if rows, ok := ex.evalRows(n, nil); ok {
		return RowsOf(n.Columns(), rows), nil
	}
	stored, _, err := ex.StoreResult(ctx, n)
	return stored, err
}

// startOver gives the scans later views. Those of the tables that are held by now are all files, so they will last.
func (ex *Execution) startOver(ctx context.Context) error {
	ex.calls.forget()
	if err := ex.Txn.CatchUp(ctx); err != nil {
		return err
	}
	for _, t := range ex.deps.Tables {
		if tb := ex.Txn.Table(t.Ref); t.Lock == resolve.Rows && tb.IsHeld() {
			if err := tb.Load(ctx); err != nil {
				return err
			}
		}
	}
	ex.lists, ex.later, ex.last, ex.events = nil, nil, nil, nil
	return ex.Rescan(ctx)
}

// RescanFor is Rescan for a statement that has just taken and loaded its whole target. A part starts only its own scans of
// that anew, and on the rows that they had.
func (ex *Execution) RescanFor(ctx context.Context, target *resolve.Table) error {
	if ex.written == nil {
		return ex.Rescan(ctx)
	}
	for _, read := range ex.deps.Reads {
		if read.Table != target {
			continue
		}
		switch source := ex.Scans.Of(read.Scan); {
		case source.View == nil || !source.View.IsLevelWith(source.Table.View()):
			return errStartOver
		case !ex.Footprint(target.Ref).Wrote():
			if _, err := ex.Scans.Start(ctx, read, true); err != nil {
				return err
			}
		case source.View.HasEdits():
			return errStartOver
		default:
			ex.Scans.Restart(read)
		}
	}
	return nil
}
