package ddl

import (
	"context"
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
// the alias gives the columns their old names. Stars are spelled out, or else a subquery hides the new columns from them.

// reader is a view that can be bound, and where its text names relations.
type reader struct {
	view     *catalog.Object
	mentions []resolve.Mention
	// name has its kind too.
	name string
}

// readersOf returns the views over some objects, but for those that are broken already.
func readersOf(ctx context.Context, ex *run.Execution, objects ...*catalog.Object) (readers []reader) {
	for _, o := range objects {
		for _, view := range ex.Txn.Catalog().Readers(o.ID) {
			if slices.ContainsFunc(readers, func(r reader) bool { return r.view == view }) {
				continue
			}
			if mentions, err := ex.Mentions(ctx, view); err == nil {
				readers = append(readers, reader{view, mentions, called(ex, view)})
			}
		}
	}
	return readers
}

// edit changes the tables in the view's text.
func (r reader) edit(ex *run.Execution, change func(resolve.Mention) parser.TableEdit) error {
	edits := make([]parser.TableEdit, len(r.mentions))
	for i, m := range r.mentions {
		edits[i] = change(m)
		edits[i].Table = m.Name
	}
	text, err := parser.RespellTables(r.view.View.SQL, resolve.DialectOf(r.view.View), edits)
	if err != nil {
		return err
	}
	return setText(ex, r.view.ID, text)
}

// rebind returns the mentions of the view as it now is, or the error of binding it.
func (r reader) rebind(ctx context.Context, ex *run.Execution) (_ []resolve.Mention, broken, err error) {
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
				readers[i] = reader{view, mentions, r.name}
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
	rename := func() error { return keepingRules(ctx, ex, o.ID, func() error { return ex.ChangeCatalog(change) }) }
	if err := followedByRoutines(ctx, ex, o, rename); err != nil {
		return err
	}
	for _, r := range readers {
		err := r.edit(ex, func(m resolve.Mention) (edit parser.TableEdit) {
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
		if _, broken, err := r.rebind(ctx, ex); err != nil {
			return err
		} else if broken != nil {
			return r.refusal(sqlerr.FeatureNotSupported, "rename "+o.Name, broken)
		}
	}
	return nil
}

func (r reader) refusal(code sqlerr.Code, what string, broken error) *sqlerr.Error {
	return sqlerr.New(code, "cannot %s because %s depends on it", what, r.name).WithDetail("The view would fail: %v", broken)
}
