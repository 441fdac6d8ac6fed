package bind

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// cte is a CTE in scope, at the head of a list of those that were there before it.
type cte struct {
	name    string
	table   *plan.CTE
	columns []plan.Column // nil where it cannot be read: in its own definition, outside the recursive term
	readers int
	// hidden is the number of last columns that * leaves out: those of SEARCH and CYCLE, in the recursive term.
	hidden int
	// refusal, if set, is the error for reading it.
	refusal  func(at ast.Ident) error
	previous *cte
}

func (s *site) seeing(c *cte) *site {
	next := *s
	next.ctes = c
	return &next
}

// with binds a WITH clause, which may be nil. It returns the site that sees its tables, and what defines them in a plan.
func (s *site) with(w *ast.With) (*site, func(plan.Node) plan.Node, error) {
	if w == nil || w == s.shared.clause {
		return s, func(n plan.Node) plan.Node { return n }, nil
	} else if w.Modifies() {
		return nil, nil, errNotAtTop(w)
	}
	var tables []*plan.CTE
	for i := range w.Tables {
		c, err := s.newCTE(w, i)
		if err == nil {
			err = s.define(c, w.Tables[i], w.Recursive)
		}
		if err != nil {
			return nil, nil, err
		}
		tables, s = append(tables, c.table), s.seeing(c)
	}
	return s, func(n plan.Node) plan.Node { return &plan.With{Tables: tables, Input: n} }, nil
}

func (s *site) newCTE(w *ast.With, i int) (*cte, error) {
	name := w.Tables[i].Name
	if slices.ContainsFunc(w.Tables[:i], func(other ast.CTE) bool { return other.Name.Name == name.Name }) {
		return nil, errorAt(name, sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, name.Name)
	}
	return &cte{name: name.Name, table: &plan.CTE{}, previous: s.ctes}, nil
}

// define binds the query of a CTE.
func (s *site) define(c *cte, def ast.CTE, recursive bool) (err error) {
	if def.Walk != (ast.Walk{}) {
		if def, err = s.walked(c, def, recursive); err != nil {
			return err
		}
	}
	if recursive {
		c.table.Query, err = s.seeing(c).recursive(c, def)
	} else {
		c.table.Query, err = s.typedQuery(def.Query, nil)
	}
	if c.hidden = 0; err != nil {
		return err
	}
	return c.declare(def, c.table.Query.Columns())
}

func (c *cte) declare(def ast.CTE, columns []*plan.Column) error {
	if len(def.Columns) > len(columns) {
		return errorAt(def.Name, sqlerr.InvalidColumnReference, `WITH query "%s" has %d columns available but %d columns specified`,
			c.name, len(columns), len(def.Columns))
	}
	c.columns = make([]plan.Column, len(columns))
	for i, column := range columns {
		if c.columns[i] = *column; i < len(def.Columns) {
			c.columns[i].Name = def.Columns[i].Name
		}
	}
	return nil
}

// findCTE returns the CTE that a table's name means, or nil.
func (s *site) findCTE(name ast.Name) *cte {
	var all []*cte
	for c := s.ctes; c != nil && len(name) == 1; c = c.previous {
		all = append(all, c)
	}
	if found := plan.Find(all, name[0].Name, func(c *cte) string { return c.name }); found != nil {
		return all[found[0]]
	}
	return nil
}

func (c *cte) read(name ast.Ident) (Relation, error) {
	if c.refusal != nil {
		return Relation{}, c.refusal(name)
	} else if c.columns == nil {
		return Relation{}, errorAt(name, sqlerr.InvalidRecursion,
			`recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`, c.name)
	}
	c.readers++
	ref := &plan.CTERef{CTE: c.table}
	for _, column := range c.columns {
		ref.Cols = append(ref.Cols, &column)
	}
	n := len(ref.Cols) - c.hidden
	return Relation{Node: ref, Name: []string{c.name}, Columns: ref.Cols[:n:n], Hidden: func(name string) *plan.Column {
		found, _ := findColumn(ref.Cols[n:], ast.Ident{Name: name}) // their names differ
		return found
	}}, nil
}

// grownScale is the scale of a decimal column of a recursive query whose every step adds digits.
const grownScale = 16

// recursive binds a query of WITH RECURSIVE, which need not read itself.
func (s *site) recursive(c *cte, def ast.CTE) (plan.Node, error) {
	q := def.Query
	op, ok := q.Body.(*ast.SetOp)
	if !ok || op.Kind != ast.Union || q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		return s.typedQuery(q, nil)
	}
	start, err := s.body(op.Left, nil)
	if err == nil {
		err = c.declare(def, start.Columns())
	}
	if err != nil {
		return nil, err
	}
	for i := range c.columns {
		c.columns[i].Type = roomy(c.columns[i].Type)
	}
	for {
		c.readers = 0
		step, err := s.body(op.Right, nil)
		switch {
		case err != nil:
			return nil, err
		case c.readers == 0:
			return s.setOp(op, start, step, nil)
		case c.readers > 1:
			return nil, errorAt(def.Name, sqlerr.InvalidRecursion, `recursive reference to query "%s" must not appear more than once`, c.name)
		}
		common, err := s.commonTypes(op, start, step, nil)
		if err != nil {
			return nil, err
		}
		if grew, err := c.fit(common); err != nil {
			return nil, locate(err, def.Name)
		} else if !grew {
			c.table.Recursive = true
			return s.combine(op, start, step, common)
		}
	}
}

// roomy is the type in which a column of the first term goes round: its precision and length bind only that term.
func roomy(t types.Type) types.Type {
	switch t.Kind {
	case types.Unknown:
		return types.Of(types.Text)
	case types.Decimal:
		return types.DecimalOf(types.MaxPrecision, t.Scale)
	default:
		return coerce.Unlimited(t)
	}
}

// fit replaces the common types of both terms with those of the columns, unless a column must first grow.
func (c *cte) fit(common []types.Type) (grew bool, err error) {
	for i, t := range common {
		have := &c.columns[i].Type
		switch {
		case t.Kind == types.Decimal && have.Kind == t.Kind:
			if t.Scale > have.Scale && have.Scale < grownScale {
				have.Scale, grew = grownScale, true
			}
		case !roomy(t).Equal(*have) && (!t.IsString() || !have.IsString()):
			return false, sqlerr.New(sqlerr.DatatypeMismatch, `recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				c.name, i+1, have.Name(), t.Name()).WithHint("Cast the output of the non-recursive term to the correct type.")
		}
		common[i] = *have
	}
	return grew, nil
}
