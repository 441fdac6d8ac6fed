package parser

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// show prints a tree without its positions and zero fields. Operators get brackets, and wrappers that add nothing
// are left out.
func show(node any) string {
	switch n := node.(type) {
	case *ast.Literal:
		return [...]string{"null", n.Text, n.Text, "'" + n.Text + "'", fmt.Sprintf("x'%x'", n.Text)}[n.Kind]
	case *ast.Param:
		return fmt.Sprint("$", n.Index)
	case *ast.ColumnRef:
		return n.Name.String()
	case *ast.Unary:
		return "(" + n.Op + " " + show(n.Operand) + ")"
	case *ast.Binary:
		return "(" + show(n.Left) + " " + n.Op + " " + show(n.Right) + ")"
	case *ast.Cast:
		if !n.Try {
			return show(n.Operand) + "::" + n.Type.Spark()
		}
	case *ast.Call:
		if reflect.DeepEqual(n, &ast.Call{Pos: n.Pos, Name: n.Name, Args: n.Args}) {
			return n.Name.String() + "(" + strings.Trim(show(n.Args), "[]") + ")"
		}
	case *ast.Query:
		if reflect.DeepEqual(n, &ast.Query{Pos: n.Pos, Body: n.Body}) {
			return show(n.Body)
		}
	case ast.Arg:
		if n.Name == nil && n.Alias == nil {
			return show(n.Value)
		}
	case ast.SelectItem:
		if n.Alias == nil {
			return show(n.Expr)
		}
		return show(n.Expr) + " as " + n.Alias.Name
	case *ast.TableName:
		if n.AsOf == nil && n.Alias == nil {
			return n.Name.String()
		}
	case *ast.Join:
		kind := [...]string{"cross", "inner", "left", "right", "full", "semi", "anti"}[n.Kind]
		return "(" + show(n.Left) + " " + kind + " " + show(n.Right) +
			strings.TrimSuffix(" "+showFields(reflect.ValueOf(ast.Join{On: n.On, Using: n.Using, Natural: n.Natural, Alias: n.Alias})), " ") + ")"
	case *ast.SetOp:
		kind := [...]string{"union", "intersect", "except"}[n.Kind]
		if n.All {
			kind += " all"
		}
		return "(" + show(n.Left) + " " + kind + " " + show(n.Right) + ")"
	case ast.Ident:
		return n.Name
	case ast.Name:
		return n.String()
	case types.Type:
		return n.Spark()
	case string:
		return "'" + n + "'"
	}
	switch v := reflect.ValueOf(node); v.Kind() {
	case reflect.Pointer:
		if _, named := node.(ast.Expr); v.Elem().Kind() == reflect.Struct && v.Elem().Type().PkgPath() == "deltad/internal/sql/ast" &&
			(named || isNode(node)) {
			return v.Elem().Type().Name() + "{" + showFields(v.Elem()) + "}"
		}
		return show(v.Elem().Interface())
	case reflect.Struct:
		return "{" + showFields(v) + "}"
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = show(v.Index(i).Interface())
		}
		return "[" + strings.Join(items, ", ") + "]"
	default:
		return fmt.Sprint(node)
	}
}

func isNode(node any) bool {
	switch node.(type) {
	case ast.Statement, ast.QueryBody, ast.TableExpr, ast.AlterAction:
		return true
	}
	return false
}

func showFields(v reflect.Value) string {
	var parts []string
	for i := range v.NumField() {
		switch name, field := v.Type().Field(i).Name, v.Field(i); {
		case name == "Pos" || field.IsZero(), name == "Text" && v.Type().Name() == "Subquery":
		case field.Kind() == reflect.Bool:
			parts = append(parts, name)
		default:
			parts = append(parts, name+":"+show(field.Interface()))
		}
	}
	return strings.Join(parts, " ")
}

// eachCase runs lines of the form "text ==> expectation".
func eachCase(t *testing.T, cases string, result func(text string) string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(cases)) {
		text, want, _ := strings.Cut(strings.TrimSpace(line), " ==> ")
		text = strings.NewReplacer("´", "`", "↵", "\n").Replace(text)
		if got := strings.ReplaceAll(result(text), "\n", "↵"); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func checkExprs(t *testing.T, dialect ast.Dialect, cases string) {
	t.Helper()
	eachCase(t, cases, func(text string) string {
		e, err := ParseExpr(text, dialect)
		if err != nil {
			return err.Error()
		}
		return show(e)
	})
}

func checkStatements(t *testing.T, dialect ast.Dialect, cases string) {
	t.Helper()
	eachCase(t, cases, func(text string) string {
		parsed, err := Parse(text, dialect)
		if err != nil {
			return err.Error()
		}
		return show(parsed[0].Statement)
	})
}

// checkFrom compares the FROM clauses of SELECT * FROM text.
func checkFrom(t *testing.T, dialect ast.Dialect, cases string) {
	t.Helper()
	eachCase(t, cases, func(text string) string {
		parsed, err := Parse("select * from "+text, dialect)
		if err != nil {
			return err.Error()
		}
		return show(parsed[0].Statement.(*ast.Query).Body.(*ast.Select).From)
	})
}
