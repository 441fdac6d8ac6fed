package ddl

import (
	"cmp"
	"context"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func checkKind(o *catalog.Object, kind ast.ObjectKind) error {
	if string(o.Kind) != kind.String() {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s", o.Name, kind).WithHint("It is a %s.", o.Kind)
	}
	return nil
}

// checkNotDefault keeps the catalog that clients reach when they name none.
func checkNotDefault(o *catalog.Object) error {
	if o.Kind == catalog.KindCatalog && o.Name == catalog.DefaultCatalog {
		return sqlerr.New(sqlerr.ObjectInUse, "catalog %q is the default one and cannot be dropped or renamed", o.Name)
	}
	return nil
}

// Drop runs DROP.
func Drop(ctx context.Context, st *run.Statement, stmt *ast.Drop) error {
	var objects []*catalog.Object
	for _, name := range stmt.Names {
		if stmt.Kind == ast.IndexObject {
			if err := dropIndex(ctx, st, name); err != nil {
				return err
			}
			continue
		}
		if _, _, byPath := run.PathName(name); byPath {
			return sqlerr.Unsupported("dropping a table by its path").
				WithHint("DROP never deletes the files of an external table. Delete the folder yourself.")
		}
		o, err := findLocked(ctx, st, stmt.Kind, name)
		if stmt.IfExists && run.IsMissing(err) {
			st.Notice("%s %q does not exist, skipping", stmt.Kind, name.String())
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
		objects = append(objects, o)
	}
	// A shallow clone that goes too does not hold back its source, whatever their order.
	for _, named := range objects {
		for _, o := range st.Txn.Catalog().Tree(named.ID) {
			if err := untie(ctx, st, o); err != nil {
				return err
			}
		}
	}
	for _, o := range objects {
		if st.Txn.Catalog().Get(o.ID) == nil {
			continue // named twice, or reached by CASCADE
		}
		if err := drop(st, o, stmt.Cascade); err != nil {
			return err
		}
	}
	return nil
}

// findLocked finds an object of the user's once no transaction is changing a table in it.
func findLocked(ctx context.Context, st *run.Statement, kind ast.ObjectKind, name ast.Name) (*catalog.Object, error) {
	for locked := catalog.Root; ; {
		o, err := st.Find(kind, name)
		if err == nil {
			err = st.Authorize(o, catalog.Owns)
		}
		if err != nil || o.ID == locked {
			return o, err
		}
		for _, inner := range st.Txn.Catalog().Tree(o.ID) {
			if inner.Table != nil {
				// Without a look at the log, so that a damaged table can be dropped too.
				ref := txn.Ref{Location: inner.Table.Location, Name: st.FullName(inner), ID: inner.ID, Managed: inner.Table.Managed}
				// A conflict means that it was dropped during the wait, which the next look will show.
				if err := st.Txn.Table(ref).Protect(ctx); err != nil && !sqlerr.Is(err, sqlerr.SerializationFailure) {
					return nil, err
				}
			}
		}
		if err := st.Txn.CatchUp(ctx); err != nil {
			return nil, err
		}
		locked = o.ID
	}
}

// drop removes an object that the user owns. As in Spark, views that read it stay unless CASCADE is given; then they go,
// as in PostgreSQL, whoever owns them.
func drop(st *run.Statement, o *catalog.Object, cascade bool) error {
	gone := st.Txn.Catalog().Tree(o.ID)
	if err := st.Txn.ChangeCatalog(catalog.Drop{ID: o.ID, Cascade: cascade}); err != nil || !cascade {
		return err
	}
	for _, inner := range gone {
		for _, view := range st.Txn.Catalog().Readers(inner.ID) {
			if st.Txn.Catalog().Get(view.ID) == nil {
				continue
			}
			st.Notice("drop cascades to view %s", st.FullName(view))
			if err := drop(st, view, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// Rename runs ALTER ... RENAME TO.
func Rename(ctx context.Context, st *run.Statement, stmt *ast.Rename) error {
	o, err := findLocked(ctx, st, stmt.Kind, stmt.Name)
	if stmt.IfExists && run.IsMissing(err) {
		st.Notice("%s %q does not exist, skipping", stmt.Kind, stmt.Name.String())
		return nil
	} else if err != nil {
		return err
	}
	// As in PostgreSQL, ALTER TABLE renames a view too.
	if err := checkKind(o, stmt.Kind); err != nil && stmt.Kind != ast.TableObject {
		return err
	}
	if err := checkNotDefault(o); err != nil {
		return err
	}
	change := catalog.Rename{ID: o.ID, Parent: o.Parent, Name: stmt.To.Last().Name}
	if qualifier := stmt.To[:len(stmt.To)-1]; len(qualifier) > 0 {
		find := st.FindHolder
		if o.Kind == catalog.KindSchema {
			find = st.FindCatalog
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
	return st.ChangeCatalog(change)
}
