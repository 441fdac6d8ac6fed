package load

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/parquetfile"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// parquetGroup is the files that have one schema. Each group is read as its own types, and converted from them.
type parquetGroup struct {
	files  []parquetFile
	fields []plan.ScanField
}

func footerError(location string, err error) error {
	switch {
	case errors.Is(err, parquetfile.ErrNotParquet):
		return sqlerr.New(sqlerr.BadCopyFileFormat, "file %s is not Parquet, or is incomplete: %v", location, err)
	case sqlerr.Is(err, sqlerr.FeatureNotSupported):
		return sqlerr.New(sqlerr.FeatureNotSupported, "%v (file %s)", err, location)
	}
	return parquetfile.Damage(location, err)
}

func (s *source) parquetColumns(ctx context.Context) (fields []types.Field, _ error) {
	files, err := s.openParquet(ctx)
	if err != nil {
		return nil, err
	}
	bySchema := map[*parquetfile.Node]*parquetGroup{}
	for _, f := range files {
		if bySchema[f.Schema] == nil {
			bySchema[f.Schema] = &parquetGroup{}
			s.groups = append(s.groups, bySchema[f.Schema])
		}
		bySchema[f.Schema].files = append(bySchema[f.Schema].files, f)
	}
	for _, g := range s.groups {
		if err := s.withCopy(ctx, g.files[0], func(first parquetFile) error { return g.describe(ctx, s.ex, first) }); err != nil {
			return nil, err
		}
		fields = mergeFields(fields, g.columns(), commonType)
	}
	return withoutVoid(fields), nil
}

// describe asks the engine for the columns, since it knows the old forms of lists, and corrects them by the footer.
func (g *parquetGroup) describe(ctx context.Context, ex *run.Execution, first parquetFile) error {
	if len(first.Schema.Children) == 0 { // pandas writes an empty frame so, and the engine refuses it
		g.files = nil
		return nil
	}
	conn, err := ex.Conn(ctx)
	if err != nil {
		return err
	}
	found, err := conn.Columns(ctx, duckdb.ParquetColumns(first.path))
	if err != nil {
		return err
	}
	for i, node := range first.Schema.Children[:min(len(found), len(first.Schema.Children))] {
		field := plan.ScanField{Name: found[i].Name, Column: &plan.Column{Name: found[i].Name}}
		field.Stored, field.Column.Type = typesOf(found[i].Type, node)
		for _, f := range g.files {
			obstacle := f.Obstacle(node)
			if found[i].Type.Holds(func(t types.Type) bool { return t.Kind == types.Unknown }) {
				obstacle = cmp.Or(obstacle, "the Parquet type")
			}
			if obstacle != "" {
				field.Column.Type, field.Unreadable = types.Of(types.Void), table.Unreadable(obstacle, field.Name, f.location)
				break
			}
		}
		g.fields = append(g.fields, field)
	}
	return nil
}

// typesOf returns the type in which a column is read, and that of its values. The engine takes INT96 for a wall clock,
// and a variant for a struct.
func typesOf(found types.Type, column *parquetfile.Node) (stored, declared types.Type) {
	all := column.Leaves()
	rest := all
	stored = mapLeaves(found, nil, func(t types.Type) types.Type {
		if len(rest) > 0 && t.Kind == types.Timestamp && rest[0].Kind() == types.TimestampTZ {
			t.Kind = types.TimestampTZ
		}
		rest = rest[min(1, len(rest)):]
		return t
	})
	rest = all
	isVariant := func(t types.Type) bool {
		return len(t.Fields) == 2 && t.Fields[0].Type.Kind == types.Binary && len(rest) >= 2 && rest[0].Parent().IsVariant()
	}
	return stored, mapLeaves(stored, isVariant, func(t types.Type) types.Type {
		if rest = rest[min(max(1, len(t.Fields)), len(rest)):]; t.Kind == types.Struct {
			return types.Of(types.Variant)
		}
		return t
	})
}

func (g *parquetGroup) columns() []types.Field {
	fields := make([]types.Field, len(g.fields))
	for i, f := range g.fields {
		fields[i] = types.Field{Name: f.Name, Type: f.Column.Type}
	}
	return fields
}

func (s *source) parquetRows(ctx context.Context, cols []*plan.Column) (plan.Node, error) {
	var parts []plan.Node
	for _, g := range s.groups {
		rows, err := s.groupRows(g, cols)
		if err != nil {
			return nil, err
		}
		parts = append(parts, rows)
	}
	if parts == nil {
		return s.noRows(ctx, cols)
	}
	all := &plan.Project{Input: unionOf(parts)}
	for i, c := range append(slices.Clip(cols), s.place.Position) {
		all.Outputs = append(all.Outputs, plan.Output{Column: c, Expr: plan.RefTo(all.Input.Columns()[i])})
	}
	if s.bad.mayRescue {
		return all, s.finishRescue(ctx, all, cols)
	}
	return all, nil
}

// unionOf keeps the plan shallow, however many parts there are.
func unionOf(parts []plan.Node) plan.Node {
	if len(parts) == 1 {
		return parts[0]
	}
	return plan.UnionAll(unionOf(parts[:len(parts)/2]), unionOf(parts[len(parts)/2:]))
}

// groupRows scans the files as those of a table are scanned. A column that cannot be read fails only a plan that uses it.
func (s *source) groupRows(g *parquetGroup, cols []*plan.Column) (plan.Node, error) {
	scan := &plan.Scan{Stream: g.stream(s.ex.Txn.Manager().Store)}
	table.WithPlaces(scan)
	position := &plan.Call{Name: "+", Args: []plan.Expr{plan.RefTo(scan.File), plan.RefTo(scan.Row)}, Result: scan.Row.Type, DuckDB: "($1 + $2 + 1)"}
	at := *s.place
	at.Words = plan.Rewrite(at.Words, func(e plan.Expr) plan.Expr {
		if _, ok := e.(*plan.Ref); ok {
			return position
		}
		return nil
	})
	project, inFiles := &plan.Project{Input: scan}, g.columns()
	var constant []*plan.Column
	lost := map[*plan.Column][]plan.Expr{}
	for _, c := range cols {
		if s.bad.isColumn(c.Name) {
			project.Outputs = append(project.Outputs, plan.Output{})
			continue
		}
		converter := s.converter(c.Name, &at)
		if s.bad.rescued != "" {
			converter.lost = new([]plan.Expr)
		}
		field := plan.ScanField{Column: new(*c), Name: c.Name, Stored: c.Type}
		value := plan.RefTo(field.Column)
		if i := indexOf(inFiles, c.Name); i < 0 {
			field.Partition, constant = true, append(constant, c)
		} else if field.Unreadable = g.fields[i].Unreadable; field.Unreadable == nil {
			if converted, err := converter.stored(plan.RefTo(g.fields[i].Column), c.Type); err != nil {
				field.Unreadable = place{source: g.files[0].at(0).source, column: c.Name}.blame(err)
			} else if field, value = g.fields[i], converted; converter.lost != nil {
				lost[field.Column] = *converter.lost
			}
		}
		scan.Fields, project.Outputs = append(scan.Fields, field), append(project.Outputs, plan.Computed(c.Name, value))
	}
	if i := badColumnIn(cols, s.bad.rescued); i >= 0 {
		members, err := s.rescuedMembers(g, scan, cols, lost)
		if err != nil {
			return nil, err
		}
		project.Outputs[i] = plan.Computed(s.bad.rescued, members)
	}
	project.Outputs = append(project.Outputs, plan.Computed("position", position))
	for _, f := range g.files {
		values, _, err := s.fromFolders(f.file, constant)
		if err != nil {
			return nil, err
		}
		scan.Files = append(scan.Files, plan.ScanFile{ID: f.start, Path: f.path, Calendar: f.Calendar, Rows: table.GuessRows(f.object.Size), Partition: values})
	}
	return project, nil
}
