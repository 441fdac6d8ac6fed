package write

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// replace takes out the old rows of a change set, by deletion vectors or by rewriting their files, and adds the new ones.
func (t *Target) replace(ctx context.Context, set *ChangeSet) (r table.Edit, err error) {
	rows := set.New
	found := set.Source.Scan
	perFile, _ := plan.CountRows(set.Old, found.File)
	touched, err := t.ex.All(ctx, perFile)
	if err != nil {
		return r, err
	}
	if len(touched) > 0 && t.Earlier.Removed() {
		return r, t.Overlap()
	}
	moved, err := t.rebase(set, touched)
	if err != nil {
		return r, err
	}
	all, partly := make([]*deltalog.Add, len(set.Source.Files)), make([]*deltalog.Add, len(set.Source.Files))
	toMark := map[int64]*deltalog.Add{}
	for _, row := range touched {
		id, count := row[0].Int, row[1].Int
		add := set.Source.Files[id]
		r.Removed, all[id] = append(r.Removed, add), add
		switch live, known := add.LiveRecords(); {
		case moved[id]: // only the vector tells whether these rows are still there
			t.Table.KeepPlaces()
			toMark[id] = add
		case known && live == count:
		case known && (t.mayKeepMarks(add) || t.Table.IsAddressed()):
			toMark[id] = add
		default:
			partly[id] = add
			r.Copied += max(0, live-count)
		}
	}
	if len(r.Removed) > 0 {

		if err := t.Snapshot.CheckRemovable(); err != nil {
			return r, err
		}
	}
	if len(toMark) > 0 {
		if r.Marked, err = t.mark(ctx, set, toMark); err == nil && len(moved) > 0 {
			err = checkMarked(&r, set, touched)
		}
		if err != nil {
			return r, err
		}
	}
	if slices.ContainsFunc(partly, func(add *deltalog.Add) bool { return add != nil }) {
		copied := atPlaces(ast.AntiJoin, t.Copies(partly), found, set.Old)
		if rows != nil {
			rows = padded(rows, len(copied.Columns()))
		}
		rows = plan.UnionAll(copied, rows)
	}
	if rows != nil {
		if r.Added, err = t.Files(ctx, rows); err != nil {
			return r, err
		}
	}
	err = t.record(ctx, &r, set, all)
	return r, err
}

func (t *Target) mayKeepMarks(add *deltalog.Add) bool {
	return t.Snapshot.WritesDeletionVectors() && t.Table.LocalPath(add) == ""
}

// PurgeMarks rewrites the files that have deletion vectors only so that their rows kept their ctid within the transaction.
func (t *Target) PurgeMarks(ctx context.Context) (err error) {
	if !t.Table.IsAddressed() {
		return nil
	}
	edit := table.Edit{Removed: slices.DeleteFunc(t.Table.Marked(), t.mayKeepMarks)}
	if len(edit.Removed) == 0 {
		return nil
	}
	if edit.Added, err = t.Files(ctx, t.Copies(edit.Removed).Scan); err != nil {
		return err
	}
	return t.Stage(txn.Change{Actions: edit.Actions(true)})
}

// atPlaces returns the rows of a second read that are, or for an anti join are not, at places which a scan found.
func atPlaces(kind ast.JoinKind, again *scan.Source, found *plan.Scan, places plan.Node) plan.Node {
	cols := again.Scan.Columns()
	table.WithPlaces(again.Scan)
	return plan.Pick(&plan.Join{
		Kind: kind, Left: again.Scan, Right: places,
		On: plan.AllEqual([]*plan.Column{again.Scan.File, again.Scan.Row}, []*plan.Column{found.File, found.Row}),
	}, cols...)
}

// AllFiles returns every file, for a statement that removes them all.
func (t *Target) AllFiles() []*deltalog.Add {
	files := slices.Collect(t.Snapshot.Files())
	t.Table.NoteRead(&deltalog.ReadSet{Files: files})
	return files
}

// Everything is a ChangeSet.Overwritten that takes all files.
func (t *Target) Everything([]*deltalog.Add) ([]*deltalog.Add, error) { return t.AllFiles(), nil }

// Truncate stages the removal of every file.
func (t *Target) Truncate(ctx context.Context) error {
	_, err := t.Apply(ctx, ChangeSet{Overwritten: t.Everything}, func(edit table.Edit) txn.Change {
		return txn.Change{Operation: "TRUNCATE", Parameters: deltalog.TextMap{}, Metrics: txn.Metrics{"numRemovedFiles": int64(len(edit.Removed))}}
	})
	return err
}

// Coalesce rewrites the small files that a transaction's statements staged, so that many small inserts commit one.
func (t *Target) Coalesce(ctx context.Context) error {
	const small = 1 << 20
	files := slices.DeleteFunc(t.Table.StagedFiles(), func(add *deltalog.Add) bool { return add.Size >= small || !add.DataChange })
	partitions, err := table.Partitions(t.Snapshot, slices.Values(files))
	var edit table.Edit
	for _, p := range partitions {
		if len(p.Files) > 1 {
			edit.Removed = append(edit.Removed, p.Files...)
		}
	}
	if len(edit.Removed) == 0 {
		return err
	}
	if edit.Added, err = t.Files(ctx, t.Copies(edit.Removed).Scan); err != nil {
		return err
	}
	more := txn.Metrics{"numFiles": int64(len(edit.Added) - len(edit.Removed)), "numOutputBytes": table.Bytes(edit.Added) - table.Bytes(edit.Removed)}
	return t.Stage(txn.Change{Actions: edit.Actions(true), Metrics: more})
}
