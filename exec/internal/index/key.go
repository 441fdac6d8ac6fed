package index

import (
	"encoding/binary"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Key is some columns by whose values rows are found.
type Key struct {
	// Columns are places in the table's schema.
	Columns []int
	// Nulls makes NULL equal to itself. Otherwise a row that has one is not found.
	Nulls bool
	// id is the same for keys that are.
	id string
}

// NewKey returns the key of some columns.
func NewKey(columns []int, nulls bool) Key {
	id := make([]byte, 1, 8)
	if nulls {
		id[0] = 1
	}
	for _, c := range columns {
		id = binary.AppendUvarint(id, uint64(c)+1) //nolint:gosec // a place is not negative
	}
	return Key{columns, nulls, string(append(id, 0))}
}

// Value is a key with a cell for each of its columns. Those of different keys differ. The empty one finds no row.
type Value string

// With returns the value that has the given cells.
func (k Key) With(cell func(i int) Cell) Value {
	value := append(make([]byte, 0, 64), k.id...)
	for i := range k.Columns {
		c := cell(i)
		if c == "" && !k.Nulls {
			return ""
		}
		value = appendCell(value, c)
	}
	return Value(value)
}

// Of returns the value that a row of the table has, which may be nil.
func (k Key) Of(row Row) Value {
	if row == nil {
		return ""
	}
	return k.With(func(i int) Cell { return row[k.Columns[i]] })
}

// Is reports whether two keys are the same.
func (k Key) Is(other Key) bool { return k.id == other.id }

// cells takes a value apart.
func (k Key) cells(value Value) (row Row) {
	for rest := []byte(value[len(k.id):]); len(rest) > 0; {
		var c []byte
		c, rest = cutCell(rest)
		row = append(row, Cell(c))
	}
	return row
}

// CanBeKey reports whether the values of a type are equal just if their cells are.
func CanBeKey(t types.Type) bool {
	switch t.Kind {
	case types.Decimal, types.Text, types.Varchar, types.Binary, types.UUID:
		return true
	case types.Char:
		return t.Length > 0 // all are padded alike
	}
	return isCounted(t.Kind) || t.EqualsAsText()
}

// Keys are those of a table's definition.
type Keys struct {
	// Unique has the enforced keys that an index can check, the primary one first.
	Unique []Unique
	// Row is the one by which rows are locked, or nil. None of its columns may be NULL.
	Row *Key
	// Complete tells that Unique has all the enforced keys.
	Complete bool
	// Declared has the columns of all keys, enforced or not, which queries are likely to look rows up by.
	Declared [][]int
}

// Unique is an enforced key.
type Unique struct {
	Key
	Constraint table.Key
	// Generated tells that no write can break it.
	Generated bool
}

// KeysOf returns the keys of a definition.
func KeysOf(m *deltalog.Metadata) Keys {
	declared, err := table.Keys(m) // a damaged key fails writes elsewhere
	keys, columns := Keys{Complete: err == nil}, table.Columns(m)
	for _, constraint := range declared {
		places := Places(m, constraint.Columns)
		if len(places) > 0 {
			keys.Declared = append(keys.Declared, places)
		}
		if !constraint.Enforced || constraint.Kind == table.ForeignKey {
			continue
		}
		if !constraint.IsPlain() || constraint.Deferrable || len(places) < len(constraint.Columns) {
			keys.Complete = false
			continue
		}
		key := NewKey(places, constraint.NullsNotDistinct)
		keys.Unique = append(keys.Unique, Unique{key, constraint, constraint.IsGenerated(m)})
		if keys.Row == nil && !slices.ContainsFunc(places, func(i int) bool { return columns[i].Nullable }) {
			keys.Row = &key
		}
	}
	return keys
}

// Places returns the places of some columns, up to the first that is not there or cannot be a key.
func Places(m *deltalog.Metadata, names []string) (places []int) {
	for _, name := range names {
		i := m.Schema.Index(name)
		if i < 0 || !CanBeKey(table.TypeOf(m.Schema.Fields[i])) {
			break
		}
		places = append(places, i)
	}
	return places
}

// EditsRows reports whether a table's rows can be changed one by one, in memory: see txn.Table.Edit.
func (k Keys) EditsRows(s *deltalog.Snapshot, fields []plan.ScanField) bool {
	_, tracked := s.Metadata().RowTracking()
	return k.Complete && k.Row != nil && s.WritesDeletionVectors() && !tracked && table.Bufferable(fields)
}
