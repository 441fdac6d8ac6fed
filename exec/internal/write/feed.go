package write

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// record adds change files to an edit, if the table keeps a feed. An edit that removes nothing needs none, since
// readers take its files for inserts.
func (t *Target) record(ctx context.Context, edit *table.Edit, set *ChangeSet, touched []*deltalog.Add) error {
	if !t.Snapshot.Metadata().RecordsChanges() || len(edit.Removed) == 0 {
		return nil
	}
	old := func(places plan.Node) plan.Node {
		if places == nil {
			return nil
		}
		return atPlaces(ast.SemiJoin, t.ex.Scans.ReadFiles(t.Table, t.Snapshot, touched), set.Source.Scan, places)
	}
	var all plan.Node
	for change, rows := range map[string]plan.Node{
		deltalog.ChangeDelete: old(set.Deleted), deltalog.ChangePreimage: old(set.Updated),
		deltalog.ChangeInsert: set.Inserts, deltalog.ChangePostimage: set.Updates,
	} {
		if rows != nil {
			all = plan.UnionAll(all, labelled(rows, change))
		}
	}
	var err error
	edit.Changes, err = t.changeFiles(ctx, all)
	return err
}

func labelled(rows plan.Node, change string) plan.Node {
	return plan.Extend(rows, plan.Computed(deltalog.ChangeTypeColumn, plan.Constant(types.TextValue(change))))
}

func (t *Target) changeFiles(ctx context.Context, rows plan.Node) ([]deltalog.Action, error) {
	fields := append(slices.Clip(t.fields), table.ExtraField(deltalog.ChangeTypeColumn, types.Text))
	files, err := t.writeFiles(ctx, rows, fields, deltalog.ChangeDataFolder, defaultFileSize)
	actions := make([]deltalog.Action, len(files))
	for i, file := range files {
		actions[i] = file.AsChanges()
	}
	return actions, err
}

// CompleteFeed writes change files for the inserts of a transaction that has such files from other statements,
// since readers then look at nothing else in its commit.
func (t *Target) CompleteFeed(ctx context.Context) error {
	inserted := t.Table.SettleFeed()
	if len(inserted) == 0 {
		return nil
	}
	changes, err := t.changeFiles(ctx, labelled(t.ex.Scans.ReadFiles(t.Table, t.Snapshot, inserted).Scan, deltalog.ChangeInsert))
	if err != nil {
		return err
	}
	return t.Stage(txn.Change{Actions: changes})
}
