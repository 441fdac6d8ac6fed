package plan

import "slices"

// WalkExpr visits e and, where visit returns true, its operands. It does not enter the query of a Subquery.
func WalkExpr(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, slot := range operands(e) {
		WalkExpr(*slot, visit)
	}
}

// Walk visits every node from n down, those of subqueries and CTEs too.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, e := range Exprs(n) {
		WalkExpr(e, func(e Expr) bool {
			if s, ok := e.(*Subquery); ok {
				Walk(s.Query, visit)
			}
			return true
		})
	}
	for _, input := range Inputs(n) {
		Walk(input, visit)
	}
}

// WalkAll visits every expression in e, those in its subqueries too.
func WalkAll(e Expr, visit func(Expr)) {
	WalkExpr(e, func(e Expr) bool {
		visit(e)
		if s, ok := e.(*Subquery); ok {
			WalkNodeExprs(s.Query, visit)
		}
		return true
	})
}

// WalkNodeExprs visits every expression from n down.
func WalkNodeExprs(n Node, visit func(Expr)) {
	Walk(n, func(n Node) {
		for _, e := range Exprs(n) {
			WalkExpr(e, func(e Expr) bool { visit(e); return true })
		}
	})
}

// Volatile reports whether two evaluations of e on one row may differ.
func Volatile(e Expr) bool {
	found := false
	WalkAll(e, func(e Expr) {
		if c, ok := e.(*Call); ok && c.Volatile {
			found = true
		}
	})
	return found
}

// Holds reports whether e, or a part of it outside the queries of its subqueries, passes a test.
func Holds(e Expr, test func(Expr) bool) bool {
	found := false
	WalkExpr(e, func(e Expr) bool {
		found = found || test(e)
		return !found
	})
	return found
}

// HasSubquery reports whether e holds a subquery.
func HasSubquery(e Expr) bool {
	return Holds(e, func(e Expr) bool {
		_, ok := e.(*Subquery)
		return ok
	})
}

// Closed reports whether e reads no column and holds no subquery.
func Closed(e Expr) bool {
	var own []*Column
	return !Holds(e, func(e Expr) bool {
		own = append(own, variables(e)...)
		_, isSubquery := e.(*Subquery)
		ref, isRef := e.(*Ref)
		return isSubquery || isRef && !slices.Contains(own, ref.Column)
	})
}

// MayFail reports whether e holds anything that could raise an error for some row.
func MayFail(e Expr) bool { return Holds(e, mayRaise) }

// NodeMayFail is MayFail for everything from n down.
func NodeMayFail(n Node) (found bool) {
	WalkNodeExprs(n, func(e Expr) {
		sub, _ := e.(*Subquery)
		found = found || mayRaise(e) || sub != nil && sub.Kind == ScalarSubquery
	})
	return found
}

func mayRaise(e Expr) bool {
	switch e.(type) {
	case *Call, *Cast, *Raise:
		return true
	}
	return false
}

// Repeatable reports whether e may be written out several times: it is small, steady and free of subqueries.
func Repeatable(e Expr) bool {
	budget := 12
	WalkExpr(e, func(e Expr) bool {
		budget--
		if c, ok := e.(*Call); ok && c.Volatile {
			budget = -1
		} else if _, ok := e.(*Subquery); ok {
			budget = -1
		}
		return budget >= 0
	})
	return budget >= 0
}

// Inputs returns the nodes directly under n. The queries of CTEs are under their With.
func Inputs(n Node) []Node {
	switch n := n.(type) {
	case *Project:
		return []Node{n.Input}
	case *Filter:
		return []Node{n.Input}
	case *Limit:
		return []Node{n.Input}
	case *Barrier:
		return []Node{n.Input}
	case *Sort:
		return []Node{n.Input}
	case *Aggregate:
		return []Node{n.Input}
	case *Window:
		return []Node{n.Input}
	case *Unnest:
		return []Node{n.Input}
	case *Join:
		return []Node{n.Left, n.Right}
	case *SetOp:
		return []Node{n.Left, n.Right}
	case *With:
		var inputs []Node
		for _, t := range n.Tables {
			inputs = append(inputs, t.Query)
		}
		return append(inputs, n.Input)
	}
	return nil
}

// Exprs returns the expressions that n itself evaluates.
func Exprs(n Node) []Expr {
	var exprs []Expr
	var outputs []Output
	var measures []*Measure
	switch n := n.(type) {
	case *Values:
		exprs = slices.Concat(n.Rows...)
	case *Project:
		outputs = n.Outputs
	case *Unnest:
		outputs = n.Lists
	case *Filter:
		exprs = []Expr{n.Condition}
	case *Join:
		exprs = []Expr{n.On}
	case *Limit:
		exprs = []Expr{n.Count, n.Offset}
	case *Sort:
		for _, k := range n.Keys {
			exprs = append(exprs, k.Expr)
		}
	case *Aggregate:
		measures = n.Measures
	case *Window:
		measures = n.Measures
	}
	for _, o := range outputs {
		exprs = append(exprs, o.Expr)
	}
	for _, m := range measures {
		exprs = append(exprs, m.Call)
		for _, slot := range m.Operands()[len(m.Call.Args):] {
			exprs = append(exprs, *slot)
		}
	}
	return slices.DeleteFunc(exprs, func(e Expr) bool { return e == nil })
}

// Operands returns the places of the expressions that m evaluates on each row, its arguments first.
func (m *Measure) Operands() []*Expr {
	all := slots(m.Call.Args)
	keys := func(keys []SortKey) {
		for i := range keys {
			all = append(all, &keys[i].Expr)
		}
	}
	keys(m.OrderBy)
	if m.Filter != nil {
		all = append(all, &m.Filter)
	}
	if m.Over != nil {
		all = append(all, slots(m.Over.PartitionBy)...)
		keys(m.Over.OrderBy)
	}
	return all
}

func slots(list []Expr) []*Expr {
	all := make([]*Expr, len(list))
	for i := range list {
		all[i] = &list[i]
	}
	return all
}

// Operands returns the expressions directly under e, in a new slice.
func Operands(e Expr) []Expr {
	places := operands(e)
	all := make([]Expr, len(places))
	for i, slot := range places {
		all[i] = *slot
	}
	return all
}

func operands(e Expr) []*Expr {
	switch e := e.(type) {
	case *Compare:
		return []*Expr{&e.Left, &e.Right}
	case *And:
		return slots(e.Terms)
	case *Or:
		return slots(e.Terms)
	case *Not:
		return []*Expr{&e.Operand}
	case *IsNull:
		return []*Expr{&e.Operand}
	case *InList:
		return append([]*Expr{&e.Operand}, slots(e.List)...)
	case *Case:
		var all []*Expr
		for i := range e.Whens {
			all = append(all, &e.Whens[i].Condition, &e.Whens[i].Result)
		}
		return append(all, &e.Else)
	case *Field:
		return []*Expr{&e.Operand}
	case *MakeStruct:
		return slots(e.Fields)
	case *Raise:
		return slots(e.Values)
	case *Call:
		return slots(e.Args)
	case *Cast:
		return []*Expr{&e.Operand}
	case *Lambda:
		return []*Expr{&e.Body}
	case *Let:
		return []*Expr{&e.Value, &e.Body}
	case *Subquery:
		return slots(e.Operands)
	}
	return nil
}

// StandsAlone reports whether a plan reads no column and no CTE from around it.
func StandsAlone(root Node) bool {
	defined, ctes, alone := map[*Column]bool{}, map[*CTE]bool{}, true
	define := func(cols []*Column) {
		for _, c := range cols {
			defined[c] = true
		}
	}
	Walk(root, func(n Node) {
		switch define(n.Columns()); n := n.(type) {
		case *With:
			for _, table := range n.Tables {
				ctes[table] = true
			}
		case *CTERef:
			alone = alone && ctes[n.CTE]
		}
	})
	WalkNodeExprs(root, func(e Expr) {
		define(variables(e))
		ref, isRef := e.(*Ref)
		alone = alone && (!isRef || defined[ref.Column])
	})
	return alone
}
