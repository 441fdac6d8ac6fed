package exec

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// Directory is a session for another engine, which wants to find tables and read their files itself. It has the rights
// of its user, and its errors are those of SQL. One goroutine uses it at a time.
type Directory struct{ c *conn }

// Entry is what a user may know of a catalog, a schema, a table or a view.
type Entry struct {
	catalog.Object
	// Path holds the names from its catalog down.
	Path []string
	// Shape is nil for a catalog or schema, and in a list for what cannot be read.
	Shape *Shape
}

// Shape is the columns that a user may know of, with the types that other engines find in the files.
type Shape struct {
	Columns     []deltalog.Field
	PartitionBy []string
	// Modified is in milliseconds since 1970. It is zero unless the user may read the table.
	Modified int64
}

// Page picks at most Size entries, from the first after a name.
type Page struct {
	After string
	Size  int
}

// silentClient is that of a session which sends no text, and so can neither prepare, signal nor copy.
type silentClient struct{ session.Client }

func (silentClient) Notice(sqlerr.Notice)           {}
func (silentClient) ParameterStatus(string, string) {}
func (silentClient) Signal(int32, bool) bool        { return false }

// OpenDirectory starts a session for the bearer of a token. While there are no users it needs none.
func (db *Database) OpenDirectory(ctx context.Context, token, address string) (*Directory, error) {
	state, err := db.manager.Catalog.Latest(ctx)
	if err != nil {
		return nil, classify(ctx, err)
	}
	login := session.Login{User: "rest", PID: db.NewWebPID(), Address: address, Client: silentClient{}, Settings: map[string]string{
		settings.ApplicationName.Name: "deltad REST API", settings.Dialect.Name: ast.Spark.String(),
	}}
	if role := state.Bearer(token); role != nil {
		login.User = role.Name
	} else if state.HasRoles() {
		db.metrics.failedLogins.Inc()
		return nil, sqlerr.New(sqlerr.InvalidPassword, "the bearer token is missing, wrong, revoked or expired").WithHint("CREATE TOKEN makes one.")
	}
	c, err := db.newConn(state, login, state.Lookup(catalog.Root, catalog.DefaultCatalog))
	return &Directory{c}, classify(ctx, err)
}

// Close ends the session.
func (d *Directory) Close(ctx context.Context) { d.c.Close(ctx) }

// read runs a look at the catalog as a statement of its own.
func (d *Directory) read(ctx context.Context, look func(*run.Execution) error) (err error) {
	defer d.c.finish(ctx, &err)
	ex := d.c.newExecution(ctx, bind.Params{})
	defer d.c.rollback(ctx)
	defer ex.Close(ctx)
	if err := ex.Start(ctx); err != nil {
		return err
	}
	return look(ex)
}

// find returns the catalog, schema or relation at a path, if the user has any privilege on it.
func find(ex *run.Execution, path []string) (o *catalog.Object, err error) {
	for i, kind := range []ast.ObjectKind{ast.CatalogObject, ast.SchemaObject, ast.TableObject}[:len(path)] {
		if o, err = ex.Names.Find(kind, resolve.NameFrom(path[:i+1]...)); err != nil {
			return nil, err
		}
		// Clients of the wire may reach the default catalog by other names.
		if kind == ast.CatalogObject && ex.Txn.Catalog().Lookup(catalog.Root, path[0]) == nil {
			return nil, sqlerr.New(sqlerr.InvalidCatalogName, "catalog %q does not exist", path[0])
		}
		switch {
		case kind != ast.TableObject:
			err = ex.Names.Authorize(o, catalog.MayUse)
		case !isListed(o):
			err = sqlerr.New(sqlerr.UndefinedTable, "%q is not a table or view", o.Name)
		case !ex.Names.Sees(o):
			err = ex.Names.Authorize(o, catalog.MaySelect)
		}
		if err != nil {
			return nil, err
		}
	}
	return o, nil
}

func isListed(o *catalog.Object) bool {
	return slices.Contains([]catalog.Kind{catalog.KindCatalog, catalog.KindSchema, catalog.KindTable, catalog.KindView}, o.Kind)
}

// Get returns the entry at a path of one to three names.
func (d *Directory) Get(ctx context.Context, path []string) (entry Entry, _ error) {
	err := d.read(ctx, func(ex *run.Execution) error {
		o, err := find(ex, path)
		if err != nil {
			return err
		}
		entries, failures := describeAll(ctx, ex, []*catalog.Object{o})
		if entry, err = entries[0], failures[0]; err != nil && entry.View == nil && (entry.Table == nil || entry.Table.Location == "") {
			return sqlerr.New(sqlerr.IOError, "%s %s cannot be read", o.Kind, o.Name) // the cause may name a folder
		}
		return d.c.conceal(ctx, ex, err)
	})
	return entry, err
}

// List returns, in order, what SHOW lists under a path of up to two names, and whether there is more.
func (d *Directory) List(ctx context.Context, path []string, page Page) (entries []Entry, more bool, _ error) {
	err := d.read(ctx, func(ex *run.Execution) error {
		parent, err := find(ex, path)
		if err != nil {
			return err
		} else if parent == nil {
			parent = &catalog.Object{ID: catalog.Root}
		}
		objects := slices.DeleteFunc(ex.Txn.Catalog().Children(parent.ID), func(o *catalog.Object) bool {
			return o.Name <= page.After || !isListed(o) || !ex.Names.Sees(o)
		})
		slices.SortFunc(objects, func(a, b *catalog.Object) int { return strings.Compare(a.Name, b.Name) })
		more = len(objects) > page.Size
		var failures []error
		entries, failures = describeAll(ctx, ex, objects[:min(len(objects), page.Size)])
		if err := errors.Join(failures...); err != nil {
			d.c.db.options.Logger.Debug("listed without columns", zap.Error(err))
		}
		return ctx.Err()
	})
	return entries, more, err
}

// describeAll returns an entry for each object, and why it lacks its Shape if it does.
func describeAll(ctx context.Context, ex *run.Execution, objects []*catalog.Object) ([]Entry, []error) {
	entries, failures := make([]Entry, len(objects)), make([]error, len(objects))
	tables, snapshots := make([]*txn.Table, len(objects)), make([]*deltalog.Snapshot, len(objects))
	for i, o := range objects {
		if o.Table != nil {
			if _, failures[i] = ex.Names.RefOf(o); failures[i] == nil {
				tables[i] = ex.TableOf(o)
			}
		}
	}
	stopped := txn.Each(ctx, len(objects), func(ctx context.Context, i int) error {
		if tables[i] != nil {
			snapshots[i], failures[i] = tables[i].Published(ctx)
		}
		return nil
	})
	for i, o := range objects {
		switch entries[i] = entryOf(ex, o); {
		case stopped != nil:
			failures[i] = stopped
		case o.View != nil:
			failures[i] = entries[i].addView(ctx, ex, o)
		case o.Table != nil && failures[i] == nil:
			entries[i].addTable(ex, o, snapshots[i])
		}
	}
	return entries, failures
}

// entryOf leaves out whatever could tell where files are that the user may not read. A view's text could, and so could a
// schema's location.
func entryOf(ex *run.Execution, o *catalog.Object) Entry {
	e := Entry{Path: ex.Txn.Catalog().Path(o.ID), Object: catalog.Object{ID: o.ID, Kind: o.Kind, Name: o.Name, Comment: o.Comment, Owner: o.Owner, Created: o.Created}}
	reads := ex.Names.Authorize(o, catalog.MaySelect) == nil && !ex.Names.IsRestricted(o.ID)
	if o.Derived != nil {
		e.Derived = &catalog.Derived{Streaming: o.Derived.Streaming}
	}
	if o.Table != nil {
		if e.Table = (&catalog.Table{Managed: o.Table.Managed}); reads {
			e.Table.Location = o.Table.Location
		}
	}
	if reads {
		e.Properties = o.Properties
	}
	if ex.Names.Authorize(o, catalog.Owns) == nil {
		e.View, e.Location = o.View, o.Location
	}
	return e
}

// addColumn follows information_schema, which shows the columns on which the user has any privilege.
func (e *Entry) addColumn(ex *run.Execution, o *catalog.Object, f deltalog.Field) {
	if actor := ex.Names.Actor(); actor.Holds(o)|actor.HoldsOn(o, f.Name) != 0 {
		e.Shape.Columns = append(e.Shape.Columns, f)
	}
}

func (e *Entry) addTable(ex *run.Execution, o *catalog.Object, s *deltalog.Snapshot) {
	m := s.Metadata()
	e.Comment, e.Shape = m.Description, &Shape{PartitionBy: m.PartitionColumns}
	for _, f := range m.Schema.Fields {
		e.addColumn(ex, o, f)
	}
	if e.Table.Location != "" {
		e.Properties, e.Shape.Modified = s.Properties(), s.Timestamp().UnixMilli()
	}
}

func (e *Entry) addView(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	columns, err := ex.ViewColumns(ctx, o)
	if err != nil {
		return err
	}
	e.Shape = &Shape{}
	for i, c := range columns {
		f, err := table.NewField(c.Name, c.Type)
		if err != nil { // no table could hold it, as with a bare NULL
			f.Type = deltalog.Type{Kind: deltalog.String}
		}
		f.SetComment(o.View.Columns[i].Comment)
		e.addColumn(ex, o, f)
	}
	return nil
}

// Lend returns the location of the table with a UUID and, if that is in a bucket, credentials to read its folder.
func (d *Directory) Lend(ctx context.Context, id string) (location string, loan objectstore.Loan, _ error) {
	err := d.read(ctx, func(ex *run.Execution) error {
		o := ex.Txn.Catalog().ByUUID(id)
		if o == nil || o.Table == nil && o.View == nil || ex.Txn.Catalog().IsPart(o) {
			return sqlerr.New(sqlerr.UndefinedTable, "there is no table with the id %q", id)
		} else if o.View != nil {
			return sqlerr.New(sqlerr.InsufficientPrivilege, "a view has no files: query it in SQL")
		}
		ref, err := ex.Names.FindTable(ex.Names.NameOf(o), catalog.MaySelect)
		if err != nil {
			return err
		}
		s, err := ex.Txn.Table(ref).Published(ctx)
		if location = ref.Location; err != nil || objectstore.IsLocal(location) {
			return err
		}
		if len(s.SourceFolders()) > 0 {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %s is a shallow clone, and credentials do not reach the files of its source", ref.Name).
				WithHint("Make a DEEP CLONE, or query it in SQL.")
		}
		loan, err = ex.Server.Locations.Stores.Lend(ctx, location)
		return err
	})
	return location, loan, err
}
