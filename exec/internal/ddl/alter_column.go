package ddl

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func (a *alteration) addColumn(ctx context.Context, action *ast.AddColumn) error {
	def, name := action.Column, append(slices.Clip(action.Parent), action.Column.Name)
	members, err := a.members(action.Parent)
	if err != nil {
		return err
	}
	if _, err := a.field(name); err == nil {
		return skipIf(a.ex, action.IfNotExists,
			sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", name.String(), a.target.ShortName()).At(def.Name.Position()))
	}
	field, err := a.newField(def)
	if err != nil {
		return err
	}
	filled := def.NotNull || def.Default != nil || def.Generated != nil || def.Identity != nil || hasNotNull(def.Type) ||
		table.Column{Field: field}.Domain() != nil
	if filled && len(action.Parent) > 0 {
		return sqlerr.Unsupported("adding a field with NOT NULL, a default or a generated value to a struct").At(def.Name.Position())
	}
	if *members, err = a.place(*members, field, action.Placement); err != nil {
		return err
	}
	a.added = append(a.added, map[string]string{"column": name.String(), "type": def.Type.Spark()})
	if len(action.Parent) == 0 {
		if err := a.setExpressions(ctx, def); err != nil {
			return err
		}
	}
	if err := a.commit(ctx, "ADD COLUMNS", deltalog.TextMap{"columns": run.JSONText(a.added)}); err != nil {
		return err
	}
	if filled {
		if err := a.fillColumn(ctx, a.m.Schema.Index(field.Name)); err != nil {
			return err
		}
	}
	for _, c := range action.Constraints {
		if err := a.constrain(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func hasNotNull(t types.Type) bool {
	return slices.ContainsFunc(t.Fields, func(f types.Field) bool { return f.NotNull || hasNotNull(f.Type) })
}

// fillColumn gives the old rows the value of a new column. Delta applies a default only when it writes a row.
func (a *alteration) fillColumn(ctx context.Context, column int) error {
	t := a.target
	if t.Snapshot.NumFiles() == 0 {
		return t.CheckRules(ctx)
	}
	if err := t.Snapshot.CheckRemovable(); err != nil {
		return err
	}
	edit := table.Edit{Removed: t.AllFiles()}
	old := a.ex.Scans.ReadFiles(t.Table, t.Snapshot, edit.Removed)
	old.Scan.Variants = plan.VariantJSON // the new column may be computed from them
	variant := write.Variant{Values: plan.Refs(old.Columns())}
	variant.Values[column] = nil
	var err error
	if edit.Added, err = t.Write(ctx, write.Rows{Input: old.Scan, ID: old.Track(), Variants: []write.Variant{variant}, Only: []int{column}}); err != nil {
		return err
	}
	return t.Stage(txn.Change{Actions: edit.Actions(true), Metrics: table.OutputMetrics(edit.Added)})
}

func (a *alteration) place(fields []deltalog.Field, field deltalog.Field, at ast.Placement) ([]deltalog.Field, error) {
	i := len(fields)
	if at.First {
		i = 0
	} else if at.After != nil {
		if i = (deltalog.Schema{Fields: fields}).Index(at.After.Name) + 1; i == 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", at.After.Name, a.target.ShortName()).At(at.After.Position())
		}
	}
	return slices.Insert(fields, i, field), nil
}

func (a *alteration) alterColumn(ctx context.Context, action *ast.AlterColumn) error {
	field, path, err := a.fieldAround(action.Column)
	if err != nil {
		return err
	}
	if len(path) > 0 && (action.Type == nil || action.Comment != nil || action.NotNull != nil || action.Placement != nil) {
		return sqlerr.Unsupported("changing more than the type of an element, a key or a value").At(action.Column[0].Position())
	}
	if action.Type != nil {
		if err := a.alterTypes(ctx, action); err != nil {
			return err
		}
		field, _, _ = a.fieldAround(action.Column) // found above
	}
	if action.Comment != nil {
		field.SetComment(*action.Comment)
	}
	if action.NotNull != nil {
		if err := a.setNotNull(ctx, field, action.Column, *action.NotNull); err != nil {
			return err
		}
	}
	switch {
	case action.DropDefault:
		err = a.changeDefault(ctx, field, nil, "")
	case action.SetDefault != nil && len(action.Column) > 1:
		err = sqlerr.Unsupported("a default for a field of a struct")
	case action.SetDefault != nil:
		err = a.changeDefault(ctx, field, action.SetDefault, action.DefaultText)
	case action.DropExpression && field.Generation() == "":
		err = skipIf(a.ex, action.IfExists, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"column %q of relation %q is not a stored generated column", field.Name, a.target.ShortName()))
	case action.DropExpression:
		table.SetGeneration(field, table.Written{})
	case action.SyncIdentity, action.AddIdentity != nil, action.DropIdentity, action.Always != nil, action.Sequence != nil:
		err = a.alterIdentity(ctx, field, action)
	}
	if err != nil {
		return err
	}
	if action.Placement != nil {
		members, _ := a.members(action.Column[:len(action.Column)-1]) // found above
		moved := *field
		rest := slices.DeleteFunc(*members, func(f deltalog.Field) bool { return f.Name == moved.Name })
		if *members, err = a.place(rest, moved, *action.Placement); err != nil {
			return err
		}
	}
	if err := a.commit(ctx, "CHANGE COLUMN", deltalog.TextMap{"column": action.Column.String()}); err != nil {
		return err
	}
	if action.SetDefault == nil {
		return nil
	}
	return a.target.CheckRules(ctx)
}

// fieldAround returns the field that a name means, or else the one in whose arrays and maps it ends, and the path from there.
func (a *alteration) fieldAround(name ast.Name) (*deltalog.Field, []string, error) {
	field, err := a.field(name)
	if err == nil || len(name) == 1 {
		return field, nil, err
	}
	field, path, outerErr := a.fieldAround(name[:len(name)-1])
	if outerErr != nil {
		return nil, nil, err
	}
	path = append(path, name.Last().Name)
	for t, i := &field.Type, 0; i < len(path); i++ {
		if t = t.Part(path[i]); t == nil {
			return nil, nil, err
		}
	}
	return field, path, nil
}

// changeDefault is setDefault for a column that may be a serial one, whose sequence then stays.
func (a *alteration) changeDefault(ctx context.Context, field *deltalog.Field, e ast.Expr, text string) error {
	if (table.Column{Field: *field}).Serial() {
		if _, err := a.sequenceOf(ctx, field); err != nil {
			return err
		}
	}
	return a.setDefault(ctx, field, e, text)
}

func (a *alteration) setNotNull(ctx context.Context, field *deltalog.Field, name ast.Name, notNull bool) error {
	if identity, _ := (table.Column{Field: *field}).IsIdentity(); identity && !notNull {
		return sqlerr.New(sqlerr.SyntaxError, "column %q of relation %q is an identity column", field.Name, a.target.ShortName())
	}
	if keys := a.target.Keys; !notNull && len(name) == 1 && len(keys) > 0 && keys[0].Kind == table.PrimaryKey && slices.Contains(keys[0].Columns, field.Name) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "column %q is in a primary key", field.Name)
	}
	if notNull && field.Nullable {
		if err := a.checkNoNulls(ctx, name); err != nil {
			return err
		}
	}
	field.Nullable = !notNull
	return nil
}

func (a *alteration) checkNoNulls(ctx context.Context, name ast.Name) error {
	source := a.target.Read()
	value := plan.RefTo(source.Columns()[a.target.Snapshot.Schema().Index(name[0].Name)])
	for _, part := range name[1:] {
		i := plan.FieldIndex(value.Type(), part.Name)
		if i < 0 {
			return sqlerr.Unsupported("SET NOT NULL inside an array or a map").At(part.Position())
		}
		value = &plan.Field{Operand: value, Index: i}
	}
	n, err := a.ex.Count(ctx, plan.First(&plan.Filter{Input: source.Scan, Condition: &plan.IsNull{Operand: value}}))
	if err != nil || n == 0 {
		return err
	}
	violation := sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", name.String(), a.target.ShortName())
	violation.Table, violation.Column = a.target.ShortName(), name.String()
	return violation
}
