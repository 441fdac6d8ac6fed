package bind

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

func (s *site) join(j *ast.Join, before *Scope) (plan.Node, *Scope, error) {
	leftNode, left, err := s.from(j.Left, before)
	if err != nil {
		return nil, nil, err
	}
	switch right := j.Right.(type) {
	case *ast.Pivot:
		node, err := s.pivot(right, leftNode, left)
		return derived(node, nil, err)
	case *ast.Unpivot:
		node, err := s.unpivot(right, leftNode, left)
		return derived(node, nil, err)
	}
	if j.Kind != ast.RightJoin && j.Kind != ast.FullJoin {
		before = before.Join(left)
	}
	var rightNode plan.Node
	var right *Scope
	if t, ok := j.Right.(*ast.TableFunction); ok && !isReadFiles(t) && j.Kind == ast.CrossJoin && !j.Natural && j.On == nil && j.Using == nil {
		g, err := s.tableFunction(t, before)
		if err != nil {
			return nil, nil, err
		}
		if g.correlated { // needs no join, and so keeps the order
			return g.over(leftNode), left.Join(g.scope), s.checkNames(j, left, g.scope)
		}
		rightNode, right = g.over(plan.OneRow()), g.scope
	} else if rightNode, right, err = s.from(j.Right, before); err != nil {
		return nil, nil, err
	}
	if err := s.checkNames(j, left, right); err != nil {
		return nil, nil, err
	}
	if j.Kind == ast.LeftJoin || j.Kind == ast.FullJoin {
		rightNode, right = optional(rightNode, right)
	}
	if j.Kind == ast.RightJoin || j.Kind == ast.FullJoin {
		leftNode, left = optional(leftNode, left)
	}
	node, scope := &plan.Join{Kind: j.Kind, Left: leftNode, Right: rightNode}, left.Join(right)
	var merged []plan.Output
	if j.On != nil {
		node.On, err = s.inner(scope, "JOIN conditions").condition(j.On, "JOIN/ON")
		if err == nil && plan.HasSubquery(node.On) && reads(rightNode, leftNode.Columns()) { // the engine refuses it there
			node.Right, node.On = filtered(rightNode, node.On), nil
		}
	} else if j.Using != nil || j.Natural {
		scope.columns, merged, err = s.using(node, usingNames(j, left, right), left, right)
		if err == nil && j.UsingAlias != nil {
			common := NewScope(Relation{Name: []string{j.UsingAlias.Name}, Columns: scope.columns[:len(j.Using)]}, nil)
			err = s.checkNames(j, scope, common)
			scope.tables = append(scope.tables, common.tables...)
		}
	}
	if j.Kind == ast.SemiJoin || j.Kind == ast.AntiJoin {
		return node, left, err
	}
	return plan.Extend(node, merged...), scope, err
}

// reads reports whether node refers to any of the columns.
func reads(node plan.Node, columns []*plan.Column) (found bool) {
	plan.WalkNodeExprs(node, func(e plan.Expr) {
		ref, ok := e.(*plan.Ref)
		found = found || ok && slices.Contains(columns, ref.Column)
	})
	return found
}

// checkNames refuses two tables of one name. Spark objects only when the name is used.
func (s *site) checkNames(j *ast.Join, left, right *Scope) error {
	if s.env.Dialect == ast.Spark {
		return nil
	}
	for _, a := range left.tables {
		for _, b := range right.tables {
			x, y := a.names[0], b.names[0]
			if a.name() != "" && a.name() == b.name() && (len(x) != len(y) || slices.Equal(x, y)) {
				return errorAt(j, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, a.name())
			}
		}
	}
	return nil
}

func usingNames(j *ast.Join, left, right *Scope) []ast.Ident {
	if !j.Natural {
		return j.Using
	}
	var names []ast.Ident
	for _, c := range left.columns {
		if plan.Find(right.columns, c.Name, columnName) != nil {
			names = append(names, ast.Ident{Pos: j.Pos, Name: c.Name})
		}
	}
	return names
}

// using sets the condition of a join on equal columns. It returns the columns of the join, each pair made one and put
// first, and the outputs for those pairs that neither side's column can stand for.
func (s *site) using(node *plan.Join, names []ast.Ident, left, right *Scope) (columns []*plan.Column, merged []plan.Output, err error) {
	var paired []*plan.Column
	for _, name := range names {
		var pair []*plan.Column
		for i, scope := range []*Scope{left, right} {
			c, err := findColumn(scope.columns, name)
			switch side := [...]string{"left", "right"}[i]; {
			case err != nil:
				return nil, nil, errorAt(name, sqlerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name.Name, side)
			case c == nil:
				return nil, nil, errorAt(name, sqlerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name.Name, side)
			case slices.Contains(paired, c):
				return nil, nil, errorAt(name, sqlerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name.Name)
			}
			pair = append(pair, c)
		}
		paired = append(paired, pair...)
		s.noteRead(pair...)
		value, err := s.equate(node, plan.Refs(pair))
		if err != nil {
			return nil, nil, locate(err, name)
		}
		if ref, ok := value.(*plan.Ref); ok {
			columns = append(columns, ref.Column)
		} else {
			merged = append(merged, output(pair[0].Name, value))
			columns = append(columns, merged[len(merged)-1].Column)
		}
	}
	rest := slices.DeleteFunc(slices.Concat(left.columns, right.columns), func(c *plan.Column) bool { return slices.Contains(paired, c) })
	return append(columns, rest...), merged, nil
}

// equate adds the equality of a pair of columns to the condition of node, and returns the value that stands for both.
func (s *site) equate(node *plan.Join, pair []plan.Expr) (plan.Expr, error) {
	common, err := s.rules.Unify("JOIN/USING", pair)
	if err != nil {
		return nil, err
	}
	equal, err := s.rules.Compare(plan.Equal, pair[0], pair[1])
	if err != nil {
		return nil, err
	}
	node.On = both(node.On, equal)
	switch node.Kind {
	case ast.FullJoin:
		return s.Call("coalesce", common...)
	case ast.RightJoin:
		return common[1], nil
	default:
		return common[0], nil
	}
}
