package resolve

import (
	"fmt"

	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Few statements read a table's system columns. So the first to be met only starts the binding over, and all tables then have them.

const ctidColumn, tableOIDColumn = "ctid", "tableoid"

// WithSystemColumns adds ctid and tableoid to the hidden columns of a relation over a scan.
func (r *Resolver) WithSystemColumns(relation bind.Relation, read *Read) bind.Relation {
	tid := types.Tid.Type()
	others, ctid := relation.Hidden, plan.Computed(ctidColumn, plan.Constant(types.NullOf(tid)))
	oid := plan.Computed(tableOIDColumn, plan.Constant(types.Value{Type: types.Oid.Type(), Int: int64(read.Table.ID)}))
	var node *plan.Project
	if r.systemColumns {
		if read.Scan.File == nil {
			table.WithPlaces(read.Scan)
		}
		for _, place := range []*plan.Column{read.Scan.File, read.Scan.Row} { // _metadata may lie in between
			plan.Expose(relation.Node, read.Scan, place)
		}
		node = &plan.Project{Input: relation.Node, Outputs: append(plan.Keep(relation.Node.Columns()), oid, ctid)}
		relation.Node = node
	}
	relation.Hidden = func(name string) *plan.Column {
		if name != ctidColumn && name != tableOIDColumn {
			return others.Find(name)
		}
		if r.wantsSystemColumns = true; name == tableOIDColumn {
			return oid.Column
		}
		if r.NeedCustomPlan(); node != nil && read.Addresses == nil {
			read.Addresses = &plan.Const{Value: types.Value{Type: types.ArrayOf(types.Of(types.BigInt))}}
			node.Outputs[len(node.Outputs)-1].Expr = &plan.Call{
				Name: ctidColumn, Args: []plan.Expr{read.Addresses, plan.RefTo(read.Scan.File), plan.RefTo(read.Scan.Row)}, Result: tid,
				DuckDB: fmt.Sprintf("(list_extract($1, $2 + 1) + $3 + $3 // %d + 1)", txn.RowsPerBlock),
			}
			if read.Guards { // rows that are locked one by one are not known by their places
				read.Table.Lock = max(read.Table.Lock, ToWrite)
			}
		}
		return ctid.Column
	}
	return relation
}
