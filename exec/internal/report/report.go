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
	"deltad/exec/internal/upkeep"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Rows returns the rows of a report.
func Rows(ctx context.Context, st *run.Statement, r ast.Report) (plan.Node, error) {
	result, err := compute(ctx, st, r)
	if err != nil {
		return nil, err
	}
	return result.Node(), nil
}

func compute(ctx context.Context, st *run.Statement, r ast.Report) (*run.Result, error) {
	switch r := r.(type) {
	case *ast.ShowObjects:
		return showObjects(st, r)
	case *ast.ShowSetting:
		return showSetting(st, r)
	case *ast.ShowGrants:
		result := textResult("Principal", "ActionType", "ObjectType", "ObjectKey")
		return result, rights.ShowGrants(st, r, result)
	case *ast.ShowRoles:
		return showRoles(st, r), nil
	case *ast.ShowColumns:
		return showColumns(ctx, st, r)
	case *ast.ShowPartitions:
		return showPartitions(ctx, st, r)
	case *ast.ShowProperties:
		return showProperties(ctx, st, r)
	case *ast.ShowCreate:
		return showCreate(ctx, st, r)
	case *ast.Describe:
		return describe(ctx, st, r)
	case *ast.DescribeQuery:
		return describeQuery(ctx, st, r)
	case *ast.DescribeDetail:
		return describeDetail(ctx, st, r)
	case *ast.DescribeFiles:
		return upkeep.DescribeFiles(ctx, st, r)
	case *ast.DescribeHistory:
		return describeHistory(ctx, st, r)
	}
	return nil, sqlerr.Unsupported("this report")
}

func textResult(names ...string) *run.Result {
	result := run.NewResult()
	for _, name := range names {
		result.Cols = append(result.Cols, run.Col(name, types.Text))
	}
	return result
}

func showObjects(st *run.Statement, r *ast.ShowObjects) (*run.Result, error) {
	var parent *catalog.Object
	var result *run.Result
	var err error
	switch r.Kind {
	case ast.CatalogObject:
		parent, result = &catalog.Object{ID: catalog.Root}, textResult("catalog")
	case ast.SchemaObject:
		parent, err = st.FindCatalog(r.In)
		result = textResult("databaseName")
	case ast.ViewObject:
		parent, err = st.FindHolder(r.In)
		result = textResult("namespace", "viewName")
	default:
		parent, err = st.FindHolder(r.In)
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
	objects := st.Txn.Catalog().Children(parent.ID)
	if temp := st.Txn.TempSchema(); relations && temp != nil && temp.ID != parent.ID {
		objects = append(objects, st.Txn.Catalog().Children(temp.ID)...)
	}
	for _, o := range objects {
		switch temporary := st.Txn.IsTemporary(o); {
		case !matches.MatchString(o.Name) || !st.Sees(o) || r.Kind == ast.ViewObject && o.View == nil:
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

func showRoles(st *run.Statement, r *ast.ShowRoles) *run.Result {
	result := run.NewResult(run.Col("name", types.Text), run.Col("login", types.Bool), run.Col("admin", types.Bool),
		&plan.Column{Name: "memberOf", Type: run.TextArrayType})
	for _, role := range st.Txn.Catalog().Roles() {
		if role.Login || !r.UsersOnly {
			result.Add(types.TextValue(role.Name), types.BoolValue(role.Login), types.BoolValue(role.Admin), run.TextArray(role.MemberOf))
		}
	}
	return result
}

// likePattern reads Spark's patterns, in which * is any text and | separates choices. SQL's % works too.
func likePattern(like *string) *regexp.Regexp {
	pattern := "*"
	if like != nil {
		pattern = strings.ToValidUTF8(strings.TrimSpace(*like), "")
	}
	return regexp.MustCompile("(?is)^(?:" + strings.NewReplacer(`\*`, ".*", "%", ".*", `\|`, "|").Replace(regexp.QuoteMeta(pattern)) + ")$")
}

func showSetting(st *run.Statement, r *ast.ShowSetting) (*run.Result, error) {
	if r.Name == "" {
		result := textResult("name", "setting", "description")
		for _, s := range settings.All() {
			result.AddText(s.Name, st.Settings.Get(s), s.Description)
		}
		return result, nil
	}
	s, err := st.Settings.Find(r.Name)
	if err != nil {
		return nil, err
	}
	return textResult(s.Name).AddText(st.Settings.Get(s)), nil
}
