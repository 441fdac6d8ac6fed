package ddl

import (
	"context"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// commentProperty is Spark's way to set a table's comment as if it were a property.
const commentProperty = "comment"

// definition is a table's metadata while CREATE TABLE or ALTER TABLE edits it.
type definition struct {
	ex       *run.Execution
	target   *write.Target
	m        *deltalog.Metadata
	creating bool
	// keyed tells that the table has, or is getting, a key that is enforced.
	keyed bool
	// restating is set while expressions of the table's own are read, which are in PostgreSQL's dialect.
	restating bool
	// comments has those of the first columns that a query gives.
	comments []ast.ViewColumn
	// generatedFrom lists the columns that the new generated columns read.
	generatedFrom []table.Column
}

// apply gives the target the definition as it stands, and goes on editing a copy.
func (d *definition) apply(ctx context.Context) error {
	if err := d.target.Define(ctx, d.m); err != nil {
		return err
	}
	d.m = d.target.Snapshot.Metadata().Clone()
	return nil
}

func (d *definition) create(ctx context.Context, stmt *ast.CreateTable, query plan.Node) error {
	if stmt.Like != nil {
		if err := d.copyFrom(ctx, stmt.Like); err != nil {
			return err
		}
	}
	if err := d.chooseRules(stmt, query); err != nil {
		return err
	}
	defs, err := columnDefs(stmt, query, d.rules())
	if err != nil {
		return err
	}
	for i, c := range d.comments {
		if c.Comment != "" {
			defs[i].Comment = &c.Comment
		}
	}
	constraints := stmt.Constraints
	d.keyed = hasKey(constraints)
	for _, def := range defs {
		if def.Like != nil {
			keys, err := d.copyColumns(ctx, def.Like)
			if err != nil {
				return err
			}
			constraints = slices.Concat(constraints, keys)
			continue
		}
		field, err := d.newField(def)
		if err != nil {
			return err
		}
		d.m.Schema.Fields = append(d.m.Schema.Fields, field)
	}
	for _, def := range defs {
		if err := d.setExpressions(ctx, def); err != nil {
			return err
		}
	}
	if len(stmt.PartitionBy) > 0 {
		d.m.PartitionColumns = nil
	}
	for _, name := range stmt.PartitionBy {
		field, err := d.field(ast.Name{name})
		if err != nil {
			return err
		}
		d.m.PartitionColumns = append(d.m.PartitionColumns, field.Name)
	}
	if stmt.Comment != nil {
		d.m.Description = *stmt.Comment
	}
	for key, value := range d.ex.Settings.TableDefaults() {
		if _, copied := d.m.Property(key); !copied {
			d.m.SetProperty(key, value)
		}
	}
	if err := d.setProperties(stmt.Properties); err != nil {
		return err
	}
	// A foreign key may refer to one of the others.
	refers := func(c ast.Constraint) int { return map[bool]int{true: 1}[c.Kind == ast.ForeignKey] }
	for _, c := range slices.SortedStableFunc(slices.Values(constraints), func(a, b ast.Constraint) int { return refers(a) - refers(b) }) {
		c.NotValid = false // it has no rows yet
		if _, err := d.addConstraint(ctx, c); err != nil {
			return err
		}
	}
	wasClustered := len(d.target.Snapshot.ClusteringPaths()) > 0
	if len(stmt.ClusterBy) > 0 {
		d.m.AllowClustering()
	}
	if err := d.target.DefineAfresh(d.m); err != nil {
		return err
	}
	if len(stmt.ClusterBy) > 0 || wasClustered {
		if err := d.target.Cluster(stmt.ClusterBy); err != nil {
			return err
		}
	}
	return d.target.CheckRules(ctx)
}

// columnDefs returns the columns that the statement lists or else that its query has.
func columnDefs(stmt *ast.CreateTable, query plan.Node, rules table.Rules) ([]ast.ColumnDef, error) {
	if query == nil {
		return stmt.Columns, nil
	}
	cols := query.Columns()
	if len(stmt.ColumnNames) > len(cols) || len(stmt.Columns) > 0 && len(stmt.Columns) != len(cols) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "the table's columns do not match the %d of its query", len(cols))
	}
	defs, origins := slices.Clone(stmt.Columns), write.OriginsOf(query)
	for i, c := range cols[len(defs):] {
		def := ast.ColumnDef{Name: ast.Ident{Name: c.Name}, Type: rules.FromQuery(write.Unconstrained(c.Type), stmt.Derived || origins.Sized(c))} // a view shows the digits of its query
		if i < len(stmt.ColumnNames) {
			def.Name = stmt.ColumnNames[i]
		}
		defs = append(defs, def)
	}
	return defs, nil
}

func (d *definition) newField(def ast.ColumnDef) (deltalog.Field, error) {
	t, domain, err := d.ex.Env().Binder().ResolveType(def.Type)
	if err == nil && t.Holds(isRecord) && def.Type.Holds(types.Type.IsUnresolved) {
		err = sqlerr.Unsupported("a column of a composite type").WithHint("Declare it as STRUCT<name: type, ...>.")
	} else if err == nil {
		err = d.checkDigits(def.Name.Name, t)
	}
	if err != nil {
		return deltalog.Field{}, sqlerr.Locate(err, def.Name.Position())
	}
	field, err := table.NewField(def.Name.Name, d.rules().Settle(t))
	if err == nil && def.Identity != nil {
		err = sqlerr.Locate(d.makeIdentity(&field, t, *def.Identity), def.Name.Position())
	}
	if err != nil {
		return field, err
	}
	if table.SetDomain(&field, domain); domain != nil {
		def.SecondDigits = domain.SecondDigits
	}
	field.Nullable = !def.NotNull && def.Identity == nil
	if def.Comment != nil {
		field.SetComment(*def.Comment)
	}
	table.SetCollation(&field, def.Collation)
	table.SetSecondDigits(&field, d.rules().SecondDigits(def.SecondDigits))
	return field, checkName(def.Name)
}

// checkDigits tells the user of a column that gets fewer digits than it declares. Spark would refuse it.
func (d *definition) checkDigits(column string, t types.Type) error {
	switch t = table.Innermost(t); {
	case t.Declared == 0:
	case d.rules() != table.PostgresRules:
		return sqlerr.New(sqlerr.InvalidParameterValue, "NUMERIC precision %d must be between 1 and %d", t.Declared, types.MaxPrecision)
	default:
		d.ex.Warn("column %q gets the type %s, since a decimal of Delta's has no more digits: a value with over %d before the point will be refused",
			column, t, t.WholeDigits())
	}
	return nil
}

func hasKey(constraints []ast.Constraint) bool {
	return slices.ContainsFunc(constraints, func(c ast.Constraint) bool { return c.Kind != ast.Check && !c.NotEnforced })
}

// field returns a column, or a field inside one, to edit in place.
func (d *definition) field(name ast.Name) (*deltalog.Field, error) {
	members, err := d.members(name[:len(name)-1])
	if err != nil {
		return nil, err
	}
	if i := (deltalog.Schema{Fields: *members}).Index(name.Last().Name); i >= 0 {
		return &(*members)[i], nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.String(), d.target.ShortName()).At(name[0].Position())
}

// members returns the fields of the struct at a path; the empty path is the table. As in Spark, "element", "key" and
// "value" step into arrays and maps.
func (d *definition) members(path ast.Name) (*[]deltalog.Field, error) {
	root := deltalog.Type{Kind: deltalog.Struct, Fields: d.m.Schema.Fields}
	t := &root
	for i, part := range path {
		switch j := (deltalog.Schema{Fields: t.Fields}).Index(part.Name); {
		case j >= 0:
			t = &t.Fields[j].Type
		case t.Part(part.Name) != nil:
			t = t.Part(part.Name)
		default:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", path[:i+1].String(), d.target.ShortName()).At(part.Position())
		}
	}
	switch {
	case t == &root:
		return &d.m.Schema.Fields, nil
	case t.Kind != deltalog.Struct:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q is not a struct", path.String()).At(path[0].Position())
	}
	return &t.Fields, nil
}

func isConstraintProperty(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, deltalog.ConstraintKey("")) || strings.HasPrefix(key, table.KeyPrefix) || strings.HasPrefix(key, table.CheckPrefix)
}

func (d *definition) setProperties(properties []ast.Option) error {
	for _, p := range properties {
		switch key := strings.ToLower(p.Key); {
		case key == commentProperty:
			d.m.Description = p.Value
		case key == table.RulesProperty && !d.creating:
			return rulesAreFixed().At(p.Position())
		case key == table.RulesProperty: // recorded before the columns
		case key == write.SharedProperty && !d.creating:
			return sharedIsFixed().At(p.Position())
		case isConstraintProperty(key) && !d.creating:
			return sqlerr.New(sqlerr.InvalidParameterValue, "property %s cannot be set directly", p.Key).
				WithHint("Use ALTER TABLE ... ADD CONSTRAINT.").At(p.Position())
		default:
			if key == "delta.minwriterversion" {
				d.ex.Notice("a higher protocol version alone does not evolve a schema: use WITH SCHEMA EVOLUTION or ALTER TABLE")
			}
			d.m.SetProperty(p.Key, p.Value)
		}
	}
	return nil
}
