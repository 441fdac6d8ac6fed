package upkeep

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
)

// Analyze runs ANALYZE, which only checks its tables: every write keeps its statistics up to date.
func Analyze(ctx context.Context, ex *run.Execution, stmt *ast.Analyze) error {
	for _, name := range stmt.Tables {
		if _, err := ex.Outline(ctx, name); err != nil {
			return err
		}
	}
	ex.Notice("ANALYZE has nothing to do: the statistics of a Delta table are written with its files")
	return nil
}

// Cache runs the statements that manage Spark's caches, which only check their names.
func Cache(ctx context.Context, ex *run.Execution, stmt *ast.Cache) error {
	if stmt.Of != nil {
		if _, err := ex.BindQuery(ctx, run.ToDescribe, stmt.Of); err != nil {
			return err
		}
	}
	ex.Notice("%s has nothing to do: files are cached as they are read, and each statement looks for new commits", stmt.Tag)
	return nil
}
