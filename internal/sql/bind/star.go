package bind

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// item is an expression with a name: an entry of a select list, or a field of a struct.
type item struct {
	ast.Pos
	expr plan.Expr
	name string
}

func itemName(i item) string { return i.name }

func (s *site) columnItems(columns []*plan.Column, where ast.Pos) []item {
	items := make([]item, len(columns))
	for i, c := range columns {
		items[i] = item{where, s.ref(c, where), c.Name}
	}
	return items
}

// nearestTable returns the nearest table of a name and its columns, or nil.
func (s *site) nearestTable(name ast.Name, where ast.Pos) (*table, []item, error) {
	for level := s; level != nil; level = level.outer {
		t, err := level.scope.table(name)
		if err != nil {
			return nil, nil, err
		}
		if t != nil {
			return t, level.columnItems(t.columns, where), nil
		}
	}
	return nil, nil, nil
}

func fieldItems(e plan.Expr, where ast.Pos) ([]item, error) {
	t := e.Type()
	if t.Kind != types.Struct {
		return nil, errorAt(where, sqlerr.WrongObjectType, "type %s is not composite", t.Name())
	}
	items := make([]item, len(t.Fields))
	for i, f := range t.Fields {
		items[i] = item{where, &plan.Field{Operand: e, Index: i}, f.Name}
	}
	return items, nil
}

func (s *site) star(e *ast.Star) ([]item, error) {
	items, err := s.starItems(e)
	for i := 0; i < len(e.Except) && err == nil; i++ {
		name := e.Except[i]
		if len(name) > 1 && plan.Find(items, name[0].Name, itemName) == nil {
			items, err = s.withoutQualified(items, name)
		} else {
			items, err = s.without(items, name)
		}
	}
	return items, err
}

func (s *site) starItems(e *ast.Star) ([]item, error) {
	of := e.Of
	if e.Qualifier != nil {
		if _, items, err := s.nearestTable(e.Qualifier, e.Pos); items != nil || err != nil {
			return items, err
		}
		of = &ast.ColumnRef{Pos: e.Pos, Name: e.Qualifier, Variable: e.Variable}
	}
	if of == nil {
		if s.scope == nil {
			return nil, errorAt(e, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
		}
		return s.columnItems(s.scope.columns, e.Pos), nil
	}
	value, err := s.expr(of)
	if e.Qualifier != nil && sqlerr.Is(err, sqlerr.UndefinedColumn) {
		return nil, missingTable(e.Qualifier)
	}
	if err != nil {
		return nil, err
	}
	return fieldItems(value, e.Pos)
}

// without drops the item that a name of EXCEPT gives, or a field within it.
func (s *site) without(items []item, name ast.Name) ([]item, error) {
	found := plan.Find(items, name[0].Name, itemName)
	switch {
	case found == nil:
		return nil, errorAt(name[0], sqlerr.UndefinedColumn, `column "%s" does not exist`, name[0].Name)
	case len(found) > 1:
		return nil, errorAt(name[0], sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name[0].Name)
	case len(name) == 1:
		return slices.Delete(items, found[0], found[0]+1), nil
	}
	whole := &items[found[0]]
	fields, err := fieldItems(whole.expr, name[0].Pos)
	if err == nil {
		fields, err = s.without(fields, name[1:])
	}
	if err != nil {
		return nil, err
	}
	rest, err := s.makeStruct(fields)
	if err != nil {
		return nil, err
	}
	whole.expr = &plan.Case{
		Whens: []plan.When{{Condition: &plan.IsNull{Operand: whole.expr, Not: true}, Result: rest}},
		Else:  &plan.Const{Value: types.NullOf(rest.Type())},
	}
	return items, nil
}

func (s *site) withoutQualified(items []item, name ast.Name) ([]item, error) {
	unwanted, err := s.expr(&ast.ColumnRef{Pos: name[0].Pos, Name: name})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(items, func(i item) bool { return plan.Same(i.expr, unwanted) })
	if i < 0 {
		return nil, errorAt(name[0], sqlerr.UndefinedColumn, "column %s is not among those of *", name)
	}
	return slices.Delete(items, i, i+1), nil
}

func (s *site) makeStruct(fields []item) (plan.Expr, error) {
	args := make([]plan.Expr, 0, 2*len(fields))
	for _, f := range fields {
		args = append(args, &plan.Const{Value: types.TextValue(f.name)}, f.expr)
	}
	return s.Call("named_struct", args...)
}

// items binds an entry of a list in which a star may stand. The name is empty where the expression suggests none.
func (s *site) items(e ast.Expr, alias *ast.Ident) ([]item, error) {
	if star, ok := e.(*ast.Star); ok {
		return s.star(star)
	}
	one := item{Pos: ast.Pos(e.Position())}
	var err error
	if ref, ok := e.(*ast.ColumnRef); ok {
		if one.expr, one.name, err = s.column(ref); s.hasSparkNames() && strings.EqualFold(one.name, ref.Name.Last().Name) {
			one.name = ref.Name.Last().Name
		}
	} else {
		one.expr, err = s.expr(e)
	}
	if alias != nil {
		one.name = alias.Name
	}
	return []item{one}, err
}

// expanded binds a list in which a star stands for its columns.
func (s *site) expanded(list []ast.Expr) ([]plan.Expr, error) {
	bound := make([]plan.Expr, 0, len(list))
	for _, e := range list {
		items, err := s.items(e, nil)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			bound = append(bound, item.expr)
		}
	}
	return bound, nil
}

// HasStar reports whether a list has a star.
func HasStar(list []ast.Expr) bool {
	return slices.ContainsFunc(list, func(e ast.Expr) bool {
		_, is := e.(*ast.Star)
		return is
	})
}

// SpellStars returns a row of VALUES with the fields of each record in the place of its star.
func (b *Binder) SpellStars(ctx context.Context, row []ast.Expr) (spelled []ast.Expr, _ error) {
	for _, e := range row {
		star, ok := e.(*ast.Star)
		if !ok {
			spelled = append(spelled, e)
			continue
		}
		items, err := b.root(ctx, nil, "VALUES").star(star)
		if err != nil {
			return nil, err
		}
		of := star.Of
		if of == nil {
			of = &ast.ColumnRef{Pos: star.Pos, Name: star.Qualifier, Variable: star.Variable}
		}
		for _, item := range items {
			spelled = append(spelled, &ast.FieldOf{Pos: star.Pos, Operand: of, Field: ast.Ident{Name: item.name}})
		}
	}
	return spelled, nil
}

// structOf binds struct(a, b AS c) or ROW(a, b), which keeps names only in Spark's dialect.
func (s *site) structOf(args []ast.Arg, prefix string) (plan.Expr, error) {
	if s.hasSparkNames() {
		prefix = structPrefix
	}
	var fields []item
	for _, arg := range args {
		items, err := s.items(arg.Value, arg.Alias)
		if err != nil {
			return nil, err
		}
		fields = append(fields, items...)
	}
	for i := range fields {
		if fields[i].name == "" || prefix == rowPrefix {
			fields[i].name = prefix + strconv.Itoa(i+1)
		}
	}
	if prefix == rowPrefix {
		return s.record(fields)
	}
	return s.makeStruct(fields)
}

// The names of fields that have none are these, and a number.
const (
	rowPrefix    = "f"
	structPrefix = "col"
)

var castNames = map[types.Kind]string{
	types.Bool: "bool", types.SmallInt: "int2", types.Int: "int4", types.BigInt: "int8", types.Real: "float4", types.Double: "float8",
	types.Varchar: "varchar", types.Char: "bpchar", types.Time: "time", types.Timestamp: "timestamp", types.TimestampTZ: "timestamptz",
	types.Struct: "struct", types.Map: "map",
}

// IndexColumnName is PostgreSQL's name for the column of an index that holds an expression.
func IndexColumnName(e ast.Expr) string {
	if name, _ := outputName(e); name != "" && name != "?column?" {
		return name
	}
	return "expr"
}

// outputName is PostgreSQL's name for an output without an alias. A weak name yields to that of a cast around it.
func outputName(e ast.Expr) (name string, strong bool) {
	switch e := e.(type) {
	case *ast.ColumnRef:
		return e.Name.Last().Name, true
	case *ast.FieldOf:
		return e.Field.Name, true
	case *ast.Call:
		return e.Name.Last().Name, true
	case *ast.Subscript:
		return outputName(e.Operand)
	case *ast.Collate:
		return outputName(e.Operand)
	case *ast.JSONPath:
		for _, step := range slices.Backward(e.Steps) {
			if step.Kind == ast.StringLiteral {
				return step.Text, true
			}
		}
		return outputName(e.Operand)
	case *ast.ArrayOf:
		return "array", true
	case *ast.Row:
		return "row", true
	case *ast.Binary:
		if e.Op == "overlaps" {
			return e.Op, true
		}
	case *ast.Subquery:
		return subqueryName(e)
	case *ast.Case:
		if name, strong := outputName(e.Else); strong {
			return name, true
		}
		return "case", false
	case *ast.Cast:
		if name, strong := outputName(e.Operand); strong {
			return name, true
		}
		t := e.Type
		for t.Kind == types.Array {
			t = *t.Elem
		}
		if name, ok := castNames[t.Kind]; ok {
			return name, false
		}
		return t.Name(), false
	}
	return "?column?", false
}

func subqueryName(e *ast.Subquery) (string, bool) {
	if e.Kind == ast.ExistsSubquery {
		return "exists", true
	}
	if e.Kind == ast.ArraySubquery {
		return "array", true
	}
	sel, ok := e.Query.Body.(*ast.Select)
	if !ok || len(sel.Items) != 1 {
		return outputName(nil)
	}
	if alias := sel.Items[0].Alias; alias != nil {
		return alias.Name, true
	}
	name, _ := outputName(sel.Items[0].Expr)
	return name, true
}
