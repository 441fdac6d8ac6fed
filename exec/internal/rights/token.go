package rights

import (
	"context"
	"errors"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const usualTokenLife, longestTokenYears = 90 * 24 * time.Hour, 10

// TokenColumns returns the columns of CreateToken.
func TokenColumns() []*plan.Column {
	return []*plan.Column{run.Col("token", types.Text), run.Col("expires", types.TimestampTZ)}
}

// CreateToken runs CREATE TOKEN. Its result is the only copy of the secret.
func CreateToken(_ context.Context, ex *run.Execution, stmt *ast.CreateToken) (*run.Result, error) {
	if len(stmt.Name.Name) > maxRoleName {
		return nil, sqlerr.New(sqlerr.NameTooLong, "the name of a token may have at most %d bytes", maxRoleName).At(stmt.Name.Position())
	}
	role, err := tokenOwner(ex, stmt.Role)
	if err != nil {
		return nil, err
	}
	secret, hash := catalog.NewSecret()
	token := catalog.Token{Name: stmt.Name.Name, Hash: hash, Created: time.Now().UTC()}
	if token.Expires, err = expiry(ex, stmt, token.Created); err != nil {
		return nil, err
	}
	if !token.Expires.After(token.Created) || token.Expires.After(token.Created.AddDate(longestTokenYears, 0, 0)) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a token must expire in the future, and within %d years", longestTokenYears)
	}
	if err := ex.ChangeCatalog(catalog.SetToken{Role: role.Name, RoleID: role.ID, Token: token}); err != nil {
		return nil, err
	}
	if !role.IsEnabled() {
		ex.Warn("role %q may not log in, and until it may its tokens are refused", role.Name)
	}
	return run.NewResult(TokenColumns()...).Add(types.TextValue(secret), run.Instant(token.Expires)), nil
}

func expiry(ex *run.Execution, stmt *ast.CreateToken, now time.Time) (time.Time, error) {
	switch {
	case stmt.ValidUntil != nil:
		v, err := types.Parse(*stmt.ValidUntil, types.Of(types.TimestampTZ), ex.Settings.Zone())
		return time.UnixMicro(v.Int).UTC(), err
	case stmt.ValidFor != nil:
		v, err := types.Parse(*stmt.ValidFor, types.Of(types.Interval), ex.Settings.Zone())
		return time.UnixMicro(now.AddDate(0, int(v.Months), int(v.Days)).UnixMicro() + v.Int).UTC(), err
	}
	return now.Add(usualTokenLife), nil
}

func tokenOwner(ex *run.Execution, name ast.Ident) (*catalog.Role, error) {
	state := ex.Txn.Catalog()
	if !state.HasRoles() {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a token belongs to a user, and the warehouse has none").
			WithHint("Until it has, the REST API takes any token or none.")
	}
	if role := state.Role(nameOf(ex, name)); role != nil {
		return role, nil
	}
	return nil, noRole(nameOf(ex, name))
}

// DropToken runs DROP TOKEN.
func DropToken(_ context.Context, ex *run.Execution, stmt *ast.DropToken) error {
	role, err := tokenOwner(ex, stmt.Role)
	if err != nil {
		return err
	}
	err = ex.ChangeCatalog(catalog.SetToken{Role: role.Name, RoleID: role.ID, Token: catalog.Token{Name: stmt.Name.Name}})
	if stmt.IfExists && errors.Is(err, catalog.ErrNotFound) {
		ex.Notice("token %q does not exist, skipping", stmt.Name.Name)
		return nil
	}
	return err
}

// ShowTokens is SHOW TOKENS. It lists those that the user may drop.
func ShowTokens(_ context.Context, ex *run.Execution, stmt *ast.ShowTokens) (*run.Result, error) {
	roles := ex.Txn.Catalog().Roles()
	if stmt.Role != nil {
		role, err := tokenOwner(ex, *stmt.Role)
		if err == nil {
			err = ex.Names.AuthorizeChange(catalog.SetToken{Role: role.Name})
		}
		if err != nil {
			return nil, err
		}
		roles = []*catalog.Role{role}
	}
	result := run.NewResult(run.Col("name", types.Text), run.Col("owner", types.Text), run.Col("created", types.TimestampTZ),
		run.Col("expires", types.TimestampTZ), run.Col("valid", types.Bool))
	for _, role := range roles {
		if ex.Names.AuthorizeChange(catalog.SetToken{Role: role.Name}) != nil {
			continue
		}
		for _, t := range role.Tokens {
			result.Add(types.TextValue(t.Name), types.TextValue(role.Name), run.Instant(t.Created), run.Instant(t.Expires),
				types.BoolValue(role.IsEnabled() && time.Now().Before(t.Expires)))
		}
	}
	return result, nil
}
