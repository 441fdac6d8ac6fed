package exec

import (
	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/internal/sql/types"
)

// TypeOf implements session.Session.
func (c *conn) TypeOf(oid uint32) (types.Type, bool) {
	state := c.db.manager.Catalog.Known()
	if c.tx != nil && c.tx.Catalog() != nil {
		state = c.tx.Catalog()
	}
	for _, id := range []uint32{oid, oid - 1} {
		if o := state.Get(catalog.ID(id)); o != nil && o.Type != nil {
			t, _, err := resolve.TypeOf(state, o)
			if id != oid {
				t = types.ArrayOf(t)
			}
			return t, err == nil
		}
	}
	return types.Type{}, false
}
