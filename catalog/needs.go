package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
)

// SetNeeds replaces the list of the objects without which one cannot stay as it is. None of them can be dropped until
// it has left the list.
type SetNeeds struct {
	ID    ID   `json:"id"`
	Needs []ID `json:"needs,omitempty"`
}

func (c SetNeeds) stored() storedChange { return storedChange{SetNeeds: &c} }

func (c SetNeeds) apply(s *State) error {
	old, err := s.existing(c.ID)
	if err != nil {
		return err
	}
	for _, id := range c.Needs {
		if _, err := s.existing(id); err != nil {
			return err
		}
	}
	o := *old
	o.Needs = c.Needs
	s.put(&o)
	return nil
}

// Dependents returns the objects that need one, which may include itself.
func (s *State) Dependents(id ID) []*Object {
	return slices.Collect(withPrefix(s.links, needs+id.text()+keyEnd))
}

// Referrers returns the tables that need one, as its foreign keys make them. Routines and views may need it as a type.
func (s *State) Referrers(id ID) []*Object {
	return slices.DeleteFunc(s.Dependents(id), func(o *Object) bool { return o.Table == nil })
}

// Expect changes nothing, and fails if a type is no longer as a transaction saw it. It orders a change of the type against
// new columns of it, which no lock does.
type Expect struct {
	ID ID `json:"id"`
	// Users tells that Digest also covers which lasting tables and types need it.
	Users  bool   `json:"users,omitempty"`
	Digest string `json:"digest"`
}

// Expecting returns the Expect that holds for a type.
func (s *State) Expecting(id ID, users bool) Expect {
	hash := sha256.New()
	if o := s.Get(id); o != nil {
		definition, _ := json.Marshal(o.Type) // it holds only text and numbers
		hash.Write(append(definition, o.Name...))
	}
	for _, o := range s.Dependents(id) {
		if users && (o.Type != nil || o.Table != nil && !o.Table.Temporary) {
			hash.Write([]byte(keyEnd + o.ID.text()))
		}
	}
	return Expect{ID: id, Users: users, Digest: hex.EncodeToString(hash.Sum(nil)[:16])}
}

func (c Expect) stored() storedChange { return storedChange{Expect: &c} }

func (c Expect) apply(s *State) error {
	o, err := s.existing(c.ID)
	if err == nil && s.Expecting(c.ID, c.Users) != c {
		return newError(ErrMoved, o.Kind, "%s %q was altered, or given to a column, meanwhile", o.Kind, s.fullName(o))
	}
	return err
}
