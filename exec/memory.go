package exec

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// restInterval is how long the engine must have had no real work before memory is given back.
	restInterval = 5 * time.Second
	// Below these sizes, of the process and of the engine's part in it, warm caches are worth more than their memory.
	restingSize       = 96 << 20
	restingEngineSize = 48 << 20
)

// giveMemoryBack shrinks the process once after each spell of work. Neither the engine's caches nor its allocator
// would ever let go by themselves.
func (db *Database) giveMemoryBack(ctx context.Context) {
	ticker := time.NewTicker(restInterval)
	defer ticker.Stop()
	var seen, settled int64
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if work := db.server.DuckDB.Work(); work != seen {
			seen = work
		} else if work != settled && db.shrink(ctx) {
			settled = work
		}
	}
}

// shrink reports whether it has done what it can.
func (db *Database) shrink(ctx context.Context) bool {
	if privateMemory() < restingSize {
		return true
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	outsideGo := privateMemory() - int64(stats.Sys-stats.HeapReleased) //nolint:gosec // far from overflow
	if outsideGo > restingEngineSize && !db.server.DuckDB.Renew(ctx) {
		return false
	}
	debug.FreeOSMemory()
	return true
}

// privateMemory returns the resident bytes that no file backs, or 0 where the system does not tell.
func privateMemory() int64 {
	var size, resident, shared int64
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(text), &size, &resident, &shared)
	}
	return (resident - shared) * int64(os.Getpagesize())
}

// chargeIndexes keeps the engine's limit lower by what indexes take.
func (db *Database) chargeIndexes(ctx context.Context) {
	for {
		select {
		case <-time.After(time.Second):
			_ = db.server.DuckDB.Lend(ctx, db.manager.Indexes.Size()) // the next round tries again
		case <-ctx.Done():
			return
		}
	}
}
