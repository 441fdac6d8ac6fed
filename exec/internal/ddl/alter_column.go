package ddl

import (
	"cmp"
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
		return a.skipIf(action.IfNotExists,
			sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", name.String(), a.target.ShortName()).At(def.Name.Position()))
	}
	field, err := a.newField(def)
	if err != nil {
		return err
	}
	filled := def.NotNull || def.Default != nil || def.Generated != nil || def.Identity != nil || hasNotNull(def.Type)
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
		if err := a.changeType(ctx, field, action.Column, path, a.rules().Settle(*action.Type)); err != nil {
			return err
		}
		if err := a.changeSecondDigits(field, a.rules().SecondDigits(action.SecondDigits)); err != nil {
			return err
		}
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
		err = a.setDefault(ctx, field, nil, "")
	case action.SetDefault != nil && len(action.Column) > 1:
		err = sqlerr.Unsupported("a default for a field of a struct")
	case action.SetDefault != nil:
		err = a.setDefault(ctx, field, action.SetDefault, action.DefaultText)
	case action.SyncIdentity:
		err = a.syncIdentity(ctx, field)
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
	if action.Type != nil { // an expression may give other values for another type
		for _, key := range a.target.KeysComputedFrom(ctx, action.Column.Parts()) {
			if err := a.target.ValidateKey(ctx, key); err != nil {
				return err
			}
		}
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

// changeType allows what leaves the data files as they are: the same type, text with a looser limit, or a wider type.
func (a *alteration) changeType(ctx context.Context, field *deltalog.Field, name ast.Name, path []string, to types.Type) error {
	changed, err := table.NewField(field.Name, to)
	if err != nil {
		return err
	}
	whole := table.TypeOf(*field)
	from := table.PartOf(&whole, path)
	_, identity := field.Identity()
	switch to = table.TypeOf(changed); {
	case from.Equal(to) && (from.Kind != types.Decimal || from.Exact == to.Exact):
	case from.Equal(to), identity && to.IsInteger() && to.Kind > from.Kind,
		from.IsString() && to.IsString() && to.Kind != types.Char && (to.Length == 0 || from.Length > 0 && to.Length >= from.Length):
		*from = to
		table.SetDeclaredType(field, whole)
	case field.Generation() != "":
		return sqlerr.Unsupported("changing the type of generated column %s", field.Name)
	case from.Elem != nil || from.Fields != nil:
		return sqlerr.Unsupported("changing the type of nested column %s as a whole", name.String()).
			WithHint("Name the part: column.field, column.element, column.key or column.value.")
	default:
		if err := table.Widen(a.m, field, path, to); err != nil {
			return err
		}
		return a.checkUnused(ctx, name)
	}
	return nil
}

// changeSecondDigits refuses a precision that the times in the files may not have.
func (a *alteration) changeSecondDigits(field *deltalog.Field, digits *int) error {
	old := cmp.Or(table.Column{Field: *field}.SecondDigits(), new(types.SecondDigits))
	if digits != nil && *digits < *old && a.target.Snapshot.NumFiles() > 0 {
		return sqlerr.Unsupported("lowering the precision of column %s in a table that has rows", field.Name)
	}
	table.SetSecondDigits(field, digits)
	return nil
}

func (a *alteration) setNotNull(ctx context.Context, field *deltalog.Field, name ast.Name, notNull bool) error {
	if _, identity := field.Identity(); identity && !notNull {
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

func (a *alteration) syncIdentity(ctx context.Context, field *deltalog.Field) error {
	id, ok := field.Identity()
	if !ok {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "[DELTA_IDENTITY_COLUMNS_ALTER_NON_IDENTITY_COLUMN] column %q is not an identity column", field.Name)
	}
	source, extreme := a.target.Read(), "max"
	if id.Step < 0 {
		extreme = "min"
	}
	column := source.Columns()[a.target.Snapshot.Schema().Index(field.Name)]
	rows, err := a.ex.All(ctx, &plan.Aggregate{Input: source.Scan, Measures: []*plan.Measure{write.Extreme(extreme, column)}})
	if err != nil || rows[0][0].Null {
		return err
	}
	if id, ok = table.SyncedIdentity(id, rows[0][0].Int); !ok {
		return sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "identity column %s has run out of values", field.Name)
	}
	field.SetIdentity(id)
	return nil
}
