package ddl

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// AlterTable runs ALTER TABLE.
func AlterTable(ctx context.Context, ex *run.Execution, stmt *ast.AlterTable) error {
	if rename, ok := stmt.Actions[0].(*ast.RenameColumn); ok && len(stmt.Actions) == 1 {
		if o, _ := ex.Names.FindRelation(stmt.Table); o != nil && o.View != nil {
			return renameViewColumn(ctx, ex, o, rename)
		}
	}
	if o, _ := ex.Names.FindRelation(stmt.Table); o != nil && o.View != nil && (stmt.Kind == ast.ViewObject || onlySetsDefaults(stmt.Actions)) {
		return setViewDefaults(ctx, ex, o, stmt.Actions)
	}
	tb, err := ex.LockedTable(ctx, stmt.Table, catalog.Owns)
	if stmt.IfExists && resolve.IsMissing(err) {
		ex.Notice("relation %q does not exist, skipping", stmt.Table.String())
		return nil
	} else if err != nil {
		return err
	}
	if err := checkAlterable(ex, tb, stmt); err != nil {
		return err
	}
	if slices.ContainsFunc(ex.Txn.Deferred(), func(c txn.Check) bool { return c.Table == tb.ID && c.Trigger != 0 }) {
		return sqlerr.New(sqlerr.ObjectInUse, "cannot ALTER TABLE %q because it has pending trigger events", ex.Names.ShortName(tb.Ref))
	}
	actions := stmt.Actions
	// Until this is done the table is no target for anything else.
	if settle, ok := actions[0].(*ast.SettleReplaced); ok {
		if err := settleReplaced(ctx, tb, settle.Apply); err != nil {
			return err
		}
		actions = actions[1:]
	}
	target, err := write.NewTarget(ex, tb)
	if err != nil {
		return err
	}
	a := newAlteration(ex, target)
	a.keyed = a.keyed || slices.ContainsFunc(actions, func(action ast.AlterAction) bool {
		add, ok := action.(*ast.AddColumn)
		return ok && hasKey(add.Constraints)
	})
	for _, action := range actions {
		if err := a.checkRetype(action); err != nil {
			return err
		}
	}
	if a.rules().BindsDependents() {
		actions = a.inPasses(actions)
	}
	for len(actions) > 0 && err == nil {
		if together := typeChanges(actions); len(together) > 1 {
			err, actions = a.keepingViews(ctx, actions[0], func() error { return a.alterTypes(ctx, together...) }), actions[len(together):]
		} else {
			err, actions = a.do(ctx, actions[0]), actions[1:]
		}
	}
	return err
}

type alteration struct {
	definition
	added []map[string]string
	// obsolete are the sequences that go once the definition no longer names them, and cascades whether their users do.
	obsolete []catalog.ID
	cascades bool
}

func newAlteration(ex *run.Execution, target *write.Target) *alteration {
	return &alteration{definition: definition{ex: ex, target: target, m: target.Snapshot.Metadata().Clone(), keyed: target.HasKeys()}}
}

// commit stages the definition as it stands.
func (a *alteration) commit(ctx context.Context, operation string, parameters deltalog.TextMap) error {
	if err := a.apply(ctx); err != nil {
		return err
	}
	return a.stage(ctx, txn.Change{Operation: operation, Parameters: parameters})
}

func (a *alteration) stage(ctx context.Context, change txn.Change) error {
	err := a.target.Stage(change)
	a.m = a.target.Snapshot.Metadata().Clone()
	a.ex.Txn.TakeDeferred(func(c txn.Constraint) bool {
		return c.Table == a.target.Table.ID && c.Trigger == 0 && table.FindKey(a.m, c.Name) == nil
	})
	obsolete := a.obsolete
	a.obsolete = nil
	for _, id := range obsolete {
		if o := a.ex.Txn.Catalog().Get(id); o != nil && err == nil {
			err = drop(ctx, a.ex, a.cascades, o)
		}
	}
	return err
}

func (a *alteration) do(ctx context.Context, action ast.AlterAction) error {
	switch action := action.(type) {
	case *ast.AddColumn:
		return a.keepingViews(ctx, action, func() error { return a.addColumn(ctx, action) })
	case *ast.AlterColumn:
		return a.keepingViews(ctx, action, func() error { return a.alterColumn(ctx, action) })
	case *ast.DropColumn:
		return a.keepingViews(ctx, action, func() error { return a.dropColumn(ctx, action) })
	case *ast.RenameColumn:
		return a.keepingViews(ctx, action, func() error { return a.renameColumn(ctx, action) })
	case *ast.RenameConstraint:
		return a.renameConstraint(ctx, action)
	case *ast.AlterConstraint:
		return a.alterConstraint(ctx, action)
	case *ast.SwitchTriggers:
		return a.switchTriggers(ctx, action)
	case *ast.SwitchRowSecurity:
		return a.switchRowSecurity(action)
	case *ast.SetFilter:
		return a.setFilter(ctx, action)
	case *ast.Tuning:
		noteTuning(a.ex, action)
		return nil
	case *ast.ClusterBy:
		return a.cluster(ctx, action.Columns)
	case *ast.AddConstraint:
		return a.constrain(ctx, action.Constraint)
	case *ast.DropConstraint:
		return a.dropConstraint(ctx, action)
	case *ast.ValidateConstraint:
		return a.validateConstraint(ctx, action.Name.Name)
	case *ast.SetProperties:
		set := map[string]string{}
		for _, p := range action.Properties {
			set[p.Key] = p.Value
		}
		if err := a.setProperties(action.Properties); err != nil {
			return err
		}
		return a.commit(ctx, "SET TBLPROPERTIES", deltalog.TextMap{"properties": run.JSONText(set)})
	case *ast.UnsetProperties:
		return a.unsetProperties(ctx, action)
	case *ast.DropFeature:
		return a.dropFeature(ctx, action)
	}
	return sqlerr.Unsupported("this form of ALTER TABLE (%s)", reflect.TypeOf(action).Elem().Name())
}

func (a *alteration) cluster(ctx context.Context, columns []ast.Name) error {
	old := a.target.Snapshot.ClusteringColumns()
	if len(columns) == 0 && len(old) == 0 {
		return nil
	}
	a.m.AllowClustering()
	if err := a.apply(ctx); err != nil {
		return err
	}
	if err := a.target.Cluster(columns); err != nil {
		return err
	}
	return a.target.Stage(txn.Change{Operation: "CLUSTER BY", Parameters: deltalog.TextMap{
		"oldClusteringColumns": strings.Join(old, ","), "newClusteringColumns": strings.Join(a.target.Snapshot.ClusteringColumns(), ","),
	}})
}

// skipIf turns an error into a notice under IF EXISTS or IF NOT EXISTS.
func skipIf(ex *run.Execution, skip bool, err error) error {
	if skip {
		ex.Notice("%v, skipping", err)
		return nil
	}
	return err
}

func noteTuning(ex *run.Execution, t *ast.Tuning) {
	ex.Notice("%s has no effect on a Delta table", t.What)
}

func (a *alteration) unsetProperties(ctx context.Context, action *ast.UnsetProperties) error {
	for _, key := range action.Keys {
		switch {
		case strings.EqualFold(key, commentProperty):
			a.m.Description = ""
		case strings.EqualFold(key, table.RulesProperty):
			return rulesAreFixed()
		case strings.HasPrefix(strings.ToLower(key), table.KeyPrefix):
			return sqlerr.New(sqlerr.InvalidParameterValue, "property %s cannot be unset directly", key).WithHint("Use ALTER TABLE ... DROP CONSTRAINT.")
		case key == write.SharedProperty:
			return sharedIsFixed()
		case !a.m.UnsetProperty(key) && !action.IfExists:
			return sqlerr.New(sqlerr.UndefinedObject, "[DELTA_UNSET_NON_EXISTENT_PROPERTY] table %s has no property %s", a.target.Table.Name, key)
		}
	}
	parameters := deltalog.TextMap{"properties": run.JSONList(action.Keys), "ifExists": strconv.FormatBool(action.IfExists)}
	return a.commit(ctx, "UNSET TBLPROPERTIES", parameters)
}
