package ddl

import (
	"cmp"
	"context"
	"slices"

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
