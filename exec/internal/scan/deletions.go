package scan

import (
	"context"
	"os"

	"github.com/parquet-go/parquet-go"

	"deltad/internal/sql/plan"
)

// listDeletions writes the deletion vectors of a scan's files as the file that it leaves out.
func (f files) listDeletions(ctx context.Context, scan *plan.Scan, room plan.Room) error {
	type place struct {
		File int64 `parquet:"file"`
		Row  int64 `parquet:"row,delta"`
	}
	path, err := room.ScratchPath()
	if err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer out.Close()
	const rowGroup = 1 << 17
	w := parquet.NewGenericWriter[place](out, parquet.MaxRowsPerRowGroup(rowGroup))
	rows := make([]uint64, 4096)
	places := make([]place, len(rows))
	for _, file := range scan.Files {
		add := f.adds[file.ID]
		if add.DeletionVector == nil {
			continue
		}
		deleted, err := f.snapshot.DeletedRows(ctx, add)
		if err != nil {
			return err
		}
		it := deleted.ManyIterator()
		for n := it.NextMany(rows); n > 0; n = it.NextMany(rows) {
			for i, row := range rows[:n] {
				places[i] = place{File: file.ID, Row: int64(row)}
			}
			if _, err := w.Write(places[:n]); err != nil {
				return err
			}
		}
	}
	scan.Deleted = path
	return w.Close()
}
