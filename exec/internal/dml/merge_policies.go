package dml

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

var mergeCommands = map[ast.MergeAction]catalog.Command{
	ast.MergeInsert: catalog.ForInsert, ast.MergeUpdate: catalog.ForUpdate, ast.MergeDelete: catalog.ForDelete,
}

// writes returns the clauses that have some actions, for the table's policies.
func (m *merge) writes(actions ...ast.MergeAction) []resolve.Write {
	writes := []resolve.Write{}
	for i, clause := range m.stmt.Clauses {
		if slices.Contains(actions, clause.Action) {
			writes = append(writes, resolve.Write{Command: mergeCommands[clause.Action], When: plan.Is(m.clause, i+1)})
		}
	}
	return writes
}

// guarded makes the number of a pair's clause fail where the policies keep that clause from the row.
func (m *merge) guarded(ctx context.Context, pairs plan.Node) (plan.Node, error) {
	guard := m.target.Guard()
	if guard == nil {
		return pairs, nil
	}
	number, err := guard.Merged(ctx, plan.RefTo(m.clause), m.writes(ast.MergeUpdate, ast.MergeDelete))
	if err != nil {
		return nil, err
	}
	clause := plan.Computed(m.clause.Name, number)
	m.clause = clause.Column
	return plan.Extend(pairs, clause), nil
}
