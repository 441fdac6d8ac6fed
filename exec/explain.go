package exec

import (
	"cmp"
	"context"
	"time"

	"deltad/exec/internal/report"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

func (c *conn) explain(ctx context.Context, ex *run.Execution, stmt *ast.Explain) (*run.Result, error) {
	start, purpose := time.Now(), run.ToExplain
	if stmt.Analyze {
		purpose = run.ToRun
	}
	p, err := c.prepare(ctx, ex, &statement{Parsed: parser.Parsed{Statement: stmt.Statement}}, purpose)
	if err != nil {
		return nil, err
	}
	shown, d := *p.Plan, p.of
	// A utility statement stands for its query, unless it is to fill a table with it.
	if shown.Target = cmp.Or(shown.Target, d.target); d.inner != nil && (d.target == nil || !stmt.Analyze) {
		if p, err = c.prepare(ctx, p.ex, &statement{Parsed: parser.Parsed{Statement: d.inner}}, purpose); err != nil {
			return nil, err
		}
		if shown.Query = p.Query; d.target == nil {
			shown = *p.Plan
		}
	}
	if p.HasParts && (!stmt.Analyze || d.inner != nil) {
		return nil, sqlerr.Unsupported("this EXPLAIN of a data-modifying statement in WITH").
			WithHint("EXPLAIN ANALYZE shows the steps of a SELECT, INSERT, UPDATE, DELETE or MERGE, and runs it.")
	}
	if shown.Query == nil && shown.Target == nil {
		return nil, sqlerr.Unsupported("EXPLAIN of a statement that runs no query")
	}
	return report.Explain(ctx, p.ex, &shown, stmt.ExplainOptions, start)
}
