// Package txn runs transactions over the catalog and any number of Delta tables.
//
// Statements stage their changes in memory and their data files in a scratch folder, so a rollback or a crash leaves
// nothing in a table. Writers of one table queue behind its lock and its lease; what makes a commit safe against
// everyone else is the log's put-if-absent and Delta's conflict check.
package txn

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/objectstore"
)

// Manager is what the transactions of one server share. Each of its parts has its own mutex, and none is held across a
// request to the store.
type Manager struct {
	Store   objectstore.Store
	Catalog *catalog.Catalog
	Locks   lock.Table
	// Compact, if set, is run in the background for a table that may have too many small files or deleted rows.
	Compact Compactor
	// Indexes bounds the memory for finding single rows, and Load fills it.
	Indexes *index.Cache
	Load    Loader
	// Reserve is kept large enough to drop or empty any table on a full disk.
	Reserve *objectstore.Reserve

	leases             *objectstore.Leases
	warehouse, scratch string
	// announcement is where other servers learn of this one's pins.
	announcement string
	// deadlockAfter is longer than it takes to get the lease of a dead server.
	deadlockAfter time.Duration
	log           *zap.Logger

	tables     openTables
	committer  committer
	readers    readers
	pins       pins
	applied    appliedDecisions
	background *background

	// paths counts the names given out in scratch.
	paths   atomic.Int64
	commits atomic.Int64
	tidied  atomic.Pointer[catalog.State]
	// relinked maps the location of a shallow clone to the entry in the catalog that its log is known to fit.
	relinked sync.Map
	// exports has the snapshots that transactions have exported, by their names.
	exports sync.Map
	// blocks maps the id of a sequence to the server's block of it.
	blocks sync.Map
	// mostFiles is the largest number of files that a commit has left a table with.
	mostFiles atomic.Int64
}

// NewManager returns the manager of a warehouse. Transactions keep their files in scratch, a local folder.
func NewManager(store objectstore.Store, c *catalog.Catalog, leases *objectstore.Leases, warehouse, scratch string, log *zap.Logger) *Manager {
	m := &Manager{
		Store: store, Catalog: c, leases: leases, warehouse: warehouse, scratch: scratch, deadlockAfter: 2 * leases.TTL(), log: log,
		background: newBackground(log),
	}
	m.tables.byLocation, m.tables.openLog = map[string]*sharedTable{}, m.openLog
	return m
}

// Close ends the work in the background. The transactions must have ended.
func (m *Manager) Close() { m.background.close() }

// Commits counts the transactions that have committed a change.
func (m *Manager) Commits() int64 { return m.commits.Load() }

// Awaited returns what a session waits for: a kind of lock, "lease", "commit" or nothing. Any goroutine may ask.
func (m *Manager) Awaited(s *Session) string {
	if s.awaitsLease.Load() {
		return "lease"
	} else if s.awaitsTurn.Load() {
		return "commit"
	}
	return string(m.Locks.Awaited(&s.Owner))
}

// sharedTable is what all transactions share of the table at one location.
type sharedTable struct {
	log *deltalog.Table
	// turn is held by the transaction that is committing to the table.
	turn       chan struct{}
	indexes    index.Tables
	departures departures
	addresses  addresses
	decided    atomic.Pointer[decidedSnapshot]
	// readUnder is the generation of the lease under which the log was last read.
	readUnder atomic.Int64
	counters  identityCounters
	versions  oldVersions

	checkpoints, compactions, purges, verifications job
	crowding                                        crowding

	awaitingLease atomic.Int32
	deleted       atomic.Bool
}

// openTables holds the tables that the server has used.
type openTables struct {
	openLog func(location string) *deltalog.Table

	mu         sync.Mutex
	byLocation map[string]*sharedTable
}

func (o *openTables) open(location string) *sharedTable {
	o.mu.Lock()
	defer o.mu.Unlock()
	shared := o.byLocation[location]
	if shared == nil {
		shared = &sharedTable{log: o.openLog(location), turn: make(chan struct{}, 1)}
		o.byLocation[location] = shared
	}
	return shared
}

// cached returns the latest snapshot that the server has of a table, or nil.
func (o *openTables) cached(location string) *deltalog.Snapshot {
	o.mu.Lock()
	defer o.mu.Unlock()
	if shared := o.byLocation[location]; shared != nil {
		return shared.log.Known()
	}
	return nil
}

// remove returns the table that it forgets, or nil.
func (o *openTables) remove(location string) *sharedTable {
	o.mu.Lock()
	defer o.mu.Unlock()
	shared := o.byLocation[location]
	if delete(o.byLocation, location); shared != nil {
		shared.indexes.Forget()
	}
	return shared
}

func (o *openTables) all() []*sharedTable {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.byLocation))
}
