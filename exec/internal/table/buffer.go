package table

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"

	"github.com/parquet-go/parquet-go"

	"deltad/deltalog"
	"deltad/internal/parquetfile"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// longestBound is the longest text that a footer repeats as a minimum or maximum.
const longestBound = 4096

// StoredRow is a checked row of primitives and arrays of them as its file will have it, so that those of many statements can become one
// file for each partition. For a few rows the engine takes ten times as long to write a file.
type StoredRow struct {
	partition deltalog.PartitionValues
	cells     parquet.Row
}

// BufferedPartition is the rows of one future file.
type BufferedPartition struct {
	Values deltalog.PartitionValues
	// Members has the place of each row among those that were split.
	Members []int
	rows    []parquet.Row
}

// Bufferable reports whether a StoredRow can hold the rows of a table with these fields.
func Bufferable(fields []plan.ScanField) bool {
	return !slices.ContainsFunc(fields, func(f plan.ScanField) bool { return nodeOf(f.Stored) == nil })
}

// NewStoredRow takes a row of stored values, without those of the partition columns.
func NewStoredRow(partition deltalog.PartitionValues, values []types.Value) StoredRow {
	// Parquet's definition levels: how much of the way to a value is there.
	const hasValue, hasPlace, hasElement = 1, 2, 3
	row := make(parquet.Row, 0, len(values))
	for i := range values {
		switch v := &values[i]; {
		case v.Null:
			row = append(row, parquet.NullValue().Level(0, 0, i))
		case v.Type.Kind != types.Array:
			row = append(row, cell(v).Level(0, hasValue, i))
		case len(v.Elems) == 0:
			row = append(row, parquet.NullValue().Level(0, hasValue, i))
		}
		for j := range values[i].Elems {
			if element := &values[i].Elems[j]; element.Null {
				row = append(row, parquet.NullValue().Level(min(j, 1), hasPlace, i))
			} else {
				row = append(row, cell(element).Level(min(j, 1), hasElement, i))
			}
		}
	}
	return StoredRow{partition, row}
}

// With returns the row with a text in one more column.
func (r StoredRow) With(text string) StoredRow {
	column := 0
	if len(r.cells) > 0 {
		column = r.cells[len(r.cells)-1].Column() + 1
	}
	return StoredRow{r.partition, append(slices.Clip(r.cells), parquet.ByteArrayValue([]byte(text)).Level(0, 1, column))}
}

// Split divides rows by their partitions.
func Split(rows []StoredRow) (partitions []*BufferedPartition) {
	byKey := map[string]*BufferedPartition{}
	for i, row := range rows {
		var key string
		if len(row.partition) > 0 {
			key = fmt.Sprintf("%q", row.partition)
		}
		p := byKey[key]
		if p == nil {
			p = &BufferedPartition{Values: row.partition}
			byKey[key], partitions = p, append(partitions, p)
		}
		p.rows, p.Members = append(p.rows, row.cells), append(p.Members, i)
	}
	return partitions
}

// Encode returns the rows as a Parquet file, in the encodings that every reader knows.
func (p *BufferedPartition) Encode(fields []plan.ScanField) ([]byte, error) {
	options := []parquet.WriterOption{
		parquet.Compression(&parquet.Snappy), parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1),
		parquet.WriteBufferSize(0), parquet.PageBufferSize(32 << 10), parquet.DataPageStatistics(false),
	}
	unbounded := map[int]bool{}
	for _, row := range p.rows {
		for _, v := range row {
			if spoilsBounds(v) {
				unbounded[v.Column()] = true
			}
		}
	}
	root := orderedGroup{Group: parquet.Group{}}
	for _, f := range fields {
		if f.Partition {
			continue
		}
		node := parquet.Optional(nodeOf(f.Stored))
		if f.IDs != nil {
			node = parquet.FieldID(node, int(f.IDs.ID))
		}
		if unbounded[len(root.fields)] && f.Stored.Kind == types.Array {
			options = append(options, parquet.SkipPageBounds(f.Name, "list", "element"))
		} else if unbounded[len(root.fields)] {
			options = append(options, parquet.SkipPageBounds(f.Name))
		}
		root.Group[f.Name] = node
		root.fields = append(root.fields, parquet.Group{f.Name: node}.Fields()...)
	}
	var file bytes.Buffer
	w := parquet.NewGenericWriter[any](&file, append(options, parquet.NewSchema("schema", root))...)
	if _, err := w.WriteRows(p.rows); err != nil {
		return nil, err
	}
	var err error
	if len(unbounded) > 0 {
		err = CloseWithoutIndex(w, &file)
	} else {
		err = w.Close()
	}
	return file.Bytes(), err
}

// CloseWithoutIndex ends a file that was written to out with parquet.SkipPageBounds. The library indexes such pages as
// if all their values were zero, and readers skip them by that. So a second footer follows, which names no index.
func CloseWithoutIndex(w *parquet.GenericWriter[any], out io.Writer) error {
	if err := w.Close(); err != nil {
		return err
	}
	footer := w.File().Metadata()
	for _, group := range footer.RowGroups {
		for i := range group.Columns {
			group.Columns[i].ColumnIndexOffset, group.Columns[i].ColumnIndexLength = 0, 0
		}
	}
	return parquetfile.WriteFooter(out, footer)
}

func spoilsBounds(v parquet.Value) bool {
	switch v.Kind() {
	case parquet.Float:
		return math.IsNaN(float64(v.Float()))
	case parquet.Double:
		return math.IsNaN(v.Double())
	default:
		return v.Kind() == parquet.ByteArray && len(v.ByteArray()) > longestBound
	}
}

// orderedGroup keeps the table's order of columns, where a Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// The most digits that the physical types of decimals hold.
const int32Digits, int64Digits, wideDecimalBytes = 9, 18, 16

var leaves = map[types.Kind]parquet.Node{
	types.Bool: parquet.Leaf(parquet.BooleanType), types.TinyInt: parquet.Int(8), types.SmallInt: parquet.Int(16),
	types.Int: parquet.Int(32), types.BigInt: parquet.Int(64), types.Real: parquet.Leaf(parquet.FloatType),
	types.Double: parquet.Leaf(parquet.DoubleType), types.Text: parquet.String(), types.Binary: parquet.Leaf(parquet.ByteArrayType),
	types.Date: parquet.Date(), types.Timestamp: parquet.TimestampAdjusted(parquet.Microsecond, false),
	types.TimestampTZ: parquet.TimestampAdjusted(parquet.Microsecond, true),
}

// nodeOf is Leaf that also knows arrays of primitives.
func nodeOf(t types.Type) parquet.Node {
	if t.Kind == types.Array && Leaf(*t.Elem) != nil {
		return parquet.List(parquet.Optional(Leaf(*t.Elem)))
	}
	return Leaf(t)
}

// Leaf returns the Parquet type of a stored type, or nil if it is not a primitive.
func Leaf(t types.Type) parquet.Node {
	switch {
	case t.Kind != types.Decimal:
		return leaves[t.Kind]
	case t.Precision <= int32Digits:
		return parquet.Decimal(t.Scale, t.Precision, parquet.Int32Type)
	case t.Precision <= int64Digits:
		return parquet.Decimal(t.Scale, t.Precision, parquet.Int64Type)
	}
	return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(wideDecimalBytes))
}

func cell(v *types.Value) parquet.Value {
	switch v.Type.Kind {
	case types.Bool:
		return parquet.BooleanValue(v.Int != 0)
	case types.TinyInt, types.SmallInt, types.Int, types.Date:
		return parquet.Int32Value(int32(v.Int))
	case types.BigInt, types.Timestamp, types.TimestampTZ:
		return parquet.Int64Value(v.Int)
	case types.Real:
		return parquet.FloatValue(float32(v.Float))
	case types.Double:
		return parquet.DoubleValue(v.Float)
	case types.Decimal:
		return decimalCell(v.Decimal.Round(int32(v.Type.Scale)).Coefficient(), v.Type.Precision)
	default:
		return parquet.ByteArrayValue([]byte(v.Text))
	}
}

func decimalCell(n *big.Int, precision int) parquet.Value {
	switch {
	case precision <= int32Digits:
		return parquet.Int32Value(int32(n.Int64()))
	case precision <= int64Digits:
		return parquet.Int64Value(n.Int64())
	case n.Sign() < 0: // two's complement
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), 8*wideDecimalBytes))
	}
	return parquet.FixedLenByteArrayValue(n.FillBytes(make([]byte, wideDecimalBytes)))
}
