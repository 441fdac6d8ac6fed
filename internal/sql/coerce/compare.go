package coerce

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// NoOperator is the error for an operator that does not take operands of these types.
func NoOperator(op string, operands ...plan.Expr) *sqlerr.Error {
	text := op + " " + operands[len(operands)-1].Type().Name()
	if len(operands) > 1 {
		text = operands[0].Type().Name() + " " + text
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", text).
		WithHint("No operator matches the given name and argument types. You might need to add explicit type casts.")
}

// Compare compares two expressions.
func (r Rules) Compare(op plan.CompareOp, left, right plan.Expr) (plan.Expr, error) {
	pair, swapped := []plan.Expr{left, right}, false
	if _, ok := left.(*plan.Const); ok && !Untyped(right.Type()) {
		pair, swapped = []plan.Expr{right, left}, true
	}
	if _, ok := r.Common(left.Type(), right.Type()); !ok {
		return nil, NoOperator(string(op), left, right)
	}
	pair[0] = Beside(pair[0], pair[1])
	pair, err := r.Comparable(string(op), pair)
	if err != nil {
		return nil, err
	}
	if swapped {
		slices.Reverse(pair)
	}
	return &plan.Compare{Op: op, Left: pair[0], Right: pair[1]}, nil
}

// Comparable brings expressions to one type so that the first can be compared with the others. Where it can it leaves
// the first as it is and converts constants, which lets a filter on a column skip files.
func (r Rules) Comparable(op string, exprs []plan.Expr) ([]plan.Expr, error) {
	if slices.ContainsFunc(exprs, func(e plan.Expr) bool { return !comparesGenerically(exprs[0].Type(), e.Type()) }) {
		r.NeedValues(exprs...)
	}
	exprs, err := r.Promoted(exprs)
	if err != nil {
		return nil, err
	}
	first := exprs[0].Type()
	exprs = slices.Clone(exprs)
	narrowed, fits := slices.Clone(exprs), !Untyped(first)
	for i, e := range exprs {
		if _, ok := r.Common(first, e.Type()); !ok {
			return nil, NoOperator(op, exprs[0], e)
		}
		if e.Type().Kind == types.Unknown && !Untyped(first) {
			as := Loose(first)
			if as.Kind == types.Cidr { // it may be compared with any address
				as = types.Of(types.Inet)
			}
			if exprs[i], err = r.Implicit(e, as); err != nil {
				return nil, err
			}
		}
		if narrowed[i] = exprs[i]; fits && !alike(first, exprs[i].Type()) {
			narrowed[i], fits = r.narrowed(exprs[i], first)
		}
	}
	if fits {
		return narrowed, nil
	}
	return r.unpadded(op, exprs)
}

// alike reports whether the engine can compare values of two types as they are.
func alike(a, b types.Type) bool {
	return a.Equal(b) && (a.Kind != types.Char || a.Length > 0) || isUnpadded(a) && isUnpadded(b)
}

func (r Rules) narrowed(e plan.Expr, to types.Type) (plan.Expr, bool) {
	c, ok := e.(*plan.Const)
	if r.Dialect == ast.Postgres && to.Kind == types.Varchar && e.Type().Kind == types.Char { // it equals all that add blanks
		return nil, false
	}
	if !ok || to.Kind != types.Char || !c.Type().IsString() {
		return r.narrow(e, to)
	}
	v := c.Value
	if r.Dialect == ast.Postgres && v.Type.Kind == types.Text && strings.HasSuffix(v.Text, " ") { // as text its blanks count
		return nil, false
	}
	v.Text = strings.TrimRight(v.Text, " ")
	v, ok, _ = fold(v, to, &plan.Cast{})
	return &plan.Const{Value: v}, ok && to.Length > 0
}

// unpadded is Unify for comparing: the blanks that pad a CHAR do not count. To Spark they do beside
// other text that is not a constant.
func (r Rules) unpadded(op string, exprs []plan.Expr) ([]plan.Expr, error) {
	padded := r.Dialect == ast.Spark && slices.ContainsFunc(exprs, func(e plan.Expr) bool {
		_, constant := e.(*plan.Const)
		return !constant && (e.Type().Kind == types.Text || e.Type().Kind == types.Varchar)
	})
	has := func(kind types.Kind) bool {
		return slices.ContainsFunc(exprs, func(e plan.Expr) bool { return e.Type().Kind == kind })
	}
	asChar := r.Dialect == ast.Postgres && has(types.Char) && !has(types.Text)
	for i, e := range exprs {
		switch kind := e.Type().Kind; {
		case kind == types.Real: // beside another number it is compared as a double
			exprs[i], _ = r.Implicit(e, types.Of(types.Double))
		case kind == types.Varchar && asChar:
			exprs[i] = &plan.Call{Name: "rtrim", Args: []plan.Expr{e}, Result: types.Of(types.Text), DuckDB: "rtrim($1, ' ')", Spark: "rtrim($1)"}
		}
		if e.Type().Kind == types.Char && !padded {
			var err error
			if exprs[i], err = (Rules{Zone: r.Zone}).Implicit(e, types.Of(types.Text)); err != nil {
				return nil, err
			}
		}
	}
	return r.Unify(op, exprs)
}
