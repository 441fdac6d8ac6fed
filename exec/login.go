package exec

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"

	"deltad/catalog"
	"deltad/internal/password"
	"deltad/internal/session"
	"deltad/internal/sqlerr"
)

// Credentials tells how a user must prove who they are.
func (db *Database) Credentials(ctx context.Context, user string) (session.Credentials, error) {
	state, err := db.manager.Catalog.Latest(ctx)
	if err != nil {
		return session.Credentials{}, classify(ctx, err)
	}
	roles := state.Roles()
	i := slices.IndexFunc(roles, func(r *catalog.Role) bool { return r.Admin && r.Verifier != "" })
	if i < 0 {
		return session.Credentials{Trusted: !state.HasRoles()}, nil
	}
	c := session.Credentials{Verifier: password.Decoy(roles[i].Verifier, user)}
	if role := state.Role(user); role.MayLogIn() {
		c.Verifier, c.Admin = role.Verifier, role.Admin
	}
	return c, nil
}

// NoteAttempt is told whether a client's password was right, before the client is. It waits if there have been many
// wrong ones. After an error the client must not be told.
func (db *Database) NoteAttempt(ctx context.Context, address, user string, right bool) error {
	err := db.throttle.Await(ctx, address, user, right)
	if err == nil && !right {
		db.metrics.failedLogins.Inc()
	}
	return err
}

// NewWebPID returns an id for a session over HTTP. It is negative, so it is never that of a connection.
func (db *Database) NewWebPID() int32 { return -1 - int32(db.webPIDs.Add(1)%math.MaxInt32) }

// HasUsers reports whether logins need a password.
func (db *Database) HasUsers(ctx context.Context) (bool, error) {
	state, err := db.manager.Catalog.Latest(ctx)
	return err == nil && state.HasRoles(), err
}

// EnsureAdmin creates an admin, unless a role of that name exists. It reports whether it did.
func (db *Database) EnsureAdmin(ctx context.Context, name, secret string) (bool, error) {
	_, err := db.manager.Catalog.Commit(ctx, []catalog.Change{newAdmin(name, secret)})
	if errors.Is(err, catalog.ErrExists) {
		return false, nil
	}
	return err == nil, err
}

func newAdmin(name, secret string) catalog.Change {
	return catalog.CreateRole{Role: catalog.Role{Name: name, ID: rand.Text(), Login: true, Admin: true, Verifier: password.Verifier(secret)}}
}

// admitLogin checks again what Credentials told, since the roles may have changed while the client answered.
func admitLogin(state *catalog.State, login session.Login, database *catalog.Object) error {
	if role := state.Role(login.User); state.HasRoles() && (!role.MayLogIn() || login.Proof != role.Verifier) {
		return session.WrongPassword(login.User)
	}
	if database == nil {
		return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", login.Database)
	}
	if lacking, _ := state.Actor(login.User).Lacks(database, catalog.MayUse); state.HasRoles() && lacking != nil {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for database %q", database.Name).WithDetail("It takes USAGE on the catalog.")
	}
	return nil
}
