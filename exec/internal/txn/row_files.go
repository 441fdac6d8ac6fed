package txn

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// validate returns the places that the old rows of a net batch have in a snapshot. It fails unless those are as they were
// read, and no other row has the key of a new one. Locks see to that as a rule, but they bind neither other engines nor a
// server that has taken over the lease. So it is this check, and the log's put-if-absent, that make a commit safe.
func (tb *Table) validate(ctx context.Context, s *deltalog.Snapshot, batch *rowBatch) (places []index.Place, err error) {
	defer func() {
		if errors.Is(err, index.ErrDeclined) {
			err = conflict("another writer has changed table %s", tb.Name)
		}
	}()
	reader := tb.reader(s)
	if places, err = tb.locate(ctx, reader, batch); err != nil {
		return nil, err
	}
	for _, row := range batch.locked {
		if _, err := tb.placeOf(ctx, reader, row); err != nil {
			return nil, err
		}
	}
	for _, key := range reader.Keys.Unique {
		if !key.Generated {
			if err := tb.checkFree(ctx, reader, key, batch.edits); err != nil {
				return nil, err
			}
		}
	}
	return places, nil
}

// checkFree fails if the files have a value that edits give to a row, other than in a row which they take it from.
func (tb *Table) checkFree(ctx context.Context, reader index.Reader, key index.Unique, edits []RowEdit) error {
	var freed map[index.Value]bool
	for _, e := range edits {
		if e.Old != nil {
			if freed == nil {
				freed = make(map[index.Value]bool, len(edits))
			}
			freed[key.Of(e.Old.Cells)] = true
		}
	}
	for _, e := range edits {
		value := key.Of(e.New)
		if value == "" || freed[value] {
			continue
		}
		if places, err := reader.Find(ctx, key.Key, value, 1); err != nil {
			return err
		} else if len(places) > 0 {
			return conflict("another writer has added a row with the same %s to table %s", key.Constraint.Name, tb.Name)
		}
	}
	return nil
}

func (tb *Table) locate(ctx context.Context, reader index.Reader, batch *rowBatch) (places []index.Place, _ error) {
	for _, e := range batch.edits {
		if e.Old != nil {
			place, err := tb.placeOf(ctx, reader, e.Old)
			if err != nil {
				return nil, err
			}
			places = append(places, place)
		}
	}
	return places, nil
}

// placeOf finds a row again, which a compaction may have moved.
func (tb *Table) placeOf(ctx context.Context, reader index.Reader, row *Row) (index.Place, error) {
	key := *reader.Keys.Row
	places, err := reader.Find(ctx, key, key.Of(row.Cells), 1)
	if err != nil {
		return index.Place{}, err
	}
	if len(places) == 1 {
		cells := row.Cells
		if !places[0].Is(row.place) {
			cells, err = reader.Read(ctx, places[0], reader.All)
		}
		if err != nil || slices.Equal(cells, row.Cells) {
			return places[0], err
		}
	}
	return index.Place{}, conflict("another writer has changed a row of table %s that this transaction had locked", tb.Name)
}

// rowFiles is a batch as files. The data files and change files are in scratch.
type rowFiles struct {
	changes []Change
	// vectors is nil if no file gets a deletion vector.
	vectors *deltalog.VectorFile
	// read is nil if the batch rests on no row.
	read *deltalog.ReadSet
}

// encode makes the files of a net batch, whose old rows are at some places of a snapshot.
func (tb *Table) encode(ctx context.Context, s *deltalog.Snapshot, batch *rowBatch, places []index.Place) (files rowFiles, err error) {
	if len(batch.statements) == 0 {
		return files, nil
	}
	reader, vectors := tb.reader(s), s.NewVectorFile()
	var edit table.Edit
	if err := markRows(ctx, reader, places, &edit, markWith(reader, vectors)); err != nil {
		return files, err
	}
	if len(edit.Marked) > 0 {
		files.vectors = vectors
	}
	if edit.Added, err = tb.writeNew(reader, batch, tb.txn.ScratchPath, reader.Remember); err != nil {
		return files, err
	}
	if len(places) > 0 && s.Metadata().RecordsChanges() {
		if edit.Changes, err = tb.writeFeed(reader, batch); err != nil {
			return files, err
		}
	}
	if len(places) > 0 || slices.ContainsFunc(reader.Keys.Unique, func(u index.Unique) bool { return !u.Generated }) {
		files.read = &deltalog.ReadSet{Files: edit.Removed, Serializable: true}
	}
	for i, describe := range batch.statements {
		var own table.Edit
		if i == 0 { // the counts add up
			own = edit
		}
		c := describe(own)
		if len(batch.statements) > 1 {
			delete(c.Parameters, "predicate") // the history has room for only one
		}
		c.Actions = own.Actions(true)
		files.changes = append(files.changes, c)
	}
	return files, nil
}

// marking returns a file with a deletion vector that has some rows.
type marking func(*deltalog.Add, *roaring64.Bitmap) (*deltalog.Add, error)

func markWith(reader index.Reader, vectors *deltalog.VectorFile) marking {
	return func(add *deltalog.Add, deleted *roaring64.Bitmap) (*deltalog.Add, error) {
		marked, err := vectors.Replace(add, deleted)
		if err == nil {
			reader.RememberDeleted(marked, deleted)
		}
		return marked, err
	}
}

// markRows takes rows out of their files. A file that has none left just goes.
func markRows(ctx context.Context, reader index.Reader, places []index.Place, edit *table.Edit, mark marking) error {
	byPath := map[string]*roaring64.Bitmap{}
	for _, place := range places {
		if byPath[place.File.Path] == nil {
			before, err := reader.Deleted(ctx, place.File)
			if err != nil {
				return err
			}
			byPath[place.File.Path], edit.Removed = before.Clone(), append(edit.Removed, place.File)
		}
		byPath[place.File.Path].AddInt(place.Row)
	}
	for _, add := range edit.Removed {
		if deleted := byPath[add.Path]; deleted.GetCardinality() < uint64(reader.Rows(add)) { //nolint:gosec // not negative
			marked, err := mark(add, deleted)
			if err != nil {
				return err
			}
			edit.Marked = append(edit.Marked, marked)
		}
	}
	return nil
}

// writeNew writes the new rows of a batch, and tells remember, if set, of each file's.
func (tb *Table) writeNew(
	reader index.Reader, batch *rowBatch, scratchPath func() (string, error), remember func(*deltalog.Add, []index.Row),
) (added []*deltalog.Add, _ error) {
	rows, stored := make([]index.Row, 0, len(batch.edits)), make([]table.StoredRow, 0, len(batch.edits))
	for _, e := range batch.edits {
		if e.New != nil {
			rows, stored = append(rows, e.New), append(stored, e.NewStored)
		}
	}
	for _, p := range table.Split(stored) {
		add, err := tb.writeFile(reader.Snapshot, p, reader.Fields, "", scratchPath)
		if err != nil {
			return nil, err
		}
		if added = append(added, add); remember != nil {
			members := make([]index.Row, len(p.Members))
			for i, member := range p.Members {
				members[i] = rows[member]
			}
			remember(add, members)
		}
	}
	return added, nil
}

func (tb *Table) writeFeed(reader index.Reader, batch *rowBatch) (actions []deltalog.Action, _ error) {
	var rows []table.StoredRow
	for _, e := range batch.edits {
		switch {
		case e.Old == nil:
			rows = append(rows, e.NewStored.With(deltalog.ChangeInsert))
		case e.New == nil:
			rows = append(rows, e.OldStored.With(deltalog.ChangeDelete))
		default:
			rows = append(rows, e.OldStored.With(deltalog.ChangePreimage), e.NewStored.With(deltalog.ChangePostimage))
		}
	}
	fields := append(slices.Clip(reader.Fields), table.ExtraField(deltalog.ChangeTypeColumn, types.Text))
	for _, p := range table.Split(rows) {
		add, err := tb.writeFile(reader.Snapshot, p, fields, deltalog.ChangeDataFolder, tb.txn.ScratchPath)
		if err != nil {
			return nil, err
		}
		actions = append(actions, add.AsChanges())
	}
	return actions, nil
}

func (tb *Table) writeFile(
	s *deltalog.Snapshot, p *table.BufferedPartition, fields []plan.ScanField, folder string, scratchPath func() (string, error),
) (*deltalog.Add, error) {
	data, err := p.Encode(fields)
	if err != nil {
		return nil, err
	}
	path, err := writeScratch(scratchPath, data)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	add, err := table.NewFile(s, bytes.NewReader(data), info, folder, p.Values)
	if err == nil {
		tb.Keep(add, path)
	}
	return add, err
}

func writeScratch(scratchPath func() (string, error), data []byte) (string, error) {
	path, err := scratchPath()
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, data, 0o666) //nolint:gosec // it becomes a file of a table, which other engines read
}
