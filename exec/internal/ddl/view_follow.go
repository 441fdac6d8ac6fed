package ddl

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

// A view is stored as text. So it follows what it reads by an edit of that text: a table takes its old name as an alias, and
// the alias gives the columns their old names. Stars are spelled out, or else a subquery hides the new columns from them.

// reader is a view that can be bound, and where its text names relations.
type reader struct {
	view     *catalog.Object
	mentions []resolve.Mention
}

// readersOf returns the views over some objects, but for those that are broken already.
func readersOf(ctx context.Context, ex *run.Execution, objects ...*catalog.Object) (readers []reader) {
	for _, o := range objects {
		for _, view := range ex.Txn.Catalog().Readers(o.ID) {
			if slices.ContainsFunc(readers, func(r reader) bool { return r.view == view }) {
				continue
			}
			if mentions, err := ex.Mentions(ctx, view); err == nil {
				readers = append(readers, reader{view, mentions})
			}
		}
	}
	return readers
}

// edit changes the tables in the view's text. It returns the mentions then, or the error of binding it.
func (r reader) edit(ctx context.Context, ex *run.Execution, change func(resolve.Mention) parser.TableEdit) (_ []resolve.Mention, broken, err error) {
	edits := make([]parser.TableEdit, len(r.mentions))
	for i, m := range r.mentions {
		edits[i] = change(m)
		edits[i].Table = m.Name
	}
	text, err := parser.RespellTables(r.view.View.SQL, resolve.DialectOf(r.view.View), edits)
	if err == nil {
		err = setText(ex, r.view.ID, text)
	}
	if err != nil {
		return nil, nil, err
	}
	mentions, broken := ex.Mentions(ctx, ex.Txn.Catalog().Get(r.view.ID))
	return mentions, broken, ctx.Err()
}

// withoutStars spells out the stars in the views that name a relation, where that keeps their meaning.
func withoutStars(ctx context.Context, ex *run.Execution, readers []reader, of catalog.ID) []reader {
	for i, r := range readers {
		if !slices.Contains(r.view.View.Reads, of) || len(r.mentions) == 0 || len(r.mentions[0].Stars) == 0 {
			continue
		}
		if text, err := parser.ExpandStars(r.view.View.SQL, resolve.DialectOf(r.view.View), r.mentions[0].Stars); err == nil {
			view := withText(r.view, text)
			if mentions, err := ex.Mentions(ctx, view); err == nil && slices.EqualFunc(r.mentions, mentions, columnChange{}.keepsMeaning) {
				readers[i] = reader{view, mentions}
			}
		}
	}
	return readers
}

func withText(view *catalog.Object, text string) *catalog.Object {
	next := *view
	next.View = new(*view.View)
	next.View.SQL = text
	return &next
}

func setText(ex *run.Execution, id catalog.ID, text string) error {
	if view := ex.Txn.Catalog().Get(id); view.View.SQL != text {
		return ex.Txn.ChangeCatalog(catalog.Alter{ID: id, View: withText(view, text).View})
	}
	return nil
}

// bindsViews reports whether the views over a relation follow it, and keep it from being dropped. That holds for a table
// by its rules, and for a view in PostgreSQL's dialect over only such relations.
func bindsViews(ctx context.Context, ex *run.Execution, o *catalog.Object, within ...catalog.ID) bool {
	switch {
	case o == nil || slices.Contains(within, o.ID):
		return false
	case o.Table != nil:
		s, err := ex.Txn.Definition(ctx, ex.TableOf(o).Ref)
		return err == nil && table.RulesOf(s.Metadata()).BindsDependents()
	}
	return o.View != nil && resolve.DialectOf(o.View) == ast.Postgres && len(o.View.Reads) > 0 && !slices.ContainsFunc(o.View.Reads, func(id catalog.ID) bool {
		return !bindsViews(ctx, ex, ex.Txn.Catalog().Get(id), append(slices.Clip(within), o.ID)...)
	})
}

// renameFollowed gives an object another name, and has the views follow that are bound to it or to what is in it.
func renameFollowed(ctx context.Context, ex *run.Execution, o *catalog.Object, change catalog.Rename) error {
	moved := slices.DeleteFunc(ex.Txn.Catalog().Tree(o.ID), func(o *catalog.Object) bool {
		return len(ex.Txn.Catalog().Readers(o.ID)) == 0 || !bindsViews(ctx, ex, o)
	})
	readers := readersOf(ctx, ex, moved...)
	if err := ex.ChangeCatalog(change); err != nil {
		return err
	}
	for _, r := range readers {
		_, _, err := r.edit(ctx, ex, func(m resolve.Mention) (edit parser.TableEdit) {
			if !slices.Contains(moved, m.Of) {
				return edit
			}
			state := ex.Txn.Catalog()
			edit.Name = state.Path(m.Of.ID)
			edit.Name[1] = ex.Names.SchemaName(state.Get(state.Get(m.Of.ID).Parent))
			if m.Of.ID == o.ID && o.Parent == change.Parent {
				edit.Name = edit.Name[len(edit.Name)-len(m.Name.Name):]
			} else if strings.EqualFold(edit.Name[0], r.view.View.Catalog) {
				edit.Name = edit.Name[1:]
			}
			return edit
		})
		if err != nil {
			return err
		}
	}
	if o.Kind == catalog.KindSchema {
		if err := followSchema(ctx, ex, o, change.Name); err != nil {
			return err
		}
	}
	for _, r := range readers {
		if _, broken := ex.Mentions(ctx, ex.Txn.Catalog().Get(r.view.ID)); broken != nil {
			return r.refusal(sqlerr.FeatureNotSupported, "rename "+o.Name, broken)
		}
	}
	return nil
}

func (r reader) refusal(code sqlerr.Code, what string, broken error) *sqlerr.Error {
	return sqlerr.New(code, "cannot %s because view %s depends on it", what, r.view.Name).WithDetail("The view would fail: %v", broken)
}

// columnChange is what has become of the columns of a relation. One may have got another name.
type columnChange struct {
	of            catalog.ID
	before, after []string
	from, to      string
	// replaced tells that the whole definition is another.
	replaced bool
}

// was returns the place that a column had, or -1 if it is new.
func (c columnChange) was(i int) int {
	return slices.Index(c.before, table.Renamed(c.after[i:i+1], c.to, c.from)[0])
}

// keepsMeaning reports whether a text reads the same columns as it did, each as often.
func (c columnChange) keepsMeaning(before, after resolve.Mention) bool {
	if before.Of.ID != c.of || before.Name.AsOf != nil {
		return slices.Equal(before.Reads, after.Reads)
	}
	left := slices.Clone(before.Reads)
	for i, n := range after.Reads {
		if j := c.was(i); j >= 0 {
			left[j] -= n
		} else if n > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(left, func(n int) bool { return n != 0 })
}

// known returns the names under which a text knew the columns.
func (c columnChange) known(m resolve.Mention) []string {
	known := slices.Clone(c.before)
	if m.Name.Alias != nil {
		copy(known, ast.Name(m.Name.Alias.Columns).Parts())
	}
	return known
}

// aliases gives the old columns the names that a text knows, and the new ones names that it does not.
func (c columnChange) aliases(m resolve.Mention, text string) (edit parser.TableEdit) {
	known := c.known(m)
	edit.Columns = slices.Clone(c.after)
	for i, name := range c.after {
		if j := c.was(i); j >= 0 {
			edit.Columns[i] = known[j]
			continue
		}
		for n := 1; n == 1 || table.Lists(slices.Concat(known, c.after), edit.Columns[i]) || strings.Contains(text, strings.ToLower(edit.Columns[i])); n++ {
			edit.Columns[i] = name + "_" + strconv.Itoa(n)
		}
	}
	for n := len(edit.Columns); n > 0 && edit.Columns[n-1] == c.after[n-1]; n-- {
		edit.Columns = edit.Columns[:n-1]
	}
	return edit
}

// follow makes the least edit under which the view means what it did. If there is none it returns why.
func (r reader) follow(ctx context.Context, ex *run.Execution, c columnChange) (broken, err error) {
	if ex.Txn.Catalog().Get(r.view.ID) == nil {
		return nil, nil
	}
	ways := []func(resolve.Mention) parser.TableEdit{
		func(resolve.Mention) parser.TableEdit { return parser.TableEdit{} },
		func(m resolve.Mention) parser.TableEdit { return c.aliases(m, strings.ToLower(r.view.View.SQL)) },
		func(m resolve.Mention) parser.TableEdit { // a RESTORE may have brought the names back that the text knows
			if !slices.Equal(c.known(m), c.before) {
				return parser.TableEdit{Columns: []string{}}
			}
			return parser.TableEdit{}
		},
		func(m resolve.Mention) parser.TableEdit {
			if slices.Equal(c.known(m), c.before) {
				return parser.TableEdit{Only: c.before}
			}
			return parser.TableEdit{Only: c.before, Columns: c.known(m)}
		},
	}
	const byName, hiding = 2, 3
	for way, change := range ways {
		if way == byName && !c.replaced || way == hiding && !c.onlyAdds() {
			continue
		}
		mentions, failure, err := r.edit(ctx, ex, func(m resolve.Mention) (edit parser.TableEdit) {
			if m.Of.ID == c.of && m.Name.AsOf == nil {
				edit = change(m)
			}
			return edit
		})
		if err != nil || failure == nil && (way >= byName || slices.EqualFunc(r.mentions, mentions, c.keepsMeaning)) {
			return nil, err
		}
		broken = cmp.Or(broken, failure)
	}
	return cmp.Or(broken, errors.New("it would read other columns")), setText(ex, r.view.ID, r.view.View.SQL)
}

func (c columnChange) onlyAdds() bool {
	return !slices.ContainsFunc(c.before, func(name string) bool { return !slices.Contains(c.after, name) })
}

// allReadersOf is readersOf with the views over those, which come later.
func allReadersOf(ctx context.Context, ex *run.Execution, o *catalog.Object) []reader {
	objects := []*catalog.Object{o}
	for i := 0; i < len(objects); i++ {
		for _, view := range ex.Txn.Catalog().Readers(objects[i].ID) {
			if !slices.Contains(objects, view) {
				objects = append(objects, view)
			}
		}
	}
	return readersOf(ctx, ex, objects...)
}

func columnNames(m *deltalog.Metadata) (names []string) {
	for _, f := range m.Schema.Fields {
		names = append(names, f.Name)
	}
	return names
}

// keepingViews runs an action on the table's columns, and has the views over it follow.
func (a *alteration) keepingViews(ctx context.Context, action ast.AlterAction, do func() error) error {
	o := a.ex.Txn.Catalog().Get(a.target.Table.ID)
	_, adds := action.(*ast.AddColumn)
	if o == nil || adds && !a.rules().BindsDependents() {
		return do()
	}
	readers, change := allReadersOf(ctx, a.ex, o), columnChange{of: o.ID, before: columnNames(a.m)}

	if adds {
		readers = withoutStars(ctx, a.ex, readers, o.ID)
	}
	if rename, ok := action.(*ast.RenameColumn); ok && len(rename.Column) == 1 {
		if i := a.m.Schema.Index(rename.Column[0].Name); i >= 0 {
			change.from, change.to = change.before[i], rename.To.Name
		}
	}
	if err := do(); err != nil {
		return err
	}
	change.after = columnNames(a.m)
	dropped, _ := action.(*ast.DropColumn)
	for _, r := range readers {
		switch broken, err := r.follow(ctx, a.ex, change); {
		case err != nil:
			return err
		case broken == nil:
		case dropped != nil && dropped.Cascade:
			a.ex.Notice("drop cascades to view %s", r.view.Name)
			if err := drop(ctx, a.ex, true, r.view); err != nil {
				return err
			}

		case !a.rules().BindsDependents():
			a.ex.Warn("view %s no longer works: %v", r.view.Name, broken)
		case dropped != nil:
			return r.refusal(sqlerr.DependentObjectsStillExist, "drop column "+dropped.Column.String(), broken).WithHint(cascadeHint)
		default:
			return r.refusal(sqlerr.FeatureNotSupported, "change the column", broken)
		}
	}
	return nil
}

// renameViewColumn runs RENAME COLUMN on a view.
func renameViewColumn(ctx context.Context, ex *run.Execution, o *catalog.Object, action *ast.RenameColumn) error {
	view, change := *o.View, columnChange{of: o.ID, to: action.To.Name}
	view.Columns = slices.Clone(view.Columns)
	for i, c := range view.Columns {
		if change.before = append(change.before, c.Name); strings.EqualFold(c.Name, action.Column.String()) {
			change.from, view.Columns[i].Name = c.Name, change.to
		}
	}
	if change.from == "" {
		return sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", action.Column.String())
	} else if table.Lists(change.before, change.to) {
		return sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", change.to, o.Name)
	}
	change.after = table.Renamed(change.before, change.from, change.to)
	readers := readersOf(ctx, ex, o)
	if err := cmp.Or(ex.ChangeCatalog(catalog.Alter{ID: o.ID, View: &view}), followInCatalog(ex, o.ID, change.from, change.to)); err != nil {
		return err
	}
	for _, r := range readers {
		if broken, err := r.follow(ctx, ex, change); err != nil {
			return err
		} else if broken != nil {
			return r.refusal(sqlerr.FeatureNotSupported, "change the column", broken)
		}
	}
	return nil
}

// Replacing runs what gives a table another definition as a whole. What the catalog knows of its columns goes by their names.
func Replacing(ctx context.Context, ex *run.Execution, tb *txn.Table, do func() error) error {
	o, old := ex.Txn.Catalog().Get(tb.ID), tb.Snapshot().Metadata()
	if o == nil || old == nil {
		return do()
	}
	var readers []reader
	if table.RulesOf(old).BindsDependents() {
		readers = readersOf(ctx, ex, o)
	}
	if err := do(); err != nil {
		return err
	}
	change := columnChange{of: o.ID, before: columnNames(old), after: columnNames(tb.Snapshot().Metadata()), replaced: true}
	for _, r := range readers {
		if broken, err := r.follow(ctx, ex, change); err != nil {
			return err
		} else if broken != nil {
			return r.refusal(sqlerr.DependentObjectsStillExist, "replace the columns of table "+o.Name, broken).WithHint("Drop the view first.")
		}
	}
	return reseat(ex, tb, change)
}
