package deltalog

import "encoding/json"

const keyTypeChanges = "delta.typeChanges"

// integerDigits orders the integer types. It gives the digits that the protocol asks of a decimal that replaces one.
var integerDigits = map[Kind]struct{ rank, digits int }{Byte: {1, 10}, Short: {2, 10}, Integer: {3, 10}, Long: {4, 20}}

// widens reports whether the protocol lets files of one type be read as another.
func widens(from, to Type) bool {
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

// Widen changes the type of f, a field of m, and notes the change for readers of the older files.
func (m *Metadata) Widen(f *Field, to Type) error {
	if !widens(f.Type, to) {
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
	change, err := marshal(map[string]Type{"fromType": f.Type, "toType": to})
	if err != nil {
		return err
	}
	all, err := marshal(append(changes, change))
	f.Type = to
	f.set(keyTypeChanges, all)
	return err
}
