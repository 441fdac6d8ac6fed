package report

import (
	"context"
	"fmt"

	"deltad/exec/internal/run"
	"deltad/internal/sql/plan"
)

// ExplainColumns returns the columns of Explain.
func ExplainColumns() []*plan.Column { return textResult("QUERY PLAN").Cols }

// Explain shows the plan of a statement: the files that each scan reads, then what its engine says.
func Explain(ctx context.Context, ex *run.Execution, of *run.Plan, analyze bool) (*run.Result, error) {
	result, engine := run.NewResult(ExplainColumns()...), ex.Local()
	query, err := ex.Instantiate(of.Query)
	if err != nil {
		return nil, err
	}
	if !of.Local {
		engine = ex.EngineFor(query)
	}
	for _, source := range ex.Scans.Choose(ctx, query) {
		if !ex.Names.MayRead(source.Table.Ref) {
			result.AddText("Scan of " + source.Table.Name)
			continue
		}
		result.AddText(fmt.Sprintf("Scan of %s at version %d: %d of %d files",
			source.Table.Name, source.Snapshot.Version(), len(source.Files), source.Snapshot.NumFiles()))
	}
	lines, err := engine.Explain(ctx, query, analyze)
	if ex.Secrecy.Hidden && err == nil { // an engine's plan has the files' names, values and counts
		lines = []string{lines[0], "The rest takes SELECT on every table that the statement reads."}
	}
	for _, line := range lines {
		result.AddText(line)
	}
	return result, err
}
