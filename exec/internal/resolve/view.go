package resolve

import (
	"context"
	"errors"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

const maxViewDepth = 64

// BytesPerCharacter is about what a syntax tree and its plan hold at most for a character of text.
const BytesPerCharacter = 200

func (r *Resolver) viewRelation(ctx context.Context, view *catalog.Object, name *ast.TableName) (bind.Relation, error) {
	if name.AsOf != nil {
		return bind.Relation{}, sqlerr.Unsupported("time travel on view %s", name.Name).At(name.Name[0].Position())
	}
	node, err := r.View(ctx, view)
	if err != nil {
		return bind.Relation{}, err
	}
	markOrigin(view.ID, node.Columns())
	return bind.Relation{Node: node, Name: r.root.asWritten(view.ID, name.Name), Columns: node.Columns()}, nil
}

// View binds the query of a view, of which the user may know. It is behind a barrier if the user could not have run it.
// Within another view it needs none against an owner who could: the barrier further out keeps the user away.
func (r *Resolver) View(ctx context.Context, view *catalog.Object) (plan.Node, error) {
	before := len(r.reached)
	node, err := r.expand(ctx, view)
	hides := slices.ContainsFunc(r.reached[before:], func(id catalog.ID) bool { return r.isSecret(r.view, id) })
	if !hides || r.root.Txn.IsTemporary(view) || view.View.Invoker {
		if view.View.Barrier && err == nil {
			node = &plan.Barrier{Input: node}
		}
		return node, err
	}
	if err != nil {
		e, ok := errors.AsType[*sqlerr.Error](err)
		r.result.Quotes = r.result.Quotes || !ok || !hasClass(e, "42") // those are about names, which are no secret
		return nil, err
	}
	return &plan.Barrier{Input: node, MayFail: plan.NodeMayFail(node)}, nil
}

func errTooDeep(view *catalog.Object) error {
	return sqlerr.New(sqlerr.InvalidObjectDefinition, "view %q refers to itself, or views are nested more than %d deep", view.Name, maxViewDepth)
}

func (r *Resolver) expand(ctx context.Context, view *catalog.Object) (plan.Node, error) {
	if r.depth >= maxViewDepth {
		return nil, errTooDeep(view)
	}
	if view.View.Flow != nil {
		r.AllowStreams()
	}
	node, err := (&Resolver{binding: r.binding, view: view, depth: r.depth + 1}).bindText(ctx)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Position = 0 // it would point into the view's text
		if e.Detail == "" {
			whole := r.root.Txn.Catalog().Whole(view)
			e.Detail = "In " + whole.Noun() + " " + r.root.FullName(whole) + "."
		}
	}
	if err != nil || view.View.Flow != nil && view.View.Flow.Streams {
		return node, err
	}
	// The columns stay those of the day the view was made, whatever * has come to mean.
	rest := slices.Clone(node.Columns())
	project := &plan.Project{Input: node}
	for _, c := range view.View.Columns {
		i := slices.IndexFunc(rest, func(r *plan.Column) bool { return strings.EqualFold(r.Name, c.Source) })
		if i < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the query of view %q no longer has column %q", r.root.Txn.Catalog().Whole(view).Name, c.Source)
		}
		project.Outputs = append(project.Outputs, plan.Output{Column: &plan.Column{Name: c.Name, Type: rest[i].Type}, Expr: &plan.Ref{Column: rest[i]}})
		rest = slices.Delete(rest, i, i+1)
	}
	return project, nil
}

func (r *Resolver) dialect() ast.Dialect {
	if r.view == nil {
		return r.root.Settings.Dialect
	}
	return DialectOf(r.view.View)
}

// DialectOf returns that of a view's text.
func DialectOf(view *catalog.View) ast.Dialect {
	if view.Dialect == ast.Spark.String() {
		return ast.Spark
	}
	return ast.Postgres
}

// textEnv returns what the text at hand is bound in: that of a view, or else the user's own.
func (r *Resolver) textEnv() bind.Env {
	env := r.withTables(r.Env().Env)
	if r.view == nil {
		return env
	}
	env.Dialect, env.Params, env.PostgresNames = r.dialect(), &bind.Params{}, !r.view.View.SparkNames
	if r.depth == 1 {
		env.Usage = r.usage
	}
	if !r.root.Txn.IsTemporary(r.view) {
		env.Variable = nil
	}
	return env
}

func (r *Resolver) bindText(ctx context.Context) (plan.Node, error) {
	env := r.textEnv()
	r.result.Size += BytesPerCharacter * len(r.view.View.SQL)
	if r.view.View.Flow != nil {
		query, err := parser.ParseFlow(r.view.View.SQL, env.Dialect)
		if err != nil {
			return nil, err
		}
		return bind.New(env).Query(ctx, query)
	}
	parsed, err := parser.Parse(r.view.View.SQL, env.Dialect)
	if err != nil {
		return nil, err
	}
	if len(parsed) == 1 {
		if query, ok := parsed[0].Statement.(*ast.Query); ok {
			return bind.New(env).Query(ctx, query)
		}
	}
	return nil, sqlerr.New(sqlerr.DataCorrupted, "the catalog holds a view that is not one query")
}

// Mention is a place where a text names a relation.
type Mention struct {
	// In is the view whose text it is, or nil.
	In   *catalog.Object
	Name *ast.TableName
	Of   *catalog.Object
	// Reads counts, for Names.Mentions, how often the text reads each of the relation's columns there.
	Reads []int
	// Stars is bind.Usage.Stars of that whole text.
	Stars   map[*ast.Star][]string
	columns []*plan.Column
}

// Mentions returns where the text of a view names relations, or the error of binding it. It reads no rows.
func (n *Names) Mentions(ctx context.Context, view *catalog.Object, custom *Custom) ([]Mention, error) {
	var usage *bind.Usage
	custom.Describes = true
	result, err := Bind(n, &bind.Params{}, custom, func(r *Resolver) error {
		usage = bind.NewUsage()
		r.usage = usage
		_, err := r.expand(ctx, view)
		return err
	})
	mentions := slices.DeleteFunc(result.Mentions, func(m Mention) bool { return m.In != view })
	for i, m := range mentions {
		mentions[i].Stars = usage.Stars
		for _, c := range m.columns {
			mentions[i].Reads = append(mentions[i].Reads, usage.Reads[c])
		}
	}
	return mentions, err
}
