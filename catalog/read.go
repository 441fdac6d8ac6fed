package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"deltad/objectstore"
)

// Latest returns a state with all that any server committed before the call. If nothing is new, it costs one
// request on S3 and two elsewhere.
func (c *Catalog) Latest(ctx context.Context) (*State, error) {
	s := c.state.Load()
	if objectstore.ListsFromName(c.records) && s.anchor.Location == c.recordLocation(s.version) {
		if last, err := objectstore.IsLast(ctx, c.store, s.anchor); err != nil {
			return nil, err
		} else if last {
			return c.publish(s, s), nil
		}
	}
	next, err := c.Advance(ctx, s, nil)
	if errors.Is(err, ErrTrimmed) {
		next, err = c.load(ctx)
	}
	if err != nil {
		return nil, err
	}
	if next.version < s.version {
		return nil, newError(ErrLost, "", "the catalog at %s has lost its latest records since this server read them", c.records)
	}
	return c.publish(s, next), nil
}

// Known returns the latest state that has been read or committed. It asks the store nothing.
func (c *Catalog) Known() *State { return c.state.Load() }

// publish shares next, which was reached from s, and returns it or a state that is no older.
func (c *Catalog) publish(s, next *State) *State {
	for {
		now := c.state.Load()
		if now != s && now.version >= next.version {
			return now
		}
		if c.state.CompareAndSwap(now, next) {
			return next
		}
	}
}

// Advance returns s with the records that follow it, all or for as long as they are wanted. It may fail with ErrTrimmed.
func (c *Catalog) Advance(ctx context.Context, s *State, wanted func(written time.Time) bool) (*State, error) {
	next := s
	var unreadable error
	for unreadable == nil && s.version >= 0 {
		data, object, err := c.store.Get(ctx, c.recordLocation(next.version+1))
		if errors.Is(err, objectstore.ErrNotExist) || err == nil && wanted != nil && !wanted(object.ModTime) {
			break
		} else if err != nil {
			return nil, err
		}
		if next, unreadable = next.replay(object.Location, data); unreadable == nil {
			next.anchor = object
		}
	}
	// Records are deleted in order, so this comes last, and proves that those above were the real ones and all there are.
	if ok, err := c.anchored(ctx, s); err != nil {
		return nil, err
	} else if !ok {
		return nil, newError(ErrTrimmed, "", "the catalog's records after version %d have been deleted", s.version)
	}
	return next, unreadable
}

func (c *Catalog) anchored(ctx context.Context, s *State) (bool, error) {
	if s.version < 0 {
		return false, nil
	}
	object, err := c.store.Stat(ctx, s.anchor.Location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return false, nil
	}
	return err == nil && object.Version == s.anchor.Version, err
}

// load reads the catalog afresh. Files can be trimmed meanwhile, so damage is believed only if it stays put.
func (c *Catalog) load(ctx context.Context) (*State, error) {
	for previous := ""; ; {
		s, err := c.loadOnce(ctx)
		if !errors.Is(err, ErrTrimmed) && !errors.Is(err, ErrCorrupt) || err.Error() == previous {
			return s, err
		}
		previous = err.Error()
	}
}

func (c *Catalog) loadOnce(ctx context.Context) (*State, error) {
	checkpoints, err := c.listCheckpoints(ctx)
	if err != nil {
		return nil, err
	}
	s, passedOver, err := c.loadBase(ctx, checkpoints)
	if err != nil {
		return nil, err
	}
	newest := ""
	for location, err := range c.numbered(ctx, c.records, s.version) {
		if newest = location; err != nil {
			return nil, err
		}
	}
	if s.version >= 0 {
		if s, err = c.Advance(ctx, s, nil); err != nil {
			return nil, err
		}
	}
	missing := c.recordLocation(s.version + 1)
	switch {
	case passedOver != nil && c.checkpointLocation(s.version+1) <= checkpoints[len(checkpoints)-1]:
		return nil, passedOver
	case missing <= newest:
		return nil, newError(ErrCorrupt, "", "catalog file %s is missing", missing)
	case len(s.writers) > 0 && s.anchor.Location == c.checkpointLocation(s.version):
		// Only a fresh copy, which knows no writers, lacks the record of its checkpoint.
		if _, err = c.store.Stat(ctx, c.recordLocation(s.version)); errors.Is(err, objectstore.ErrNotExist) {
			return nil, newError(ErrCorrupt, "", "catalog file %s is missing, and so may later ones be", c.recordLocation(s.version))
		}
	}
	return s, err
}

// loadBase returns the newest checkpoint that is whole, or else the first record, and what was wrong with any newer one.
func (c *Catalog) loadBase(ctx context.Context, checkpoints []string) (s *State, passedOver, err error) {
	for _, location := range slices.Backward(checkpoints) {
		if s, err = c.loadCheckpoint(ctx, location); !errors.Is(err, ErrCorrupt) {
			return s, passedOver, err
		}
		if passedOver == nil {
			passedOver = err
		}
	}
	s = emptyState(c.warehouse)
	data, object, err := c.store.Get(ctx, c.recordLocation(0))
	if errors.Is(err, objectstore.ErrNotExist) {
		return s, passedOver, nil
	} else if err != nil {
		return nil, nil, err
	}
	if s, err = s.replay(object.Location, data); err == nil {
		s.anchor = object
	}
	return s, passedOver, err
}

func (c *Catalog) loadCheckpoint(ctx context.Context, location string) (*State, error) {
	data, object, err := c.store.Get(ctx, location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return nil, newError(ErrTrimmed, "", "catalog file %s has been deleted", location)
	} else if err != nil {
		return nil, err
	}
	s, err := readCheckpoint(c.warehouse, location, data)
	if err == nil {
		s.anchor = object
	}
	return s, err
}

func (c *Catalog) listCheckpoints(ctx context.Context) (all []string, _ error) {
	for location, err := range c.numbered(ctx, c.checkpoints, -1) {
		if err != nil {
			return nil, err
		}
		all = append(all, location)
	}
	return all, nil
}
