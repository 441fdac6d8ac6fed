// Package types holds the SQL types, their identity on PostgreSQL's wire, and constants of those types.
package types

import "slices"

// Kind is a type without its parameters.
type Kind uint8

// The kinds. Unknown is the type of an untyped string literal, NULL or parameter until its context types it.
const (
	Unknown Kind = iota
	Bool
	TinyInt
	SmallInt
	Int
	BigInt
	Real
	Double
	Decimal
	Text
	Varchar
	Char
	Binary
	Date
	Time
	Timestamp   // no zone: Delta's timestamp_ntz
	TimestampTZ // an instant: Delta's timestamp
	Interval
	UUID
	JSON
	JSONB
	Array
	Struct
	Map
	Variant
	Void // a column that holds only NULL
	Reg  // regclass and its kin, which Alias tells apart; see RegText
	Enumerated
	Inet
	Cidr
	Citext
	JSONPath
	TSVector
)

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// SecondDigits is the most digits that a time keeps of a second.
const SecondDigits = 6

// Type is a SQL type. Values of it are not changed once made.
type Type struct {
	Kind  Kind
	Alias Alias
	// Bare marks a NUMERIC written without precision: a cast to it keeps the operand's scale. In a column's definition
	// it also marks a plain TIMESTAMP, and the table's rules settle both.
	Bare bool
	// Exact marks the type that such a NUMERIC column got, to which no given value is rounded. Unsized marks one that
	// clients also see without a precision, and without zeros at the end.
	Exact, Unsized bool
	// Record marks a struct that is one of PostgreSQL's rows, and Dimension an array that is a further dimension of the
	// array around it. Such values are written in PostgreSQL's form, and other nested ones as JSON.
	Record, Dimension bool

	Precision int      // Decimal
	Scale     int      // Decimal
	Declared  int      // Decimal in a column's definition: the precision as written, if that is more than MaxPrecision
	Length    int      // Varchar and Char; 0 is unlimited
	Units     Units    // Interval
	Key       *Type    // Map
	Elem      *Type    // Array, and the values of a Map
	Fields    []Field  // Struct
	Defined   *Defined // an enum, or a name that is not resolved yet
}

// Field is a field of a struct. NotNull and Comment matter only in a column definition.
type Field struct {
	Name    string
	Type    Type
	NotNull bool
	Comment string
}

// Of returns the type of a kind that has no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// ArrayOf returns ARRAY<elem>.
func ArrayOf(elem Type) Type { return Type{Kind: Array, Elem: &elem} }

// MapOf returns MAP<key, value>.
func MapOf(key, value Type) Type { return Type{Kind: Map, Key: &key, Elem: &value} }

// StructOf returns STRUCT<fields>.
func StructOf(fields ...Field) Type { return Type{Kind: Struct, Fields: fields} }

// IsInteger reports whether t is one of the four integer types.
func (t Type) IsInteger() bool { return t.Kind >= TinyInt && t.Kind <= BigInt }

// IsFloat reports whether t is REAL or DOUBLE.
func (t Type) IsFloat() bool { return t.Kind == Real || t.Kind == Double }

// IsNumeric reports whether t is an integer, float or decimal.
func (t Type) IsNumeric() bool { return t.Kind >= TinyInt && t.Kind <= Decimal }

// WholeDigits returns how many digits an integer or decimal may have before the point.
func (t Type) WholeDigits() int {
	if t.IsInteger() {
		return [...]int{3, 5, 10, 19}[t.Kind-TinyInt]
	}
	return t.Precision - t.Scale
}

// IsString reports whether t is TEXT, VARCHAR or CHAR.
func (t Type) IsString() bool { return t.Kind >= Text && t.Kind <= Char }

// IsTextual reports whether t is an enum, INET, CIDR, CITEXT, JSONPATH or TSVECTOR. Their values are held and stored as their
// text, but do not sort as it.
func (t Type) IsTextual() bool { return t.Kind >= Enumerated && t.Kind <= TSVector }

// IsNetwork reports whether t is INET or CIDR.
func (t Type) IsNetwork() bool { return t.Kind == Inet || t.Kind == Cidr }

// EqualsAsText reports whether t IsTextual, and its values are equal just if their texts are.
func (t Type) EqualsAsText() bool { return t.IsTextual() && t.Kind != Citext }

// IsMoment reports whether t is DATE, TIMESTAMP or TIMESTAMPTZ.
func (t Type) IsMoment() bool { return t.Kind == Date || t.Kind == Timestamp || t.Kind == TimestampTZ }

// IsDocument reports whether t is JSON, JSONB or VARIANT.
func (t Type) IsDocument() bool { return t.Kind == JSON || t.Kind == JSONB || t.Kind == Variant }

// IsNested reports whether t is an array, struct or map.
func (t Type) IsNested() bool { return t.Kind >= Array && t.Kind <= Map }

// Holds reports whether t, or a type at any depth in it, satisfies match.
func (t Type) Holds(match func(Type) bool) bool {
	return match(t) || t.Key != nil && t.Key.Holds(match) || t.Elem != nil && t.Elem.Holds(match) ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Holds(match) })
}

// Equal reports whether two types are the same, parameters and field names included.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Alias == u.Alias && t.Precision == u.Precision && t.Scale == u.Scale && t.Length == u.Length && t.Units == u.Units &&
		equalPart(t.Key, u.Key) && equalPart(t.Elem, u.Elem) && t.Defined.equal(u.Defined) &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

func equalPart(a, b *Type) bool { return a == b || a != nil && b != nil && a.Equal(*b) }
