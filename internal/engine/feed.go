package engine

/*
#include <stdint.h>
#include <stdlib.h>
extern void deltadFeedBind(void *info);
extern void deltadFeedInit(void *info);
extern void deltadFeedNext(void *info, void *output);
extern void deltadFeedEnd(void *reading);
typedef struct { uint64_t instance, connection; int64_t feed; } deltadFeedCall;
*/
import "C"

import (
	"context"
	"errors"
	"math"
	"runtime/cgo"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// FeedName is the table function that reads a Feed. It takes the feed's number, a NULL of a struct with the columns, and
// an estimate of the rows.
const FeedName = "deltad_feed"

// feedFailed and a number are how a feed's error passes through the engine.
const feedFailed = FeedName + " failed: "

// Feed is a table whose rows come from queries that run, on connections of their own, while it is read.
type Feed struct {
	Number int64

	engine  *Engine
	most    int64
	produce func(*reading) error
	failure atomic.Pointer[error]
	open    context.Context //nolint:containedctx // the lifetime of the readings
	close   context.CancelFunc
}

var feeds sync.Map // by number

// Pour passes on the rows of a query that has just the feed's columns. It may be called from several goroutines at once.
type Pour func(ctx context.Context, sql string, columns []types.Type) error

// NewFeed returns a feed that queries can read until it is closed. Each reading calls produce once it wants the first
// row, and ends that call's context when it wants no more, or has had most. Ctx lends only its values.
func (e *Engine) NewFeed(ctx context.Context, most int64, produce func(context.Context, Pour) error) *Feed {
	f := &Feed{Number: lastCallback.Add(1), engine: e, most: most}
	f.open, f.close = context.WithCancel(context.WithoutCancel(ctx))
	f.produce = func(r *reading) error { return produce(r.wanted, r.pour) }
	feeds.Store(f.Number, f)
	return f
}

// Close ends the readings that are left.
func (f *Feed) Close() {
	f.close()
	feeds.Delete(f.Number)
}

func feedNumbered(number int64) *Feed {
	found, _ := feeds.Load(number)
	f, _ := found.(*Feed)
	return f
}

// ofFeed returns the error of a feed that a failure stands for, or nil.
func (f failure) ofFeed() error {
	_, message := f.split()
	digits, ok := strings.CutPrefix(message, feedFailed)
	number, _ := strconv.ParseInt(digits, 10, 64)
	if feed := feedNumbered(number); ok && feed != nil && feed.failure.Load() != nil {
		return *feed.failure.Load()
	}
	return nil
}

// reading is one scan of a feed.
type reading struct {
	*Feed
	reader caller
	wanted context.Context //nolint:containedctx // the engine's calls have none
	stop   context.CancelFunc
	start  sync.Once
	chunks chan duckdb.DataChunk
	rows   atomic.Int64
	// ended is closed when the producer has returned err.
	ended chan struct{}
	err   error
}

func (r *reading) run() {
	defer close(r.ended)
	defer recoverInto(&r.err)
	r.err = r.produce(r)
}

// pour runs on the caller's thread, so it goes on even while all of the engine's wait for it.
func (r *reading) pour(ctx context.Context, sql string, columns []types.Type) error {
	conn, err := r.engine.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if err := conn.KeepNoFooters(ctx); err != nil {
		return err
	}
	rows, err := conn.Query(ctx, sql, columns)
	if err != nil {
		return err
	}
	err = conn.interruptibly(ctx, func() error {
		for {
			chunk, err := rows.fetch()
			if chunk.Ptr == nil {
				return err
			}
			select {
			case r.chunks <- chunk:
			case <-ctx.Done():
				duckdb.DestroyDataChunk(&chunk)
				return sqlerr.Canceled(ctx)
			}
		}
	})
	rows.Close()
	return conn.explain(ctx, sql, err)
}

// next leaves the output empty at the end.
func (r *reading) next(output duckdb.DataChunk) (err error) {
	defer recoverInto(&err)
	if r.rows.Load() >= r.most {
		r.stop()
		return nil
	}
	r.start.Do(func() { go r.run() })
	for {
		select {
		case chunk := <-r.chunks:
			defer duckdb.DestroyDataChunk(&chunk) // the output shares its memory
			r.rows.Add(int64(duckdb.DataChunkGetSize(chunk)))
			return refer(output, chunk)
		case <-r.ended:
			if r.rows.Load() >= r.most {
				return nil
			}
			return r.err
		case <-time.After(interruptInterval):
			if r.reader.isInterrupted() {
				return errors.New("interrupted") // whoever did that knows why
			}
		}
	}
}

func refer(output, chunk duckdb.DataChunk) error {
	for i := range duckdb.DataChunkGetColumnCount(output) {
		to, from := duckdb.DataChunkGetVector(output, i), duckdb.DataChunkGetVector(chunk, i)
		// The engine would refuse by an exception, which would end the process.
		if want, got := typeOf(duckdb.VectorGetColumnType(to)), typeOf(duckdb.VectorGetColumnType(from)); !want.Equal(got) {
			return sqlerr.New(sqlerr.InternalError, "a part of a scan has %s instead of %s", got, want)
		}
		duckdb.VectorReferenceVector(to, from)
	}
	duckdb.DataChunkSetSize(output, duckdb.DataChunkGetSize(chunk))
	return nil
}

func registerFeed(conn duckdb.Connection, instance uint64) error {
	f := duckdb.CreateTableFunction()
	defer duckdb.DestroyTableFunction(&f)
	duckdb.TableFunctionSetName(f, FeedName)
	for _, id := range []duckdb.Type{duckdb.TypeBigInt, duckdb.TypeAny, duckdb.TypeBigInt} {
		parameter := duckdb.CreateLogicalType(id)
		duckdb.TableFunctionAddParameter(f, parameter)
		duckdb.DestroyLogicalType(&parameter)
	}
	duckdb.TableFunctionSetExtraInfo(f, caller{instance: instance}.inC(), C.free)
	duckdb.TableFunctionSetBind(f, C.deltadFeedBind)
	duckdb.TableFunctionSetInit(f, C.deltadFeedInit)
	duckdb.TableFunctionSetFunction(f, C.deltadFeedNext)
	if duckdb.RegisterTableFunction(conn, f) == duckdb.StateError {
		return errors.New("could not register " + FeedName)
	}
	return nil
}

//export deltadFeedBind
func deltadFeedBind(info unsafe.Pointer) {
	bind := duckdb.BindInfo{Ptr: info}
	number, shape, rows := duckdb.BindGetParameter(bind, 0), duckdb.BindGetParameter(bind, 1), duckdb.BindGetParameter(bind, 2)
	defer duckdb.DestroyValue(&number)
	defer duckdb.DestroyValue(&shape)
	defer duckdb.DestroyValue(&rows)
	columns := duckdb.GetValueType(shape) // which the value owns
	for i := range duckdb.StructTypeChildCount(columns) {
		column := duckdb.StructTypeChildType(columns, i)
		duckdb.BindAddResultColumn(bind, duckdb.StructTypeChildName(columns, i), column)
		duckdb.DestroyLogicalType(&column)
	}
	duckdb.BindSetCardinality(bind, duckdb.IdxT(duckdb.GetInt64(rows)), false) //nolint:gosec // a count
	var client duckdb.ClientContext
	duckdb.TableFunctionGetClientContext(bind, &client)
	reader := callerOf((*caller)(duckdb.BindGetExtraInfo(bind)).instance, client)
	call := (*C.deltadFeedCall)(C.malloc(C.sizeof_deltadFeedCall))
	*call = C.deltadFeedCall{C.uint64_t(reader.instance), C.uint64_t(reader.connection), C.int64_t(duckdb.GetInt64(number))}
	duckdb.BindSetBindData(bind, unsafe.Pointer(call), C.free)
}

//export deltadFeedInit
func deltadFeedInit(info unsafe.Pointer) {
	start := duckdb.InitInfo{Ptr: info}
	call := (*C.deltadFeedCall)(duckdb.InitGetBindData(start))
	f := feedNumbered(int64(call.feed))
	if f == nil {
		duckdb.InitSetError(start, "a scan began after its statement had ended")
		return
	}
	r := &reading{Feed: f, reader: caller{uint64(call.instance), uint64(call.connection)}, chunks: make(chan duckdb.DataChunk), ended: make(chan struct{})}
	r.wanted, r.stop = context.WithCancel(f.open)
	kept := (*cgo.Handle)(C.malloc(C.sizeof_uintptr_t))
	*kept = cgo.NewHandle(r)
	duckdb.InitSetInitData(start, unsafe.Pointer(kept), C.deltadFeedEnd)
	duckdb.InitSetMaxThreads(start, math.MaxInt16)
}

//export deltadFeedNext
func deltadFeedNext(info, output unsafe.Pointer) {
	call := duckdb.FunctionInfo{Ptr: info}
	r := (*cgo.Handle)(duckdb.FunctionGetInitData(call)).Value().(*reading)
	if err := r.next(duckdb.DataChunk{Ptr: output}); err != nil {
		r.failure.Store(&err)
		duckdb.FunctionSetError(call, feedFailed+strconv.FormatInt(r.Number, 10))
	}
}

//export deltadFeedEnd
func deltadFeedEnd(kept unsafe.Pointer) {
	handle := *(*cgo.Handle)(kept)
	r := handle.Value().(*reading)
	handle.Delete()
	C.free(kept)
	r.stop()
	r.start.Do(func() { close(r.ended) })
	<-r.ended // so that its files are free for the next query
}
