package plan

import "slices"

// Fresh returns a copy of a plan in which every column is a new one, so that it can stand beside other copies. A node may
// be in the plan several times. CTEs are written out where they are read. stand returns what takes the place of a
// node, with as many columns, or nil. That is not copied again.
func Fresh(n Node, stand func(Node) Node) Node {
	r := &renamer{stand: stand, columns: map[*Column]*Column{}, recursing: map[*CTE]*CTE{}}
	return r.node(n)
}

// Under returns the rows of a plan under other columns, of the same types in the engine.
func Under(n Node, cols []*Column) Node {
	outputs := Keep(cols)
	for i, c := range n.Columns()[:len(cols)] {
		if c != cols[i] {
			outputs[i].Expr = RefTo(c)
		}
	}
	return &Project{Input: n, Outputs: outputs}
}

// Like returns a new column for each.
func Like(cols []*Column) []*Column {
	others := make([]*Column, len(cols))
	for i, c := range cols {
		others[i] = new(*c)
	}
	return others
}

type renamer struct {
	stand func(Node) Node
	// columns has what each column has most lately become.
	columns   map[*Column]*Column
	recursing map[*CTE]*CTE
}

func (r *renamer) node(n Node) Node {
	copied := r.stand(n)
	if copied == nil {
		copied = r.copy(n)
	}
	r.pair(n, copied)
	return copied
}

func (r *renamer) pair(n, copied Node) {
	cols := copied.Columns()
	for i, c := range n.Columns() {
		r.columns[c] = cols[i]
	}
}

func (r *renamer) copy(n Node) Node {
	switch n := n.(type) {
	case *Values:
		values := &Values{Cols: Like(n.Cols)}
		for _, row := range n.Rows {
			values.Rows = append(values.Rows, r.copier().exprs(row))
		}
		return values
	case *With:
		return r.node(n.Input)
	case *CTERef:
		return r.read(n)
	case *Join:
		left, right := r.node(n.Left), r.node(n.Right)
		r.pair(n.Left, left)
		return &Join{Kind: n.Kind, Left: left, Right: right, On: r.expr(n.On)}
	}
	copied := withInputs(n, r.node)
	if copied == n {
		return Under(n, Like(n.Columns()))
	}
	r.copier().operate(copied)
	switch n := copied.(type) {
	case *Project:
		n.FileName = nil
		r.define(n.Outputs)
	case *Unnest:
		if r.define(n.Lists); n.Ordinal != nil {
			n.Ordinal = new(*n.Ordinal)
		}
	case *SetOp:
		n.Cols = Like(n.Cols)
	case *Aggregate:
		n.Keys, n.Sets = r.known(n.Keys), slices.Clone(n.Sets)
		for i, set := range n.Sets {
			n.Sets[i] = r.known(set)
		}
		measured(n.Measures)
	case *Window:
		measured(n.Measures)
	}
	return copied
}

func (r *renamer) read(n *CTERef) Node {
	if table := r.recursing[n.CTE]; table != nil {
		return &CTERef{CTE: table, Cols: Like(n.Cols)}
	} else if !n.CTE.Recursive {
		return Under(r.node(n.CTE.Query), Like(n.Cols))
	}
	table := &CTE{Recursive: true}
	r.recursing[n.CTE] = table
	defer delete(r.recursing, n.CTE)
	table.Query = r.node(n.CTE.Query)
	return &With{Tables: []*CTE{table}, Input: &CTERef{CTE: table, Cols: Like(n.Cols)}}
}

func (r *renamer) define(outputs []Output) {
	for i, o := range outputs {
		if o.Expr == nil {
			outputs[i].Column = r.column(o.Column)
		} else {
			outputs[i].Column = new(*o.Column)
		}
	}
}

func measured(measures []*Measure) {
	for _, m := range measures {
		m.Column = new(*m.Column)
	}
}

// column leaves alone the variable of a Let or a Lambda.
func (r *renamer) column(c *Column) *Column {
	if other := r.columns[c]; other != nil {
		return other
	}
	return c
}

func (r *renamer) known(cols []*Column) []*Column {
	others := make([]*Column, len(cols))
	for i, c := range cols {
		others[i] = r.column(c)
	}
	return others
}

func (r *renamer) copier() *Copier { return &Copier{whole: r.expr} }

func (r *renamer) expr(e Expr) Expr {
	if e == nil {
		return nil
	}
	return Rewrite(e, func(e Expr) Expr {
		switch e := e.(type) {
		case *Ref:
			return RefTo(r.column(e.Column))
		case *Subquery:
			return &Subquery{Kind: e.Kind, Op: e.Op, Operands: r.copier().exprs(e.Operands), Query: r.node(e.Query)}
		}
		return nil
	})
}
