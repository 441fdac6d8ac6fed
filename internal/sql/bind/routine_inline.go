package bind

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/function"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Body is the one query of a function, with what it is bound in.
type Body struct {
	Env   Env
	Query *ast.Query
	// Single tells that a second row is an error, where the function returns no set.
	Single bool
	// Lends tells that it has other rights than its caller.
	Lends bool
	// Hides reports whether what has been bound of it reads anything that its caller may not.
	Hides func() bool
}

// inlinedCall is kept so that GROUP BY can match a call that became a subquery.
type inlinedCall struct {
	*Call
	value plan.Expr
}

// argument returns the value of the parameter that a dotted name starts with, or nil, and the parts left over.
func (c *Call) argument(name ast.Name) (_ plan.Expr, found string, fields ast.Name) {
	if c == nil {
		return nil, "", nil
	}
	inputs := c.Inputs()
	for skip := min(len(name)-1, 1); skip >= 0; skip-- {
		at := plan.Find(inputs, name[skip].Name, func(p Parameter) string { return p.Name })
		if at != nil && (skip == 0 || strings.EqualFold(name[0].Name, c.Name)) {
			return c.Args[at[0]], inputs[at[0]].Name, name[skip+1:]
		}
	}
	return nil, "", nil
}

// returnsRows reports whether the result stands for several columns in FROM.
func (c *Call) returnsRows() bool { return c.Result.Type.Record || c.Result.Pseudo == "record" }

// CheckBody binds the query of a function for any arguments. It returns the columns of its result.
func CheckBody(ctx context.Context, r *Routine, body Body) ([]*plan.Column, error) {
	c := &Call{Callee: &Callee{Routine: r}, Result: r.Result}
	for i, p := range r.Inputs() {
		c.Args = append(c.Args, &plan.Param{Index: i + 1, As: Settled(p.Type)})
	}
	node, err := c.bind(ctx, body)
	if err != nil {
		return nil, err
	}
	return node.Columns(), nil
}

// bind returns the rows of the body. They have a column for each field of a row that it returns, or else one.
func (c *Call) bind(ctx context.Context, body Body) (plan.Node, error) {
	b := New(body.Env)
	b.invoked = c
	s := b.root(ctx, nil, "")
	if slices.ContainsFunc(c.Args, readsColumns) { // it runs once for each row
		s = s.inner(&Scope{}, "").inner(nil, "")
	}
	wanted, want := []Parameter{c.Result}, []types.Type{c.Result.Type}
	if c.returnsRows() {
		wanted, want = nil, nil
		for _, f := range c.Result.Type.Fields {
			wanted, want = append(wanted, Parameter{Name: f.Name, Type: f.Type}), append(want, f.Type)
		}
	}
	node, err := s.typedQuery(body.Query, want)
	if err != nil || c.Result.Type.Kind == types.Void || c.Result.Type.Kind == types.Unknown && !c.returnsRows() {
		return node, err
	}
	project := &plan.Project{Input: node}
	if own, ok := node.(*plan.Project); ok && plan.IsOneRow(own.Input) {
		project = own
	} else {
		for _, column := range node.Columns() {
			project.Outputs = append(project.Outputs, output(column.Name, plan.RefTo(column)))
		}
	}
	if c.returnsRows() && len(project.Outputs) == 1 && project.Outputs[0].Column.Type.Kind == types.Struct && (len(want) != 1 || want[0].Kind != types.Struct) {
		if !c.Set { // it may be NULL as a whole
			wanted = []Parameter{c.Result}
		} else {
			fields, _ := fieldItems(plan.RefTo(project.Outputs[0].Column), 0) // it is a struct
			project = &plan.Project{Input: project}
			for _, f := range fields {
				project.Outputs = append(project.Outputs, output(f.name, f.expr))
			}
		}
	}
	if wanted == nil {
		return project, nil
	} else if len(wanted) != len(project.Outputs) {
		return nil, c.mismatch("Final statement returns %d columns.", len(project.Outputs))
	}
	for i, o := range project.Outputs {
		from, to := o.Expr.Type(), wanted[i].Type
		if to.Kind != types.Unknown && (!s.rules.Assignable(from, to) && !convertsByItself(from, to) || !c.Databricks && from.IsString() && !to.IsString() && to.Kind != types.Citext) {
			return nil, c.mismatch("Actual return type is %s.", from.Name())
		}
		value, err := s.convertedTo(o.Expr, wanted[i])
		if err != nil {
			return nil, err
		}
		project.Outputs[i] = output(cmp.Or(wanted[i].Name, c.Name), value)
	}
	return project, nil
}

func (c *Call) mismatch(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", c.Result.Type.Name()).WithDetail(format, args...)
}

// packed returns the rows of a body with one column, which has the function's result.
func (s *site) packed(c *Call, node plan.Node) (*plan.Project, error) {
	project, _ := node.(*plan.Project) // Call.bind ends in one
	if t := project.Outputs[0].Column.Type; !c.returnsRows() || len(project.Outputs) == 1 && t.Kind == types.Struct && !c.Set {
		return project, nil
	}
	var fields []item
	for i, o := range project.Outputs {
		if fields = append(fields, item{expr: o.Expr, name: o.Column.Name}); c.Result.Type.Fields == nil {
			fields[i].name = rowPrefix + itoa(i+1)
		}
	}
	row, err := s.record(fields)
	if err != nil {
		return nil, err
	}
	return &plan.Project{Input: project.Input, Outputs: []plan.Output{output(c.Name, row)}}, nil
}

// routineCall binds a call of a user's function in an expression.
func (s *site) routineCall(c *Call) (plan.Expr, error) {
	if !c.Set {
		return s.routineValue(c)
	}
	return s.elementOf(func(s *site) (function.Bound, error) {
		if slices.ContainsFunc(c.Args, func(arg plan.Expr) bool { return s.selection.uses(arg)&sets != 0 }) {
			return function.Bound{}, sqlerr.Unsupported("a set-returning function in the argument of another")
		}
		list, err := s.routineValue(c)
		return function.Bound{Expr: list, Column: c.Name}, err
	})
}

// routineInFrom returns the query of a function, or else the array of its rows.
func (s *site) routineInFrom(c *Call, t *ast.TableFunction) (rows plan.Node, _ []function.Bound, err error) {
	if open := c.Result.Pseudo == "record" && c.Result.Type.Fields == nil; open != (t.Defined != nil) {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, `functions returning "record" need a column definition list, and no others take one`)
	} else if open {
		if c.Result.Type, _, err = s.ResolveType(types.Type{Kind: types.Struct, Fields: t.Defined, Record: true}); err != nil {
			return nil, nil, err
		}
	}
	if c.Set && !t.Ordinality && c.Result.Type.Kind != types.Void && !slices.ContainsFunc(c.Args, func(e plan.Expr) bool { return plan.Volatile(e) || plan.HasSubquery(e) }) {
		taken, err := c.Inline(func(body Body) (_ bool, err error) {
			if rows, err = c.bind(s.ctx, body); err != nil {
				return false, err
			}
			correlated := slices.ContainsFunc(c.Args, readsColumns)
			if null := c.anyNull(nil); null != nil {
				rows = filtered(rows, &plan.Not{Operand: null})
			}
			if body.Hides() { // the engine has no barrier in a lateral query, and an array serves as one
				rows = &plan.Barrier{Input: rows, MayFail: plan.NodeMayFail(rows)}
				return !correlated && standsIn(rows, body, false), nil
			}
			return standsIn(rows, body, correlated || s.outer.inSubquery()), nil
		})
		if taken || err != nil {
			return rows, nil, err
		}
	}
	list, err := s.routineValue(c)
	if err == nil && !c.Set {
		list, err = s.Call("array", list)
	}
	return nil, []function.Bound{{Expr: list, Column: cmp.Or(c.Result.Name, c.Name), Spread: c.returnsRows()}}, err
}

// standsIn reports whether the engine, given the rows of a body, does what a call of it would. repeated tells that the call
// may be made for many rows, where the engine would run the query once for those with the same arguments.
func standsIn(rows plan.Node, body Body, repeated bool) bool {
	ok := true
	plan.WalkNodeExprs(rows, func(e plan.Expr) {
		if call, isCall := e.(*plan.Call); isCall && (call.Server || call.Volatile && repeated || call.Routine != 0 && (body.Lends || repeated)) {
			ok = false
		}
	})
	plan.Walk(rows, func(n plan.Node) {
		aggregate, isAggregate := n.(*plan.Aggregate)
		for i := 0; isAggregate && i < len(aggregate.Measures); i++ { // one of only an argument would become the caller's
			call := aggregate.Measures[i].Call
			ok = ok && (!readsColumns(call) || reads(&plan.Values{Rows: [][]plan.Expr{{call}}}, aggregate.Input.Columns()))
		}
	})
	return ok
}

// anyNull returns the condition on which a strict function is not run, or nil. A body, if given, may need none.
func (c *Call) anyNull(body plan.Expr) plan.Expr {
	null := &plan.Or{}
	for _, arg := range c.Args {
		if constant, ok := arg.(*plan.Const); c.Strict && (!ok || constant.Value.Null) && !passesNull(body, arg) {
			null.Terms = append(null.Terms, &plan.IsNull{Operand: arg})
		}
	}
	if null.Terms == nil {
		return nil
	}
	return null
}

// passesNull reports whether e is plainly NULL if a part of it is.
func passesNull(e, part plan.Expr) bool {
	passes := func(operand plan.Expr) bool { return passesNull(operand, part) }
	switch e := e.(type) {
	case *plan.Compare:
		if e.Op != plan.Distinct && e.Op != plan.NotDistinct {
			return passes(e.Left) || passes(e.Right)
		}
	case *plan.Cast, *plan.Not, *plan.And, *plan.Or:
		return e == part || !slices.ContainsFunc(plan.Operands(e), func(operand plan.Expr) bool { return !passes(operand) })
	}
	return e == part
}

// routineValue returns the result of a call, which for a set is an array.
func (s *site) routineValue(c *Call) (value plan.Expr, _ error) {
	if c.Result.Pseudo == "trigger" {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "trigger functions can only be called as triggers")
	}
	sel := cmp.Or(s.selection, &selection{})
	for _, earlier := range sel.inlined {
		if earlier.ID == c.ID && slices.EqualFunc(earlier.Args, c.Args, plan.Same) {
			return earlier.value, nil
		}
	}
	if c.Result.Type.Kind != types.Void {
		taken, err := c.Inline(func(body Body) (_ bool, err error) {
			value, err = s.inlinedValue(*c, body)
			return value != nil, err
		})
		if taken && plan.HasSubquery(value) && !plan.Volatile(value) {
			sel.inlined = append(sel.inlined, inlinedCall{c, value})
		}
		if taken || err != nil {
			return value, err
		}
	}
	result := Settled(c.Result.Type)
	if result.Kind == types.Void { // a client sees an empty text
		result = types.Of(types.Text)
	}
	if result.Kind == types.Unknown {
		return nil, sqlerr.Unsupported("calling %s without the columns of its record", c.Name).WithHint("Call it in FROM, with a column definition list.")
	} else if c.Set {
		result = types.ArrayOf(result)
	}
	c.Called()
	return &plan.Call{Name: c.Name, Args: c.Args, Result: result, Volatile: c.Volatile, Routine: c.ID}, nil
}

// unsizedScale is that of a NUMERIC column without digits.
const unsizedScale = 18

// Settled gives digits to each NUMERIC that has none.
func Settled(t types.Type) types.Type {
	switch {
	case t.Kind == types.Decimal && t.Bare:
		return types.Type{Kind: types.Decimal, Precision: types.MaxPrecision, Scale: unsizedScale, Unsized: true}
	case t.Kind == types.Array:
		return t.WithElem(Settled(*t.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = Settled(f.Type)
	}
	return t
}

// inlinedValue returns nil if no expression does just what the call would.
func (s *site) inlinedValue(c Call, body Body) (plan.Expr, error) {
	given := c.Args
	c.Args = slices.Clone(given)
	var lets []*plan.Let
	for i, arg := range given {
		if !plan.Repeatable(arg) {
			lets = append(lets, &plan.Let{Column: &plan.Column{Type: arg.Type()}, Value: arg})
			c.Args[i] = plan.RefTo(lets[len(lets)-1].Column)
		}
	}
	node, err := c.bind(s.ctx, body)
	if err != nil {
		return nil, err
	}
	rows, err := s.packed(&c, node)
	if err != nil {
		return nil, err
	}
	value := rows.Outputs[0].Expr
	switch {
	case c.Set:
		value = &plan.Subquery{Kind: plan.ArraySubquery, Query: rows}
	case plan.IsOneRow(rows.Input):
	case body.Single || yieldsOneRow(rows):
		value = &plan.Subquery{Query: rows}
	default:
		value = &plan.Subquery{Query: plan.First(rows)}
	}
	isQuery := plan.HasSubquery(value)
	if !standsIn(rows, body, isQuery) || isQuery && slices.ContainsFunc(given, s.staysOutside) || isQuery && s.locals != nil {
		return nil, nil
	}
	if null := c.anyNull(value); null != nil {
		value = &plan.Case{Whens: []plan.When{{Condition: null, Result: plan.Constant(types.NullOf(value.Type()))}}, Else: value}
	}
	for _, let := range slices.Backward(lets) {
		value = withValue(let, value)
	}
	if _, isConst := value.(*plan.Const); isConst && coerce.Untyped(value.Type()) {
		return s.rules.Settle(value)
	}
	return value, nil
}

// staysOutside reports whether an argument cannot move into a subquery, where GROUP BY would not find it, and where it
// might be evaluated any number of times.
func (s *site) staysOutside(arg plan.Expr) bool {
	if cast, ok := arg.(*plan.Cast); ok && cast.Implicit {
		return s.staysOutside(cast.Operand)
	}
	_, isColumn := arg.(*plan.Ref)
	return plan.Volatile(arg) || !isColumn && readsColumns(arg) && s.selection != nil && s.selection.hasKeys && s.allowed&aggregates != 0
}

// withValue gives a body the value of an argument, which it needs no name for if it surely reads it just once.
func withValue(let *plan.Let, body plan.Expr) plan.Expr {
	isIt := func(e plan.Expr) bool { ref, ok := e.(*plan.Ref); return ok && ref.Column == let.Column }
	uses, plain := 0, true
	plan.WalkAll(body, func(e plan.Expr) {
		switch e.(type) {
		case *plan.Subquery, *plan.Lambda:
			plain = false
		case *plan.Case, *plan.And, *plan.Or:
			plain = plain && !plan.Volatile(let.Value)
		}
		if isIt(e) {
			uses++
		}
	})
	if let.Body = body; uses != 1 || !plain {
		return let
	}
	return plan.Rewrite(body, func(e plan.Expr) plan.Expr {
		if isIt(e) {
			return let.Value
		}
		return nil
	})
}

func yieldsOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Project:
		return yieldsOneRow(n.Input)
	case *plan.Aggregate:
		return n.Keys == nil && n.Sets == nil
	}
	return false
}
