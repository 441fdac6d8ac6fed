package txn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/table"
)

// maxCaughtUp bounds the rows that may be deleted from a compaction's files while it runs.
const maxCaughtUp = 1 << 17

// errGivesWay ends a move whose files have changed in a way that it cannot follow.
var errGivesWay = errors.New("the files have changed")

// move is files that have the rows which others had in some snapshot.
type move struct {
	tb      *Table
	sources []moveSource
	added   []*deltalog.Add
	// gone has the places in added of the rows that have been deleted from the sources since.
	gone []index.Place
}

// moveSource is a file as it last was, and whether the table still had it then.
type moveSource struct {
	add  *deltalog.Add
	live bool
}

// CommitMove commits an edit that only moves rows of the loaded snapshot to other files, and ends the transaction. Writers
// wait only for the commit. Rows that they have deleted by then are found by their keys, and deleted from the new files
// too. Where that cannot be done, the move gives way, and reports false.
func (tb *Table) CommitMove(ctx context.Context, edit table.Edit, describe Describe) (bool, error) {
	m := &move{tb: tb, added: edit.Added}
	for _, add := range edit.Removed {
		m.sources = append(m.sources, moveSource{add, true})
	}
	err := m.commit(ctx, describe)
	if errors.Is(err, errGivesWay) || errors.Is(err, index.ErrDeclined) {
		return false, nil
	}
	return err == nil, err
}

func (m *move) commit(ctx context.Context, describe Describe) error {
	tb := m.tb
	if reader := tb.reader(tb.view); reader.IsWanted() && reader.Keys.Row != nil && reader.Fits(tb.view, 1) {
		if err := reader.Warm(ctx, m.added); err != nil && !errors.Is(err, index.ErrDeclined) {
			return err
		}
	}
	// All that can be is done before the turn.
	if err := tb.hold(ctx, lock.Intent); err != nil {
		return err
	}
	var uploads []upload
	for _, add := range m.added {
		uploads = append(uploads, tb.uploadOf(add.Path))
	}
	if err := uploadAll(ctx, uploads); err != nil {
		return err
	}
	clear(tb.local)
	if err := m.catchUp(ctx, cmp.Or(tb.Log().Known(), tb.root)); err != nil {
		return err
	}
	if err := tb.takeTurn(ctx); err != nil {
		return err
	}
	latest, err := tb.txn.m.resolvePrepared(ctx, tb)
	if err == nil {
		err = m.catchUp(ctx, latest)
	}
	if err != nil {
		return err
	}
	tb.base, tb.root, tb.view = latest, latest, latest
	edit, err := m.edit(ctx)
	if err != nil {
		return err
	}
	change := describe(edit)
	change.Actions = edit.Actions(false)
	if err := tb.Stage(change); err != nil {
		return err
	}
	return tb.txn.Commit(ctx)
}

// edit returns the move as it is by now.
func (m *move) edit(ctx context.Context) (edit table.Edit, _ error) {
	tb := m.tb
	var marks table.Edit
	if len(m.gone) > 0 {
		reader, vectors := tb.reader(tb.view), tb.view.NewVectorFile()
		if err := markRows(ctx, reader, m.gone, &marks, markWith(reader, vectors)); err != nil {
			return edit, err
		}
		if err := tb.PlaceVectors(ctx, vectors); err != nil {
			return edit, err
		}
	}
	edit.Added = slices.DeleteFunc(slices.Clone(m.added), func(add *deltalog.Add) bool { return slices.Contains(marks.Removed, add) })
	edit.Added = append(edit.Added, marks.Marked...)
	for _, source := range m.sources {
		if source.live {
			edit.Removed = append(edit.Removed, source.add)
		}
	}
	if len(edit.Removed) == 0 {
		return edit, errGivesWay
	}
	return edit, nil
}

// catchUp notes the rows that the sources have lost by a later snapshot.
func (m *move) catchUp(ctx context.Context, later *deltalog.Snapshot) error {
	if later.Fingerprint() != m.tb.root.Fingerprint() {
		return errGivesWay
	}
	reader := m.tb.reader(later)
	for i := range m.sources {
		source := &m.sources[i]
		now := later.File(source.add.Path)
		switch {
		case !source.live && now != nil:
			return errGivesWay
		case !source.live, now != nil && later.Holds(source.add.Remove(false)):
			continue
		case !reader.Keys.EditsRows(later, reader.Fields) || !reader.Fits(later, 1):
			return errGivesWay
		}
		lost, err := lostRows(ctx, reader, source.add, now)
		if err == nil {
			err = m.follow(ctx, reader, source.add, lost)
		}
		if err != nil {
			return err
		}
		source.add, source.live = cmp.Or(now, source.add), now != nil
	}
	return nil
}

// lostRows returns the rows that a file had and no longer has. Now is nil if it is gone.
func lostRows(ctx context.Context, reader index.Reader, was, now *deltalog.Add) (*roaring64.Bitmap, error) {
	before, err := reader.Deleted(ctx, was)
	if err != nil {
		return nil, err
	}
	if rows := reader.Rows(was); rows < 0 {
		return nil, errGivesWay
	} else if now == nil {
		return roaring64.Flip(before, 0, uint64(rows)), nil
	}
	after, err := reader.Deleted(ctx, now)
	if err != nil {
		return nil, err
	}
	if !roaring64.AndNot(before, after).IsEmpty() { // RESTORE has brought rows back
		return nil, errGivesWay
	}
	return roaring64.AndNot(after, before), nil
}

func (m *move) follow(ctx context.Context, reader index.Reader, source *deltalog.Add, lost *roaring64.Bitmap) error {
	if uint64(len(m.gone))+lost.GetCardinality() > maxCaughtUp {
		return errGivesWay
	}
	key := *reader.Keys.Row
	for _, row := range lost.ToArray() {
		cells, err := reader.Read(ctx, index.Place{File: source, Row: int(row)}, key.Columns) //nolint:gosec // below the file's rows
		if err != nil {
			return err
		}
		places, err := reader.FindIn(ctx, m.added, key, key.Of(cells), 1)
		if len(places) == 0 {
			return cmp.Or(err, errGivesWay)
		}
		m.gone = append(m.gone, places[0])
	}
	return nil
}
