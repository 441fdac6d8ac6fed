package ddl

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

const noIndexes = "Delta tables have no indexes, and skip files by their statistics instead"

// CreateIndex runs CREATE INDEX. A unique one becomes a key; any other is not kept.
func CreateIndex(ctx context.Context, ex *run.Execution, stmt *ast.CreateIndex) error {
	if !stmt.Unique {
		tb, err := ex.Table(ctx, stmt.Table, catalog.Owns)
		if err != nil {
			return err
		}
		for _, column := range stmt.Columns {
			if tb.Snapshot().Schema().Index(column.Name) < 0 {
				return sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", column.Name)
			}
		}
		ex.Notice("CREATE INDEX does nothing: %s", noIndexes)
		return nil
	}
	target, err := write.Open(ctx, ex, stmt.Table, catalog.Owns)
	if err != nil {
		return err
	}
	a := newAlteration(ex, target)
	if stmt.Name != nil && a.hasConstraint(stmt.Name.Name) {
		return a.skipIf(stmt.IfNotExists, alreadyExists(stmt.Name.Name))
	}
	return a.constrain(ctx, ast.Constraint{Name: stmt.Name, Kind: ast.Unique, Columns: stmt.Columns}, true)
}

// dropIndex removes a unique index. Any other name may be that of an index which was never kept.
func dropIndex(ctx context.Context, ex *run.Execution, name ast.Name) error {
	objects, err := searchedObjects(ex, name[:len(name)-1])
	if err != nil {
		return err
	}
	for _, o := range objects {
		if o.Table == nil {
			continue
		}
		tb, err := ex.Table(ctx, ex.Names.NameOf(o), catalog.MaySelect)
		if err != nil {
			continue // a table that cannot be read must not block the others' indexes
		}
		keys, _ := table.Keys(tb.Snapshot().Metadata())
		if i := slices.IndexFunc(keys, func(k table.Key) bool { return strings.EqualFold(k.Name, name.Last().Name) }); i >= 0 {
			if !keys[i].Index {
				return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop index %s because a constraint on table %s requires it", keys[i].Name, o.Name)
			}
			return AlterTable(ctx, ex, &ast.AlterTable{Table: ex.Names.NameOf(o), Actions: []ast.AlterAction{&ast.DropConstraint{Name: name.Last()}}})
		}
	}
	ex.Notice("DROP INDEX does nothing for %q: %s", name.String(), noIndexes)
	return nil
}

// searchedObjects returns what is in a schema or, if none is named, in all those that a bare name is looked up in.
func searchedObjects(ex *run.Execution, qualifier ast.Name) (objects []*catalog.Object, _ error) {
	names := []ast.Name{qualifier}
	if len(qualifier) == 0 {
		names = nil
		for _, name := range ex.Names.SearchPath() {
			names = append(names, ast.Name{{Name: name}})
		}
		if temp := ex.Txn.TempSchema(); temp != nil {
			objects = ex.Txn.Catalog().Children(temp.ID)
		}
	}
	for _, name := range names {
		schema, err := ex.Names.FindSchema(name)
		if err != nil {
			return nil, err
		}
		objects = append(objects, ex.Txn.Catalog().Children(schema.ID)...)
	}
	return objects, nil
}
