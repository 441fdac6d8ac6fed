package function

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sql/document"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// documentText is the template of the document $1 as text: a string without its quotes, and anything else as it is written.
var _, documentText = reader("''", func(d document.Doc, _ string) (document.Doc, bool) { return d, true })

// schema reads argument i as a type, or as the fields of a struct.
func (c *call) schema(i int) (types.Type, error) {
	v, ok := c.known(i)
	if !ok {
		return types.Type{}, sqlerr.Unsupported("%s with a schema that is not a constant", c.Name)
	}
	t, err := parser.ParseType(v.Text, ast.Spark)
	if err != nil {
		t, err = parser.ParseType("STRUCT<"+v.Text+">", ast.Spark)
	}
	if err != nil {
		return t, sqlerr.New(sqlerr.SyntaxError, `invalid schema "%s"`, v.Text).WithDetail("%v", err)
	}
	return t, t.CheckResolved()
}

// decoder builds the expression that reads a document as a type.
type decoder struct{ env *Env }

func (r decoder) read(d plan.Expr, t types.Type) (plan.Expr, error) {
	switch t.Kind {
	case types.JSON, types.JSONB, types.Variant:
		return r.env.Implicit(step("nullif($1, 'null')", types.Of(types.JSON), d), t)
	case types.Struct:
		return r.readStruct(d, t)
	case types.Array:
		elements := step(unlessJSONNull(arrayElements), types.ArrayOf(types.Of(types.JSON)), d)
		array, err := r.env.each(elements, func(e plan.Expr) (plan.Expr, error) { return r.read(e, *t.Elem) })
		if err == nil && t.IsMatrix() {
			array = plan.As(array, types.Stacked(*array.Type().Elem))
		}
		return array, err
	case types.Map:
		return r.readMap(d, t)
	}
	text := textCall(documentText, d)
	if t.IsString() { // a cast would cut it
		return r.env.Assign(text, t, "")
	}
	return r.env.Explicit(text, t, false)
}

// unlessJSONNull guards a template that fails for a document of another kind.
func unlessJSONNull(template string) string {
	return "CASE WHEN $1 <> 'null' THEN " + template + " END"
}

var checkedObject = printer(func(d document.Doc) (string, error) { return string(d), d.Expect(document.Object) })

func (r decoder) readStruct(d plan.Expr, t types.Type) (plan.Expr, error) {
	object := &plan.Ref{Column: &plan.Column{Type: types.Of(types.JSON)}}
	row := &plan.MakeStruct{Struct: types.Type{Kind: types.Struct, Record: t.Record}}
	for _, f := range t.Fields {
		value, err := r.read(step(jsonField, object.Type(), object, textConst(f.Name)), f.Type)
		if err != nil {
			return nil, err
		}
		row.Fields, row.Struct.Fields = append(row.Fields, value), append(row.Struct.Fields, types.Field{Name: f.Name, Type: value.Type()})
	}
	return &plan.Let{Column: object.Column, Value: step(unlessJSONNull(checkedObject), object.Type(), d), Body: &plan.Case{
		Whens: []plan.When{{Condition: &plan.IsNull{Operand: object, Not: true}, Result: row}},
		Else:  constOf(types.NullOf(row.Struct)),
	}}, nil
}

func (r decoder) readMap(d plan.Expr, t types.Type) (plan.Expr, error) {
	members := step(unlessJSONNull(objectMembers), types.ArrayOf(entryOf(types.Of(types.Text), types.Of(types.JSON))), d)
	entries, err := r.env.each(members, func(m plan.Expr) (plan.Expr, error) {
		key, err := r.env.Explicit(&plan.Field{Operand: m}, *t.Key, false)
		if err != nil {
			return nil, err
		}
		value, err := r.read(&plan.Field{Operand: m, Index: 1}, *t.Elem)
		if err != nil {
			return nil, err
		}
		return &plan.MakeStruct{Struct: entryOf(key.Type(), value.Type()), Fields: []plan.Expr{key, value}}, nil
	})
	if err != nil {
		return nil, err
	}
	return r.env.Call("map_from_entries", entries)
}

// EachElement returns the JSON array of what body makes of each element of a document; NULL if that is no array.
func (env *Env) EachElement(d plan.Expr, body func(plan.Expr) (plan.Expr, error)) (plan.Expr, error) {
	elements := step("CASE WHEN "+jsonKind+" = '"+document.Array+"' THEN "+arrayElements+" END", types.ArrayOf(d.Type()), d)
	if d.Type().Kind == types.Variant {
		elements = &plan.Cast{Operand: d, To: elements.Type(), Try: true}
	}
	results, err := env.each(elements, body)
	if err != nil {
		return nil, err
	}
	return env.Implicit(results, d.Type())
}
