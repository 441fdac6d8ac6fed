package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"deltad/objectstore"
)

const (
	ownFolder          = "_deltad"
	checkpointInterval = 100
)

// Catalog is the log of one warehouse.
type Catalog struct {
	store       objectstore.Store
	warehouse   string
	records     string
	checkpoints string
	state       atomic.Pointer[State]
	turn        chan struct{} // held while committing, so that this server's writers do not race one another
}

// Open reads the catalog of a warehouse, and starts one if there is none.
func Open(ctx context.Context, store objectstore.Store, warehouse string) (*Catalog, error) {
	c := at(store, warehouse)
	s, err := c.load(ctx)
	if err != nil {
		return nil, err
	}
	if s.version < 0 {
		first := Create{Object{ID: firstID, Kind: KindCatalog, Name: DefaultCatalog, Created: time.Now().UTC()}}
		if _, err := c.write(ctx, s, []Change{first}); err != nil && !errors.Is(err, objectstore.ErrExists) {
			return nil, err
		}
	}
	return c, nil
}

func at(store objectstore.Store, warehouse string) *Catalog {
	records := objectstore.Join(warehouse, ownFolder, "catalog")
	return &Catalog{store: store, warehouse: warehouse, records: records, checkpoints: objectstore.Join(records, "checkpoints"), turn: make(chan struct{}, 1)}
}

func (c *Catalog) load(ctx context.Context) (*State, error) {
	s, err := c.loadCheckpoint(ctx)
	if err != nil {
		return nil, err
	}
	c.state.Store(s)
	newest := ""
	for object, err := range c.store.List(ctx, c.records, objectstore.ListOptions{After: fileName(s.version)}) {
		if err != nil {
			return nil, err
		}
		if isNumbered(c.records, object.Location) {
			newest = object.Location
		}
	}
	if s, err = c.Latest(ctx); err != nil {
		return nil, err
	}
	if next := c.recordLocation(s.version + 1); next <= newest {
		return nil, newError(ErrCorrupt, "", "catalog file %s is missing", next)
	}
	return s, nil
}

// NewTableLocation returns a fresh folder for a managed table. Its name starts with the table's, as a help to people.
func (c *Catalog) NewTableLocation(name string) string {
	hint := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(name))
	return objectstore.Join(c.warehouse, "tables", strings.TrimLeft(fmt.Sprintf("%.48s-%s", hint, uuid.NewString()), "_-"))
}

// Latest returns a state with all that any server committed before the call. It costs one request if nothing is new.
func (c *Catalog) Latest(ctx context.Context) (*State, error) {
	for {
		s := c.state.Load()
		location := c.recordLocation(s.version + 1)
		data, _, err := c.store.Get(ctx, location)
		if errors.Is(err, objectstore.ErrNotExist) {
			return s, nil
		} else if err != nil {
			return nil, err
		}
		next, err := s.replay(location, data)
		if err != nil {
			return nil, err
		}
		c.state.CompareAndSwap(s, next)
	}
}

// Check fails unless the latest version is in the store. Latest alone would take a lost warehouse for an unchanged one.
func (c *Catalog) Check(ctx context.Context) error {
	s, err := c.Latest(ctx)
	if err != nil {
		return err
	}
	if _, err = c.store.Stat(ctx, c.recordLocation(s.version)); errors.Is(err, objectstore.ErrNotExist) {
		if _, missing := c.store.Stat(ctx, c.checkpointLocation(s.version)); missing == nil { // all that a fresh copy has
			return nil
		}
	}
	return err
}

// Commit checks the changes against the latest state and makes them durable, all or none.
// After objectstore.ErrOutcomeUnknown they may have been committed; after any other error they have not.
func (c *Catalog) Commit(ctx context.Context, changes []Change) (*State, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		s, err := c.Latest(ctx)
		if err != nil || len(changes) == 0 {
			return s, err
		}
		if s, err = c.write(ctx, s, changes); !errors.Is(err, objectstore.ErrExists) {
			return s, err
		}
	}
}

// write commits the changes as the record after s.
func (c *Catalog) write(ctx context.Context, s *State, changes []Change) (*State, error) {
	if _, err := s.Apply(changes); err != nil {
		return nil, err
	}
	r := record{Format: firstFormat, ID: uuid.NewString()}
	for _, change := range changes {
		r.Changes = append(r.Changes, change.stored().mapLocations(s.relative))
		r.Format = max(r.Format, change.stored().format())
	}
	data, err := json.Marshal(r)
	if err != nil {
		return nil, newError(ErrInvalid, "", "cannot store the change: %v", err)
	}
	// Taking the state from the bytes proves that they can be replayed, and shares nothing with the caller.
	location := c.recordLocation(s.version + 1)
	next, err := s.replay(location, data)
	if err != nil {
		return nil, err
	}
	if _, err := objectstore.Create(ctx, c.store, location, data); err != nil {
		return nil, err
	}
	c.state.CompareAndSwap(s, next)
	if next.version > 0 && next.version%checkpointInterval == 0 {
		_ = c.writeCheckpoint(ctx, next) // the commit stands; without the checkpoint the next start reads more records
	}
	return next, nil
}

func (c *Catalog) writeCheckpoint(ctx context.Context, s *State) error {
	data, err := json.Marshal(s.checkpoint())
	if err != nil {
		return err
	}
	if err := c.store.Put(ctx, c.checkpointLocation(s.version), bytes.NewReader(data)); err != nil {
		return err
	}
	all, err := c.listCheckpoints(ctx)
	if err != nil {
		return err
	}
	// The one before the newest stays for a server that is just starting.
	return c.store.Delete(ctx, c.checkpoints, all[:max(0, len(all)-2)]...)
}

func (c *Catalog) loadCheckpoint(ctx context.Context) (*State, error) {
	all, err := c.listCheckpoints(ctx)
	if err != nil || len(all) == 0 {
		return emptyState(c.warehouse), err
	}
	location := all[len(all)-1]
	data, _, err := c.store.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	return readCheckpoint(c.warehouse, location, data)
}

func (c *Catalog) listCheckpoints(ctx context.Context) ([]string, error) {
	var all []string
	for object, err := range c.store.List(ctx, c.checkpoints, objectstore.ListOptions{}) {
		if err != nil {
			return nil, err
		}
		if isNumbered(c.checkpoints, object.Location) {
			all = append(all, object.Location)
		}
	}
	return all, nil
}

func (c *Catalog) recordLocation(version int64) string { return c.records + "/" + fileName(version) }

func (c *Catalog) checkpointLocation(version int64) string {
	return c.checkpoints + "/" + fileName(version)
}

func fileName(version int64) string { return fmt.Sprintf("%020d.json", version) }

func isNumbered(folder, location string) bool {
	name, _ := objectstore.Relative(folder, location)
	return len(name) == len(fileName(0)) && strings.TrimLeft(name, "0123456789") == ".json"
}
