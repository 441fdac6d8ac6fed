package pgcatalog

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// role is what a column says about the relation that its row describes.
type role uint8

const (
	noRole role = iota
	// relationID is the relation's OID or, in a row of source.ofParts, the part's. So are its name and kind.
	relationID
	relationName
	relationKind
	schemaID
	schemaLabel
	// partID is the OID of one of its constraints, indexes, defaults, sequences or rules.
	partID
	// classID is the OID of pg_class.
	classID
	// otherID is an OID, but never that of a relation or of a part that source.ofParts or source.ofRelation describes.
	otherID
)

type keys map[string]role

// narrowing finds the relations whose rows can matter to a plan. For each relation it follows the plan's equalities
// from scan to scan, filling in what is known without a log, and then looks for a condition that cannot hold.
//
// It uses only conditions that NULL fails. So dropping a row on the outer side of a join is safe too: the row of
// NULLs that takes its place fails as well.
type narrowing struct {
	s *system
	// places holds for each scan, and each place where the plan has it, what is true of every row that matters.
	places map[*scan][]*conditions
	keys   map[*plan.Column]key
	tests  map[plan.Expr]*test
}

type key struct {
	scan *scan
	role role
}

type conditions struct {
	terms []plan.Expr
	equal map[*plan.Column][]*plan.Column
	// owner links the OID of a sequence to that of the table from which it was computed.
	owner map[*plan.Column]*plan.Column
}

func (s *system) narrowing(root plan.Node) *narrowing {
	n := &narrowing{s: s, places: map[*scan][]*conditions{}, keys: map[*plan.Column]key{}, tests: map[plan.Expr]*test{}}
	n.push(root, nil)
	return n
}

func conjuncts(e plan.Expr) []plan.Expr {
	switch e := e.(type) {
	case nil:
		return nil
	case *plan.And:
		var terms []plan.Expr
		for _, term := range e.Terms {
			terms = append(terms, conjuncts(term)...)
		}
		return terms
	case *plan.Subquery:
		if e.Kind == plan.AnySubquery && e.Op == plan.Equal {
			return append(facts(e.Query), equality(e.Query.Columns()[0], e.Operands[0]))
		}
	}
	return []plan.Expr{e}
}

func equality(c *plan.Column, e plan.Expr) plan.Expr {
	return &plan.Compare{Op: plan.Equal, Left: &plan.Ref{Column: c}, Right: e}
}

// renamings says which outputs are other columns under a new name.
func renamings(n *plan.Project) (terms []plan.Expr) {
	for _, o := range n.Outputs {
		if o.Expr != nil && columnOf(o.Expr) != nil {
			terms = append(terms, equality(o.Column, o.Expr))
		}
	}
	return terms
}

// facts returns conditions that hold for every row of a node.
func facts(n plan.Node) []plan.Expr {
	switch n := n.(type) {
	case *plan.Filter:
		return append(facts(n.Input), conjuncts(n.Condition)...)
	case *plan.Project:
		return append(facts(n.Input), renamings(n)...)
	case *plan.Sort, *plan.Limit, *plan.Window, *plan.Unnest:
		return facts(plan.Inputs(n)[0])
	case *plan.Aggregate:
		if n.Sets == nil && len(n.Keys) > 0 {
			return facts(n.Input)
		}
	case *plan.Join:
		switch n.Kind {
		case ast.CrossJoin, ast.InnerJoin:
			return slices.Concat(facts(n.Left), facts(n.Right), conjuncts(n.On))
		case ast.LeftJoin, ast.SemiJoin, ast.AntiJoin:
			return facts(n.Left)
		case ast.RightJoin:
			return facts(n.Right)
		case ast.FullJoin:
		}
	}
	return nil
}

func (n *narrowing) push(node plan.Node, known []plan.Expr) {
	if sc := n.s.scanOf(node); sc != nil {
		n.arrive(sc, known)
		return
	}
	inputs := plan.Inputs(node)
	switch node := node.(type) {
	case *plan.Filter:
		known = slices.Concat(known, conjuncts(node.Condition))
	case *plan.Project:
		known = slices.Concat(known, renamings(node))
	case *plan.Sort, *plan.Unnest:
	case *plan.Aggregate:
		if node.Sets != nil {
			known = nil
		}
	case *plan.With:
		for _, cte := range node.Tables {
			n.push(cte.Query, nil)
		}
		inputs = []plan.Node{node.Input}
	case *plan.Join:
		n.pushJoin(node, known)
		inputs, known = nil, nil
	default:
		known = nil
	}
	for _, input := range inputs {
		n.push(input, known)
	}
	for _, e := range plan.Exprs(node) {
		plan.WalkExpr(e, func(e plan.Expr) bool {
			if subquery, ok := e.(*plan.Subquery); ok && len(inputs) == 1 {
				n.push(subquery.Query, slices.Concat(known, facts(inputs[0])))
			} else if ok {
				n.push(subquery.Query, nil)
			}
			return true
		})
	}
}

func (n *narrowing) pushJoin(join *plan.Join, known []plan.Expr) {
	matching := func(other plan.Node) []plan.Expr { return slices.Concat(known, conjuncts(join.On), facts(other)) }
	left, right := known, known
	switch join.Kind {
	case ast.CrossJoin, ast.InnerJoin, ast.SemiJoin:
		left, right = matching(join.Right), matching(join.Left)
	case ast.LeftJoin, ast.AntiJoin:
		right = matching(join.Left)
	case ast.RightJoin:
		left = matching(join.Right)
	case ast.FullJoin:
		left, right = nil, nil
	}
	n.push(join.Left, left)
	n.push(join.Right, right)
}

func (n *narrowing) arrive(sc *scan, terms []plan.Expr) {
	for i, c := range sc.table.columns {
		if r := sources[sc.table.name].keys[c.name]; r != noRole {
			n.keys[sc.columns[i]] = key{sc, r}
		}
	}
	place := &conditions{equal: map[*plan.Column][]*plan.Column{}, owner: map[*plan.Column]*plan.Column{}}
	for _, term := range terms {
		if compare, ok := term.(*plan.Compare); ok && compare.Op == plan.Equal {
			left, right := columnOf(compare.Left), columnOf(compare.Right)
			if left != nil && right != nil {
				place.equal[left], place.equal[right] = append(place.equal[left], right), append(place.equal[right], left)
				continue
			}
			if owner := sequenceOwner(compare.Right); left != nil && owner != nil {
				place.owner[left] = owner
			}
		}
		place.terms = append(place.terms, term)
	}
	n.places[sc] = append(n.places[sc], place)
}

// admits reports whether the rows of a relation, or those of its parts, can matter to the plan.
func (n *narrowing) admits(sc *scan, r *relation, parts bool) bool {
	return slices.ContainsFunc(n.places[sc], func(place *conditions) bool {
		t := trial{narrowing: n, conditions: place, r: r, id: known{text: r.oid.String()}, values: map[*plan.Column]known{}}
		return t.describes(sc, parts) && !slices.ContainsFunc(place.terms, t.fails)
	})
}

// known is what a trial knows of a column's value.
type known struct {
	text string
	// part stands for the OID of some part of the relation, and partName and partKind for what pg_class says of one.
	part, partName, partKind bool
}

// trial supposes that a row of a scan describes one relation.
type trial struct {
	*narrowing
	*conditions
	r      *relation
	id     known
	values map[*plan.Column]known
}

// describes fills in the keys of a scan. Like assign, it reports false on a contradiction.
func (t *trial) describes(sc *scan, part bool) bool {
	values := [otherID]known{
		relationID: t.id, relationName: {text: t.r.name}, relationKind: {text: t.r.kind}, partID: {part: true},
		schemaID: {text: t.r.schema.oid.String()}, schemaLabel: {text: t.r.schemaName()}, classID: {text: classOf("pg_class").String()},
	}
	if part {
		values[relationID], values[relationName], values[relationKind] = known{part: true}, known{partName: true}, known{partKind: true}
	}
	for _, c := range sc.columns {
		if r := t.keys[c].role; r != noRole && r != otherID && (!part || r != classID) && !t.assign(c, values[r]) {
			return false
		}
	}
	return true
}

func (t *trial) assign(c *plan.Column, v known) bool {
	if old, ok := t.values[c]; ok {
		return old == v || old.partName || v.partName || old.partKind || v.partKind
	}
	t.values[c] = v
	for _, other := range t.equal[c] {
		if !t.assign(other, v) {
			return false
		}
	}
	if owner := t.owner[c]; owner != nil && v.part && !t.assign(owner, t.id) {
		return false
	}
	k := t.keys[c]
	switch ours := v.part || v == t.id; {
	case k.role == relationID && ours:
		return (!v.part || sources[k.scan.table.name].ofParts != nil) && t.describes(k.scan, v.part)
	case k.role == partID && ours:
		return v.part && t.describes(k.scan, false)
	case k.role == otherID, k.role == schemaID && ours:
		return !ours
	case k.role == schemaID && sources[k.scan.table.name].ofRelation == nil && v.text == t.r.schema.oid.String():
		return t.describes(k.scan, false)
	}
	return true
}

// fails reports whether a condition cannot be true.
func (t *trial) fails(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.And:
		return slices.ContainsFunc(e.Terms, t.fails)
	case *plan.Or:
		return !slices.ContainsFunc(e.Terms, func(e plan.Expr) bool { return !t.fails(e) })
	case *plan.Const:
		return e.Value.Int == 0
	}
	test := t.testOf(e)
	if test == nil {
		return false
	}
	v, ok := t.values[test.column]
	switch {
	case !ok:
		return false
	case v.partKind:
		return test.matches("i") == test.negated && test.matches("S") == test.negated
	case !v.part && !v.partName:
		return test.matches(v.text) == test.negated
	case test.negated || test.pattern != nil:
		return false
	case v.part:
		return !slices.ContainsFunc(test.among, func(id string) bool { return t.r.mayOwn(oidOf(id)) })
	}
	// Who asks for a name that a table has means the table, and not an index that some other log may hold.
	return !slices.ContainsFunc(test.among, func(name string) bool { return t.s.directory().byName[lower(name)] == nil })
}
