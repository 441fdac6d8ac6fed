package table

import (
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
)

// Needs returns, in order, the objects of the catalog that a definition names by their ids.
func Needs(m *deltalog.Metadata) []catalog.ID {
	ids := slices.Concat(
		parents(m),
	)
	slices.Sort(ids)
	return slices.Compact(ids)
}

// parents returns the tables that the enforced foreign keys refer to.
func parents(m *deltalog.Metadata) (ids []catalog.ID) {
	keys, _ := Keys(m) // a damaged key fails the statement elsewhere
	for _, key := range keys {
		if key.Parent != catalog.Root {
			ids = append(ids, key.Parent)
		}
	}
	return ids
}
