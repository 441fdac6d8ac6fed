package load

import (
	"context"

	"deltad/exec/internal/export"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
)

// CopyTo runs COPY TO and INSERT OVERWRITE DIRECTORY.
func CopyTo(ctx context.Context, ex *run.Execution, stmt *ast.CopyTo) (outcome run.Outcome, err error) {
	query := stmt.Query
	if query == nil {
		if query, err = wholeTable(ctx, ex, stmt); err != nil {
			return outcome, err
		}
	}
	node, err := ex.BindQuery(ctx, run.ToRun, query)
	if err != nil {
		return outcome, err
	}
	return export.Rows(ctx, ex, node, stmt)
}

func wholeTable(ctx context.Context, ex *run.Execution, stmt *ast.CopyTo) (*ast.Query, error) {
	tb, err := ex.Table(ctx, stmt.Table, 0) // the query takes the rights
	if err != nil {
		return nil, err
	}
	columns := table.Columns(tb.Snapshot().Metadata())
	if len(columns) == 0 && stmt.Columns == nil { // it has no rows either, and a result needs a column
		return &ast.Query{Body: &ast.Select{Items: []ast.SelectItem{{Expr: &ast.Literal{}}}, Where: &ast.Literal{}}}, nil
	}
	positions, err := copiedColumns(columns, stmt.Table.Last().Name, stmt.Columns)
	if err != nil {
		return nil, err
	}
	body := &ast.Select{From: &ast.TableName{Name: stmt.Table}}
	for _, i := range positions {
		body.Items = append(body.Items, ast.SelectItem{Expr: &ast.ColumnRef{Name: ast.Name{{Name: columns[i].Name, Raw: columns[i].Name, Quoted: true}}}})
	}
	return &ast.Query{Body: body}, nil
}
