package catalog

import (
	"cmp"
	"slices"

	"deltad/internal/sql/ast"
)

// Trigger is a function that runs when a table or view is written.
type Trigger struct {
	// ID serves as its OID, and the next one as that of its constraint.
	ID       ID     `json:"id"`
	Name     string `json:"name"`
	Function ID     `json:"function"`
	ast.Firing
	// Columns are those of UPDATE OF.
	Columns []string `json:"columns,omitempty"`
	// When is nil unless it has a condition.
	When *TriggerCondition `json:"when,omitempty"`
	// Enabled is pg_trigger's letter: O, D for disabled, R for replica or A for always.
	Enabled string `json:"enabled"`
	Comment string `json:"comment,omitempty"`
}

// TriggerCondition is a WHEN, with the settings that it was written under.
type TriggerCondition struct {
	SQL        string   `json:"sql"`
	Dialect    string   `json:"dialect"`
	Catalog    string   `json:"catalog"`
	SearchPath []string `json:"searchPath,omitempty"`
	// Reads lists the columns that it names.
	Reads []string `json:"reads,omitempty"`
	// Needs lists the functions and types that it names.
	Needs []ID `json:"needs,omitempty"`
}

// SuppressRedundantUpdates is PostgreSQL's OID of the one trigger function that is built in, and SuppressorName its name.
const (
	SuppressRedundantUpdates ID = 1291
	SuppressorName              = "suppress_redundant_updates_trigger"
)

// Needs returns the objects without which the trigger cannot be.
func (t *Trigger) Needs() (ids []ID) {
	if t.Function != SuppressRedundantUpdates {
		ids = append(ids, t.Function)
	}
	if t.When != nil {
		ids = append(ids, t.When.Needs...)
	}
	return ids
}

func (s *State) hasAll(ids []ID) bool {
	return !slices.ContainsFunc(ids, func(id ID) bool { return s.Get(id) == nil })
}

// Fires reports whether the trigger is enabled for a session that is a replica, or is none.
func (t *Trigger) Fires(replica bool) bool {
	return t.Enabled == ast.EnabledAlways || t.Enabled == ast.EnabledReplica && replica || t.Enabled == ast.EnabledOrigin && !replica
}

// Trigger returns the relation's trigger of a name, or nil.
func (o *Object) Trigger(name string) *Trigger {
	if i := slices.IndexFunc(o.Triggers, func(t Trigger) bool { return t.Name == name }); i >= 0 {
		return &o.Triggers[i]
	}
	return nil
}

// HasInstead reports whether an INSTEAD OF trigger takes an event of a view.
func (o *Object) HasInstead(event ast.Events) bool {
	return slices.ContainsFunc(o.Triggers, func(t Trigger) bool { return t.Time == ast.InsteadOf && t.Events&event != 0 })
}

// SetTrigger takes the trigger named Old, if any, from a relation, and gives it New, if any.
type SetTrigger struct {
	On  ID       `json:"on"`
	Old string   `json:"old,omitempty"`
	New *Trigger `json:"new,omitempty"`
}

func (c SetTrigger) stored() storedChange { return storedChange{SetTrigger: &c} }

func (c SetTrigger) apply(s *State) error {
	old, err := s.existing(c.On)
	if err != nil {
		return err
	}
	if c.Old != "" && old.Trigger(c.Old) == nil {
		return newError(ErrNotFound, "", "trigger %q does not exist: it may have been dropped meanwhile", c.Old)
	}
	o := *old
	o.Triggers = slices.DeleteFunc(slices.Clone(o.Triggers), func(t Trigger) bool { return t.Name == c.Old })
	if c.New != nil {
		if !s.hasAll(c.New.Needs()) {
			return newError(ErrNotFound, "", "what trigger %q needs has been dropped meanwhile", c.New.Name)
		} else if o.Trigger(c.New.Name) != nil {
			return newError(ErrExists, "", "trigger %q for relation %q already exists", c.New.Name, o.Name)
		}
		o.Triggers = append(o.Triggers, *c.New)
		slices.SortFunc(o.Triggers, func(a, b Trigger) int { return cmp.Compare(a.Name, b.Name) })
	}
	s.put(&o)
	return nil
}

// Triggered returns the relations that have a trigger which needs an object.
func (s *State) Triggered(id ID) []*Object {
	return slices.Collect(withPrefix(s.links, fires+id.text()+keyEnd))
}
