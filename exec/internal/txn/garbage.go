package txn

import (
	"context"

	"go.uber.org/zap"

	"deltad/catalog"
)

// collectGarbage is collect for a client that should not wait for other servers to tell what they read.
func (m *Manager) collectGarbage(ctx context.Context, locations ...string) {
	if others, err := m.otherServers(ctx); err == nil && len(others) == 0 {
		m.collect(ctx, locations, nil)
		return
	}
	m.background.spawn(func(ctx context.Context) { m.collectUnpinned(ctx, locations) })
}

func (m *Manager) collectUnpinned(ctx context.Context, locations []string) {
	if pins, err := m.awaitPins(ctx); err == nil {
		m.collect(ctx, locations, pins)
	} else if ctx.Err() == nil {
		m.log.Warn("cannot delete dropped tables yet", zap.Error(err))
	}
}

// collect deletes those of some folders whose tables are dropped and no longer read. The drop is committed already,
// so a failure is only logged: the catalog keeps the folder listed for the next attempt.
func (m *Manager) collect(ctx context.Context, locations []string, elsewhere []sharedPin) {
	warn := func(message string, fields ...zap.Field) {
		if ctx.Err() == nil {
			m.log.Warn(message, fields...)
		}
	}
	unread := make(map[string]bool, len(locations))
	for _, location := range locations {
		unread[m.sharedName(location)] = true
	}
	for _, pin := range elsewhere {
		delete(unread, pin.Folder)
	}
	state, err := m.Catalog.Latest(ctx)
	if err != nil {
		warn("cannot list dropped tables", zap.Error(err))
		return
	}
	var collected []catalog.Change
	for _, location := range state.Garbage() {
		if !unread[m.sharedName(location)] || !m.retire(location) {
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
	if m.pins.deferDrop(location) {
		return false
	}
	if table := m.tables.remove(location); table != nil { // a checkpoint that is being written would bring the folder back
		table.checkpoints.running.Lock()
		defer table.checkpoints.running.Unlock()
		table.deleted.Store(true)
	}
	return true
}
