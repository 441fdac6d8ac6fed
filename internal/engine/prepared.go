package engine

import (
	"context"
	"math/big"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/shopspring/decimal"

	"deltad/internal/sql/types"
)

// maxPrepared is how many statements each connection keeps.
const maxPrepared = 32

// link is a connection of DuckDB's with the statements that it has prepared.
type link struct {
	handle   duckdb.Connection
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
			if err := r.prepare(); err != nil {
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
			if bind(statement, duckdb.IdxT(i+1), &params[i]) == duckdb.StateError {
				return failure("cannot bind a parameter of type " + params[i].Type.Name())
			}
		}
		return r.execute(statement, duckdb.ExecutePreparedStreaming)
	})
}

// bind gives a parameter exactly the type that the SQL casts it to: any other would make DuckDB plan again.
func bind(statement duckdb.PreparedStatement, i duckdb.IdxT, v *types.Value) duckdb.State {
	switch v.Type.Kind {
	case types.Bool:
		return duckdb.BindBoolean(statement, i, v.Int != 0)
	case types.TinyInt:
		return duckdb.BindInt8(statement, i, int8(v.Int))
	case types.SmallInt:
		return duckdb.BindInt16(statement, i, int16(v.Int))
	case types.Int:
		return duckdb.BindInt32(statement, i, int32(v.Int))
	case types.BigInt:
		return duckdb.BindInt64(statement, i, v.Int)
	case types.Real:
		return duckdb.BindFloat(statement, i, float32(v.Float))
	case types.Double:
		return duckdb.BindDouble(statement, i, v.Float)
	case types.Decimal:
		n := unscaled(v.Decimal, v.Type.Scale)
		return duckdb.BindDecimal(statement, i, duckdb.NewDecimal(uint8(v.Type.Precision), uint8(v.Type.Scale), duckdb.NewHugeInt(n.low, n.high)))
	case types.Date:
		return duckdb.BindDate(statement, i, duckdb.NewDate(int32(v.Int)))
	case types.Timestamp:
		return duckdb.BindTimestamp(statement, i, duckdb.NewTimestamp(v.Int))
	case types.TimestampTZ:
		return duckdb.BindTimestampTZ(statement, i, duckdb.NewTimestamp(v.Int))
	case types.Binary:
		return duckdb.BindBlob(statement, i, []byte(v.Text))
	default:
		return duckdb.BindVarchar(statement, i, v.Text)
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
