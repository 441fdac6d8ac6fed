package report

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/exec/internal/explain"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// ExplainColumns returns the columns of Explain.
func ExplainColumns(options ast.ExplainOptions) []*plan.Column {
	if options.JSON {
		return []*plan.Column{run.Col("QUERY PLAN", types.JSON)}
	}
	return textResult("QUERY PLAN").Cols
}

// Explain shows the plan of a statement whose preparation began at start. With ANALYZE it runs the statement, which must
// be ready for that.
func Explain(ctx context.Context, ex *run.Execution, of *run.Plan, options ast.ExplainOptions, start time.Time) (_ *run.Result, err error) {
	var shown explain.Plan
	if options.Analyze {
		shown.Planning = time.Since(start)
		shown.Root, err = analyze(ctx, ex, of)
		shown.Execution = time.Since(start) - shown.Planning
	} else {
		shown.Root, err = estimate(ctx, ex, of)
		shown.Planning = time.Since(start)
	}
	if err != nil {
		return nil, err
	}
	if ex.Secrecy.Hidden || of.Target != nil && of.Target.Ref != nil && !ex.Names.MayRead(*of.Target.Ref) {
		shown.Root = concealed(ex, of, shown.Root.Engine)
	}
	result := run.NewResult(ExplainColumns(options)...)
	if options.JSON {
		document, err := shown.JSON(options)
		return result.AddText(document), err
	}
	for _, line := range shown.Text(options) {
		result.AddText(line)
	}
	return result, nil
}

func estimate(ctx context.Context, ex *run.Execution, of *run.Plan) (*explain.Node, error) {
	root, err := ex.Explain(ctx, of)
	if err != nil || of.Target == nil {
		return root, err
	}
	if root.Engine == explain.Go { // the source is, but the table's rules and files are still to come
		if root.Engine = explain.DuckDB; of.Buffers {
			root.Engine = explain.GoIfPossible
		}
	}
	return top(ex, of, root), nil
}

// top returns the node of the statement itself, over the plans that it runs.
func top(ex *run.Execution, of *run.Plan, plans ...*explain.Node) *explain.Node {
	n := explain.Over(explain.Result, plans...)
	for _, c := range of.Columns {
		n.Estimate.Width += explain.Width([]*plan.Column{{Type: c.Type}})
	}
	if t := of.Target; t != nil {
		if n.Kind, n.Operation, n.Relation = explain.ModifyTable, t.Operation, t.Name; t.Ref != nil {
			n.Relation = ex.RelationName(*t.Ref)
		}
		if of.Columns == nil {
			n.Estimate.Rows = 0
		}
	}
	return n
}

func analyze(ctx context.Context, ex *run.Execution, of *run.Plan) (*explain.Node, error) {
	var actual explain.Actual
	start := time.Now()
	steps, count, err := ex.Profile(func() error {
		outcome, err := ex.Run(ctx, of)
		if err != nil {
			return err
		}
		if of.Target == nil {
			actual.Rows, err = discard(ctx, ex, outcome.Rows)
			return err
		}
		// A tag ends in the number of rows, unless there were none to write.
		if actual.Written, _ = strconv.ParseInt(outcome.Tag[strings.LastIndexByte(outcome.Tag, ' ')+1:], 10, 64); of.Columns != nil {
			actual.Rows = actual.Written
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(steps) > 0 && count == len(steps) { // nothing reads the last
		steps[count-1].Subplan = ""
	}
	if count == 1 && of.Target == nil {
		return steps[0], nil
	}
	root := top(ex, of, steps...)
	if root.Actual, actual.Time = &actual, time.Since(start); count > len(steps) {
		root.Details = append(root.Details, explain.Detail{Name: "Steps Not Shown", Items: []string{strconv.Itoa(count - len(steps))}, Separator: " "})
	}
	return root, nil
}

// discard computes the rows of a query as for a client, and counts them.
func discard(ctx context.Context, ex *run.Execution, query plan.Node) (rows int64, _ error) {
	next, err := ex.EngineFor(query).Stream(ctx, query)
	if err != nil {
		return 0, err
	}
	for {
		batch, err := next(ctx)
		if batch == nil || err != nil {
			return rows, err
		}
		rows += int64(batch.Len() - batch.Start())
	}
}

// concealed returns all that a user may know who may not read every table: plans have values, and counts of rows and files.
func concealed(ex *run.Execution, of *run.Plan, engine string) *explain.Node {
	n := top(ex, of)
	if n.Engine = engine; engine == explain.Go && ex.Secrecy.Hidden { // which of the two depends on the number of hidden rows
		n.Engine = explain.DuckDB
	}
	for _, name := range slices.Compact(slices.Sorted(ex.Scans.TableNames())) {
		n.Scans = append(n.Scans, explain.Scan{Table: name})
	}
	n.Details = []explain.Detail{{Name: "Note", Items: []string{"The rest takes SELECT on all the rows of every table that the statement reaches."}, Separator: " "}}
	return n
}
