package ddl

import (
	"cmp"
	"context"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// needMapping refuses to part a field's name from its name in the files, unless the table can tell them apart.
func (a *alteration) needMapping(class, what string) error {
	if a.isMapped() {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "[%s] %s of a field of a struct needs column mapping", class, what).
		WithDetail("Turn it on with: ALTER TABLE %s SET TBLPROPERTIES (%s)", a.target.Table.Name, mappingProperty).
		WithHint("Engines that lack table feature columnMapping can then no longer use the table.")
}

func (a *alteration) isMapped() bool {
	return a.target.Snapshot.ColumnMapping() != deltalog.MappingNone
}

// checkUnused refuses a change to a field of a struct that a stored expression or an index reads.
func (a *alteration) checkUnused(ctx context.Context, field ast.Name) error {
	readers, err := a.target.ReadersOf(ctx, field.Parts())
	if err != nil || readers.First() != "" {
		return cmp.Or(err, dependsOn(readers.First(), field))
	}
	indexes := slices.Clone(indexesOf(a.ex, a.target.Table))
	for _, key := range a.target.Keys {
		indexes = append(indexes, catalog.Index{Name: key.Name, Form: key.Shape()})
	}
	for _, index := range indexes {
		if a.target.IndexReads(ctx, index.Form, field.Parts()) {
			return dependsOn("index "+index.Name, field)
		}
	}
	return nil
}

func dependsOn(what string, column ast.Name) error {
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "%s depends on column %q", what, column.String())
}

func (a *alteration) renameColumn(ctx context.Context, action *ast.RenameColumn) error {
	field, err := a.field(action.Column)
	if err := cmp.Or(err, checkName(action.To)); err != nil {
		return err
	}
	from, to := field.Name, action.To.Name
	if other := a.m.Schema.Find(to); len(action.Column) > 1 {
		err = cmp.Or(a.needMapping("DELTA_UNSUPPORTED_RENAME_COLUMN", "RENAME COLUMN"), a.checkUnused(ctx, action.Column))
	} else if other != nil && (other != field || from == to) {
		err = sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", to, a.target.ShortName())
	} else {
		err = a.follow(ctx, from, to)
	}
	if err != nil {
		return err
	}
	field.Name = to
	a.m.RenameForStats(action.Column.Parts(), to)
	parameters := deltalog.TextMap{"oldColumnPath": action.Column.String(), "newColumnPath": to}
	if a.isMapped() {
		return a.commit(ctx, "RENAME COLUMN", parameters)
	}
	return a.rewrite(ctx, rewriting{
		operation: "RENAME COLUMN", parameters: parameters, property: mappingProperty, clustering: a.clustering(from, to),
		values: func(old []*plan.Column) ([]plan.Expr, error) { return plan.Refs(old), nil },
	})
}

// follow gives a column its new name in all that names it, but for views.
func (a *alteration) follow(ctx context.Context, from, to string) error {
	a.target.Table.RecordMarks(a.m)
	a.m.PartitionColumns = table.Renamed(a.m.PartitionColumns, from, to)
	return cmp.Or(a.followInRules(ctx, from, to), a.followInKeys(ctx, from, to), a.followInIndexes(from, to), followInCatalog(a.ex, a.target.Table.ID, from, to))
}

func (a *alteration) followInRules(ctx context.Context, from, to string) error {
	readers, err := a.target.ReadersOf(ctx, []string{from})
	if err != nil {
		return err
	}
	for _, check := range readers.Checks {
		if check, err = check.Renamed(a.target.ShortName(), from, to); err != nil {
			return err
		}
		table.SetCheck(a.m, check)
	}
	for _, name := range readers.Generated {
		field := a.m.Schema.Find(name)
		written, err := table.Column{Field: *field}.Written().Renamed(a.target.ShortName(), from, to)
		if err != nil {
			return err
		}
		table.SetGeneration(field, written)
	}
	return nil
}

func (a *alteration) followInKeys(ctx context.Context, from, to string) error {
	id := a.target.Table.ID
	for _, key := range a.target.Keys {
		key.Columns, key.SetColumns = table.Renamed(key.Columns, from, to), table.Renamed(key.SetColumns, from, to)
		if key.Kind == table.ForeignKey && slices.Equal(key.In(a.ex.Txn.Catalog()).References, a.ex.Txn.Catalog().Path(id)) {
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
	links, err := a.target.Referrers(ctx)
	for _, link := range links {
		if err != nil || link.Child == a.target.Table || !table.Lists(link.RefColumns, from) {
			continue
		}
		var child *alteration
		if child, err = alterDependent(ctx, a.ex, a.ex.Txn.Catalog().Get(link.Child.ID)); err == nil {
			err = child.editKey(ctx, link.Name, "ALTER CONSTRAINT", func(key *table.Key) { key.RefColumns = table.Renamed(key.RefColumns, from, to) })
		}
	}
	return err
}

func (a *alteration) followInIndexes(from, to string) (err error) {
	for _, index := range indexesOf(a.ex, a.target.Table) {
		if err == nil && table.Lists(index.Form.Needs(), from) {
			if index.Form, err = table.RenamedIn(index.Form, from, to); err == nil {
				err = a.ex.Txn.ChangeCatalog(catalog.SetIndex{Table: a.target.Table.ID, Old: index.Name, New: &index})
			}
		}
	}
	return err
}

// followInCatalog gives a column another name, or with none takes it out, in the grants and sequences of its relation.
func followInCatalog(ex *run.Execution, id catalog.ID, from, to string) error {
	if to != "" {
		if err := followInTriggers(ex, id, from, to); err != nil {
			return err
		}
	}
	o := ex.Txn.Catalog().Get(id)
	if o == nil || !o.HasColumnGrants() && len(ex.Txn.Catalog().Owned(id))+len(ex.Txn.Catalog().Secured(id)) == 0 {
		return nil
	}
	return ex.Txn.ChangeCatalog(catalog.RenameColumn{ID: id, From: from, To: to})
}

// reseat takes its grants from a column that is no longer in its place, since the name may now be another's, and finds the
// columns of the table's sequences anew.
func reseat(ex *run.Execution, tb *txn.Table, c columnChange) (err error) {
	for i, name := range c.before {
		if err == nil && (i >= len(c.after) || c.after[i] != name) {
			err = followInCatalog(ex, tb.ID, name, "")
		}
	}
	columns := table.Columns(tb.Snapshot().Metadata())
	for _, o := range ex.Txn.Catalog().Owned(tb.ID) {
		switch i := slices.IndexFunc(columns, func(c table.Column) bool { n, _ := c.Numbering(); return n.Sequence == o.ID }); {
		case err != nil:
		case i >= 0 && columns[i].Name != o.Sequence.Column:
			sequence := *o.Sequence
			sequence.Column = columns[i].Name
			err = ex.Txn.ChangeCatalog(catalog.Alter{ID: o.ID, Sequence: &sequence})
		case i < 0 && slices.ContainsFunc(columns, func(c table.Column) bool { _, ok := c.Identity(); return ok }):
			err = sqlerr.Unsupported("going back to a version from before sequence %s was altered", o.Name).WithDetail("Its values would come again.")
		}
	}
	return err
}
