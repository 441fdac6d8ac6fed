package bind

import (
	"slices"
	"strconv"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// wholeRow returns the row of the nearest table of a name as one value, or nil.
func (s *site) wholeRow(name ast.Name, where ast.Pos) (plan.Expr, error) {
	t, items, err := s.nearestTable(name, where)
	switch {
	case t == nil:
		return nil, err
	case t.scalar:
		return items[0].expr, nil
	}
	s.env.Usage.count(-1, t.columns...)
	row, err := s.record(items)
	if err != nil || t.present == nil {
		return row, err
	}
	present := &plan.IsNull{Operand: s.ref(t.present, where), Not: true}
	return &plan.Case{Whens: []plan.When{{Condition: present, Result: row}}, Else: &plan.Const{Value: types.NullOf(row.Type())}}, nil
}

// record makes one of PostgreSQL's rows, or in Spark's dialect a struct.
func (s *site) record(fields []item) (plan.Expr, error) {
	row, err := s.makeStruct(fields)
	if err != nil {
		return nil, err
	}
	t := row.Type()
	t.Record = s.env.Dialect == ast.Postgres
	return plan.As(row, t), nil
}

// optional prepares the side of an outer join that may lack a row, which must not be taken for a row of NULLs.
func optional(node plan.Node, scope *Scope) (plan.Node, *Scope) {
	tables, mark := slices.Clone(scope.tables), output("", &plan.Const{Value: types.BoolValue(true)})
	marked := node
	for i := range tables {
		switch t := &tables[i]; {
		case t.present != nil:
		case t.key != nil:
			t.present = t.key[0]
		default:
			t.present, marked = mark.Column, plan.Extend(node, mark)
		}
	}
	return marked, &Scope{tables: tables, columns: scope.columns}
}

// columnOfRow binds the query of SET (a, b) = (SELECT ...) for one of the targets.
func (s *site) columnOfRow(e *ast.Subquery) (plan.Expr, error) {
	node, err := s.nested(e.Query, e.Width)
	if err != nil {
		return nil, err
	}
	if plan.Volatile(&plan.Subquery{Query: node}) { // each target would get another row
		return nil, sqlerr.Unsupported("assignment of several columns from a volatile subquery")
	}
	return &plan.Subquery{Query: &plan.Project{Input: node, Outputs: plan.Keep(node.Columns()[e.Column : e.Column+1])}}, nil
}

// everyOutput expands ORDER BY ALL.
func (sel *selection) everyOutput(order []ast.OrderItem) []ast.OrderItem {
	if len(order) != 1 {
		return order
	}
	all, ok := order[0].Expr.(*ast.Star)
	if !ok || all.Qualifier != nil || all.Of != nil {
		return order
	}
	order = slices.Repeat(order, sel.visible)
	for i := range order {
		order[i].Expr = &ast.Literal{Pos: all.Pos, Kind: ast.NumberLiteral, Text: strconv.Itoa(i + 1)}
	}
	return order
}

// nullTested binds what IS NULL tests: each field of one of PostgreSQL's rows, else the value itself.
func (s *site) nullTested(e ast.Expr) ([]plan.Expr, error) {
	fields, err := s.row(e)
	if _, written := e.(*ast.Row); written || err != nil || !fields[0].Type().Record {
		return fields, err
	}
	items, err := fieldItems(fields[0], ast.Pos(e.Position()))
	fields = nil
	for _, item := range items {
		fields = append(fields, item.expr)
	}
	return fields, err
}
