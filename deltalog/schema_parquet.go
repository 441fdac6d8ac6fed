package deltalog

import (
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// FileSchema returns the columns of a Parquet file, all nullable. It refuses a type that Delta lacks.
func FileSchema(r io.ReaderAt, size int64) (s Schema, err error) {
	defer recoverInto(&err)
	f, err := openParquet(r, size)
	if err != nil {
		return s, fmt.Errorf("read the Parquet footer: %w", err)
	}
	root, err := parquetType(f.Root())
	return Schema{Fields: root.Fields}, err
}

func logicalType(t parquet.Type) format.LogicalTypeValue {
	if annotation := t.LogicalType(); annotation != nil {
		return annotation.Value
	}
	return nil
}

func parquetType(c *parquet.Column) (t Type, err error) {
	var entry []*parquet.Column // of a list or a map
	if inner := c.Columns(); len(inner) == 1 && inner[0].Repeated() {
		entry = inner[0].Columns()
	}
	_, isList := logicalType(c.Type()).(*format.ListType)
	_, isMap := logicalType(c.Type()).(*format.MapType)
	switch {
	case c.Repeated() && c.Depth() > 0: // the forms of lists that Parquet has given up
	case c.Leaf():
		t = parquetLeaf(c)
	case isList && len(entry) == 1 && c.Columns()[0].Name() == "list":
		element, err := parquetType(entry[0])
		return Type{Kind: Array, Element: &element, ContainsNull: true}, err
	case isMap && len(entry) == 2:
		key, err := parquetType(entry[0])
		if err != nil {
			return t, err
		}
		value, err := parquetType(entry[1])
		return Type{Kind: Map, Key: &key, Element: &value, ContainsNull: true}, err
	case logicalType(c.Type()) == nil:
		t.Kind = Struct
		for _, member := range c.Columns() {
			f := Field{Name: member.Name(), Nullable: true}
			if f.Type, err = parquetType(member); err != nil {
				return t, err
			}
			t.Fields = append(t.Fields, f)
		}
	}
	if t.Kind == "" {
		return t, newError(ErrUnsupported, "", "column %s has the Parquet type %s, in a form that a Delta table cannot hold", strings.Join(c.Path(), "."), c.Type())
	}
	return t, nil
}

var (
	physicalKinds = map[parquet.Kind]Kind{
		parquet.Boolean: Boolean, parquet.Int32: Integer, parquet.Int64: Long, parquet.Int96: Timestamp,
		parquet.Float: Float, parquet.Double: Double, parquet.ByteArray: Binary,
	}
	integerKinds = map[int8]Kind{8: Byte, 16: Short, 32: Integer, 64: Long}
)

// parquetLeaf returns no kind for a type that Delta lacks.
func parquetLeaf(c *parquet.Column) (t Type) {
	switch l := logicalType(c.Type()).(type) {
	case nil:
		t.Kind = physicalKinds[c.Type().Kind()]
	case *format.StringType:
		t.Kind = String
	case *format.DateType:
		t.Kind = Date
	case *format.DecimalType:
		t = Type{Kind: Decimal, Precision: int(l.Precision), Scale: int(l.Scale)}
	case *format.IntType:
		if l.IsSigned {
			t.Kind = integerKinds[l.BitWidth]
		}
	case *format.TimestampType:
		if _, nanos := l.Unit.Value.(*format.NanoSeconds); !nanos {
			t.Kind = map[bool]Kind{true: Timestamp, false: TimestampNTZ}[l.IsAdjustedToUTC]
		}
	}
	return t
}
