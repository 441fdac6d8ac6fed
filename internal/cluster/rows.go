package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/shopspring/decimal"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Rows is a result that is received as it is read.
type Rows struct {
	execution *execution
	columns   []types.Type
	// reader has the records of one reply. The rows of its current one are unread from row on.
	reader *ipc.Reader
	row    int
	values [][]types.Value
}

// Query starts a query whose columns have the given types. The caller must Close it.
func (c *Cluster) Query(ctx context.Context, sql string, columns []types.Type) (*Rows, error) {
	e, err := c.execute(ctx, work{Root: &relation{SQL: &sqlText{sql}}})
	if err != nil {
		return nil, err
	}
	return &Rows{execution: e, columns: columns}, nil
}

// Close stops the query, unless it has ended. It may be called twice.
func (r *Rows) Close() { r.execution.close() }

// Next returns the next batch, or nil at the end.
func (r *Rows) Next(ctx context.Context) (*engine.Batch, error) {
	if ctx.Err() != nil {
		return nil, sqlerr.Canceled(ctx)
	}
	for r.reader == nil || r.row == int(r.reader.RecordBatch().NumRows()) {
		if err := r.advance(ctx); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	record := r.reader.RecordBatch()
	if int(record.NumCols()) != max(len(r.columns), 1) {
		return nil, sqlerr.New(sqlerr.InternalError, "Spark returned %d columns instead of %d", record.NumCols(), len(r.columns))
	}
	count := min(int(record.NumRows())-r.row, engine.ChunkRows)
	for len(r.values) < count {
		r.values = append(r.values, make([]types.Value, len(r.columns)))
	}
	for _, row := range r.values[:count] {
		for i := range row {
			if err := decode(&row[i], &r.columns[i], record.Column(i), r.row); err != nil {
				return nil, err
			}
		}
		r.row++
	}
	return engine.ConstantBatch(r.values[:count], r.columns), nil
}

// advance moves to the next record.
func (r *Rows) advance(ctx context.Context) error {
	for r.row = 0; r.reader == nil || !r.reader.Next(); {
		if r.reader != nil && r.reader.Err() != nil {
			return garbled(r.reader.Err())
		}
		r.reader = nil
		reply, err := r.execution.receive(ctx)
		if err != nil {
			return err
		}
		if data := reply.part("arrow_batch").get("data").Bytes(); len(data) > 0 {
			if r.reader, err = ipc.NewReader(bytes.NewReader(data)); err != nil {
				return garbled(err)
			}
		}
	}
	return nil
}

func garbled(err error) error {
	return sqlerr.New(sqlerr.IOError, "cannot read the rows that Spark sent: %s", err.Error())
}

// decode reads one value, which must have the type that the binder gave it.
func decode(v *types.Value, t *types.Type, column arrow.Array, row int) (err error) {
	if *v = (types.Value{Type: *t}); t.Kind == types.Void || column.DataType().ID() == arrow.NULL || column.IsNull(row) {
		v.Null = true
		return nil
	}
	var fits bool
	switch a := column.(type) {
	case *array.Boolean:
		v.Int, fits = types.BoolValue(a.Value(row)).Int, t.Kind == types.Bool
	case *array.Int8:
		v.Int, fits = int64(a.Value(row)), t.Kind == types.TinyInt
	case *array.Int16:
		v.Int, fits = int64(a.Value(row)), t.Kind == types.SmallInt
	case *array.Int32:
		v.Int, fits = int64(a.Value(row)), t.Kind == types.Int
	case *array.Int64:
		v.Int, fits = a.Value(row), t.Kind == types.BigInt
	case *array.Float32:
		v.Float, fits = float64(a.Value(row)), t.Kind == types.Real
	case *array.Float64:
		v.Float, fits = a.Value(row), t.Kind == types.Double
	case *array.Decimal128:
		scale := a.DataType().(*arrow.Decimal128Type).Scale
		v.Decimal, fits = decimal.NewFromBigInt(a.Value(row).BigInt(), -scale), t.Kind == types.Decimal && int(scale) == t.Scale
	case *array.Date32:
		v.Int, fits = int64(a.Value(row)), t.Kind == types.Date
	case *array.Timestamp:
		form := a.DataType().(*arrow.TimestampType)
		v.Int = int64(a.Value(row))
		fits = form.Unit == arrow.Microsecond && (t.Kind == types.Timestamp && form.TimeZone == "" || t.Kind == types.TimestampTZ && form.TimeZone != "")
	case *array.Binary:
		v.Text, fits = string(a.Value(row)), t.Kind == types.Binary
	case *array.String:
		if t.Kind == types.UUID {
			*v, err = types.Parse(strings.Clone(a.Value(row)), *t, time.UTC)
			return err
		}
		v.Text, fits = a.Value(row), t.IsString() || t.Kind == types.Unknown || t.Kind == types.JSON || t.Kind == types.JSONB
	case *array.Map:
		if fits = t.Kind == types.Map; fits {
			for i, end := a.ValueOffsets(row); i < end && err == nil; i++ {
				err = errors.Join(decodePart(v, t.Key, a.Keys(), int(i)), decodePart(v, t.Elem, a.Items(), int(i)))
			}
		}
	case *array.List:
		if fits = t.Kind == types.Array; fits {
			for i, end := a.ValueOffsets(row); i < end && err == nil; i++ {
				err = decodePart(v, t.Elem, a.ListValues(), int(i))
			}
		}
	case *array.Struct:
		if fits = t.Kind == types.Struct && len(t.Fields) == a.NumField(); fits {
			for i := 0; i < len(t.Fields) && err == nil; i++ {
				err = decodePart(v, &t.Fields[i].Type, a.Field(i), row)
			}
		}
	}
	if !fits {
		return sqlerr.New(sqlerr.InternalError, "Spark returned %s for a value of type %s", column.DataType(), t)
	}
	return err
}

func decodePart(whole *types.Value, t *types.Type, column arrow.Array, row int) error {
	whole.Elems = append(whole.Elems, types.Value{})
	return decode(&whole.Elems[len(whole.Elems)-1], t, column, row)
}
