package load

import (
	"context"
	"os"
	"slices"

	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/objectstore"
)

// fetch returns local copies of the files, which last as long as the statement.
func (s *source) fetch(ctx context.Context) ([]string, error) {
	// Unlike a table's files these may be replaced, so only their versions tell whether a copy is still good.
	files := s.files[len(s.fetched):]
	objects := make([]objectstore.Object, len(files))
	if err := txn.Each(ctx, len(files), func(ctx context.Context, i int) (err error) {
		objects[i], err = s.st.Txn.Manager().Store.Stat(ctx, files[i].location)
		return err
	}); err != nil {
		return nil, err
	}
	paths, err := s.st.Fetch(ctx, objects)
	if err != nil {
		return nil, err
	}
	s.fetched = append(s.fetched, paths...)
	return s.fetched, nil
}

func (s *source) parquetColumns(ctx context.Context) ([]types.Field, error) {
	paths, err := s.fetch(ctx)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	conn, err := s.st.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if s.inParquet, err = conn.Columns(ctx, duckdb.ParquetColumns(paths)); err != nil {
		return nil, err
	}
	rows, err := s.st.QuerySQL(ctx, duckdb.ParquetInstants(paths), types.Of(types.Text))
	if err != nil {
		return nil, err
	}
	instants, err := rows.All(ctx)
	for _, name := range instants {
		if i := indexOf(s.inParquet, name[0].Text); i >= 0 && s.inParquet[i].Type.Kind == types.Timestamp {
			s.inParquet[i].Type.Kind = types.TimestampTZ
		}
	}
	return slices.Clone(s.inParquet), err
}

// parquetRows scans the files as those of a table are scanned, and casts the columns that are wanted in another type.
func (s *source) parquetRows(ctx context.Context, cols []*plan.Column) (plan.Node, error) {
	paths, err := s.fetch(ctx)
	if err != nil {
		return nil, err
	}
	scan := &plan.Scan{}
	project := &plan.Project{Input: scan}
	var constant []*plan.Column
	for _, c := range cols {
		field := plan.ScanField{Column: new(*c), Name: c.Name, Stored: c.Type}
		if i := indexOf(s.inParquet, c.Name); i >= 0 && c != s.fileNumber {
			field.Name, field.Stored, field.Column.Type = s.inParquet[i].Name, s.inParquet[i].Type, s.inParquet[i].Type
		} else {
			field.Partition, constant = true, append(constant, c)
		}
		value, err := s.st.Binder().Cast(&plan.Ref{Column: field.Column}, c.Type)
		if err != nil {
			return nil, err
		}
		scan.Fields, project.Outputs = append(scan.Fields, field), append(project.Outputs, plan.Output{Column: c, Expr: value})
	}
	for i, f := range s.files {
		info, err := os.Stat(paths[i])
		if err != nil {
			return nil, err
		}
		values, err := s.fromFolders(f, constant)
		if err != nil {
			return nil, err
		}
		scan.Files = append(scan.Files, plan.ScanFile{ID: int64(i), Path: paths[i], Rows: table.GuessRows(info.Size()), Partition: values})
	}
	return project, nil
}
