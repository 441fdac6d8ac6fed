package table

import (
	"io"
	"io/fs"

	"deltad/deltalog"
)

// NewFile returns the log's entry for a finished Parquet file, with a new name under a folder of the table.
// It has the file's own time, by which the file cache knows the copy that a commit leaves there.
func NewFile(s *deltalog.Snapshot, file io.ReaderAt, info fs.FileInfo, folder string, values deltalog.PartitionValues) (*deltalog.Add, error) {
	stats, err := deltalog.FileStats(file, info.Size(), s)
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, c := range PartitionColumns(s.Metadata()) {
		folders = append(folders, c.PhysicalName(s.ColumnMapping()))
	}
	return &deltalog.Add{
		Path: deltalog.EncodePath(folder + deltalog.NewDataFile(folders, values)), PartitionValues: values,
		Size: info.Size(), ModificationTime: info.ModTime().UnixMilli(), Stats: stats,
	}, nil
}
