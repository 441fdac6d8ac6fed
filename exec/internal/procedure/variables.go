package procedure

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/internal/codec"
	"deltad/internal/engine"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// shape is what a value is converted to. An Unknown type takes any, as a record does.
type shape struct {
	types.Type
	domain       *types.Domain
	secondDigits *int
	// exact is set if a NUMERIC without precision may not keep the digits that it comes with.
	exact bool
}

type variable struct {
	shape
	value   types.Value
	notNull bool
}

// fixed returns a variable with the type of its first value.
func fixed(v types.Value) variable { return variable{shape: shape{Type: v.Type}, value: v} }

func (f *frame) declare(ctx context.Context, d *ast.Declaration) error {
	to, err := f.shapeOf(ctx, d)
	if err != nil {
		return err
	}
	first := types.NullOf(to.Type)
	if d.Default != nil {
		if first, err = f.evaluate(ctx, d.Default); err != nil {
			return err
		}
	}
	if to.Kind == types.Unknown && !d.Record {
		to.Type = first.Type
	}
	f.variables[d.Slot] = variable{shape: to, notNull: d.NotNull, value: types.NullOf(to.Type)}
	return f.assign(ctx, d.Target, first)
}

func (f *frame) shapeOf(ctx context.Context, d *ast.Declaration) (to shape, _ error) {
	switch {
	case d.LikeVariable != nil && d.LikeVariable.Fields == nil:
		return f.variables[d.LikeVariable.Slot].shape, nil
	case d.LikeVariable != nil:
		v, err := f.valueOf(*d.LikeVariable)
		return shape{Type: v.Type}, err
	case d.Type != nil && !d.Type.Type.Holds(types.Type.IsUnresolved):
		return shape{Type: d.Type.Type, secondDigits: d.Type.SecondDigits}, nil
	case d.Type == nil && d.Like == nil:
		return to, nil
	}
	err := f.compute(ctx, func(ex *run.Execution) error {
		var written ast.RoutineType
		switch {
		case d.Type != nil:
			written.Type = d.Type.Type
		case d.Row:
			if _, err := ex.Names.FindRelation(d.Like); err != nil {
				return err
			}
			written.Type.Defined = &types.Defined{Written: d.Like.Parts()}
		default:
			written.Column = d.Like
		}
		param, err := ex.Names.ParamOf(ctx, ast.RoutineParam{Type: written}, true)
		if err != nil {
			return err
		}
		typed, err := ex.Names.TypedParam(ctx, &catalog.Routine{Dialect: ast.Spark.String()}, param)
		to = shape{Type: typed.Type, domain: typed.Domain}
		return err
	})
	return to, err
}

// compute gives work an execution that reads no table.
func (f *frame) compute(ctx context.Context, work func(*run.Execution) error) error {
	ex := f.session.Within(ctx, f.caller, bind.Params{}, f.nesting)
	defer ex.Close(ctx)
	if err := ex.Start(ctx); err != nil {
		return err
	}
	return work(ex)
}

func fieldOf(row *types.Value, i int) types.Value {
	if row.Null {
		return types.NullOf(row.Type.Fields[i].Type)
	}
	v := row.Elems[i]
	v.Type = row.Type.Fields[i].Type
	return v
}

func findField(row *types.Value, record, field string) (int, error) {
	if row.Type.Kind == types.Unknown {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "record %q is not assigned yet", record).
			WithDetail("The tuple structure of a not-yet-assigned record is indeterminate.")
	}
	i := plan.FieldIndex(row.Type, field)
	if i < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedColumn, "record %q has no field %q", record, field)
	}
	return i, nil
}

func (f *frame) valueOf(t ast.Target) (types.Value, error) {
	v := f.variables[t.Slot].value
	for _, field := range t.Fields {
		i, err := findField(&v, t.Name, field)
		if err != nil {
			return v, err
		}
		v = fieldOf(&v, i)
	}
	return v, nil
}

// mentioned returns what a name in a statement stands for, or bind.NoVariable and perhaps why.
func (f *frame) mentioned(m *ast.Mention) (types.Value, error) {
	for _, slot := range m.Rows {
		if v, err := f.valueOf(ast.Target{Slot: slot, Fields: []string{m.Name}}); err == nil {
			return v, nil
		}
	}
	if m.Slot < 0 {
		return bind.NoVariable, nil
	}
	v, err := f.valueOf(m.Target)
	if err != nil {
		return bind.NoVariable, err
	} else if v.Type.Kind == types.Unknown {
		v.Type = types.Of(types.Text)
	}
	return v, nil
}

func (f *frame) assign(ctx context.Context, t ast.Target, v types.Value) (err error) {
	to := &f.variables[t.Slot]
	switch {
	case len(t.Fields) > 0:
		v, err = f.withField(ctx, to.value, t.Name, t.Fields, v)
	case to.Kind == types.Unknown && v.Null && v.Type.Kind != types.Struct:
		v = types.NullOf(to.value.Type)
	case to.Kind == types.Unknown && v.Type.Kind != types.Struct:
		err = sqlerr.New(sqlerr.DatatypeMismatch, "cannot assign non-composite value to a record variable")
	case to.notNull && v.Null:
		err = sqlerr.New(sqlerr.NullValueNotAllowed, "null value cannot be assigned to variable %q declared NOT NULL", t.Name)
	case to.Kind != types.Unknown:
		v, err = f.convert(ctx, v, to.shape)
	}
	if err == nil {
		to.value = v
	}
	return err
}

// withField returns a copy of a row, since others may share its fields.
func (f *frame) withField(ctx context.Context, row types.Value, name string, path []string, v types.Value) (types.Value, error) {
	i, err := findField(&row, name, path[0])
	if err != nil {
		return row, err
	}
	if len(path) > 1 {
		v, err = f.withField(ctx, fieldOf(&row, i), path[0], path[1:], v)
	} else {
		v, err = f.convert(ctx, v, shape{Type: row.Type.Fields[i].Type, exact: true})
	}
	fields := make([]types.Value, len(row.Type.Fields))
	for j := range fields {
		fields[j] = fieldOf(&row, j)
	}
	fields[i] = v
	return types.Value{Type: row.Type, Elems: fields}, err
}

// assignRow gives some targets the columns of a row, or NULL for a nil one. One target that is a record takes them all.
func (f *frame) assignRow(ctx context.Context, targets []ast.Target, rowType types.Type, row []types.Value) error {
	whole := types.Value{Type: rowType, Elems: row}
	if row == nil {
		for _, field := range rowType.Fields {
			whole.Elems = append(whole.Elems, types.NullOf(field.Type))
		}
	}
	if to := f.variables[targets[0].Slot].Type; len(targets) == 1 && len(targets[0].Fields) == 0 && (to.Kind == types.Unknown || to.Kind == types.Struct) &&
		(!f.program.Script || to.Kind == types.Unknown || len(whole.Elems) > 1) {
		return f.assign(ctx, targets[0], whole)
	}
	for i, t := range targets {
		v := types.NullOf(types.Of(types.Text))
		if i < len(whole.Elems) {
			v = whole.Elems[i]
		}
		if err := f.assign(ctx, t, v); err != nil {
			return err
		}
	}
	return nil
}

// convert is an assignment cast, or else goes by way of text.
func (f *frame) convert(ctx context.Context, v types.Value, to shape) (_ types.Value, err error) {
	if dimensions, _ := v.Type.Dimensions(); dimensions > 0 && to.Kind == types.Array && !to.exact {
		to.Type = to.WithDimensions(dimensions)
	}
	loose := !to.exact && to.Holds(func(t types.Type) bool { return t.Bare })
	switch {
	case v.Null:
		v = types.NullOf(to.Type)
	case to.Kind == types.Struct && v.Type.Kind == types.Struct:
		v, err = f.convertRow(ctx, v, to.Type)
	case loose && to.Kind == types.Decimal && v.Type.Kind == types.Decimal:
		v = bare(v)
	case v.Type.Equal(to.Type) && !v.Type.Bare && to.secondDigits == nil:
		v.Type = to.Type
	default:
		err = f.compute(ctx, func(ex *run.Execution) (err error) {
			v, err = cast(ctx, ex, v, to, loose)
			return err
		})
	}
	if err == nil && to.domain != nil {
		err = f.compute(ctx, func(ex *run.Execution) error { return checkDomain(ctx, ex, v, to.domain) })
	}
	return v, err
}

// bare makes a decimal a NUMERIC that has the digits which it would show.
func bare(v types.Value) types.Value {
	switch {
	case v.Type.Unsized:
		v.Decimal = decimal.RequireFromString(v.Decimal.String())
	case !v.Type.Bare:
		v.Decimal = v.Decimal.Round(int32(v.Type.Scale)) //nolint:gosec // at most 38
	}
	v.Type = types.BareDecimal()
	return v
}

// settled gives a NUMERIC that is bare the precision of its value.
func settled(v types.Value) (types.Value, error) {
	params, err := bind.ParamsOf([]types.Value{v})
	return params.Values[0], err
}

// convertRow goes by position. Missing fields are NULL.
func (f *frame) convertRow(ctx context.Context, v types.Value, to types.Type) (_ types.Value, err error) {
	if v.Type.Equal(to) && !slices.ContainsFunc(v.Type.Fields, func(f types.Field) bool { return f.Type.Bare }) {
		v.Type = to
		return v, nil
	}
	row := types.Value{Type: to, Elems: make([]types.Value, len(to.Fields))}
	for i, field := range to.Fields {
		if row.Elems[i] = types.NullOf(field.Type); i < len(v.Elems) {
			if row.Elems[i], err = f.convert(ctx, fieldOf(&v, i), shape{Type: field.Type, exact: true}); err != nil {
				return row, err
			}
		}
	}
	return row, nil
}

func cast(ctx context.Context, ex *run.Execution, v types.Value, to shape, loose bool) (types.Value, error) {
	v, err := settled(v)
	if err != nil {
		return v, err
	}
	b := ex.Env().Binder()
	convert := func(v types.Value) (plan.Expr, error) {
		if loose {
			return b.Cast(plan.Constant(v), to.Type)
		}
		return b.Assign(plan.Constant(v), to.Type, "")
	}
	e, err := convert(v)
	if sqlerr.Is(err, sqlerr.DatatypeMismatch) || sqlerr.Is(err, sqlerr.CannotCoerce) {
		e, err = convert(types.Value{Text: textOf(v, ex.Settings.Zone())})
	}
	if err == nil && to.secondDigits != nil {
		e, err = b.Call("timestamp", e, plan.Constant(types.IntValue(int32(*to.secondDigits)))) //nolint:gosec // at most 6
	}
	if err == nil {
		v, err = ex.Evaluate(ctx, e)
	}
	switch {
	case err != nil:
	case !loose:
		v.Type = to.Type
	case to.Kind == types.Decimal:
		v = bare(v)
	}
	return v, err
}

func checkDomain(ctx context.Context, ex *run.Execution, v types.Value, domain *types.Domain) error {
	v, err := settled(v)
	if err != nil {
		return err
	}
	column := &plan.Column{Type: v.Type}
	violations, err := ex.Env().Binder().DomainViolations(ctx, domain, column)
	for i := 0; err == nil && i < len(violations); i++ {
		var broken types.Value
		if broken, err = ex.Evaluate(ctx, &plan.Let{Column: column, Value: plan.Constant(v), Body: violations[i].When}); err == nil && isTrue(broken) {
			return violations[i].Error
		}
	}
	return err
}

func isTrue(v types.Value) bool { return !v.Null && v.Int != 0 }

// textOf writes a value that is not NULL as a result has it.
func textOf(v types.Value, zone *time.Location) string {
	v, _ = settled(v) // if it has too many digits, the next use says so
	batch := engine.ConstantBatch([][]types.Value{{v}}, []types.Type{v.Type})
	if batch == nil {
		return v.Text
	}
	return string((&codec.Encoder{Zone: zone}).AppendText(nil, batch.Column(0), 0))
}
