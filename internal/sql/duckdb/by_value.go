package duckdb

// The engine holds jsonb as text, in which 1 and 1.0 differ and 10 comes before 9. So wherever it compares, sorts or
// groups documents, it gets a key in their place. So it does for CHARs of mixed lengths, whose padding does not count,
// and for CITEXT. Enums and addresses need a key only where they are put in order.

import (
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func needsKey(t types.Type) bool {
	return t.Holds(func(t types.Type) bool {
		return t.Kind == types.JSONB || t.Kind == types.Citext || t.Kind == types.Char && t.Length == 0
	})
}

func needsSortKey(t types.Type) bool {
	return needsKey(t) || t.Holds(func(t types.Type) bool { return t.IsEnum() || t.IsNetwork() || t.Kind == types.TSVector })
}

func columnNeedsKey(c *plan.Column) bool { return needsKey(c.Type) }

func exprNeedsKey(e plan.Expr) bool { return needsKey(e.Type()) }

func exprNeedsSortKey(e plan.Expr) bool { return needsSortKey(e.Type()) }

// ordered prints e so that the engine sorts it as its type demands.
func (p *printer) ordered(e plan.Expr) string { return p.expr(p.keyOf(e)) }

// equated prints e so that the engine tells it from other values as its type demands.
func (p *printer) equated(e plan.Expr) string {
	if !exprNeedsKey(e) {
		return p.expr(e)
	}
	return p.ordered(e)
}

// comparing returns what prints the operands of a comparison.
func (p *printer) comparing(op plan.CompareOp) func(plan.Expr) string {
	if op.IsEquality() {
		return p.equated
	}
	return p.ordered
}

func (p *printer) keyOf(e plan.Expr) plan.Expr {
	if !exprNeedsSortKey(e) {
		return e
	}
	return &plan.Call{Args: []plan.Expr{e}, Result: keyType(e.Type()), DuckDB: converter{p: p}.key("$1", e.Type())}
}

func keyType(t types.Type) types.Type {
	switch {
	case !needsSortKey(t):
		return t
	case t.IsEnum():
		return types.Of(types.Int)
	case t.Kind == types.Array:
		return types.ArrayOf(keyType(*t.Elem))
	case t.Kind == types.Struct:
		fields := make([]types.Field, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = types.Field{Name: "f" + strconv.Itoa(i), Type: keyType(f.Type)}
		}
		return types.StructOf(fields...)
	case t.Kind == types.Map:
		return types.MapOf(*t.Key, keyType(*t.Elem))
	}
	return textType
}

// key is a template, so it takes the fields of a struct by their places and not by the names that a user gave them.
func (c converter) key(x string, t types.Type) string {
	switch {
	case !needsSortKey(t):
		return x
	case t.IsEnum():
		return rank(x, t)
	case t.IsNetwork():
		return networkSortKey(x)
	case t.Kind == types.TSVector:
		return tsvectorSortKey(x)
	case t.Kind == types.Citext:
		return "lower(" + x + ")"
	case t.Kind == types.Array:
		return c.each(x, func(e string) string { return c.key(e, *t.Elem) })
	case t.Kind == types.Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = c.key("struct_extract_at("+x+", "+strconv.Itoa(i+1)+")", f.Type)
		}
		return unlessNull(x, pack(keyType(t), fields))
	case t.Kind == types.Map:
		return "map(map_keys(" + x + "), " + c.key("map_values("+x+")", types.ArrayOf(*t.Elem)) + ")"
	case t.Kind == types.Char:
		return "rtrim(" + x + ", ' ')"
	}
	return jsonSortKey(x)
}

// sorting are the functions that put their arguments, or the elements of those, in order.
var sorting = strings.Fields("min max min_by max_by least greatest array_min array_max sort_array array_sort mode percentile_disc")

// comparingKeys returns a call that compares by keys, if the function compares its arguments or their elements.
func (p *printer) comparingKeys(e *plan.Call) *plan.Call {
	if !slices.ContainsFunc(e.Args, exprNeedsKey) && (!slices.Contains(sorting, e.Name) || !slices.ContainsFunc(e.Args, exprNeedsSortKey)) {
		return e
	}
	changed, first, keys := *e, e.Args[0].Type(), converter{p: p}
	switch e.Name {
	case "array_position", "array_positions", "array_contains", "arrays_overlap", "&&", "@>", "<@":
		if first.Kind == types.Array {
			changed.Args = slices.Clone(e.Args)
			changed.Args[0], changed.Args[1] = p.keyOf(e.Args[0]), p.keyOf(e.Args[1])
		}
	case "min", "max":
		changed.DuckDB = "arg_" + e.Name + "{$1, " + keys.key("$1", first) + "}"
	case "min_by", "max_by":
		changed.Args = []plan.Expr{e.Args[0], p.keyOf(e.Args[1])}
	case "least", "greatest":
		op := map[string]string{"least": " <= ", "greatest": " >= "}[e.Name]
		changed.DuckDB = "list_reduce([$*], lambda a, b: CASE WHEN b IS NULL OR " + keys.key("a", first) + op + keys.key("b", first) + " THEN a ELSE b END)"
	case "nullif":
		changed.DuckDB = "CASE WHEN " + keys.key("$1", first) + " = " + keys.key("$2", first) + " THEN NULL ELSE $1 END"
	case "array_remove", "array_replace":
		changed.DuckDB = strings.NewReplacer("x IS", keys.key("x", *first.Elem)+" IS", "FROM $2", "FROM "+keys.key("$2", *first.Elem)).Replace(e.DuckDB)
	case "mode", "percentile_disc":
		if !e.Result.IsEnum() || !strings.Contains(e.DuckDB, "WITHIN GROUP") {
			p.fail(sqlerr.Unsupported("%s of %s", e.Name, e.Args[len(e.Args)-1].Type().Name()))
			break
		}
		changed.DuckDB = "list_extract(" + labels(e.Result) + ", " + e.DuckDB + ")" // it is given the ranks
	case "array_distinct", "array_union", "array_intersect", "array_except", "array_min", "array_max", "sort_array", "array_sort":
		p.fail(sqlerr.Unsupported("%s of %s", e.Name, first.Name()))
	}
	return &changed
}

// groupedByValue groups by the keys of documents, and takes any document of each group.
func (p *printer) groupedByValue(n *plan.Aggregate) plan.Node {
	var keys []plan.Output
	outputs, stands := plan.Keep(n.Columns()), map[*plan.Column]*plan.Column{}
	grouped := &plan.Aggregate{}
	for i, c := range n.Keys {
		if stands[c] = c; !needsKey(c.Type) {
			continue
		}
		key := p.keyOf(&plan.Ref{Column: c})
		stands[c] = &plan.Column{Type: key.Type()}
		keys = append(keys, plan.Output{Column: stands[c], Expr: key})
		sample := &plan.Measure{Column: &plan.Column{Type: c.Type}, Call: &plan.Call{Args: plan.Refs(n.Keys[i : i+1]), Result: c.Type, DuckDB: "any_value{$1}"}}
		grouped.Measures = append(grouped.Measures, sample)
		outputs[i].Expr = &plan.Case{ // a grouping set may lack the key
			Whens: []plan.When{{Condition: &plan.IsNull{Operand: &plan.Ref{Column: stands[c]}, Not: true}, Result: &plan.Ref{Column: sample.Column}}},
			Else:  &plan.Const{Value: types.NullOf(c.Type)},
		}
	}
	replaced := func(set []*plan.Column) (others []*plan.Column) {
		for _, c := range set {
			others = append(others, stands[c])
		}
		return others
	}
	grouped.Input, grouped.Keys = plan.Extend(n.Input, keys...), replaced(n.Keys)
	for _, set := range n.Sets {
		grouped.Sets = append(grouped.Sets, replaced(set))
	}
	for _, m := range n.Measures {
		if m.Call.Name == "grouping" {
			m = &plan.Measure{Column: m.Column, Call: plan.Rewrite(m.Call, func(e plan.Expr) plan.Expr {
				if ref, ok := e.(*plan.Ref); ok {
					return &plan.Ref{Column: stands[ref.Column]}
				}
				return nil
			}).(*plan.Call)}
		}
		grouped.Measures = append(grouped.Measures, m)
	}
	return &plan.Project{Input: grouped, Outputs: outputs}
}

// takesDistinctDocuments leaves out count, which needs only the keys.
func takesDistinctDocuments(m *plan.Measure) bool {
	return m.Distinct && m.Call.Name != "count" &&
		(slices.ContainsFunc(m.Call.Args, exprNeedsKey) || m.OrderBy != nil && slices.ContainsFunc(m.Call.Args, exprNeedsSortKey))
}

// distinctByValue gives such aggregates only the first row of their group with each document.
func (p *printer) distinctByValue(n *plan.Aggregate) plan.Node {
	if n.Sets != nil {
		p.fail(sqlerr.Unsupported("an aggregate of DISTINCT values of this type with grouping sets"))
	}
	window, measures := &plan.Window{Input: n.Input}, slices.Clone(n.Measures)
	for i, m := range measures {
		if !takesDistinctDocuments(m) {
			continue
		}
		number := plan.Counter("row_number", &plan.Over{PartitionBy: append(plan.Refs(n.Keys), m.Call.Args...)})
		first := &plan.And{Terms: []plan.Expr{&plan.Compare{Op: plan.Equal, Left: &plan.Ref{Column: number.Column}, Right: &plan.Const{Value: types.BigIntValue(1)}}}}
		if m.Filter != nil {
			number.Over.PartitionBy, first.Terms = append(number.Over.PartitionBy, m.Filter), append(first.Terms, m.Filter)
		}
		var computed []plan.Output
		for j, e := range number.Over.PartitionBy { // a window's key may not raise an error
			computed = append(computed, plan.Output{Column: &plan.Column{Type: e.Type()}, Expr: e})
			number.Over.PartitionBy[j] = &plan.Ref{Column: computed[j].Column}
		}
		window.Input, window.Measures = plan.Extend(window.Input, computed...), append(window.Measures, number)
		measures[i] = &plan.Measure{Column: m.Column, Call: m.Call, OrderBy: m.OrderBy, Filter: first}
	}
	return &plan.Aggregate{Input: window, Keys: n.Keys, Sets: n.Sets, Measures: measures}
}

func comparesDocuments(n *plan.SetOp) bool {
	return (n.Kind != ast.Union || !n.All) && slices.ContainsFunc(n.Cols, columnNeedsKey)
}

// combinedByValue is a set operation in terms of grouping and joins. Under ALL the nth of equal rows matches only the nth.
func combinedByValue(n *plan.SetOp) plan.Node {
	if n.Kind == ast.Union {
		return &plan.Aggregate{Input: &plan.SetOp{Kind: ast.Union, All: true, Left: n.Left, Right: n.Right, Cols: n.Cols}, Keys: n.Cols}
	}
	join, same := &plan.Join{Kind: ast.SemiJoin, Left: n.Left, Right: n.Right}, &plan.And{}
	if n.Kind == ast.Except {
		join.Kind = ast.AntiJoin
	}
	if n.All {
		join.Left, _ = plan.NumberRows(n.Left, n.Left.Columns()...)
		join.Right, _ = plan.NumberRows(n.Right, n.Right.Columns()...)
	} else {
		join.Left = &plan.Aggregate{Input: n.Left, Keys: n.Left.Columns()}
	}
	left, right := plan.Refs(join.Left.Columns()), plan.Refs(join.Right.Columns())
	for i := range left {
		same.Terms = append(same.Terms, &plan.Compare{Op: plan.NotDistinct, Left: left[i], Right: right[i]})
	}
	join.On = same
	outputs := plan.Keep(n.Cols)
	for i := range outputs {
		outputs[i].Expr = left[i]
	}
	return &plan.Project{Input: join, Outputs: outputs}
}
