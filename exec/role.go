package exec

import (
	"context"
	"strings"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Login implements run.Session.
func (c *conn) Login() resolve.Login {
	if c.definer != nil {
		return *c.definer
	}
	return c.loginAs(c.settings.CurrentUser())
}

// loginAs returns the login for the user who logged in, or for a role that the session has taken on.
func (c *conn) loginAs(user string) resolve.Login {
	if user == c.user {
		return c.login
	}
	return resolve.Login{RoleID: c.assumed[user], As: &resolve.Original{User: c.user, RoleID: c.login.RoleID}}
}

// assume runs SET ROLE or SET SESSION AUTHORIZATION. The first takes membership, and the second a login as an admin.
func (c *conn) assume(ctx context.Context, ex *run.Execution, setting *settings.Setting, stmt *ast.Set) error {
	if c.definer != nil {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "cannot set parameter %q within security-definer function", setting.Name)
	} else if len(stmt.Values) > 1 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", setting.Name)
	}
	base, name := c.settings.Get(settings.User), settings.NoRole
	if setting == settings.User {
		base, name = c.user, c.user
	}
	if stmt.Values != nil {
		name = stmt.Values[0]
	}
	state, err := c.db.manager.Catalog.Latest(ctx)
	if err != nil {
		return err
	} else if c.tx.HasRead() {
		state = ex.Txn.Catalog()
	}
	login, role := c.loginAs(base), state.Role(name)
	actor := state.Actor(base)
	switch {
	case name == base, name == settings.NoRole && setting == settings.Role:
	case role == nil:
		return sqlerr.New(sqlerr.InvalidParameterValue, "role %q does not exist", name)
	case login.Trusted || state.HasRole(base, login.RoleID) && (actor.Admin || setting == settings.Role && actor.IsMember(name)):
		c.assumed[name] = role.ID
	default:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set %s %q", strings.ReplaceAll(setting.Name, "_", " "), name)
	}
	next := c.settings.With(settings.Role, settings.NoRole, stmt.Local).With(setting, name, stmt.Local)
	user := next.CurrentUser()
	c.settings = next.With(settings.IsAdmin, settings.OnOff(c.loginAs(user).Trusted || state.Actor(user).Admin), stmt.Local)
	return nil
}

// resetAll is RESET ALL, which leaves the session its role.
func (c *conn) resetAll() {
	next := c.settings.ResetAll()
	for _, kept := range []*settings.Setting{settings.User, settings.Role, settings.IsAdmin} {
		next = next.With(kept, c.settings.Outlasting(kept), false).With(kept, c.settings.Get(kept), true)
	}
	c.settings = next
}
