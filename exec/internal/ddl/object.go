package ddl

import (
	"cmp"
	"context"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func checkKind(o *catalog.Object, kind ast.ObjectKind) error {
	if o.Noun() == kind.String() || kind == ast.DomainObject && o.Type.IsDomain() || kind == ast.TableObject && o.Derived != nil && o.Derived.Streaming {
		return nil
	}
	return wrongKind(o, kind)
}

func wrongKind(o *catalog.Object, kind ast.ObjectKind) error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s", o.Name, kind).WithHint("It is a %s.", o.Noun())
}

// checkNotDefault keeps the catalog that clients reach when they name none.
func checkNotDefault(o *catalog.Object) error {
	if o.Kind == catalog.KindCatalog && o.Name == catalog.DefaultCatalog {
		return sqlerr.New(sqlerr.ObjectInUse, "catalog %q is the default one and cannot be dropped or renamed", o.Name)
	}
	return nil
}

// Drop runs DROP.
func Drop(ctx context.Context, ex *run.Execution, stmt *ast.Drop) error {
	var objects []*catalog.Object
	for _, name := range stmt.Names {
		if stmt.Kind == ast.IndexObject {
			if err := dropIndex(ctx, ex, name, stmt); err != nil {
				return err
			}
			continue
		}
		if _, _, byPath := resolve.PathName(name); byPath {
			return sqlerr.Unsupported("dropping a table by its path").
				WithHint("DROP never deletes the files of an external table. Delete the folder yourself.")
		}
		o, err := findLocked(ctx, ex, stmt.Kind, name)
		if stmt.IfExists && resolve.IsMissing(err) {
			ex.Notice("%s %q does not exist, skipping", stmt.Kind, name.String())
			continue
		} else if err != nil {
			return err
		}
		if err := checkKind(o, stmt.Kind); err != nil {
			return err
		}
		if err := checkNotDefault(o); err != nil {
			return err
		}
		if stmt.External && o.Table.Managed {
			return sqlerr.New(sqlerr.WrongObjectType, "%q is not an external table", o.Name).WithHint("Drop a managed table in SQL.")
		}
		if s := o.Sequence; s != nil && s.Identity {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop sequence %s because column %s of table %s requires it",
				o.Name, s.Column, ex.Txn.Catalog().Get(s.Table).Name)
		}
		objects = append(objects, o)
	}
	if err := release(ctx, ex, objects, stmt.Purge); err != nil {
		return err
	}
	return drop(ctx, ex, stmt.Cascade || stmt.Database, objects...)
}

// release readies the tables in some objects for a DROP.
func release(ctx context.Context, ex *run.Execution, objects []*catalog.Object, purge bool) error {
	if !purge {
		if err := retain(ctx, ex, objects); err != nil {
			return err
		}
	}
	// A shallow clone that goes too does not hold back its source, whatever their order.
	for _, named := range objects {
		for _, o := range ex.Txn.Catalog().Tree(named.ID) {
			if err := untie(ctx, ex, o); err != nil {
				return err
			}
		}
	}
	return nil
}

// findLocked finds an object of the user's once no transaction is changing a table in it.
func findLocked(ctx context.Context, ex *run.Execution, kind ast.ObjectKind, name ast.Name) (*catalog.Object, error) {
	for locked := catalog.Root; ; {
		o, err := ex.Names.Find(kind, name)
		if kind == ast.SequenceObject {
			o, err = findSequence(ctx, ex, name)
		}
		if err == nil {
			err = ex.Names.Authorize(o, catalog.Owns)
		}
		if err != nil || o.ID == locked {
			return o, err
		}
		if err := lockWithin(ctx, ex, o); err != nil {
			return nil, err
		}
		if err := ex.Txn.CatchUp(ctx); err != nil {
			return nil, err
		}
		locked = o.ID
	}
}

// lockWithin locks the tables in an object without a look at their logs, so that a damaged one can be dropped too.
func lockWithin(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	for _, inner := range ex.Txn.Catalog().Tree(o.ID) {
		if inner.Table == nil {
			continue
		}
		// A conflict means that it was dropped during the wait, which the next look will show.
		if err := ex.TableOf(inner).Protect(ctx); err != nil && !sqlerr.Is(err, sqlerr.SerializationFailure) {
			return err
		}
	}
	return nil
}

// Rename runs ALTER ... RENAME TO.
func Rename(ctx context.Context, ex *run.Execution, stmt *ast.Rename) error {
	if stmt.Kind == ast.IndexObject {
		return renameIndex(ctx, ex, stmt)
	}
	o, err := findLocked(ctx, ex, stmt.Kind, stmt.Name)
	if stmt.Kind == ast.TableObject && resolve.IsMissing(err) { // as in PostgreSQL, it renames any relation
		if found, _ := findIndex(ctx, ex, stmt.Name); found.table != nil {
			return renameIndex(ctx, ex, stmt)
		}
		o, err = findLocked(ctx, ex, ast.SequenceObject, stmt.Name)
	}
	if stmt.IfExists && resolve.IsMissing(err) {
		ex.Notice("%s %q does not exist, skipping", stmt.Kind, stmt.Name.String())
		return nil
	} else if err != nil {
		return err
	}
	if err := checkKind(o, stmt.Kind); err != nil && stmt.Kind != ast.TableObject {
		return err
	}
	if err := checkNotDefault(o); err != nil {
		return err
	}
	change := catalog.Rename{ID: o.ID, Parent: o.Parent, Name: stmt.To.Last().Name}
	if qualifier := stmt.To[:len(stmt.To)-1]; len(qualifier) > 0 {
		find := ex.Names.FindHolder
		if o.Kind == catalog.KindSchema {
			find = ex.Names.FindCatalog
		}
		parent, err := find(qualifier)
		if err != nil {
			return err
		}
		change.Parent = parent.ID
	}
	if err := cmp.Or(checkName(stmt.To.Last()), checkNotReserved(o.Kind, stmt.To.Last())); err != nil {
		return err
	}
	if o.Sequence != nil && o.Sequence.Table != catalog.Root && change.Parent != o.Parent {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot move an owned sequence into another schema")
	}
	if o.Type != nil {
		return renameType(ctx, ex, o, change)
	}
	return renameFollowed(ctx, ex, o, change)
}
