package deltalog

import (
	"encoding/json"
	"strings"
)

const keyTypeChanges = "delta.typeChanges"

// integerDigits orders the integer types. It gives the digits that the protocol asks of a decimal that replaces one.
var integerDigits = map[Kind]struct{ rank, digits int }{Byte: {1, 10}, Short: {2, 10}, Integer: {3, 10}, Long: {4, 20}}

// Widens reports whether the protocol lets files of one type be read as another.
func Widens(from, to Type) bool {
	integer, isInteger := integerDigits[from.Kind]
	switch {
	case to.Kind == Decimal && isInteger:
		return to.Precision-to.Scale >= integer.digits
	case to.Kind == Decimal && from.Kind == Decimal:
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case to.Kind == Double:
		return from.Kind == Float || isInteger && from.Kind != Long
	}
	return isInteger && integerDigits[to.Kind].rank > integer.rank || from.Kind == Date && to.Kind == TimestampNTZ
}

// typeChange is an entry of a field's delta.typeChanges.
type typeChange struct {
	From Type   `json:"fromType"`
	To   Type   `json:"toType"`
	Path string `json:"fieldPath,omitempty"`
}

// checkTypeChanges fails if older files hold a column in a type that the protocol does not let us read as the present one.
func (s *Snapshot) checkTypeChanges() (err error) {
	s.Schema().hasField(func(f Field) bool {
		var changes []typeChange
		if raw, ok := f.Metadata[keyTypeChanges]; ok {
			if cause := json.Unmarshal(raw, &changes); cause != nil {
				err = newError(ErrCorrupt, "", "the log %s has a damaged %s for column %s: %w", s.table.log, keyTypeChanges, f.Name, cause)
			}
		}
		for _, c := range changes {
			same := c.From.Kind == c.To.Kind && c.From.Kind != Decimal || c.From.Kind.isText() && c.To.Kind.isText()
			if err == nil && !same && !Widens(c.From, c.To) {
				from, _ := marshal(c.From)
				to, _ := marshal(c.To)
				err = newError(ErrUnsupported, "DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA",
					"cannot read the table at %s: column %s has had an unsupported type change, from %s to %s", s.table.location, f.Name, from, to)
			}
		}
		return err != nil
	})
	return err
}

// isText also knows the two types that Spark stores as strings, and may name in a type change.
func (k Kind) isText() bool {
	return k == String || strings.HasPrefix(string(k), "char(") || strings.HasPrefix(string(k), "varchar(")
}

// WidensOnWrite reports whether schema evolution turns one type into another. As in Spark, integers stay integers.
func (m *Metadata) WidensOnWrite(from, to Type) bool {
	_, fromInteger := integerDigits[from.Kind]
	_, toInteger := integerDigits[to.Kind]
	same := from.Kind == to.Kind && from.Precision == to.Precision && from.Scale == to.Scale
	return m.flag(propTypeWidening) && !same && fromInteger == toInteger && Widens(from, to)
}

// Part returns the type of an array's "element", or of a map's "key" or "value". It is nil if t has no such part.
func (t *Type) Part(name string) *Type {
	switch name = strings.ToLower(name); {
	case t.Kind == Array && name == "element", t.Kind == Map && name == "value":
		return t.Element
	case t.Kind == Map && name == "key":
		return t.Key
	}
	return nil
}

// Widen changes the type of f, a field of m, and notes the change for readers of the older files.
func (m *Metadata) Widen(f *Field, to Type) error { return m.WidenPart(f, nil, to) }

// WidenPart is Widen for what lies inside the arrays and maps of f, at a path of names that Part takes.
func (m *Metadata) WidenPart(f *Field, path []string, to Type) error {
	from := &f.Type
	for _, name := range path {
		if from = from.Part(name); from == nil {
			return newError(ErrUnknownColumn, "", "column %s has no part %s", f.Name, strings.Join(path, "."))
		}
	}
	if !Widens(*from, to) {
		return newError(ErrUnsupported, "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
			"cannot change the type of column %s: only a wider number, or timestamp_ntz for a date, leaves the files as they are", f.Name)
	}
	if !m.flag(propTypeWidening) {
		return newError(ErrUnsupported, "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
			"cannot change the type of column %s until ALTER TABLE ... SET TBLPROPERTIES ('%s' = 'true')", f.Name, propTypeWidening)
	}
	var changes []json.RawMessage
	if raw, ok := f.Metadata[keyTypeChanges]; ok {
		if err := json.Unmarshal(raw, &changes); err != nil {
			return newError(ErrCorrupt, "", "column %s has a damaged %s: %w", f.Name, keyTypeChanges, err)
		}
	}
	change, err := marshal(typeChange{*from, to, strings.ToLower(strings.Join(path, "."))})
	if err != nil {
		return err
	}
	all, err := marshal(append(changes, change))
	*from = to
	f.set(keyTypeChanges, all)
	return err
}
