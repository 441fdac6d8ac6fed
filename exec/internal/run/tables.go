package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// RefOf returns the reference to a table of the catalog.
func (s *Statement) RefOf(o *catalog.Object) (txn.Ref, error) {
	if o.Table == nil {
		return txn.Ref{}, sqlerr.New(sqlerr.WrongObjectType, "%q is a %s, not a table", o.Name, o.Kind)
	}
	ref := txn.Ref{Location: o.Table.Location, Name: s.FullName(o), ID: o.ID, Managed: o.Table.Managed}
	if !ref.Managed {
		// The server may have been started again with fewer locations.
		if _, err := s.Locations.Resolve(ref.Location); err != nil {
			return ref, err
		}
	}
	return ref, nil
}

// RefAt returns the reference to the table in a folder, under its name in the catalog if it has one.
func (s *Statement) RefAt(path string) (txn.Ref, error) { return s.names().refAt(path) }

func (n *names) refAt(path string) (txn.Ref, error) {
	if err := n.needAdmin(NameLocation); err != nil {
		return txn.Ref{}, err
	}
	location, err := n.Locations.Resolve(path)
	if err != nil {
		return txn.Ref{}, err
	}
	for o := range n.Txn.Catalog().Objects() {
		if o.Table != nil && o.Table.Location == location {
			return n.RefOf(o)
		}
	}
	return txn.Ref{Location: location, Name: "delta.`" + location + "`"}, nil
}

func (n *names) findTable(name ast.Name, need catalog.Privileges) (*txn.Table, error) {
	var ref txn.Ref
	format, path, byPath := PathName(name)
	object, err := n.findRelation(name)
	switch {
	case n.System.Has(name, n.path):
		err = sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system catalog", name.Last().Name)
	case byPath && format != "delta":
		err = sqlerr.Unsupported("using %s files as a table", format).At(name[0].Position())
	case byPath:
		ref, err = n.refAt(path)
	case err == nil:
		if err = n.authorize(object, need); err == nil {
			ref, err = n.RefOf(object)
		}
	}
	if err != nil {
		return nil, err
	}
	tb := n.Txn.Table(ref)
	if n.within != nil {
		n.noteReach(tb)
	}
	return tb, nil
}

func (s *Statement) needs() catalog.Privileges { return cmp.Or(s.Needs, catalog.Owns) }

// Table returns a table that the statement reads.
func (s *Statement) Table(ctx context.Context, name ast.Name) (*txn.Table, error) {
	tb, err := s.names().findTable(name, catalog.MaySelect)
	if err != nil {
		return nil, err
	}
	return tb, tb.Load(ctx)
}

// TableAsOf returns a table that the statement reads, and the version of it that Version gives. Time travel does not
// need the latest version to be whole.
func (s *Statement) TableAsOf(ctx context.Context, name *ast.TableName) (*txn.Table, *deltalog.Snapshot, error) {
	return s.names().tableAsOf(ctx, name)
}

func (n *names) tableAsOf(ctx context.Context, name *ast.TableName) (*txn.Table, *deltalog.Snapshot, error) {
	tb, err := n.findTable(name.Name, catalog.MaySelect)
	if err != nil {
		return nil, nil, err
	}
	loadErr := tb.Load(ctx)
	damaged, _ := errors.AsType[*deltalog.DamagedCommitError](loadErr)
	if loadErr != nil && (damaged == nil || damaged.Version == 0 || name.AsOf == nil) {
		return nil, nil, loadErr
	}
	snapshot, err := n.Version(ctx, tb, name.AsOf)
	if err == nil && snapshot == nil { // the version is a parameter, and only the columns are asked for
		snapshot, err = tb.Log().At(ctx, damaged.Version-1)
	}
	return tb, snapshot, err
}

// TableToAppend is Table for a statement that needs only the definition.
func (s *Statement) TableToAppend(ctx context.Context, name ast.Name) (*txn.Table, error) {
	tb, err := s.names().findTable(name, s.needs())
	if err != nil {
		return nil, err
	}
	return tb, tb.LoadDefinition(ctx)
}

// LockedTable returns a table that nobody else writes through deltad until the transaction ends.
// Call it before anything else is read, since the statement's view starts when the wait is over.
func (s *Statement) LockedTable(ctx context.Context, name ast.Name) (*txn.Table, error) {
	for locked := (*txn.Table)(nil); ; {
		tb, err := s.names().findTable(name, s.needs())
		if err != nil {
			return nil, err
		}
		if tb == locked || s.Describing {
			return tb, tb.Load(ctx)
		}
		if err := tb.LockToWrite(ctx); err != nil {
			return nil, err
		}
		locked = tb
	}
}

// Version returns the version of a table that a time-travel clause names, or without one the statement's own view.
func (s *Statement) Version(ctx context.Context, tb *txn.Table, asOf *ast.AsOf) (*deltalog.Snapshot, error) {
	if asOf == nil {
		return tb.Snapshot(), nil
	}
	e, t := asOf.Version, types.Of(types.BigInt)
	if e == nil {
		e, t = asOf.Timestamp, types.Of(types.TimestampTZ)
	}
	b := s.Binder()
	bound, err := b.Expr(ctx, nil, e, "time travel")
	if err == nil {
		bound, err = b.Cast(bound, t)
	}
	if err != nil || s.Describing && hasParam(bound) {
		return tb.Snapshot(), err
	}
	v, err := s.Evaluate(ctx, bound)
	switch {
	case err != nil:
		return nil, err
	case v.Null && s.Describing:
		return tb.Snapshot(), nil // a subquery may read a report, which has no rows yet
	case v.Null:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "the version or time to travel to is NULL").At(e.Position())
	case asOf.Version != nil:
		return tb.Log().At(ctx, v.Int)
	}
	return tb.Log().AtTime(ctx, time.UnixMicro(v.Int))
}

// ProtectedTable returns a table that no other session changes or vacuums until the transaction ends.
// Unlike LockedTable it needs no right to write to the table's folder.
func (s *Statement) ProtectedTable(ctx context.Context, name ast.Name) (*txn.Table, error) {
	tb, err := s.names().findTable(name, catalog.MaySelect)
	if err != nil {
		return nil, err
	}
	if err := tb.Protect(ctx); err != nil {
		return nil, err
	}
	if err := s.Txn.CatchUp(ctx); err != nil {
		return nil, err
	}
	return s.Table(ctx, name)
}
