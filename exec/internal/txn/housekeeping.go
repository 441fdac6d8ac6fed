package txn

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"go.uber.org/zap"

	"deltad/objectstore"
)

const (
	housekeepingInterval = 30 * time.Second
	// abandonedAfter is when the folder of a managed table that never reached the catalog is deleted.
	abandonedAfter = 24 * time.Hour
)

// KeepHouse finishes, until the context ends, what servers that died left half done. Readers and writers cope without
// it, so a failure is only logged: it serves other engines, and frees space.
func (m *Manager) KeepHouse(ctx context.Context) {
	for {
		if err := m.Tidy(ctx); err != nil && ctx.Err() == nil {
			m.log.Warn("housekeeping failed", zap.Error(err))
		}
		select {
		case <-time.After(housekeepingInterval):
		case <-ctx.Done():
			return
		}
	}
}

// Tidy is one round of KeepHouse. It leaves alone what is new since the last round, since a living server is probably
// seeing to that.
func (m *Manager) Tidy(ctx context.Context) error {
	state, err := m.Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	previous := m.tidied.Swap(state)
	earlier := cmp.Or(previous, state)
	if garbage := earlier.Garbage(); len(garbage) > 0 {
		m.collectUnpinned(ctx, garbage)
	}
	var failures []error
	if expired := state.Expired(time.Now()); len(expired) > 0 { // their folders become garbage
		_, err := m.Catalog.Commit(objectstore.Freeing(ctx), expired)
		failures = append(failures, err)
	}
	for _, d := range earlier.Decisions() {
		if _, open := state.Decision(d.ID); open && d.Commit {
			failures = append(failures, m.finish(objectstore.Freeing(ctx), state, d))
		}
	}
	if previous == nil {
		failures = append(failures, m.labelTheRest(ctx, state))
	}
	m.sizeReserve(state)
	return errors.Join(append(failures, m.relinkClones(ctx, state), m.sweepPending(ctx))...)
}

func pendingFolder(warehouse string) string { return objectstore.Join(warehouse, "_deltad", "pending") }

func pendingMarker(warehouse, location string) string {
	return objectstore.Join(pendingFolder(warehouse), path.Base(location))
}

// announce leaves a marker before anything is written to the folder of a new managed table. Only a folder with a
// marker is ever taken for abandoned, so a catalog that is lost or restored from an older copy costs no table its files.
func (tb *Table) announce(ctx context.Context) error {
	if !tb.isNew() || !tb.Managed || tb.IsTemporary() || !tb.announced.IsZero() {
		return nil
	}
	m := tb.txn.m
	tb.announced = time.Now()
	name, _ := objectstore.Relative(m.warehouse, tb.Location)
	return m.Store.Put(ctx, pendingMarker(m.warehouse, tb.Location), strings.NewReader(name))
}

func (m *Manager) sweepPending(ctx context.Context) error {
	for marker, err := range m.Store.List(ctx, pendingFolder(m.warehouse), objectstore.ListOptions{}) {
		if err != nil {
			return err
		}
		if strings.HasPrefix(path.Base(marker.Location), ".") {
			continue // a file that is being written
		}
		name, _, err := m.Store.Get(ctx, marker.Location)
		if errors.Is(err, objectstore.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := m.settlePending(ctx, marker, objectstore.Join(m.warehouse, string(name))); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) settlePending(ctx context.Context, marker objectstore.Object, location string) error {
	state, err := m.Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	if !state.Keeps(location) {
		if time.Since(marker.ModTime) < abandonedAfter || pendingMarker(m.warehouse, location) != marker.Location || !objectstore.Within(m.warehouse, location) {
			return nil
		}
		// The marker may have come back with an older copy of the catalog.
		named, err := wasNamed(ctx, m.Store, location)
		if err == nil && !named {
			err = m.Store.DeleteAll(ctx, location)
		}
		if err != nil {
			return err
		}
	}
	return m.Store.Delete(ctx, pendingFolder(m.warehouse), marker.Location)
}
