package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// typeChange is a change of an enum or a domain, which the columns that have it and the texts that name it follow.
type typeChange struct {
	of     *catalog.Object
	change catalog.Change
	// rename, if it is set, returns what takes the place of a type's name in a text, or nil.
	rename func(name []string) []string
	// label is one of its labels that has got another name, if any.
	label *relabeling
	// check, if it is set, is called for each column afterwards.
	check func(*alteration, int) error
}

// relabeling is a label of an enum that has got another name.
type relabeling struct{ from, to string }

func renameType(ctx context.Context, ex *run.Execution, o *catalog.Object, change catalog.Rename) error {
	state := ex.Txn.Catalog()
	if triggered := state.Triggered(o.ID); len(triggered) > 0 {
		return sqlerr.Unsupported("renaming a type while the WHEN of a trigger on %s names it", called(ex, triggered[0]))
	}
	return typeChange{of: o, change: change, rename: func(name []string) []string {
		switch n := len(name); {
		case !strings.EqualFold(name[n-1], o.Name), n > 1 && resolve.LookupSchema(state, state.Get(o.Parent).Parent, name[n-2]) != state.Get(o.Parent):
			return nil
		case n == 1 && change.Parent == o.Parent:
			return []string{change.Name}
		}
		return []string{ex.Names.SchemaName(state.Get(change.Parent)), change.Name}
	}}.make(ctx, ex)
}

// followSchema is for a schema that has just got another name, which the texts that name its types take on.
func followSchema(ctx context.Context, ex *run.Execution, old *catalog.Object, to string) error {
	rename := func(name []string) []string {
		if n := len(name); n > 1 && strings.EqualFold(name[n-2], old.Name) {
			return []string{to, name[n-1]}
		}
		return nil
	}
	for _, o := range ex.Txn.Catalog().Children(old.ID) {
		if o.Type == nil {
			continue
		}
		c := typeChange{of: o, rename: rename}
		if err := c.follow(ctx, ex, o.ID); err != nil {
			return err
		}
		for _, user := range ex.Txn.Catalog().Dependents(o.ID) {
			if user.View == nil || resolve.DialectOf(user.View) != ast.Postgres {
				continue
			}
			text, err := parser.RenameTypes(user.View.SQL, rename)
			view := withText(user, text).View
			if view.SearchPath = table.Renamed(view.SearchPath, old.Name, to); err == nil {
				err = ex.Txn.ChangeCatalog(catalog.Alter{ID: user.ID, View: view})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c typeChange) make(ctx context.Context, ex *run.Execution) error {
	views, err := c.viewTexts(ctx, ex)
	if err != nil {
		return err
	}
	if err := cmp.Or(ex.Txn.ChangeCatalog(ex.Txn.Catalog().Expecting(c.of.ID, true)), ex.ChangeCatalog(c.change)); err != nil {
		return err
	}
	if err := c.follow(ctx, ex, c.of.ID); err != nil {
		return err
	}
	for _, view := range views {
		binds := func(text string) error { _, err := ex.Mentions(ctx, withText(view, text)); return err }
		text := c.relabeled(view.View.SQL, binds)
		if broken := binds(text); broken != nil {
			return reader{view: view}.refusal(sqlerr.FeatureNotSupported, "alter type "+c.of.Name, broken)
		} else if err := setText(ex, view.ID, text); err != nil {
			return err
		}
	}
	return nil
}

// viewTexts returns the views that the change may concern, each after those that it reads, with the type's new name.
func (c typeChange) viewTexts(ctx context.Context, ex *run.Execution) (views []*catalog.Object, err error) {
	if c.rename == nil && c.label == nil {
		return nil, nil
	}
	state, seen := ex.Txn.Catalog(), map[catalog.ID]bool{}
	var visit func(*catalog.Object)
	visit = func(o *catalog.Object) {
		if seen[o.ID] {
			return
		}
		seen[o.ID] = true
		for _, user := range state.Readers(o.ID) {
			visit(user)
		}
		if o.Type != nil {
			for _, user := range state.Dependents(o.ID) {
				visit(user)
			}
		} else if o.View != nil && resolve.DialectOf(o.View) == ast.Postgres {
			if _, broken := ex.Mentions(ctx, o); broken == nil {
				text, failure := c.renamed(o.View.SQL, func(name []string) bool { return ex.Names.TypeIn(o, name) == c.of })
				views, err = append(views, withText(o, text)), cmp.Or(err, failure)
			}
		}
	}
	visit(c.of)
	slices.Reverse(views)
	return views, err
}

// renamed returns a text with the type's new name for the names that can have meant it.
func (c typeChange) renamed(text string, means func(name []string) bool) (string, error) {
	if c.rename == nil || text == "" {
		return text, nil
	}
	if c.of.Routine != nil {
		return parser.RenameCalls(text, ast.Postgres, c.rename)
	}
	return parser.RenameTypes(text, func(name []string) []string {
		if !means(name) {
			return nil
		}
		return c.rename(name)
	})
}

// in returns a label, or the text of an array of labels, with the new one for the old.
func (r *relabeling) in(text string) string {
	if text == r.from {
		return r.to
	}
	array, err := types.Parse(text, types.ArrayOf(types.Of(types.Text)), nil)
	if err != nil || !slices.ContainsFunc(array.Elems, func(v types.Value) bool { return !v.Null && v.Text == r.from }) {
		return text
	}
	items := make([]string, len(array.Elems))
	for i, v := range array.Elems {
		if v.Text == r.from {
			v.Text = r.to
		}
		if items[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(v.Text) + `"`; v.Null {
			items[i] = "NULL"
		}
	}
	return "{" + strings.Join(items, ",") + "}"
}

// relabeled returns a text with the new label for each literal of the old one that it cannot be bound with. Any other is no value of the enum.
func (c typeChange) relabeled(text string, binds func(string) error) string {
	if c.label == nil {
		return text
	}
	kept := map[int]bool{}
	replaced := func() (string, int) {
		next, n, err := parser.ReplaceStrings(text, c.label.in, func(i int) bool { return !kept[i] })
		if err != nil {
			return text, 0
		}
		return next, n
	}
	next, n := replaced()
	for i := range n {
		kept[i] = true
		if tried, _ := replaced(); binds(tried) == nil {
			next = tried
		} else {
			kept[i] = false
		}
	}
	return next
}

// respelled returns an expression of a table or a domain after the change. It reads some columns, and is a value of a type.
func (c typeChange) respelled(ctx context.Context, env resolve.Env, text string, over []*plan.Column, as *types.Type) (string, error) {
	text, err := c.renamed(text, func(name []string) bool { // a bare name that still finds a column's type is that one's
		return len(name) > 1 || !slices.ContainsFunc(over, func(column *plan.Column) bool {
			t := table.Innermost(column.Type)
			return t.IsEnum() && catalog.ID(t.Defined.ID) != c.of.ID && strings.EqualFold(t.Defined.Name, name[0])
		})
	})
	return c.relabeled(text, func(text string) error {
		parsed, err := table.ParseWritten(text)
		if err != nil {
			return err
		}
		b := env.OwnBinder()
		bound, err := b.Expr(ctx, bind.NewScope(bind.Relation{Columns: over}, nil), parsed, "a stored expression")
		if err == nil && as != nil {
			_, err = b.Assign(bound, *as, c.of.Name)
		}
		return err
	}), err
}

// follow brings the domains over a type, and the columns that have it, up to date.
func (c typeChange) follow(ctx context.Context, ex *run.Execution, id catalog.ID) error {
	dependents := ex.Txn.Catalog().Dependents(id)
	for _, o := range dependents {
		if o.Type != nil {
			if err := c.followInDomain(ctx, ex, o); err != nil {
				return err
			}
		}
	}
	for _, o := range dependents {
		var err error
		if o.Table != nil {
			err = c.followInTable(ctx, ex, o, id)
		} else if o.Type != nil {
			// The columns of a domain over an enum need the enum themselves, and are rewritten with its others.
			err = typeChange{of: c.of, check: c.check}.follow(ctx, ex, o.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c typeChange) followInDomain(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	base, _, err := resolve.TypeOf(ex.Txn.Catalog(), o)
	next := *o.Type
	if next.Checks = slices.Clone(next.Checks); err == nil {
		next.Default, err = c.respelled(ctx, ex.Env(), next.Default, nil, &base)
	}
	for i := 0; err == nil && i < len(next.Checks); i++ {
		next.Checks[i].Condition, err = c.respelled(ctx, ex.Env(), next.Checks[i].Condition, []*plan.Column{{Name: "value", Type: base}}, nil)
	}
	if err != nil || next.Default == o.Type.Default && slices.Equal(next.Checks, o.Type.Checks) {
		return err
	}
	return ex.Txn.ChangeCatalog(catalog.Alter{ID: o.ID, Type: &next})
}

func (c typeChange) followInTable(ctx context.Context, ex *run.Execution, o *catalog.Object, id catalog.ID) error {
	a, err := alterDependent(ctx, ex, o)
	if err != nil {
		return err
	}
	var places []int
	for i, column := range a.target.Columns {
		if slices.Contains(column.DefinedTypes(), id) {
			places = append(places, i)
		}
	}
	if err := cmp.Or(a.refreshTypes(places), a.respell(ctx, c)); err != nil {
		return err
	}
	if c.label == nil {
		err = a.commit(ctx, "CHANGE COLUMN", deltalog.TextMap{})
	} else {
		err = a.relabel(ctx, places, c.label)
	}
	for i := 0; err == nil && c.check != nil && i < len(places); i++ {
		err = c.check(a, places[i])
	}
	return err
}

func (a *alteration) refreshTypes(places []int) error {
	state := a.ex.Txn.Catalog()
	for _, i := range places {
		c, field := a.target.Columns[i], &a.m.Schema.Fields[i]
		if !table.Innermost(c.SQL).IsEnum() && c.Domain() == nil {
			return sqlerr.Unsupported("changing a type that a part of column %s of table %s has", c.Name, a.target.Name())
		}
		for _, id := range c.DefinedTypes() {
			t, domain, err := resolve.TypeOf(state, state.Get(id))
			switch {
			case err != nil:
				return err
			case domain != nil:
				table.SetDomain(field, domain)
			default:
				table.SetDeclaredType(field, table.WithInnermost(c.SQL, t))
			}
		}
	}
	return nil
}

// respell has the table's defaults, CHECKs and indexes follow a type.
func (a *alteration) respell(ctx context.Context, c typeChange) (err error) {
	var row []*plan.Column
	for _, column := range table.Columns(a.m) {
		row = append(row, &plan.Column{Name: column.Name, Type: column.SQL})
	}
	changes := func(text *string, as *types.Type) bool {
		old := *text
		if err == nil && old != "" {
			*text, err = c.respelled(ctx, a.env(), old, row, as)
		}
		return err == nil && *text != old
	}
	for i, column := range table.Columns(a.m) {
		written := column.Written()
		switch {
		case column.Generation() != "" && changes(&written.Postgres, &column.SQL):
			table.SetGeneration(&column.Field, written)
		case column.Generation() == "" && (changes(&written.Postgres, &column.SQL) || written.Postgres == "" && changes(&written.Stored, &column.SQL)):
			table.SetDefault(&column.Field, written)
		default:
			continue
		}
		err = a.restateDefault(ctx, &a.m.Schema.Fields[i], column)
	}
	for _, check := range table.Checks(a.m) {
		if changes(&check.Postgres, nil) {
			err = a.restateCheck(ctx, check)
		}
	}
	reformed := func(form catalog.IndexForm) (_ catalog.IndexForm, changed bool) {
		form = table.CopyOf(form)
		for _, e := range form.Exprs() {
			changed = !e.Spark && changes(&e.SQL, nil) || changed
		}
		return form, changed && err == nil
	}
	for _, key := range a.target.Keys {
		if form, changed := reformed(key.Shape()); changed {
			key.Form = &form
			err = table.SetKey(a.m, key)
		}
	}
	for _, index := range indexesOf(a.ex, a.target.Table) {
		if form, changed := reformed(index.Form); changed {
			index.Form = form
			err = a.ex.Txn.ChangeCatalog(catalog.SetIndex{Table: a.target.Table.ID, Old: index.Name, New: &index})
		}
	}
	return err
}

func (a *alteration) relabel(ctx context.Context, places []int, label *relabeling) error {
	err := a.rewrite(ctx, rewriting{operation: "CHANGE COLUMN", parameters: deltalog.TextMap{}, values: func(old []*plan.Column) (_ []plan.Expr, err error) {
		values := plan.Refs(old)
		for _, i := range places {
			if err == nil {
				values[i], err = label.apply(a.ex.Env().Binder(), values[i], table.TypeOf(a.m.Schema.Fields[i]))
			}
		}
		return values, err
	}})
	if err != nil {
		return err
	}
	return a.target.CheckRules(ctx)
}

// apply converts a value of the old enum, or an array of them, to the new one.
func (r *relabeling) apply(b *bind.Binder, value plan.Expr, to types.Type) (plan.Expr, error) {
	if to.Kind == types.Array {
		element := &plan.Column{Name: "element", Type: *value.Type().Elem}
		body, err := r.apply(b, plan.RefTo(element), *to.Elem)
		if err != nil {
			return nil, err
		}
		return b.Call("transform", value, &plan.Lambda{Params: []*plan.Column{element}, Body: body})
	}
	text, err := b.Cast(value, types.Of(types.Text))
	if err != nil {
		return nil, err
	}
	isOld := &plan.Compare{Op: plan.Equal, Left: text, Right: plan.Constant(types.TextValue(r.from))}
	return b.Cast(&plan.Case{Whens: []plan.When{{Condition: isOld, Result: plan.Constant(types.TextValue(r.to))}}, Else: text}, to)
}
