package resolve

import (
	"slices"

	"deltad/catalog"
	"deltad/internal/sqlerr"
)

// Actor returns whose rights apply: inside a view, its owner's. An owner that is no role made the view while every login
// was an admin.
func (n *Names) Actor() catalog.Actor {
	state := n.Txn.Catalog()
	switch {
	case n.ownRights, n.view != nil && n.view.View.Invoker:
		return n.in(nil).Actor()
	case n.view != nil && !n.Txn.IsTemporary(n.view) && state.Role(n.view.Owner) != nil:
		return state.Actor(n.view.Owner)
	case n.view != nil && !n.Txn.IsTemporary(n.view), n.Trusted:
		return catalog.Actor{Admin: true}
	case !state.HasRole(n.User(), n.RoleID), !n.As.mayBe(state, n.User()):
		return catalog.Actor{}
	}
	return state.Actor(n.User())
}

// mayBe reports whether the one who logged in may still act as another.
func (o *Original) mayBe(state *catalog.State, user string) bool {
	if o == nil || o.RoleID == "" {
		return true
	}
	actor := state.Actor(o.User)
	return state.HasRole(o.User, o.RoleID) && (actor.Admin || actor.IsMember(user))
}

// actorFor is actor for one object. A view that is older than the users does not lend an admin's rights to what one
// of them has since put under a name that it reads.
func (n *Names) actorFor(o *catalog.Object) catalog.Actor {
	state := n.Txn.Catalog()
	if n.view != nil && state.Role(n.view.Owner) == nil && !slices.Contains(n.view.View.Reads, o.ID) {
		if owner := state.Role(o.Owner); owner != nil && !owner.Admin {
			return n.in(nil).Actor()
		}
	}
	return n.Actor()
}

// Authorize fails unless the user has some privileges on an object.
func (n *Names) Authorize(o *catalog.Object, need catalog.Privileges) error {
	on, missing := n.actorFor(o).Lacks(o, need)
	switch {
	case on == nil || n.Txn.IsTemporary(o):
		return nil
	case missing&catalog.Owns != 0:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s %s", on.Noun(), on.Name)
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", on.Noun(), on.Name).
		WithDetail("It takes %s on %s.", missing, n.FullName(on))
}

// AuthorizeAny is Authorize for one of two privileges.
func (n *Names) AuthorizeAny(o *catalog.Object, first, second catalog.Privileges) error {
	if n.Authorize(o, second) == nil {
		return nil
	}
	return n.Authorize(o, first)
}

// Sees reports whether the user has any privilege on an object, and so is shown it in lists.
func (n *Names) Sees(o *catalog.Object) bool {
	return n.Authorize(o, 0) == nil && (n.Actor().Holds(o)|n.Actor().HoldsOn(o, "") != 0 || n.Txn.IsTemporary(o))
}

// AuthorizeColumns is Authorize for a privilege that may also be held on each of some columns.
func (n *Names) AuthorizeColumns(o *catalog.Object, privilege catalog.Privileges, columns []string) error {
	if !slices.ContainsFunc(columns, func(column string) bool { return n.Actor().HoldsOn(o, column)&privilege == 0 }) {
		privilege = 0
	}
	return n.Authorize(o, privilege)
}

// NeedAdmin fails unless the user is an admin. What completes "permission denied to".
func (n *Names) NeedAdmin(what string) error {
	if n.Actor().Admin {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s", what).WithDetail("Only an admin may do that.")
}

// NameLocation is what NeedAdmin is told wherever a user writes a path or URL.
const NameLocation = "name a location"

// ResolveLocation is Locations.Resolve for a location that the user wrote.
func (n *Names) ResolveLocation(text string) (string, error) {
	if err := n.NeedAdmin(NameLocation); err != nil {
		return "", err
	}
	return n.Locations.Resolve(text)
}

// Owner returns the owner of what the statement creates. A trusted login that is no role stands for the admins.
func (n *Names) Owner() string {
	if state := n.Txn.Catalog(); n.Trusted && state.HasRoles() && state.Role(n.User()) == nil {
		return ""
	}
	return n.User()
}

// AuthorizeChange fails unless the user may make a change to the catalog.
func (n *Names) AuthorizeChange(change catalog.Change) error {
	state := n.Txn.Catalog()
	need := func(id catalog.ID, p catalog.Privileges) error {
		if o := state.Get(id); o != nil {
			return n.Authorize(o, p)
		}
		return n.NeedAdmin("create a catalog")
	}
	switch c := change.(type) {
	case catalog.Create:
		if owner := c.Object.Owner; owner != "" && owner != n.Owner() && !n.Actor().IsMember(owner) {
			return sqlerr.New(sqlerr.InsufficientPrivilege, "must be member of role %q", owner)
		}
		if c.Object.Kind == catalog.KindCatalog && n.Actor().CreateDB {
			return nil
		}
		return need(c.Object.Parent, catalog.MayCreate|catalog.MayUse)
	case catalog.Alter:
		if c.Owner != nil && !n.Actor().IsMember(*c.Owner) {
			return sqlerr.New(sqlerr.InsufficientPrivilege, "must be member of role %q", *c.Owner)
		}
		if o := state.Get(c.ID); c.Owner != nil && o != nil && (o.View != nil || o.Derived != nil || o.Routine != nil) && !n.Actor().StandsFor(*c.Owner) {
			return n.NeedAdmin("give a " + o.Noun() + " to an admin") // it would read as one
		}
		return need(c.ID, catalog.Owns)
	case catalog.Rename:
		if err := need(c.ID, catalog.Owns); err != nil {
			return err
		}
		return need(c.Parent, catalog.MayCreate|catalog.MayUse)
	case catalog.SetSecurity:
		return need(c.Table, catalog.Owns)
	case catalog.SetRetention:
		return need(c.ID, catalog.Owns)
	case catalog.Undrop:
		if d := state.Dropped(c.ID); d != nil && !n.MayUndrop(d) {
			return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of table %s", d.Object.Name)
		}
		return need(c.Parent, catalog.MayCreate|catalog.MayUse)
	case catalog.SetToken:
		// Not under SET ROLE, since the token would outlast the membership.
		if c.Role == n.User() && state.HasRole(c.Role, n.RoleID) && (n.As == nil || n.As.RoleID == "" || state.Actor(n.As.User).Admin) {
			return nil
		}
		return n.NeedAdmin("manage another user's tokens")
	case catalog.Relocate:
		return n.NeedAdmin(NameLocation)
	case catalog.Grant:
		if o := state.Get(c.ID); o != nil && c.Grantor != "" && c.Privileges&^n.Actor().MayGrant(o, c.Column) == 0 {
			return need(c.ID, 0)
		}
		return need(c.ID, catalog.Owns)
	case catalog.SetDefaultGrant:
		if n.Actor().StandsFor(c.Creator) {
			return nil
		}
		return sqlerr.New(sqlerr.InsufficientPrivilege, "must be member of role %q", c.Creator)
	case catalog.SetDefault:
		if c.Role == "" && c.Catalog != catalog.Root {
			return need(c.Catalog, catalog.Owns)
		}
		if c.Role == n.User() && state.HasRole(c.Role, n.RoleID) {
			return nil
		}
	case catalog.AlterRole:
		if c.Name == n.User() && state.HasRole(c.Name, n.RoleID) && c.Login == nil && c.Admin == nil && c.CreateDB == nil && c.BypassRLS == nil && c.ValidUntil == nil && c.Join == nil && c.Leave == nil {
			return nil // one's own password
		}
	}
	return n.NeedAdmin("manage roles")
}
