package write

import (
	"cmp"
	"context"
	"slices"

	"deltad/exec/internal/foreign"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// SetConstraints runs SET CONSTRAINTS.
func SetConstraints(ctx context.Context, ex *run.Execution, stmt *ast.SetConstraints) error {
	var named []txn.Constraint
	for _, name := range stmt.Names {
		found, err := findDeferrable(ctx, ex, name, stmt.Deferred)
		if err != nil {
			return err
		}
		named = append(named, found...)
	}
	for _, c := range named {
		ex.Txn.SetDeferred(c, stmt.Deferred)
	}
	if stmt.Names == nil {
		ex.Txn.SetDeferred(txn.Constraint{}, stmt.Deferred)
	}
	if stmt.Deferred {
		return nil
	}
	return CheckDeferred(ctx, ex, func(c txn.Constraint) bool { return stmt.Names == nil || slices.Contains(named, c) })
}

// findDeferrable returns the constraints of a name in the first schema that has any.
func findDeferrable(ctx context.Context, ex *run.Execution, name ast.Name, mustBe bool) (found []txn.Constraint, _ error) {
	if err := ex.Start(ctx); err != nil {
		return nil, err
	}
	schemas, err := ex.Names.Holders(name)
	if err != nil {
		return nil, err
	}
	bare := name.Last().Name
	for _, schema := range schemas {
		for _, o := range ex.Txn.Catalog().Children(schema.ID) {
			if o.Table == nil || ex.TableOf(o).LoadDefinition(ctx) != nil { // one that cannot be read cannot be written
				continue
			}
			if t := o.Trigger(bare); t != nil && t.Constraint {
				if mustBe && !t.Deferrable {
					return nil, sqlerr.New(sqlerr.WrongObjectType, "constraint %q is not deferrable", bare)
				}
				found = append(found, txn.Constraint{Table: o.ID, Trigger: t.ID})
			}
			m := ex.TableOf(o).Snapshot().Metadata()
			switch key := table.FindKey(m, bare); {
			case key == nil && table.FindCheck(m, bare) == nil:
			case mustBe && (key == nil || !key.Deferrable):
				return nil, sqlerr.New(sqlerr.WrongObjectType, "constraint %q is not deferrable", bare)
			default:
				found = append(found, txn.Constraint{Table: o.ID, Name: cmp.Or(key, &table.Key{Name: bare}).Name})
			}
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, cmp.Or[error](ctx.Err(), sqlerr.New(sqlerr.UndefinedObject, "constraint %q does not exist", bare))
}

// CheckDeferred makes the checks of some constraints that have waited. One that has been dropped since needs none.
func CheckDeferred(ctx context.Context, ex *run.Execution, of func(txn.Constraint) bool) error {
	for checks := ex.Txn.TakeDeferred(of); checks != nil; checks = ex.Txn.TakeDeferred(of) { // a trigger may leave more
		if err := checkEach(ctx, ex, checks); err != nil {
			return err
		}
	}
	return nil
}

func checkEach(ctx context.Context, ex *run.Execution, checks []txn.Check) error {
	for _, check := range checks {
		if err := ex.Start(ctx); err != nil {
			return err
		}
		o := ex.Txn.Catalog().Get(check.Table)
		if o == nil {
			continue
		}
		tb := ex.TableOf(o)
		err := tb.LoadDefinition(ctx)
		if err != nil {
			return err
		}
		switch key := table.FindKey(tb.Snapshot().Metadata(), check.Name); {
		case check.Event != nil:
			err = trigger.FireDeferred(ctx, ex, check)
		case key == nil:
		case key.Refers():
			err = foreign.Link{Key: *key, Child: tb}.Check(ctx, ex, foreign.Listed(check.Keys), check.OfParent)
		default:
			err = checkDeferredKey(ctx, ex, tb, *key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkDeferredKey looks at all rows of the table, which such a key makes its writers hold.
func checkDeferredKey(ctx context.Context, ex *run.Execution, tb *txn.Table, unbound table.Key) error {
	t, err := NewTarget(ex, tb)
	if err != nil {
		return err
	}
	key, values, err := t.anyDuplicate(ctx, unbound)
	if values == nil {
		return err
	}
	return t.violation(key, values)
}
