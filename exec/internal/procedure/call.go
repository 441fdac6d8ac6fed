package procedure

import (
	"cmp"
	"context"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Host returns the interpreter and the session of an execution, and whether its statement is a transaction of its own.
type Host func(*run.Execution) (_ *Interpreter, _ Session, mayCommit bool)

// Call binds CALL.
func (host Host) Call(ctx context.Context, r *resolve.Resolver, stmt *ast.CallProcedure) (*run.Plan, error) {
	call, err := r.Binder().Procedure(ctx, stmt.Call)
	if err != nil {
		return nil, err
	}
	args := &plan.Project{Input: plan.OneRow()}
	for _, arg := range call.Args {
		args.Outputs = append(args.Outputs, plan.Computed("argument", arg))
	}
	result := bind.Settled(call.Result.Type)
	var columns []*plan.Column
	for _, f := range result.Fields {
		columns = append(columns, &plan.Column{Name: f.Name, Type: f.Type})
	}
	var arguments []ast.Expr
	for i, p := range call.Params {
		if p.Output && call.Given[i] >= 0 {
			arguments = append(arguments, stmt.Call.Args[call.Given[i]].Value)
		} else if p.Output {
			arguments = append(arguments, nil)
		}
	}
	id := catalog.ID(call.ID)
	return &run.Plan{Columns: run.ColumnsOf(columns, nil), Run: func(ctx context.Context, ex *run.Execution) (run.Outcome, error) {
		in, s, mayCommit := host(ex)
		invocation := run.Invocation{Routine: ex.Txn.Catalog().Get(id), Result: result}
		if len(args.Outputs) > 0 {
			rows, err := ex.All(ctx, args)
			if err != nil {
				return run.Outcome{}, err
			}
			invocation.Args = rows[0]
		}
		f, err := in.invoke(ctx, s, ex, invocation, nestingOf(ex, mayCommit))
		if err != nil {
			return run.Outcome{}, err
		} else if columns == nil {
			return f.shownOr(run.Outcome{Tag: "CALL"}), nil
		}
		outcome := run.Outcome{Tag: "CALL", Rows: run.RowsOf(columns, [][]types.Value{f.result.Elems})}
		outputs := f.result
		if !invocation.Routine.Routine.IsSQL() { // which has no variables
			outputs = f.outputs()
		}
		for i, v := range outputs.Elems {
			if ref, ok := arguments[i].(*ast.ColumnRef); ok && ref.Variable == nil {
				err = cmp.Or(err, s.SetVariable(ctx, ex, ast.VariableName(ref.Name).Last(), v))
			} else {
				outcome.Outputs = append(outcome.Outputs, run.Output{Name: columns[i].Name, Argument: arguments[i], Value: v})
			}
		}
		return outcome, err
	}}, nil
}
