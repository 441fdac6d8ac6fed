package txn

import (
	"context"
	"slices"
	"strings"
	"time"

	"deltad/deltalog"
)

const (
	// CrowdedAt is how many small files a partition has when it is compacted.
	CrowdedAt = 256
	// A partition that has been crowded is compacted sooner while the writes go on, and once more when they stop.
	busyAt, quietAt = 48, 8
	// quietAfter is how long a table that was crowded must go without a write for the rest of its small files to be compacted.
	quietAfter = time.Second
)

// Compactor rewrites the small files of the partitions that are crowded, and returns their keys. It also takes those
// that have as many small files as sooner gives for their key.
type Compactor func(ctx context.Context, ref Ref, sooner map[string]int) (crowded []string, err error)

// crowding is what a table's compactions remember. Manager.mu guards it.
type crowding struct {
	// partitions have been crowded since the table was last quiet.
	partitions map[string]bool
	quiet      *time.Timer
}

func compactsItself(p *tableCommit) bool {
	if value, set := p.result.Metadata().Property("delta.autoOptimize.autoCompact"); set {
		return !strings.EqualFold(value, "false")
	}
	return p.Managed
}

func addsData(action deltalog.Action) bool {
	add, ok := action.(*deltalog.Add)
	return ok && add.DataChange
}

// noteGrowth asks for a compaction if a commit may have made one worthwhile.
func (m *Manager) noteGrowth(p *tableCommit) {
	if m.Compact == nil || p.result == nil || p.temporary || !compactsItself(p) || !slices.ContainsFunc(p.commit.Actions, addsData) {
		return
	}
	m.mu.Lock()
	if quiet := p.handle.crowding.quiet; quiet != nil {
		quiet.Reset(quietAfter)
	}
	busy := len(p.handle.crowding.partitions) > 0
	m.mu.Unlock()
	if files := p.result.NumFiles(); files >= CrowdedAt || busy && files >= busyAt {
		m.requestCompaction(p.handle, p.Ref, false)
	}
}

func (m *Manager) requestCompaction(h *handle, ref Ref, quiet bool) {
	m.request(h, &h.compactions, func(ctx context.Context) error {
		c := &h.crowding
		sooner, least := map[string]int{}, busyAt
		if quiet {
			least = quietAt
		}
		m.mu.Lock()
		for key := range c.partitions {
			sooner[key] = least
		}
		m.mu.Unlock()
		crowded, err := m.Compact(ctx, ref, sooner)
		m.mu.Lock()
		defer m.mu.Unlock()
		if c.partitions == nil || quiet {
			c.partitions = map[string]bool{}
		}
		for _, key := range crowded {
			c.partitions[key] = true
		}
		if c.quiet != nil {
			c.quiet.Stop()
		}
		if c.quiet = nil; len(c.partitions) > 0 && err == nil {
			c.quiet = time.AfterFunc(quietAfter, func() { m.requestCompaction(h, ref, true) })
		}
		return err
	})
}

// KeepsSnapshots reports whether a transaction is running that a compaction could make fail.
func (m *Manager) KeepsSnapshots() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.keepsSnapshots()
}

func (m *Manager) keepsSnapshots() bool {
	for _, r := range m.readers {
		if r.keepsSnapshots {
			return true
		}
	}
	return false
}

// CommitUnnoticed commits a compaction whose table is locked, unless that could fail a transaction which keeps its
// snapshots. Those that begin meanwhile wait for it.
func (t *Txn) CommitUnnoticed(ctx context.Context) error {
	m, done := t.m, make(chan struct{})
	m.mu.Lock()
	if m.compacting != nil || m.keepsSnapshots() {
		m.mu.Unlock()
		return nil
	}
	m.compacting = done
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.compacting = nil
		close(done)
	}()
	return t.Commit(ctx)
}
