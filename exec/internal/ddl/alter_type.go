package ddl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/foreign"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// retyping is the change of one column's type.
type retyping struct {
	*ast.AlterColumn
	old    table.Column
	checks []table.Check
	// inPlace tells that the table's files can be read as the new type.
	inPlace bool
}

// alterTypes runs ALTER COLUMN ... TYPE, with at most one rewrite. Each USING reads the old row.
func (a *alteration) alterTypes(ctx context.Context, actions ...*ast.AlterColumn) (err error) {
	changes, names := make([]retyping, len(actions)), make([]string, len(actions))
	for i, action := range actions {
		if changes[i], err = a.retype(ctx, action); err != nil {
			return err
		}
		names[i] = action.Column.String()
	}
	parameters := deltalog.TextMap{"column": strings.Join(names, ",")}
	if slices.ContainsFunc(changes, func(c retyping) bool { return !c.inPlace }) {
		err = a.rewriteTypes(ctx, changes, parameters)
	} else {
		err = a.commit(ctx, "CHANGE COLUMN", parameters)
	}
	for _, c := range changes {
		if err == nil {
			err = a.revalidate(ctx, c.Column.Parts(), !c.inPlace)
		}
	}
	if err != nil {
		return err
	}
	return a.target.CheckRules(ctx)
}

// retype gives a column its new type in the definition.
func (a *alteration) retype(ctx context.Context, action *ast.AlterColumn) (c retyping, _ error) {
	field, path, err := a.fieldAround(action.Column)
	if err != nil {
		return c, err
	}
	next, err := a.newField(ast.ColumnDef{Name: ast.Ident{Name: field.Name}, Type: *action.Type, SecondDigits: action.SecondDigits, Collation: action.Collation})
	if err != nil {
		return c, err
	}
	c = retyping{AlterColumn: action, old: table.Column{Field: *field, SQL: table.TypeOf(*field)}}
	readers, err := a.target.ReadersOf(ctx, action.Column.Parts())
	if err == nil && len(action.Column) == 1 {
		err = a.retypeIdentity(ctx, field, table.TypeOf(next))
	}
	if err != nil {
		return c, err
	}
	refusal := a.changeType(field, path, next, readers)
	switch c.inPlace = refusal == nil && isColumn(action.Using, field.Name); {
	case c.inPlace && len(action.Column) == 1 && c.old.Written().Postgres != "" && c.old.Generation() == "":
		return c, a.restateDefault(ctx, field, c.old)
	case c.inPlace:
		return c, nil
	case len(action.Column) > 1:
		return c, cmp.Or[error](refusal, sqlerr.Unsupported("USING for a part of a column"))
	case readers.Generated != nil:
		return c, sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used by a generated column").WithDetail("%s depends on it.", readers.First())
	}
	c.checks = readers.Checks
	return c, a.replaceField(ctx, field, c.old, next)
}

// isColumn reports whether a USING is missing or only names the column.
func isColumn(using ast.Expr, name string) bool {
	ref, ok := using.(*ast.ColumnRef)
	return using == nil || ok && len(ref.Name) == 1 && strings.EqualFold(ref.Name[0].Name, name)
}

// retypeIdentity makes the sequence of an identity follow its column.
func (a *alteration) retypeIdentity(ctx context.Context, field *deltalog.Field, to types.Type) error {
	c := table.Column{Field: *field, SQL: table.TypeOf(*field)}
	_, ofDelta := c.Identity()
	identity, _ := c.IsIdentity()
	switch {
	case identity && !to.IsInteger():
		return sqlerr.New(sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	case !identity && !ofDelta, ofDelta && to.IsInteger() && to.Kind >= c.SQL.Kind:
		return nil
	}
	o, err := a.sequenceOf(ctx, field)
	if o == nil || !identity {
		return err
	}
	return alterSequence(ctx, a.ex, o, ast.SequenceOptions{As: &to})
}

// changeType makes the changes that leave the data files as they are: the same type, text with a looser limit, or a wider
// type where the table allows that. For any other it says why, and changes nothing.
func (a *alteration) changeType(field *deltalog.Field, path []string, next deltalog.Field, readers write.Readers) error {
	whole, to := table.TypeOf(*field), table.TypeOf(next)
	from := table.PartOf(&whole, path)
	digits := func(f deltalog.Field) int {
		return *cmp.Or(table.Column{Field: f}.SecondDigits(), new(types.SecondDigits))
	}
	isText := func(t types.Type) bool {
		return (t.Kind == types.Text || t.Kind == types.Varchar) && t.Alias == types.NoAlias
	}
	switch {
	case digits(next) < digits(*field):
		return sqlerr.Unsupported("lowering the precision of a part of column %s", field.Name)
	case (table.Column{Field: next}).Domain() != nil:
		return sqlerr.Unsupported("a domain for a part of column %s", field.Name)
	case from.Equal(to), field.Type.Kind == deltalog.Long && to.IsInteger() && to.Kind > from.Kind,
		isText(*from) && isText(to) && (to.Length == 0 || from.Length > 0 && to.Length >= from.Length):
		*from = to
		table.SetDeclaredType(field, whole)
	case field.Generation() != "":
		return sqlerr.Unsupported("changing the type of generated column %s", field.Name)
	case from.Elem != nil || from.Fields != nil:
		return sqlerr.Unsupported("changing the type of nested column %s as a whole", field.Name).
			WithHint("Name the part: column.field, column.element, column.key or column.value.")
	case readers.First() != "":
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "%s depends on column %q", readers.First(), field.Name)
	default:
		if err := table.Widen(a.m, field, path, to); err != nil {
			return err
		}
	}
	table.SetSecondDigits(field, table.Column{Field: next}.SecondDigits())
	table.SetCollation(field, table.Column{Field: next}.Collation())
	table.SetDomain(field, nil)
	return nil
}

// replaceField puts next, with what else the column had, in the place of a field.
func (a *alteration) replaceField(ctx context.Context, field *deltalog.Field, old table.Column, next deltalog.Field) error {
	to := table.TypeOf(next)
	next.Nullable = field.Nullable
	next.SetComment(field.Comment())
	if _, ok := field.Identity(); ok {
		if _, err := a.sequenceOf(ctx, field); err != nil {
			return err
		}
	}
	if n, ok := (table.Column{Field: *field}).Numbering(); ok && to.IsInteger() {
		table.SetNumbering(&next, &n)
	} else if ok {
		table.SetDefault(field, table.Written{Postgres: fmt.Sprintf("nextval('%d'::regclass)", n.Sequence)})
		old.Field = *field
	}
	if old.Written().Postgres != "" && old.Generation() == "" && needsUsing(old.SQL, to) {
		return defaultMismatch(field.Name, to)
	}
	*field = next
	return a.restateDefault(ctx, field, old)
}

func (a *alteration) rewriteTypes(ctx context.Context, changes []retyping, parameters deltalog.TextMap) error {
	r := rewriting{operation: "CHANGE COLUMN", parameters: parameters, property: wideningProperty}
	var checks []table.Check
	for _, c := range changes {
		at := a.m.Schema.Index(c.old.Name)
		if r.changed, checks = append(r.changed, at), append(checks, c.checks...); !deltalog.Widens(c.old.Type, a.m.Schema.Fields[at].Type) || !isColumn(c.Using, c.old.Name) {
			r.property = ""
		}
	}
	for _, check := range checks {
		if err := a.restateCheck(ctx, check); err != nil {
			return err
		}
	}
	r.values = func(cols []*plan.Column) (_ []plan.Expr, err error) {
		values := plan.Refs(cols)
		for i, at := range r.changed {
			if values[at], err = a.converted(ctx, changes[i], cols, at); err != nil {
				return nil, err
			}
		}
		return values, nil
	}
	err := a.rewrite(ctx, r)
	for _, check := range checks {
		if err == nil && !check.NotValid {
			err = a.validate(ctx, check.Name, false)
		}
	}
	return err
}

// converted returns the new value of a column of the old row, or nil if it is generated.
func (a *alteration) converted(ctx context.Context, c retyping, row []*plan.Column, at int) (value plan.Expr, err error) {
	from, to, b := c.old.SQL, table.TypeOf(a.m.Schema.Fields[at]), a.ex.Env().Binder()
	if value = plan.RefTo(row[at]); c.old.Generation() != "" {
		return nil, nil
	}
	if c.Using != nil {
		scope := bind.NewScope(bind.Relation{Name: []string{a.target.ShortName()}, Columns: row}, nil)
		if value, err = b.Expr(ctx, scope, c.Using, "transform expressions"); err != nil {
			return nil, err
		} else if plan.HasSubquery(value) {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in transform expression")
		}
	}
	parsed := c.Using == nil && needsUsing(from, to)
	if value, err = b.Assign(value, to, c.old.Name); parsed || sqlerr.Is(err, sqlerr.DatatypeMismatch) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q cannot be cast automatically to type %s", c.old.Name, to.Name()).
			WithDetail("It has the type %s.", from.Name()).WithHint("You might need to specify \"USING %s::%s\".", parser.Quote(c.old.Name, `"`), to.String())
	}
	return value, err
}

// needsUsing reports whether a change would parse text. Writes do that here, but for a column PostgreSQL wants to be told.
func needsUsing(from, to types.Type) bool {
	return (from.IsString() || from.Kind == types.Citext) && !to.IsString() && to.Kind != types.Citext
}

func defaultMismatch(column string, to types.Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "default for column %q cannot be cast automatically to type %s", column, to.Name())
}

// restateDefault gives a field the default or the expression that it had under another type.
func (a *alteration) restateDefault(ctx context.Context, field *deltalog.Field, old table.Column) error {
	written := old.Written()
	if written.Stored == "" && written.Postgres == "" {
		return nil
	}
	e, text, err := restated(written.Postgres, written.Stored)
	if err != nil {
		return err
	}
	defer a.inPostgres()()
	if old.Generation() != "" {
		return a.setExpressions(ctx, ast.ColumnDef{Name: ast.Ident{Name: field.Name}, Generated: e, Text: text})
	}
	if err := a.setDefault(ctx, field, e, text); err != nil {
		return defaultMismatch(field.Name, table.TypeOf(*field)).WithDetail("%v", err)
	}
	return nil
}

func (a *alteration) restateCheck(ctx context.Context, check table.Check) error {
	e, text, err := restated(check.Postgres, check.Condition)
	if err != nil {
		return err
	}
	defer a.inPostgres()()
	s, err := a.translate(ctx, e, text, "a CHECK constraint", types.Of(types.Bool), asCheck)
	if failed, ok := errors.AsType[*sqlerr.Error](err); ok {
		failed.Position, failed.Detail = 0, cmp.Or(failed.Detail, "In CHECK constraint "+check.Name+".")
	}
	check.Written, check.Condition, check.Zoned = s.Written, s.Stored, s.zoned
	table.SetCheck(a.m, check)
	return err
}

// restated parses an expression of the table's anew: as it was written, or else as it is stored.
func restated(postgres, stored string) (ast.Expr, string, error) {
	text := cmp.Or(postgres, resolve.AsSparkSQL(stored, ast.Postgres))
	e, err := table.ParseWritten(text)
	return e, postgres, err
}

// revalidate checks the keys that a column is in, now that it has another type, and with rows other values.
func (a *alteration) revalidate(ctx context.Context, path []string, rows bool) error {
	t := a.target
	if rows {
		if err := a.checkNonePending(); err != nil {
			return err
		}
	}
	computed := t.KeysComputedFrom(ctx, path) // an expression may give other values for another type
	for _, key := range t.Keys {
		var err error
		switch has := table.Lists(key.Shape().Reads(), path[0]); {
		case has && key.Refers():
			err = foreign.Link{Key: key, Child: t.Table}.Validate(ctx, a.ex, rows && !key.NotValid)
		case has && rows && key.Enforced, slices.ContainsFunc(computed, func(k table.Key) bool { return k.Name == key.Name }):
			err = t.ValidateKey(ctx, key)
		}
		if err != nil {
			return err
		}
	}
	links, err := t.Referrers(ctx)
	for _, link := range links {
		if err == nil && rows && table.Lists(link.RefColumns, path[0]) {
			err = link.Check(ctx, a.ex, foreign.Keys{}, true)
		}
	}
	return err
}
