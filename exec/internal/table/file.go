package table

import (
	"io"
	"io/fs"

	"deltad/deltalog"
	"deltad/objectstore"
)

// NewFile returns the log's entry for a finished Parquet file, with a new name under a folder of the table.
// It has the file's own time, by which the file cache knows the copy that a commit leaves there.
func NewFile(s *deltalog.Snapshot, file io.ReaderAt, info fs.FileInfo, folder string, values deltalog.PartitionValues) (*deltalog.Add, error) {
	stats, err := deltalog.FileStats(file, info.Size(), s)
	if err != nil {
		return nil, err
	}
	checksum, err := objectstore.Checksum(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return nil, err
	}
	add := &deltalog.Add{
		Path: deltalog.EncodePath(folder + s.NewDataFile(values)), PartitionValues: values,
		Size: info.Size(), ModificationTime: info.ModTime().UnixMilli(), Stats: stats,
	}
	add.SetChecksum(checksum)
	return add, nil
}

// Bytes returns the size of some files.
func Bytes(files []*deltalog.Add) (total int64) {
	for _, add := range files {
		total += add.Size
	}
	return total
}

// RowCount returns the number of rows in some files, and whether the log tells it for all of them.
func RowCount(files []*deltalog.Add) (total int64, known bool) {
	for _, add := range files {
		n, ok := add.LiveRecords()
		if !ok {
			return 0, false
		}
		total += n
	}
	return total, true
}

// OutputMetrics returns the metrics of an operation that writes files.
func OutputMetrics(added []*deltalog.Add) map[string]int64 {
	rows, _ := RowCount(added)
	return map[string]int64{"numFiles": int64(len(added)), "numOutputRows": rows, "numOutputBytes": Bytes(added)}
}
