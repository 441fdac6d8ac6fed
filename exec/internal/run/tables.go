package run

import (
	"context"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/table"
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

// Outline is Table for a statement that takes SELECT, and shows nothing of the rows unless Names.MayRead allows that.
func (ex *Execution) Outline(ctx context.Context, name ast.Name) (*txn.Table, error) {
	if o, err := ex.Names.FindRelation(name); err == nil {
		if err := ex.Names.Authorize(o, catalog.MaySelect); err != nil {
			return nil, err
		}
	}
	return ex.Table(ctx, name, 0)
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

// TableOf returns a table of the catalog without a look at the user's rights, or at its log.
func (ex *Execution) TableOf(o *catalog.Object) *txn.Table {
	return ex.Txn.Table(txn.Ref{Location: o.Table.Location, Name: ex.Names.FullName(o), ID: o.ID, Managed: o.Table.Managed})
}

// IdentityNamed returns the table and the column, if any, of one of Delta's identities whose sequence has a name.
func (ex *Execution) IdentityNamed(ctx context.Context, name ast.Name) (*catalog.Object, string) {
	schemas, err := ex.Names.Holders(name)
	stem, isSequence := strings.CutSuffix(name.Last().Name, table.SequenceSuffix)
	for i := 0; err == nil && isSequence && i < len(schemas); i++ {
		for at, c := range stem {
			o := ex.Txn.Catalog().Lookup(schemas[i].ID, stem[:at])
			if c != '_' || o == nil || o.Table == nil || ex.TableOf(o).LoadDefinition(ctx) != nil {
				continue
			}
			if field := ex.TableOf(o).Snapshot().Schema().Find(stem[at+1:]); field != nil {
				if _, ok := field.Identity(); ok {
					return o, field.Name
				}
			}
		}
	}
	return nil, ""
}
