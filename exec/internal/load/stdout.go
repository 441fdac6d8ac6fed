package load

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/copyformat"
	"deltad/internal/sql/ast"
)

// CopyTo prepares COPY TO STDOUT as a query, whose rows the server sends in the format of COPY.
func CopyTo(ctx context.Context, st *run.Statement, stmt *ast.CopyTo,
	prepareQuery func(context.Context, *run.Statement, *ast.Query) (*run.Prepared, error),
) (_ *run.Prepared, err error) {
	query := stmt.Query
	if query == nil {
		if query, err = wholeTable(ctx, st, stmt); err != nil {
			return nil, err
		}
	}
	inner, err := prepareQuery(ctx, st, query)
	if err != nil {
		return nil, err
	}
	format, err := copyformat.New(stmt.Options, namesOf(inner.Columns), false)
	if err != nil {
		return nil, err
	}
	return &run.Prepared{Run: func(ctx context.Context) (run.Outcome, error) {
		outcome, err := inner.Run(ctx)
		outcome.Tag, outcome.Copy = "COPY", format
		return outcome, err
	}}, nil
}

func wholeTable(ctx context.Context, st *run.Statement, stmt *ast.CopyTo) (*ast.Query, error) {
	tb, err := st.Table(ctx, stmt.Table)
	if err != nil {
		return nil, err
	}
	columns := table.Columns(tb.Snapshot().Metadata())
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
