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

// AlterTable runs ALTER TABLE. Each action sees what those before it did.
func AlterTable(ctx context.Context, ex *run.Execution, stmt *ast.AlterTable) error {
	tb, err := ex.LockedTable(ctx, stmt.Table, catalog.Owns)
	if stmt.IfExists && resolve.IsMissing(err) {
		ex.Notice("relation %q does not exist, skipping", stmt.Table.String())
		return nil
	} else if err != nil {
		return err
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
	for _, action := range actions {
		if err := a.do(ctx, action); err != nil {
			return err
		}
	}
	return nil
}

type alteration struct {
	definition
	added []map[string]string
}

func newAlteration(ex *run.Execution, target *write.Target) *alteration {
	return &alteration{definition: definition{ex: ex, target: target, m: target.Snapshot.Metadata().Clone()}}
}

// commit stages the definition as it stands.
func (a *alteration) commit(ctx context.Context, operation string, parameters deltalog.TextMap) error {
	if err := a.apply(ctx); err != nil {
		return err
	}
	return a.target.Stage(txn.Change{Operation: operation, Parameters: parameters})
}

func (a *alteration) do(ctx context.Context, action ast.AlterAction) error {
	switch action := action.(type) {
	case *ast.AddColumn:
		return a.addColumn(ctx, action)
	case *ast.AlterColumn:
		return a.alterColumn(ctx, action)
	case *ast.DropColumn:
		return a.dropColumn(ctx, action)
	case *ast.RenameColumn:
		return a.renameColumn(ctx, action)
	case *ast.ClusterBy:
		return a.cluster(ctx, action.Columns)
	case *ast.AddConstraint:
		return a.constrain(ctx, action.Constraint)
	case *ast.DropConstraint:
		return a.dropConstraint(ctx, action)
	case *ast.ValidateConstraint:
		return a.validate(ctx, action.Name.Name, true)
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
		return a.dropFeature(ctx, action.Name)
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
func (a *alteration) skipIf(skip bool, err error) error {
	if skip {
		a.ex.Notice("%v, skipping", err)
		return nil
	}
	return err
}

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
	for _, column := range c.Columns {
		if c.Kind == ast.PrimaryKey {
			if err := a.checkNoNulls(ctx, ast.Name{column}); err != nil {
				return err
			}
		}
	}
	return a.validate(ctx, name, false)
}

func (a *alteration) dropConstraint(ctx context.Context, action *ast.DropConstraint) error {
	name := action.Name.Name
	if action.PrimaryKey {
		name = "PRIMARY KEY"
		if i := slices.IndexFunc(a.target.Keys, func(k table.Key) bool { return k.Kind == table.PrimaryKey }); i >= 0 {
			name = a.target.Keys[i].Name
		}
	}
	text, _ := a.m.Property(deltalog.ConstraintKey(name))
	if !table.DropCheck(a.m, name) && !a.m.UnsetProperty(table.KeyProperty(name)) {
		return a.skipIf(action.IfExists, a.noConstraint(name).At(action.Name.Position()))
	}
	return a.commit(ctx, "DROP CONSTRAINT", deltalog.TextMap{"name": name, "expr": text, "existed": "true"})
}

func (a *alteration) unsetProperties(ctx context.Context, action *ast.UnsetProperties) error {
	for _, key := range action.Keys {
		switch {
		case strings.EqualFold(key, commentProperty):
			a.m.Description = ""
		case strings.EqualFold(key, table.RulesProperty):
			return rulesAreFixed()
		case key == write.SharedProperty:
			return sharedIsFixed()
		case !a.m.UnsetProperty(key) && !action.IfExists:
			return sqlerr.New(sqlerr.UndefinedObject, "[DELTA_UNSET_NON_EXISTENT_PROPERTY] table %s has no property %s", a.target.Table.Name, key)
		}
	}
	parameters := deltalog.TextMap{"properties": run.JSONList(action.Keys), "ifExists": strconv.FormatBool(action.IfExists)}
	return a.commit(ctx, "UNSET TBLPROPERTIES", parameters)
}
