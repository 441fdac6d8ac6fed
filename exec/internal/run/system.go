package run

import (
	"context"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
)

// System is pg_catalog and information_schema, as one statement sees them.
type System interface {
	coerce.Catalog
	// Relation returns the table or view of theirs that a name means under a search path, if any.
	Relation(name ast.Name, path []string) (bind.Relation, bool)
	// Prepare finds the rows of those that a plan reads.
	Prepare(ctx context.Context, root plan.Node) error
	// CallsBack reports whether the engine will ask for values. The transaction must then rest until it has them all.
	CallsBack() bool
}
