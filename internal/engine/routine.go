package engine

/*
extern void deltadRoutine(void *info, void *input, void *output);
*/
import "C"

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// RoutineName is the function that calls a Routine, once for each row. It takes the routine's number and its arguments.
const RoutineName = "deltad_routine"

// routineFailed and a number are how a routine's error passes through the engine.
const routineFailed = RoutineName + " failed: "

// Routine is a function that queries can call until it is closed. Unlike a Callback it takes values of any type, NULL too,
// and may run queries of its own on other connections. Those go on even while all of the engine's threads wait for it, since
// whoever starts a query works on it too.
type Routine struct {
	Number int64

	args    []types.Type
	call    func([]types.Value) (string, error)
	failure atomic.Pointer[error]
}

var routines sync.Map // by number

// NewRoutine registers a function, which may be called from several goroutines at once.
func NewRoutine(args []types.Type, call func([]types.Value) (string, error)) *Routine {
	r := &Routine{Number: lastCallback.Add(1), args: args, call: call}
	routines.Store(r.Number, r)
	return r
}

// Close undoes NewRoutine.
func (r *Routine) Close() { routines.Delete(r.Number) }

func routineNumbered(number int64) *Routine {
	found, _ := routines.Load(number)
	r, _ := found.(*Routine)
	return r
}

// ofRoutine returns the error of a routine that a failure stands for, or nil.
func (f failure) ofRoutine() error {
	_, message := f.split()
	digits, ok := strings.CutPrefix(message, routineFailed)
	number, _ := strconv.ParseInt(digits, 10, 64)
	if r := routineNumbered(number); ok && r != nil && r.failure.Load() != nil {
		return *r.failure.Load()
	}
	return nil
}

func registerRoutine(conn duckdb.Connection, instance uint64) error {
	return registerVariadic(conn, instance, RoutineName, duckdb.TypeAny, C.deltadRoutine)
}

//export deltadRoutine
func deltadRoutine(info, input, output unsafe.Pointer) {
	chunk := duckdb.DataChunk{Ptr: input}
	batch := &Batch{rows: int(duckdb.DataChunkGetSize(chunk))}
	if batch.rows == 0 {
		return
	}
	r := routineNumbered(*(*int64)(duckdb.VectorGetData(duckdb.DataChunkGetVector(chunk, 0))))
	if r == nil {
		report(info, errors.New("the engine called back after its statement had ended"))
		return
	}
	var from caller
	if bound := (*caller)(duckdb.ScalarFunctionGetBindData(duckdb.FunctionInfo{Ptr: info})); bound != nil {
		from = *bound
	}
	// Another goroutine, so that no statement starts on a thread that is within one.
	var results []string
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer recoverInto(&err)
		results, err = r.callEach(from, chunk, batch)
	}()
	if <-done; err != nil {
		r.failure.CompareAndSwap(nil, &err)
		duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: info}, routineFailed+strconv.FormatInt(r.Number, 10))
		return
	}
	leniently(func() {
		for row, result := range results {
			duckdb.VectorAssignStringElementLen(duckdb.Vector{Ptr: output}, duckdb.IdxT(row), []byte(result))
		}
	})
}

func (r *Routine) callEach(from caller, chunk duckdb.DataChunk, batch *Batch) (results []string, _ error) {
	batch.columns = make([]Vector, len(r.args))
	for i, want := range r.args {
		vector := duckdb.DataChunkGetVector(chunk, duckdb.IdxT(i+1))
		if got, ok := batch.columns[i].prepare(want, duckdb.VectorGetColumnType(vector)); !ok {
			return nil, sqlerr.New(sqlerr.InternalError, "the query engine passed %s for argument %d, of type %s", got, i+1, want)
		}
		batch.columns[i].load(vector, batch.rows)
	}
	const checkedFrom = 1 << 20
	written := 0
	for row := range batch.rows {
		if from.isInterrupted() {
			return nil, sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request")
		}
		result, err := r.call(batch.Row(row))
		if err != nil {
			return nil, err
		} else if len(result) > types.MaxValueSize {
			return nil, types.ErrTooLarge()
		} else if written += len(result); written > checkedFrom && allow(0) < int64(written) {
			return nil, sqlerr.New(sqlerr.OutOfMemory, valuesTooLarge)
		}
		results = append(results, result)
	}
	return results, nil
}
