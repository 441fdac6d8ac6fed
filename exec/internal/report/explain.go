package report

import (
	"context"
	"fmt"
	"strings"

	"deltad/exec/internal/run"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Explain prepares EXPLAIN of a plan: the files that each scan reads, then the engine's own plan.
func Explain(st *run.Statement, n plan.Node, analyze bool) *run.Prepared {
	result := textResult("QUERY PLAN")
	return &run.Prepared{Columns: result.Cols, Run: func(ctx context.Context) (run.Outcome, error) {
		for _, source := range st.Sources(ctx, n) {
			result.AddText(fmt.Sprintf("Scan of %s at version %d: %d of %d files",
				source.Table.Name, source.Snapshot.Version(), len(source.Files), source.Snapshot.NumFiles()))
		}
		sql, err := st.Print(ctx, n)
		if err != nil {
			return run.Outcome{}, err
		}
		if !analyze {
			st.SkipQueue()
		}
		rows, err := st.QuerySQL(ctx, duckdb.Explain(sql, analyze), types.Of(types.Text), types.Of(types.Text))
		if err != nil {
			return run.Outcome{}, err
		}
		plans, err := rows.All(ctx)
		for _, row := range plans {
			for line := range strings.Lines(row[1].Text) {
				result.AddText(strings.TrimRight(line, " \n"))
			}
		}
		return run.Outcome{Tag: "EXPLAIN", Rows: result.Node()}, err
	}}
}
