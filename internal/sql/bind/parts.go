package bind

import (
	"context"
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Shared is the first tables of a WITH that changes rows, as a part of the statement sees them.
type Shared struct {
	clause *ast.With
	ctes   *cte
	tables []*plan.CTE
}

func (s Shared) around(n plan.Node) plan.Node {
	if s.tables == nil {
		return n
	}
	return &plan.With{Tables: slices.Clip(s.tables), Input: n}
}

// Within makes a new binder that of a part of a statement.
func (b *Binder) Within(shared Shared) *Binder {
	b.shared, b.ctes = shared, shared.ctes
	return b
}

// Part is a table of a WITH that changes rows.
type Part struct {
	// Rows is the node that an execution replaces by the part's rows. It is nil for a write without RETURNING.
	Rows plan.Node
	// Query computes them, unless the part is a write.
	Query plan.Node
	cte   *cte
}

// Readers returns how often what has been bound so far reads the part.
func (p Part) Readers() int { return p.cte.readers }

// WriteBinder binds the write that is a table of a WITH, by its position. It returns the columns of its RETURNING.
type WriteBinder func(i int, sees Shared) ([]*plan.Column, error)

// Parts binds the WITH of a whole statement, in which some tables are writes. It also returns what the main statement sees.
func (b *Binder) Parts(ctx context.Context, w *ast.With, bindWrite WriteBinder) (parts []Part, shared Shared, _ error) {
	if b.shared.clause != nil {
		return nil, shared, errNotAtTop(w)
	}
	shared.clause = w
	for i, def := range w.Tables {
		s := b.Within(shared).root(ctx, nil, "")
		c, err := s.newCTE(w, i)
		if err != nil {
			return nil, shared, err
		}
		part := Part{cte: c}
		if def.Write != nil {
			err = c.defineWrite(w, i, shared, bindWrite)
		} else if err = s.define(c, def, w.Recursive); err == nil {
			c.enclose()
			part.Query = shared.around(c.table.Query)
		}
		if err != nil {
			return nil, shared, err
		}
		if part.Rows, c.readers, shared.ctes = c.table.Query, 0, c; part.Rows != nil {
			shared.tables = append(shared.tables, c.table)
		}
		parts = append(parts, part)
	}
	return parts, shared, nil
}

func (c *cte) defineWrite(w *ast.With, i int, sees Shared, bindWrite WriteBinder) error {
	def := w.Tables[i]
	if w.Recursive {
		sees.ctes, c.refusal = c, func(ast.Ident) error {
			return errorAt(def.Name, sqlerr.InvalidRecursion, `recursive query "%s" must not contain data-modifying statements`, c.name)
		}
	}
	columns, err := bindWrite(i, sees)
	if err != nil {
		return err
	}
	if c.refusal = nil; columns != nil {
		c.table.Query = plan.Pick(&plan.Values{Cols: columns}, columns...)
	} else {
		c.refusal = func(at ast.Ident) error {
			return errorAt(at, sqlerr.FeatureNotSupported, `WITH query "%s" does not have a RETURNING clause`, c.name)
		}
	}
	return c.declare(def, columns)
}

// enclose makes a recursive query a plain one, so that rows can take its place.
func (c *cte) enclose() {
	if !c.table.Recursive {
		return
	}
	ref := &plan.CTERef{CTE: c.table}
	for _, column := range c.columns {
		ref.Cols = append(ref.Cols, &column)
	}
	c.table = &plan.CTE{Query: &plan.With{Tables: []*plan.CTE{c.table}, Input: ref}}
}

func errNotAtTop(w *ast.With) error {
	write := w.Tables[slices.IndexFunc(w.Tables, func(t ast.CTE) bool { return t.Write != nil })]
	return errorAt(write.Name, sqlerr.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level").
		WithHint("Only a SELECT, INSERT, UPDATE, DELETE or MERGE that is a statement of its own can have it.")
}
