package table

import (
	"deltad/deltalog"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// NewScan returns a scan of all columns, and of no files yet.
func NewScan(s *deltalog.Snapshot) *plan.Scan {
	mode := s.ColumnMapping()
	scan := &plan.Scan{ByID: mode == deltalog.MappingID}
	for _, c := range Columns(s.Metadata()) {
		id, _ := c.ColumnID()
		scan.Fields = append(scan.Fields, plan.ScanField{
			Column: &plan.Column{Name: c.Name, Type: c.SQL},
			Name:   c.PhysicalName(mode), ID: id, Stored: StoredType(c.Field, mode), Partition: c.Partition,
		})
	}
	return scan
}

// WithPlaces makes a scan also yield where each row is.
func WithPlaces(scan *plan.Scan) {
	scan.File = &plan.Column{Name: "file", Type: types.Of(types.BigInt)}
	scan.Row = &plan.Column{Name: "row", Type: types.Of(types.BigInt)}
}

// guessedRowSize is the bytes that a row is taken to have in a file without statistics.
const guessedRowSize = 32

// ScanFile describes one data file to a scan.
func ScanFile(scan *plan.Scan, id int, add *deltalog.Add, localPath string) (plan.ScanFile, error) {
	rows, known := add.NumRecords()
	if !known {
		rows = add.Size / guessedRowSize
	}
	file := plan.ScanFile{ID: int64(id), Path: localPath, Rows: rows}
	for _, f := range scan.Fields {
		if f.Partition {
			v, err := PartitionValue(add, f.Name, f.Stored)
			if err != nil {
				return file, err
			}
			file.Partition = append(file.Partition, v)
		}
	}
	return file, nil
}
