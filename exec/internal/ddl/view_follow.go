package ddl

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

// A view is stored as text. So it follows what it reads by an edit of that text: a table takes its old name as an alias, and
// the alias gives the columns their old names.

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

// edit changes the text of the view, and returns the error of binding it then.
func (r reader) edit(ctx context.Context, ex *run.Execution, change func(resolve.Mention) parser.TableEdit) (broken, err error) {
	now := ex.Txn.Catalog().Get(r.view.ID)
	if now == nil {
		return nil, nil
	}
	view, edits := *r.view.View, make([]parser.TableEdit, len(r.mentions))
	for i, m := range r.mentions {
		edits[i] = change(m)
		edits[i].Table = m.Name
	}
	if view.SQL, err = parser.RespellTables(view.SQL, resolve.DialectOf(&view), edits); err != nil {
		return nil, err
	}
	if view.SQL != now.View.SQL {
		if err := ex.Txn.ChangeCatalog(catalog.Alter{ID: now.ID, View: &view}); err != nil {
			return nil, err
		}
	}
	_, broken = ex.Mentions(ctx, ex.Txn.Catalog().Get(now.ID))
	return broken, ctx.Err()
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
		broken, err := r.edit(ctx, ex, func(m resolve.Mention) (edit parser.TableEdit) {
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
		} else if broken != nil {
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
}

// follow returns the error with which the view is left, if any.
func (r reader) follow(ctx context.Context, ex *run.Execution, c columnChange) (broken, err error) {
	if c.from != "" && !slices.ContainsFunc(parser.Names(r.view.View.SQL), func(name string) bool { return table.Lists([]string{c.from, c.to}, name) }) {
		// The view may not care.
		if _, broken := ex.Mentions(ctx, ex.Txn.Catalog().Get(r.view.ID)); broken == nil && !strings.Contains(strings.ToLower(r.view.View.SQL), "natural") {
			return nil, nil
		}
	}
	return r.edit(ctx, ex, func(m resolve.Mention) (edit parser.TableEdit) {
		if m.Of.ID != c.of || m.Name.AsOf != nil {
			return edit
		}
		known := slices.Clone(c.before)
		if m.Name.Alias != nil {
			copy(known, ast.Name(m.Name.Alias.Columns).Parts())
		}
		edit.Columns = slices.Clone(c.after)
		for i, was := range table.Renamed(c.after, c.to, c.from) {
			if j := slices.Index(c.before, was); j >= 0 {
				edit.Columns[i] = known[j]
			}
		}
		for n := len(edit.Columns); n > 0 && edit.Columns[n-1] == c.after[n-1]; n-- {
			edit.Columns = edit.Columns[:n-1]
		}
		return edit
	})
}

// keepingViews runs an action on the table's columns, and has the views over it follow.
func (a *alteration) keepingViews(ctx context.Context, action ast.AlterAction, do func() error) error {
	o := a.ex.Txn.Catalog().Get(a.target.Table.ID)
	if o == nil {
		return do()
	}
	names := func() (names []string) {
		for _, c := range a.target.Columns {
			names = append(names, c.Name)
		}
		return names
	}
	readers, change := readersOf(ctx, a.ex, o), columnChange{of: o.ID, before: names()}
	if rename, ok := action.(*ast.RenameColumn); ok && len(rename.Column) == 1 {
		if i := a.m.Schema.Index(rename.Column[0].Name); i >= 0 {
			change.from, change.to = change.before[i], rename.To.Name
		}
	}
	if err := do(); err != nil {
		return err
	}
	change.after = names()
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
		case !a.rules().BindsDependents(), dropped == nil && reflect.TypeOf(action) == reflect.TypeFor[*ast.AddColumn]():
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
