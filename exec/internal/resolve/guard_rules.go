package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/internal/memo"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// DialectOfRule returns that of a rule's text.
func DialectOfRule(rule *catalog.Rule) ast.Dialect {
	return DialectOf(&catalog.View{Dialect: rule.Dialect})
}

// RuleText returns a policy's, filter's or mask's expression with today's names. name spells an object, and by default in full.
func (n *Names) RuleText(rule *catalog.Rule, name func(*catalog.Object) []string) string {
	var text strings.Builder
	state, dialect := n.Txn.Catalog(), DialectOfRule(rule)
	for _, part := range rule.Parts {
		var parts []string
		switch o := state.Get(part.Of); {
		case part.Of == catalog.Root:
		case part.Column != "" && (!part.Qualified || o == nil):
			parts = []string{part.Column}
		case o == nil: // it went while the table was dropped, and no name may stand in for it
			parts = []string{"pg_catalog", fmt.Sprint("dropped_", part.Of)}
		case part.Column != "":
			parts = []string{o.Name, part.Column}
		case name != nil:
			parts = name(o)
		default:
			parts = state.Path(o.ID)
		}
		text.WriteString(part.Text + parser.QuoteIn(dialect, parts...))
	}
	return text.String()
}

// ruleView returns a view that stands for a rule's text. A policy has the rights that its table is read with.
func (g *Guard) ruleView(rule *catalog.Rule) *catalog.Object {
	o := g.r.root.Txn.Catalog().Get(g.of)
	view := &catalog.Object{Parent: o.Parent, Kind: catalog.KindView, Name: o.Name, Needs: rule.Needs, View: &catalog.View{
		Dialect: rule.Dialect, Catalog: rule.Catalog, SearchPath: rule.SearchPath, Reads: rule.Needs,
	}}
	switch around := g.r.view; {
	case rule.Author != nil:
		view.Owner = *rule.Author
	case around == nil || around.View.Invoker || around.Routine != nil && !around.Routine.Definer || g.r.root.Txn.IsTemporary(around):
		view.View.Invoker = true
	default:
		view.Owner = around.Owner
	}
	return view
}

// bind binds a rule over some of the table's columns, as a condition or else as a value of a type.
func (g *Guard) bind(ctx context.Context, rule *catalog.Rule, cols []*plan.Column, as *types.Type) (plan.Expr, error) {
	e, err := g.bindText(ctx, rule, cols, as)
	failure, ok := errors.AsType[*sqlerr.Error](err)
	switch {
	case !ok:
		return e, err
	case g.r.describes(): // the columns of a result do not depend on it, nor on a setting that it lacks yet
		return plan.Constant(types.NullOf(*cmp.Or(as, new(types.Of(types.Bool))))), nil
	case failure.Detail == "":
		failure.Detail = "In the row security of table " + g.name() + "."
	}
	failure.Position = 0
	return nil, err
}

func (g *Guard) bindText(ctx context.Context, rule *catalog.Rule, cols []*plan.Column, as *types.Type) (plan.Expr, error) {
	r := &Resolver{binding: g.r.binding, view: g.ruleView(rule), depth: g.r.depth + 1}
	if slices.Contains(r.rules, rule) {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "infinite recursion detected in policy for relation %q", g.name())
	}
	r.rules = append(r.rules, rule)
	defer func(first int) {
		r.rules = r.rules[:len(r.rules)-1]
		for i := first; i < len(r.result.needs); i++ {
			if need := &r.result.needs[i]; need.object != nil && slices.Contains(rule.Needs, need.object.ID) {
				need.linked = true
			}
		}
	}(len(r.result.needs))

	text, env := r.root.RuleText(rule, nil), r.textEnv()
	r.result.Size += BytesPerCharacter * len(text)
	// It may read columns that the user may not.
	env.Usage, env.Variable, env.Read = nil, nil, func(c *plan.Column) {
		if !slices.Contains(cols, c) {
			r.noteRead(c)
		}
	}
	if r.streams != nil {
		r.noteRule(rule, text, &env)
	}
	// An alias or a past version may have given the columns other names.
	relation := bind.Relation{Name: r.root.Txn.Catalog().Path(g.of)}
	for i, name := range g.namesOf(cols) {
		if c, was := cols[i], cols[i].Name; name != "" {
			c.Name, relation.Columns = name, append(relation.Columns, c)
			defer func() { c.Name = was }()
		}
	}
	return bindRule(ctx, env, text, relation, as)
}

// parsedRules saves a statement that reads a setting, and so is bound each time, from parsing its rules too.
var parsedRules = [...]func(string) (ast.Expr, error){
	ast.Postgres: memo.Of(func(text string) (ast.Expr, error) { return parser.ParseExpr(text, ast.Postgres) }),
	ast.Spark:    memo.Of(func(text string) (ast.Expr, error) { return parser.ParseExpr(text, ast.Spark) }),
}

func bindRule(ctx context.Context, env bind.Env, text string, over bind.Relation, as *types.Type) (plan.Expr, error) {
	parsed, err := parsedRules[env.Dialect](text)
	if err != nil {
		return nil, err
	}
	b, scope := bind.New(env), bind.NewScope(over, nil)
	if as == nil {
		return b.Condition(ctx, scope, parsed, "POLICY")
	}
	e, err := b.Expr(ctx, scope, parsed, "a mask")
	if err != nil {
		return nil, err
	}
	return b.Cast(e, *as)
}

// noteRule adds to Flow.Rules a rule, and all that its meaning rests on but for rows.
func (r *Resolver) noteRule(rule *catalog.Rule, text string, env *bind.Env) {
	r.ruled = append(r.ruled, text, r.root.User())
	for _, id := range rule.Needs {
		if o := r.root.Txn.Catalog().Get(id); o != nil && o.Routine != nil {
			r.ruled = append(r.ruled, o.Routine.Body)
		}
	}
	setting := env.Setting
	env.Setting = func(name string) (string, bool) {
		value, ok := setting(name)
		r.ruled = append(r.ruled, value)
		return value, ok
	}
}

// DefineRule returns the rule for a text over a table's row, as a condition or else as a value of a type. It reads no rows.
func (n *Names) DefineRule(ctx context.Context, custom *Custom, of *catalog.Object, text string, dialect ast.Dialect, as *types.Type) (*catalog.Rule, *Dependencies, error) {
	rule := &catalog.Rule{Dialect: dialect.String(), Catalog: n.currentCatalog(), SearchPath: n.SearchPath()}
	// The settings that count are its readers'.
	custom.Describes, custom.Setting = true, func(string) (string, bool) { return "0", true }
	result, err := Bind(n, &bind.Params{}, custom, func(r *Resolver) error {
		ref, err := n.RefOf(of)
		if err != nil {
			return err
		}
		t := &Table{Ref: ref}
		if err := r.define(ctx, t); err != nil {
			return err
		}
		own := Mention{Of: of, Name: &ast.TableName{Name: n.NameOf(of)}, columns: table.NewScan(t.Definition).FieldColumns()}
		env := r.textEnv()
		r.usage = bind.NewUsage()
		env.Dialect, env.Params, env.Variable, env.Usage = dialect, nil, nil, r.usage
		e, err := bindRule(ctx, env, text, bind.Relation{Name: own.Name.Name.Parts(), Columns: own.columns}, as)
		if err != nil {
			return err
		}
		rule.Needs = slices.Compact(slices.Sorted(slices.Values(slices.Concat([]catalog.ID{of.ID}, r.Named(), r.NamedTypes()))))
		return r.link(rule, text, own, plan.HasSubquery(e) && len(r.Named()) > 0)
	})
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Position = 0
	}
	return rule, result.Dependencies, err
}

// link cuts the text of a rule, which has just been bound, at its names. With qualify each column gets its table's name,
// so that a new column of another table cannot take its place.
func (r *Resolver) link(rule *catalog.Rule, text string, own Mention, qualify bool) error {
	dialect := DialectOfRule(rule)
	layout, err := parser.LayOut(text, dialect)
	type link struct {
		name ast.Name
		catalog.RulePart
	}
	var links []link
	mentions := slices.DeleteFunc(slices.Clone(r.result.Mentions), func(m Mention) bool { return m.In != nil })
	for _, m := range mentions {
		links = append(links, link{m.Name.Name, catalog.RulePart{Of: m.Of.ID}})
	}
	for _, ref := range r.usage.References {
		for _, m := range append(mentions, own) {
			part, alias := catalog.RulePart{Of: m.Of.ID, Column: ref.Column.Name}, m.Name.Alias
			switch {
			case !slices.Contains(m.columns, ref.Column):
			case alias == nil && strings.EqualFold(ref.Table, m.Of.Name):
				part.Qualified = qualify || len(ref.Name) > 1 && len(mentions) > 0
				links = append(links, link{ref.Name, part})
			case alias != nil && alias.Columns == nil && ref.Table == alias.Name.Name:
				part.Text = parser.QuoteIn(dialect, ref.Table) + "."
				links = append(links, link{ref.Name, part})
			}
		}
	}
	for _, id := range rule.Needs {
		o, names := r.root.Txn.Catalog().Get(id), layout.Functions
		if o.Type != nil {
			names = layout.Types
		} else if o.Routine == nil {
			continue
		}
		for _, name := range names {
			if holders, _ := r.root.Holders(name); strings.EqualFold(name.Last().Name, o.Name) && slices.Contains(holders, r.root.Txn.Catalog().Get(o.Parent)) {
				links = append(links, link{name, catalog.RulePart{Of: id}})
			}
		}
	}
	slices.SortStableFunc(links, func(a, b link) int { return cmp.Compare(a.name[0].Pos, b.name[0].Pos) })
	done := 0
	for _, l := range links {
		if start, end := l.name[0].Position()-1, layout.Ends[l.name.Last().Pos]; start >= done && end > start {
			l.Text, done = text[done:start]+l.Text, end
			rule.Parts = append(rule.Parts, l.RulePart)
		}
	}
	rule.Parts = append(rule.Parts, catalog.RulePart{Text: text[done:]})
	return err
}
