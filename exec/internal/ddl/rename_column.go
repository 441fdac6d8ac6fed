package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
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

func startsWith(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.EqualFunc(path[:len(prefix)], prefix, strings.EqualFold)
}

// checkUnused refuses a change to a column that a stored expression, or the list of columns with statistics, names.
func (a *alteration) checkUnused(ctx context.Context, name ast.Name) error {
	cols, users := a.target.NewColumns(), map[string]plan.Expr{}
	var err error
	for _, c := range a.m.Constraints() {
		if users["[DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE] CHECK constraint "+c.Name], err = a.target.Constraint(ctx, c, cols); err != nil {
			return err
		}
	}
	for i, c := range a.target.Columns {
		if c.Generation() != "" {
			if users["[DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE] generated column "+c.Name], err = a.target.Generated(ctx, i, cols); err != nil {
				return err
			}
		}
	}
	for user, e := range users {
		if reads(e, name.Parts()) {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "%s depends on column %q", user, name.String())
		}
	}
	if a.m.NamesForStats(name.Parts()) {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "table property delta.dataSkippingStatsColumns names column %q", name.String())
	}
	return nil
}

// reads reports whether an expression reads a column, a part of it or the struct around it.
func reads(e plan.Expr, column []string) (found bool) {
	plan.WalkExpr(e, func(e plan.Expr) bool {
		var path []string
		for field, ok := e.(*plan.Field); ok; field, ok = e.(*plan.Field) {
			path, e = slices.Insert(path, 0, field.Operand.Type().Fields[field.Index].Name), field.Operand
		}
		ref, ok := e.(*plan.Ref)
		if ok {
			path = slices.Insert(path, 0, ref.Column.Name)
			found = found || startsWith(path, column) || startsWith(column, path)
		}
		return !ok
	})
	return found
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
		for _, key := range a.target.Keys {
			key.Columns = rename(key.Columns)
			if err := table.SetKey(a.m, key); err != nil {
				return err
			}
		}
	}
	field.Name = action.To.Name
	return a.commit("RENAME COLUMN", deltalog.TextMap{"oldColumnPath": action.Column.String(), "newColumnPath": action.To.Name})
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
	isColumn := func(other string) bool { return startsWith([]string{other}, path) }
	if slices.ContainsFunc(a.m.PartitionColumns, isColumn) ||
		slices.ContainsFunc(a.target.Snapshot.ClusteringPaths(), func(other []string) bool { return startsWith(other, path) }) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop column %q: the table is partitioned or clustered by it", action.Column.String())
	}
	for _, key := range a.target.Keys {
		if slices.ContainsFunc(key.Columns, isColumn) {
			a.m.UnsetProperty(table.KeyProperty(key.Name))
		}
	}
	members, _ := a.members(action.Column[:len(action.Column)-1]) // found above
	*members = slices.DeleteFunc(*members, func(f deltalog.Field) bool { return f.Name == name })
	return a.commit("DROP COLUMNS", deltalog.TextMap{"columns": run.JSONList([]string{action.Column.String()})})
}
