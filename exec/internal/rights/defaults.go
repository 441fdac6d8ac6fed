package rights

import (
	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
)

// SetDefault runs ALTER ROLE and ALTER DATABASE with SET or RESET. check refuses settings that no session could have.
func SetDefault(ex *run.Execution, stmt *ast.SetDefault, check func(settings.Values) error) error {
	change := catalog.SetDefault{Reset: stmt.Set.Values == nil && !stmt.FromCurrent}
	if stmt.Role != nil {
		change.Role = nameOf(ex, *stmt.Role)
	}
	if stmt.Catalog != nil {
		o, err := ex.Names.FindCatalog(stmt.Catalog)
		if err != nil {
			return err
		}
		change.Catalog = o.ID
	}
	if stmt.Set.Name == "" {
		return ex.ChangeCatalog(change)
	}
	values, setting, err := settings.New().SetNamed(stmt.Set.Name, stmt.Set.Values, false)
	if err == nil && stmt.FromCurrent {
		values = ex.Settings
		setting, err = values.Find(stmt.Set.Name)
	}
	if err == nil {
		err = check(values)
	}
	if err != nil {
		return err
	}
	if change.Name = setting.Name; !change.Reset {
		change.Value = values.Get(setting)
	}
	return ex.ChangeCatalog(change)
}
