package bind

import (
	"slices"
	"strconv"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

var rankFunctions = []string{"rank", "dense_rank", "percent_rank", "cume_dist"}

// hypothetical binds rank(values) WITHIN GROUP (ORDER BY keys) and its kin, by counting the rows that sort before the values.
func (s *site) hypothetical(e *ast.Call) (plan.Expr, error) {
	name := functionName(e)
	values, err := s.arguments(e)
	switch {
	case err != nil:
		return nil, err
	case len(values) != len(e.OrderBy) || len(e.Args) != len(values) || e.Distinct:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s WITHIN GROUP takes one argument for each sort key", name)
	case slices.ContainsFunc(values, func(v plan.Expr) bool { return readsColumns(v) || plan.Volatile(v) }):
		return nil, sqlerr.Unsupported("%s WITHIN GROUP with an argument that is not a constant", name)
	}
	op := func(left ast.Expr, op string, right ast.Expr) ast.Expr {
		return &ast.Binary{Pos: e.Pos, Op: op, Left: left, Right: right}
	}
	call := func(name string, args ...ast.Expr) *ast.Call {
		c := &ast.Call{Pos: e.Pos, Name: ast.Name{{Pos: e.Pos, Name: "pg_catalog"}, {Pos: e.Pos, Name: name}}}
		for _, arg := range args {
			c.Args = append(c.Args, ast.Arg{Value: arg})
		}
		return c
	}
	keys := &ast.Row{Pos: e.Pos}
	var precedes ast.Expr = &ast.Literal{Pos: e.Pos, Kind: ast.BoolLiteral, Text: strconv.FormatBool(name == "cume_dist")} // of a peer
	for i, item := range slices.Backward(e.OrderBy) {
		key, value, less := item.Expr, e.Args[i].Value, "<"
		if keys.Fields = append(keys.Fields, key); item.Desc {
			less = ">"
		}
		first := s.sortKey(nil, item).NullsFirst
		byNull := op(&ast.Is{Pos: e.Pos, Operand: key, Not: !first}, "and", &ast.Is{Pos: e.Pos, Operand: value, Not: first})
		precedes = op(op(op(key, less, value), "or", byNull), "or", op(op(key, "is not distinct from", value), "and", precedes))
	}
	one := &ast.Literal{Pos: e.Pos, Kind: ast.NumberLiteral, Text: "1"}
	before, all := call("count", one), call("count", one)
	if before.Filter, all.Filter = precedes, e.Filter; e.Filter != nil {
		before.Filter = op(e.Filter, "and", precedes)
	}
	switch name {
	case "percent_rank":
		return s.expr(op(call("float8", before), "/", call("greatest", all, one)))
	case "cume_dist":
		return s.expr(op(call("float8", op(before, "+", one)), "/", op(all, "+", one)))
	case "dense_rank":
		before.Distinct, before.Args[0].Value = true, keys
	}
	return s.expr(op(before, "+", one))
}
