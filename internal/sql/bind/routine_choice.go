package bind

import (
	"context"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Callee is a routine that a name can mean.
type Callee struct {
	*Routine
	// Use is called if the statement calls it.
	Use func() error
	// Default binds that of a parameter.
	Default func(context.Context, Parameter) (plan.Expr, error)
	// Inline offers its body, if that is one query, and reports whether it was taken.
	Inline func(take func(Body) (bool, error)) (bool, error)
	// Called is told if the call is left to the server.
	Called func()
}

// Call is a call whose routine has been chosen.
type Call struct {
	*Callee
	// Args has a value for each input, and Given for each of the parameters the place of its argument, or -1.
	Args  []plan.Expr
	Given []int
	// Result is that of the routine, with a meaning for its polymorphic types.
	Result Parameter
}

// fit is one way to give a call's arguments to a routine.
type fit struct {
	*Callee
	// params has the parameter of each argument, and wanted its type, which for a list of variadic ones is their element's.
	params  []int
	wanted  []Parameter
	spreads bool
	// actual is what each family of polymorphic types stands for.
	actual map[bool]types.Type
}

// Procedure binds the call of a CALL statement.
func (b *Binder) Procedure(ctx context.Context, e *ast.Call) (*Call, error) {
	c, err := b.root(ctx, nil, "CALL arguments").userCall(e, true)
	return c, locate(err, e)
}

// userCall returns nil for a call that is of a built-in function, if of any.
func (s *site) userCall(e *ast.Call, procedure bool) (*Call, error) {
	name := functionName(e)
	builtIn := !procedure && s.rules.Exists(name)
	var callees []*Callee
	var err error
	if s.env.Routines != nil {
		callees, err = s.env.Routines(s.ctx, e.Name)
	}
	special := slices.ContainsFunc(e.Args, func(arg ast.Arg) bool {
		star, isStar := arg.Value.(*ast.Star)
		_, isLambda := arg.Value.(*ast.Lambda)
		return isLambda || isStar && star.Qualifier == nil
	})
	if err != nil || !procedure && (callees == nil || builtIn && (special || checkPlain(e, name) != nil)) {
		return nil, err
	}
	args, err := s.routineArguments(e)
	if err != nil {
		return nil, err
	}
	var fits []*fit
	for _, callee := range callees {
		if f := place(callee, e.Args, procedure); f != nil && s.accepts(f, args) {
			fits = append(fits, f)
		}
	}
	fits = s.best(fits, args)
	switch noun := map[bool]string{false: "function", true: "procedure"}[procedure]; {
	case builtIn && (fits == nil || len(e.Name) == 1 && !s.rules.Yields(name, args, fits[0].count(args, isExact) == len(args))):
		return nil, nil
	case fits == nil:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "%s %s does not exist", noun, signature(e, args)).
			WithHint("No %s matches the given name and argument types. You might need to add explicit type casts.", noun)
	case len(fits) > 1:
		return nil, sqlerr.New(sqlerr.AmbiguousFunction, "%s %s is not unique", noun, signature(e, args)).
			WithHint("Could not choose a best candidate %s. You might need to add explicit type casts.", noun)
	case fits[0].Procedure && !procedure:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is a procedure", signature(e, args)).WithHint("To call a procedure, use CALL.")
	case !fits[0].Procedure && procedure:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not a procedure", signature(e, args)).WithHint("To call a function, use SELECT.")
	}
	if err := checkPlain(e, name); err != nil {
		return nil, err
	}
	return s.passed(fits[0], args)
}

func (s *site) routineArguments(e *ast.Call) (args []plan.Expr, _ error) {
	for i, arg := range e.Args {
		switch before := e.Args[:i]; {
		case arg.Name == nil && i > 0 && before[i-1].Name != nil:
			return nil, errorAt(arg.Value, sqlerr.SyntaxError, "positional argument cannot follow named argument")
		case arg.Name != nil && slices.ContainsFunc(before, func(other ast.Arg) bool { return other.Name != nil && other.Name.Name == arg.Name.Name }):
			return nil, errorAt(arg.Name, sqlerr.SyntaxError, `argument name "%s" used more than once`, arg.Name.Name)
		case arg.Alias != nil, arg.Variadic && i < len(e.Args)-1:
			return nil, errorAt(arg.Value, sqlerr.SyntaxError, "syntax error in the arguments of %s", e.Name)
		}
		value, err := s.expr(arg.Value)
		if err != nil {
			return nil, err
		}
		args = append(args, value)
	}
	return args, nil
}

func signature(e *ast.Call, args []plan.Expr) string {
	names := make([]string, len(args))
	for i, arg := range args {
		if names[i] = arg.Type().Name(); e.Args[i].Name != nil {
			names[i] = e.Args[i].Name.Name + " => " + names[i]
		}
	}
	return e.Name.String() + "(" + strings.Join(names, ", ") + ")"
}

// place finds the parameter of each argument, or returns nil. CALL also has an argument for each output.
func place(callee *Callee, args []ast.Arg, withOutputs bool) *fit {
	var open []int
	for i, p := range callee.Params {
		if p.Input || withOutputs && callee.Procedure {
			open = append(open, i)
		}
	}
	f := &fit{Callee: callee}
	for i, arg := range args {
		at := i
		if arg.Name != nil {
			at = slices.IndexFunc(open, func(j int) bool { return strings.EqualFold(callee.Params[j].Name, arg.Name.Name) })
		} else if f.spreads {
			at = len(open) - 1
		}
		if at < 0 || at >= len(open) || arg.Name != nil && slices.Contains(f.params, open[at]) {
			return nil
		}
		p := callee.Params[open[at]]
		if p.Variadic && !arg.Variadic {
			if f.spreads, p = true, p.element(); arg.Name != nil {
				return nil
			}
		}
		f.params, f.wanted = append(f.params, open[at]), append(f.wanted, p)
	}
	if slices.ContainsFunc(open, func(j int) bool { return callee.Params[j].Default == "" && !slices.Contains(f.params, j) }) {
		return nil
	}
	return f
}

func (p Parameter) element() Parameter {
	if p.IsPolymorphic() {
		p.Pseudo = map[string]string{"anyarray": "anyelement", "anycompatiblearray": "anycompatible"}[p.Pseudo]
	} else {
		p.Type = *p.Type.Elem
	}
	return p
}

func (p Parameter) isArray() bool      { return p.Pseudo == "anyarray" || p.Pseudo == "anycompatiblearray" }
func (p Parameter) isCompatible() bool { return strings.HasPrefix(p.Pseudo, "anycompatible") }

// accepts also finds what the polymorphic types stand for.
func (s *site) accepts(f *fit, args []plan.Expr) bool {
	f.actual = map[bool]types.Type{}
	for i, p := range f.wanted {
		t := args[i].Type()
		switch {
		case coerce.Untyped(t):
		case p.IsPolymorphic():
			if !s.solve(f, p, t) {
				return false
			}
		case p.Pseudo == "record":
			if t.Kind != types.Struct {
				return false
			}
		case !convertsByItself(t, p.Type) && (!f.Databricks && s.env.Dialect != ast.Spark || !s.rules.Assignable(t, p.Type)):
			return false
		}
	}
	return true
}

func (s *site) solve(f *fit, p Parameter, t types.Type) bool {
	if isArray := t.Kind == types.Array; p.isArray() && !isArray || strings.HasSuffix(p.Pseudo, "nonarray") && isArray || p.Pseudo == "anyenum" && !t.IsEnum() {
		return false
	} else if p.isArray() {
		_, t = t.Dimensions()
	}
	t = coerce.Loose(t)
	switch known, ok := f.actual[p.isCompatible()]; {
	case !ok, p.isCompatible() && convertsByItself(known, t) && !convertsByItself(t, known):
		f.actual[p.isCompatible()] = t
		return true
	default:
		return sameType(t, known) || p.isCompatible() && convertsByItself(t, known)
	}
}

func sameType(a, b types.Type) bool { return a.OID() == b.OID() && a.Name() == b.Name() }

// numberRanks orders the numbers that convert by themselves, each to all later ones.
var numberRanks = []types.Kind{types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Decimal, types.Real, types.Double}

// convertsByItself has PostgreSQL's implicit casts.
func convertsByItself(from, to types.Type) bool {
	switch {
	case coerce.Untyped(from):
		return true
	case from.Kind == types.Array && to.Kind == types.Array:
		_, a := from.Dimensions()
		_, b := to.Dimensions()
		return convertsByItself(a, b)
	case from.Kind == types.Struct && to.Kind == types.Struct:
		return slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool {
			return a.Type.IsNumeric() && b.Type.IsNumeric() || convertsByItself(a.Type, b.Type)
		})
	case to.Kind == types.Reg, from.Kind == types.Reg:
		return sameType(from, to) || from.IsInteger() || to.Alias == types.Oid || from.IsString() && to.Alias == types.RegClass
	case from.IsNumeric() && to.IsNumeric():
		return slices.Index(numberRanks, from.Kind) <= slices.Index(numberRanks, to.Kind)
	case from.IsMoment() && to.IsMoment():
		return from.Kind <= to.Kind
	}
	return sameType(from, to) || (from.IsString() || from.Kind == types.Citext) && to.IsString() ||
		from.Kind == types.Time && to.Kind == types.Interval || from.Kind == types.Cidr && to.Kind == types.Inet
}

func isExact(t types.Type, p Parameter) bool { return t.Kind != types.Unknown && sameType(t, p.Type) }

func isPreferred(t types.Type) bool {
	return t.Alias == types.NoAlias && slices.Contains([]types.Kind{types.Double, types.Text, types.TimestampTZ, types.Bool, types.Interval, types.Inet}, t.Kind)
}

func (f *fit) count(args []plan.Expr, is func(types.Type, Parameter) bool) (n int) {
	for i, arg := range args {
		if is(arg.Type(), f.wanted[i]) {
			n++
		}
	}
	return n
}

// best narrows some fits down as PostgreSQL does.
func (s *site) best(fits []*fit, args []plan.Expr) []*fit {
	keep := func(score func(*fit) int) {
		most := 0
		for _, f := range fits {
			most = max(most, score(f))
		}
		fits = slices.DeleteFunc(fits, func(f *fit) bool { return score(f) < most })
	}
	keepMost := func(is func(types.Type, Parameter) bool) { keep(func(f *fit) int { return f.count(args, is) }) }
	keepMost(isExact)
	keepMost(func(t types.Type, p Parameter) bool {
		return !coerce.Untyped(t) && (isExact(t, p) || isPreferred(p.Type))
	})
	keepMost(func(t types.Type, p Parameter) bool { return coerce.Untyped(t) && p.Type.IsString() })
	for i, arg := range args {
		sameCategory := !slices.ContainsFunc(fits, func(f *fit) bool {
			a, b := f.wanted[i].Type, fits[0].wanted[i].Type
			return !convertsByItself(a, b) && !convertsByItself(b, a)
		})
		if coerce.Untyped(arg.Type()) && sameCategory {
			keep(func(f *fit) int { return map[bool]int{true: 1}[isPreferred(f.wanted[i].Type)] })
		}
	}
	typed := slices.DeleteFunc(slices.Clone(args), func(e plan.Expr) bool { return coerce.Untyped(e.Type()) })
	if len(typed) > 0 && !slices.ContainsFunc(typed, func(e plan.Expr) bool { return !sameType(e.Type(), typed[0].Type()) }) {
		keepMost(func(t types.Type, p Parameter) bool {
			return coerce.Untyped(t) && convertsByItself(typed[0].Type(), p.Type)
		})
	}
	// Of those that take the same types, one that needs no VARIADIC wins.
	if !slices.ContainsFunc(fits, func(f *fit) bool {
		return !slices.EqualFunc(f.wanted, fits[0].wanted, func(a, b Parameter) bool { return a.Pseudo == b.Pseudo && sameType(a.Type, b.Type) })
	}) {
		keep(func(f *fit) int { return map[bool]int{false: 1}[f.spreads] })
	}
	return fits
}

// meaning returns a parameter with the type that it has in this call.
func (f *fit) meaning(p Parameter) (Parameter, error) {
	if !p.IsPolymorphic() {
		return p, nil
	}
	t, known := f.actual[p.isCompatible()]
	if !known && !p.isCompatible() {
		return p, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	} else if !known {
		t = types.Of(types.Text)
	}
	if p.isArray() {
		t = types.Stacked(t)
	}
	p.Type, p.Pseudo = t, ""
	return p, nil
}

// passed converts the arguments, and adds the defaults.
func (s *site) passed(f *fit, args []plan.Expr) (_ *Call, err error) {
	c := &Call{Callee: f.Callee}
	if err := f.Use(); err != nil {
		return nil, err
	}
	for j, p := range f.Params {
		if c.Given = append(c.Given, slices.Index(f.params, j)); !p.Input {
			continue
		}
		var value plan.Expr
		if c.Given[j] >= 0 {
			value = args[c.Given[j]]
		} else if value, err = f.Default(s.ctx, p); err != nil {
			return nil, err
		} else if p.IsPolymorphic() && !coerce.Untyped(value.Type()) && !s.solve(f, p, value.Type()) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "arguments declared %q are not all alike", p.Pseudo)
		}
		if p, err = f.meaning(p); err == nil && p.Variadic && f.spreads {
			value, err = s.gathered(args[c.Given[j]:], p.element())
		} else if err == nil {
			value, err = s.convertedTo(value, p)
		}
		if err != nil {
			return nil, err
		}
		c.Args = append(c.Args, value)
	}
	c.Result, err = f.meaning(f.Result)
	if outputs := f.Outputs(); c.Result.Pseudo == "record" && outputs != nil {
		c.Result.Type.Fields = slices.Clone(c.Result.Type.Fields)
		for i := 0; i < len(outputs) && err == nil; i++ {
			outputs[i], err = f.meaning(outputs[i])
			c.Result.Type.Fields[i].Type = outputs[i].Type
		}
	}
	return c, err
}

func (s *site) gathered(args []plan.Expr, element Parameter) (_ plan.Expr, err error) {
	args = slices.Clone(args)
	for i := range args {
		if args[i], err = s.convertedTo(args[i], element); err != nil {
			return nil, err
		}
	}
	return s.Call("array", args...)
}

// convertedTo gives a value the type of a parameter or a result.
func (s *site) convertedTo(value plan.Expr, p Parameter) (_ plan.Expr, err error) {
	if p.Type.Kind == types.Unknown {
		return value, nil
	}
	if value, err = s.rules.Implicit(value, s.castDimensions(value, p.Type)); err != nil {
		return nil, err
	}
	if t := value.Type(); p.Type.Record && !t.Record {
		t.Record = true
		value = plan.As(value, t)
	}
	if p.Domain == nil {
		return value, nil
	}
	return s.inDomain(value, p.Domain, false)
}
