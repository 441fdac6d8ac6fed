package load

import (
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// converter reads the values of a column as another type. It is stricter than INSERT: what would change the value is an error.
type converter struct {
	binder *bind.Binder
	column string
	// asked is set if the user has chosen the type, and loads if it is that of a table.
	asked, loads bool
	// at may be nil.
	at *write.Place
	// exact forbids all rounding.
	exact bool
	// lost, unless it is nil, collects the conditions under which a part of the value is left out. That is no error then.
	lost *[]plan.Expr
}

func (s *source) converter(column string, at *write.Place) converter {
	return converter{binder: s.ex.Env().Binder(), column: column, asked: s.loads || s.knownType(column).Kind != types.Unknown, loads: s.loads, at: at, exact: s.isRemembered(column)}
}

// stored converts a value of a Parquet file. The fields of structs go by name.
func (c converter) stored(e plan.Expr, to types.Type) (plan.Expr, error) {
	from := e.Type()
	switch {
	case from.Equal(to):
		return e, nil
	case from.Kind == types.Void:
		return plan.Constant(types.NullOf(to)), nil
	case from.Kind == types.Binary && to.IsString(): // some writers do not mark their strings
		return c.scalar(&plan.Cast{Operand: e, To: types.Of(types.Text), Dialect: ast.Spark, Column: c.column}, to)
	case from.IsString() && to.Kind == types.Binary:
		return &plan.Cast{Operand: e, To: to, Dialect: ast.Spark}, nil
	case !from.IsNested() || from.Kind != to.Kind:
		return c.scalar(e, to)
	case from.Kind == types.Struct:
		return c.fields(e, to)
	}
	entry := &plan.Column{Name: "entry", Type: *from.Elem}
	want, template := *to.Elem, "list_transform($1, $2)"
	if from.Kind == types.Map {
		entry.Type, want, template = entryOf(from), entryOf(to), "map_from_entries(list_transform(map_entries($1), $2))"
	}
	inner := c
	if c.lost != nil {
		inner.lost = new([]plan.Expr)
	}
	body, err := inner.stored(plan.RefTo(entry), want)
	if c.lost != nil && *inner.lost != nil {
		test := &plan.Lambda{Params: []*plan.Column{entry}, Body: anyOf(*inner.lost)}
		entries := "$1"
		if from.Kind == types.Map {
			entries = "map_entries($1)"
		}
		*c.lost = append(*c.lost, &plan.Call{
			Name: "exists", Args: []plan.Expr{e, test}, Result: types.Of(types.Bool), DuckDB: "list_contains(list_transform(" + entries + ", $2), true)",
		})
	}
	each := &plan.Lambda{Params: []*plan.Column{entry}, Body: body}
	return &plan.Call{Name: "transform", Args: []plan.Expr{e, each}, Result: to, DuckDB: template}, err
}

func entryOf(t types.Type) types.Type {
	return types.StructOf(types.Field{Name: "key", Type: *t.Key}, types.Field{Name: "value", Type: *t.Elem})
}

func (c converter) fields(e plan.Expr, to types.Type) (plan.Expr, error) {
	from := e.Type()
	for i, f := range from.Fields {
		if isNew := indexOf(to.Fields, f.Name) < 0; isNew && c.lost != nil {
			*c.lost = append(*c.lost, &plan.IsNull{Operand: &plan.Field{Operand: e, Index: i}, Not: true})
		} else if isNew && c.loads {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "field %q of column %q is not in the table", f.Name, c.column).
				WithHint("Add it with COPY_OPTIONS ('mergeSchema' = 'true').")
		}
	}
	row := &plan.MakeStruct{Struct: to}
	for _, f := range to.Fields {
		value := plan.Constant(types.NullOf(f.Type))
		if i := indexOf(from.Fields, f.Name); i >= 0 {
			var err error
			if value, err = c.stored(&plan.Field{Operand: e, Index: i}, f.Type); err != nil {
				return nil, err
			}
		}
		row.Fields = append(row.Fields, value)
	}
	return &plan.Case{Whens: []plan.When{{Condition: &plan.IsNull{Operand: e, Not: true}, Result: row}}, Else: plan.Constant(types.NullOf(to))}, nil
}

func (c converter) scalar(e plan.Expr, to types.Type) (plan.Expr, error) {
	from := e.Type()
	value, err := c.binder.Assign(e, to, c.column)
	if err != nil && (from.IsString() || to.IsDocument() || !c.loads && c.lost == nil) {
		value, err = c.binder.Cast(e, to)
	}
	if err != nil && c.lost != nil {
		*c.lost = append(*c.lost, &plan.IsNull{Operand: e, Not: true})
		return plan.Constant(types.NullOf(to)), nil
	}
	cast, ok := value.(*plan.Cast)
	if err != nil || !ok || value == e || to.IsString() || from.IsDocument() || from.IsNested() || alwaysFits(from, to) {
		return value, err
	}
	attempt := *cast
	attempt.Try = true
	var lost plan.Expr = &plan.And{Terms: []plan.Expr{&plan.IsNull{Operand: e, Not: true}, &plan.IsNull{Operand: &attempt}}}
	if c.mustComeBack(from, to) {
		back := &plan.Cast{Operand: &attempt, To: from, Try: true, Zone: cast.Zone}
		lost = &plan.Not{Operand: &plan.Compare{Op: plan.NotDistinct, Left: back, Right: e}}
	}
	checked := &plan.Case{Whens: []plan.When{{Condition: lost, Result: c.refusal(e, to)}}, Else: &attempt}
	rounds, err := write.Rounds(c.binder, e, to)
	if rounds != nil {
		checked.Whens = append(checked.Whens, plan.When{Condition: rounds, Result: c.refusal(e, to)})
	}
	if c.lost != nil {
		for i, when := range checked.Whens {
			*c.lost, checked.Whens[i].Result = append(*c.lost, when.Condition), plan.Constant(types.NullOf(to))
		}
	}
	return checked, err
}

func alwaysFits(from, to types.Type) bool {
	switch {
	case from.IsMoment():
		return to.IsMoment() && to.Kind != types.Date
	case !from.IsNumeric(), from.IsFloat():
		return from.Kind == types.Real && to.Kind == types.Double
	case to.IsFloat():
		return to.Kind == types.Double && from.WholeDigits()+from.Scale <= 15
	case to.IsInteger():
		return from.IsInteger() && from.Kind <= to.Kind
	}
	return to.Kind == types.Decimal && from.WholeDigits() <= to.WholeDigits() && from.Scale <= to.Scale
}

// mustComeBack is false where rounding is what the type is for: a fraction, to the scale of a decimal or to a float.
func (c converter) mustComeBack(from, to types.Type) bool {
	if from.IsNumeric() && to.IsNumeric() && c.exact {
		return true
	} else if from.IsNumeric() && to.IsFloat() {
		return !from.IsFloat() && (from.Scale == 0 || !c.asked)
	}
	return from.IsNumeric() && to.IsNumeric() && to.Scale == 0 || from.IsMoment() && to.Kind == types.Date
}

func (c converter) refusal(e plan.Expr, to types.Type) plan.Expr {
	code := sqlerr.InvalidTextRepresentation
	if to.IsMoment() {
		code = sqlerr.InvalidDatetimeFormat
	} else if e.Type().IsNumeric() {
		code = sqlerr.NumericValueOutOfRange
	}
	err := sqlerr.New(code, "column %q of type %s cannot hold the value ", c.column, to)
	if err.Column, err.Hint = c.column, "The option schemaHints of read_files gives a column another type."; c.loads {
		err.Hint = "To round or convert it, load FROM (SELECT ... FROM 'location') with a cast."
	}
	raise := &plan.Raise{Error: err, Values: []plan.Expr{e}, As: to}
	if c.at != nil {
		raise.Values = append(raise.Values, c.at.Words)
	}
	return raise
}
