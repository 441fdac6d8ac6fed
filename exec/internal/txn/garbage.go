package txn

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"deltad/catalog"
)

// collectGarbage deletes those of some folders whose tables are dropped and no longer read. The drop is committed already,
// so a failure is only logged: the catalog keeps the folder listed for the next attempt.
func (m *Manager) collectGarbage(ctx context.Context, locations ...string) {
	warn := func(message string, fields ...zap.Field) {
		if ctx.Err() == nil {
			m.log.Warn(message, fields...)
		}
	}
	state, err := m.Catalog.Latest(ctx)
	if err != nil {
		warn("cannot list dropped tables", zap.Error(err))
		return
	}
	var collected []catalog.Change
	for _, location := range state.Garbage() {
		if !slices.Contains(locations, location) || !m.retire(location) {
			continue
		}
		m.leases.Forget(location)
		if err := m.Store.DeleteAll(ctx, location); err != nil {
			warn("cannot delete a dropped table", zap.String("location", location), zap.Error(err))
			continue
		}
		collected = append(collected, catalog.Collected{Location: location})
	}
	if len(collected) == 0 {
		return
	}
	if _, err := m.Catalog.Commit(ctx, collected); err != nil {
		warn("cannot record that dropped tables are deleted", zap.Error(err))
	}
}

// retire forgets a dropped table, and reports false if it is still being read.
func (m *Manager) retire(location string) bool {
	m.mu.Lock()
	h := m.handles[location]
	if h != nil && len(h.pins) > 0 {
		h.dropped = true
		m.mu.Unlock()
		return false
	}
	delete(m.handles, location)
	m.mu.Unlock()
	if h != nil { // a checkpoint that is being written would bring the folder back
		h.checkpoints.working.Lock()
		defer h.checkpoints.working.Unlock()
		h.retired.Store(true)
	}
	return true
}
