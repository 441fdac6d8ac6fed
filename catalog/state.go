package catalog

import (
	"cmp"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"deltad/objectstore"
)

const (
	firstID = 16384
	// idSpacing leaves room after each ID for derived ones, such as that of a catalog's default schema.
	idSpacing = 8
)

// State is the catalog at one moment. It never changes.
type State struct {
	warehouse string
	version   int64
	// objectsVersion is a version since which the records have held nothing but decisions and reservations.
	objectsVersion int64
	// anchor is the record or checkpoint of this version. While it is unchanged, no later record has been deleted.
	anchor    objectstore.Object
	copying   sync.Mutex // copying a tree writes to the original's header
	objects   *btree.Map[ID, *Object]
	names     *btree.Map[string, *Object]
	links     *btree.Map[string, *Object] // see linksOf
	garbage   *btree.Map[string, string]
	positions *btree.Map[ID, Position]
	dropped   *btree.Map[ID, *Dropped]
	decisions map[int64]Decide
	// These are replaced, never changed.
	roles    map[string]*Role
	defaults []Default
	unnamed  []*Table
	writers  []lastRecord
}

func emptyState(warehouse string) *State {
	return &State{
		warehouse: warehouse, version: -1, dropped: btree.NewMap[ID, *Dropped](0),
		objects: btree.NewMap[ID, *Object](0), names: btree.NewMap[string, *Object](0), decisions: map[int64]Decide{},
		links: btree.NewMap[string, *Object](0), garbage: btree.NewMap[string, string](0), positions: btree.NewMap[ID, Position](0),
	}
}

// Version is the number of the last record in the state. Apply keeps it.
func (s *State) Version() int64 { return s.version }

// SameObjects reports whether two committed states are known to differ at most in their decisions, and in how far
// sequences are reserved.
func (s *State) SameObjects(other *State) bool { return s.objectsVersion == other.objectsVersion }

// Get returns the object with an ID, or nil.
func (s *State) Get(id ID) *Object {
	o, _ := s.objects.Get(id)
	return o
}

// Lookup returns the child of parent with a name, ignoring case, or nil. Catalogs are the children of Root.
func (s *State) Lookup(parent ID, name string) *Object {
	o, _ := s.names.Get(nameKey(parent, name))
	return o
}

// Children returns the children of parent in the order of their names.
func (s *State) Children(parent ID) []*Object {
	return slices.Collect(withPrefix(s.names, nameKey(parent, "")))
}

// Relations returns the tables and views among the Children of a schema.
func (s *State) Relations(schema ID) []*Object {
	return slices.DeleteFunc(s.Children(schema), func(o *Object) bool { return o.Table == nil && o.View == nil })
}

// Tree returns an object, if it exists, and all that it contains.
func (s *State) Tree(id ID) (all []*Object) {
	if o := s.Get(id); o != nil {
		all = append(all, o)
	}
	for i := 0; i < len(all); i++ {
		all = append(all, s.Children(all[i].ID)...)
	}
	return all
}

// Objects yields every object in the order of their IDs.
func (s *State) Objects() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		s.objects.Scan(func(_ ID, o *Object) bool { return yield(o) })
	}
}

// Path returns the names from an object's catalog down to the object.
func (s *State) Path(id ID) []string {
	o := s.Get(id)
	if o == nil {
		return nil
	}
	return append(s.Path(o.Parent), o.Name)
}

// Readers returns the views that name a table or view. Drop does not look at them: the caller decides their fate.
func (s *State) Readers(id ID) []*Object {
	return slices.Collect(withPrefix(s.links, reads+id.text()+keyEnd))
}

// TablesAt returns the tables at a location. Only external ones can be several.
func (s *State) TablesAt(location string) []*Object {
	return slices.Collect(withPrefix(s.links, liesAt+location+keyEnd))
}

// IsTaken reports whether a table lies at, above or below a location.
func (s *State) IsTaken(location string) bool {
	return len(overlapping(s.links, liesAt, location))+len(overlapping(s.links, droppedAt, location)) > 0
}

// Garbage returns the folders of dropped managed tables that may still have to be deleted.
func (s *State) Garbage() []string { return s.garbage.Values() }

// IsGarbage reports whether Garbage lists a folder.
func (s *State) IsGarbage(location string) bool {
	_, ok := s.garbage.Get(location + keyEnd)
	return ok
}

func (s *State) discard(location string) { s.garbage.Set(location+keyEnd, location) }

// Decision returns the decision on a transaction, if there is one.
func (s *State) Decision(id int64) (Decide, bool) {
	d, ok := s.decisions[id]
	return d, ok
}

// Decisions returns the decisions that are not yet forgotten, in the order of their IDs.
func (s *State) Decisions() []Decide {
	return slices.SortedFunc(maps.Values(s.decisions), func(a, b Decide) int { return cmp.Compare(a.ID, b.ID) })
}

// NewID returns an unused ID for Create. It is random, so that concurrent transactions need not agree on a counter.
func (s *State) NewID() ID {
	for {
		if id := ID(firstID + idSpacing*rand.Uint32N((1<<31-firstID)/idSpacing)); s.Get(id) == nil && s.Dropped(id) == nil {
			return id
		}
	}
}

// Apply returns the state as it would be after the changes, without committing them.
func (s *State) Apply(changes []Change) (*State, error) {
	s.copying.Lock()
	next := &State{
		warehouse: s.warehouse, version: s.version, objectsVersion: s.objectsVersion, objects: s.objects.Copy(), names: s.names.Copy(),
		links: s.links.Copy(), garbage: s.garbage.Copy(), positions: s.positions.Copy(), decisions: maps.Clone(s.decisions),
		roles: s.roles, defaults: s.defaults, unnamed: s.unnamed, writers: s.writers, dropped: s.dropped.Copy(),
	}
	s.copying.Unlock()
	for _, change := range changes {
		if err := change.apply(next); err != nil {
			return nil, err
		}
	}
	return next, nil
}

func (s *State) put(o *Object) {
	if old := s.Get(o.ID); old != nil {
		s.remove(old)
	}
	s.objects.Set(o.ID, o)
	s.names.Set(nameKey(o.Parent, o.keyName()), o)
	for _, key := range linksOf(o) {
		s.links.Set(key, o)
	}
}

func (s *State) remove(o *Object) {
	s.objects.Delete(o.ID)
	s.names.Delete(nameKey(o.Parent, o.keyName()))
	for _, key := range linksOf(o) {
		s.links.Delete(key)
	}
}

func (s *State) fullName(o *Object) string {
	return strings.Join(append(s.Path(o.Parent), o.Name), ".")
}

func nameKey(parent ID, name string) string {
	return parent.text() + "/" + strings.ReplaceAll(strings.ToLower(name), "ς", "σ") // Σ has two small forms
}
