package resolve

import (
	"reflect"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/txn"
	"deltad/internal/sqlerr"
)

// Row security is closed by default. A plan that has used a restricted table without its Guard fails to bind, FindTable
// refuses SELECT on one, and MayRead is false for it.

// restriction is what keeps rows or values of a table from one actor. Its zero value keeps none.
type restriction struct {
	*catalog.Security
	// of is the table that has the rules. It is another than the one asked for if they share their folder.
	of catalog.ID
	// byPolicies is set if policies bind the actor, and policies has those that are for it.
	byPolicies bool
	policies   []*catalog.Policy
}

func (r restriction) hidesRows() bool { return r.byPolicies || r.Security != nil && r.Filter != nil }

func (n *Names) restrictionOn(id catalog.ID) restriction {
	o := n.Txn.Catalog().Get(id)
	if o == nil || o.Table == nil || n.Unrestricted {
		return restriction{}
	}
	if !o.Table.Managed {
		for _, other := range n.Txn.Catalog().TablesAt(o.Table.Location) {
			if r := n.ownRestriction(other); other != o && r.Security != nil {
				return r
			}
		}
	}
	return n.ownRestriction(o)
}

func (n *Names) ownRestriction(o *catalog.Object) restriction {
	s := o.Security
	if s == nil {
		return restriction{}
	}
	actor := n.actorFor(o)
	owns := actor.IsMember(o.Owner) || n.Txn.IsTemporary(o)
	r := restriction{Security: s, of: o.ID, byPolicies: s.Enabled && !actor.Admin && !actor.BypassRLS && (s.Forced || !owns)}
	if !r.byPolicies && s.Filter == nil && len(s.Masks) == 0 {
		return restriction{}
	}
	for i, p := range s.Policies {
		if r.byPolicies && (slices.Contains(p.Roles, catalog.Public) || slices.ContainsFunc(p.Roles, actor.IsMember)) {
			r.policies = append(r.policies, &s.Policies[i])
		}
	}
	return r
}

// IsRestricted reports whether policies, a row filter or masks apply to the user on a table.
func (n *Names) IsRestricted(id catalog.ID) bool { return n.restrictionOn(id).Security != nil }

func (n *Names) refusal(r restriction, what string) *sqlerr.Error {
	name := n.Txn.Catalog().Get(r.of).Name
	err := sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s table %s, which has row security", what, name)
	err.Table = name
	return err.WithDetail("That would go around its policies, row filter or masks.")
}

// CheckUnrestricted refuses what takes all the rows of a table. What completes "permission denied to", before the table.
func (n *Names) CheckUnrestricted(ref txn.Ref, what string) error {
	if r := n.restrictionOn(ref.ID); r.Security != nil {
		return n.refusal(r, what)
	}
	return nil
}

// CheckTruncate refuses to remove hidden rows for anyone but the owner.
func (n *Names) CheckTruncate(ref txn.Ref) error {
	if r := n.restrictionOn(ref.ID); r.hidesRows() && n.Authorize(n.Txn.Catalog().Get(r.of), catalog.Owns) != nil {
		return n.refusal(r, "truncate").WithHint("Use DELETE.")
	}
	return nil
}

// AuthorizeReference checks the right to refer to some columns in a foreign key. Its checks and actions would show masked values.
func (n *Names) AuthorizeReference(o *catalog.Object, columns []string) error {
	r := n.restrictionOn(o.ID)
	if r.Security != nil && slices.ContainsFunc(columns, func(c string) bool { return r.MaskOf(c) != nil }) && n.Authorize(o, catalog.Owns) != nil {
		return n.refusal(r, "refer to a masked column of")
	}
	return n.AuthorizeColumns(o, catalog.MayReference, columns)
}

// CheckLoad refuses a load whose rows the policies would have to check, as PostgreSQL does.
func (n *Names) CheckLoad(ref txn.Ref, statement string) error {
	if r := n.restrictionOn(ref.ID); r.byPolicies && n.Settings.WholeRows {
		return n.wouldBeAffected(r)
	} else if r.byPolicies {
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s not supported with row-level security", statement).WithHint("Use INSERT statements instead.")
	}
	return nil
}

// ResolveFiles is Locations.Resolve for files to read as they are. It refuses those of a restricted table.
func (n *Names) ResolveFiles(text string) (string, error) {
	location, err := n.Locations.Resolve(text)
	if err != nil {
		return "", err
	}
	for _, o := range n.Txn.Catalog().TablesNear(location) {
		if s := o.Security; s != nil && (s.Filter != nil || len(s.Masks) > 0) { // policies bind no admin, whose rights this takes
			return "", n.refusal(restriction{of: o.ID}, "read the files of")
		}
	}
	return location, nil
}

func (n *Names) wouldBeAffected(r restriction) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "query would be affected by row-level security policy for table %q", n.Txn.Catalog().Get(r.of).Name)
}

// restrict gives a table that the statement uses its Guard, if it needs one. The plan rests on that either way.
func (r *Resolver) restrict(t *Table, named *catalog.Object) error {
	if named != nil && named.Security == nil && t.Managed { // the look-up of its name shows any change
		return nil
	}
	view, id, found := r.view, t.ID, r.names().restrictionOn(t.ID)
	r.result.facts = append(r.result.facts, func(n *Names) bool { return reflect.DeepEqual(n.in(view).restrictionOn(id), found) })
	switch {
	case found.Security == nil:
		return nil
	case found.of != t.ID:
		return r.root.refusal(found, "use another name for")
	case r.root.Settings.WholeRows && !r.describes():
		return r.root.wouldBeAffected(found)
	}
	t.Guard = &Guard{r: r, table: t, restriction: found}
	return nil
}

func (b *binding) describes() bool { return b.custom != nil && b.custom.Describes }

// checkGuarded fails if a plan would get around a Guard.
func (b *binding) checkGuarded() error {
	for _, read := range b.result.Reads {
		if g := read.Table.Guard; g != nil && !slices.Contains(g.reads, read) {
			return b.root.refusal(g.restriction, "run this statement on")
		}
	}
	for _, t := range b.result.Tables {
		if g := t.Guard; g != nil && !g.heeded {
			return b.root.refusal(g.restriction, "run this statement on")
		}
	}
	return nil
}

// groups returns the user's roles, and the groups that Databricks has built in unless roles have their names.
func (n *Names) groups() []string {
	actor := n.Actor()
	groups, builtIn := actor.Roles(), []string{"users", "account users"}
	if actor.Admin {
		builtIn = append(builtIn, "admins")
	}
	for _, name := range builtIn {
		if n.Txn.Catalog().Role(name) == nil {
			groups = append(groups, name)
		}
	}
	return append(groups, n.User())
}

// groups is bind.Env.Groups. The plan rests on the answer.
func (r *Resolver) groups() []string {
	groups := r.root.groups()
	if len(r.rules) > 0 && r.streams != nil {
		r.ruled = append(r.ruled, groups...)
	}
	r.result.facts = append(r.result.facts, func(n *Names) bool { return slices.Equal(n.groups(), groups) })
	return groups
}
