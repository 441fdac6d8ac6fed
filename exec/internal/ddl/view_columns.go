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

// withoutAliases is for a table that may have got back the names that a text knows, as by a RESTORE.
func (c columnChange) withoutAliases(m resolve.Mention) (edit parser.TableEdit) {
	if !slices.Equal(c.known(m), c.before) {
		edit.Columns = []string{}
	}
	return edit
}

// hiding puts a subquery with just the old columns in the table's place.
func (c columnChange) hiding(m resolve.Mention) parser.TableEdit {
	edit := parser.TableEdit{Only: c.before}
	if known := c.known(m); !slices.Equal(known, c.before) {
		edit.Columns = known
	}
	return edit
}

// remedy is an edit of each mention of the changed relation.
type remedy struct {
	edit func(resolve.Mention) parser.TableEdit
	// byName tells that it is enough for the text to bind then, since what it reads cannot be compared by place.
	byName bool
}

// remedies returns those for a text, the least first.
func (c columnChange) remedies(text string) []remedy {
	all := []remedy{
		{edit: func(resolve.Mention) parser.TableEdit { return parser.TableEdit{} }},
		{edit: func(m resolve.Mention) parser.TableEdit { return c.aliases(m, strings.ToLower(text)) }},
	}
	if c.replaced {
		all = append(all, remedy{edit: c.withoutAliases, byName: true})
	}
	if c.onlyAdds() {
		all = append(all, remedy{edit: c.hiding, byName: true})
	}
	return all
}

// follow makes the least edit under which the view means what it did. If there is none it returns why.
func (r reader) follow(ctx context.Context, ex *run.Execution, c columnChange) (broken, err error) {
	if ex.Txn.Catalog().Get(r.view.ID) == nil {
		return nil, nil
	}
	for _, way := range c.remedies(r.view.View.SQL) {
		if err := r.edit(ex, func(m resolve.Mention) (edit parser.TableEdit) {
			if m.Of.ID == c.of && m.Name.AsOf == nil {
				edit = way.edit(m)
			}
			return edit
		}); err != nil {
			return nil, err
		}
		mentions, failure, err := r.rebind(ctx, ex)
		if err != nil || failure == nil && (way.byName || slices.EqualFunc(r.mentions, mentions, c.keepsMeaning)) {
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
		readers = slices.DeleteFunc(readers, func(r reader) bool { return r.view.View.Flow != nil && r.view.View.Flow.Streams }) // those take new columns in
		readers = withoutStars(ctx, a.ex, readers, o.ID)
	}
	if rename, ok := action.(*ast.RenameColumn); ok && len(rename.Column) == 1 {
		if i := a.m.Schema.Index(rename.Column[0].Name); i >= 0 {
			change.from, change.to = change.before[i], rename.To.Name
		}
	}
	if err := keepingRules(ctx, a.ex, o.ID, do); err != nil {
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
			a.ex.Notice("drop cascades to %s", r.name)
			if err := drop(ctx, a.ex, true, r.view); err != nil {
				return err
			}

		case !a.rules().BindsDependents():
			a.ex.Warn("%s no longer works: %v", r.name, broken)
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
	if err := checkUntriggered(o); err != nil {
		return err
	}
	var readers []reader
	if table.RulesOf(old).BindsDependents() {
		readers = readersOf(ctx, ex, o)
	}
	if err := keepingRules(ctx, ex, o.ID, do); err != nil {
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
