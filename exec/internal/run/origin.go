package run

import (
	"deltad/internal/session"
	"deltad/internal/sql/plan"
)

// ColumnsOf describes a result. A column that root, if given, only passes on from a table or view says from which.
func ColumnsOf(cols []*plan.Column, root plan.Node) []session.Column {
	if cols == nil {
		return nil
	}
	passesOn := map[*plan.Column]*plan.Column{}
	if root != nil {
		plan.Walk(root, func(n plan.Node) {
			if project, ok := n.(*plan.Project); ok {
				for _, o := range project.Outputs {
					if ref, ok := o.Expr.(*plan.Ref); ok && ref.Column != o.Column {
						passesOn[o.Column] = ref.Column
					}
				}
			}
		})
	}
	columns := make([]session.Column, len(cols))
	for i, c := range cols {
		origin := c
		for origin.Relation == 0 && passesOn[origin] != nil {
			origin = passesOn[origin]
		}
		columns[i] = session.Column{Name: c.Name, Type: c.Type, Relation: origin.Relation, Number: origin.Number}
	}
	return columns
}
