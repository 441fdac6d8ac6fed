package engine

import (
	"fmt"
	"runtime"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"deltad/internal/sql/types"
)

// physical is how each kind must leave the engine, and the size of one value there. A variant leaves it as JSON text.
var physical = map[types.Kind]struct {
	id    duckdb.Type
	width int
}{
	types.Bool:        {duckdb.TypeBoolean, 1},
	types.TinyInt:     {duckdb.TypeTinyInt, 1},
	types.SmallInt:    {duckdb.TypeSmallInt, 2},
	types.Int:         {duckdb.TypeInteger, 4},
	types.BigInt:      {duckdb.TypeBigInt, 8},
	types.Real:        {duckdb.TypeFloat, 4},
	types.Double:      {duckdb.TypeDouble, 8},
	types.Decimal:     {duckdb.TypeDecimal, 0},
	types.Unknown:     {duckdb.TypeVarchar, 16},
	types.Text:        {duckdb.TypeVarchar, 16},
	types.Varchar:     {duckdb.TypeVarchar, 16},
	types.Char:        {duckdb.TypeVarchar, 16},
	types.JSON:        {duckdb.TypeVarchar, 16},
	types.JSONB:       {duckdb.TypeVarchar, 16},
	types.Variant:     {duckdb.TypeVarchar, 16},
	types.Reg:         {duckdb.TypeVarchar, 16},
	types.Enumerated:  {duckdb.TypeVarchar, 16},
	types.Inet:        {duckdb.TypeVarchar, 16},
	types.Cidr:        {duckdb.TypeVarchar, 16},
	types.Citext:      {duckdb.TypeVarchar, 16},
	types.JSONPath:    {duckdb.TypeVarchar, 16},
	types.TSVector:    {duckdb.TypeVarchar, 16},
	types.Binary:      {duckdb.TypeBlob, 16},
	types.Date:        {duckdb.TypeDate, 4},
	types.Time:        {duckdb.TypeTime, 8},
	types.Timestamp:   {duckdb.TypeTimestamp, 8},
	types.TimestampTZ: {duckdb.TypeTimestampTZ, 8},
	types.Interval:    {duckdb.TypeInterval, 16},
	types.UUID:        {duckdb.TypeUUID, 16},
	types.Array:       {duckdb.TypeList, 16},
	types.Map:         {duckdb.TypeMap, 16},
	types.Struct:      {duckdb.TypeStruct, 0},
}

var decimalWidth = map[duckdb.Type]int{duckdb.TypeSmallInt: 2, duckdb.TypeInteger: 4, duckdb.TypeBigInt: 8, duckdb.TypeHugeInt: 16}

// prepare shapes v for values of a type, and destroys actual. If the two differ it describes the part that does:
// the accessors read raw memory, so this check is what makes them safe.
func (v *Vector) prepare(want types.Type, actual duckdb.LogicalType) (got string, ok bool) {
	defer duckdb.DestroyLogicalType(&actual)
	v.typ, v.width = want, physical[want.Kind].width
	id := duckdb.GetTypeId(actual)
	if want.Kind == types.Void || id == duckdb.TypeSQLNull {
		v.allNull = true
		return "", true
	}
	if id != physical[want.Kind].id {
		return typeName(id), false
	}
	switch want.Kind {
	case types.Decimal:
		v.width = decimalWidth[duckdb.DecimalInternalType(actual)]
		if p, s := int(duckdb.DecimalWidth(actual)), int(duckdb.DecimalScale(actual)); p != want.Precision || s != want.Scale {
			return types.DecimalOf(p, s).String(), false
		}
	case types.Array:
		v.children = make([]Vector, 1)
		return v.children[0].prepare(*want.Elem, duckdb.ListTypeChildType(actual))
	case types.Map:
		v.children = make([]Vector, 2)
		if got, ok := v.children[0].prepare(*want.Key, duckdb.MapTypeKeyType(actual)); !ok {
			return got, false
		}
		return v.children[1].prepare(*want.Elem, duckdb.MapTypeValueType(actual))
	case types.Struct:
		if n := int(duckdb.StructTypeChildCount(actual)); n != len(want.Fields) {
			return fmt.Sprintf("a struct of %d fields", n), false
		}
		v.children = make([]Vector, len(want.Fields))
		for i, field := range want.Fields {
			if got, ok := v.children[i].prepare(field.Type, duckdb.StructTypeChildType(actual, duckdb.IdxT(i))); !ok {
				return got, false
			}
		}
	}
	return "", true
}

func typeName(id duckdb.Type) string {
	for kind := types.Bool; kind <= types.Map; kind++ {
		if physical[kind].id == id {
			return types.Type{Kind: kind, Key: &types.Type{}, Elem: &types.Type{}}.Name()
		}
	}
	if id == duckdb.TypeHugeInt {
		return "HUGEINT"
	}
	return fmt.Sprintf("DuckDB's type %d", id)
}

// load points v at the values of a chunk.
func (v *Vector) load(source duckdb.Vector, rows int) {
	v.rows = rows
	if v.allNull {
		return
	}
	v.data, v.validity = duckdb.VectorGetData(source), duckdb.VectorGetValidity(source)
	switch v.typ.Kind {
	case types.Array:
		v.children[0].load(duckdb.ListVectorGetChild(source), int(duckdb.ListVectorGetSize(source)))
	case types.Map: // a list of (key, value) structs
		v.loadFields(duckdb.ListVectorGetChild(source), int(duckdb.ListVectorGetSize(source)))
	case types.Struct:
		v.loadFields(source, rows)
	}
}

func (v *Vector) loadFields(source duckdb.Vector, rows int) {
	for i := range v.children {
		v.children[i].load(duckdb.StructVectorGetChild(source, duckdb.IdxT(i)), rows)
	}
}

// prefetch draws the values into this core's cache. Another core wrote them, and a reader that goes row by row would wait
// for each cache line in turn.
func (v *Vector) prefetch() {
	const cacheLine = 64
	if v.data == nil {
		return
	}
	var sum byte
	for data, i := unsafe.Slice((*byte)(v.data), v.rows*v.width), 0; i < len(data); i += cacheLine {
		sum += data[i]
	}
	runtime.KeepAlive(sum)
}
