package duckdb

import "deltad/internal/sql/plan"

// survey is what the printer knows of a whole query's columns beforehand.
type survey struct {
	// unread marks the columns of scans that are Unread. They are left out, which saves much of the planning on a wide table.
	unread  map[*plan.Column]bool
	origins map[*plan.Column]origin
}

// origin is where a column's values come from: a scan, an expression, or, with neither, anywhere else or several places.
type origin struct {
	scan *plan.Scan
	expr plan.Expr
}

func surveyOf(root plan.Node) survey {
	s := survey{unread: map[*plan.Column]bool{}, origins: map[*plan.Column]origin{}}
	plan.Walk(root, s.defineAll)
	return s
}

// defineAll records the origins of the columns that begin at a node.
func (s survey) defineAll(n plan.Node) {
	define := func(c *plan.Column, from origin) {
		if _, twice := s.origins[c]; twice {
			from = origin{}
		}
		s.origins[c] = from
	}
	var others []*plan.Column
	switch n := n.(type) {
	case *plan.Scan:
		for _, f := range n.Fields {
			define(f.Column, origin{scan: n})
			s.unread[f.Column] = f.Unread
		}
	case *plan.Project:
		for _, o := range n.Outputs {
			if o.Expr != nil {
				define(o.Column, origin{expr: o.Expr})
			}
		}
	case *plan.Aggregate:
		others = n.Columns()[len(n.Keys):]
	case *plan.Window, *plan.Unnest:
		others = n.Columns()[len(plan.Inputs(n)[0].Columns()):]
	case *plan.Values, *plan.Stored, *plan.SetOp, *plan.CTERef:
		others = n.Columns()
	}
	for _, c := range others {
		define(c, origin{})
	}
}
