package function

import (
	"strings"

	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// param is a parameter: one of the placeholders below, or else a type.
type param struct {
	word     string
	typ      types.Type // Unknown for a placeholder
	fallback *string    // the text of its default
}

// The placeholders of a signature. Reference explains them.
const (
	anyType   = "any"
	anyText   = "str"
	element   = "T"
	integer   = "I"
	number    = "N"
	elements  = "T[]"
	mapKey    = "K"
	anyMap    = "map<K,T>"
	anyLambda = "lambda"
)

var typeWords = map[string]types.Kind{
	"bool": types.Bool, "smallint": types.SmallInt, "int": types.Int, "bigint": types.BigInt, "real": types.Real, "double": types.Double,
	"numeric": types.Decimal, "text": types.Text, "binary": types.Binary, "date": types.Date, "time": types.Time,
	"timestamp": types.Timestamp, "timestamptz": types.TimestampTZ, "interval": types.Interval, "uuid": types.UUID,
	"json": types.JSON, "jsonb": types.JSONB, "variant": types.Variant,
	"inet": types.Inet, "cidr": types.Cidr, "citext": types.Citext, "jsonpath": types.JSONPath,
}

// parseSignature reads "text, int, text= -> text": parameters, each with an optional default, and the result.
// A last parameter that ends in "..." stands for one or more. A result that is no type or placeholder is set by a rule.
func (e *entry) parseSignature() {
	params, result, _ := strings.Cut(e.signature, "-> ")
	e.result = result
	params, e.variadic = strings.CutSuffix(strings.TrimSuffix(params, " "), "...")
	if params == "" {
		return
	}
	for text := range strings.SplitSeq(params, ", ") {
		word, fallback, optional := strings.Cut(text, "=")
		p := param{word: word, typ: (&variables{}).typeOf(word)}
		if p.typ.Kind == types.Map || word == elements {
			p.typ = types.Type{}
		}
		if optional {
			p.fallback = new(strings.Trim(fallback, "'"))
		}
		e.params = append(e.params, p)
	}
}

// variables are the types that T (or I or N) and K stand for in one call.
type variables struct{ element, key types.Type }

func (v *variables) typeOf(word string) types.Type {
	if elem, ok := strings.CutSuffix(word, "[]"); ok {
		return types.ArrayOf(v.typeOf(elem))
	}
	switch word {
	case element, integer, number:
		return v.element
	case mapKey:
		return v.key
	case anyMap:
		return types.MapOf(v.key, v.element)
	case "numeric":
		return types.BareDecimal()
	}
	if t, ok := types.CatalogType(word); ok {
		return t
	}
	return types.Of(typeWords[word])
}

func (e *entry) param(i int) param { return e.params[min(i, len(e.params)-1)] }

func (e *entry) takes(argc int) bool {
	if argc < len(e.params) {
		return e.params[argc].fallback != nil
	}
	return argc == len(e.params) || e.variadic
}

// cost adds up how far the arguments are from the entry's parameters.
func (env *Env) cost(e *entry, args []plan.Expr, operator bool) (total int, ok bool) {
	if !e.takes(len(args)) {
		return 0, false
	}
	for i, arg := range args {
		_, isLambda := arg.(*plan.Lambda)
		p := e.param(i)
		cost, ok := 0, isLambda == (p.word == anyLambda)
		if ok && !isLambda {
			if coerce.Untyped(arg.Type()) {
				cost = untypedCost(p, args)
			} else {
				cost, ok = env.typedCost(p, arg.Type(), operator)
			}
		}
		if !ok {
			return 0, false
		}
		total += cost
	}
	return total, true
}

// untypedCost prefers, as PostgreSQL does, the type of another argument, then text, then double.
func untypedCost(p param, args []plan.Expr) int {
	for _, other := range args {
		t := other.Type()
		if !coerce.Untyped(t) && (t.Kind == p.typ.Kind || p.word == integer && t.IsInteger() || p.word == elements && t.Kind == types.Array) {
			return 0
		}
	}
	switch {
	case p.typ.Kind == types.Text, p.word == anyText, p.word == anyType:
		return 1
	case p.typ.Kind == types.Double:
		return 2
	case p.word == elements, p.word == anyMap, p.typ.Kind == types.Array:
		return 200
	}
	return 3
}

func (env *Env) typedCost(p param, t types.Type, operator bool) (int, bool) {
	const generic, printed = 2, 60
	switch p.word {
	case anyType, element, mapKey:
		return generic, true
	case anyText:
		if t.IsString() || t.Kind == types.Citext {
			return 0, true
		}
		return printed, !operator || !t.IsNested()
	case integer:
		return 0, t.IsInteger() && t.Alias != types.Tid
	case number:
		return 0, t.IsNumeric() && t.Alias != types.Tid
	case elements:
		return 0, t.Kind == types.Array
	case anyMap:
		return 0, t.Kind == types.Map
	}
	return env.Cost(t, p.typ, operator)
}

// solve finds what the placeholders stand for.
func (env *Env) solve(e *entry, name string, args []plan.Expr) (v variables, err error) {
	var forElement, forKey []plan.Expr
	sample := func(t *types.Type) plan.Expr { return &plan.Const{Value: types.NullOf(*t)} }
	numeric := false
	for i, arg := range args {
		switch word, t := e.param(i).word, arg.Type(); {
		case word == element, word == integer, word == number:
			forElement, numeric = append(forElement, arg), word != element
		case word == mapKey:
			forKey = append(forKey, arg)
		case word == elements && t.Kind == types.Array:
			forElement = append(forElement, sample(t.Elem))
		case word == anyMap && t.Kind == types.Map:
			forElement, forKey = append(forElement, sample(t.Elem)), append(forKey, sample(t.Key))
		case word == elements, word == anyMap:
			forElement = append(forElement, sample(&t))
		}
	}
	what := strings.ToUpper(name)
	if v.element, err = env.CommonOf(what, forElement); err != nil {
		return v, err
	}
	if numeric && !v.element.IsNumeric() {
		v.element = types.Of(types.Int)
	}
	v.key, err = env.CommonOf(what, forKey)
	return v, err
}
