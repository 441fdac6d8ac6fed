package foreign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Given is told of the keys that a statement has given to rows of the child.
func (l Link) Given(ex *run.Execution, keys Keys) { l.checkAtEnd(ex, keys, false) }

// Released is told of the keys that a few rows of the child have lost. Whoever takes one from the parent then waits for
// the outcome, and is not refused because of those rows. An action waits for the rows themselves.
func (l Link) Released(ctx context.Context, ex *run.Execution, keys [][]types.Value) error {
	if l.Child.IsHeld() || acts(l.OnDelete) || acts(l.OnUpdate) {
		return nil
	}
	p, err := l.open(ctx, ex)
	if err != nil {
		return err
	}
	return p.lock(ctx, keys, lock.Share)
}

func (l Link) checkAtEnd(ex *run.Execution, keys Keys, ofParent bool) {
	ex.Last(func(ctx context.Context, ex *run.Execution) error {
		if ex.Txn.IsDeferred(l.constraint(), l.Timing) {
			ex.Txn.Defer(txn.Check{Constraint: l.constraint(), Keys: keys.rows, OfParent: ofParent})
			return nil
		}
		return l.Check(ctx, ex, keys, ofParent)
	})
}

// Check fails if a row of the child has one of some keys, and the parent has not.
func (l Link) Check(ctx context.Context, ex *run.Execution, keys Keys, ofParent bool) error {
	p, err := l.hold(ctx, ex, keys, ofParent)
	if err != nil {
		return err
	}
	if keys.node() == nil && ofParent { // the parent may have been replaced
		if err := p.checkDefinition(); err != nil {
			return err
		}
	}
	return p.check(ctx, keys, ofParent, !ofParent)
}

// hold locks some keys, and returns the two tables as they then are.
func (l Link) hold(ctx context.Context, ex *run.Execution, keys Keys, ofParent bool) (*pair, error) {
	p, err := l.open(ctx, ex)
	if err != nil {
		return nil, err
	}
	mode := lock.Exclusive
	if !ofParent {
		mode, err = lock.Share, p.shareParents(ctx, keys.rows)
	}
	if err == nil {
		err = p.lock(ctx, keys.rows, mode)
	}
	if err == nil {
		err = p.catchUp(ctx)
	}
	return p, err
}

// check looks for an orphan. With retries, one that the transaction's snapshot does not show is a conflict instead.
func (p *pair) check(ctx context.Context, keys Keys, ofParent, retries bool) error {
	if keys.node() == nil && p.MatchFull && !p.child.isEmpty() {
		rows, cols := p.child.read(p.ex)
		if err := p.CheckFull(ctx, p.ex, rows, cols); err != nil {
			return err
		}
	}
	orphan, err := p.orphan(ctx, keys)
	if orphan == nil {
		return err
	}
	if retries && p.ex.Txn.KeepsSnapshots() {
		p.child.view, p.parent.view = p.child.View(), p.parent.View()
		if seen, err := p.orphan(ctx, keys); seen == nil {
			return cmp.Or[error](err, sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update").WithHint("Run the transaction again."))
		}
	}
	return p.violation(orphan, ofParent)
}

// orphan returns, as text, one of some keys that the child has and the parent lacks, or nil.
func (p *pair) orphan(ctx context.Context, keys Keys) ([]types.Value, error) {
	if p.child.isEmpty() {
		return nil, nil
	}
	keys, some, err := p.missing(ctx, keys)
	if !some {
		return nil, err
	}
	rows, err := p.children(ctx, keys)
	if rows == nil {
		return nil, err
	}
	parents, err := p.near(p.parent, keys)
	if err == nil {
		rows, err = p.join(ast.AntiJoin, rows, parents)
	}
	if err != nil {
		return nil, err
	}
	return p.first(ctx, rows)
}

// missing leaves out keys that the parent has, and reports whether any may be left.
func (p *pair) missing(ctx context.Context, keys Keys) (_ Keys, some bool, _ error) {
	listed := keys.rows != nil && len(keys.rows) <= maxListed && p.isExact()
	if !listed && keys.node() == nil {
		return keys, true, nil
	}
	parents, err := p.near(p.parent, keys)
	if err != nil {
		return keys, false, err
	}
	if !listed {
		lacking, err := p.join(ast.AntiJoin, keys.node(), parents)
		if err != nil {
			return keys, false, err
		}
		return Gather(ctx, p.ex, lacking)
	}
	found, err := p.ex.Few(ctx, parents, 2*maxListed)
	if errors.Is(err, index.ErrDeclined) {
		return keys, true, nil
	}
	present := make(map[index.Value]bool, len(found))
	for _, key := range found {
		present[p.valueOf(key)] = true
	}
	rest := slices.DeleteFunc(slices.Clone(keys.rows), func(key []types.Value) bool { return present[p.valueOf(key)] })
	return Listed(rest), err == nil && len(rest) > 0, err
}

// children returns the keys of the child's rows that have one of some, or nil if it is sure that there are none.
func (p *pair) children(ctx context.Context, keys Keys) (plan.Node, error) {
	if p.child.isEmpty() {
		return nil, nil
	}
	if keys.rows != nil && len(keys.rows) <= maxListed { // an index may tell
		rows, err := p.near(p.child, keys)
		if err != nil {
			return nil, err
		}
		if found, err := p.ex.All(ctx, plan.First(rows)); len(found) == 0 {
			return nil, err
		}
	}
	rows, err := p.near(p.child, keys)
	if wanted := keys.node(); err == nil && wanted != nil {
		return p.join(ast.SemiJoin, rows, wanted)
	}
	return rows, err
}

// first returns the first of some rows as text, or nil.
func (p *pair) first(ctx context.Context, rows plan.Node) ([]types.Value, error) {
	texts := &plan.Project{Input: plan.First(rows)}
	for _, c := range rows.Columns() {
		text, err := p.ex.Env().Binder().Cast(plan.RefTo(c), types.Of(types.Text))
		if err != nil {
			return nil, err
		}
		texts.Outputs = append(texts.Outputs, plan.Computed(c.Name, text))
	}
	found, err := p.ex.All(ctx, texts)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

func (l Link) refusal(ex *run.Execution) *sqlerr.Error {
	child := ex.Names.ShortName(l.Child.Ref)
	e := sqlerr.New(sqlerr.ForeignKeyViolation, "insert or update on table %q violates foreign key constraint %q", child, l.Name)
	e.Table, e.Constraint = child, l.Name
	return e
}

func (p *pair) violation(key []types.Value, ofParent bool) error {
	texts := make([]string, len(key))
	for i, v := range key {
		texts[i] = v.Text
	}
	e, parent := p.refusal(p.ex), p.ex.Names.ShortName(p.parent.Ref)
	written, columns, verdict := p.child, p.Columns, fmt.Sprintf("is not present in table %q", parent)
	if ofParent {
		written, columns, verdict = p.parent, p.RefColumns, fmt.Sprintf("is still referenced from table %q", e.Table)
		e.Message = fmt.Sprintf("update or delete on table %q violates foreign key constraint %q on table %q", parent, p.Name, e.Table)
	}
	if !p.ex.Names.MayRead(written.Ref) {
		return e.WithDetail("Key %s.", verdict)
	}
	return e.WithDetail("Key (%s)=(%s) %s.", strings.Join(columns, ", "), strings.Join(texts, ", "), verdict)
}

// Mixed is the error for a key that is NULL in part, under MATCH FULL.
func (l Link) Mixed(ex *run.Execution) error {
	return l.refusal(ex).WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
}

// CheckFull looks for such a key in some rows.
func (l Link) CheckFull(ctx context.Context, ex *run.Execution, rows plan.Node, key []*plan.Column) error {
	all, none := Nulls(key)
	n, err := ex.Count(ctx, plan.First(&plan.Filter{Input: rows, Condition: &plan.Not{Operand: &plan.Or{Terms: []plan.Expr{all, none}}}}))
	if n == 0 {
		return err
	}
	return l.Mixed(ex)
}
