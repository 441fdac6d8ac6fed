package run

import (
	"context"

	"deltad/catalog"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Invocation is a call of a routine that is not inlined. The right to make it has been checked.
type Invocation struct {
	Routine *catalog.Object
	// Args has a value for each input, and Result is the type of what it is to return.
	Args   []types.Value
	Result types.Type
	// Trigger is set if one has fired. The result is then a row of its table, or NULL.
	Trigger *Firing
}

// Firing is what a trigger's function is told.
type Firing struct {
	// When, Level and Operation are as TG_WHEN, TG_LEVEL and TG_OP.
	Name, When, Level, Operation string
	Table                        *catalog.Object
	Args                         []string
	// Old and New are structs of the table's columns, or NULL of that type.
	Old, New types.Value
	// Transitions has the transition tables by name. Each call gives new columns over rows that the execution keeps.
	Transitions map[string]func() bind.Relation
}

// Invoke runs a routine within the statement, and in its transaction.
func (ex *Execution) Invoke(_ context.Context, _ Invocation) (types.Value, error) {
	return types.Value{}, sqlerr.Unsupported("running a routine")
}
