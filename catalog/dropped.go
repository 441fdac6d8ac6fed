package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Dropped is a table that can be brought back. It is not among the objects. Those from a State must not be changed.
type Dropped struct {
	// Object is the table as it was. Its Comment is a copy of that in its log.
	Object Object `json:"object"`
	// Path holds the names that its catalog, its schema and it had.
	Path      []string          `json:"path"`
	Sequences []DroppedSequence `json:"sequences,omitempty"`
	// Flows are those of a derived table. Each of its state tables is a Dropped of its own.
	Flows []Object  `json:"flows,omitempty"`
	At    time.Time `json:"at"`
	// Until is when it expires, unless a shallow clone still reads its files.
	Until time.Time `json:"until"`
}

// DroppedSequence is one that a dropped table owned.
type DroppedSequence struct {
	Object   Object   `json:"object"`
	Position Position `json:"position"`
}

// SetRetention says for how many hours a catalog or schema keeps dropped tables. Nil leaves a schema to its catalog.
type SetRetention struct {
	ID    ID     `json:"id"`
	Hours *int64 `json:"hours,omitempty"`
}

// Retain makes a Dropped of a table. Its Drop must follow in the same commit, and then leaves the files.
type Retain struct {
	ID      ID        `json:"id"`
	Comment string    `json:"comment,omitempty"`
	At      time.Time `json:"at"`
	Until   time.Time `json:"until"`
}

// RetainRest is Retain for those tables in a catalog or schema that have come there since its DROP was staged.
type RetainRest struct {
	ID ID        `json:"id"`
	At time.Time `json:"at"`
	// Except lists the tables that are not to be kept, since they were never committed.
	Except []ID `json:"except,omitempty"`
}

// Undrop brings a dropped table back into a schema, with its grants, indexes and sequences. It needs nothing yet.
type Undrop struct {
	ID     ID `json:"id"`
	Parent ID `json:"parent"`
}

// Expire gives up the table that was dropped at a time, if it is still there and no shallow clone reads it.
type Expire struct {
	ID ID        `json:"id"`
	At time.Time `json:"at"`
}

func (c SetRetention) stored() storedChange { return storedChange{SetRetention: &c} }
func (c Retain) stored() storedChange       { return storedChange{Retain: &c} }
func (c RetainRest) stored() storedChange   { return storedChange{RetainRest: &c} }
func (c Undrop) stored() storedChange       { return storedChange{Undrop: &c} }
func (c Expire) stored() storedChange       { return storedChange{Expire: &c} }

// Retention returns for how long a table that is dropped in an object, or is that object, is kept.
func (s *State) Retention(o *Object) time.Duration {
	for ; o != nil; o = s.Get(o.Parent) {
		if o.RetainHours != nil {
			return time.Duration(*o.RetainHours) * time.Hour
		}
	}
	return 0
}

// Dropped returns the dropped table with an ID, or nil.
func (s *State) Dropped(id ID) *Dropped {
	d, _ := s.dropped.Get(id)
	return d
}

// AllDropped returns the dropped tables, the latest first. State tables are among them.
func (s *State) AllDropped() []*Dropped {
	all := s.dropped.Values()
	slices.SortStableFunc(all, func(a, b *Dropped) int { return b.At.Compare(a.At) })
	return all
}

// DroppedClones is Clones for those that are dropped.
func (s *State) DroppedClones(location string) []*Object {
	return atOrIn(s.links, droppedClones, location)
}

// Keeps reports whether a folder is that of a managed table, or of a dropped one that is retained, or an external table's.
func (s *State) Keeps(location string) bool {
	return len(s.TablesAt(location))+len(atOrIn(s.links, droppedAt, location)) > 0
}

// Expired returns the changes that give up the dropped tables whose time is over.
func (s *State) Expired(now time.Time) (changes []Change) {
	for _, d := range s.dropped.Values() {
		if !now.Before(d.Until) && !s.isRead(d.Object.Table) {
			changes = append(changes, Expire{ID: d.Object.ID, At: d.At})
		}
	}
	return changes
}

func (s *State) isRead(t *Table) bool {
	return t.Managed && len(s.Clones(t.Location))+len(s.DroppedClones(t.Location))+len(s.UnnamedClones(t.Location)) > 0
}

func (c SetRetention) apply(s *State) error {
	old, err := s.existing(c.ID)
	if err != nil {
		return err
	}
	o := *old
	o.RetainHours = c.Hours
	s.put(&o)
	return nil
}

func (c Retain) apply(s *State) error {
	o, err := s.existing(c.ID)
	if err != nil {
		return err
	} else if o.Table == nil {
		return newError(ErrInvalid, o.Kind, "%q is not a table", s.fullName(o))
	}
	d := &Dropped{Object: *o, Path: s.Path(o.ID), At: c.At, Until: c.Until}
	d.Object.Comment, d.Object.Needs = c.Comment, nil
	for _, sequence := range s.Owned(o.ID) {
		d.Sequences = append(d.Sequences, DroppedSequence{*sequence, s.Position(sequence.ID)})
	}
	for _, flow := range s.Flows(o.ID) {
		d.Flows = append(d.Flows, *flow)
	}
	s.putDropped(d)
	return nil
}

// IsPart reports whether it is a state table, which comes back only with its derived table.
func (d *Dropped) IsPart() bool { return len(d.Path) > 3 }

func (c RetainRest) apply(s *State) error {
	for _, o := range s.Tree(c.ID) {
		if period := s.Retention(o); period > 0 && o.Table != nil && s.Dropped(o.ID) == nil && !slices.Contains(c.Except, o.ID) {
			if err := (Retain{ID: o.ID, At: c.At, Until: c.At.Add(period)}).apply(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Undrop) apply(s *State) error {
	d := s.Dropped(c.ID)
	if d == nil {
		return newError(ErrNotFound, KindTable, "dropped table %d is no longer kept", c.ID)
	}
	s.removeDropped(d)
	o := d.Object
	o.Parent, o.Comment, o.Table = c.Parent, "", new(*o.Table)
	o.Table.Indexes = nil
	o.Triggers = slices.DeleteFunc(slices.Clone(o.Triggers), func(t Trigger) bool { return !s.hasAll(t.Needs()) })
	if err := cmp.Or(s.checkName(&o), s.checkLocation(o.Table)); err != nil {
		return err
	}
	s.put(&o)
	for _, index := range d.Object.Table.Indexes {
		index.Name = s.freeName(c.Parent, index.Name)
		if err := (SetIndex{Table: o.ID, New: &index}).apply(s); err != nil {
			return err
		}
	}
	for _, kept := range d.Sequences {
		sequence := kept.Object
		sequence.Parent, sequence.Name = c.Parent, s.freeName(c.Parent, sequence.Name)
		s.put(&sequence)
		s.positions.Set(sequence.ID, kept.Position)
	}
	for _, flow := range d.Flows {
		flow.Needs = slices.DeleteFunc(slices.Clone(flow.Needs), func(id ID) bool { return s.Get(id) == nil })
		s.put(&flow)
	}
	for _, part := range s.dropped.Values() {
		if part.Object.Parent == o.ID && o.Derived != nil {
			s.removeDropped(part)
			s.put(new(part.Object))
		}
	}
	return nil
}

// freeName adds a number to a name that is taken.
func (s *State) freeName(parent ID, wanted string) string {
	name := wanted
	for n := 1; s.checkFree(parent, name) != nil; n++ {
		name = fmt.Sprint(wanted, n)
	}
	return name
}

func (c Expire) apply(s *State) error {
	if d := s.Dropped(c.ID); d != nil && d.At.Equal(c.At) && !s.isRead(d.Object.Table) {
		if s.removeDropped(d); d.Object.Table.Managed {
			s.discard(d.Object.Table.Location)
		}
	}
	return nil
}

func (s *State) putDropped(d *Dropped) {
	s.dropped.Set(d.Object.ID, d)
	for _, key := range linksOfDropped(&d.Object) {
		s.links.Set(key, &d.Object)
	}
}

func (s *State) removeDropped(d *Dropped) {
	s.dropped.Delete(d.Object.ID)
	for _, key := range linksOfDropped(&d.Object) {
		s.links.Delete(key)
	}
}

// forgetInDropped leaves a later role of the same name no rights on dropped tables. What this one owned goes to the admins.
func (s *State) forgetInDropped(role string) {
	without := func(o Object) Object {
		if o.Owner == role {
			o.Owner = ""
		}
		o.Security = o.Security.withoutRole(role)
		return *s.withoutRole(&o, role)
	}
	for _, old := range s.dropped.Values() {
		d := *old
		if d.Object.Owner == role { // its queries must not come to run with the admins' rights
			d.Object.Derived, d.Flows = nil, nil
		}
		d.Object, d.Sequences = without(d.Object), slices.Clone(d.Sequences)
		for i := range d.Sequences {
			d.Sequences[i].Object = without(d.Sequences[i].Object)
		}
		s.putDropped(&d)
	}
}
