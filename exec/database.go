// Package exec runs SQL statements on the Delta tables of a warehouse. It keeps sessions and their transactions, and
// hands each statement to the package of its family under exec/internal. It knows nothing of the wire.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/exec/internal/confine"
	"deltad/exec/internal/index"
	"deltad/exec/internal/jobs"
	"deltad/exec/internal/load"
	"deltad/exec/internal/pgcatalog"
	"deltad/exec/internal/procedure"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/cluster"
	"deltad/internal/engine"
	"deltad/internal/memo"
	"deltad/internal/password"
	"deltad/internal/session"
	"deltad/objectstore"
)

// Options configure a Database.
type Options struct {
	// Warehouse is the folder or URL of the catalog and the managed tables. It is created if need be.
	Warehouse string
	// AllowLocations are the folders and URLs under which external tables may lie.
	AllowLocations []string
	// Stores says how to reach buckets.
	Stores []objectstore.Access
	// Scratch is a local folder for uncommitted files, spills and the file cache. It has a default.
	Scratch string
	// CacheSize bounds the local copies of files in cloud stores, in bytes. Zero is 20 GiB.
	CacheSize int64
	// Dialect is the dialect of new sessions: "postgres", the default, or "spark".
	Dialect string
	// Spark is the connection string of a Spark Connect server, such as sc://host:15002, or empty.
	Spark string
	// MemoryLimit is the engine's share of memory in bytes. Zero leaves it to the engine.
	MemoryLimit int64
	// MaxNesting bounds the levels of nesting in a client's statement. Zero is 1000, which is also the most.
	MaxNesting int
	// MaxSpoolSize bounds the bytes of rows that one cursor, RETURNING or load stores. Zero is 100 GiB.
	MaxSpoolSize int64
	// MaxSpillSize bounds the bytes that the engine spills to disk. Zero is 90% of the free space.
	MaxSpillSize int64
	// SlowStatement, unless zero, is the duration from which statements are logged.
	SlowStatement time.Duration
	// NoScheduler leaves the jobs to other servers.
	NoScheduler bool
	Logger      *zap.Logger

	// These are for tests.
	wrapStore func(objectstore.Store) objectstore.Store
	leases    objectstore.LeaseOptions
}

const (
	defaultCacheSize = 20 << 30
	defaultSpoolSize = 100 << 30
	// indexShare is the part of the memory limit that indexes and their rows may take from the engine.
	indexShare = 3
)

// Database is an open warehouse. It is safe for concurrent use.
type Database struct {
	options     Options
	server      *run.Server
	manager     *txn.Manager
	leases      *objectstore.Leases
	cluster     *cluster.Cluster // or nil
	scratch     *scratch
	sessions    pgcatalog.Sessions
	parsed      *memo.Cache[parseKey, []session.Statement]
	interpreter *procedure.Interpreter
	metrics     *metrics
	throttle    password.Throttle
	webPIDs     atomic.Int64
	// clients maps the id of each session to its session.Client.
	clients    sync.Map
	statements pgcatalog.Statements
	scheduler  *jobs.Scheduler

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open opens a warehouse.
func Open(ctx context.Context, options Options) (*Database, error) {
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	options.CacheSize = cmp.Or(options.CacheSize, defaultCacheSize)
	locations, err := resolveLocations(options)
	if err != nil {
		return nil, err
	}
	db := &Database{options: options, server: &run.Server{Locations: locations, Files: load.ReadFiles, Plans: run.NewPlanCache()}}
	db.parsed = memo.NewCache[parseKey, []session.Statement](parseCacheSize)
	db.interpreter = procedure.New()
	db.server.MaxSpoolSize = cmp.Or(options.MaxSpoolSize, defaultSpoolSize)
	if err := makePrivate(locations.Warehouse); err != nil {
		return nil, err
	}
	var store objectstore.Store = locations.Stores
	if options.wrapStore != nil {
		store = options.wrapStore(store)
	}
	reserve := objectstore.NewReserve(store, locations.Warehouse, objectstore.Join(locations.Warehouse, "_deltad", "reserve"))
	if err := reserve.Spend(func() (err error) {
		db.scratch, err = claimScratch(locations.Scratch)
		return err
	}); err != nil {
		return nil, err
	}
	if err := db.start(ctx, reserve); err != nil {
		return nil, errors.Join(err, db.scratch.release())
	}
	return db, nil
}

func (db *Database) start(ctx context.Context, reserve *objectstore.Reserve) error {
	options, locations := db.options, db.server.Locations
	if err := reserve.Spend(func() error { return locations.Stores.UseCache(db.scratch.cache, options.CacheSize) }); err != nil {
		return err
	}
	names, err := catalog.Open(ctx, reserve, locations.Warehouse)
	if err != nil {
		return err
	}
	if err := db.openCluster(); err != nil {
		return err
	}
	readable := append([]string{locations.Warehouse, db.scratch.cache}, locations.Allowed...)
	db.server.DuckDB, err = engine.Open(ctx, engine.Config{
		ScratchDir: db.scratch.dir, MemoryLimit: options.MemoryLimit, MaxSpillSize: options.MaxSpillSize,
		AllowedDirs: slices.DeleteFunc(readable, func(location string) bool { return !objectstore.IsLocal(location) }),
	})
	if err != nil {
		return err
	}
	db.leases = objectstore.NewLeases(locations.Confine(reserve.Always()), db.scratch.owner, options.leases)
	db.manager = txn.NewManager(locations.Confine(reserve), names, db.leases, locations.Warehouse, db.scratch.dir, options.Logger)
	db.manager.Compact, db.manager.Reserve = &compactor{server: db.server, manager: db.manager}, reserve
	db.manager.Indexes, db.manager.Load = index.NewCache(db.server.DuckDB.MemoryLimit()/indexShare), db.loadIndex
	db.scheduler = db.newScheduler(reserve.Always())
	db.metrics = db.newMetrics()
	reserve.Keep(0)
	keepAnnounced := db.manager.Announce(ctx, db.scratch.owner)
	ctx, db.stop = context.WithCancel(context.WithoutCancel(ctx))
	db.background.Go(func() { keepAnnounced(ctx) })
	db.background.Go(func() { db.manager.KeepGuard(ctx) })
	db.background.Go(func() { db.manager.KeepHouse(ctx) })
	db.background.Go(func() {
		names.KeepSmall(ctx, func(err error) { options.Logger.Warn("cannot delete old catalog records", zap.Error(err)) })
	})
	db.background.Go(func() { db.giveMemoryBack(ctx) })
	db.background.Go(func() { db.chargeIndexes(ctx) })
	if !options.NoScheduler {
		db.background.Go(func() { db.scheduler.Keep(ctx) })
	}
	return nil
}

func resolveLocations(options Options) (l confine.Locations, err error) {
	l.Stores = objectstore.NewStores(options.Stores)
	if l.Warehouse, err = l.Stores.Resolve(options.Warehouse); err != nil {
		return l, fmt.Errorf("warehouse: %w", err)
	}
	for _, text := range options.AllowLocations {
		location, err := l.Stores.Resolve(text)
		if err != nil {
			return l, fmt.Errorf("allowed location: %w", err)
		}
		l.Allowed = append(l.Allowed, location)
	}
	if options.Scratch == "" {
		options.Scratch, err = defaultScratch(l.Warehouse)
	}
	if err == nil {
		l.Scratch, err = objectstore.Resolve(options.Scratch)
	}
	if err != nil {
		return l, fmt.Errorf("scratch folder: %w", err)
	}
	return l, nil
}

// Close gives up the tables' leases and frees the engine. The sessions must be closed first.
func (db *Database) Close(ctx context.Context) error {
	db.stop()
	db.background.Wait()
	db.manager.Close()
	db.manager.ReturnBlocks(objectstore.Briefly(ctx))
	err := errors.Join(db.leases.Close(ctx), db.scheduler.Leases.Close(ctx))
	db.server.DuckDB.Close()
	if db.cluster != nil {
		db.cluster.Close(ctx)
	}
	return errors.Join(err, db.scratch.release())
}
