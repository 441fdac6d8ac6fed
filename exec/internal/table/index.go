package table

import (
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
)

// DefaultMethod is the access method of an index that names none.
const DefaultMethod = "btree"

// IndexMethods has the OID of each of PostgreSQL's access methods. They are only recorded.
var IndexMethods = map[string]uint32{DefaultMethod: 403, "hash": 405, "gist": 783, "gin": 2742, "brin": 3580, "spgist": 4000}

// PlanColumns returns a fresh plan column for each of a table's.
func PlanColumns(m *deltalog.Metadata) (cols []*plan.Column) {
	for _, c := range Columns(m) {
		cols = append(cols, &plan.Column{Name: c.Name, Type: c.SQL})
	}
	return cols
}

// DialectOf returns the dialect of an index's expression.
func DialectOf(e *catalog.IndexExpr) ast.Dialect {
	if e.Spark {
		return ast.Spark
	}
	return ast.Postgres
}

// ParseIndexExpr parses an index's expression.
func ParseIndexExpr(e *catalog.IndexExpr) (ast.Expr, error) {
	return parser.ParseExpr(e.SQL, DialectOf(e))
}

// FitsIndex reports whether a table has all the columns of an index.
func FitsIndex(m *deltalog.Metadata, form catalog.IndexForm) bool {
	return len(form.Parts) > 0 && !slices.ContainsFunc(form.Needs(), func(c string) bool { return m.Schema.Index(c) < 0 })
}

// Renamed returns a copy of some names, with another for one of them.
func Renamed(names []string, from, to string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if strings.EqualFold(name, from) {
			names[i] = to
		}
	}
	return names
}

// CopyOf returns a form whose parts and expressions may be changed.
func CopyOf(form catalog.IndexForm) catalog.IndexForm {
	form.Parts = slices.Clone(form.Parts)
	for i, part := range form.Parts {
		if part.Expr != nil {
			form.Parts[i].Expr = new(*part.Expr)
		}
	}
	if form.Where != nil {
		form.Where = new(*form.Where)
	}
	return form
}

// RenamedIn returns a copy of an index's form that follows a column to its new name.
func RenamedIn(form catalog.IndexForm, from, to string) (_ catalog.IndexForm, err error) {
	form = CopyOf(form)
	form.Include = Renamed(form.Include, from, to)
	for i, part := range form.Parts {
		if strings.EqualFold(part.Column, from) {
			form.Parts[i].Column = to
		}
	}
	for _, e := range form.Exprs() {
		e.Reads = Renamed(e.Reads, from, to)
		if e.SQL, err = parser.Respell(e.SQL, DialectOf(e), func(name ast.Name) (int, string) {
			if strings.EqualFold(name[0].Name, from) {
				return 1, to
			}
			return 0, ""
		}); err != nil {
			return form, err
		}
	}
	return form, nil
}

// PartText returns a part of an index as its list has it, without options. quote writes the name of a column.
func PartText(part catalog.IndexPart, quote func(string) string) string {
	if part.Expr == nil {
		return quote(part.Column)
	}
	return ExprPartText(part.Expr, part.Expr.SQL)
}

// ExprPartText returns some spelling of an expression with the brackets that it needs as a part of an index.
func ExprPartText(e *catalog.IndexExpr, sql string) string {
	parsed, _ := ParseIndexExpr(e) // brackets suit whatever it is
	if _, isCall := parsed.(*ast.Call); isCall && strings.HasSuffix(sql, ")") && !strings.HasPrefix(sql, "(") {
		return sql
	}
	return "(" + sql + ")"
}

// Bracketed returns the text of an expression with the brackets that PostgreSQL puts around an operator.
func Bracketed(e ast.Expr, text string) string {
	switch e.(type) {
	case *ast.Binary, *ast.Unary, *ast.Like, *ast.Is, *ast.Between, *ast.In:
		if text != "" {
			return "(" + text + ")"
		}
	}
	return text
}

// IndexLabels returns the names of an index's own columns, of which PostgreSQL makes the name of the index.
func IndexLabels(form catalog.IndexForm) (names []string) {
	for _, part := range form.All() {
		base := part.Column
		if part.Expr != nil {
			parsed, _ := ParseIndexExpr(part.Expr) // then it has no name
			base = bind.IndexColumnName(parsed)
		}
		name := base
		for n := 1; slices.Contains(names, name); n++ {
			name = base + strconv.Itoa(n)
		}
		names = append(names, name)
	}
	return names
}
