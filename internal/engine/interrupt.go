package engine

// DuckDB heeds an interrupt between chunks, and a slow Callback can take minutes over one. So each call is told, when it
// is bound, which connection it serves, and looks between rows whether that one is interrupted.

/*
#include <stdlib.h>
extern void deltadBind(void *info);
extern void *deltadCopyCaller(void *caller);
*/
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// caller tells a connection from all others of the process. DuckDB numbers only those of one instance.
type caller struct{ instance, connection uint64 }

var (
	lastInstance atomic.Uint64
	interrupted  sync.Map // of callers
	// interrupts spares the rows a look at the map while it is empty.
	interrupts atomic.Int64
)

func callerOf(instance uint64, client duckdb.ClientContext) caller {
	defer duckdb.DestroyClientContext(&client)
	return caller{instance, uint64(duckdb.ClientContextGetConnectionId(client))}
}

func (l *link) identify(instance uint64) {
	var client duckdb.ClientContext
	duckdb.ConnectionGetClientContext(l.handle, &client)
	l.caller = callerOf(instance, client)
}

// interrupt makes the connection's callbacks fail until resume is called.
func (c caller) interrupt() (resume func()) {
	interrupted.Store(c, true)
	interrupts.Add(1)
	return func() {
		interrupts.Add(-1)
		interrupted.Delete(c)
	}
}

func (c caller) isInterrupted() bool {
	if interrupts.Load() == 0 {
		return false
	}
	_, found := interrupted.Load(c)
	return found
}

// inC returns a copy for DuckDB to keep and to free.
func (c caller) inC() unsafe.Pointer {
	kept := C.malloc(C.size_t(unsafe.Sizeof(c)))
	*(*caller)(kept) = c
	return kept
}

// trackCallers gives each call of a function of an instance its caller as bind data.
func trackCallers(f duckdb.ScalarFunction, instance uint64) {
	duckdb.ScalarFunctionSetExtraInfo(f, caller{instance: instance}.inC(), C.free)
	duckdb.ScalarFunctionSetBind(f, C.deltadBind)
}

//export deltadBind
func deltadBind(info unsafe.Pointer) {
	bind := duckdb.BindInfo{Ptr: info}
	var client duckdb.ClientContext
	duckdb.ScalarFunctionGetClientContext(bind, &client)
	instance := (*caller)(duckdb.ScalarFunctionBindGetExtraInfo(bind)).instance
	duckdb.ScalarFunctionSetBindData(bind, callerOf(instance, client).inC(), C.free)
	duckdb.ScalarFunctionSetBindDataCopy(bind, C.deltadCopyCaller)
}

//export deltadCopyCaller
func deltadCopyCaller(kept unsafe.Pointer) unsafe.Pointer { return (*caller)(kept).inC() }
