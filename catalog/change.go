package catalog

import (
	"cmp"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"deltad/objectstore"
)

// Change is one step of a transaction: a value such as Create, Alter, Drop, Grant or CreateRole.
type Change interface {
	apply(s *State) error
	stored() storedChange
}

// Create adds an object, whose ID comes from State.NewID. A new catalog gets a schema named DefaultSchema.
type Create struct {
	Object Object `json:"object"`
}

// Alter replaces those parts of an object that are not nil.
type Alter struct {
	ID         ID                `json:"id"`
	Comment    *string           `json:"comment,omitempty"`
	Owner      *string           `json:"owner,omitempty"`
	Properties map[string]string `json:"properties,omitzero"`
	// Table may differ from the old one in ClonedFrom and Moved only. Its Indexes are ignored.
	Table    *Table    `json:"table,omitempty"`
	View     *View     `json:"view,omitempty"`
	Sequence *Sequence `json:"sequence,omitempty"`
	Type     *Type     `json:"type,omitempty"`
	Derived  *Derived  `json:"derived,omitempty"`
	// Routine must have the inputs of the old one.
	Routine *Routine `json:"routine,omitempty"`
}

// Rename gives an object a name under a parent, which may be its old one.
type Rename struct {
	ID     ID     `json:"id"`
	Parent ID     `json:"parent"`
	Name   string `json:"name"`
}

// Relocate points an external table at another folder.
type Relocate struct {
	ID       ID     `json:"id"`
	Location string `json:"location"`
}

// Drop removes an object, and with Cascade all that it contains. An empty default schema does not keep its catalog.
// The folders of managed tables become State.Garbage, unless Retain has kept them.
type Drop struct {
	ID      ID   `json:"id"`
	Cascade bool `json:"cascade,omitempty"`
}

// Collected says that a folder of State.Garbage has been deleted. Repeating it is harmless.
type Collected struct {
	Location string `json:"location"`
}

// Decide settles whether a transaction over several tables commits. Only the first decision on an ID succeeds.
type Decide struct {
	ID      int64           `json:"id"`
	Commit  bool            `json:"commit"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// ForgetDecision removes a decision that nobody can need any more. Repeating it is harmless.
type ForgetDecision struct {
	ID int64 `json:"id"`
}

func (c Create) apply(s *State) error {
	o := &c.Object
	switch {
	case o.ID < firstID || s.Get(o.ID) != nil:
		return newError(ErrInvalid, o.Kind, "%s %q cannot have the ID %d, which is reserved or in use", o.Kind, o.Name, o.ID)
	case (o.Table != nil) != (o.Kind == KindTable) || (o.View != nil) != (o.Kind == KindView) ||
		(o.Sequence != nil) != (o.Kind == KindSequence) || (o.Type != nil) != (o.Kind == KindType) || (o.Routine != nil) != (o.Kind == KindRoutine):
		return newError(ErrInvalid, o.Kind, "the definition of %q is not that of a %s", o.Name, o.Kind)
	}
	if err := s.checkName(o); err != nil {
		return err
	}
	if o.View != nil || o.Routine != nil { // it may read with its owner's rights
		if err := s.checkOwner(o.Owner); err != nil {
			return err
		}
	}
	if o.Table != nil && !o.Table.Temporary {
		if err := s.checkLocation(o.Table); err != nil {
			return err
		}
		if err := s.checkSources(o.Table); err != nil {
			return err
		}
	}
	if s.put(o); o.Sequence != nil {
		s.positions.Set(o.ID, Position{Last: o.Sequence.Start})
	}
	if s.IsPart(o) {
		return nil
	}
	for _, grant := range s.DefaultGrantsOn(o) {
		if err := grant.apply(s); err != nil {
			return err
		}
	}
	if o.Kind == KindCatalog {
		return Create{Object{ID: o.ID + 1, Parent: o.ID, Kind: KindSchema, Name: DefaultSchema, Owner: o.Owner, Created: o.Created}}.apply(s)
	}
	return nil
}

func (c Alter) apply(s *State) error {
	old, err := s.existing(c.ID)
	if err != nil {
		return err
	}
	o := *old
	if c.Comment != nil {
		o.Comment = *c.Comment
	}
	if c.Owner != nil {
		if err := s.checkOwner(*c.Owner); err != nil {
			return err
		}
		o.Owner = *c.Owner
		followers := s.Owned(o.ID)
		if o.Derived != nil {
			followers = append(followers, s.Children(o.ID)...)
		}
		for _, follower := range followers {
			if err := (Alter{ID: follower.ID, Owner: c.Owner}).apply(s); err != nil {
				return err
			}
		}
	}
	if c.Sequence != nil && o.Sequence == nil || c.Type != nil && o.Type == nil || c.Derived != nil && o.Table == nil ||
		c.Routine != nil && (o.Routine == nil || c.Routine.keyName("") != o.Routine.keyName("")) {
		return newError(ErrInvalid, o.Kind, "%q is a %s", s.fullName(old), o.Kind)
	}
	o.Sequence, o.Type, o.Derived = cmp.Or(c.Sequence, o.Sequence), cmp.Or(c.Type, o.Type), cmp.Or(c.Derived, o.Derived)
	if o.Routine = cmp.Or(c.Routine, o.Routine); c.Properties != nil {
		o.Properties = c.Properties
	}
	if c.View != nil {
		if o.View == nil {
			return newError(ErrInvalid, o.Kind, "%q is not a view", s.fullName(old))
		}
		o.View = c.View
	}
	if c.Table != nil {
		if o.Table == nil || o.Table.Location != c.Table.Location || o.Table.Managed != c.Table.Managed {
			return newError(ErrInvalid, o.Kind, "the location of %q cannot be changed", s.fullName(old))
		}
		if err := s.checkSources(c.Table); err != nil {
			return err
		}
		o.Table = new(*c.Table)
		o.Table.Indexes = old.Table.Indexes
	}
	s.put(&o)
	return nil
}

func (c Rename) apply(s *State) error {
	old, err := s.existing(c.ID)
	if err != nil {
		return err
	}
	o := *old
	o.Parent, o.Name = c.Parent, c.Name
	s.remove(old)
	if err := s.checkName(&o); err != nil {
		return err
	}
	s.put(&o)
	for _, sequence := range s.Owned(o.ID) {
		if err := (Rename{ID: sequence.ID, Parent: o.Parent, Name: sequence.Name}).apply(s); err != nil {
			return err
		}
	}
	return nil
}

func (c Relocate) apply(s *State) error {
	old, err := s.existing(c.ID)
	if err != nil {
		return err
	}
	if old.Table == nil || old.Table.Managed {
		return newError(ErrInvalid, old.Kind, "%q is not an external table", s.fullName(old))
	}
	o := *old
	o.Table = new(*old.Table)
	o.Table.Location = c.Location
	s.remove(old)
	if err := s.checkLocation(o.Table); err != nil {
		return err
	}
	s.put(&o)
	return nil
}

func (c Drop) apply(s *State) error {
	o, err := s.existing(c.ID)
	if err != nil {
		return err
	}
	dropped := s.Tree(o.ID)
	for _, d := range dropped[1:] {
		if !c.Cascade && o.Table == nil && (d.Kind != KindSchema || d.Name != DefaultSchema) {
			return newError(ErrNotEmpty, o.Kind, "%s %q is not empty: it contains %s %q", o.Kind, s.fullName(o), d.Kind, s.fullName(d))
		}
	}
	s.dropDefaults(func(d Default) bool { return d.Catalog == o.ID })
	before := &State{objects: s.objects.Copy()} // for the names in messages
	for _, d := range dropped {
		s.remove(d)
		s.positions.Delete(d.ID)
	}
	for _, d := range dropped {
		if left := append(s.Dependents(d.ID), s.Triggered(d.ID)...); len(left) > 0 {
			return newError(ErrNeeded, d.Kind, "cannot drop %s %q because %s %q depends on it", d.Kind, before.fullName(d), left[0].Kind, s.fullName(left[0]))
		}
		if left := s.Secured(d.ID); len(left) > 0 {
			return newError(ErrNeeded, d.Kind, "cannot drop %s %q because the row security of table %q depends on it", d.Kind, before.fullName(d), s.fullName(left[0]))
		}
		if d.Table == nil {
			continue
		}
		if clones := s.Clones(d.Table.Location); len(clones) > 0 {
			return newError(ErrHasClones, KindTable, "cannot drop table %q because its shallow clone %q depends on it", before.fullName(d), s.fullName(clones[0]))
		}
		if !d.Table.Managed || s.Dropped(d.ID) != nil {
			continue
		}
		if clones := s.DroppedClones(d.Table.Location); len(clones) > 0 {
			return newError(ErrHasClones, KindTable, "cannot delete the files of table %q because its shallow clone %q is dropped but retained: undrop that, and drop it with PURGE",
				before.fullName(d), s.fullName(clones[0]))
		}
		if clones := s.UnnamedClones(d.Table.Location); len(clones) > 0 {
			return newError(ErrHasClones, KindTable, "cannot drop table %q because the shallow clone at %s depends on it: delete that folder first", before.fullName(d), clones[0].Location)
		}
		s.discard(d.Table.Location)
	}
	return nil
}

func (c Collected) apply(s *State) error {
	s.garbage.Delete(c.Location + keyEnd)
	return nil
}

func (c Decide) apply(s *State) error {
	if _, ok := s.decisions[c.ID]; ok {
		return newError(ErrDecided, "", "transaction %d is already decided", c.ID)
	}
	s.decisions[c.ID] = c
	return nil
}

func (c ForgetDecision) apply(s *State) error {
	delete(s.decisions, c.ID)
	return nil
}

// checkOwner accepts the empty name, which stands for the admins, and before there are roles any name.
func (s *State) checkOwner(name string) error {
	if name == "" || !s.HasRoles() {
		return nil
	}
	return s.checkRoles(name)
}

func (s *State) existing(id ID) (*Object, error) {
	if o := s.Get(id); o != nil {
		return o, nil
	}
	return nil, newError(ErrNotFound, "", "object %d does not exist: it may have been dropped meanwhile", id)
}

// checkName checks that an object can take its name under its parent.
func (s *State) checkName(o *Object) error {
	if o.Name == "" || !utf8.ValidString(o.Name) {
		return newError(ErrInvalid, o.Kind, "%q is not a valid name for a %s", o.Name, o.Kind)
	}
	parentKind, hasParent := parentKinds[o.Kind]
	if !hasParent && (o.Kind != KindCatalog || o.Parent != Root) {
		return newError(ErrInvalid, o.Kind, "%q cannot be a %s under object %d", o.Name, o.Kind, o.Parent)
	}
	if parent := s.Get(o.Parent); hasParent && (parent == nil || parent.Kind != parentKind && parent.Derived == nil) {
		return newError(ErrNotFound, parentKind, "the %s of %s %q does not exist", parentKind, o.Kind, o.Name)
	}
	for _, index := range o.Table.indexes() {
		if strings.EqualFold(index.Name, o.Name) {
			return indexExists(index.Name)
		}
		if err := s.checkFree(o.Parent, index.Name); err != nil {
			return err
		}
	}
	return s.checkFree(o.Parent, o.keyName())
}

var parentKinds = map[Kind]Kind{
	KindSchema: KindCatalog, KindTable: KindSchema, KindView: KindSchema, KindSequence: KindSchema, KindType: KindSchema, KindExtension: KindSchema,
	KindRoutine: KindSchema,
}

func (s *State) checkFree(parent ID, name string) error {
	if other := s.Lookup(parent, name); other != nil {
		return newError(ErrExists, other.Kind, "%s %q already exists", other.Kind, s.fullName(other))
	}
	if _, index := s.LookupIndex(parent, name); index != nil {
		return indexExists(index.Name)
	}
	return nil
}

// checkLocation makes sure that deleting or vacuuming one table cannot touch another's files.
// Only external tables may share a location, as two names of one table.
func (s *State) checkLocation(t *Table) error {
	if !isWhole(t.Location) || t.Managed && !s.mayManage(t.Location) {
		return newError(ErrInvalid, KindTable, "%q is not a valid location for this table", t.Location)
	}
	if own := objectstore.Join(s.warehouse, ownFolder); objectstore.Within(own, t.Location) || objectstore.Within(t.Location, own) {
		return newError(ErrOverlap, KindTable, "location %s overlaps with the catalog of the warehouse", t.Location)
	}
	if len(overlapping(s.garbage, "", t.Location)) > 0 {
		return newError(ErrOverlap, KindTable, "location %s overlaps with a dropped table that is being deleted", t.Location)
	}
	if kept := overlapping(s.links, droppedAt, t.Location); len(kept) > 0 {
		return newError(ErrOverlap, KindTable, "location %s overlaps with dropped table %q, which is retained", t.Location, kept[0].Name)
	}
	for _, o := range overlapping(s.links, liesAt, t.Location) {
		if t.Managed || o.Table.Managed || t.Location != o.Table.Location {
			return newError(ErrOverlap, KindTable, "location %s overlaps with that of table %q", t.Location, s.fullName(o))
		}
	}
	return nil
}

func (s *State) checkSources(t *Table) error {
	for _, source := range t.ClonedFrom {
		if s.IsGarbage(source) {
			return newError(ErrNotFound, KindTable, "the source of the clone, at %s, has been dropped", source)
		}
	}
	return nil
}

// mayManage reports whether a folder is one that dropping a table may delete.
func (s *State) mayManage(location string) bool {
	_, inside := objectstore.Relative(s.warehouse, location)
	return inside && objectstore.Join(location) == location && !objectstore.Within(objectstore.Join(s.warehouse, ownFolder), location)
}
