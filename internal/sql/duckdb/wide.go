package duckdb

// The engine's planning of a filter takes time by the square of its terms, and kilobytes for each constant. So long
// lists reach it as tables, and other long conditions in a form that it does not take apart.

import (
	"slices"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

const (
	// maxTerms is the most terms of an AND or OR that the engine sees as such.
	maxTerms = 64
	// MaxCells is the most values of a list that are written out.
	MaxCells = 4096
	// maxBulk is the most elements of arrays and kilobytes of text, which cost the engine about the same, in such values.
	maxBulk = 256
)

// Store puts rows that read nothing else into a table of the engine, and returns its name.
type Store func(*plan.Values) (string, error)

// place says what a join with a list may do where an expression stands.
type place uint8

const (
	enclosed place = iota // nothing, since the engine may refuse a subquery there
	guarded               // evaluate what cannot fail, since the expression is not meant for every row
	exposed               // evaluate anything
)

// at prints something at a place.
func (p *printer) at(where place, text func() string) string {
	defer func(outer place) { p.place = outer }(p.place)
	p.place = where
	return text()
}

// within returns the place of the operands of e.
func (where place) within(e plan.Expr) place {
	switch e.(type) {
	case *plan.And, *plan.Not:
		return where
	case *plan.Or, *plan.Case:
		return min(where, guarded)
	}
	return enclosed
}

// opaque prints a condition that the engine only evaluates.
func opaque(condition string) string { return "(CASE WHEN " + condition + " THEN true ELSE false END)" }

// conjunction prints the terms of a condition. Those that may join tables stay in sight, however late they come.
func (p *printer) conjunction(terms []plan.Expr) string {
	var seen, hidden []string
	for i, term := range p.shielded(terms) {
		if i < maxTerms || mayJoinTables(term) {
			seen = append(seen, p.condition(term))
		} else {
			hidden = append(hidden, p.condition(term))
		}
	}
	if hidden != nil {
		seen = append(seen, opaque(connect(hidden, false)))
	}
	return connect(seen, false)
}

func mayJoinTables(term plan.Expr) bool {
	c, ok := term.(*plan.Compare)
	return ok && c.Op == plan.Equal && !plan.Closed(c.Left) && !plan.Closed(c.Right)
}

// shielded keeps the terms that may fail behind an earlier list that becomes a join, since the engine filters before it joins.
func (p *printer) shielded(terms []plan.Expr) []plan.Expr {
	list := slices.IndexFunc(terms, func(term plan.Expr) bool {
		if not, ok := term.(*plan.Not); ok {
			term = not.Operand
		}
		return p.joined(term) != term
	})
	if list < 0 {
		return terms
	}
	kept, behind := slices.Clone(terms[:list+1]), &plan.And{}
	for _, term := range terms[list+1:] {
		if plan.MayFail(term) && !mayJoinTables(term) {
			behind.Terms = append(behind.Terms, term)
		} else {
			kept = append(kept, term)
		}
	}
	if behind.Terms != nil {
		kept[list] = &plan.Case{Whens: []plan.When{{Condition: terms[list], Result: behind}}, Else: &plan.Const{Value: types.BoolValue(false)}}
	}
	return kept
}

// joined returns e with a join in place of a long list, or else e itself.
func (p *printer) joined(e plan.Expr) plan.Expr {
	if p.place == enclosed {
		return e
	}
	switch e := e.(type) {
	case *plan.Or:
		if len(e.Terms) > maxTerms {
			return p.joinedTerms(e)
		}
	case *plan.InList:
		if len(e.List) > MaxCells && p.mayJoin(e.Operand) && !slices.ContainsFunc(e.List, func(v plan.Expr) bool { return !isKey(v, e.Operand) }) {
			in := keyList{operands: []plan.Expr{e.Operand}, rows: slices.Collect(slices.Chunk(e.List, 1))}.test()
			if e.Not {
				return &plan.Not{Operand: in}
			}
			return in
		}
	}
	return e
}

func (p *printer) mayJoin(operand plan.Expr) bool {
	return !operand.Type().IsNested() && !plan.Volatile(operand) && !p.hasSubquery(operand) && (p.place == exposed || !plan.MayFail(operand))
}

func isKey(value, operand plan.Expr) bool {
	return plan.Closed(value) && !plan.Volatile(value) && TypeName(value.Type()) == TypeName(operand.Type())
}

// keyList is the terms of an OR that equate the same operands with constants.
type keyList struct {
	operands []plan.Expr
	rows     [][]plan.Expr
	terms    []plan.Expr
}

func (k keyList) test() plan.Expr {
	values := &plan.Values{Rows: k.rows}
	for _, operand := range k.operands {
		values.Cols = append(values.Cols, &plan.Column{Type: operand.Type()})
	}
	return &plan.Subquery{Kind: plan.AnySubquery, Op: plan.Equal, Operands: k.operands, Query: values}
}

func (p *printer) joinedTerms(e *plan.Or) plan.Expr {
	const maxLists, minRows = 16, maxTerms / 4
	var lists []keyList
	var joins, others []plan.Expr
	// Of all the operands, only the first of the first term is meant for every row.
	first, _, _ := equated(e.Terms[0], nil, nil)
	unfit := func(operand plan.Expr) bool {
		return !p.mayJoin(operand) || plan.MayFail(operand) && (len(first) == 0 || !plan.Same(operand, first[0]))
	}
	for _, term := range e.Terms {
		operands, row, ok := equated(term, nil, nil)
		i := slices.IndexFunc(lists, func(k keyList) bool { return ok && slices.EqualFunc(k.operands, operands, plan.Same) })
		if ok && i < 0 && len(lists) < maxLists && !slices.ContainsFunc(operands, unfit) {
			i, lists = len(lists), append(lists, keyList{operands: operands})
		}
		if i < 0 {
			others = append(others, term)
		} else {
			lists[i].rows, lists[i].terms = append(lists[i].rows, row), append(lists[i].terms, term)
		}
	}
	for _, k := range lists {
		if len(k.rows) < minRows {
			others = append(others, k.terms...)
		} else {
			joins = append(joins, k.test())
		}
	}
	switch {
	case joins == nil:
		return e
	case len(joins) == 1 && others == nil:
		return joins[0]
	}
	return &plan.Or{Terms: append(joins, others...)}
}

// equated appends the two sides of a term that only equates operands with constants. It leaves out a term with NULL,
// since one NULL in a table of rows makes the engine compare every pair.
func equated(term plan.Expr, operands, row []plan.Expr) (_, _ []plan.Expr, ok bool) {
	switch term := term.(type) {
	case *plan.And:
		for _, part := range term.Terms {
			if operands, row, ok = equated(part, operands, row); !ok {
				break
			}
		}
	case *plan.Compare:
		operand, value := term.Left, term.Right
		if plan.Closed(operand) {
			operand, value = value, operand
		}
		c, isConst := value.(*plan.Const)
		return append(operands, operand), append(row, value), term.Op == plan.Equal && isKey(value, operand) && (!isConst || !c.Value.Null)
	}
	return operands, row, ok
}

// stored returns a long or bulky VALUES list as a read of a table, or nil.
func (p *printer) stored(n *plan.Values) plan.Node {
	if p.store != nil && isBulky(n) {
		return p.storedWhole(n)
	}
	if p.store == nil || len(n.Rows) < 2 || len(n.Rows)*len(n.Cols) <= MaxCells {
		return nil
	}
	if slices.ContainsFunc(n.Rows, readsMore) {
		return apart(n)
	}
	return p.storedWhole(n)
}

// isBulky reports whether a list has only constants, and large ones, as the rows that were read from a table may.
func isBulky(n *plan.Values) bool {
	bulk := 0
	for _, row := range n.Rows {
		for _, e := range row {
			c, ok := e.(*plan.Const)
			if !ok {
				return false
			}
			bulk += bulkOf(&c.Value)
		}
	}
	return bulk > maxBulk
}

func bulkOf(v *types.Value) int {
	bulk := len(v.Text)>>10 + len(v.Elems)
	for i := range v.Elems {
		bulk += bulkOf(&v.Elems[i])
	}
	return bulk
}

func (p *printer) storedWhole(n *plan.Values) plan.Node {
	name, err := p.store(n)
	if err != nil {
		p.fail(err)
	}
	return &plan.Stored{Name: name, Cols: n.Cols}
}

func readsMore(row []plan.Expr) bool {
	return slices.ContainsFunc(row, func(e plan.Expr) bool { return !plan.Closed(e) })
}

// apart parts the rows that can be stored from the others, and puts them back in order. It returns nil if they are few.
func apart(n *plan.Values) plan.Node {
	number := &plan.Column{Type: types.Of(types.BigInt)}
	union := &plan.SetOp{All: true, Cols: append(slices.Clip(n.Cols), number)}
	var closed, open plan.Values
	for _, c := range union.Cols {
		closed.Cols, open.Cols = append(closed.Cols, new(*c)), append(open.Cols, new(*c))
	}
	for i, row := range n.Rows {
		part := &closed
		if readsMore(row) {
			part = &open
		}
		part.Rows = append(part.Rows, append(slices.Clip(row), &plan.Const{Value: types.BigIntValue(int64(i))}))
	}
	if len(closed.Rows)*len(n.Cols) <= MaxCells {
		return nil
	}
	union.Left, union.Right = &closed, &open
	return &plan.Project{Input: &plan.Sort{Input: union, Keys: []plan.SortKey{{Expr: &plan.Ref{Column: number}}}}, Outputs: plan.Keep(n.Cols)}
}

// storedArrays returns n with the long constant arrays that it spreads read from a table.
func (p *printer) storedArrays(n *plan.Unnest) *plan.Unnest {
	if p.store == nil || !plan.IsOneRow(n.Input) {
		return n
	}
	arrays, lists := &plan.Values{Rows: [][]plan.Expr{nil}}, slices.Clone(n.Lists)
	for i := range lists {
		lists[i].Expr = plan.Rewrite(lists[i].Expr, func(e plan.Expr) plan.Expr {
			if c, ok := e.(*plan.Const); !ok || len(c.Value.Elems) <= MaxCells {
				return nil
			}
			column := &plan.Column{Type: e.Type()}
			arrays.Cols, arrays.Rows[0] = append(arrays.Cols, column), append(arrays.Rows[0], e)
			return &plan.Ref{Column: column}
		})
	}
	if arrays.Cols == nil {
		return n
	}
	return &plan.Unnest{Input: p.storedWhole(arrays), Lists: lists, Ordinal: n.Ordinal}
}
