package resolve

import (
	"context"
	"errors"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Resolver is what a statement is bound with. It is a bind.Catalog.
type Resolver struct {
	*binding
	// view is the one whose text is being bound, if any, and depth the number of views around it.
	view  *catalog.Object
	depth int
	// loading is what a table that is ast.TableName.Loading stands for.
	loading *bind.Relation
	// shared is the WITH around the part of a statement that is being bound.
	shared bind.Shared
}

// binding is one attempt to bind a statement.
type binding struct {
	root   *Names
	params *bind.Params
	custom *Custom
	result Result
	// answered counts the answers that have been used.
	answered int
	// reached has an entry for each time that the statement has reached what its user may not read: zero for a file.
	reached []catalog.ID
	// usage, unless it is nil, is that of the text of the outermost view.
	usage   *bind.Usage
	calling calling
	// types are the enums, domains and routines that the user's own text has named.
	types []catalog.ID
	// streams is nil unless a flow is bound, and opaque is Flow.Opaque.
	streams map[plan.Node]ast.Stream
	opaque  string
	// rules are those of row security that are being bound, and ruled is Flow.Rules.
	rules []*catalog.Rule
	ruled []string
	// onLock has what adds the policies for UPDATE to a scan whose rows turn out to be locked.
	onLock map[*Read]func() error
	// guarded has what it takes to read each of the columns that the user may not.
	guarded                           map[*plan.Column]*need
	systemColumns, wantsSystemColumns bool
}

// Custom is what only the plan for one execution may rest on. A generic plan, which is cached, is bound without it.
type Custom struct {
	// Now is the start of the transaction.
	Now      time.Time
	Setting  func(name string) (string, bool)
	Variable func(name string) (types.Value, bool)
	System   System
	// Tables are the transition tables of the trigger whose function the statement is in.
	Tables map[string]func() bind.Relation
	// Describes tells that the plan will not run.
	Describes bool
	// Answers are those to the probes that the statement has asked for so far, in their order.
	Answers []Answer
}

// System is pg_catalog and information_schema, as one execution sees them.
type System interface {
	coerce.Catalog
	// Relation returns a table or view of theirs, for which Names.IsSystem is true.
	Relation(name ast.Name, path []string) bind.Relation
	// Sequence returns the one row of a sequence, if a name means one.
	Sequence(name ast.Name) (_ bind.Relation, found bool, _ error)
}

// Result is what a binding has found out, beside its plan or its error.
type Result struct {
	*Dependencies
	// NotGeneric is set if the statement needs a custom plan. What was bound without Custom is then of no use.
	NotGeneric bool
	// Probe is set if the binding has stopped for want of its answer.
	Probe Probe
	// Mentions are the places where a text names a relation.
	Mentions []Mention
	// Quotes is set if the binding's error could quote what the user may not read.
	Quotes bool
}

// Bind runs a binder. custom is nil for a generic plan.
func Bind(names *Names, params *bind.Params, custom *Custom, binder func(*Resolver) error) (Result, error) {
	return bindOnce(&binding{root: names, params: params, custom: custom}, binder)
}

func bindOnce(b *binding, binder func(*Resolver) error) (Result, error) {
	b.result.Dependencies = &Dependencies{schema: b.root.currentSchema()}
	err := binder(&Resolver{binding: b})
	if err == nil {
		err = b.checkGuarded()
	}
	if b.wantsSystemColumns && !b.systemColumns {
		return bindOnce(&binding{root: b.root, params: b.params, custom: b.custom, systemColumns: true}, binder)
	}
	result := b.result
	result.Hidden = len(b.reached) > 0
	*b = binding{} // a plan may refer to its binder, and must not keep the transaction alive
	return result, err
}

func (r *Resolver) names() *Names { return r.root.in(r.view) }

// Settings returns those that a plan may rest on.
func (r *Resolver) Settings() settings.Binding { return r.root.Settings }

// NeedCustomPlan says that the statement must be bound anew for each execution.
func (r *Resolver) NeedCustomPlan() { r.result.NotGeneric = true }

var errNotGeneric = errors.New("the statement needs a custom plan")

// needCustom stops the binding of a generic plan.
func (r *Resolver) needCustom() error {
	if r.NeedCustomPlan(); r.custom == nil {
		return errNotGeneric
	}
	return nil
}

// Env returns what the statement's expressions are bound in.
func (r *Resolver) Env() Env {
	env := r.root.Env(r.params, r.custom).calling(r.callees())
	env.NotGeneric, env.Groups, env.User = r.NeedCustomPlan, r.groups, r.currentUser()
	env.Type = func(name []string) (types.Type, *types.Domain, error) {
		r.NeedCustomPlan()
		if o, err := r.names().FindType(NameFrom(name...)); err == nil && r.view == nil && !slices.Contains(r.types, o.ID) {
			r.types = append(r.types, o.ID)
		}
		return r.names().typeNamed(name)
	}
	if r.custom == nil {
		env.System = absent{r}
		env.Setting = func(string) (string, bool) { return "", r.needCustom() == nil }
	}
	return env
}

// absent stands in for the system catalogs while a generic plan is bound.
type absent struct{ r *Resolver }

func (a absent) Ask(string, types.Type, ...plan.Expr) (plan.Expr, error) {
	return nil, a.r.needCustom()
}

// Binder returns a binder for the user's text.
func (r *Resolver) Binder() *bind.Binder { return bind.New(r.withTables(r.Env().Env)).Within(r.shared) }

// Within returns the resolver for a part of a statement whose WITH changes rows.
func (r *Resolver) Within(shared bind.Shared) *Resolver {
	return &Resolver{binding: r.binding, shared: shared}
}

// Loading returns the resolver for a statement that reads some given rows, such as the files of a COPY INTO.
func (r *Resolver) Loading(rows bind.Relation) *Resolver {
	return &Resolver{binding: r.binding, loading: &rows}
}

// ViewBinder is Binder for the text of a new view. It has no parameters, and only a temporary one sees variables.
func (r *Resolver) ViewBinder(dialect ast.Dialect, temporary bool) *bind.Binder {
	env := r.withTables(r.Env().Env)
	r.usage = bind.NewUsage()
	if env.Dialect, env.Params, env.Usage = dialect, nil, r.usage; !temporary {
		env.Variable = nil
	}
	return bind.New(env)
}

// Named returns the tables and views of the catalog that the user's own text has named so far.
func (r *Resolver) Named() []catalog.ID { return r.namedIn(nil) }

func (r *Resolver) namedIn(view *catalog.Object) (ids []catalog.ID) {
	for _, l := range r.result.lookups {
		if l.view == view && l.object != nil && !slices.Contains(ids, l.object.ID) {
			ids = append(ids, l.object.ID)
		}
	}
	return ids
}

// GroupedTables returns those by whose primary key the text of a new view groups.
func (r *Resolver) GroupedTables() (ids []catalog.ID) {
	for _, c := range r.usage.Keys {
		if id := catalog.ID(c.Relation); id != catalog.Root && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// NamedTypes is Named for enums, domains and routines.
func (r *Resolver) NamedTypes() []catalog.ID { return r.types }

func (r *Resolver) withTables(env bind.Env) bind.Env {
	env.Catalog, env.Changes, env.Files, env.Locks = r, r.changes, r.files, r.locks
	env.Read, env.Row = r.noteRead, r.rowNamed
	return env
}

// find records what a name means, and that the statement needs privileges on that.
func (r *Resolver) find(name ast.Name, privileges catalog.Privileges) meaning {
	m := r.names().find(name)
	r.result.lookups = append(r.result.lookups, lookup{r.view, name, m})
	if m.object != nil {
		r.result.needs = append(r.result.needs, need{view: r.view, object: m.object, privileges: privileges})
	}
	return m
}

// Need records that the user must have privileges on a table, if it is in the catalog.
func (r *Resolver) Need(t *Table, privileges catalog.Privileges) {
	if o := r.root.Txn.Catalog().Get(t.ID); o != nil {
		r.result.needs = append(r.result.needs, need{object: o, privileges: privileges})
	}
}

// use records a table. Its definition is not read yet.
func (r *Resolver) use(m meaning) (*Table, error) {
	if m.err != nil {
		return nil, m.err
	}
	t := &Table{Ref: m.ref, InView: r.view != nil}
	if r.result.Tables = append(r.result.Tables, t); t.InView {
		r.reach(t.ID)
	}
	return t, r.restrict(t, m.object)
}

// bytesPerColumn is about what a plan holds for a column of a table.
const bytesPerColumn = 2 << 10

// define reads the definition of a table.
func (r *Resolver) define(ctx context.Context, t *Table) error {
	s, err := r.root.Txn.Definition(ctx, t.Ref)
	if err != nil {
		return err
	}
	if s.Fingerprint(); r.custom == nil {
		s = s.Definition()
	}
	t.Definition = s
	r.result.Size += bytesPerColumn * len(s.Schema().Fields)
	return nil
}

// Target returns the table that the statement writes, for which it takes some privileges. With byColumns
// they may be on columns, and the statement must call UseColumn and GuardColumns.
func (r *Resolver) Target(ctx context.Context, name ast.Name, privileges catalog.Privileges, byColumns bool) (*Table, error) {
	r.result.Writes = true
	m, partial := r.findByColumns(name, privileges)
	t, err := r.use(m)
	if err != nil {
		return nil, err
	}
	if t.Partial = partial; !byColumns {
		r.Need(t, partial)
	}
	return t, r.define(ctx, t)
}

// ShortName is a table's name without its schema.
func (r *Resolver) ShortName(t *Table) string { return r.root.ShortName(t.Ref) }

// Qualifiers returns the names that may qualify the columns of a table, which the user has called by a name.
func (r *Resolver) Qualifiers(t *Table, name ast.Name) []string { return r.root.asWritten(t.ID, name) }

// Read returns a new scan of a table that has a definition.
func (r *Resolver) Read(t *Table, definition *deltalog.Snapshot) *Read {
	read := &Read{Table: t, Scan: table.NewScan(definition)}
	read.Scan.Unopened = true
	r.result.Reads = append(r.result.Reads, read)
	r.reach(t.ID)
	return read
}
