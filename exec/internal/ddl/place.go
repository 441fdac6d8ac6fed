package ddl

import (
	"context"
	"errors"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// place is where CREATE TABLE puts its table.
type place struct {
	table *txn.Table
	// found is set when the folder holds a Delta table already, and named when the statement's name is its name.
	found, named bool
}

// findPlace names, locks and loads the table. It returns no table if IF NOT EXISTS applies.
func findPlace(ctx context.Context, ex *run.Execution, stmt *ast.CreateTable) (place, error) {
	if format, location, byPath := resolve.PathName(stmt.Name); byPath {
		if format != "delta" || stmt.Location != nil || stmt.Temporary {
			return place{}, sqlerr.Unsupported("this way of naming a table").WithHint("Write delta.`path`, or a name with LOCATION.")
		}
		ref, err := ex.Names.RefAt(location)
		if err != nil {
			return place{}, err
		}
		p, err := openFolder(ctx, ex, stmt, ref)
		if p.named = p.found; err == nil && p.found && !stmt.OrReplace {
			return place{}, skipOrRefuse(ex, stmt, ref.Name)
		}
		return p, err
	}
	schema, err := schemaFor(ex, stmt.Name, stmt.Temporary)
	if err != nil {
		return place{}, err
	}
	if ex.Txn.IsTemporary(schema) && stmt.Location != nil {
		return place{}, sqlerr.New(sqlerr.InvalidTableDefinition, "a temporary table cannot have a LOCATION")
	}
	if old := ex.Txn.Catalog().Lookup(schema.ID, stmt.Name.Last().Name); old != nil {
		if !stmt.OrReplace {
			return place{}, skipOrRefuse(ex, stmt, old.Name)
		}
		return openToReplace(ctx, ex, stmt, old)
	}
	if _, index := ex.Txn.Catalog().LookupIndex(schema.ID, stmt.Name.Last().Name); index != nil {
		return place{}, skipOrRefuse(ex, stmt, index.Name)
	}
	if stmt.MustExist {
		return place{}, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", stmt.Name.String()).
			WithHint("CREATE OR REPLACE TABLE also creates one.").At(stmt.Name[0].Position())
	}
	o, err := newObject(ex, catalog.KindTable, schema.ID, stmt.Name.Last())
	if err != nil {
		return place{}, err
	}
	o.Table = &catalog.Table{Location: newLocation(ex, o), Managed: true, Temporary: ex.Txn.IsTemporary(&o)}
	if stmt.Location != nil {
		o.Table = &catalog.Table{}
		o.Table.Location, err = ex.Names.ResolveLocation(*stmt.Location)
	} else if schema.Location != "" && !stmt.Derived {
		o.Table = &catalog.Table{}
		o.Table.Location, err = folderIn(ctx, ex, schema, o)
	}
	if err != nil {
		return place{}, err
	}
	if err := ex.ChangeCatalog(catalog.Create{Object: o}); err != nil {
		return place{}, err
	}
	ref, err := ex.Names.RefOf(&o)
	if err != nil {
		return place{}, err
	}
	if stmt.Location == nil {
		tb := ex.Txn.Table(ref)
		return place{table: tb}, tb.StartEmpty(ctx)
	}
	return openFolder(ctx, ex, stmt, ref)
}

func skipOrRefuse(ex *run.Execution, stmt *ast.CreateTable, name string) error {
	if !stmt.IfNotExists {
		return alreadyExists(name)
	}
	ex.Notice("relation %q already exists, skipping", name)
	return nil
}

func openToReplace(ctx context.Context, ex *run.Execution, stmt *ast.CreateTable, old *catalog.Object) (place, error) {
	if old.Derived != nil && !stmt.Derived {
		return place{}, wrongKind(old, ast.TableObject)
	}
	tb, err := ex.LockedTable(ctx, ex.Names.NameOf(old), catalog.Owns)
	if err != nil {
		return place{}, err
	}
	if stmt.Location != nil {
		location, err := ex.Names.ResolveLocation(*stmt.Location)
		if err != nil {
			return place{}, err
		}
		if location != tb.Location {
			return place{}, sqlerr.New(sqlerr.InvalidTableDefinition, "[DELTA_TABLE_LOCATION_MISMATCH] table %s is at %s, not at %s", tb.Name, tb.Location, location).
				WithHint("Drop the table first to put it somewhere else.")
		}
	}
	return place{table: tb, found: true, named: true}, nil
}

func openFolder(ctx context.Context, ex *run.Execution, stmt *ast.CreateTable, ref txn.Ref) (place, error) {
	tb := ex.Txn.Table(ref)
	err := tb.Load(ctx)
	if errors.Is(err, deltalog.ErrNotATable) && !ref.Managed {
		if err := checkVacant(ctx, ex, ref.Location); err != nil {
			return place{}, err
		}
		return place{table: tb}, tb.StartEmpty(ctx)
	}
	if err == nil && stmt.OrReplace && definesTable(stmt) {
		if err = tb.LockToWrite(ctx); err == nil {
			err = tb.Load(ctx)
		}
	}
	return place{table: tb, found: true}, err
}

// definesTable is false for a statement that only gives a name to the table in a folder.
func definesTable(stmt *ast.CreateTable) bool {
	return len(stmt.Columns) > 0 || stmt.As != nil || stmt.Like != nil || stmt.Clone != nil
}

// checkVacant makes sure that VACUUM of the new table can never take files that are not its own.
func checkVacant(ctx context.Context, ex *run.Execution, location string) error {
	if err := ex.Names.Locations.CheckNew(ctx, ex.Txn.Manager().Store, location); err != nil {
		return err
	}
	for object, err := range ex.Txn.Manager().Store.List(ctx, location, objectstore.ListOptions{Recursive: true}) {
		if err != nil {
			return err
		}
		if name, _ := objectstore.Relative(location, object.Location); !strings.HasPrefix(name, "_deltad/") {
			return sqlerr.New(sqlerr.InvalidParameterValue,
				"[DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION] location %s is not empty and is not a Delta table", location).WithDetail("It holds %s.", name)
		}
	}
	return nil
}

// schemaFor returns the schema in which a table or view of a name is created.
func schemaFor(ex *run.Execution, name ast.Name, temporary bool) (*catalog.Object, error) {
	schema, err := ex.Names.SchemaFor(name, temporary)
	if schema == nil && err == nil {
		return ex.Txn.NeedTempSchema()
	}
	return schema, err
}

// newLocation returns the folder for a new managed table.
func newLocation(ex *run.Execution, o catalog.Object) string {
	if ex.Txn.IsTemporary(&o) {
		return ex.Txn.TempLocation(o.ID)
	}
	return ex.Txn.Manager().Catalog.NewTableLocation(o.Name)
}
