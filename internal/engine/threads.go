package engine

import (
	"runtime"
	"runtime/metrics"
	"sync"
)

// endIdleThreads frees what the C allocators cache for each thread. Go starts a thread for every call that blocks in
// DuckDB, and ends one only when a goroutine returns while locked to it.
func endIdleThreads() {
	var locked, ended sync.WaitGroup
	n := threadCount()
	locked.Add(n)
	for range n {
		ended.Go(func() {
			runtime.LockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}

func threadCount() int {
	sample := []metrics.Sample{{Name: "/sched/threads/total:threads"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64()) //nolint:gosec // the runtime allows 10,000
}
