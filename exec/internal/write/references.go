package write

import (
	"cmp"
	"context"
	"iter"
	"reflect"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/foreign"
	"deltad/exec/internal/index"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// What follows tells package foreign of the values that a write gives to foreign keys, and of those that it takes from them.

// TriggersProperty records DISABLE TRIGGER ALL.
const TriggersProperty = "deltad.triggers"

// TriggersAreOff reports whether writes to a table neither check foreign keys nor run their actions.
func TriggersAreOff(m *deltalog.Metadata) bool {
	return m.Configuration[TriggersProperty] == "disabled"
}

func (t *Target) skipsReferences() bool {
	return TriggersAreOff(t.Snapshot.Metadata()) || t.ex.Settings.IsReplica() && t.ex.Names.Actor().Admin
}

// IsReferenced reports whether an enforced foreign key refers to the table.
func (t *Target) IsReferenced() bool { return len(t.ex.Txn.Catalog().Referrers(t.Table.ID)) > 0 }

// Referrers returns the foreign keys that do.
func (t *Target) Referrers(ctx context.Context) ([]foreign.Link, error) {
	return foreign.To(ctx, t.ex, t.Table.ID)
}

// referredColumns returns those of a parent that the table's keys refer to.
func (t *Target) referredColumns(parent catalog.ID) (columns []string) {
	keys, _ := table.Keys(t.Snapshot.Metadata()) // the table needs a parent only by keys that can be read
	for _, key := range keys {
		if key.Refers() && key.Parent == parent {
			columns = append(columns, key.RefColumns...)
		}
	}
	return columns
}

func (t *Target) link(key table.Key) foreign.Link { return foreign.Link{Key: key, Child: t.Table} }

func (t *Target) places(columns []string) []int {
	places := make([]int, len(columns))
	for i, name := range columns {
		places[i] = t.Snapshot.Schema().Index(name)
	}
	return places
}

func pick[T any](all []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}

func isNull(v types.Value) bool { return v.Null }

// keysOf returns what the edits that change some columns had there and have now. Either is nil if there is no such row.
func (t *Target) keysOf(edits []txn.RowEdit, columns []string) iter.Seq2[[]types.Value, []types.Value] {
	places := t.places(columns)
	return func(yield func(before, after []types.Value) bool) {
		for _, e := range edits {
			if e.Old != nil && e.New != nil && slices.Equal(pick(e.Old.Cells, places), pick(e.New, places)) {
				continue
			}
			var before, after []types.Value
			if e.Old != nil {
				before = pick(e.Old.Cells.Values(t.fields), places)
			}
			if e.New != nil {
				after = pick(e.New.Values(t.fields), places)
			}
			if !yield(before, after) {
				return
			}
		}
	}
}

func isWhole(key []types.Value) bool { return key != nil && !slices.ContainsFunc(key, isNull) }

// referEdits is for the rows of an Edit.
func (t *Target) referEdits(ctx context.Context, edits []txn.RowEdit) error {
	if t.skipsReferences() {
		return nil
	}
	for _, key := range t.references {
		var released, given [][]types.Value
		for before, after := range t.keysOf(edits, key.Columns) {
			if isWhole(before) {
				released = append(released, before)
			}
			if isWhole(after) {
				given = append(given, after)
			} else if key.MatchFull && slices.ContainsFunc(after, func(v types.Value) bool { return !v.Null }) {
				return t.link(key).Mixed(t.ex)
			}
		}
		if released != nil {
			if err := t.link(key).Released(ctx, t.ex, released); err != nil {
				return err
			}
		}
		if given != nil {
			t.link(key).Given(t.ex, foreign.Listed(given))
		}
	}
	if !slices.ContainsFunc(edits, t.freesKey) {
		return nil
	}
	links, err := t.Referrers(ctx)
	for _, link := range links {
		var deleted, updated [][]types.Value
		for before, after := range t.keysOf(edits, link.RefColumns) {
			if isWhole(before) && after == nil {
				deleted = append(deleted, before)
			} else if isWhole(before) {
				updated = append(updated, slices.Concat(before, after))
			}
		}
		if deleted != nil {
			link.Taken(t.ex, foreign.Listed(deleted), false)
		}
		if updated != nil {
			link.Taken(t.ex, foreign.Listed(updated), true)
		}
	}
	return err
}

func (t *Target) freesKey(e txn.RowEdit) bool {
	return e.Old != nil && slices.ContainsFunc(t.indexed.Unique, func(key index.Unique) bool { return key.Of(e.Old.Cells) != key.Of(e.New) })
}

// referChanges is for a change set, which has become an edit that is not staged yet.
func (t *Target) referChanges(ctx context.Context, set *ChangeSet, edit table.Edit) error {
	if t.skipsReferences() {
		return nil
	}
	for _, key := range t.references {
		if err := t.give(ctx, set, edit, t.link(key)); err != nil {
			return err
		}
	}
	if len(edit.Removed) == 0 || set.KeepsKeys && set.Deleted == nil {
		return nil
	}
	links, err := t.Referrers(ctx)
	for i := 0; err == nil && i < len(links); i++ {
		err = t.take(ctx, set, edit, links[i])
	}
	return err
}

func (t *Target) give(ctx context.Context, set *ChangeSet, edit table.Edit, link foreign.Link) error {
	if set.KeepsKeys {
		return nil
	}
	places, inserts := t.places(link.Columns), set.Inserts
	if set.Old == nil {
		inserts = set.New
	}
	var rows plan.Node
	if inserts != nil {
		rows = plan.Pick(inserts, pick(inserts.Columns(), places)...)
	}
	if changed, _, after := t.updatesOf(set, edit, places); changed != nil {
		rows = plan.UnionAll(rows, plan.Pick(changed, after...))
	}
	if rows == nil {
		return nil
	}
	if link.MatchFull {
		if err := link.CheckFull(ctx, t.ex, rows, rows.Columns()); err != nil {
			return err
		}
	}
	return t.gather(ctx, rows, rows.Columns(), nil, func(keys foreign.Keys) { link.Given(t.ex, keys) })
}

func (t *Target) take(ctx context.Context, set *ChangeSet, edit table.Edit, link foreign.Link) error {
	if set.Old == nil {
		link.Replaced(t.ex, foreign.Keys{})
		return nil
	}
	places := t.places(link.RefColumns)
	if set.Deleted != nil {
		old := t.removedRows(set, edit)
		key := pick(old.Columns(), places)
		if err := t.gather(ctx, atPlaces(ast.SemiJoin, old, set.Source.Scan, set.Deleted), key, nil, func(keys foreign.Keys) {
			if set.Overwrites {
				link.Replaced(t.ex, keys)
			} else {
				link.Taken(t.ex, keys, false)
			}
		}); err != nil {
			return err
		}
	}
	changed, before, after := t.updatesOf(set, edit, places)
	if changed == nil {
		return nil
	}
	return t.gather(ctx, changed, before, after, func(keys foreign.Keys) { link.Taken(t.ex, keys, true) })
}

// gather tells of the keys without NULL that some rows have, if there are any. More columns may follow the key's.
func (t *Target) gather(ctx context.Context, rows plan.Node, key, more []*plan.Column, tell func(foreign.Keys)) error {
	_, whole := foreign.Nulls(key)
	keys, found, err := foreign.Gather(ctx, t.ex, plan.Pick(&plan.Filter{Input: rows, Condition: whole}, slices.Concat(key, more)...))
	if found && err == nil {
		tell(keys)
	}
	return err
}

// removedRows reads the files that an edit has taken rows from, under the IDs that the change set knows them by.
func (t *Target) removedRows(set *ChangeSet, edit table.Edit) *scan.Source {
	removed := make(map[*deltalog.Add]*deltalog.Add, len(edit.Removed))
	for _, add := range edit.Removed {
		removed[add] = add
	}
	files := make([]*deltalog.Add, len(set.Source.Files))
	for i, add := range set.Source.Files {
		files[i] = removed[add]
	}
	return t.ex.Scans.ReadColumns(t.Table, t.Snapshot, files)
}

// updatesOf returns the updated rows in which some columns change, with those as they were and as they are, or nil.
func (t *Target) updatesOf(set *ChangeSet, edit table.Edit, places []int) (_ plan.Node, before, after []*plan.Column) {
	if set.Updates == nil || set.KeepsKeys || len(edit.Removed) == 0 {
		return nil, nil, nil
	}
	old, found := t.removedRows(set, edit), set.Source.Scan
	table.WithPlaces(old.Scan)
	before, after = pick(old.Columns(), places), pick(set.Updates.Columns(), places)
	differs := &plan.Or{}
	for i := range places {
		differs.Terms = append(differs.Terms, &plan.Compare{Op: plan.Distinct, Left: plan.RefTo(before[i]), Right: plan.RefTo(after[i])})
	}
	return &plan.Filter{Condition: differs, Input: &plan.Join{
		Kind: ast.InnerJoin, Left: old.Scan, Right: plan.Inputs(set.Updates)[0],
		On: plan.AllEqual([]*plan.Column{old.Scan.File, old.Scan.Row}, []*plan.Column{found.File, found.Row}),
	}}, before, after
}

// CheckReplaced is for a statement that has staged other files or another definition without going through Apply.
func (t *Target) CheckReplaced(ctx context.Context) error {
	if err := cmp.Or(t.load(), t.checkTypes()); err != nil {
		return err
	}
	for _, key := range t.references {
		if err := t.link(key).Validate(ctx, t.ex, !key.NotValid); err != nil {
			return err
		}
	}
	links, err := t.Referrers(ctx)
	for _, link := range links {
		t.ex.Last(func(ctx context.Context, ex *run.Execution) error { return link.Check(ctx, ex, foreign.Keys{}, true) })
	}
	return err
}

// checkTypes refuses a definition that has an older form of an enum or a domain.
func (t *Target) checkTypes() error {
	state := t.ex.Txn.Catalog()
	for _, c := range t.Columns {
		for _, id := range c.DefinedTypes() {
			o := state.Get(id)
			if o == nil || o.Type == nil {
				continue // the column's copy is all that is left of it
			}
			now, domain, err := resolve.TypeOf(state, o)
			if err != nil {
				return err
			}
			if domain != nil && !reflect.DeepEqual(domain, c.Domain()) || domain == nil && !c.SQL.Holds(func(t types.Type) bool { return reflect.DeepEqual(t.Defined, now.Defined) }) {
				return sqlerr.Unsupported("going back to a version of column %s from before type %s was altered", c.Name, o.Name)
			}
		}
	}
	return nil
}
