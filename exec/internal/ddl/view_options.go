package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// setViewOptions applies those of PostgreSQL's WITH (...).
func setViewOptions(view *catalog.View, options []ast.Option) error {
	for i, option := range options {
		if slices.ContainsFunc(options[:i], func(other ast.Option) bool { return other.Key == option.Key }) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q specified more than once", option.Key)
		} else if option.Key == "check_option" {
			if view.Check = option.Value; !slices.Contains([]string{"", resolve.LocalCheck, resolve.CascadedCheck}, view.Check) {
				return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for enum option %q: %s", option.Key, option.Value).WithDetail(`Valid values are "local" and "cascaded".`)
			}
			continue
		}
		flag := map[string]*bool{"security_invoker": &view.Invoker, "security_barrier": &view.Barrier}[option.Key]
		if flag == nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", option.Key).At(option.Position())
		}
		v, err := types.Parse(cmp.Or(option.Value, "false"), types.Of(types.Bool), nil)
		if err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for boolean option %q: %s", option.Key, option.Value)
		}
		*flag = v.Int != 0
	}
	return nil
}

// SetViewOptions runs ALTER VIEW with SET or RESET.
func SetViewOptions(ctx context.Context, ex *run.Execution, stmt *ast.SetViewOptions) error {
	o, err := ex.Names.FindRelation(stmt.View)
	if err != nil {
		return skipIf(ex, stmt.IfExists, err)
	} else if o.View == nil {
		return wrongKind(o, ast.ViewObject)
	}
	change := catalog.Alter{ID: o.ID, View: new(*o.View)}
	if err := setViewOptions(change.View, stmt.Options); err != nil {
		return err
	}
	if o.View.Invoker && !change.View.Invoker && !ex.Txn.IsTemporary(o) && !ex.Names.Actor().StandsFor(o.Owner) { // nobody may borrow rights beyond their own
		change.Owner = new(ex.Names.Owner())
	}
	if err := ex.ChangeCatalog(change); err != nil {
		return err
	}
	return checkViewOptions(ctx, ex, o.ID)
}

// checkViewOptions refuses a CHECK OPTION on a view that cannot be written.
func checkViewOptions(ctx context.Context, ex *run.Execution, id catalog.ID) error {
	o := ex.Txn.Catalog().Get(id)
	if o.View.Check == "" {
		return nil
	}
	return ex.Bind(ctx, run.ToDescribe, func(r *resolve.Resolver) error {
		layer, err := r.Layer(ctx, o)
		if err != nil {
			return err
		}
		if why := layer.Refusal(true); why != "" {
			return sqlerr.New(sqlerr.FeatureNotSupported, "WITH CHECK OPTION is supported only on automatically updatable views").WithHint("%s", why)
		}
		return nil
	})
}

func onlySetsDefaults(actions []ast.AlterAction) bool {
	return !slices.ContainsFunc(actions, func(action ast.AlterAction) bool {
		c, ok := action.(*ast.AlterColumn)
		return !ok || c.SetDefault == nil && !c.DropDefault || c.Type != nil || c.Comment != nil || c.NotNull != nil || c.Placement != nil
	})
}

// setViewDefaults runs SET DEFAULT and DROP DEFAULT on the columns of a view.
func setViewDefaults(ctx context.Context, ex *run.Execution, o *catalog.Object, actions []ast.AlterAction) error {
	if !onlySetsDefaults(actions) || ex.Settings.SQLDialect() != ast.Postgres {
		return sqlerr.Unsupported("a change to a column of a view other than its name, or its default in PostgreSQL's dialect,")
	}
	view := *o.View
	view.Columns = slices.Clone(view.Columns)
	for _, action := range actions {
		c, _ := action.(*ast.AlterColumn)
		i := slices.IndexFunc(view.Columns, func(column catalog.ViewColumn) bool { return strings.EqualFold(column.Name, c.Column.String()) })
		if i < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", c.Column.String(), o.Name)
		}
		if view.Columns[i].Default = c.DefaultText; c.DropDefault {
			view.Columns[i].Default = ""
		}
	}
	change := catalog.Alter{ID: o.ID, View: &view}
	if !ex.Txn.IsTemporary(o) && !ex.Names.Actor().StandsFor(o.Owner) { // nobody may borrow rights beyond their own
		change.Owner = new(ex.Names.Owner())
	}
	if err := ex.ChangeCatalog(change); err != nil {
		return err
	}
	o = ex.Txn.Catalog().Get(o.ID)
	columns, err := ex.ViewColumns(ctx, o)
	if err != nil {
		return err
	}
	return ex.Bind(ctx, run.ToDescribe, func(r *resolve.Resolver) (err error) {
		for i := 0; i < len(columns) && err == nil; i++ {
			_, err = r.ViewDefault(ctx, o, i, columns[i].Type)
		}
		return err
	})
}
