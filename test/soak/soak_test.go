//go:build soak

// Package soak runs a long mixed load, with cancels and dropped clients, and checks that the server leaks nothing.
// The server runs in the test's process, where its goroutines can be counted. It needs Linux.
package soak

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

var duration = flag.Duration("duration", 10*time.Minute, "how long the load runs")

const (
	connections = 200
	// The tables have more files and a longer history at the end, and allocators keep some of what they were given.
	heapSlack, residentSlack = 16 << 20, 96 << 20
	// An idle server takes a while to give back memory and the tables' leases.
	patience = 2 * time.Minute
)

type usage struct {
	goroutines, descriptors int
	heap, resident          int64
}

func (u usage) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %d MiB of heap, %d MiB resident", u.goroutines, u.descriptors, u.heap>>20, u.resident>>20)
}

func (u usage) within(start usage) bool {
	return u.goroutines <= start.goroutines && u.descriptors <= start.descriptors &&
		u.heap <= start.heap+heapSlack && u.resident <= start.resident+residentSlack
}

func measure(t *testing.T) usage {
	descriptors, err := os.ReadDir("/proc/self/fd") // before a collection closes those that were forgotten
	require.NoError(t, err)
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	var size, resident, shared int64
	_, err = fmt.Sscan(string(statm), &size, &resident, &shared)
	require.NoError(t, err)
	return usage{goroutines(), len(descriptors), int64(stats.HeapAlloc), (resident - shared) * int64(os.Getpagesize())}
}

// goroutines leaves out those without a stack: the runtime keeps one for each thread of the engine that has called Go.
func goroutines() (n int) {
	records := make([]runtime.StackRecord, 2*runtime.NumGoroutine()+100)
	count, ok := runtime.GoroutineProfile(records)
	if !ok {
		return count
	}
	for _, record := range records[:count] {
		if len(record.Stack()) > 1 {
			n++
		}
	}
	return n
}

func TestSoak(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	harness.Exec(t, server.Connect(t), "CREATE USER soak SUPERUSER PASSWORD 'soak'")
	conn := server.ConnectAs(t, "soak", "soak")
	harness.Exec(t, conn, schema...)
	start := measure(t)
	t.Log("start:", start)

	load := run(t, server.URLAs("soak", "soak"), *duration)
	t.Log("loaded:", measure(t))
	load.check(t, conn)

	end := measure(t)
	for deadline := time.Now().Add(patience); !end.within(start) && time.Now().Before(deadline); end = measure(t) {
		time.Sleep(time.Second)
	}
	t.Log("end:", end)
	if !assert.True(t, end.within(start), "the server did not return to its starting level") {
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(t.Output(), 1))
	}
	assert.Equal(t, []string{"2"}, harness.Rows(t, conn, "SELECT count(*) FROM pg_stat_activity"))
}
