package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
)

// Security is what keeps some of a table's rows and values from those who may read it.
type Security struct {
	// Enabled makes the policies count, and Forced also for the owner.
	Enabled bool `json:"enabled,omitempty"`
	Forced  bool `json:"forced,omitempty"`
	// Policies is in the order of their names.
	Policies []Policy `json:"policies,omitempty"`
	// Filter and Masks bind everyone.
	Filter *Rule  `json:"filter,omitempty"`
	Masks  []Mask `json:"masks,omitempty"`
}

// Command is what a policy is for, as pg_policy has it.
type Command string

// The commands.
const (
	ForAll    Command = "*"
	ForSelect Command = "r"
	ForInsert Command = "a"
	ForUpdate Command = "w"
	ForDelete Command = "d"
)

// Commands has each by its word in SQL.
var Commands = map[string]Command{"ALL": ForAll, "SELECT": ForSelect, "INSERT": ForInsert, "UPDATE": ForUpdate, "DELETE": ForDelete}

// Word is the command in SQL.
func (c Command) Word() string {
	for word, command := range Commands {
		if command == c {
			return word
		}
	}
	return ""
}

// Policy is one of PostgreSQL's.
type Policy struct {
	Name        string  `json:"name"`
	Command     Command `json:"command"`
	Restrictive bool    `json:"restrictive,omitempty"`
	// Roles may hold Public.
	Roles   []string `json:"roles"`
	Using   *Rule    `json:"using,omitempty"`
	Check   *Rule    `json:"check,omitempty"`
	Comment string   `json:"comment,omitempty"`
}

// Mask is what readers get in the place of a column.
type Mask struct {
	Column string `json:"column"`
	Rule   *Rule  `json:"rule"`
}

// Rule is an expression over a table's row. It names objects by their IDs, so no rename changes its meaning.
type Rule struct {
	Parts   []RulePart `json:"parts"`
	Dialect string     `json:"dialect"`
	// Catalog and SearchPath are for the names that it has in strings.
	Catalog    string   `json:"catalog"`
	SearchPath []string `json:"searchPath,omitempty"`
	Needs      []ID     `json:"needs,omitempty"`
	// Author, for a filter or mask, is whose rights it has. The empty name stands for the admins.
	Author *string `json:"author,omitempty"`
}

// RulePart is some text and then, if Of is set, the name of that object or of a column of it.
type RulePart struct {
	Text   string `json:"text,omitempty"`
	Of     ID     `json:"of,omitempty"`
	Column string `json:"column,omitempty"`
	// Qualified puts the object's name before the column's.
	Qualified bool `json:"qualified,omitempty"`
}

// Names reports whether a rule, which may be nil, needs an object or, unless that is empty, a column of it.
func (r *Rule) Names(id ID, column string) bool {
	if r == nil || column == "" {
		return r != nil && slices.Contains(r.Needs, id)
	}
	return slices.ContainsFunc(r.Parts, func(p RulePart) bool { return p.Of == id && strings.EqualFold(p.Column, column) })
}

// Clone returns a copy whose lists may be changed. That of nil is empty.
func (s *Security) Clone() *Security {
	if s == nil {
		return &Security{}
	}
	next := *s
	next.Policies, next.Masks = slices.Clone(s.Policies), slices.Clone(s.Masks)
	return &next
}

// places returns where the rules are, also those that are not set.
func (s *Security) places() []**Rule {
	places := []**Rule{&s.Filter}
	for i := range s.Policies {
		places = append(places, &s.Policies[i].Using, &s.Policies[i].Check)
	}
	for i := range s.Masks {
		places = append(places, &s.Masks[i].Rule)
	}
	return places
}

// Rules returns all that there are.
func (s *Security) Rules() (rules []*Rule) {
	if s == nil {
		return nil
	}
	for _, place := range s.places() {
		if *place != nil {
			rules = append(rules, *place)
		}
	}
	return rules
}

// MaskOf returns the mask of a column, or nil.
func (s *Security) MaskOf(column string) *Rule {
	for i := 0; s != nil && i < len(s.Masks); i++ {
		if strings.EqualFold(s.Masks[i].Column, column) {
			return s.Masks[i].Rule
		}
	}
	return nil
}

func (s *Security) needs() (ids []ID) {
	for _, rule := range s.Rules() {
		ids = append(ids, rule.Needs...)
	}
	return ids
}

// roles returns those that the policies are for, and the authors of the other rules.
func (s *Security) roles() (names []string) {
	for i := 0; s != nil && i < len(s.Policies); i++ {
		names = append(names, s.Policies[i].Roles...)
	}
	for _, rule := range s.Rules() {
		if rule.Author != nil {
			names = append(names, *rule.Author)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == Public })
}

// withoutRole leaves a later role of the same name no policy. What it wrote has no rights but those of everyone.
func (s *Security) withoutRole(role string) *Security {
	if !slices.Contains(s.roles(), role) {
		return s
	}
	next := s.Clone()
	for i, p := range next.Policies {
		next.Policies[i].Roles = slices.DeleteFunc(slices.Clone(p.Roles), func(name string) bool { return name == role })
	}
	for _, place := range next.places() {
		if rule := *place; rule != nil && rule.Author != nil && *rule.Author == role {
			*place = new(*rule)
			(*place).Author = nil
		}
	}
	return next
}

// SetSecurity replaces that of a table.
type SetSecurity struct {
	Table    ID        `json:"table"`
	Security *Security `json:"security,omitempty"`
	// Was is the Digest of what it replaces, so that no change undoes one that it has not seen.
	Was string `json:"was"`
}

// Digest identifies the whole.
func (s *Security) Digest() string {
	data, _ := json.Marshal(s) // it holds only text and numbers
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func (c SetSecurity) stored() storedChange { return storedChange{SetSecurity: &c} }

func (c SetSecurity) apply(s *State) error {
	old, err := s.existing(c.Table)
	switch {
	case err != nil:
		return err
	case old.Table == nil:
		return newError(ErrInvalid, old.Kind, "%q is not a table", s.fullName(old))
	case old.Security.Digest() != c.Was:
		return newError(ErrMoved, old.Kind, "the row security of table %q was changed meanwhile", s.fullName(old))
	}
	for _, id := range c.Security.needs() {
		if _, err := s.existing(id); err != nil && !slices.Contains(old.Security.needs(), id) {
			return err
		}
	}
	for _, role := range c.Security.roles() {
		if err := s.checkOwner(role); err != nil {
			return err
		}
	}
	o := *old
	if o.Security = c.Security; o.Security != nil && !o.Security.Enabled && !o.Security.Forced && len(o.Security.Policies)+len(o.Security.Rules()) == 0 {
		o.Security = nil
	}
	s.put(&o)
	return nil
}

// Secured returns the tables with a rule that names an object. Each of those names its own table.
func (s *State) Secured(id ID) []*Object {
	return slices.Collect(withPrefix(s.links, secures+id.text()+keyEnd))
}

// TablesNear returns the tables that lie at, above or below a location.
func (s *State) TablesNear(location string) []*Object { return overlapping(s.links, liesAt, location) }

// renameInRules has the rules of all tables, also of dropped ones, follow a column.
func (s *State) renameInRules(c RenameColumn) {
	follow := func(o Object) *Object {
		o.Security = o.Security.Clone()
		for _, place := range o.Security.places() {
			if !(*place).Names(c.ID, c.From) {
				continue
			}
			rule := **place
			rule.Parts, *place = slices.Clone(rule.Parts), &rule
			for i, part := range rule.Parts {
				if part.Of == c.ID && strings.EqualFold(part.Column, c.From) {
					rule.Parts[i].Column = c.To
				}
			}
		}
		for i, mask := range o.Security.Masks {
			if o.ID == c.ID && strings.EqualFold(mask.Column, c.From) {
				o.Security.Masks[i].Column = c.To
			}
		}
		return &o
	}
	for _, o := range s.Secured(c.ID) {
		s.put(follow(*o))
	}
	for _, old := range s.dropped.Values() {
		if d := *old; slices.Contains(d.Object.Security.needs(), c.ID) {
			d.Object = *follow(d.Object)
			s.putDropped(&d)
		}
	}
}
