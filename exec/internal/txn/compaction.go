package txn

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"deltad/deltalog"
)

const (
	// CrowdedAt is how many small files a partition has when it is compacted.
	CrowdedAt = 256
	// A partition that has been crowded is compacted sooner while the writes go on, and once more when they stop.
	busyAt, quietAt = 48, 8
	// overdueAfter is how many commits a compaction may rest for. Each leaves a file, which every scan has to open.
	overdueAfter = 96
	// quietAfter is how long a table that was crowded must go without a write for the rest of its small files to be compacted.
	quietAfter = time.Second
)

// Compactor runs the upkeep of a table's files, each in a transaction of its own.
type Compactor interface {
	// Merge rewrites the small files of the partitions that are crowded, and returns their keys. It also takes those
	// that have as many small files as sooner gives for their key.
	Merge(ctx context.Context, ref Ref, sooner map[string]int) (crowded []string, err error)
	// Purge rewrites the file that IsWorn most, and reports whether there are more.
	Purge(ctx context.Context, ref Ref) (more bool, err error)
}

// Each commit that deletes a row writes the whole deletion vector of its file again, so a file with many is rewritten.
const (
	// leastWorn is the fewest deleted rows that are worth it, and mostWorn the most that any file keeps.
	leastWorn, mostWorn = 1 << 10, 16 << 10
	// wornShare is the part of a file's rows that may be deleted.
	wornShare = 20
)

// IsWorn reports whether a file should be rewritten without its deleted rows.
func IsWorn(add *deltalog.Add) bool {
	if add.DeletionVector == nil || add.DeletionVector.Cardinality < leastWorn {
		return false
	}
	rows, _ := add.NumRecords()
	return add.DeletionVector.Cardinality > min(rows/wornShare, mostWorn)
}

func wears(action deltalog.Action) bool {
	add, ok := action.(*deltalog.Add)
	return ok && IsWorn(add)
}

func (m *Manager) requestPurge(table *sharedTable, ref Ref) {
	m.background.schedule(table, &table.purges, compactionRest, func(ctx context.Context) error {
		more, err := m.Compact.Purge(ctx, ref)
		if more {
			m.requestPurge(table, ref)
		}
		return err
	})
}

// crowding is what a table's compactions remember.
type crowding struct {
	mu sync.Mutex
	// partitions have been crowded since the table was last quiet.
	partitions map[string]bool
	quiet      *time.Timer
	// commits counts those that added files since the last compaction began.
	commits int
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
	if m.Compact == nil || p.result == nil || p.IsTemporary() || !compactsItself(p) || !slices.ContainsFunc(p.commit.Actions, addsData) {
		return
	}
	if p.grouped && slices.ContainsFunc(p.commit.Actions, wears) {
		m.requestPurge(p.shared, p.Ref)
	}
	c := &p.shared.crowding
	c.mu.Lock()
	if c.quiet != nil {
		c.quiet.Reset(quietAfter)
	}
	c.commits++
	busy, overdue := len(c.partitions) > 0, c.commits == overdueAfter
	c.mu.Unlock()
	if files := p.result.NumFiles(); files >= CrowdedAt || busy && files >= busyAt {
		m.requestCompaction(p.shared, p.Ref, false)
	}
	if busy && overdue {
		m.background.hurry(&p.shared.compactions)
	}
}

func (m *Manager) requestCompaction(table *sharedTable, ref Ref, quiet bool) {
	m.background.schedule(table, &table.compactions, compactionRest, func(ctx context.Context) error {
		c := &table.crowding
		sooner, least := map[string]int{}, busyAt
		if quiet {
			least = quietAt
		}
		c.mu.Lock()
		for key := range c.partitions {
			sooner[key] = least
		}
		c.commits = 0
		c.mu.Unlock()
		crowded, err := m.Compact.Merge(ctx, ref, sooner)
		c.mu.Lock()
		defer c.mu.Unlock()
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
			c.quiet = time.AfterFunc(quietAfter, func() { m.requestCompaction(table, ref, true) })
		}
		return err
	})
}

// KeptElsewhere returns the newest version of the table that a transaction keeps, or nil.
func (tb *Table) KeptElsewhere() *deltalog.Snapshot {
	return tb.txn.m.readers.newestKept(&tb.shared.versions, tb.view)
}
