package bind

import (
	"cmp"
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// maxGroupingSets is PostgreSQL's limit.
const maxGroupingSets = 4096

// key is an expression of GROUP BY and the column that holds it; a plain column holds itself.
type key struct {
	expr   plan.Expr
	column *plan.Column
	// twin is the index of the output that has this key to itself, or 0. PostgreSQL keeps outputs apart that
	// repeat an earlier one, and so a grouping set may hold just one of them.
	twin int
}

type groupingSet = []*plan.Column

func (sel *selection) bindGroupBy(q *ast.Select) error {
	sel.grouped = q.GroupBy != nil || q.Having != nil
	if q.GroupByAll {
		return sel.groupByAll()
	}
	if err := sel.listKeys(q.GroupBy); err != nil {
		return err
	}
	product := []groupingSet{nil}
	for _, item := range q.GroupBy {
		sets, err := sel.groupingSets(item)
		if err != nil {
			return err
		}
		if len(product)*len(sets) > maxGroupingSets {
			return tooManySets()
		}
		var next []groupingSet
		for _, before := range product {
			for _, set := range sets {
				next = append(next, union(before, set))
			}
		}
		product = next
	}
	if q.DistinctSets {
		product = distinctSets(product)
	}
	if product, sel.having = sel.coverKeys(product); len(product) > 1 {
		sel.sets = product
	}
	return sel.dropEmptyTotals(q.GroupBy)
}

func distinctSets(all []groupingSet) (distinct []groupingSet) {
	for _, set := range all {
		if !slices.ContainsFunc(distinct, func(other groupingSet) bool { return len(other) == len(set) && len(union(other, set)) == len(set) }) {
			distinct = append(distinct, set)
		}
	}
	return distinct
}

func tooManySets() error {
	return sqlerr.New(sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
}

func union(a, b groupingSet) groupingSet {
	a = slices.Clone(a)
	for _, c := range b {
		if !slices.Contains(a, c) {
			a = append(a, c)
		}
	}
	return a
}

// groupByAll groups by the outputs that read columns and call no aggregate.
func (sel *selection) groupByAll() error {
	for _, item := range sel.items {
		if sel.uses(item.expr) == 0 && readsColumns(item.expr) {
			if _, err := sel.addKey(item.expr); err != nil {
				return err
			}
			sel.grouped = true
		}
	}
	return nil
}

func readsColumns(e plan.Expr) bool {
	found := false
	plan.WalkAll(e, func(e plan.Expr) {
		_, ok := e.(*plan.Ref)
		found = found || ok
	})
	return found
}

func (sel *selection) groupingSets(item ast.GroupItem) ([]groupingSet, error) {
	if item.Kind == ast.GroupExprs {
		var set groupingSet
		for _, e := range item.Exprs {
			c, err := sel.groupKey(e)
			if err != nil {
				return nil, locate(err, e)
			}
			set = union(set, groupingSet{c})
		}
		return []groupingSet{set}, nil
	}
	var parts []groupingSet
	for _, inner := range item.Items {
		sets, err := sel.groupingSets(inner)
		if err != nil {
			return nil, err
		}
		parts = append(parts, sets...)
	}
	if item.Kind == ast.GroupingSets {
		return parts, nil
	}
	sets := []groupingSet{nil}
	for _, part := range parts {
		extended := sets[len(sets)-1:]
		if item.Kind == ast.Cube {
			extended = sets
		}
		for _, set := range extended {
			sets = append(sets, union(set, part))
		}
		if len(sets) > maxGroupingSets {
			return nil, tooManySets()
		}
	}
	slices.Reverse(sets)
	return sets, nil
}

// groupKey binds an entry of GROUP BY: a position, a column, else the name of an output, or an expression.
func (sel *selection) groupKey(e ast.Expr) (*plan.Column, error) {
	const clause = "GROUP BY"
	i, err := sel.position(e, clause)
	if ref, ok := e.(*ast.ColumnRef); ok && len(ref.Name) == 1 && plan.Find(sel.site.scope.Columns(), ref.Name[0].Name, columnName) == nil {
		i, err = sel.outputNamed(ref.Name[0], clause)
	}
	if err != nil {
		return nil, err
	}
	var bound plan.Expr
	if i >= 0 {
		sel.items[i].expr, err = sel.site.rules.Settle(sel.items[i].expr)
		bound = sel.items[i].expr
	} else {
		bound, err = sel.site.in(clause, aliases|sets).typed(e)
	}
	if err != nil {
		return nil, err
	}
	repeats := i > 0 && slices.ContainsFunc(sel.items[:i], func(other item) bool { return plan.Same(other.expr, bound) })
	if repeats && sel.site.env.Dialect == ast.Postgres && sel.uses(bound) == 0 {
		return sel.twinKey(i), nil
	}
	return sel.addKey(bound)
}

func (sel *selection) twinKey(i int) *plan.Column {
	if at := slices.IndexFunc(sel.keys, func(k key) bool { return k.twin == i }); at >= 0 {
		return sel.keys[at].column
	}
	copied := output("", sel.items[i].expr)
	sel.prepared, sel.keys = append(sel.prepared, copied), append(sel.keys, key{copied.Expr, copied.Column, i})
	return copied.Column
}

func (sel *selection) addKey(e plan.Expr) (*plan.Column, error) {
	switch uses := sel.uses(e); {
	case uses&aggregates != 0:
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
	case uses&windows != 0:
		return nil, sqlerr.New(sqlerr.WindowingError, "window functions are not allowed in GROUP BY")
	case uses != 0:
		if err := sel.unnestFirst(e); err != nil {
			return nil, err
		}
	}
	sel.site.rules.NeedValues(e)
	if c := sel.keyAmong(e, false); c != nil {
		return c, nil
	}
	k := key{expr: e, column: &plan.Column{Type: e.Type()}}
	value, err := sel.site.rules.SortMaps(e)
	if err != nil {
		return nil, err
	}
	if ref, ok := value.(*plan.Ref); ok && slices.Contains(sel.input.Columns(), ref.Column) {
		k.column = ref.Column
	} else {
		sel.prepared = append(sel.prepared, plan.Output{Column: k.column, Expr: value})
	}
	sel.keys = append(sel.keys, k)
	return k.column, nil
}

// unnestFirst moves the set-returning functions that a key reads before the grouping.
func (sel *selection) unnestFirst(key plan.Expr) error {
	node := &plan.Unnest{Input: sel.input}
	if before, ok := sel.input.(*plan.Unnest); ok && before == sel.unnested { // they all run side by side
		node = before
	}
	var later []plan.Output
	for _, list := range sel.lists {
		switch {
		case !plan.Holds(key, func(e plan.Expr) bool { return plan.Same(e, &plan.Ref{Column: list.Column}) }):
			later = append(later, list)
		case sel.uses(list.Expr) != 0:
			return sqlerr.New(sqlerr.GroupingError, "aggregate and window functions are not allowed in GROUP BY")
		default:
			node.Lists = append(node.Lists, list)
			delete(sel.results, list.Column)
		}
	}
	sel.input, sel.unnested, sel.lists = node, node, later
	return nil
}

// addDependents makes keys of the other columns of each table whose primary key is among the keys, where later
// expressions read them. That changes no group.
func (sel *selection) addDependents(later []*plan.Expr) {
	if sel.site.scope == nil || sel.sets != nil {
		return
	}
	isKey := func(c *plan.Column) bool { return sel.keyFor(&plan.Ref{Column: c}) != nil }
	for _, t := range sel.site.scope.tables {
		if t.key == nil || slices.ContainsFunc(t.key, func(c *plan.Column) bool { return !isKey(c) }) {
			continue
		}
		for _, e := range later {
			plan.WalkAll(*e, func(e plan.Expr) {
				if ref, ok := e.(*plan.Ref); ok && slices.Contains(t.columns, ref.Column) && !isKey(ref.Column) {
					sel.keys = append(sel.keys, key{expr: ref, column: ref.Column})
					if usage := sel.site.env.Usage; usage != nil {
						usage.Keys = append(usage.Keys, t.key[0])
					}
				}
			})
		}
	}
}

// keyFor returns the column of the key that e is, or nil. A constant is a key only where GROUP BY names that very one.
func (sel *selection) keyFor(e plan.Expr) *plan.Column {
	return cmp.Or(sel.keyAmong(e, false), sel.keyAmong(e, true))
}

func (sel *selection) keyAmong(e plan.Expr, twins bool) *plan.Column {
	_, isConst := e.(*plan.Const)
	for _, k := range sel.keys {
		if twins == (k.twin > 0) && (k.expr == e || !isConst && plan.Same(k.expr, e) || sel.site.env.Dialect == ast.Spark && commutes(k.expr, e)) {
			return k.column
		}
	}
	return nil
}

// aggregate groups the input, and makes every later expression read the keys and aggregates in its place.
func (sel *selection) aggregate(later []*plan.Expr) (plan.Node, error) {
	sel.addDependents(later)
	node := &plan.Aggregate{Sets: sel.sets, Measures: sel.measures}
	for _, k := range sel.keys {
		if node.Keys = append(node.Keys, k.column); k.twin > 0 {
			sel.items[k.twin].expr = &plan.Ref{Column: k.column}
		}
	}
	for _, m := range sel.measures {
		if m.Call.Name != groupingFunction {
			sel.prepared = append(sel.prepared, simplify(m)...)
		} else if err := sel.matchGrouping(m.Call, node.Keys); err != nil {
			return nil, err
		}
	}
	node.Input = plan.Extend(sel.input, sel.prepared...)
	ungrouped := map[*plan.Column]bool{}
	for _, c := range sel.input.Columns() {
		ungrouped[c] = !slices.Contains(node.Keys, c)
	}
	for _, e := range later {
		*e = plan.Rewrite(*e, func(e plan.Expr) plan.Expr {
			if sel.site.ctx.Err() != nil { // each part is compared with every key
				return e
			}
			if c := sel.keyFor(e); c != nil {
				return &plan.Ref{Column: c}
			}
			return nil
		})
		if sel.site.ctx.Err() != nil {
			return nil, sqlerr.Canceled(sel.site.ctx)
		}
		var stray *plan.Ref
		plan.WalkAll(*e, func(e plan.Expr) {
			if ref, ok := e.(*plan.Ref); ok && stray == nil && ungrouped[ref.Column] {
				stray = ref
			}
		})
		if stray != nil {
			return nil, errorAt(sel.site.origins[stray], sqlerr.GroupingError,
				`column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, sel.site.scope.label(stray.Column))
		}
	}
	return node, nil
}

func (sel *selection) matchGrouping(call *plan.Call, keys []*plan.Column) error {
	for i, arg := range call.Args {
		if c := sel.keyFor(arg); c != nil {
			call.Args[i] = &plan.Ref{Column: c}
		} else {
			keys = nil
		}
	}
	if keys == nil {
		return sqlerr.New(sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
	}
	if len(call.Args) == 0 {
		call.Args = plan.Refs(keys)
	}
	return nil
}

// simplify moves the operands of m into outputs to be computed before it, since its template may repeat them.
// An argument is not evaluated for a row that the filter drops.
func simplify(m *plan.Measure) []plan.Output {
	var outputs []plan.Output
	var originals []plan.Expr
	filter := m.Filter
	for i, operand := range m.Operands() {
		e := *operand
		switch e.(type) {
		case *plan.Ref, *plan.Const, *plan.Param:
			continue
		}
		at := slices.Index(originals, e)
		if at < 0 {
			value := e
			if filter != nil && i < len(m.Call.Args) && !plan.Volatile(filter) {
				value = &plan.Case{Whens: []plan.When{{Condition: filter, Result: e}}, Else: &plan.Const{Value: types.NullOf(e.Type())}}
			} else if plan.Repeatable(e) {
				continue
			}
			at, outputs, originals = len(outputs), append(outputs, output("", value)), append(originals, e)
		}
		*operand = &plan.Ref{Column: outputs[at].Column}
	}
	return outputs
}
