package engine

/*
extern void deltadCallback(void *info, void *input, void *output);
*/
import "C"

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// The engine makes the calls of the second once for each row, whatever their arguments.
const callbackName, volatileName = "deltad_callback", "deltad_volatile"

// Callback computes one value for the engine, or reports that it is NULL. It is not called if an argument is NULL.
// It runs on the engine's threads, several at once, and must not use the engine itself.
type Callback func(args []string) (result string, ok bool, err error)

var (
	callbacks    sync.Map // by the text of their number
	lastCallback atomic.Int64
)

// Function is a Callback under a number of its own, which queries can call while it is registered.
type Function struct {
	number string
	f      Callback
}

// NewFunction numbers a callback.
func NewFunction(f Callback) Function {
	return Function{strconv.FormatInt(lastCallback.Add(1), 10), f}
}

// Call starts the SQL of a call: VARCHAR arguments may follow, each after a comma, and then the closing bracket.
func (f Function) Call() string { return callbackName + "('" + f.number + "'" }

// VolatileCall is Call for a function that has effects.
func (f Function) VolatileCall() string { return volatileName + "('" + f.number + "'" }

// Register lets queries call the function.
func (f Function) Register() { callbacks.Store(f.number, f.f) }

// Unregister undoes Register.
func (f Function) Unregister() { callbacks.Delete(f.number) }

func registerCallback(conn duckdb.Connection, instance uint64, name string) error {
	return registerVariadic(conn, instance, name, duckdb.TypeVarchar, C.deltadCallback)
}

// registerVariadic gives the engine a function that yields text, and is also called for NULL. All but one are volatile.
func registerVariadic(conn duckdb.Connection, instance uint64, name string, takes duckdb.Type, function unsafe.Pointer) error {
	f, text, argument := duckdb.CreateScalarFunction(), duckdb.CreateLogicalType(duckdb.TypeVarchar), duckdb.CreateLogicalType(takes)
	defer duckdb.DestroyScalarFunction(&f)
	defer duckdb.DestroyLogicalType(&text)
	defer duckdb.DestroyLogicalType(&argument)
	if duckdb.ScalarFunctionSetName(f, name); name != callbackName {
		duckdb.ScalarFunctionSetVolatile(f)
	}
	duckdb.ScalarFunctionSetVarargs(f, argument)
	duckdb.ScalarFunctionSetReturnType(f, text)
	duckdb.ScalarFunctionSetSpecialHandling(f)
	duckdb.ScalarFunctionSetFunction(f, function)
	trackCallers(f, instance)
	if duckdb.RegisterScalarFunction(conn, f) == duckdb.StateError {
		return errors.New("could not register " + name)
	}
	return nil
}

//export deltadCallback
func deltadCallback(info, input, output unsafe.Pointer) {
	var from caller
	if bound := (*caller)(duckdb.ScalarFunctionGetBindData(duckdb.FunctionInfo{Ptr: info})); bound != nil {
		from = *bound
	}
	var err error
	leniently(func() { err = callBack(from, duckdb.DataChunk{Ptr: input}, duckdb.Vector{Ptr: output}) })
	report(info, err)
}

// report fails the call of a function with err, unless that is nil.
func report(info unsafe.Pointer, err error) {
	if err == nil {
		return
	}
	e, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		e = sqlerr.New(sqlerr.InternalError, "%v", err)
	}
	duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: info}, e.Tag())
}

func callBack(from caller, input duckdb.DataChunk, output duckdb.Vector) (err error) {
	defer recoverInto(&err) // a panic must not unwind through the engine
	rows := int(duckdb.DataChunkGetSize(input))
	columns := make([]Vector, duckdb.DataChunkGetColumnCount(input))
	for i := range columns {
		columns[i].typ = types.Of(types.Text)
		columns[i].load(duckdb.DataChunkGetVector(input, duckdb.IdxT(i)), rows)
	}
	if rows == 0 {
		return nil
	}
	registered, _ := callbacks.Load(string(columns[0].Bytes(0)))
	f, ok := registered.(Callback)
	if !ok {
		return errors.New("the engine called back after its statement had ended")
	}
	duckdb.VectorEnsureValidityWritable(output)
	validity := duckdb.VectorGetValidity(output)
	args := make([]string, len(columns)-1)
	const checkedFrom = 1 << 20
	written := 0
	for row := range rows {
		if from.isInterrupted() {
			return errors.New("interrupted") // whoever did that knows why
		}
		result, ok := "", true
		for i := range args {
			if ok = ok && !columns[i+1].IsNull(row); ok {
				args[i] = string(columns[i+1].Bytes(row))
			}
		}
		if ok {
			if result, ok, err = f(args); err != nil {
				return err
			}
		}
		if len(result) > types.MaxValueSize {
			return types.ErrTooLarge()
		}
		if ok {
			if written += len(result); written > checkedFrom && allow(0) < int64(len(result)) {
				return sqlerr.New(sqlerr.OutOfMemory, valuesTooLarge)
			}
			duckdb.VectorAssignStringElementLen(output, duckdb.IdxT(row), []byte(result))
		} else {
			duckdb.ValiditySetRowInvalid(validity, duckdb.IdxT(row))
		}
	}
	return nil
}
