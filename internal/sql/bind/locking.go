package bind

import (
	"cmp"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Lock says how a query locks the tables in a part of its FROM.
type Lock struct {
	From     plan.Node
	Strength ast.LockStrength
	Wait     ast.LockWait
}

var strengthWords = [...]string{
	ast.ForKeyShare: "FOR KEY SHARE", ast.ForShare: "FOR SHARE", ast.ForNoKeyUpdate: "FOR NO KEY UPDATE", ast.ForUpdate: "FOR UPDATE",
}

// expectLocks comes before the body of a query is bound.
func (b *Binder) expectLocks(q *ast.Query) {
	if b.named == nil && slices.ContainsFunc(q.Locking, func(clause ast.Locking) bool { return clause.Of != nil }) {
		b.named = map[ast.TableExpr]plan.Node{}
	}
}

// locked tells of a query's locking clauses. It returns a node of the query's own, which each execution replaces by the
// rows that it has locked.
func (s *site) locked(node plan.Node, q *ast.Query) (plan.Node, error) {
	var locks []Lock
	for _, clause := range q.Locking {
		if clause.Of == nil {
			locks = append(locks, Lock{node, clause.Strength, clause.Wait})
		}
		for _, name := range clause.Of {
			var from plan.Node
			if body, ok := q.Body.(*ast.Select); ok {
				from = s.named[itemNamed(body.From, name.Last().Name)]
			}
			if from == nil {
				return nil, errorAt(name[0], sqlerr.UndefinedTable, `relation "%s" in %s clause not found in FROM clause`, name.Last().Name, strengthWords[clause.Strength])
			}
			locks = append(locks, Lock{from, clause.Strength, clause.Wait})
		}
	}
	if s.env.Locks == nil {
		return node, nil
	}
	node = plan.Pick(node, node.Columns()...)
	return node, s.env.Locks(node, locks)
}

// itemNamed returns the table or subquery that has a name in a FROM, or nil.
func itemNamed(from ast.TableExpr, name string) ast.TableExpr {
	var own string
	switch t := from.(type) {
	case *ast.Join:
		return cmp.Or(itemNamed(t.Left, name), itemNamed(t.Right, name))
	case *ast.TableName:
		if own = t.Name.Last().Name; t.Alias != nil {
			own = t.Alias.Name.Name
		}
	case *ast.DerivedTable:
		if t.Alias != nil {
			own = t.Alias.Name.Name
		}
	}
	if !strings.EqualFold(own, name) {
		return nil
	}
	return from
}
