package write

import (
	"slices"
	"strconv"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Assign casts a value for a column, or for the field at a path in one. The fields of its structs go by name.
func (d *Definition) Assign(e plan.Expr, to types.Type, path string) (plan.Expr, error) {
	if err := checkFields(e.Type(), to, path); err != nil {
		return nil, err
	}
	return d.env().Binder().Assign(e, to, path)
}

// checkFields refuses a struct with a field whose name the target lacks. One whose fields have no names goes by position.
func checkFields(from, to types.Type, path string) error {
	if from.Key != nil && to.Key != nil {
		if err := checkFields(*from.Key, *to.Key, path+".key"); err != nil {
			return err
		}
	}
	if from.Elem != nil && to.Elem != nil {
		return checkFields(*from.Elem, *to.Elem, path)
	}
	if from.Kind != types.Struct || to.Kind != types.Struct {
		return nil
	}
	for _, f := range from.Fields {
		if plan.FieldIndex(to, f.Name) < 0 && !nameless(from) {
			err := sqlerr.New(sqlerr.DatatypeMismatch, "[DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION] column %q has no field %q", path, f.Name)
			err.Column = path
			return err.WithHint("Name the fields as the column does, or let the statement add them WITH SCHEMA EVOLUTION.")
		}
	}
	sources, ok := plan.FieldSources(from, to, true)
	for i, source := range sources {
		if ok && source >= 0 {
			if err := checkFields(from.Fields[source].Type, to.Fields[i].Type, path+"."+to.Fields[i].Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// nameless reports whether all fields of a struct have the names that ROW or struct makes up.
func nameless(t types.Type) bool {
	for i, f := range t.Fields {
		if n := strconv.Itoa(i + 1); f.Name != "f"+n && f.Name != "col"+n {
			return false
		}
	}
	return true
}

// Supply casts a value that a new row gives to a column. The fields of its structs go by name.
func (d *Definition) Supply(column int, e plan.Expr) (plan.Expr, error) {
	if err := checkFields(e.Type(), d.Columns[column].SQL, d.Columns[column].Name); err != nil {
		return nil, err
	}
	return d.supply(column, e)
}

// SupplyInOrder is Supply for a plain INSERT. There Spark takes fields by position, whatever their names. PostgreSQL's
// dialect does so unless the column has all the names, and so does a statement that has evolved the column by those names.
func (d *Definition) SupplyInOrder(column int, e plan.Expr, evolved bool) (_ plan.Expr, err error) {
	if e.Type().IsNested() && !evolved && d.env().Dialect == ast.Spark {
		if e, err = d.env().Binder().Cast(e, namedAs(e.Type(), d.Columns[column].SQL)); err != nil {
			return nil, err
		}
	}
	return d.supply(column, e)
}

// namedAs returns t with the names of model, in each struct that has as many fields.
func namedAs(t, model types.Type) types.Type {
	if t.Key != nil && model.Key != nil {
		t.Key = new(namedAs(*t.Key, *model.Key))
	}
	if t.Elem != nil && model.Elem != nil {
		t.Elem = new(namedAs(*t.Elem, *model.Elem))
	}
	if len(t.Fields) == len(model.Fields) {
		t.Fields = slices.Clone(t.Fields)
		for i, f := range model.Fields {
			t.Fields[i] = types.Field{Name: f.Name, Type: namedAs(t.Fields[i].Type, f.Type)}
		}
	}
	return t
}

func (d *Definition) supply(column int, e plan.Expr) (plan.Expr, error) {
	c := d.Columns[column]
	if d.supplied != nil {
		d.supplied(c.Name)
	}
	_, identity := c.Identity()
	if _, always := c.IsIdentity(); always && (!d.Overrides || identity && !d.Rules.LetsOverride()) {
		err := sqlerr.New(sqlerr.GeneratedAlways,
			"[DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED] Providing values for GENERATED ALWAYS AS IDENTITY column %s is not supported", c.Name).
			WithHint("Leave the column out of the column list, or give DEFAULT.")
		err.Column = c.Name
		return nil, err
	}
	e, err := d.env().Binder().Assign(e, c.SQL, c.Name)
	if given, ok := e.(*plan.Const); err != nil || !identity || !c.Nullable || ok && !given.Value.Null {
		return e, err
	}
	// Other engines make identity columns that may be NULL. The rows that are there stay, but none is added.
	violation := sqlerr.New(sqlerr.NotNullViolation, notNullMessage, c.Name)
	violation.Table, violation.Column = d.ShortName(), c.Name
	value := &plan.Column{Type: c.SQL}
	return &plan.Let{Column: value, Value: e, Body: failIf(&plan.IsNull{Operand: plan.RefTo(value)}, violation, plan.RefTo(value))}, nil
}

func failIf(condition plan.Expr, err *sqlerr.Error, otherwise plan.Expr) plan.Expr {
	return &plan.Case{Whens: []plan.When{{Condition: condition, Result: &plan.Raise{Error: err, As: otherwise.Type()}}}, Else: otherwise}
}

// roundTimes rounds a time, or those in an array, to so many digits of a second.
func (d *Definition) roundTimes(e plan.Expr, digits *int) (plan.Expr, error) {
	switch of := e.Type(); {
	case digits == nil || *digits >= types.SecondDigits:
	case of.Kind == types.Array:
		element := &plan.Column{Name: "element", Type: *of.Elem}
		rounded, err := d.roundTimes(plan.RefTo(element), digits)
		if err != nil {
			return nil, err
		}
		return d.env().Binder().Call("transform", e, &plan.Lambda{Params: []*plan.Column{element}, Body: rounded})
	case of.Kind >= types.Time && of.Kind <= types.Interval:
		return d.env().Binder().Call("timestamp", e, plan.Constant(types.IntValue(int32(*digits))))
	}
	return e, nil
}
