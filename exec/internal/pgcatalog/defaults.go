package pgcatalog

import (
	"slices"

	"deltad/catalog"
)

// defaultsFor lists as name=value the defaults that were set for exactly this role and catalog. It is NULL for none.
func (s *system) defaultsFor(role string, in catalog.ID) cell {
	var items []string
	for _, d := range s.ex.Txn.Catalog().Defaults() {
		if d.Role == role && d.Catalog == in {
			items = append(items, d.Name+"="+d.Value)
		}
	}
	return when(items != nil, array(items))
}

func roleSettings(s *system) (rows []row) {
	all := s.ex.Txn.Catalog().Defaults()
	for i, d := range all {
		if slices.ContainsFunc(all[:i], func(earlier catalog.Default) bool { return earlier.Role == d.Role && earlier.Catalog == d.Catalog }) {
			continue
		}
		role := number(0)
		if d.Role != "" {
			role = number(roleOID(d.Role))
		}
		rows = append(rows, record{"setdatabase": number(d.Catalog), "setrole": role, "setconfig": s.defaultsFor(d.Role, d.Catalog)}.row)
	}
	return rows
}
