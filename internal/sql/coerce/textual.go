package coerce

import "deltad/internal/sql/types"

// isApart reports whether t converts by the rules of this file, and not by those of what it is held as.
func isApart(t types.Type) bool { return t.IsTextual() || t.Alias == types.Tid }

func isWords(t types.Type) bool { return t.IsString() || t.Kind == types.Citext }

func sameEnum(a, b types.Type) bool { return a.IsEnum() && b.IsEnum() && a.Defined.ID == b.Defined.ID }

// commonApart is Common of two types that differ, of which a is of no later kind. Text beside such a value is read as
// one, as it is beside a UUID.
func commonApart(a, b types.Type) (types.Type, bool) {
	switch {
	case a.IsString() && b.Kind == types.Citext:
		return types.Of(types.Text), true
	case a.IsString() && b.IsTextual():
		return b, true
	case sameEnum(a, b) && len(b.Defined.Labels) > len(a.Defined.Labels): // one is from an older version of a table
		return b, true
	}
	return a, sameEnum(a, b) || a.IsNetwork() && b.IsNetwork()
}

func castableApart(from, to types.Type, assign bool) bool {
	switch {
	case to.Kind == types.Citext, from.Equal(to), sameEnum(from, to), from.IsNetwork() && to.IsNetwork():
		return true
	case from.Kind == types.Citext:
		return !assign && !to.IsNested() && !to.IsDocument() && !isReg(to) && to.Kind != types.Void
	}
	return from.IsString()
}

func costApart(from, to types.Type) (int, bool) {
	if from.Equal(to) {
		return 0, true
	}
	return 1, from.Kind == types.Citext && to.IsString() || from.Kind == types.Cidr && to.Kind == types.Inet
}
