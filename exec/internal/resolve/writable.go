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
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// The values of catalog.View.Check.
const (
	LocalCheck    = "local"
	CascadedCheck = "cascaded"
)

// Layer is a view as a write sees it: a choice of the rows of one relation, and expressions over those.
type Layer struct {
	View *catalog.Object
	// Base is the relation under it, and Sources has for each of the view's columns the name of Base's that it is, if any.
	Base    ast.Name
	Sources []string

	// unfit says why nothing can be written through it.
	unfit string
	// inner binds the view's text, and outer the one that names it.
	inner, outer *Resolver
	selection    *ast.Select
	from         *ast.TableName
	partial      catalog.Privileges
}

// Layer takes a view apart. The plan does not come to read it.
func (r *Resolver) Layer(ctx context.Context, view *catalog.Object) (*Layer, error) {
	l := &Layer{View: view, outer: r, inner: &Resolver{binding: r.binding, view: view, depth: r.depth + 1}}
	if r.depth >= maxViewDepth {
		return nil, errTooDeep(view)
	}
	parsed, err := parser.Parse(view.View.SQL, DialectOf(view.View))
	if err != nil {
		return nil, err
	}
	if l.unfit = l.takeApart(parsed[0].Statement); l.unfit != "" {
		return l, nil
	}
	// A binding of its own keeps the scan, and the right to it, out of the statement's dependencies.
	result, err := bindOnce(&binding{root: r.root, params: &bind.Params{}, custom: r.custom}, func(apart *Resolver) error {
		return l.trace(ctx, &Resolver{binding: apart.binding, view: view, depth: r.depth + 1})
	})
	if result.NotGeneric {
		r.NeedCustomPlan()
	}
	return l, withoutPosition(err)
}

func withoutPosition(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Position = 0 // it would point into a stored text
	}
	return err
}

const notOneTable = "Views that do not select from a single table or view are not automatically updatable."

func notWith(what string) string {
	return "Views containing " + what + " are not automatically updatable."
}

func (l *Layer) takeApart(stmt ast.Statement) (unfit string) {
	for q, _ := stmt.(*ast.Query); q != nil; q, _ = q.Body.(*ast.Query) {
		_, combines := q.Body.(*ast.SetOp)
		switch l.selection, _ = q.Body.(*ast.Select); {
		case q.With != nil:
			return notWith("WITH")
		case q.Limit != nil || q.Offset != nil:
			return notWith("LIMIT or OFFSET")
		case combines:
			return notWith("UNION, INTERSECT, or EXCEPT")
		}
	}
	s := l.selection
	if s == nil {
		return notOneTable
	}
	switch l.from, _ = s.From.(*ast.TableName); {
	case s.Distinct || s.DistinctOn != nil:
		return notWith("DISTINCT")
	case s.GroupBy != nil || s.GroupByAll:
		return notWith("GROUP BY")
	case s.Having != nil || s.Qualify != nil:
		return notWith("HAVING or QUALIFY")
	case l.from == nil || l.from.AsOf != nil || l.from.Stream != nil:
		return notOneTable
	}
	l.Base = l.from.Name
	return ""
}

// trace finds the Sources.
func (l *Layer) trace(ctx context.Context, r *Resolver) error {
	if m := r.names().find(l.Base); m.err != nil || m.object.IsMaterializedView() {
		if l.unfit = notOneTable; m.object == nil || m.object.View == nil {
			return nil
		}
		l.unfit = ""
	}
	base, err := r.relation(ctx, l.from)
	if err != nil {
		return err
	}
	names := plan.Names(base.Columns)
	project, _, err := l.bind(ctx, r, base.Node, base)
	if sqlerr.Is(err, sqlerr.GroupingError) || sqlerr.Is(err, sqlerr.WindowingError) || sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		l.unfit = "Views that return aggregate, window or set-returning functions are not automatically updatable."
		return nil
	} else if err != nil {
		return err
	}
	l.Sources = make([]string, len(project))
	for i, o := range project {
		if ref, ok := o.Expr.(*plan.Ref); ok && slices.Contains(base.Columns, ref.Column) {
			l.Sources[i] = names[slices.Index(base.Columns, ref.Column)]
		}
	}
	return nil
}

// Refusal says why the view cannot be written by itself, in a way that sets columns or that does not. It is empty if it can.
func (l *Layer) Refusal(setsColumns bool) string {
	if l.unfit == "" && setsColumns && !slices.ContainsFunc(l.Sources, func(name string) bool { return name != "" }) {
		return "Views that have no updatable columns are not automatically updatable."
	}
	return l.unfit
}

// bind returns the view's columns and its condition, which may be nil, over rows that stand for those of Base.
func (l *Layer) bind(ctx context.Context, r *Resolver, rows plan.Node, base bind.Relation) (outputs []plan.Output, condition plan.Expr, _ error) {
	b, scope := bind.New(r.textEnv()), bind.NewScope(base, l.from.Alias)
	selected, err := b.Select(ctx, rows, scope, l.selection.Items)
	if err != nil {
		return nil, nil, err
	}
	project, ok := selected.(*plan.Project)
	if !ok || project.Input != rows {
		return nil, nil, sqlerr.Unsupported("writing through a view whose columns build on each other")
	}
	rest := slices.Clone(project.Outputs)
	for _, c := range l.View.View.Columns {
		i := slices.IndexFunc(rest, func(o plan.Output) bool { return strings.EqualFold(o.Column.Name, c.Source) })
		if i < 0 {
			return nil, nil, sqlerr.New(sqlerr.UndefinedColumn, "the query of view %q no longer has column %q", l.View.Name, c.Source)
		}
		value := rest[i].Expr
		if value == nil {
			value = plan.RefTo(rest[i].Column)
		}
		outputs, rest = append(outputs, plan.Computed(c.Name, value)), slices.Delete(rest, i, i+1)
	}
	if l.selection.Where != nil {
		condition, err = b.Condition(ctx, scope, l.selection.Where, "WHERE")
	}
	return outputs, condition, err
}

// Over is bind for the statement's own plan. base are the columns of rows that stand for those of Base.
func (l *Layer) Over(ctx context.Context, rows plan.Node, base []*plan.Column) (outputs []plan.Output, condition plan.Expr, err error) {
	names := plan.Names(base)
	name := l.Base.Parts()
	if o := l.inner.names().find(l.Base).object; o != nil {
		name = l.inner.root.asWritten(o.ID, l.Base)
	}
	outputs, condition, err = l.bind(ctx, l.inner, rows, bind.Relation{Name: name, Columns: base})
	for i, c := range base { // the text's alias has renamed them
		c.Name = names[i]
	}
	for _, o := range outputs {
		if l.partial != 0 {
			l.outer.guard(o.Column, l.outer.lacks(l.View, l.partial, o.Column.Name, catalog.MaySelect))
		}
	}
	return outputs, condition, withoutPosition(err)
}

// ViewDefault binds the default of a view's column, or returns nil if it has none.
func (r *Resolver) ViewDefault(ctx context.Context, view *catalog.Object, column int, as types.Type) (plan.Expr, error) {
	c := view.View.Columns[column]
	if !c.HasDefault() {
		return nil, nil
	}
	text := *view
	text.Kind = "" // it is not among the texts whose calls the view keeps a list of
	env := (&Resolver{binding: r.binding, view: &text, depth: r.depth + 2}).textEnv()
	env.Dialect, env.Catalog = ast.Postgres, noTables("DEFAULT expression")
	parsed, err := parser.ParseExpr(c.Default, env.Dialect)
	if err != nil {
		return nil, err
	}
	b := bind.New(env)
	value, err := b.Expr(ctx, nil, parsed, "DEFAULT expressions")
	if err == nil {
		value, err = b.Assign(value, as, c.Name)
	}
	return value, withoutPosition(err)
}

// Qualifiers returns the names that may qualify the columns of the view, which the user has called by a name.
func (l *Layer) Qualifiers(name ast.Name) []string { return l.outer.root.asWritten(l.View.ID, name) }

// Use records that the statement inserts into a column of the view, or updates it.
func (l *Layer) Use(column string, privilege catalog.Privileges) {
	if lacking := l.outer.lacks(l.View, l.partial, column, privilege); lacking != nil {
		l.outer.result.needs = append(l.outer.result.needs, *lacking)
	}
}

// Way leads from the name that a statement writes to what takes its rows.
type Way struct {
	// Layers are the views that pass the write on, from the outermost.
	Layers []*Layer
	// Name is what is under them, and Resolver binds it with the rights of the last one's owner.
	Name     ast.Name
	Resolver *Resolver
	// Instead is set if that is a view, whose triggers take the rows.
	Instead *catalog.Object
}

var writeVerbs = map[ast.Events]string{ast.OnInsert: "insert into", ast.OnUpdate: "update", ast.OnDelete: "delete from"}

// WayTo follows a name through views, for a write that takes some privileges on each.
func (r *Resolver) WayTo(ctx context.Context, name ast.Name, event ast.Events, need catalog.Privileges) (w Way, _ error) {
	for w.Name, w.Resolver = name, r; ; {
		view := w.Resolver.names().find(w.Name).object
		if view == nil || view.View == nil {
			return w, nil
		}
		r.result.Writes = true
		if view.HasInstead(event) {
			w.Resolver.find(w.Name, need)
			w.Instead = view
			return w, nil
		}
		_, partial := w.Resolver.findByColumns(w.Name, need)
		l, err := w.Resolver.Layer(ctx, view)
		if err != nil {
			return w, err
		}
		if why := l.Refusal(event != ast.OnDelete); why != "" {
			return w, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot %s view %q", writeVerbs[event], view.Name).WithDetail("%s", why).
				WithHint("An INSTEAD OF %s trigger lets it take the rows.", event)
		}
		l.partial = partial
		w.Layers, w.Name, w.Resolver = append(w.Layers, l), l.Base, l.inner
	}
}

// Takes reports whether an event can be written through a view, and to one of its columns unless that is empty. Only
// with triggers do those count that come instead.
func (r *Resolver) Takes(ctx context.Context, view *catalog.Object, event ast.Events, column string, triggers bool) (bool, error) {
	if triggers && view.HasInstead(event) {
		return true, nil
	}
	l, err := r.Layer(ctx, view)
	if err != nil || l.Refusal(event != ast.OnDelete) != "" {
		return false, err
	}
	base := l.inner.names().find(l.Base).object
	for i, c := range view.View.Columns {
		if source := l.Sources[i]; source != "" && (column == "" || strings.EqualFold(c.Name, column)) || event == ast.OnDelete {
			if base == nil || base.View == nil {
				return base == nil || r.root.CheckChangeable(base.ID) == nil, nil
			} else if can, err := l.inner.Takes(ctx, base, event, source, triggers); can || err != nil {
				return can, err
			}
		}
	}
	return false, nil
}

// Hides reports whether the statement must not get to see the rows that a layer leaves out.
func (l *Layer) Hides() bool {
	base := l.inner.names().find(l.Base)
	id := base.ref.ID
	if base.object != nil {
		id = base.object.ID
	}
	return l.View.View.Barrier || l.outer.isSecret(nil, id)
}

// Hides reports whether the user may not read the table at the end of the way.
func (w Way) Hides(t *Table) bool { return w.Layers != nil && w.Resolver.isSecret(nil, t.ID) }

// Written returns the rows of a view whose triggers take a write.
func (w Way) Written(ctx context.Context) (bind.Relation, error) {
	return w.Resolver.viewRelation(ctx, w.Instead, &ast.TableName{Name: w.Name})
}
