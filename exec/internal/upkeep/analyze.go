package upkeep

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
)

// Analyze runs ANALYZE, which only checks its tables: every write keeps its statistics up to date.
func Analyze(ctx context.Context, st *run.Statement, stmt *ast.Analyze) error {
	for _, name := range stmt.Tables {
		if _, err := st.Table(ctx, name); err != nil {
			return err
		}
	}
	st.Notice("ANALYZE has nothing to do: the statistics of a Delta table are written with its files")
	return nil
}

// Cache runs the statements that manage Spark's caches, which only check their names.
func Cache(ctx context.Context, st *run.Statement, stmt *ast.Cache) error {
	if stmt.Of != nil {
		if _, err := st.Binder().Query(ctx, stmt.Of); err != nil {
			return err
		}
	}
	st.Notice("%s has nothing to do: files are cached as they are read, and each statement looks for new commits", stmt.Tag)
	return nil
}
