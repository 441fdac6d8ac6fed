package run

import (
	"context"
	"slices"

	"deltad/exec/internal/resolve"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Query binds a query.
func Query(ctx context.Context, r *resolve.Resolver, query *ast.Query) (*Plan, error) {
	node, err := r.Binder().Query(ctx, query)
	if err != nil {
		return nil, err
	}
	return Selection(node), nil
}

// Selection returns the plan of a statement that yields the rows of a query.
func Selection(node plan.Node) *Plan {
	hasEffects, callsRoutines := false, CallsRoutines(node)
	plan.WalkNodeExprs(node, func(e plan.Expr) {
		call, ok := e.(*plan.Call)
		hasEffects = hasEffects || ok && call.Server
	})
	shown := node
	if hasEffects {
		shown = withoutEffects(node)
	}
	return &Plan{Columns: ColumnsOf(node.Columns(), node), Query: shown, Run: func(ctx context.Context, ex *Execution) (_ Outcome, err error) {
		rows := node
		if hasEffects {
			rows, err = ex.applyEffects(ctx, node)
		}
		if callsRoutines && err == nil && !ex.WantsSpark(rows) { // they may write, and the commit comes before the client gets any row
			if ex.MostRead > 0 {
				rows = limited(rows, ex.MostRead)
			}
			rows, err = ex.Keep(ctx, rows)
		}
		return Outcome{Tag: "SELECT", CountRows: true, Rows: rows}, err
	}}
}

// withoutEffects returns a query with NULL for the calls in its select list that act on the session.
func withoutEffects(n plan.Node) plan.Node {
	project, ok := n.(*plan.Project)
	if !ok {
		return n
	}
	outputs := slices.Clone(project.Outputs)
	for i, o := range outputs {
		if o.Expr != nil {
			outputs[i].Expr = plan.Rewrite(o.Expr, func(e plan.Expr) plan.Expr {
				if call, ok := e.(*plan.Call); ok && call.Server {
					return plan.Constant(types.NullOf(call.Result))
				}
				return nil
			})
		}
	}
	return &plan.Project{Input: withoutEffects(project.Input), Outputs: outputs}
}

const maxEffectRows = 1000

// applyEffects runs the calls in a query's select list that act on the session, once for each row, and returns the
// query with their results. The printer refuses such a call anywhere else.
func (ex *Execution) applyEffects(ctx context.Context, n plan.Node) (plan.Node, error) {
	project, ok := n.(*plan.Project)
	if !ok {
		return n, nil
	}
	input, err := ex.applyEffects(ctx, project.Input)
	if err != nil {
		return nil, err
	}
	var calls []*plan.Call
	var arguments []plan.Output
	results := NewResult(slices.Clone(input.Columns())...)
	outputs := slices.Clone(project.Outputs)
	for i, o := range outputs {
		if o.Expr == nil {
			continue
		}
		outputs[i].Expr = plan.Rewrite(o.Expr, func(e plan.Expr) plan.Expr {
			if _, conditional := e.(*plan.Case); conditional {
				return e
			}
			call, ok := e.(*plan.Call)
			if !ok || !call.Server {
				return nil
			}
			for _, arg := range call.Args {
				arguments = append(arguments, plan.Computed("argument", arg))
			}
			result := &plan.Column{Name: call.Name, Type: call.Result}
			calls, results.Cols = append(calls, call), append(results.Cols, result)
			return plan.RefTo(result)
		})
	}
	if calls == nil {
		return &plan.Project{Input: input, Outputs: outputs}, nil
	}
	arguments = append(arguments, plan.Computed("present", plan.Constant(types.BoolValue(true))))
	rows, err := ex.All(ctx, &plan.Limit{Input: plan.Extend(input, arguments...), Count: plan.Constant(types.BigIntValue(maxEffectRows + 1))})
	if err != nil {
		return nil, err
	}
	if len(rows) > maxEffectRows {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "%s can be called for at most %d rows", calls[0].Name, maxEffectRows)
	}
	for _, row := range rows {
		values, args := slices.Clone(row[:len(input.Columns())]), row[len(input.Columns()):]
		for _, call := range calls {
			v, err := ex.session.Call(ctx, ex, call.Name, args[:len(call.Args)])
			if err != nil {
				return nil, err
			}
			values, args = append(values, v), args[len(call.Args):]
		}
		results.Add(values...)
	}
	return &plan.Project{Input: results.Node(), Outputs: outputs}, nil
}
