package bind

import (
	"cmp"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/function"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// functionName is the name to look up. One in any schema but that of the built-in functions will not be found,
// unless it is an extension's, which may have been created in any.
func functionName(e *ast.Call) string {
	if last := strings.ToLower(e.Name.Last().Name); len(e.Name) > 1 && function.OfExtension(last) {
		return last
	}
	name := strings.ToLower(e.Name.String())
	return strings.TrimPrefix(strings.TrimPrefix(name, "pg_catalog."), "system.builtin.")
}

func (s *site) call(e *ast.Call) (plan.Expr, error) {
	if c, err := s.userCall(e, false); err != nil {
		return nil, err
	} else if c != nil {
		return s.routineCall(c)
	}
	name := functionName(e)
	switch kind := s.rules.KindOf(name, e.Over != nil); {
	case e.WithinGroup && e.Over == nil && slices.Contains(rankFunctions, name):
		return s.hypothetical(e)
	case len(e.Args) > 0 && e.Args[len(e.Args)-1].Variadic:
		return s.variadicCall(e)
	case kind == function.Window && e.Over == nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "window function %s requires an OVER clause", name)
	case name == timeWindowName:
		return s.timeWindowCall(e)
	case kind == function.Set:
		return s.setCall(e)
	case kind != function.Scalar && e.Over != nil:
		return s.windowCall(e, kind)
	case kind != function.Scalar:
		return s.aggregateCall(e, kind)
	case name == "grouping" || name == "grouping_id":
		return s.groupingCall(e)
	case name == fileNameFunction:
		return s.fileName(e)
	case name == "struct":
		return s.structOf(e.Args, structPrefix)
	}
	bound, err := s.plainCall(e)
	return bound.Expr, err
}

// plainCall binds a call that takes none of the clauses of aggregates, with more arguments after its own.
func (s *site) plainCall(e *ast.Call, more ...plan.Expr) (function.Bound, error) {
	name := functionName(e)
	if err := lackingFunction(name); err != nil {
		return function.Bound{}, locate(err, e)
	}
	args, err := s.arguments(e)
	if err != nil {
		return function.Bound{}, err
	}
	bound, err := s.rules.Resolve(name, append(args, more...), false)
	if err != nil {
		return bound, locate(err, e)
	}
	return bound, checkPlain(e, name)
}

// checkPlain refuses the clauses of aggregates.
func checkPlain(e *ast.Call, name string) error {
	var word string
	switch {
	case e.Over != nil:
		return errorAt(e, sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name)
	case e.Distinct:
		word = "DISTINCT"
	case e.Filter != nil:
		word = "FILTER"
	case e.OrderBy != nil:
		word = "ORDER BY"
	case e.IgnoreNulls:
		word = "IGNORE NULLS"
	default:
		return nil
	}
	return errorAt(e, sqlerr.WrongObjectType, "%s specified, but %s is not an aggregate function", word, name)
}

// unitFunctions take a bare word such as DAY for the first of three arguments.
var unitFunctions = []string{"dateadd", "date_add", "timestampadd", "datediff", "date_diff", "timestampdiff", "timediff"}

func (s *site) arguments(e *ast.Call) ([]plan.Expr, error) {
	name := functionName(e)
	if name == "count" && len(e.Args) == 0 {
		return nil, errorAt(e, sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	}
	var args []plan.Expr
	for i, arg := range e.Args {
		if arg.Variadic {
			return nil, sqlerr.Unsupported("VARIADIC in a call of %s", name).At(arg.Value.Position())
		} else if arg.Name != nil {
			return s.namedArguments(name, args, e.Args[i:])
		}
		if arg.Alias != nil {
			return nil, sqlerr.Unsupported("an alias for an argument of %s", name).At(arg.Value.Position())
		}
		switch value := arg.Value.(type) {
		case *ast.Lambda:
			lambda, err := s.lambda(name, value, args)
			if err != nil {
				return nil, locate(err, value)
			}
			args = append(args, lambda)
			continue
		case *ast.Star:
			if name == "count" && len(e.Args) == 1 && value.Qualifier != nil && !e.Distinct && s.hasSparkNames() {
				return nil, errorAt(value, sqlerr.SyntaxError, "count(%s.*) is not allowed", value.Qualifier).WithHint("Write count(*), or name the columns.")
			}
			if countsRows(e) {
				continue
			}
			// PostgreSQL passes t.* as one row, and Spark as its columns.
			if value.Qualifier != nil && value.Except == nil && (s.env.Dialect == ast.Postgres || name == "count" && len(e.Args) == 1 && !s.hasSparkNames()) {
				row, err := s.wholeRow(value.Qualifier, value.Pos)
				if err != nil {
					return nil, err
				}
				if row != nil {
					args = append(args, row)
					continue
				}
			}
		case *ast.ColumnRef:
			if word := value.Name.String(); i == 0 && len(e.Args) == 3 && slices.Contains(unitFunctions, name) && function.IsUnit(word) {
				args = append(args, &plan.Const{Value: types.TextValue(word)})
				continue
			}
		}
		items, err := s.items(arg.Value, nil)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			args = append(args, item.expr)
		}
	}
	return args, nil
}

// namedArguments adds the arguments from the first that has a name on, and the defaults of those that they skip.
func (s *site) namedArguments(name string, args []plan.Expr, named []ast.Arg) (_ []plan.Expr, err error) {
	for _, arg := range named {
		if arg.Name == nil {
			return nil, errorAt(arg.Value, sqlerr.SyntaxError, "positional argument cannot follow named argument")
		}
		i := s.rules.Position(name, arg.Name.Name)
		if i < 0 {
			return nil, errorAt(arg.Name, sqlerr.UndefinedFunction, `function %s has no parameter named "%s"`, name, arg.Name.Name)
		}
		if args = append(args, make([]plan.Expr, max(i+1-len(args), 0))...); args[i] != nil {
			return nil, errorAt(arg.Name, sqlerr.SyntaxError, `argument name "%s" used more than once`, arg.Name.Name)
		}
		if args[i], err = s.expr(arg.Value); err != nil {
			return nil, err
		}
	}
	for i := range args {
		if args[i] = cmp.Or(args[i], s.rules.Default(name, i)); args[i] == nil {
			return nil, sqlerr.New(sqlerr.UndefinedFunction, "argument %d of function %s is missing", i+1, name)
		}
	}
	return args, nil
}

// lambda binds a function of the parts of the arguments before it.
func (s *site) lambda(name string, e *ast.Lambda, before []plan.Expr) (plan.Expr, error) {
	available, required := function.LambdaParams(name, before)
	if len(e.Params) > len(available) || len(e.Params) < required {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "a lambda of %d parameters does not fit these arguments of %s", len(e.Params), name)
	}
	lambda := &plan.Lambda{}
	for i, name := range e.Params {
		lambda.Params = append(lambda.Params, &plan.Column{Name: name.Name, Type: available[i]})
	}
	body := s.in("a lambda", s.allowed&aliases)
	body.locals = slices.Concat(s.locals, lambda.Params)
	var err error
	if lambda.Body, err = body.typed(e.Body); err == nil && plan.HasSubquery(lambda.Body) {
		return nil, sqlerr.Unsupported("a subquery in a lambda")
	}
	return lambda, err
}

// setCall binds a set-returning function in a select list.
func (s *site) setCall(e *ast.Call) (plan.Expr, error) {
	return s.elementOf(func(s *site) (function.Bound, error) { return s.plainCall(e) })
}

func (s *site) elementOf(list func(*site) (function.Bound, error)) (plan.Expr, error) {
	if s.allowed&sets == 0 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", s.clause)
	}
	bound, err := list(s.in("the argument of another", s.allowed&^sets))
	if err != nil {
		return nil, err
	}
	sel := s.selection
	i := slices.IndexFunc(sel.lists, func(o plan.Output) bool { return plan.Same(o.Expr, bound.Expr) && !plan.Volatile(o.Expr) })
	if i < 0 {
		i, sel.lists = len(sel.lists), append(sel.lists, elements(bound))
	}
	c := sel.lists[i].Column
	sel.results[c] = result{from: sets, spread: bound.Spread}
	return &plan.Ref{Column: c}, nil
}

func elements(list function.Bound) plan.Output {
	return plan.Output{Column: &plan.Column{Name: list.Column, Type: *list.Expr.Type().Elem}, Expr: list.Expr}
}
