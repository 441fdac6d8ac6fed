package types

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

type kindInfo struct {
	postgres, spark string
	oid, arrayOID   uint32
	size            int16
}

const voidOID = 2278

// CitextOID is the same in every database, unlike in PostgreSQL. That of its arrays is the next number.
const CitextOID = 16000

var kinds = [...]kindInfo{
	Unknown:     {"unknown", "void", pgtype.TextOID, pgtype.TextArrayOID, -1},
	Bool:        {"boolean", "boolean", pgtype.BoolOID, pgtype.BoolArrayOID, 1},
	TinyInt:     {"tinyint", "tinyint", pgtype.Int2OID, pgtype.Int2ArrayOID, 2},
	SmallInt:    {"smallint", "smallint", pgtype.Int2OID, pgtype.Int2ArrayOID, 2},
	Int:         {"integer", "int", pgtype.Int4OID, pgtype.Int4ArrayOID, 4},
	BigInt:      {"bigint", "bigint", pgtype.Int8OID, pgtype.Int8ArrayOID, 8},
	Real:        {"real", "float", pgtype.Float4OID, pgtype.Float4ArrayOID, 4},
	Double:      {"double precision", "double", pgtype.Float8OID, pgtype.Float8ArrayOID, 8},
	Decimal:     {"numeric", "decimal", pgtype.NumericOID, pgtype.NumericArrayOID, -1},
	Text:        {"text", "string", pgtype.TextOID, pgtype.TextArrayOID, -1},
	Varchar:     {"character varying", "varchar", pgtype.VarcharOID, pgtype.VarcharArrayOID, -1},
	Char:        {"character", "char", pgtype.BPCharOID, pgtype.BPCharArrayOID, -1},
	Binary:      {"bytea", "binary", pgtype.ByteaOID, pgtype.ByteaArrayOID, -1},
	Date:        {"date", "date", pgtype.DateOID, pgtype.DateArrayOID, 4},
	Time:        {"time without time zone", "time", pgtype.TimeOID, pgtype.TimeArrayOID, 8},
	Timestamp:   {"timestamp without time zone", "timestamp_ntz", pgtype.TimestampOID, pgtype.TimestampArrayOID, 8},
	TimestampTZ: {"timestamp with time zone", "timestamp", pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, 8},
	Interval:    {"interval", "interval", pgtype.IntervalOID, pgtype.IntervalArrayOID, 16},
	UUID:        {"uuid", "uuid", pgtype.UUIDOID, pgtype.UUIDArrayOID, 16},
	JSON:        {"json", "json", pgtype.JSONOID, pgtype.JSONArrayOID, -1},
	JSONB:       {"jsonb", "jsonb", pgtype.JSONBOID, pgtype.JSONBArrayOID, -1},
	Array:       {"array", "array", pgtype.JSONOID, pgtype.JSONOID, -1},
	Struct:      {"struct", "struct", pgtype.JSONOID, pgtype.JSONOID, -1},
	Map:         {"map", "map", pgtype.JSONOID, pgtype.JSONOID, -1},
	Variant:     {"variant", "variant", pgtype.JSONOID, pgtype.JSONOID, -1},
	Reg:         {"regclass", "string", pgtype.TextOID, pgtype.TextArrayOID, -1},
	Void:        {"void", "void", pgtype.TextOID, pgtype.TextArrayOID, -1},
	Enumerated:  {"anyenum", "string", pgtype.TextOID, pgtype.TextArrayOID, -1},
	Inet:        {"inet", "inet", pgtype.InetOID, pgtype.InetArrayOID, -1},
	Cidr:        {"cidr", "cidr", pgtype.CIDROID, pgtype.CIDRArrayOID, -1},
	Citext:      {"citext", "citext", CitextOID, CitextOID + 1, -1},
	JSONPath:    {"jsonpath", "jsonpath", pgtype.JSONPathOID, pgtype.JSONPathArrayOID, -1},
	TSVector:    {"tsvector", "tsvector", 3614, 3643, -1},
}

// OID is the type's identity on the wire. Nested types that PostgreSQL lacks are json.
func (t Type) OID() uint32 {
	if n, elem := t.Dimensions(); n > 0 && !t.IsVector() {
		return elem.info().arrayOID
	}
	return t.info().oid
}

// Size is pg_type.typlen.
func (t Type) Size() int16 { return t.info().size }

// Modifier is pg_attribute.atttypmod.
func (t Type) Modifier() int32 {
	const header = 4
	switch {
	case t.Kind == Decimal && !t.Bare && !t.Unsized:
		return int32(t.Precision<<16|t.Scale) + header
	case t.Length > 0:
		return int32(t.Length) + header
	case t.Kind == Array && !t.Elem.IsNested(), t.IsMatrix():
		return t.Elem.Modifier()
	}
	return -1
}

// FromOID returns the type that a client declares by OID. Zero, unknown and void leave the type to the context.
func FromOID(oid uint32) (Type, bool) {
	if oid == 0 || oid == pgtype.UnknownOID || oid == voidOID {
		return Of(Unknown), true
	}
	for kind := Bool; kind <= TSVector; kind++ {
		t := Of(kind)
		if kind == Decimal {
			t = BareDecimal()
		}
		switch {
		case kind == TinyInt, kind >= Array && kind <= Enumerated:
		case oid == kinds[kind].oid:
			return t, true
		case oid == kinds[kind].arrayOID:
			return ArrayOf(t), true
		}
	}
	return catalogTypeOf(oid)
}

// BareDecimal returns NUMERIC without precision and scale.
func BareDecimal() Type { return Type{Kind: Decimal, Precision: MaxPrecision, Scale: 9, Bare: true} }

// Name is PostgreSQL's name for the type without its modifier, as error messages give it.
func (t Type) Name() string {
	if t.Alias != NoAlias || t.Record || t.IsEnum() {
		return t.info().postgres
	}
	switch t.Kind {
	case Array:
		_, elem := t.Dimensions()
		return elem.Name() + "[]"
	case Struct, Map:
		return t.Spark()
	default:
		return kinds[t.Kind].postgres
	}
}

// String is PostgreSQL's name for the type with its modifier, as format_type gives it.
func (t Type) String() string {
	if n, elem := t.Dimensions(); n > 0 && !t.IsVector() {
		return elem.String() + "[]"
	}
	if t.Bare || t.Unsized {
		return t.Name()
	}
	return t.Name() + t.parameters()
}

// Spark is the type as DESCRIBE shows it.
func (t Type) Spark() string {
	switch t.Kind {
	case Array:
		return "array<" + t.Elem.Spark() + ">"
	case Map:
		return "map<" + t.Key.Spark() + "," + t.Elem.Spark() + ">"
	case Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + ":" + f.Type.Spark()
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	case Interval:
		if t.Units.Given() {
			return "interval " + t.Units.String()
		}
	case Varchar, Char:
		if t.Length == 0 {
			return kinds[Text].spark
		}
	default:
	}
	return kinds[t.Kind].spark + t.parameters()
}

func (t Type) parameters() string {
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("(%d,%d)", t.Precision, t.Scale)
	case t.Length > 0:
		return fmt.Sprintf("(%d)", t.Length)
	}
	return ""
}
