package ddl

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// SetRetention runs ALTER CATALOG or SCHEMA with RETAIN DROPPED. Tables that are dropped already keep their time.
func SetRetention(_ context.Context, ex *run.Execution, stmt *ast.SetRetention) error {
	o, err := ex.Names.Find(stmt.Kind, stmt.Name)
	switch {
	case stmt.IfExists && resolve.IsMissing(err):
		ex.Notice("%s %q does not exist, skipping", stmt.Kind, stmt.Name.String())
		return nil
	case err != nil:
		return err
	case ex.Txn.IsTemporary(o):
		return sqlerr.Unsupported("retaining temporary tables")
	}
	return ex.ChangeCatalog(catalog.SetRetention{ID: o.ID, Hours: stmt.Hours})
}

// retain keeps the tables in some objects that are about to be dropped: those that are to be retained, and then those
// whose files a retained shallow clone reads.
func retain(ctx context.Context, ex *run.Execution, objects []*catalog.Object) error {
	var tables []*catalog.Object
	var uncommitted []catalog.ID
	for _, named := range objects {
		for _, o := range ex.Txn.Catalog().Tree(named.ID) {
			if o.Table != nil && ex.Txn.WasCommitted(o.ID) {
				tables = append(tables, o)
			} else if o.Table != nil {
				uncommitted = append(uncommitted, o.ID)
			}
		}
	}
	now := time.Now().UTC()
	for _, o := range tables {
		if period := ex.Txn.Catalog().Retention(o); period > 0 {
			if err := retainTable(ctx, ex, o, now, period); err != nil {
				return err
			}
		}
	}
	for _, o := range tables {
		if state := ex.Txn.Catalog(); o.Table.Managed && state.Dropped(o.ID) == nil && len(state.DroppedClones(o.Table.Location)) > 0 {
			ex.Notice("the files of table %s stay for as long as its dropped shallow clone is retained", o.Name)
			if err := retainTable(ctx, ex, o, now, 0); err != nil {
				return err
			}
		}
	}
	// No lock keeps others from putting tables into a schema before the commit.
	for _, named := range objects {
		state := ex.Txn.Catalog()
		if slices.ContainsFunc(state.Tree(named.ID), func(o *catalog.Object) bool { return o.Kind == catalog.KindSchema && state.Retention(o) > 0 }) {
			if err := ex.Txn.ChangeCatalog(catalog.RetainRest{ID: named.ID, At: now, Except: uncommitted}); err != nil {
				return err
			}
		}
	}
	return nil
}

func retainTable(ctx context.Context, ex *run.Execution, o *catalog.Object, now time.Time, period time.Duration) error {
	change := catalog.Retain{ID: o.ID, At: now, Until: now.Add(period)}
	// Nothing applies a decided commit to a table that has left the catalog.
	switch s, err := ex.TableOf(o).Published(ctx); {
	case err == nil:
		change.Comment = s.Metadata().Description
	case o.Table.Managed && !isUnreadable(err):
		return err
	}
	return ex.Txn.ChangeCatalog(change)
}

// isUnreadable tells of a table that can be dropped and brought back all the same.
func isUnreadable(err error) bool {
	return errors.Is(err, deltalog.ErrCorrupt) || errors.Is(err, deltalog.ErrNotATable) || errors.Is(err, deltalog.ErrUnsupported)
}

// Undrop runs UNDROP TABLE.
func Undrop(ctx context.Context, ex *run.Execution, stmt *ast.Undrop) error {
	d, err := ex.Names.FindDropped(stmt)
	if err != nil {
		return err
	}
	schema := ex.Names.HomeOf(d)
	if schema == nil {
		return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", d.Path[0]+"."+d.Path[1]).WithHint("Create it again, and the table can come back to it.")
	}
	err = ex.ChangeCatalog(catalog.Undrop{ID: d.Object.ID, Parent: schema.ID})
	if errors.Is(err, catalog.ErrExists) {
		return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", d.Object.Name).WithHint("Give it another name first, with ALTER TABLE ... RENAME TO.")
	} else if err != nil {
		return err
	}
	o := ex.Txn.Catalog().Get(d.Object.ID)
	for _, t := range d.Object.Triggers {
		if o.Trigger(t.Name) == nil {
			ex.Warn("trigger %s is not restored: a function or type that it needs has been dropped", t.Name)
		}
	}
	ref, err := ex.Names.RefOf(o)
	if err != nil {
		return err
	}
	tb := ex.Txn.Table(ref)
	if err := tb.LoadDefinition(ctx); o.Table.Managed && isUnreadable(err) {
		ex.Warn("table %s is back, but cannot be read: %v", tb.Name, err)
		return nil
	} else if err != nil || len(table.Needs(tb.Snapshot().Metadata())) == 0 {
		return err
	}
	return rejoin(ctx, ex, o)
}

// rejoin ties a table to its types and sequences again. Its foreign keys go, since their parents have changed unchecked.
func rejoin(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	a, err := alterDependent(ctx, ex, o)
	if err != nil {
		return err
	}
	for i := range a.target.Columns {
		if err := a.rejoinType(i); err != nil {
			return err
		}
	}
	changed := a.m.Schema.String() != a.target.Snapshot.Schema().String()
	for _, key := range a.target.Keys {
		if key.Refers() && key.Parent != o.ID {
			ex.Notice("foreign key %s is not restored: add it again with ALTER TABLE", key.Name)
			a.m.UnsetProperty(table.KeyProperty(key.Name))
			changed = true
		}
	}
	if changed {
		return a.commit(ctx, "UNDROP", nil)
	}
	return a.target.NoteNeeds()
}

// rejoinType gives a column the labels that its enum has gained. After any other change to an enum or domain its
// values may not fit, so it keeps only the type under that.
func (a *alteration) rejoinType(i int) error {
	c, field := a.target.Columns[i], &a.m.Schema.Fields[i]
	old := table.Innermost(c.SQL)
	ids := c.DefinedTypes()
	if !old.IsEnum() && c.Domain() == nil || slices.ContainsFunc(ids, func(id catalog.ID) bool { return a.ex.Txn.Catalog().Get(id) == nil }) {
		return nil // it goes on with its own copy of a type that is gone
	}
	if err := a.refreshTypes([]int{i}); err != nil {
		return err
	}
	now := table.Columns(a.m)[i]
	if !reflect.DeepEqual(now.Domain(), c.Domain()) {
		a.ex.Warn("column %s no longer has domain %s, which has changed", c.Name, c.Domain().Name)
		table.SetDomain(field, nil)
	}
	if old.IsEnum() && slices.ContainsFunc(old.Defined.Labels, func(label string) bool { return !slices.Contains(table.Innermost(now.SQL).Defined.Labels, label) }) {
		a.ex.Warn("column %s has become text, since a label of type %s has changed", c.Name, old.Defined.Name)
		table.SetDomain(field, nil)
		table.SetDeclaredType(field, table.WithInnermost(c.SQL, types.Of(types.Text)))
	}
	return nil
}
