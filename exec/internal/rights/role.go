// Package rights runs the statements that manage roles, owners and grants. Package run enforces them.
package rights

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/internal/password"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// maxRoleName is PostgreSQL's limit, to which clients may cut the name that they log in with.
const maxRoleName = 63

// nameOf resolves CURRENT_USER.
func nameOf(ex *run.Execution, role ast.Ident) string { return cmp.Or(role.Name, ex.Names.User()) }

func namesOf(ex *run.Execution, roles []ast.Ident) (names []string) {
	for _, role := range roles {
		names = append(names, nameOf(ex, role))
	}
	return names
}

var md5Hash = regexp.MustCompile(`^md5[0-9a-f]{32}$`)

// verifierOf returns nil for no change, and the empty text for no password.
func verifierOf(o ast.RoleOptions) (*string, error) {
	switch {
	case o.Password == nil || *o.Password == "":
		return o.Password, nil
	case md5Hash.MatchString(*o.Password):
		return nil, sqlerr.Unsupported("a password hashed with MD5").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	}
	return new(password.Verifier(*o.Password)), nil
}

// validUntil returns nil for no change, and the zero time for no end.
func validUntil(ex *run.Execution, o ast.RoleOptions) (*time.Time, error) {
	if o.ValidUntil == nil {
		return nil, nil
	}
	v, err := types.Parse(*o.ValidUntil, types.Of(types.TimestampTZ), ex.Settings.Zone())
	if v.Int >= time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC).UnixMicro() {
		return &time.Time{}, err
	}
	return new(time.UnixMicro(max(v.Int, 0)).UTC()), err
}

// CreateRole runs CREATE ROLE.
func CreateRole(ctx context.Context, ex *run.Execution, stmt *ast.CreateRole) error {
	if len(stmt.Name.Name) > maxRoleName {
		return sqlerr.New(sqlerr.NameTooLong, "the name of a role may have at most %d bytes", maxRoleName).At(stmt.Name.Position())
	}
	verifier, err := verifierOf(stmt.RoleOptions)
	if err != nil {
		return err
	}
	role := catalog.Role{Name: stmt.Name.Name, ID: rand.Text(), Login: *stmt.Login, Admin: stmt.Admin != nil && *stmt.Admin, MemberOf: namesOf(ex, stmt.InRoles)}
	until, err := validUntil(ex, stmt.RoleOptions)
	if err != nil {
		return err
	}
	role.CreateDB, role.ValidUntil = stmt.CreateDB != nil && *stmt.CreateDB, *cmp.Or(until, &time.Time{})
	role.BypassRLS = stmt.BypassRLS != nil && *stmt.BypassRLS
	if verifier != nil {
		role.Verifier = *verifier
	}
	err = ex.ChangeCatalog(catalog.CreateRole{Role: role})
	if stmt.IfNotExists && errors.Is(err, catalog.ErrExists) {
		ex.Notice("role %q already exists, skipping", role.Name)
		return nil
	} else if err != nil {
		return err
	}
	return GrantRole(ctx, ex, &ast.GrantRole{Roles: []ast.Ident{stmt.Name}, Members: stmt.Members})
}

// AlterRole runs ALTER ROLE.
func AlterRole(_ context.Context, ex *run.Execution, stmt *ast.AlterRole) error {
	verifier, err := verifierOf(stmt.RoleOptions)
	if err != nil {
		return err
	}
	until, err := validUntil(ex, stmt.RoleOptions)
	if err != nil {
		return err
	}
	return ex.ChangeCatalog(catalog.AlterRole{
		Name: nameOf(ex, stmt.Name), Login: stmt.Login, Admin: stmt.Admin, Verifier: verifier, CreateDB: stmt.CreateDB, ValidUntil: until,
		BypassRLS: stmt.BypassRLS,
	})
}

// DropRole runs DROP ROLE.
func DropRole(_ context.Context, ex *run.Execution, stmt *ast.DropRole) error {
	for _, name := range namesOf(ex, stmt.Names) {
		if name == ex.Names.User() && !ex.Names.Trusted {
			return sqlerr.New(sqlerr.ObjectInUse, "current user cannot be dropped")
		}
		err := ex.ChangeCatalog(catalog.DropRole{Name: name})
		if stmt.IfExists && errors.Is(err, catalog.ErrNotFound) {
			ex.Notice("role %q does not exist, skipping", name)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// GrantRole runs GRANT and REVOKE of memberships.
func GrantRole(_ context.Context, ex *run.Execution, stmt *ast.GrantRole) error {
	for _, member := range namesOf(ex, stmt.Members) {
		change := catalog.AlterRole{Name: member, Join: namesOf(ex, stmt.Roles)}
		if stmt.Revoke {
			change.Join, change.Leave = nil, change.Join
		}
		if err := ex.ChangeCatalog(change); err != nil {
			return err
		}
	}
	return nil
}
