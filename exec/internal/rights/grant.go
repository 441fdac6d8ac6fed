package rights

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// privileges has PostgreSQL's and Databricks' names.
var privileges = map[string]catalog.Privileges{
	"select": catalog.MaySelect, "insert": catalog.MayInsert, "update": catalog.MayUpdate, "delete": catalog.MayDelete,
	"truncate": catalog.MayDelete, "modify": catalog.MayModify,
	"create": catalog.MayCreate, "create table": catalog.MayCreate, "create schema": catalog.MayCreate,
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

// Grant runs GRANT and REVOKE of privileges.
func Grant(_ context.Context, ex *run.Execution, stmt *ast.Grant) error {
	var asked catalog.Privileges
	for _, name := range stmt.Privileges {
		if Named(name.Name) == 0 {
			return sqlerr.Unsupported("the privilege %s", strings.ToUpper(name.Name)).At(name.Position()).
				WithHint("The privileges are SELECT, INSERT, UPDATE, DELETE, MODIFY, CREATE and USAGE.")
		}
		asked |= Named(name.Name)
	}
	for _, name := range stmt.Objects {
		o, err := find(ex, stmt.Kind, name)
		if err != nil {
			return err
		}
		objects := []*catalog.Object{o}
		if stmt.AllTables {
			objects = ex.Txn.Catalog().Children(o.ID)
		}
		for _, role := range namesOf(ex, stmt.Roles) {
			if role != catalog.Public && ex.Txn.Catalog().Role(role) == nil {
				return noRole(role)
			}
			for _, o := range objects {
				if err := change(ex, o, role, asked, stmt.Revoke); err != nil {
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
	if revoke || o.Grantable() == catalog.OnData || ex.Settings.SQLDialect() == ast.Spark {
		return o.Grantable()
	}
	return o.Grantable() &^ catalog.OnData
}

// change grants or revokes some privileges, or with none all.
func change(ex *run.Execution, o *catalog.Object, role string, asked catalog.Privileges, revoke bool) error {
	if asked == 0 {
		asked = all(ex, o, revoke)
	} else if extra := asked &^ o.Grantable(); extra != 0 {
		return sqlerr.New(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s %s", extra, o.Kind, o.Name)
	}
	actor := ex.Txn.Catalog().Actor(role)
	if !revoke && asked&catalog.MayUse == 0 && o.Grantable()&^actor.Holds(o)&catalog.MayUse != 0 {
		ex.Notice("also granting USAGE on %s %s to %s, without which the grant would have no effect", o.Kind, o.Name, role)
		asked |= catalog.MayUse
	}
	if err := ex.ChangeCatalog(catalog.Grant{ID: o.ID, Role: role, Privileges: asked, Revoke: revoke}); err != nil {
		return err
	}
	o, actor = ex.Txn.Catalog().Get(o.ID), ex.Txn.Catalog().Actor(role)
	if kept := actor.Holds(o) & asked; revoke && kept != 0 {
		ex.Warn("%s still has %s on %s %s: as an owner or admin, through a role, or by a grant on what holds it", role, kept, o.Kind, o.Name)
	}
	return nil
}

// SetOwner runs ALTER ... OWNER TO.
func SetOwner(_ context.Context, ex *run.Execution, stmt *ast.SetOwner) error {
	o, err := find(ex, stmt.Kind, stmt.Name)
	if stmt.IfExists && resolve.IsMissing(err) {
		ex.Notice("%s %q does not exist, skipping", stmt.Kind, stmt.Name.String())
		return nil
	} else if err != nil {
		return err
	}
	owner, state := nameOf(ex, stmt.Owner), ex.Txn.Catalog()
	if state.HasRoles() && state.Role(owner) == nil {
		return noRole(owner)
	}
	return ex.ChangeCatalog(catalog.Alter{ID: o.ID, Owner: &owner})
}

// ShowGrants adds a row for each grant, with those that an object inherits. Users see those on what they own, and their own.
func ShowGrants(ex *run.Execution, stmt *ast.ShowGrants, result *run.Result) error {
	state, viewer := ex.Txn.Catalog(), ex.Names.Actor()
	objects := slices.DeleteFunc(slices.Collect(state.Objects()), ex.Txn.IsTemporary)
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
		add := func(role string, p catalog.Privileges) {
			visible := viewer.Holds(o)&catalog.Owns != 0 || target != nil && viewer.Holds(target)&catalog.Owns != 0 || role == catalog.Public || viewer.IsMember(role)
			if !visible || stmt.Role != nil && role != nameOf(ex, *stmt.Role) {
				return
			}
			if target != nil && o != target {
				p &= catalog.OnData
			}
			for _, name := range p.Names() {
				result.AddText(role, name, strings.ToUpper(string(o.Kind)), ex.Names.FullName(o))
			}
		}
		for _, role := range o.Grantees() {
			add(role, o.Granted(role))
		}
	}
	return nil
}
