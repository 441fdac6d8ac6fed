package foreign

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// maxListed is the most keys that are looked up, and the most of a large write that are locked one by one.
const maxListed = 1000

// Keys are values of a key. Each has no NULL, and may be followed by the value that replaces it. The zero value stands
// for all that there are.
type Keys struct {
	// rows has them if they are in memory, and otherwise stored.
	rows   [][]types.Value
	stored plan.Node
}

// Listed returns keys that are in memory. There must be some.
func Listed(rows [][]types.Value) Keys { return Keys{rows: rows} }

// Gather computes the distinct rows of a plan, and reports whether it has any.
func Gather(ctx context.Context, ex *run.Execution, rows plan.Node) (keys Keys, found bool, _ error) {
	stored, count, err := ex.Store(ctx, &plan.Aggregate{Input: rows, Keys: rows.Columns()})
	if err != nil || count == 0 {
		return keys, false, err
	} else if count > maxListed {
		return Keys{stored: stored}, true, nil
	}
	keys.rows, err = ex.All(ctx, stored)
	return keys, true, err
}

// node returns the keys as a plan, or nil for all.
func (k Keys) node() plan.Node {
	if k.rows == nil {
		return k.stored
	}
	var cols []*plan.Column
	for _, v := range k.rows[0] {
		cols = append(cols, &plan.Column{Name: "key", Type: v.Type})
	}
	return run.RowsOf(cols, k.rows)
}

// Nulls returns the conditions that some columns are all NULL, and that none is.
func Nulls(cols []*plan.Column) (all, none plan.Expr) {
	null, present := &plan.And{}, &plan.And{}
	for _, c := range cols {
		null.Terms = append(null.Terms, &plan.IsNull{Operand: plan.RefTo(c)})
		present.Terms = append(present.Terms, &plan.IsNull{Operand: plan.RefTo(c), Not: true})
	}
	return null, present
}

// near returns the keys of the rows of a side that may have one of some.
func (p *pair) near(s side, keys Keys) (plan.Node, error) {
	rows, cols := s.read(p.ex)
	_, condition := Nulls(cols)
	if keys.rows != nil && len(keys.rows) <= maxListed {
		b, all := p.ex.Env().Binder(), &plan.And{}
		for i, c := range cols {
			one := &plan.Or{}
			for _, key := range keys.rows {
				equal, err := b.Call("=", plan.RefTo(c), plan.Constant(key[i]))
				if err != nil {
					return nil, err
				}
				one.Terms = append(one.Terms, equal)
			}
			all.Terms = append(all.Terms, one)
		}
		condition = all
	}
	return plan.Pick(&plan.Filter{Input: rows, Condition: condition}, cols...), nil
}

// join keeps the rows of left whose key right has, or for an anti join lacks. The key comes first in both.
func (p *pair) join(kind ast.JoinKind, left, right plan.Node) (plan.Node, error) {
	b, on := p.ex.Env().Binder(), &plan.And{}
	for i := range p.Columns {
		equal, err := b.Call("=", plan.RefTo(left.Columns()[i]), plan.RefTo(right.Columns()[i]))
		if err != nil {
			return nil, err
		}
		on.Terms = append(on.Terms, equal)
	}
	return &plan.Join{Kind: kind, Left: left, Right: right, On: on}, nil
}
