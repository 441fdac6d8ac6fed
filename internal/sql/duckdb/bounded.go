package duckdb

import (
	"fmt"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Bounded returns a query with the same rows in the same order, which evaluates failure once they exceed limit bytes.
// The engine computes a running sum as the rows stream by, so it stops there.
func Bounded(query string, columns []types.Type, limit int64, failure string) string {
	values := make([]string, len(columns))
	for i := range values {
		values[i] = fmt.Sprintf("#%d", i+1)
	}
	return fmt.Sprintf("SELECT * FROM (%s) QUALIFY CASE WHEN sum(%s) OVER (ROWS UNBOUNDED PRECEDING) > %d THEN %s ELSE true END",
		query, rowSize(values, columns), limit, failure)
}

// RowSize returns the expression for about how many bytes a row of some columns takes.
func RowSize(cols []*plan.Column) plan.Expr {
	bigint := types.Of(types.BigInt)
	sizes := make([]plan.Expr, len(cols))
	for i, c := range cols {
		sizes[i] = &plan.Call{Name: "size", Args: plan.Refs(cols[i : i+1]), Result: bigint, DuckDB: rowSize([]string{"$1"}, []types.Type{c.Type})}
	}
	return &plan.Call{Name: "size", Args: sizes, Result: bigint, DuckDB: "CAST(list_sum([0, $*]) AS BIGINT)"}
}

func rowSize(values []string, columns []types.Type) string {
	const cellSize = 8
	sizes := []string{fmt.Sprintf("%d::BIGINT", cellSize*max(len(columns), 1))}
	for i, t := range columns {
		switch t.Kind {
		case types.Binary:
			sizes = append(sizes, "coalesce(octet_length("+values[i]+"), 0)")
		case types.Text, types.Varchar, types.Char, types.Citext, types.JSONPath, types.TSVector, types.JSON, types.JSONB, types.Variant, types.Array, types.Map, types.Struct:
			sizes = append(sizes, "coalesce(strlen("+values[i]+"::VARCHAR), 0)")
		default:
		}
	}
	return byHalves(sizes, " + ")
}
