package load

import (
	"slices"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// The values of schemaEvolutionMode.
const (
	addColumns = "addnewcolumns"

	rescueColumns = "rescue"
	failOnColumns = "failonnewcolumns"
	noEvolution   = "none"
)

// isRemembered is true for a column that got its type from the earlier files of a stream, and not from an option.
func (s *source) isRemembered(name string) bool {
	return indexOf(s.remembered, name) >= 0 && indexOf(s.schema, name) < 0 && indexOf(s.hints, name) < 0
}

// evolve returns the columns of a stream: those that it had, in their order, and then what the mode takes of those found.
func (s *source) evolve(found []types.Field, location string) ([]types.Field, error) {
	given := func(had, given types.Type) types.Type { return withNewFields(given, had) }
	fields := mergeFields(s.remembered, s.schema, given)
	if !slices.ContainsFunc(fields, func(f types.Field) bool { return !s.bad.isColumn(f.Name) }) { // the first rows, in any mode
		return s.withBadColumns(mergeFields(mergeFields(fields, found, withNewFields), s.hints, given)), nil
	}
	fields = mergeFields(fields, s.hints, given)
	switch s.evolution {
	case addColumns:
		fields = mergeFields(fields, found, withNewFields)
	case failOnColumns:
		for _, f := range found {
			if i := indexOf(fields, f.Name); i < 0 || !withNewFields(fields[i].Type, f.Type).Equal(fields[i].Type) {
				return nil, sqlerr.New(sqlerr.UndefinedColumn, "[UNKNOWN_FIELD_EXCEPTION] column %q of the files at %s is new, or has a new field", f.Name, location).
					WithHint("Add it to the option schema or schemaHints, or choose another schemaEvolutionMode.")
			}
		}
	}
	return s.withBadColumns(fields), nil
}
