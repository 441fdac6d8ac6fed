package ddl

import (
	"context"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// SetLocation runs ALTER TABLE ... SET LOCATION. It moves no file, and does not look at the old folder.
func SetLocation(ctx context.Context, ex *run.Execution, stmt *ast.SetLocation) error {
	location, err := ex.Names.ResolveLocation(stmt.Location)
	if err != nil {
		return err
	}
	if _, _, byPath := resolve.PathName(stmt.Table); byPath {
		return sqlerr.Unsupported("setting the location of a table that is named by its path")
	}
	o, err := findLocked(ctx, ex, ast.TableObject, stmt.Table)
	if stmt.IfExists && resolve.IsMissing(err) {
		ex.Notice("relation %q does not exist, skipping", stmt.Table.String())
		return nil
	} else if err != nil {
		return err
	}
	if err := checkKind(o, ast.TableObject); err != nil {
		return err
	}
	ref := txn.Ref{Location: o.Table.Location, Name: ex.Names.FullName(o), ID: o.ID}
	switch {
	case o.Table.Managed:
		return sqlerr.Unsupported("setting the location of managed table %s", ref.Name).WithHint("CREATE TABLE ... DEEP CLONE ... LOCATION makes an external copy.")
	case ex.Txn.Table(ref).Dirty():
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "cannot set the location of table %s while it has uncommitted changes", ref.Name)
	}
	if err := ex.Names.Locations.CheckNew(ctx, ex.Txn.Manager().Store, location); err != nil {
		return err
	}
	if err := ex.ChangeCatalog(catalog.Relocate{ID: o.ID, Location: location}); err != nil {
		return err
	}
	ref.Location = location
	if err := ex.Txn.Table(ref).Load(ctx); err != nil || location == o.Table.Location {
		return err
	}
	if err := recordFound(ex, ex.Txn.Table(ref)); err != nil {
		return err
	}
	return moveSource(ctx, ex, o.Table.Location, location)
}
