package exec

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Registration describes an external table. All but Path and Location may be empty.
type Registration struct {
	Path              []string
	Location, Comment string
	Columns           []DeclaredColumn
	PartitionBy       []string
	Properties        map[string]string
}

// DeclaredColumn is a column whose Type is in Spark's words.
type DeclaredColumn struct {
	Name, Type, Comment string
	NotNull             bool
}

// Register gives a name to the Delta table in a folder, or makes one in an empty folder.
func (d *Directory) Register(ctx context.Context, r Registration) error {
	whole, err := r.statement()
	if err != nil {
		return err
	}
	if _, err := d.Get(ctx, r.Path[:2]); err != nil {
		return err
	}
	// SQL wants the columns just as they were declared, but another engine knows only how they are stored.
	err = d.run(ctx, "CREATE TABLE", r.Path, &ast.CreateTable{Name: whole.Name, Location: whole.Location})
	if sqlerr.Is(err, sqlerr.InvalidTableDefinition) && len(r.Columns) > 0 {
		err = d.run(ctx, "CREATE TABLE", r.Path, whole)
	} else if err == nil {
		err = d.amend(ctx, whole)
	}
	if err != nil {
		d.c.Fail(ctx)
		return classify(ctx, err)
	}
	return d.c.Sync(ctx)
}

func (r Registration) statement() (*ast.CreateTable, error) {
	s := &ast.CreateTable{Name: resolve.NameFrom(r.Path...), Location: &r.Location, PartitionBy: resolve.NameFrom(r.PartitionBy...), Comment: optional(r.Comment)}
	for _, c := range r.Columns {
		t, err := parser.ParseType(c.Type, ast.Spark)
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "column %q has the unknown type %q", c.Name, c.Type)
		}
		s.Columns = append(s.Columns, ast.ColumnDef{Name: ast.Ident{Name: c.Name, Raw: c.Name, Quoted: true}, Type: t, NotNull: c.NotNull, Comment: optional(c.Comment)})
	}
	for _, key := range slices.Sorted(maps.Keys(r.Properties)) {
		s.Properties = append(s.Properties, ast.Option{Key: key, Value: r.Properties[key]})
	}
	return s, nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// amend checks a table that has just got its name against what was said of it, and gives it the comment and the properties.
func (d *Directory) amend(ctx context.Context, said *ast.CreateTable) error {
	ex := d.c.newExecution(ctx, bind.Params{})
	defer ex.Close(ctx)
	tb, err := ex.Table(ctx, said.Name, catalog.Owns)
	if err != nil {
		return err
	}
	s := tb.Snapshot()
	if err := checkShape(said, s.Metadata()); err != nil {
		return err
	}
	has := s.Properties()
	added := slices.DeleteFunc(said.Properties, func(p ast.Option) bool { return has[p.Key] == p.Value })
	if i := slices.IndexFunc(added, func(p ast.Option) bool { return strings.HasPrefix(strings.ToLower(p.Key), "delta.") }); i >= 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "the Delta table at %s has another value for %s", tb.Location, added[i].Key)
	}
	if len(added) > 0 {
		err = d.run(ctx, "ALTER TABLE", said.Name.Parts(), &ast.AlterTable{Table: said.Name, Actions: []ast.AlterAction{&ast.SetProperties{Properties: added}}})
	}
	if err == nil && said.Comment != nil && *said.Comment != s.Metadata().Description {
		err = d.run(ctx, "COMMENT ON TABLE", said.Name.Parts(), &ast.Comment{Kind: ast.TableObject, Name: said.Name, Text: *said.Comment})
	}
	return err
}

func checkShape(said *ast.CreateTable, m *deltalog.Metadata) error {
	stored := func(f deltalog.Field) types.Type { return table.StoredType(f, deltalog.MappingNone) }
	if len(said.Columns) > 0 && len(said.Columns) != len(m.Schema.Fields) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "the Delta table at %s has %d columns, not %d", *said.Location, len(m.Schema.Fields), len(said.Columns))
	}
	for _, c := range said.Columns {
		declared, err := table.NewField(c.Name.Name, c.Type)
		if f := m.Schema.Find(c.Name.Name); err != nil || f == nil || !strings.EqualFold(stored(*f).Spark(), stored(declared).Spark()) {
			return cmp.Or[error](err, sqlerr.New(sqlerr.InvalidTableDefinition, "the Delta table at %s has no column %q of type %s", *said.Location, c.Name.Name, c.Type.Spark()))
		}
	}
	if len(said.PartitionBy) > 0 && !slices.EqualFunc(ast.Name(said.PartitionBy).Parts(), m.PartitionColumns, strings.EqualFold) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "the Delta table at %s has other partition columns", *said.Location)
	}
	return nil
}

// Unregister drops an external table, whose files stay.
func (d *Directory) Unregister(ctx context.Context, path []string) error {
	err := d.read(ctx, func(ex *run.Execution) error {
		_, err := find(ex, path)
		return err
	})
	if err == nil {
		err = d.run(ctx, "DROP TABLE", path, &ast.Drop{Kind: ast.TableObject, Names: []ast.Name{resolve.NameFrom(path...)}, External: true})
	}
	if err != nil {
		return err
	}
	return d.c.Sync(ctx)
}

// run executes a statement in the session's transaction. The verb and the path stand for its text in the log.
func (d *Directory) run(ctx context.Context, verb string, path []string, stmt ast.Statement) error {
	_, err := d.c.Execute(ctx, &statement{Parsed: parser.Parsed{Statement: stmt, Text: verb + " " + table.QuoteNames(path, ".")}}, nil, false, nil)
	return err
}
