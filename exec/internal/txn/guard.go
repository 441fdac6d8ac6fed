package txn

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"deltad/deltalog"
	"deltad/objectstore"
)

const (
	guardInterval = time.Second
	// lastVerification bounds the time that a server which stops spends on all its tables together.
	lastVerification = 2 * time.Second
)

func (m *Manager) openLog(location string) *deltalog.Table {
	log := deltalog.NewTable(m.Store, location).Following(m.Catalog.Follow)
	log.Warn = func(err error) {
		m.log.Warn("a table's log was not as it should be", zap.String("table", location), zap.Error(err))
	}
	if !objectstore.Within(m.scratch, location) { // no other engine knows of a temporary table
		log.Guard()
	}
	return log
}

// KeepGuard verifies, until the context ends and once more then, that other writers have not overwritten recent commits.
func (m *Manager) KeepGuard(ctx context.Context) {
	for {
		select {
		case <-time.After(guardInterval):
			for _, table := range m.unverified() {
				m.background.schedule(table, &table.verifications, checkpointTimeout, table.log.Verify)
			}
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastVerification)
			defer cancel()
			tables := m.unverified()
			_ = Each(ctx, len(tables), func(ctx context.Context, i int) error {
				m.background.run(ctx, tables[i], new(job), tables[i].log.Verify)
				return ctx.Err()
			})
			return
		}
	}
}

func (m *Manager) unverified() []*sharedTable {
	return slices.DeleteFunc(m.tables.all(), func(table *sharedTable) bool { return !table.log.NeedsVerifying() })
}
