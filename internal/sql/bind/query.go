package bind

import (
	"fmt"
	"slices"
	"strconv"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// wanted holds the types, if any, that an INSERT wants of the outputs of a query.
type wanted []types.Type

// at returns the type for output i. It has no lengths, which the assignment that follows must check.
func (w wanted) at(i int) (types.Type, bool) {
	if i >= len(w) || coerce.Untyped(w[i]) {
		return types.Of(types.Text), false
	}
	return coerce.Unlimited(w[i]), true
}

// typedQuery binds a query whose outputs all have types.
func (s *site) typedQuery(q *ast.Query, want wanted) (plan.Node, error) {
	node, err := s.query(q, want)
	if err != nil {
		return nil, err
	}
	return node, s.settle(node, want)
}

// settle types the outputs of node that are still untyped.
func (b *Binder) settle(node plan.Node, want wanted) error {
	for i, c := range node.Columns() {
		if o := b.untyped[c]; o != nil {
			t, ok := want.at(i)
			if !ok && b.env.Dialect == ast.Spark && coerce.IsUntypedNull(o.Expr) {
				t = types.Of(types.Void)
			}
			if err := b.retype(o, t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Binder) retype(o *plan.Output, t types.Type) (err error) {
	if o.Expr, err = b.rules.Implicit(o.Expr, t); err == nil {
		o.Column.Type = o.Expr.Type()
		delete(b.untyped, o.Column)
	}
	return err
}

// query binds a query within s. Outputs that are bare literals are left untyped.
func (s *site) query(q *ast.Query, want wanted) (plan.Node, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, sqlerr.Canceled(s.ctx)
	}
	s, wrap, err := s.with(q.With)
	if err != nil {
		return nil, err
	}
	s.expectLocks(q)
	var node plan.Node
	if body, ok := q.Body.(*ast.Select); ok {
		node, err = s.selectBody(body, q)
	} else if node, err = s.body(q.Body, want); err == nil && (q.OrderBy != nil || q.Limit != nil || q.Offset != nil) {
		node, err = s.arranged(node, q, want)
	}
	if err == nil && q.Locking != nil {
		node, err = s.locked(node, q)
	}
	if err != nil {
		return nil, err
	}
	return wrap(node), nil
}

// arranged applies the ORDER BY and LIMIT of q to a body that is not a SELECT.
func (s *site) arranged(node plan.Node, q *ast.Query, want wanted) (plan.Node, error) {
	if err := s.settle(node, want); err != nil {
		return nil, err
	}
	sel := s.newSelection(node, NewScope(Relation{Columns: node.Columns()}, nil))
	sel.items = sel.site.columnItems(node.Columns(), q.Pos)
	sel.visible = len(sel.items)
	if err := sel.bindOrder(q.OrderBy, nil); err != nil {
		return nil, err
	}
	return sel.build(q)
}

func (s *site) body(body ast.QueryBody, want wanted) (plan.Node, error) {
	switch body := body.(type) {
	case *ast.Select:
		return s.selectBody(body, &ast.Query{})
	case *ast.Query:
		return s.query(body, want)
	case *ast.Values:
		return s.values(body, want)
	case *ast.SetOp:
		left, err := s.body(body.Left, want)
		if err != nil {
			return nil, err
		}
		right, err := s.body(body.Right, want)
		if err != nil {
			return nil, err
		}
		return s.setOp(body, left, right, want)
	}
	return nil, fmt.Errorf("cannot bind a %T", body)
}

var setOpWords = [...]string{ast.Union: "UNION", ast.Intersect: "INTERSECT", ast.Except: "EXCEPT"}

// samples returns an expression for each output of node from which to judge its type.
func (b *Binder) samples(node plan.Node) []plan.Expr {
	columns := node.Columns()
	exprs := plan.Refs(columns)
	for i, c := range columns {
		if o := b.untyped[c]; o != nil {
			exprs[i] = o.Expr
		}
	}
	return exprs
}

// commonTypes returns the types of the outputs of a set operation.
func (s *site) commonTypes(op *ast.SetOp, left, right plan.Node, want wanted) ([]types.Type, error) {
	a, b := s.samples(left), s.samples(right)
	if len(a) != len(b) {
		return nil, errorAt(op, sqlerr.SyntaxError, "each %s query must have the same number of columns", setOpWords[op.Kind])
	}
	common := make([]types.Type, len(a))
	for i := range a {
		var err error
		if a[i].Type().Kind == types.Unknown && b[i].Type().Kind == types.Unknown {
			t, ok := want.at(i)
			if t.Bare = false; !ok && s.env.Dialect == ast.Spark && coerce.IsUntypedNull(a[i]) && coerce.IsUntypedNull(b[i]) {
				t = types.Of(types.Void)
			}
			common[i] = t
		} else if common[i], err = s.rules.CommonOf(setOpWords[op.Kind], []plan.Expr{a[i], b[i]}); err != nil {
			return nil, locate(err, op)
		}
	}
	return common, nil
}

func (s *site) setOp(op *ast.SetOp, left, right plan.Node, want wanted) (plan.Node, error) {
	common, err := s.commonTypes(op, left, right, want)
	if err != nil {
		return nil, err
	}
	return s.combine(op, left, right, common)
}

func (s *site) combine(op *ast.SetOp, left, right plan.Node, common []types.Type) (_ plan.Node, err error) {
	node := &plan.SetOp{Kind: op.Kind, All: op.All}
	for i, c := range left.Columns() {
		node.Cols = append(node.Cols, &plan.Column{Name: c.Name, Type: common[i]})
	}
	if node.Left, err = s.conform(left, common); err != nil {
		return nil, err
	}
	node.Right, err = s.conform(right, common)
	return node, err
}

// conform converts the outputs of node to the given types.
func (b *Binder) conform(node plan.Node, to []types.Type) (plan.Node, error) {
	columns := node.Columns()
	values := plan.Refs(columns)
	for i, c := range columns {
		var err error
		if o := b.untyped[c]; o != nil {
			err = b.retype(o, to[i])
		} else {
			values[i], err = b.rules.Implicit(values[i], to[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return replaceColumns(node, values), nil
}

func (s *site) values(v *ast.Values, want wanted) (plan.Node, error) {
	node := &plan.Values{Rows: make([][]plan.Expr, len(v.Rows))}
	cells := s.inner(nil, "VALUES")
	for i, row := range v.Rows {
		var err error
		if node.Rows[i], err = cells.expanded(row); err != nil {
			return nil, err
		} else if len(node.Rows[i]) != len(node.Rows[0]) {
			return nil, errorAt(v, sqlerr.SyntaxError, "VALUES lists must all be the same length")
		}
	}
	prefix := "column"
	if s.env.Dialect == ast.Spark {
		prefix = "col"
	}
	for j := range node.Rows[0] {
		column := make([]plan.Expr, len(node.Rows))
		for i, row := range node.Rows {
			column[i] = row[j]
		}
		column, err := s.valuesColumn(column, want, j)
		if err != nil {
			return nil, locate(err, v.Rows[0][min(j, len(v.Rows[0])-1)])
		}
		for i, row := range node.Rows {
			row[j] = column[i]
		}
		node.Cols = append(node.Cols, &plan.Column{Name: prefix + strconv.Itoa(j+1), Type: column[0].Type()})
	}
	return node, nil
}

// valuesColumn gives the cells of column j one type. Under an INSERT each goes to the wanted type by itself, since
// a detour through their common type could change it. A cell that cannot is left for the assignment to report.
func (s *site) valuesColumn(cells []plan.Expr, want wanted, j int) (_ []plan.Expr, err error) {
	t, ok := want.at(j)
	t.Bare = false
	uniform := !slices.ContainsFunc(cells, func(e plan.Expr) bool { return !e.Type().Equal(cells[0].Type()) })
	if uniform && cells[0].Type().Kind != types.Unknown {
		return cells, nil
	}
	if !ok || slices.ContainsFunc(cells, func(e plan.Expr) bool { return !s.rules.Assignable(e.Type(), t) }) {
		return s.rules.Unify("VALUES", cells)
	}
	for i := 0; i < len(cells) && err == nil; i++ {
		cells[i], err = s.rules.Assign(cells[i], t, "")
	}
	return cells, err
}
