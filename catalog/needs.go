package catalog

import "slices"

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
