// Package duckdb prints a bound tree as DuckDB SQL. Every relation and column gets a generated name, unique in the
// statement, so nothing that a user wrote reaches the engine except as an escaped literal or a quoted field name.
package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Query prints n as one SELECT whose outputs are named c0, c1 and so on. Long lists go to store, unless that is nil.
func Query(ctx context.Context, n plan.Node, store Store) (string, error) {
	p := newPrinter(ctx)
	p.store = store
	sql := p.root(n)
	return sql, p.err
}

func newPrinter(ctx context.Context) *printer {
	return &printer{
		ctx: ctx, names: map[*plan.Column]string{}, ctes: map[*plan.CTE]string{}, subqueries: map[*plan.Column]bool{},
		magnitudes: map[plan.Expr]float64{},
	}
}

func (p *printer) root(n plan.Node) string {
	p.survey = surveyOf(n)
	b := p.block(n)
	cols := n.Columns()
	if b.list == nil {
		b.list = p.keep(cols)
	}
	for i := range cols {
		b.list[i].alias = "c" + strconv.Itoa(i)
	}
	return p.print(b, cols)
}

type printer struct {
	survey
	ctx        context.Context
	store      Store
	legend     *Legend // or nil
	magnitudes map[plan.Expr]float64
	names      map[*plan.Column]string
	ctes       map[*plan.CTE]string
	// subqueries marks the columns of Lets for whose name a subquery is written out.
	subqueries map[*plan.Column]bool
	count      int
	// depth counts the enclosing expressions, and nested those among them that belong to the same node.
	depth, nested int
	place         place
	// rightSides are those of the enclosing joins.
	rightSides []plan.Node
	// wide counts the ANDs and ORs so far that have more than maxTerms.
	wide int
	err  error // the first failure; printing goes on so that callers need no checks
}

func (p *printer) fail(err error) string {
	if p.err == nil {
		p.err = err
	}
	return "NULL"
}

// stopped reports whether printing is in vain.
func (p *printer) stopped() bool {
	if p.ctx.Err() != nil {
		p.fail(sqlerr.Canceled(p.ctx))
	}
	return p.err != nil
}

func (p *printer) fresh(prefix string) string {
	p.count++
	return prefix + strconv.Itoa(p.count)
}

func (p *printer) name(c *plan.Column) string {
	name, ok := p.names[c]
	if !ok {
		name = p.fresh("v")
		p.names[c] = name
	}
	return name
}

func (p *printer) nameList(cols []*plan.Column) string { return join(cols, ", ", p.name) }

func mapped[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

func join[T any](items []T, separator string, text func(T) string) string {
	return strings.Join(mapped(items, text), separator)
}

// block is a SELECT under construction. A node adds its clause to the block of its input where SQL's order of
// evaluation allows, and nests the block otherwise. Flat SQL is quicker to plan.
type block struct {
	with                string
	list                []item // nil while the block yields just the columns of from
	from                string
	joined              bool // from is a join
	where               []string
	group, order, limit string
}

type item struct{ sql, alias string }

func (p *printer) keep(cols []*plan.Column) []item {
	list := make([]item, 0, len(cols))
	for _, c := range cols {
		if !p.unread[c] {
			list = append(list, item{sql: p.name(c)})
		}
	}
	return list
}

func (p *printer) print(b block, cols []*plan.Column) string {
	if b.list == nil {
		b.list = p.keep(cols)
	}
	if len(b.list) == 0 {
		b.list = []item{{"NULL", "nothing"}}
	}
	var s strings.Builder
	clause := func(keyword, text string) {
		if text != "" {
			s.WriteString(keyword)
			s.WriteString(text)
		}
	}
	s.WriteString(b.with)
	clause("SELECT ", join(b.list, ", ", func(i item) string {
		if i.alias == "" {
			return i.sql
		}
		return i.sql + " AS " + i.alias
	}))
	clause(" FROM ", b.from)
	clause(" WHERE ", strings.Join(b.where, " AND "))
	clause(" GROUP BY ", b.group)
	clause(" ORDER BY ", b.order)
	s.WriteString(b.limit)
	return s.String()
}

// query prints n as a SELECT whose outputs have the names of its columns.
func (p *printer) query(n plan.Node) string {
	b, cols := p.block(n), n.Columns()
	if slices.ContainsFunc(cols, func(c *plan.Column) bool { return p.unread[c] }) { // they must keep their places
		b = p.nest(b, n)
		for _, c := range cols {
			b.list = append(b.list, item{p.expr(&plan.Ref{Column: c}), p.name(c)})
		}
	}
	return p.print(b, cols)
}

func (p *printer) nest(b block, n plan.Node) block {
	return block{from: "(" + p.print(b, n.Columns()) + ")"}
}

// rows returns a block for n that has FROM and WHERE at most.
func (p *printer) rows(n plan.Node) block {
	b := p.block(n)
	if b.list != nil || b.order != "" || b.limit != "" {
		return p.nest(b, n)
	}
	return b
}

// source returns a block for n that has only FROM.
func (p *printer) source(n plan.Node) block {
	b := p.rows(n)
	if b.from == "" || b.where != nil || b.with != "" {
		return p.nest(b, n)
	}
	return b
}

func (p *printer) table(sql string, cols []*plan.Column) block {
	if len(cols) == 0 {
		return block{from: sql + " AS " + p.fresh("t")}
	}
	return block{from: sql + " AS " + p.fresh("t") + "(" + p.nameList(cols) + ")"}
}

func (p *printer) block(n plan.Node) block {
	defer func(outer place, nested int) { p.place, p.nested = outer, nested }(p.place, p.nested)
	p.place, p.nested = enclosed, 0
	switch n := n.(type) {
	case *plan.Scan:
		return block{from: "(" + p.scan(n) + ")"}
	case *plan.Stored:
		if p.legend != nil {
			p.legend.Stored[n.Name] = n.Cols
		}
		return p.table(n.Name, n.Cols)
	case *plan.CTERef:
		return p.table(p.ctes[n.CTE], n.Cols)
	case *plan.SetOp:
		if comparesDocuments(n) {
			return p.block(combinedByValue(n))
		}
		return p.table("("+p.setOp(n)+")", n.Cols)
	case *plan.Values:
		return p.values(n)
	case *plan.Filter:
		b := p.rows(n.Input)
		b.where = append(b.where, p.filter(n.Condition, exposed))
		return b
	case *plan.Project:
		return p.project(n)
	case *plan.Join:
		return p.join(n)
	case *plan.Aggregate:
		return p.aggregate(n)
	case *plan.Window:
		b := p.rows(n.Input)
		b.list = append(p.keep(n.Input.Columns()), p.measures(n.Measures)...)
		return b
	case *plan.Unnest:
		return p.unnest(p.storedArrays(n))
	case *plan.Sort:
		b := p.rows(n.Input)
		b.order = p.sortKeys(n.Keys)
		return b
	case *plan.Limit:
		return p.limit(n)
	case *plan.Barrier:
		return p.barrier(n)
	case *plan.With:
		return p.with(n)
	}
	return block{from: p.fail(fmt.Errorf("cannot print a %T", n))}
}

func (p *printer) values(n *plan.Values) block {
	if stored := p.stored(n); stored != nil {
		return p.block(stored)
	}
	switch {
	case len(n.Rows) == 0:
		b := block{where: []string{"false"}}
		for _, c := range n.Cols {
			b.list = append(b.list, item{cast("NULL", c.Type), p.name(c)})
		}
		return b
	case plan.IsOneRow(n):
		return block{}
	case len(n.Cols) == 0:
		return p.table("range("+strconv.Itoa(len(n.Rows))+")", nil)
	}
	if len(n.Rows) == 1 && !slices.ContainsFunc(n.Rows[0], plan.HasSubquery) { // cheaper for the engine than a list
		return p.table("(SELECT "+join(n.Rows[0], ", ", p.expr)+")", n.Cols)
	}
	rows := join(n.Rows, ", ", func(row []plan.Expr) string { return "(" + join(row, ", ", p.expr) + ")" })
	return p.table("(VALUES "+rows+")", n.Cols)
}

func (p *printer) project(n *plan.Project) block {
	b := p.block(n.Input)
	computes := false
	list := make([]item, 0, len(n.Outputs))
	for _, o := range n.Outputs {
		if o.Expr != nil {
			if p.legend != nil {
				p.legend.Computed[o.Column] = o.Expr
			}
			_, renames := o.Expr.(*plan.Ref)
			computes = computes || !renames
			list = append(list, item{p.at(exposed, func() string { return p.expr(o.Expr) }), p.name(o.Column)})
		} else if !p.unread[o.Column] {
			list = append(list, item{sql: p.name(o.Column)})
		}
	}
	// Nothing may be computed, and so perhaps fail, on rows that a LIMIT drops.
	if b.list != nil || computes && (b.limit != "" || b.order != "") {
		b = p.nest(b, n.Input)
	}
	b.list = list
	return b
}

var joinWords = map[ast.JoinKind]string{
	ast.CrossJoin: "", ast.InnerJoin: "", ast.LeftJoin: " LEFT", ast.RightJoin: " RIGHT", ast.FullJoin: " FULL",
	ast.SemiJoin: " SEMI", ast.AntiJoin: " ANTI",
}

// join needs no LATERAL: the engine sees by itself when the right side reads the left.
func (p *printer) join(n *plan.Join) block {
	left := p.source(n.Left)
	p.rightSides = append(p.rightSides, n.Right)
	right := p.source(n.Right)
	p.rightSides = p.rightSides[:len(p.rightSides)-1]
	if right.joined {
		right.from = "(" + right.from + ")"
	}
	word, on := joinWords[n.Kind], " ON true"
	switch {
	case n.On != nil && word == "":
		on = " ON " + p.filter(n.On, guarded)
	case n.On != nil:
		on = " ON " + p.filter(n.On, enclosed)
	case word == "":
		word, on = " CROSS", ""
	}
	return block{from: left.from + word + " JOIN " + right.from + on, joined: true}
}

func (p *printer) aggregate(n *plan.Aggregate) block {
	switch {
	case slices.ContainsFunc(n.Measures, takesDistinctDocuments):
		return p.block(p.distinctByValue(n))
	case slices.ContainsFunc(n.Keys, columnNeedsKey):
		return p.block(p.groupedByValue(n))
	}
	b := p.rows(n.Input)
	b.list = append(p.keep(n.Keys), p.measures(n.Measures)...)
	if len(b.list) == 0 {
		b.list = []item{{"count(*)", "nothing"}}
	}
	b.group = p.nameList(n.Keys)
	if n.Sets != nil {
		b.group = "GROUPING SETS (" + join(n.Sets, ", ", func(set []*plan.Column) string { return "(" + p.nameList(set) + ")" }) + ")"
	}
	return b
}

func (p *printer) unnest(n *plan.Unnest) block {
	if call, ok := n.Lists[0].Expr.(*plan.Call); ok && call.Streams && len(n.Lists) == 1 && plan.IsOneRow(n.Input) {
		sql := fill(call.DuckDB, p.each(call.Args))
		if n.Ordinal != nil {
			sql += " WITH ORDINALITY"
		}
		b := p.table(sql, n.Columns())
		b.list = p.keep(n.Columns())
		b.list[0] = item{cast(b.list[0].sql, n.Lists[0].Column.Type), b.list[0].sql}
		return b
	}
	b := p.rows(n.Input)
	b.list = p.keep(n.Input.Columns())
	var lengths []string
	for _, list := range n.Lists {
		sql := p.expr(unfoldedSeries(list.Expr))
		b.list = append(b.list, item{"unnest(" + sql + ")", p.name(list.Column)})
		lengths = append(lengths, "len("+sql+")")
	}
	if n.Ordinal != nil {
		b.list = append(b.list, item{"unnest(generate_series(1, greatest(" + strings.Join(lengths, ", ") + ")))", p.name(n.Ordinal)})
	}
	return b
}

func (p *printer) limit(n *plan.Limit) block {
	b := p.block(n.Input)
	if b.limit != "" {
		b = p.nest(b, n.Input)
	}
	if n.Count != nil {
		b.limit = " LIMIT " + p.expr(n.Count)
	}
	if n.Offset != nil {
		b.limit += " OFFSET " + p.expr(n.Offset)
	}
	return b
}

func (p *printer) with(n *plan.With) block {
	keyword := "WITH "
	tables := join(n.Tables, ", ", func(t *plan.CTE) string {
		name := p.fresh("w")
		p.ctes[t] = name
		if union, ok := t.Query.(*plan.SetOp); ok && t.Recursive {
			keyword = "WITH RECURSIVE "
			sql := name + " AS (" + p.setOp(union) + ")"
			if comparesDocuments(union) { // the recursion goes by their text
				distinct := p.query(&plan.Aggregate{Input: &plan.CTERef{CTE: t, Cols: union.Cols}, Keys: union.Cols})
				p.ctes[t] = p.fresh("w")
				sql += ", " + p.ctes[t] + " AS (" + distinct + ")"
			}
			return sql
		}
		return name + " AS (" + p.query(t.Query) + ")"
	})
	b := p.block(n.Input)
	if b.with != "" {
		b = p.nest(b, n.Input)
	}
	if tables != "" {
		b.with = keyword + tables + " "
	}
	return b
}
