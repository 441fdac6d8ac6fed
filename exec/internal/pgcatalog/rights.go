package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/rights"
	"deltad/exec/internal/settings"
	"deltad/internal/sqlerr"
)

// roles lists those of the catalog, and whoever else owns something or is connected.
func (s *system) roles() []string {
	if s.roleNames != nil {
		return s.roleNames
	}
	names := []string{bootstrapName, s.ex.Names.User()}
	for _, role := range s.ex.Txn.Catalog().Roles() {
		names = append(names, role.Name)
	}
	for o := range s.ex.Txn.Catalog().Objects() {
		names = append(names, ownerName(o.Owner))
	}
	if !s.ex.Txn.Catalog().HasRoles() {
		for _, other := range s.session.all.list() {
			names = append(names, other.settings.Get(settings.User))
		}
	}
	slices.Sort(names)
	s.roleNames = slices.Compact(names)
	return s.roleNames
}

// roleOf takes a name that is no role for one from the time when every login was an admin.
func (s *system) roleOf(name string) *catalog.Role {
	state := s.ex.Txn.Catalog()
	return cmp.Or(state.Role(name), &catalog.Role{Name: name, Admin: true, Login: !state.HasRoles()})
}

func roleRows(usersOnly bool) func(*system) []row {
	return func(s *system) []row {
		names := slices.DeleteFunc(slices.Clone(s.roles()), func(name string) bool { return usersOnly && !s.roleOf(name).Login })
		return each(names, func(role, name string) cell {
			switch name {
			case "oid", "usesysid":
				return number(roleOID(role))
			case "rolname", "usename":
				return text(role)
			case "rolsuper", "rolcreaterole", "rolcreatedb", "usesuper", "usecreatedb":
				return flag(s.roleOf(role).Admin)
			case "rolcanlogin":
				return flag(s.roleOf(role).Login)
			case "rolinherit":
				return flag(true)
			case "rolreplication", "rolbypassrls", "userepl", "usebypassrls":
				return flag(false)
			case "rolconfig", "useconfig":
				return s.defaultsFor(role, catalog.Root)
			case "rolconnlimit":
				return number(-1)
			case "rolpassword", "passwd":
				return text("********")
			}
			return null
		})
	}
}

func memberships(s *system) (rows []row) {
	for _, role := range s.ex.Txn.Catalog().Roles() {
		for _, parent := range role.MemberOf {
			rows = append(rows, record{"roleid": number(roleOID(parent)), "member": number(roleOID(role.Name)), "grantor": number(bootstrapRole)}.row)
		}
	}
	return rows
}

// accessList spells the grants on an object as PostgreSQL's aclitem does. It is NULL if there have been none.
func accessList(o *catalog.Object) cell {
	if o == nil || len(o.Grants) == 0 {
		return null
	}
	owner := quote(ownerName(o.Owner))
	item := func(role string, p catalog.Privileges) string {
		letters := []byte{}
		for _, l := range []struct {
			letter byte
			of     catalog.Privileges
		}{{'a', catalog.MayInsert}, {'r', catalog.MaySelect}, {'w', catalog.MayUpdate}, {'d', catalog.MayDelete}, {'U', catalog.MayUse}, {'C', catalog.MayCreate}} {
			if p&l.of != 0 {
				letters = append(letters, l.letter)
			}
		}
		return role + "=" + string(letters) + "/" + owner
	}
	items := []string{item(owner, o.Grantable())}
	for _, role := range o.Grantees() {
		items = append(items, item(either(role == catalog.Public, "", quote(role)).text, o.Granted(role)))
	}
	return array(items)
}

// tablePrivileges shows the owner's rights and the grants that reach a table, as far as they concern the user.
func tablePrivileges(r *relation) (rows []row) {
	state, viewer := r.s.ex.Txn.Catalog(), r.s.ex.Names.Actor()
	add := func(role string, names ...string) {
		if r.object != nil && role != catalog.Public && !viewer.IsMember(role) && viewer.Holds(r.object)&catalog.Owns == 0 {
			return
		}
		for _, name := range names {
			rows = append(rows, placed(r, record{
				"grantor": text(r.owner()), "grantee": either(role == catalog.Public, "PUBLIC", role), "privilege_type": text(name),
				"is_grantable": yesNo(role == r.owner()), "with_hierarchy": yesNo(name == "SELECT"),
			}))
		}
	}
	add(r.owner(), "INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER")
	granted := map[string]catalog.Privileges{r.owner(): catalog.OnData}
	for o := r.object; o != nil; o = state.Get(o.Parent) {
		for _, role := range o.Grantees() {
			add(role, (o.Granted(role) & catalog.OnData &^ granted[role]).Names()...)
			granted[role] |= o.Granted(role)
		}
	}
	return rows
}

// asked returns the user that a privilege function names in its first argument, if it has n, and else the session's.
func (s *system) asked(args []string, n int) (catalog.Actor, error) {
	if len(args) < n {
		return s.ex.Names.Actor(), nil
	}
	name := args[0]
	if !slices.Contains(s.roles(), name) && name != catalog.Public {
		if name = s.roleName(oidOf(name)); name == "" && oidOf(args[0]) == 0 && s.ex.Txn.Catalog().HasRoles() {
			return catalog.Actor{}, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", args[0])
		}
	}
	if state := s.ex.Txn.Catalog(); state.Role(name) != nil || state.HasRoles() && (name == catalog.Public || name == "") {
		return state.Actor(name), nil
	}
	return catalog.Actor{Admin: true}, nil
}

// holds answers a privilege function of at most n arguments, the last of which lists privileges of which any will do.
// The object is nil for one of the system's own.
func (s *system) holds(args []string, n int, o *catalog.Object) (cell, error) {
	actor, err := s.asked(args, n)
	if err != nil {
		return null, err
	}
	held := catalog.MaySelect | catalog.MayUse
	if actor.Admin || o != nil && s.ex.Txn.IsTemporary(o) {
		held = ^catalog.Privileges(0)
	} else if o != nil {
		held = actor.Holds(o)
	}
	found := false
	for word := range strings.SplitSeq(args[len(args)-1], ",") {
		name, _, withOption := strings.Cut(strings.TrimSpace(lower(word)), " with ")
		need := rights.Named(name)
		switch name {
		case "references", "trigger":
			need = catalog.Owns
		case "temporary", "temp", "execute", "member":
		default:
			if need == 0 {
				return null, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized privilege type: %q", strings.TrimSpace(word))
			}
		}
		if withOption {
			need = catalog.Owns
		}
		found = found || need&^held == 0
	}
	return flag(found), nil
}

// privilege answers for an object that exists. With bare, a name is given as it is and not as SQL spells it.
func privilege(t regType, bare bool) function {
	return func(s *system, args []string) (cell, error) {
		id, err := s.subject(t, bare, args)
		if err != nil {
			return null, err
		}
		answer, err := s.holds(args, 3, s.ex.Txn.Catalog().Get(catalog.ID(id)))
		return when(t.name(s, id) != "", answer), err
	}
}

func (s *system) subject(t regType, bare bool, args []string) (oid, error) {
	object := args[len(args)-2]
	if bare && oidOf(object) == 0 && !strings.HasPrefix(object, `"`) {
		object = quote(object)
	}
	return t.resolve(s, object)
}

func hasRole(s *system, args []string) (cell, error) {
	id, err := s.subject(regRole, true, args)
	if err != nil || s.roleName(id) == "" {
		return null, err
	}
	actor, err := s.asked(args, 3)
	if err == nil {
		_, err = s.holds(args, 3, nil) // for a word that is no privilege
	}
	return flag(actor.Admin || actor.IsMember(s.roleName(id)) && !strings.Contains(lower(args[len(args)-1]), " with ")), err
}

func databasePrivilege(s *system, args []string) (cell, error) {
	o, err := s.database(args[len(args)-2])
	if o == nil {
		return null, err
	}
	return s.holds(args, 3, o)
}

func columnPrivilege(s *system, args []string) (cell, error) {
	c, err := s.column(args[len(args)-3], args[len(args)-2])
	if c == nil {
		return null, err
	}
	return s.holds(args, 4, c.of.object)
}

// visibleOnly makes a view of information_schema leave out, as in PostgreSQL, the tables on which the user has no rights.
func visibleOnly(rows func(*relation) []row) func(*relation) []row {
	return func(r *relation) []row {
		if r.object != nil && !r.s.ex.Names.Sees(r.object) {
			return nil
		}
		return rows(r)
	}
}
