package load

import (
	"context"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
)

// Stream is what a flow remembers of the files at a location.
type Stream struct {
	// Columns is Arrivals.Columns of the last refresh, or empty.
	Columns string
	// Taken reports whether an earlier refresh has read a file.
	Taken func(location string) bool
}

// Arrivals is the files that a Stream has not taken yet.
type Arrivals struct {
	// Rows is nil if there has never been a file, and no option gives the columns.
	Rows resolve.Files
	// Columns is the stream's columns, with those that these files bring.
	Columns string
	// Files are the locations to record as taken.
	Files []string
	// Bad counts the records that were rescued, kept as corrupt, or written to badRecordsPath.
	Bad int64
}

// Read returns the rows of STREAM read_files(location, options), or without withRows only their columns.
func (st Stream) Read(ctx context.Context, ex *run.Execution, location string, options []ast.Option, withRows bool) (Arrivals, error) {
	rows, err := ReadFiles(ctx, ex, location, options, withRows)
	return Arrivals{Rows: rows}, err
}
