package table

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/memo"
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
	ast.Timing
	Comment string `json:"comment,omitempty"`
	// IndexComment is that of the index which serves it.
	IndexComment string `json:"indexComment,omitempty"`

	// Parent is the table that a foreign key refers to. An older key that is not enforced lacks it.
	Parent catalog.ID `json:"parent,omitempty"`
	// References is the catalog, schema and name that this table had. In gives those that it has.
	References []string      `json:"references,omitempty"`
	RefColumns []string      `json:"refColumns,omitempty"`
	OnDelete   ast.KeyAction `json:"onDelete,omitempty"`
	OnUpdate   ast.KeyAction `json:"onUpdate,omitempty"`
	// SetColumns are those that OnDelete sets, if not all.
	SetColumns []string `json:"setColumns,omitempty"`
	MatchFull  bool     `json:"matchFull,omitempty"`
	// NotValid tells that older rows may break it.
	NotValid bool `json:"notValid,omitempty"`
}

// Refers reports whether the key is a foreign key that is enforced.
func (k Key) Refers() bool { return k.Kind == ForeignKey && k.Enforced }

// Serves reports whether a foreign key may refer to some columns by this key.
func (k Key) Serves(columns []string) bool {
	return k.Kind != ForeignKey && k.Enforced && !k.Deferrable && len(k.Columns) == len(columns) && !slices.ContainsFunc(k.Columns, func(c string) bool { return !Lists(columns, c) })
}

// Lists reports whether a column is among some.
func Lists(columns []string, column string) bool {
	return slices.ContainsFunc(columns, func(c string) bool { return strings.EqualFold(c, column) })
}

// In returns the key with the name that its parent has in a catalog.
func (k Key) In(state *catalog.State) Key {
	if path := state.Path(k.Parent); path != nil {
		k.References = path
	}
	return k
}

// FindKey returns the key of a name, or nil.
func FindKey(m *deltalog.Metadata, name string) *Key {
	keys, _ := Keys(m) // a damaged key fails the statement elsewhere
	if i := slices.IndexFunc(keys, func(k Key) bool { return strings.EqualFold(k.Name, name) }); i >= 0 {
		return &keys[i]
	}
	return nil
}

// IsPlain reports whether the key has neither an expression nor a predicate.
func (k Key) IsPlain() bool { return k.Form == nil || len(k.Form.Exprs()) == 0 }

// Shape returns the form of any key's index.
func (k Key) Shape() (form catalog.IndexForm) {
	if k.Form != nil {
		return *k.Form
	}
	for _, column := range k.Columns {
		form.Parts = append(form.Parts, catalog.IndexPart{Column: column})
	}
	return form
}

var parseKey = memo.Of(parseNote[Key])

// Keys returns a table's keys, the primary one first and the rest by name. Their lists and forms are shared.
func Keys(m *deltalog.Metadata) ([]Key, error) {
	var keys []Key
	for _, property := range slices.Sorted(maps.Keys(m.Configuration)) {
		name, ok := strings.CutPrefix(property, KeyPrefix)
		if !ok {
			continue
		}
		key, err := parseKey(m.Configuration[property])
		if err != nil || !key.fits(m) {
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

func (k Key) fits(m *deltalog.Metadata) bool {
	if k.IsPlain() {
		return FitsIndex(m, k.Shape()) && slices.Equal(k.Columns, k.Shape().Leading())
	}
	return FitsIndex(m, *k.Form) && k.Kind == UniqueKey && k.Index && k.Columns == nil
}

// KeyProperty returns the property that holds the key of a name.
func KeyProperty(name string) string { return KeyPrefix + strings.ToLower(name) }

// SetKey stores a key in a table's definition. If it has a Form, its Columns follow from that.
func SetKey(m *deltalog.Metadata, key Key) error {
	if !key.IsPlain() {
		key.Columns = nil
	} else if key.Form != nil {
		if key.Columns = key.Form.Leading(); reflect.DeepEqual(*key.Form, Key{Columns: key.Columns}.Shape()) {
			key.Form = nil
		}
	}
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
	text := string(k.Kind) + k.NullsClause() + " (" + k.PartsText(QuoteName) + ")"
	if where := k.Shape().Where; where != nil {
		text += " WHERE " + where.SQL
	}
	if k.Kind == ForeignKey {
		text += " REFERENCES " + QuoteNames(k.References, ".") + " (" + QuoteNames(k.RefColumns, ", ") + ")" + k.Actions(QuoteName)
	}
	text += k.TimingClause()
	if !k.Enforced {
		text += " NOT ENFORCED"
	}
	return text
}

// PartsText lists the key's columns and expressions. quote writes the name of a column.
func (k Key) PartsText(quote func(string) string) string {
	var texts []string
	for _, part := range k.Shape().Parts {
		texts = append(texts, PartText(part, quote))
	}
	return strings.Join(texts, ", ")
}

// NullsClause returns the clause that makes NULLs equal, if the key has it.
func (k Key) NullsClause() string {
	if k.NullsNotDistinct {
		return " NULLS NOT DISTINCT"
	}
	return ""
}

// Actions returns the clauses that follow the columns which a foreign key refers to.
func (k Key) Actions(quote func(string) string) (text string) {
	if k.MatchFull {
		text = " MATCH FULL"
	}
	if k.OnUpdate != "" {
		text += " ON UPDATE " + string(k.OnUpdate)
	}
	if k.OnDelete != "" {
		text += " ON DELETE " + string(k.OnDelete)
	}
	if k.SetColumns != nil {
		text += " (" + Key{Columns: k.SetColumns}.PartsText(quote) + ")"
	}
	return text
}

// TimingClause returns the clauses that end the definition of a key.
func (k Key) TimingClause() (text string) {
	if k.Deferrable {
		text = " DEFERRABLE"
	}
	if k.Deferred {
		text += " INITIALLY DEFERRED"
	}
	if k.NotValid {
		text += " NOT VALID"
	}
	return text
}

// IsGenerated reports whether the key has a column that only the table fills, each time with a new value.
func (k Key) IsGenerated(m *deltalog.Metadata) bool {
	return !RulesOf(m).LetsOverride() && slices.ContainsFunc(k.Columns, func(name string) bool {
		field := m.Schema.Find(name)
		if field == nil {
			return false // a statement is about to drop the key too
		}
		id, ok := field.Identity()
		return ok && !id.AllowExplicit
	})
}
