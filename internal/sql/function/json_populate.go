package function

import (
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// populateOne is the rule of json_populate_record.
func populateOne(c *call) (err error) {
	c.Expr, err = c.overBase(func(base plan.Expr) (plan.Expr, error) {
		document := &plan.Column{Type: c.arg(1)}
		row, err := decoder{c.env}.populate(base, plan.RefTo(document))
		given := &plan.Case{Whens: []plan.When{{Condition: &plan.IsNull{Operand: plan.RefTo(document)}, Result: base}}, Else: row}
		return &plan.Let{Column: document, Value: c.Args[1], Body: given}, err
	})
	return err
}

// populateEach is the rule of json_populate_recordset.
func populateEach(c *call) (err error) {
	c.Spread = true
	c.Expr, err = c.overBase(func(base plan.Expr) (plan.Expr, error) {
		objects := step(arrayElements, types.ArrayOf(types.Of(types.JSON)), c.Args[1])
		return c.env.each(objects, func(d plan.Expr) (plan.Expr, error) { return decoder{c.env}.populate(base, d) })
	})
	return err
}

// overBase gives body the row that is the first argument, to use several times.
func (c *call) overBase(body func(base plan.Expr) (plan.Expr, error)) (plan.Expr, error) {
	if c.arg(0).Kind != types.Struct {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "first argument of %s must be a row type", c.Column)
	}
	base := &plan.Column{Type: c.arg(0)}
	result, err := body(plan.RefTo(base))
	return &plan.Let{Column: base, Value: c.Args[0], Body: result}, err
}

// populate returns a row with the members of an object in the place of the fields that have their names.
func (r decoder) populate(base, d plan.Expr) (plan.Expr, error) {
	object := &plan.Column{Type: types.Of(types.JSON)}
	row := &plan.MakeStruct{Struct: base.Type()}
	for i, f := range base.Type().Fields {
		member, old := step(jsonField, object.Type, plan.RefTo(object), textConst(f.Name)), &plan.Field{Operand: base, Index: i}
		value, err := r.read(member, f.Type)
		if err == nil && f.Type.Record {
			value, err = r.populate(old, step("nullif($1, 'null')", object.Type, member))
		}
		if err == nil {
			value, err = r.env.Implicit(value, f.Type)
		}
		if err != nil {
			return nil, err
		}
		row.Fields = append(row.Fields, &plan.Case{Whens: []plan.When{{Condition: &plan.IsNull{Operand: member}, Result: old}}, Else: value})
	}
	return &plan.Let{Column: object, Value: step(checkedObject, object.Type, d), Body: &plan.Case{
		Whens: []plan.When{{Condition: &plan.IsNull{Operand: plan.RefTo(object)}, Result: constOf(types.NullOf(row.Struct))}}, Else: row,
	}}, nil
}
