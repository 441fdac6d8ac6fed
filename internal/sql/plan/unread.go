package plan

import "deltad/internal/sql/ast"

// MarkUnread sets Unread on the fields of scans whose values cannot affect the rows of root, and clears it on the others.
func MarkUnread(root Node) {
	u := usage{used: map[*Column]bool{}, copies: map[*Column][]*Column{}}
	var scans []*Scan
	u.use(root.Columns()...)
	Walk(root, func(n Node) {
		if scan, ok := n.(*Scan); ok {
			scans = append(scans, scan)
		}
		u.node(n)
	})
	for _, scan := range scans {
		for i := range scan.Fields {
			f := &scan.Fields[i]
			f.Unread = !u.used[f.Column] && !u.used[f.Bytes]
		}
	}
}

// usage finds the columns that matter. A column that is only passed on matters if its copy does. Whatever an expression
// computes on matters even if the result does not, since on NULL it could fail.
type usage struct {
	used   map[*Column]bool
	copies map[*Column][]*Column // to their originals
}

func (u usage) use(cols ...*Column) {
	for _, c := range cols {
		if !u.used[c] {
			u.used[c] = true
			u.use(u.copies[c]...)
		}
	}
}

func (u usage) pass(to, from *Column) {
	if u.copies[to] = append(u.copies[to], from); u.used[to] {
		u.use(from)
	}
}

func (u usage) passAll(to []*Column, from Node) {
	for i, c := range from.Columns() {
		u.pass(to[i], c)
	}
}

func (u usage) node(n Node) {
	switch n := n.(type) {
	case *Project:
		for _, o := range n.Outputs {
			if ref, ok := o.Expr.(*Ref); ok {
				u.pass(o.Column, ref.Column)
			} else {
				u.expr(o.Expr)
			}
		}
		return
	case *CTERef:
		u.passAll(n.Cols, n.CTE.Query)
	case *SetOp:
		u.passAll(n.Cols, n.Left)
		u.passAll(n.Cols, n.Right)
		if n.Kind != ast.Union || !n.All {
			u.use(n.Cols...)
		}
	case *Aggregate:
		u.use(n.Keys...)
	case *Window:
		for _, m := range n.Measures {
			if m.Over != nil && m.Over.Frame != nil {
				u.expr(m.Over.Frame.Start.Offset)
				u.expr(m.Over.Frame.End.Offset)
			}
		}
	}
	for _, e := range Exprs(n) {
		u.expr(e)
	}
}

func (u usage) expr(e Expr) {
	WalkExpr(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Ref:
			u.use(e.Column)
		case *Subquery:
			if e.Kind != ExistsSubquery {
				u.use(e.Query.Columns()...)
			}
		}
		return true
	})
}
