// Package report computes the rows of SHOW, DESCRIBE and EXPLAIN. They have Spark's and Delta's columns.
package report

import (
	"context"
	"regexp"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/rights"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

func textResult(names ...string) *run.Result {
	result := run.NewResult()
	for _, name := range names {
		result.Cols = append(result.Cols, run.Col(name, types.Text))
	}
	return result
}

// Objects is SHOW CATALOGS, SCHEMAS, TABLES or VIEWS.
func Objects(_ context.Context, ex *run.Execution, r *ast.ShowObjects) (*run.Result, error) {
	var parent *catalog.Object
	var result *run.Result
	var err error
	switch r.Kind {
	case ast.CatalogObject:
		parent, result = &catalog.Object{ID: catalog.Root}, textResult("catalog")
	case ast.SchemaObject:
		parent, err = ex.Names.FindCatalog(r.In)
		result = textResult("databaseName")
	case ast.ViewObject:
		parent, err = ex.Names.FindHolder(r.In)
		result = textResult("namespace", "viewName")
	default:
		parent, err = ex.Names.FindHolder(r.In)
		result = textResult("database", "tableName")
	}
	if err != nil {
		return nil, err
	}
	relations := len(result.Cols) > 1
	if relations {
		result.Cols = append(result.Cols, run.Col("isTemporary", types.Bool))
	}
	matches := likePattern(r.Like)
	objects := ex.Txn.Catalog().Children(parent.ID)
	if temp := ex.Txn.TempSchema(); relations && temp != nil && temp.ID != parent.ID {
		objects = append(objects, ex.Txn.Catalog().Children(temp.ID)...)
	}
	for _, o := range objects {
		switch temporary := ex.Txn.IsTemporary(o); {
		case relations && o.Table == nil && o.View == nil:
		case !matches.MatchString(o.Name) || !ex.Names.Sees(o) || r.Kind == ast.ViewObject && o.View == nil && !o.IsMaterializedView():
		case relations && temporary:
			result.Add(types.TextValue(""), types.TextValue(o.Name), types.BoolValue(true))
		case relations:
			result.Add(types.TextValue(parent.Name), types.TextValue(o.Name), types.BoolValue(false))
		case !temporary:
			result.AddText(o.Name)
		}
	}
	return result, nil
}

// Roles is SHOW ROLES or USERS.
func Roles(_ context.Context, ex *run.Execution, r *ast.ShowRoles) (*run.Result, error) {
	result := run.NewResult(run.Col("name", types.Text), run.Col("login", types.Bool), run.Col("admin", types.Bool),
		&plan.Column{Name: "memberOf", Type: run.TextArrayType})
	for _, role := range ex.Txn.Catalog().Roles() {
		if role.Login || !r.UsersOnly {
			result.Add(types.TextValue(role.Name), types.BoolValue(role.Login), types.BoolValue(role.Admin), run.TextArray(role.MemberOf))
		}
	}
	return result, nil
}

// Grants is SHOW GRANTS.
func Grants(_ context.Context, ex *run.Execution, r *ast.ShowGrants) (*run.Result, error) {
	result := textResult("Principal", "ActionType", "ObjectType", "ObjectKey")
	return result, rights.ShowGrants(ex, r, result)
}

// likePattern reads Spark's patterns, in which * is any text and | separates choices. SQL's % works too.
func likePattern(like *string) *regexp.Regexp {
	pattern := "*"
	if like != nil {
		pattern = strings.ToValidUTF8(strings.TrimSpace(*like), "")
	}
	return regexp.MustCompile("(?is)^(?:" + strings.NewReplacer(`\*`, ".*", "%", ".*", `\|`, "|").Replace(regexp.QuoteMeta(pattern)) + ")$")
}

// Setting is SHOW of one setting or of all.
func Setting(_ context.Context, ex *run.Execution, r *ast.ShowSetting) (*run.Result, error) {
	if r.Name == "" {
		result := textResult("name", "setting", "description")
		for _, s := range settings.All() {
			result.AddText(s.Name, ex.Settings.Get(s), s.Description)
		}
		return result, nil
	}
	s, err := ex.Settings.Find(r.Name)
	if err != nil {
		return nil, err
	}
	return textResult(s.Name).AddText(ex.Settings.Get(s)), nil
}
