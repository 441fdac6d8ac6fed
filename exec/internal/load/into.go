package load

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/datafile"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// copyInto is a COPY INTO.
type copyInto struct {
	*source
	stmt   *ast.CopyInto
	target *write.Target
	force  bool
}

// CopyIntoColumns returns the columns of CopyInto.
func CopyIntoColumns() []*plan.Column {
	return []*plan.Column{
		run.Col("num_affected_rows", types.BigInt), run.Col("num_inserted_rows", types.BigInt), run.Col("num_skipped_corrupt_files", types.BigInt),
	}
}

// CopyInto runs COPY INTO.
func CopyInto(ctx context.Context, ex *run.Execution, stmt *ast.CopyInto) (run.Outcome, error) {
	c, err := newCopyInto(ex, stmt)
	if err != nil {
		return run.Outcome{}, err
	}
	var count int64
	err = ex.Progress.During("loading files", func() (err error) {
		count, err = c.run(ctx)
		return err
	})
	result := run.NewResult(CopyIntoColumns()...).Add(types.BigIntValue(count), types.BigIntValue(count), types.BigIntValue(c.bad.files))
	return run.Outcome{Tag: "COPY " + strconv.FormatInt(count, 10), Rows: result.Node()}, err
}

func newCopyInto(ex *run.Execution, stmt *ast.CopyInto) (*copyInto, error) {
	if err := ex.Names.NeedAdmin(resolve.NameLocation); err != nil {
		return nil, err
	}
	s, err := newSource(ex, stmt.Format)
	if err != nil {
		return nil, err
	}
	s.loads = true
	c := &copyInto{source: s, stmt: stmt}
	for _, o := range stmt.FormatOptions {
		if err := s.set(o); err != nil {
			return nil, err
		}
	}
	for _, o := range stmt.CopyOptions {
		switch strings.ToLower(o.Key) {
		case "force":
			c.force, err = datafile.Bool(o.Key, o.Value)
		case "mergeschema":
			c.mergeSchema, err = datafile.Bool(o.Key, o.Value)
		default:
			err = sqlerr.New(sqlerr.InvalidParameterValue, "COPY_OPTIONS takes force and mergeSchema, not %q", o.Key).At(o.Position())
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *copyInto) run(ctx context.Context) (_ int64, err error) {
	// With the lock, the second of two loads sees what the first has recorded.
	if c.target, err = write.Open(ctx, c.ex, c.stmt.Table, catalog.MayInsert); err != nil {
		return 0, err
	}
	if err := cmp.Or(c.ex.Names.CheckChangeable(c.target.Table.ID), c.ex.Names.CheckLoad(c.target.Table.Ref, "COPY INTO")); err != nil {
		return 0, err
	}
	if err := c.expectColumns(); err != nil {
		return 0, err
	}
	if err := c.settleBadData(ctx); err != nil {
		return 0, err
	}
	if err := c.chooseFiles(ctx); err != nil {
		return 0, err
	}
	fields, err := c.columns(ctx)
	if err != nil || len(fields) == 0 && !c.bad.sawBroken {
		return 0, err
	}
	if len(fields) == 0 { // the rows are all broken, and must still be counted
		fields = c.someColumns()
	}
	fields = c.withBadColumns(c.taken(fields))
	input, at, err := c.input(ctx, fields)
	if err != nil {
		return 0, err
	}
	if input, err = c.align(ctx, input, at); err != nil {
		return 0, err
	}
	if err := c.target.FindTriggers(ctx, ast.OnInsert); err != nil {
		return 0, err
	}
	pipeline, err := bindByName(ctx, &c.target.Definition, input, at)
	if err != nil {
		return 0, err
	}
	locations := make([]string, len(c.files))
	for i, f := range c.files {
		locations[i] = f.location
	}
	change := txn.Change{Operation: "COPY INTO", Parameters: deltalog.TextMap{}, Actions: c.target.RecordLoads(locations)}
	if c.bad.files > 0 {
		change.Metrics = txn.Metrics{"numSkippedCorruptFiles": c.bad.files}
	}
	return appendRows(ctx, c.ex, c.target, pipeline, at, change)
}

// someColumns stands in for those of files that have none.
func (c *copyInto) someColumns() (fields []types.Field) {
	for _, f := range c.known {
		if c.stmt.Query != nil || slices.Contains(c.positional, f.Name) {
			fields = append(fields, types.Field{Name: f.Name, Type: types.Of(types.Text)})
		}
	}
	return fields
}

// taken leaves out the columns that the table lacks, if their values are rescued.
func (c *copyInto) taken(fields []types.Field) []types.Field {
	if c.bad.rescued == "" || c.mergeSchema || c.stmt.Query != nil {
		return fields
	}
	return slices.DeleteFunc(fields, func(f types.Field) bool { return indexOf(c.known, f.Name) < 0 })
}

func (c *copyInto) chooseFiles(ctx context.Context) error {
	files, err := c.listed(ctx)
	if err != nil {
		return err
	}
	c.choose(files)
	// An empty file may still be being written, so it must not be recorded as loaded.
	c.files = slices.DeleteFunc(c.files, func(f file) bool { return f.object.Size == 0 })
	seen, skipped := map[string]bool{}, 0
	c.files = slices.DeleteFunc(c.files, func(f file) bool {
		skip := seen[f.location] || !c.force && c.target.HasLoaded(f.location)
		if seen[f.location] = true; skip {
			skipped++
		}
		return skip
	})
	if skipped > 0 {
		c.ex.Notice("files that were loaded before are skipped: %d. COPY_OPTIONS ('force' = 'true') loads them again", skipped)
	} else if len(c.files) == 0 {
		c.ex.Notice("no files to load were found at %s", c.stmt.Location)
	}
	return nil
}

func (c *copyInto) listed(ctx context.Context) (files []file, err error) {
	for _, name := range c.stmt.Files {
		location, err := c.ex.Names.ResolveFiles(objectstore.Join(c.stmt.Location, name))
		if err != nil {
			return nil, err
		}
		object, _, err := exists(ctx, c.ex, location)
		if err != nil {
			return nil, err
		} else if object == nil {
			return nil, sqlerr.New(sqlerr.UndefinedFile, "file %s does not exist", location)
		}
		files = append(files, file{location: location, name: name, object: *object})
	}
	if files != nil {
		return files, nil
	}
	if files, err = listFiles(ctx, c.ex, c.stmt.Location, nil); err != nil || c.stmt.Pattern == nil {
		return files, err
	}
	if err := checkGlob(*c.stmt.Pattern); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(files, func(f file) bool { return !matches(*c.stmt.Pattern, f.name) }), nil
}

// expectColumns tells the source of the table's columns.
func (c *copyInto) expectColumns() error {
	for _, column := range c.target.Columns {
		field := types.Field{Name: column.Name}
		if c.stmt.Query == nil {
			if field.Type = column.SQL; !column.Nullable && !write.MayFillNulls(c.ex.Txn.Catalog().Get(c.target.Table.ID)) {
				c.table, c.required = c.target.ShortName(), append(c.required, column.Name)
			}
		}
		c.known = append(c.known, field)
	}
	if len(c.target.Columns) > 0 && c.stmt.Query == nil || c.stmt.Columns != nil {
		positions, err := copiedColumns(c.target.Columns, c.target.ShortName(), c.stmt.Columns)
		if err != nil {
			return err
		}
		for _, i := range positions {
			if _, always := c.target.Columns[i].IsIdentity(); c.stmt.Query == nil && !always {
				c.positional = append(c.positional, c.target.Columns[i].Name)
			}
		}
	}
	return nil
}

// input returns the rows to load, under the names of their columns in the table, and their place, unless a query hides it.
func (c *copyInto) input(ctx context.Context, fields []types.Field) (plan.Node, *write.Place, error) {
	if c.stmt.Query == nil {
		if err := c.typeAsTable(ctx, fields, plan.Names(columnsOf(fields))); err != nil {
			return nil, nil, err
		}
		rows, err := c.rows(ctx, columnsOf(fields))
		return rows, c.place, err
	}
	if err := c.typePassedColumns(ctx, fields); err != nil {
		return nil, nil, err
	}
	files, err := c.relation(ctx, fields, c.rows)
	if err != nil {
		return nil, nil, err
	}
	query, read, err := c.selectFrom(ctx, run.ToRun, files)
	if err != nil || !plan.Expose(query, plan.Inputs(read.Node)[0], c.place.Position) {
		return query, nil, err
	}
	return query, c.place, nil
}

// typeAsTable gives each field the type of the table's column that names has for it, if any. Under mergeSchema that
// first takes in what the files bring.
func (c *copyInto) typeAsTable(ctx context.Context, fields []types.Field, names []string) error {
	var incoming []*plan.Column
	for i, f := range fields {
		if j := c.target.Snapshot.Schema().Index(names[i]); j >= 0 {
			if !c.options.Format.HasTypes() { // what is only inferred widens nothing
				f.Type = withNewFields(c.target.Columns[j].SQL, f.Type)
			}
			incoming = append(incoming, &plan.Column{Name: names[i], Type: f.Type})
		}
	}
	if c.mergeSchema {
		if err := c.target.Evolve(ctx, incoming); err != nil {
			return err
		}
	}
	for i, name := range names {
		if j := c.target.Snapshot.Schema().Index(name); j >= 0 {
			fields[i].Type = c.target.Columns[j].SQL
		}
	}
	return nil
}

// selectFrom binds the statement's query over some files, and also returns those as the query reads them.
func (c *copyInto) selectFrom(ctx context.Context, purpose run.Purpose, files resolve.Files) (query plan.Node, read bind.Relation, _ error) {
	err := c.ex.Bind(ctx, purpose, func(r *resolve.Resolver) (err error) {
		read = files()
		query, err = r.Loading(read).Binder().Query(ctx, c.stmt.Query)
		return err
	})
	if err != nil || c.stmt.Columns == nil {
		return query, read, err
	}
	if len(query.Columns()) != len(c.stmt.Columns) {
		return nil, read, sqlerr.New(sqlerr.SyntaxError, "COPY INTO lists %d columns, but its query has %d", len(c.stmt.Columns), len(query.Columns()))
	}
	for i, column := range query.Columns() {
		column.Name = c.stmt.Columns[i].Name
	}
	return query, read, nil
}

// typePassedColumns gives the table's type to each column that the query only passes on. So its values are read as
// they would be without a query, and a bad one has a line.
func (c *copyInto) typePassedColumns(ctx context.Context, fields []types.Field) error {
	empty, err := c.relation(ctx, fields, c.noRows)
	if err != nil {
		return err
	}
	query, files, err := c.selectFrom(ctx, run.ToDescribe, empty)
	project, ok := query.(*plan.Project)
	if err != nil || !ok || project.Input != files.Node {
		return err
	}
	names := make([]string, len(fields))
	for i, column := range files.Columns {
		users := slices.DeleteFunc(slices.Clone(project.Outputs), func(o plan.Output) bool {
			return o.Column != column && (o.Expr == nil || len(write.Uses(o.Expr, files.Columns[i:i+1])) == 0)
		})
		if len(users) != 1 {
			continue
		}
		if _, passed := users[0].Expr.(*plan.Ref); passed || users[0].Expr == nil {
			names[i] = users[0].Column.Name
		}
	}
	return c.typeAsTable(ctx, fields, names)
}

// align makes sure that the table has the columns of the input, and converts what a query has computed.
func (c *copyInto) align(ctx context.Context, input plan.Node, at *write.Place) (plan.Node, error) {
	columns := slices.DeleteFunc(slices.Clone(input.Columns()), func(column *plan.Column) bool { return column == c.place.Position })
	if c.mergeSchema {
		if err := c.target.Evolve(ctx, columns); err != nil {
			return nil, err
		}
	}
	project := &plan.Project{Input: input}
	for _, column := range columns {
		i := c.target.Snapshot.Schema().Index(column.Name)
		switch {
		case i < 0 && c.bad.isColumn(column.Name):
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "table %s has no column %q for bad data", c.target.Table.Name, column.Name).
				WithHint("Add it as a column of text, or with COPY_OPTIONS ('mergeSchema' = 'true').")
		case i < 0:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of the files at %s is not in table %s", column.Name, c.stmt.Location, c.target.Table.Name).
				WithHint("Add it with COPY_OPTIONS ('mergeSchema' = 'true'), or choose the columns with FROM (SELECT ... FROM 'location').")
		case c.stmt.Columns != nil && !c.bad.isColumn(column.Name) && !slices.ContainsFunc(c.stmt.Columns, func(name ast.Ident) bool { return sameName(name.Name, column.Name) }):
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of the files at %s is not in the list of columns", column.Name, c.stmt.Location)
		case slices.ContainsFunc(project.Outputs, func(o plan.Output) bool { return sameName(o.Column.Name, column.Name) }):
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", column.Name)
		}
		value := plan.RefTo(column)
		if to := c.target.Columns[i].SQL; !column.Type.IsNested() {
			var err error
			if value, err = c.converter(column.Name, at).scalar(value, to); err != nil {
				return nil, err
			}
		}
		project.Outputs = append(project.Outputs, plan.Computed(column.Name, value))
	}
	if at != nil {
		project.Outputs = append(project.Outputs, plan.Output{Column: at.Position})
	}
	return project, nil
}
