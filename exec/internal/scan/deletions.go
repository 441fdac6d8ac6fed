package scan

import (
	"context"
	"os"

	"github.com/parquet-go/parquet-go"
)

// listDeletions writes the deletion vectors of a source as the file that its scan leaves out.
func (s *Set) listDeletions(ctx context.Context, source *Source) error {
	type place struct {
		File int64 `parquet:"file"`
		Row  int64 `parquet:"row,delta"`
	}
	path, err := s.host.ScratchPath()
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
	for id, add := range source.Files {
		if add == nil || add.DeletionVector == nil {
			continue
		}
		deleted, err := source.Snapshot.DeletedRows(ctx, add)
		if err != nil {
			return err
		}
		it := deleted.ManyIterator()
		for n := it.NextMany(rows); n > 0; n = it.NextMany(rows) {
			for i, row := range rows[:n] {
				places[i] = place{File: int64(id), Row: int64(row)}
			}
			if _, err := w.Write(places[:n]); err != nil {
				return err
			}
		}
	}
	source.Scan.Deleted = path
	return w.Close()
}
