package engine

import (
	"context"
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Rows is a result that the engine computes as it is read.
type Rows struct {
	conn      *Conn
	sql       string
	statement duckdb.PreparedStatement
	result    duckdb.Result
	chunk     duckdb.DataChunk
	batch     Batch
	step      int // counts the calls of Next
	turn      *turn
	finished  bool // the engine has no more work on it
	closed    bool
	end       error // what Next returns once closed
}

// Batch is some rows of a result, in DuckDB's memory. It is valid until the next call on its Rows or their Conn.
type Batch struct {
	start, rows int
	columns     []Vector
	source      *Rows // nil for a ConstantBatch, whose strings are in texts
	step        int
	texts       []byte
}

// Start is the first row that belongs to the batch. It is 0 unless the batch was split off another.
func (b *Batch) Start() int { return b.start }

// Split returns the first n rows, and the rest or nil.
func (b *Batch) Split(n int64) (head, rest *Batch) {
	head = new(*b)
	if n < int64(b.rows-b.start) {
		rest = new(*b)
		head.rows = b.start + int(n)
		rest.start = head.rows
	}
	return head, rest
}

// Stale reports whether the batch's memory is gone.
func (b *Batch) Stale() bool { return b.source != nil && (b.source.closed || b.source.step != b.step) }

// Len is the number of the row after the last. A batch is never empty.
func (b *Batch) Len() int { return b.rows }

// Column returns the values of one column.
func (b *Batch) Column(i int) *Vector { return &b.columns[i] }

// Row copies a row out of the batch.
func (b *Batch) Row(row int) []types.Value {
	values := make([]types.Value, len(b.columns))
	for i := range values {
		values[i] = b.columns[i].Value(row)
	}
	return values
}

// Query starts a query whose columns have the given types. The query's own errors may come from here or from Next.
func (c *Conn) Query(ctx context.Context, sql string, columns []types.Type) (*Rows, error) {
	return c.query(ctx, sql, columns, duckdb.ExecutePreparedStreaming)
}

// QueryWhole is Query that computes all rows before it returns, so that no Callback runs while they are read.
func (c *Conn) QueryWhole(ctx context.Context, sql string, columns []types.Type) (*Rows, error) {
	return c.query(ctx, sql, columns, duckdb.ExecutePrepared)
}

// prepareOnce prepares SQL for one run. DuckDB plans a query over files when it is prepared and again when it is run,
// and only prepared statements stream. So such a query is passed as a parameter, which is not looked at until the run.
func (r *Rows) prepareOnce() error {
	isQuery := strings.HasPrefix(r.sql, "SELECT ") || strings.HasPrefix(r.sql, "WITH ")
	if !isQuery || !strings.Contains(r.sql, "read_parquet(") {
		return r.prepare(r.sql)
	}
	if err := r.prepare("FROM query($1)"); err != nil {
		return err
	}
	if duckdb.BindVarchar(r.statement, 1, r.sql) == duckdb.StateError {
		return failure("cannot bind the text of a query")
	}
	return nil
}

type executeFunc func(duckdb.PreparedStatement, *duckdb.Result) duckdb.State

func (r *Rows) prepare(sql string) error {
	if duckdb.Prepare(r.conn.handle, sql, &r.statement) == duckdb.StateError {
		return failure(duckdb.PrepareError(r.statement))
	}
	return nil
}

func (c *Conn) query(ctx context.Context, sql string, columns []types.Type, execute executeFunc) (*Rows, error) {
	c.engine.work.Add(1)
	turn, err := c.awaitTurn(ctx)
	if err != nil {
		return nil, err
	}
	if turn != nil {
		defer turn.lapse()
	}
	r := &Rows{conn: c, sql: sql, turn: turn}
	err = c.start(ctx, sql, func() error {
		if err := r.prepareOnce(); err != nil {
			return err
		}
		if execute(r.statement, &r.result) == duckdb.StateError {
			return failure(duckdb.ResultError(&r.result))
		}
		return r.describe(columns)
	})
	if err != nil {
		r.Close()
		return nil, err
	}
	c.rows = r
	return r, nil
}

func (r *Rows) describe(columns []types.Type) error {
	if n := int(duckdb.ColumnCount(&r.result)); n != len(columns) {
		return sqlerr.New(sqlerr.InternalError, "the query engine returned %d columns instead of %d", n, len(columns))
	}
	r.batch.columns = make([]Vector, len(columns))
	for i, want := range columns {
		if got, ok := r.batch.columns[i].prepare(want, duckdb.ColumnLogicalType(&r.result, duckdb.IdxT(i))); !ok {
			return sqlerr.New(sqlerr.InternalError, "the query engine returned %s for column %d, of type %s", got, i+1, want)
		}
	}
	return nil
}

// Next returns the next batch, or nil at the end. The end and an error both close the rows.
func (r *Rows) Next(ctx context.Context) (*Batch, error) {
	if r.closed {
		return nil, r.end
	}
	if r.turn != nil && r.step == 0 { // most of the work may lie before the first row
		if err := r.turn.resume(ctx); err != nil {
			r.Close()
			r.end = err
			return nil, err
		}
		defer r.turn.lapse()
	}
	duckdb.DestroyDataChunk(&r.chunk)
	r.step++
	r.batch.source, r.batch.step = r, r.step
	err := r.conn.interruptibly(ctx, func() (err error) {
		r.chunk, err = r.fetch()
		return err
	})
	if err != nil || r.chunk.Ptr == nil {
		r.Close()
		r.end = r.conn.explain(ctx, r.sql, err)
		return nil, r.end
	}
	r.batch.rows = int(duckdb.DataChunkGetSize(r.chunk))
	for i := range r.batch.columns {
		r.batch.columns[i].load(duckdb.DataChunkGetVector(r.chunk, duckdb.IdxT(i)), r.batch.rows)
		r.batch.columns[i].prefetch()
	}
	return &r.batch, nil
}

// fetch returns no chunk at the end, and with an error.
func (r *Rows) fetch() (duckdb.DataChunk, error) {
	chunk := duckdb.FetchChunk(r.result)
	if chunk.Ptr == nil {
		r.finished = true
		if message := duckdb.ResultError(&r.result); message != "" {
			return chunk, failure(message)
		}
	}
	return chunk, nil
}

// Close abandons the rows that were not read. It may be called twice.
func (r *Rows) Close() {
	if r.closed {
		return
	}
	r.closed, r.end = true, errClosedEarly()
	r.conn.rows = nil
	defer r.turn.end()
	if r.conn.behind == nil && r.finished {
		r.free()
	} else {
		r.conn.briefly(r.free)
	}
}

func (r *Rows) free() {
	clear(r.batch.columns) // a late reader panics instead of reading freed memory
	if !r.finished {
		// The engine's threads work ahead of the reader, and destroying a result waits for them without stopping them.
		defer r.conn.caller.interrupt()()
		duckdb.Interrupt(r.conn.handle)
	}
	duckdb.DestroyDataChunk(&r.chunk)
	duckdb.DestroyResult(&r.result)
	duckdb.DestroyPrepare(&r.statement)
}

func errClosedEarly() error {
	return sqlerr.New(sqlerr.InternalError, "a result was read after it was closed")
}

// All reads the remaining rows into memory. It is for small results that the server itself needs.
func (r *Rows) All(ctx context.Context) ([][]types.Value, error) {
	var all [][]types.Value
	for {
		batch, err := r.Next(ctx)
		if err != nil {
			return nil, err
		}
		if batch == nil {
			return all, nil
		}
		for row := range batch.rows {
			all = append(all, batch.Row(row))
		}
	}
}
