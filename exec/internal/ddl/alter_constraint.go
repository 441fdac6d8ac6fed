package ddl

import (
	"cmp"
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/foreign"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func (a *alteration) constrain(ctx context.Context, c ast.Constraint) error {
	name, err := a.addConstraint(ctx, c)
	if err != nil {
		return err
	}
	parameters := deltalog.TextMap{"name": name}
	if text, ok := a.m.Property(deltalog.ConstraintKey(name)); ok {
		parameters["expr"] = text
	}
	if err := a.commit(ctx, "ADD CONSTRAINT", parameters); err != nil {
		return err
	}
	if c.Kind == ast.Check {
		if err := a.target.CheckRules(ctx); err != nil || c.NotValid {
			return err
		}
	}
	if c.Kind == ast.PrimaryKey {
		for _, column := range table.FindKey(a.m, name).Columns {
			if err := a.checkNoNulls(ctx, resolve.NameFrom(column)); err != nil {
				return err
			}
		}
	}
	return a.validate(ctx, name, false)
}

// validateConstraint runs VALIDATE CONSTRAINT. It also starts to enforce a foreign key.
func (a *alteration) validateConstraint(ctx context.Context, name string) (err error) {
	switch key, check := table.FindKey(a.m, name), table.FindCheck(a.m, name); {
	case key != nil && key.Kind == table.ForeignKey && (key.NotValid || !key.Enforced):
		parent, missing := a.ex.Names.FindRelation(resolve.NameFrom(key.In(a.ex.Txn.Catalog()).References...))
		if missing != nil {
			return missing
		}
		err = a.editKey(ctx, name, "VALIDATE CONSTRAINT", func(key *table.Key) { key.Parent, key.Enforced, key.NotValid = parent.ID, true, false })
	case check != nil && check.NotValid:
		check.NotValid = false
		table.SetCheck(a.m, *check)
		err = a.commit(ctx, "VALIDATE CONSTRAINT", deltalog.TextMap{"name": name})
	}
	if err != nil {
		return err
	}
	return a.validate(ctx, name, true)
}

// editKey changes a key, and perhaps its name.
func (a *alteration) editKey(ctx context.Context, name, operation string, edit func(*table.Key)) error {
	key := table.FindKey(a.m, name)
	if key == nil {
		return a.noConstraint(name)
	}
	a.m.UnsetProperty(table.KeyProperty(name))
	edit(key)
	if err := table.SetKey(a.m, *key); err != nil {
		return err
	}
	return a.commit(ctx, operation, deltalog.TextMap{"name": name})
}

// editConstraint changes the name or the comment of a constraint of any kind.
func (a *alteration) editConstraint(ctx context.Context, name, operation string, edit func(name, comment *string)) error {
	check := table.FindCheck(a.m, name)
	if check == nil {
		return a.editKey(ctx, name, operation, func(key *table.Key) { edit(&key.Name, &key.Comment) })
	}
	table.DropCheck(a.m, name)
	edit(&check.Name, &check.Comment)
	table.SetCheck(a.m, *check)
	return a.commit(ctx, operation, deltalog.TextMap{"name": name})
}

func (a *alteration) renameConstraint(ctx context.Context, action *ast.RenameConstraint) error {
	c := ast.Constraint{Name: &action.To}
	if key := table.FindKey(a.m, action.Name.Name); key != nil && key.Kind != table.ForeignKey {
		c.Kind = ast.Unique
	}
	to, err := a.constraintName(c, nil, "")
	if err := cmp.Or(err, a.checkNonePending()); err != nil {
		return err
	}
	return a.editConstraint(ctx, action.Name.Name, "RENAME CONSTRAINT", func(name, _ *string) { *name = to })
}

// checkNonePending refuses a change after which a deferred check would not find its key, or would look for other values.
func (a *alteration) checkNonePending() error {
	id := a.target.Table.ID
	if slices.ContainsFunc(a.ex.Txn.Deferred(), func(c txn.Check) bool { return c.Table == id }) {
		return sqlerr.New(sqlerr.ObjectInUse, "cannot ALTER TABLE %q because it has pending trigger events", a.target.ShortName()).
			WithHint("SET CONSTRAINTS ALL IMMEDIATE runs the deferred checks.")
	}
	return nil
}

func (a *alteration) alterConstraint(ctx context.Context, action *ast.AlterConstraint) error {
	name := action.Name.Name
	if key := table.FindKey(a.m, name); hasConstraint(a.m, name) && (key == nil || key.Kind != table.ForeignKey) {
		return sqlerr.New(sqlerr.WrongObjectType, "constraint %q of relation %q is not a foreign key constraint", name, a.target.ShortName())
	}
	return a.editKey(ctx, name, "ALTER CONSTRAINT", func(key *table.Key) { key.Timing = action.Timing })
}

func (a *alteration) dropConstraint(ctx context.Context, action *ast.DropConstraint) error {
	name := action.Name.Name
	if action.PrimaryKey {
		name = "PRIMARY KEY"
		if i := slices.IndexFunc(a.target.Keys, func(k table.Key) bool { return k.Kind == table.PrimaryKey }); i >= 0 {
			name = a.target.Keys[i].Name
		}
	}
	if !hasConstraint(a.m, name) {
		return skipIf(a.ex, action.IfExists, a.noConstraint(name).At(action.Name.Position()))
	}
	if key := table.FindKey(a.m, name); key != nil {
		if err := a.dropGroupingViews(ctx, key, action.Cascade); err != nil {
			return err
		}
		if err := a.dropReferrers(ctx, action.Cascade, "constraint "+name, func(link foreign.Link) bool {
			return key.Serves(link.RefColumns) &&
				!slices.ContainsFunc(a.target.Keys, func(other table.Key) bool { return other.Name != key.Name && other.Serves(link.RefColumns) })
		}); err != nil {
			return err
		}
	}
	text, _ := a.m.Property(deltalog.ConstraintKey(name))
	table.DropCheck(a.m, name)
	a.m.UnsetProperty(table.KeyProperty(name))
	return a.commit(ctx, "DROP CONSTRAINT", deltalog.TextMap{"name": name, "expr": text, "existed": "true"})
}

// dropGroupingViews drops the views that group by a key that is about to go or, without cascade, refuses that.
func (a *alteration) dropGroupingViews(ctx context.Context, key *table.Key, cascade bool) error {
	id := a.target.Table.ID
	for _, view := range a.ex.Txn.Catalog().Readers(id) {
		if key.Kind != table.PrimaryKey || !a.rules().BindsDependents() || !slices.Contains(view.View.Grouped, id) {
			continue
		} else if !cascade {
			return stillNeeded("constraint "+key.Name+" on table "+a.target.ShortName(), called(a.ex, view))
		}
		a.ex.Notice("drop cascades to %s", called(a.ex, view))
		if err := drop(ctx, a.ex, true, view); err != nil {
			return err
		}
	}
	return nil
}

// dropReferrers drops the foreign keys that need what is about to go from the table or, without cascade, refuses that.
func (a *alteration) dropReferrers(ctx context.Context, cascade bool, what string, needs func(foreign.Link) bool) error {
	links, err := a.target.Referrers(ctx)
	for _, link := range links {
		if err != nil || !needs(link) {
			continue
		}
		o := a.ex.Txn.Catalog().Get(link.Child.ID)
		if !cascade {
			return stillNeeded(what+" on table "+a.target.ShortName(), "constraint "+link.Name+" on table "+o.Name)
		}
		child := a
		if link.Child != a.target.Table {
			child, err = alterDependent(ctx, a.ex, o)
		}
		if a.ex.Notice("drop cascades to constraint %s on table %s", link.Name, o.Name); err == nil {
			err = child.dropConstraint(ctx, &ast.DropConstraint{Name: ast.Ident{Name: link.Name}})
		}
	}
	return err
}

// switchReferences stops or resumes what foreign keys do when the table is written.
func (a *alteration) switchReferences(ctx context.Context, off bool) error {
	if off == write.TriggersAreOff(a.m) {
		return nil
	}
	if a.m.UnsetProperty(write.TriggersProperty); !off {
		return a.commit(ctx, "ENABLE TRIGGER", nil)
	}
	a.m.SetProperty(write.TriggersProperty, "disabled")
	return a.commit(ctx, "DISABLE TRIGGER", nil)
}
