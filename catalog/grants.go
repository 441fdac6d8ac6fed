package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Entry is a grant that Object.Grants has no place for: one on a column, with a grant option, or by another than the owner.
type Entry struct {
	Role string `json:"role"`
	// Grantor is empty for the owner.
	Grantor    string     `json:"grantor,omitempty"`
	Column     string     `json:"column,omitempty"`
	Privileges Privileges `json:"privileges"`
	// Options are those of them that the role may grant too.
	Options Privileges `json:"options,omitempty"`
}

// AllGrants returns every grant on the object itself: one Entry for each role, grantor and column.
func (o *Object) AllGrants() []Entry {
	var all []Entry
	for _, role := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq([]string{Public}, maps.Keys(o.Grants))))) {
		if p := o.plainlyGranted(role); p != 0 {
			all = append(all, Entry{Role: role, Privileges: p})
		}
	}
	for _, e := range o.Entries {
		all = withEntry(all, e)
	}
	return all
}

func (e Entry) isLike(other Entry) bool {
	return e.Role == other.Role && e.Grantor == other.Grantor && strings.EqualFold(e.Column, other.Column)
}

func withEntry(all []Entry, e Entry) []Entry {
	all = slices.Clone(all)
	i := slices.IndexFunc(all, e.isLike)
	if i < 0 {
		return append(all, e)
	}
	all[i].Privileges |= e.Privileges
	all[i].Options |= e.Options
	return all
}

// HasColumnGrants reports whether anything is granted on single columns.
func (o *Object) HasColumnGrants() bool {
	return slices.ContainsFunc(o.Entries, func(e Entry) bool { return e.Column != "" })
}

// Grant gives privileges on an object to a role or to Public or, with Revoke, takes them away.
type Grant struct {
	ID         ID         `json:"id"`
	Role       string     `json:"role"`
	Privileges Privileges `json:"privileges"`
	Revoke     bool       `json:"revoke,omitempty"`
	// Grantor and Column are those of Entry.
	Grantor string `json:"grantor,omitempty"`
	Column  string `json:"column,omitempty"`
	// Option gives the grant option too, or takes only that away.
	Option bool `json:"option,omitempty"`
	// Cascade also takes away what has been granted by that option.
	Cascade bool `json:"cascade,omitempty"`
}

func (c Grant) isPlain() bool { return c.Grantor == "" && c.Column == "" && !c.Option }

func (c Grant) apply(s *State) error {
	o, err := s.existing(c.ID)
	if err == nil && c.Role != Public {
		err = s.checkRoles(c.Role)
	}
	if err != nil {
		return err
	}
	if extra := c.Privileges &^ o.Grantable(); extra != 0 {
		return newError(ErrInvalid, o.Kind, "invalid privilege type %s for %s %q", extra, o.Kind, s.fullName(o))
	}
	next, entry := *o, Entry{Role: c.Role, Grantor: c.Grantor, Column: c.Column, Privileges: c.Privileges}
	switch {
	case c.Revoke:
		return c.revoke(s, &next, entry)
	case c.isPlain():
		next = *o.withGrant(c.Role, o.plainlyGranted(c.Role)|c.Privileges)
	case c.Option:
		entry.Options = c.Privileges
		fallthrough
	default:
		next.Entries = withEntry(o.Entries, entry)
	}
	s.put(&next)
	return nil
}

func (c Grant) revoke(s *State, o *Object, what Entry) error {
	if c.isPlain() {
		o = o.withGrant(c.Role, o.plainlyGranted(c.Role)&^c.Privileges)
	}
	o.Entries = slices.Clone(o.Entries)
	for i := range o.Entries {
		// What is revoked on a table is revoked on its columns too.
		if e := &o.Entries[i]; e.isLike(what) || c.Column == "" && e.Role == c.Role && e.Grantor == c.Grantor {
			if e.Options &^= c.Privileges; !c.Option {
				e.Privileges &^= c.Privileges
			}
		}
	}
	backed := s.backedEntries(o)
	if !c.Cascade && !slices.Equal(backed, o.Entries) {
		return newError(ErrNeeded, o.Kind, "dependent privileges exist: use CASCADE to revoke them too")
	}
	o.Entries = slices.DeleteFunc(backed, func(e Entry) bool { return e.Privileges == 0 })
	s.put(o)
	return nil
}

// backedEntries returns an object's entries with only what a chain of grant options leads to from its owner.
func (s *State) backedEntries(o *Object) []Entry {
	backed := *o
	backed.Entries = slices.Clone(o.Entries)
	for i := range backed.Entries {
		backed.Entries[i].Privileges, backed.Entries[i].Options = 0, 0
	}
	for grew := true; grew; {
		grew = false
		for i, e := range o.Entries {
			if e.Grantor != "" {
				may := s.Actor(e.Grantor).MayGrant(&backed, e.Column)
				e.Privileges, e.Options = e.Privileges&may, e.Options&may
			}
			grew, backed.Entries[i] = grew || backed.Entries[i] != e, e
		}
	}
	return backed.Entries
}

// MayGrant returns the privileges that the actor may grant on an object, or on one of its columns.
func (a Actor) MayGrant(o *Object, column string) (p Privileges) {
	if a.Holds(o)&Owns != 0 {
		return o.Grantable()
	}
	for _, e := range o.Entries {
		if a.IsMember(e.Role) && (e.Column == "" || strings.EqualFold(e.Column, column)) {
			p |= e.Options
		}
	}
	return p
}

// HoldsOn returns the privileges that have been granted to the actor on one column or, given no name, on any.
func (a Actor) HoldsOn(o *Object, column string) (p Privileges) {
	for _, e := range o.Entries {
		if e.Column != "" && slices.Contains(a.roles, e.Role) && (column == "" || strings.EqualFold(e.Column, column)) {
			p |= e.Privileges
		}
	}
	return p
}

// RenameColumn has the grants and the sequences of a column follow it to another name. Without one its grants go.
type RenameColumn struct {
	ID   ID     `json:"id"`
	From string `json:"from"`
	To   string `json:"to,omitempty"`
}

func (c RenameColumn) stored() storedChange { return storedChange{RenameColumn: &c} }

func (c RenameColumn) apply(s *State) error {
	old, err := s.existing(c.ID)
	if err != nil {
		return err
	}
	o := *old
	o.Entries = nil
	for _, e := range old.Entries {
		if strings.EqualFold(e.Column, c.From) {
			if e.Column = c.To; c.To == "" {
				continue
			}
		}
		o.Entries = append(o.Entries, e)
	}
	if s.put(&o); c.To != "" {
		s.renameInRules(c)
	}
	for _, owned := range s.Owned(c.ID) {
		if sequence, next := *owned.Sequence, *owned; strings.EqualFold(sequence.Column, c.From) {
			sequence.Column, next.Sequence = c.To, &sequence
			s.put(&next)
		}
	}
	return nil
}

// DefaultGrant is what a role gets on each object of a kind that Creator makes in a catalog or schema. That of tables holds
// for views too.
type DefaultGrant struct {
	Creator string `json:"creator"`
	Kind    Kind   `json:"kind"`
	Entry
	// Closed, for Public on the routines or types of a catalog, takes from them the right that they start with.
	Closed bool `json:"closed,omitempty"`
}

// SetDefaultGrant adds to the DefaultGrants of a catalog or schema, or takes from them. Only Options are then taken if it has some.
type SetDefaultGrant struct {
	ID ID `json:"id"`
	DefaultGrant
	Revoke bool `json:"revoke,omitempty"`
}

func (c SetDefaultGrant) stored() storedChange { return storedChange{SetDefaultGrant: &c} }

func (c SetDefaultGrant) apply(s *State) error {
	old, err := s.existing(c.ID)
	if err == nil && c.Role != Public {
		err = s.checkRoles(c.Role)
	}
	if err = cmp.Or(err, s.checkOwner(c.Creator)); err != nil {
		return err
	}
	o := *old
	o.DefaultGrants = slices.Clone(o.DefaultGrants)
	i := slices.IndexFunc(o.DefaultGrants, func(d DefaultGrant) bool { return d.Creator == c.Creator && d.Kind == c.Kind && d.Role == c.Role })
	if i < 0 {
		i, o.DefaultGrants = len(o.DefaultGrants), append(o.DefaultGrants, DefaultGrant{Creator: c.Creator, Kind: c.Kind, Entry: Entry{Role: c.Role}})
	}
	switch d := &o.DefaultGrants[i]; {
	case !c.Revoke:
		d.Privileges, d.Options = d.Privileges|c.Privileges, d.Options|c.Options
	case c.Options != 0:
		d.Options &^= c.Options
	default:
		d.Privileges, d.Options = d.Privileges&^c.Privileges, d.Options&^c.Privileges
	}
	if d := &o.DefaultGrants[i]; c.Options == 0 && c.Role == Public && (c.Kind == KindRoutine || c.Kind == KindType) && o.Kind == KindCatalog {
		d.Closed, d.Privileges = c.Revoke, 0
	}
	o.DefaultGrants = slices.DeleteFunc(o.DefaultGrants, func(d DefaultGrant) bool { return d.Privileges == 0 && !d.Closed })
	s.put(&o)
	return nil
}

// DefaultGrantsOn returns the grants that a new object starts with.
func (s *State) DefaultGrantsOn(o *Object) (grants []Grant) {
	kind := o.Kind
	if kind == KindView {
		kind = KindTable
	}
	for holder := s.Get(o.Parent); holder != nil; holder = s.Get(holder.Parent) {
		for _, d := range holder.DefaultGrants {
			if d.Creator != o.Owner || d.Kind != kind {
				continue
			} else if d.Closed {
				grants = slices.Insert(grants, 0, Grant{ID: o.ID, Role: Public, Privileges: MayUse, Revoke: true})
				continue
			}
			if grants = append(grants, Grant{ID: o.ID, Role: d.Role, Privileges: d.Privileges & o.Grantable()}); d.Options != 0 {
				grants = append(grants, Grant{ID: o.ID, Role: d.Role, Privileges: d.Options & o.Grantable(), Option: true})
			}
		}
	}
	return grants
}

// withoutRole returns an object without what has been granted to a role or by it, or the object itself.
func (s *State) withoutRole(o *Object, name string) *Object {
	concerns := func(e Entry) bool { return e.Role == name || e.Grantor == name }
	isDefault := func(d DefaultGrant) bool { return d.Role == name || d.Creator == name }
	if _, granted := o.Grants[name]; !granted && !slices.ContainsFunc(o.Entries, concerns) && !slices.ContainsFunc(o.DefaultGrants, isDefault) {
		return o
	}
	o = o.withGrant(name, 0)
	o.Entries, o.DefaultGrants = slices.DeleteFunc(slices.Clone(o.Entries), concerns), slices.DeleteFunc(slices.Clone(o.DefaultGrants), isDefault)
	o.Entries = slices.DeleteFunc(s.backedEntries(o), func(e Entry) bool { return e.Privileges == 0 })
	return o
}
