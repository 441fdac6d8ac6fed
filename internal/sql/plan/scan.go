package plan

import (
	"context"
	"slices"

	"deltad/internal/parquetfile"
	"deltad/internal/sql/types"
)

// Scan reads the Parquet files of a table. The binder leaves Files empty; they are chosen once the filters are known.
type Scan struct {
	Fields []ScanField
	// Unopened marks the scan of a bound plan. An execution reads through a copy of its own, which has the files.
	Unopened bool
	// File and Row, when set, are BIGINT columns with the row's place: the ID of its file and its number there.
	File, Row *Column
	// Location, when set, is a TEXT column with the Location of the row's file.
	Location *Column
	// Tracking, when set, adds each row's stable id and commit version.
	Tracking *Tracking
	// ByID matches top-level columns by Parquet field id instead of by name.
	ByID  bool
	Files []ScanFile
	// Deleted is the path of a Parquet file with the rows to leave out, in columns "file" and "row", or empty.
	Deleted  string
	Variants VariantForm
	// Stream is set if the Files are too large to be here all at once. They then lack their paths.
	Stream *Stream
	// Magnitude, when set, returns a bound on the absolute values that a column of integers or decimals has in Files.
	Magnitude func(*Column) float64
}

// Stream says how a scan is read a few files at a time.
type Stream struct {
	// Sizes has the bytes to fetch for each of the scan's Files.
	Sizes []int64
	// Open completes a copy of the scan whose Files are some of the scan's. It is called for several at once.
	Open func(ctx context.Context, part *Scan, room Room) error
	// Feed is the number under which the engine finds the rows, for the plan that is printed.
	Feed int64
}

// Room keeps local files for as long as they are read.
type Room interface {
	ScratchPath() (string, error)
	Defer(release func(context.Context))
}

// Tracking is the hidden BIGINT fields of row tracking. They are matched by name, and where a file has no value in
// them, its ScanFile gives one.
type Tracking struct{ ID, Version ScanField }

// VariantForm is how a scan yields VARIANT values.
type VariantForm uint8

const (
	// VariantJSON is the form that expressions read: JSON text, with the bytes where JSON would lose a type.
	VariantJSON VariantForm = iota
	// VariantBytes is for rows that are only copied. No expression can read it.
	VariantBytes
)

// ScanField is a column of the table.
type ScanField struct {
	Column *Column
	// Logical is its name in the table's schema. An alias in FROM may change that of Column.
	Logical string
	// Name, ID and Stored are the column as the files have it; under column mapping the names differ from Logical.
	Name      string
	ID        int64
	Stored    types.Type
	Partition bool
	// Unread is set while the plan that is printed has no use for the field. The scan then yields NULL for it.
	Unread bool
	// Unreadable, when set, is the error of a plan that has a use for the field.
	Unreadable error
	// Bytes, when set, is a further output of the scan: the same values in the form VariantBytes.
	Bytes *Column
	// IDs is set where a write must give the field and those in it their Parquet ids.
	IDs *FieldIDs
}

// FieldIDs is the ids of a field. The elements, keys and values of arrays and maps have none, which is 0.
type FieldIDs struct {
	Name  string
	ID    int64
	Inner []FieldIDs
}

// ScanFile is a data file.
type ScanFile struct {
	ID   int64
	Path string
	// Location is the file as a user knows it, if the scan yields that.
	Location string
	Calendar parquetfile.Calendar
	// Rows is an estimate, for choosing the order of joins.
	Rows int64
	// Partition holds the values of the partition fields, in the order of Fields.
	Partition []types.Value
	// BaseRowID and CommitVersion are for Tracking. They are NULL until the file is committed.
	BaseRowID, CommitVersion types.Value
}

// Columns implements Node.
func (n *Scan) Columns() []*Column {
	cols := make([]*Column, 0, len(n.Fields)+4)
	for _, f := range n.Fields {
		cols = append(cols, f.Column)
	}
	if n.Tracking != nil {
		cols = append(cols, n.Tracking.ID.Column, n.Tracking.Version.Column)
	}
	if n.File != nil {
		cols = append(cols, n.File, n.Row)
	}
	if n.Location != nil {
		cols = append(cols, n.Location)
	}
	for _, f := range n.Fields {
		if f.Bytes != nil {
			cols = append(cols, f.Bytes)
		}
	}
	return cols
}

// FieldColumns returns the table's columns, without the places or the ids of rows.
func (n *Scan) FieldColumns() []*Column { return n.Columns()[:len(n.Fields)] }

// Opened returns a copy of a scan that may be given files, and whose stored types may be changed.
func (n *Scan) Opened() *Scan {
	opened := *n
	opened.Unopened, opened.Fields = false, slices.Clone(n.Fields)
	for i := range opened.Fields {
		unshare(&opened.Fields[i].Stored)
	}
	return &opened
}

func unshare(t *types.Type) {
	for _, part := range []**types.Type{&t.Key, &t.Elem} {
		if *part != nil {
			*part = new(**part)
			unshare(*part)
		}
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		unshare(&t.Fields[i].Type)
	}
}
