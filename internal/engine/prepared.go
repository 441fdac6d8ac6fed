package engine

import (
	"context"
	"encoding/binary"
	"math/big"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"deltad/internal/sql/types"
)

// maxPrepared is how many statements each connection keeps.
const maxPrepared = 32

// link is a connection of DuckDB's with the statements that it has prepared.
type link struct {
	handle   duckdb.Connection
	caller   caller
	prepared map[string]duckdb.PreparedStatement
}

func (l *link) forgetPrepared() {
	for _, statement := range l.prepared {
		duckdb.DestroyPrepare(&statement)
	}
	l.prepared = nil
}

func (l *link) disconnect() {
	l.forgetPrepared()
	duckdb.Disconnect(&l.handle)
}

// QueryPrepared is Query for SQL that reads no file or table and is likely to come again. Planning costs ten times
// what running such a query does, so the connection keeps the plan.
func (c *Conn) QueryPrepared(ctx context.Context, sql string, params []types.Value, columns []types.Type) (*Rows, error) {
	return c.open(ctx, sql, columns, func(r *Rows) error {
		statement, ok := c.prepared[sql]
		if !ok {
			if err := r.prepare(sql); err != nil {
				return err
			}
			if c.prepared == nil || len(c.prepared) == maxPrepared {
				c.forgetPrepared()
				c.prepared = map[string]duckdb.PreparedStatement{}
			}
			statement, r.statement = r.statement, statement
			c.prepared[sql] = statement
		}
		for i := range params {
			value := newValue(&params[i])
			bound := value.Ptr != nil && duckdb.BindValue(statement, duckdb.IdxT(i+1), value) == duckdb.StateSuccess
			if duckdb.DestroyValue(&value); !bound {
				return failure("cannot bind a parameter of type " + params[i].Type.Name())
			}
		}
		return r.execute(statement, duckdb.ExecutePreparedStreaming)
	})
}

// newValue has exactly the type that the SQL casts a parameter to: any other would make DuckDB plan again.
// Neither v nor an element of it is NULL, and an array is not empty.
func newValue(v *types.Value) duckdb.Value {
	switch v.Type.Kind {
	case types.Bool:
		return duckdb.CreateBool(v.Int != 0)
	case types.TinyInt:
		return duckdb.CreateInt8(int8(v.Int))
	case types.SmallInt:
		return duckdb.CreateInt16(int16(v.Int))
	case types.Int:
		return duckdb.CreateInt32(int32(v.Int))
	case types.BigInt:
		return duckdb.CreateInt64(v.Int)
	case types.Real:
		return duckdb.CreateFloat(float32(v.Float))
	case types.Double:
		return duckdb.CreateDouble(v.Float)
	case types.Decimal:
		n := unscaled(v.Decimal, v.Type.Scale)
		return duckdb.CreateDecimal(duckdb.NewDecimal(uint8(v.Type.Precision), uint8(v.Type.Scale), duckdb.NewHugeInt(n.low, n.high)))
	case types.Date:
		return duckdb.CreateDate(duckdb.NewDate(int32(v.Int)))
	case types.Timestamp:
		return duckdb.CreateTimestamp(duckdb.NewTimestamp(v.Int))
	case types.TimestampTZ:
		return duckdb.CreateTimestampTZ(duckdb.NewTimestamp(v.Int))
	case types.UUID:
		id := uuid.MustParse(v.Text)
		return duckdb.CreateUUID(duckdb.NewUHugeInt(binary.BigEndian.Uint64(id[8:]), binary.BigEndian.Uint64(id[:8])))
	case types.Binary:
		return duckdb.CreateBlob([]byte(v.Text))
	case types.Array:
		elems := make([]duckdb.Value, len(v.Elems))
		for i := range elems {
			elems[i] = newValue(&v.Elems[i])
			defer duckdb.DestroyValue(&elems[i])
		}
		return duckdb.CreateListValue(duckdb.GetValueType(elems[0]), elems)
	default:
		return duckdb.CreateVarchar(v.Text)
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
