package catalog

import "slices"

// Sequence is the definition of a sequence. Where it stands is not part of it: see Position.
type Sequence struct {
	// Bytes is the size of its integers.
	Bytes int   `json:"bytes"`
	Start int64 `json:"start"`
	Step  int64 `json:"step"`
	Min   int64 `json:"min"`
	Max   int64 `json:"max"`
	Cache int64 `json:"cache"`
	Cycle bool  `json:"cycle,omitempty"`
	// Table and Column own the sequence, if they are set. It has the table's schema and owner, and goes when they go.
	Table  ID     `json:"table,omitempty"`
	Column string `json:"column,omitempty"`
	// Identity tells that it is a part of that column.
	Identity bool `json:"identity,omitempty"`
}

// Position is where a sequence stands.
type Position struct {
	// Last is the last value that is taken or, unless Called, the next one.
	Last   int64 `json:"last"`
	Called bool  `json:"called,omitempty"`
	// Epoch changes whenever the position is set, which voids the values that servers have reserved.
	Epoch int64 `json:"epoch,omitempty"`
}

// Advance moves a sequence. With From it is a compare-and-swap, which fails with ErrMoved.
type Advance struct {
	ID   ID        `json:"id"`
	From *Position `json:"from,omitempty"`
	To   Position  `json:"to"`
}

func (c Advance) stored() storedChange { return storedChange{Advance: &c} }

func (c Advance) apply(s *State) error {
	o, err := s.existing(c.ID)
	switch {
	case err != nil:
		return err
	case o.Sequence == nil:
		return newError(ErrInvalid, o.Kind, "%q is not a sequence", s.fullName(o))
	case c.From != nil && *c.From != s.Position(c.ID):
		return newError(ErrMoved, o.Kind, "sequence %q has moved", s.fullName(o))
	}
	s.positions.Set(c.ID, c.To)
	return nil
}

// Position returns where a sequence stands. Servers may not have used all the values up to there.
func (s *State) Position(id ID) Position {
	p, _ := s.positions.Get(id)
	return p
}

// Owned returns the sequences that belong to the columns of a table.
func (s *State) Owned(table ID) []*Object {
	return slices.Collect(withPrefix(s.links, ownedBy+table.text()+keyEnd))
}
