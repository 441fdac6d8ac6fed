package function

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// call is a call being resolved. A rule changes the plan.Call, or sets Bound.Expr to something else in its place.
type call struct {
	*plan.Call
	Bound
	env *Env
	// given are the arguments before their conversion.
	given []plan.Expr
	// null tells that an argument which had to be constant is NULL, and so is the result.
	null bool
	// zoned tells that the result depends on the session's time zone.
	zoned bool
}

// Call resolves a scalar function or operator.
func (env *Env) Call(name string, args ...plan.Expr) (plan.Expr, error) {
	if env.KindOf(name, false) != Scalar {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not a scalar function", name)
	}
	if name == "div" { // PostgreSQL has only the function
		asSpark := *env
		asSpark.Dialect, env = ast.Spark, &asSpark
	}
	bound, err := env.Resolve(name, args, false)
	return bound.Expr, err
}

// isGeneric reports whether a call is bound alike whatever the values of its arguments.
func isGeneric(name string, args []plan.Expr) bool {
	all := func(is func(types.Type) bool) bool {
		return !slices.ContainsFunc(args, func(arg plan.Expr) bool { return !is(arg.Type()) })
	}
	switch name {
	case "+", "-", "*":
		return all(types.Type.IsInteger)
	case "||", "lower", "upper":
		return all(func(t types.Type) bool {
			return t.Kind == types.Text || t.Kind == types.Varchar || t.Kind == types.Unknown
		})
	}
	return false
}

// Resolve picks the overload of a function or operator and converts the arguments. over tells that OVER follows.
func (env *Env) Resolve(name string, args []plan.Expr, over bool) (Bound, error) {
	operator := name != "" && !unicode.IsLetter(rune(name[0]))
	if !isGeneric(name, args) {
		env.NeedValues(args...)
	}
	name, args, err := env.caseless(name, args)
	if err == nil {
		args, err = env.sparkOperands(name, env.withMasks(name, args))
	}
	if err != nil {
		return Bound{}, err
	}
	var best *entry
	var lowest int
	for _, e := range env.overloads(name, over) {
		if cost, ok := env.cost(e, args, operator); ok && (best == nil || cost < lowest) {
			best, lowest = e, cost
		}
	}
	if best == nil {
		return Bound{}, undefined(name, args, operator)
	}
	c, err := env.apply(best, name, args)
	if err == nil && best.rule != nil {
		err = best.rule(c)
	}
	if err != nil {
		return Bound{}, err
	}
	countFromZero(c, name)
	c.passUnsized()
	c.nameSteps()
	if c.zoned && !spark.IsUTC(env.Zone) {
		c.NotOnSpark = "in a time zone other than UTC"
	}
	if c.null && best.kind == Scalar {
		c.Expr = &plan.Const{Value: types.NullOf(c.Expr.Type())}
	}
	return c.Bound, nil
}

func undefined(name string, args []plan.Expr, operator bool) error {
	if strings.HasPrefix(name, "[") {
		return sqlerr.New(sqlerr.DatatypeMismatch, "cannot subscript type %s with type %s", args[0].Type().Name(), args[1].Type().Name())
	}
	if operator && len(args) > 0 {
		return coerce.NoOperator(name, args...)
	}
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type().Name()
	}
	err := sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(names, ", "))
	if table[ast.Postgres][name] == nil && table[ast.Spark][name] == nil {
		return err.WithHint("No function has that name. The manual's page Functions lists them all.")
	}
	return err.WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

func (env *Env) apply(e *entry, name string, given []plan.Expr) (*call, error) {
	v, err := env.solve(e, name, given)
	if err != nil {
		return nil, err
	}
	c := &call{env: env, given: given, Call: &plan.Call{
		Name: e.names[0], Result: v.typeOf(e.result), Volatile: e.isVolatile, Grows: e.mayGrow,
		DuckDB: e.duckdb, Spark: e.spark, SparkQuery: e.sparkQuery,
	}}
	c.Expr, c.Column = c.Call, name
	for i := range max(len(given), len(e.params)) {
		p := e.param(i)
		var arg plan.Expr
		if i < len(given) {
			arg = given[i]
		} else {
			arg = p.defaultValue()
		}
		if arg, err = env.convert(arg, p, &v); err != nil {
			return nil, err
		}
		c.Args = append(c.Args, arg)
	}
	if c.DuckDB == same && e.kind != Scalar && e.kind != Set {
		c.DuckDB = c.Name + "{$*}"
	} else if c.DuckDB == same {
		c.DuckDB = c.Name + "($*)"
	}
	if c.Spark == same && e.kind != Scalar && e.kind != Set {
		c.Spark = c.Name + "{$*}"
	} else if c.Spark == same {
		c.Spark = c.Name + "(" + places(len(given), ", ", len(c.Args)) + ")"
	}
	return c, nil
}

// places lists the arguments up to last of a call that has argc.
func places(last int, separator string, argc int) string {
	if last == argc && separator == ", " {
		return "$*"
	}
	var list []string
	for i := 1; i <= last; i++ {
		list = append(list, "$"+strconv.Itoa(i))
	}
	return strings.Join(list, separator)
}

func (env *Env) convert(arg plan.Expr, p param, v *variables) (plan.Expr, error) {
	t := arg.Type()
	switch {
	case p.word == anyLambda, p.typ.Kind == types.Interval && t.Units.Given(), p.typ.Kind == types.Text && t.Kind == types.Varchar:
		return arg, nil
	case p.word == anyType:
		return env.Part(arg)
	case p.word == anyText:
		return env.Implicit(arg, types.Of(types.Text))
	case p.typ.Kind == types.Decimal && t.IsInteger():
		if c, ok := arg.(*plan.Const); ok && !c.Value.Null { // a literal has only the digits that it needs
			return env.Implicit(arg, types.DecimalOf(len(strings.TrimPrefix(strconv.FormatInt(c.Value.Int, 10), "-")), 0))
		}
	}
	return env.Implicit(arg, v.typeOf(p.word))
}

func (c *call) spark() bool { return c.env.Dialect == ast.Spark }

// zone returns the session's time zone. A rule that asks for it spells it out in SparkQuery, or works on Spark only in UTC.
func (c *call) zone() *time.Location {
	c.zoned = true
	return c.env.Zone
}

// sparkInZone sets the template for a time zone other than UTC.
func (c *call) sparkInZone(template string) {
	if !spark.IsUTC(c.env.Zone) {
		c.SparkQuery = template
	}
}

func (c *call) arg(i int) types.Type { return c.Args[i].Type() }

// constant returns argument i, which must be a constant. While its value is unknown, or if it is NULL, example stands in.
func (c *call) constant(i int, example types.Value) (types.Value, error) {
	arg := c.Args[i]
	if cast, ok := arg.(*plan.Cast); ok {
		if _, ok := cast.Operand.(*plan.Param); ok {
			return example, nil
		}
	}
	switch arg := arg.(type) {
	case *plan.Param:
		return example, nil
	case *plan.Const:
		if c.null = c.null || arg.Value.Null; arg.Value.Null {
			return example, nil
		}
		return arg.Value, nil
	}
	return example, sqlerr.Unsupported("%s with an argument %d that is not a constant", c.Column, i+1)
}

// text is constant for a text argument.
func (c *call) text(i int, example string) (string, error) {
	v, err := c.constant(i, types.TextValue(example))
	return v.Text, err
}

// known returns argument i if it is a constant other than NULL.
func (c *call) known(i int) (types.Value, bool) {
	if arg, ok := c.Args[i].(*plan.Const); ok && !arg.Value.Null {
		return arg.Value, true
	}
	return types.Value{}, false
}

// add appends a constant argument and returns its place. Text from users enters templates only this way.
func (c *call) add(v types.Value) string {
	c.Args = append(c.Args, &plan.Const{Value: v})
	return "$" + strconv.Itoa(len(c.Args))
}

// becomes puts a call of another function in place of this one.
func (c *call) becomes(name string, args ...plan.Expr) (err error) {
	c.Expr, err = c.env.Call(name, args...)
	return err
}

// constants is the rule that some arguments be constant.
func constants(positions ...int) rule {
	return func(c *call) error {
		for _, i := range positions {
			if _, err := c.constant(i, types.Value{}); err != nil {
				return err
			}
		}
		return nil
	}
}

// castTo is the rule of a function that is a cast.
func castTo(c *call) (err error) {
	c.Expr, err = c.env.Explicit(c.given[0], c.Result, false)
	return err
}

func textConst(s string) plan.Expr { return &plan.Const{Value: types.TextValue(s)} }

func invalid(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// each applies body to the elements of an array.
func (env *Env) each(array plan.Expr, body func(plan.Expr) (plan.Expr, error)) (plan.Expr, error) {
	x := &plan.Column{Name: "x", Type: *array.Type().Elem}
	result, err := body(&plan.Ref{Column: x})
	if err != nil {
		return nil, err
	}
	return env.Call("transform", array, &plan.Lambda{Params: []*plan.Column{x}, Body: result})
}

// Position returns the place of the parameter that a named argument is for, or -1.
func (env *Env) Position(function, parameter string) int {
	for _, e := range table[env.Dialect][function] {
		if i := slices.Index(e.labels, strings.ToLower(parameter)); i >= 0 {
			return i
		}
	}
	return -1
}

// Default returns what stands for an argument that a call with named arguments leaves out, or nil.
func (env *Env) Default(function string, position int) plan.Expr {
	for _, e := range table[env.Dialect][function] {
		if position < len(e.labels) && e.params[position].fallback != nil {
			return e.params[position].defaultValue()
		}
	}
	return nil
}

func (p param) defaultValue() plan.Expr {
	return &plan.Const{Value: types.Value{Text: *p.fallback, Null: *p.fallback == "null"}}
}
