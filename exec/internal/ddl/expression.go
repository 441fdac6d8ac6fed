package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// stored is an expression as the log will hold it, and the columns that it reads.
type stored struct {
	table.Written
	uses []table.Column
	// constant is its value, if it needs no computing.
	constant *plan.Const
	// zoned tells that some part of it is an instant.
	zoned bool
	// anchored tells that one is a constant, whose text might be another instant in another session.
	anchored bool
}

// purpose is what an expression is for.
type purpose uint8

const (
	asGeneration purpose = iota
	asCheck
	asDefault
)

// inPostgres makes the expressions that follow be read in that dialect, until its result is called.
func (d *definition) inPostgres() (end func()) {
	d.restating = true
	return func() { d.restating = false }
}

func (d *definition) env() resolve.Env {
	env := d.ex.Env().Over(d.m)
	if d.restating {
		env.Dialect = ast.Postgres
	}
	return env
}

// translate binds what the user wrote, in the user's dialect, and returns Spark SQL of the same meaning and of type as.
// Where there is none, the table's rules may let it keep just the user's text. Only a default may differ from one
// evaluation to the next, and it alone sees no columns.
func (d *definition) translate(ctx context.Context, e ast.Expr, text, what string, as types.Type, use purpose) (stored, error) {
	all, isDefault := table.Columns(d.m), use == asDefault
	var cols []*plan.Column
	for _, c := range all {
		cols = append(cols, &plan.Column{Name: c.Name, Type: c.SQL})
	}
	var scope *bind.Scope
	if !isDefault {
		scope = bind.NewScope(bind.Relation{Name: []string{d.target.ShortName()}, Columns: cols}, nil)
	}
	var s stored
	env := d.env()
	find := env.Type
	env.Type = func(name []string) (types.Type, *types.Domain, error) {
		t, domain, err := find(name)
		if domain != nil {
			s.Types = append(s.Types, catalog.ID(domain.ID))
		} else if t.IsEnum() {
			s.Types = append(s.Types, catalog.ID(t.Defined.ID))
		}
		return t, domain, err
	}
	called := noteCalls(d.ex, &s.Types, map[purpose]string{asGeneration: what}[use])
	if env = env.Calling(called); d.restating {
		env = env.CallingOnly(table.Needs(d.target.Snapshot.Metadata()), called)
	}
	rule, err := env.ReadRule(e, d.rules())
	if err != nil {
		return stored{}, err
	}
	e, b := rule.Expr, rule.Binder
	bound, err := b.Expr(ctx, scope, e, what)
	if err != nil {
		return stored{}, err
	}
	if plan.HasSubquery(bound) {
		return stored{}, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in %s", what).At(e.Position())
	}
	if !isDefault && plan.Holds(bound, func(e plan.Expr) bool { c, ok := e.(*plan.Call); return ok && c.Volatile && c.Routine == 0 }) {
		return stored{}, sqlerr.New(sqlerr.InvalidObjectDefinition, "[DELTA_NON_DETERMINISTIC_EXPRESSION] %s must give the same value every time", what).At(e.Position())
	}
	assigned, err := b.Assign(bound, as, what)
	if err == nil {
		bound, err = asStored(b, bound, assigned, what)
	}
	if err != nil {
		return stored{}, err
	}
	plan.WalkAll(bound, func(e plan.Expr) {
		if _, isConst := e.(*plan.Const); e.Type().Kind == types.TimestampTZ {
			s.zoned, s.anchored = true, s.anchored || isConst
		}
	})
	var foreign error
	for _, c := range write.Uses(bound, cols) {
		if c.Type.Kind == types.Interval || c.Type.Kind == types.Time {
			foreign = sqlerr.Unsupported("using column %s in %s", c.Name, what).WithHint("Other engines see a column of type %s as text.", c.Type.Name())
		}
		s.uses = append(s.uses, all[slices.Index(cols, c)])
	}
	if as.IsNumeric() && slices.ContainsFunc(s.uses, storedWider) { // Spark would find a wider type for the whole
		bound = &plan.Cast{Operand: bound, To: bound.Type(), Dialect: ast.Spark}
	}
	if s.constant, _ = assigned.(*plan.Const); rule.Dialect == ast.Postgres && d.rules().KeepsSpelling() {
		s.Postgres = text
	}
	s.Stored, err = spark.Expr(bound)
	if err = cmp.Or(foreign, err); sqlerr.Is(err, sqlerr.FeatureNotSupported) && s.Postgres != "" && use != asGeneration && d.rules().HasOwnExpressions() {
		s.Stored, err = "", nil
		for _, c := range s.uses { // without the table's name, the text outlives a change of that
			if err == nil {
				s.Written, err = s.Renamed(d.target.ShortName(), c.Name, c.Name)
			}
		}
	}
	return s, err
}

func storedWider(c table.Column) bool {
	return c.Type.Kind == deltalog.Long && c.SQL.Kind != types.BigInt
}

// asStored converts an expression, also given as assigned to its column, to the type that Spark sees the column as.
// Spark wants it exact, and so in the text.
func asStored(b *bind.Binder, e, assigned plan.Expr, what string) (plan.Expr, error) {
	as := assigned.Type()
	field, err := table.NewField(what, as)
	if err != nil {
		return nil, err
	}
	target := table.StoredType(field, deltalog.MappingNone)
	if _, isConst := assigned.(*plan.Const); isConst && table.Innermost(as).IsTextual() {
		return assigned, nil // a cast to text may spell it otherwise
	} else if isConst || !as.IsString() && target.Kind != as.Kind {
		e = assigned
	}
	if e.Type().Equal(target) || e.Type().IsString() && target.IsString() {
		return e, nil
	}
	return b.Cast(e, target)
}

// setExpressions stores the default or the generation expression of a column that is in the schema already.
func (d *definition) setExpressions(ctx context.Context, def ast.ColumnDef) error {
	field := d.m.Schema.Find(def.Name.Name)
	if def.Generated != nil {
		s, err := d.translate(ctx, def.Generated, def.Text, "generated column "+field.Name, table.TypeOf(*field), asGeneration)
		if err != nil {
			return err
		}
		s.Postgres = spell(def.Generated, s.Postgres)
		table.SetGeneration(field, s.Written)
		d.generatedFrom = append(d.generatedFrom, s.uses...)
		// A column may be found to be generated after another has used it.
		for _, used := range d.generatedFrom {
			if d.m.Schema.Find(used.Name).Generation() != "" {
				return sqlerr.New(sqlerr.InvalidObjectDefinition, "cannot use generated column %q in the expression of a generated column", used.Name).
					At(def.Generated.Position())
			}
		}
	}
	if def.Default != nil {
		return d.setDefault(ctx, field, def.Default, def.Text)
	}
	return nil
}

// setDefault gives a column a default, or takes it away if e is nil.
func (d *definition) setDefault(ctx context.Context, field *deltalog.Field, e ast.Expr, text string) error {
	if identity, _ := (table.Column{Field: *field}).IsIdentity(); identity || field.Generation() != "" {
		return sqlerr.New(sqlerr.SyntaxError, "column %q is generated, and its default cannot be changed", field.Name)
	}
	table.SetNumbering(field, nil)
	if literal, ok := e.(*ast.Literal); e == nil || ok && literal.Kind == ast.NullLiteral {
		table.SetDefault(field, table.Written{}) // the same, without a table feature that shuts out other writers
		return nil
	}
	t := table.TypeOf(*field)
	if d.env().Dialect == ast.Postgres {
		if named, ids, err := namingSequences(ctx, d.ex, text); err != nil || ids != nil {
			return cmp.Or(err, d.setDrawingDefault(ctx, field, named, ids))
		}
	}
	s, err := d.translate(ctx, e, text, "the default of column "+field.Name, t, asDefault)
	if s.Postgres != "" {
		s.Postgres, s.Computed = spellDefault(e, text, t, s.constant), s.constant == nil && !s.anchored
	}
	table.SetDefault(field, s.Written)
	return err
}

// setDrawingDefault is setDefault for a text that names some sequences by their ids.
func (d *definition) setDrawingDefault(ctx context.Context, field *deltalog.Field, text string, ids []catalog.ID) error {
	e, err := table.ParseWritten(text)
	if err != nil || ids == nil {
		return err
	}
	var calls []catalog.ID
	t, b := table.TypeOf(*field), d.env().Calling(noteCalls(d.ex, &calls, "")).OwnBinder()
	if call, ok := e.(*ast.Call); ok && strings.EqualFold(call.Name.Last().Name, "nextval") && t.IsInteger() {
		table.SetDefault(field, table.Written{})
		table.SetNumbering(field, &table.Numbering{Sequence: ids[0]})
		return nil
	}
	bound, err := b.Expr(ctx, nil, e, "DEFAULT expressions")
	if err == nil {
		_, err = b.Assign(bound, t, field.Name)
	}
	table.SetDefault(field, table.Written{Postgres: spell(e, text), Sequences: ids, Types: calls})
	return err
}
