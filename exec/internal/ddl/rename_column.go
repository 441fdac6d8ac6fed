package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// needMapping refuses to part a column's name from its name in the files, unless the table can tell them apart.
func (a *alteration) needMapping(class, what string) error {
	if a.target.Snapshot.ColumnMapping() != deltalog.MappingNone {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "[%s] %s needs column mapping", class, what).
		WithDetail("Turn it on with: ALTER TABLE %s SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')", a.target.Table.Name).
		WithHint("Engines that lack table feature columnMapping can then no longer use the table.")
}

// checkUnused refuses a change to a column that a stored expression reads.
func (a *alteration) checkUnused(ctx context.Context, name ast.Name) error {
	user, err := a.target.UserOf(ctx, name.Parts())
	if user == "" {
		return err
	}
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "%s depends on column %q", user, name.String())
}

func (a *alteration) renameColumn(ctx context.Context, action *ast.RenameColumn) error {
	field, err := a.field(action.Column)
	if err == nil {
		err = cmp.Or(a.needMapping("DELTA_UNSUPPORTED_RENAME_COLUMN", "RENAME COLUMN"), checkName(action.To), a.checkUnused(ctx, action.Column))
	}
	if err != nil {
		return err
	}
	if len(action.Column) == 1 {
		err = a.follow(field.Name, action.To.Name)
	} else {
		err = a.checkUnindexed(ctx, action.Column)
	}
	if err != nil {
		return err
	}
	field.Name = action.To.Name
	a.m.RenameForStats(action.Column.Parts(), field.Name)
	return a.commit(ctx, "RENAME COLUMN", deltalog.TextMap{"oldColumnPath": action.Column.String(), "newColumnPath": action.To.Name})
}

// follow gives a column its new name in the partitioning, the keys and the indexes.
func (a *alteration) follow(from, to string) error {
	a.m.PartitionColumns = table.Renamed(a.m.PartitionColumns, from, to)
	id := a.target.Table.ID
	for _, key := range a.target.Keys {
		if key.Columns = table.Renamed(key.Columns, from, to); slices.Equal(key.References, a.ex.Txn.Catalog().Path(id)) {
			key.RefColumns = table.Renamed(key.RefColumns, from, to)
		}
		if key.Form != nil {
			form, err := table.RenamedIn(*key.Form, from, to)
			if key.Form = &form; err != nil {
				return err
			}
		}
		if err := table.SetKey(a.m, key); err != nil {
			return err
		}
	}
	for _, index := range indexesOf(a.ex, a.target.Table) {
		if !needs(index.Form, from) {
			continue
		}
		form, err := table.RenamedIn(index.Form, from, to)
		if err == nil {
			err = a.ex.Txn.ChangeCatalog(catalog.SetIndex{Table: id, Old: index.Name, New: &catalog.Index{Name: index.Name, Form: form}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func needs(form catalog.IndexForm, column string) bool {
	return slices.ContainsFunc(form.Needs(), func(name string) bool { return strings.EqualFold(name, column) })
}

// checkUnindexed refuses a change to a field of a struct that the expression of an index reads.
func (a *alteration) checkUnindexed(ctx context.Context, field ast.Name) error {
	indexes := slices.Clone(indexesOf(a.ex, a.target.Table))
	for _, key := range a.target.Keys {
		indexes = append(indexes, catalog.Index{Name: key.Name, Form: key.Shape()})
	}
	for _, index := range indexes {
		if a.target.IndexReads(ctx, index.Form, field.Parts()) {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "index %s depends on column %q", index.Name, field.String())
		}
	}
	return nil
}

// dropColumn also drops the keys and indexes that the column is in, as PostgreSQL does.
func (a *alteration) dropColumn(ctx context.Context, action *ast.DropColumn) error {
	field, err := a.field(action.Column)
	if err != nil {
		return a.skipIf(action.IfExists, err)
	}
	if err := cmp.Or(a.needMapping("DELTA_UNSUPPORTED_DROP_COLUMN", "DROP COLUMN"), a.checkUnused(ctx, action.Column)); err != nil {
		return err
	}
	path, name := action.Column.Parts(), field.Name
	isColumn := func(other string) bool { return write.StartsWith([]string{other}, path) }
	if slices.ContainsFunc(a.m.PartitionColumns, isColumn) ||
		slices.ContainsFunc(a.target.Snapshot.ClusteringPaths(), func(other []string) bool { return write.StartsWith(other, path) }) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop column %q: the table is partitioned or clustered by it", action.Column.String())
	}
	goes := func(form catalog.IndexForm) bool { return len(path) == 1 && needs(form, name) }
	if len(path) > 1 {
		err = a.checkUnindexed(ctx, action.Column)
	}
	if err := cmp.Or(err, dropIndexes(a.ex, a.target.Table, goes)); err != nil {
		return err
	}
	for _, key := range a.target.Keys {
		if goes(key.Shape()) {
			a.m.UnsetProperty(table.KeyProperty(key.Name))
		}
	}
	a.m.RenameForStats(path, "")
	members, _ := a.members(action.Column[:len(action.Column)-1]) // found above
	*members = slices.DeleteFunc(*members, func(f deltalog.Field) bool { return f.Name == name })
	return a.commit(ctx, "DROP COLUMNS", deltalog.TextMap{"columns": run.JSONList([]string{action.Column.String()})})
}
