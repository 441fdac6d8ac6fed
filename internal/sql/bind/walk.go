package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// walked returns a recursive query with its SEARCH and CYCLE clauses written out: each term is put inside a SELECT
// that adds their columns.
func (s *site) walked(c *cte, def ast.CTE, recursive bool) (ast.CTE, error) {
	q := *def.Query
	op, isUnion := q.Body.(*ast.SetOp)
	if !recursive || !isUnion || op.Kind != ast.Union {
		return def, errorAt(def.Name, sqlerr.SyntaxError, "WITH query is not recursive")
	}
	_, leftUnion := op.Left.(*ast.SetOp)
	right, isSelect := op.Right.(*ast.Select)
	if leftUnion || !isSelect {
		return def, errorAt(def.Name, sqlerr.SyntaxError, "with a SEARCH or CYCLE clause, each side of the UNION must be a SELECT")
	}
	self := referenceTo(right.From, c.name)
	if self == nil {
		return def, errorAt(def.Name, sqlerr.FeatureNotSupported,
			`with a SEARCH or CYCLE clause, the recursive reference to WITH query "%s" must be at the top level of its right-hand SELECT`, c.name)
	}
	start, err := s.seeing(c).body(op.Left, nil)
	if err == nil {
		err = c.declare(def, start.Columns())
	}
	if err != nil {
		return def, err
	}
	w := walk{at: def.Name.Pos}
	for _, column := range c.columns {
		w.add(ast.Ident{Pos: w.at, Name: column.Name}, w.column(len(w.names)), w.column(len(w.names)))
	}
	w.own, c.columns = len(w.names), nil
	if err := cmp.Or(w.search(def.Search), w.cycle(def.Cycle), w.checkAdded()); err != nil {
		return def, err
	}
	step := *right
	step.Items = slices.Clone(step.Items)
	for _, added := range w.names[w.own:] {
		step.Items = append(step.Items, ast.SelectItem{Expr: &ast.ColumnRef{Pos: w.at, Name: ast.Name{*self, added}}})
	}
	q.Body = &ast.SetOp{Pos: op.Pos, Kind: op.Kind, All: op.All, Left: w.over(op.Left, w.own, w.first, nil), Right: w.over(&step, len(w.names), w.next, w.goesOn)}
	def.Query, def.Columns, c.hidden = &q, w.names, len(w.names)-w.own
	return def, nil
}

// referenceTo returns what a FROM calls a table that it names directly, or nil.
func referenceTo(from ast.TableExpr, name string) *ast.Ident {
	switch t := from.(type) {
	case *ast.Join:
		return cmp.Or(referenceTo(t.Left, name), referenceTo(t.Right, name))
	case *ast.TableName:
		if len(t.Name) == 1 && strings.EqualFold(t.Name[0].Name, name) {
			return &cmp.Or(t.Alias, &ast.Alias{Name: t.Name[0]}).Name
		}
	}
	return nil
}

// walk has the columns of such a query, of which the first are its own, and their values in each term.
type walk struct {
	at          ast.Pos
	names       []ast.Ident
	own         int
	first, next []ast.SelectItem
	// goesOn is the condition on the row that another is reached from.
	goesOn ast.Expr
}

func (w *walk) add(name ast.Ident, first, next ast.Expr) {
	w.names, w.first, w.next = append(w.names, name), append(w.first, ast.SelectItem{Expr: first}), append(w.next, ast.SelectItem{Expr: next})
}

func (w *walk) place(i int) ast.Ident { return ast.Ident{Pos: w.at, Name: "c" + strconv.Itoa(i)} }

// column reads an output of a term. An added one has the value of the row before.
func (w *walk) column(i int) ast.Expr { return &ast.ColumnRef{Pos: w.at, Name: ast.Name{w.place(i)}} }

func (w *walk) over(term ast.QueryBody, width int, items []ast.SelectItem, where ast.Expr) *ast.Select {
	alias := &ast.Alias{}
	for i := range width {
		alias.Columns = append(alias.Columns, w.place(i))
	}
	return &ast.Select{Pos: w.at, Items: items, From: &ast.DerivedTable{Query: &ast.Query{Pos: w.at, Body: term}, Alias: alias}, Where: where}
}

func (w *walk) index(name ast.Ident) int {
	return slices.IndexFunc(w.names, func(other ast.Ident) bool { return strings.EqualFold(other.Name, name.Name) })
}

// row returns some first fields and the columns of a clause as one value.
func (w *walk) row(clause string, by []ast.Ident, fields ...ast.Expr) (*ast.Row, error) {
	for n, name := range by {
		i := w.index(name)
		if i < 0 || i >= w.own {
			return nil, errorAt(name, sqlerr.SyntaxError, `%s column "%s" not in WITH query column list`, clause, name.Name)
		} else if slices.ContainsFunc(by[:n], func(other ast.Ident) bool { return w.index(other) == i }) {
			return nil, errorAt(name, sqlerr.DuplicateColumn, `%s column "%s" specified more than once`, clause, name.Name)
		}
		fields = append(fields, w.column(i))
	}
	return &ast.Row{Pos: w.at, Fields: fields}, nil
}

// addPath adds the array of the rows on the way to each one.
func (w *walk) addPath(name ast.Ident, row *ast.Row) {
	last := &ast.ArrayOf{Pos: w.at, Elems: []ast.Expr{row}}
	w.add(name, last, &ast.Binary{Pos: w.at, Op: "||", Left: w.column(len(w.names)), Right: last})
}

func (w *walk) search(clause *ast.Search) error {
	if clause == nil {
		return nil
	}
	row, err := w.row("search", clause.By)
	if err != nil {
		return err
	} else if !clause.Breadth {
		w.addPath(clause.Sequence, row)
		return nil
	}
	number := func(text string) ast.Expr {
		return &ast.Cast{Pos: w.at, Operand: &ast.Literal{Pos: w.at, Kind: ast.NumberLiteral, Text: text}, Type: types.Of(types.BigInt)}
	}
	atDepth := func(depth ast.Expr) ast.Expr {
		return &ast.Row{Pos: w.at, Fields: append([]ast.Expr{depth}, row.Fields...)}
	}
	before := &ast.FieldOf{Pos: w.at, Operand: w.column(len(w.names)), Field: ast.Ident{Pos: w.at, Name: rowPrefix + "1"}}
	w.add(clause.Sequence, atDepth(number("0")), atDepth(&ast.Binary{Pos: w.at, Op: "+", Left: before, Right: number("1")}))
	return nil
}

func (w *walk) cycle(clause *ast.Cycle) error {
	if clause == nil {
		return nil
	}
	row, err := w.row("cycle", clause.By)
	if err != nil {
		return err
	}
	mark := func(seen ast.Expr) ast.Expr {
		return &ast.Case{Pos: w.at, Whens: []ast.When{{Condition: seen, Result: clause.Found}}, Else: clause.Otherwise}
	}
	w.goesOn = &ast.Binary{Pos: w.at, Op: "<>", Left: w.column(len(w.names)), Right: clause.Found}
	w.add(clause.Mark, mark(&ast.Literal{Pos: w.at, Kind: ast.BoolLiteral, Text: "false"}),
		mark(&ast.Quantified{Pos: w.at, Op: "=", Operand: row, Array: w.column(len(w.names) + 1)}))
	w.addPath(clause.Path, row)
	return nil
}

func (w *walk) checkAdded() error {
	for i, name := range w.names[w.own:] {
		if w.index(name) != w.own+i {
			return errorAt(name, sqlerr.SyntaxError, `column name "%s" of SEARCH or CYCLE is already used in the WITH query`, name.Name)
		}
	}
	return nil
}
