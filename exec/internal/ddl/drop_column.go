package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/foreign"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// dropColumn also drops the keys, indexes and sequences that the column is in or has, as PostgreSQL does.
func (a *alteration) dropColumn(ctx context.Context, action *ast.DropColumn) error {
	field, err := a.field(action.Column)
	if err != nil {
		return skipIf(a.ex, action.IfExists, err)
	}
	path, name := action.Column.Parts(), field.Name
	if len(path) == 1 && table.Lists(a.m.PartitionColumns, name) ||
		slices.ContainsFunc(a.target.Snapshot.ClusteringPaths(), func(other []string) bool { return write.StartsWith(other, path) }) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop column %q: the table is partitioned or clustered by it", action.Column.String())
	}
	if len(path) > 1 {
		err = cmp.Or(a.needMapping("DELTA_UNSUPPORTED_DROP_COLUMN", "DROP COLUMN"), a.checkUnused(ctx, action.Column))
	} else {
		err = a.dropWithColumn(ctx, name, action.Cascade)
	}
	if err != nil {
		return err
	}
	a.m.RenameForStats(path, "")
	at := a.m.Schema.Index(name)
	members, _ := a.members(action.Column[:len(action.Column)-1]) // found above
	*members = slices.DeleteFunc(*members, func(f deltalog.Field) bool { return f.Name == name })
	parameters := deltalog.TextMap{"columns": run.JSONList([]string{action.Column.String()})}
	if a.isMapped() {
		return a.commit(ctx, "DROP COLUMNS", parameters)
	}
	return a.rewrite(ctx, rewriting{
		operation: "DROP COLUMNS", parameters: parameters, property: mappingProperty,
		values: func(old []*plan.Column) ([]plan.Expr, error) { return slices.Delete(plan.Refs(old), at, at+1), nil },
	})
}

// dropWithColumn takes out what cannot be without a column.
func (a *alteration) dropWithColumn(ctx context.Context, name string, cascade bool) error {
	if err := freeFromRules(a.ex, a.target.Table.ID, name, cascade, nil); err != nil {
		return err
	}
	if id := a.target.Table.ID; id != catalog.Root {
		if err := dropTriggers(a.ex, id, triggersNaming(a.ex, id, name), "column "+name+" of table "+a.target.ShortName(), cascade); err != nil {
			return err
		}
	}
	column := resolve.NameFrom(name)
	readers, err := a.target.ReadersOf(ctx, []string{name})
	if a.rules().BindsDependents() {
		readers.Checks = nil
	}
	if err != nil || readers.First() != "" && !cascade {
		return cmp.Or(err, dependsOn(readers.First(), column))
	}
	for _, generated := range readers.Generated {
		a.ex.Notice("drop cascades to column %s of table %s", generated, a.target.ShortName())
		if err := a.do(ctx, &ast.DropColumn{Column: resolve.NameFrom(generated), Cascade: true}); err != nil {
			return err
		}
	}
	goes := func(form catalog.IndexForm) bool { return table.Lists(form.Needs(), name) }
	if err := a.dropReferrers(ctx, cascade, "column "+name, func(link foreign.Link) bool {
		return table.Lists(link.RefColumns, name) && (link.Child != a.target.Table || !goes(link.Shape()))
	}); err != nil {
		return err
	}
	if readers, err = a.target.ReadersOf(ctx, []string{name}); err != nil {
		return err
	}
	for _, check := range readers.Checks {
		table.DropCheck(a.m, check.Name)
	}
	for _, key := range a.target.Keys {
		if goes(key.Shape()) {
			a.m.UnsetProperty(table.KeyProperty(key.Name))
		}
	}
	for _, sequence := range a.ex.Txn.Catalog().Owned(a.target.Table.ID) {
		if strings.EqualFold(sequence.Sequence.Column, name) {
			a.obsolete = append(a.obsolete, sequence.ID)
		}
	}
	a.cascades = cascade
	return cmp.Or(dropIndexes(a.ex, a.target.Table, goes), followInCatalog(a.ex, a.target.Table.ID, name, ""))
}
