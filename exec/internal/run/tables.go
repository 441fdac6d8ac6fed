package run

import (
	"context"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
)

// A utility statement has no plan to check. It finds its tables as it runs.

// Table returns a table on which the user has some privileges, as the statement sees it.
func (ex *Execution) Table(ctx context.Context, name ast.Name, need catalog.Privileges) (*txn.Table, error) {
	ref, err := ex.Names.FindTable(name, need)
	if err != nil {
		return nil, err
	}
	tb := ex.Txn.Table(ref)
	return tb, tb.Load(ctx)
}

// LockedTable is Table for one that nobody else writes through deltad until the transaction ends.
// Call it before anything else is read, since the statement's view starts when the wait is over.
func (ex *Execution) LockedTable(ctx context.Context, name ast.Name, need catalog.Privileges) (*txn.Table, error) {
	return ex.TableIn(ctx, name, need, lock.Exclusive, ast.Block)
}

// TableIn is LockedTable for any mode.
func (ex *Execution) TableIn(ctx context.Context, name ast.Name, need catalog.Privileges, mode lock.Mode, wait txn.Wait) (*txn.Table, error) {
	for {
		ref, err := ex.Names.FindTable(name, need)
		if err != nil {
			return nil, err
		}
		tb := ex.Txn.Table(ref)
		if tb.Holds(mode) {
			return tb, tb.Load(ctx)
		}
		if err := tb.Lock(ctx, mode, wait); err != nil {
			return nil, err
		}
	}
}

// ChangeCatalog stages a change to the catalog that the user has the right to make.
func (ex *Execution) ChangeCatalog(change catalog.Change) error {
	if err := ex.Names.AuthorizeChange(change); err != nil {
		return err
	}
	return ex.Txn.ChangeCatalog(change)
}
