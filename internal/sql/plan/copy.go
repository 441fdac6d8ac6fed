package plan

import "slices"

// Copier makes a copy of a plan whose nodes may be changed. The copy has the same columns, and shares the expressions
// and the lists of values in which nothing is replaced.
type Copier struct {
	// Replace returns what stands for an expression in the copy, or nil to go on with its operands.
	Replace func(Expr) Expr
	// Scan returns what stands for a scan.
	Scan func(*Scan) *Scan
	// Nodes has what stands for some nodes. It is not copied again.
	Nodes map[Node]Node
	// Lists holds the copies of lists of values. A later copier that is given them makes no second one.
	// It lacks those that read a CTE, since each copier has its own of that.
	Lists map[*Values]*Values

	// whole, if set, does the work of Expr.
	whole   func(Expr) Expr
	ctes    map[*CTE]*CTE
	cteRefs int
}

// Expr copies an expression, which may be nil.
func (c *Copier) Expr(e Expr) Expr {
	if c.whole != nil {
		return c.whole(e)
	}
	switch e.(type) {
	case nil, *Const, *Ref:
		return e
	}
	return Rewrite(e, func(e Expr) Expr {
		if s, ok := e.(*Subquery); ok {
			return &Subquery{Kind: s.Kind, Query: c.Node(s.Query), Op: s.Op, Operands: c.exprs(s.Operands)}
		}
		return c.Replace(e)
	})
}

// Node copies a node and all beneath it.
func (c *Copier) Node(n Node) Node {
	if other := c.Nodes[n]; other != nil {
		return other
	}
	switch n := n.(type) {
	case *Scan:
		return c.Scan(n)
	case *Values:
		return c.values(n)
	case *CTERef:
		c.cteRefs++
		return &CTERef{CTE: c.cte(n.CTE), Cols: n.Cols}
	case *With:
		with := &With{Input: c.Node(n.Input)}
		for _, table := range n.Tables {
			if copied := c.ctes[table]; copied != nil { // the files of one that nothing reads are not fetched
				with.Tables = append(with.Tables, copied)
			}
		}
		return with
	}
	copied := withInputs(n, c.Node)
	c.operate(copied)
	return copied
}

// operate gives a shallow copy of a node its own expressions.
func (c *Copier) operate(copied Node) {
	switch n := copied.(type) {
	case *Project:
		n.Outputs = c.outputs(n.Outputs)
	case *Unnest:
		n.Lists = c.outputs(n.Lists)
	case *Filter:
		n.Condition = c.Expr(n.Condition)
	case *Join:
		n.On = c.Expr(n.On)
	case *Limit:
		n.Count, n.Offset = c.Expr(n.Count), c.Expr(n.Offset)
	case *Sort:
		n.Keys = c.keys(n.Keys)
	case *Aggregate:
		n.Measures = c.measures(n.Measures)
	case *Window:
		n.Measures = c.measures(n.Measures)
	}
}

func (c *Copier) cte(table *CTE) *CTE {
	if c.ctes[table] == nil {
		if c.ctes == nil {
			c.ctes = map[*CTE]*CTE{}
		}
		copied := &CTE{Recursive: table.Recursive}
		c.ctes[table] = copied // a recursive one refers to itself
		copied.Query = c.Node(table.Query)
	}
	return c.ctes[table]
}

func (c *Copier) values(n *Values) *Values {
	if copied := c.Lists[n]; copied != nil {
		return copied
	}
	copied, cteRefs := n, c.cteRefs
	for i, row := range n.Rows {
		if cells := c.exprs(row); !slices.Equal(cells, row) {
			if copied == n {
				copied = &Values{Cols: n.Cols, Rows: slices.Clone(n.Rows)}
			}
			copied.Rows[i] = cells
		}
	}
	if copied != n && len(n.Rows) > 1 && c.cteRefs == cteRefs {
		if c.Lists == nil {
			c.Lists = map[*Values]*Values{}
		}
		c.Lists[n] = copied
	}
	return copied
}

// exprs returns the list itself if nothing in it changes.
func (c *Copier) exprs(list []Expr) []Expr {
	shared := true
	for i, e := range list {
		if copied := c.Expr(e); copied != e {
			if shared {
				list, shared = slices.Clone(list), false
			}
			list[i] = copied
		}
	}
	return list
}

func (c *Copier) outputs(outputs []Output) []Output {
	outputs = slices.Clone(outputs)
	for i, o := range outputs {
		outputs[i].Expr = c.Expr(o.Expr)
	}
	return outputs
}

func (c *Copier) keys(keys []SortKey) []SortKey {
	keys = slices.Clone(keys)
	for i, k := range keys {
		keys[i].Expr = c.Expr(k.Expr)
	}
	return keys
}

func (c *Copier) measures(measures []*Measure) []*Measure {
	measures = slices.Clone(measures)
	for i := range measures {
		m := new(*measures[i])
		m.Call = new(*m.Call)
		m.Call.Args, m.OrderBy, m.Filter = c.exprs(m.Call.Args), c.keys(m.OrderBy), c.Expr(m.Filter)
		if over := m.Over; over != nil {
			m.Over = &Over{PartitionBy: c.exprs(over.PartitionBy), OrderBy: c.keys(over.OrderBy)}
			if over.Frame != nil {
				frame := *over.Frame
				frame.Start.Offset, frame.End.Offset = c.Expr(frame.Start.Offset), c.Expr(frame.End.Offset)
				m.Over.Frame = &frame
			}
		}
		measures[i] = m
	}
	return measures
}

// Replace is Substitute for several nodes, wherever they are.
func Replace(root Node, nodes map[Node]Node) Node {
	c := Copier{Replace: func(Expr) Expr { return nil }, Scan: func(n *Scan) *Scan { return n }, Nodes: nodes}
	return c.Node(root)
}

// Substitute returns a plan with rows in the place of one of its nodes, whose columns they must have. It changes
// nothing in place, and looks into neither subqueries nor the queries of CTEs.
func Substitute(root, placeholder, rows Node) Node {
	if root == placeholder {
		return rows
	}
	found := false
	copied := withInputs(root, func(input Node) Node {
		other := Substitute(input, placeholder, rows)
		found = found || other != input
		return other
	})
	if !found {
		return root
	}
	return copied
}

// WithInput returns a shallow copy of a node that has one input, over another with the same columns.
func WithInput(n, input Node) Node { return withInputs(n, func(Node) Node { return input }) }

// withInputs returns a shallow copy of n over other inputs. A node without inputs is returned as it is.
func withInputs(n Node, other func(Node) Node) Node {
	switch n := n.(type) {
	case *Project:
		return &Project{Input: other(n.Input), Outputs: n.Outputs, FileName: n.FileName}
	case *Filter:
		return &Filter{Input: other(n.Input), Condition: n.Condition}
	case *Limit:
		return &Limit{Input: other(n.Input), Count: n.Count, Offset: n.Offset}
	case *Barrier:
		return &Barrier{Input: other(n.Input), MayFail: n.MayFail, OfTable: n.OfTable, Settled: n.Settled}
	case *Sort:
		return &Sort{Input: other(n.Input), Keys: n.Keys}
	case *Aggregate:
		return &Aggregate{Input: other(n.Input), Keys: n.Keys, Sets: n.Sets, Measures: n.Measures}
	case *Window:
		return &Window{Input: other(n.Input), Measures: n.Measures}
	case *Unnest:
		return &Unnest{Input: other(n.Input), Lists: n.Lists, Ordinal: n.Ordinal}
	case *Join:
		return &Join{Kind: n.Kind, Left: other(n.Left), Right: other(n.Right), On: n.On}
	case *SetOp:
		return &SetOp{Kind: n.Kind, All: n.All, Left: other(n.Left), Right: other(n.Right), Cols: n.Cols}
	case *With:
		return &With{Tables: n.Tables, Input: other(n.Input)}
	}
	return n
}
