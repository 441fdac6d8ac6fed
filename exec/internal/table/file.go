package table

import (
	"io"
	"time"

	"deltad/deltalog"
)

// NewFile returns the log's entry for a finished Parquet file, with a new name under a folder of the table.
func NewFile(s *deltalog.Snapshot, file io.ReaderAt, size int64, folder string, values deltalog.PartitionValues) (*deltalog.Add, error) {
	stats, err := deltalog.FileStats(file, size, s)
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, c := range PartitionColumns(s.Metadata()) {
		folders = append(folders, c.PhysicalName(s.ColumnMapping()))
	}
	return &deltalog.Add{
		Path: deltalog.EncodePath(folder + deltalog.NewDataFile(folders, values)), PartitionValues: values,
		Size: size, ModificationTime: time.Now().UnixMilli(), Stats: stats,
	}, nil
}
