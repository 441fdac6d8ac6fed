// Package bind turns a syntax tree into a bound tree: it resolves every name, expands *, types every expression and
// makes every cast explicit. Its errors are PostgreSQL's, and point into the user's text.
package bind

import (
	"context"
	"strings"
	"time"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/function"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Env is what a statement is bound in.
type Env struct {
	// Files returns the rows of read_files, with stream only those of new files.
	Files   func(ctx context.Context, location string, options []ast.Option, stream bool) (Relation, error)
	Catalog Catalog
	// Changes returns the rows of table_changes, with stream only those that are new.
	Changes func(ctx context.Context, table string, bounds []plan.Expr, stream bool) (plan.Node, error)
	Dialect ast.Dialect
	// Division, if set, is the dialect that says what / means.
	Division *ast.Dialect
	Zone     *time.Location
	// Now and NotGeneric are those of coerce.Rules.
	Now                                 time.Time
	NotGeneric                          func()
	User, SessionUser, Database, Schema string
	Setting                             func(name string) (string, bool)
	Params                              *Params
	// Groups, if set, returns those that the user is in.
	Groups func() []string
	// Variable, if set, returns the value of a session variable.
	Variable func(name string) (types.Value, bool)
	// PostgresNames gives outputs PostgreSQL's names in either dialect, as views that were stored with them need.
	PostgresNames bool
	// System, if set, answers the functions and casts that describe the database.
	System coerce.Catalog
	// Read, if set, is told of each column that the text reads.
	Read func(*plan.Column)
	// Usage, if set, is filled in.
	Usage *Usage
	// Type, if set, finds a type that a user has made. For a domain it also returns the type under it.
	Type func(name []string) (types.Type, *types.Domain, error)
	// Row, if set, returns the type of the rows of the table that a type's name means, or nil.
	Row func(ctx context.Context, name []string) (*types.Type, error)
	// Routines, if set, returns the users' routines that a name can mean, in the order of the search path.
	Routines func(context.Context, ast.Name) ([]*Callee, error)
	// Locks, if set, is told of each query with locking clauses, and of what they lock.
	Locks func(query plan.Node, locks []Lock) error
}

// Params are a statement's parameters. With Values each binds to a constant. Without, each stays open: Types grows to
// hold them all, and its Unknown entries are filled in from their context.
type Params struct {
	Types  []types.Type
	Values []types.Value
}

// ParamsOf returns the parameters that have some values. A NUMERIC gets just the digits that its value needs.
func ParamsOf(values []types.Value) (Params, error) {
	p := Params{Types: make([]types.Type, len(values)), Values: append([]types.Value{}, values...)}
	for i, v := range values {
		if v.Type.Bare && v.Type.Kind == types.Decimal && !v.Null {
			var err error
			if p.Values[i], err = types.Parse(v.Decimal.StringFixed(max(-v.Decimal.Exponent(), 0)), v.Type, nil); err != nil {
				return p, err
			}
		}
		p.Types[i] = p.Values[i].Type
	}
	return p, nil
}

// Resolve gives the type text to the parameters that no context has typed.
func (p *Params) Resolve() {
	for i, t := range p.Types {
		if t.Kind == types.Unknown {
			p.Types[i] = types.Of(types.Text)
		}
	}
}

// Catalog finds what FROM names. Every call returns new columns, which the binder may rename.
type Catalog interface {
	// Relation returns a table or view; it is never asked for a CTE.
	Relation(ctx context.Context, name *ast.TableName) (Relation, error)
	Report(ctx context.Context, r ast.Report) (plan.Node, error)
}

// Relation is a table or view.
type Relation struct {
	Node plan.Node
	// Name is the catalog, schema and table, for qualified references.
	Name []string
	// Columns are those of Node that a query can see.
	Columns []*plan.Column
	// Key is the columns of its primary key, if it has one.
	Key    []*plan.Column
	Hidden Hidden
}

// Hidden finds, by its name in lower case, a column of a relation's Node that * leaves out. It may be nil.
type Hidden func(name string) *plan.Column

// Find returns the column of a name, or nil.
func (h Hidden) Find(name string) *plan.Column {
	if h == nil {
		return nil
	}
	return h(strings.ToLower(name))
}

// OneHidden is the Hidden of a single column, which use returns.
func OneHidden(name string, use func() *plan.Column) Hidden {
	return func(asked string) *plan.Column {
		if asked != name {
			return nil
		}
		return use()
	}
}

// MetadataColumn is Spark's name for a table's hidden column. A real column of that name wins.
const MetadataColumn = "_metadata"

// Binder binds the parts of one statement.
type Binder struct {
	env   Env
	rules *function.Env
	// ctes are those that With defined for the rest of the statement.
	ctes *cte
	// shared is what the binder of a part of a statement sees of the WITH around it.
	shared Shared
	// invoked is the call whose body is being bound, if any.
	invoked *Call
	// origins remembers how each reference to a column was written.
	origins map[*plan.Ref]origin
	// untyped holds the outputs of SELECTs that are bare literals, until what consumes them gives them a type.
	untyped map[*plan.Column]*plan.Output
	// named, once a query has a locking clause with OF, holds the plan of each item in a FROM.
	named map[ast.TableExpr]plan.Node
}

// New returns a binder for one statement.
func New(env Env) *Binder {
	if env.Zone == nil {
		env.Zone = time.UTC
	}
	rules := &function.Env{
		Rules: coerce.Rules{Dialect: env.Dialect, Zone: env.Zone, Now: env.Now, NotGeneric: env.NotGeneric, Catalog: env.System},
		User:  env.User, SessionUser: env.SessionUser, Database: env.Database, Schema: env.Schema, Setting: env.Setting, Groups: env.Groups,
	}
	if env.Params != nil {
		rules.Params = &env.Params.Types
	}
	return &Binder{env: env, rules: rules, origins: map[*plan.Ref]origin{}, untyped: map[*plan.Column]*plan.Output{}}
}

// site is a place in a statement: what names mean there, and what may be called. Methods that enter another place
// work on a copy.
type site struct {
	*Binder
	ctx   context.Context
	ctes  *cte
	scope *Scope
	outer *site // where the enclosing query holds this one
	// locals are the parameters of the enclosing lambdas.
	locals []*plan.Column
	// selection is the SELECT that collects the calls which allowed permits.
	selection *selection
	allowed   permission
	clause    string
	// only, in PIVOT, is the condition on the rows that aggregates see.
	only plan.Expr
}

type permission uint8

const (
	aggregates permission = 1 << iota
	windows
	sets
	aliases // the names of the select list, where no column has the name
)

func (b *Binder) root(ctx context.Context, s *Scope, clause string) *site {
	return &site{Binder: b, ctx: ctx, ctes: b.ctes, scope: s, clause: clause}
}

// in returns the site of a clause of the same query.
func (s *site) in(clause string, allowed permission) *site {
	next := *s
	next.clause, next.allowed = clause, allowed
	return &next
}

// inner returns the site of a query within s.
func (s *site) inner(scope *Scope, clause string) *site {
	return &site{Binder: s.Binder, ctx: s.ctx, ctes: s.ctes, scope: scope, outer: s, clause: clause}
}

// Query binds a query. The node's columns are its result.
func (b *Binder) Query(ctx context.Context, q *ast.Query) (plan.Node, error) {
	node, err := b.root(ctx, nil, "").typedQuery(q, nil)
	if err != nil {
		return nil, err
	} else if len(node.Columns()) == 0 {
		return nil, sqlerr.Unsupported("a result without columns").At(q.Position())
	}
	return b.shared.around(node), nil
}

// Source binds the source of an INSERT. An output that is an untyped literal, NULL or parameter takes its type from
// want, less any length. The rows of a VALUES list need not have a common type where want gives one.
func (b *Binder) Source(ctx context.Context, q *ast.Query, want []types.Type) (plan.Node, error) {
	return b.root(ctx, nil, "").typedQuery(q, want)
}

// With makes the CTEs of a statement, if any, visible to later calls. wrap defines them around a plan.
func (b *Binder) With(ctx context.Context, w *ast.With) (wrap func(plan.Node) plan.Node, err error) {
	s, own, err := b.root(ctx, nil, "").with(w)
	if err != nil {
		return nil, err
	}
	b.ctes = s.ctes
	return func(n plan.Node) plan.Node { return b.shared.around(own(n)) }, nil
}

// From binds an item of FROM.
func (b *Binder) From(ctx context.Context, t ast.TableExpr) (plan.Node, *Scope, error) {
	return b.root(ctx, nil, "").from(t, nil)
}

// Expr binds an expression without aggregates or windows; clause names its place in errors. s may be nil, and the
// result may be of Unknown type.
func (b *Binder) Expr(ctx context.Context, s *Scope, e ast.Expr, clause string) (plan.Expr, error) {
	return b.root(ctx, s, clause).expr(e)
}

// Condition is Expr for a boolean.
func (b *Binder) Condition(ctx context.Context, s *Scope, e ast.Expr, clause string) (plan.Expr, error) {
	return b.root(ctx, s, clause).condition(e, clause)
}

// Select binds a RETURNING list over input.
func (b *Binder) Select(ctx context.Context, input plan.Node, s *Scope, items []ast.SelectItem) (plan.Node, error) {
	sel := b.root(ctx, nil, "").newSelection(input, s)
	if err := sel.bindItems(sel.site.in("RETURNING", 0), items); err != nil {
		return nil, err
	}
	node, err := sel.build(nil)
	if err != nil {
		return nil, err
	}
	return node, b.settle(node, nil)
}

// Assign converts e for storing in a column.
func (b *Binder) Assign(e plan.Expr, to types.Type, column string) (plan.Expr, error) {
	if p, ok := e.(*plan.Param); ok && p.As.Kind == types.Array && to.IsMatrix() { // only its value will tell its dimensions
		n, _ := to.Dimensions()
		e = &plan.Param{Index: p.Index, As: p.As.WithDimensions(n)}
	}
	return b.rules.Assign(e, to, column)
}

// Cast is an explicit cast.
func (b *Binder) Cast(e plan.Expr, to types.Type) (plan.Expr, error) {
	return b.rules.Explicit(e, to, false)
}

// Call applies a scalar function, an operator or a comparison.
func (b *Binder) Call(name string, args ...plan.Expr) (plan.Expr, error) {
	if op, ok := comparisons[name]; ok && len(args) == 2 {
		return b.rules.Compare(op, args[0], args[1])
	}
	if name == "/" && b.env.Division != nil {
		rules := *b.rules
		rules.Dialect = *b.env.Division
		return rules.Call(name, args...)
	}
	return b.rules.Call(name, args...)
}

type positioned interface{ Position() int }

func errorAt(where positioned, code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(code, format, args...).At(where.Position())
}

// locate gives err a position unless it has one.
func locate(err error, where positioned) error { return sqlerr.Locate(err, where.Position()) }
