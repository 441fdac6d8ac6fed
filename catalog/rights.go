package catalog

import (
	"maps"
	"slices"
	"strings"
)

// Privileges is a set of rights on an object. The values are stored.
type Privileges uint16

// The privileges. The first four, granted on a schema or catalog, hold for all that is in it.
const (
	MaySelect Privileges = 1 << iota
	MayInsert
	MayUpdate
	MayDelete
	MayCreate
	MayUse
	// Owns is not granted: it belongs to the owner of the object or of one that holds it, and brings all the others.
	Owns
	// MayReference lets a foreign key refer to a table.
	MayReference
	MayTrigger

	MayModify = MayInsert | MayUpdate | MayDelete
	OnData    = MaySelect | MayModify
	// OnColumns are those that a column can have.
	OnColumns = MaySelect | MayInsert | MayUpdate | MayReference
	all       = OnData | MayCreate | MayUse | Owns | MayReference | MayTrigger
)

var privilegeNames = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "USAGE", "OWN", "REFERENCES", "TRIGGER"}

// Names returns the privileges as SQL spells them.
func (p Privileges) Names() (names []string) {
	for i, name := range privilegeNames {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (p Privileges) String() string { return strings.Join(p.Names(), ", ") }

// Grantable returns the privileges that can be granted on an object.
func (o *Object) Grantable() Privileges {
	switch o.Kind {
	case KindTable, KindView:
		return OnData | MayReference | MayTrigger
	case KindSequence:
		return MaySelect | MayUpdate | MayUse
	case KindType, KindRoutine:
		return MayUse
	default:
	}
	return OnData | MayCreate | MayUse
}

// startsOpen is true for types, for routines in PostgreSQL's spelling, and for catalogs and the schemas that they come with. As in PostgreSQL, everyone may use those.
func (o *Object) startsOpen() bool {
	return o.Kind == KindType || o.Routine != nil && !o.Routine.Databricks || o.Kind == KindCatalog || o.Kind == KindSchema && o.ID == o.Parent+1
}

// Granted returns what has been granted on the object itself to a role, or to Public.
func (o *Object) Granted(role string) Privileges {
	p := o.plainlyGranted(role)
	for _, e := range o.Entries {
		if e.Role == role && e.Column == "" {
			p |= e.Privileges
		}
	}
	return p
}

func (o *Object) plainlyGranted(role string) Privileges {
	p, set := o.Grants[role]
	if !set && role == Public && o.startsOpen() {
		return MayUse
	}
	return p
}

// Grantees returns, in order, those to whom something has been granted on the object itself.
func (o *Object) Grantees() (names []string) {
	for _, e := range o.AllGrants() {
		if e.Column == "" {
			names = append(names, e.Role)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (o *Object) withGrant(role string, p Privileges) *Object {
	next := *o
	next.Grants = map[string]Privileges{}
	maps.Copy(next.Grants, o.Grants)
	if next.Grants[role] = p; p == 0 && (role != Public || !o.startsOpen()) {
		delete(next.Grants, role)
	}
	return &next
}

// Actor is someone whose rights are judged by one State. Its zero value has none.
type Actor struct {
	Admin, CreateDB, BypassRLS bool
	state                      *State
	// roles are its own, those that it is a member of, and Public.
	roles []string
}

// Actor returns the actor for a role or for Public. One that does not exist has no rights.
func (s *State) Actor(name string) Actor {
	a := Actor{state: s}
	if role := s.roles[name]; role != nil {
		a.Admin, a.CreateDB, a.roles = role.Admin, role.CreateDB, append(s.memberships(name), Public)
		a.BypassRLS = role.BypassRLS
	} else if name == Public {
		a.roles = []string{Public}
	}
	return a
}

// Roles returns the actor's own role and those that it belongs to. Being an admin adds none.
func (a Actor) Roles() []string {
	return slices.DeleteFunc(slices.Clone(a.roles), func(role string) bool { return role == Public })
}

// IsMember reports whether the actor has the rights of a role.
func (a Actor) IsMember(role string) bool {
	return a.Admin || role != Public && slices.Contains(a.roles, role)
}

// StandsFor reports whether the actor may do all that a role may. The members of an admin do not.
func (a Actor) StandsFor(role string) bool {
	return a.Admin || a.IsMember(role) && !a.state.Actor(role).Admin
}

// Holds returns the actor's privileges on an object, whether or not it may use the schema and catalog around it.
func (a Actor) Holds(o *Object) (p Privileges) {
	if a.Admin {
		return all
	}
	for holder := o; holder != nil && a.state != nil; holder = a.state.Get(holder.Parent) {
		if a.IsMember(holder.Owner) {
			return all
		}
		var granted Privileges
		for _, role := range a.roles {
			granted |= holder.Granted(role)
		}
		switch {
		case holder == o:
			p = granted
		case granted&OnData != 0 && o.Kind == KindSchema: // a grant on all the tables of a catalog must reach them
			p |= granted&OnData | MayUse
		default:
			p |= granted & OnData
		}
	}
	return p
}

// Lacks returns the outermost object on which the actor misses something in order to have the given privileges on o,
// and what that is. It returns nil if nothing is missing.
func (a Actor) Lacks(o *Object, need Privileges) (*Object, Privileges) {
	if a.Admin {
		return nil, 0
	}
	if a.state != nil {
		if parent := a.state.Get(o.Parent); parent != nil {
			if outer, missing := a.Lacks(parent, MayUse); outer != nil {
				return outer, missing
			}
		}
	}
	if missing := need &^ a.Holds(o); missing != 0 {
		return o, missing
	}
	return nil, 0
}
