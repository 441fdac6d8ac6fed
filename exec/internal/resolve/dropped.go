package resolve

import (
	"strings"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// MayUndrop reports whether the user owns a dropped table, or the very schema that it was dropped from.
func (n *Names) MayUndrop(d *catalog.Dropped) bool {
	return n.Actor().Holds(&d.Object)&catalog.Owns != 0
}

// HomeOf returns the schema that a dropped table would come back to: its own, or else one that has taken its name. It may be nil.
func (n *Names) HomeOf(d *catalog.Dropped) *catalog.Object {
	state := n.Txn.Catalog()
	if schema := state.Get(d.Object.Parent); schema != nil {
		return schema
	}
	if parent := state.Lookup(catalog.Root, d.Path[0]); parent != nil {
		return state.Lookup(parent.ID, d.Path[1])
	}
	return nil
}

// FindDropped returns the table that UNDROP means: of those with the name the last that was dropped, and if possible the user's.
func (n *Names) FindDropped(stmt *ast.Undrop) (found *catalog.Dropped, _ error) {
	meant := func(d *catalog.Dropped) bool { return strings.EqualFold(d.Object.UUID(), stmt.ID) }
	name := stmt.ID
	if stmt.Name != nil {
		schema, err := n.FindHolder(stmt.Name[:len(stmt.Name)-1])
		if err != nil {
			return nil, err
		}
		name = stmt.Name.String()
		meant = func(d *catalog.Dropped) bool {
			return strings.EqualFold(d.Object.Name, stmt.Name.Last().Name) && n.HomeOf(d) == schema
		}
	}
	for _, d := range n.Txn.Catalog().AllDropped() {
		if !d.IsPart() && meant(d) && (found == nil || !n.MayUndrop(found)) {
			found = d
		}
	}
	if found == nil {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "there is no dropped table %q to bring back", name).
			WithHint("SHOW TABLES DROPPED lists them. DROP keeps a table only after ALTER SCHEMA or ALTER CATALOG ... RETAIN DROPPED TO n DAYS.")
	}
	return found, nil
}
