package ddl

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// formReader turns CREATE INDEX into the form that is stored.
type formReader struct {
	ex   *run.Execution
	stmt *ast.CreateIndex
	m    *deltalog.Metadata
}

func (r formReader) read(ctx context.Context) (form catalog.IndexForm, err error) {
	switch method := r.stmt.Method; {
	case method == "" || method == table.DefaultMethod:
	case table.IndexMethods[method] == 0:
		return form, sqlerr.New(sqlerr.UndefinedObject, "access method %q does not exist", method)
	case r.stmt.Unique:
		return form, sqlerr.New(sqlerr.FeatureNotSupported, "access method %q does not support unique indexes", method)
	default:
		form.Method = method
	}
	for _, element := range r.stmt.Elements {
		part := catalog.IndexPart{Collation: element.Collation, Class: element.Class, Descending: element.Descending, NullsFirst: element.NullsFirst}
		if column := r.wholeColumn(element.Expr); column != nil {
			part.Column, err = r.column(*column)
		} else {
			part.Expr, err = r.expr(ctx, element.Expr, element.Text, false)
		}
		if err != nil {
			return form, err
		}
		form.Parts = append(form.Parts, part)
	}
	for _, column := range r.stmt.Include {
		name, err := r.column(column)
		if err != nil {
			return form, err
		}
		form.Include = append(form.Include, name)
	}
	for _, option := range r.stmt.Storage {
		form.Storage = append(form.Storage, option.Key+"="+option.Value)
	}
	if r.stmt.Where != nil {
		form.Where, err = r.expr(ctx, r.stmt.Where, r.stmt.WhereText, true)
	}
	return form, err
}

// qualifiers returns how many parts of a name come before that of its column.
func (r formReader) qualifiers(name ast.Name) int {
	if len(name) > 1 && strings.EqualFold(name[0].Name, r.stmt.Table.Last().Name) && r.m.Schema.Index(name[1].Name) >= 0 {
		return 1
	}
	return 0
}

func (r formReader) wholeColumn(e ast.Expr) *ast.Ident {
	if ref, ok := e.(*ast.ColumnRef); ok && len(ref.Name) == r.qualifiers(ref.Name)+1 {
		return new(ref.Name.Last())
	}
	return nil
}

func (r formReader) column(name ast.Ident) (string, error) {
	if field := r.m.Schema.Find(name.Name); field != nil {
		return field.Name, nil
	}
	return "", sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", name.Name).At(name.Position())
}

func (r formReader) expr(ctx context.Context, e ast.Expr, text string, predicate bool) (*catalog.IndexExpr, error) {
	env := r.ex.Env()
	stored := &catalog.IndexExpr{Spark: env.Dialect == ast.Spark}
	scope := bind.NewScope(bind.Relation{Name: []string{r.stmt.Table.Last().Name}, Columns: table.PlanColumns(r.m)}, nil)
	bound, zone, err := env.Calling(noteCalls(r.ex, &stored.Routines, "an index")).NewIndexExpr(ctx, e, scope, predicate)
	switch {
	case !r.stmt.Unique && sqlerr.Is(err, sqlerr.UndefinedFunction):
		// Nothing evaluates such an index, and PostgreSQL's schemas have them on functions that only it has.
		r.ex.Notice("the index is kept, though %v", err)
	case err != nil:
		return nil, err
	case r.stmt.Unique && plan.Holds(bound, isLeftToServer):
		return nil, sqlerr.Unsupported("a unique index on a function that is more than one SQL expression").At(e.Position())
	case r.stmt.Unique && !hasEquality(bound):
		return nil, sqlerr.New(sqlerr.UndefinedObject, "data type %s has no default operator class for access method %q", bound.Type().Name(), table.DefaultMethod)
	}
	stored.Zone = zone
	var stray ast.Name
	// Without the table's name, the text outlives a change of that.
	stored.SQL, err = parser.Respell(text, env.Dialect, func(name ast.Name) (int, string) {
		n := r.qualifiers(name)
		field := r.m.Schema.Find(name[n].Name)
		if field == nil {
			stray = name
			return 0, ""
		}
		if !slices.Contains(stored.Reads, field.Name) {
			stored.Reads = append(stored.Reads, field.Name)
		}
		return n + 1, field.Name
	})
	if stray != nil {
		return nil, sqlerr.Unsupported("using %s, which is no column, in an index", stray.String()).At(e.Position())
	}
	return stored, err
}

func hasEquality(e plan.Expr) bool {
	kind := table.Innermost(e.Type()).Kind
	return kind != types.JSON && kind != types.Variant && kind != types.Map
}
