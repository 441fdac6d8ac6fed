package ddl

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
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
	sql  string
	uses []table.Column
}

// translate binds what the user wrote, in the user's dialect, and returns Spark SQL of the same meaning and of type as.
// Only a default may differ from one evaluation to the next, and it alone sees no columns.
func (d *definition) translate(ctx context.Context, e ast.Expr, what string, as types.Type, isDefault bool) (stored, error) {
	all := table.Columns(d.m)
	var cols []*plan.Column
	for _, c := range all {
		cols = append(cols, &plan.Column{Name: c.Name, Type: c.SQL})
	}
	var scope *bind.Scope
	if !isDefault {
		scope = bind.NewScope(bind.Relation{Name: []string{d.target.ShortName()}, Columns: cols}, nil)
	}
	e, dialect, err := run.UnwrapRule(e, d.st.Settings.SQLDialect())
	if err != nil {
		return stored{}, err
	}
	b := d.st.RuleBinder(dialect)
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
	if bound, err = asStored(b, bound, as, what); err != nil {
		return stored{}, err
	}
	var s stored
	for _, c := range write.Uses(bound, cols) {
		if c.Type.Kind == types.Interval || c.Type.Kind == types.Time {
			return s, sqlerr.Unsupported("using column %s in %s", c.Name, what).WithHint("Other engines see a column of type %s as text.", c.Type.Name())
		}
		s.uses = append(s.uses, all[slices.Index(cols, c)])
	}
	s.sql, err = spark.Expr(bound)
	return s, err
}

// asStored converts an expression to the type that Spark sees the column as. Spark wants it exact, and so in the text.
func asStored(b *bind.Binder, e plan.Expr, as types.Type, what string) (plan.Expr, error) {
	assigned, err := b.Assign(e, as, what)
	if err != nil {
		return nil, err
	}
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
		s, err := d.translate(ctx, def.Generated, "generated column "+field.Name, table.TypeOf(*field), false)
		if err != nil {
			return err
		}
		field.SetGeneration(s.sql)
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
		return d.setDefault(ctx, field, def.Default)
	}
	return nil
}

func (d *definition) setDefault(ctx context.Context, field *deltalog.Field, e ast.Expr) error {
	if _, identity := field.Identity(); identity || field.Generation() != "" {
		return sqlerr.New(sqlerr.SyntaxError, "column %q is generated and cannot have a default", field.Name).At(e.Position())
	}
	if literal, ok := e.(*ast.Literal); ok && literal.Kind == ast.NullLiteral {
		field.SetDefault("") // the same, without a table feature that shuts out other writers
		return nil
	}
	s, err := d.translate(ctx, e, "the default of column "+field.Name, table.TypeOf(*field), true)
	field.SetDefault(s.sql)
	return err
}
