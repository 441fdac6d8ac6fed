package ddl

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func hasConstraint(m *deltalog.Metadata, name string) bool {
	check := table.FindCheck(m, name) != nil
	_, key := m.Configuration[table.KeyProperty(name)]
	return check || key
}

// constraintName returns the name that the user gave, or one made as PostgreSQL makes them.
func (d *definition) constraintName(c ast.Constraint, columns []string, suffix string) (string, error) {
	indexClashes := func(name string) bool {
		return (c.Kind == ast.PrimaryKey || c.Kind == ast.Unique) && inCatalog(d.ex, d.ex.Txn.Catalog().Get(d.target.Table.ID), name)
	}
	switch {
	case c.Name == nil:
		words := slices.Concat([]string{stem(d.ex, d.target.Table)}, columns, []string{suffix})
		return madeName(d.rules(), words, func(name string) bool { return hasConstraint(d.m, name) || indexClashes(name) }), nil
	case hasConstraint(d.m, c.Name.Name):
		return "", sqlerr.New(sqlerr.DuplicateObject, "[DELTA_CONSTRAINT_ALREADY_EXISTS] constraint %q for relation %q already exists",
			c.Name.Name, d.target.ShortName()).At(c.Name.Position())
	case indexClashes(c.Name.Name):
		return "", alreadyExists(c.Name.Name)
	}
	return givenName(*c.Name), checkName(*c.Name)
}

// addConstraint adds a constraint to the definition, without looking at any row, and returns its name.
func (d *definition) addConstraint(ctx context.Context, c ast.Constraint) (string, error) {
	if c.Kind != ast.Check {
		return d.addKey(ctx, c)
	}
	if c.NotEnforced {
		return "", sqlerr.Unsupported("a CHECK constraint that is NOT ENFORCED").At(c.Position())
	}
	s, err := d.translate(ctx, c.Check, c.Text, "a CHECK constraint", types.Of(types.Bool), asCheck)
	if err != nil {
		return "", err
	}
	var columns []string
	if len(s.uses) == 1 {
		columns = []string{s.uses[0].Name}
	}
	name, err := d.constraintName(c, columns, "check")
	if err == nil {
		table.SetCheck(d.m, table.Check{Name: name, Written: s.Written, Condition: s.Stored, Zoned: s.zoned, NotValid: c.NotValid && d.rules().ChecksOldRows()})
	}
	return name, err
}

func (d *definition) addKey(ctx context.Context, c ast.Constraint) (name string, err error) {
	if c.Index != nil {
		if c, err = d.takeIndex(c); err != nil {
			return "", err
		}
	}
	key := table.Key{Kind: table.UniqueKey, Enforced: !c.NotEnforced, NullsNotDistinct: c.NullsNotDistinct, Timing: c.Timing}
	for _, column := range c.Columns {
		field, err := d.field(ast.Name{column})
		if err != nil {
			return "", err
		}
		if slices.Contains(key.Columns, field.Name) {
			return "", sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice in a key", field.Name).At(column.Position())
		}
		key.Columns = append(key.Columns, field.Name)
		field.Nullable = field.Nullable && c.Kind != ast.PrimaryKey
	}
	for _, column := range c.Include {
		field, err := d.field(ast.Name{column})
		if err != nil {
			return "", err
		}
		key.Form = new(key.Shape())
		key.Form.Include = append(key.Form.Include, field.Name)
	}
	switch c.Kind {
	case ast.PrimaryKey:
		if keys, _ := table.Keys(d.m); len(keys) > 0 && keys[0].Kind == table.PrimaryKey {
			return "", sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", d.target.ShortName()).At(c.Position())
		}
		key.Kind = table.PrimaryKey
		key.Name, err = d.constraintName(c, nil, "pkey")
	case ast.ForeignKey:
		if err := d.refer(ctx, &key, c); err != nil {
			return "", err
		}
		key.Name, err = d.constraintName(c, key.Columns, "fkey")
		if err == nil && !key.Enforced && !c.NotEnforced {
			d.ex.Warn("foreign key %q is recorded but not enforced: in a table with Delta's rules that takes the word ENFORCED", key.Name)
		}
	default:
		key.Name, err = d.constraintName(c, key.Shape().Needs(), "key")
	}
	if err != nil {
		return "", err
	}
	return key.Name, table.SetKey(d.m, key)
}

// takeIndex removes the unique index that a constraint is to use, and returns the constraint with its columns.
func (d *definition) takeIndex(c ast.Constraint) (ast.Constraint, error) {
	key := table.FindKey(d.m, c.Index.Name)
	if o, _ := d.ex.Txn.Catalog().LookupIndex(cmp.Or(d.ex.Txn.Catalog().Get(d.target.Table.ID), &catalog.Object{}).Parent, c.Index.Name); key == nil && o == nil {
		return c, sqlerr.New(sqlerr.UndefinedObject, "index %q does not exist", c.Index.Name)
	} else if key == nil || !key.Index || !key.IsPlain() {
		return c, sqlerr.New(sqlerr.WrongObjectType, "index %q is not a unique index over plain columns of this table", c.Index.Name)
	}
	d.m.UnsetProperty(table.KeyProperty(key.Name))
	c.Name, c.NullsNotDistinct = cmp.Or(c.Name, c.Index), key.NullsNotDistinct
	c.Columns, c.Include = resolve.NameFrom(key.Columns...), resolve.NameFrom(key.Shape().Include...)
	return c, nil
}

// refer makes a key a foreign one.
func (d *definition) refer(ctx context.Context, key *table.Key, c ast.Constraint) error {
	o, err := d.ex.Names.FindRelation(c.References)
	if err != nil {
		return err
	}
	key.Enforced = c.Enforced || key.Enforced && d.rules().EnforcesForeignKeys()
	if key.Enforced && d.target.Table.ID == 0 {
		return sqlerr.Unsupported("enforcing a foreign key of a table that is given by its path").WithHint("Name the table with CREATE TABLE ... LOCATION.")
	}
	other := d.m
	if o.ID != d.target.Table.ID {
		tb, err := d.ex.Table(ctx, c.References, 0) // the rights depend on the columns
		if err != nil {
			return err
		}
		other = tb.Snapshot().Metadata()
	}
	key.Kind, key.Parent, key.References = table.ForeignKey, o.ID, d.ex.Txn.Catalog().Path(o.ID)
	key.OnDelete, key.OnUpdate, key.MatchFull, key.NotValid = c.OnDelete, c.OnUpdate, c.MatchFull, c.NotValid && key.Enforced
	for _, column := range c.SetColumns {
		if !table.Lists(key.Columns, column.Name) {
			return sqlerr.New(sqlerr.InvalidColumnReference, "column %q referenced in ON DELETE SET action must be part of foreign key", column.Name)
		}
		key.SetColumns = append(key.SetColumns, d.m.Schema.Find(column.Name).Name)
	}
	for _, column := range c.RefColumns {
		field := other.Schema.Find(column.Name)
		if field == nil {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q referenced in foreign key constraint does not exist", column.Name).At(column.Position())
		}
		key.RefColumns = append(key.RefColumns, field.Name)
	}
	if keys, _ := table.Keys(other); c.RefColumns == nil && len(keys) > 0 && keys[0].Kind == table.PrimaryKey {
		key.RefColumns = keys[0].Columns
	}
	if key.RefColumns == nil && key.Enforced {
		return sqlerr.New(sqlerr.UndefinedObject, "there is no primary key for referenced table %q", o.Name).At(c.Position())
	}
	if len(key.RefColumns) != len(key.Columns) {
		return sqlerr.New(sqlerr.InvalidForeignKey, "the foreign key does not match the columns or the primary key of table %q", o.Name).At(c.Position())
	}
	if !key.Enforced {
		return d.ex.Names.Authorize(o, catalog.MaySelect)
	}
	return d.ex.Names.AuthorizeReference(o, key.RefColumns)
}

func (d *definition) noConstraint(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "[DELTA_CONSTRAINT_DOES_NOT_EXIST] constraint %q of relation %q does not exist", name, d.target.ShortName())
}

// validate looks at the table's rows for a constraint that the target has. Unless strict, rows that break a CHECK
// only draw a warning under Delta's rules.
func (d *definition) validate(ctx context.Context, name string, strict bool) error {
	for _, key := range d.target.Keys {
		if !strings.EqualFold(key.Name, name) {
			continue
		}
		if key.Enforced || strict {
			return d.target.ValidateKey(ctx, key)
		}
		return nil
	}
	checks := table.Checks(d.m)
	i := slices.IndexFunc(checks, func(c table.Check) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return d.noConstraint(name)
	}
	source, text := d.target.Read(), checks[i].Shown()
	check, err := d.target.Constraint(ctx, checks[i], source.Columns())
	if err != nil {
		return err
	}
	n, err := d.ex.Count(ctx, &plan.Filter{Input: source.Scan, Condition: write.Violates(check)})
	if err != nil || n == 0 {
		return err
	}
	rows := strconv.FormatInt(n, 10) + " rows in " + d.target.Table.Name + " violate"
	if n == 1 {
		rows = "1 row in " + d.target.Table.Name + " violates"
	}
	if strict || d.rules().ChecksOldRows() || d.ex.Settings.Bool(settings.ValidateConstraints) {
		violation := sqlerr.New(sqlerr.CheckViolation, "[DELTA_NEW_CHECK_CONSTRAINT_VIOLATION] %s CHECK constraint %s (%s)", rows, name, text)
		violation.Table, violation.Constraint = d.target.ShortName(), name
		return violation
	}
	d.ex.Warn("%s CHECK constraint %s (%s); it applies to new writes only, and Spark will refuse to rewrite such rows", rows, name, text)
	return nil
}
