package plan

import (
	"slices"
	"strings"

	"deltad/internal/sql/types"
)

// Find returns the positions of the items that have a name without regard to case; if some have exactly that name,
// only theirs.
func Find[T any](items []T, name string, nameOf func(T) string) []int {
	var exact, folded []int
	for i, item := range items {
		if n := nameOf(item); n == name {
			exact = append(exact, i)
		} else if strings.EqualFold(n, name) {
			folded = append(folded, i)
		}
	}
	if exact != nil {
		return exact
	}
	return folded
}

// FieldIndex returns the position of a struct's field, or -1.
func FieldIndex(t types.Type, name string) int {
	if found := Find(t.Fields, name, func(f types.Field) string { return f.Name }); found != nil {
		return found[0]
	}
	return -1
}

// FieldSources tells for each field of the struct to which field of from fills it, or -1 for NULL. With byName, fields
// match by name if to has all the names of from. Otherwise they match by position, and must be equally many.
func FieldSources(from, to types.Type, byName bool) (sources []int, ok bool) {
	byName = byName && !slices.ContainsFunc(from.Fields, func(f types.Field) bool { return FieldIndex(to, f.Name) < 0 })
	sources = make([]int, len(to.Fields))
	for i, f := range to.Fields {
		sources[i] = i
		if byName {
			sources[i] = FieldIndex(from, f.Name)
		}
	}
	return sources, byName || len(from.Fields) == len(to.Fields)
}
