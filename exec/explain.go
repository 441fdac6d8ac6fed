package exec

import (
	"context"

	"deltad/exec/internal/report"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

func (c *conn) explain(ctx context.Context, ex *run.Execution, stmt *ast.Explain) (*run.Result, error) {
	inner := stmt.Statement
	if d := c.descriptorOf(inner); d.inner != nil && d.class == reads {
		inner = d.inner
	}
	p, err := c.prepare(ctx, ex, &statement{Parsed: parser.Parsed{Statement: inner}}, run.ToExplain)
	switch {
	case err != nil:
		return nil, err
	case p.Query == nil:
		return nil, sqlerr.Unsupported("EXPLAIN of a statement that runs no query")
	case stmt.Analyze && p.of.kind != kindQuery:
		return nil, sqlerr.Unsupported("EXPLAIN ANALYZE of a statement that writes")
	}
	return report.Explain(ctx, p.ex, p.Plan, stmt.Analyze)
}
