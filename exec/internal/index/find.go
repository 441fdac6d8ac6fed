package index

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
)

// ErrDeclined means that a lookup would find too many rows or too wide ones, or that the log lacks the number of a file's
// rows or gives a wrong one. The engine can answer all the same.
var ErrDeclined = errors.New("the rows cannot be looked up in memory")

// Place is where a row is.
type Place struct {
	File *deltalog.Add
	Row  int
}

// Is reports whether two places are the same, under whatever deletion vectors.
func (p Place) Is(other Place) bool {
	return p.File != nil && other.File != nil && p.Row == other.Row && p.File.Path == other.File.Path
}

// Reader looks rows up in one snapshot.
type Reader struct {
	*Table
	Snapshot *deltalog.Snapshot
	Load     Loader
}

// Find returns the places of the rows that have a value, if there are no more than most.
func (r Reader) Find(ctx context.Context, key Key, value Value, most int) ([]Place, error) {
	if !r.IsWanted() {
		r.wanted.Store(true)
	}
	return r.find(ctx, r.list(r.Snapshot, func() deltalog.Predicate { return r.predicate(key, value) }), key, value, most)
}

// FindIn is Find in some files, which need not be in the snapshot.
func (r Reader) FindIn(ctx context.Context, adds []*deltalog.Add, key Key, value Value, most int) ([]Place, error) {
	return r.find(ctx, r.filesOf(adds), key, value, most)
}

func (r Reader) filesOf(adds []*deltalog.Add) []dataFile {
	files := make([]dataFile, len(adds))
	for i, add := range adds {
		files[i] = r.fileOf(add)
	}
	return files
}

func (r Reader) find(ctx context.Context, files []dataFile, key Key, value Value, most int) (places []Place, err error) {
	if value == "" {
		return nil, nil
	}
	hash, filtered := hashOf(value), slices.ContainsFunc(r.Keys.Unique, func(u Unique) bool { return u.Is(key) })
	var mayHave func(*deltalog.Add) bool
	for i := range files {
		if filtered && files[i].filter.lacks(hash) {
			continue
		}
		f := files[i]
		x := f.index(key)
		if x == nil && f.isSmall() && len(f.segments[0].get().lacks(key.Columns)) == 0 {
			x, err = r.buildIndex(ctx, f, key)
		} else if x == nil {
			if mayHave == nil {
				mayHave = r.Snapshot.Matcher(r.predicate(key, value))
			}
			if f.rows == 0 || !mayHave(f.add) {
				continue
			}
			x, err = r.loadIndex(ctx, f, key, files)
		}
		if err != nil {
			return nil, err
		}
		for _, e := range x.candidates(hash) {
			if e.check != uint32(hash) { //nolint:gosec // the low bits
				continue
			}
			if has, err := r.has(ctx, f, int(e.row), key, value); err != nil {
				return nil, err
			} else if has {
				places = append(places, Place{f.add, int(e.row)})
			}
			if len(places) > most {
				return nil, ErrDeclined
			}
		}
	}
	return places, nil
}

// has reports whether a row is live, and has a value and not just its hash.
func (r Reader) has(ctx context.Context, f dataFile, row int, key Key, value Value) (bool, error) {
	if deleted, err := r.deleted(ctx, f); err != nil || deleted.Contains(uint64(row)) { //nolint:gosec // not negative
		return false, err
	}
	s, err := r.segment(ctx, f, row/segmentRows, key.Columns)
	return err == nil && key.With(func(i int) Cell { return s[key.Columns[i]].cell(row % segmentRows) }) == value, err
}

// predicate lets statistics rule out files.
func (r Reader) predicate(key Key, value Value) deltalog.Predicate {
	same := &plan.And{}
	for i, cell := range key.cells(value) {
		c := r.Fields[key.Columns[i]].Column
		same.Terms = append(same.Terms, &plan.Compare{Op: plan.Equal, Left: plan.RefTo(c), Right: plan.Constant(cell.Value(&c.Type))})
	}
	return table.Predicate(&plan.Scan{Fields: r.Fields}, same, nil, nil)
}

// Read returns a row with the cells of some columns.
func (r Reader) Read(ctx context.Context, p Place, columns []int) (Row, error) {
	row := make(Row, len(r.Fields))
	if len(columns) == 0 {
		return row, nil
	}
	s, err := r.segment(ctx, r.fileOf(p.File), p.Row/segmentRows, columns)
	if err != nil {
		return nil, err
	}
	for _, column := range columns {
		row[column] = s[column].cell(p.Row % segmentRows)
	}
	return row, nil
}

var noRows = roaring64.New()

// Deleted returns the rows that a file's deletion vector has. The caller must not change them.
func (r Reader) Deleted(ctx context.Context, add *deltalog.Add) (*roaring64.Bitmap, error) {
	return r.deleted(ctx, r.fileOf(add))
}

func (r Reader) deleted(ctx context.Context, f dataFile) (*roaring64.Bitmap, error) {
	if f.add.DeletionVector == nil {
		return noRows, nil
	}
	if deleted := f.vector(f.add.DeletionVector); deleted != nil {
		return deleted, nil
	}
	deleted, err := r.Snapshot.DeletedRows(ctx, f.add)
	if err == nil {
		f.keepVector(r.cache, f.add.DeletionVector, deleted)
	}
	return deleted, err
}

// Rows returns the number of rows in a file, deleted or not.
func (t *Table) Rows(add *deltalog.Add) int { return t.fileOf(add).rows }
