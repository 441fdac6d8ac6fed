package bind

import (
	"cmp"
	"fmt"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/function"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// from binds an item of the FROM of a query within s. before holds the items to its left, which LATERAL can read.
func (s *site) from(t ast.TableExpr, before *Scope) (plan.Node, *Scope, error) {
	node, scope, err := s.fromItem(t, before)
	if s.named != nil {
		s.named[t] = node
	}
	return node, scope, err
}

func (s *site) fromItem(t ast.TableExpr, before *Scope) (plan.Node, *Scope, error) {
	switch t := t.(type) {
	case *ast.TableName:
		return s.tableName(t)
	case *ast.DerivedTable:
		if t.Lateral {
			s = s.inner(before, "FROM")
		}
		node, err := s.typedQuery(t.Query, nil)
		return derived(node, t.Alias, err)
	case *ast.ReportTable:
		if s.env.Catalog == nil {
			return nil, nil, sqlerr.Unsupported("reading a table here")
		}
		node, err := s.env.Catalog.Report(s.ctx, t.Report)
		return derived(node, t.Alias, err)
	case *ast.TableFunction:
		if isReadFiles(t) {
			return s.readFiles(t)
		}
		if name := functionName(t.Call); name == "table_changes" || name == changesByPath {
			return s.tableChanges(t)
		}
		f, err := s.tableFunction(t, before)
		if err != nil {
			return nil, nil, err
		}
		return f.over(plan.OneRow()), f.scope, nil
	case *ast.Join:
		node, scope, err := s.join(t, before)
		if err == nil && t.Alias != nil {
			scope, err = aliased(Relation{Columns: scope.columns}, t.Alias)
		}
		return node, scope, err
	}
	return nil, nil, fmt.Errorf("cannot bind a %T", t)
}

func derived(node plan.Node, alias *ast.Alias, err error) (plan.Node, *Scope, error) {
	if err != nil {
		return nil, nil, err
	}
	scope, err := aliased(Relation{Columns: node.Columns()}, alias)
	return node, scope, err
}

func aliased(r Relation, alias *ast.Alias) (*Scope, error) {
	if alias != nil && len(alias.Columns) > len(r.Columns) {
		return nil, errorAt(alias.Name, sqlerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`,
			alias.Name.Name, len(r.Columns), len(alias.Columns))
	}
	return NewScope(r, alias), nil
}

func (s *site) tableName(t *ast.TableName) (plan.Node, *Scope, error) {
	var r Relation
	var err error
	switch c := s.findCTE(t.Name); {
	case c != nil && t.AsOf != nil:
		err = sqlerr.Unsupported("time travel on a WITH query")
	case c != nil && t.Stream != nil:
		err = sqlerr.Unsupported("a stream of a WITH query").WithHint("Write STREAM before the table inside it.")
	case c != nil:
		r, err = c.read(t.Name[0])
	case s.env.Catalog == nil:
		err = sqlerr.Unsupported("reading a table here")
	default:
		r, err = s.env.Catalog.Relation(s.ctx, t)
	}
	if err != nil {
		return nil, nil, locate(err, t.Name[0])
	}
	scope, err := aliased(r, t.Alias)
	if err == nil && t.Alias == nil {
		scope.tables[0].names = append(scope.tables[0].names, t.Name.Parts())
	}
	return r.Node, scope, err
}

// generator is a function in FROM, ready to be put over the rows whose columns its arguments read.
type generator struct {
	scope      *Scope
	correlated bool
	computed   []plan.Output // before unnest
	unnest     plan.Unnest
	fields     []plan.Output // after it
	// rows, if set, is the query of a user's function, and takes the place of all that.
	rows plan.Node
}

func (g *generator) over(input plan.Node) plan.Node {
	if g.rows != nil {
		return g.rows
	}
	g.unnest.Input = plan.Extend(input, g.computed...)
	return plan.Extend(&g.unnest, g.fields...)
}

func (s *site) tableFunction(t *ast.TableFunction, before *Scope) (*generator, error) {
	name := functionName(t.Call)
	if t.Stream {
		return nil, sqlerr.Unsupported("a stream of %s", name).WithHint("Stream a table, or read_files.").At(t.Call.Position())
	}
	g, inner := &generator{}, s.inner(before, "functions in FROM")
	var lists []function.Bound
	c, err := inner.userCall(t.Call, false)
	if c != nil {
		name = c.Name
		g.rows, lists, err = inner.routineInFrom(c, t)
	} else if err == nil {
		lists, err = inner.lists(t.Call, t.Defined)
	}
	if err != nil {
		return nil, locate(err, t.Call)
	}
	var columns []*plan.Column
	if g.rows != nil {
		columns = g.rows.Columns()
	}
	for _, list := range lists {
		o := elements(list)
		g.correlated = g.correlated || readsColumns(o.Expr)
		if t.Ordinality && !plan.Repeatable(o.Expr) { // counting evaluates it again
			g.computed = append(g.computed, output("", o.Expr))
			o.Expr = &plan.Ref{Column: g.computed[len(g.computed)-1].Column}
		}
		g.unnest.Lists = append(g.unnest.Lists, o)
		if !list.Spread && (name != "unnest" || o.Column.Type.Kind != types.Struct) {
			o.Column.Name = cmp.Or(list.InFrom, o.Column.Name)
			columns = append(columns, o.Column)
			continue
		}
		for i, f := range o.Column.Type.Fields {
			field := output(f.Name, &plan.Field{Operand: &plan.Ref{Column: o.Column}, Index: i})
			g.fields, columns = append(g.fields, field), append(columns, field.Column)
		}
	}
	// As in PostgreSQL, a lone column that has only the function's name takes the table's.
	if len(columns) == 1 && columns[0].Name == name && t.Alias != nil && t.Alias.Name.Name != "" {
		columns[0].Name = t.Alias.Name.Name
	}
	if t.Ordinality {
		g.unnest.Ordinal = &plan.Column{Name: "ordinality", Type: types.Of(types.BigInt)}
		columns = append(columns, g.unnest.Ordinal)
	}
	if t.Alias != nil && t.Alias.Columns != nil && len(t.Alias.Columns) < len(columns) && s.hasSparkNames() {
		return nil, errorAt(t.Alias.Columns[0], sqlerr.InvalidColumnReference, "%d aliases are given for %d columns", len(t.Alias.Columns), len(columns))
	}
	g.scope, err = aliased(Relation{Name: []string{name}, Columns: columns}, t.Alias)
	if err == nil {
		g.scope.tables[0].scalar = len(columns) == 1 && g.fields == nil && (c == nil || !c.returnsRows())
	}
	return g, err
}

// lists binds a call in FROM to the arrays whose elements are its rows. A scalar function yields one row.
func (s *site) lists(e *ast.Call, defined []types.Field) ([]function.Bound, error) {
	name := functionName(e)
	if isRecord := strings.Contains(name, "_to_record"); isRecord != (defined != nil) {
		return nil, errorAt(e, sqlerr.SyntaxError, `functions returning "record" need a column definition list, and no others take one`)
	} else if isRecord {
		row, _, err := s.ResolveType(types.StructOf(defined...))
		if err != nil {
			return nil, locate(err, e)
		}
		list, err := s.plainCall(e, &plan.Const{Value: types.NullOf(row)})
		return []function.Bound{list}, err
	}
	if s.rules.KindOf(name, false) != function.Set {
		value, err := s.typed(e)
		if err != nil {
			return nil, err
		}
		list, err := s.Call("array", value)
		return []function.Bound{{Expr: list, Column: name, Spread: value.Type().Record}}, err
	}
	calls := []ast.Call{*e}
	if name == "unnest" && len(e.Args) > 1 {
		calls = nil
		for i := range e.Args {
			calls = append(calls, ast.Call{Pos: e.Pos, Name: e.Name, Args: e.Args[i : i+1]})
		}
	}
	lists := make([]function.Bound, len(calls))
	for i := range calls {
		var err error
		if lists[i], err = s.plainCall(&calls[i]); err != nil {
			return nil, err
		}
	}
	return lists, nil
}
