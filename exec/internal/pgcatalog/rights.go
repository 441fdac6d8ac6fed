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
	names := []string{bootstrapName, databaseOwnerName, s.ex.Names.User()}
	for _, role := range s.ex.Txn.Catalog().Roles() {
		names = append(names, role.Name)
	}
	for o := range s.ex.Txn.Catalog().Objects() {
		names = append(names, ownerName(s.ex.Txn.Catalog().Whole(o).Owner))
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
	if name == databaseOwnerName {
		return &catalog.Role{Name: name}
	}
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
			case "rolcreatedb", "usecreatedb":
				return flag(s.roleOf(role).Admin || s.roleOf(role).CreateDB)
			case "rolvaliduntil", "valuntil":
				return instant(s.roleOf(role).ValidUntil)
			case "rolsuper", "rolcreaterole", "usesuper":
				return flag(s.roleOf(role).Admin)
			case "rolcanlogin":
				return flag(s.roleOf(role).Login)
			case "rolinherit":
				return flag(true)
			case "rolbypassrls", "usebypassrls":
				return flag(s.roleOf(role).BypassRLS)
			case "rolreplication", "userepl":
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

// withoutPasswords is for the tables in which PostgreSQL has the verifiers. A tool would copy the stars as a password.
func withoutPasswords(roles func(*system) []row) func(*system) []row {
	return func(s *system) []row {
		return each(roles(s), func(r row, name string) cell { return when(name != "rolpassword" && name != "passwd", r(name)) })
	}
}

func groups(s *system) (rows []row) {
	for _, name := range s.roles() {
		if s.roleOf(name).Login {
			continue
		}
		var members []oid
		for _, role := range s.ex.Txn.Catalog().Roles() {
			if slices.Contains(role.MemberOf, name) {
				members = append(members, roleOID(role.Name))
			}
		}
		rows = append(rows, record{"groname": text(name), "grosysid": number(roleOID(name)), "grolist": array(members)}.row)
	}
	return rows
}

// isMember also knows who is the owner of the current database.
func (s *system) isMember(actor catalog.Actor, role string) bool {
	if o := s.ex.Txn.Catalog().Get(s.directory().database); o != nil && role == databaseOwnerName {
		role = o.Owner
	}
	return actor.IsMember(role)
}

func enabledRoles(s *system) (rows []row) {
	for _, name := range s.roles() {
		if s.isMember(s.ex.Names.Actor(), name) {
			rows = append(rows, record{"role_name": text(name)}.row)
		}
	}
	return rows
}

func applicableRoles(s *system) (rows []row) {
	for _, role := range s.ex.Txn.Catalog().Roles() {
		parents := role.MemberOf
		if o := s.ex.Txn.Catalog().Get(s.directory().database); o != nil && o.Owner == role.Name {
			parents = append([]string{databaseOwnerName}, parents...)
		}
		for _, parent := range parents {
			if s.ex.Names.Actor().IsMember(role.Name) {
				rows = append(rows, record{"grantee": text(role.Name), "role_name": text(parent), "is_grantable": yesNo(false)}.row)
			}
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
// The object is nil for one of the system's own. A grant on one of some columns will do too.
func (s *system) holds(args []string, n int, o *catalog.Object, columns ...*column) (cell, error) {
	actor, err := s.asked(args, n)
	if err != nil {
		return null, err
	}
	held, options := catalog.MaySelect|catalog.MayUse, catalog.Privileges(0)
	if actor.Admin || o != nil && s.ex.Txn.IsTemporary(o) {
		held, options = ^catalog.Privileges(0), ^catalog.Privileges(0)
	} else if o != nil {
		held, options = actor.Holds(o), actor.MayGrant(o, "")
		for _, c := range columns {
			held, options = held|actor.HoldsOn(o, c.name), options|actor.MayGrant(o, c.name)
		}
	}
	found := false
	for word := range strings.SplitSeq(args[len(args)-1], ",") {
		name, _, withOption := strings.Cut(strings.TrimSpace(lower(word)), " with ")
		need := rights.Named(name)
		switch name {

		case "temporary", "temp", "execute", "member":
		default:
			if need == 0 {
				return null, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized privilege type: %q", strings.TrimSpace(word))
			}
		}
		found = found || need&^held == 0 && (!withOption || options != 0 && need&^options == 0)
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
		o := s.ex.Txn.Catalog().Get(catalog.ID(id))
		if r := s.relation(id); r != nil {
			o = r.guard()
		}
		answer, err := s.holds(args, 3, o)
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
	return flag(actor.Admin || s.isMember(actor, s.roleName(id)) && !strings.Contains(lower(args[len(args)-1]), " with ")), err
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
	return s.holds(args, 4, c.of.object, c)
}

func anyColumnPrivilege(s *system, args []string) (cell, error) {
	id, err := s.subject(regClass, false, args)
	if r := s.directory().byOID[id]; err == nil && r != nil && r.object != nil && r.object.HasColumnGrants() {
		return s.holds(args, 3, r.object, r.outline()...)
	}
	return privilege(regClass, false)(s, args)
}

// visibleOnly makes a view of information_schema leave out, as in PostgreSQL, sequences, materialized views and the tables on
// which the user has no rights.
func visibleOnly(rows func(*relation) []row) func(*relation) []row {
	return func(r *relation) []row {
		if r.sequence != nil || r.kind == "m" || r.kind == "c" || r.object != nil && !r.s.ex.Names.Sees(r.object) {
			return nil
		}
		return rows(r)
	}
}
