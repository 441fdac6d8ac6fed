// Package engine runs SQL that deltad printed on an embedded DuckDB, and is the only importer of its bindings.
// DuckDB holds no durable state: it reads and writes files in the allowed folders and can be replaced at any time.
package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"deltad/internal/sqlerr"
)

const maxIdleConns = 32

// streamBuffer is how far the engine works ahead of a result's reader. Once half of it is read, the next fetch spins until
// it is full again. So only if half is about one chunk does the engine work while the reader does.
const streamBuffer = "'1MiB'"

// MaxDepth is how deep SQL may nest: the parser's 1,000 levels, each with a cast. The engine's stack overflows at
// about three times that.
const MaxDepth = 2200

// Config says what the engine may use.
type Config struct {
	// ScratchDir takes what does not fit in memory. SQL may also read and write there.
	ScratchDir string
	// AllowedDirs are the other folders that SQL may read and write.
	AllowedDirs []string
	// MemoryLimit is in bytes. Zero leaves it to DuckDB. Zero Threads are as many as the cores and the limit allow.
	MemoryLimit int64
	Threads     int
	// MaxSpillSize is in bytes. Zero leaves it to DuckDB.
	MaxSpillSize int64
}

// Engine is a sandboxed DuckDB with a pool of connections. It is safe for concurrent use.
type Engine struct {
	settings []string
	scratch  string
	queue    *queue
	work     atomic.Int64

	rowGroupBytes, limit int64
	// lent is what Lend has taken off the limit of the instance with the number lentBy.
	lent   int64
	lentBy uint64

	mu      sync.Mutex
	current *duckdb.Database // nil from a fatal error until the next Acquire
	number  uint64           // of current, among all instances
	idle    []link
	held    int // connections that are not released yet
	closed  bool
	// allowance is what the engine has added to that of the process.
	allowance int64
}

// Open starts an engine.
func Open(ctx context.Context, config Config) (*Engine, error) {
	var dirs []string
	for _, dir := range append([]string{config.ScratchDir}, config.AllowedDirs...) {
		if dir == "" { // DuckDB would take it for the working directory
			return nil, errors.New("engine: a folder has an empty name")
		}
		dirs = append(dirs, quote(dir))
	}
	if err := os.MkdirAll(config.ScratchDir, 0o700); err != nil {
		return nil, fmt.Errorf("engine: %w", err)
	}
	e := &Engine{scratch: config.ScratchDir, queue: newQueue(config), rowGroupBytes: config.rowGroupBytes(), settings: []string{
		"TimeZone = 'UTC'",
		"Calendar = 'gregorian'",
		"integer_division = true",
		"ieee_floating_point_ops = false",
		"default_null_order = 'postgres'",
		"parquet_metadata_cache = true",
		// All files are local, so it caches no bytes. It would only keep an entry for each path, for good.
		"enable_external_file_cache = false",
		// It fails, and takes the instance with it, on some outer joins whose condition holds a subquery.
		"disabled_optimizers = 'join_elimination'",
		fmt.Sprintf("max_expression_depth = %d", MaxDepth),
	}}
	if config.MemoryLimit > 0 {
		e.settings = append(e.settings, fmt.Sprintf("memory_limit = '%dB'", config.MemoryLimit))
	}
	if config.MaxSpillSize > 0 {
		e.settings = append(e.settings, fmt.Sprintf("max_temp_directory_size = '%dB'", config.MaxSpillSize))
	}
	if threads := config.threads(); threads > 0 {
		e.settings = append(e.settings, fmt.Sprintf("threads = %d", threads))
	}
	// The order matters: each of the last three forbids setting those before it.
	e.settings = append(e.settings,
		"autoinstall_known_extensions = false",
		"autoload_known_extensions = false",
		"allow_community_extensions = false",
		"allowed_directories = ["+strings.Join(dirs, ", ")+"]",
		"enable_external_access = false",
		"allowed_configs = ['max_streaming_buffer_size', 'enable_profiling', 'profiling_output', 'memory_limit', 'parquet_metadata_cache']", // which change while it runs
		"lock_configuration = true",
	)
	conn, err := e.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	if e.limit, err = limitOf(ctx, config, conn); err != nil {
		e.Close()
		return nil, err
	}
	e.allowance = allowanceFor(config, e.limit) - minMargin
	allow(e.allowance)
	return e, nil
}

// Close frees the engine. Connections that are still held work until they are released.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	allow(-e.allowance)
	e.closed, e.allowance = true, 0
	e.dropInstance()
}

// Acquire returns a connection for the caller alone, who must Release it. Its time zone is always UTC.
func (e *Engine) Acquire(ctx context.Context) (*Conn, error) {
	if ctx.Err() != nil {
		return nil, sqlerr.Canceled(ctx)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, sqlerr.New(sqlerr.AdminShutdown, "the query engine is closed")
	}
	if e.current == nil {
		db, err := e.newInstance()
		if err != nil {
			return nil, sqlerr.New(sqlerr.InternalError, "could not start the query engine: %v", err)
		}
		e.current = db
	}
	conn := &Conn{engine: e, instance: e.current}
	if last := len(e.idle) - 1; last >= 0 {
		conn.link, e.idle = e.idle[last], e.idle[:last]
	} else if duckdb.Connect(*e.current, &conn.handle) == duckdb.StateError {
		return nil, sqlerr.New(sqlerr.InternalError, "could not connect to the query engine")
	} else {
		conn.identify(e.number)
		_, _ = execute(conn.handle, "SET max_streaming_buffer_size = "+streamBuffer) // if the instance has failed, the next statement tells
	}
	e.held++
	return conn, nil
}

// Work counts the statements that have started.
func (e *Engine) Work() int64 { return e.work.Load() }

// Renew replaces the instance, which frees all that it has cached. It refuses while a connection is held, since two
// instances could use twice the memory.
func (e *Engine) Renew(ctx context.Context) bool {
	e.mu.Lock()
	unused := e.held == 0
	if unused {
		endIdleThreads() // first, since it is the instance's end that hands free memory to the system
		e.dropInstance()
	}
	e.mu.Unlock()
	if conn, err := e.Acquire(ctx); err == nil { // so that the next statement need not wait for it
		conn.Release()
	}
	return unused
}

func (e *Engine) newInstance() (*duckdb.Database, error) {
	db := new(duckdb.Database)
	var message string
	if duckdb.OpenExt(":memory:", db, duckdb.Config{}, &message) == duckdb.StateError {
		return nil, errors.New(message)
	}
	// An instance deletes its spill folder when it ends, which may be after its successor has started.
	spill := filepath.Join(e.scratch, "spill-"+rand.Text())
	e.number = lastInstance.Add(1)
	if err := configure(*db, e.number, append([]string{"temp_directory = " + quote(spill)}, e.settings...)); err != nil {
		duckdb.Close(db)
		return nil, err
	}
	return db, nil
}

func configure(db duckdb.Database, number uint64, settings []string) error {
	var conn duckdb.Connection
	if duckdb.Connect(db, &conn) == duckdb.StateError {
		return errors.New("could not connect")
	}
	defer duckdb.Disconnect(&conn)
	if err := countAllocations(conn); err != nil {
		return err
	}
	for _, setting := range settings {
		if _, err := execute(conn, "SET GLOBAL "+setting); err != nil {
			return err
		}
	}
	return errors.Join(registerCallback(conn, number, callbackName), registerCallback(conn, number, volatileName), registerSized(conn), registerArithmetic(conn), registerFeed(conn, number),
		registerRoutine(conn, number))
}

// retire stops handing out an instance that a fatal error has disabled.
func (e *Engine) retire(instance *duckdb.Database) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current == instance {
		e.dropInstance()
	}
}

// dropInstance lets go of the current instance. DuckDB keeps it alive until its last connection ends.
func (e *Engine) dropInstance() {
	for i := range e.idle {
		e.idle[i].disconnect()
	}
	if e.current != nil {
		duckdb.Close(e.current)
	}
	e.current, e.idle = nil, nil
}

// keep puts a connection back in the pool, and reports whether it is wanted there. Temporary tables end
// with their connection.
func (e *Engine) keep(c *Conn) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held--
	if c.scratch > 0 || c.instance != e.current || len(e.idle) == maxIdleConns {
		return false
	}
	e.idle = append(e.idle, c.link)
	return true
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
