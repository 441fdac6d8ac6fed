// Package resolve finds what the names in a statement mean, and binds statements without any effect: a Resolver takes no
// lock, changes nothing in the transaction and reads no rows. It records what the plan rests on, as Dependencies that
// each execution checks.
package resolve

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/confine"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

// Names finds what names mean to one user, in a transaction's view of the catalog, and tells what the user may do.
type Names struct {
	Txn       Transaction
	Settings  settings.Binding
	Locations *confine.Locations
	Login
	// IsSystem reports whether a name means a table or view of pg_catalog or information_schema.
	IsSystem func(name ast.Name, path []string) bool

	// Unrestricted lifts row security, for the actions of foreign keys.
	Unrestricted bool
	// view is the one whose text is being read, if any. It has its own catalog and search path, and its owner's rights.
	view *catalog.Object
	// ownRights keeps the user's rights in that view.
	ownRights bool
}

// Transaction is all that this package can ask of one. Nothing in it locks, stages or takes a snapshot.
type Transaction interface {
	Catalog() *catalog.State
	TempSchema() *catalog.Object
	IsTemporary(*catalog.Object) bool
	Definition(context.Context, txn.Ref) (*deltalog.Snapshot, error)
}

// Login is who runs a statement.
type Login struct {
	// Trusted makes the user an admin, whatever the catalog says.
	Trusted bool
	// RoleID is that of the role which logged in. A later role of the same name is not the user.
	RoleID string
	// As is who logged in, if the session has since taken on another role, which RoleID is then that of.
	As *Original
}

// Original is the role that logged in. That of a trusted login has no RoleID.
type Original struct{ User, RoleID string }

// in returns the names as the text of a view sees them or, given nil, as the user's own text does.
func (n *Names) in(view *catalog.Object) *Names {
	if view == n.view {
		return n
	}
	inner := *n
	inner.view, inner.ownRights = view, false
	return &inner
}

// ForReportIn returns the names for a SHOW or DESCRIBE in the text of a view. They are the view's, so that a reader cannot
// put a table of their own in its place. The rights stay the reader's, since no barrier guards a report.
func (n *Names) ForReportIn(view *catalog.Object) Names {
	inner := *n
	inner.view, inner.ownRights = view, true
	return inner
}

// User returns who runs the statement.
func (n *Names) User() string { return n.Settings.User }

func (n *Names) currentCatalog() string {
	if n.view != nil {
		return n.view.View.Catalog
	}
	return n.Settings.Catalog
}

func (n *Names) path() []string {
	if n.view != nil {
		return n.view.View.SearchPath
	}
	return n.Settings.Schemas()
}

// LookupCatalog returns the catalog that a client means by a database name, or nil.
func LookupCatalog(state *catalog.State, name, user string) *catalog.Object {
	found := state.Lookup(catalog.Root, name)
	if found == nil && (name == "" || strings.EqualFold(name, "postgres") || strings.EqualFold(name, user)) {
		return state.Lookup(catalog.Root, catalog.DefaultCatalog)
	}
	return found
}

// LookupSchema returns a schema of a catalog, or nil. Unless both exist, public and default mean the same.
func LookupSchema(state *catalog.State, parent catalog.ID, name string) *catalog.Object {
	found := state.Lookup(parent, name)
	switch {
	case found == nil && strings.EqualFold(name, PublicSchema):
		return state.Lookup(parent, catalog.DefaultSchema)
	case found == nil && strings.EqualFold(name, catalog.DefaultSchema):
		return state.Lookup(parent, PublicSchema)
	}
	return found
}

// FindCatalog returns a catalog; no name means the current one.
func (n *Names) FindCatalog(name ast.Name) (*catalog.Object, error) {
	id := ast.Ident{Name: n.currentCatalog()}
	if len(name) > 1 {
		return nil, tooManyParts(name)
	} else if len(name) == 1 {
		id = name[0]
	}
	if found := LookupCatalog(n.Txn.Catalog(), id.Name, n.User()); found != nil {
		return found, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCatalogName, "catalog %q does not exist", id.Name).At(id.Position())
}

func tooManyParts(name ast.Name) error {
	return sqlerr.New(sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", name).At(name[0].Position())
}

// FindSchema returns a schema; no name means the current one.
func (n *Names) FindSchema(name ast.Name) (*catalog.Object, error) {
	if len(name) == 0 {
		if schemas := n.searched(n.path(), false); len(schemas) > 0 {
			return schemas[0], nil
		}
		return nil, sqlerr.New(sqlerr.InvalidSchemaName, "no schema has been selected").WithHint("Choose one with USE SCHEMA.")
	}
	if temp := n.Txn.TempSchema(); temp != nil && isTempSchema(name) {
		return temp, nil
	}
	parent, err := n.FindCatalog(name[:len(name)-1])
	if err != nil {
		return nil, err
	}
	if found := LookupSchema(n.Txn.Catalog(), parent.ID, name.Last().Name); found != nil {
		return found, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name.Last().Name).At(name.Last().Position())
}

func isTempSchema(name ast.Name) bool {
	return len(name) > 0 && isTempName(name.Last().Name)
}

func isTempName(name string) bool { return strings.EqualFold(name, txn.TempSchemaName) }

// FindHolder returns the schema that a table's qualifier names. Scripts for Spark create a DATABASE, which is a catalog
// here, and then use it as a schema: so the name of a catalog, if no schema has it, stands for its default schema.
func (n *Names) FindHolder(name ast.Name) (*catalog.Object, error) {
	schema, err := n.FindSchema(name)
	if err != nil && len(name) == 1 && n.Txn.Catalog().Lookup(catalog.Root, name[0].Name) != nil {
		if schema, err := n.FindSchema(ast.Name{name[0], {Name: catalog.DefaultSchema}}); err == nil {
			return schema, nil
		}
	}
	return schema, err
}

// searched returns the schemas of a search path that exist. The temporary one, if asked for, comes first unless the
// path gives it a place.
func (n *Names) searched(path []string, withTemp bool) (schemas []*catalog.Object) {
	state, temp := n.Txn.Catalog(), n.Txn.TempSchema()
	withTemp = withTemp && temp != nil
	if withTemp && !slices.ContainsFunc(path, isTempName) {
		schemas = append(schemas, temp)
	}
	parent := state.Lookup(catalog.Root, n.currentCatalog())
	for _, name := range path {
		if name == "$user" {
			name = n.User()
		}
		if isTempName(name) {
			if withTemp {
				schemas = append(schemas, temp)
			}
		} else if parent == nil {
			continue
		} else if schema := LookupSchema(state, parent.ID, name); schema != nil && !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

// tempComesFirst reports whether the search path names pg_temp before any schema that exists.
func (n *Names) tempComesFirst() bool {
	i := slices.IndexFunc(n.path(), isTempName)
	return i >= 0 && len(n.searched(n.path()[:i], false)) == 0
}

// SchemaName is what the session calls a schema. In PostgreSQL's dialect the default one is public, unless another is.
func (n *Names) SchemaName(schema *catalog.Object) string {
	if n.Settings.Dialect == ast.Postgres && LookupSchema(n.Txn.Catalog(), schema.Parent, PublicSchema) == schema {
		return PublicSchema
	}
	return schema.Name
}

// PublicSchema is the other name of the default schema.
const PublicSchema = "public"

// currentSchema is the name of the first schema in the search path that exists, if any.
func (n *Names) currentSchema() string {
	if schemas := n.searched(n.path(), false); len(schemas) > 0 {
		return n.SchemaName(schemas[0])
	}
	return ""
}

// FindRelation returns a table, view or sequence of the catalog.
func (n *Names) FindRelation(name ast.Name) (*catalog.Object, error) {
	if len(name) > 3 {
		return nil, tooManyParts(name)
	}
	var schemas []*catalog.Object
	if len(name) == 1 {
		schemas = n.searched(n.path(), true)
	} else if schema, err := n.FindHolder(name[:len(name)-1]); err == nil {
		schemas = append(schemas, schema)
	}
	var found []*catalog.Object
	for _, schema := range schemas {
		hidden := n.view != nil && !n.Txn.IsTemporary(n.view) && n.Txn.IsTemporary(schema) && (n.view.Routine == nil || n.view.Routine.IsBound())
		if o := n.Txn.Catalog().Lookup(schema.ID, name.Last().Name); o != nil && o.Type == nil && !hidden {
			found = append(found, o)
		}
	}
	if len(found) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name.String()).At(name[0].Position())
	}
	// A view goes on reading what it was made over, though something newer, even the view itself, hides that name.
	known := slices.IndexFunc(found, func(o *catalog.Object) bool { return n.view != nil && slices.Contains(n.view.View.Reads, o.ID) })
	return found[max(0, known)], nil
}

// Find returns an object of any kind. For a relation it may return one of another kind.
func (n *Names) Find(kind ast.ObjectKind, name ast.Name) (*catalog.Object, error) {
	switch kind {
	case ast.CatalogObject:
		return n.FindCatalog(name)
	case ast.SchemaObject:
		return n.FindSchema(name)
	case ast.TypeObject, ast.DomainObject:
		return n.FindType(name)
	case ast.ExtensionObject:
		return n.FindExtension(name)
	case ast.FunctionObject, ast.ProcedureObject, ast.RoutineObject:
		return n.onlyRoutine(kind, name)
	default:
		return n.FindRelation(name)
	}
}

// IsMissing reports whether err says that a name does not exist.
func IsMissing(err error) bool {
	return sqlerr.Is(err, sqlerr.UndefinedTable) || sqlerr.Is(err, sqlerr.UndefinedObject) || sqlerr.Is(err, sqlerr.InvalidSchemaName) || sqlerr.Is(err, sqlerr.InvalidCatalogName)
}

// FullName returns an object's dotted name from its catalog down.
func (n *Names) FullName(o *catalog.Object) string {
	return strings.Join(n.Txn.Catalog().Path(o.ID), ".")
}

// PathName splits a name of the form format.`path`.
func PathName(name ast.Name) (format, path string, ok bool) {
	if len(name) != 2 || !name[1].Quoted || !strings.Contains(name[1].Name, "/") {
		return "", "", false
	}
	format = strings.ToLower(name[0].Name)
	switch format {
	case "delta", "parquet", "csv", "json", "text", "orc", "avro", "binaryfile":
		return format, name[1].Name, true
	}
	return "", "", false
}

// SearchPath returns the names of the schemas that are searched and exist.
func (n *Names) SearchPath() []string {
	var path []string
	for _, schema := range n.searched(n.path(), false) {
		path = append(path, schema.Name)
	}
	return path
}

// SchemaFor returns the schema in which a table or view of a name is created, or nil for the temporary one.
func (n *Names) SchemaFor(name ast.Name, temporary bool) (*catalog.Object, error) {
	switch qualifier := name[:len(name)-1]; {
	case len(name) > 3:
		return nil, tooManyParts(name)
	case isTempSchema(qualifier) || len(qualifier) == 0 && (temporary || n.tempComesFirst()):
		return nil, nil
	case temporary:
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema").At(name[0].Position())
	default:
		return n.FindHolder(qualifier)
	}
}

// NameOf returns the name that finds an object whatever the search path.
func (n *Names) NameOf(o *catalog.Object) ast.Name { return NameFrom(n.Txn.Catalog().Path(o.ID)...) }

// nameOr returns the name of an object as a session's catalogs know it, or else another.
func (n *Names) nameOr(o *catalog.Object, other ast.Name) ast.Name {
	if o == nil {
		return other
	}
	return n.NameOf(o)[1:]
}

// SpellSequences returns a default with the names of its sequences, which spell gives, in the place of their ids.
func (n *Names) SpellSequences(text string, spell func(*catalog.Object) string) string {
	named, err := parser.RenameSequences(text, func(name string) string {
		id, _ := strconv.ParseUint(name, 10, 32)
		if o := n.Txn.Catalog().Get(catalog.ID(id)); o != nil {
			return spell(o)
		}
		return name
	})
	if err != nil {
		return text
	}
	return named
}
