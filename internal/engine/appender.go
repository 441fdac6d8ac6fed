package engine

import (
	"context"
	"encoding/binary"
	"math/big"
	"runtime"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"deltad/internal/sql/types"
)

// ChunkRows is how many rows a Chunk holds.
const ChunkRows = 2048

// Appender adds rows that the server has decoded to a table that Store made.
type Appender struct {
	conn    *Conn
	handle  duckdb.Appender
	columns []types.Type
	chunks  []*Chunk
}

// Appender starts adding to a table whose columns have the given types. The caller must Close it.
func (c *Conn) Appender(ctx context.Context, table string, columns []types.Type) (*Appender, error) {
	a := &Appender{conn: c, columns: columns}
	if err := a.call(ctx, func() duckdb.State { return duckdb.AppenderCreateExt(c.handle, "temp", "main", table, &a.handle) }); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// call is never left behind, since it is short and reads the caller's chunks.
func (a *Appender) call(ctx context.Context, do func() duckdb.State) error {
	if err := a.conn.awaitIdle(ctx); err != nil {
		return err
	}
	return a.conn.start(context.WithoutCancel(ctx), "", func() error {
		if do() == duckdb.StateError {
			return failure(duckdb.AppenderError(a.handle))
		}
		return nil
	})
}

// NewChunk returns an empty chunk, which lives until Close.
func (a *Appender) NewChunk() (*Chunk, error) {
	logical := make([]duckdb.LogicalType, len(a.columns))
	for i := range logical {
		logical[i] = duckdb.AppenderColumnType(a.handle, duckdb.IdxT(i))
	}
	c := &Chunk{handle: duckdb.CreateDataChunk(logical), columns: make([]Vector, len(logical))}
	a.chunks = append(a.chunks, c)
	var err error
	for i, t := range a.columns {
		if got, ok := c.columns[i].prepare(t, logical[i]); !ok {
			err = failure("a scratch column of type " + t.Name() + " is stored as " + got)
		}
	}
	if err == nil {
		c.Reset()
	}
	return c, err
}

// Append adds the first rows of a chunk, and empties it.
func (a *Appender) Append(ctx context.Context, c *Chunk, rows int) error {
	defer c.Reset()
	duckdb.DataChunkSetSize(c.handle, duckdb.IdxT(rows))
	return a.call(ctx, func() duckdb.State { return duckdb.AppendDataChunk(a.handle, c.handle) })
}

// Flush makes the rows visible to queries.
func (a *Appender) Flush(ctx context.Context) error {
	return a.call(ctx, func() duckdb.State { return duckdb.AppenderFlush(a.handle) })
}

// Close drops the rows that were not flushed, and frees the chunks.
func (a *Appender) Close() {
	duckdb.AppenderClear(a.handle)
	duckdb.AppenderDestroy(&a.handle)
	for _, c := range a.chunks {
		duckdb.DestroyDataChunk(&c.handle)
		c.pinned.Unpin()
	}
}

// Chunk is rows on their way into the engine. Different chunks may be filled at the same time.
type Chunk struct {
	handle  duckdb.DataChunk
	columns []Vector
	// texts holds the long strings, to which the vectors point: a call into DuckDB for each would be slow.
	texts  []byte
	pinned runtime.Pinner
}

// Column returns the values that were set in a column.
func (c *Chunk) Column(i int) *Vector { return &c.columns[i] }

// Reset empties the chunk.
func (c *Chunk) Reset() {
	duckdb.DataChunkReset(c.handle)
	c.pinned.Unpin()
	if c.texts = c.texts[:0]; cap(c.texts) > 0 {
		c.pinned.Pin(unsafe.SliceData(c.texts))
	}
	for i := range c.columns {
		c.columns[i].open(duckdb.DataChunkGetVector(c.handle, duckdb.IdxT(i)), ChunkRows)
		c.columns[i].forgetEntries()
	}
}

// open points v at a vector that is to be written.
func (v *Vector) open(target duckdb.Vector, rows int) {
	duckdb.VectorEnsureValidityWritable(target)
	v.target, v.rows, v.data, v.validity = target, rows, duckdb.VectorGetData(target), duckdb.VectorGetValidity(target)
	if v.typ.Kind == types.Struct {
		v.openFields(target, rows)
	}
}

func (v *Vector) openFields(target duckdb.Vector, rows int) {
	for i := range v.children {
		v.children[i].open(duckdb.StructVectorGetChild(target, duckdb.IdxT(i)), rows)
	}
}

func (v *Vector) forgetEntries() {
	v.entries, v.reserved = 0, 0
	for i := range v.children {
		v.children[i].forgetEntries()
	}
}

// Set stores a value, which has exactly the type of its column.
func (c *Chunk) Set(column, row int, value *types.Value) { c.set(&c.columns[column], row, value) }

// SetInt stores what Vector.Int reads, or a Decimal without its scale.
func (c *Chunk) SetInt(column, row int, n int64) { c.columns[column].setInt(row, n) }

// SetText stores a string.
func (c *Chunk) SetText(column, row int, text string) { c.setText(&c.columns[column], row, text) }

func (c *Chunk) set(v *Vector, row int, value *types.Value) {
	if value.Null || v.allNull {
		v.setNull(row)
		return
	}
	switch v.typ.Kind {
	case types.Bool, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Date, types.Time, types.Timestamp, types.TimestampTZ:
		v.setInt(row, value.Int)
	case types.Real:
		*at[float32](v, row) = float32(value.Float)
	case types.Double:
		*at[float64](v, row) = value.Float
	case types.Decimal:
		if n := unscaled(value.Decimal, v.typ.Scale); v.width < 16 {
			v.setInt(row, int64(n.low))
		} else {
			*at[int128](v, row) = n
		}
	case types.Interval:
		*at[interval](v, row) = interval{value.Months, value.Days, value.Int}
	case types.UUID:
		id := uuid.MustParse(value.Text)
		*at[int128](v, row) = int128{high: int64(binary.BigEndian.Uint64(id[:8]) ^ 1<<63), low: binary.BigEndian.Uint64(id[8:])}
	case types.Array, types.Map:
		c.setEntries(v, row, value.Elems)
	case types.Struct:
		for i := range v.children {
			c.set(&v.children[i], row, &value.Elems[i])
		}
	default:
		c.setText(v, row, value.Text)
	}
}

func (v *Vector) setNull(row int) {
	unsafe.Slice((*uint64)(v.validity), (v.rows+63)/64)[row/64] &^= 1 << (row % 64)
	if v.typ.Kind == types.Struct {
		for i := range v.children {
			v.children[i].setNull(row)
		}
	}
}

func (v *Vector) setInt(row int, n int64) {
	switch v.width {
	case 1:
		*at[int8](v, row) = int8(n)
	case 2:
		*at[int16](v, row) = int16(n)
	case 4:
		*at[int32](v, row) = int32(n)
	case 8:
		*at[int64](v, row) = n
	default:
		*at[int128](v, row) = int128{high: n >> 63, low: uint64(n)}
	}
}

func (c *Chunk) setText(v *Vector, row int, text string) {
	var cell [16]byte
	binary.NativeEndian.PutUint32(cell[:], uint32(len(text)))
	if copy(cell[4:], text) < len(text) {
		if cap(c.texts)-len(c.texts) < len(text) {
			c.texts = make([]byte, 0, max(len(text), 256<<10))
			c.pinned.Pin(unsafe.SliceData(c.texts))
		}
		c.texts = append(c.texts, text...)
		binary.NativeEndian.PutUint64(cell[8:], uint64(uintptr(unsafe.Pointer(&c.texts[len(c.texts)-len(text)]))))
	}
	*at[[16]byte](v, row) = cell
}

func (c *Chunk) setEntries(v *Vector, row int, elems []types.Value) {
	first, width := v.entries, len(v.children)
	v.entries += len(elems) / width
	if v.entries > v.reserved { // growing moves the children
		v.reserved = max(2*v.entries, ChunkRows)
		leniently(func() { duckdb.ListVectorReserve(v.target, duckdb.IdxT(v.reserved)) })
		if child := duckdb.ListVectorGetChild(v.target); v.typ.Kind == types.Map {
			v.openFields(child, v.reserved)
		} else {
			v.children[0].open(child, v.reserved)
		}
	}
	duckdb.ListVectorSetSize(v.target, duckdb.IdxT(v.entries))
	*at[[2]uint64](v, row) = [2]uint64{uint64(first), uint64(v.entries - first)}
	for i := range elems {
		c.set(&v.children[i%width], first+i/width, &elems[i])
	}
}

// unscaled returns a decimal's digits at a scale.
func unscaled(d decimal.Decimal, scale int) int128 {
	n := d.Round(int32(scale)).Coefficient()
	if n.IsInt64() {
		return int128{high: n.Int64() >> 63, low: uint64(n.Int64())}
	}
	high := new(big.Int).Rsh(n, 64)
	return int128{high: high.Int64(), low: n.Sub(n, new(big.Int).Lsh(high, 64)).Uint64()}
}
