package write

import (
	"cmp"
	"context"

	"deltad/deltalog"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// ChangeSet is the old and the new rows of one write. The files, the change feed, RETURNING and the keys all read it, so
// its plans must be over stored rows, unless it has only New rows and none of the others will look at them.
type ChangeSet struct {
	// Rows has every row that changes, with all that the statement has kept of it. The other plans are parts of it.
	Rows plan.Node

	// Old is the rows that go, each once, by the File and Row columns of Source. Deleted and Updated divide them.
	Source                *scan.Source
	Old, Deleted, Updated plan.Node
	// Overwritten, if set, returns files that go whole. It is told of those that come.
	Overwritten func(added []*deltalog.Add) ([]*deltalog.Add, error)

	// New is the rows that come, as Files takes them. Where there are Old rows, Inserts and Updates divide them.
	// Updates picks its columns from rows that also have their places.
	New, Inserts, Updates plan.Node
	// KeepsKeys tells that each new row has the keys of the one that it replaces.
	KeepsKeys bool
	// Overwrites tells that the Deleted rows make way for the new ones.
	Overwrites bool
	// Place, if set, says where in a load's input each of Rows was.
	Place *Place

	// Fired is the same changes as the table's triggers take them.
	Fired []trigger.Rows
	// Returning, if set, returns the plan of RETURNING over Rows.
	Returning func(rows plan.Node) plan.Node
}

// Apply makes a change set part of the transaction, and returns the rows of its RETURNING. describe gives the entry in
// the table's history; the actions of the edit are added to it.
func (t *Target) Apply(ctx context.Context, set ChangeSet, describe txn.Describe) (returned plan.Node, err error) {
	if set.Overwritten != nil && t.Earlier.Wrote() {
		return nil, t.Overlap()
	}
	if t.Triggers != nil || t.wasUsed() {
		if err := t.catchUp(ctx, t.Table.Load); err != nil {
			return nil, err
		}
	}
	// RETURNING comes before the change is staged, since it may fail, and its subqueries see the old rows.
	isLocal := t.Engine == t.ex.Local()
	if isLocal {
		if returned, err = t.returning(ctx, &set); err != nil {
			return nil, err
		}
	}
	var edit table.Edit
	if set.Old != nil {
		edit, err = t.replace(ctx, &set)
	} else if set.New != nil {
		edit.Added, err = t.Files(ctx, set.New)
	}
	if err == nil && set.Overwritten != nil {
		edit.Removed, err = set.Overwritten(edit.Added)
	}
	if err != nil {
		return nil, err
	}
	if !isLocal { // a cluster stores no rows here, so they are read back from its files
		set.New = t.written(edit.Added, set.New.Columns())
		set.Rows = set.New
		if returned, err = t.returning(ctx, &set); err != nil {
			return nil, err
		}
	}
	if err := t.referChanges(ctx, &set, edit); err != nil {
		return nil, err
	}
	for _, rows := range set.Fired {
		if t.Triggers.HasAfter(cmp.Or(rows.Event, ^ast.Events(0))) {
			t.Triggers.After(t.ex, rows)
		}
	}
	if len(edit.Added)+len(edit.Removed)+len(t.actions) > 0 {
		t.Earlier.NoteFiles(len(edit.Removed) > 0, len(t.actions) > 0)
	}
	change := describe(edit)
	change.Actions = append(change.Actions, edit.Actions(true)...)
	if err := t.Stage(change); err != nil || set.New == nil || set.KeepsKeys {
		return returned, err
	}
	return returned, t.checkKeys(ctx, &set)
}

func (t *Target) returning(ctx context.Context, set *ChangeSet) (plan.Node, error) {
	if set.Returning == nil {
		return nil, nil
	}
	stored, _, err := t.ex.StoreResult(ctx, set.Returning(set.Rows))
	return stored, err
}
