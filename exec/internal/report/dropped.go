package report

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// Dropped is SHOW TABLES DROPPED. It has Databricks' columns, and then the time of expiry.
func Dropped(_ context.Context, ex *run.Execution, stmt *ast.ShowDropped) (*run.Result, error) {
	schema, err := ex.Names.FindHolder(stmt.In)
	if err != nil {
		return nil, err
	}
	result := textResult("catalogName", "schemaName", "tableName", "tableId", "tableType")
	result.Cols = append(result.Cols, run.Col("deletedAt", types.TimestampTZ), run.Col("createdAt", types.TimestampTZ), run.Col("updatedAt", types.TimestampTZ),
		run.Col("createdBy", types.Text), run.Col("owner", types.Text), run.Col("comment", types.Text), run.Col("expiresAt", types.TimestampTZ))
	state := ex.Txn.Catalog()
	for _, d := range state.AllDropped() {
		if d.IsPart() || ex.Names.HomeOf(d) != schema || !ex.Names.MayUndrop(d) || stmt.Limit != nil && int64(len(result.Rows)) == *stmt.Limit {
			continue
		}
		o := &d.Object
		result.Add(types.TextValue(state.Get(schema.Parent).Name), types.TextValue(schema.Name), types.TextValue(o.Name), types.TextValue(o.UUID()),
			types.TextValue(map[bool]string{true: "MANAGED", false: "EXTERNAL"}[o.Table.Managed]), run.Instant(d.At), run.Instant(o.Created), run.Instant(d.At),
			types.Value{}, run.OptionalText(o.Owner), run.OptionalText(o.Comment), run.Instant(d.Until))
	}
	return result, nil
}
