// Package harness starts servers for tests, on loopback and temporary folders: inside the test's process, or as a
// process of their own that can be killed.
package harness

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"deltad/exec"
	"deltad/objectstore"
	"deltad/server"
)

// Options say what a server serves. Folders that are left empty are made for the test.
type Options struct {
	Warehouse string
	// External is the folder in which external tables are allowed.
	External string
	Dialect  string
	// Spark is the connection string of a cluster, for Start.
	Spark string
	// Stores says how to reach the buckets of a Warehouse or External in a cloud store.
	Stores  []objectstore.Access
	Scratch string
	// CacheSize is for Start.
	CacheSize int64
	// Binary is what StartProcess runs, if not a fresh build.
	Binary string
	// Released tells that it is an earlier release, which knows no buckets at Google.
	Released bool
	// Settings is more lines for the configuration file of a Process.
	Settings string
	// NoScheduler, SlowStatement and Logger are for Start.
	NoScheduler   bool
	SlowStatement time.Duration
	Logger        *zap.Logger
}

func (o Options) complete(t testing.TB) Options {
	if o.Warehouse == "" {
		o.Warehouse = t.TempDir()
	}
	if o.Scratch == "" && !objectstore.IsLocal(o.Warehouse) {
		o.Scratch = t.TempDir()
	}
	if o.External == "" {
		o.External = t.TempDir()
	}
	o.Stores = slices.DeleteFunc(withoutRealClouds(o.Stores), func(a objectstore.Access) bool { return o.Released && a.Bucket == "gs://" })
	if o.Dialect == "" {
		o.Dialect = "postgres"
	}
	return o
}

// Server is a running server. Starting another with its Options serves the same tables.
type Server struct {
	Options
	Address string
	// DB is nil for a Process.
	DB *exec.Database
	// Stop shuts the server down cleanly and waits for it. The end of the test does so too.
	Stop func()
}

// Start runs a server inside the test's process.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	options = options.complete(t)
	log := cmp.Or(options.Logger, zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel)))
	background := context.WithoutCancel(t.Context())
	db, err := exec.Open(background, exec.Options{
		Warehouse: options.Warehouse, AllowLocations: []string{options.External}, Dialect: options.Dialect, Logger: log,
		Stores: options.Stores, Scratch: options.Scratch, SlowStatement: options.SlowStatement, Spark: options.Spark,
		CacheSize: options.CacheSize, NoScheduler: options.NoScheduler,
		MemoryLimit: 2 << 30, // so that a bad plan cannot take the machine with it
	})
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(background, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(background)
	served := make(chan error)
	go func() {
		served <- server.Serve(ctx, listener, db, server.Options{Logger: log})
	}()
	s := &Server{Options: options, DB: db, Address: listener.Addr().String(), Stop: sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-served)
		assert.NoError(t, db.Close(background))
	})}
	t.Cleanup(s.Stop)
	return s
}

// URL is the connection string of the default catalog.
func (s *Server) URL() string { return "postgres://test@" + s.Address + "/workspace?sslmode=disable" }

// Connect opens a connection that the end of the test closes.
func (s *Server) Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	return connect(t, s.URL())
}

// URLAs is URL for a user.
func (s *Server) URLAs(user, password string) string {
	return "postgres://" + url.UserPassword(user, password).String() + "@" + s.Address + "/workspace?sslmode=disable"
}

// ConnectAs is Connect for a user.
func (s *Server) ConnectAs(t testing.TB, user, password string) *pgx.Conn {
	t.Helper()
	return connect(t, s.URLAs(user, password))
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return conn
}
