package engine

// DuckDB's memory limit leaves out the values that pass between its operators, 2,048 rows at a time, however large
// they are. So its allocators, one for the process and one for each instance, share an allowance: the limit and a
// margin. A block beyond that is refused, which DuckDB reports as being out of memory.

/*
#include <stdint.h>
extern void deltadCountShared(void);
extern int deltadCountInstance(void *client);
extern void deltadSetLenient(int on);
extern int64_t deltadAllow(int64_t bytes);
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/dustin/go-humanize"

	"deltad/internal/sql/types"
)

// minMargin is the least by which the allowance exceeds the limit: a streaming result holds two batches, and
// rows of 100 KB must pass. The process has it even without an engine.
const minMargin = 400_000_000

func init() {
	allow(minMargin)
	C.deltadCountShared()
}

// countAllocations puts a new instance under the allowance.
func countAllocations(conn duckdb.Connection) error {
	var client duckdb.ClientContext
	duckdb.ConnectionGetClientContext(conn, &client)
	defer duckdb.DestroyClientContext(&client)
	if C.deltadCountInstance(client.Ptr) == 0 {
		return errors.New("this build of DuckDB has an unknown allocator")
	}
	return nil
}

// allow changes the allowance, and returns what is left of it.
func allow(bytes int64) int64 { return int64(C.deltadAllow(C.int64_t(bytes))) }

// leniently runs work, whose blocks are counted but never refused. DuckDB refuses by an exception, which the
// functions that write to a vector do not catch, and which would end the process.
func leniently(work func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	C.deltadSetLenient(1)
	defer C.deltadSetLenient(0)
	work()
}

// allowanceFor is half as much again as a limit that was chosen. DuckDB's own choice leaves only a fifth of the machine.
func allowanceFor(config Config, limit int64) int64 {
	if config.MemoryLimit > 0 {
		return limit + max(limit/2, minMargin)
	}
	return limit + max(limit/8, minMargin)
}

func limitOf(ctx context.Context, config Config, conn *Conn) (int64, error) {
	if config.MemoryLimit > 0 {
		return config.MemoryLimit, nil
	}
	rows, err := conn.Query(ctx, "SELECT current_setting('memory_limit')", []types.Type{types.Of(types.Text)})
	if err != nil {
		return 0, err
	}
	setting, err := rows.All(ctx)
	if err != nil {
		return 0, err
	}
	limit, err := humanize.ParseBytes(setting[0][0].Text)
	return int64(limit), err //nolint:gosec // far from overflow
}

// MemoryLimit returns the limit that was chosen, or else DuckDB's own.
func (e *Engine) MemoryLimit() int64 { return e.limit }

// Lend takes some bytes off the limit, in place of those that it took before. It may fail while statements use them.
// One goroutine calls it.
func (e *Engine) Lend(ctx context.Context, bytes int64) error {
	const steps = 32
	bytes -= bytes % (e.limit / steps)
	e.mu.Lock()
	number, isUp := e.number, e.current != nil
	e.mu.Unlock()
	if number != e.lentBy { // a new instance starts with the whole limit
		e.lent, e.lentBy = 0, number
	}
	if bytes == e.lent || !isUp {
		return nil
	}
	conn, err := e.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if _, err = execute(conn.handle, fmt.Sprintf("SET memory_limit = '%dB'", e.limit-bytes)); err == nil {
		e.lent = bytes
	}
	return err
}
