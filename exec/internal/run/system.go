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
	// Has reports whether a name means a table or view of theirs under a search path.
	Has(name ast.Name, path []string) bool
	// Relation returns that table or view, if any.
	Relation(name ast.Name, path []string) (bind.Relation, bool)
	// Prepare finds the rows of those that a plan reads.
	Prepare(ctx context.Context, root plan.Node) error
	// CallsBack reports whether the engine will ask for values. The transaction must then rest until it has them all.
	CallsBack() bool
}
