package bind

import (
	"cmp"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// overArrays has the built-in functions that take VARIADIC. Some have a function that does the same with a whole array.
var overArrays = map[string]string{
	"concat": "array_to_string", "concat_ws": "array_to_string", "format": "", "num_nulls": "", "num_nonnulls": "",
	"json_build_array": "", "jsonb_build_array": "to_jsonb", "json_build_object": "", "jsonb_build_object": "",
	"json_extract_path": "#>", "jsonb_extract_path": "#>", "json_extract_path_text": "#>>", "jsonb_extract_path_text": "#>>",
}

// variadicCall binds a built-in function whose last arguments are the elements of an array.
func (s *site) variadicCall(e *ast.Call) (plan.Expr, error) {
	name, last, plain := functionName(e), len(e.Args)-1, *e
	whole, takes := overArrays[name]
	if !takes {
		return nil, sqlerr.Unsupported("VARIADIC in a call of %s", name)
	}
	plain.Args = append(slices.Clone(e.Args[:last]), ast.Arg{Value: e.Args[last].Value})
	args, err := s.arguments(&plain)
	if err = cmp.Or(err, checkPlain(e, name)); err != nil {
		return nil, err
	}
	before, array := slices.Clip(args[:len(args)-1]), args[len(args)-1]
	switch {
	case strings.HasPrefix(whole, "#") && len(before) == 1:
		return s.pathCall(name, whole, before[0], array)
	case array.Type().Kind != types.Array:
		return nil, errorAt(e.Args[last].Value, sqlerr.DatatypeMismatch, "VARIADIC argument must be an array")
	case (len(before) == 1) != (name == "concat_ws" || name == "format") || len(before) > 1:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s takes no VARIADIC argument in that place", name)
	case name == "concat":
		return s.Call(whole, array, plan.Constant(types.TextValue("")))
	case name == "concat_ws":
		return s.Call(whole, array, before[0])
	case whole != "" && !array.Type().IsMatrix():
		return s.Call(whole, array)
	}
	s.rules.NeedValues(array)
	if c, ok := array.(*plan.Const); ok && c.Value.Null && name != "format" {
		sample, err := s.Call(name, plan.Constant(types.TextValue("")), plan.Constant(types.TextValue("")))
		if err != nil {
			return nil, err
		}
		return plan.Constant(types.NullOf(sample.Type())), nil
	}
	elements, known := elementsOf(array)
	if !known {
		return nil, sqlerr.Unsupported("VARIADIC in a call of %s with an array of unknown length", name).WithHint("Write a constant, or ARRAY[...].")
	}
	return s.Call(name, append(before, elements...)...)
}

// pathCall follows a path in the kind of document that the function's name gives.
func (s *site) pathCall(name, operator string, document, path plan.Expr) (_ plan.Expr, err error) {
	kind := types.JSON
	if strings.HasPrefix(name, "jsonb") {
		kind = types.JSONB
	}
	if document, err = s.rules.Implicit(document, types.Of(kind)); err != nil {
		return nil, err
	}
	return s.Call(operator, document, path)
}

// elementsOf returns the elements, in all dimensions, of an array that is written out.
func elementsOf(e plan.Expr) (all []plan.Expr, known bool) {
	var parts []plan.Expr
	if e.Type().Kind != types.Array {
		return []plan.Expr{e}, true
	} else if c, ok := e.(*plan.Const); ok {
		for _, v := range c.Value.Elems {
			parts = append(parts, plan.Constant(v))
		}
	} else if call, ok := e.(*plan.Call); ok && call.Name == "array" {
		parts = call.Args
	} else {
		return nil, false
	}
	for _, part := range parts {
		inner, known := elementsOf(part)
		if !known {
			return nil, false
		}
		all = append(all, inner...)
	}
	return all, true
}
