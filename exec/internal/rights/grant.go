package rights

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// privileges has PostgreSQL's and Databricks' names.
var privileges = map[string]catalog.Privileges{
	"select": catalog.MaySelect, "insert": catalog.MayInsert, "update": catalog.MayUpdate, "delete": catalog.MayDelete,
	"truncate": catalog.MayDelete, "modify": catalog.MayModify, "references": catalog.MayReference, "trigger": catalog.MayTrigger,
	"execute": catalog.MayUse, "create function": catalog.MayCreate,
	"create": catalog.MayCreate, "create table": catalog.MayCreate, "create schema": catalog.MayCreate, "create materialized view": catalog.MayCreate,
	"usage": catalog.MayUse, "connect": catalog.MayUse, "use catalog": catalog.MayUse, "use schema": catalog.MayUse,
}

// Named returns the privileges that a name in lower case stands for, or none.
func Named(name string) catalog.Privileges { return privileges[name] }

// find returns an object that can have an owner and grants.
func find(ex *run.Execution, kind ast.ObjectKind, name ast.Name) (*catalog.Object, error) {
	if _, _, byPath := resolve.PathName(name); byPath {
		return nil, sqlerr.Unsupported("rights on a table that is named by its path").WithHint("Give it a name with CREATE TABLE ... LOCATION.")
	}
	o, err := ex.Names.Find(kind, name)
	if err == nil && ex.Txn.IsTemporary(o) {
		return nil, sqlerr.Unsupported("rights on a temporary %s", o.Kind)
	}
	return o, err
}

func named(p ast.Privilege) (catalog.Privileges, error) {
	if p.Name != "all" && Named(p.Name) == 0 {
		return 0, sqlerr.Unsupported("the privilege %s", strings.ToUpper(p.Name)).At(p.Position()).
			WithHint("The privileges are SELECT, INSERT, UPDATE, DELETE, MODIFY, REFERENCES, TRIGGER, CREATE and USAGE.")
	}
	return Named(p.Name), nil
}

// Grant runs GRANT and REVOKE of privileges.
func Grant(ctx context.Context, ex *run.Execution, stmt *ast.Grant) error {
	var whole []catalog.Privileges
	for _, p := range stmt.Privileges {
		asked, err := named(p)
		if err != nil {
			return err
		}
		if p.Columns == nil && whole == nil {
			whole = append(whole, asked)
		} else if p.Columns == nil {
			whole[0] |= asked
		}
	}
	for i := range max(len(stmt.Objects), len(stmt.Routines)) {
		objects, err := grantedOn(ctx, ex, stmt, i)
		if err != nil {
			return err
		}
		for _, role := range namesOf(ex, stmt.Roles) {
			if err := checkGrantee(ex, stmt, role); err != nil {
				return err
			}
			for _, o := range objects {
				grant := catalog.Grant{ID: o.ID, Role: role, Revoke: stmt.Revoke, Option: stmt.Option, Cascade: stmt.Cascade}
				for _, grant.Privileges = range whole {
					err = change(ex, grant)
				}
				if err = cmp.Or(err, changeColumns(ctx, ex, grant, stmt.Privileges)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func checkGrantee(ex *run.Execution, stmt *ast.Grant, role string) error {
	if role == catalog.Public && stmt.Option && !stmt.Revoke {
		return sqlerr.New(sqlerr.InvalidGrantOperation, "grant options can only be granted to roles")
	} else if role != catalog.Public && ex.Txn.Catalog().Role(role) == nil {
		return noRole(role)
	}
	return nil
}

// grantedOn returns the objects that the ith name in a GRANT stands for.
func grantedOn(ctx context.Context, ex *run.Execution, stmt *ast.Grant, i int) ([]*catalog.Object, error) {
	if stmt.Routines != nil {
		o, err := ex.Names.FindRoutine(ctx, stmt.Routines[i])
		if err == nil && ex.Txn.IsTemporary(o) {
			err = sqlerr.Unsupported("rights on a temporary %s", o.Noun())
		}
		return []*catalog.Object{o}, err
	}
	name := stmt.Objects[i]
	if !stmt.InSchemas {
		o, err := find(ex, stmt.Kind, name)
		if resolve.IsMissing(err) && followsTable(ctx, ex, name) {
			return nil, nil
		}
		return []*catalog.Object{o}, err
	}
	schema, err := find(ex, ast.SchemaObject, name)
	if err != nil || stmt.Kind == ast.TableObject {
		return ex.Txn.Catalog().Relations(cmp.Or(schema, &catalog.Object{}).ID), err
	}
	if stmt.Kind == ast.SequenceObject {
		noteSerials(ctx, ex, schema)
	}
	return slices.DeleteFunc(ex.Txn.Catalog().Children(schema.ID), func(o *catalog.Object) bool {
		return o.Noun() != stmt.Kind.String() && (o.Routine == nil || stmt.Kind != ast.RoutineObject)
	}), nil
}

// noteSerials tells the user of the serial columns in a schema that are Delta's identities, and so take no grants.
func noteSerials(ctx context.Context, ex *run.Execution, schema *catalog.Object) {
	for _, o := range ex.Txn.Catalog().Relations(schema.ID) {
		if o.Table == nil || !ex.Names.Sees(o) || ex.TableOf(o).LoadDefinition(ctx) != nil {
			continue
		}
		for _, c := range table.Columns(ex.TableOf(o).Snapshot().Metadata()) {
			if c.Serial() {
				followsTable(ctx, ex, append(ex.Names.NameOf(schema), ast.Ident{Name: o.Name + "_" + c.Name + table.SequenceSuffix}))
			}
		}
	}
}

// followsTable reports whether a name is that of the sequence of one of Delta's identities, and then tells the user.
func followsTable(ctx context.Context, ex *run.Execution, name ast.Name) bool {
	owner, _ := ex.IdentityNamed(ctx, name)
	if owner != nil {
		ex.Notice("sequence %s has the owner and the rights of table %s", name.Last().Name, owner.Name)
	}
	return owner != nil
}

func changeColumns(ctx context.Context, ex *run.Execution, grant catalog.Grant, privileges []ast.Privilege) error {
	o := ex.Txn.Catalog().Get(grant.ID)
	for _, p := range privileges {
		if grant.Privileges = cmp.Or(Named(p.Name), catalog.OnColumns); p.Columns != nil && (grant.Privileges&^catalog.OnColumns != 0 || o.Table == nil && o.View == nil) {
			return sqlerr.New(sqlerr.InvalidGrantOperation, "invalid privilege type %s for column", strings.ToUpper(p.Name))
		}
		for _, name := range p.Columns {
			columns, err := columnsOf(ctx, ex, o)
			if err != nil {
				return err
			}
			i := slices.IndexFunc(columns, func(c string) bool { return strings.EqualFold(c, name.Name) })
			if i < 0 {
				return sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, o.Name)
			}
			grant.Column = columns[i]
			if err := change(ex, grant); err != nil {
				return err
			}
		}
	}
	return nil
}

func columnsOf(ctx context.Context, ex *run.Execution, o *catalog.Object) (names []string, _ error) {
	if o.View != nil {
		for _, c := range o.View.Columns {
			names = append(names, c.Name)
		}
		return names, nil
	}
	tb := ex.TableOf(o)
	if err := tb.LoadDefinition(ctx); err != nil {
		return nil, err
	}
	for _, f := range tb.Snapshot().Schema().Fields {
		names = append(names, f.Name)
	}
	return names, nil
}

// DefaultGrant runs ALTER DEFAULT PRIVILEGES.
func DefaultGrant(_ context.Context, ex *run.Execution, stmt *ast.DefaultGrant) error {
	d := catalog.DefaultGrant{Kind: catalog.Kind(stmt.Kind.String())}
	if stmt.Kind == ast.RoutineObject {
		d.Kind = catalog.KindRoutine
	}
	possible := (&catalog.Object{Kind: d.Kind}).Grantable()
	if stmt.Kind == ast.SchemaObject {
		possible &^= catalog.OnData
	}
	for _, p := range stmt.Privileges {
		asked, err := named(p)
		if err != nil {
			return err
		} else if p.Columns != nil || asked&^possible != 0 {
			return sqlerr.New(sqlerr.InvalidGrantOperation, "invalid default privilege %s for %ss", strings.ToUpper(p.Name), d.Kind)
		}
		d.Privileges |= cmp.Or(asked, possible)
	}
	if stmt.Option {
		d.Options = d.Privileges
	}
	holders, creators := stmt.Objects, namesOf(ex, stmt.Creators)
	if creators == nil {
		creators = []string{ex.Names.Owner()}
	}
	kind := ast.SchemaObject
	if holders == nil {
		kind, holders = ast.CatalogObject, []ast.Name{nil}
	}
	for _, name := range holders {
		holder, err := find(ex, kind, name)
		if err != nil {
			return err
		}
		for _, d.Creator = range creators {
			for _, d.Role = range namesOf(ex, stmt.Roles) {
				change := catalog.SetDefaultGrant{ID: holder.ID, DefaultGrant: d, Revoke: stmt.Revoke}
				if err := cmp.Or(checkGrantee(ex, &stmt.Grant, d.Role), ex.ChangeCatalog(change)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func noRole(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name)
}

// all is what ALL stands for. In PostgreSQL no privilege on a schema or database reaches its rows, but REVOKE ALL
// leaves none in either dialect.
func all(ex *run.Execution, o *catalog.Object, revoke bool) catalog.Privileges {
	if revoke || o.Kind != catalog.KindSchema && o.Kind != catalog.KindCatalog || ex.Settings.SQLDialect() == ast.Spark {
		return o.Grantable()
	}
	return o.Grantable() &^ catalog.OnData
}

// change grants or revokes some privileges, or with none all.
func change(ex *run.Execution, grant catalog.Grant) error {
	o, role := ex.Txn.Catalog().Get(grant.ID), grant.Role
	asked := grant.Privileges
	if asked == 0 {
		asked = all(ex, o, grant.Revoke)
	} else if extra := asked &^ o.Grantable(); extra != 0 {
		return sqlerr.New(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s %s", extra, o.Kind, o.Name)
	}
	actor := ex.Txn.Catalog().Actor(role)
	if !grant.Revoke && o.Sequence == nil && asked&catalog.MayUse == 0 && o.Grantable()&^actor.Holds(o)&catalog.MayUse != 0 {
		ex.Notice("also granting USAGE on %s %s to %s, without which the grant would have no effect", o.Kind, o.Name, role)
		asked |= catalog.MayUse
	}
	if user := ex.Names.Actor(); user.Holds(o)&catalog.Owns == 0 {
		if may := user.MayGrant(o, grant.Column); may&asked != 0 && may&asked != asked {
			ex.Warn("not all privileges were %s for %q", map[bool]string{false: "granted", true: "revoked"}[grant.Revoke], o.Name)
			asked &= may
		}
		grant.Grantor = ex.Names.User()
	}
	grant.Privileges = asked
	if err := ex.ChangeCatalog(grant); err != nil {
		return err
	}
	o, actor = ex.Txn.Catalog().Get(o.ID), ex.Txn.Catalog().Actor(role)
	if kept := actor.Holds(o) & asked; grant.Revoke && !grant.Option && kept != 0 {
		ex.Warn("%s still has %s on %s %s: as an owner or admin, through a role, or by another grant", role, kept, o.Kind, o.Name)
	}
	return nil
}

// SetOwner runs ALTER ... OWNER TO.
func SetOwner(ctx context.Context, ex *run.Execution, stmt *ast.SetOwner) error {
	o, err := find(ex, stmt.Kind, stmt.Name)
	switch {
	case resolve.IsMissing(err) && followsTable(ctx, ex, stmt.Name):
		return nil
	case stmt.IfExists && resolve.IsMissing(err):
		ex.Notice("%s %q does not exist, skipping", stmt.Kind, stmt.Name.String())
		return nil
	case err != nil:
		return err
	}
	owner, state := nameOf(ex, stmt.Owner), ex.Txn.Catalog()
	if state.HasRoles() && state.Role(owner) == nil {
		return noRole(owner)
	}
	if o.Sequence != nil && o.Sequence.Table != catalog.Root && o.Owner != owner {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot change owner of sequence %q", o.Name).WithDetail("It has that of table %q.", state.Get(o.Sequence.Table).Name)
	}
	return ex.ChangeCatalog(catalog.Alter{ID: o.ID, Owner: &owner})
}

// ShowGrants adds a row for each grant, with those that an object inherits. Users see those on what they own, and their own.
func ShowGrants(ex *run.Execution, stmt *ast.ShowGrants, result *run.Result) error {
	state, viewer := ex.Txn.Catalog(), ex.Names.Actor()
	objects := slices.DeleteFunc(slices.Collect(state.Objects()), func(o *catalog.Object) bool { return ex.Txn.IsTemporary(o) || state.IsPart(o) })
	slices.SortFunc(objects, func(a, b *catalog.Object) int { return slices.Compare(state.Path(a.ID), state.Path(b.ID)) })
	var target *catalog.Object
	if stmt.On != nil {
		var err error
		if target, err = find(ex, stmt.Kind, stmt.On); err != nil {
			return err
		}
		objects = nil
		for o := target; o != nil; o = state.Get(o.Parent) {
			objects = append(objects, o)
		}
	}
	for _, o := range objects {
		add := func(role string, p catalog.Privileges, column string) {
			visible := viewer.Holds(o)&catalog.Owns != 0 || target != nil && viewer.Holds(target)&catalog.Owns != 0 || role == catalog.Public || viewer.IsMember(role)
			if !visible || stmt.Role != nil && role != nameOf(ex, *stmt.Role) {
				return
			}
			if target != nil && o != target {
				p &= catalog.OnData
			}
			for _, name := range p.Names() {
				if o.Routine != nil {
					name = "EXECUTE"
				} else if column != "" {
					name += " (" + column + ")"
				}
				result.AddText(role, name, strings.ToUpper(o.Noun()), ex.Names.FullName(o))
			}
		}
		for _, role := range o.Grantees() {
			add(role, o.Granted(role), "")
		}
		for _, e := range o.Entries {
			if e.Column != "" {
				add(e.Role, e.Privileges, e.Column)
			}
		}
	}
	return nil
}
