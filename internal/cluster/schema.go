package cluster

import (
	"encoding/json"
	"fmt"
	"slices"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// toSchema is the only way to give a field its Parquet id: SQL cannot say it.
type toSchema struct {
	Input  *relation `json:"input"`
	Schema dataType  `json:"schema"`
}

// dataType is a type in the protocol: the name of its kind, and the parameters of that kind.
type dataType struct {
	kind string
	parameters
}

type parameters struct {
	Precision         int           `json:"precision,omitempty"`
	Scale             int           `json:"scale,omitempty"`
	Element           *dataType     `json:"elementType,omitempty"`
	ContainsNull      bool          `json:"containsNull,omitempty"`
	Key               *dataType     `json:"keyType,omitempty"`
	Value             *dataType     `json:"valueType,omitempty"`
	ValueContainsNull bool          `json:"valueContainsNull,omitempty"`
	Fields            []structField `json:"fields,omitempty"`
}

type structField struct {
	Name     string   `json:"name"`
	Type     dataType `json:"dataType"`
	Nullable bool     `json:"nullable"`
	Metadata string   `json:"metadata,omitempty"`
}

func (t dataType) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]parameters{t.kind: t.parameters})
}

var kindNames = map[types.Kind]string{
	types.Bool: "boolean", types.TinyInt: "byte", types.SmallInt: "short", types.Int: "integer", types.BigInt: "long",
	types.Real: "float", types.Double: "double", types.Decimal: "decimal", types.Binary: "binary", types.Date: "date",
	types.Text: "string", types.Varchar: "string", types.Char: "string", types.Timestamp: "timestampNtz", types.TimestampTZ: "timestamp",
	types.Array: "array", types.Map: "map", types.Struct: "struct", types.Void: "null",
}

func schemaOf(out Output) dataType {
	schema := dataType{kind: "struct"}
	for _, f := range out.Fields {
		if !f.Partition && f.Stored.Kind != types.Void {
			schema.Fields = append(schema.Fields, fieldOf(f.Name, f.Stored, *f.IDs))
		}
	}
	for _, name := range out.PartitionBy {
		schema.Fields = append(schema.Fields, fieldOf(name, types.Of(types.Text), plan.FieldIDs{}))
	}
	return schema
}

func fieldOf(name string, t types.Type, ids plan.FieldIDs) structField {
	f := structField{Name: name, Type: typeOf(t, ids), Nullable: true}
	if ids.ID != 0 {
		f.Metadata = fmt.Sprintf(`{"parquet.field.id":%d}`, ids.ID)
	}
	return f
}

func typeOf(t types.Type, ids plan.FieldIDs) dataType {
	inner := func(name string) plan.FieldIDs {
		if i := slices.IndexFunc(ids.Inner, func(part plan.FieldIDs) bool { return part.Name == name }); i >= 0 {
			return ids.Inner[i]
		}
		return plan.FieldIDs{}
	}
	d := dataType{kindNames[t.Kind], parameters{Precision: t.Precision, Scale: t.Scale}}
	switch t.Kind {
	case types.Array:
		d.Element, d.ContainsNull = new(typeOf(*t.Elem, inner("element"))), true
	case types.Map:
		d.Key, d.Value, d.ValueContainsNull = new(typeOf(*t.Key, inner("key"))), new(typeOf(*t.Elem, inner("value"))), true
	default:
		for _, f := range t.Fields {
			d.Fields = append(d.Fields, fieldOf(f.Name, f.Type, inner(f.Name)))
		}
	}
	return d
}
