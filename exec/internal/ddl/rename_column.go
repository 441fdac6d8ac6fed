package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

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
		rename := func(names []string) []string {
			names = slices.Clone(names)
			if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, field.Name) }); i >= 0 {
				names[i] = action.To.Name
			}
			return names
		}
		a.m.PartitionColumns = rename(a.m.PartitionColumns)
		own := a.ex.Txn.Catalog().Path(a.target.Table.ID)
		for _, key := range a.target.Keys {
			if key.Columns = rename(key.Columns); slices.Equal(key.References, own) {
				key.RefColumns = rename(key.RefColumns)
			}
			if err := table.SetKey(a.m, key); err != nil {
				return err
			}
		}
	}
	field.Name = action.To.Name
	a.m.RenameForStats(action.Column.Parts(), field.Name)
	return a.commit(ctx, "RENAME COLUMN", deltalog.TextMap{"oldColumnPath": action.Column.String(), "newColumnPath": action.To.Name})
}

// dropColumn also drops the keys that the column is in, as PostgreSQL does.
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
	for _, key := range a.target.Keys {
		if slices.ContainsFunc(key.Columns, isColumn) {
			a.m.UnsetProperty(table.KeyProperty(key.Name))
		}
	}
	a.m.RenameForStats(path, "")
	members, _ := a.members(action.Column[:len(action.Column)-1]) // found above
	*members = slices.DeleteFunc(*members, func(f deltalog.Field) bool { return f.Name == name })
	return a.commit(ctx, "DROP COLUMNS", deltalog.TextMap{"columns": run.JSONList([]string{action.Column.String()})})
}
