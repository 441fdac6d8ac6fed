package ast

// RoleOptions are what CREATE ROLE and ALTER ROLE say. What they leave out is nil.
type RoleOptions struct {
	Login, Admin, CreateDB, BypassRLS *bool
	ValidUntil                        *string
	// Password is empty for PASSWORD NULL.
	Password *string
}

// CreateRole is CREATE ROLE, USER or GROUP.
type CreateRole struct {
	RoleOptions
	Name        Ident
	IfNotExists bool
	InRoles     []Ident
	Members     []Ident
}

// AlterRole is ALTER ROLE or USER. Here and below, a role without a Name is CURRENT_USER.
type AlterRole struct {
	RoleOptions
	Name Ident
}

// DropRole is DROP ROLE, USER or GROUP.
type DropRole struct {
	Names    []Ident
	IfExists bool
}

// GrantRole is GRANT or REVOKE of memberships.
type GrantRole struct {
	Revoke         bool
	Roles, Members []Ident
	// Altering tells that it was written as ALTER GROUP.
	Altering bool
}

// Grant is GRANT or REVOKE of privileges.
type Grant struct {
	Revoke bool
	// Option is WITH GRANT OPTION, or GRANT OPTION FOR.
	Option, Cascade bool
	Privileges      []Privilege
	Kind            ObjectKind
	// InSchemas makes Objects the schemas of ON ALL TABLES IN SCHEMA and its kin.
	InSchemas bool
	Objects   []Name
	// Routines takes the place of Objects for functions and procedures.
	Routines []RoutineName
	Roles    []Ident
}

// Privilege is one that GRANT or REVOKE names: in lower case, with a blank between words, or "all".
type Privilege struct {
	Ident
	Columns []Ident
}

// DefaultGrant is ALTER DEFAULT PRIVILEGES. The Objects of its Grant are the schemas that it is for, if not all.
type DefaultGrant struct {
	Grant
	Creators []Ident
}

func (*DefaultGrant) statement() {}

// SetOwner is ALTER ... OWNER TO.
type SetOwner struct {
	Kind     ObjectKind
	Name     Name
	IfExists bool
	Owner    Ident
}

// ShowGrants is SHOW GRANTS, of one role or of all, on one object or on all.
type ShowGrants struct {
	Role *Ident
	Kind ObjectKind
	On   Name
}

// ShowRoles is SHOW ROLES, or SHOW USERS for those that may log in.
type ShowRoles struct{ UsersOnly bool }

func (*CreateRole) statement() {}
func (*AlterRole) statement()  {}
func (*DropRole) statement()   {}
func (*GrantRole) statement()  {}
func (*Grant) statement()      {}
func (*SetOwner) statement()   {}
func (*ShowGrants) statement() {}
func (*ShowRoles) statement()  {}

func (*ShowGrants) report() {}
func (*ShowRoles) report()  {}

// DropOwned is DROP OWNED.
type DropOwned struct {
	Roles   []Ident
	Cascade bool
}

// ReassignOwned is REASSIGN OWNED.
type ReassignOwned struct {
	Roles []Ident
	To    Ident
}

func (*DropOwned) statement()     {}
func (*ReassignOwned) statement() {}
