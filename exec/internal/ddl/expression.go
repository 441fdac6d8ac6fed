package ddl

import (
	"context"
	"slices"

	"deltad/deltalog"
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

// translate binds what the user wrote, in the user's dialect, and returns Spark SQL of the same meaning and of type as.
// Only a default may differ from one evaluation to the next, and it alone sees no columns.
func (d *definition) translate(ctx context.Context, e ast.Expr, text, what string, as types.Type, isDefault bool) (stored, error) {
	all := table.Columns(d.m)
	var cols []*plan.Column
	for _, c := range all {
		cols = append(cols, &plan.Column{Name: c.Name, Type: c.SQL})
	}
	var scope *bind.Scope
	if !isDefault {
		scope = bind.NewScope(bind.Relation{Name: []string{d.target.ShortName()}, Columns: cols}, nil)
	}
	rule, err := d.ex.Env().ReadRule(e, d.rules())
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
	if !isDefault && plan.Volatile(bound) {
		return stored{}, sqlerr.New(sqlerr.InvalidObjectDefinition, "[DELTA_NON_DETERMINISTIC_EXPRESSION] %s must give the same value every time", what).At(e.Position())
	}
	assigned, err := b.Assign(bound, as, what)
	if err == nil {
		bound, err = asStored(b, bound, assigned, what)
	}
	if err != nil {
		return stored{}, err
	}
	var s stored
	plan.WalkAll(bound, func(e plan.Expr) {
		if _, isConst := e.(*plan.Const); e.Type().Kind == types.TimestampTZ {
			s.zoned, s.anchored = true, s.anchored || isConst
		}
	})
	for _, c := range write.Uses(bound, cols) {
		if c.Type.Kind == types.Interval || c.Type.Kind == types.Time {
			return s, sqlerr.Unsupported("using column %s in %s", c.Name, what).WithHint("Other engines see a column of type %s as text.", c.Type.Name())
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
	if _, isConst := assigned.(*plan.Const); isConst || !as.IsString() && target.Kind != as.Kind {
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
		s, err := d.translate(ctx, def.Generated, def.Text, "generated column "+field.Name, table.TypeOf(*field), false)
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
	if (table.Column{Field: *field}).Serial() {
		return sqlerr.Unsupported("changing the default of serial column %s", field.Name)
	} else if _, identity := field.Identity(); identity || field.Generation() != "" {
		return sqlerr.New(sqlerr.SyntaxError, "column %q is generated, and its default cannot be changed", field.Name)
	}
	if literal, ok := e.(*ast.Literal); e == nil || ok && literal.Kind == ast.NullLiteral {
		table.SetDefault(field, table.Written{}) // the same, without a table feature that shuts out other writers
		return nil
	}
	t := table.TypeOf(*field)
	s, err := d.translate(ctx, e, text, "the default of column "+field.Name, t, true)
	if s.Postgres != "" {
		s.Postgres, s.Computed = spellDefault(e, text, t, s.constant), s.constant == nil && !s.anchored
	}
	table.SetDefault(field, s.Written)
	return err
}
