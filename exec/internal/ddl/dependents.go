package ddl

import (
	"cmp"
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// drop removes objects that the user owns. They may need each other. What else needs one of them refuses that, or with
// cascade gives way, whoever owns it.
func drop(ctx context.Context, ex *run.Execution, cascade bool, objects ...*catalog.Object) error {
	var gone []*catalog.Object
	for i, o := range slices.Clone(objects) {
		if whole := ex.Txn.Catalog().Whole(o); whole != o { // a flow that gives way takes its table along
			if err := cmp.Or(lockWithin(ctx, ex, whole), retain(ctx, ex, []*catalog.Object{whole})); err != nil {
				return err
			}
			o, objects[i] = whole, whole
		}
		objects = append(objects, ex.Txn.Catalog().Owned(o.ID)...)
	}
	for _, o := range objects {
		gone = append(gone, ex.Txn.Catalog().Tree(o.ID)...)
	}
	if !cascade {
		if err := checkUnread(ctx, ex, gone); err != nil {
			return err
		}
	}
	for _, o := range gone {
		if len(o.Needs) > 0 {
			if err := ex.Txn.ChangeCatalog(catalog.SetNeeds{ID: o.ID}); err != nil {
				return err
			}
		}
	}
	for _, o := range gone {
		if err := freeFromRules(ex, o.ID, "", cascade, gone); err != nil {
			return err
		}
		if err := freeFromTriggers(ex, o, gone, cascade); err != nil {
			return err
		}
		if err := freeFromDependents(ctx, ex, o, cascade); err != nil {
			return err
		}
	}
	for _, o := range objects {
		if ex.Txn.Catalog().Get(o.ID) == nil {
			continue // named twice, or reached by CASCADE
		}
		if err := ex.Txn.ChangeCatalog(catalog.Drop{ID: o.ID, Cascade: cascade}); err != nil {
			return err
		}
	}
	if !cascade {
		return nil
	}
	return dropReaders(ctx, ex, gone)
}

func freeFromDependents(ctx context.Context, ex *run.Execution, needed *catalog.Object, cascade bool) error {
	if err := freeFromIndexes(ex, needed, cascade); err != nil {
		return err
	}
	for _, o := range ex.Txn.Catalog().Dependents(needed.ID) {
		var err error
		switch o = ex.Txn.Catalog().Get(o.ID); {
		case o == nil || !slices.Contains(o.Needs, needed.ID): // an earlier one took it along
		case !cascade:
			return stillNeeded(called(ex, needed), called(ex, o))
		case o.Table == nil:
			err = cascadeTo(ctx, ex, o)
		default:
			var a *alteration
			if a, err = alterDependent(ctx, ex, o); err == nil {
				err = a.doWithout(ctx, needed)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// called is an object's kind and name, or those of the table that it is a part of.
func called(ex *run.Execution, o *catalog.Object) string {
	if o = ex.Txn.Catalog().Whole(o); o.Routine != nil {
		return o.Noun() + " " + ex.Names.Signature(o.Name, o.Routine)
	}
	return o.Noun() + " " + o.Name
}

func cascadeTo(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	whole := ex.Txn.Catalog().Whole(o)
	ex.Notice("drop cascades to %s %s", whole.Noun(), ex.Names.FullName(whole))
	return drop(ctx, ex, true, o)
}

const cascadeHint = "Use DROP ... CASCADE to drop the dependent objects too."

func stillNeeded(what, by string) error {
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", what).
		WithDetail("%s depends on %s", by, what).WithHint(cascadeHint)
}

// checkUnread refuses to drop what a view that stays is bound to. Any other view stays too, as in Spark.
func checkUnread(ctx context.Context, ex *run.Execution, gone []*catalog.Object) error {
	for _, o := range gone {
		for _, view := range ex.Txn.Catalog().Readers(o.ID) {
			if !slices.Contains(gone, view) && resolve.DialectOf(view.View) == ast.Postgres && bindsViews(ctx, ex, o) {
				return stillNeeded(called(ex, o), called(ex, view))
			}
		}
	}
	return nil
}

// dropReaders drops the views over objects that have gone.
func dropReaders(ctx context.Context, ex *run.Execution, gone []*catalog.Object) error {
	for _, o := range gone {
		for _, view := range ex.Txn.Catalog().Readers(o.ID) {
			if ex.Txn.Catalog().Get(view.ID) == nil {
				continue
			}
			if err := cascadeTo(ctx, ex, view); err != nil {
				return err
			}
		}
	}
	return nil
}

// alterDependent locks a table that must follow a change to something that it needs. That takes no right on it.
func alterDependent(ctx context.Context, ex *run.Execution, o *catalog.Object) (*alteration, error) {
	target, err := write.OpenObject(ctx, ex, o)
	if err != nil {
		return nil, err
	}
	return newAlteration(ex, target), nil
}

// doWithout takes out of the table all that needs an object.
func (a *alteration) doWithout(ctx context.Context, needed *catalog.Object) error {
	var constraints []string
	for _, key := range a.target.Keys {
		if key.Refers() && key.Parent == needed.ID || slices.Contains(key.Shape().Routines(), needed.ID) {
			constraints = append(constraints, key.Name)
		}
	}
	for _, check := range table.Checks(a.m) {
		if slices.Contains(check.Types, needed.ID) {
			constraints = append(constraints, check.Name)
		}
	}
	for _, name := range constraints {
		a.ex.Notice("drop cascades to constraint %s on table %s", name, a.target.ShortName())
		if err := a.dropConstraint(ctx, &ast.DropConstraint{Name: ast.Ident{Name: name}}); err != nil {
			return err
		}
	}
	for _, c := range a.target.Columns {
		var action ast.AlterAction
		switch name := resolve.NameFrom(c.Name); {
		case slices.Contains(c.DefinedTypes(), needed.ID), c.Generation() != "" && slices.Contains(c.Written().Types, needed.ID):
			a.ex.Notice("drop cascades to column %s of table %s", c.Name, a.target.ShortName())
			action = &ast.DropColumn{Column: name, IfExists: true, Cascade: true}
		case slices.Contains(slices.Concat(c.Sequences(), c.Written().Types), needed.ID):
			a.ex.Notice("drop cascades to default value for column %s of table %s", c.Name, a.target.ShortName())
			action = &ast.AlterColumn{Column: name, DropDefault: true}
		default:
			continue
		}
		if err := a.do(ctx, action); err != nil {
			return err
		}
	}
	return nil
}
