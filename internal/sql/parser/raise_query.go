package parser

import (
	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"deltad/internal/sql/ast"
)

func (r *raiser) query(node tidb.Node) *ast.Query {
	var (
		with  *tidb.WithClause
		order *tidb.OrderByClause
		body  ast.QueryBody
	)
	if s, ok := node.(*tidb.SelectStmt); ok {
		with, order, body = s.With, s.OrderBy, r.term(s).body
	} else {
		s := as[*tidb.SetOprStmt](node)
		with, order, body = s.With, s.OrderBy, r.setOperations(s.SelectList.Selects)
	}
	q := as[*ast.Query](r.marker(order.Items[0].Expr).body)
	q.Body = body
	if with != nil {
		q.With = &ast.With{Recursive: with.IsRecursive}
		for _, cte := range with.CTEs {
			m := r.lookup(cte.Name.O)
			table := ast.CTE{Name: m.alias.Name, Columns: m.alias.Columns, Write: m.write, Walk: m.walk}
			if m.write == nil {
				table.Query = r.query(cte.Query.Query)
			}
			q.With.Tables = append(q.With.Tables, table)
		}
	}
	return mergeBrackets(q)
}

func isLimited(q *ast.Query) bool { return q.Limit != nil || q.Offset != nil }

// withoutBrackets returns the body of a query that has no clauses of its own.
func withoutBrackets(q *ast.Query) ast.QueryBody {
	if q.With != nil || q.OrderBy != nil || isLimited(q) || q.Locking != nil {
		return q
	}
	return q.Body
}

// mergeBrackets makes (SELECT ... ORDER BY a) LIMIT 1 one query, so that the limit is sure to see the order.
func mergeBrackets(outer *ast.Query) *ast.Query {
	inner, ok := outer.Body.(*ast.Query)
	if !ok || outer.OrderBy != nil || isLimited(outer) && isLimited(inner) || outer.With != nil && inner.With != nil {
		return outer
	}
	if isLimited(outer) {
		inner.Limit, inner.Offset = outer.Limit, outer.Offset
	}
	if outer.With != nil {
		inner.With = outer.With
	}
	inner.Locking = append(inner.Locking, outer.Locking...)
	return inner
}

var setOperators = map[tidb.SetOprType]ast.SetOp{
	tidb.Union: {Kind: ast.Union}, tidb.UnionAll: {Kind: ast.Union, All: true},
	tidb.Except: {Kind: ast.Except}, tidb.ExceptAll: {Kind: ast.Except, All: true},
	tidb.Intersect: {Kind: ast.Intersect}, tidb.IntersectAll: {Kind: ast.Intersect, All: true},
}

// setOperations builds a tree from TiDB's flat list. INTERSECT binds tighter than the others.
func (r *raiser) setOperations(terms []tidb.Node) ast.QueryBody {
	root := r.term(as[*tidb.SelectStmt](terms[0])).body
	last := &root // the operand that an INTERSECT would take
	for _, node := range terms[1:] {
		s := as[*tidb.SelectStmt](node)
		m, op := r.term(s), setOperators[*s.AfterSetOperator]
		op.Pos, op.Right = m.after, m.body
		if op.Kind == ast.Intersect {
			op.Left, *last = *last, &op
		} else {
			op.Left, root, last = root, &op, &op.Right
		}
	}
	return root
}

// term raises a SELECT into the body of the marker that is its first item.
func (r *raiser) term(node *tidb.SelectStmt) *marker {
	fields := node.Fields.Fields
	m := r.marker(fields[0].Expr)
	if len(fields) == 1 && node.From == nil {
		return m
	}
	s := as[*ast.Select](m.body)
	for _, field := range fields[1:] {
		item := ast.SelectItem{Expr: r.expr(field.Expr)}
		if field.AsName.O != "" {
			alias := r.lookup(field.AsName.O).alias
			if item.Aliases = alias.Columns; alias.Columns == nil {
				item.Alias = &alias.Name
			}
		}
		s.Items = append(s.Items, item)
	}
	if node.From != nil {
		s.From = r.table(node.From.TableRefs)
	}
	s.Where = r.expr(node.Where)
	if node.GroupBy != nil {
		r.marker(node.GroupBy.Items[0].Expr)
	}
	if node.Having != nil {
		r.marker(node.Having.Expr)
	}
	return m
}

func (r *raiser) table(node tidb.ResultSetNode) ast.TableExpr {
	if join, ok := node.(*tidb.Join); ok {
		return r.join(join)
	}
	source := as[*tidb.TableSource](node)
	if name, ok := source.Source.(*tidb.TableName); ok {
		return r.lookup(name.Name.O).table
	}
	if source.AsName.O == "" {
		return r.term(as[*tidb.SelectStmt](source.Source)).table
	}
	derived := as[*ast.DerivedTable](r.lookup(source.AsName.O).table)
	derived.Query = r.query(source.Source)
	return derived
}

func (r *raiser) join(node *tidb.Join) ast.TableExpr {
	left := r.table(node.Left)
	if node.Right == nil {
		return left
	}
	join := &ast.Join{Kind: ast.CrossJoin} // a comma
	if node.On != nil {
		join = as[*ast.Join](r.marker(node.On.Expr).table)
	}
	join.Left, join.Right = left, r.table(node.Right)
	return join
}
