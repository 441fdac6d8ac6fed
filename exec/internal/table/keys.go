package table

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// KeyPrefix starts the table properties that hold keys, which Delta has no place for.
const KeyPrefix = "deltad.keys."

// KeyKind is a kind of key.
type KeyKind string

// The kinds of key.
const (
	PrimaryKey KeyKind = "PRIMARY KEY"
	UniqueKey  KeyKind = "UNIQUE"
	ForeignKey KeyKind = "FOREIGN KEY"
)

// Key is a PRIMARY KEY, UNIQUE or FOREIGN KEY constraint, or a unique index.
type Key struct {
	// Name is stored only if the property, which is in lower case, does not give it.
	Name string  `json:"name,omitempty"`
	Kind KeyKind `json:"kind"`
	// Columns is empty unless the key IsPlain, so that a release which knows no other keys refuses to write the table.
	Columns  []string `json:"columns,omitempty"`
	Enforced bool     `json:"enforced"`
	// Index marks one that CREATE UNIQUE INDEX made.
	Index bool `json:"index,omitempty"`
	// NullsNotDistinct makes NULL equal to NULL.
	NullsNotDistinct bool `json:"nullsNotDistinct,omitempty"`
	// Form is set for an index that Columns do not describe fully.
	Form *catalog.IndexForm `json:"form,omitempty"`
	// References is the catalog, schema and name of the table that a foreign key refers to.
	References []string      `json:"references,omitempty"`
	RefColumns []string      `json:"refColumns,omitempty"`
	OnDelete   ast.KeyAction `json:"onDelete,omitempty"`
	OnUpdate   ast.KeyAction `json:"onUpdate,omitempty"`
}

// IsPlain reports whether the key has neither an expression nor a predicate.
func (k Key) IsPlain() bool { return k.Form == nil || len(k.Form.Exprs()) == 0 }

// Keys returns a table's keys, the primary one first and the rest by name.
func Keys(m *deltalog.Metadata) ([]Key, error) {
	var keys []Key
	for _, property := range slices.Sorted(maps.Keys(m.Configuration)) {
		name, ok := strings.CutPrefix(property, KeyPrefix)
		if !ok {
			continue
		}
		key := Key{Name: name}
		err := json.Unmarshal([]byte(m.Configuration[property]), &key)
		if err != nil || len(key.Columns) == 0 || slices.ContainsFunc(key.Columns, func(c string) bool { return m.Schema.Index(c) < 0 }) {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "table property %s does not describe a key of this table", property).
				WithHint("Remove it with ALTER TABLE ... DROP CONSTRAINT %s.", QuoteName(name))
		}
		if !strings.EqualFold(key.Name, name) {
			key.Name = name
		}
		if key.Kind == PrimaryKey {
			keys = slices.Insert(keys, 0, key)
		} else {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// KeyProperty returns the property that holds the key of a name.
func KeyProperty(name string) string { return KeyPrefix + strings.ToLower(name) }

// SetKey stores a key in a table's definition.
func SetKey(m *deltalog.Metadata, key Key) error {
	property := KeyProperty(key.Name)
	if property == KeyPrefix+key.Name {
		key.Name = ""
	}
	text, err := json.Marshal(key)
	m.Configuration[property] = string(text)
	return err
}

// Definition returns the key as a constraint is written.
func (k Key) Definition() string {
	text := string(k.Kind) + " (" + QuoteNames(k.Columns, ", ") + ")"
	if k.Kind == ForeignKey {
		text += " REFERENCES " + QuoteNames(k.References, ".") + " (" + QuoteNames(k.RefColumns, ", ") + ")" + k.Actions()
	}
	if !k.Enforced {
		text += " NOT ENFORCED"
	}
	return text
}

// Actions returns the clauses that follow the columns which a foreign key refers to.
func (k Key) Actions() (text string) {
	if k.OnUpdate != "" {
		text = " ON UPDATE " + string(k.OnUpdate)
	}
	if k.OnDelete != "" {
		text += " ON DELETE " + string(k.OnDelete)
	}
	return text
}
