package bind

import (
	"slices"
	"strconv"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// selection is a SELECT being bound. Every clause is first bound against the input, and each call of an aggregate,
// window or set-returning function leaves a reference to its result. build then stacks the nodes that make those.
type selection struct {
	site  *site
	input plan.Node
	// items are the outputs; those from visible on serve only ORDER BY and DISTINCT ON.
	items   []item
	visible int

	grouped  bool
	keys     []key
	sets     []groupingSet
	prepared []plan.Output // computed before grouping
	unnested *plan.Unnest  // the set-returning functions among the keys
	measures []*plan.Measure
	having   plan.Expr

	named   []ast.NamedWindow
	windows []*plan.Measure
	qualify plan.Expr
	lists   []plan.Output
	results map[*plan.Column]result
	// timeWindow is the call of window(), which gives an input row for each window that it falls in.
	timeWindow *plan.Output
	// subqueries are those of its clauses, by their text.
	subqueries map[string]plan.Node

	// hasKeys tells that it has a GROUP BY, and inlined has the calls of users' functions that became subqueries.
	hasKeys bool
	inlined []inlinedCall

	distinct   bool
	distinctOn []int
	order      []orderKey
}

// result describes the column that a call left.
type result struct {
	from   permission
	spread bool
}

const everything = aggregates | windows | sets | aliases

func (s *site) newSelection(input plan.Node, scope *Scope) *selection {
	sel := &selection{site: s.inner(scope, ""), input: input, results: map[*plan.Column]result{}, subqueries: map[string]plan.Node{}}
	sel.site.selection = sel
	return sel
}

// uses tells the results of which kinds of call e reads.
func (sel *selection) uses(e plan.Expr) (kinds permission) {
	plan.WalkAll(e, func(e plan.Expr) {
		if ref, ok := e.(*plan.Ref); ok {
			kinds |= sel.results[ref.Column].from
		}
	})
	return kinds
}

// selectBody binds a SELECT with the ORDER BY and LIMIT of the query q that it is the body of.
func (s *site) selectBody(body *ast.Select, q *ast.Query) (plan.Node, error) {
	var input plan.Node = plan.OneRow()
	var scope *Scope
	var err error
	if body.From != nil {
		if input, scope, err = s.from(body.From, nil); err != nil {
			return nil, err
		}
	}
	sel := s.newSelection(input, scope)
	sel.named, sel.distinct = body.Windows, body.Distinct && body.DistinctOn == nil
	sel.hasKeys = body.GroupBy != nil
	if body.Where != nil {
		condition, err := sel.site.in("WHERE", 0).condition(body.Where, "WHERE")
		if err != nil {
			return nil, err
		}
		sel.input = &plan.Filter{Input: input, Condition: condition}
	}
	if err := sel.groupByWindow(body.GroupBy); err != nil {
		return nil, err
	}
	if err := sel.bindItems(sel.site.in("SELECT", everything), body.Items); err != nil {
		return nil, err
	}
	if err := sel.bindGroupBy(body); err != nil {
		return nil, err
	}
	having, err := sel.filter(body.Having, "HAVING", aggregates)
	if err != nil {
		return nil, err
	}
	if having != nil {
		sel.having = both(sel.having, having)
	}
	if sel.qualify, err = sel.filter(body.Qualify, "QUALIFY", aggregates|windows); err != nil {
		return nil, err
	}
	if err := sel.bindOrder(q.OrderBy, body.DistinctOn); err != nil {
		return nil, err
	}
	return sel.build(q)
}

func (sel *selection) filter(e ast.Expr, clause string, allowed permission) (plan.Expr, error) {
	if e == nil {
		return nil, nil
	}
	condition, err := sel.site.in(clause, allowed|aliases).condition(e, clause)
	if err == nil && sel.uses(condition)&^allowed != 0 { // through an alias
		return nil, errorAt(e, sqlerr.WindowingError, "%s cannot use a window or set-returning function", clause)
	}
	return condition, err
}

func (sel *selection) bindItems(s *site, list []ast.SelectItem) error {
	for _, entry := range list {
		items, err := s.items(entry.Expr, entry.Alias)
		s.env.Usage.noteStar(entry.Expr, items)
		if err != nil {
			return err
		}
		if _, isStar := entry.Expr.(*ast.Star); !isStar && items[0].name == "" {
			if items, err = sel.unnamed(entry.Expr, items[0]); err != nil {
				return err
			}
		}
		if entry.Aliases != nil && len(entry.Aliases) != len(items) {
			return errorAt(entry.Aliases[0], sqlerr.SyntaxError, "%d aliases are given for %d columns", len(entry.Aliases), len(items))
		}
		for i, alias := range entry.Aliases {
			items[i].name = alias.Name
		}
		sel.items = append(sel.items, items...)
		sel.visible = len(sel.items)
	}
	return nil
}

// unnamed names an output that has no alias. A set-returning function names its own, and may have several.
func (sel *selection) unnamed(e ast.Expr, one item) ([]item, error) {
	one.name = sel.site.in("SELECT", everything).nameOf(e)
	_, isCall := e.(*ast.Call)
	if ref, ok := one.expr.(*plan.Ref); ok && isCall && sel.results[ref.Column].from == sets {
		if sel.results[ref.Column].spread && !ref.Type().Record {
			return fieldItems(ref, one.Pos)
		}
		one.name = ref.Column.Name
	}
	return []item{one}, nil
}

// outputNamed returns the index of the output of a name, or -1.
func (sel *selection) outputNamed(name ast.Ident, clause string) (int, error) {
	found := plan.Find(sel.items[:sel.visible], name.Name, itemName)
	if found == nil {
		return -1, nil
	}
	for _, i := range found[1:] {
		if !plan.Same(sel.items[i].expr, sel.items[found[0]].expr) {
			return -1, errorAt(name, sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, name.Name)
		}
	}
	return found[0], nil
}

// position returns the index of the output that a number stands for, or -1 if e is no literal.
func (sel *selection) position(e ast.Expr, clause string) (int, error) {
	literal, ok := e.(*ast.Literal)
	if !ok || literal.Kind != ast.NumberLiteral {
		return -1, nil
	}
	n, err := strconv.Atoi(literal.Text)
	if err != nil {
		return -1, errorAt(e, sqlerr.SyntaxError, "non-integer constant in %s", clause)
	}
	if n < 1 || n > sel.visible {
		return -1, errorAt(e, sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, n)
	}
	return n - 1, nil
}

// alias returns the value of the output of a name, or nil. One that cannot be repeated is computed with the input.
func (sel *selection) alias(name ast.Ident) (plan.Expr, error) {
	const maxRepeated = 2000
	i, err := sel.outputNamed(name, "column reference")
	if i < 0 {
		return nil, err
	}
	e, size := sel.items[i].expr, 0
	plan.WalkAll(e, func(plan.Expr) { size++ })
	if size <= maxRepeated && (!plan.Volatile(e) || sel.keyFor(e) != nil) {
		return e, nil
	}
	if sel.uses(e) != 0 || sel.grouped {
		return nil, sqlerr.Unsupported(`using the alias "%s" of a volatile or very long expression in a query with groups or windows`, name.Name)
	}
	computed := output(name.Name, e)
	sel.input = plan.Extend(sel.input, computed)
	sel.items[i].expr = sel.site.ref(computed.Column, name.Pos)
	return sel.items[i].expr, nil
}

// prefersAlias reports whether the name of c, a column that grouping has done away with, means an output instead.
func (s *site) prefersAlias(c *plan.Column) bool {
	sel := s.selection
	if !slices.Contains([]string{"HAVING", "QUALIFY", "ORDER BY"}, s.clause) || s.allowed&aliases == 0 ||
		!sel.grouped && sel.measures == nil || plan.Find(sel.items[:sel.visible], c.Name, itemName) == nil {
		return false
	}
	grouped := false
	for _, k := range sel.keys {
		plan.WalkAll(k.expr, func(e plan.Expr) {
			ref, ok := e.(*plan.Ref)
			grouped = grouped || ok && ref.Column == c
		})
	}
	return !grouped
}

// later returns the places of the expressions that are evaluated after grouping.
func (sel *selection) later() []*plan.Expr {
	var places []*plan.Expr
	for i := range sel.items {
		places = append(places, &sel.items[i].expr)
	}
	for _, m := range sel.windows {
		places = append(places, m.Operands()...)
	}
	for i := range sel.lists {
		places = append(places, &sel.lists[i].Expr)
	}
	return slices.DeleteFunc(append(places, &sel.having, &sel.qualify), func(e *plan.Expr) bool { return *e == nil })
}

func filtered(node plan.Node, condition plan.Expr) plan.Node {
	if condition == nil {
		return node
	}
	return &plan.Filter{Input: node, Condition: condition}
}

// build stacks the nodes in SQL's order of evaluation. q, which may be nil, supplies LIMIT.
func (sel *selection) build(q *ast.Query) (node plan.Node, err error) {
	node = sel.input
	if sel.grouped || sel.measures != nil {
		if node, err = sel.aggregate(sel.later()); err != nil {
			return nil, err
		}
	}
	node = filtered(node, sel.having)
	if sel.windows != nil {
		node = windowed(node, sel.windows)
	}
	node = filtered(node, sel.qualify)
	if sel.lists != nil {
		node = &plan.Unnest{Input: node, Lists: sel.lists}
	}
	project := &plan.Project{Input: node, Outputs: make([]plan.Output, len(sel.items))}
	for i, item := range sel.items {
		project.Outputs[i] = output(item.name, item.expr)
		if item.expr.Type().Kind == types.Unknown {
			sel.site.untyped[project.Outputs[i].Column] = &project.Outputs[i]
		}
	}
	columns := project.Columns()
	if node, err = sel.arrange(project, q); err != nil || len(node.Columns()) == sel.visible {
		return node, err
	}
	return &plan.Project{Input: node, Outputs: plan.Keep(columns[:sel.visible])}, nil
}
