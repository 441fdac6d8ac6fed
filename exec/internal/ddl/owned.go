package ddl

import (
	"cmp"
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// actedFor returns the names of some roles, for each of which the user must be able to act.
func actedFor(ex *run.Execution, roles ...ast.Ident) (names []string, _ error) {
	for _, role := range roles {
		name := cmp.Or(role.Name, ex.Names.User())
		if ex.Txn.Catalog().Role(name) == nil {
			return nil, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name)
		} else if !ex.Names.Actor().StandsFor(name) {
			return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to act on the objects of role %q", name)
		}
		names = append(names, name)
	}
	return names, nil
}

// inReach returns all catalogs, and what is in the current one. What an object holds comes before it.
func inReach(ex *run.Execution) ([]*catalog.Object, error) {
	current, err := ex.Names.FindCatalog(nil)
	if err != nil {
		return nil, err
	}
	state := ex.Txn.Catalog()
	objects := slices.DeleteFunc(slices.Clone(state.Tree(current.ID)), func(o *catalog.Object) bool {
		return o.ID == current.ID || state.IsPart(o) || ex.Txn.IsTemporary(o)
	})
	slices.SortStableFunc(objects, func(a, b *catalog.Object) int { return len(state.Path(b.ID)) - len(state.Path(a.ID)) })
	return append(objects, state.Children(catalog.Root)...), nil
}

// goesWithTable reports whether an object is a sequence that has the owner of a table, and is dropped with that.
func goesWithTable(o *catalog.Object) bool {
	return o.Sequence != nil && o.Sequence.Table != catalog.Root
}

// ReassignOwned runs REASSIGN OWNED.
func ReassignOwned(_ context.Context, ex *run.Execution, stmt *ast.ReassignOwned) error {
	roles, err := actedFor(ex, append([]ast.Ident{stmt.To}, stmt.Roles...)...)
	if err != nil {
		return err
	}
	objects, err := inReach(ex)
	for _, o := range objects {
		if err == nil && slices.Contains(roles[1:], o.Owner) && !goesWithTable(o) {
			err = ex.ChangeCatalog(catalog.Alter{ID: o.ID, Owner: &roles[0]})
		}
	}
	return err
}

// DropOwned runs DROP OWNED. As in PostgreSQL it leaves catalogs, and their first schemas, which go with them.
func DropOwned(ctx context.Context, ex *run.Execution, stmt *ast.DropOwned) error {
	roles, err := actedFor(ex, stmt.Roles...)
	if err != nil {
		return err
	}
	owned, err := lockOwned(ctx, ex, roles)
	if err != nil {
		return err
	}
	// Each table is retained once, though its schema may be among them too.
	outermost := slices.DeleteFunc(slices.Clone(owned), func(o *catalog.Object) bool { return slices.Contains(owned, ex.Txn.Catalog().Get(o.Parent)) })
	if err := release(ctx, ex, outermost, false); err != nil {
		return err
	}
	if err := drop(ctx, ex, stmt.Cascade, owned...); err != nil {
		return err
	}
	left, err := inReach(ex)
	for _, o := range left {
		err = cmp.Or(err, revokeAll(ex, o, roles))
	}
	return err
}

// lockOwned returns what DROP OWNED takes, once no transaction is changing a table in it.
func lockOwned(ctx context.Context, ex *run.Execution, roles []string) ([]*catalog.Object, error) {
	for locked := map[catalog.ID]bool{}; ; {
		objects, err := inReach(ex)
		objects = slices.DeleteFunc(objects, func(o *catalog.Object) bool {
			isFirst := o.Kind == catalog.KindSchema && o.ID == o.Parent+1 && o.Owner == ex.Txn.Catalog().Get(o.Parent).Owner
			return !slices.Contains(roles, o.Owner) || o.Kind == catalog.KindCatalog || isFirst || goesWithTable(o)
		})
		before := len(locked)
		for _, o := range objects {
			if err == nil && !locked[o.ID] {
				locked[o.ID], err = true, lockWithin(ctx, ex, o)
			}
		}
		if err != nil || len(locked) == before {
			return objects, err
		}
		if err := ex.Txn.CatchUp(ctx); err != nil {
			return nil, err
		}
	}
}

// revokeAll takes from some roles all that they have been granted on an object, and their default privileges there.
func revokeAll(ex *run.Execution, o *catalog.Object, roles []string) (err error) {
	for _, e := range o.AllGrants() {
		if slices.Contains(roles, e.Role) {
			err = cmp.Or(err, ex.Txn.ChangeCatalog(catalog.Grant{
				ID: o.ID, Role: e.Role, Privileges: e.Privileges, Grantor: e.Grantor, Column: e.Column, Revoke: true, Cascade: true,
			}))
		}
	}
	for _, d := range o.DefaultGrants {
		if slices.Contains(roles, d.Role) || slices.Contains(roles, d.Creator) && d.Role != catalog.Public {
			d.Options = 0
			err = cmp.Or(err, ex.Txn.ChangeCatalog(catalog.SetDefaultGrant{ID: o.ID, DefaultGrant: d, Revoke: true}))
		}
	}
	return err
}
