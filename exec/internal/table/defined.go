package table

import (
	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/memo"
	"deltad/internal/sql/types"
)

// A column holds a copy of its enum or domain, so that its table can be read without the catalog. ALTER TYPE and ALTER
// DOMAIN keep the copies up to date.

const (
	enumKey   = "deltad.enum"
	domainKey = "deltad.domain"
)

var (
	parseEnum   = memo.Of(parseNote[*types.Defined])
	parseDomain = memo.Of(parseNote[*types.Domain])
)

// Domain returns the column's domain, which is shared, or nil.
func (c Column) Domain() (d *types.Domain) {
	if note := c.Text(domainKey); note != "" {
		d, _ = parseDomain(note)
	}
	return d
}

// SetDomain gives a column a domain, or with nil none.
func SetDomain(f *deltalog.Field, d *types.Domain) { setNote(f, domainKey, d) }

// withEnum returns the type of a field with its enum, if it has one, in the place of the strings.
func withEnum(f deltalog.Field, t types.Type) types.Type {
	note := f.Text(enumKey)
	if note == "" || Innermost(t).Kind != types.Text {
		return t
	}
	if enum, err := parseEnum(note); err == nil && enum != nil {
		return WithInnermost(t, types.Enum(enum))
	}
	return t
}

// WithInnermost returns t with another type for its Innermost.
func WithInnermost(t, leaf types.Type) types.Type {
	if t.Elem == nil {
		return leaf
	}
	t.Elem = new(WithInnermost(*t.Elem, leaf))
	return t
}

// DefinedTypes returns the enums and the domain that a column has.
func (c Column) DefinedTypes() (ids []catalog.ID) {
	c.SQL.Holds(func(t types.Type) bool {
		if t.IsEnum() {
			ids = append(ids, catalog.ID(t.Defined.ID))
		}
		return false
	})
	if d := c.Domain(); d != nil {
		ids = append(ids, catalog.ID(d.ID))
	}
	return ids
}
