// Package pgcatalog is pg_catalog and information_schema: their tables and views, and the functions and casts that
// describe the database. Nothing is stored. Each statement computes what it reads from its transaction's view of the
// catalog and of the Delta logs.
//
// The engine reads a table as a range of row numbers, and calls back for the cells that it needs. So only the
// number of rows must be known beforehand, and narrow.go keeps that from reading logs which cannot matter.
package pgcatalog

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"deltad/exec/internal/run"
	"deltad/internal/engine"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// system is the run.System of one statement.
type system struct {
	ex      *run.Execution
	session *Activity
	// ctx is that of the call which binds or runs the statement now. The engine's callbacks bring none.
	ctx context.Context //nolint:containedctx // see above

	// mu lets one of the engine's threads in at a time.
	mu           sync.Mutex
	callsBack    bool
	unregistered []engine.Function
	// scans are by the column that numbers their rows, which a copy of the plan has too.
	scans     map[*plan.Column]*scan
	names     *directory
	roleNames []string
	types     *typeTable
	// renamed shows the default schema under its other name, by which the statement asks for it.
	renamed bool
}

// scan is one read of a table or view.
type scan struct {
	table   *systemTable
	columns []*plan.Column
	count   *plan.Const
	rows    []row
	filled  bool
}

// New returns the system catalogs for a statement of a session.
func New(ctx context.Context, ex *run.Execution, session *Activity) run.System {
	return &system{ex: ex, session: session, ctx: ctx}
}

func (s *system) CallsBack() bool { return s.callsBack }

// callback returns the start of the SQL that calls f. The engine learns of it in Prepare.
func (s *system) callback(f func(args []string) (cell, error), volatile bool) string {
	function := engine.NewFunction(func(args []string) (string, bool, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		c, err := s.answer(f, args)
		return c.text, c.set, err
	})
	s.unregistered, s.callsBack = append(s.unregistered, function), true
	if volatile {
		return function.VolatileCall()
	}
	return function.Call()
}

// answer keeps a log whose reading was canceled from passing for one that is damaged.
func (s *system) answer(f func(args []string) (cell, error), args []string) (cell, error) {
	c, err := f(args)
	if s.ctx.Err() != nil {
		return null, sqlerr.Canceled(s.ctx)
	}
	return c, err
}

func (s *system) Ask(name string, result types.Type, args ...plan.Expr) (plan.Expr, error) {
	answer, acts := sequenceFunctions[name]
	if !acts {
		answer = functions[name]
	}
	f := func(args []string) (cell, error) { return answer(s, args) }
	var texts []string
	for _, arg := range args {
		if c, ok := arg.(*plan.Const); ok && c.Value.Null {
			return plan.Constant(types.NullOf(result)), nil
		} else if ok {
			texts = append(texts, textOf(c.Value))
		}
	}
	if len(texts) < len(args) || acts {
		call := &plan.Call{Name: name, Args: args, Result: result, Volatile: acts, DuckDB: s.callback(f, acts)}
		for i := range args {
			call.DuckDB += ", CAST($" + strconv.Itoa(i+1) + " AS VARCHAR)"
		}
		call.DuckDB += ")"
		return call, nil
	}
	switch c, err := s.answer(f, texts); {
	case err != nil:
		return nil, err
	case !c.set:
		return plan.Constant(types.NullOf(result)), nil
	case result.Kind == types.Reg:
		return plan.Constant(types.Value{Type: result, Text: c.text}), nil
	default:
		v, err := types.Parse(c.text, result, nil)
		return plan.Constant(v), err
	}
}

// textOf writes an argument as the engine does.
func textOf(v types.Value) string {
	switch {
	case v.Type.IsInteger():
		return strconv.FormatInt(v.Int, 10)
	case v.Type.Kind == types.Bool:
		return strconv.FormatBool(v.Int != 0)
	case v.Type.Kind == types.Decimal:
		return v.Decimal.String()
	case v.Type.IsVector():
		var texts []string
		for _, elem := range v.Elems {
			texts = append(texts, textOf(elem))
		}
		return strings.Join(texts, " ")
	}
	return v.Text
}

func (s *system) find(name ast.Name, path []string) *systemTable {
	table := findSystemTable(name.Parts(), path)
	if table != nil && len(name) == 3 {
		if _, err := s.ex.Names.FindCatalog(name[:1]); err != nil || !s.isCurrent(name[0].Name) {
			return nil
		}
	}
	return table
}

func (s *system) Has(name ast.Name, path []string) bool { return s.find(name, path) != nil }

func (s *system) Relation(name ast.Name, path []string) bind.Relation {
	table := s.find(name, path)
	sc := &scan{table: table, count: &plan.Const{Value: types.BigIntValue(0)}}
	call := s.callback(func(args []string) (cell, error) {
		column := table.columns[atoi(args[0])]
		switch c := sc.rows[atoi(args[1])](column.name); {
		case c.set && column.name == "data_type" && column.typ.Alias == types.RegType: // information_schema has the same name for text
			return regDataType.cast(s, []string{c.text})
		case c.set || !column.notNull:
			return c, nil
		}
		return zeroOf(column.typ), nil
	}, false)
	number := run.Col("row", types.BigInt)
	numbers := &plan.Call{Name: "range", Args: []plan.Expr{sc.count}, Result: types.ArrayOf(number.Type), DuckDB: "range($1)", Streams: true}
	node := &plan.Project{Input: &plan.Unnest{Input: plan.OneRow(), Lists: []plan.Output{{Column: number, Expr: numbers}}}}
	for i, column := range table.columns {
		sql := call + ", '" + strconv.Itoa(i) + "', CAST($1 AS VARCHAR))"
		if column.typ.Kind == types.Array {
			sql = "CAST(" + sql + " AS JSON)"
		}
		value := &plan.Call{Name: column.name, Args: []plan.Expr{plan.RefTo(number)}, Result: column.typ, DuckDB: sql}
		node.Outputs = append(node.Outputs, plan.Computed(column.name, value))
	}
	sc.columns = node.Columns()
	if s.scans == nil {
		s.scans = map[*plan.Column]*scan{}
	}
	s.scans[number] = sc
	relation := bind.Relation{Node: node, Name: []string{s.databaseName(), table.schema, table.name}, Columns: node.Columns()}
	if table.kind == "r" {
		own := plan.Computed("tableoid", plan.Constant(types.Value{Type: types.Oid.Type(), Int: int64(table.oid)}))
		node.Outputs = append(node.Outputs, own)
		relation.Hidden = bind.OneHidden(own.Column.Name, func() *plan.Column { return own.Column })
	}
	return relation
}

// scanOf returns the scan whose rows a node numbers, or nil.
func (s *system) scanOf(n plan.Node) *scan {
	if numbers, ok := n.(*plan.Unnest); ok && len(numbers.Lists) == 1 {
		return s.scans[numbers.Lists[0].Column]
	}
	return nil
}

func (s *system) Prepare(ctx context.Context, root plan.Node) error {
	s.ctx = ctx
	for _, function := range s.unregistered {
		function.Register()
		s.ex.Defer(func(context.Context) { function.Unregister() })
	}
	s.unregistered = nil
	var pending []*scan
	if len(s.scans) > 0 {
		plan.Walk(root, func(n plan.Node) {
			if sc := s.scanOf(n); sc != nil && !sc.filled {
				sc.filled, pending = true, append(pending, sc)
			}
		})
	}
	if pending == nil {
		return nil
	}
	s.renamed = s.renamed || s.asksForOtherName(root)
	n := s.narrowing(root)
	for _, sc := range pending {
		s.fill(sc, n)
	}
	if ctx.Err() != nil {
		return sqlerr.Canceled(ctx)
	}
	return nil
}

func (s *system) fill(sc *scan, n *narrowing) {
	source := sources[sc.table.name]
	if source.rows != nil {
		sc.rows = slices.Clone(source.rows(s))
	}
	for _, r := range s.directory().relations {
		if source.ofRelation != nil && n.admits(sc, r, false) {
			sc.rows = append(sc.rows, source.ofRelation(r)...)
		}
		if source.ofParts != nil && r.isTable() && n.admits(sc, r, true) {
			sc.rows = append(sc.rows, source.ofParts(r)...)
		}
	}
	sc.count.Value.Int = int64(len(sc.rows))
}

// asksForOtherName reports whether a plan compares the name of a schema with the one of 'public' and 'default' that the
// session does not call the default schema by, and never with the other.
func (s *system) asksForOtherName(root plan.Node) bool {
	in := s.directory().schema(publicSchema)
	if in == nil || in.object.Name != defaultSchema {
		return false
	}
	names := map[*plan.Column]bool{}
	for _, sc := range s.scans {
		for i, c := range sc.table.columns {
			names[sc.columns[i]] = c.name == "nspname" || c.name == "schemaname" || c.name == "schema_name" || strings.HasSuffix(c.name, "_schema")
		}
	}
	isName := func(e plan.Expr) bool {
		ref, ok := e.(*plan.Ref)
		return ok && names[ref.Column]
	}
	var nodes []plan.Node
	plan.Walk(root, func(n plan.Node) { nodes = append(nodes, n) })
	for range 2 { // a WITH query comes after those that read it
		for _, n := range slices.Backward(nodes) {
			followNames(n, names, isName)
		}
	}
	mentions := func(name string) (found bool) {
		spells := func(e plan.Expr) bool {
			c, ok := e.(*plan.Const)
			return ok && (strings.EqualFold(c.Value.Text, name) || c.Value.Text == "^("+name+")$")
		}
		plan.WalkNodeExprs(root, func(e plan.Expr) {
			switch e.(type) {
			case *plan.Compare, *plan.InList, *plan.Call:
				found = found || e.Type().Kind == types.Bool && plan.Holds(e, isName) && plan.Holds(e, spells)
			}
		})
		return found
	}
	return mentions(otherName(in.name)) && !mentions(in.name)
}

// followNames marks the columns of n that pass on marked ones.
func followNames(n plan.Node, names map[*plan.Column]bool, isName func(plan.Expr) bool) {
	var from []*plan.Column
	switch n := n.(type) {
	case *plan.Project:
		for _, o := range n.Outputs {
			names[o.Column] = names[o.Column] || o.Column.Type.IsString() && plan.Holds(o.Expr, isName)
		}
	case *plan.SetOp:
		from = n.Left.Columns()
	case *plan.CTERef:
		from = n.CTE.Query.Columns()
	}
	for i, c := range from {
		names[n.Columns()[i]] = names[c]
	}
}
