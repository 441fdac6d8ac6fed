package table

import (
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
)

// Needs returns, in order, the objects of the catalog that a definition names by their ids.
func Needs(m *deltalog.Metadata) (ids []catalog.ID) {
	keys, _ := Keys(m) // a damaged key fails the statement elsewhere
	for _, key := range keys {
		if ids = append(ids, key.Shape().Routines()...); key.Refers() {
			ids = append(ids, key.Parent)
		}
	}
	for _, c := range Columns(m) {
		ids = slices.Concat(ids, c.DefinedTypes(), c.Sequences(), c.Written().Types)
	}
	for _, check := range Checks(m) {
		ids = append(ids, check.Types...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Sequences returns those that a column's default draws from.
func (c Column) Sequences() []catalog.ID {
	if n, ok := c.Numbering(); ok {
		return []catalog.ID{n.Sequence}
	}
	return c.Written().Sequences
}
