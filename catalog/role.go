package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Public stands for every role in a grant.
const Public = "public"

// KindRole is the Error.Object of an error about a role. Roles are not Objects.
const KindRole Kind = "role"

// Role is a user, or a group of them. Its name is matched exactly. Roles that come from a State must not be changed.
type Role struct {
	Name string `json:"name"`
	// ID tells the role from those that had its name before. It is random, or for an old role empty.
	ID    string `json:"id,omitempty"`
	Login bool   `json:"login,omitempty"`
	// Admin may do anything. Members of the role do not inherit it.
	Admin bool `json:"admin,omitempty"`
	// Verifier checks the password, in PostgreSQL's form for SCRAM-SHA-256. Without one the role cannot log in.
	Verifier string   `json:"verifier,omitempty"`
	MemberOf []string `json:"memberOf,omitempty"`
	// CreateDB may create catalogs. Members of the role do not inherit it.
	CreateDB bool `json:"createDB,omitempty"`
	// BypassRLS is exempt from policies. Members of the role do not inherit it.
	BypassRLS bool `json:"bypassRLS,omitempty"`
	// ValidUntil, unless zero, is when the password stops to count.
	ValidUntil time.Time `json:"validUntil,omitzero"`
	// Tokens is changed by SetToken.
	Tokens []Token `json:"tokens,omitempty"`
}

// MayLogIn reports whether the role's password lets it in just now.
func (r *Role) MayLogIn() bool { return r.IsEnabled() && r.Verifier != "" }

// IsEnabled reports whether the role may log in just now, given a password or a token.
func (r *Role) IsEnabled() bool {
	return r != nil && r.Login && (r.ValidUntil.IsZero() || time.Now().Before(r.ValidUntil))
}

func (r *Role) needsLastFormat() bool {
	return r.CreateDB || r.BypassRLS || !r.ValidUntil.IsZero() || len(r.Tokens) > 0
}

// CreateRole adds a role.
type CreateRole struct {
	Role Role `json:"role"`
}

// AlterRole replaces those parts of a role that are not nil, and changes what it is a member of.
type AlterRole struct {
	Name       string     `json:"name"`
	Login      *bool      `json:"login,omitempty"`
	Admin      *bool      `json:"admin,omitempty"`
	Verifier   *string    `json:"verifier,omitempty"`
	Join       []string   `json:"join,omitempty"`
	Leave      []string   `json:"leave,omitempty"`
	CreateDB   *bool      `json:"createDB,omitempty"`
	BypassRLS  *bool      `json:"bypassRLS,omitempty"`
	ValidUntil *time.Time `json:"validUntil,omitempty"`
	// ID, if set, is the one that the role must have.
	ID *string `json:"-"`
}

// DropRole removes a role that owns nothing, with its grants and memberships.
type DropRole struct {
	Name string `json:"name"`
}

// Role returns the role of a name, or nil.
func (s *State) Role(name string) *Role { return s.roles[name] }

// HasRole reports whether a name is still that of the role with an ID.
func (s *State) HasRole(name, id string) bool { return s.roles[name] != nil && s.roles[name].ID == id }

// HasRoles is false until the first admin is created, and true from then on.
func (s *State) HasRoles() bool { return len(s.roles) > 0 }

// Roles returns all roles in the order of their names.
func (s *State) Roles() []*Role {
	return slices.SortedFunc(maps.Values(s.roles), func(a, b *Role) int { return strings.Compare(a.Name, b.Name) })
}

// memberships returns a role and those that it belongs to, directly or not.
func (s *State) memberships(name string) []string {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		if role := s.roles[names[i]]; role != nil {
			for _, parent := range role.MemberOf {
				if !slices.Contains(names, parent) {
					names = append(names, parent)
				}
			}
		}
	}
	return names
}

func (s *State) checkRoles(names ...string) error {
	for _, name := range names {
		if s.roles[name] == nil {
			return newError(ErrNotFound, KindRole, "role %q does not exist", name)
		}
	}
	return nil
}

// putRole stores a role, or with nil removes it. Without any role a server trusts every login, so an admin must remain.
func (s *State) putRole(name string, role *Role) error {
	roles := map[string]*Role{}
	maps.Copy(roles, s.roles)
	if roles[name] = role; role == nil {
		delete(roles, name)
	}
	for _, r := range roles {
		if r.Admin && r.Login && r.Verifier != "" && r.ValidUntil.IsZero() {
			s.roles = roles
			return nil
		}
	}
	return newError(ErrNoAdmin, KindRole, "there would be no admin who can log in with a password that does not expire")
}

func (c CreateRole) apply(s *State) error {
	switch name := c.Role.Name; {
	case name == "" || !utf8.ValidString(name) || strings.EqualFold(name, Public) || strings.HasPrefix(name, "pg_"):
		return newError(ErrInvalid, KindRole, "role name %q is reserved", name)
	case s.roles[name] != nil:
		return newError(ErrExists, KindRole, "role %q already exists", name)
	}
	if err := s.checkRoles(c.Role.MemberOf...); err != nil {
		return err
	}
	return s.putRole(c.Role.Name, &c.Role)
}

func (c AlterRole) apply(s *State) error {
	if err := s.checkRoles(slices.Concat([]string{c.Name}, c.Join, c.Leave)...); err != nil {
		return err
	}
	role := *s.roles[c.Name]
	if c.ID != nil && *c.ID != role.ID {
		return newError(ErrNotFound, KindRole, "role %q was dropped", c.Name)
	}
	if c.Login != nil {
		role.Login = *c.Login
	}
	if c.Admin != nil {
		role.Admin = *c.Admin
	}
	if c.Verifier != nil {
		role.Verifier = *c.Verifier
	}
	role.CreateDB, role.ValidUntil = *cmp.Or(c.CreateDB, &role.CreateDB), *cmp.Or(c.ValidUntil, &role.ValidUntil)
	role.BypassRLS = *cmp.Or(c.BypassRLS, &role.BypassRLS)
	for _, parent := range c.Join {
		if slices.Contains(s.memberships(parent), c.Name) {
			return newError(ErrInvalid, KindRole, "role %q cannot be a member of role %q, which is a member of it", c.Name, parent)
		}
	}
	role.MemberOf = slices.Compact(slices.Sorted(slices.Values(slices.Concat(role.MemberOf, c.Join))))
	role.MemberOf = slices.DeleteFunc(role.MemberOf, func(parent string) bool { return slices.Contains(c.Leave, parent) })
	return s.putRole(c.Name, &role)
}

func (c DropRole) apply(s *State) error {
	if err := s.checkRoles(c.Name); err != nil {
		return err
	}
	for _, o := range slices.Collect(s.Objects()) {
		if o.Owner == c.Name {
			return newError(ErrOwns, KindRole, "role %q cannot be dropped because it owns %s %q", c.Name, o.Kind, s.fullName(o))
		}
		if i := slices.IndexFunc(o.Jobs, func(j Job) bool { return j.Owner == c.Name }); i >= 0 {
			return newError(ErrOwns, KindJob, "role %q cannot be dropped because it owns job %d of catalog %q", c.Name, o.Jobs[i].ID, o.Name)
		}
		if slices.Contains(o.Security.roles(), c.Name) {
			return newError(ErrOwns, KindRole, "role %q cannot be dropped because the row security of table %q depends on it", c.Name, s.fullName(o))
		}
		if without := s.withoutRole(o, c.Name); without != o {
			s.put(without)
		}
	}
	for _, member := range s.Roles() {
		if slices.Contains(member.MemberOf, c.Name) {
			if err := (AlterRole{Name: member.Name, Leave: []string{c.Name}}).apply(s); err != nil {
				return err
			}
		}
	}
	s.dropDefaults(func(d Default) bool { return d.Role == c.Name })
	s.forgetInDropped(c.Name)
	return s.putRole(c.Name, nil)
}
