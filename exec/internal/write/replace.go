package write

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// Gone is the rows that a statement takes out of a table.
type Gone struct {
	// Source is the scan that found them.
	Source *run.Source
	// Places is a stored plan with the scan's File and Row columns. No place is in it twice.
	Places plan.Node
	Feed
}

// Replaced is an edit that rewrote files.
type Replaced struct {
	Edit
	// Copied is the number of rows that were only carried over.
	Copied int64
}

// Replace takes out the rows that are gone, by deletion vectors or by rewriting their files, and adds the given rows, which may be nil.
func (t *Target) Replace(ctx context.Context, gone Gone, rows plan.Node) (r Replaced, err error) {
	scan := gone.Source.Scan
	perFile, _ := plan.CountRows(gone.Places, scan.File)
	touched, err := t.st.All(ctx, perFile)
	if err != nil {
		return r, err
	}
	all, partly := make([]*deltalog.Add, len(gone.Source.Files)), make([]*deltalog.Add, len(gone.Source.Files))
	toMark := map[int64]*deltalog.Add{}
	for _, row := range touched {
		id, count := row[0].Int, row[1].Int
		add := gone.Source.Files[id]
		r.Removed, all[id] = append(r.Removed, add), add
		switch live, known := add.LiveRecords(); {
		case known && live == count:
		case known && t.Snapshot.WritesDeletionVectors() && t.Table.LocalPath(add) == "":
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
		if r.Marked, err = t.mark(ctx, gone, toMark); err != nil {
			return r, err
		}
	}
	if slices.ContainsFunc(partly, func(add *deltalog.Add) bool { return add != nil }) {
		copied := atPlaces(ast.AntiJoin, t.Copies(partly), scan, gone.Places)
		if rows != nil {
			rows = padded(rows, len(copied.Columns()))
		}
		rows = run.UnionAll(copied, rows)
	}
	if rows != nil {
		if r.Added, err = t.Files(ctx, rows); err != nil {
			return r, err
		}
	}
	err = t.record(ctx, &r.Edit, gone, all)
	return r, err
}

// atPlaces returns the rows of a second read that are, or for an anti join are not, at places which a scan found.
func atPlaces(kind ast.JoinKind, again *run.Source, found *plan.Scan, places plan.Node) plan.Node {
	cols := again.Scan.Columns()
	table.WithPlaces(again.Scan)
	return run.Pick(&plan.Join{
		Kind: kind, Left: again.Scan, Right: places,
		On: run.AllEqual([]*plan.Column{again.Scan.File, again.Scan.Row}, []*plan.Column{found.File, found.Row}),
	}, cols...)
}

// Find stores the places of the rows of a scan that a plan over it yields.
func (t *Target) Find(ctx context.Context, source *run.Source, rows plan.Node) (Gone, int64, error) {
	places, n, err := t.st.Store(ctx, run.Pick(rows, source.Scan.File, source.Scan.Row))
	return Gone{Source: source, Places: places, Feed: Feed{Deleted: places}}, n, err
}

// AllFiles returns every file, for a statement that removes them all.
func (t *Target) AllFiles() []*deltalog.Add {
	files := slices.Collect(t.Snapshot.Files())
	t.Table.NoteRead(&deltalog.ReadSet{Files: files})
	return files
}

// Truncate stages the removal of every file.
func (t *Target) Truncate() error {
	edit := Edit{Removed: t.AllFiles()}
	return t.Stage(txn.Change{
		Operation: "TRUNCATE", Parameters: deltalog.TextMap{}, Actions: edit.Actions(true),
		Metrics: txn.Metrics{"numRemovedFiles": int64(len(edit.Removed))},
	})
}

// Coalesce rewrites the small files that a transaction's statements staged, so that many small inserts commit one.
func (t *Target) Coalesce(ctx context.Context) error {
	const small = 1 << 20
	files := slices.DeleteFunc(t.Table.StagedFiles(), func(add *deltalog.Add) bool { return add.Size >= small || !add.DataChange })
	partitions, err := table.Partitions(t.Snapshot, slices.Values(files))
	var edit Edit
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
