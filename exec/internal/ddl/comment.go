package ddl

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Comment runs COMMENT ON. A table's comments go into its log, where other engines see them.
func Comment(ctx context.Context, ex *run.Execution, stmt *ast.Comment) error {
	name, action := stmt.Name, ast.AlterAction(&ast.SetProperties{Properties: []ast.Option{{Key: commentProperty, Value: stmt.Text}}})
	set := func(_, comment *string) { *comment = stmt.Text }
	switch stmt.Kind {
	case ast.IndexObject:
		found, err := lockedIndex(ctx, ex, name, false, sqlerr.UndefinedTable)
		if err != nil {
			return err
		}
		return found.edit(ctx, ex, "COMMENT", set)
	case ast.ConstraintObject:
		target, err := write.Open(ctx, ex, name[:len(name)-1], catalog.Owns)
		if err != nil {
			return err
		}
		return newAlteration(ex, target).editConstraint(ctx, name.Last().Name, "COMMENT", set)
	case ast.SequenceObject:
		if _, err := findSequence(ctx, ex, name); err != nil {
			return err
		}
	case ast.ColumnObject:
		if len(name) < 2 {
			return sqlerr.New(sqlerr.SyntaxError, "column name must be qualified").At(name[0].Position())
		}
		name, action = name[:len(name)-1], &ast.AlterColumn{Column: name[len(name)-1:], Comment: &stmt.Text}
	default:
	}
	o, err := ex.Names.Find(stmt.Kind, name)
	switch _, _, byPath := resolve.PathName(name); {
	case byPath || err == nil && o.Table != nil:
		return AlterTable(ctx, ex, &ast.AlterTable{Kind: stmt.Kind, Table: name, Actions: []ast.AlterAction{action}})
	case err != nil:
		return err
	case stmt.Kind != ast.ColumnObject:
		return ex.ChangeCatalog(catalog.Alter{ID: o.ID, Comment: &stmt.Text})
	}
	if err := checkKind(o, ast.ViewObject); err != nil {
		return err
	}
	view, column := *o.View, stmt.Name.Last()
	view.Columns = slices.Clone(view.Columns)
	i := slices.IndexFunc(view.Columns, func(c catalog.ViewColumn) bool { return strings.EqualFold(c.Name, column.Name) })
	if i < 0 {
		return sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", column.Name, o.Name).At(column.Position())
	}
	view.Columns[i].Comment = stmt.Text
	return ex.ChangeCatalog(catalog.Alter{ID: o.ID, View: &view})
}
