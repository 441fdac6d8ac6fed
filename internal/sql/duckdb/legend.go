package duckdb

import (
	"context"
	"slices"

	"deltad/internal/sql/plan"
)

// Legend says what the generated names of a printed query stand for.
type Legend struct {
	// Outputs are the columns c0, c1 and so on.
	Outputs []*plan.Column
	Columns map[string]*plan.Column
	Fields  map[string]Field
	// Computed has the expression of each column that a projection computes.
	Computed map[*plan.Column]plan.Expr
	// Scans are those that read files.
	Scans []*plan.Scan
	// Stored has the columns of each scratch table.
	Stored map[string][]*plan.Column
}

// Field is a column as a scan reads it from files.
type Field struct {
	Scan   *plan.Scan
	Column *plan.Column
}

// QueryWithLegend is Query for a plan that will be explained.
func QueryWithLegend(ctx context.Context, n plan.Node, store Store) (string, *Legend, error) {
	p := newPrinter(ctx)
	p.store = store
	p.legend = &Legend{
		Outputs: n.Columns(), Columns: map[string]*plan.Column{}, Fields: map[string]Field{},
		Computed: map[*plan.Column]plan.Expr{}, Stored: map[string][]*plan.Column{},
	}
	sql := p.root(n)
	for c, name := range p.names {
		p.legend.Columns[name] = c
	}
	return sql, p.legend, p.err
}

// field names a column of a scan's files.
func (p *printer) field(n *plan.Scan, c *plan.Column) string {
	name := p.fresh("f")
	if l := p.legend; l != nil {
		if l.Fields[name] = (Field{n, c}); !slices.Contains(l.Scans, n) {
			l.Scans = append(l.Scans, n)
		}
	}
	return name
}

// Explain returns the statement that gives the engine's plan for a printed query as JSON, in the second of two text columns.
func Explain(query string) string { return "EXPLAIN (FORMAT JSON) " + query }
