// Package exec runs SQL statements on the Delta tables of a warehouse. It keeps sessions and their transactions, and
// hands each statement to the package of its family under exec/internal. It knows nothing of the wire.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/exec/internal/load"
	"deltad/exec/internal/pgcatalog"
	"deltad/exec/internal/report"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/engine"
	"deltad/objectstore"
)

// Options configure a Database.
type Options struct {
	// Warehouse is the folder of the catalog and the managed tables. It is created if need be.
	Warehouse string
	// AllowLocations are the folders under which external tables may lie.
	AllowLocations []string
	// Dialect is the dialect of new sessions: "postgres", the default, or "spark".
	Dialect string
	// MemoryLimit is the engine's share of memory in bytes. Zero leaves it to the engine.
	MemoryLimit int64
	Logger      *zap.Logger

	store objectstore.Store // for tests
}

// Database is an open warehouse. It is safe for concurrent use.
type Database struct {
	options  Options
	server   *run.Server
	manager  *txn.Manager
	leases   *objectstore.Leases
	scratch  *scratch
	sessions pgcatalog.Sessions

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open opens a warehouse.
func Open(ctx context.Context, options Options) (*Database, error) {
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	if options.store == nil {
		options.store = objectstore.NewLocal()
	}
	locations, err := resolveLocations(options)
	if err != nil {
		return nil, err
	}
	names, err := catalog.Open(ctx, options.store, locations.Warehouse)
	if err != nil {
		return nil, fmt.Errorf("cannot open warehouse %s: %w", locations.Warehouse, err)
	}
	db := &Database{options: options, server: &run.Server{Locations: locations, Report: report.Rows, Files: load.ReadFiles}}
	if db.scratch, err = claimScratch(objectstore.Join(locations.Warehouse, "_scratch")); err != nil {
		return nil, err
	}
	db.server.Engine, err = engine.Open(ctx, engine.Config{
		ScratchDir: db.scratch.dir, AllowedDirs: append([]string{locations.Warehouse}, locations.Allowed...), MemoryLimit: options.MemoryLimit,
	})
	if err != nil {
		return nil, errors.Join(err, db.scratch.release())
	}
	db.leases = objectstore.NewLeases(options.store, db.scratch.owner, objectstore.LeaseOptions{})
	db.manager = txn.NewManager(options.store, names, db.leases, db.scratch.dir, options.Logger)
	ctx, db.stop = context.WithCancel(context.WithoutCancel(ctx))
	db.background.Go(func() { db.manager.Recover(ctx) })
	return db, nil
}

func resolveLocations(options Options) (l run.Locations, err error) {
	if l.Warehouse, err = objectstore.Resolve(options.Warehouse); err != nil {
		return l, fmt.Errorf("warehouse: %w", err)
	}
	for _, text := range options.AllowLocations {
		location, err := objectstore.Resolve(text)
		if err != nil {
			return l, fmt.Errorf("allowed location: %w", err)
		}
		l.Allowed = append(l.Allowed, location)
	}
	return l, nil
}

// Close gives up the tables' leases and frees the engine. The sessions must be closed first.
func (db *Database) Close(ctx context.Context) error {
	db.stop()
	db.background.Wait()
	err := db.leases.Close(ctx)
	db.server.Engine.Close()
	return errors.Join(err, db.scratch.release())
}
