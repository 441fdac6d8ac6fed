package ddl

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// CreateIndex runs CREATE INDEX. A unique one becomes a key in the table's log; any other goes into the catalog.
func CreateIndex(ctx context.Context, ex *run.Execution, stmt *ast.CreateIndex) error {
	tb, err := ex.LockedTable(ctx, stmt.Table, catalog.Owns)
	if err != nil {
		return err
	}
	m := tb.Snapshot().Metadata()
	form, err := formReader{ex, stmt, m}.read(ctx)
	if err != nil {
		return err
	}
	var name string
	switch {
	case stmt.Name == nil:
		name = indexName(ctx, ex, tb, m, form)
	case stmt.IfNotExists && indexNameTaken(ctx, ex, tb, m, stmt.Name.Name):
		ex.Notice("%v, skipping", alreadyExists(stmt.Name.Name))
		return nil
	default:
		if name, err = givenName(*stmt.Name), checkIndexName(ctx, ex, tb, *stmt.Name); err != nil {
			return err
		}
	}
	if !stmt.Unique {
		return addIndex(ex, tb, name, form)
	}
	target, err := write.NewTarget(ex, tb)
	if err != nil {
		return err
	}
	a := newAlteration(ex, target)
	if err := table.SetKey(a.m, table.Key{
		Name: name, Kind: table.UniqueKey, Enforced: true, Index: true, NullsNotDistinct: stmt.NullsNotDistinct, Form: &form,
	}); err != nil {
		return err
	}
	if err := a.commit(ctx, "ADD CONSTRAINT", deltalog.TextMap{"name": name}); err != nil {
		return err
	}
	return a.validate(ctx, name, false)
}

func addIndex(ex *run.Execution, tb *txn.Table, name string, form catalog.IndexForm) error {
	if tb.ID == 0 {
		return sqlerr.Unsupported("an index on a table that is given by its path").WithHint("Name the table with CREATE TABLE ... LOCATION.")
	}
	return ex.Txn.ChangeCatalog(catalog.SetIndex{Table: tb.ID, New: &catalog.Index{Name: name, Form: form}})
}

func indexNameTaken(ctx context.Context, ex *run.Execution, tb *txn.Table, m *deltalog.Metadata, name string) bool {
	return hasConstraint(m, name) || isTaken(ctx, ex, ex.Txn.Catalog().Get(tb.ID), name)
}

func checkIndexName(ctx context.Context, ex *run.Execution, tb *txn.Table, name ast.Ident) error {
	if indexNameTaken(ctx, ex, tb, tb.Snapshot().Metadata(), name.Name) {
		return alreadyExists(name.Name)
	}
	return checkName(name)
}

func indexName(ctx context.Context, ex *run.Execution, tb *txn.Table, m *deltalog.Metadata, form catalog.IndexForm) string {
	words := slices.Concat([]string{stem(ex, tb)}, table.IndexLabels(form), []string{"idx"})
	return madeName(table.RulesOf(m), words, func(name string) bool { return indexNameTaken(ctx, ex, tb, m, name) })
}

// stem starts the names that are made up for a table's constraints and indexes.
func stem(ex *run.Execution, tb *txn.Table) string {
	if tb.ID == 0 {
		return "table"
	}
	return ex.Names.ShortName(tb.Ref)
}

// indexesOf returns the indexes that the catalog has for a table.
func indexesOf(ex *run.Execution, tb *txn.Table) []catalog.Index {
	if o := ex.Txn.Catalog().Get(tb.ID); o != nil {
		return o.Table.Indexes
	}
	return nil
}

// dropIndexes removes those of a table's indexes in the catalog that pass a test.
func dropIndexes(ex *run.Execution, tb *txn.Table, goes func(catalog.IndexForm) bool) error {
	for _, index := range indexesOf(ex, tb) {
		if !goes(index.Form) {
			continue
		}
		if err := ex.Txn.ChangeCatalog(catalog.SetIndex{Table: tb.ID, Old: index.Name}); err != nil {
			return err
		}
	}
	return nil
}

// lockedIndex finds an index of the user's once no other transaction is changing its table. Where ifExists excuses a
// missing one, its table is nil.
func lockedIndex(ctx context.Context, ex *run.Execution, name ast.Name, ifExists bool, missing sqlerr.Code) (foundIndex, error) {
	for locked := catalog.Root; ; {
		found, err := findIndex(ctx, ex, name)
		switch {
		case ifExists && (resolve.IsMissing(err) || err == nil && found.table == nil):
			ex.Notice("index %q does not exist, skipping", name.String())
			return found, nil
		case err != nil:
			return found, err
		case found.table == nil:
			return found, sqlerr.New(missing, "index %q does not exist", name.String())
		case found.table.ID == locked:
			return found, nil
		}
		if _, err := ex.LockedTable(ctx, ex.Names.NameOf(found.table), catalog.Owns); err != nil {
			return found, err
		}
		locked = found.table.ID
	}
}

func dropIndex(ctx context.Context, ex *run.Execution, name ast.Name, stmt *ast.Drop) error {
	found, err := lockedIndex(ctx, ex, name, stmt.IfExists, sqlerr.UndefinedObject)
	switch {
	case err != nil || found.table == nil:
		return err
	case found.plain != nil:
		return ex.Txn.ChangeCatalog(catalog.SetIndex{Table: found.table.ID, Old: found.plain.Name})
	case !found.key.Index:
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop index %s because a constraint on table %s requires it", found.key.Name, found.table.Name)
	}
	return AlterTable(ctx, ex, &ast.AlterTable{Table: ex.Names.NameOf(found.table), Actions: []ast.AlterAction{&ast.DropConstraint{Name: name.Last(), Cascade: stmt.Cascade}}})
}

// renameIndex also renames the constraint that an index serves, as PostgreSQL does.
func renameIndex(ctx context.Context, ex *run.Execution, stmt *ast.Rename) error {
	found, err := lockedIndex(ctx, ex, stmt.Name, stmt.IfExists, sqlerr.UndefinedTable)
	if err != nil || found.table == nil {
		return err
	}
	tb, err := ex.Table(ctx, ex.Names.NameOf(found.table), catalog.Owns)
	if err != nil {
		return err
	}
	if err := checkIndexName(ctx, ex, tb, stmt.To.Last()); err != nil {
		return err
	}
	return found.edit(ctx, ex, "RENAME CONSTRAINT", func(name, _ *string) { *name = givenName(stmt.To.Last()) })
}

// edit changes the name or the comment of an index whose table is locked.
func (found foundIndex) edit(ctx context.Context, ex *run.Execution, operation string, edit func(name, comment *string)) error {
	if found.plain != nil {
		index := *found.plain
		edit(&index.Name, &index.Comment)
		return ex.Txn.ChangeCatalog(catalog.SetIndex{Table: found.table.ID, Old: found.plain.Name, New: &index})
	}
	a, err := alterDependent(ctx, ex, found.table)
	if err == nil {
		err = a.checkNonePending()
	}
	if err != nil {
		return err
	}
	return a.editKey(ctx, found.key.Name, operation, func(key *table.Key) { edit(&key.Name, &key.IndexComment) })
}

// TuneIndex runs ALTER INDEX with SET or RESET.
func TuneIndex(ctx context.Context, ex *run.Execution, stmt *ast.TuneIndex) error {
	found, err := lockedIndex(ctx, ex, stmt.Index, stmt.IfExists, sqlerr.UndefinedTable)
	if found.table != nil {
		noteTuning(ex, &stmt.Tuning)
	}
	return err
}
