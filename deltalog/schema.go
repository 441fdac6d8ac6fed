package deltalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Kind is a type's name in the protocol. A schema may hold kinds that are not listed here; CheckRead refuses them.
type Kind string

// The kinds of Type.
const (
	String       Kind = "string"
	Long         Kind = "long"
	Integer      Kind = "integer"
	Short        Kind = "short"
	Byte         Kind = "byte"
	Float        Kind = "float"
	Double       Kind = "double"
	Decimal      Kind = "decimal"
	Boolean      Kind = "boolean"
	Binary       Kind = "binary"
	Date         Kind = "date"
	Timestamp    Kind = "timestamp"
	TimestampNTZ Kind = "timestamp_ntz"
	Void         Kind = "void"
	Variant      Kind = "variant"
	Array        Kind = "array"
	Map          Kind = "map"
	Struct       Kind = "struct"
)

// Type is the type of a column or of a part of one.
type Type struct {
	Kind             Kind
	Precision, Scale int     // Decimal
	Key              *Type   // Map
	Element          *Type   // an Array's elements, a Map's values
	ContainsNull     bool    // whether Element may be NULL
	Fields           []Field // Struct
}

// Field is a column, or a member of a struct.
type Field struct {
	Name     string
	Type     Type
	Nullable bool
	// Metadata keeps every key as it was read. Use the methods of Field for the known ones.
	Metadata map[string]json.RawMessage
}

// Schema is the columns of a table.
type Schema struct {
	Fields []Field
}

// ParseSchema reads the protocol's JSON form of a schema.
func ParseSchema(text string) (Schema, error) {
	var t Type
	if err := json.Unmarshal([]byte(text), &t); err != nil {
		return Schema{}, fmt.Errorf("invalid schema: %w", err)
	}
	if t.Kind != Struct {
		return Schema{}, fmt.Errorf("invalid schema: %q is not a struct", t.Kind)
	}
	return Schema{Fields: t.Fields}, nil
}

// String returns the protocol's JSON form.
func (s Schema) String() string {
	text, err := marshal(Type{Kind: Struct, Fields: s.Fields})
	if err != nil {
		panic(err) // only if a caller stored invalid JSON in a field's metadata
	}
	return string(text)
}

// Clone returns a deep copy.
func (s Schema) Clone() Schema { return Schema{Fields: cloneFields(s.Fields)} }

// Index returns the position of a column, ignoring case, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Find returns the column, or the member of nested structs, at a path, ignoring case. It returns nil if there is none.
func (s Schema) Find(path ...string) *Field {
	var field *Field
	for _, name := range path {
		i := s.Index(name)
		if i < 0 {
			return nil
		}
		field = &s.Fields[i]
		s = Schema{Fields: field.Type.Fields}
	}
	return field
}

// Clone returns a deep copy.
func (t Type) Clone() Type {
	if t.Key != nil {
		t.Key = new(t.Key.Clone())
	}
	if t.Element != nil {
		t.Element = new(t.Element.Clone())
	}
	t.Fields = cloneFields(t.Fields)
	return t
}

func cloneFields(fields []Field) []Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Type = fields[i].Type.Clone()
		fields[i].Metadata = maps.Clone(fields[i].Metadata)
	}
	return fields
}

// findType returns the first type at any depth that satisfies match, or nil.
func (s Schema) findType(match func(*Type) bool) *Type {
	return (&Type{Kind: Struct, Fields: s.Fields}).find(match)
}

func (t *Type) find(match func(*Type) bool) *Type {
	if t == nil || match(t) {
		return t
	}
	for i := range t.Fields {
		if found := t.Fields[i].Type.find(match); found != nil {
			return found
		}
	}
	if found := t.Key.find(match); found != nil {
		return found
	}
	return t.Element.find(match)
}

// hasField reports whether a field at any depth satisfies match.
func (s Schema) hasField(match func(Field) bool) bool {
	return s.findType(func(t *Type) bool { return slices.ContainsFunc(t.Fields, match) }) != nil
}

func (k Kind) nested() bool { return k == Array || k == Map || k == Struct }

func (k Kind) known() bool {
	switch k {
	case String, Long, Integer, Short, Byte, Float, Double, Decimal, Boolean, Binary, Date, Timestamp, TimestampNTZ, Variant, Void:
		return true
	default:
		return k.nested()
	}
}

type typeJSON struct {
	Type              Kind        `json:"type"`
	Fields            []fieldJSON `json:"fields,omitzero"`
	ElementType       *Type       `json:"elementType,omitempty"`
	ContainsNull      *bool       `json:"containsNull,omitempty"`
	KeyType           *Type       `json:"keyType,omitempty"`
	ValueType         *Type       `json:"valueType,omitempty"`
	ValueContainsNull *bool       `json:"valueContainsNull,omitempty"`
}

type fieldJSON struct {
	Name     string                     `json:"name"`
	Type     Type                       `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

// MarshalJSON writes the protocol's form.
func (t Type) MarshalJSON() ([]byte, error) {
	switch t.Kind {
	case Decimal:
		return fmt.Appendf(nil, `"decimal(%d,%d)"`, t.Precision, t.Scale), nil
	case Array:
		return marshal(typeJSON{Type: Array, ElementType: t.Element, ContainsNull: &t.ContainsNull})
	case Map:
		return marshal(typeJSON{Type: Map, KeyType: t.Key, ValueType: t.Element, ValueContainsNull: &t.ContainsNull})
	case Struct:
		fields := make([]fieldJSON, len(t.Fields))
		for i, f := range t.Fields {
			if fields[i] = fieldJSON(f); f.Metadata == nil {
				fields[i].Metadata = map[string]json.RawMessage{}
			}
		}
		return marshal(typeJSON{Type: Struct, Fields: fields})
	default:
		return marshal(t.Kind)
	}
}

// UnmarshalJSON reads the protocol's form.
func (t *Type) UnmarshalJSON(data []byte) error {
	var name string
	if json.Unmarshal(data, &name) == nil {
		return t.parseName(name)
	}
	var j typeJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	*t = Type{Kind: j.Type}
	switch j.Type {
	case Array:
		t.Element, t.ContainsNull = j.ElementType, j.ContainsNull == nil || *j.ContainsNull
	case Map:
		t.Key, t.Element, t.ContainsNull = j.KeyType, j.ValueType, j.ValueContainsNull == nil || *j.ValueContainsNull
	case Struct:
		for _, f := range j.Fields {
			t.Fields = append(t.Fields, Field(f))
		}
	default:
	}
	if t.incomplete() {
		return fmt.Errorf("incomplete type %s", data)
	}
	return nil
}

func (t *Type) incomplete() bool {
	return t.Kind == "" || t.Kind == Array && t.Element == nil || t.Kind == Map && (t.Key == nil || t.Element == nil)
}

func (t *Type) parseName(name string) error {
	*t = Type{Kind: Kind(name)}
	switch {
	case name == "" || t.Kind.nested():
		return fmt.Errorf("incomplete type %q", name)
	case t.Kind == Decimal:
		t.Precision = 10
	case strings.HasPrefix(name, "decimal("):
		t.Kind = Decimal
		if _, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &t.Precision, &t.Scale); err != nil {
			return fmt.Errorf("invalid type %q", name)
		}
	}
	return nil
}
