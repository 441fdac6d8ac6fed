package txn

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/internal/sqlerr"
)

// TempSchemaName names the schema of a session's temporary tables and views.
const TempSchemaName = "pg_temp"

// Session is what one client's transactions share: its place in the queues for locks, and its temporary objects.
// These are laid over the catalog for each of its statements, and never reach the catalog's log.
type Session struct {
	Owner lock.Owner

	awaitsLease, awaitsTurn atomic.Bool

	schema  *catalog.Object
	objects []*catalog.Object
	// positions are those of the sequences that only this session can see.
	positions map[epoch]catalog.Position
	drawn     Drawn
}

func (s *Session) overlay() []catalog.Change {
	if s.schema == nil {
		return nil
	}
	changes := []catalog.Change{catalog.Create{Object: *s.schema}}
	for _, o := range s.objects {
		changes = append(changes, catalog.Create{Object: *o})
	}
	return changes
}

// TempSchema returns the schema of the session's temporary objects, or nil if it has never had any.
func (t *Txn) TempSchema() *catalog.Object { return t.session.schema }

// NeedTempSchema returns the schema of the session's temporary objects, making it if need be.
func (t *Txn) NeedTempSchema() (*catalog.Object, error) {
	if t.session.schema == nil {
		schema := catalog.Object{
			ID: t.state.NewID(), Parent: t.state.Lookup(catalog.Root, catalog.DefaultCatalog).ID,
			Kind: catalog.KindSchema, Name: TempSchemaName, Owner: t.options.User, Created: time.Now().UTC(),
		}
		state, err := t.state.Apply([]catalog.Change{catalog.Create{Object: schema}})
		if err != nil {
			return nil, err
		}
		t.state, t.session.schema = state, &schema
	}
	return t.session.schema, nil
}

// IsTemporary reports whether an object, which may be nil, is a temporary table or view or their schema.
func (t *Txn) IsTemporary(o *catalog.Object) bool {
	schema := t.session.schema
	return o != nil && schema != nil && (o.Parent == schema.ID || o.ID == schema.ID)
}

// TempLocation returns the folder for a new temporary table.
func (t *Txn) TempLocation(id catalog.ID) string {
	return filepath.Join(t.m.scratch, "table"+strconv.FormatUint(uint64(id), 10))
}

// catalogChange is a staged change to the catalog.
type catalogChange struct {
	catalog.Change
	temporary bool
}

func (t *Txn) classify(change catalog.Change) (catalogChange, error) {
	var o *catalog.Object
	switch c := change.(type) {
	case catalog.Create:
		o = &c.Object
	case catalog.Alter:
		o = t.state.Get(c.ID)
	case catalog.SetIndex:
		o = t.state.Get(c.Table)
	case catalog.SetTrigger:
		o = t.state.Get(c.On)
	case catalog.SetNeeds:
		o = t.state.Get(c.ID)
	case catalog.RenameColumn:
		o = t.state.Get(c.ID)
	case catalog.Drop:
		o = t.state.Get(c.ID)
	case catalog.Rename:
		if o = t.state.Get(c.ID); t.IsTemporary(o) != t.IsTemporary(t.state.Get(c.Parent)) {
			return catalogChange{}, sqlerr.New(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
		}
	}
	if t.IsTemporary(o) && o.Kind == catalog.KindSchema {
		return catalogChange{}, sqlerr.New(sqlerr.InsufficientPrivilege, "schema %s belongs to the session and cannot be changed", TempSchemaName)
	}
	return catalogChange{change, t.IsTemporary(o)}, nil
}

// staged returns the changes to the catalog, with or without those to temporary objects.
func (t *Txn) staged(temporary bool) (changes []catalog.Change) {
	for _, c := range t.changes {
		if temporary || !c.temporary {
			changes = append(changes, c.Change)
		}
	}
	return changes
}

// keepTemporary makes the session's temporary objects those that a committed transaction left.
func (t *Txn) keepTemporary() {
	if slices.ContainsFunc(t.changes, func(c catalogChange) bool { return c.temporary }) {
		t.m.replaceTemporary(t.session, t.state.Children(t.session.schema.ID))
	}
}

func (m *Manager) replaceTemporary(s *Session, objects []*catalog.Object) {
	for _, old := range s.objects {
		if old.Table == nil || slices.ContainsFunc(objects, func(o *catalog.Object) bool { return o.ID == old.ID }) {
			continue
		}
		m.tables.remove(old.Table.Location)
		if err := os.RemoveAll(old.Table.Location); err != nil {
			m.log.Warn("cannot delete a temporary table", zap.Error(err))
		}
	}
	s.objects = objects
}

// EndSession deletes a session's temporary tables.
func (m *Manager) EndSession(s *Session) { m.replaceTemporary(s, nil) }
