package scan

import (
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/plan"
)

// Source is one read of a table.
type Source struct {
	Table    *txn.Table
	Snapshot *deltalog.Snapshot
	// Scan is the execution's own. It has the columns of the scan in the bound plan that it stands for, if any.
	Scan *plan.Scan
	// Files are those to read, once a plan with the scan has been printed. A file's ID is its position here.
	Files []*deltalog.Add
	// Guards is set when a change to the table rests on this read, so that others' changes to it are a conflict.
	Guards bool
	// Exclusive makes even rows that others only append a conflict, as a check of keys needs.
	Exclusive bool
	// Past is set for a version that was asked for by number or time.
	Past bool

	// View is the table with the transaction's edits, which Snapshot has only once the files are chosen. It is nil for a
	// read of given files or of a past version.
	View *txn.View

	chosen, opened bool
	// byFiles is set if its rows are not to be looked up.
	byFiles   bool
	addresses *plan.Const
	// copied is set when the rows are read only to be written again.
	copied bool
	// fetched is the columns that the scan's local files are sure to have.
	fetched columnSet
}

// Columns returns the table's columns, without the places of rows.
func (src *Source) Columns() []*plan.Column { return src.Scan.FieldColumns() }

// IsPartial reports whether the source reads given files, and not a version of its table.
func (src *Source) IsPartial() bool { return src.copied }

// Track makes the scan also yield the ids and commit versions of rows, if the table keeps them. It returns the column
// of the ids, or nil.
func (src *Source) Track() *plan.Column {
	if src.Scan.Tracking == nil {
		src.Scan.Tracking = table.NewTracking(src.Snapshot)
	}
	if src.Scan.Tracking == nil {
		return nil
	}
	return src.Scan.Tracking.ID.Column
}
