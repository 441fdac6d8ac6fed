package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

var (
	bigint = types.Of(types.BigInt)
	text   = types.Of(types.Text)
)

const endless = "SELECT count(*) FROM range(1000000000000) t(i) WHERE i % 7 = 9 - i"

func open(t *testing.T, config Config) *Engine {
	t.Helper()
	config.ScratchDir = t.TempDir()
	e, err := Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(e.Close)
	return e
}

func acquire(t *testing.T, e *Engine) *Conn {
	t.Helper()
	c, err := e.Acquire(t.Context())
	require.NoError(t, err)
	t.Cleanup(c.Release)
	return c
}

func query(ctx context.Context, c *Conn, sql string, columns ...types.Type) ([][]types.Value, error) {
	rows, err := c.Query(ctx, sql, columns)
	if err != nil {
		return nil, err
	}
	return rows.All(ctx)
}

func scalar(t *testing.T, c *Conn, expr string, typ types.Type) types.Value {
	t.Helper()
	rows, err := query(t.Context(), c, "SELECT "+expr, typ)
	require.NoError(t, err, expr)
	require.Len(t, rows, 1)
	return rows[0][0]
}

func requireCode(t *testing.T, err error, code sqlerr.Code) sqlerr.Error {
	t.Helper()
	e, ok := errors.AsType[*sqlerr.Error](err)
	require.True(t, ok, "got %v", err)
	require.Equal(t, code, e.Code, "%s (%v)", e.Message, e.Cause)
	return *e
}

func TestValues(t *testing.T) {
	c := acquire(t, open(t, Config{}))
	for expr, want := range map[string]types.Value{
		"true":                                types.BoolValue(true),
		"(-3)::TINYINT":                       {Type: types.Of(types.TinyInt), Int: -3},
		"(-300)::SMALLINT":                    {Type: types.Of(types.SmallInt), Int: -300},
		"7 / 2":                               types.IntValue(3),
		"1.5::REAL":                           {Type: types.Of(types.Real), Float: 1.5},
		"'twelve bytes'":                      types.TextValue("twelve bytes"),
		"'thirteen byte'":                     types.TextValue("thirteen byte"),
		"current_setting('TimeZone')":         types.TextValue("UTC"),
		"NULL":                                types.NullOf(types.ArrayOf(text)),
		"1":                                   types.NullOf(types.Of(types.Void)),
		"DATE '-infinity'":                    {Type: types.Of(types.Date), Int: -types.InfiniteDate},
		"TIMESTAMPTZ '1970-01-01 00:00:01'":   {Type: types.Of(types.TimestampTZ), Int: 1e6},
		"INTERVAL '1 month 2 days 3 seconds'": {Type: types.Of(types.Interval), Months: 1, Days: 2, Int: 3e6},
		"'f0e1d2c300004000800000000000000a'::UUID": {Type: types.Of(types.UUID), Text: "f0e1d2c3-0000-4000-8000-00000000000a"},
		"['a', NULL]":          {Type: types.ArrayOf(text), Elems: []types.Value{types.TextValue("a"), types.NullOf(text)}},
		"MAP {'k': 1::BIGINT}": {Type: types.MapOf(text, bigint), Elems: []types.Value{types.TextValue("k"), types.BigIntValue(1)}},
		"{'other_name': 'v'}":  {Type: types.StructOf(types.Field{Name: "f", Type: text}), Elems: []types.Value{types.TextValue("v")}},
	} {
		assert.Equal(t, want, scalar(t, c, expr, want.Type), expr)
	}
	for precision, number := range map[int]string{4: "-12.34", 9: "-1234567.89", 18: "-1234567890123456.78", 38: "-123456789012345678901234567890123456.78"} {
		got := scalar(t, c, fmt.Sprintf("'%s'::DECIMAL(%d,2)", number, precision), types.DecimalOf(precision, 2))
		assert.Equal(t, number, got.Decimal.String())
	}
}

func TestNestedValuesAcrossBatches(t *testing.T) {
	c := acquire(t, open(t, Config{}))
	entry := types.StructOf(types.Field{Name: "n", Type: bigint}, types.Field{Name: "c", Type: text})
	rows, err := query(t.Context(), c, "SELECT i, CASE WHEN i % 5 > 0 THEN [{'n': i, 'c': 'constant'}, NULL] END FROM range(9000) t(i) WHERE i % 3 > 0",
		bigint, types.ArrayOf(entry))
	require.NoError(t, err)
	require.Len(t, rows, 6000)
	for _, row := range rows {
		require.Equal(t, row[0].Int%5 == 0, row[1].Null)
		if !row[1].Null {
			require.Equal(t, []types.Value{row[0], types.TextValue("constant")}, row[1].Elems[0].Elems)
			require.True(t, row[1].Elems[1].Null)
		}
	}
}

func TestUnexpectedColumnTypesAreRefused(t *testing.T) {
	c := acquire(t, open(t, Config{}))
	for expr, typ := range map[string]types.Type{
		"1": bigint, "1::HUGEINT": bigint, "1::BIGINT, 2": bigint, "1.50": types.DecimalOf(3, 1), "[1]": types.ArrayOf(text),
		"['a']": text, "MAP {'a': 'b'}": types.MapOf(text, bigint), "{'a': 'x', 'b': 'y'}": types.StructOf(types.Field{Type: text}),
	} {
		_, err := query(t.Context(), c, "SELECT "+expr, typ)
		requireCode(t, err, sqlerr.InternalError)
	}
}

func TestResultsStream(t *testing.T) {
	c := acquire(t, open(t, Config{}))
	rows, err := c.Query(t.Context(), "SELECT * FROM range(1000000000000)", []types.Type{bigint})
	require.NoError(t, err)
	batch, err := rows.Next(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 1, batch.Column(0).Int(1))

	scalar(t, c, "'next'", text)
	_, err = rows.Next(t.Context())
	requireCode(t, err, sqlerr.InternalError) // rows that were cut short must not look complete
}

func TestErrorInMidStream(t *testing.T) {
	c := acquire(t, open(t, Config{}))
	rows, err := c.Query(t.Context(), "SELECT 1 / (i - 3000000) FROM range(4000000) t(i)", []types.Type{bigint})
	require.NoError(t, err)
	for batch := new(Batch); batch != nil; {
		batch, err = rows.Next(t.Context())
	}
	requireCode(t, err, sqlerr.DivisionByZero)
	_, err = rows.Next(t.Context())
	requireCode(t, err, sqlerr.DivisionByZero)
}

func TestStoreAndExec(t *testing.T) {
	dir := t.TempDir()
	e := open(t, Config{AllowedDirs: []string{dir}})
	c := acquire(t, e)
	name, n, err := c.Store(t.Context(), "SELECT * FROM range(5)")
	require.NoError(t, err)
	assert.EqualValues(t, 5, n)
	n, err = c.Exec(t.Context(), "COPY "+name+" TO "+quote(filepath.Join(dir, "a.parquet")))
	require.NoError(t, err)
	assert.EqualValues(t, 5, n)

	c.Release()
	_, err = c.Exec(t.Context(), "SELECT 1")
	requireCode(t, err, sqlerr.InternalError)
	assert.Zero(t, scalar(t, acquire(t, e), "count(*) FROM duckdb_tables()", bigint).Int)
}

func TestSpillsPastTheMemoryLimit(t *testing.T) {
	c := acquire(t, open(t, Config{MemoryLimit: 32 << 20, Threads: 1}))
	_, n, err := c.Store(t.Context(), "SELECT hash(i) FROM range(8000000) t(i)")
	require.NoError(t, err)
	assert.EqualValues(t, 8000000, n)
}

func TestSandbox(t *testing.T) {
	allowed, other := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(other, "a.csv"), []byte("1\n"), 0o600))
	c := acquire(t, open(t, Config{AllowedDirs: []string{allowed}}))
	for _, sql := range []string{
		"FROM read_csv(" + quote(other+"/a.csv") + ")",
		"FROM read_csv(" + quote(allowed+"/../"+filepath.Base(other)+"/a.csv") + ")",
		"COPY (SELECT 1) TO " + quote(other+"/b.csv"),
		"ATTACH " + quote(other+"/c.db"),
	} {
		_, err := c.Exec(t.Context(), sql)
		requireCode(t, err, sqlerr.InsufficientPrivilege)
	}
	for _, sql := range []string{"SET enable_external_access = true", "SET TimeZone = 'Asia/Tokyo'", "SELECT 1 -- \x00"} {
		_, err := c.Exec(t.Context(), sql)
		require.Error(t, err, sql)
	}
	_, err := Open(t.Context(), Config{ScratchDir: allowed, AllowedDirs: []string{""}})
	require.ErrorContains(t, err, "empty name")
}

func TestEveryConnectionWorksLittleAheadOfItsReader(t *testing.T) {
	e := open(t, Config{})
	for range 2 {
		c, err := e.Acquire(t.Context())
		require.NoError(t, err)
		t.Cleanup(c.Release)
		rows, err := c.Query(t.Context(), "SELECT current_setting('max_streaming_buffer_size')", []types.Type{types.Of(types.Text)})
		require.NoError(t, err)
		all, err := rows.All(t.Context())
		require.NoError(t, err)
		require.Equal(t, "1.0 MiB", all[0][0].Text)
	}
}

func TestCancel(t *testing.T) {
	e := open(t, Config{})
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			c := acquire(t, e)
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*i)*200*time.Microsecond)
			defer cancel()
			_, err := query(ctx, c, endless, bigint)
			assert.True(t, sqlerr.Is(err, sqlerr.QueryCanceled), "got %v", err)
			_, err = query(t.Context(), c, "SELECT count(*) FROM range(100000)", bigint)
			assert.NoError(t, err, "an interrupt outlived its statement")
		})
	}
	wg.Wait()

	ctx, cancel := context.WithCancelCause(t.Context())
	time.AfterFunc(time.Millisecond, func() { cancel(sqlerr.New(sqlerr.AdminShutdown, "stopping")) })
	_, err := acquire(t, e).Exec(ctx, endless)
	requireCode(t, err, sqlerr.AdminShutdown)
}

func TestACancelStopsACallbackBetweenRows(t *testing.T) {
	e := open(t, Config{})
	c, bystanders := acquire(t, e), []*Conn{acquire(t, e), acquire(t, open(t, Config{}))}
	ctx, cancel := context.WithCancel(t.Context())
	var calls atomic.Int64
	call := registered(t, func(args []string) (string, bool, error) {
		if calls.Add(1) == 1 {
			cancel()
			for !c.caller.isInterrupted() {
				runtime.Gosched()
			}
		}
		return args[0], true, nil
	})
	count := "count(" + call + ", i::VARCHAR)) FROM range(1000) t(i)"
	_, err := query(ctx, c, "SELECT "+count, bigint)
	requireCode(t, err, sqlerr.QueryCanceled)
	assert.EqualValues(t, 1, calls.Load())
	assert.EqualValues(t, 1000, scalar(t, c, count, bigint).Int)

	defer c.caller.interrupt()()
	for _, other := range bystanders {
		assert.EqualValues(t, 1000, scalar(t, other, count, bigint).Int)
	}
}

func TestClosingRowsStopsTheirWork(t *testing.T) {
	c := acquire(t, open(t, Config{Threads: 2}))
	abandon := func() {
		rows, err := c.Query(t.Context(), endless, []types.Type{bigint})
		require.NoError(t, err)
		time.Sleep(20 * time.Millisecond) // for a thread of the engine to take it up
		rows.Close()
	}
	abandon()
	assert.EqualValues(t, 100000, scalar(t, c, "count(*) FROM range(100000)", bigint).Int)
	abandon()
	_, n, err := c.Store(t.Context(), "SELECT * FROM range(100000)")
	require.NoError(t, err)
	assert.EqualValues(t, 100000, n)
}

func TestRenewEndsIdleThreads(t *testing.T) {
	const burst = 100
	e := open(t, Config{})
	var locked, ended sync.WaitGroup
	locked.Add(burst)
	for range burst {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
	before := threadCount()
	require.GreaterOrEqual(t, before, burst)
	require.True(t, e.Renew(t.Context()))
	assert.Eventually(t, func() bool { return threadCount() < before-burst/2 }, time.Minute, time.Millisecond)
	assert.EqualValues(t, 100000, scalar(t, acquire(t, e), "count(*) FROM range(100000)", bigint).Int)
}

func TestFatalErrorReplacesTheInstance(t *testing.T) {
	e := open(t, Config{})
	old := acquire(t, e)
	err := old.explain(t.Context(), "", failure("FATAL Error: Failed: database has been invalidated because of a previous fatal error."))
	requireCode(t, err, sqlerr.InternalError)
	fresh := acquire(t, e)
	assert.NotSame(t, old.instance, fresh.instance)
	old.Release()
	assert.Empty(t, e.idle)
	assert.EqualValues(t, 3, scalar(t, fresh, "7::BIGINT / 2", bigint).Int)

	_, err = fresh.Exec(t.Context(), "SELECT error('FATAL Error: only text')")
	require.Error(t, err)
	assert.Same(t, fresh.instance, acquire(t, e).instance)
}

func TestRenewFreesTheEngineOnlyWhenNobodyHoldsIt(t *testing.T) {
	e := open(t, Config{})
	c := acquire(t, e)
	_, err := c.Exec(t.Context(), "CREATE TABLE kept AS SELECT 1")
	require.NoError(t, err)
	const tables = "count(*) FROM duckdb_tables()"
	assert.False(t, e.Renew(t.Context()))
	assert.EqualValues(t, 1, scalar(t, c, tables, bigint).Int)
	c.Release()
	assert.True(t, e.Renew(t.Context()))
	assert.Zero(t, scalar(t, acquire(t, e), tables, bigint).Int)
}

func registered(t *testing.T, f Callback) (call string) {
	function := NewFunction(f)
	function.Register()
	t.Cleanup(function.Unregister)
	return function.Call()
}
