package resolve

import (
	"slices"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// A user who has a privilege on only some columns of a relation gets a custom plan. Each use of another column there
// needs the privilege on the whole, which the execution then refuses.

// findByColumns is find for a statement that tells of each column that it uses. It returns the privileges that the user
// has only on some.
func (r *Resolver) findByColumns(name ast.Name, privileges catalog.Privileges) (_ meaning, partial catalog.Privileges) {
	m := r.find(name, privileges)
	if m.object == nil || !m.object.HasColumnGrants() {
		return m, 0
	}
	r.NeedCustomPlan()
	actor := r.names().actorFor(m.object)
	partial = privileges & actor.HoldsOn(m.object, "") &^ actor.Holds(m.object)
	r.result.needs[len(r.result.needs)-1].privileges &^= partial
	return m, partial
}

// lacks returns what it takes to use a column in some way, or nil if the user has that.
func (r *Resolver) lacks(o *catalog.Object, partial catalog.Privileges, column string, privilege catalog.Privileges) *need {
	if partial&privilege == 0 || r.names().actorFor(o).HoldsOn(o, column)&privilege != 0 {
		return nil
	}
	return &need{view: r.view, object: o, privileges: privilege}
}

// UseColumn records that the statement inserts into a column of its target, or updates it.
func (r *Resolver) UseColumn(t *Table, column string, privilege catalog.Privileges) {
	if t.Partial == 0 {
		return
	}
	if lacking := r.lacks(r.root.Txn.Catalog().Get(t.ID), t.Partial, column, privilege); lacking != nil {
		r.result.needs = append(r.result.needs, *lacking)
	}
}

// GuardColumns is told of columns that stand for those of the statement's target.
func (r *Resolver) GuardColumns(t *Table, columns []*plan.Column) {
	for i := 0; t.Partial != 0 && i < len(t.Definition.Schema().Fields); i++ {
		r.guard(columns[i], r.lacks(r.root.Txn.Catalog().Get(t.ID), t.Partial, t.Definition.Schema().Fields[i].Name, catalog.MaySelect))
	}
}

func (r *Resolver) guard(c *plan.Column, lacking *need) {
	if r.guarded == nil {
		r.guarded = map[*plan.Column]*need{}
	}
	r.guarded[c] = lacking
}

// noteRead is bind.Env.Read.
func (r *Resolver) noteRead(c *plan.Column) {
	for _, t := range r.result.Tables {
		if t.Guard != nil {
			t.Guard.noteRead(c)
		}
	}

	if lacking := r.guarded[c]; lacking != nil {
		r.result.needs = append(r.result.needs, *lacking)
	}
}

// withheld returns a relation in which the columns that the user may not read have no values, however they are reached.
func (r *Resolver) withheld(relation bind.Relation, o *catalog.Object, partial catalog.Privileges) bind.Relation {
	if partial == 0 {
		return relation
	}
	node := &plan.Project{Input: relation.Node, Outputs: plan.Keep(relation.Node.Columns())}
	relation.Node, relation.Columns, relation.Key = node, slices.Clone(relation.Columns), nil
	for i, c := range relation.Columns {
		if lacking := r.lacks(o, partial, c.Name, catalog.MaySelect); lacking != nil {
			denied := sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", o.Kind, o.Name)
			output := plan.Computed(c.Name, &plan.Raise{Error: denied, As: c.Type})
			node.Outputs[slices.Index(node.Columns(), c)], relation.Columns[i] = output, output.Column
			r.guard(output.Column, lacking)
		}
	}
	return relation
}
