package resolve

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// maxInlined bounds the bodies that one statement takes in, since each may call several others.
const maxInlined = 2000

// calling is where a binding stands among the bodies of functions.
type calling struct {
	// within has the functions whose bodies are being bound, and inlined counts all that have been.
	within  []catalog.ID
	inlined int
	// lender is the text whose owner's rights a function is called with, or nil for the user's.
	lender *catalog.Object
}

// routineLookup is what the name of a routine meant.
type routineLookup struct {
	view *catalog.Object
	name ast.Name
	// pinned, unless it is nil, has the only ones that it can mean.
	pinned []catalog.ID
	found  []*catalog.Object
}

func (l routineLookup) in(n *Names) (found []*catalog.Object) {
	found = n.in(l.view).RoutinesNamed(l.name)
	if l.pinned == nil {
		return found
	}
	found = slices.DeleteFunc(found, func(o *catalog.Object) bool { return !slices.Contains(l.pinned, o.ID) })
	if len(found) > 0 || strings.EqualFold(l.name[0].Name, "pg_catalog") {
		return found
	}
	for _, id := range l.pinned { // the path may be another, or they have moved
		if o := n.Txn.Catalog().Get(id); o != nil && o.Routine != nil && strings.EqualFold(o.Name, l.name.Last().Name) {
			found = append(found, o)
		}
	}
	return found
}

func (l routineLookup) holds(n *Names) bool {
	return slices.EqualFunc(l.found, l.in(n), func(a, b *catalog.Object) bool { return a == b || reflect.DeepEqual(a, b) })
}

// callees finds routines for the text of one resolver.
type callees struct {
	r *Resolver
	// pinned is that of routineLookup.
	pinned []catalog.ID
	// forRule keeps bodies from reading tables, and unchecked tells that no execution will check the dependencies.
	forRule, unchecked bool
	called             Called
}

// Called is told of each routine that an expression calls. direct tells that it is not by way of another.
type Called func(o *catalog.Object, direct bool) error

// callees returns those of the text at hand. One that was bound at its creation goes on calling what it did then.
func (r *Resolver) callees() callees {
	c := callees{r: r}
	if v := r.view; v != nil && (v.Kind == catalog.KindView || v.Routine != nil && v.Routine.IsBound()) {
		c.pinned = append([]catalog.ID{}, v.Needs...)
	}
	return c
}

// named is bind.Env.Routines.
func (c callees) named(ctx context.Context, name ast.Name) (all []*bind.Callee, _ error) {
	r := c.r
	if c.pinned != nil && len(c.pinned) == 0 {
		return nil, nil
	}
	l := routineLookup{view: r.view, name: name, pinned: c.pinned}
	l.found = l.in(r.root)
	if !c.unchecked && !slices.ContainsFunc(r.result.routines, func(other routineLookup) bool {
		return other.view == l.view && slices.Equal(other.pinned, l.pinned) && slices.EqualFunc(other.name, name, func(a, b ast.Ident) bool { return a.Name == b.Name })
	}) {
		r.result.routines = append(r.result.routines, l)
	}
	for _, o := range l.found {
		typed, err := r.root.Typed(ctx, o)
		if err != nil {
			return nil, err
		}
		if o.Routine.ReturnsOf != catalog.Root || slices.ContainsFunc(o.Routine.Params, func(p catalog.Param) bool { return p.Of != catalog.Root }) {
			r.NeedCustomPlan()
		}
		all = append(all, &bind.Callee{
			Routine: typed,
			Use:     func() error { return c.use(o) },
			Default: func(ctx context.Context, p bind.Parameter) (plan.Expr, error) { return c.defaultOf(ctx, o, p) },
			Inline:  func(take func(bind.Body) (bool, error)) (bool, error) { return c.inline(o, take) },
			Called:  func() { r.opaque = "the results of function " + o.Name },
		})
	}
	return all, nil
}

// use records the right that a call takes. In PostgreSQL a view lends none for that, and in Databricks it does.
func (c callees) use(o *catalog.Object) error {
	r, by := c.r, c.r.calling.lender
	if r.view != nil && r.view.Routine == nil && o.Routine.Databricks {
		by = r.view
	}
	if c.called != nil {
		if err := c.called(o, r.view == nil); err != nil {
			return err
		}
	}
	if c.unchecked && c.pinned == nil {
		return r.root.in(by).Authorize(o, catalog.MayUse)
	} else if c.unchecked {
		return nil
	}
	if r.view == nil && c.pinned == nil && !slices.Contains(r.types, o.ID) {
		r.types = append(r.types, o.ID)
	}
	r.result.needs = append(r.result.needs, need{view: by, object: o, privileges: catalog.MayUse})
	return nil
}

// textOf returns a resolver for a routine's text, which it treats as that of a view.
func (r *Resolver) textOf(o *catalog.Object, asCreated bool) *Resolver {
	routine, text := *o.Routine, *o
	text.Routine, text.View = &routine, &catalog.View{Dialect: routine.Dialect, Catalog: routine.Catalog, SearchPath: routine.SearchPath, Reads: routine.Reads, SparkNames: true}
	if !asCreated {
		text.View.Catalog, text.View.SearchPath = r.root.Settings.Catalog, r.root.Settings.Schemas()
	}
	if lender := r.calling.lender; !routine.Definer && lender != nil {
		routine.Definer, text.Owner = true, lender.Owner
	}
	text.View.Invoker = !routine.Definer
	return &Resolver{binding: r.binding, view: &text, depth: r.depth + 2} // a depth of one is that of the outermost view
}

func (c callees) envOf(text *Resolver) bind.Env {
	env, inner := text.textEnv(), text.callees()
	inner.forRule, inner.unchecked, inner.called = c.forRule, c.unchecked, c.called
	env.Routines, env.Variable = inner.named, nil
	env.Locks = func(plan.Node, []bind.Lock) error { return sqlerr.Unsupported("locking rows here") }
	if c.forRule {
		env.Catalog, env.Changes, env.Files = nil, nil, nil
	}
	return env
}

func (c callees) defaultOf(ctx context.Context, o *catalog.Object, p bind.Parameter) (plan.Expr, error) {
	parsed, err := parser.ParseExpr(p.Default, RoutineDialect(o.Routine))
	if err != nil {
		return nil, err
	} else if c.r.depth >= maxViewDepth {
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "the default of a parameter of %s calls it again", o.Name)
	}
	value, err := bind.New(c.envOf(c.r.textOf(o, true))).Expr(ctx, nil, parsed, "DEFAULT expressions")
	return value, elsewhere(err, o)
}

// elsewhere is for an error in a routine's text, which the client has not sent.
func elsewhere(err error, o *catalog.Object) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		if e.Position = 0; e.Detail == "" {
			e.Detail = "In " + o.Noun() + " " + o.Name + "."
		}
	}
	return err
}

// BodyQuery returns the body of a routine if that is one query without writes, or else nil.
func BodyQuery(r *catalog.Routine) (*ast.Query, error) {
	if r.Language == catalog.SQLReturn {
		return parser.ParseReturn(r.Body, RoutineDialect(r))
	} else if r.Language != catalog.SQLStatements {
		return nil, nil
	}
	parsed, err := parser.Parse(r.Body, RoutineDialect(r))
	if len(parsed) == 1 {
		if query, ok := parsed[0].Statement.(*ast.Query); ok && !query.With.Modifies() {
			return query, nil
		}
	}
	return nil, err
}

// inline is bind.Callee.Inline. A body that cannot be bound in place is left to the server, unless it is wrong anywhere.
func (c callees) inline(o *catalog.Object, take func(bind.Body) (bool, error)) (bool, error) {
	r, routine := c.r, o.Routine
	if routine.Settings != nil || slices.Contains(r.calling.within, o.ID) || r.calling.inlined >= maxInlined || r.depth >= maxViewDepth {
		return false, nil
	}
	if r.root.Unrestricted && !c.forRule { // the rights of a foreign key's action are not for a user's text
		return false, nil
	}
	query, err := BodyQuery(routine)
	if query == nil {
		return false, elsewhere(err, o)
	}
	text, before, outer := r.textOf(o, routine.IsBound()), r.mark(), r.calling
	if r.calling.within, r.opaque = append(slices.Clip(outer.within), o.ID), ""; routine.Definer {
		r.calling.lender = text.view
	}
	r.calling.inlined++
	r.result.Size += BytesPerCharacter * len(routine.Body)
	body := bind.Body{Env: c.envOf(text), Query: query, Single: routine.Language == catalog.SQLReturn, Lends: routine.Definer}
	body.Hides = func() bool {
		return slices.ContainsFunc(r.reached[before.reached:], func(id catalog.ID) bool { return r.isSecret(r.view, id) })
	}
	becomesOwner := routine.Definer && !routine.Databricks
	if becomesOwner {
		body.Env.System = ofCaller{}
	}
	taken, err := take(body)
	taken = taken && err == nil && (!becomesOwner || r.opaque == "")
	if r.calling.within, r.calling.lender = outer.within, outer.lender; r.opaque == "" {
		r.opaque = before.opaque
	}
	if e, ok := errors.AsType[*sqlerr.Error](err); err != nil && (!ok || hasClass(e, "42", "3F", "57")) {
		return false, elsewhere(err, o)
	} else if !taken {
		r.forget(before)
	}
	return taken, nil
}

// ofCaller keeps a body that has its owner's rights from the functions that would answer for the caller.
type ofCaller struct{}

func (ofCaller) Ask(name string, _ types.Type, _ ...plan.Expr) (plan.Expr, error) {
	return nil, sqlerr.Unsupported("%s here", name)
}

// progress is how much a binding has recorded.
type progress struct {
	tables, reads, needs, reached int
	opaque                        string
}

func (r *Resolver) mark() progress {
	return progress{len(r.result.Tables), len(r.result.Reads), len(r.result.needs), len(r.reached), r.opaque}
}

// forget drops what only a plan that has been given up needed. The names that led to that stay.
func (r *Resolver) forget(p progress) {
	d := r.result.Dependencies
	d.Tables, d.Reads, d.needs, r.reached, r.opaque = d.Tables[:p.tables], d.Reads[:p.reads], d.needs[:p.needs], r.reached[:p.reached], p.opaque
}

// currentUser is who that is in the text at hand.
func (r *Resolver) currentUser() string {
	if lender := r.calling.lender; lender != nil && lender.Routine != nil && !lender.Routine.Databricks && lender.Owner != "" {
		return lender.Owner
	}
	return r.root.User()
}

// CheckRoutine binds the defaults of a routine, and its body if that is given, as the user's own text. It returns the body's columns.
func (r *Resolver) CheckRoutine(ctx context.Context, o *catalog.Object, query *ast.Query) ([]*plan.Column, error) {
	typed, err := r.root.Typed(ctx, o)
	if err != nil {
		return nil, err
	}
	env := r.withTables(r.Env().Env)
	env.Params, env.Variable = nil, nil
	for _, p := range typed.Params {
		if p.Default == "" {
			continue
		}
		b := bind.New(env)
		parsed, err := parser.ParseExpr(p.Default, env.Dialect)
		var value plan.Expr
		if err == nil {
			value, err = b.Expr(ctx, nil, parsed, "DEFAULT expressions")
		}
		if err == nil && plan.HasSubquery(value) {
			err = sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in DEFAULT expression")
		} else if err == nil && p.Pseudo == "" {
			_, err = b.Assign(value, p.Type, p.Name)
		}
		if err != nil {
			return nil, elsewhere(err, o)
		}
	}
	if query == nil {
		return nil, nil
	}
	columns, err := bind.CheckBody(ctx, typed, bind.Body{Env: env, Query: query})
	return columns, elsewhere(err, o)
}

// RoutineMentions returns where the body of a function that was bound at its creation names relations.
func (n *Names) RoutineMentions(ctx context.Context, o *catalog.Object, custom *Custom) ([]Mention, error) {
	query, err := BodyQuery(o.Routine)
	if query == nil || !o.Routine.IsBound() {
		return nil, err
	}
	var in *catalog.Object
	result, err := Bind(n, &bind.Params{}, custom, func(r *Resolver) error {
		text := r.textOf(o, true)
		typed, err := n.Typed(ctx, o)
		if in = text.view; err == nil {
			_, err = bind.CheckBody(ctx, typed, bind.Body{Env: text.textEnv(), Query: query})
		}
		return err
	})
	return slices.DeleteFunc(result.Mentions, func(m Mention) bool { return m.In != in }), err
}
